#include "platform/subprocess.h"

#include "platform/affinity.h"
#include "platform/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr unsigned POLL_INTERVAL_MS = 2;
constexpr int STANDARD_SIGNAL_COUNT = 32;
constexpr int MAX_OPEN_DIRECTORIES = 4;
/* The maximum number of concurrent children if the OS does not report the allowed CPUs. */
constexpr size_t DEFAULT_CONCURRENCY = 2;

Path join_path(const Path *directory, const char *name)
{
    Path path;

    if (snprintf(path.text, sizeof path.text, "%s/%s", directory->text, name) >= (int)sizeof path)
        path.text[0] = '\0';
    return path;
}

bool temp_directory_create(Path *temp_directory)
{
    const char *parent = getenv("TMPDIR");

    snprintf(temp_directory->text, sizeof temp_directory->text, "%s/pg_test_timing.XXXXXX",
             parent != nullptr && parent[0] != '\0' ? parent : "/tmp");
    return mkdtemp(temp_directory->text) != nullptr;
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    remove(path);
    return 0;
}

void temp_directory_remove(const Path *temp_directory)
{
    nftw(temp_directory->text, remove_entry, MAX_OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
}

void *map_shared_memory(size_t bytes)
{
    void *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    return memory != MAP_FAILED ? memory : nullptr;
}

static bool redirect_descriptor(int descriptor, const char *path, int flags)
{
    const int file = open(path, flags, 0600);

    return file >= 0 && dup2(file, descriptor) >= 0;
}

[[noreturn]] static void run_child(const ChildProcess *child, const Path *temp_directory)
{
    const rlim_t cpu_seconds = child->max_cpu_seconds;

    for (int number = 1; number < STANDARD_SIGNAL_COUNT; number++)
        signal(number, SIG_DFL);
    /* SIGALRM terminates the child even if the parent is killed. */
    alarm(2 * child->timeout_seconds);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (cpu_seconds > 0) /* The soft limit raises SIGXCPU, and the hard limit raises SIGKILL. */
        setrlimit(RLIMIT_CPU, &(struct rlimit){cpu_seconds, cpu_seconds + 1});
    if (!redirect_descriptor(STDIN_FILENO, "/dev/null", O_RDONLY) ||
        !redirect_descriptor(STDOUT_FILENO, join_path(temp_directory, child->output_name.text).text,
                             O_WRONLY | O_CREAT | O_TRUNC) ||
        dup2(STDOUT_FILENO, STDERR_FILENO) < 0 || setenv("TMPDIR", temp_directory->text, 1) != 0)
        _exit(EXIT_STATUS_CANNOT_RUN);
    child->run(child->context);
    fflush(nullptr);
    _exit(0);
}

static void start_child(ChildProcess *child, const Path *temp_directory)
{
    fflush(nullptr);
    const pid_t pid = fork();

    if (pid < 0) {
        child->fork_errno = errno;
        return;
    }
    /*
     * The child gets its own process group, so that one signal terminates a compiler and all its
     * subprocesses.
     */
    setpgid(pid, pid);
    if (pid == 0)
        run_child(child, temp_directory);
    child->pid = pid;
}

/*
 * Kills the child's process group before waitpid, because the group ID can be reused once the child
 * has been reaped.
 */
static void reap_child(ChildProcess *child)
{
    int status = 0;

    kill(-child->pid, SIGKILL);
    while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    child->pid = 0;
    child->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    child->signal_number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    child->has_timed_out |= child->signal_number == SIGALRM || child->signal_number == SIGXCPU;
}

/* Counts polls instead of reading a clock, because the clocks are under test and may be frozen. */
static void poll_child(ChildProcess *child)
{
    siginfo_t info = {};
    const bool has_terminated =
        waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
        info.si_pid != 0;

    child->has_timed_out =
        !has_terminated && ++child->poll_count * POLL_INTERVAL_MS > child->timeout_seconds * 1000;
    if (has_terminated || child->has_timed_out || is_interrupted())
        reap_child(child);
}

void run_children(ChildProcess *children, size_t count, const Path *temp_directory)
{
    const CpuList cpus = get_allowed_cpus();
    const size_t max_running_count = cpus.count > 0 ? cpus.count : DEFAULT_CONCURRENCY;
    size_t started_count = 0;

    free(cpus.numbers);
    signal(SIGCHLD, SIG_DFL); /* An inherited SIG_IGN would discard the children's exit statuses. */
    for (size_t i = 0; i < count; i++)
        children[i].exit_status = -1;
    for (;;) {
        size_t running_count = 0;

        for (ChildProcess *child = children; child < children + started_count; child++) {
            if (child->pid != 0)
                poll_child(child);
            running_count += child->pid != 0;
        }
        for (; started_count < count && running_count < max_running_count && !is_interrupted();
             running_count++)
            start_child(&children[started_count++], temp_directory);
        if (running_count == 0)
            return;
        poll(nullptr, 0, POLL_INTERVAL_MS);
    }
}

static void exit_with_fork_status(void)
{
    _exit(EXIT_STATUS_FORKED);
}

void forbid_new_processes(void)
{
    pthread_atfork(exit_with_fork_status, nullptr, nullptr);
}

void check_no_process_was_created(void)
{
    struct rusage reaped_usage = {};

    getrusage(RUSAGE_CHILDREN, &reaped_usage);
    if (reaped_usage.ru_maxrss > 0 || waitpid(-1, nullptr, WNOHANG) >= 0)
        exit_with_fork_status();
}
