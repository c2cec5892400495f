#define DEFINES_BUCKET_LOOPS
#include "histogram/bucket_kernels.h"

#include "histogram/bucket_table.h"
#include "util/memory.h"

#include <assert.h>

/* The sub_bits of log_linear if the layout has none: 8 sub-buckets, at most 12.5% error. */
constexpr unsigned DEFAULT_SUB_BITS = 3;
/* A microsecond is about 2^10 ns. */
constexpr unsigned US_BITS = 10;
/* The bit length of a latency is from 0 to 64. */
constexpr unsigned MAX_POWER_OF_TWO_BUCKETS = 65;

#define CONVERT_TICKS(ticks) \
    bucket_convert_ticks(ticks, parameters.conversion->scale, parameters.conversion->max_ticks)

/* Copies the fields that are known only at run time from the parameter given. */
static ALWAYS_INLINE BucketParameters compute_parameters(unsigned shift, unsigned sub_bits,
                                                         unsigned bucket_count, bool uses_whole_us,
                                                         const BucketParameters *given)
{
    const unsigned ns_shift = uses_whole_us ? shift + US_BITS : shift;
    const unsigned power_of_two_count =
        sub_bits > 0 ? ((bucket_count - 1) >> sub_bits) + 1 + sub_bits : bucket_count;

    return (BucketParameters){
        .shift = ns_shift,
        .bucket_count = MIN_OF(power_of_two_count, MAX_POWER_OF_TWO_BUCKETS - ns_shift),
        .us_shift = ns_shift > US_BITS ? ns_shift - US_BITS : 0,
        .tick_shift = given->tick_shift,
        .sub_bits = sub_bits > 0 ? sub_bits : DEFAULT_SUB_BITS,
        .log_linear_bucket_count = sub_bits > 0 ? bucket_count : bucket_count << DEFAULT_SUB_BITS,
        .edge_count = bucket_count,
        .edges = given->edges,
        .conversion = given->conversion,
    };
}

/*
 * Only binary_search implements explicit edges. The other functions use power-of-two edges that
 * cover the same range.
 */
static BucketParameters compute_explicit_parameters(const Layout *layout,
                                                    const BucketParameters *given)
{
    assert(layout->bucket_count >= 2 && layout->bucket_count <= MAX_LAYOUT_BUCKETS);
    const unsigned shift = MIN_OF(bucket_highest_bit(given->edges[1]), MAX_FLOOR_SHIFT);
    const unsigned last_bucket =
        bucket_clz(given->edges[layout->bucket_count - 1], shift, MAX_POWER_OF_TWO_BUCKETS);
    BucketParameters parameters = compute_parameters(shift, 0, last_bucket + 1, false, given);

    parameters.edge_count = layout->bucket_count;
    return parameters;
}

