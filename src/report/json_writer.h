/* Writes the JSON report. doc/json.md describes the format. */
#ifndef REPORT_JSON_WRITER_H
#define REPORT_JSON_WRITER_H

#include "report/report.h"
#include "util/statistics.h"

constexpr int REPORT_FORMAT_VERSION = 1;

/* Jansson's value type, declared here so that callers compile without <jansson.h>. */
typedef struct json_t json_t;

/* Returns a root object with the keys that all modes share. */
json_t *json_begin_report(const Report *report);
/* Appends the encoding of root to text, and frees root. */
void json_finish_report(Text *text, json_t *root);
/* Appends an element to the array "conclusions", unless text is empty. */
void put_conclusion(json_t *root, const char *topic, const char *text);

/*
 * Each sets key in the object parent or, if key is NULL, appends to the array parent. NAN,
 * infinity, NULL and the empty string are written as null.
 */
json_t *put_object(json_t *parent, const char *key);
json_t *put_array(json_t *parent, const char *key);
void put_number(json_t *parent, const char *key, double value);
void put_count(json_t *parent, const char *key, uint64_t value);
void put_string(json_t *parent, const char *key, const char *value);
void put_boolean(json_t *parent, const char *key, bool value);
void put_range(json_t *parent, const char *key, double low, double high);
void put_estimate(json_t *parent, const char *key, const char *range_key, Estimate estimate);

#endif
