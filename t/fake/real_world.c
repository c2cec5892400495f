/* The real clocks, for the library that is preloaded into the unmodified program. */
#include "faults.h"
#include "world.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

static int (*real_clock_gettime)(clockid_t id, struct timespec *now);
static long (*real_syscall)(long number, ...);
static int64_t started_ns;

static int64_t convert_to_ns(struct timespec time)
{
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static int64_t read_monotonic_ns(void)
{
    struct timespec now;

    real_clock_gettime(CLOCK_MONOTONIC, &now);
    return convert_to_ns(now);
}

static void initialize_world_once(void)
{
    if (real_clock_gettime != nullptr)
        return;
    *(void **)&real_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
    *(void **)&real_syscall = dlsym(RTLD_NEXT, "syscall");
    started_ns = read_monotonic_ns();
}

bool world_read(clockid_t id, bool by_syscall, BaseReading *reading)
{
    struct timespec now;

    initialize_world_once();
    if ((by_syscall ? real_syscall(SYS_clock_gettime, id, &now) : real_clock_gettime(id, &now)) !=
        0)
        return false;
    reading->ns = convert_to_ns(now);
    reading->elapsed = (id == CLOCK_MONOTONIC ? reading->ns : read_monotonic_ns()) - started_ns;
    reading->as_of = reading->elapsed;
    if ((id == CLOCK_MONOTONIC_COARSE || id == CLOCK_REALTIME_COARSE) &&
        real_clock_gettime(CLOCK_MONOTONIC_COARSE, &now) == 0)
        reading->as_of = convert_to_ns(now) - started_ns;
    return true;
}

void world_advance_time(int64_t ns)
{
    initialize_world_once();
    for (const int64_t end = read_monotonic_ns() + ns; read_monotonic_ns() < end;) {
    }
}

int world_get_cpu(void)
{
    return sched_getcpu();
}

/*
 * Meson builds with 64-bit file offsets, so this definition gets the same symbol name (fopen64 in
 * glibc) that the program links to.
 */
FILE *fopen(const char *path, const char *mode)
{
    static char other_source[] = "hpet\n";
    FILE *(*real_fopen)(const char *path, const char *mode);

    if (strstr(path, "/current_clocksource") != nullptr &&
        find_active_rule(RULE_CLOCKSOURCE) != nullptr)
        return fmemopen(other_source, strlen(other_source), "r");
    *(void **)&real_fopen = dlsym(RTLD_NEXT, "fopen");
    return real_fopen(path, mode);
}
