// SPDX-License-Identifier: Apache-2.0
// activities.c - chooses the column that measures each activity.
#include "analysis/activities.h"

#include "profile/units.h"

// 0 if the values are not times.
static double nanos_in_value(const tp_profile *profile, const tp_event_kind *kind)
{
    const char *unit = tp_profile_string(profile, profile->sample_types.items[kind->value_column].unit).data, *unused;
    return kind->lasts ? 1 : tp_units_compatible(unit, "ns") ? tp_unit_scale(1, unit, "ns", &unused) : 0;
}

// An activity may be recorded in several columns, as CPU samples and wall samples both tell of running. One counts: the
// first that holds times, or else the first. Without any sign of running, the events of the shown column stand in.
void tp_choose_activity_measures(const tp_view *view, tp_activity_measure *measures, tp_kind_use *uses)
{
    const tp_profile *profile = &view->profile;
    for (size_t i = 0; i < TP_TRACKED_ACTIVITIES; i++)
        measures[i].column = TP_NONE;
    for (size_t i = 0; i < profile->event_kinds.count; i++) {
        const tp_event_kind *kind = &profile->event_kinds.items[i];
        if (kind->activity == TP_ACTIVITY_OTHER || kind->value_column == TP_NONE)
            continue;
        tp_activity_measure *held = &measures[kind->activity];
        bool is_time = nanos_in_value(profile, kind) > 0;
        if (held->column == TP_NONE || (is_time && !held->is_time))
            *held = (tp_activity_measure){kind->value_column, is_time};
    }
    bool lacks_running = measures[TP_ACTIVITY_RUNNING].column == TP_NONE;
    for (size_t i = 0; i < profile->event_kinds.count; i++) {
        const tp_event_kind *kind = &profile->event_kinds.items[i];
        tp_activity activity = kind->activity;
        if (lacks_running && activity == TP_ACTIVITY_OTHER &&
            tp_event_part_value(kind, (tp_event_part){1, true}, view->column)) {
            activity = TP_ACTIVITY_RUNNING;
            measures[activity].column = kind->value_column;
        }
        uses[i] = (tp_kind_use){TP_ACTIVITY_OTHER, 0};
        if (activity == TP_ACTIVITY_OTHER || kind->value_column == TP_NONE)
            continue;
        // The kinds of core of a hybrid CPU have a column each, which both add to wall time.
        bool counts = kind->value_column == measures[activity].column || kind->sum_column != TP_NONE;
        double factor = measures[activity].is_time ? nanos_in_value(profile, kind) : 1;
        if (counts && factor > 0)
            uses[i] = (tp_kind_use){activity, factor};
    }
}
