/* Runs each compiler on each module. module_source.h defines the module indexes. */
#ifndef MODES_BUCKETS_MODULE_COMPILER_H
#define MODES_BUCKETS_MODULE_COMPILER_H

#include "modes/buckets/buckets_results.h"
#include "modes/buckets/compiler_command.h"
#include "platform/subprocess.h"

typedef enum {
    OUTPUT_LIBRARY,          /* The shared library that is verified and timed. */
    OUTPUT_LISTING,          /* The assembly (-S) of the functions without their loops. */
    OUTPUT_TRAPPING_LIBRARY, /* A candidate's library that traps on undefined behavior. */
    /* An output that compiles only if the candidate does not declare bucket. */
    OUTPUT_PROBE,
} OutputKind;

typedef struct {
    size_t compiler_index;
    size_t module_index;
    OutputKind kind;
} OutputId;

typedef struct {
    Path directory; /* The temporary directory for all sources and outputs. */
    CompilerCommand commands[MAX_COMPILERS];
    size_t command_count;
    /* The output of pg_config --includedir-server, or empty if pg_config is unavailable. */
    Path postgres_include_directory;
} ModuleCompiler;

/*
 * Builds every output for the parameters of kernels, and sets each candidate's checksum. Only
 * OUTPUT_LIBRARY is required; the file of another kind is absent if the compiler cannot produce it.
 * On failure it prints the compiler's diagnostics to stderr, sets error and returns false.
 */
[[nodiscard]] bool compile_modules(ModuleCompiler *compiler, const BucketKernels *kernels,
                                   BucketResults *results, Message *error);
Path get_output_path(const ModuleCompiler *compiler, OutputId id);
/*
 * Returns the content of a module's OUTPUT_LISTING, which the caller frees, or NULL if the file is
 * unreadable or too large.
 */
[[nodiscard]] char *read_module_assembly(const ModuleCompiler *compiler, size_t compiler_index,
                                         size_t module_index);

#endif
