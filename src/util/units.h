/* Parses and formats times, sizes and percentages. */
#ifndef UTIL_UNITS_H
#define UTIL_UNITS_H

#include "util/statistics.h"
#include "util/text.h"

constexpr double NS_PER_US = 1e3;
constexpr double NS_PER_MS = 1e6;
constexpr double NS_PER_S = 1e9;
constexpr double BYTES_PER_MB = 1048576.0;

/* Returns the nanoseconds in the named unit ("ms", "USEC", "seconds"), or 0 if it is unknown. */
double parse_time_unit(const char *name, size_t length);
const char *get_time_unit_name(double unit_ns);

/* string must be exactly one decimal number; a time or size may be followed by a unit. */
[[nodiscard]] bool parse_number(const char *string, double *number);
[[nodiscard]] bool parse_time(const char *string, double bare_unit_ns, double *ns);
[[nodiscard]] bool parse_size(const char *string, double bare_unit_bytes, double *bytes);

/* Returns three significant digits and a unit, or "-" for NAN, which means "not measured". */
Label format_time(double ns);
/* Returns up to four significant digits, to distinguish 8.192 us from 8 us. */
Label format_edge(double ns);
/* Never rounds a fraction above 0 to 0%, or one below 1 to 100%. */
Label format_percent(double fraction);
Label format_fixed(double value, int decimals);
/* Returns, for example, "27.79 to 27.85", or "-". */
Label format_interval(Estimate estimate, int decimals);
/* Returns, for example, "[8.192 us, 16.38 us)". */
Label format_bucket_range(double low_ns, double high_ns);
Label format_size(double bytes);

#endif
