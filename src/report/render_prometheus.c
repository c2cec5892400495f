/*
 * Renders a report of the default run or --check in Prometheus's text exposition format 0.0.4.
 * Every metric is a gauge that describes one run. A value that was not measured has no sample.
 */
#include "build_info.h"
#include "report/render.h"

#include <assert.h>
#include <string.h>

/* The output, and the metric family that append_sample adds to. */
typedef struct {
    Text *text;
    const Report *report;
    const char *name;
    /* The help text, or NULL after the family's HELP and TYPE lines are written. */
    const char *help;
} MetricWriter;

/* A label whose value is NULL or empty is omitted, which Prometheus treats as an empty value. */
typedef struct {
    const char *name;
    const char *value;
} MetricLabel;

static void begin_family(MetricWriter *writer, const char *name, const char *help)
{
    writer->name = name;
    writer->help = help;
}

/* The format defines escapes for backslash, quote and LF. Other control characters become "?". */
static void append_label_value(Text *text, const char *value)
{
    for (const char *end = value + strlen(value); value < end;) {
        const size_t size = get_printable_character_size(value, (size_t)(end - value));

        if (size == 0)
            text_append(text, *value == '\n' ? "\\n" : "?");
        else
            text_append(text, "%s%.*s", *value == '"' || *value == '\\' ? "\\" : "", (int)size,
                        value);
        value += MAX_OF(size, 1U);
    }
}

static void append_sample(MetricWriter *writer, double value, const MetricLabel *labels,
                          size_t label_count)
{
    Text *text = writer->text;
    size_t written_count = 0;

    if (!isfinite(value))
        return;
    if (writer->help != nullptr)
        text_append(text, "# HELP " PROGRAM_NAME "_%s %s\n# TYPE " PROGRAM_NAME "_%s gauge\n",
                    writer->name, writer->help, writer->name);
    writer->help = nullptr;
    text_append(text, PROGRAM_NAME "_%s", writer->name);
    for (size_t i = 0; i < label_count; i++) {
        if (labels[i].value == nullptr || labels[i].value[0] == '\0')
            continue;
        text_append(text, "%s%s=\"", written_count++ == 0 ? "{" : ",", labels[i].name);
        append_label_value(text, labels[i].value);
        text_append(text, "\"");
    }
    /* 13 significant digits preserve the milliseconds of a Unix time. */
    text_append(text, "%s %.13g\n", written_count > 0 ? "}" : "", value);
}

/* Appends a sample with the given MetricLabel initializers, and with the value of --label. */
#define APPEND_SAMPLE(writer, value, ...)                                  \
    do {                                                                   \
        const MetricLabel labels[] = {                                     \
            __VA_ARGS__ __VA_OPT__(, ){"label", (writer)->report->label}}; \
        append_sample(writer, value, labels, ARRAY_LENGTH(labels));        \
    } while (0)

static const char *get_clock_name(const ClockStats *clock)
{
    return clock != nullptr ? clock->name : nullptr;
}

static void append_run_metrics(MetricWriter *writer, const Report *report)
{
    begin_family(writer, "info", "The program's version and mode, and the kernel's clocksource.");
    APPEND_SAMPLE(writer, 1, {"version", BUILD_VERSION}, {"mode", report->mode_name},
                  {"clocksource", report->host.clocksource.text});
    begin_family(writer, "start_time_seconds", "Start of the run, as Unix time.");
    APPEND_SAMPLE(writer, report->started_at_ns / NS_PER_S);
    begin_family(writer, "elapsed_seconds", "Length of the run.");
    APPEND_SAMPLE(writer, report->elapsed_ns / NS_PER_S);
    begin_family(writer, "partial", "1 if a signal interrupted the run.");
    APPEND_SAMPLE(writer, report->is_partial);
    begin_family(writer, "verdict", "1 for the verdict of the run, 0 for the other verdicts.");
    for (int status = CHECK_PASS; status <= CHECK_FAIL; status++)
        APPEND_SAMPLE(writer,
                      strcmp(check_status_names[status], get_verdict_name(&report->findings)) == 0,
                      {"verdict", check_status_names[status]});
}

