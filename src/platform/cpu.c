#include "platform/cpu.h"

#include "platform/affinity.h"
#include "platform/cpuid.h"
#include "platform/host.h"

#include <math.h>

#if defined(__x86_64__)
#include <cpuid.h>

static CpuidLeaf execute_cpuid(uint32_t number)
{
    CpuidLeaf result;

    __cpuid_count(number, 0, result.eax, result.ebx, result.ecx, result.edx);
    return result;
}

CpuInfo read_cpu_info(void)
{
    return decode_cpu_info(execute_cpuid);
}

#elif defined(__aarch64__)
#include "platform/signals.h"

static void read_cntfrq(void *hertz)
{
    __asm__ volatile("mrs %0, cntfrq_el0" : "=r"(*(uint64_t *)hertz));
}

CpuInfo read_cpu_info(void)
{
    CpuInfo cpu_info = {.counter_is_invariant = true, .stated_khz = NAN};
    uint64_t hertz = 0;

    if (run_with_fault_handler(read_cntfrq, nullptr, &hertz) == nullptr && hertz != 0) {
        cpu_info.stated_khz = (double)hertz / 1000;
        cpu_info.stated_source = "CNTFRQ_EL0";
    }
    return cpu_info;
}

#else

CpuInfo read_cpu_info(void)
{
    return (CpuInfo){.stated_khz = NAN};
}

#endif

const char *read_core_kind(void)
{
#if defined(__x86_64__)
    return decode_core_kind(execute_cpuid);
#else
    return read_core_kind_from_capacity(get_current_cpu());
#endif
}
