#include "platform/affinity.h"

#include "util/memory.h"

#include <sys/param.h>

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/cpuset.h>

constexpr int CALLING_THREAD = -1;

CpuList get_allowed_cpus(void)
{
    CpuList list = {.numbers = allocate_zeroed(CPU_SETSIZE, sizeof(int))};
    cpuset_t mask;

    if (cpuset_getaffinity(CPU_LEVEL_WHICH, CPU_WHICH_TID, CALLING_THREAD, sizeof mask, &mask) == 0)
        for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
            if (CPU_ISSET(cpu, &mask))
                list.numbers[list.count++] = (int)cpu;
    return list;
}

const char *pin_thread_to_cpu(int cpu)
{
    cpuset_t mask;

    CPU_ZERO(&mask);
    CPU_SET((size_t)cpu, &mask);
    if (cpuset_setaffinity(CPU_LEVEL_WHICH, CPU_WHICH_TID, CALLING_THREAD, sizeof mask, &mask) != 0)
        return strerror(errno);
    return nullptr;
}

int get_current_cpu(void)
{
    return sched_getcpu();
}
