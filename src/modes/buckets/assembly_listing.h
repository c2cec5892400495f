/* Extracts a function's instructions from the output of a compiler's -S option. */
#ifndef MODES_BUCKETS_ASSEMBLY_LISTING_H
#define MODES_BUCKETS_ASSEMBLY_LISTING_H

/*
 * Returns the instructions of the function named symbol, followed by those of the functions in
 * assembly that it calls. Returns NULL if there is no such function. The caller frees the result.
 */
[[nodiscard]] char *extract_function_listing(const char *assembly, const char *symbol);

#endif
