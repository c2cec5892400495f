/* A seeded pseudorandom generator (SplitMix64), with the same sequence on every platform. */
#ifndef UTIL_RANDOM_H
#define UTIL_RANDOM_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} Random;

static inline uint64_t random_generate_bits(Random *random)
{
    uint64_t mixed = random->state += UINT64_C(0x9E3779B97F4A7C15);

    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94D049BB133111EB);
    return mixed ^ mixed >> 31;
}

/* Returns a uniform value in [0, 1). */
static inline double random_generate_fraction(Random *random)
{
    return (double)(int64_t)(random_generate_bits(random) >> 11) * 0x1p-53;
}

/* Fills order with a random permutation of 0 to count - 1 (inside-out Fisher-Yates). */
static inline void random_fill_permutation(Random *random, uint32_t *order, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const size_t other = (size_t)(random_generate_bits(random) % (i + 1));

        order[i] = other == i ? 0 : order[other];
        order[other] = (uint32_t)i;
    }
}

#endif
