/* Single clock readings for timestamps. They need no ClockContext, and handle a read that traps. */
#ifndef CLOCK_TIMESTAMP_H
#define CLOCK_TIMESTAMP_H

/* Returns the wall clock's time since 1970-01-01 UTC, or NAN if it cannot be read. */
double read_unix_time_ns(void);
/* Returns the system clock's time since an arbitrary origin, or NAN if it cannot be read. */
double read_system_time_ns(void);

#endif
