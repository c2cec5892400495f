/* The results, conclusions and writers of --instr-bench. */
#ifndef MODES_INSTR_INSTR_REPORT_H
#define MODES_INSTR_INSTR_REPORT_H

#include "instrumentation/instr_results.h"
#include "modes/mode.h"

typedef struct {
    /* The measurements of the models, or NULL if no model was timed. */
    InstrResults *models;
    /* The conclusion for each model, or an empty string if it has none. */
    Message conclusions[MODEL_COUNT];
} InstrModeResults;

void derive_instr_conclusions(InstrModeResults *instr);
/* Returns the conclusions on the models from first to last inclusive, as one text. */
Message join_conclusions(const InstrModeResults *instr, ModelId first, ModelId last);
void doc_add_instr_results(Document *doc, const InstrModeResults *instr, const Options *options,
                           const Report *report);
void write_instr_json(const void *result, const Options *options, const Report *report,
                      json_t *root);

#endif
