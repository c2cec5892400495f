#include "report/layout_report.h"

#include <stdlib.h>

const char *const code_style_keys[] = {"code", "postgres_code"};

static const char *const percentile_names[PERCENTILE_COUNT] = {"p50", "p99", "p999"};

void put_rebinned_histogram(json_t *parent, const RebinnedHistogram *histogram)
{
    json_t *rows = put_array(parent, "histogram");

    for (const RebinnedBucket *bucket = histogram->buckets;
         bucket < histogram->buckets + histogram->count; bucket++) {
        json_t *row = put_object(rows, nullptr);

        put_number(row, "low_ns", bucket->low_ns);
        put_number(row, "high_ns", bucket->high_ns);
        put_count(row, "count", bucket->count);
        put_number(row, "count_share", bucket->count_fraction);
        put_number(row, "time_share", bucket->time_fraction);
    }
}

static void put_percentile_range(json_t *object, const char *name, const Distribution *distribution,
                                 double fraction)
{
    const Bin *bin = find_percentile_bin(distribution, fraction);

    put_range(object, format_label("%s_range_ns", name).text, bin->low_ns, bin->high_ns);
}

void put_distribution(json_t *object, const Distribution *distribution)
{
    put_count(object, "count", distribution->count);
    if (distribution->is_bucketed) {
        put_number(object, "min_ns", NAN);
        put_number(object, "max_ns", NAN);
        put_percentile_range(object, "min", distribution, 0);
        put_percentile_range(object, "max", distribution, 1);
    } else {
        put_count(object, "min_ns", distribution->min_ns);
        put_count(object, "max_ns", distribution->max_ns);
    }
    for (size_t i = 0; i < PERCENTILE_COUNT; i++) {
        put_number(object, format_label("%s_ns", percentile_names[i]).text,
                   compute_percentile_ns(distribution, percentile_fractions[i]));
        if (distribution->is_bucketed)
            put_percentile_range(object, percentile_names[i], distribution,
                                 percentile_fractions[i]);
    }
}

void put_layout(json_t *row, const Layout *layout, bool is_recommended)
{
    put_string(row, "name", layout->name.text);
    put_string(row, "title", layout_format_title(layout).text);
    put_boolean(row, "recommended", is_recommended);
    put_count(row, "buckets", layout->bucket_count);
    put_count(row, "bytes", layout_get_bytes(layout));
    put_count(row, "sub_bits", layout->sub_bits);
    put_number(row, "floor_ns", layout_get_floor(layout));
    if (layout->requested_floor_ns > 0)
        put_number(row, "asked_floor_ns", layout->requested_floor_ns);
    put_number(row, "ceiling_ns", layout_get_ceiling(layout));
}

void put_layout_edges(json_t *row, const Layout *layout)
{
    json_t *edges = put_array(row, "edges_ns");

    for (unsigned i = 1; i < layout->bucket_count; i++)
        put_number(edges, nullptr, layout_get_edge(layout, i));
}

void put_bucket_code(json_t *object, const Layout *layout, const TickScale *scale)
{
    for (CodeStyle style = 0; style < CODE_STYLE_COUNT; style++) {
        char *code = generate_bucket_code(layout, scale, style);

        put_string(object, code_style_keys[style], code);
        free(code);
    }
}

static void put_fit(json_t *row, const LayoutAdvice *advice, const LayoutFit *fit)
{
    put_layout(row, &fit->layout, is_layout_recommended(advice, &fit->layout));
    if (fit->layout.has_explicit_edges)
        put_layout_edges(row, &fit->layout);
    put_string(row, "input", advice->source);
    put_number(row, "first_share", fit->first_bucket_fraction);
    put_number(row, "last_share", fit->last_bucket_fraction);
    put_number(row, "buckets_in_use", fit->used_bucket_count);

    json_t *unbounded = put_array(row, "unbounded");
    for (size_t i = 0; i < PERCENTILE_COUNT; i++) {
        put_number(row, format_label("%s_error", percentile_names[i]).text, fit->errors[i].worst);
        put_number(row, format_label("%s_interpolated_error", percentile_names[i]).text,
                   fit->errors[i].interpolated);
        if (isinf(fit->errors[i].worst))
            put_string(unbounded, nullptr, percentile_names[i]);
    }
}

void put_layout_advice(json_t *root, const LayoutAdvice *advice)
{
    if (advice == nullptr)
        return;
    const Recommendation *result = &advice->recommendation;
    json_t *fits = put_array(root, "layouts");
    json_t *row = put_object(put_array(root, "layout_advice"), nullptr);

    FOR_EACH (fit, &advice->fits)
        put_fit(put_object(fits, nullptr), advice, fit);
    put_string(row, "input", advice->source);
    put_count(row, "max_bytes", advice->budget.bytes);
    put_string(row, "layout", result->layout.name.text);
    put_boolean(row, "has_headroom", result->rating.has_headroom && !result->is_open_ended);
    put_boolean(row, "meets_aims", meets_criteria(&result->rating) && !result->is_open_ended);
    put_string(row, "smallest_layout", result->smallest.name.text);
    put_bucket_code(row, &advice->layout, &(TickScale){});
    put_rebinned_histogram(row, &advice->histogram);
    put_conclusion(root, advice->source, advice->answer.data);
}
