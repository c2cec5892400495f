/* Formats the progress bar that is shown while stderr is a terminal. */
#ifndef REPORT_PROGRESS_H
#define REPORT_PROGRESS_H

#include "util/text.h"

/* Returns the progress bar for a width of columns. subject, such as a clock's name, may be NULL. */
Label format_progress(int columns, double done_ns, double total_ns, const char *subject);

#endif
