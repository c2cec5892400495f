#include "bench/probes.h"

#include "util/compiler.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__) || defined(__i386__)
#define IS_X86
#include <cpuid.h>
#elif defined(__powerpc__) && (defined(__linux__) || defined(__FreeBSD__))
#include <sys/auxv.h>
#endif

constexpr size_t ADDITIONS_PER_ITERATION = 32;

/* Returns the latency of an integer addition in cycles: 2 from POWER9 on, and 1 elsewhere. */
static size_t get_addition_latency(void)
{
#if defined(__powerpc__) && defined(__linux__)
    /* Unlike AT_PLATFORM, AT_BASE_PLATFORM names the physical CPU in a compatibility mode too. */
    const char *platform = (const char *)getauxval(AT_BASE_PLATFORM);

    if (platform != nullptr && strncmp(platform, "power", strlen("power")) == 0 &&
        strtoul(platform + strlen("power"), nullptr, 10) >= 9)
        return 2;
#elif defined(__powerpc__) && defined(__FreeBSD__)
    constexpr unsigned long ISA_3_0_FEATURE = 0x00800000;
    unsigned long features = 0;

    if (elf_aux_info(AT_HWCAP2, &features, sizeof features) == 0 && (features & ISA_3_0_FEATURE))
        return 2;
#endif
    return 1;
}

/*
 * Each addition depends on the previous one. The operand is a register, because some CPUs fold
 * constant additions.
 */
TIMED_FUNCTION void run_cycle_probe(void *, size_t cycle_count)
{
    static size_t addition_latency;
    size_t sum = 0;
    size_t increment = 1;

    if (addition_latency == 0)
        addition_latency = get_addition_latency();
    OPTIMIZATION_BARRIER(increment);
    for (size_t remaining = cycle_count / ADDITIONS_PER_ITERATION >> (addition_latency - 1);
         remaining > 0; remaining--) {
#pragma GCC unroll 32
        for (size_t i = 0; i < ADDITIONS_PER_ITERATION; i++) {
            sum += increment;
            OPTIMIZATION_BARRIER(sum);
        }
    }
}

#ifdef __s390__
#define NOP_INSTRUCTION "nopr 0"
#else
#define NOP_INSTRUCTION "nop"
#endif

TIMED_FUNCTION void run_contention_probe(void *, size_t pass_count)
{
    for (; pass_count > 0; pass_count--)
        __asm__ volatile(".rept 64\n" NOP_INSTRUCTION "\n.endr");
}

TIMED_FUNCTION void run_branch_probe(void *, size_t branch_count)
{
#pragma GCC unroll 1
    for (; branch_count > 0; branch_count--)
        COMPILER_BARRIER();
}

static bool is_narrow_intel_core(X86Model cpu)
{
    /* The low-power models of family 6: Atom from Bonnell to Tremont, and Xeon Phi. */
    static const unsigned char narrow_models[] = {0x1C, 0x26, 0x27, 0x35, 0x36, 0x37, 0x4A,
                                                  0x4C, 0x4D, 0x57, 0x5A, 0x5C, 0x5D, 0x5F,
                                                  0x75, 0x7A, 0x85, 0x86, 0x96, 0x9C};

    return cpu.family == 6 &&
           memchr(narrow_models, (int)cpu.model, sizeof narrow_models) != nullptr;
}

/*
 * Server cores since Core 2 and Bulldozer dispatch at least 4 instructions per cycle, AMD's 6 from
 * family 19h (Zen 3) and 8 from family 1Ah (Zen 5). Older and low-power cores dispatch 2 or 3.
 */
unsigned get_x86_dispatch_width(X86Model cpu)
{
    const bool predates_core_2 =
        cpu.family < 6 || cpu.family == 0xF || (cpu.family == 6 && cpu.model < 0xF);

    /* QEMU's generic models, such as kvm64 and qemu64, report a pre-Core 2 CPU on any host. */
    if (predates_core_2)
        return cpu.is_virtual ? 4 : 2;
    if (cpu.vendor == X86_VENDOR_INTEL)
        return is_narrow_intel_core(cpu) ? 2 : 4;
    if (cpu.vendor == X86_VENDOR_AMD && cpu.family >= 0x19)
        return cpu.family >= 0x1A ? 8 : 6;
    /*
     * Bulldozer, Zen and Hygon's family 18h dispatch 4 instructions per cycle; K10, Bobcat, Jaguar,
     * VIA and Zhaoxin get the lower bound of 2.
     */
    return cpu.family == 0x15 || cpu.family >= 0x17 ? 4 : 2;
}

#ifdef IS_X86
static X86Model read_x86_model(void)
{
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;

    __get_cpuid(0, &eax, &ebx, &ecx, &edx);
    const X86Vendor vendor = ebx == signature_INTEL_ebx ? X86_VENDOR_INTEL
                             : ebx == signature_AMD_ebx ? X86_VENDOR_AMD
                                                        : X86_VENDOR_OTHER;

    __get_cpuid(1, &eax, &ebx, &ecx, &edx);
    return (X86Model){vendor, (eax >> 8 & 0xF) + (eax >> 20 & 0xFF),
                      (eax >> 4 & 0xF) | (eax >> 12 & 0xF0), (ecx >> 31) != 0};
}
#endif

double get_uncontended_pass_cycles(void)
{
#ifdef IS_X86
    /* One pass executes 64 NOPs, a decrement and a branch. */
    constexpr double INSTRUCTIONS_PER_PASS = 66;

    return ceil(INSTRUCTIONS_PER_PASS / get_x86_dispatch_width(read_x86_model()));
#elif defined(__aarch64__)
    return INFINITY;
#else
    return NAN;
#endif
}
