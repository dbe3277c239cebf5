// SPDX-License-Identifier: Apache-2.0
// evidence.c - picks a profile's addresses in one file, puts them to each test, and words the outcome.
#include "binaries/evidence.h"

#include <inttypes.h>
#include <math.h>

#include "base/sort.h"
#include "binaries/instructions.h"
#include "object/x86.h"

_Static_assert(sizeof(tp_code_evidence) == sizeof(tp_call_evidence) + 8 * sizeof(uint32_t), "it has no padding");

enum {
    // The most addresses that each test looks at.
    MOST_FOR_CALLS = 8192,
    MOST_FOR_INSTRUCTIONS = 1024,
    MOST_FOR_TARGETS = 256,
    MOST_CALLEES = 16, // of one return address

    FEW_PAGES = 256,
    NEAR = 4,
    DIRECT_CALL_SIZE = 5,
};

typedef struct {
    uint64_t address; // in the file
    uint32_t location;
} site;

typedef TP_VEC(site) site_vec;

typedef struct {
    tp_decoder decoder; // also has the context, the file and Go's table
    tp_stack_facts *stacks;
    const tp_location *locations;
    site_vec all;     // sorted by address
    site_vec returns; // those that may be return addresses
    tp_map called;    // the locations in whose functions a direct call above them leads
    tp_map misled;    // the return addresses whose direct call cannot lead to their callees
    uint64_t step;    // what the profile took off each return address
} trial;

static void free_trial(trial *t)
{
    tp_decoder_free(&t->decoder);
    tp_vec_free(&t->all);
    tp_vec_free(&t->returns);
    tp_map_free(&t->called);
    tp_map_free(&t->misled);
}

// Adds the region's addresses. *explained is false if the file cannot hold its code.
static tp_error *gather(trial *t, const tp_biases *biases, tp_tested_region tested, bool *explained)
{
    const uint32_t *locations;
    size_t count, proposal_count;
    TP_TRY(tp_locations_in_region(t->stacks, tested.region, &locations, &count));
    const tp_proposal *proposals = tp_biases_proposals(biases, tested.in_biases, &proposal_count);
    // A region that spans the whole image fits a file of another build whenever their sizes agree.
    bool spans_image = proposal_count == 1 && proposals->rule == TP_BIAS_BY_SPAN && !proposals->segment;
    size_t in_data = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t address = t->locations[locations[i]].origin.address;
        tp_proposal choice;
        tp_miss miss = !tested.is_anonymous ? tp_biases_place(biases, tested.in_biases, address, &choice)
                       : tp_biases_lend(biases, tested.in_biases, true, address, &choice) ? TP_MISS_NONE
                                                                                          : TP_MISS_ANONYMOUS;
        // The segment of a smaller build may end in the same page, and yet before the address.
        if (miss == TP_MISS_OUTSIDE && proposal_count == 1 && proposals->rule == TP_BIAS_BY_OFFSET)
            choice = *proposals;
        else if (miss)
            continue;
        if (choice.segment && !choice.segment->executable)
            in_data++;
        else
            TP_TRY_ALLOC(tp_vec_push(&t->all, (site){address - choice.bias, locations[i]}));
    }
    // Some are excused, since a broken chain of frame pointers can lead anywhere.
    *explained = tested.is_anonymous || !count || (proposal_count && !(spans_image && in_data > count / 8));
    return NULL;
}

static tp_error *sort_and_pick_returns(trial *t)
{
    TP_TRY_ALLOC(tp_sort_by_key(t->all.items, t->all.count, sizeof *t->all.items));
    site_vec *returns = &t->returns;
    for (size_t i = 0; i < t->all.count; i += t->all.count / MOST_FOR_CALLS + 1) {
        site at = t->all.items[i];
        if (t->locations[at.location].origin.kind != TP_ADDRESS_EXACT &&
            (!returns->count || returns->items[returns->count - 1].address != at.address))
            TP_TRY_ALLOC(tp_vec_push(returns, at));
    }
    return NULL;
}

// The file address of another location of the same region.
static uint64_t address_beside(const trial *t, site at, uint32_t other)
{
    return at.address + (t->locations[other].origin.address - t->locations[at.location].origin.address);
}

