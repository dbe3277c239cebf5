// SPDX-License-Identifier: Apache-2.0
// call_sites.c - recognizes call instructions from their end, and weighs how many return addresses follow one.
#include "binaries/call_sites.h"

#include <math.h>

#include "base/cursor.h"

// The bytes that end at an address: as many as the longest call has, or as the section allows.
typedef struct {
    const tp_object *object;
    uint64_t address;
    tp_bytes bytes;
} tail;

enum { LONGEST_CALL = 8, FEWEST_SITES = 8, FEWEST_MISSES = 5, FEWEST_OF_MOST = 3 };

static tail tail_at(const tp_object *object, uint64_t address)
{
    for (size_t size = LONGEST_CALL; size >= 2; size--) {
        tp_bytes bytes = tp_object_bytes_at(object, address - size);
        if (bytes.size >= size)
            return (tail){.object = object, .address = address, .bytes = {bytes.data, size}};
    }
    return (tail){.object = object, .address = address};
}

// The `size` bytes that start `back` bytes before the end; 0, which is no call, if they are not there.
static uint32_t read_back(const tail *code, size_t back, unsigned size, bool big_endian)
{
    tp_cursor cursor = tp_cursor_at(code->bytes, code->bytes.size - back, big_endian);
    return (uint32_t)tp_cursor_uint(&cursor, size);
}

// The size of an instruction with a one-byte opcode, from the two bytes after it.
static size_t x86_size(uint32_t modrm, uint32_t sib)
{
    uint32_t mode = modrm >> 6, base = modrm & 7;
    if (mode == 3)
        return 2;
    bool absolute = mode == 0 && (base == 4 ? sib & 7 : base) == 5;
    return 2 + (base == 4) + (mode == 1 ? 1 : mode == 2 || absolute ? 4 : 0);
}

static bool x86_calls(const tail *code)
{
    if (read_back(code, 5, 1, false) == 0xe8) {
        uint64_t target = code->address + (uint64_t)(int64_t)(int32_t)read_back(code, 4, 4, false);
        const tp_segment *segment = tp_object_segment_at(code->object, target);
        if (code->object->type == TP_OBJECT_RELOCATABLE || (segment && segment->executable))
            return true;
    }
    for (size_t size = 2; size <= 7; size++) {
        uint32_t modrm = read_back(code, size - 1, 1, false), sib = read_back(code, size - 2, 1, false);
        if (read_back(code, size, 1, false) == 0xff && (modrm >> 3 & 7) == 2 && x86_size(modrm, sib) == size)
            return true;
    }
    return false;
}

static bool aarch64_calls(const tail *code)
{
    uint32_t word = read_back(code, 4, 4, false);
    return (word & 0xfc000000) == 0x94000000 || // bl
           (word & 0xfffffc1f) == 0xd63f0000 || // blr
           (word & 0xfefff800) == 0xd63f0800;   // blraa and its kin
}

static bool arm_calls(const tail *code)
{
    uint32_t word = read_back(code, 4, 4, false), first = word & 0xffff, last = read_back(code, 2, 2, false);
    bool thumb = ((first & 0xf800) == 0xf000 && (last & 0xc000) == 0xc000) || (last & 0xff87) == 0x4780;
    bool arm = (word & 0x0f000000) == 0x0b000000 || (word & 0xfe000000) == 0xfa000000 ||
               (word & 0x0ffffff0) == 0x012fff30 ||
               read_back(code, 8, 4, false) == 0xe1a0e00f; // mov lr, pc, and then any branch
    return thumb || (arm && code->address % 4 == 0);
}

static bool riscv_calls(const tail *code)
{
    uint32_t word = read_back(code, 4, 4, false), half = read_back(code, 2, 2, false);
    uint32_t opcode = word & 0x7f, link = word >> 7 & 31;
    return ((opcode == 0x6f || opcode == 0x67) && (link == 1 || link == 5)) || // jal, jalr
           (half & 0xf07f) == 0x9002 ||                                        // c.jalr
           (code->object->word_size == 4 && (half & 0xe003) == 0x2001);        // c.jal
}

static bool powerpc_calls(const tail *code)
{
    uint32_t word = read_back(code, 4, 4, code->object->big_endian), opcode = word >> 26;
    return (word & 1) && (opcode == 16 || opcode == 18 || opcode == 19); // a branch that links
}

static bool s390_calls(const tail *code)
{
    return (read_back(code, 6, 2, true) & 0xff0f) == 0xc005 || // brasl
           (read_back(code, 4, 2, true) & 0xff0f) == 0xa705 || // bras
           read_back(code, 2, 1, true) == 0x0d;                // basr
}

