// SPDX-License-Identifier: Apache-2.0
// runtimes.c - tells a runtime by the name of its binary.
#include "record/runtimes.h"

#include "base/path.h"

typedef struct {
    const char *name, *variable, *value;
    bool is_list; // of options
} runtime;

enum { NODE, JVM, PYTHON, DOTNET, RUNTIMES, GENERATED = RUNTIMES, OTHER };

static const runtime runtimes[RUNTIMES] = {
    [NODE] = {.name = "Node",
              .variable = "NODE_OPTIONS",
              .value = "--perf-basic-prof --interpreted-frames-native-stack",
              .is_list = true},
    [JVM] = {.name = "The JVM",
             .variable = "JAVA_TOOL_OPTIONS",
             .value = "-XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
             .is_list = true},
    [PYTHON] = {.name = "Python", .variable = "PYTHONPERFSUPPORT", .value = "1"},
    [DOTNET] = {.name = ".NET", .variable = "DOTNET_PerfMapEnabled", .value = "1"},
};

tp_error *tp_runtime_variables(tp_arena *arena, char ***out)
{
    TP_TRY_ALLOC(*out = TP_NEW(arena, char *, RUNTIMES + 1));
    for (size_t i = 0; i < RUNTIMES; i++) {
        const char *name = runtimes[i].variable, *given = getenv(name);
        if (given && *given && runtimes[i].is_list)
            (*out)[i] = tp_arena_printf(arena, "%s=%s %s", name, runtimes[i].value, given);
        else
            (*out)[i] = tp_arena_printf(arena, "%s=%s", name, given && *given ? given : runtimes[i].value);
        TP_TRY_ALLOC((*out)[i]);
    }
    return NULL;
}

static unsigned kind_of(tp_str path)
{
    enum { FIRST_PYTHON_WITH_NAMES = 12 };
    tp_str name = tp_path_base(path);
    uint64_t minor;
    if (tp_str_starts_with(name, "perf-") && tp_str_ends_with(name, ".map"))
        return GENERATED;
    tp_str_eat(&name, "lib");
    if (tp_str_is(name, "node") || tp_str_is(name, "nodejs") || tp_str_starts_with(name, "node.so"))
        return NODE;
    if (tp_str_eat(&name, "python3."))
        return tp_str_eat_uint(&name, 10, &minor) && minor >= FIRST_PYTHON_WITH_NAMES ? PYTHON : OTHER;
    return tp_str_is(name, "jvm.so") ? JVM : tp_str_is(name, "coreclr.so") ? DOTNET : OTHER;
}

typedef struct {
    int64_t total, named;       // CPU time
    int64_t unnamed[OTHER + 1]; // of the samples that pass through such code, and through no named generated code
} runtime_costs;

static void add_sample(runtime_costs *costs, const tp_profile *profile, const uint8_t *kinds, size_t index, int64_t cpu)
{
    const tp_sample *sample = &profile->samples.items[index];
    unsigned seen = 0;
    bool is_named = false;
    for (uint32_t i = 0; i < sample->depth; i++) {
        const tp_location *location = &profile->locations.items[tp_sample_stack(profile, sample)[i]];
        unsigned kind = location->mapping == TP_NONE ? OTHER : kinds[location->mapping];
        seen |= 1U << kind;
        is_named |= kind == GENERATED && location->line_count;
    }
    costs->total += cpu;
    costs->named += is_named ? cpu : 0;
    for (unsigned kind = 0; kind <= OTHER && !is_named; kind++)
        costs->unnamed[kind] += seen >> kind & 1 ? cpu : 0;
}

void tp_put_runtime_advice(tp_buffer *out, const tp_profile *profile, bool is_of_command)
{
    uint32_t column;
    TP_AUTO_FREE uint8_t *kinds = malloc(profile->mappings.count + 1);
    tp_error *error = kinds ? tp_profile_find_column(profile, "cpu", &column) : tp_error_nomem();
    if (error) {
        tp_buffer_fail(out, error);
        return;
    }
    for (size_t i = 0; i < profile->mappings.count; i++)
        kinds[i] = (uint8_t)kind_of(tp_profile_string(profile, profile->mappings.items[i].file));
    runtime_costs costs = {0};
    for (size_t i = 0; i < profile->samples.count; i++)
        add_sample(&costs, profile, kinds, i, tp_sample_values(profile, i)[column]);
    for (size_t i = 0; i < RUNTIMES && !costs.named; i++) {
        if (!memchr(kinds, (int)i, profile->mappings.count) ||
            costs.unnamed[i] + costs.unnamed[GENERATED] <= costs.total / 20)
            continue;
        const char *quote = runtimes[i].is_list ? "'" : "";
        tp_printf(out, "%s did not name the program's functions: %s %s=%s%s%s%s.\n", runtimes[i].name,
                  is_of_command ? "record with -jit_names, which sets" : "start it with", runtimes[i].variable, quote,
                  runtimes[i].value, quote, i == JVM && !is_of_command ? ", and run jcmd PID Compiler.perfmap" : "");
    }
}
