// SPDX-License-Identifier: Apache-2.0
// x86_test.c - the lengths, kinds and targets of x86 instructions, against objdump's.
// Files that are named as arguments are compared in place of the C library.
#include "object/x86.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "object/function_bounds.h"
#include "support/check.h"

typedef struct {
    uint64_t address;
    uint8_t bytes[32];
    size_t size;
    const char *text;
} listed_instruction;

// A line is "ADDRESS:\tBYTES\tTEXT".
static bool parse_line(char *line, listed_instruction *out)
{
    char *rest;
    *out = (listed_instruction){.address = strtoull(line, &rest, 16)};
    char *text = strncmp(rest, ":\t", 2) == 0 ? strchr(rest + 2, '\t') : NULL;
    if (!text)
        return false;
    for (rest += 2; rest < text && *rest != ' ' && out->size < sizeof out->bytes; rest++)
        out->bytes[out->size++] = (uint8_t)strtoul(rest, &rest, 16);
    out->text = text + 1;
    return true;
}

// The text without the prefixes that objdump prints as words.
static tp_str skip_prefixes(const char *text, tp_str *operands)
{
    static const char *const prefixes[] = {"lock",   "repz",   "repnz", "rep",      "bnd",      "notrack", "data16",
                                           "addr32", "addr16", "cs",    "ds",       "es",       "fs",      "gs",
                                           "ss",     "{evex}", "{vex}", "xacquire", "xrelease", NULL};
    *operands = tp_str_of(text);
    for (tp_str word; tp_str_next_word(operands, &word);)
        if (!tp_str_is_any(word, prefixes) && !tp_str_starts_with(word, "rex"))
            return word;
    return TP_STR("");
}

static tp_x86_kind kind_of(tp_str name)
{
    if (tp_str_starts_with(name, "call") || tp_str_starts_with(name, "lcall"))
        return TP_X86_CALL;
    if (tp_str_starts_with(name, "jmp") || tp_str_starts_with(name, "ljmp"))
        return TP_X86_JUMP;
    if (tp_str_starts_with(name, "ret") || tp_str_starts_with(name, "lret"))
        return TP_X86_RETURN;
    return tp_str_starts_with(name, "j") || tp_str_starts_with(name, "loop") ? TP_X86_BRANCH : TP_X86_OTHER;
}

// False for a line that holds no instruction of its own.
static bool check_instruction(const listed_instruction *listed, bool is_64_bit)
{
    tp_str operands, name = skip_prefixes(listed->text, &operands);
    // objdump joins fwait to the instruction after it.
    bool waits = tp_str_starts_with(name, "f") && memchr(listed->bytes, 0x9b, listed->size);
    if (!name.size || name.data[0] == '.' || waits || strstr(listed->text, "bad"))
        return false;
    tp_x86_instruction ours = {0};
    bool decoded = tp_x86_decode((tp_bytes){listed->bytes, sizeof listed->bytes}, listed->address, is_64_bit, &ours);
    if (!decoded || ours.size != listed->size || ours.kind != kind_of(name))
        fail_msg("%lx: size %d for %zu, kind %d: %s", listed->address, ours.size, listed->size, ours.kind,
                 listed->text);
    bool is_direct =
        ours.kind != TP_X86_OTHER && !tp_is_one_of(*tp_str_trim(operands).data, "*$") && ours.kind != TP_X86_RETURN;
    assert_int_equal(ours.is_direct, is_direct);
    if (is_direct && !memchr(listed->bytes, 0x66, listed->size)) // objdump wraps a 16-bit target
        assert_int_equal(ours.target, strtoull(operands.data, NULL, 16));
    assert_false(tp_x86_decode((tp_bytes){listed->bytes, listed->size - 1}, 0, is_64_bit, &ours));
    return true;
}

// Returns the number of instructions that were compared.
static size_t compare_with_objdump(const char *options, const char *path, bool is_64_bit)
{
    char command[4096], line[4096];
    snprintf(command, sizeof command, "objdump --insn-width=16 -M intel64 %s '%s'", options, path);
    FILE *listing = popen(command, "r"); // NOLINT(cert-env33-c)
    assert_non_null(listing);
    size_t count = 0;
    for (listed_instruction listed; fgets(line, sizeof line, listing);)
        count += parse_line(line, &listed) && check_instruction(&listed, is_64_bit);
    assert_int_equal(pclose(listing), 0);
    return count;
}

static char **named_files;

static const char *c_library(void)
{
    Dl_info info;
    assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &info));
    return info.dli_fname;
}

static tp_object *open_x86_file(const char *path)
{
    tp_object *object;
    assert_ok(tp_object_open(&test_context, path, NULL, &object));
    if (object->machine != EM_X86_64 && object->machine != EM_386) {
        tp_object_close(object);
        skip();
    }
    return object;
}

static void compare_file(const char *path)
{
    TP_AUTO_OBJECT *object = open_x86_file(path);
    size_t count = compare_with_objdump("-d", path, object->machine == EM_X86_64);
    print_message("%s: %zu instructions\n", path, count);
    assert_true(count > 1000);
}