// Go's runtime makes up a return address for the caller of an inlined function. Both then lie in one function.
static tp_error *is_inline_mark(const trial *t, site at, uint32_t callee, bool *out)
{
    uint64_t inner = address_beside(t, at, callee);
    TP_AUTO_FREE tp_go_frame_vec frames = {0};
    TP_TRY(tp_go_table_find(t->decoder.context, t->decoder.go_table, at.address, &frames));
    *out = frames.count && inner >= frames.items[0].entry && inner < frames.items[0].end;
    return NULL;
}

// Without frame pointers, a walk of the stack picks up stray words. Those that point at code are mostly pointers to
// functions, which x86 compilers align; and nothing above a word that points at no code can be trusted.
static bool may_be_stray(const trial *t, uint64_t return_address, uint32_t callee)
{
    bool is_x86 = t->decoder.object->machine == EM_X86_64 || t->decoder.object->machine == EM_386;
    return !tp_is_in_code_region(t->stacks->profile, callee) || (is_x86 && return_address % 16 == 0);
}

// Some unwinders repeat the leaf.
static bool repeats_leaf(const trial *t, site at, uint32_t callee)
{
    return t->stacks->callees.items[callee] == TP_IS_A_LEAF &&
           at.address - address_beside(t, at, callee) + NEAR <= 2 * NEAR;
}

static tp_error *is_excused(const trial *t, site at, uint64_t step, bool follows_call, tp_map *charged, bool *out)
{
    const uint32_t *callees = t->stacks->callees.items;
    uint32_t callee = callees[at.location];
    *out = callee >= TP_IS_A_LEAF; // a leaf is no return address, nor always is a heap stack's first
    if (*out || follows_call)
        return NULL;
    if (may_be_stray(t, at.address + step, callee)) {
        *out = true;
    } else if (callees[callee] == TP_IS_A_LEAF) {
        *out = repeats_leaf(t, at, callee);
    } else {
        // Above a signal's trampoline lie all the instructions that were interrupted. They count once.
        *out = tp_map_get(charged, callee) != TP_NONE;
        TP_TRY_ALLOC(tp_map_put(charged, callee, 0));
    }
    return !*out && t->decoder.go_table ? is_inline_mark(t, at, callee, out) : NULL;
}

static tp_error *weigh_calls(const trial *t, uint64_t step, bool with_excuses, tp_call_evidence *out)
{
    TP_AUTO_FREE TP_VEC(tp_call_site) counted = {0};
    TP_AUTO_FREE tp_map charged = {0};
    for (size_t i = 0; i < t->returns.count; i++) {
        site at = t->returns.items[i];
        bool follows_call = tp_follows_call(t->decoder.object, at.address + step), excused = false;
        if (with_excuses)
            TP_TRY(is_excused(t, at, step, follows_call, &charged, &excused));
        if (!excused)
            TP_TRY_ALLOC(tp_vec_push(&counted, (tp_call_site){at.address, follows_call}));
    }
    tp_stack_quality quality = t->decoder.go_table    ? TP_STACKS_OF_GO
                               : t->stacks->are_clean ? TP_STACKS_CLEAN
                                                      : TP_STACKS_BROKEN;
    *out = tp_weigh_call_sites(counted.items, counted.count, quality);
    return NULL;
}

static tp_error *test_calls(trial *t, tp_call_evidence *out)
{
    // Nearly always the file passes as it is, and not all stacks need be read.
    t->step = 1;
    TP_TRY(weigh_calls(t, 1, false, out));
    if (out->following >= out->tested - out->tested / 8 && out->verdict != TP_CALLS_DIFFER)
        return NULL;
    TP_TRY(tp_find_callees(t->stacks));
    TP_TRY(weigh_calls(t, 1, true, out));
    // Some profilers leave return addresses as they are.
    tp_call_evidence unadjusted;
    TP_TRY(weigh_calls(t, 0, true, &unadjusted));
    if (unadjusted.following > out->following && 2 * unadjusted.following > unadjusted.tested) {
        *out = unadjusted;
        t->step = 0;
    }
    return NULL;
}

