#include "histogram/layout_advice.h"

#include "util/units.h"

#include <inttypes.h>
#include <stdlib.h>

constexpr size_t MAX_LISTED_FLOORS = 4;

static Message describe_layout(const Layout *layout)
{
    if (layout->has_explicit_edges || is_named_layout(layout))
        return format_message("%s (%u bytes)", layout_format_title(layout).text,
                              layout_get_bytes(layout));
    return format_message("%u buckets from %s%s (--layout=%s, %u bytes)", layout->bucket_count,
                          layout_format_title(layout).text,
                          layout->sub_bits > 0
                              ? format_label(", %u per power of two", 1U << layout->sub_bits).text
                              : "",
                          layout_format_argument(layout).text, layout_get_bytes(layout));
}

/* Returns a verb phrase for the criteria that layout does not meet, or an empty string. */
static Message describe_unmet_criteria(const LayoutAdvice *advice, const Layout *layout,
                                       const LayoutRating *rating)
{
    const Recommendation *result = &advice->recommendation;
    const Label ceiling = format_layout_limit(layout_get_ceiling(layout));
    Message text = {""};

    if (!rating->is_safe)
        text = format_message(
            "has a ceiling of %s (the latencies %sreach %s%s)", ceiling.text,
            advice->latencies->is_bucketed && !result->is_open_ended ? "may " : "",
            format_layout_limit(result->max_ns).text, result->is_open_ended ? " or more" : "");
    else if (!rating->has_headroom)
        text = format_message("has a ceiling of %s (the target is %s, for stalls)", ceiling.text,
                              format_layout_limit(result->headroom_ceiling_ns).text);
    if (rating->unresolved_fraction > MAX_UNRESOLVED_FRACTION)
        message_append_item(
            &text, " and ",
            format_label("puts %s%s in its first bucket (the target is %.0f%% at most)",
                         advice->latencies->is_bucketed ? "up to " : "",
                         format_percent(rating->unresolved_fraction).text,
                         100 * MAX_UNRESOLVED_FRACTION)
                .text);
    return text;
}

/* Returns a verb phrase for the reason why first_layout is not recommended. */
static Message describe_rejection(const LayoutAdvice *advice, const Layout *first_layout)
{
    const LayoutRating *rating = &advice->recommendation.first_rating;
    const Message unmet_criteria = describe_unmet_criteria(advice, first_layout, rating);

    if (rating->is_safe && layout_get_bytes(first_layout) > advice->budget.bytes &&
        !advice->budget.exempts_first_layout)
        return format_message("%stakes %u bytes, and --max-bytes is %u",
                              meets_criteria(rating) ? "fits these latencies, but " : "",
                              layout_get_bytes(first_layout), advice->budget.bytes);
    return unmet_criteria.text[0] != '\0' ? unmet_criteria
                                          : format_message("has buckets over twice as wide");
}

static void append_unmet_criteria(Text *text, const LayoutAdvice *advice,
                                  const Layout *first_layout)
{
    const Recommendation *result = &advice->recommendation;

    if (result->layout.bucket_count > 0)
        text_append(text, " %s it %s.",
                    is_layout_recommended(advice, first_layout) ? "But" : "Even so,",
                    describe_unmet_criteria(advice, &result->layout, &result->rating).text);
    if (result->smallest.bucket_count > 0)
        text_append(text, " The smallest layout that meets every target is %s.",
                    describe_layout(&result->smallest).text);
    else if (advice->latencies->is_bucketed)
        text_append(text, " The input does not show how low the floor must be.");
}

