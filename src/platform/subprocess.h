/* A temporary directory, and child processes that write their output there. POSIX only. */
#ifndef PLATFORM_SUBPROCESS_H
#define PLATFORM_SUBPROCESS_H

#include "util/text.h"

#include <sys/types.h>

/* The exit status of a child that could not start its work, as in a shell. */
constexpr int EXIT_STATUS_CANNOT_RUN = 127;
/* The exit status of a child that created a process after calling forbid_new_processes. */
constexpr int EXIT_STATUS_FORKED = 113;

typedef struct {
    char text[4096];
} Path;

typedef struct {
    /* Input fields, set by the caller. The child exits with status 0 if run returns. */
    void (*run)(void *context);
    void *context;
    /* The name of the file in the temporary directory that receives stdout and stderr. */
    Label output_name;
    unsigned timeout_seconds;
    unsigned max_cpu_seconds; /* The CPU time limit, or 0 for no limit. */

    /* Output fields, set by run_children. */
    int fork_errno;     /* The errno of a failed fork, or 0. */
    int exit_status;    /* The child's exit status, or -1 if it did not exit normally. */
    int signal_number;  /* The signal that terminated the child, or 0. */
    bool has_timed_out; /* Whether the child exceeded timeout_seconds or max_cpu_seconds. */
    pid_t pid;          /* The child's process ID while it is running, otherwise 0. */
    unsigned poll_count;
} ChildProcess;

/* Creates a directory under $TMPDIR. Returns false and sets errno on failure. */
[[nodiscard]] bool temp_directory_create(Path *temp_directory);
/* Removes temp_directory recursively. */
void temp_directory_remove(const Path *temp_directory);
/* Returns "directory/name", or an empty path if the result does not fit in a Path. */
Path join_path(const Path *directory, const char *name);
/* Returns zeroed memory that is shared with child processes, or NULL. Release it with munmap. */
[[nodiscard]] void *map_shared_memory(size_t bytes);

/*
 * Runs the children, about one per CPU at a time, and returns when they and their descendants have
 * terminated. Each has /dev/null as stdin, temp_directory as $TMPDIR, and no core dump. After an
 * interrupt, the running children are killed and the others are not started.
 */
void run_children(ChildProcess *children, size_t count, const Path *temp_directory);

/* Makes any later call of fork exit with EXIT_STATUS_FORKED. Call it in a child process. */
void forbid_new_processes(void);
/*
 * Exits with EXIT_STATUS_FORKED if the calling child process created a process by a call other than
 * fork.
 */
void check_no_process_was_created(void);

#endif
