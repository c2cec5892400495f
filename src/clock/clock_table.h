/*
 * One entry per clock: CLOCK(name, call, traits, ns_per_tick, expression that reads it). A name has
 * the same meaning on every operating system that has it.
 */
#ifndef CLOCK_CLOCK_TABLE_H
#define CLOCK_CLOCK_TABLE_H

#include "clock/instr_time.h"
#include "platform/counter.h"

/* clang-format off */
#define POSIX_CLOCK(CLOCK, name, id, traits) \
    CLOCK(name, "clock_gettime (" #id ")", traits, 1, read_posix_clock(id))

/* The CPU-time clocks are optional in POSIX. */
#if defined(CLOCK_THREAD_CPUTIME_ID) && defined(CLOCK_PROCESS_CPUTIME_ID)
#define CPU_TIME_CLOCKS(CLOCK) \
    POSIX_CLOCK(CLOCK, thread_cputime, CLOCK_THREAD_CPUTIME_ID, TRAIT_CPU_TIME | TRAIT_SYSCALL) \
    POSIX_CLOCK(CLOCK, process_cputime, CLOCK_PROCESS_CPUTIME_ID, TRAIT_CPU_TIME | TRAIT_SYSCALL)
#else
#define CPU_TIME_CLOCKS(CLOCK)
#endif

#define POSIX_CLOCKS(CLOCK) \
    POSIX_CLOCK(CLOCK, realtime, CLOCK_REALTIME, TRAIT_WALL | TRAIT_REFERENCE) \
    CLOCK(gettimeofday, "gettimeofday", TRAIT_WALL | TRAIT_COARSE, NS_PER_US, read_time_of_day()) \
    CPU_TIME_CLOCKS(CLOCK)

#if defined(__linux__)
#define OS_CLOCKS(CLOCK) \
    POSIX_CLOCK(CLOCK, monotonic_raw, CLOCK_MONOTONIC_RAW, TRAIT_UNSLEWED | TRAIT_REFERENCE) \
    POSIX_CLOCK(CLOCK, monotonic_coarse, CLOCK_MONOTONIC_COARSE, TRAIT_COARSE) \
    POSIX_CLOCK(CLOCK, boottime, CLOCK_BOOTTIME, TRAIT_COUNTS_SUSPEND) \
    CLOCK(syscall, "clock_gettime (CLOCK_MONOTONIC) as a system call", \
          TRAIT_SYSCALL | TRAIT_REFERENCE, 1, read_system_by_syscall()) \
    POSIX_CLOCK(CLOCK, realtime_coarse, CLOCK_REALTIME_COARSE, TRAIT_WALL | TRAIT_COARSE) \
    POSIX_CLOCK(CLOCK, tai, CLOCK_TAI, TRAIT_WALL) \
    POSIX_CLOCKS(CLOCK)
#elif defined(__APPLE__)
/*
 * The system clock counts a suspend, and uptime_raw does not. The other clocks have a 1 us
 * resolution.
 */
#define OS_CLOCKS(CLOCK) \
    POSIX_CLOCK(CLOCK, uptime_raw, CLOCK_UPTIME_RAW, TRAIT_UNSLEWED | TRAIT_REFERENCE) \
    POSIX_CLOCK(CLOCK, monotonic, CLOCK_MONOTONIC, TRAIT_COARSE) \
    POSIX_CLOCK(CLOCK, monotonic_coarse, CLOCK_MONOTONIC_RAW_APPROX, TRAIT_COARSE) \
    POSIX_CLOCKS(CLOCK)
#elif defined(__FreeBSD__)
#define OS_CLOCKS(CLOCK) \
    POSIX_CLOCK(CLOCK, monotonic_coarse, CLOCK_MONOTONIC_FAST, TRAIT_COARSE) \
    POSIX_CLOCK(CLOCK, uptime, CLOCK_UPTIME, 0) \
    CLOCK(syscall, "clock_gettime (CLOCK_MONOTONIC) as a system call", \
          TRAIT_SYSCALL | TRAIT_REFERENCE, 1, read_system_by_syscall()) \
    POSIX_CLOCK(CLOCK, realtime_coarse, CLOCK_REALTIME_FAST, TRAIT_WALL | TRAIT_COARSE) \
    POSIX_CLOCKS(CLOCK)
#elif defined(_WIN32)
#define OS_CLOCKS(CLOCK) \
    CLOCK(monotonic_coarse, "GetTickCount64", TRAIT_COARSE, NS_PER_MS, \
          (int64_t)GetTickCount64()) \
    CLOCK(realtime, "GetSystemTimePreciseAsFileTime", TRAIT_WALL | TRAIT_REFERENCE, 100, \
          read_file_time(GetSystemTimePreciseAsFileTime)) \
    CLOCK(realtime_coarse, "GetSystemTimeAsFileTime", TRAIT_WALL | TRAIT_COARSE, 100, \
          read_file_time(GetSystemTimeAsFileTime))
#else
#define OS_CLOCKS(CLOCK) POSIX_CLOCKS(CLOCK)
#endif

#ifdef __APPLE__
#define SYSTEM_CLOCK_TRAITS (TRAIT_POSTGRES | TRAIT_REFERENCE | TRAIT_COUNTS_SUSPEND)
#else
#define SYSTEM_CLOCK_TRAITS (TRAIT_POSTGRES | TRAIT_REFERENCE)
#endif

#if defined(COUNTER_IS_TSC)
#define COUNTER_CLOCKS(CLOCK) \
    CLOCK(rdtscp, "RDTSCP", TRAIT_COUNTER | TRAIT_POSTGRES | TRAIT_NEEDS_RDTSCP, NAN, \
          read_rdtscp()) \
    CLOCK(rdtsc, "RDTSC", TRAIT_COUNTER | TRAIT_POSTGRES | TRAIT_UNORDERED, NAN, read_rdtsc()) \
    CLOCK(lfence_rdtsc, "LFENCE, RDTSC", TRAIT_COUNTER, NAN, read_lfence_rdtsc())
#elif defined(COUNTER_IS_CNTVCT)
#define COUNTER_CLOCKS(CLOCK) \
    CLOCK(cntvct, "CNTVCT_EL0", TRAIT_COUNTER | TRAIT_UNORDERED, NAN, read_cntvct()) \
    CLOCK(isb_cntvct, "ISB, CNTVCT_EL0", TRAIT_COUNTER, NAN, read_isb_cntvct())
#else
#define COUNTER_CLOCKS(CLOCK)
#endif

#define ALL_CLOCKS(CLOCK) \
    CLOCK(system, SYSTEM_CLOCK_CALL, SYSTEM_CLOCK_TRAITS, NAN, read_system()) \
    OS_CLOCKS(CLOCK) \
    COUNTER_CLOCKS(CLOCK)
/* clang-format on */

#endif
