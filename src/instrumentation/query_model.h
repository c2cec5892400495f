/*
 * A model of PostgreSQL's executor running count(*) on a cached table. A clock read overlaps the
 * surrounding instructions, so the overhead of timing must be measured within realistic code.
 */
#ifndef INSTRUMENTATION_QUERY_MODEL_H
#define INSTRUMENTATION_QUERY_MODEL_H

#include "instrumentation/scan_model.h"

typedef struct Query Query;

/*
 * Copies settings to the aggregate node and to its scan node. If settings is NULL, the query runs
 * without instrumentation, as outside EXPLAIN ANALYZE. The caller frees the result.
 */
[[nodiscard]] Query *query_create(const NodeStats *settings);
/* A Trial callback whose context is a Query. The scan restarts at the end of the table. */
void query_count_rows(void *context, size_t row_count);

typedef struct {
    int64_t count;
    NodeStats aggregate;
    NodeStats scan;
} QueryResult;

QueryResult query_get_result(const Query *query);

#endif
