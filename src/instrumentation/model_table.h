/* The table of instrumentation models, and the trials that run them. */
#ifndef INSTRUMENTATION_MODEL_TABLE_H
#define INSTRUMENTATION_MODEL_TABLE_H

#include "bench/bench_timer.h"
#include "instrumentation/io_model.h"
#include "instrumentation/model_info.h"
#include "instrumentation/node.h"

constexpr ModelId FIRST_BASELINE = MODEL_untimed_io;

typedef struct {
    const char *name;
    ModelGroup group;
    unsigned traits; /* A bit mask of ModelTrait flags. */
    /*
     * The model to compare with on the same clock. If reference is this model's own id, the
     * comparison is with this model on the system clock.
     */
    ModelId reference;
    /* The model that runs the same code without this instrumentation; its time is subtracted. */
    ModelId baseline;
    void (*run)(void *state, size_t event_count);
    IoTiming io_timing;       /* The timing variant for run_io_events. */
    UsageDesign usage_design; /* The usage accounting design for query_count_rows. */
} InstrModel;

extern const InstrModel instr_models[MODEL_COUNT];

/*
 * clock is NULL for a model that reads no clock. reader is required only by the models of GROUP_IO,
 * and must outlive the trial. id must not be an isolated model.
 */
[[nodiscard]] Trial model_trial_create(ModelId id, const Clock *clock, BlockReader *reader);
void model_trial_free(const Trial *trial);

#endif
