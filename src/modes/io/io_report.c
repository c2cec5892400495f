#include "modes/io/io_report.h"
#include "report/measurement_format.h"
#include "report/views.h"
#include "util/units.h"

#include <inttypes.h>

const char *get_io_skip_text(const WorkloadResult *result)
{
    static const char *const texts[] = {
        [IO_SKIP_NO_READAHEAD_CONTROL] = "this system cannot turn readahead off for one file",
        [IO_SKIP_NO_DIRECT_IO] = "no direct I/O on this file system",
        [IO_SKIP_INTERRUPTED] = "interrupted",
        [IO_SKIP_ALL_PREEMPTED] = "every operation waited for the CPU",
        [IO_SKIP_CLOCK_FAILURE] = "the clock could not time it",
        [IO_SKIP_COARSE_CLOCK] = "the system clock's resolution is too coarse for it",
        [IO_SKIP_NOT_COLD] = "not shown to be cold",
    };

    return texts[result->skip_reason];
}

/*
 * The median is exact, and other percentiles are accurate to 0.2%. Returns NAN if the latency count
 * is too low for fraction.
 */
static double get_reported_percentile_ns(const WorkloadResult *result, double fraction)
{
    if (fraction == 0.5)
        return result->median_ns.value;
    return (double)result->latencies.count * (1 - fraction) >= 1
               ? compute_percentile_ns(&result->latencies, fraction)
               : NAN;
}

static void doc_add_latency_table(Document *doc, const IoResults *results)
{
    Table *table = DOC_ADD_TABLE(doc, {{"workload"}, FIT_LEFT}, {{"mean"}}, {{"median"}}, {{"p99"}},
                                 {{"p99.9"}}, {{"max"}}, {{"fetched"}});

    FOR_EACH (result, &results->workloads) {
        const double amplification = result->read_amplification;

        table_add_cell(table, "%s", result->workload->name);
        if (!is_workload_available(result)) {
            table_add_note(table, "unavailable: %s", get_io_skip_text(result));
            continue;
        }
        table_add_cell(table, "%s", format_time(result->mean_ns).text);
        for (size_t i = 0; i < PERCENTILE_COUNT; i++)
            table_add_cell(
                table, "%s",
                format_time(get_reported_percentile_ns(result, percentile_fractions[i])).text);
        table_add_cell(table, "%s", format_time((double)result->latencies.max_ns).text);
        table_add_cell(table, isnan(amplification) ? "-" : "%.*fx", amplification < 10 ? 2 : 0,
                       amplification);
    }
}

static void doc_add_method(Document *doc, const IoResults *results)
{
    uint64_t preempted_count = 0;
    Message text = format_message("Each I/O is 8 kB (128 kB in cached_combined), in a file of %s",
                                  format_size((double)results->file_bytes).text);

    if ((double)(results->file_bytes + MIN_FILE_BYTES) <= results->requested_bytes)
        message_append(&text, "; writing all %s timed out",
                       format_size(results->requested_bytes).text);
    message_append(&text,
                   ". \"Fetched\" is the read amplification: the bytes that storage delivered "
                   "per requested byte.");
    FOR_EACH (result, &results->workloads)
        preempted_count += result->preempted_count;
    if (!results->detects_preemption)
        message_append(&text, " On this system, latencies include any wait for the CPU.");
    else if (preempted_count > 0)
        message_append(&text, " Excluded: %" PRIu64 " I/O%s that waited for the CPU.",
                       preempted_count, get_plural_suffix((double)preempted_count));
    doc_add_paragraph(doc, "%s", text.text);
}

static void doc_add_workload_charts(Document *doc, const IoResults *results)
{
    if (results->pooled_latencies.count == 0)
        return;
    Chart *chart = doc_add_latency_chart(doc, "Latencies, by count and by time");

    FOR_EACH (result, &results->workloads)
        if (is_workload_available(result))
            chart_add_latency_histogram(chart, result->workload->name, result->histogram.buckets,
                                        result->histogram.count);
}

static void table_add_overhead(Table *table, const IoOverhead *overhead, const char *name,
                               Estimate ns)
{
    const Estimate percent = scale_estimate(compute_overhead_fraction(overhead, ns), 100);

    table_add_cell(table, "%s, %s", format_size((double)overhead->read_bytes).text, name);
    TABLE_ADD_CELLS(table, format_estimate(ns).text, format_estimate_range(ns).text,
                    format_estimate(percent).text, format_estimate_range(percent).text,
                    is_overhead_insignificant(overhead, ns) ? "tie" : "");
}

static void doc_add_io_details(Document *doc, const IoModeResults *io)
{
    doc_add_heading(doc, "What timing adds to a cached read, with observed ranges");
    Table *table = DOC_ADD_TABLE(doc, {{"added"}, FIT_LEFT}, {{"ns"}}, {{"range"}}, {{"%"}},
                                 {{"range"}}, {{""}});
    FOR_EACH (overhead, &io->results->overheads) {
        table_add_overhead(table, overhead, "timing", overhead->timing_ns);
        table_add_overhead(table, overhead, "a histogram on top", overhead->histogram_ns);
        table_add_overhead(table, overhead, "both", overhead->combined_ns);
    }
    FOR_EACH (result, &io->results->workloads) {
        if (!is_workload_available(result))
            continue;
        doc_add_heading(doc, "%s: %s%s", result->workload->name, result->workload->description,
                        is_storage_read(result->workload) ? "; cold" : "");
        doc_add_rebinned_histogram(doc, &result->histogram);
    }
    if (io->layout_advice != nullptr)
        doc_add_heading(doc, "Layouts for these workloads, in equal parts");
    doc_add_layout_details(doc, io->layout_advice);
}

void doc_add_io_results(Document *doc, const IoModeResults *io, const Report *report)
{
    doc_add_paragraph(doc, "%s", io->latency_conclusion.text);
    FOR_EACH (conclusion, &io->overhead_conclusions)
        doc_add_paragraph(doc, "%s", conclusion->text);
    doc_add_layout_advice(doc, io->layout_advice);
    doc_add_gap(doc);
    doc_add_latency_table(doc, io->results);
    doc_add_gap(doc);
    doc_add_method(doc, io->results);
    doc_add_host(doc, &report->host);
    doc_add_core(doc, &report->core);
    doc_add_workload_charts(doc, io->results);
    doc->is_adding_details = true;
    doc_add_io_details(doc, io);
    doc->is_adding_details = false;
}
