/* Reads files of plans, and counts the calls of each plan. */
#ifndef MODES_EXPLAIN_PLAN_READER_H
#define MODES_EXPLAIN_PLAN_READER_H

#include "modes/explain/explain_results.h"

/*
 * The plans with the most calls are retained up to these limits. The plan that sorts first is
 * always retained.
 */
constexpr size_t MAX_RETAINED_PLANS = 1000;
constexpr size_t MAX_RETAINED_NODES = 12000;

/* Fills in results->plans and results->totals. A path of "-" is standard input. */
[[nodiscard]] bool read_plans(char *const *paths, size_t path_count, double cpu_count,
                              ExplainResults *results, Message *error);
/* Frees results->plans, and empties it. */
void free_plans(ExplainResults *results);

#endif