typedef struct {
    uint16_t machine;
    uint8_t alignment; // of instructions
    bool (*calls)(const tail *code);
} cpu;

static const cpu *cpu_of(const tp_object *object)
{
    static const cpu cpus[] = {
        {EM_X86_64, 1, x86_calls},    {EM_386, 1, x86_calls},     {EM_AARCH64, 4, aarch64_calls},
        {EM_ARM, 2, arm_calls},       {EM_RISCV, 2, riscv_calls}, {EM_PPC, 4, powerpc_calls},
        {EM_PPC64, 4, powerpc_calls}, {EM_S390, 2, s390_calls},
    };
    for (size_t i = 0; i < TP_COUNT_OF(cpus); i++)
        if (cpus[i].machine == object->machine)
            return &cpus[i];
    return NULL;
}

bool tp_can_test_calls(const tp_object *object)
{
    // Big-endian ARM files keep their code in either byte order.
    return cpu_of(object) && !object->debug_only && !object->cut_short &&
           !(object->machine == EM_ARM && object->big_endian);
}

bool tp_follows_call(const tp_object *object, uint64_t return_address)
{
    const cpu *processor = cpu_of(object);
    if (!processor)
        return false;
    if (object->machine == EM_ARM)
        return_address &= ~(uint64_t)1; // the Thumb bit
    // A profiler may step back by a whole instruction rather than by a byte.
    uint64_t alignment = processor->alignment;
    tail code = tail_at(object, (return_address + alignment - 1) & -alignment);
    return processor->calls(&code);
}

// How often a return address follows a call: in the right file as a rule, in one at worst, and by chance in a wrong
// one.
static const double usual_rate = 0.97, worst_rate = 0.66, chance_rate = 0.12;

// The logarithm of how much likelier the counts are in a wrong file than in a right one with the given rate.
static double suspicion(double hits, double misses, double rate)
{
    return hits * log(chance_rate / rate) + misses * log((1 - chance_rate) / (1 - rate));
}

// An edit moves only the code after it, so this finds the run of neighbouring sites that is most suspect.
static tp_call_evidence find_worst_run(const tp_call_site *sites, size_t count, double rate)
{
    tp_call_evidence evidence = {.tested = (uint32_t)count};
    const double hit = suspicion(1, 0, rate), miss = suspicion(0, 1, rate);
    double score = 0, worst = 0;
    size_t first = 0;
    uint32_t hits_before = 0;
    for (size_t i = 0; i < count; i++) {
        if (score <= 0) {
            score = 0;
            first = i;
            hits_before = evidence.following;
        }
        evidence.following += sites[i].follows_call;
        score += sites[i].follows_call ? hit : miss;
        if (score > worst) {
            worst = score;
            evidence.worst_tested = (uint32_t)(i + 1 - first);
            evidence.worst_following = evidence.following - hits_before;
            evidence.worst_first = sites[first].address;
            evidence.worst_last = sites[i].address;
        }
    }
    return evidence;
}

tp_call_evidence tp_weigh_call_sites(const tp_call_site *sites, size_t count, tp_stack_quality stacks)
{
    const double expected = stacks == TP_STACKS_OF_GO ? worst_rate : usual_rate, weight_of_expected = 10, margin = 10;
    tp_call_evidence evidence = find_worst_run(sites, count, expected);
    // Where the other sites show that the stacks are noisy, a run must be worse to stand out.
    double rest = (evidence.following - evidence.worst_following + expected * weight_of_expected) /
                  (evidence.tested - evidence.worst_tested + weight_of_expected);
    uint32_t misses = evidence.worst_misses = evidence.worst_tested - evidence.worst_following;
    double score = suspicion(evidence.worst_following, misses, fmax(worst_rate, fmin(expected, rest)));
    // The bar rises with the number of places where a run can start. Few sites must make up for it with a miss more.
    bool has_bad_run =
        misses >= FEWEST_MISSES + (count < FEWEST_SITES ? 1U : 0U) && score > margin + log((double)count);
    // A small program has too few sites for such a run, even if most of them miss.
    uint32_t all_misses = evidence.tested - evidence.following;
    bool mostly_misses = stacks == TP_STACKS_CLEAN && evidence.following < FEWEST_SITES &&
                         all_misses >= FEWEST_OF_MOST && all_misses > evidence.following;
    if (has_bad_run || mostly_misses)
        evidence.verdict = TP_CALLS_DIFFER;
    else
        evidence.verdict = evidence.following < FEWEST_SITES ? TP_CALLS_TOO_FEW : TP_CALLS_MATCH;
    return evidence;
}
