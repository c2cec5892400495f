/* A model of the instrumentation that EXPLAIN ANALYZE runs around each call of a plan node. */
#ifndef INSTRUMENTATION_NODE_H
#define INSTRUMENTATION_NODE_H

#include "instrumentation/model_clock.h"

constexpr size_t BUFFER_COUNTER_COUNT = 16;
constexpr size_t WAL_COUNTER_COUNT = 4;

typedef struct {
    uint64_t buffers[BUFFER_COUNTER_COUNT];
    uint64_t wal[WAL_COUNTER_COUNT];
} Usage;

typedef enum { USAGE_OFF, USAGE_BY_DIFFERENCE, USAGE_BY_STACK } UsageDesign;

typedef struct {
    bool is_timed;
    UsageDesign usage_design;
    ModelClock clock;
    int64_t start;
    uint64_t total_ticks;
    bool has_run;
    uint64_t first_row_ticks;
    double row_count;
    Usage usage_at_start;
    Usage usage;
    Usage *parent_usage;
} NodeStats;

/* The counters that buffer and WAL accesses increment: the process totals, or the stack top. */
extern Usage *current_usage;

void node_start(NodeStats *node);
void node_stop(NodeStats *node, double row_count);
/*
 * Makes parent->usage include node->usage. Must be called after node and its descendants have
 * finished.
 */
void node_finish(const NodeStats *node, NodeStats *parent);

#endif
