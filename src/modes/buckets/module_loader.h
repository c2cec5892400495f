/* Compiles the functions at run time, verifies them in child processes, and then loads them. */
#ifndef MODES_BUCKETS_MODULE_LOADER_H
#define MODES_BUCKETS_MODULE_LOADER_H

#include "modes/buckets/bucket_benchmark.h"

/*
 * Adds a build for each --compiler, or one for $CC and $CFLAGS, and verifies results->candidates.
 * Returns false and sets error if a file cannot be read, compiled or loaded. The code stays loaded.
 * It forks, so call it before any thread is started.
 */
[[nodiscard]] bool load_builds(BucketResults *results, BucketCode *code, const Options *options,
                               Message *error);

#endif
