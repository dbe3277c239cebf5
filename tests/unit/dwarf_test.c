// SPDX-License-Identifier: Apache-2.0
// dwarf_test.c - the resolver on synthesized DWARF.
#include "support/check.h"
#include "support/dwarf_writer.h"
#include "symbolize/resolver.h"

#define NAME(string)                               \
    {                                              \
        DW_AT_name, DW_FORM_strp, .text = (string) \
    }
#define CODE(start, end)                   \
    {DW_AT_low_pc, DW_FORM_addr, (start)}, \
    {                                      \
        DW_AT_high_pc, DW_FORM_addr, (end) \
    }
#define LINES(offset)                                  \
    {DW_AT_stmt_list, DW_FORM_sec_offset, (offset)},   \
    {                                                  \
        DW_AT_comp_dir, DW_FORM_string, .text = "/src" \
    }
#define RANGES(offset)                             \
    {                                              \
        DW_AT_ranges, DW_FORM_sec_offset, (offset) \
    }
#define ORIGIN(entry)                                \
    {                                                \
        DW_AT_abstract_origin, DW_FORM_ref4, (entry) \
    }
#define CALLED_AT(file, line)                  \
    {DW_AT_call_file, DW_FORM_data1, (file)},  \
    {                                          \
        DW_AT_call_line, DW_FORM_data2, (line) \
    }
#define DECLARED_AT(line)                      \
    {                                          \
        DW_AT_decl_line, DW_FORM_data1, (line) \
    }
#define SIBLING                     \
    {                               \
        DW_AT_sibling, DW_FORM_ref4 \
    }

typedef struct {
    test_dwarf d;
    tp_buffer program; // of the next line table
    tp_context context;
    tp_resolve_options options;
    tp_object *object;
    tp_resolver *resolver;
    tp_arena arena;
    tp_buffer text, warnings;
} fixture;

static void close_object(fixture *f)
{
    tp_resolver_free(f->resolver);
    tp_object_close(f->object);
    f->resolver = NULL;
    f->object = NULL;
}

static void free_fixture(fixture *f)
{
    close_object(f);
    test_dwarf_free(&f->d);
    tp_arena_release(&f->arena);
    tp_buffer_free(&f->text);
    tp_buffer_free(&f->warnings);
}

#define FIXTURE(...) TP_CLEANUP(free_fixture) fixture f = {.d = {__VA_ARGS__}}

static void keep_warning(void *warnings, const char *message)
{
    tp_printf(warnings, "%s\n", message);
}

static void open_object(fixture *f)
{
    close_object(f);
    f->context = (tp_context){TP_DEFAULT_LIMITS, .warn = keep_warning, .listener = &f->warnings};
    f->object = test_dwarf_open(&f->d);
    assert_ok(tp_resolver_new(&(tp_resolver_files){f->object}, &f->resolver));
}

static tp_resolution resolve(fixture *f, uint64_t address)
{
    if (!f->resolver)
        open_object(f);
    tp_resolution resolution;
    assert_ok(tp_resolve(&f->context, f->resolver, &f->options, &address, 1, &f->arena, &resolution));
    return resolution;
}

// "inner file:line < outer file:line"
static const char *describe(fixture *f, tp_resolution resolution)
{
    f->text.size = 0;
    for (const tp_source_frame *frame = resolution.frames; resolution.frame_count--; frame++)
        tp_printf(&f->text, "%s%s %s:%u", f->text.size ? " < " : "", frame->name, frame->file, frame->line);
    return tp_buffer_cstring(&f->text);
}

#define assert_frames(address, expected) assert_string_equal(describe(&f, resolve(&f, address)), expected)
#define assert_warned(part) assert_true(tp_str_contains(tp_buffer_str(&f.warnings), part))

