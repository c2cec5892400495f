#include "report/progress.h"

#include "util/units.h"

#include <string.h>

constexpr int MAX_BAR_WIDTH = 30;
constexpr int MIN_BAR_WIDTH = 10;
constexpr int SUBJECT_COLUMNS = 18;

Label format_progress(int columns, double done_ns, double total_ns, const char *subject)
{
    const double fraction = fmax(fmin(done_ns / total_ns, 0.99), 0);
    const unsigned long remaining_s =
        (unsigned long)fmin(ceil(fmax(total_ns - done_ns, 0) / NS_PER_S), 1e9);
    const Label percent = format_label("%2.0f%%", floor(100 * fraction));
    Label line = format_label("%s  %lu:%02lu:%02lu left", percent.text, remaining_s / 3600,
                              remaining_s / 60 % 60, remaining_s % 60);
    const int free_columns = columns - (int)strlen(line.text);
    const int bar_width = MIN_OF(free_columns - (int)strlen("[] "), MAX_BAR_WIDTH);

    if (free_columns < 0)
        line = percent;
    if (bar_width >= MIN_BAR_WIDTH)
        line = format_label("[%-*.*s] %s", bar_width, (int)(fraction * bar_width),
                            "##############################", line.text);
    if (subject != nullptr && (int)strlen(line.text) + SUBJECT_COLUMNS <= columns)
        line = format_label("%s  %s", line.text, subject);
    return line;
}
