/* The layout recommendation with its text and supporting data, for modes that have latencies. */
#ifndef HISTOGRAM_LAYOUT_ADVICE_H
#define HISTOGRAM_LAYOUT_ADVICE_H

#include "histogram/recommend.h"
#include "util/memory.h"

/* The values of --layout and --max-bytes. */
typedef struct {
    LIST_OF(Layout) layouts; /* The values of --layout, or only the default layout. */
    unsigned max_bytes;
    bool has_max_bytes; /* --max-bytes was given */
} LayoutRequest;

typedef struct {
    const char *source; /* the name of the latencies in JSON */
    const Distribution *latencies;
    SizeBudget budget;
    Recommendation recommendation;
    /*
     * The fits of the given layouts, the layouts that answer names, and the other named layouts, in
     * that order.
     */
    LIST_OF(LayoutFit) fits;
    size_t primary_fit_count; /* The number of fits, excluding the other named layouts. */
    /* The recommended layout, else recommendation.smallest, else the first given layout. */
    Layout layout;
    RebinnedHistogram histogram; /* The latencies, rebinned into layout. */
    Text answer;
} LayoutAdvice;

/* latencies must be non-empty, and must outlive the result. */
[[nodiscard]] LayoutAdvice *layout_advice_create(const char *source, const Distribution *latencies,
                                                 const LayoutRequest *request);
/* layout_advice_free and is_layout_recommended accept NULL as advice. */
void layout_advice_free(LayoutAdvice *advice);
bool is_layout_recommended(const LayoutAdvice *advice, const Layout *layout);
/* Returns a sentence that lists the floors that were rounded, or an empty string. */
Message format_rounded_floors(const LayoutRequest *request);

#endif
