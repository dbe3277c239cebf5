// SPDX-License-Identifier: Apache-2.0
// regexp.cc - the one C++ file: RE2 behind a C interface that no exception crosses.
#include <memory>
#include <new>
#include <re2/re2.h>
#include <string>
#include <string_view>

extern "C" {
#include "base/regexp.h"
#include "base/utf8.h"
}

// Releases of RE2 since 2023 lock with Abseil. Debian's build of it looks for deadlocks at every lock, which is slow,
// and aborts when it gets no memory for that.
#ifdef ABSL_NAMESPACE_BEGIN
#include <absl/synchronization/mutex.h>

[[gnu::constructor]] static void ignore_deadlocks()
{
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
}
#endif

struct tp_regexp : RE2 {
    using RE2::RE2;
    // Abseil's tables are not safe under exceptions: one that failed to grow crashes its destructor.
    mutable bool is_damaged = false;
};

// RE2's one spelling of a Unicode class. Go ignores case, blanks, hyphens and underscores, and knows long names too.
static std::string re2_class_name(const std::string &name)
{
    constexpr std::string_view aliases =
        " letter=L uppercaseletter=Lu lowercaseletter=Ll titlecaseletter=Lt modifierletter=Lm otherletter=Lo"
        " mark=M combiningmark=M nonspacingmark=Mn spacingmark=Mc enclosingmark=Me"
        " number=N decimalnumber=Nd digit=Nd letternumber=Nl othernumber=No"
        " punctuation=P punct=P connectorpunctuation=Pc dashpunctuation=Pd openpunctuation=Ps closepunctuation=Pe"
        " initialpunctuation=Pi finalpunctuation=Pf otherpunctuation=Po"
        " symbol=S mathsymbol=Sm currencysymbol=Sc modifiersymbol=Sk othersymbol=So"
        " separator=Z spaceseparator=Zs lineseparator=Zl paragraphseparator=Zp"
        " other=C control=Cc cntrl=Cc format=Cf surrogate=Cs privateuse=Co signwriting=SignWriting ";
    std::string key;
    for (char c : name)
        if (!tp_is_one_of(c, " -_"))
            key += tp_is_letter(c) ? static_cast<char>(c | 0x20) : c;
    size_t entry = aliases.find(" " + key + "=");
    if (entry != aliases.npos) {
        std::string_view rest = aliases.substr(entry + key.size() + 2);
        return std::string(rest.substr(0, rest.find(' ')));
    }
    if (key.size() < name.size() || !tp_is_letter(key[0])) // such as the script Old_Italic
        return name;
    key[0] ^= 0x20;
    return key;
}

// `at` follows "\p" or "\P": there is one letter, or a name in braces that may start with "^".
static void respell_class(std::string &pattern, size_t at)
{
    constexpr size_t longest_name = 64;
    size_t size = 1;
    if (pattern[at] == '{') {
        at += pattern[at + 1] == '^' ? 2 : 1;
        size = pattern.substr(at, longest_name).find('}');
    }
    if (size != pattern.npos)
        pattern.replace(at, size, re2_class_name(pattern.substr(at, size)));
}

// Rewrites what Go accepts and RE2 may not, "(?<name>" and "\p{Letter}". False for what only RE2 accepts, "\C".
static bool to_re2_syntax(std::string &pattern)
{
    bool in_class = false;
    for (size_t at = 0; at < pattern.size(); at++) {
        if (pattern.compare(at, 2, "\\C") == 0)
            return false;
        if (pattern[at] == '\\' && tp_is_one_of(pattern[at + 1], "pP"))
            respell_class(pattern, at + 2);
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
    if (regexp && !regexp->is_damaged)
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
    regexp->is_damaged = true;
    *matches = regexp->Match(subject, 0, subject.size(), RE2::UNANCHORED, nullptr, 0);
    regexp->is_damaged = false;
    return nullptr;
} catch (const std::bad_alloc &) {
    return tp_error_nomem();
}
