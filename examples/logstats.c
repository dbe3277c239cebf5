// SPDX-License-Identifier: Apache-2.0
// logstats.c - the slow program of docs/tutorial.md. It makes up a server's logs and counts the errors in them.
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_LOGS = 1000, LINES = 400, LINE_SIZE = 80 };

static void make_log(char *text, long number)
{
    for (long line = 0; line < LINES; line++) {
        long id = number * LINES + line;
        const char *level = id % 97 ? "Info" : "Error";
        text += snprintf(text, LINE_SIZE, "%s: GET /%ld took %ld ms\n", level, id, id % 250);
    }
}

static void to_lower_case(char *text)
{
    for (size_t i = 0; i < strlen(text); i++)
        text[i] = (char)tolower((unsigned char)text[i]);
}

static long count_errors(char *text)
{
    to_lower_case(text);
    long errors = 0;
    for (const char *at = text; (at = strstr(at, "error:")); at++)
        errors++;
    return errors;
}

// Usage: logstats [LOGS]
int main(int argc, char **argv)
{
    static char text[LINES * LINE_SIZE];
    long logs = argc > 1 ? strtol(argv[1], NULL, 10) : DEFAULT_LOGS;
    long errors = 0;
    for (long number = 0; number < logs; number++) {
        make_log(text, number);
        errors += count_errors(text);
    }
    printf("%ld errors in %ld lines\n", errors, logs * LINES);
    return 0;
}
