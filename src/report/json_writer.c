#include "report/json_writer.h"

#include "build_info.h"

#include <jansson.h>
#include <stdlib.h>

static json_t *put_value(json_t *parent, const char *key, json_t *value)
{
    value = value != nullptr ? value : json_null();
    if (key != nullptr)
        json_object_set_new(parent, key, value);
    else
        json_array_append_new(parent, value);
    return value;
}

json_t *put_object(json_t *parent, const char *key)
{
    return put_value(parent, key, json_object());
}

json_t *put_array(json_t *parent, const char *key)
{
    return put_value(parent, key, json_array());
}

void put_number(json_t *parent, const char *key, double value)
{
    const bool is_integer = value == floor(value) && fabs(value) < 0x1p63;

    put_value(parent, key, is_integer ? json_integer((json_int_t)value) : json_real(value));
}

void put_count(json_t *parent, const char *key, uint64_t value)
{
    put_value(parent, key,
              value <= INT64_MAX ? json_integer((json_int_t)value) : json_real((double)value));
}

void put_string(json_t *parent, const char *key, const char *value)
{
    put_value(parent, key, value != nullptr && value[0] != '\0' ? json_string(value) : nullptr);
}

void put_boolean(json_t *parent, const char *key, bool value)
{
    put_value(parent, key, json_boolean(value));
}

void put_range(json_t *parent, const char *key, double low, double high)
{
    json_t *pair = put_value(parent, key, isnan(low) ? nullptr : json_array());

    if (json_is_array(pair)) {
        put_number(pair, nullptr, low);
        put_number(pair, nullptr, high);
    }
}

void put_estimate(json_t *parent, const char *key, const char *range_key, Estimate estimate)
{
    put_number(parent, key, estimate.value);
    put_range(parent, range_key, estimate.low, estimate.high);
}

static void put_host(json_t *object, const HostInfo *host)
{
    put_string(object, "cpu_model", host->cpu_model.text);
    put_string(object, "architecture", host->architecture);
    put_string(object, "os", host->os.text);
    put_string(object, "hypervisor", host->hypervisor.text);
    put_string(object, "clocksource", host->clocksource.text);
    put_string(object, "available_clocksources", host->available_clocksources.text);
    put_string(object, "compiler", host->compiler);
    put_string(object, "flags", host->flags);
    put_boolean(object, "optimised", host->is_optimised);
}

static void *allocate_for_jansson(size_t size)
{
    return allocate_zeroed(1, size);
}

static void put_findings_and_checks(json_t *root, const Report *report)
{
    json_t *findings = put_array(root, "findings");
    json_t *checks = put_array(root, "checks");

    FOR_EACH (finding, &report->findings) {
        json_t *row = put_object(findings, nullptr);

        put_string(row, "id", get_finding_name(finding));
        put_string(row, "severity", severity_names[finding->severity]);
        put_string(row, "clock", finding->clock != nullptr ? finding->clock->name : nullptr);
        put_string(row, "message", finding->message.text);
        put_string(row, "advice", finding->advice.text);
    }
    FOR_EACH (check, &report->checks) {
        json_t *row = put_object(checks, nullptr);

        put_string(row, "name", format_check_name(check).text);
        put_string(row, "status", check_status_names[check->status]);
        put_string(row, "finding", get_check_finding_name(check));
        put_string(row, "detail", check->detail.text);
    }
    put_array(root, "conclusions");
}

void put_conclusion(json_t *root, const char *topic, const char *text)
{
    if (text[0] == '\0')
        return;
    json_t *row = put_object(json_object_get(root, "conclusions"), nullptr);

    put_string(row, "topic", topic);
    put_string(row, "text", text);
}

json_t *json_begin_report(const Report *report)
{
    /* With Jansson's default allocator, an allocation failure would silently drop keys. */
    json_set_alloc_funcs(allocate_for_jansson, free);
    json_t *root = json_object();

    put_count(root, "format_version", REPORT_FORMAT_VERSION);
    put_string(root, "version", BUILD_VERSION);
    put_string(root, "mode", report->mode_name);
    put_string(root, "label", report->label);
    put_string(root, "started_at", format_utc_time(report->started_at_ns).text);
    put_number(root, "elapsed_ns", round(report->elapsed_ns));
    put_boolean(root, "partial", report->is_partial);
    put_string(root, "verdict", get_verdict_name(&report->findings));
    put_host(put_object(root, "host"), &report->host);
    put_number(root, "cpu", report->requested_cpu >= 0 ? (double)report->requested_cpu : NAN);
    put_findings_and_checks(root, report);
    return root;
}

void json_finish_report(Text *text, json_t *root)
{
    char *encoded = json_dumps(root, JSON_INDENT(1) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(10));

    text_append(text, "%s\n", encoded);
    free(encoded);
    json_decref(root);
}