// A unit with one function of 0x100 bytes, all on one line. Returns the offset of the function's entry.
static uint64_t add_plain_unit(fixture *f, const char *name, uint64_t start, unsigned line)
{
    test_line_sequence(&f->d, &f->program, start, start + 0x100, 1, line);
    test_dwarf_begin_unit(&f->d, LINES(test_dwarf_lines(&f->d, &f->program)), CODE(start, start + 0x100));
    uint64_t entry =
        test_dwarf_leaf(&f->d, DW_TAG_subprogram, NAME(name), CODE(start, start + 0x100), DECLARED_AT(line));
    test_dwarf_end_unit(&f->d);
    return entry;
}

// outer, with a cold part, inlines middle, which inlines inner; both are declared in an earlier unit.
static void add_inlining_units(fixture *f)
{
    test_dwarf *d = &f->d;
    test_dwarf_begin_unit(d, NAME("declarations"));
    uint64_t declared = test_dwarf_leaf(d, DW_TAG_subprogram, NAME("inner"), DECLARED_AT(3),
                                        {DW_AT_MIPS_linkage_name, DW_FORM_string, .text = "_Z5innerv"});
    uint64_t inner = test_dwarf_leaf(d, DW_TAG_subprogram, {DW_AT_specification, DW_FORM_ref4, declared},
                                     {DW_AT_decl_line, DW_FORM_indirect, 300});
    test_dwarf_end_unit(d);

    test_line_sequence(d, &f->program, 0x1000, 0x1100, 3, 7);
    test_line_sequence(d, &f->program, 0x2000, 0x2010, 1, 90);
    uint64_t whole = test_dwarf_ranges(d, (uint64_t[]){0x1000, 0x1100, 0x2000, 0x2010}, 2);
    uint64_t pieces = test_dwarf_ranges(d, (uint64_t[]){0x1020, 0x1030, 0x1040, 0x1050}, 2);
    test_dwarf_begin_unit(d, LINES(test_dwarf_lines(d, &f->program)), RANGES(whole));
    uint64_t middle = test_dwarf_leaf(d, DW_TAG_subprogram, NAME("middle"));
    test_dwarf_begin(d, DW_TAG_namespace, NAME("space"), SIBLING);
    test_dwarf_begin(d, DW_TAG_subprogram, NAME("outer"), RANGES(whole), DECLARED_AT(50), SIBLING);
    test_dwarf_begin(d, DW_TAG_lexical_block, CODE(0x1010, 0x1060), SIBLING);
    test_dwarf_begin(d, DW_TAG_inlined_subroutine, ORIGIN(middle), CODE(0x1010, 0x1060), CALLED_AT(1, 55), SIBLING);
    test_dwarf_leaf(d, DW_TAG_inlined_subroutine, {DW_AT_abstract_origin, DW_FORM_ref_addr, inner}, RANGES(pieces),
                    CALLED_AT(2, 20), {DW_AT_call_column, DW_FORM_implicit_const, 9});
    test_dwarf_end(d);
    test_dwarf_end(d);
    test_dwarf_leaf(d, DW_TAG_inlined_subroutine, ORIGIN(middle), CODE(0x1080, 0x1090), CALLED_AT(1, 58));
    test_dwarf_end_unit(d);
}

TEST(inline_chains_in_every_encoding)
{
    for (unsigned variant = 0; variant < 64; variant++) {
        FIXTURE(.version = 2 + variant % 4, .wide = variant & 4, .code_stride = variant & 8 ? 1000 : 1,
                .elf = {.narrow = variant & 16, .big_endian = variant & 32});
        add_inlining_units(&f);
        assert_frames(0x100f, "outer /usr/include/stdio.h:7");
        assert_frames(0x1030, "middle /usr/include/stdio.h:7 < outer /src/main.c:55");
        assert_frames(0x1040, "_Z5innerv /usr/include/stdio.h:7 < middle /src/lib/inline.h:20 < outer /src/main.c:55");
        assert_frames(0x1080, "middle /usr/include/stdio.h:7 < outer /src/main.c:58");
        assert_frames(0x200f, "outer /src/main.c:90");
        assert_frames(0x2010, "");
        const tp_source_frame *frames = resolve(&f, 0x1020).frames;
        assert_string_equal(frames[0].short_name, "inner");
        assert_int_equal(frames[0].start_line, 300);
        assert_int_equal(frames[1].column, 9);
        assert_int_equal(frames[2].start_line, 50);
        assert_int_equal(f.warnings.size, 0);
    }
}

