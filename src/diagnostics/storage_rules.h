/* The findings of --io-bench. */
#ifndef DIAGNOSTICS_STORAGE_RULES_H
#define DIAGNOSTICS_STORAGE_RULES_H

#include "report/report.h"

typedef enum {
    COLD_READS_CONFIRMED,
    COLD_READS_NOT_COUNTED, /* The OS does not count the bytes that are read from storage. */
    /* The OS counts cached reads too, so its byte count is inconclusive. */
    COLD_READS_CONTROL_COUNTED,
    COLD_READS_CACHED, /* The storage delivered too few bytes. */
} ColdReadEvidence;

/*
 * amplification is the read amplification of a workload, and control_amplification is that of
 * cached reads. Either may be NAN.
 */
ColdReadEvidence classify_cold_read_evidence(double amplification, double control_amplification);

/*
 * Adds the finding not_cold for workload_names, a comma-separated list. evidence must not be
 * COLD_READS_CONFIRMED.
 */
void diagnose_unconfirmed_reads(Report *report, const char *workload_names,
                                ColdReadEvidence evidence);
/*
 * Adds the finding contended if preempted_ns, the duration of the preempted operations, is a
 * significant fraction of total_ns.
 */
void diagnose_io_preemption(Report *report, uint64_t preempted_count, double preempted_ns,
                            double total_ns);

#endif