static void append_check_metrics(MetricWriter *writer, const Checks *checks)
{
    begin_family(writer, "check_status", "1 for the status of the check, 0 for the others.");
    FOR_EACH (check, checks) {
        const Label name = format_check_name(&(Check){.id = check->id});

        for (int status = CHECK_PASS; status <= CHECK_SKIP; status++)
            APPEND_SAMPLE(writer, (int)check->status == status, {"check", name.text},
                          {"clock", get_clock_name(check->clock)},
                          {"finding", get_check_finding_name(check)},
                          {"status", check_status_names[status]});
    }
}

/* Returns whether an earlier finding has the same labels. A series must occur only once. */
static bool is_duplicate_finding(const Findings *findings, const Finding *finding)
{
    for (const Finding *other = findings->items; other < finding; other++)
        if (other->id == finding->id && other->clock == finding->clock &&
            other->severity == finding->severity)
            return true;
    return false;
}

static void append_finding_metrics(MetricWriter *writer, const Findings *findings)
{
    begin_family(writer, "finding", "1 for each finding of the run.");
    FOR_EACH (finding, findings)
        if (!is_duplicate_finding(findings, finding))
            APPEND_SAMPLE(writer, 1, {"finding", get_finding_name(finding)},
                          {"clock", get_clock_name(finding->clock)},
                          {"severity", severity_names[finding->severity]});
}

static double get_cost_seconds(const ClockStats *clock)
{
    return clock->cost_ns.value / NS_PER_S;
}

static double get_cost_stability(const ClockStats *clock)
{
    return is_measured(clock->cost_ns) ? (double)clock->cost_ns.is_stable : NAN;
}

static double get_resolution_seconds(const ClockStats *clock)
{
    return clock_is_usable(clock) ? clock_get_resolution_ns(clock) / NS_PER_S : NAN;
}

static double get_largest_backward_seconds(const ClockStats *clock)
{
    return clock->backward.count > 0 ? clock->backward.largest_ticks * clock->ns_per_tick / NS_PER_S
                                     : NAN;
}

static void append_clock_metrics(MetricWriter *writer, const ClockResults *results)
{
    static const struct {
        const char *name;
        const char *help;
        double (*get_value)(const ClockStats *clock);
    } families[] = {
        {"clock_cost_seconds", "Cost of one read of the clock.", get_cost_seconds},
        {"clock_cost_stable", "0 if the cost is an upper bound from a contended core.",
         get_cost_stability},
        {"clock_resolution_seconds", "Resolution of the clock, or an upper bound on it.",
         get_resolution_seconds},
        {"clock_largest_backward_step_seconds", "Size of the clock's largest backward step.",
         get_largest_backward_seconds},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(families); i++) {
        begin_family(writer, families[i].name, families[i].help);
        FOR_EACH_CLOCK (clock, results)
            APPEND_SAMPLE(writer, families[i].get_value(clock), {"clock", clock->name});
    }
    begin_family(writer, "clock_backward_steps", "Number of backward steps during the run.");
    FOR_EACH_CLOCK (clock, results)
        if (find_sampling_result(results, clock) != nullptr || clock->backward.count > 0)
            APPEND_SAMPLE(writer, (double)clock->backward.count, {"clock", clock->name});
    begin_family(writer, "cross_cpu_skew_bound_seconds",
                 "Upper bound on the clock's offset between any two CPUs.");
    FOR_EACH (result, &results->cross_cpu)
        APPEND_SAMPLE(writer, result->skew_bound_ns / NS_PER_S,
                      {"clock", results->clocks[result->clock_index].name});
}

void render_prometheus(Text *text, const Report *report)
{
    MetricWriter writer = {text, report};

    assert(report->clock_results != nullptr);
    append_run_metrics(&writer, report);
    append_check_metrics(&writer, &report->checks);
    append_finding_metrics(&writer, &report->findings);
    append_clock_metrics(&writer, report->clock_results);
}
