/*
 * The aggregate fetches each row from its scan and evaluates a one-step expression, which calls the
 * transition function. As in scan_model.c, the apparently redundant work is deliberate.
 */
#include "instrumentation/query_model.h"

#include "util/memory.h"

typedef struct {
    int64_t value;
    bool is_null;
} NullableValue;

typedef struct {
    bool is_null;
    NullableValue argument;
} FunctionCall;

typedef struct {
    int64_t (*function)(FunctionCall *call);
    FunctionCall *call;
} Transition;

typedef enum { OPCODE_TRANSITION, OPCODE_DONE } Opcode;

typedef struct {
    Opcode opcode;
    size_t set_index;
    size_t state_index;
    Transition *transition;
    Arena *state_arena;
} ExpressionStep;

typedef struct {
    const Slot *input;
    Arena *row_arena;
} ExpressionContext;

typedef struct Expression Expression;
struct Expression {
    int64_t (*run)(Expression *expression, const ExpressionContext *context, bool *is_null);
    const ExpressionStep *steps;
    Query *query;
    NullableValue result;
};

struct Query {
    Node *input;
    const void *sorted_input;
    const void *sorted_output;
    ExpressionContext *context;
    Expression *expression;
    NullableValue **states_by_set;
    /* The current_* fields are set for each row, because a transition function may read them. */
    size_t current_set;
    Transition *current_transition;
    Arena *current_state_arena;
    struct {
        NodeStats stats;
        ExpressionContext context;
        Expression expression;
        ExpressionStep steps[2];
        Transition transition;
        FunctionCall call;
        NullableValue count;
        NullableValue *states;
        Arena row_arena;
        Arena state_arena;
        Scan scan;
    } storage;
};

static Arena *volatile current_arena;

static ALWAYS_INLINE Arena *switch_arena(Arena *arena)
{
    Arena *previous = current_arena;

    current_arena = arena;
    return previous;
}

static TIMED_FUNCTION int64_t increment_count(FunctionCall *call)
{
    int64_t count;

    if (UNLIKELY(__builtin_add_overflow(call->argument.value, 1, &count)))
        call->is_null = true;
    return count;
}

static ALWAYS_INLINE void apply_transition(Query *query, const ExpressionStep *step)
{
    NullableValue *state = &query->states_by_set[step->set_index][step->state_index];
    FunctionCall *call = step->transition->call;

    if (UNLIKELY(state->is_null))
        return;
    query->current_set = step->set_index;
    query->current_transition = step->transition;
    query->current_state_arena = step->state_arena;

    Arena *previous = switch_arena(query->context->row_arena);
    call->argument.value = state->value;
    call->argument.is_null = state->is_null;
    call->is_null = false;
    state->value = step->transition->function(call);
    state->is_null = call->is_null;
    switch_arena(previous);
}

static TIMED_FUNCTION int64_t interpret_expression(Expression *expression,
                                                   const ExpressionContext *context, bool *is_null)
{
    for (const ExpressionStep *step = expression->steps; step->opcode != OPCODE_DONE; step++)
        if (LIKELY(context->input != nullptr))
            apply_transition(expression->query, step);
    *is_null = expression->result.is_null;
    return expression->result.value;
}

static TIMED_FUNCTION const Slot *fetch_input(const Query *query)
{
    if (UNLIKELY(query->sorted_input != nullptr || query->input->changed_parameters != nullptr))
        return nullptr;
    const Slot *slot = query->input->execute(query->input);

    return slot_is_empty(slot) || query->sorted_output == nullptr ? slot : nullptr;
}

TIMED_FUNCTION void query_count_rows(void *context, size_t row_count)
{
    Query *query = context;
    bool is_null;

    node_start(&query->storage.stats);
    for (; row_count > 0; row_count--) {
        query->context->input = fetch_input(query);
        if (UNLIKELY(slot_is_empty(query->context->input)))
            break;
        Arena *previous = switch_arena(query->context->row_arena);
        query->expression->run(query->expression, query->context, &is_null);
        switch_arena(previous);
        arena_reset(query->context->row_arena);
    }
    node_stop(&query->storage.stats, 1);
}

Query *query_create(const NodeStats *settings)
{
    Query *query = allocate_zeroed(1, sizeof *query);
    typeof(query->storage) *storage = &query->storage;

    scan_open(&storage->scan, settings);
    storage->stats = storage->scan.storage.stats;
    storage->context.row_arena = &storage->row_arena;
    storage->transition = (Transition){increment_count, &storage->call};
    storage->steps[0] =
        (ExpressionStep){OPCODE_TRANSITION, 0, 0, &storage->transition, &storage->state_arena};
    storage->steps[1].opcode = OPCODE_DONE;
    storage->expression =
        (Expression){.run = interpret_expression, .steps = storage->steps, .query = query};
    storage->states = &storage->count;

    query->input = &storage->scan.node;
    query->context = &storage->context;
    query->expression = &storage->expression;
    query->states_by_set = &storage->states;
    return query;
}

QueryResult query_get_result(const Query *query)
{
    QueryResult result = {query->storage.count.value, query->storage.stats,
                          query->storage.scan.storage.stats};

    node_finish(&result.scan, &result.aggregate);
    return result;
}
