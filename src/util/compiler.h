/*
 * The GCC and Clang extensions that the measurements need. This file is C11, because it is also
 * embedded in the program and compiled at run time by the user's compiler.
 */
#ifndef UTIL_COMPILER_H
#define UTIL_COMPILER_H

#include <stdio.h>

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE __attribute__((always_inline)) inline
#define COLD __attribute__((cold))

/* GCC's noipa also prevents merging identical functions or specialising them for a caller. */
#ifdef __clang__
#define NOINLINE __attribute__((noinline))
#else
#define NOINLINE __attribute__((noipa))
#endif

/* A timed function is aligned to a cache line, so that identical code has identical alignment. */
#define TIMED_FUNCTION NOINLINE __attribute__((aligned(64)))

/* Forces the optimiser to materialise variable in a register, and to treat its value as unknown. */
#define OPTIMIZATION_BARRIER(variable) __asm__ volatile("" : "+r"(variable))

/* Has the effect of a call to unknown code: no memory value stays cached in a register across it.
 */
#define COMPILER_BARRIER() __asm__ volatile("" : : : "memory")

#ifdef __MINGW_PRINTF_FORMAT
#define PRINTF_LIKE(index) __attribute__((format(__MINGW_PRINTF_FORMAT, index, (index) + 1)))
#define VPRINTF_LIKE(index) __attribute__((format(__MINGW_PRINTF_FORMAT, index, 0)))
#else
#define PRINTF_LIKE(index) __attribute__((format(printf, index, (index) + 1)))
#define VPRINTF_LIKE(index) __attribute__((format(printf, index, 0)))
#endif

#endif
