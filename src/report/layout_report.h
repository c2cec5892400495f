/* Writes layout advice and distributions, for the modes that have latencies. */
#ifndef REPORT_LAYOUT_REPORT_H
#define REPORT_LAYOUT_REPORT_H

#include "histogram/code_generator.h"
#include "histogram/layout_advice.h"
#include "report/json_writer.h"

/* The heading prefix and the JSON key of each CodeStyle. */
extern const char *const code_style_titles[CODE_STYLE_COUNT];
extern const char *const code_style_keys[CODE_STYLE_COUNT];

/* Each function with an advice parameter adds nothing if advice is NULL. */

/* Adds the recommendation as one paragraph. */
void doc_add_layout_advice(Document *doc, const LayoutAdvice *advice);
/* Calls doc_add_layout_fits, then doc_add_bucket_code for the layout that the advice names. */
void doc_add_layout_details(Document *doc, const LayoutAdvice *advice);
/*
 * Adds a table and a chart of the layout fits. The other named layouts and the histogram are added
 * with Block.is_detail set.
 */
void doc_add_layout_fits(Document *doc, const LayoutAdvice *advice);
void doc_add_bucket_code(Document *doc, const Layout *layout);
void doc_add_rebinned_histogram(Document *doc, const RebinnedHistogram *histogram);

void put_layout_advice(json_t *root, const LayoutAdvice *advice);
/* Writes the keys of a layouts[] row that do not depend on the latencies. */
void put_layout(json_t *row, const Layout *layout, bool is_recommended);
void put_layout_edges(json_t *row, const Layout *layout);
void put_bucket_code(json_t *object, const Layout *layout, const TickScale *scale);
void put_rebinned_histogram(json_t *parent, const RebinnedHistogram *histogram);
void put_distribution(json_t *object, const Distribution *distribution);

#endif
