/* CPUs are numbered within the process's processor group, which has at most 64 CPUs. */
#include "platform/affinity.h"

#include "util/memory.h"

#include <windows.h>

constexpr int GROUP_SIZE = 8 * sizeof(DWORD_PTR);

CpuList get_allowed_cpus(void)
{
    CpuList list = {.numbers = allocate_zeroed(GROUP_SIZE, sizeof(int))};
    DWORD_PTR process_mask;
    DWORD_PTR system_mask;

    if (GetProcessAffinityMask(GetCurrentProcess(), &process_mask, &system_mask))
        for (int cpu = 0; cpu < GROUP_SIZE; cpu++)
            if (process_mask >> cpu & 1)
                list.numbers[list.count++] = cpu;
    return list;
}

const char *pin_thread_to_cpu(int cpu)
{
    if (SetThreadAffinityMask(GetCurrentThread(), (DWORD_PTR)1 << cpu) == 0)
        return "SetThreadAffinityMask failed";
    Sleep(0); /* Yields, so that the scheduler migrates this thread immediately. */
    return nullptr;
}

int get_current_cpu(void)
{
    return (int)GetCurrentProcessorNumber();
}
