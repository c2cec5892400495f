/* The steps of one mode of the program. doc/code.md shows how to add a mode. */
#ifndef MODES_MODE_H
#define MODES_MODE_H

#include "cli/options.h"
#include "report/json_writer.h"

typedef struct {
    ModeSyntax syntax;
    /* Returns the line that is printed before a run in text format starts. May be NULL. */
    Label (*format_header)(const Options *options);

    /* The size of the mode's results struct, which starts zeroed and is passed to each step. */
    size_t result_size;
    /*
     * Runs the measurements. Returns false only on an operational error; a faulty clock is recorded
     * as a result.
     */
    bool (*run)(void *result, const Options *options, Report *report, Message *error);
    /*
     * Adds findings and checks to report, and derives conclusions. evaluate and the later steps
     * perform no I/O.
     */
    void (*evaluate)(void *result, const Options *options, Report *report);
    void (*build_document)(const void *result, const Options *options, const Report *report,
                           Document *doc);
    void (*write_json)(const void *result, const Options *options, const Report *report,
                       json_t *root);
    void (*free)(void *result);
} Mode;

/* Expands to function in a build with Jansson, and to NULL otherwise. */
#ifdef HAVE_JANSSON
#define WITH_JSON(function) function
#else
#define WITH_JSON(function) nullptr
#endif

/* The default mode comes first. */
#define ALL_MODES \
    &clocks_mode, &check_mode, &buckets_mode, &instr_mode, &io_mode, &explain_mode, &compare_mode
extern const Mode clocks_mode, check_mode, buckets_mode, instr_mode, io_mode, explain_mode,
    compare_mode;

#endif
