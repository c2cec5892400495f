/* The tables, charts and lists shared by live runs and saved reports, built from row structs. */
#ifndef REPORT_VIEWS_H
#define REPORT_VIEWS_H

#include "histogram/fit.h"
#include "report/document.h"

/* One bucket for each bit length of a 64-bit duration, from 0 to 64. */
constexpr size_t DURATION_BUCKET_COUNT = 65;

typedef struct {
    Label name;
    Label failure;        /* The reason why the clock cannot be read, or an empty string. */
    Estimate cost_ns;     /* The time of one read, or NO_ESTIMATE. */
    Estimate cost_cycles; /* The CPU cycles of one read, or NO_ESTIMATE. */
    double resolution_ns; /* The clock's resolution, or NAN. */
    bool is_resolution_upper_bound;
    bool is_frozen;
    ReadRoute route;
    /*
     * Element i counts the loop durations of bit length i. All elements are 0 if the clock was not
     * sampled.
     */
    double duration_counts[DURATION_BUCKET_COUNT];
} ClockRow;

typedef struct {
    Severity severity;
    Label id;
    Label clock_name; /* The name of the finding's clock; may be empty. */
    Message message;
    Message advice; /* The recommendation; may be empty. */
} FindingRow;

typedef LIST_OF(ClockRow) ClockRows;
typedef LIST_OF(FindingRow) FindingRows;

/* Adds each clock's cost, resolution and route. The table is valid until the next block. */
Table *doc_add_clock_table(Document *doc, const ClockRows *rows);
/* Adds the histograms of loop durations and the bar charts of costs. */
void doc_add_clock_charts(Document *doc, const ClockRows *rows);

/* Adds an empty chart for chart_add_latency_histogram. It is valid until the next block. */
Chart *doc_add_latency_chart(Document *doc, const char *title);
/* Adds two panels: the buckets' fractions of the count, and their fractions of the time. */
void chart_add_latency_histogram(Chart *chart, const char *name, const RebinnedBucket *buckets,
                                 size_t bucket_count);

/* Adds the findings in descending order of severity. */
void doc_add_findings(Document *doc, const FindingRows *rows);

#endif
