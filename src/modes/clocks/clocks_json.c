/* Writes the JSON keys of the default run and --check. */
#include "modes/clocks/clocks_report.h"
#include "report/instrumentation_json.h"
#include "report/measurement_format.h"

static void put_durations(json_t *row, const DurationHistogram *durations, double cutoff_percent)
{
    json_t *histogram = put_array(row, "histogram");
    json_t *exact = put_array(row, "durations");
    const size_t cutoff_index = durations_find_cutoff_index(durations, cutoff_percent);

    for (size_t i = 0; i < durations_count_used_buckets(durations); i++) {
        json_t *bucket = put_object(histogram, nullptr);

        put_count(bucket, "max_ns", (UINT64_C(1) << i) - 1);
        put_count(bucket, "count", durations->by_bit_length[i]);
    }
    for (size_t ns = 0; ns < cutoff_index; ns++) {
        if (durations->exact[ns] > 0) {
            json_t *duration = put_object(exact, nullptr);

            put_count(duration, "ns", ns);
            put_count(duration, "count", durations->exact[ns]);
        }
    }
    if (durations->total_count > 0) {
        put_count(row, "largest_ns", durations->largest_ns);
        put_count(row, "largest_count", durations->largest_count);
    }
}

static void put_backward_steps(json_t *row, const ClockStats *clock)
{
    const BackwardSteps *backward = &clock->backward;

    put_count(row, "backward_count", backward->count);
    if (backward->count == 0)
        return;
    put_count(row, "glitch_count", backward->glitch_count);
    put_number(row, "largest_backward_ns", backward->largest_ticks * clock->ns_per_tick);

    json_t *steps = put_array(row, "first_backward_steps");
    for (size_t i = 0; i < MIN_OF(backward->count, (uint64_t)MAX_RECORDED_BACKWARD_STEPS); i++) {
        json_t *step = put_object(steps, nullptr);

        put_number(step, "size_ns", backward->first[i].ticks * clock->ns_per_tick);
        put_number(step, "at_ns", backward->first[i].at_ns);
        put_number(step, "cpu", backward->first[i].cpu >= 0 ? (double)backward->first[i].cpu : NAN);
    }
}

static void put_clock(json_t *row, const Options *options, const Report *report,
                      const ClockStats *clock)
{
    static const char *const route_names[] = {nullptr, "instruction", "vdso", "syscall"};
    const SamplingResult *sampling = find_sampling_result(report->clock_results, clock);

    put_string(row, "name", clock->name);
    put_string(row, "call", clock->call);
    put_boolean(row, "available", clock_is_readable(clock));
    put_string(row, "reason", format_clock_failure(clock).text);
    put_cost(row, "cost_", clock->cost_ns, &report->core);
    put_number(row, "resolution_ns", clock_is_usable(clock) ? clock_get_resolution_ns(clock) : NAN);
    if (clock_is_usable(clock))
        put_boolean(row, "resolution_is_upper_bound", !clock_has_exact_resolution(clock));
    put_string(row, "read_by", route_names[clock->route]);
    put_number(row, "rate_ppm", clock->rate.ppm);
    put_number(row, "rate_uncertainty_ppm", clock->rate.uncertainty_ppm);
    if (sampling != nullptr || clock->backward.count > 0)
        put_backward_steps(row, clock);
    if (sampling == nullptr)
        return;
    put_count(row, "reads", sampling->durations.total_count);
    put_number(row, "watched_ns", sampling->elapsed_ns);
    put_number(row, "loop_ns", sampling->loop_ns);
    put_number(row, "average_loop_ns", sampling->average_loop_ns);
    put_number(row, "lost_share", sampling->preempted_fraction);
    put_durations(row, &sampling->durations, options->cutoff_percent);
}

static void put_counter(json_t *root, const ClockResults *results)
{
    if (!results->cpu.has_tsc && get_counter_clock(results) == nullptr)
        return;
    json_t *object = put_object(root, results->cpu.has_tsc ? "tsc" : "counter");

    put_number(object, "calibrated_khz", results->calibration.khz);
    put_number(object, "uncertainty_khz", results->calibration.uncertainty_khz);
    put_number(object, "calibration_ns", results->calibration.duration_ns);
    put_number(object, "stated_khz", results->cpu.stated_khz);
    put_string(object, "stated_source", results->cpu.stated_source);
    if (!results->cpu.has_tsc)
        return;
    const TscChoice tsc = predict_postgres_tsc_choice(results);

    put_boolean(object, "usable", tsc.status == TSC_USABLE);
    put_string(object, "reason", format_tsc_status(&tsc).text);
    put_number(object, "in_use_khz", tsc.status == TSC_USABLE ? tsc.khz : NAN);
    put_string(object, "frequency_source", tsc.frequency_source);
    put_boolean(object, "used_by_default", tsc.is_default);
}

static void put_cross_cpu(json_t *row, const ClockResults *results, const CrossCpuResult *result)
{
    static const char *const status_names[] = {"skip", "pass", "fail"};

    put_string(row, "clock", results->clocks[result->clock_index].name);
    put_string(row, "status", status_names[result->status]);
    put_string(row, "reason",
               result->status == CROSS_CPU_SKIP ? format_cross_cpu_skip(result).text : nullptr);
    put_number(row, "skew_bound_ns", result->skew_bound_ns);

    json_t *cpus = put_array(row, "cpus");
    for (size_t i = 0; i < result->tested_cpus.count; i++)
        put_number(cpus, nullptr, result->tested_cpus.numbers[i]);
    if (result->status == CROSS_CPU_FAIL) {
        put_range(row, "pair", result->tested_cpus.numbers[0], result->worst_offset.cpu);
        put_range(row, "offset_ns", result->worst_offset.low_ns, result->worst_offset.high_ns);
    }
}

static void put_clock_results(const Options *options, const Report *report, json_t *root)
{
    const ClockResults *results = report->clock_results;
    const ClockStats *reference = get_clock(results, results->rate_reference_index);

    put_number(root, "duration_ns", results->selection.duration_ns);
    put_number(root, "per_loop_ns", get_per_loop_ns(results));
    put_string(root, "rate_reference", reference != nullptr ? reference->name : nullptr);
    put_boolean(root, "rate_reference_is_independent", has_independent_reference(results));

    put_number(root, "rtc_rate_ppm", get_rtc_rate(results).ppm);
    put_number(root, "rtc_rate_uncertainty_ppm", get_rtc_rate(results).uncertainty_ppm);
    if (results->visited_cpu_count > 0)
        put_count(root, "cpus_visited", results->visited_cpu_count);

    json_t *rows = put_array(root, "clocks");
    FOR_EACH_CLOCK (clock, results)
        put_clock(put_object(rows, nullptr), options, report, clock);
    put_counter(root, results);

    json_t *cross_cpu_rows = put_array(root, "cross_cpu");
    FOR_EACH (result, &results->cross_cpu)
        put_cross_cpu(put_object(cross_cpu_rows, nullptr), results, result);
}

void write_default_json(const void *result, const Options *options, const Report *report,
                        json_t *root)
{
    const ClockModeResults *results = result;

    put_clock_results(options, report, root);
    for (const AdviceTopic *topic = advice_topics; topic->name != nullptr; topic++)
        put_conclusion(root, topic->name, topic->get_advice(results->models, report).text);
    if (results->models != nullptr)
        put_instrumentation(root, results->models, &report->core, options->rate);
}

void write_check_json(const void *, const Options *options, const Report *report, json_t *root)
{
    put_clock_results(options, report, root);
    put_conclusion(root, "clocks", summarize_checks(report).text);
}
