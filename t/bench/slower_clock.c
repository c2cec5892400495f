/* An LD_PRELOAD library that adds EXTRA_CYCLES dependent additions to each clock_gettime call. */
#include "util/compiler.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <time.h>

static int (*real_clock_gettime)(clockid_t, struct timespec *);
static long extra_cycles;

[[gnu::constructor]] static void initialize_library(void)
{
    const char *env_value = getenv("EXTRA_CYCLES");

    *(void **)&real_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
    extra_cycles = env_value != nullptr ? strtol(env_value, nullptr, 10) : 0;
}

int clock_gettime(clockid_t id, struct timespec *now)
{
    const int result = real_clock_gettime(id, now);
    long sum = now->tv_nsec;

    for (long remaining = extra_cycles; remaining > 0; remaining--) {
        sum += remaining;
        OPTIMIZATION_BARRIER(sum);
    }
    return result;
}
