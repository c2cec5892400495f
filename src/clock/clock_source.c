/* Instantiates the timed loops for each clock, with its read inlined. */
#include "clock/clock_source.h"

#include "clock/clock_table.h"
#include "clock/sampling_loop.h"
#include "util/units.h"

#ifdef _WIN32

static ALWAYS_INLINE int64_t read_file_time(void(WINAPI *get)(FILETIME *))
{
    FILETIME now;

    get(&now);
    return (int64_t)((uint64_t)now.dwHighDateTime << 32 | now.dwLowDateTime);
}

#else
#include <sys/time.h>

static ALWAYS_INLINE int64_t read_time_of_day(void)
{
    struct timeval now;

    return gettimeofday(&now, nullptr) == 0 ? convert_to_ticks(now.tv_sec, 1000000, now.tv_usec)
                                            : READ_FAILED;
}

#endif

#if defined(__linux__) || defined(__FreeBSD__)
#include <sys/syscall.h>
#include <unistd.h>

static ALWAYS_INLINE int64_t read_system_by_syscall(void)
{
#ifdef SYS_clock_gettime64 /* On 32-bit Linux, the kernel's timespec may differ from libc's. */
    const long number = SYS_clock_gettime64;
    struct {
        int64_t tv_sec, tv_nsec;
    } now;
#else
    const int number = SYS_clock_gettime;
    struct timespec now;
#endif

    if (syscall(number, SYSTEM_CLOCK_ID, &now) != 0)
        return READ_FAILED;
    return convert_to_ticks(now.tv_sec, 1000000000, now.tv_nsec);
}
#endif

#define DEFINE_LOOPS(name, call, traits, ns_per_tick, expression)                      \
    static ALWAYS_INLINE int64_t read_##name##_inline(void)                            \
    {                                                                                  \
        return expression;                                                             \
    }                                                                                  \
    static int64_t read_##name##_once(void)                                            \
    {                                                                                  \
        return read_##name##_inline();                                                 \
    }                                                                                  \
    static TIMED_FUNCTION void run_##name##_read_loop(void *unused, size_t read_count) \
    {                                                                                  \
        (void)unused;                                                                  \
        for (; read_count > 0; read_count--) {                                         \
            int64_t reading = read_##name##_inline();                                  \
            OPTIMIZATION_BARRIER(reading);                                             \
        }                                                                              \
    }                                                                                  \
    static TIMED_FUNCTION void sample_##name##_batch(void *batch)                      \
    {                                                                                  \
        run_sampling_batch(batch, read_##name##_inline);                               \
    }

#define DEFINE_SOURCE_ENTRY(name, call, traits, ns_per_tick, expression) \
    {#name,                                                              \
     call,                                                               \
     traits,                                                             \
     ns_per_tick,                                                        \
     read_##name##_once,                                                 \
     run_##name##_read_loop,                                             \
     sample_##name##_batch},

ALL_CLOCKS(DEFINE_LOOPS)

const ClockSource clock_sources[] = {ALL_CLOCKS(DEFINE_SOURCE_ENTRY)};
const size_t clock_source_count = ARRAY_LENGTH(clock_sources);

static_assert(ARRAY_LENGTH(clock_sources) <= MAX_CLOCKS, "raise MAX_CLOCKS");