TEST(the_symbol_names_the_outermost_frame)
{
    FIXTURE(.version = 5);
    add_inlining_units(&f);
    test_elf_symbol(&f.d.elf, (test_symbol){"outer", 1, 0x1000, 0x100});
    test_elf_symbol(&f.d.elf, (test_symbol){"outer.cold", 1, 0x2000, 0x10});
    assert_frames(0x2000, "outer.cold /src/main.c:90");
    assert_int_equal(resolve(&f, 0x2000).name_source, TP_NAME_SYMTAB);
    assert_int_equal(resolve(&f, 0x3000).unresolved, TP_MISS_NO_SYMBOL);
    f.options = (tp_resolve_options){.debug_names = true};
    assert_frames(0x2000, "outer /src/main.c:90");
    f.options = (tp_resolve_options){.no_inlines = true};
    assert_frames(0x1040, "outer /usr/include/stdio.h:7");
    f.options = (tp_resolve_options){.symbols_only = true};
    assert_frames(0x1040, "outer :0");
}

TEST(a_symbol_without_a_size_stops_at_the_next_function)
{
    FIXTURE(.version = 5);
    add_plain_unit(&f, "in_assembly", 0x1000, 1);
    add_plain_unit(&f, "stripped", 0x1100, 2);
    test_elf_symbol(&f.d.elf, (test_symbol){"entry", 1, 0x1000});
    for (int like_llvm = 0; like_llvm <= 1; like_llvm++) {
        f.options.like_llvm = like_llvm;
        assert_frames(0x10ff, "entry /src/main.c:1");
        assert_frames(0x1100, "stripped /src/main.c:2");
    }
}

TEST(source_facts_for_listings)
{
    FIXTURE(.version = 5);
    add_inlining_units(&f);
    open_object(&f);
    tp_source_info info;
    assert_ok(tp_dwarf_source_info(&f.context, tp_resolver_dwarf(f.resolver), 0x1040, "/src/lib/inline.h", &info));
    assert_string_equal(info.compilation_folder, "/src");
    assert_memory_equal(info.md5, "iiiiiiiiiiiiiiii", 16);
}

TEST(a_function_inside_another_is_found)
{
    FIXTURE(.version = 4);
    test_dwarf_begin_unit(&f.d, CODE(0x1000, 0x1200));
    test_dwarf_begin(&f.d, DW_TAG_subprogram, NAME("host"), CODE(0x1000, 0x1100), SIBLING);
    test_dwarf_begin(&f.d, DW_TAG_structure_type, NAME("closure"), SIBLING);
    test_dwarf_leaf(&f.d, DW_TAG_subprogram, NAME("lambda"), CODE(0x1100, 0x1200));
    test_dwarf_end_unit(&f.d);
    assert_frames(0x1100, "lambda :0");
    assert_frames(0x10ff, "host :0");
}

TEST(discarded_code_claims_nothing)
{
    const uint64_t tombstones[] = {0, 1, UINT64_MAX, UINT64_MAX - 1};
    for (unsigned variant = 0; variant < 16; variant++) {
        FIXTURE(.version = variant & 4 ? 4 : 5, .elf.narrow = variant & 8);
        uint64_t start = tombstones[variant % 4];
        test_line_sequence(&f.d, &f.program, start, start + 0x1800, 1, 666);
        uint64_t unit = test_dwarf_begin_unit(&f.d, LINES(test_dwarf_lines(&f.d, &f.program)), CODE(0x1400, 0x1800));
        test_dwarf_leaf(&f.d, DW_TAG_subprogram, NAME("discarded"), {DW_AT_low_pc, DW_FORM_addr, start},
                        {DW_AT_high_pc, DW_FORM_data4, 0x1800});
        test_dwarf_end_unit(&f.d);
        test_dwarf_aranges(&f.d, unit, start, start + 0x1800);
        add_plain_unit(&f, "kept", 0x1000, 5);
        assert_frames(0x1010, "kept /src/main.c:5");
        assert_frames(0x1410, "");
    }
}