// Each is the logarithm of how much likelier it is in a wrong file than in the right one.
static const double starts_instruction = -1, ends_call = -2, inside_instruction = 7, ends_no_call = 6;

// A return address that follows no call may still be an instruction that a signal interrupted, the start of a fiber, or
// a stray pointer. Only one above other code of the same file, but not above a signal's trampoline, has no such excuse.
static tp_error *lacks_excuse(trial *t, site at, bool *out)
{
    uint32_t callee = t->stacks->callees.items[at.location];
    // Where code was sampled, a leaf may be an interrupted instruction whose signal handler was cut off.
    *out = callee == TP_IS_A_LEAF && !t->stacks->has_exact_addresses;
    if (callee >= TP_IS_A_LEAF)
        return NULL;
    *out = t->locations[callee].origin.region == t->locations[at.location].origin.region &&
           !may_be_stray(t, at.address + 1, callee) && !repeats_leaf(t, at, callee);
    if (!*out)
        return NULL;
    const tp_function_bounds *bounds;
    tp_function_range range;
    TP_TRY(tp_object_function_bounds(t->decoder.context, t->decoder.object, &bounds));
    *out = !(tp_function_bounds_find(bounds, address_beside(t, at, callee), &range) && range.is_signal_frame) &&
           !(tp_function_bounds_find(bounds, at.address + 1, &range) && range.start == at.address + 1);
    return NULL;
}

// *weight stays 0 for an address that tells nothing for certain. `function` may be NULL.
static tp_error *weigh_address(trial *t, site at, const tp_decoded_function *function, double *weight)
{
    *weight = 0;
    tp_address_kind kind = t->locations[at.location].origin.kind;
    bool is_code = function || tp_object_is_code(t->decoder.object, at.address);
    if (kind == TP_ADDRESS_EXACT && (function || !is_code))
        *weight = is_code && tp_starts_instruction(function, at.address) ? starts_instruction : inside_instruction;
    if (kind != TP_ADDRESS_RETURN || t->step != 1 || t->decoder.go_table)
        return NULL;
    bool is_inside = !is_code || (function && !tp_starts_instruction(function, at.address + 1)), is_unexcused = false;
    if (!is_inside && tp_follows_call(t->decoder.object, at.address + 1)) {
        *weight = tp_map_get(&t->misled, at.location) == TP_NONE ? ends_call : ends_no_call;
    } else if (t->stacks->are_clean && t->stacks->has_context.items[at.location]) {
        TP_TRY(tp_find_callees(t->stacks));
        // A heap stack's first address need not be a return address. It is enough that its caller calls its function.
        if (t->stacks->callees.items[at.location] == TP_IS_A_LEAF && tp_map_get(&t->called, at.location) != TP_NONE)
            return NULL;
        if (!is_inside)
            TP_TRY(lacks_excuse(t, at, &is_unexcused));
        *weight = is_inside ? inside_instruction : is_unexcused ? ends_no_call : 0;
    }
    return NULL;
}

// An edit moves only the code after it, so this judges the run of neighbouring addresses that is most suspect.
static tp_error *test_instructions(trial *t, tp_code_evidence *out)
{
    const double margin = 3;
    tp_fit_count *test = &out->instructions;
    const tp_decoded_function *last = NULL;
    double run = 0, worst_run = 0, against = 0;
    for (size_t i = 0; i < t->all.count; i += t->all.count / MOST_FOR_INSTRUCTIONS + 1) {
        site at = t->all.items[i];
        if (t->locations[at.location].origin.kind == TP_ADDRESS_UNKNOWN ||
            (i && at.address == t->all.items[i - 1].address))
            continue;
        const tp_decoded_function *function;
        double weight;
        TP_TRY(tp_decode_function(&t->decoder, at.address, &function));
        TP_TRY(weigh_address(t, at, function, &weight));
        if (weight == 0)
            continue;
        test->tested++;
        test->misfits += weight > 0;
        out->functions += function && function != last;
        out->exact += t->locations[at.location].origin.kind == TP_ADDRESS_EXACT;
        last = function;
        against += fmax(weight, 0);
        run = fmax(run + weight, 0);
        worst_run = fmax(worst_run, run);
    }
    // Reordering scatters the misfits. If they are many, they count together.
    if (8 * test->misfits >= test->tested)
        worst_run = against;
    // The bar rises with the number of places where a run can start.
    test->differs = test->misfits && worst_run > margin + log(test->tested + 1);
    return NULL;
}

