// SPDX-License-Identifier: Apache-2.0
// entry.c - makes a sample of one entry of a tracer's table.
#include "formats/stack_counts/entry.h"

#include <stdio.h>

#include "object/demangle.h"

enum { MAX_LABELS = 64, MIN_ADDRESS_DIGITS = 6 };

typedef struct {
    uint64_t address;
    tp_str function, module, file; // empty where they are not known
    int64_t line;
} frame;

void tp_stack_entry_free(tp_stack_entry *entry)
{
    tp_vec_free(&entry->frames);
    tp_vec_free(&entry->labels);
    tp_strings_free(&entry->frame_texts);
    tp_map_free(&entry->mapping_by_file);
    tp_vec_free(&entry->stack);
    tp_vec_free(&entry->values);
}

// Without "0x", an address must not be a word such as "facade".
static bool eat_address(tp_str *text, uint64_t *address)
{
    tp_str rest = *text, word;
    uint64_t value;
    if (!tp_str_next_word(&rest, &word))
        return false;
    bool is_marked = tp_str_eat(&word, "0x");
    if (!tp_parse_uint(word, 16, &value) ||
        (!is_marked && (word.size < MIN_ADDRESS_DIGITS || (word.size < 16 && tp_consists_of(word, "abcdef")))))
        return false;
    *address = value;
    *text = tp_str_trim(rest);
    return true;
}

// bpftrace's "@FILE:LINE".
static void take_place(tp_str *text, frame *out)
{
    size_t at = tp_str_find_last_byte(*text, '@'), colon = tp_str_find_last_byte(*text, ':');
    uint64_t line;
    if (at >= colon || !tp_parse_uint(tp_str_skip(*text, colon + 1), 10, &line) || line > INT32_MAX)
        return;
    out->file = tp_str_skip(tp_str_head(*text, colon), at + 1);
    out->line = (int64_t)line;
    text->size = at;
}

static void drop_offset(tp_str *text)
{
    size_t plus = tp_str_find_last_byte(*text, '+');
    tp_str digits = tp_str_skip(*text, plus + 1);
    uint64_t offset;
    unsigned base = tp_str_eat(&digits, "0x") ? 16 : 10;
    if (tp_parse_uint(digits, base, &offset))
        text->size = plus;
}

// [ADDRESS] [MODULE`]FUNCTION[+OFFSET][@FILE:LINE] [(MODULE)], where an address may stand for the function.
static frame parse_frame(tp_str text)
{
    frame out = {0};
    tp_str before, after;
    if (eat_address(&text, &out.address) && tp_str_ends_with(text, ")")) {
        size_t open = tp_str_find(text, TP_STR(" (/"));
        if (open == text.size)
            open = tp_str_find(text, TP_STR(" (["));
        out.module = tp_str_skip(tp_str_head(text, text.size - 1), open + 2);
        text.size = open;
    } else if (tp_str_cut(text, "`", &before, &after) && before.size && !tp_str_has_byte(before, '(')) {
        out.module = before;
        text = after;
    }
    tp_str_eat(&text, "[inlined] ");
    take_place(&text, &out);
    drop_offset(&text);
    if (tp_str_starts_with(text, "0x"))
        eat_address(&text, &out.address);
    out.function = tp_str_is(text, "[unknown]") ? TP_STR("") : text;
    return out;
}

// Frames in no module get a mapping too, so that nobody tries to name them.
static tp_error *find_mapping(tp_stack_entry *entry, tp_str module, uint32_t *index)
{
    tp_mapping mapping = {.limit = UINT64_MAX, .has_functions = true};
    TP_TRY(tp_builder_string(entry->into, module, &mapping.file));
    *index = tp_map_get(&entry->mapping_by_file, mapping.file);
    if (*index != TP_NONE)
        return NULL;
    TP_TRY(tp_builder_add_mapping(entry->into, mapping, index));
    TP_TRY_ALLOC(tp_map_put(&entry->mapping_by_file, mapping.file, *index));
    return NULL;
}

static tp_error *add_location(tp_stack_entry *entry, tp_str text)
{
    frame parsed = parse_frame(text);
    tp_location location = {.address = parsed.address, .origin = {parsed.address, TP_NONE}};
    // The first mapping stands for the main program, which the text does not name.
    TP_TRY(find_mapping(entry, TP_STR(""), &location.mapping));
    TP_TRY(find_mapping(entry, parsed.module, &location.mapping));
    if (parsed.function.size == 0)
        return tp_builder_add_location(entry->into, location, NULL, 0, NULL);
    tp_function function = {0};
    TP_TRY(tp_builder_string(entry->into, parsed.function, &function.name));
    TP_TRY(tp_builder_string(entry->into, parsed.file, &function.file));
    // A name that is its own system name is demangled later.
    function.system_name = tp_looks_mangled(parsed.function) ? function.name : 0;
    tp_line line = {.line = parsed.line};
    TP_TRY(tp_builder_function(entry->into, function, &line.function));
    return tp_builder_add_location(entry->into, location, &line, 1, NULL);
}