TEST(aranges_may_be_incomplete_or_wrong)
{
    FIXTURE(.version = 5);
    add_plain_unit(&f, "half_listed", 0x1000, 1);
    test_dwarf_aranges(&f.d, 0, 0x1000, 0x1080);
    add_plain_unit(&f, "unlisted", 0x2000, 2);
    add_plain_unit(&f, "misplaced", 0x3000, 3);
    test_dwarf_aranges(&f.d, 0, 0x3000, 0x3100);
    test_line_sequence(&f.d, &f.program, 0x4000, 0x4100, 1, 4);
    test_dwarf_begin_unit(&f.d, LINES(test_dwarf_lines(&f.d, &f.program)));
    test_dwarf_leaf(&f.d, DW_TAG_subprogram, NAME("in_unit_without_ranges"), CODE(0x4000, 0x4100));
    test_dwarf_end_unit(&f.d);
    assert_frames(0x10f0, "half_listed /src/main.c:1");
    assert_frames(0x2000, "unlisted /src/main.c:2");
    assert_frames(0x3000, "misplaced /src/main.c:3");
    assert_frames(0x4000, "in_unit_without_ranges /src/main.c:4");
}

TEST(a_unit_keeps_a_shared_function_that_continues_its_run)
{
    FIXTURE(.version = 5);
    add_plain_unit(&f, "earliest", 0x1100, 1);
    test_dwarf_begin_unit(&f.d, CODE(0x1000, 0x1180));
    test_dwarf_leaf(&f.d, DW_TAG_subprogram, NAME("continuing"), CODE(0x1000, 0x1180));
    test_dwarf_end_unit(&f.d);
    add_plain_unit(&f, "latest", 0x1100, 3);
    assert_frames(0x117f, "continuing :0");
    assert_frames(0x1180, "earliest /src/main.c:1");
}

TEST(a_folded_function_takes_name_and_line_from_one_place)
{
    for (int folded = 0; folded <= 1; folded++) {
        FIXTURE(.version = 5);
        add_plain_unit(&f, "kept", 0x1000, 10);
        if (folded) { // lld keeps only the lines of the other copy
            test_line_sequence(&f.d, &f.program, 0x1000, 0x1100, 1, 70);
            test_dwarf_lines(&f.d, &f.program);
        }
        test_elf_symbol(&f.d.elf, (test_symbol){"kept", 1, 0x1000, 0x100});
        test_elf_symbol(&f.d.elf, (test_symbol){"other", 1, 0x1000, 0x100});
        assert_frames(0x1000, folded ? "kept /src/main.c:10" : "other /src/main.c:10");
        assert_int_equal(resolve(&f, 0x1000).is_folded, folded);
        f.options.like_llvm = true;
        assert_frames(0x1000, folded ? "kept /src/main.c:10" : "other /src/main.c:10");
    }
}

TEST(damage_costs_only_its_unit)
{
    enum { TOO_LONG, TOO_SHORT, VERSION, ROOT_CODE, FUNCTION_CODE, NAME_OFFSET, ZEROS, KINDS };
    for (int kind = 0; kind < KINDS; kind++) {
        FIXTURE(.version = 4);
        add_plain_unit(&f, "before", 0x1000, 1);
        uint64_t entry = add_plain_unit(&f, "damaged", 0x2000, 2), unit = f.d.unit_start, end = f.d.info.size;
        add_plain_unit(&f, "after", 0x3000, 3);
        test_elf_symbol(&f.d.elf, (test_symbol){"from_symtab", 1, 0x2000, 0x80});
        const size_t places[] = {unit + 2, unit, unit + 4, unit + 11, entry, entry + 4};
        if (kind == ZEROS)
            memset(f.d.info.data + entry, 0, end - entry);
        else
            f.d.info.data[places[kind]] = kind == TOO_SHORT ? 20 : 0x77;
        assert_frames(0x1000, "before /src/main.c:1");
        assert_frames(0x3000, "after /src/main.c:3");
        assert_string_equal(resolve(&f, 0x2000).frames->name, "from_symtab");
        assert_int_not_equal(resolve(&f, 0x2080).unresolved, TP_MISS_NONE);
        assert_warned(".debug_info at 0x");
        assert_ptr_equal(strchr(tp_buffer_cstring(&f.warnings), '\n'), f.warnings.data + f.warnings.size - 1);
    }
}

