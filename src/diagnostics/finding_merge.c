/* Merges the findings of clocks that share a source, because they have a single cause. */
#include "diagnostics/shared_rules.h"

#include <string.h>

constexpr int MAX_LISTED_NAMES = 3;

/*
 * Returns the priority of finding; a merge keeps the finding with the higher priority. Each term
 * exceeds the sum of the later terms.
 */
static int get_merge_priority(const ClockResults *results, const Finding *finding)
{
    const ClockStats *clock = finding->clock;
    const bool is_compared =
        clock == get_counter_clock(results) || clock_has_trait(clock, TRAIT_REFERENCE);

    return 8 * (int)finding->severity + 4 * (clock == get_system_clock(results)) +
           2 * is_clock_named(results, clock) + is_compared;
}

static bool has_same_cause(const Finding *one, const Finding *other)
{
    /* Each instruction that reads the counter can be missing or forbidden independently. */
    return one->id == other->id && one->clock != nullptr && other->clock != nullptr &&
           one->clock != other->clock &&
           clock_has_trait(one->clock, TRAIT_COUNTER) ==
               clock_has_trait(other->clock, TRAIT_COUNTER) &&
           !(one->id == FINDING_unavailable && clock_has_trait(one->clock, TRAIT_COUNTER));
}

static void append_other_clocks(const ClockResults *results, Finding *finding)
{
    Message names = {""};
    int count = 0;

    FOR_EACH_CLOCK (clock, results)
        if ((finding->other_clocks & get_clock_bit(clock)) && count++ < MAX_LISTED_NAMES)
            message_append_item(&names, ", ", clock->name);
    if (count > MAX_LISTED_NAMES)
        names = format_message("%d other clocks", count);
    message_append(&finding->message, " Also seen on %s, from the same source.", names.text);
}

void merge_findings_by_source(const ClockResults *results, Findings *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        Finding *primary = &findings->items[i];
        bool has_merged = false;

        for (size_t j = findings->count - 1; j > i; j--) {
            Finding *other = &findings->items[j];

            if (!has_same_cause(primary, other))
                continue;
            const bool is_other_primary =
                get_merge_priority(results, other) > get_merge_priority(results, primary);
            const Finding secondary = is_other_primary ? *primary : *other;
            /* A clock that --clock names keeps its own finding. */
            if (is_clock_named(results, secondary.clock))
                continue;
            if (is_other_primary)
                *primary = *other;
            primary->other_clocks |= secondary.other_clocks | get_clock_bit(secondary.clock);
            memmove(other, other + 1, (--findings->count - j) * sizeof *other);
            has_merged = true;
        }
        if (has_merged)
            append_other_clocks(results, primary);
    }
}
