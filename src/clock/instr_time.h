/* The system clock, read the way PostgreSQL reads it on each operating system. */
#ifndef CLOCK_INSTR_TIME_H
#define CLOCK_INSTR_TIME_H

#include "util/compiler.h"

#include <stdint.h>

/* The result of any clock reader whose call fails; errno has the cause. */
#define READ_FAILED INT64_MIN

typedef struct {
    int64_t ticks;
} instr_time;

#ifdef _WIN32
#include <windows.h>

#define SYSTEM_CLOCK_CALL "QueryPerformanceCounter"

static ALWAYS_INLINE int64_t read_system_ticks(void)
{
    LARGE_INTEGER count;

    return QueryPerformanceCounter(&count) ? count.QuadPart : READ_FAILED;
}

static inline double get_system_ns_per_tick(void)
{
    LARGE_INTEGER hertz;

    QueryPerformanceFrequency(&hertz);
    return 1e9 / (double)hertz.QuadPart;
}

#else
#include <time.h>

#ifdef __APPLE__
#define SYSTEM_CLOCK_ID CLOCK_MONOTONIC_RAW
#define SYSTEM_CLOCK_CALL "clock_gettime (CLOCK_MONOTONIC_RAW)"
#else
#define SYSTEM_CLOCK_ID CLOCK_MONOTONIC
#define SYSTEM_CLOCK_CALL "clock_gettime (CLOCK_MONOTONIC)"
#endif

/* Computes in unsigned arithmetic, so that an extreme reading wraps instead of overflowing. */
static ALWAYS_INLINE int64_t convert_to_ticks(int64_t seconds, uint64_t ticks_per_second,
                                              int64_t subsecond_ticks)
{
    return (int64_t)((uint64_t)seconds * ticks_per_second + (uint64_t)subsecond_ticks);
}

static ALWAYS_INLINE int64_t read_posix_clock(clockid_t id)
{
    struct timespec now;

    if (UNLIKELY(clock_gettime(id, &now) != 0))
        return READ_FAILED;
    return convert_to_ticks(now.tv_sec, 1000000000, now.tv_nsec);
}

static ALWAYS_INLINE int64_t read_system_ticks(void)
{
    return read_posix_clock(SYSTEM_CLOCK_ID);
}

static inline double get_system_ns_per_tick(void)
{
    return 1;
}

#endif

#define INSTR_TIME_SET_CURRENT(time) ((time).ticks = read_system_ticks())

static ALWAYS_INLINE int64_t read_system(void)
{
    instr_time now;

    INSTR_TIME_SET_CURRENT(now);
    return now.ticks;
}

/* Returns later - earlier without signed overflow; negative if the clock stepped back. */
static ALWAYS_INLINE int64_t subtract_ticks_wrapping(int64_t earlier, int64_t later)
{
    return (int64_t)((uint64_t)later - (uint64_t)earlier);
}

#endif
