/* The part of the default run that scripts written for PostgreSQL 19's program can read. */
#include "modes/clocks/clocks_report.h"

#include <inttypes.h>

constexpr int BAR_COLUMNS = 22;

static Table *add_duration_table(Document *doc, Label first_column)
{
    return DOC_ADD_TABLE(doc, {first_column, 19}, {{"% of total"}, 12}, {{"running %"}, 10},
                         {{"count"}, 10, BAR_COLUMNS});
}

static void add_duration_row(Table *table, const DurationHistogram *durations, uint64_t ns,
                             uint64_t count, uint64_t cumulative_count)
{
    const double total = (double)MAX_OF(durations->total_count, 1U);

    table_add_cell(table, "%" PRIu64, ns);
    table_add_cell(table, "%.4f", 100 * (double)count / total);
    table_add_cell(table, "%.4f", 100 * (double)cumulative_count / total);
    table_add_cell(table, "%" PRIu64, count)->fraction = (double)count / total;
}

static void add_histogram(Document *doc, const DurationHistogram *durations)
{
    uint64_t cumulative_count = 0;

    doc_add_line(doc, "Histogram of timing durations:");
    Table *table = add_duration_table(doc, (Label){"<= ns"});
    for (size_t i = 0; i < durations_count_used_buckets(durations); i++) {
        cumulative_count += durations->by_bit_length[i];
        add_duration_row(table, durations, (UINT64_C(1) << i) - 1, durations->by_bit_length[i],
                         cumulative_count);
    }
}

static void add_exact_durations(Document *doc, const DurationHistogram *durations,
                                double cutoff_percent)
{
    const size_t end = durations_find_cutoff_index(durations, cutoff_percent);
    uint64_t cumulative_count = 0;

    doc_add_heading(doc, "Observed timing durations up to %.4f%%:", cutoff_percent);
    Table *table = add_duration_table(doc, (Label){"ns"});
    for (size_t ns = 0; ns < end; ns++) {
        cumulative_count += durations->exact[ns];
        if (durations->exact[ns] > 0)
            add_duration_row(table, durations, ns, durations->exact[ns], cumulative_count);
    }
    if (cumulative_count == durations->total_count)
        return;
    if (durations->largest_ns >= EXACT_DURATIONS ||
        cumulative_count + durations->largest_count < durations->total_count)
        table_add_note(table, "...");
    add_duration_row(table, durations, durations->largest_ns, durations->largest_count,
                     durations->total_count);
}

static void add_clock_block(Document *doc, const Options *options, const Report *report,
                            const SamplingResult *sampling)
{
    const ClockStats *clock = &report->clock_results->clocks[sampling->clock_index];
    const bool is_fast =
        clock_has_trait(clock, TRAIT_POSTGRES) && clock_has_trait(clock, TRAIT_UNORDERED);

    doc_add_line(doc, "%s source: %s",
                 clock == get_system_clock(report->clock_results) ? "System clock"
                 : is_fast                                        ? "Fast clock"
                                                                  : "Clock",
                 clock->call);
    if (isnan(sampling->average_loop_ns))
        doc_add_line(doc, "Average loop time including overhead: not measured");
    else
        doc_add_line(doc, "Average loop time including overhead: %.2f ns",
                     sampling->average_loop_ns);
    add_histogram(doc, &sampling->durations);
    add_exact_durations(doc, &sampling->durations, options->cutoff_percent);
    doc_add_gap(doc);
}

/* PostgreSQL stops at the first missing feature, and names calibration only if it succeeded. */
static Message format_frequency_source(const CpuInfo *cpu, const TscChoice *tsc)
{
    Message source = format_message("x86");

    if (!cpu->has_rdtscp)
        return format_message("x86, no rdtscp");
    if (!cpu->counter_is_invariant)
        return format_message("x86, not invariant");
    if (cpu->hypervisor.text[0] != '\0')
        message_append(&source, ", hypervisor");
    if (cpu->stated_leaf != 0)
        message_append(&source, ", cpuid 0x%" PRIx32, cpu->stated_leaf);
    else if (!isnan(tsc->khz))
        message_append(&source, ", calibration");
    return source;
}

static void add_tsc_lines(Document *doc, const ClockResults *results)
{
    const TscChoice tsc = predict_postgres_tsc_choice(results);

    doc_add_line(doc, "TSC frequency source: %s",
                 format_frequency_source(&results->cpu, &tsc).text);
    doc_add_line(doc, "TSC frequency in use: %.0f kHz", fmax(tsc.khz, 0));
    if (isnan(tsc.calibrated_khz))
        doc_add_line(doc, "TSC calibration did not converge");
    else
        doc_add_line(doc, "TSC frequency from calibration: %.0f kHz", tsc.calibrated_khz);
    doc_add_gap(doc);
    if (tsc.status != TSC_USABLE)
        doc_add_paragraph(doc, "TSC clock source is not usable. %s", format_tsc_status(&tsc).text);
    else
        doc_add_line(doc,
                     "TSC clock source will %sbe used by default, unless timing_clock_source is "
                     "set to '%s'.",
                     tsc.is_default ? "" : "not ", tsc.is_default ? "system" : "tsc");
    doc_add_gap(doc);
}

void describe_postgres_blocks(const Options *options, const Report *report, Document *doc)
{
    FOR_EACH (sampling, &report->clock_results->sampling_results)
        add_clock_block(doc, options, report, sampling);
    if (report->clock_results->cpu.has_tsc)
        add_tsc_lines(doc, report->clock_results);
}
