/* Times reads and writes on a temporary file. */
#ifndef MODES_IO_IO_BENCHMARK_H
#define MODES_IO_IO_BENCHMARK_H

#include "bench/harness.h"
#include "modes/io/io_results.h"

/* The system clock must be able to time benchmarks. Returns NULL and sets error on failure. */
[[nodiscard]] IoResults *run_io_benchmark(BenchContext *bench, const char *directory,
                                          double file_bytes, Message *error);
/* Frees results, which may be NULL. */
void io_results_free(IoResults *results);

#endif