static bool calls_directly(const tp_decoded_function *caller, const tp_decoded_function *callee)
{
    for (size_t i = 0; i < caller->exit_count; i++)
        if (caller->exits[i].target == callee->start)
            return true;
    return false;
}

// *caller stays NULL unless a direct call ends at the return address.
static tp_error *find_direct_call(trial *t, site at, const tp_decoded_function **caller, uint64_t *target)
{
    uint64_t start = at.address + t->step - DIRECT_CALL_SIZE;
    const tp_object *object = t->decoder.object;
    tp_x86_instruction call;
    *caller = NULL;
    if (!tp_x86_decode(tp_object_bytes_at(object, start), start, object->machine == EM_X86_64, &call) ||
        call.kind != TP_X86_CALL || !call.is_direct || call.size != DIRECT_CALL_SIZE)
        return NULL;
    *target = call.target;
    TP_TRY(tp_decode_function(&t->decoder, start, caller));
    if (*caller && !tp_starts_instruction(*caller, start))
        *caller = NULL;
    return NULL;
}

// A call misfits only if none of the callees fits: a precise sample's address can be later than its stack.
static tp_error *test_target(trial *t, site at, tp_fit_count *test)
{
    const tp_u64_vec *calls = &t->stacks->calls;
    size_t end =
        tp_count_keys_up_to(calls->items, calls->count, sizeof *calls->items, (uint64_t)at.location << 32 | UINT32_MAX);
    const tp_decoded_function *caller = NULL, *callee;
    uint64_t target = 0;
    if (end && calls->items[end - 1] >> 32 == at.location)
        TP_TRY(find_direct_call(t, at, &caller, &target));
    unsigned against = 0;
    bool fits = false, is_possible = false;
    for (size_t i = 1; caller && i <= TP_MIN(end, MOST_CALLEES) && calls->items[end - i] >> 32 == at.location; i++) {
        uint32_t location = (uint32_t)calls->items[end - i];
        TP_TRY(tp_decode_function(&t->decoder, address_beside(t, at, location), &callee));
        if (callee && callee->start == target) {
            fits = is_possible = true;
            TP_TRY_ALLOC(tp_map_put(&t->called, location, 0));
        }
        if (is_possible)
            continue;
        tp_reach reach = TP_REACH_POSSIBLE;
        if (callee)
            TP_TRY(tp_call_reaches(&t->decoder, target, callee, &reach));
        // A function that the caller itself calls is no callback.
        is_possible = reach == TP_REACH_POSSIBLE || (reach == TP_REACH_ONLY_IMPORTS && !calls_directly(caller, callee));
        against += t->locations[location].origin.kind == TP_ADDRESS_RETURN ? 2 : 1;
    }
    bool misfits = !is_possible && against >= 2 && t->stacks->are_clean;
    test->tested += fits || misfits;
    test->misfits += misfits;
    TP_TRY_ALLOC(!misfits || tp_map_put(&t->misled, at.location, 0));
    return NULL;
}

// This tells functions of one shape apart, which pass the other tests in each other's places.
static tp_error *test_targets(trial *t, tp_fit_count *test)
{
    for (size_t i = 0; !t->decoder.go_table && i < t->returns.count; i += t->returns.count / MOST_FOR_TARGETS + 1)
        TP_TRY(test_target(t, t->returns.items[i], test));
    test->differs = test->misfits >= 2 && 8 * test->misfits >= test->tested;
    return NULL;
}

static tp_error *run_tests(trial *t, tp_code_evidence *out)
{
    const tp_object *object = t->decoder.object;
    TP_TRY(sort_and_pick_returns(t));
    TP_TRY(tp_survey_stacks(t->stacks));
    if (t->all.count)
        TP_TRY(tp_object_go_table(t->decoder.context, object, &t->decoder.go_table));
    TP_TRY(test_calls(t, &out->calls));
    // A kernel rewrites its own instructions, and its modules' calls are not filled in.
    if (!t->all.count || object->type == TP_OBJECT_RELOCATABLE || t->all.items[0].address >> 63)
        return NULL;
    TP_TRY(test_targets(t, &out->targets));
    return test_instructions(t, out);
}

