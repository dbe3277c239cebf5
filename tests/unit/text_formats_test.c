// SPDX-License-Identifier: Apache-2.0
// text_formats_test.c - V8's sample times, the index of ranges, and what the readers make of mutated input.
#include "formats/legacy/reader.h"
#include "formats/not_a_profile.h"
#include "formats/range_index.h"
#include "support/check.h"

extern const tp_format tp_format_v8, tp_format_folded, tp_format_memprof, tp_format_java, tp_format_go_text,
    tp_format_jemalloc, tp_format_symbol_section;

#define MAP \
    "MAPPED_LIBRARIES:\nb=/srv\n400000-409000 r-xp 00001000 08:01 42 $b/libjemalloc.so\n9000-a000: /a (@10) ab\n"
#define JEMALLOC "heap_v2/512\n t*: 2: 64 [3: 96]\n@ 0x401008 0x9010\n t*: 2: 64 [3: 96]\n t0: 2: 64 [3: 96]\n" MAP
#define WORD(low_byte) low_byte "\0\0\0"
#define LONG(low_byte) low_byte "\0\0\0\0\0\0\0"
#define ZEROS_32 LONG("\0") LONG("\0") LONG("\0") LONG("\0")
#define CPU(period) WORD("\0") WORD("\3") WORD("\0") WORD(period) WORD("\0") WORD("\2") WORD("\2") WORD("\7") WORD("\7")
#define V8                                                                                          \
    "{\"nodes\":[{\"id\":1,\"callFrame\":{\"functionName\":\"(root)\"},\"children\":[2,3]},"        \
    "{\"id\":2,\"callFrame\":{\"functionName\":\"f\",\"url\":\"file:///a%20b\",\"lineNumber\":1}}," \
    "{\"id\":3,\"callFrame\":{\"functionName\":\"g\"}}],"                                           \
    "\"startTime\":1000,\"endTime\":1100,\"samples\":[2,3,2],\"timeDeltas\":[10,30,-5]}"
// One segment at offset 48, one stack at 120, and one block at 152 with a histogram of one count.
#define MEMPROF                                                                                                     \
    "\x81rforpm\xff" LONG("\5") "\x3a\1\0\0\0\0\0\0" LONG("\x30") LONG("\x98") LONG("\x78") LONG("\1") LONG("\x10") \
        LONG("\x20") LONG("\0") LONG("\2") ZEROS_32 LONG("\1") LONG("\1") LONG("\1") LONG("\x18") LONG("\1")        \
            LONG("\1") WORD("\1") ZEROS_32 ZEROS_32 ZEROS_32 ZEROS_32 WORD("\1") LONG("\0") "\5\0"
#define SAMPLE(format, text)       \
    {                              \
        &tp_format_##format,       \
        {                          \
            text, sizeof(text) - 1 \
        }                          \
    }

static const struct {
    const tp_format *format;
    tp_str text;
} samples[] = {
    SAMPLE(legacy_cpu, CPU("\x64") WORD("\0") WORD("\1") WORD("\0") MAP),
    SAMPLE(legacy_heap, "heap profile: 1: 8 [2: 9] @ heap_v2/64\n1: 8 [-2094967296: 88000000000] @ 0x401008 0x1\n" MAP),
    SAMPLE(go_text, "goroutine profile: total 5\n5 @ 0x47ffae 0x4159ce\n# a\n"),
    SAMPLE(threads, "--- threadz 1 ---\n--- Thread 7f (name: a/1) stack: ---\n PC: 0x401008 0x401008\n" MAP),
    SAMPLE(contention, "--- mutex:\ncycles/second=25\nsampling period=5\n20 99 @ 0x48b800\n"),
    SAMPLE(java,
           "--- heapz 1 ---\nformat = java\nresolution = bytes\n70 1 @ 0x3 0x4\n 0x3 a.b (A.java:1)\n 0x4 c (/l.so)\n"),
    SAMPLE(jemalloc, JEMALLOC),
    SAMPLE(symbol_section, "--- symbol\nbinary=a\n0x401008 a--operator--<0000abcd>\n---\n--- heap\n" JEMALLOC),
    SAMPLE(symbol_section, "--- symbol\n0x7 a--b\n---\n--- profile\n" CPU("\1")),
    SAMPLE(folded, "a;[b;(c];d) 1.5\n# e\na;_Z1fv -2\n"),
    SAMPLE(v8, V8),
    SAMPLE(memprof, MEMPROF),
};

static tp_error *read_profile(const tp_format *format, tp_str text, tp_profile *out)
{
    tp_read_context source = {.context = &test_context, .name = "input"};
    TP_AUTO_BUILDER builder = {.profile = out, .context = &test_context, .keeps_events = true};
    TP_TRY(tp_builder_add_input(&builder));
    return format->read(&source, tp_str_as_bytes(text), &builder);
}

