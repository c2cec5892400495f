/* Derives the conclusions of --instr-bench, a sentence or two for each model. */
#include "modes/instr/instr_report.h"
#include "report/measurement_format.h"

typedef enum {
    SENTENCE_COST,  /* The sentence is prefix, the row's cost, and suffix. */
    SENTENCE_RANGE, /* The sentence is prefix, the row's range, and suffix. */
    /* The sentence is prefix and the difference from the row's reference, which suffix names. */
    SENTENCE_COMPARISON,
    /* The sentence is prefix, the difference from the reference with its range, and suffix. */
    SENTENCE_EXTRA,
    SENTENCE_REMARK, /* The sentence consists of prefix only. */
} SentenceKind;

/* A sentence is omitted unless its row was measured. */
typedef struct {
    ModelId model;
    SentenceKind kind;
    const char *prefix;
    const char *suffix;
    const char *clock_name; /* The name of the row's clock, or NULL for the system clock. */
} Sentence;

static const Sentence sentences[] = {
    {MODEL_io_timing, SENTENCE_RANGE, "track_io_timing adds", " to a cached read."},
    {MODEL_io_histogram, SENTENCE_EXTRA, "A histogram adds",
     " to a timed read. Quote this for a server, where the increment overlaps other work; "
     "--bucket-bench ranks functions by their cost without overlap."},
    {MODEL_histogram_cold, SENTENCE_COST, "A counter that has left the cache cost",
     " in this run."},
    {MODEL_histogram_shared, SENTENCE_REMARK,
     "The cost of sharing one between CPUs can differ severalfold from run to run."},
    {MODEL_node_analyze, SENTENCE_COST, "EXPLAIN ANALYZE adds",
     " to each call of a plan node with TIMING OFF."},
    {MODEL_node_timing, SENTENCE_COST, "Its timing adds", " more."},
    {MODEL_node_timing, SENTENCE_COMPARISON, "RDTSC, in PostgreSQL 19,", "the system clock",
     "rdtsc"},
    {MODEL_node_usage_diff, SENTENCE_COST, "BUFFERS and WAL add", " per call."},
    {MODEL_node_usage_stack, SENTENCE_COMPARISON, "A stack of BUFFERS and WAL counters",
     "copying them"},
    {MODEL_wait_event_usdt, SENTENCE_COMPARISON, "A pair of idle probes", "a plain wait event"},
    {MODEL_wait_event_uprobe, SENTENCE_COST, "Tracing a wait by uprobe costs at least", "."},
    {MODEL_wait_event_watchpoint, SENTENCE_COST, "A watchpoint costs at least", "."},
    {MODEL_wait_event_timing_off, SENTENCE_COMPARISON, "Built-in timing that is turned off",
     "a plain wait event"},
    {MODEL_wait_event_timing, SENTENCE_COST, "Turned on, it would cost a wait", "."},
    {MODEL_wait_event_trace, SENTENCE_COMPARISON, "A trace record", "timing alone"},
};

static Message format_comparison(const Sentence *sentence, const InstrRow *row)
{
    const Estimate extra = row->extra_ns;
    const Estimate saving = {-extra.value, -extra.high, -extra.low};

    if (row->reference == nullptr || !is_measured(extra))
        return (Message){""};
    if (is_difference_insignificant(row))
        return format_message("%s ties with %s.", sentence->prefix, sentence->suffix);
    if (extra.value > 0)
        return format_message("%s adds %s to %s.", sentence->prefix, format_cost(extra).text,
                              sentence->suffix);
    return format_message("%s saves %s over %s.", sentence->prefix, format_cost(saving).text,
                          sentence->suffix);
}

static Message format_extra_cost(const Sentence *sentence, const InstrRow *row)
{
    const Estimate extra = row->extra_ns;

    if (row->reference == nullptr || !is_measured(extra))
        return (Message){""};
    return format_message("%s %s (range %s)%s", sentence->prefix,
                          extra.value > 0 ? format_cost(extra).text : "nothing measurable",
                          format_cost_range(extra).text, sentence->suffix);
}

static Message format_sentence(const Sentence *sentence, const InstrRow *row)
{
    if (sentence->kind == SENTENCE_COMPARISON)
        return format_comparison(sentence, row);
    if (sentence->kind == SENTENCE_EXTRA)
        return format_extra_cost(sentence, row);
    if (sentence->kind == SENTENCE_REMARK)
        return format_message("%s", sentence->prefix);
    const Label cost =
        sentence->kind == SENTENCE_RANGE ? format_cost_range(row->ns) : format_cost(row->ns);

    return format_message("%s %s%s", sentence->prefix, cost.text, sentence->suffix);
}

void derive_instr_conclusions(InstrModeResults *instr)
{
    for (const Sentence *sentence = sentences; sentence < sentences + ARRAY_LENGTH(sentences);
         sentence++) {
        const InstrRow *row =
            find_measured_row(instr->models, sentence->model,
                              sentence->clock_name != nullptr ? sentence->clock_name : "system");
        const Message text = row != nullptr ? format_sentence(sentence, row) : (Message){""};

        if (text.text[0] != '\0')
            message_append_item(&instr->conclusions[sentence->model], " ", text.text);
    }
}

Message join_conclusions(const InstrModeResults *instr, ModelId first, ModelId last)
{
    Message text = {""};

    for (ModelId id = first; id <= last; id++)
        if (instr->conclusions[id].text[0] != '\0')
            message_append_item(&text, " ", instr->conclusions[id].text);
    return text;
}