tp_error *tp_test_code(tp_stack_facts *stacks, const tp_context *context, const tp_biases *biases,
                       const tp_tested_region *regions, size_t count, uint32_t *unexplained, tp_code_evidence *out)
{
    *out = (tp_code_evidence){0};
    TP_CLEANUP(free_trial)
    trial t = {.decoder = {.context = context, .object = biases->object},
               .stacks = stacks,
               .locations = stacks->profile->locations.items};
    for (*unexplained = 0; *unexplained < count; ++*unexplained) {
        bool explained;
        TP_TRY(gather(&t, biases, regions[*unexplained], &explained));
        if (!explained)
            return NULL;
    }
    *unexplained = TP_NONE;
    if (tp_can_test_calls(biases->object))
        TP_TRY(run_tests(&t, out));
    if (t.all.count > FEW_PAGES)
        tp_object_drop_pages(biases->object, biases->object->bytes);
    return NULL;
}

bool tp_code_differs(const tp_code_evidence *evidence)
{
    return evidence->calls.verdict == TP_CALLS_DIFFER || evidence->instructions.differs || evidence->targets.differs;
}

bool tp_code_clears(const tp_code_evidence *evidence, bool is_slight)
{
    // The functions of a small program can move, or trade names, and leave every sampled address on an instruction.
    enum { MANY_ADDRESSES = 32, MANY_FUNCTIONS = 8, MANY_CALLS = 16, SOME_TARGETS = 2 };
    if (tp_code_differs(evidence) || evidence->instructions.misfits || evidence->targets.misfits)
        return false;
    return evidence->calls.following >= MANY_CALLS ||
           (evidence->instructions.tested >= MANY_ADDRESSES && evidence->functions >= MANY_FUNCTIONS) ||
           (is_slight && evidence->targets.tested >= SOME_TARGETS);
}

static void put_bad_calls(tp_buffer *out, const tp_call_evidence *calls)
{
    if (calls->worst_tested >= calls->tested - calls->tested / 4 || calls->following * 2 < calls->tested)
        tp_printf(out, "only %" PRIu32 " of %" PRIu32 " return addresses", calls->following, calls->tested);
    else
        tp_printf(out, "only %" PRIu32 " of the %" PRIu32 " return addresses from %#" PRIx64 " to %#" PRIx64,
                  calls->worst_following, calls->worst_tested, calls->worst_first, calls->worst_last);
    tp_puts(out, " follow a call instruction");
}

void tp_put_code_evidence(tp_buffer *out, const tp_code_evidence *evidence)
{
    const struct {
        const tp_fit_count *test;
        const char *fitting, *misfitting;
    } tests[] = {
        {&evidence->instructions, "addresses fit its instructions",
         "addresses lie at no instruction, or follow no call that fits the stack"},
        {&evidence->targets, "direct calls lead where the stacks show",
         "direct calls lead to other functions than the stacks show"},
    };
    const tp_call_evidence *calls = &evidence->calls;
    bool differs = tp_code_differs(evidence);
    const char *separator = "; ";
    if (differs && calls->verdict == TP_CALLS_DIFFER)
        put_bad_calls(out, calls);
    else if (!differs && calls->tested)
        tp_printf(out, "%" PRIu32 " of %" PRIu32 " return addresses follow a call", calls->following, calls->tested);
    else
        separator = "";
    for (size_t i = 0; i < TP_COUNT_OF(tests); i++) {
        const tp_fit_count *test = tests[i].test;
        // Without exact addresses, a fit of instructions would repeat that of calls.
        if (differs ? !test->differs : !test->tested || (test == &evidence->instructions && !evidence->exact))
            continue;
        tp_printf(out, "%s%" PRIu32 " of %" PRIu32 " %s", separator,
                  differs ? test->misfits : test->tested - test->misfits, test->tested,
                  differs ? tests[i].misfitting : tests[i].fitting);
        separator = "; ";
    }
    if (!*separator)
        tp_puts(out, "no address could be tested against the file's code");
}
