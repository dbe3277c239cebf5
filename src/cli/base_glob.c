// SPDX-License-Identifier: Apache-2.0
// base_glob.c - compares the names of the base and of the operands by the words that they start with.
#include "cli/base_glob.h"

#include "base/file.h"
#include "base/str.h"
#include "object/object.h"

static bool is_one_word(char a, char b)
{
    return (tp_is_digit(a) && tp_is_digit(b)) || (tp_is_letter(a) && tp_is_letter(b));
}

// The length of what both start with, in whole runs of letters or of digits.
static size_t shared_words(const char *a, const char *b)
{
    size_t size = 0;
    while (a[size] && a[size] == b[size])
        size++;
    while (size && (is_one_word(a[size - 1], a[size]) || is_one_word(b[size - 1], b[size])))
        size--;
    return size;
}

tp_error *tp_refuse_base_glob(const char *flag, const char *base, const char *const *operands, size_t count,
                              size_t first)
{
    if (first >= count || !tp_file_is_regular(base) || !tp_file_is_regular(operands[first]) ||
        tp_file_is_object(operands[first]))
        return NULL;
    size_t stem = shared_words(base, operands[first]), like_base = 0, others = 0, parting = 0;
    for (size_t i = 0; i < count; i++) {
        size_t shared = shared_words(base, operands[i]);
        if (shared >= stem) {
            like_base++;
        } else if (!tp_file_is_object(operands[i])) {
            others++;
            parting = shared;
        }
    }
    // Names that part at a number, such as a time of day, may be one series, unless they make two equal halves.
    bool may_be_series =
        tp_is_digit(base[parting]) && !memchr(base + parting, '/', stem - parting) && others != like_base + 1;
    if (!others || may_be_series)
        return NULL;
    return tp_error_new(TP_ERR_USAGE,
                        "-%s takes one word, %s, so %s and any others like it would count on the new side. Give the "
                        "base's runs as a folder, -%s=FOLDER, or as a list, -%s=@FILE. If this is what you mean, "
                        "write -%s=%s",
                        flag, base, operands[first], flag, flag, flag, base);
}
