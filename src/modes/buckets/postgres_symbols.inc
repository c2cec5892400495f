/*
 * The symbols that the inline functions in PostgreSQL 19's instr_time.h and pg_bitutils.h refer to.
 * This C11 file is linked into every module. The definitions are weak, so that a candidate's own
 * definitions take precedence, and marked as used, so that link-time optimisation does not make
 * them constants.
 */
#include <stdint.h>
#include <stdlib.h>

#define POSTGRES_SYMBOL __attribute__((weak, used))

POSTGRES_SYMBOL uint64_t ticks_per_ns_scaled = MODULE_TICK_SCALE;
POSTGRES_SYMBOL uint64_t max_ticks_no_overflow = MODULE_MAX_TICKS;
POSTGRES_SYMBOL int32_t timing_tsc_frequency_khz = MODULE_TICK_KHZ;
POSTGRES_SYMBOL _Bool timing_tsc_enabled = MODULE_TICK_KHZ > 0;
POSTGRES_SYMBOL _Bool timing_initialized = 1;

/* Assert calls ExceptionalCondition if the server was configured with --enable-cassert. */
POSTGRES_SYMBOL void ExceptionalCondition(const char *condition, const char *file, int line)
{
    abort();
}
