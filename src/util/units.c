#include "util/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const char *name;
    double size;
} Unit;

/* The first entry of each size has the name that is printed. */
static const Unit time_units[] = {
    {"ns", 1},         {"us", 1e3},        {"ms", 1e6},           {"s", 1e9},
    {"min", 6e10},     {"h", 3.6e12},      {"\xC2\xB5s", 1e3},    {"\xCE\xBCs", 1e3},
    {"\xB5s", 1e3},    {"nsec", 1},        {"usec", 1e3},         {"msec", 1e6},
    {"sec", 1e9},      {"nsecs", 1},       {"usecs", 1e3},        {"msecs", 1e6},
    {"secs", 1e9},     {"nanos", 1},       {"micros", 1e3},       {"millis", 1e6},
    {"minutes", 6e10}, {"nanoseconds", 1}, {"microseconds", 1e3}, {"milliseconds", 1e6},
    {"seconds", 1e9},  {"hours", 3.6e12},  {nullptr, 0},
};

static const Unit size_units[] = {
    {"B", 1},      {"kB", 0x1p10}, {"MB", 0x1p20},  {"GB", 0x1p30},  {"TB", 0x1p40},  {"k", 0x1p10},
    {"M", 0x1p20}, {"G", 0x1p30},  {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {nullptr, 0},
};

/* Returns the size of the unit called name, or 0. name need not be NUL-terminated. */
static double find_unit(const Unit *unit, const char *name, size_t length)
{
    /*
     * Comparing the first byte avoids most strlen and strncasecmp calls: a latency file may have a
     * unit on each line.
     */
    while (unit->name != nullptr &&
           (length == 0 || (unit->name[0] | 0x20) != (name[0] | 0x20) ||
            strlen(unit->name) != length || strncasecmp(unit->name, name, length) != 0))
        unit++;
    return unit->size;
}

double parse_time_unit(const char *name, size_t length)
{
    return find_unit(time_units, name, length);
}

const char *get_time_unit_name(double unit_ns)
{
    const Unit *unit = time_units;

    while (unit->name != nullptr && unit->size != unit_ns)
        unit++;
    return unit->name;
}

static bool parse_quantity(const char *string, const Unit *units, double bare_unit, double *value)
{
    char *end;
    const double number = strtod(string, &end);

    /* Rejects "inf", "nan" and hexadecimal numbers, which strtod accepts. */
    if (end == string || strspn(string, " +-.0123456789eE") < (size_t)(end - string))
        return false;
    end += strspn(end, " ");
    size_t length = strlen(end);
    while (length > 0 && end[length - 1] == ' ')
        length--;
    const double unit = length == 0 ? bare_unit : find_unit(units, end, length);
    *value = number * unit;
    return unit > 0;
}

bool parse_number(const char *string, double *number)
{
    static const Unit no_units = {nullptr, 0};

    return parse_quantity(string, &no_units, 1, number);
}

bool parse_time(const char *string, double bare_unit_ns, double *ns)
{
    return parse_quantity(string, time_units, bare_unit_ns, ns);
}

bool parse_size(const char *string, double bare_unit_bytes, double *bytes)
{
    return parse_quantity(string, size_units, bare_unit_bytes, bytes);
}

Label format_fixed(double value, int decimals)
{
    if (isnan(value))
        return format_label("-");
    return fabs(value) < 1e12 ? format_label("%.*f", decimals, value) : format_label("%.2g", value);
}

static const Unit *select_time_unit(double ns)
{
    const Unit *unit = time_units;

    while (unit->size < NS_PER_S && fabs(ns) >= 999.5 * unit->size)
        unit++;
    return unit;
}

static Label format_three_digits(double value)
{
    return format_fixed(value, (fabs(value) < 9.995) + (fabs(value) < 99.95));
}

Label format_time(double ns)
{
    const Unit *unit = select_time_unit(ns);

    if (isnan(ns))
        return format_label("-");
    return format_label("%s %s", format_three_digits(ns / unit->size).text, unit->name);
}

Label format_edge(double ns)
{
    const Unit *unit = select_time_unit(ns);

    if (ns == 0)
        return format_label("0");
    return ns < 1e4 * NS_PER_S ? format_label("%.4g %s", ns / unit->size, unit->name)
                               : format_time(ns);
}

Label format_percent(double fraction)
{
    if (isnan(fraction))
        return format_label("-");
    if (fraction == 0)
        return format_label("0%%");
    if (fraction > 0 && fraction < 0.0001)
        return format_label("<0.01%%");
    if (fraction > 0.999 && fraction < 1)
        return format_label(">99.9%%");
    return format_label(
        "%s%%", format_fixed(100 * fraction, (fabs(fraction) < 0.01) + (fabs(fraction) < 1)).text);
}

Label format_size(double bytes)
{
    const Unit *unit = size_units;

    while (unit->size < 0x1p40 && bytes >= 1024 * unit->size)
        unit++;
    return format_label("%.4g %s", bytes / unit->size, unit->name);
}

Label format_interval(Estimate estimate, int decimals)
{
    if (!is_measured(estimate))
        return format_label("-");
    return format_label("%s to %s", format_fixed(estimate.low, decimals).text,
                        format_fixed(estimate.high, decimals).text);
}

Label format_bucket_range(double low_ns, double high_ns)
{
    return format_label("[%s, %s)", format_edge(low_ns).text,
                        isinf(high_ns) ? "..." : format_edge(high_ns).text);
}