static void append_answer(Text *text, const LayoutAdvice *advice, const Layout *first_layout)
{
    const Recommendation *result = &advice->recommendation;
    const bool is_sufficient = meets_criteria(&result->rating);
    const Message reason =
        format_message("The layout %s %s.", layout_format_title(first_layout).text,
                       describe_rejection(advice, first_layout).text);

    if (is_layout_recommended(advice, first_layout))
        text_append(text, "Keep the layout %s: none within %u bytes is clearly better.",
                    layout_format_title(first_layout).text, advice->budget.bytes);
    else if (result->layout.bucket_count == 0)
        text_append(text,
                    "%s No layout within %u bytes has both a high enough ceiling and a low enough "
                    "floor.",
                    reason.text, advice->budget.bytes);
    else if (is_sufficient)
        text_append(text, "Use %s. %s", describe_layout(&result->layout).text, reason.text);
    else
        text_append(text, "%s The best that fits is %s.", reason.text,
                    describe_layout(&result->layout).text);
    if (!is_sufficient)
        append_unmet_criteria(text, advice, first_layout);
    if (result->is_open_ended)
        text_append(text,
                    " The input's last range, from %s, is unbounded, so any ceiling may be too "
                    "low.",
                    format_layout_limit(result->max_ns).text);
    else if (advice->latencies->is_bucketed)
        text_append(text, " The input is in buckets, so finer ones cannot be evaluated.");
    else if (is_sufficient && layout_get_ceiling(&result->layout) < NS_PER_S)
        text_append(text, " The last bucket cannot distinguish a stall of seconds from %s.",
                    format_layout_limit(layout_get_ceiling(&result->layout)).text);
}

Message format_rounded_floors(const LayoutRequest *request)
{
    Message list = {""};
    size_t count = 0;

    FOR_EACH (layout, &request->layouts) {
        const Layout *first_match = request->layouts.items;

        while (first_match->requested_floor_ns != layout->requested_floor_ns)
            first_match++;
        if (layout->requested_floor_ns > 0 && layout == first_match && count++ < MAX_LISTED_FLOORS)
            message_append_item(&list, ", ",
                                format_label("%s to %s",
                                             format_edge(layout->requested_floor_ns).text,
                                             format_edge(layout_get_floor(layout)).text)
                                    .text);
    }
    if (count > MAX_LISTED_FLOORS)
        message_append(&list, ", and %zu more", count - MAX_LISTED_FLOORS);
    if (count == 0)
        return list;
    return format_message("The floor was rounded to a power of two of nanoseconds: %s.", list.text);
}

/* Appends the fit of layout to advice->fits, unless layout is a duplicate or has no buckets. */
static void add_fit(LayoutAdvice *advice, const Layout *layout)
{
    FOR_EACH (fit, &advice->fits)
        if (layouts_are_equal(&fit->layout, layout))
            return;
    if (layout->bucket_count > 0)
        *LIST_APPEND(&advice->fits) = fit_layout(layout, advice->latencies);
}

LayoutAdvice *layout_advice_create(const char *source, const Distribution *latencies,
                                   const LayoutRequest *request)
{
    LayoutAdvice *advice = allocate_zeroed(1, sizeof *advice);
    const Recommendation *result = &advice->recommendation;
    const Layout *given = request->layouts.items;
    const Message rounded_floors = format_rounded_floors(request);

    advice->source = source;
    advice->latencies = latencies;
    advice->budget = (SizeBudget){request->max_bytes, !request->has_max_bytes};
    advice->recommendation =
        recommend_layout(latencies, given, request->layouts.count, advice->budget);
    FOR_EACH (layout, &request->layouts)
        add_fit(advice, layout);
    add_fit(advice, &result->layout);
    if (!meets_criteria(&result->rating))
        add_fit(advice, &result->smallest);
    advice->primary_fit_count = advice->fits.count;
    for (size_t i = 0; i < NAMED_LAYOUT_COUNT; i++)
        add_fit(advice, &named_layouts[i]);

    advice->layout = result->layout.bucket_count > 0     ? result->layout
                     : result->smallest.bucket_count > 0 ? result->smallest
                                                         : *given;
    advice->histogram = rebin_distribution(&advice->layout, latencies);
    if (latencies->count >= MIN_LATENCIES_FOR_ADVICE)
        append_answer(&advice->answer, advice, given);
    else
        text_append(&advice->answer,
                    "No layout advice: it requires at least %u latencies, and the input has "
                    "%" PRIu64 ".",
                    MIN_LATENCIES_FOR_ADVICE, latencies->count);
    if (rounded_floors.text[0] != '\0')
        text_append(&advice->answer, " %s", rounded_floors.text);
    return advice;
}

bool is_layout_recommended(const LayoutAdvice *advice, const Layout *layout)
{
    return advice != nullptr && layouts_are_equal(layout, &advice->recommendation.layout);
}

void layout_advice_free(LayoutAdvice *advice)
{
    if (advice == nullptr)
        return;
    free(advice->fits.items);
    free(advice->histogram.buckets);
    free(advice->answer.data);
    free(advice);
}
