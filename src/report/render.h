/* The renderers, each of which appends a report in one output format to text. They do no I/O. */
#ifndef REPORT_RENDER_H
#define REPORT_RENDER_H

#include "report/report.h"

typedef struct {
    bool shows_bars;
    bool uses_colour;
    bool is_verbose;
    /* Whether the text is a TAP comment, which omits the table of all checks. */
    bool is_tap_comment;
} TextStyle;

void render_text(Text *text, const Document *doc, TextStyle style);
void render_html(Text *text, const Document *doc, const Report *report);
void render_tap(Text *text, const Document *doc, const Report *report, bool is_verbose);
/* Requires report->clock_results. */
void render_prometheus(Text *text, const Report *report);

#endif
