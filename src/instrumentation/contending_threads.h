/* Threads on other CPUs that increment the main thread's counters, and so own their cache lines. */
#ifndef INSTRUMENTATION_CONTENDING_THREADS_H
#define INSTRUMENTATION_CONTENDING_THREADS_H

#include "instrumentation/counter_model.h"
#include "instrumentation/instr_results.h"
#include "util/cpu_list.h"

typedef struct ContendingThreads ContendingThreads;

/* Starts a thread on each of up to 8 evenly spaced members of cpus, excluding main_cpu. */
[[nodiscard]] ContendingThreads *contending_threads_start(Counters *counters, const CpuList *cpus,
                                                          int main_cpu);
/* Returns why a thread could not start or complete a pass, or MODEL_SKIP_NONE. */
ModelSkip contending_threads_get_failure(const ContendingThreads *threads);
/* Joins and frees the threads. */
void contending_threads_stop(ContendingThreads *threads);

/* The prepare and run callbacks of a Trial whose context is a ContendingThreads. */
void contending_threads_run_pass(void *context);
void increment_contended_counters(void *context, size_t event_count);

#endif