TEST(whole_libraries_decode_as_in_objdump)
{
    if (!*named_files)
        compare_file(c_library());
    for (char **path = named_files; *path; path++)
        compare_file(*path);
}

TEST(random_bytes_after_each_escape_decode_as_in_objdump)
{
    tp_object_close(open_x86_file(c_library())); // objdump knows this machine's CPU
    const tp_str escapes[] = {
        TP_STR(""),
        TP_STR("\x66"),
        TP_STR("\x67"),
        TP_STR("\x48"),
        TP_STR("\x66\x48"),
        TP_STR("\x0f"),
        TP_STR("\x66\x0f"),
        TP_STR("\xf2\x0f"),
        TP_STR("\xf3\x0f"),
        TP_STR("\x66\x0f\x38"),
        TP_STR("\x66\x0f\x3a"),
        TP_STR("\xc5\xf8"),
        TP_STR("\xc5\xf9"),
        TP_STR("\xc4\xe1\x79"),
        TP_STR("\xc4\xe2\x79"),
        TP_STR("\xc4\xe3\x79"),
        TP_STR("\x62\xf1\x7d\x48"),
        TP_STR("\x62\xf2\x7d\x48"),
        TP_STR("\x62\xf3\x7d\x48"),
        TP_STR("\x62\xf5\x7c\x48"),
        TP_STR("\x62\xf6\x7d\x48"),
        TP_STR("\x8f\xe8\x78"),
        TP_STR("\x8f\xe9\x78"),
        TP_STR("\x8f\xea\x78"),
    };
    char path[] = "/tmp/x86_test_XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    assert_non_null(file);
    uint64_t seed = 1;
    for (size_t i = 0; i < TP_COUNT_OF(escapes) * 256 * 2; i++) {
        tp_str escape = escapes[i / 256 % TP_COUNT_OF(escapes)];
        uint64_t operands = test_random(&seed);
        fprintf(file, "%.*s%c", TP_STR_ARGS(escape), (int)(i % 256));
        fwrite(&operands, 1, 4, file);
        fputs("\x90\x90\x90\x90\x90\x90\x90\x90", file); // brings objdump back in step
    }
    assert_int_equal(fclose(file), 0);
    size_t count = compare_with_objdump("-D -b binary -m i386:x86-64", path, true) +
                   compare_with_objdump("-D -b binary -m i386 -M i386", path, false);
    unlink(path);
    assert_true(count > 100000);
}

TEST(encodings_newer_than_objdump_have_their_lengths)
{
    const tp_str cases[] = {
        TP_STR("\xd5\x18\xb8\x01\x02\x03\x04\x05\x06\x07\x08"), // movabs $imm64, %r16
        TP_STR("\xd5\xc8\xaf\xc0"),                             // imul %rax, %r16
        TP_STR("\x62\xf4\xfc\x18\x01\xc1"),                     // add %rax, %rcx, %rax
        TP_STR("\x62\xf4\x7c\x0c\x81\xc0\x01\x02\x03\x04"),     // {nf} add $imm32, %eax
        TP_STR("\x62\xf4\x7d\x0c\x81\xc0\x01\x02"),             // {nf} add $imm16, %ax
        TP_STR("\xc4\xe7\x7b\xf8\xc0\x01\x02\x03\x04"),         // urdmsr $imm32, %rax
    };
    for (size_t i = 0; i < TP_COUNT_OF(cases); i++) {
        tp_x86_instruction instruction;
        assert_true(tp_x86_decode(tp_str_as_bytes(cases[i]), 0, true, &instruction));
        assert_int_equal(instruction.size, cases[i].size);
    }
}

TEST(function_bounds_of_the_c_library_hold_whole_instructions)
{
    TP_AUTO_OBJECT *object = open_x86_file(c_library());
    const tp_function_bounds *bounds;
    assert_ok(tp_object_function_bounds(&test_context, object, &bounds));
    size_t count = 0;
    for (uint64_t start = 0; (start = tp_function_bounds_next_start(bounds, start)) != UINT64_MAX; count++) {
        tp_function_range range;
        assert_true(tp_function_bounds_find(bounds, start, &range));
        assert_int_equal(range.start, start);
        uint64_t address = start + range.is_signal_frame;
        for (tp_x86_instruction instruction; address < range.end; address += instruction.size)
            assert_true(
                tp_x86_decode(tp_object_bytes_at(object, address), address, object->word_size == 8, &instruction));
        assert_int_equal(address, range.end);
    }
    assert_true(count > 1000);
}

int main(int argc __attribute__((unused)), char **argv)
{
    named_files = argv + 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_libraries_decode_as_in_objdump),
        cmocka_unit_test(random_bytes_after_each_escape_decode_as_in_objdump),
        cmocka_unit_test(encodings_newer_than_objdump_have_their_lengths),
        cmocka_unit_test(function_bounds_of_the_c_library_hold_whole_instructions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
