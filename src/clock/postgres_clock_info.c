#include "clock/postgres_clock_info.h"

#include <string.h>

/*
 * PostgreSQL's calibration times out after 50 ms. It was observed to converge with a system clock
 * resolution of 4 us, and never with 10 us or more. Both limits allow for 1% of measurement error.
 */
constexpr double MAX_CONVERGING_RESOLUTION_NS = 4040;
constexpr double MIN_FAILING_RESOLUTION_NS = 9900;

/* PostgreSQL determines the TSC frequency only if the CPU has these features. */
static bool has_required_features(const CpuInfo *cpu)
{
    return cpu->has_tsc && cpu->has_rdtscp && cpu->counter_is_invariant;
}

static double predict_calibrated_khz(const ClockResults *results)
{
    const double resolution_ns = clock_get_exact_resolution_ns(get_system_clock(results));

    return has_required_features(&results->cpu) && resolution_ns < MIN_FAILING_RESOLUTION_NS
               ? results->calibration.khz
               : NAN;
}

static double get_tsc_khz(const ClockResults *results)
{
    return has_required_features(&results->cpu) && results->cpu.stated_source != nullptr
               ? results->cpu.stated_khz
               : predict_calibrated_khz(results);
}

/* PostgreSQL decides from CPUID and the clocksource, so it also selects a faulty TSC. */
static bool is_tsc_preferred(const ClockResults *results, Label clocksource)
{
    return !isnan(get_tsc_khz(results)) &&
           (results->cpu.has_tsc_adjust || strcmp(clocksource.text, "tsc") == 0);
}

static const ClockStats *find_unreadable_tsc_clock(const ClockResults *results)
{
    FOR_EACH_CLOCK (clock, results)
        if (clock_has_trait(clock, TRAIT_COUNTER) && clock_has_trait(clock, TRAIT_POSTGRES) &&
            !clock_is_readable(clock))
            return clock;
    return nullptr;
}

static TscStatus get_tsc_status(const ClockResults *results)
{
    if (!results->cpu.has_tsc)
        return TSC_UNSUPPORTED_ARCHITECTURE;
    if (!results->cpu.has_rdtscp)
        return TSC_NO_RDTSCP;
    if (!results->cpu.counter_is_invariant)
        return TSC_NOT_INVARIANT;
    if (find_unreadable_tsc_clock(results) != nullptr)
        return TSC_UNREADABLE;
    return isnan(get_tsc_khz(results)) ? TSC_NO_FREQUENCY : TSC_USABLE;
}

TscChoice predict_postgres_tsc_choice(const ClockResults *results)
{
    TscChoice choice = {.status = get_tsc_status(results),
                        .unreadable_clock = find_unreadable_tsc_clock(results),
                        .khz = get_tsc_khz(results),
                        .frequency_source = results->cpu.stated_source,
                        .calibrated_khz = predict_calibrated_khz(results)};

    if (choice.frequency_source == nullptr && !isnan(choice.khz)) {
        choice.frequency_source = "calibration";
        choice.is_calibration_uncertain =
            clock_get_exact_resolution_ns(get_system_clock(results)) > MAX_CONVERGING_RESOLUTION_NS;
    }
    choice.is_default =
        choice.status == TSC_USABLE && is_tsc_preferred(results, results->clocksource);
    return choice;
}

bool postgres_can_use_clock(const ClockResults *results, const ClockStats *clock)
{
    return clock == get_system_clock(results) ||
           (clock_has_trait(clock, TRAIT_POSTGRES) && get_tsc_status(results) == TSC_USABLE);
}

bool postgres_uses_clock_by_default(const ClockResults *results, const ClockStats *clock)
{
    if (!clock_has_trait(clock, TRAIT_COUNTER))
        return clock == get_system_clock(results);
    return is_tsc_preferred(results, results->clocksource) ||
           is_tsc_preferred(results, results->clocksource_changes.from);
}

bool is_clock_selected(const ClockResults *results, const ClockStats *clock)
{
    const ClockSelection *selection = &results->selection;

    if (selection->includes_all)
        return true;
    return selection->named_clocks != 0 ? (selection->named_clocks & get_clock_bit(clock)) != 0
                                        : postgres_can_use_clock(results, clock);
}
