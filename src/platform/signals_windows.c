#include "platform/signals.h"

#include <signal.h>
#include <stdatomic.h>
#include <windows.h>

/* The state of one active call of run_with_fault_handler. */
typedef struct {
    CONTEXT registers;
    const char *volatile fault_name;
    void (*reread)(void *);
    void *context;
} FaultFrame;

static atomic_bool was_interrupted;
static DWORD frame_tls_index;

static BOOL WINAPI handle_console_event(DWORD event)
{
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT)
        return FALSE;
    was_interrupted = true;
    return TRUE;
}

static LONG WINAPI handle_exception(EXCEPTION_POINTERS *exception)
{
    FaultFrame *frame = TlsGetValue(frame_tls_index);
    const DWORD code = exception->ExceptionRecord->ExceptionCode;

    if (frame == nullptr ||
        (code != EXCEPTION_ILLEGAL_INSTRUCTION && code != EXCEPTION_PRIV_INSTRUCTION) ||
        (frame->reread != nullptr &&
         run_with_fault_handler(frame->reread, nullptr, frame->context) == nullptr))
        return EXCEPTION_CONTINUE_SEARCH;
    frame->fault_name = "an illegal instruction exception";
    *exception->ContextRecord = frame->registers;
    return EXCEPTION_CONTINUE_EXECUTION;
}

void install_signal_handlers(void)
{
    frame_tls_index = TlsAlloc();
    SetConsoleCtrlHandler(handle_console_event, TRUE);
    AddVectoredExceptionHandler(1, handle_exception);
}

bool is_interrupted(void)
{
    return was_interrupted;
}

bool take_status_request(void)
{
    return false;
}

void exit_by_interrupt_signal(void)
{
    ExitProcess(STATUS_CONTROL_C_EXIT);
}

const char *run_with_fault_handler(void (*work)(void *), void (*reread)(void *), void *context)
{
    FaultFrame frame;
    void *const volatile outer_frame = TlsGetValue(frame_tls_index);

    frame.fault_name = nullptr;
    frame.reread = reread;
    frame.context = context;
    TlsSetValue(frame_tls_index, &frame);
    RtlCaptureContext(&frame.registers); /* handle_exception resumes execution here. */
    if (frame.fault_name == nullptr)
        work(context);
    TlsSetValue(frame_tls_index, outer_frame);
    return frame.fault_name;
}