TEST(zeros_after_the_entries_of_a_unit_are_no_damage)
{
    FIXTURE(.version = 5);
    test_dwarf_begin_unit(&f.d, CODE(0x1000, 0x1100));
    test_dwarf_leaf(&f.d, DW_TAG_subprogram, NAME("padded"), CODE(0x1000, 0x1100));
    tp_put_repeated(&f.d.info, '\0', 500);
    test_dwarf_end_unit(&f.d);
    assert_frames(0x1000, "padded :0");
    assert_int_equal(f.warnings.size, 0);
}

TEST(a_line_program_may_define_its_files)
{
    static const char definition[] = "\0\x0d\3/cart.js\0\0\0\0";
    FIXTURE(.version = 2);
    tp_put(&f.program, (tp_str){definition, sizeof definition - 1});
    test_line_sequence(&f.d, &f.program, 0x1000, 0x1100, 4, 7);
    test_dwarf_begin_unit(&f.d, LINES(test_dwarf_lines(&f.d, &f.program)));
    test_dwarf_end_unit(&f.d);
    test_elf_symbol(&f.d.elf, (test_symbol){"total", 1, 0x1000, 0x100});
    assert_frames(0x1080, "total /cart.js:7");
    assert_int_equal(f.warnings.size, 0);
}

TEST(the_lines_that_v8_gives_to_perf_inject_are_moved_back)
{
    for (int is_v8 = 0; is_v8 < 2; is_v8++) {
        FIXTURE(.version = 2);
        test_line_set_address(&f.d, &f.program, TEST_TEXT_START);
        test_line_sequence(&f.d, &f.program, TEST_TEXT_START + 0x40, TEST_TEXT_START + 0x60, 1, 7);
        test_dwarf_begin_unit(&f.d, LINES(test_dwarf_lines(&f.d, &f.program)));
        test_dwarf_end_unit(&f.d);
        test_elf_symbol(&f.d.elf, (test_symbol){is_v8 ? "JS:*total" : "py::total", 1, TEST_TEXT_START, 0x100});
        assert_int_equal(resolve(&f, TEST_TEXT_START + 0x10).frames->line, is_v8 ? 7 : 0);
        assert_int_equal(resolve(&f, TEST_TEXT_START + 0x50).frames->line, is_v8 ? 0 : 7);
    }
}

TEST(a_damaged_line_table_leaves_the_names)
{
    FIXTURE(.version = 5);
    add_plain_unit(&f, "lineless", 0x1000, 1);
    f.d.line.data[f.d.line.size - 2] = 0x7f; // the length of the last operation
    add_plain_unit(&f, "sound", 0x2000, 2);
    assert_frames(0x1000, "lineless :0");
    assert_frames(0x2000, "sound /src/main.c:2");
    assert_warned(".debug_line at 0x0: ");
}

TEST(a_circle_of_origins_is_damage)
{
    FIXTURE(.version = 5);
    test_dwarf_begin_unit(&f.d, CODE(0x1000, 0x1100));
    test_dwarf_leaf(&f.d, DW_TAG_subprogram, ORIGIN(f.d.info.size), CODE(0x1000, 0x1100));
    test_dwarf_end_unit(&f.d);
    assert_int_equal(resolve(&f, 0x1000).unresolved, TP_MISS_DAMAGED);
    assert_warned("in a circle");
}

