/*
 * bucket.h: functions that map a latency to a histogram bucket.
 *
 * This file is self-contained C99 or C++: copy it and keep the function that you need.
 *
 * Unless its comment says otherwise, a function returns
 *
 *     min(buckets - 1, bit_length(ns >> shift))
 *
 * for every ns from 0 to UINT64_MAX, given shift <= 63 and buckets >= 1. Bucket 0 holds
 * [0, 2^shift), each later bucket is twice as wide as the one before, and the last is unbounded.
 * Pass constants for shift and buckets, so that the compiler removes every test on them.
 */
#ifndef BUCKET_H
#define BUCKET_H

#include <stdint.h>
#include <string.h>
#ifdef _MSC_VER
#include <intrin.h>
#endif

#ifdef __cplusplus
#define BUCKET_CAST(type, value) static_cast<type>(value)
#else
#define BUCKET_CAST(type, value) ((type)(value))
#endif

#ifdef __GNUC__
#define BUCKET_UNLIKELY(condition) __builtin_expect(condition, 0)
#else
#define BUCKET_UNLIKELY(condition) (condition)
#endif

static inline unsigned bucket_clamp(unsigned index, unsigned buckets)
{
    return index < buckets - 1 ? index : buckets - 1;
}

#define BUCKET_X4(n) n, n, n, n
#define BUCKET_X16(n) BUCKET_X4(n), BUCKET_X4(n), BUCKET_X4(n), BUCKET_X4(n)
#define BUCKET_X32(n) BUCKET_X16(n), BUCKET_X16(n)
#define BUCKET_X64(n) BUCKET_X32(n), BUCKET_X32(n)

/* Returns the bit length of value, 0 for 0, without compiler builtins. */
static inline unsigned bucket_bit_length_by_table(uint64_t value)
{
    /* clang-format off */
    static const unsigned char byte_bit_lengths[256] = {
        0, 1, 2, 2, BUCKET_X4(3), BUCKET_X4(4), BUCKET_X4(4), BUCKET_X16(5), BUCKET_X32(6),
        BUCKET_X64(7), BUCKET_X64(8), BUCKET_X64(8)};
    /* clang-format on */
    unsigned shifted_bits = 0;

    for (; value > 255; value >>= 8)
        shifted_bits += 8;
    return shifted_bits + byte_bit_lengths[value];
}

#undef BUCKET_X4
#undef BUCKET_X16
#undef BUCKET_X32
#undef BUCKET_X64

/* Returns the zero-based position of the highest set bit. value must not be 0. */
static inline unsigned bucket_highest_bit(uint64_t value)
{
#ifdef __GNUC__
    return 63U ^ BUCKET_CAST(unsigned, __builtin_clzll(value));
#elif defined(_MSC_VER) && (defined(_M_X64) || defined(_M_ARM64))
    unsigned long position;

    _BitScanReverse64(&position, value);
    return position;
#elif defined(_MSC_VER)
    unsigned long position;

    if (_BitScanReverse(&position, BUCKET_CAST(unsigned long, value >> 32)))
        return position + 32;
    _BitScanReverse(&position, BUCKET_CAST(unsigned long, value));
    return position;
#else
    return bucket_bit_length_by_table(value) - 1;
#endif
}

/* Sets every bit below 2^shift first, so the bit scan needs no test for 0. */
static inline unsigned bucket_clz(uint64_t ns, unsigned shift, unsigned buckets)
{
    const uint64_t below_floor = (UINT64_C(1) << shift) - 1;

    if (shift == 0) /* below_floor is 0, so ns may still be 0 */
        return bucket_clamp(bucket_highest_bit(ns | 1) + (ns != 0), buckets);
    return bucket_clamp(bucket_highest_bit(ns | below_floor) + 1 - shift, buckets);
}

/* Like bucket_clz, but computes the position as 63 - clz, as pg_leftmost_one_pos64 does. */
static inline unsigned bucket_leftmost_one_pos(uint64_t ns, unsigned shift, unsigned buckets)
{
#ifdef __GNUC__
    if (shift > 0) {
        const int position = 63 - __builtin_clzll(ns | ((UINT64_C(1) << shift) - 1));

        return bucket_clamp(BUCKET_CAST(unsigned, position) + 1 - shift, buckets);
    }
#endif
    return bucket_clz(ns, shift, buckets);
}

/* Branches on ns >> shift == 0, which is slow if the CPU mispredicts the branch. */
static inline unsigned bucket_leftmost_one_pos_guarded(uint64_t ns, unsigned shift,
                                                       unsigned buckets)
{
    const uint64_t scaled = ns >> shift;

    if (scaled == 0)
        return 0;
    return bucket_clamp(bucket_highest_bit(scaled) + 1, buckets);
}

/* The empty asm statement prevents newer compilers from replacing the loop with a bit scan. */
static inline unsigned bucket_shift_loop(uint64_t ns, unsigned shift, unsigned buckets)
{
    unsigned length = 0;

    for (ns >>= shift; ns != 0; ns >>= 1) {
        length++;
#ifdef __GNUC__
        __asm__("" : "+r"(length));
#endif
    }
    return bucket_clamp(length, buckets);
}

static inline unsigned bucket_shift_loop_plain(uint64_t ns, unsigned shift, unsigned buckets)
{
    unsigned length = 0;

    for (ns >>= shift; ns != 0; ns >>= 1)
        length++;
    return bucket_clamp(length, buckets);
}

