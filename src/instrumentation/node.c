#include "instrumentation/node.h"

#include <string.h>

static Usage process_usage;
Usage *current_usage = &process_usage;

TIMED_FUNCTION void node_start(NodeStats *node)
{
    if (node->is_timed)
        node->start = model_clock_read(&node->clock);
    if (node->usage_design == USAGE_BY_DIFFERENCE) {
        memcpy(node->usage_at_start.buffers, process_usage.buffers, sizeof process_usage.buffers);
        memcpy(node->usage_at_start.wal, process_usage.wal, sizeof process_usage.wal);
    } else if (node->usage_design == USAGE_BY_STACK) {
        node->parent_usage = current_usage;
        current_usage = &node->usage;
    }
}

/*
 * Adds current minus initial to total, field by field and out of line as in PostgreSQL. The
 * pointers may alias, so the compiler does not vectorise the sums.
 */
static ALWAYS_INLINE void add_difference(uint64_t *total, const uint64_t *current,
                                         const uint64_t *initial, size_t counter_count)
{
#pragma GCC unroll 16
    for (size_t i = 0; i < counter_count; i++)
        total[i] += current[i] - initial[i];
}

static TIMED_FUNCTION void add_buffer_difference(uint64_t *total, const uint64_t *current,
                                                 const uint64_t *initial)
{
    add_difference(total, current, initial, BUFFER_COUNTER_COUNT);
}

static TIMED_FUNCTION void add_wal_difference(uint64_t *total, const uint64_t *current,
                                              const uint64_t *initial)
{
    add_difference(total, current, initial, WAL_COUNTER_COUNT);
}

TIMED_FUNCTION void node_stop(NodeStats *node, double row_count)
{
    node->row_count += row_count;
    if (node->is_timed) {
        node->total_ticks += model_clock_read_elapsed(&node->clock, node->start);
        node->start = 0;
    }
    if (node->usage_design == USAGE_BY_DIFFERENCE) {
        add_buffer_difference(node->usage.buffers, process_usage.buffers,
                              node->usage_at_start.buffers);
        add_wal_difference(node->usage.wal, process_usage.wal, node->usage_at_start.wal);
    } else if (node->usage_design == USAGE_BY_STACK) {
        current_usage = node->parent_usage;
    }
    if (!node->has_run) {
        node->has_run = true;
        node->first_row_ticks = node->total_ticks;
    }
}

void node_finish(const NodeStats *node, NodeStats *parent)
{
    if (node->usage_design != USAGE_BY_STACK)
        return;
    for (size_t i = 0; i < BUFFER_COUNTER_COUNT; i++)
        parent->usage.buffers[i] += node->usage.buffers[i];
    for (size_t i = 0; i < WAL_COUNTER_COUNT; i++)
        parent->usage.wal[i] += node->usage.wal[i];
}
