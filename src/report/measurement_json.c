#include "report/measurement_format.h"

void put_cost(json_t *parent, const char *prefix, Estimate ns, const CoreInfo *core)
{
    put_estimate(parent, format_label("%sns", prefix).text, format_label("%sci_ns", prefix).text,
                 ns);
    put_estimate(parent, format_label("%scycles", prefix).text,
                 format_label("%sci_cycles", prefix).text, convert_to_cycles(core, ns));
    if (is_measured(ns))
        put_boolean(parent, "stable", ns.is_stable);
}

void put_core_info(json_t *root, const CoreInfo *core)
{
    if (!(core->ghz > 0))
        return;
    json_t *object = put_object(root, "core");

    put_number(object, "cpu", core->cpu >= 0 ? (double)core->cpu : NAN);
    put_string(object, "kind", core->kind);
    put_number(object, "ghz", core->ghz);
    put_number(object, "quiet_share", core->uncontended_fraction);
    put_boolean(object, "stable", core_is_stable(core));
    put_string(object, "doubt", format_stability_warning(core).text);
}
