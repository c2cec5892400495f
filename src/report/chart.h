/* The data of a chart in a document, and its SVG renderer. */
#ifndef REPORT_CHART_H
#define REPORT_CHART_H

#include "util/memory.h"
#include "util/statistics.h"
#include "util/text.h"

#include <stdint.h>

typedef enum : uint8_t {
    CHART_BARS,              /* A horizontal bar for each time, with its range. */
    CHART_HISTOGRAMS,        /* A panel for each series, all with the same logarithmic time axis. */
    CHART_PAIRED_HISTOGRAMS, /* The panels of CHART_HISTOGRAMS, two in each row. */
} ChartKind;

typedef struct {
    Label name;
    Estimate ns; /* ns.low and ns.high are NAN if there is no range. */
    /* Whether the bar has the best time, or does not differ significantly from the best time. */
    bool is_best;
    Label note; /* An annotation such as "tie" or "1.9x"; may be empty. */
} ChartBar;

/* A bin that covers [low_ns, high_ns). low_ns may be 0, and high_ns may be INFINITY. */
typedef struct {
    double low_ns;
    double high_ns;
    double fraction;
} ChartBin;

typedef struct {
    Label name;
    LIST_OF(ChartBin) bins;
    LIST_OF(double) edges_ns; /* The bucket edges, drawn over the bins; may be empty. */
} ChartSeries;

typedef struct {
    ChartKind kind;
    /* Whether the vertical axis is logarithmic, which makes the distribution tails visible. */
    bool has_log_fractions;
    LIST_OF(ChartBar) bars;
    LIST_OF(ChartSeries) series;
} Chart;

/* Appends one or more svg elements, each of which is also a valid standalone SVG file. */
void render_chart(Text *text, const Chart *chart, const char *title);

#endif
