#include "modes/explain/plan_reader.h"

#include "modes/explain/plan_analysis.h"
#include "modes/explain/plan_input.h"
#include "platform/terminal.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    /* parser is the first member, so that accept_plan can cast its argument to PlanReader. */
    PlanParser parser;
    ExplainResults *results;
    const char *path;
    double cpu_count;
    size_t retained_node_count;
} PlanReader;

/*
 * Orders plans by call count, which approximates the order by overhead before the costs are
 * measured.
 */
static int compare_plans_by_calls(const void *left, const void *right)
{
    const Plan *a = left;
    const Plan *b = right;

    if (a->has_timing != b->has_timing)
        return a->has_timing ? -1 : 1;
    if (a->serial_call_count.value != b->serial_call_count.value)
        return a->serial_call_count.value > b->serial_call_count.value ? -1 : 1;
    return (a->line_number > b->line_number) - (a->line_number < b->line_number);
}

static void discard_excess_plans(PlanReader *reader)
{
    auto plans = &reader->results->plans;

    qsort(plans->items, plans->count, sizeof(Plan), compare_plans_by_calls);
    while (plans->count > MAX_RETAINED_PLANS ||
           (plans->count > 1 && reader->retained_node_count > MAX_RETAINED_NODES)) {
        const Plan *last = &plans->items[--plans->count];

        reader->retained_node_count -= last->nodes.count;
        free(last->nodes.items);
    }
}

static void add_to_totals(PlanTotals *totals, const Plan *plan)
{
    const double call_count = plan->serial_call_count.value;

    totals->plan_count++;
    totals->execution_ns += plan->execution_ns;
    totals->call_count += call_count;
    totals->timed_call_count += plan->has_timing ? call_count : 0;
    totals->usage_call_count += plan->has_usage ? call_count : 0;
}

static bool accept_plan(PlanParser *parser, PlanBuilder *builder)
{
    PlanReader *reader = (PlanReader *)parser;
    ExplainResults *results = reader->results;
    Plan *plan = &builder->plan;

    if (isnan(plan->nodes.items[0].loop_count)) {
        results->totals.unanalyzed_count++;
        return true;
    }
    if (!plan_link_nodes(plan, parser->error))
        return false;
    plan->path = reader->path;
    count_plan_calls(plan, reader->cpu_count);
    compute_exclusive_times(builder);
    add_to_totals(&results->totals, plan);
    reader->retained_node_count += plan->nodes.count;
    *LIST_APPEND(&results->plans) = *plan;
    *plan = (Plan){};
    /* Letting the list grow to twice its limits amortizes the sorting. */
    if (results->plans.count >= 2 * MAX_RETAINED_PLANS ||
        reader->retained_node_count >= 2 * MAX_RETAINED_NODES)
        discard_excess_plans(reader);
    return true;
}

static const char *format_input_hint(InputHint hint)
{
    switch (hint) {
    case INPUT_HINT_EMPTY:
        return "the input is empty";
    case INPUT_HINT_NO_ANALYZE:
        return "the plan has no actual rows or times: it was made without ANALYZE, or is "
               "truncated. Run EXPLAIN ANALYZE, or set auto_explain.log_analyze";
    case INPUT_HINT_YAML:
        return "the plan is in YAML format; use FORMAT TEXT or FORMAT JSON";
    case INPUT_HINT_XML:
        return "the plan is in XML format; use FORMAT TEXT or FORMAT JSON";
    case INPUT_HINT_NONE:
        break;
    }
    return "no plan found; expected the output of EXPLAIN ANALYZE or of auto_explain, in text or "
           "JSON format";
}

static bool read_plan_file(PlanReader *reader, Message *cause)
{
    const bool is_stdin = strcmp(reader->path, "-") == 0;
    FILE *stream = is_stdin ? stdin : fopen(reader->path, "rb");
    const PlanTotals *totals = &reader->results->totals;
    const PlanTotals earlier_totals = *totals;
    InputHint hint;

    if (stream == nullptr)
        return set_error(cause, "could not open it: %s", strerror(errno));
    set_binary_mode(stream);
    reader->parser.error = cause;
    const bool is_ok = parse_plan_stream(stream, &reader->parser, &hint);

    if (!is_stdin)
        fclose(stream);
    if (totals->unanalyzed_count > earlier_totals.unanalyzed_count)
        hint = MAX_OF(hint, INPUT_HINT_NO_ANALYZE);
    /*
     * A plan in an unsupported format (YAML or XML) is an error, so that it is not silently
     * omitted.
     */
    return is_ok && ((totals->plan_count > earlier_totals.plan_count && hint < INPUT_HINT_YAML) ||
                     set_error(cause, "%s", format_input_hint(hint)));
}

bool read_plans(char *const *paths, size_t path_count, double cpu_count, ExplainResults *results,
                Message *error)
{
    PlanReader reader = {
        .parser.accept_plan = accept_plan, .results = results, .cpu_count = cpu_count};

    for (size_t i = 0; i < path_count; i++) {
        Message cause;

        reader.path = paths[i];
        if (!read_plan_file(&reader, &cause)) {
            free_plans(results);
            return set_error(error, "%s: %s",
                             strcmp(paths[i], "-") == 0 ? "standard input"
                                                        : sanitize_string(paths[i], 200).text,
                             cause.text);
        }
    }
    if (results->plans.count > 0)
        discard_excess_plans(&reader);
    return true;
}

void free_plans(ExplainResults *results)
{
    FOR_EACH (plan, &results->plans)
        free(plan->nodes.items);
    free(results->plans.items);
    results->plans.items = nullptr;
    results->plans.count = 0;
    results->totals = (PlanTotals){};
}
