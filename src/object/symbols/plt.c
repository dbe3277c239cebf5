// SPDX-License-Identifier: Apache-2.0
// plt.c - names PLT stubs. A stub is decoded to find the GOT slot that it jumps through, and the slot's relocation
// gives the function. Counting stubs off against relocations would go wrong with most linkers but GNU ld.
#include "base/hash.h"
#include "base/sort.h"
#include "object/symbols/table.h"

typedef struct {
    tp_cursor code; // at the stub
    uint64_t address;
    uint64_t got; // what i386 code keeps in %ebx
} stub_site;

// Gives the slot, if a stub starts here.
typedef bool stub_decoder(stub_site site, uint64_t *slot);

static bool eat(tp_cursor *c, const char *bytes)
{
    return tp_str_starts_with(tp_bytes_as_str(tp_cursor_rest(c)), bytes) && tp_cursor_skip(c, strlen(bytes));
}

static bool decode_x86_64(stub_site site, uint64_t *slot)
{
    tp_cursor c = site.code;
    eat(&c, "\xf3\x0f\x1e\xfa"); // endbr64
    if (eat(&c, "\x41\xbb"))     // mov $index, %r11d
        tp_cursor_skip(&c, 4);
    eat(&c, "\xf2");                                      // bnd
    if (!eat(&c, "\xff\x25") && !eat(&c, "\x4c\x8b\x1d")) // jmp *slot(%rip), or a retpoline's mov slot(%rip), %r11
        return false;
    uint64_t distance = tp_sign_extend(tp_cursor_u32(&c), 32);
    *slot = site.address + (uint64_t)(c.pos - site.code.pos) + distance;
    return !c.failed;
}

static bool decode_i386(stub_site site, uint64_t *slot)
{
    tp_cursor *c = &site.code;
    eat(c, "\xf3\x0f\x1e\xfb"); // endbr32
    if (eat(c, "\xb9"))         // mov $index, %ecx
        tp_cursor_skip(c, 4);
    bool relative = eat(c, "\xff\xa3");   // jmp *slot(%ebx)
    if (!relative && !eat(c, "\xff\x25")) // jmp *slot
        return false;
    *slot = (uint32_t)(tp_cursor_u32(c) + (relative ? site.got : 0));
    return !c->failed;
}

// It is .got.plt for all linkers but mold, whose first entry gives the distance to that table's second word.
static uint64_t i386_got(const tp_object *object)
{
    const tp_section *table = tp_object_section(object, ".got.plt"), *plt = tp_object_section(object, ".plt");
    uint64_t got = table ? table->address : tp_elf_dynamic_value(object, DT_PLTGOT);
    tp_cursor c = tp_cursor_of(plt ? plt->stored : (tp_bytes){0}, false);
    bool by_mold = eat(&c, "\xf3\x0f\x1e\xfb\x51\x8d\x8b"); // endbr32; push %ecx; lea distance(%ebx), %ecx
    return by_mold ? got + 4 - tp_cursor_u32(&c) : got;
}

