/* A child process reads the clock under a seccomp filter that traps the time system calls. */
#include "platform/read_route.h"

#include "util/compiler.h"

#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/filter.h>
#include <linux/seccomp.h>

#define TRAP_CALL(number) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP)

/*
 * The offset added to a ReadRoute in the child's exit status, to avoid the exit statuses of
 * sanitizers and preloaded libraries.
 */
constexpr int STATUS_BASE = 64;

static void handle_trapped_call(int number)
{
    (void)number;
    _exit(STATUS_BASE + ROUTE_SYSCALL);
}

static ReadRoute read_clock_under_seccomp(int64_t (*read_clock)(void))
{
    struct sock_filter instructions[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
#ifdef __NR_clock_gettime
        TRAP_CALL(__NR_clock_gettime),
#endif
#ifdef __NR_clock_gettime64
        TRAP_CALL(__NR_clock_gettime64),
#endif
#ifdef __NR_gettimeofday
        TRAP_CALL(__NR_gettimeofday),
#endif
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog filter = {ARRAY_LENGTH(instructions), instructions};

    /* Any failure terminates the child within a second, without a core file. */
    prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L);
    signal(SIGALRM, SIG_DFL);
    alarm(1);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) != 0 ||
        prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &filter, 0L, 0L) != 0)
        return ROUTE_UNKNOWN;
    signal(SIGSYS, handle_trapped_call);
    read_clock();
    return ROUTE_VDSO;
}

ReadRoute detect_read_route(int64_t (*read_clock)(void))
{
    int status = 0;

    signal(SIGCHLD, SIG_DFL); /* An inherited SIG_IGN would discard the child's exit status. */
    const pid_t child = fork();
    if (child == 0)
        _exit(STATUS_BASE + (int)read_clock_under_seccomp(read_clock));
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    const int route = WIFEXITED(status) ? WEXITSTATUS(status) - STATUS_BASE : ROUTE_UNKNOWN;
    return route == ROUTE_VDSO || route == ROUTE_SYSCALL ? (ReadRoute)route : ROUTE_UNKNOWN;
}
