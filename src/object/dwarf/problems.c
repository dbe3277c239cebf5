// SPDX-License-Identifier: Apache-2.0
// problems.c - keeps count of damage and missing files, and warns of each kind once.
#include "object/dwarf/problems.h"

#include <inttypes.h>

static bool record_damage(const tp_dwarf_file *file, tp_debug_section section, uint64_t offset, const char *cause)
{
    tp_dwarf *dwarf = file->dwarf;
    // A lost section ranks first, since it is the cause of the damage that its users then meet.
    uint64_t place = offset == TP_WHOLE_SECTION ? section : (uint64_t)(section + 1) << 56 | offset;
    uint64_t key = tp_hash_mix(place, (uintptr_t)file);
    if (tp_map_get(&dwarf->damaged, key) != TP_NONE)
        return true;
    if (!dwarf->problems.first_damage || place < dwarf->first_damage_at) {
        tp_arena *texts = &dwarf->problem_texts;
        const char *path = file->object->path, *name = tp_debug_section_name(section);
        char *text = offset == TP_WHOLE_SECTION
                         ? tp_arena_printf(texts, "%s: %s", path, cause)
                         : tp_arena_printf(texts, "%s: %s at 0x%" PRIx64 ": %s", path, name, offset, cause);
        if (!text)
            return false;
        dwarf->problems.first_damage = text;
        dwarf->first_damage_at = place;
    }
    dwarf->problems.damaged_units++;
    return tp_map_put(&dwarf->damaged, key, 0);
}

tp_error *tp_dwarf_note_damage(const tp_dwarf_file *file, tp_debug_section section, uint64_t offset, tp_error *error)
{
    if (!error || tp_error_is_fatal(error))
        return error;
    if (error->kind == TP_ERR_LIMIT)
        return tp_error_wrap(error, "%s", file->object->path);
    pthread_mutex_lock(&file->dwarf->problems_lock);
    bool recorded = record_damage(file, section, offset, error->message);
    pthread_mutex_unlock(&file->dwarf->problems_lock);
    tp_error_free(error);
    return recorded ? NULL : tp_error_nomem();
}

void tp_dwarf_note_missing(tp_dwarf *dwarf, const char *name)
{
    pthread_mutex_lock(&dwarf->problems_lock);
    if (!dwarf->problems.first_missing || strcmp(name, dwarf->problems.first_missing) < 0)
        dwarf->problems.first_missing = name;
    dwarf->problems.missing_files++;
    pthread_mutex_unlock(&dwarf->problems_lock);
}

tp_dwarf_problems tp_dwarf_problems_of(tp_dwarf *dwarf)
{
    pthread_mutex_lock(&dwarf->problems_lock);
    tp_dwarf_problems problems = dwarf->problems;
    pthread_mutex_unlock(&dwarf->problems_lock);
    return problems;
}

void tp_dwarf_warn(const tp_context *context, tp_dwarf *dwarf)
{
    pthread_mutex_lock(&dwarf->problems_lock);
    tp_dwarf_problems problems = dwarf->problems;
    bool of_damage = problems.first_damage && !dwarf->warned_of_damage;
    bool of_missing = problems.first_missing && !dwarf->warned_of_missing;
    dwarf->warned_of_damage |= of_damage;
    dwarf->warned_of_missing |= of_missing;
    pthread_mutex_unlock(&dwarf->problems_lock);

    if (of_damage)
        tp_warn(context, "%s; the symbol table stands in for %zu damaged part%s of the debug information",
                problems.first_damage, problems.damaged_units, problems.damaged_units == 1 ? "" : "s");
    if (of_missing)
        tp_warn(context, "%s: its debug file %s%s is missing or from another build, so inlined calls may lack names",
                dwarf->binary->path, problems.first_missing, problems.missing_files > 1 ? " (among others)" : "");
}
