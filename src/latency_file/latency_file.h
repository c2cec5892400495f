/* Reads latency files in the formats that doc/latency-files.md lists, and rejects all others. */
#ifndef LATENCY_FILE_LATENCY_FILE_H
#define LATENCY_FILE_LATENCY_FILE_H

#include "histogram/distribution.h"
#include "util/text.h"

/* The files and options of --samples. An option that was not given is NULL or 0. */
typedef struct {
    const char **paths; /* The file paths; "-" means standard input. */
    size_t path_count;
    const char *column;
    const char *count_column;
    const char *series;
    const char *after;
    double unit_ns;
    const uint64_t *edges_ns; /* The additional bin edges for accumulator_create_with_edges. */
    unsigned edge_count;
} SampleRequest;

/* The format, unit and line statistics of one input file. */
typedef struct {
    Label name; /* The file name without its directory. */
    const char *format;
    Label column;   /* The latency column, or an empty string if the format has no columns. */
    double unit_ns; /* The unit of values without an explicit unit, or 0 if it is unknown. */
    Label unit_source;
    uint64_t latency_count;
    uint64_t line_count;
    uint64_t used_line_count;
    /* The number of records whose latency is empty or a word such as "failed". */
    uint64_t missing_count;
    /* The number of the first line whose latency is a word such as "failed", or 0. */
    uint64_t first_text_line;
    bool has_incomplete_line; /* The last line was truncated, and was skipped. */
    bool has_unknown_steps;   /* a server log's durations may include parse and bind steps */
} SampleFile;

/* Latencies of one kind, such as reads. */
typedef struct {
    char name[128]; /* The series name, neither sanitized nor NUL-terminated. */
    size_t name_length;
    uint64_t latency_count;
} Series;

constexpr size_t MAX_SERIES = 64;

/* The first MAX_SERIES series, in order of appearance. */
typedef struct {
    Series items[MAX_SERIES];
    size_t count;
    bool is_truncated;
} SeriesList;

typedef struct {
    SampleFile *files;
    size_t file_count;
    SeriesList pooled_series;   /* The series that distribution includes. */
    SeriesList excluded_series; /* The series that --series or the format's default excluded. */
    Distribution distribution;
} Samples;

/*
 * Reads and pools all files of request. On success the distribution is not empty, and the caller
 * calls samples_free. On failure, error may end with a suggested command on a separate line.
 */
[[nodiscard]] bool read_samples(const SampleRequest *request, Samples *samples, Message *error);
void samples_free(Samples *samples);
/* Returns the first file, with the counts and flags of all files. */
SampleFile sum_sample_files(const Samples *samples);

#endif
