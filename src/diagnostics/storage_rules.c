#include "diagnostics/storage_rules.h"

#include <assert.h>

/* Reads are cold if the storage delivered at least this fraction of the requested bytes. */
constexpr double MIN_COLD_AMPLIFICATION = 0.9;
/* Other threads use less than this fraction of the time on an idle machine. */
constexpr double MIN_PREEMPTED_FRACTION = 0.02;

/*
 * OpenZFS up to 2.2 counts every byte that read() returns as storage I/O, cache hits included, and
 * may ignore the request to evict a file. The cached workload is the control: a count that also
 * classifies it as cold cannot confirm anything. Latency is no substitute for the count, because a
 * cache hit that decompresses a record can be slower than a read from a fast device.
 */
ColdReadEvidence classify_cold_read_evidence(double amplification, double control_amplification)
{
    if (isnan(amplification) || isnan(control_amplification))
        return COLD_READS_NOT_COUNTED;
    if (control_amplification >= MIN_COLD_AMPLIFICATION)
        return COLD_READS_CONTROL_COUNTED;
    return amplification >= MIN_COLD_AMPLIFICATION ? COLD_READS_CONFIRMED : COLD_READS_CACHED;
}

void diagnose_unconfirmed_reads(Report *report, const char *workload_names,
                                ColdReadEvidence evidence)
{
    static const struct {
        const char *cause;
        const char *advice;
    } texts[] = {
        [COLD_READS_NOT_COUNTED] =
            {"This operating system does not count the bytes that it reads from storage",
             "Measure them with a file much larger than memory, for example with fio."},
        [COLD_READS_CONTROL_COUNTED] =
            {"The operating system also counted the cached workload as storage I/O",
             "OpenZFS up to 2.2 counts cache hits, and cannot evict one file; see \"zpool iostat "
             "-w\" for "
             "its latencies. On other file systems, the file may not fit in the cache; lower "
             "--file-size."},
        [COLD_READS_CACHED] =
            {"The operating system served reads from memory",
             "The file system keeps files in memory (tmpfs, some network and container "
             "ones), or cannot evict one file. Try a directory on a local disk."},
    };

    assert(evidence != COLD_READS_CONFIRMED);
    Finding *finding = findings_add(&report->findings, FINDING_not_cold, SEVERITY_WARN, nullptr);

    finding->message = format_message("%s, so these were not shown to be cold, and have no latency "
                                      "and no part in the layout advice: %s.",
                                      texts[evidence].cause, workload_names);
    finding->advice = format_message("%s", texts[evidence].advice);
}

void diagnose_io_preemption(Report *report, uint64_t preempted_count, double preempted_ns,
                            double total_ns)
{
    /* A CPU quota also stops the thread, and has its own finding. */
    if (!(preempted_ns > MIN_PREEMPTED_FRACTION * total_ns) || is_throttled(report->clock_results))
        return;
    Finding *finding = findings_add(&report->findings, FINDING_contended, SEVERITY_NOTE, nullptr);

    finding->message = format_message(
        "The scheduler ran other threads on this CPU during %.0f operation%s, which took %.0f%% of "
        "the time.",
        (double)preempted_count, get_plural_suffix((double)preempted_count),
        100 * preempted_ns / total_ns);
    finding->advice =
        format_message("The latencies exclude those operations; a server under the same load would "
                       "count them. Use --cpu to select an idle CPU.");
}