/* Defines the functions for nanoseconds and for ticks. parameters_expression may use given. */
#define DEFINE_KERNELS(name, parameters_expression)                                              \
    static ALWAYS_INLINE BucketParameters get_##name##_parameters(const BucketParameters *given) \
    {                                                                                            \
        return parameters_expression;                                                            \
    }                                                                                            \
    static ALWAYS_INLINE BucketParameters get_##name##_tick_parameters(                          \
        const BucketParameters *given)                                                           \
    {                                                                                            \
        return parameters_expression;                                                            \
    }                                                                                            \
    LIST_NS_IMPLS(DEFINE_IMPL, name)                                                             \
    LIST_TICK_IMPLS(DEFINE_IMPL, name##_tick)

#define DEFINE_NAMED_KERNELS(name, ...) DEFINE_KERNELS(name, compute_parameters(__VA_ARGS__, given))

#define INITIALIZE_IMPL_TABLES(name, ...) \
    {{LIST_NS_IMPLS(INITIALIZE_IMPL, name)}, {LIST_TICK_IMPLS(INITIALIZE_IMPL, name##_tick)}},

NAMED_LAYOUTS(DEFINE_NAMED_KERNELS)
DEFINE_KERNELS(any_layout, *given)

/* An entry for each named layout, then one for all other layouts. */
static const struct {
    BucketImpl ns_impls[MAX_IMPLS];
    BucketImpl tick_impls[MAX_IMPLS];
} impl_tables[] = {NAMED_LAYOUTS(INITIALIZE_IMPL_TABLES) INITIALIZE_IMPL_TABLES(any_layout)};

static_assert(ARRAY_LENGTH(((BucketImpl[]){LIST_TICK_IMPLS(INITIALIZE_IMPL, any_layout_tick)})) <
                  MAX_IMPLS,
              "MAX_IMPLS must include the terminating entry");

static void copy_impls(BucketKernels *kernels, const BucketImpl *impls)
{
    kernels->impl_count = 0;
    for (const BucketImpl *impl = impls; impl->name != nullptr; impl++)
        if (impl->role != ROLE_NEEDS_LZCNT || kernels->has_lzcnt)
            kernels->impls[kernels->impl_count++] = *impl;
}

BucketKernels *bucket_kernels_create(const Layout *layout, TickScale scale, const CpuInfo *cpu)
{
    BucketKernels *kernels = allocate_zeroed(1, sizeof *kernels);
    const size_t table_index = find_named_layout_index(layout);
    const BucketParameters given = {.edges = kernels->edges,
                                    .conversion = &kernels->scale.conversion};

    kernels->layout = *layout;
    kernels->scale = scale;
    kernels->has_constant_parameters = table_index < NAMED_LAYOUT_COUNT;
    kernels->has_lzcnt = cpu->has_lzcnt;
    copy_impls(kernels, has_tick_input(&scale) ? impl_tables[table_index].tick_impls
                                               : impl_tables[table_index].ns_impls);
    for (unsigned i = 0; i < layout->bucket_count; i++)
        kernels->edges[i] = (uint64_t)layout_get_edge(layout, i);
    kernels->parameters =
        layout->has_explicit_edges
            ? compute_explicit_parameters(layout, &given)
            : compute_parameters(layout->shift, layout->sub_bits, layout->bucket_count,
                                 layout->uses_whole_us, &given);
    if (has_tick_input(&scale))
        kernels->parameters.tick_shift = select_tick_shift(&scale, kernels->parameters.shift);
    return kernels;
}

void bucket_kernels_use_module(BucketKernels *kernels, const BucketModule *module)
{
    copy_impls(kernels, module->impls);
    kernels->has_constant_parameters = true;
}

BucketImpl *bucket_kernels_find_impl(BucketKernels *kernels, const char *name)
{
    for (size_t i = 0; i < kernels->impl_count; i++)
        if (strcmp(kernels->impls[i].name, name) == 0)
            return &kernels->impls[i];
    return nullptr;
}

static ImplReference get_layout_reference(const Layout *layout)
{
    return layout->has_explicit_edges ? REFERENCE_LAYOUT
           : layout->uses_whole_us    ? REFERENCE_MICROSECONDS
           : layout->sub_bits > 0     ? REFERENCE_LOG_LINEAR
                                      : REFERENCE_POWERS_OF_TWO;
}

bool impl_matches_layout(const BucketImpl *impl, const Layout *layout)
{
    return impl->reference == get_layout_reference(layout) || impl->reference == REFERENCE_LAYOUT;
}

const char *get_default_impl_name(const Layout *layout)
{
    const BucketImpl *impl = impl_tables->ns_impls;

    while (impl->reference != get_layout_reference(layout))
        impl++;
    return impl->name;
}

ImplRole get_impl_role(const char *name)
{
    for (const BucketImpl *impl = impl_tables->tick_impls; impl->name != nullptr; impl++)
        if (strcmp(impl->name, name) == 0)
            return impl->role;
    /* impl_tables omits lzcnt except on x86-64, but a saved report may contain it. */
    return strcmp(name, "lzcnt") == 0 ? ROLE_NEEDS_LZCNT : ROLE_PORTABLE;
}
