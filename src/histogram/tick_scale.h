/* The unit of a bucket function's input: nanoseconds, or the ticks of a CPU counter. */
#ifndef HISTOGRAM_TICK_SCALE_H
#define HISTOGRAM_TICK_SCALE_H

#include "histogram/bucket_loops.h"

/* All fields are 0 if the input is in nanoseconds. The conversions below are then the identity. */
typedef struct {
    uint64_t khz;
    TickConversion conversion;
} TickScale;

/* Returns whether tick_scale_create accepts the frequency khz. Returns false for NAN. */
bool is_valid_tick_frequency(double khz);
/* Computes the conversion from whole kHz, as PostgreSQL 19 does. */
TickScale tick_scale_create(double khz);

static inline bool has_tick_input(const TickScale *scale)
{
    return scale->khz > 0;
}

/* Returns the largest input. PostgreSQL holds both ticks and converted ticks in an int64. */
uint64_t get_max_input(const TickScale *scale);
/* The reference implementation of bucket_convert_ticks. Requires input <= get_max_input(scale). */
uint64_t convert_input_to_ns(const TickScale *scale, uint64_t input);
/* Returns the smallest input that converts to at least ns, or get_max_input if there is none. */
uint64_t convert_ns_to_input(const TickScale *scale, uint64_t ns);
/* Returns the shift, at least 1, for which 2^shift ticks are nearest to 2^ns_shift nanoseconds. */
unsigned select_tick_shift(const TickScale *scale, unsigned ns_shift);
/* Returns the lower edge of a bucket of bucket_clz_ticks. Requires bucket >= 1. */
double get_raw_tick_edge_ns(const TickScale *scale, unsigned tick_shift, unsigned bucket);

#endif
