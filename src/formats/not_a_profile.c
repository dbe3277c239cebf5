// SPDX-License-Identifier: Apache-2.0
// not_a_profile.c - names the files that people mistake for profiles.
#include "formats/not_a_profile.h"

#include "base/sort.h"
#include "formats/lines.h"
#include "formats/unread_formats.h"

enum { WINDOW = 64 << 10, EXCERPT_SIZE = 160, SHORT_REPLY_SIZE = 512, LONG_REPLY_SIZE = 4096 };

#define FETCH_AGAIN "check the URL and the credentials, and fetch the profile again"
#define NAME_A_PROFILE "name a profile after it, as in `trueprof -top BINARY PROFILE`"
#define NAME_ITS_PROFILE "name the profile that it was made from"
#define EXPORT "have the tool that wrote it export profile.proto, speedscope or folded stacks"
#define UNPACK "unpack it and name the profiles inside"
#define SAVE_AS_UTF8                                                                                       \
    "convert a text profile with `iconv -f UTF-16 -t UTF-8`; a binary one that went through PowerShell's " \
    "`>` is damaged, so fetch it again with `curl -o`"

typedef struct {
    const char *what, *advice;
    tp_str excerpt;  // of the input; may be empty
    bool is_profile; // in a format that is not read
} verdict;

typedef struct {
    size_t offset;
    const char *magic;
    size_t size;
    const char *what, *advice;
} signature;

#define SIGNATURE(at, literal, what_it_is, what_to_do)                                                                \
    {                                                                                                                 \
        .offset = (at), .magic = (literal), .size = sizeof(literal) - 1, .what = (what_it_is), .advice = (what_to_do) \
    }

static const signature signatures[] = {
    SIGNATURE(0, "\177ELF", "an ELF binary", NAME_A_PROFILE),
    SIGNATURE(0, "\xcf\xfa\xed\xfe", "a Mach-O binary", NAME_A_PROFILE),
    SIGNATURE(0, "\xce\xfa\xed\xfe", "a Mach-O binary", NAME_A_PROFILE),
    SIGNATURE(0, "\xca\xfe\xba\xbe", "a universal Mach-O binary or a Java class", NAME_A_PROFILE),
    SIGNATURE(0, "MZ\x90\0", "a Windows (PE) binary", NAME_A_PROFILE),
    SIGNATURE(0, "MZx\0", "a Windows (PE) binary", NAME_A_PROFILE),
    SIGNATURE(0, "\0asm", "a WebAssembly binary", NAME_A_PROFILE),
    SIGNATURE(0, "!<arch>\n", "a static library or a package (ar archive)", "name a profile instead"),
    SIGNATURE(0, "JAVA PROFILE 1.", "a Java heap dump (HPROF)", "open it in a heap analyzer such as Eclipse MAT"),
    SIGNATURE(0, "go1.7 heap dump\n", "a Go heap dump", "write a heap profile with pprof.WriteHeapProfile instead"),
    SIGNATURE(0, "PK\3\4", "a zip archive", UNPACK),
    SIGNATURE(257, "ustar", "a tar archive", UNPACK),
    SIGNATURE(0, "7z\xbc\xaf\x27\x1c", "a 7-Zip archive", UNPACK),
    SIGNATURE(4, "1AY&SY", "bzip2 data", "decompress it with `bunzip2`"),
    SIGNATURE(0, "\x04\x22\x4d\x18", "LZ4 data", "decompress it with `unlz4`"),
    SIGNATURE(0, "gmon\1\0\0\0", "gprof data (gmon.out)", "read it with `gprof`"),
    SIGNATURE(0, "\x81rforpl\xff", "LLVM coverage counters (.profraw)", "read them with `llvm-profdata`"),
    SIGNATURE(0, "\xfflprofi\x81", "an indexed LLVM profile (.profdata)", "read it with `llvm-profdata show`"),
    SIGNATURE(0, "%PDF-", "a PDF document", NAME_ITS_PROFILE),
    SIGNATURE(0, "\x89PNG", "a PNG image", NAME_ITS_PROFILE),
    SIGNATURE(0, "\xff\xfe", "UTF-16 text", SAVE_AS_UTF8),
    SIGNATURE(0, "\xfe\xff", "UTF-16 text", SAVE_AS_UTF8),
    SIGNATURE(0, "\x1f\xef\xbf\xbd", "gzip data that was damaged by being saved as text",
              "copy the profile again in binary mode"),
    SIGNATURE(0, "H4sI", "gzip data in base64", "decode it with `base64 -d`"),
    SIGNATURE(0, "version https://git-lfs", "a Git LFS pointer", "fetch the file with `git lfs pull`"),
    SIGNATURE(0, "digraph ", "a Graphviz graph", NAME_ITS_PROFILE),
    SIGNATURE(0, "v8-version,", "the log of `node --prof`", "record with `node --cpu-prof` instead"),
    SIGNATURE(0, "num_symbols: ", "the reply of a server's symbol service",
              "fetch a profile, such as /debug/pprof/heap"),
    SIGNATURE(0, "mode: set\n", "a Go coverage profile", "open it with `go tool cover -html`"),
    SIGNATURE(0, "mode: count\n", "a Go coverage profile", "open it with `go tool cover -html`"),
    SIGNATURE(0, "mode: atomic\n", "a Go coverage profile", "open it with `go tool cover -html`"),
};

