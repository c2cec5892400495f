#include "histogram/tick_scale.h"

#include <assert.h>
#include <math.h>

/* The number of fraction bits in TickConversion.scale. */
constexpr unsigned SCALE_BITS = 14;
constexpr uint64_t NS_PER_KHZ_PERIOD = 1000000;

bool is_valid_tick_frequency(double khz)
{
    /* In this range of khz, TickConversion.scale is in [1, 2^32). */
    return khz >= 4 && khz <= INT32_MAX;
}

TickScale tick_scale_create(double khz)
{
    assert(is_valid_tick_frequency(khz));
    const uint64_t scale = (NS_PER_KHZ_PERIOD << SCALE_BITS) / (uint64_t)khz;

    return (TickScale){(uint64_t)khz, {scale, INT64_MAX / scale}};
}

uint64_t get_max_input(const TickScale *scale)
{
    if (!has_tick_input(scale))
        return UINT64_MAX;
    return scale->conversion.scale <= 1U << SCALE_BITS ? INT64_MAX
                                                       : scale->conversion.max_ticks << SCALE_BITS;
}

/* Multiplies the two 32-bit halves of input separately, so that no product overflows. */
uint64_t convert_input_to_ns(const TickScale *scale, uint64_t input)
{
    assert(input <= get_max_input(scale));
    if (!has_tick_input(scale))
        return input;
    return ((input >> 32) * scale->conversion.scale << (32 - SCALE_BITS)) +
           ((input & UINT32_MAX) * scale->conversion.scale >> SCALE_BITS);
}

uint64_t convert_ns_to_input(const TickScale *scale, uint64_t ns)
{
    const uint64_t divisor = scale->conversion.scale;

    if (!has_tick_input(scale))
        return ns;
    if (ns > convert_input_to_ns(scale, get_max_input(scale)))
        return get_max_input(scale);
    return (ns / divisor << SCALE_BITS) + ((ns % divisor << SCALE_BITS) + divisor - 1) / divisor;
}

unsigned select_tick_shift(const TickScale *scale, unsigned ns_shift)
{
    assert(has_tick_input(scale));
    return (unsigned)fmax(round(ns_shift + log2((double)scale->khz / NS_PER_KHZ_PERIOD)), 1);
}

double get_raw_tick_edge_ns(const TickScale *scale, unsigned tick_shift, unsigned bucket)
{
    assert(has_tick_input(scale) && bucket >= 1);
    return ldexp(NS_PER_KHZ_PERIOD / (double)scale->khz, (int)(tick_shift + bucket - 1));
}
