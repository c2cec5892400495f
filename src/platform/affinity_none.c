/* The affinity.h stubs for systems that cannot pin a thread to a CPU, such as macOS. */
#include "platform/affinity.h"

CpuList get_allowed_cpus(void)
{
    return (CpuList){};
}

const char *pin_thread_to_cpu(int cpu)
{
    (void)cpu;
    return "this operating system cannot pin a thread to a CPU";
}

int get_current_cpu(void)
{
    return -1;
}