static verdict by_signature(tp_str text)
{
    for (size_t i = 0; i < TP_COUNT_OF(signatures); i++) {
        const signature *known = &signatures[i];
        if (tp_str_equal(tp_str_head(tp_str_skip(text, known->offset), known->size),
                         (tp_str){known->magic, known->size}))
            return (verdict){known->what, known->advice};
    }
    uint64_t release;
    if (tp_str_eat(&text, "go 1.") && tp_str_eat_uint(&text, 10, &release) && tp_str_starts_with(text, " trace"))
        return (verdict){"a Go execution trace", "open it with `go tool trace`, whose -pprof flag extracts a profile"};
    return (verdict){0};
}

static tp_str first_line(tp_str text)
{
    tp_lines lines = tp_lines_of(tp_str_as_bytes(text));
    tp_lines_next(&lines);
    return lines.line;
}

static tp_str element_text(tp_str page, const char *opening_tag)
{
    tp_str before, after;
    if (!tp_str_cut(page, opening_tag, &before, &after))
        return TP_STR("");
    return first_line(tp_str_head(after, tp_str_find_byte(after, '<')));
}

static bool starts_with_ignoring_case(tp_str text, const char *prefix)
{
    return tp_str_is_ignoring_case(tp_str_head(text, strlen(prefix)), prefix);
}

static verdict as_markup(tp_str text)
{
    static const char *const html_starts[] = {"<!doctype html", "<html", "<head>",  "<body", "<title>",
                                              "<h1>",           "<!--",  "<a href", "<pre>", "<meta "};
    bool is_html = false, is_xml = tp_str_starts_with(text, "<?xml");
    for (size_t i = 0; i < TP_COUNT_OF(html_starts); i++)
        is_html |= starts_with_ignoring_case(text, html_starts[i]);
    if (is_html || (is_xml && tp_str_contains(text, "<html"))) {
        tp_str title = element_text(text, "<title>");
        return (verdict){
            .what = "an HTML page", .advice = FETCH_AGAIN, .excerpt = title.size ? title : element_text(text, "<h1>")};
    }
    if (tp_str_starts_with(text, "<svg") || (is_xml && tp_str_contains(text, "<svg")))
        return (verdict){"an SVG image", "name the profile or the folded stacks that it was made from"};
    if (tp_str_starts_with(text, "<Error>") || (is_xml && tp_str_contains(text, "<Error")))
        return (verdict){
            .what = "a server's error reply in XML", .advice = FETCH_AGAIN, .excerpt = element_text(text, "<Message>")};
    if (is_xml)
        return (verdict){"an XML document", EXPORT};
    return (verdict){0};
}

