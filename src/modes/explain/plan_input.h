/* Finds the plans in psql's output, in a server log or in pasted text. */
#ifndef MODES_EXPLAIN_PLAN_INPUT_H
#define MODES_EXPLAIN_PLAN_INPUT_H

#include "modes/explain/plan_parser.h"

#include <stdio.h>

/* The reason why no plan was recognized in a file. */
typedef enum {
    INPUT_HINT_EMPTY,
    INPUT_HINT_NONE,
    INPUT_HINT_NO_ANALYZE,
    INPUT_HINT_YAML,
    INPUT_HINT_XML,
} InputHint;

/* Passes each plan in stream to parser->accept_plan. Returns false on an error or an interrupt. */
[[nodiscard]] bool parse_plan_stream(FILE *stream, PlanParser *parser, InputHint *hint);

#endif
