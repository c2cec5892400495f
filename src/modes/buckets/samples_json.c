/* Writes the "samples" object of the JSON report. */
#include "modes/buckets/buckets_results.h"
#include "util/units.h"

static void put_file(json_t *object, const SampleFile *file)
{
    put_string(object, "file", file->name.text);
    put_string(object, "form", file->format);
    put_string(object, "column", file->column.text);
    put_string(object, "unit", get_time_unit_name(file->unit_ns));
    put_string(object, "unit_source", file->unit_source.text);
    put_count(object, "count", file->latency_count);
    put_count(object, "lines", file->line_count);
    put_count(object, "lines_left_out", file->line_count - file->used_line_count);
    put_count(object, "missing_count", file->missing_count);
    if (file->first_text_line != 0)
        put_count(object, "first_text_line", file->first_text_line);
    put_boolean(object, "incomplete_last_line", file->has_incomplete_line);
    put_boolean(object, "unknown_steps", file->has_unknown_steps);
}

static void put_series(json_t *parent, const char *key, const SeriesList *list)
{
    json_t *array = put_array(parent, key);

    for (const Series *series = list->items; series < list->items + list->count; series++) {
        json_t *object = put_object(array, nullptr);

        put_string(object, "name",
                   sanitize_bytes(series->name, series->name_length, sizeof series->name).text);
        put_count(object, "count", series->latency_count);
    }
}

void put_samples(json_t *root, const Samples *samples)
{
    json_t *object = put_object(root, "samples");
    const SampleFile total = sum_sample_files(samples);

    put_file(object, &total);
    put_boolean(object, "bucketed", samples->distribution.is_bucketed);
    put_distribution(object, &samples->distribution);

    json_t *files = put_array(object, "files");
    for (size_t i = 0; i < samples->file_count; i++)
        put_file(put_object(files, nullptr), &samples->files[i]);
    put_series(object, "series", &samples->pooled_series);
    put_series(object, "excluded_series", &samples->excluded_series);
}