TEST(the_inline_depth_is_limited)
{
    FIXTURE(.version = 5);
    test_dwarf_begin_unit(&f.d, CODE(0x1000, 0x1100));
    uint64_t function = test_dwarf_begin(&f.d, DW_TAG_subprogram, NAME("f"), CODE(0x1000, 0x1100));
    for (int depth = 1; depth <= 1024; depth++)
        test_dwarf_begin(&f.d, DW_TAG_inlined_subroutine, ORIGIN(function),
                         CODE(0x1000, depth < 1024 ? 0x1100 : 0x1010));
    test_dwarf_end_unit(&f.d);
    assert_int_equal(resolve(&f, 0x1010).frame_count, 1024);
    tp_resolution resolution;
    assert_fails(tp_resolve(&f.context, f.resolver, NULL, &(uint64_t){0x1000}, 1, &f.arena, &resolution),
                 "max_inline_depth");
}

typedef struct {
    uint64_t address;
    uint32_t file, line, column, discriminator;
} row;

// Writes one operation and applies it to the row. True if it yields the row.
static bool put_random_operation(fixture *f, uint64_t *seed, row *r)
{
    tp_buffer *out = &f->program;
    uint64_t choice = test_random(seed) % 20;
    uint32_t operand = test_random(seed) % (1U << test_random(seed) % 18), step = operand % 200;
    if (choice > DW_LNS_set_isa) {
        uint32_t special = operand % (256 - TEST_OPCODE_BASE);
        tp_put_char(out, (char)(TEST_OPCODE_BASE + special));
        r->address += special / TEST_LINE_RANGE;
        r->line += TEST_LINE_BASE + special % TEST_LINE_RANGE;
        return true;
    }
    tp_put_char(out, (char)choice);
    if (choice == 0) {
        tp_put(out, (tp_str){(char[]){step < 0x80 ? 2 : 3, DW_LNE_set_discriminator}, 2});
        test_put_uleb(out, r->discriminator = step);
    } else if (choice == DW_LNS_advance_pc) {
        test_put_uleb(out, step);
        r->address += step;
    } else if (choice == DW_LNS_advance_line) {
        int64_t change = test_random(seed) & 1 ? operand : -(int64_t)operand;
        test_put_sleb(out, change);
        r->line += (uint32_t)change;
    } else if (choice == DW_LNS_set_file) {
        test_put_uleb(out, r->file = 1 + operand % 3 + (operand % 5 ? 0 : 128)); // some are not in the table
    } else if (choice == DW_LNS_set_column) {
        test_put_uleb(out, r->column = operand);
    } else if (choice == DW_LNS_const_add_pc) {
        r->address += (255 - TEST_OPCODE_BASE) / TEST_LINE_RANGE;
    } else if (choice == DW_LNS_fixed_advance_pc) {
        test_elf_put(&f->d.elf, out, step, 2);
        r->address += step;
    } else if (choice == DW_LNS_set_isa) {
        test_put_uleb(out, operand);
    }
    return choice == DW_LNS_copy;
}

TEST(random_line_programs_give_their_rows)
{
    static const char *const files[] = {"", "/src/main.c", "/src/lib/inline.h", "/usr/include/stdio.h"};
    for (uint64_t variant = 0, seed = 1; variant < 8; variant++) {
        FIXTURE(.version = 2 + variant % 4, .elf.big_endian = variant & 4);
        TP_AUTO_FREE TP_VEC(row) rows = {0}; // the end of a sequence has file 0
        for (uint64_t start = 0x10100; start < 0xe0000; start += 0x10000) {
            row r = {start, 1, 1};
            test_line_set_address(&f.d, &f.program, start);
            for (uint64_t left = 1 + test_random(&seed) % (1U << test_random(&seed) % 12); left > 0;) {
                if (put_random_operation(&f, &seed, &r)) {
                    assert_true(tp_vec_push(&rows, r));
                    r.discriminator = 0;
                    left--;
                }
            }
            tp_put(&f.program, (tp_str){(char[]){DW_LNS_advance_pc, 1, 0, 1, DW_LNE_end_sequence}, 5});
            assert_true(tp_vec_push(&rows, (row){r.address + 1}));
        }
        test_dwarf_begin_unit(&f.d, LINES(test_dwarf_lines(&f.d, &f.program)), CODE(0x1000, 0x100000));
        test_dwarf_end_unit(&f.d);
        for (const row *r = rows.items; r < rows.items + rows.count; r++) {
            if (!r->file || (r->file >= TP_COUNT_OF(files) && r->address < r[1].address)) {
                assert_frames(r->address, "");
            } else if (r->address < r[1].address) {
                tp_resolution found = resolve(&f, test_random(&seed) & 1 ? r->address : r[1].address - 1);
                assert_int_equal(found.frame_count, 1);
                assert_string_equal(found.frames->file, files[r->file]);
                assert_int_equal(found.frames->line, r->line);
                assert_int_equal(found.frames->column, r->column);
                assert_int_equal(found.frames->discriminator, r->discriminator);
            }
        }
    }
}

