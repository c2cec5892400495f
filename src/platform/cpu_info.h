/* The CPU's identity and features, as plain data. */
#ifndef PLATFORM_CPU_INFO_H
#define PLATFORM_CPU_INFO_H

#include "util/text.h"

#include <stdint.h>

typedef struct {
    /* The CPU model name, or an empty label if only the OS reports the model. */
    Label model;
    /* The hypervisor name, or an empty label on bare metal or if the CPU does not report it. */
    Label hypervisor;
    bool has_lzcnt;
    /* True on x86-64, the only architecture on which PostgreSQL uses the CPU counter. */
    bool has_tsc;
    bool has_rdtscp;
    bool has_tsc_adjust;
    bool counter_is_invariant;
    double stated_khz;         /* The counter frequency that the CPU reports, or NAN. */
    const char *stated_source; /* The name of the register that reported stated_khz, or NULL. */
    uint32_t stated_leaf;      /* The CPUID leaf that reported stated_khz, or 0. */
} CpuInfo;

#endif
