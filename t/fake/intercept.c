/* Replaces the C library's functions that read a clock. */
#include "faults.h"

#include <errno.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

constexpr int NS_PER_SECOND = 1000000000;

static FakeClock classify_clock(clockid_t id)
{
    switch (id) {
    case CLOCK_MONOTONIC:
        return FAKE_SYSTEM;
    case CLOCK_MONOTONIC_RAW:
        return FAKE_RAW;
    case CLOCK_BOOTTIME:
        return FAKE_BOOTTIME;
    case CLOCK_REALTIME:
    case CLOCK_REALTIME_COARSE:
    case CLOCK_TAI:
        return FAKE_WALL;
    default:
        return FAKE_OTHER;
    }
}

static int read_timespec(FakeClock clock, clockid_t id, struct timespec *now)
{
    int64_t ns;

    if (!read_with_faults(clock, id, &ns))
        return -1;
    now->tv_sec = ns / NS_PER_SECOND;
    now->tv_nsec = ns % NS_PER_SECOND;
    return 0;
}

int clock_gettime(clockid_t id, struct timespec *now)
{
    return read_timespec(classify_clock(id), id, now);
}

int gettimeofday(struct timeval *now, void *zone)
{
    struct timespec exact;

    (void)zone;
    if (clock_gettime(CLOCK_REALTIME, &exact) != 0)
        return -1;
    *now = (struct timeval){exact.tv_sec, exact.tv_nsec / 1000};
    return 0;
}

/*
 * Intercepts SYS_clock_gettime. The program's only other use of syscall is perf_event_open, which
 * fails with EPERM as in a sandbox.
 */
long syscall(long number, ...)
{
    va_list arguments;

    if (number != SYS_clock_gettime) {
        errno = EPERM;
        return -1;
    }
    va_start(arguments, number);
    /* NOLINTNEXTLINE(clang-analyzer-security.VAList): it does not model C23's va_start */
    const clockid_t id = va_arg(arguments, clockid_t);
    struct timespec *now = va_arg(arguments, struct timespec *);
    va_end(arguments);
    return read_timespec(FAKE_SYSCALL, id, now);
}