TEST(a_threaded_batch_agrees_with_single_lookups)
{
    FIXTURE(.version = 5);
    add_inlining_units(&f);
    for (unsigned i = 0; i < 300; i++)
        add_plain_unit(&f, "plain", 0x3000 + 0x180 * i, i + 1);
    open_object(&f);
    f.context.threads = 4;
    enum { COUNT = 3000 };
    static uint64_t addresses[COUNT];
    static tp_resolution batch[COUNT];
    for (uint64_t i = 0, seed = 2; i < COUNT; i++)
        addresses[i] = i % 2 ? 0x1000 + test_random(&seed) % 0x110 : test_random(&seed) % 0x20000;
    assert_ok(tp_resolve(&f.context, f.resolver, NULL, addresses, COUNT, &f.arena, batch));
    for (size_t i = 0; i < COUNT; i++) {
        const char *expected = tp_arena_string(&f.arena, tp_str_of(describe(&f, batch[i])));
        assert_frames(addresses[i], expected);
    }
}

// The sanitizers are the judge of the damaged units; the unit after them must stay right.
TEST(random_damage_spares_the_other_units)
{
    for (uint64_t round = 0, seed = 3; round < 1500; round++) {
        FIXTURE(.version = 2 + round % 4, .wide = round & 4);
        add_inlining_units(&f);
        tp_buffer *sections[] = {&f.d.info, &f.d.abbrev, &f.d.line, &f.d.ranges};
        for (int i = 0; i < 3; i++) {
            tp_buffer *section = sections[test_random(&seed) % TP_COUNT_OF(sections)];
            section->data[test_random(&seed) % section->size] = (char)test_random(&seed);
        }
        add_plain_unit(&f, "sound", 0x8000, 8);
        test_dwarf_aranges(&f.d, f.d.unit_start, 0x8000, 0x8100);
        f.options.start_files = true;
        for (uint64_t address = 0x1000; address < 0x1100; address += 0x20)
            describe(&f, resolve(&f, address));
        assert_frames(0x8000, "sound /src/main.c:8");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inline_chains_in_every_encoding),
        cmocka_unit_test(the_symbol_names_the_outermost_frame),
        cmocka_unit_test(a_symbol_without_a_size_stops_at_the_next_function),
        cmocka_unit_test(source_facts_for_listings),
        cmocka_unit_test(a_function_inside_another_is_found),
        cmocka_unit_test(discarded_code_claims_nothing),
        cmocka_unit_test(aranges_may_be_incomplete_or_wrong),
        cmocka_unit_test(a_unit_keeps_a_shared_function_that_continues_its_run),
        cmocka_unit_test(a_folded_function_takes_name_and_line_from_one_place),
        cmocka_unit_test(damage_costs_only_its_unit),
        cmocka_unit_test(zeros_after_the_entries_of_a_unit_are_no_damage),
        cmocka_unit_test(a_line_program_may_define_its_files),
        cmocka_unit_test(the_lines_that_v8_gives_to_perf_inject_are_moved_back),
        cmocka_unit_test(a_damaged_line_table_leaves_the_names),
        cmocka_unit_test(a_circle_of_origins_is_damage),
        cmocka_unit_test(the_inline_depth_is_limited),
        cmocka_unit_test(random_line_programs_give_their_rows),
        cmocka_unit_test(a_threaded_batch_agrees_with_single_lookups),
        cmocka_unit_test(random_damage_spares_the_other_units),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
