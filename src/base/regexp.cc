// SPDX-License-Identifier: Apache-2.0
// The one C++ file: RE2 behind a C interface that no exception crosses.
#include <memory>
#include <new>
#include <re2/re2.h>
#include <string>

extern "C" {
#include "base/regexp.h"
#include "base/utf8.h"
}

struct tp_regexp : RE2 {
    using RE2::RE2;
};

// Rewrites what Go accepts and RE2 may not, "(?<name>". Returns false for what only RE2 accepts, "\C".
static bool to_re2_syntax(std::string &pattern)
{
    bool in_class = false;
    for (size_t at = 0; at < pattern.size(); at++) {
        if (pattern.compare(at, 2, "\\C") == 0)
            return false;
        if (pattern.compare(at, 2, "\\Q") == 0)
            at = std::min(pattern.find("\\E", at), pattern.size());
        else if (pattern[at] == '\\')
            at++;
        else if (pattern[at] == '[' || pattern[at] == ']')
            in_class = pattern[at] == '[';
        else if (!in_class && pattern.compare(at, 3, "(?<") == 0 && pattern[at + 3] != '=' && pattern[at + 3] != '!')
            pattern.insert(at + 2, "P");
    }
    return true;
}

static tp_error *syntax_error(const std::string &cause, const std::string &part)
{
    return tp_error_new(TP_ERR_USAGE, "error parsing regexp: %s: `%s`", cause.c_str(), part.c_str());
}

tp_error *tp_regexp_new(tp_str pattern, tp_regexp **out)
try {
    std::string text(pattern.size ? pattern.data : "", pattern.size);
    if (!to_re2_syntax(text))
        return syntax_error("invalid escape sequence", "\\C");
    RE2::Options options(RE2::Quiet);
    options.set_max_mem(64 << 20);
    auto regexp = std::make_unique<tp_regexp>(text, options);
    if (!regexp->ok()) {
        std::string cause = regexp->error().substr(0, regexp->error().find(": "));
        return syntax_error(cause == "missing )" || cause == "missing ]" ? "missing closing " + cause.substr(8) : cause,
                            regexp->error_arg());
    }
    *out = regexp.release();
    return nullptr;
} catch (const std::bad_alloc &) {
    return tp_error_nomem();
}

void tp_regexp_free(tp_regexp *regexp)
{
    delete regexp;
}

// Empty if the text is valid already.
static std::string with_invalid_bytes_replaced(tp_str text)
{
    std::string repaired;
    size_t copied = 0;
    for (size_t at = 0; at < text.size;) {
        size_t size = static_cast<uint8_t>(text.data[at]) < 0x80 ? 1 : tp_utf8_size(tp_str_skip(text, at));
        if (!size) {
            repaired.append(text.data + copied, at - copied).append(TP_REPLACEMENT_CHARACTER);
            copied = ++at;
        }
        at += size;
    }
    return copied ? repaired.append(text.data + copied, text.size - copied) : repaired;
}

tp_error *tp_regexp_matches(const tp_regexp *regexp, tp_str text, bool *matches)
try {
    std::string repaired = with_invalid_bytes_replaced(text);
    re2::StringPiece subject = repaired.empty() ? re2::StringPiece(text.size ? text.data : "", text.size) : repaired;
    *matches = regexp->Match(subject, 0, subject.size(), RE2::UNANCHORED, nullptr, 0);
    return nullptr;
} catch (const std::bad_alloc &) {
    return tp_error_nomem();
}
