#include "histogram/layout.h"

#include "bucket.h"
#include "util/units.h"

#include <assert.h>
#include <math.h>

constexpr size_t MAX_TITLE_COLUMNS = 23;

#define DEFINE_NAMED_LAYOUT(name, shift, sub_bits, bucket_count, uses_whole_us) \
    {{#name}, shift, sub_bits, bucket_count, uses_whole_us},

const Layout named_layouts[] = {NAMED_LAYOUTS(DEFINE_NAMED_LAYOUT)};

bool layouts_are_equal(const Layout *a, const Layout *b)
{
    return a->shift == b->shift && a->sub_bits == b->sub_bits &&
           a->bucket_count == b->bucket_count && a->uses_whole_us == b->uses_whole_us &&
           memcmp(a->explicit_edges, b->explicit_edges, sizeof a->explicit_edges) == 0;
}

size_t find_named_layout_index(const Layout *layout)
{
    size_t index = 0;

    while (index < NAMED_LAYOUT_COUNT && !layouts_are_equal(layout, &named_layouts[index]))
        index++;
    return index;
}

Layout layout_create(unsigned shift, unsigned sub_bits, unsigned bucket_count)
{
    assert(shift <= MAX_FLOOR_SHIFT && sub_bits <= MAX_SUB_BITS && bucket_count >= 2);
    Layout layout = {.shift = shift, .sub_bits = sub_bits, .bucket_count = bucket_count};
    const size_t index = find_named_layout_index(&layout);

    if (index < NAMED_LAYOUT_COUNT)
        return named_layouts[index];
    layout.name = format_label("%.0fns,%u", layout_get_floor(&layout), bucket_count);
    if (sub_bits > 0)
        layout.name = format_label("%s,%u", layout.name.text, sub_bits);
    return layout;
}

/* Returns the largest of 1 ns, 1 us, 1 ms and 1 s that does not exceed ns. */
static double select_unit_ns(double ns)
{
    return ns >= NS_PER_S    ? NS_PER_S
           : ns >= NS_PER_MS ? NS_PER_MS
           : ns >= NS_PER_US ? NS_PER_US
                             : 1;
}

Label format_exact_edge(double ns)
{
    const double unit_ns = select_unit_ns(ns);

    return format_label("%.15g%s", ns / unit_ns, get_time_unit_name(unit_ns));
}

Layout layout_create_from_edges(const uint64_t *edges, unsigned edge_count)
{
    assert(edge_count >= 1 && edge_count <= MAX_EXPLICIT_EDGES);
    Layout layout = {.bucket_count = edge_count + 1, .has_explicit_edges = true};
    Message name = {""};

    for (unsigned i = 0; i < edge_count; i++) {
        assert(edges[i] > layout.explicit_edges[i]);
        layout.explicit_edges[i + 1] = edges[i];
        message_append_item(&name, ",", format_exact_edge((double)edges[i]).text);
    }
    layout.name = strlen(name.text) < sizeof(Label)
                      ? format_label("%s", name.text)
                      : format_label("%u edges from %s to %s", edge_count,
                                     format_exact_edge(layout_get_floor(&layout)).text,
                                     format_exact_edge(layout_get_ceiling(&layout)).text);
    return layout;
}

Label layout_format_title(const Layout *layout)
{
    if (layout->has_explicit_edges ? strlen(layout->name.text) <= MAX_TITLE_COLUMNS
                                   : is_named_layout(layout))
        return layout->name;
    return format_label("%s to %s", format_layout_limit(layout_get_floor(layout)).text,
                        format_layout_limit(layout_get_ceiling(layout)).text);
}

Label format_layout_limit(double ns)
{
    const double unit_ns = select_unit_ns(ns);

    if (ns >= 1000 * NS_PER_S)
        return format_time(ns);
    /* With three digits, %g would print 999.5 and above in exponent notation. */
    return format_label("%.*g %s", ns < 999.5 * unit_ns ? 3 : 4, ns / unit_ns,
                        get_time_unit_name(unit_ns));
}

Label layout_format_argument(const Layout *layout)
{
    assert(!layout->has_explicit_edges && !is_named_layout(layout));
    const double unit_ns = select_unit_ns(layout_get_floor(layout));

    return format_label("%.0f%s%s", layout_get_floor(layout) / unit_ns, get_time_unit_name(unit_ns),
                        strchr(layout->name.text, ','));
}

static double get_input_unit_ns(const Layout *layout)
{
    return layout->uses_whole_us ? NS_PER_US : 1;
}

unsigned layout_find_bucket(const Layout *layout, double ns)
{
    const uint64_t value = ns < 0x1p64 ? (uint64_t)(ns / get_input_unit_ns(layout)) : UINT64_MAX;

    if (layout->has_explicit_edges)
        return bucket_binary_search(value, layout->explicit_edges, layout->bucket_count);
    return bucket_log_linear(value, layout->shift, layout->sub_bits, layout->bucket_count);
}

double layout_get_edge(const Layout *layout, unsigned bucket)
{
    if (bucket >= layout->bucket_count)
        return INFINITY;
    if (layout->has_explicit_edges)
        return (double)layout->explicit_edges[bucket];
    return (double)bucket_lower_edge(bucket, layout->shift, layout->sub_bits) *
           get_input_unit_ns(layout);
}