static verdict as_json(tp_str text)
{
    tp_str inside = tp_str_trim(tp_str_skip(text, 1));
    bool is_object = text.data[0] == '{' && (tp_str_starts_with(inside, "\"") || tp_str_starts_with(inside, "}"));
    bool is_array = text.data[0] == '[' && inside.size && strchr("{\"]", inside.data[0]);
    if (!is_object && !is_array)
        return (verdict){0};
    if (tp_str_contains(text, "\"node_fields\""))
        return (verdict){"a V8 heap snapshot (JSON)", "open it in the Memory panel of Chrome's DevTools"};
    static const char *const complaints[] = {"\"error",    "\"Error",    "\"message\"",
                                             "\"detail\"", "\"status\"", "\"code\""};
    for (size_t i = 0; i < TP_COUNT_OF(complaints) && text.size <= LONG_REPLY_SIZE; i++)
        if (tp_str_contains(text, complaints[i]))
            return (verdict){
                .what = "a JSON document, such as a server's error reply", .advice = FETCH_AGAIN, .excerpt = text};
    return (verdict){.what = "a JSON document of an unknown kind", .advice = EXPORT, .excerpt = text};
}

static verdict by_telling_line(tp_str text)
{
    static const signature known[] = {
        SIGNATURE(0, "Full thread dump ", "a Java thread dump", "fold it with stackcollapse-jstack.pl"),
        SIGNATURE(0, "Showing nodes accounting for ", "a text report of pprof", NAME_ITS_PROFILE),
        SIGNATURE(0, "# Total Lost Samples: ", "the output of `perf report`",
                  "name the perf.data that it was made from"),
        SIGNATURE(0, "Percent |", "the output of `perf annotate`", "name the perf.data that it was made from"),
        SIGNATURE(0, "Performance counter stats for ", "the output of `perf stat`",
                  "record with `perf record` instead"),
        SIGNATURE(0, "# TYPE ", "a page of Prometheus metrics", "fetch a profile, such as /debug/pprof/heap"),
        SIGNATURE(0, "Memory allocation stack id = ", "the text dump of LLVM's MemProf",
                  "run the program again without print_text=true"),
    };
    for (tp_lines lines = tp_lines_of(tp_str_as_bytes(text)); tp_lines_next(&lines);) {
        for (size_t i = 0; i < TP_COUNT_OF(known); i++)
            if (tp_str_starts_with(lines.line, known[i].magic))
                return (verdict){known[i].what, known[i].advice};
    }
    return (verdict){0};
}

// Folded stacks also end in a number, so such a text must be one line that is surely a message.
static bool is_error_message(tp_str text)
{
    static const char *const phrases[] = {
        "not found",    "Not Found",   "Forbidden",        "forbidden",       "Unauthorized",     "Bad Gateway",
        "Bad Request",  "Unavailable", "Could not enable", "Unknown profile", "profile duration", "upstream",
        "Server Error", "denied",      "HTTPS server",     "Too Many",        "Timeout",          "curl: (",
    };
    uint64_t number;
    if (tp_is_digit(text.data[text.size - 1])) {
        tp_str word = tp_str_skip(text, tp_str_find_last_byte(text, ' ') + 1);
        bool is_status = tp_parse_uint(word, 10, &number) && number >= 400 && number < 600 &&
                         (tp_str_contains(text, "rror") || tp_str_contains(text, "HTTP"));
        return (is_status || tp_str_starts_with(text, "curl: (")) && !tp_str_contains(text, ";") &&
               first_line(text).size == text.size;
    }
    for (size_t i = 0; i < TP_COUNT_OF(phrases); i++)
        if (tp_str_contains(text, phrases[i]))
            return true;
    return false;
}

