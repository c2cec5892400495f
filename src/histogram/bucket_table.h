/*
 * The built-in functions: IMPL(layout, name, role, reference, attributes, expression). expression
 * may use the variables input and parameters. The first function with each reference is the default
 * for layouts of that kind. This file is C11, because it is also compiled at run time.
 */
#ifndef HISTOGRAM_BUCKET_TABLE_H
#define HISTOGRAM_BUCKET_TABLE_H

#include "bucket.h"

/* clang-format off */
#define LIST_POWER_OF_TWO_IMPL(IMPL, layout, name, role, attributes, function, ns) \
    IMPL(layout, name, role, REFERENCE_POWERS_OF_TWO, attributes, \
         function(ns, parameters.shift, parameters.bucket_count))

#define LIST_PORTABLE_IMPL(IMPL, layout, name, ns) \
    LIST_POWER_OF_TWO_IMPL(IMPL, layout, name, ROLE_PORTABLE, , bucket_##name, ns)

#ifdef BUCKET_HAS_LZCNT
#define LIST_LZCNT_IMPL(IMPL, layout, ns) \
    LIST_POWER_OF_TWO_IMPL(IMPL, layout, lzcnt, ROLE_NEEDS_LZCNT, BUCKET_LZCNT_TARGET, \
                           bucket_lzcnt, ns)
#else
#define LIST_LZCNT_IMPL(IMPL, layout, ns)
#endif

/* ns is the expression that converts input to nanoseconds. */
#define LIST_COMMON_IMPLS(IMPL, layout, ns) \
    IMPL(layout, baseline, ROLE_BASELINE, REFERENCE_NONE, , (unsigned)input) \
    LIST_PORTABLE_IMPL(IMPL, layout, clz, ns) \
    LIST_POWER_OF_TWO_IMPL(IMPL, layout, control, ROLE_CONTROL, , bucket_clz, ns) \
    LIST_PORTABLE_IMPL(IMPL, layout, leftmost_one_pos, ns) \
    LIST_PORTABLE_IMPL(IMPL, layout, leftmost_one_pos_guarded, ns) \
    LIST_PORTABLE_IMPL(IMPL, layout, shift_loop, ns) \
    LIST_PORTABLE_IMPL(IMPL, layout, shift_loop_plain, ns) \
    LIST_PORTABLE_IMPL(IMPL, layout, byte_table, ns) \
    LIST_LZCNT_IMPL(IMPL, layout, ns) \
    LIST_PORTABLE_IMPL(IMPL, layout, float_exponent, ns) \
    IMPL(layout, binary_search, ROLE_PORTABLE, REFERENCE_LAYOUT, , \
         bucket_binary_search(ns, parameters.edges, parameters.edge_count)) \
    IMPL(layout, clz_us, ROLE_OTHER_EDGES, REFERENCE_MICROSECONDS, , \
         bucket_clz_us(ns, parameters.us_shift, parameters.bucket_count)) \
    IMPL(layout, log_linear, ROLE_OTHER_EDGES, REFERENCE_LOG_LINEAR, , \
         bucket_log_linear(ns, parameters.shift, parameters.sub_bits, \
                           parameters.log_linear_bucket_count))

#define LIST_NS_IMPLS(IMPL, layout) LIST_COMMON_IMPLS(IMPL, layout, input)

/* The including file defines CONVERT_TICKS(ticks). */
#define LIST_TICK_IMPLS(IMPL, layout) \
    LIST_COMMON_IMPLS(IMPL, layout, CONVERT_TICKS(input)) \
    IMPL(layout, clz_ticks, ROLE_OTHER_EDGES, REFERENCE_RAW_TICKS, , \
         bucket_clz_ticks(input, parameters.tick_shift, parameters.bucket_count))
/* clang-format on */

#endif
