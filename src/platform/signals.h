/* Handles termination signals, status requests, and the faults of a forbidden clock read. */
#ifndef PLATFORM_SIGNALS_H
#define PLATFORM_SIGNALS_H

/*
 * Installs the signal handlers, and ignores SIGPIPE and SIGXFSZ so that writes return errors. Call
 * this function once, before any clock is read.
 */
void install_signal_handlers(void);

/* Returns whether SIGINT, SIGTERM or SIGHUP was received. An inherited SIG_IGN is preserved. */
bool is_interrupted(void);
/* Returns whether SIGUSR1 or SIGINFO was received since the last call. */
bool take_status_request(void);
/* Terminates the process by the received signal. Requires is_interrupted(). */
[[noreturn]] void exit_by_interrupt_signal(void);

/*
 * Calls work(context). Returns NULL, or the name of the fault that aborted it. Makes no system
 * call.
 *
 * Only a fault in a clock read is caught; any other fault still terminates the process. To
 * distinguish them, the handler calls reread(context), which must repeat only the clock reads of
 * work, and catches the fault if that also faults. reread is NULL if work only reads a clock.
 */
const char *run_with_fault_handler(void (*work)(void *), void (*reread)(void *), void *context);

#endif
