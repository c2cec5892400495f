#include "report/instrumentation_json.h"

#include "report/instrumentation_text.h"
#include "report/measurement_format.h"

void put_instrumentation(json_t *root, const InstrResults *results, const CoreInfo *core,
                         double events_per_second)
{
    put_number(root, "rate", events_per_second);

    json_t *rows = put_array(root, "instrumentation");
    FOR_EACH (row, results) {
        json_t *object = put_object(rows, nullptr);

        put_string(object, "name", row->name);
        put_string(object, "group", model_groups[row->group].id);
        if (row->clock_name != nullptr)
            put_string(object, "clock", row->clock_name);
        put_boolean(object, "available", row_is_available(row));
        put_string(object, "reason", format_model_skip_reason(row).text);
        put_cost(object, "", row->ns, core);
        if (row->traits & MODEL_MISSES_CACHE)
            put_boolean(object, "drifts", true);
        put_number(object, "cpu_share", compute_cpu_fraction(row, events_per_second));
        if (row->reference != nullptr) {
            json_t *comparison = put_object(object, "versus");

            put_string(comparison, "name", row->reference->name);
            if (row->reference->clock_name != nullptr)
                put_string(comparison, "clock", row->reference->clock_name);
            put_estimate(comparison, "extra_ns", "extra_ci_ns", row->extra_ns);
            put_boolean(comparison, "tie", is_difference_insignificant(row));
        }
        if (row->event_count > 0) {
            put_count(object, "events", row->event_count);
            put_count(object, "traps_counted", row->trap_count);
        }
    }
}
