#include "clock/timestamp.h"

#include "clock/instr_time.h"
#include "platform/signals.h"
#include "util/units.h"

#include <math.h>
#include <sys/time.h>

static void store_unix_time(void *ns)
{
    struct timeval now;

    if (gettimeofday(&now, nullptr) == 0)
        *(double *)ns = (double)now.tv_sec * NS_PER_S + (double)now.tv_usec * NS_PER_US;
}

static void store_system_time(void *ns)
{
    const int64_t ticks = read_system_ticks();

    if (ticks != READ_FAILED)
        *(double *)ns = (double)ticks * get_system_ns_per_tick();
}

static double read_time_ns(void (*store_time)(void *))
{
    double ns = NAN;

    return run_with_fault_handler(store_time, nullptr, &ns) == nullptr ? ns : NAN;
}

double read_unix_time_ns(void)
{
    return read_time_ns(store_unix_time);
}

double read_system_time_ns(void)
{
    return read_time_ns(store_system_time);
}
