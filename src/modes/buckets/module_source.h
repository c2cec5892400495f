/*
 * Writes the C source of the modules, which are the shared libraries that are compiled at run time.
 * Module 0 holds the built-in functions, and module i + 1 holds candidate i, because every
 * candidate's function has the same name. Each function returns false and sets errno on failure.
 */
#ifndef MODES_BUCKETS_MODULE_SOURCE_H
#define MODES_BUCKETS_MODULE_SOURCE_H

#include "histogram/bucket_kernels.h"
#include "platform/subprocess.h"

/* These names are shared with module_prelude.inc. */
constexpr char MODULE_SYMBOL[] = "pg_test_timing_module";
/* The prefix of a symbol in a listing. A built-in function's name or "candidate" follows it. */
constexpr char LISTING_SYMBOL_PREFIX[] = "pg_test_timing_";
constexpr char LISTING_FLAG[] = "-DPG_TEST_TIMING_LISTING";
/*
 * With PROBE_FLAG, a candidate's module compiles only if the file is valid and does not declare
 * bucket.
 */
constexpr char PROBE_FLAG[] = "-DPG_TEST_TIMING_PROBE";

constexpr char INCLUDE_DIRECTORY_NAME[] = "include";
/* The source file that is linked into every module. */
constexpr char SYMBOLS_FILE_NAME[] = "symbols.c";

Path get_module_source_path(const Path *directory, size_t module_index);
/* Writes the headers, SYMBOLS_FILE_NAME, and module 0 with the parameters of kernels. */
[[nodiscard]] bool write_common_sources(const Path *directory, const BucketKernels *kernels);
/* The compiler's diagnostics will refer to code by display_path, which must be printable. */
[[nodiscard]] bool write_candidate_source(const Path *directory, size_t module_index,
                                          const char *display_path, const char *code);

#endif
