// SPDX-License-Identifier: Apache-2.0
// identifier.c - finds the last word of a name that no compiler made up.
#include "sources/identifier.h"

static bool is_word_byte(char c)
{
    return tp_is_alphanumeric(c) || c == '_' || c & 0x80;
}

// Parts of names that compilers make up, and so need not be in the source.
static bool is_made_up(tp_str word)
{
    static const char *const words[] = {"",     "func",     "gowrap", "deferwrap", "range",     "abi",
                                        "init", "glob",     "cold",   "part",      "constprop", "isra",
                                        "llvm", "lto_priv", "fm",     "_",         NULL};
    enum { RUST_HASH_SIZE = 17 };
    if (tp_str_starts_with(word, "_Z") || tp_str_starts_with(word, "_R") ||
        (word.size == RUST_HASH_SIZE && word.data[0] == 'h'))
        return true;
    return tp_str_is_any(tp_str_without_final_digits(word), words);
}

tp_str tp_function_identifier(const char *function)
{
    tp_str last = {0};
    size_t depth = 0;
    for (const char *at = function; *at;) {
        tp_str word = {at, 0};
        while (is_word_byte(*at))
            at++, word.size++;
        if (word.size) {
            last = depth == 0 && !is_made_up(word) ? word : last;
            continue;
        }
        depth += strchr("(<[{", *at) != NULL;
        depth -= depth > 0 && strchr(")>]}", *at) != NULL;
        at++;
    }
    return last;
}
