#include "modes/io/io_report.h"
#include "report/measurement_format.h"

static void put_workload(json_t *row, const WorkloadResult *result, bool detects_preemption)
{
    put_string(row, "name", result->workload->name);
    put_count(row, "bytes", result->workload->bytes);
    put_boolean(row, "available", is_workload_available(result));
    put_string(row, "reason", get_io_skip_text(result));
    if (detects_preemption)
        put_count(row, "preempted", result->preempted_count);
    if (!is_workload_available(result) && result->skip_reason != IO_SKIP_NOT_COLD)
        return;
    put_number(row, "read_amplification", result->read_amplification);
    if (is_storage_read(result->workload))
        put_boolean(row, "cold", is_workload_available(result));
    if (!is_workload_available(result))
        return;
    put_distribution(row, &result->latencies);
    put_estimate(row, "p50_ns", "p50_ci_ns", result->median_ns);
    put_number(row, "mean_ns", result->mean_ns);
    put_rebinned_histogram(row, &result->histogram);
}

static void put_overhead(json_t *object, const IoOverhead *overhead, Estimate ns,
                         const CoreInfo *core)
{
    put_cost(object, "", ns, core);
    put_estimate(object, "share", "share_ci", compute_overhead_fraction(overhead, ns));
    if (is_measured(ns))
        put_boolean(object, "tie", is_overhead_insignificant(overhead, ns));
}

static void put_io_results(json_t *root, const IoResults *results, const CoreInfo *core)
{
    put_count(root, "io_file_bytes", results->file_bytes);

    json_t *workloads = put_array(root, "io");
    FOR_EACH (result, &results->workloads)
        put_workload(put_object(workloads, nullptr), result, results->detects_preemption);

    json_t *overheads = put_array(root, "io_overhead");
    FOR_EACH (overhead, &results->overheads) {
        json_t *row = put_object(overheads, nullptr);

        put_count(row, "bytes", overhead->read_bytes);
        put_cost(row, "untimed_", overhead->untimed_ns, core);
        put_overhead(put_object(row, "timing"), overhead, overhead->timing_ns, core);
        put_overhead(put_object(row, "histogram_over_timing"), overhead, overhead->histogram_ns,
                     core);
        put_overhead(put_object(row, "timing_and_histogram"), overhead, overhead->combined_ns,
                     core);
    }
}

void write_io_json(const void *result, const Options *, const Report *report, json_t *root)
{
    const IoModeResults *io = result;

    put_conclusion(root, "io", io->latency_conclusion.text);
    FOR_EACH (conclusion, &io->overhead_conclusions)
        put_conclusion(root, "io_overhead", conclusion->text);
    if (io->results != nullptr)
        put_io_results(root, io->results, &report->core);
    put_layout_advice(root, io->layout_advice);
}