static verdict as_server_reply(tp_str text)
{
    if (text.size <= SHORT_REPLY_SIZE && is_error_message(text))
        return (verdict){.what = "a server's error message", .advice = FETCH_AGAIN, .excerpt = first_line(text)};
    return (verdict){0};
}

// What was saved along with a profile that may itself be sound.
static verdict by_wrapping(tp_str text)
{
    if (tp_str_starts_with(text, "HTTP/1.") || tp_str_starts_with(text, "HTTP/2 "))
        return (verdict){.what = "an HTTP response with its headers",
                         .advice = "fetch it again without `curl -i`",
                         .excerpt = first_line(text)};
    tp_str printable = tp_str_head(text, tp_str_find_byte(text, '\0'));
    size_t start = TP_MIN(tp_str_find(printable, TP_STR("\x1f\x8b\x08")), tp_str_find(printable, TP_STR("PERFILE2")));
    if (start < printable.size && printable.size < text.size)
        return (verdict){.what = "binary data with text before it",
                         .advice = "a profile was joined to other output, so write it to a file of its own",
                         .excerpt = first_line(tp_str_head(text, start))};
    return (verdict){0};
}

static bool is_all_zeros(tp_str text)
{
    return text.size && text.data[0] == '\0' && memcmp(text.data, text.data + 1, text.size - 1) == 0;
}

static verdict recognize(tp_bytes input)
{
    static verdict (*const text_tests[])(tp_str) = {as_markup, as_json, by_telling_line, as_server_reply};
    if (is_all_zeros(tp_bytes_as_str(input)))
        return (verdict){"a run of zero bytes, as a crash or a full disk leaves it", "copy or record it again"};
    tp_str text = tp_str_head(tp_bytes_as_str(input), WINDOW);
    const tp_unread_format *unread = tp_unread_format_of(input);
    if (unread)
        return (verdict){.what = unread->what, .advice = unread->advice, .is_profile = true};
    verdict found = by_signature(text);
    tp_str_eat_bom(&text);
    text = tp_str_trim(text);
    found = found.what ? found : by_wrapping(text);
    if (tp_str_has_byte(text, '\0'))
        return found;
    for (size_t i = 0; i < TP_COUNT_OF(text_tests) && text.size && !found.what; i++)
        found = text_tests[i](text);
    return found;
}

static bool is_empty(tp_bytes input)
{
    tp_str text = tp_bytes_as_str(input);
    tp_str_eat_bom(&text);
    return tp_str_trim(text).size == 0;
}

bool tp_is_known_non_profile(tp_bytes input)
{
    return is_empty(input) || recognize(input).what;
}

tp_error *tp_explain_not_a_profile(tp_bytes input)
{
    if (is_empty(input))
        return tp_error_new(TP_ERR_MALFORMED,
                            "the file is empty (%s): a profile is written when the profiler stops, so let the program "
                            "stop it (pprof.StopCPUProfile, ProfilerStop) or exit normally, and record again",
                            input.size ? "only white space" : "0 bytes");
    verdict found = recognize(input);
    if (!found.what)
        return NULL;
    if (found.is_profile)
        return tp_error_new(TP_ERR_UNSUPPORTED, "this is %s, which trueprof does not read: %s", found.what,
                            found.advice);
    if (found.excerpt.size == 0)
        return tp_error_new(TP_ERR_MALFORMED, "this is %s, not a profile: %s", found.what, found.advice);
    // The excerpt goes on one line.
    char excerpt[EXCERPT_SIZE + 1];
    size_t size = 0;
    for (tp_str word; size < EXCERPT_SIZE && tp_str_next_word(&found.excerpt, &word);) {
        word = tp_str_head(word, EXCERPT_SIZE - size);
        memcpy(excerpt + size, word.data, word.size);
        size += word.size;
        excerpt[size++] = ' ';
    }
    return tp_error_new(TP_ERR_MALFORMED, "this is %s, not a profile (it says: %.*s): %s", found.what,
                        (int)(size ? size - 1 : 0), excerpt, found.advice);
}
