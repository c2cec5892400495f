/* A preloaded library that makes the kernel trap RDTSC, after the dynamic linker has used it. */
#include <stdlib.h>
#include <sys/prctl.h>

constexpr int NOT_SUPPORTED = 77;

__attribute__((constructor)) static void forbid_tsc(void)
{
    if (prctl(PR_SET_TSC, (long)PR_TSC_SIGSEGV, 0L, 0L, 0L) != 0)
        _Exit(NOT_SUPPORTED);
}
