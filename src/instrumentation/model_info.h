/* The identifiers, groups and traits of the instrumentation models. */
#ifndef INSTRUMENTATION_MODEL_INFO_H
#define INSTRUMENTATION_MODEL_INFO_H

typedef enum {
    GROUP_IO,
    GROUP_COUNTERS,
    GROUP_NODE_TIMING,
    GROUP_NODE_USAGE,
    GROUP_WAIT_PROBES,
    GROUP_WAIT_TIMING,
    MODEL_GROUP_COUNT
} ModelGroup;

typedef enum {
    NO_MODEL,
    MODEL_io_timing,
    MODEL_io_histogram,
    MODEL_histogram_own,
    MODEL_histogram_cold,
    MODEL_histogram_shared,
    MODEL_node_analyze,
    MODEL_node_timing,
    MODEL_node_usage_diff,
    MODEL_node_usage_stack,
    MODEL_wait_event,
    MODEL_wait_event_usdt,
    MODEL_wait_event_uprobe,
    MODEL_wait_event_watchpoint,
    MODEL_wait_event_timing_off,
    MODEL_wait_event_timing,
    MODEL_wait_event_trace,
    /* Baselines, which are subtracted from other models and not reported. */
    MODEL_untimed_io,
    MODEL_plain_query,
    MODEL_COUNT,
} ModelId;

/* The models of a group have consecutive ids. */
typedef struct {
    const char *id;
    const char *title;
    ModelId first_model;
    ModelId last_model;
} ModelGroupInfo;

extern const ModelGroupInfo model_groups[MODEL_GROUP_COUNT];

typedef enum : unsigned {
    MODEL_READS_CLOCK = 1 << 0, /* The model has a row for each clock that PostgreSQL can use. */
    MODEL_FOR_ADVICE = 1 << 1,  /* The default run also times the model. */
    MODEL_NEEDS_USDT = 1 << 2,
    MODEL_TRAPS = 1 << 3,        /* The model traps into the kernel twice per event. */
    MODEL_MISSES_CACHE = 1 << 4, /* The model's cost depends on memory latency, not on the core. */
    MODEL_FOR_EXPLAIN = 1 << 5,  /* --explain also times the model. */
} ModelTrait;

#endif
