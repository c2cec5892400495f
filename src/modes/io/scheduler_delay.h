/* Distinguishes a slow I/O from one whose thread waited for the CPU. */
#ifndef MODES_IO_SCHEDULER_DELAY_H
#define MODES_IO_SCHEDULER_DELAY_H

#include "modes/io/io_results.h"
#include "platform/scheduler.h"

/*
 * Returns whether the scheduler counts before and after an operation indicate a long wait for the
 * CPU.
 */
bool is_scheduler_delay(SchedulerCounts before, SchedulerCounts after, double operation_ns,
                        IoAccess access);
/*
 * Applies is_scheduler_delay to the operation that just ended, and updates counts. After a short
 * operation it makes no system call, leaves counts unchanged and returns false.
 */
bool detect_scheduler_delay(SchedulerCounts *counts, double operation_ns, IoAccess access);

#endif
