/* Reads the CPU's identity and features. */
#ifndef PLATFORM_CPU_H
#define PLATFORM_CPU_H

#include "platform/cpu_info.h"

CpuInfo read_cpu_info(void);
/* Returns "performance" or "efficiency" for the current core, or NULL if the CPU is not hybrid. */
const char *read_core_kind(void);

#endif
