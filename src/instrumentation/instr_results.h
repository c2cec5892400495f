/* The measured costs of the instrumentation models, as plain data. */
#ifndef INSTRUMENTATION_INSTR_RESULTS_H
#define INSTRUMENTATION_INSTR_RESULTS_H

#include "instrumentation/model_info.h"
#include "util/memory.h"
#include "util/statistics.h"
#include "util/units.h"

#include <stdint.h>

constexpr uint64_t TRAPS_PER_EVENT = 2;

typedef enum {
    MODEL_SKIP_NONE,
    MODEL_SKIP_INTERRUPTED,
    MODEL_SKIP_UNUSABLE_CLOCK,
    MODEL_SKIP_NO_TIMER,
    MODEL_SKIP_COARSE_TIMER,
    MODEL_SKIP_NO_CACHED_FILE, /* ModelSkip.error_number holds the cause. */
    MODEL_SKIP_NO_EVICTION,
    MODEL_SKIP_ONE_CPU,
    MODEL_SKIP_NO_AFFINITY,
    MODEL_SKIP_THREAD_ERROR,   /* ModelSkip.error_number holds the cause. */
    MODEL_SKIP_PIN_ERROR,      /* ModelSkip.cpu is the thread's CPU. */
    MODEL_SKIP_THREAD_TIMEOUT, /* ModelSkip.cpu is the thread's CPU. */
    MODEL_SKIP_NO_USDT,
    MODEL_SKIP_NO_PERF_EVENTS,
    MODEL_SKIP_NO_UPROBES,
    MODEL_SKIP_NO_USDT_SITES,
    MODEL_SKIP_PERF_EVENT_ERROR, /* ModelSkip.error_number holds the cause. */
    MODEL_SKIP_WRONG_TRAP_COUNT,
} ModelSkipReason;

typedef struct {
    ModelSkipReason reason;
    int error_number;
    int cpu;
} ModelSkip;

typedef struct InstrRow InstrRow;
struct InstrRow {
    ModelId id;
    const char *name;
    ModelGroup group;
    unsigned traits;        /* A bit mask of ModelTrait flags. */
    const char *clock_name; /* The clock's name, or NULL if the model reads no clock. */
    ModelSkip skip;         /* The reason why the row was not measured. */
    size_t trial_index; /* The row's index among the trials that are timed in the same rounds. */
    Estimate ns;
    const InstrRow *reference; /* The row that this row is compared with, or NULL. */
    Estimate extra_ns;         /* ns minus reference->ns. */
    uint64_t trap_count;       /* The kernel's count of traps, for a row that attaches a tracer. */
    uint64_t event_count;      /* The number of events run while the tracer was attached. */
};

typedef LIST_OF(InstrRow) InstrResults;

/* Frees results, which may be NULL. */
void instr_results_free(InstrResults *results);

static inline bool row_is_available(const InstrRow *row)
{
    return row->skip.reason == MODEL_SKIP_NONE;
}

static inline double compute_cpu_fraction(const InstrRow *row, double events_per_second)
{
    return row->ns.value * events_per_second / NS_PER_S;
}

/* Returns whether row has a reference and extra_ns is not significant. */
bool is_difference_insignificant(const InstrRow *row);
/*
 * Returns the row for id and clock_name, or NULL if there is none. Ignores clock_name for a model
 * that reads no clock.
 */
const InstrRow *find_instr_row(const InstrResults *results, ModelId id, const char *clock_name);
/* Returns the result of find_instr_row, or NULL if that row was not measured. */
const InstrRow *find_measured_row(const InstrResults *results, ModelId id, const char *clock_name);

#endif
