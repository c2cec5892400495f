#include "modes/instr/instr_report.h"
#include "report/instrumentation_json.h"

void write_instr_json(const void *result, const Options *options, const Report *report,
                      json_t *root)
{
    const InstrModeResults *instr = result;

    for (const ModelGroupInfo *group = model_groups; group < model_groups + MODEL_GROUP_COUNT;
         group++)
        put_conclusion(root, group->id,
                       join_conclusions(instr, group->first_model, group->last_model).text);
    if (instr->models != nullptr)
        put_instrumentation(root, instr->models, &report->core, options->rate);
}
