#include "platform/affinity.h"

#include "util/memory.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

/* The mask size in CPUs. cpu_set_t holds only 1,024 CPUs, and Linux supports up to 8,192. */
constexpr int MAX_CPUS = 65536;

CpuList get_allowed_cpus(void)
{
    const size_t size = CPU_ALLOC_SIZE(MAX_CPUS);
    cpu_set_t *mask = allocate_zeroed(1, size);
    CpuList list = {};

    if (sched_getaffinity(0, size, mask) == 0) {
        list.numbers = allocate_zeroed((size_t)CPU_COUNT_S(size, mask), sizeof *list.numbers);
        for (size_t cpu = 0; cpu < MAX_CPUS; cpu++)
            if (CPU_ISSET_S(cpu, size, mask))
                list.numbers[list.count++] = (int)cpu;
    }
    free(mask);
    return list;
}

const char *pin_thread_to_cpu(int cpu)
{
    const size_t size = CPU_ALLOC_SIZE((size_t)cpu + 1);
    cpu_set_t *mask = allocate_zeroed(1, size);

    CPU_SET_S((size_t)cpu, size, mask);
    const char *error = sched_setaffinity(0, size, mask) == 0 ? nullptr : strerror(errno);
    free(mask);
    return error;
}

int get_current_cpu(void)
{
    return sched_getcpu();
}
