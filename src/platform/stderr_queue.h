/*
 * Asynchronous output to stderr. A writer thread makes the write calls, so a reader that blocks
 * cannot delay the measuring thread. Call these functions from the main thread only.
 */
#ifndef PLATFORM_STDERR_QUEUE_H
#define PLATFORM_STDERR_QUEUE_H

/* Queues string without blocking. Returns false, and queues nothing, if the queue is full. */
[[nodiscard]] bool stderr_queue_write(const char *string);
/* Returns whether all queued output has been written. */
bool stderr_queue_is_empty(void);
/* Waits until the queue is empty, for at most one second. */
void stderr_queue_flush(void);

#endif