static inline unsigned bucket_byte_table(uint64_t ns, unsigned shift, unsigned buckets)
{
    return bucket_clamp(bucket_bit_length_by_table(ns >> shift), buckets);
}

/* Reads the exponent of an IEEE 754 double, which must have the byte order of uint64_t. */
static inline unsigned bucket_float_exponent(uint64_t ns, unsigned shift, unsigned buckets)
{
    uint64_t scaled = ns >> shift;
    uint64_t bits;
    unsigned length = 0;
    double converted;

    /* Keep scaled below 2^52, because an inexact conversion can round up to a power of two. */
    if (buckets <= 53) {
        const uint64_t largest = (UINT64_C(1) << (buckets - 1)) - 1;

        scaled = scaled < largest ? scaled : largest;
    } else if (scaled >> 52 != 0) {
        length = 12;
        scaled >>= 12;
    }
    /* 2x + 1 is never 0, and its exponent is the bit length of x. */
    converted = BUCKET_CAST(double, BUCKET_CAST(int64_t, 2 * scaled + 1));
    memcpy(&bits, &converted, sizeof bits);
    length += BUCKET_CAST(unsigned, bits >> 52) - 1023;
    return buckets <= 53 ? length : bucket_clamp(length, buckets);
}

#if defined(__x86_64__) && defined(__GNUC__)
#define BUCKET_HAS_LZCNT 1
#define BUCKET_LZCNT_TARGET __attribute__((target("lzcnt")))

/*
 * Requires LZCNT (CPUID 0x80000001, ECX bit 5): older CPUs execute the instruction as BSR and
 * silently return wrong buckets. It is inlined only into code built with -mlzcnt.
 */
BUCKET_LZCNT_TARGET static inline unsigned bucket_lzcnt(uint64_t ns, unsigned shift,
                                                        unsigned buckets)
{
    return bucket_clamp(64 - BUCKET_CAST(unsigned, __builtin_ia32_lzcnt_u64(ns >> shift)), buckets);
}
#endif

/*
 * Returns the largest i with edges[i] <= ns, for any layout. edges holds the lower edge of each
 * bucket in ascending order, starting with 0.
 */
static inline unsigned bucket_binary_search(uint64_t ns, const uint64_t *edges, unsigned buckets)
{
    unsigned first = 0;

    while (buckets > 1) {
        const unsigned half = buckets / 2;

        first = edges[first + half] <= ns ? first + half : first;
        buckets -= half;
    }
    return first;
}

/* Uses edges at whole microseconds: bucket 0 holds [0, 2^shift_us) microseconds. */
static inline unsigned bucket_clz_us(uint64_t ns, unsigned shift_us, unsigned buckets)
{
    return bucket_clz(ns / 1000, shift_us, buckets);
}

/*
 * Converts counter ticks to nanoseconds with the same steps and result as PostgreSQL 19. scale is
 * (1000000 << 14) / kHz, or 0 if ticks are nanoseconds. max_ticks is INT64_MAX / scale.
 */
static inline uint64_t bucket_convert_ticks(uint64_t ticks, uint64_t scale, uint64_t max_ticks)
{
    uint64_t high_bits_ns = 0;

    if (scale == 0)
        return ticks;
    if (BUCKET_UNLIKELY(ticks > max_ticks)) { /* ticks * scale could overflow */
        high_bits_ns = (ticks >> 14) * scale;
        ticks &= 16383;
    }
    return high_bits_ns + (ticks * scale >> 14);
}

/*
 * Buckets ticks without conversion: the edges are powers of two of ticks, so in nanoseconds they
 * depend on the counter's frequency. Requires shift >= 1.
 */
static inline unsigned bucket_clz_ticks(uint64_t ticks, unsigned shift, unsigned buckets)
{
    const uint64_t below_floor = (UINT64_C(1) << shift) - 1;

    return bucket_clamp(bucket_highest_bit(ticks | below_floor) - (shift - 1), buckets);
}

/*
 * Splits each power of two into 2^sub_bits buckets, none narrower than 2^shift. With sub_bits 0
 * it equals the functions above. Requires sub_bits <= 16 and shift + sub_bits <= 63.
 */
static inline unsigned bucket_log_linear(uint64_t ns, unsigned shift, unsigned sub_bits,
                                         unsigned buckets)
{
    const unsigned width_bits =
        bucket_highest_bit(ns | UINT64_C(1) << (shift + sub_bits)) - sub_bits;
    const unsigned index =
        ((width_bits - shift) << sub_bits) + BUCKET_CAST(unsigned, ns >> width_bits);

    return bucket_clamp(index, buckets);
}

/*
 * Returns the smallest ns in bucket index of bucket_log_linear, or UINT64_MAX if no ns maps to it.
 * Pass 0 as sub_bits for the power-of-two functions.
 */
static inline uint64_t bucket_lower_edge(unsigned index, unsigned shift, unsigned sub_bits)
{
    const unsigned group = index >> sub_bits;
    const unsigned doublings = group == 0 ? 0 : group - 1;
    const uint64_t multiplier = index - (doublings << sub_bits);

    if (shift + doublings + sub_bits > 63)
        return UINT64_MAX;
    return multiplier << (shift + doublings);
}

#undef BUCKET_CAST
#undef BUCKET_UNLIKELY

#endif