static bool decode_aarch64(stub_site site, uint64_t *slot)
{
    if (eat(&site.code, "\x5f\x24\x03\xd5")) // bti c
        site.address += 4;
    uint32_t adrp = tp_cursor_u32(&site.code), ldr = tp_cursor_u32(&site.code);
    uint64_t pages = tp_sign_extend((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21);
    *slot = (site.address & ~(uint64_t)0xfff) + (pages << 12) + (ldr >> 10 & 0xfff) * 8;
    return (adrp & 0x9f00001f) == 0x90000010 && (ldr & 0xffc003ff) == 0xf9400211; // adrp x16; ldr x17, [x16, #n]
}

static uint32_t arm_immediate(uint32_t instruction)
{
    uint32_t value = instruction & 0xff, rotation = (instruction >> 8 & 0xf) * 2;
    return value >> rotation | value << (-rotation & 31);
}

static bool decode_arm(stub_site site, uint64_t *slot)
{
    tp_cursor *c = &site.code;
    if (eat(c, "\x78\x47") && tp_cursor_skip(c, 2)) // bx pc: the way in from Thumb code
        site.address += 4;
    uint32_t word = tp_cursor_u32(c), target = (uint32_t)site.address + 8;
    if (word == 0xe59fc004) { // ldr ip, [pc, #4]; add ip, ip, pc; ldr pc, [ip]; .word distance
        tp_cursor_skip(c, 8);
        *slot = (uint32_t)(target + 4 + tp_cursor_u32(c));
        return !c->failed;
    }
    if (word >> 12 != 0xe28fc) // add ip, pc, #n
        return false;
    do {
        target += arm_immediate(word);
        word = tp_cursor_u32(c);
    } while (word >> 12 == 0xe28cc); // add ip, ip, #n
    *slot = (uint32_t)(target + (word & 0xfff));
    return word >> 12 == 0xe5bcf; // ldr pc, [ip, #n]!
}

static bool decode_riscv(stub_site site, uint64_t *slot)
{
    uint32_t auipc = tp_cursor_u32(&site.code), load = tp_cursor_u32(&site.code);
    *slot = site.address + tp_sign_extend(auipc & 0xfffff000, 32) + tp_sign_extend(load >> 20, 12);
    return (auipc & 0xfff) == 0xe17 && (load & 0xfefff) == 0xe2e03; // auipc t3; lw or ld t3, n(t3)
}

static bool decode_s390(stub_site site, uint64_t *slot)
{
    site.code.big_endian = true;
    if (!eat(&site.code, "\xc0\x10")) // larl %r1, slot
        return false;
    *slot = site.address + 2 * tp_sign_extend(tp_cursor_u32(&site.code), 32);
    return !site.code.failed;
}

typedef struct {
    uint16_t machine;
    uint8_t alignment, max_size;
    stub_decoder *decode;
} stub_form;

static const stub_form forms[] = {
    {.machine = EM_X86_64, .alignment = 8, .max_size = 16, .decode = decode_x86_64},
    {.machine = EM_386, .alignment = 8, .max_size = 16, .decode = decode_i386},
    {.machine = EM_AARCH64, .alignment = 4, .max_size = 24, .decode = decode_aarch64},
    {.machine = EM_ARM, .alignment = 4, .max_size = 20, .decode = decode_arm},
    {.machine = EM_RISCV, .alignment = 16, .max_size = 16, .decode = decode_riscv},
    {.machine = EM_S390, .alignment = 16, .max_size = 32, .decode = decode_s390},
};

typedef struct {
    uint64_t slot, address, end;
    const char *function;
} stub;

typedef TP_VEC(stub) stub_vec;

static tp_error *find_stubs(const tp_section *section, const stub_form *form, uint64_t got, stub_vec *stubs)
{
    size_t first = stubs->count;
    for (uint64_t offset = 0; offset < section->stored.size; offset += form->alignment) {
        stub found = {.address = section->address + offset};
        if (!form->decode(
                (stub_site){.code = tp_cursor_at(section->stored, offset, false), .address = found.address, .got = got},
                &found.slot))
            continue;
        stub *previous = stubs->count > first ? &stubs->items[stubs->count - 1] : NULL;
        if (previous && previous->slot == found.slot) // the same stub, past its optional first instruction
            continue;
        if (previous)
            previous->end = TP_MIN(previous->end, found.address);
        found.end = found.address + TP_MIN(form->max_size, section->stored.size - offset);
        TP_TRY_ALLOC(tp_vec_push(stubs, found));
    }
    return NULL;
}

typedef struct {
    const tp_object *object;
    const tp_elf_symtab *symbols;
    stub_vec stubs;   // sorted by slot
    tp_map resolvers; // from the address of an ifunc's resolver to its symbol
    bool has_resolvers;
} stub_namer;

// Of several names for one ifunc, callers use the one with the fewest underscores in front.
static tp_error *index_resolvers(stub_namer *namer)
{
    const tp_elf_symtab *table = namer->symbols;
    for (uint32_t i = 0; i < table->count; i++) {
        tp_elf_symbol symbol = tp_elf_symbol_at(namer->object, table, i);
        if (symbol.type != STT_GNU_IFUNC)
            continue;
        uint32_t known = tp_map_get(&namer->resolvers, symbol.value);
        tp_elf_symbol other = tp_elf_symbol_at(namer->object, table, known);
        size_t underscores = strspn(tp_string_at(table->raw.strings, symbol.name), "_");
        size_t others = strspn(tp_string_at(table->raw.strings, other.name), "_");
        if (known == TP_NONE || underscores < others || (underscores == others && symbol.binding == STB_GLOBAL))
            TP_TRY_ALLOC(tp_map_put(&namer->resolvers, symbol.value, i));
    }
    namer->has_resolvers = true;
    return NULL;
}

// An IRELATIVE relocation has no symbol, only the address of the resolver.
static tp_error *name_by_resolver(stub_namer *namer, const tp_section *table, const tp_elf_relocation *entry,
                                  const char **out)
{
    const tp_object *object = namer->object;
    if (!namer->has_resolvers)
        TP_TRY(index_resolvers(namer));
    tp_cursor slot = tp_object_cursor(object, tp_object_bytes_at(object, entry->offset));
    uint64_t resolver = table->type == SHT_RELA ? entry->addend : tp_cursor_uint(&slot, object->word_size);
    tp_elf_symbol symbol = tp_elf_symbol_at(object, namer->symbols, tp_map_get(&namer->resolvers, resolver));
    *out = tp_string_at(namer->symbols->raw.strings, symbol.name);
    return NULL;
}

static tp_error *name_from_table(stub_namer *namer, const tp_section *table)
{
    const tp_object *object = namer->object;
    tp_elf_symtab symbols = tp_elf_symtab_of(object, tp_section_by_index(object, table->link));
    tp_cursor c = tp_object_cursor(object, table->stored);
    // The relative relocations, which may be millions, come first.
    bool has_addends = table->type == SHT_RELA;
    if (table->address == tp_elf_dynamic_value(object, has_addends ? DT_RELA : DT_REL))
        tp_cursor_skip(&c, tp_elf_dynamic_value(object, has_addends ? DT_RELACOUNT : DT_RELCOUNT) * object->word_size *
                               (has_addends ? 3 : 2));
    stub *stubs = namer->stubs.items;
    for (tp_elf_relocation entry; tp_elf_next_relocation(object, table, &c, &entry);) {
        size_t end = tp_count_keys_up_to(stubs, namer->stubs.count, sizeof *stubs, entry.offset);
        for (; end > 0 && stubs[end - 1].slot == entry.offset && !stubs[end - 1].function; end--) {
            const char **name = &stubs[end - 1].function;
            if (entry.symbol)
                *name = tp_string_at(symbols.raw.strings, tp_elf_symbol_at(object, &symbols, entry.symbol).name);
            else
                TP_TRY(name_by_resolver(namer, table, &entry, name));
        }
    }
    return NULL;
}

static tp_error *add_stub(tp_symbols *symbols, uint64_t address, uint64_t size, uint64_t end, const char *function)
{
    enum { MAX_NAME = 4096 }; // many stubs can share one name, so without a bound a small file could fill memory
    size_t length = strnlen(function, MAX_NAME);
    length = tp_str_find_byte((tp_str){function, length}, '@'); // drops a version
    if (length == 0 || length == MAX_NAME)
        return NULL;
    char *name = tp_arena_alloc_raw(&symbols->names, length + sizeof "@plt", 1);
    TP_TRY_ALLOC(name);
    memcpy(mempcpy(name, function, length), "@plt", sizeof "@plt");
    tp_symbol symbol = {.address = address, .size = size, .end = end, .name = name, .module = "", .code = true};
    TP_TRY_ALLOC(tp_vec_push(&symbols->listed, symbol));
    return NULL;
}

static tp_error *add_decoded_stubs(stub_namer *namer, const stub_form *form, tp_symbols *symbols)
{
    const tp_object *object = namer->object;
    uint64_t got = object->machine == EM_386 ? i386_got(object) : 0;
    static const char *const stub_sections[] = {".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt"};
    for (size_t i = 0; i < TP_COUNT_OF(stub_sections); i++) {
        const tp_section *section = tp_object_section(object, stub_sections[i]);
        if (section && section->code)
            TP_TRY(find_stubs(section, form, got, &namer->stubs));
    }
    TP_TRY_ALLOC(tp_sort_by_key(namer->stubs.items, namer->stubs.count, sizeof(stub)));
    static const char *const tables[] = {".rela.plt", ".rel.plt", ".rela.iplt", ".rel.iplt", ".rela.dyn", ".rel.dyn"};
    for (size_t i = 0; i < TP_COUNT_OF(tables) && namer->stubs.count > 0; i++) {
        const tp_section *table = tp_object_section(object, tables[i]);
        if (table && (table->type == SHT_RELA || table->type == SHT_REL))
            TP_TRY(name_from_table(namer, table));
    }
    for (size_t i = 0; i < namer->stubs.count; i++) {
        const stub *found = &namer->stubs.items[i];
        if (found->function)
            TP_TRY(add_stub(symbols, found->address, found->end - found->address, found->end, found->function));
    }
    return NULL;
}

// PowerPC's stubs lie among the other code, and linkers give them symbols: 0000001a.plt_call.f@@V or __plt_f.
static tp_error *rename_powerpc_stubs(tp_symbols *symbols)
{
    static const char *const markers[] = {".plt_call.", ".plt_call32.", ".plt_pic32."};
    for (uint32_t i = 0; i < symbols->elf.table.count; i++) {
        tp_symbol symbol;
        if (!tp_elf_decode_symbol(&symbols->elf, i, &symbol) || !symbol.code || !symbol.local)
            continue;
        tp_str start = {symbol.name, strnlen(symbol.name, 32)};
        const char *function = tp_str_starts_with(start, "__plt_") ? symbol.name + strlen("__plt_") : NULL;
        for (size_t m = 0; m < TP_COUNT_OF(markers) && !function; m++) {
            tp_str before, after;
            if (tp_str_cut(start, markers[m], &before, &after))
                function = symbol.name + before.size + strlen(markers[m]);
        }
        if (function)
            TP_TRY(add_stub(symbols, symbol.address, symbol.size, symbol.end, function));
    }
    return NULL;
}

tp_error *tp_elf_add_plt_symbols(const tp_object *object, tp_symbols *symbols)
{
    if (object->machine == EM_PPC || object->machine == EM_PPC64)
        return rename_powerpc_stubs(symbols);
    for (size_t i = 0; i < TP_COUNT_OF(forms); i++) {
        if (forms[i].machine != object->machine)
            continue;
        stub_namer namer = {.object = object, .symbols = &symbols->elf.table};
        tp_error *error = add_decoded_stubs(&namer, &forms[i], symbols);
        tp_vec_free(&namer.stubs);
        tp_map_free(&namer.resolvers);
        return error;
    }
    return NULL;
}
