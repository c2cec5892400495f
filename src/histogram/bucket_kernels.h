/* Every built-in bucket function, compiled into its timed loops for one layout and input unit. */
#ifndef HISTOGRAM_BUCKET_KERNELS_H
#define HISTOGRAM_BUCKET_KERNELS_H

#include "histogram/layout.h"
#include "histogram/tick_scale.h"
#include "platform/cpu.h"

/* The field parameters points into this struct, so the struct must not be copied. */
typedef struct {
    Layout layout;
    TickScale scale;
    /* The functions that this CPU supports; index 0 is the baseline. */
    BucketImpl impls[MAX_IMPLS];
    size_t impl_count;
    bool has_lzcnt;
    /* The functions use compile-time constants instead of the field parameters. */
    bool has_constant_parameters;
    BucketParameters parameters;
    uint64_t edges[MAX_LAYOUT_BUCKETS];
} BucketKernels;

/* Creates kernels with the functions compiled into this program. The caller frees the result. */
[[nodiscard]] BucketKernels *bucket_kernels_create(const Layout *layout, TickScale scale,
                                                   const CpuInfo *cpu);
/* Replaces the functions with those of a module that was compiled for the same parameters. */
void bucket_kernels_use_module(BucketKernels *kernels, const BucketModule *module);
/* Returns the function with the given name, or NULL if there is none. */
BucketImpl *bucket_kernels_find_impl(BucketKernels *kernels, const char *name);

/* Returns whether impl maps every latency to the same bucket as layout. */
bool impl_matches_layout(const BucketImpl *impl, const Layout *layout);
/* Returns the name of the default function for layout, which the generated code uses. */
const char *get_default_impl_name(const Layout *layout);
/* Returns the role of the named function, or ROLE_PORTABLE if name is unknown. */
ImplRole get_impl_role(const char *name);

#endif
