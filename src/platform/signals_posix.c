#include "platform/signals.h"

#include "util/compiler.h"

#include <assert.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

static const struct {
    int signal_number;
    const char *name;
} fault_signals[] = {{SIGILL, "SIGILL"},
                     {SIGSEGV, "SIGSEGV"},
                     {SIGBUS, "SIGBUS"},
                     {SIGSYS, "SIGSYS"},
                     {SIGFPE, "SIGFPE"}};

/* The state of one active call of run_with_fault_handler. */
typedef struct {
    sigjmp_buf jump_buffer;
    void (*reread)(void *);
    void *context;
} FaultFrame;

static struct sigaction previous_actions[ARRAY_LENGTH(fault_signals)];
static atomic_int interrupt_signal;
static atomic_bool is_status_requested;
static thread_local FaultFrame *volatile current_frame;
static thread_local const char *volatile fault_name;

static void handle_interrupt(int signal_number)
{
    interrupt_signal = signal_number;
}

static void handle_status_request(int)
{
    is_status_requested = true;
}

/*
 * Jumps back to run_with_fault_handler if a clock read caused the fault. Otherwise restores the
 * previous action, which is the default or a sanitizer's handler, and raises the signal again.
 */
static void handle_fault(int signal_number)
{
    size_t fault = 0;

    while (fault_signals[fault].signal_number != signal_number)
        fault++;
    if (current_frame != nullptr && (current_frame->reread == nullptr ||
                                     run_with_fault_handler(current_frame->reread, nullptr,
                                                            current_frame->context) != nullptr)) {
        fault_name = fault_signals[fault].name;
        siglongjmp(current_frame->jump_buffer, 1);
    }
    sigaction(signal_number, &previous_actions[fault], nullptr);
    raise(signal_number);
}

static void install_handler(int signal_number, void (*handler)(int), int flags,
                            struct sigaction *previous_action)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    sigset_t signal_set;

    sigemptyset(&action.sa_mask);
    sigaction(signal_number, &action, previous_action);
    sigemptyset(&signal_set);
    sigaddset(&signal_set, signal_number);
    sigprocmask(SIG_UNBLOCK, &signal_set, nullptr);
}

/* Preserves an inherited SIG_IGN, which nohup and shells set for a job that must keep running. */
static void install_interrupt_handler(int signal_number)
{
    struct sigaction inherited;

    /* SA_RESTART is not set, so that the signal interrupts a blocking read. */
    if (sigaction(signal_number, nullptr, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
        install_handler(signal_number, handle_interrupt, 0, nullptr);
}

void install_signal_handlers(void)
{
    install_interrupt_handler(SIGINT);
    install_interrupt_handler(SIGTERM);
    install_interrupt_handler(SIGHUP);
    install_handler(SIGUSR1, handle_status_request, SA_RESTART, nullptr);
#ifdef SIGINFO
    install_handler(SIGINFO, handle_status_request, SA_RESTART, nullptr);
#endif
    install_handler(SIGPIPE, SIG_IGN, 0, nullptr);
    install_handler(SIGXFSZ, SIG_IGN, 0, nullptr);
    /* SA_NODEFER keeps the signal mask, so sigsetjmp needs no system call to save it. */
    for (size_t i = 0; i < ARRAY_LENGTH(fault_signals); i++)
        install_handler(fault_signals[i].signal_number, handle_fault, SA_NODEFER,
                        &previous_actions[i]);
}

bool is_interrupted(void)
{
    return interrupt_signal != 0;
}

bool take_status_request(void)
{
    return atomic_exchange(&is_status_requested, false);
}

void exit_by_interrupt_signal(void)
{
    assert(is_interrupted());
    signal(interrupt_signal, SIG_DFL);
    raise(interrupt_signal);
    _Exit(128 + interrupt_signal); /* Reached as PID 1, for which the kernel discards the signal. */
}

const char *run_with_fault_handler(void (*work)(void *), void (*reread)(void *), void *context)
{
    FaultFrame frame;
    FaultFrame *const outer_frame = current_frame;

    frame.reread = reread;
    frame.context = context;
    if (sigsetjmp(frame.jump_buffer, 0) != 0) {
        current_frame = outer_frame;
        return fault_name;
    }
    current_frame = &frame;
    work(context);
    current_frame = outer_frame;
    return nullptr;
}