tp_error *tp_stack_entry_add_frame(tp_stack_entry *entry, tp_str text)
{
    TP_TRY(TP_CHECK_LIMIT(entry->reader->context, stack_depth, entry->frames.count + 1));
    TP_TRY_ALLOC(tp_vec_push(&entry->frames, text));
    return NULL;
}

void tp_stack_entry_end_stack(tp_stack_entry *entry)
{
    entry->second_stack = entry->second_stack ? entry->second_stack : entry->frames.count;
}

tp_error *tp_stack_entry_add_label(tp_stack_entry *entry, const char *key, tp_str text, int64_t number)
{
    if (entry->labels.count == MAX_LABELS)
        return tp_error_new(TP_ERR_UNSUPPORTED, "an entry has more than %d keys", MAX_LABELS);
    tp_label label = {.number = number};
    TP_TRY(tp_builder_string(entry->into, tp_str_of(key), &label.key));
    TP_TRY(tp_builder_string(entry->into, text, &label.text));
    TP_TRY_ALLOC(tp_vec_push(&entry->labels, label));
    return NULL;
}

tp_error *tp_stack_entry_add_key(tp_stack_entry *entry, tp_str text)
{
    if (text.size == 0)
        return NULL;
    char key[32] = "key";
    if (++entry->key_count > 1)
        (void)snprintf(key, sizeof key, "key%zu", entry->key_count);
    return tp_stack_entry_add_label(entry, key, text, 0);
}

// Where the kernel's stacks start: on entry from a program, or in one of its own threads.
static bool is_kernel_root(tp_str text)
{
    static const char *const modules[] = {"unix", "genunix", "kernel", "mach_kernel", "vmlinux", NULL};
    static const char *const functions[] = {
        "entry_SYS", "entry_INT80", "asm_exc_",   "asm_sysvec_",      "asm_common_interrupt", "ret_from_fork",
        "el0t_",     "el0_sync",    "page_fault", "async_page_fault", "apic_timer_interrupt", "system_call",
        NULL};
    frame root = parse_frame(text);
    return tp_str_is_any(root.module, modules) || tp_str_starts_with(root.module, "kernel.") ||
           tp_str_starts_with_any(root.function, functions) || root.address >> 48 == 0xffff;
}

static tp_error *fill_stack(tp_stack_entry *entry)
{
    const tp_str *frames = entry->frames.items;
    size_t depth = entry->frames.count, second = entry->second_stack;
    // The keys may be in either order, but a program calls the kernel.
    bool is_kernel_last =
        second && second < depth && is_kernel_root(frames[depth - 1]) && !is_kernel_root(frames[second - 1]);
    entry->stack.count = 0;
    for (size_t i = 0; i < depth; i++) {
        tp_str text = frames[is_kernel_last ? (i + second) % depth : i];
        tp_string_id id;
        TP_TRY(tp_strings_intern(&entry->frame_texts, text, &id));
        if (id > entry->into->profile->locations.count)
            TP_TRY(add_location(entry, text));
        TP_TRY_ALLOC(tp_vec_push(&entry->stack, id - 1));
    }
    return NULL;
}

static tp_error *add_sample(tp_stack_entry *entry, size_t column, int64_t count)
{
    TP_TRY(fill_stack(entry));
    entry->values.count = 0;
    TP_TRY_ALLOC(tp_vec_append(&entry->values, NULL, entry->into->profile->sample_types.count));
    entry->values.items[column] = count;
    tp_new_sample sample = {.stack = entry->stack.items, .depth = entry->stack.count, .values = entry->values.items};
    TP_TRY(tp_builder_label_set(entry->into, entry->labels.items, entry->labels.count, &sample.labels));
    return tp_builder_sum_sample(entry->into, sample, NULL);
}

tp_error *tp_stack_entry_add_sample(tp_stack_entry *entry, const tp_lines *lines, size_t column, int64_t count)
{
    const tp_profile *profile = entry->into->profile;
    TP_TRY(tp_check_cancelled(entry->reader->context));
    // The tracers sort by count, so a last one that is less than all would have it has lost digits.
    bool falls = profile->samples.count && count < entry->last_count;
    if (falls && lines->unended && !entry->is_unsorted && profile->samples.count > 1 &&
        profile->sample_types.count == 1)
        TP_TRY(tp_lines_cut_short(lines, entry->reader, entry->into));
    else
        TP_TRY(tp_lines_locate(lines, add_sample(entry, column, count)));
    entry->is_unsorted |= falls;
    entry->last_count = count;
    tp_stack_entry_clear(entry);
    return NULL;
}

void tp_stack_entry_clear(tp_stack_entry *entry)
{
    entry->frames.count = entry->labels.count = entry->second_stack = entry->key_count = 0;
}