static void assert_consistent(const tp_profile *profile)
{
    assert_int_equal(profile->values.count, profile->samples.count * profile->sample_types.count);
    for (size_t i = 0; i < profile->samples.count; i++)
        assert_true(profile->samples.items[i].first_frame + profile->samples.items[i].depth <= profile->frames.count);
    for (size_t i = 0; i < profile->frames.count; i++)
        assert_true(profile->frames.items[i] < profile->locations.count);
    for (size_t i = 0; i < profile->locations.count; i++) {
        const tp_location *location = &profile->locations.items[i];
        assert_true(location->mapping == TP_NONE || location->mapping < profile->mappings.count);
        if (location->origin.region == TP_NONE)
            continue;
        assert_true(location->origin.region < profile->regions.count);
        const tp_region *region = &profile->regions.items[location->origin.region];
        assert_true(region->start <= location->origin.address && location->origin.address < region->limit);
    }
}

// Overwrites, repeats or cuts at one place. `text` has room for twice its size.
static size_t mutate(char *text, size_t size, uint64_t *seed)
{
    static const char telling[] = "\0\n\r \xff-9[]:;@$=x";
    size_t at = test_random(seed) % size, run = 1 + test_random(seed) % (size - at);
    switch (test_random(seed) % 5) {
    case 0:
        return at + 1;
    case 1:
        memmove(text + at + run, text + at, size - at);
        return size + run;
    case 2:
        memset(text + at, test_random(seed) % 2 ? '9' : 0xff, run < 18 ? run : 8);
        return size;
    default:
        text[at] = telling[test_random(seed) % (sizeof telling - 1)];
        return size;
    }
}

TEST(mutated_input_gives_an_error_or_a_consistent_profile)
{
    uint64_t seed = 1;
    for (size_t i = 0; i < TP_COUNT_OF(samples); i++) {
        TP_AUTO_PROFILE whole = {0};
        assert_ok(read_profile(samples[i].format, samples[i].text, &whole));
        assert_true(whole.samples.count > 0);
        for (int round = 0; round < 3000; round++) {
            char text[4096];
            size_t size = samples[i].text.size;
            memcpy(text, samples[i].text.data, size);
            for (int changes = 1 + round % 3; changes--;)
                size = mutate(text, size, &seed);
            TP_AUTO_FREE char *exact = malloc(size); // so that a sanitizer sees a read past the end
            assert_non_null(exact);
            tp_str input = {memcpy(exact, text, size), size};
            tp_error_free(tp_explain_not_a_profile(tp_str_as_bytes(input)));
            if (!samples[i].format->sniff(tp_str_as_bytes(input)))
                continue;
            TP_AUTO_PROFILE profile = {0};
            tp_error *error = read_profile(samples[i].format, input, &profile);
            assert_false(tp_error_is_fatal(error));
            if (!error)
                assert_consistent(&profile);
            tp_error_free(error);
        }
    }
}

TEST(each_v8_sample_is_an_event_that_lasts_until_the_next)
{
    TP_AUTO_PROFILE profile = {0};
    assert_ok(read_profile(&tp_format_v8, TP_STR(V8), &profile));
    const tp_event expected[] = {{.time_nanos = 1010000, .value = 25000, .sample = 0},
                                 {.time_nanos = 1035000, .value = 5000, .sample = 0},
                                 {.time_nanos = 1040000, .value = 60000, .sample = 1}};
    assert_int_equal(profile.events.count, TP_COUNT_OF(expected));
    assert_memory_equal(profile.events.items, expected, sizeof expected);
    assert_memory_equal(profile.values.items, ((int64_t[]){2, 30000, 1, 60000}), 4 * sizeof(int64_t));
}

TEST(the_index_finds_a_range_whenever_one_holds_the_address)
{
    uint64_t seed = 2, starts[8], limits[8];
    for (int round = 0; round < 200; round++) {
        TP_AUTO_FREE tp_range_index index = {0};
        for (uint32_t id = 0; id < TP_COUNT_OF(starts); id++) {
            starts[id] = test_random(&seed) % 50;
            limits[id] = starts[id] + test_random(&seed) % 12;
            assert_ok(tp_range_index_add(&index, starts[id], limits[id], id));
        }
        tp_range_index_sort(&index);
        for (uint64_t address = 0; address < 64; address++) {
            uint32_t found = tp_range_index_find(&index, address);
            for (uint32_t id = 0; id < TP_COUNT_OF(starts); id++)
                if (found == TP_NONE || found == id)
                    assert_int_equal(starts[id] <= address && address < limits[id], found == id);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mutated_input_gives_an_error_or_a_consistent_profile),
        cmocka_unit_test(each_v8_sample_is_an_event_that_lasts_until_the_next),
        cmocka_unit_test(the_index_finds_a_range_whenever_one_holds_the_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
