// SPDX-License-Identifier: Apache-2.0
// units.c - converts and prints values in pprof's units.
#include "profile/units.h"

#include <math.h>
#include <stdio.h>

typedef enum { MEMORY, TIME, GCU } unit_family;

typedef struct {
    unit_family family;
    double factor;
    const char *name;
    const char *aliases[3];
} known_unit;

// Each family is in ascending order.
static const known_unit units[] = {
    {MEMORY, 1, "B", {"b", "byte"}},
    {MEMORY, 0x1p10, "kB", {"kb", "kbyte", "kilobyte"}},
    {MEMORY, 0x1p20, "MB", {"mb", "mbyte", "megabyte"}},
    {MEMORY, 0x1p30, "GB", {"gb", "gbyte", "gigabyte"}},
    {MEMORY, 0x1p40, "TB", {"tb", "tbyte", "terabyte"}},
    {MEMORY, 0x1p50, "PB", {"pb", "pbyte", "petabyte"}},
    {TIME, 1, "ns", {"ns", "nanosecond"}},
    {TIME, 1e3, "us", {"us", "microsecond"}},
    {TIME, 1e6, "ms", {"ms", "millisecond"}},
    {TIME, 1e9, "s", {"s", "sec", "second"}},
    {TIME, 3600e9, "hrs", {"hr", "hour"}},
    {GCU, 1e-9, "n*GCU", {"nanogcu"}},
    {GCU, 1e-6, "u*GCU", {"microgcu"}},
    {GCU, 1e-3, "m*GCU", {"milligcu"}},
    {GCU, 1, "GCU", {"gcu"}},
    {GCU, 1e3, "k*GCU", {"kilogcu"}},
    {GCU, 1e6, "M*GCU", {"megagcu"}},
    {GCU, 1e9, "G*GCU", {"gigagcu"}},
    {GCU, 1e12, "T*GCU", {"teragcu"}},
    {GCU, 1e15, "P*GCU", {"petagcu"}},
};

static const char *const default_units[] = {[MEMORY] = "b", [TIME] = "s", [GCU] = "gcu"};

static const known_unit *find_unit(const char *name)
{
    char lower[16];
    size_t size = 0;
    for (; name[size]; size++) {
        if (size == sizeof lower - 1)
            return NULL;
        lower[size] = name[size] >= 'A' && name[size] <= 'Z' ? (char)(name[size] | 0x20) : name[size];
    }
    lower[size > 2 && lower[size - 1] == 's' ? size - 1 : size] = '\0';
    for (const known_unit *unit = units; unit < units + TP_COUNT_OF(units); unit++)
        for (size_t i = 0; i < TP_COUNT_OF(unit->aliases) && unit->aliases[i]; i++)
            if (unit->aliases[i][0] == lower[0] && strcmp(unit->aliases[i], lower) == 0)
                return unit;
    return NULL;
}

static bool is_automatic(const char *unit)
{
    return strcmp(unit, "auto") == 0 || strcmp(unit, "minimum") == 0;
}

static const known_unit *largest_unit_within(unit_family family, double magnitude)
{
    for (const known_unit *unit = units + TP_COUNT_OF(units); unit-- > units;)
        if (unit->family == family && magnitude / unit->factor >= 1)
            return unit;
    return NULL;
}

// Folded stacks keep fractional counts in these units. They are no family of pprof's, in which a count has no unit.
static double parts_per_count(const char *unit)
{
    static const char *const names[] = {"count", "millicount", "microcount", "nanocount"};
    for (size_t i = 0; i < TP_COUNT_OF(names); i++)
        if (strcmp(unit, names[i]) == 0)
            return pow(1000, (double)i);
    return 0;
}

static double scale_count(int64_t value, const char *from, const char *to, const char **unit)
{
    bool bare = is_automatic(to) || strcmp(to, "count") == 0 || strcmp(to, "sample") == 0 || strcmp(to, "unit") == 0;
    double parts = parts_per_count(from);
    *unit = bare ? "" : to;
    if (parts == 0)
        return (double)value;
    if (is_automatic(to) && value && fabs((double)value) < parts / 100) { // it would be printed as 0
        *unit = from;
        return (double)value;
    }
    return (double)value * fmax(parts_per_count(to), 1) / parts;
}

double tp_unit_scale(int64_t value, const char *from, const char *to, const char **unit)
{
    const known_unit *own = find_unit(from);
    if (!own)
        return scale_count(value, from, to, unit);
    double base = (double)value * own->factor;
    const known_unit *target = is_automatic(to) ? largest_unit_within(own->family, fabs(base)) : find_unit(to);
    if (!target || target->family != own->family)
        target = find_unit(default_units[own->family]);
    *unit = target->name;
    return base / target->factor;
}

bool tp_units_compatible(const char *a, const char *b)
{
    const known_unit *first = find_unit(a), *second = find_unit(b);
    return first && second ? first->family == second->family : parts_per_count(a) > 0 && parts_per_count(b) > 0;
}

// Rounds to hundredths exactly as printf does, to even on a true tie, but many times faster.
// False if the magnitude is too large.
static bool to_hundredths(double magnitude, uint64_t *hundredths)
{
    int exponent;
    uint64_t scaled = (uint64_t)(frexp(magnitude, &exponent) * 0x1p53) * 100;
    int shift = 53 - exponent;
    if (shift < 1 || shift > 63) {
        *hundredths = 0;
        return shift > 63;
    }
    uint64_t whole = scaled >> shift, rest = scaled - (whole << shift), half = (uint64_t)1 << (shift - 1);
    *hundredths = whole + (rest > half || (rest == half && (whole & 1)));
    return true;
}

static void put_fraction(tp_buffer *out, uint64_t hundredths)
{
    tp_put(out, (tp_str){(char[]){'.', (char)('0' + hundredths / 10 % 10), (char)('0' + hundredths % 10)}, 3});
}

void tp_put_value(tp_buffer *out, int64_t value, const char *from, const char *to)
{
    const char *unit;
    double scaled = tp_unit_scale(value, from, to, &unit);
    uint64_t hundredths;
    if (!to_hundredths(fabs(scaled), &hundredths)) {
        tp_printf(out, "%.0f%s", scaled, unit);
        return;
    }
    if (scaled < 0 && hundredths)
        tp_put_char(out, '-');
    tp_put_uint(out, hundredths / 100);
    if (hundredths % 100)
        put_fraction(out, hundredths);
    if (hundredths)
        tp_puts(out, unit);
}

void tp_put_percentage(tp_buffer *out, int64_t value, int64_t total)
{
    double percent = total ? fabs((double)value / (double)total) * 100 : 0;
    uint64_t hundredths;
    if (percent >= 99.95 && percent <= 100.05) {
        tp_puts(out, "  100");
    } else if (percent == 0) {
        tp_puts(out, "    0");
    } else if (percent < 1) {
        tp_printf(out, "%5.2g", percent);
    } else if (to_hundredths(percent, &hundredths)) {
        tp_put_repeated(out, ' ', hundredths < 1000);
        tp_put_uint(out, hundredths / 100);
        put_fraction(out, hundredths);
    } else {
        tp_printf(out, "%.2f", percent);
    }
    tp_put_char(out, '%');
}
