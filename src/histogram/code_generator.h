/*
 * Generates C source for a function named bucket, with a layout's constants. Each result is valid
 * for --candidate, and the caller frees it.
 */
#ifndef HISTOGRAM_CODE_GENERATOR_H
#define HISTOGRAM_CODE_GENERATOR_H

#include "histogram/layout.h"
#include "histogram/tick_scale.h"

typedef enum { CODE_PLAIN, CODE_POSTGRES, CODE_STYLE_COUNT } CodeStyle;

/* The edges of bucket_clz_ticks. */
typedef struct {
    unsigned shift;
    unsigned bucket_count;
} RawTickLayout;

/*
 * The generated function takes nanoseconds or, if scale has a frequency, ticks that it converts to
 * nanoseconds.
 */
[[nodiscard]] char *generate_bucket_code(const Layout *layout, const TickScale *scale,
                                         CodeStyle style);
[[nodiscard]] char *generate_raw_tick_code(RawTickLayout layout, const TickScale *scale,
                                           CodeStyle style);

#endif
