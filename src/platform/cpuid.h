/* Decodes x86's CPUID leaves. It executes no instruction, so tests can simulate any CPU. */
#ifndef PLATFORM_CPUID_H
#define PLATFORM_CPUID_H

#include "platform/cpu.h"

#include <stdint.h>

typedef struct {
    uint32_t eax, ebx, ecx, edx;
} CpuidLeaf;

/* Returns what the CPUID instruction returns for leaf number and subleaf 0. */
typedef CpuidLeaf (*CpuidLeafReader)(uint32_t number);

CpuInfo decode_cpu_info(CpuidLeafReader read);
const char *decode_core_kind(CpuidLeafReader read);

#endif
