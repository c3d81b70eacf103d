#include "host/guard.h"

#include "base/bytes.h"

#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define SIGNAL_STACK (256 * RM_KIB)
#define SECONDS_AFTER_CRASH 5

static const struct {
    int number;
    const char *how;
} faults[] = {
    {SIGSEGV, "crashed with a segmentation fault"},
    {SIGBUS, "crashed with a bus error"},
    {SIGFPE, "crashed with an arithmetic fault, such as a division by zero"},
    {SIGILL, "crashed with an illegal instruction"},
    {SIGTRAP, "crashed with a trap"},
    {SIGABRT, "aborted"},
};
static const char overflowed[] = "crashed with a stack overflow", exited[] = "called exit()";

typedef struct frame {
    sigjmp_buf back;
    uintptr_t top; /* of the stack that the guarded code uses */
} frame;

/* Signal handlers read it, so it must not be allocated on first use. */
static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
    frame *volatile innermost;
    const char *volatile how;
    bool prepared;
    void *signal_stack; /* unless the thread came with one */
} thread;

static struct {
    pthread_mutex_t mutex;
    unsigned jobs;
    pid_t id;
    size_t stack_limit;
    bool installed[RM_COUNT(faults)];
    struct sigaction earlier[RM_COUNT(faults)];
    bool has_thread_key;
    pthread_key_t thread_key;
    unsigned threads, exit_handlers;
    bool owned;
    FILE *standard_output;
    /* Of the first thread to crash: a short message, and then perhaps the whole one. */
    _Atomic(const void *) witness;
    char words[2][sizeof(rowmill_error) + 16];
    atomic_int said;
} process = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static void pass_on(const struct sigaction *earlier, int number, siginfo_t *info, void *context)
{
    if (earlier->sa_handler == SIG_IGN && info->si_code <= 0)
        return;
    if (earlier->sa_handler == SIG_DFL || earlier->sa_handler == SIG_IGN) {
        signal(number, SIG_DFL);
        raise(number);
        return;
    }
    if (earlier->sa_flags & SA_RESETHAND)
        signal(number, SIG_DFL);
    pthread_sigmask(SIG_BLOCK, &earlier->sa_mask, NULL);
    if (earlier->sa_flags & SA_SIGINFO)
        earlier->sa_sigaction(number, info, context);
    else
        earlier->sa_handler(number);
}

/* Not in a process that the module has forked. */
static bool is_guarded(void)
{
    return thread.innermost && getpid() == process.id;
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    size_t f = 0;

    while (faults[f].number != number)
        f++;
    if (!is_guarded() || (info->si_code <= 0 && info->si_pid != process.id)) {
        pass_on(&process.earlier[f], number, info, context);
        return;
    }
    const uintptr_t depth = thread.innermost->top - (uintptr_t)info->si_addr;
    thread.how =
        number == SIGSEGV && depth > process.stack_limit / 2 && depth < process.stack_limit + RM_MIB
            ? overflowed
            : faults[f].how;
    /* A handler that calls this one, such as a sanitizer's, may have blocked signals. */
    pthread_sigmask(SIG_SETMASK, &((const ucontext_t *)context)->uc_sigmask, NULL);
    siglongjmp(thread.innermost->back, 1);
}

static void on_exit_call(void)
{
    if (!is_guarded())
        return;
    thread.how = exited;
    siglongjmp(thread.innermost->back, 1);
}

static _Noreturn void end_process(const char *line)
{
    const ssize_t written = write(STDERR_FILENO, line, strlen(line));

    (void)written;
    _exit(EXIT_FAILURE);
}

static void on_alarm(int number)
{
    (void)number;
    end_process(process.words[process.said]);
}

static void leave_thread(void *unused)
{
    (void)unused;
    if (thread.signal_stack) {
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
        munmap(thread.signal_stack, SIGNAL_STACK);
    }
    pthread_mutex_lock(&process.mutex);
    process.threads--;
    pthread_mutex_unlock(&process.mutex);
}

/* A thread whose stack has overflowed needs another for the handler. */
static void prepare_thread(void)
{
    stack_t stack;

    thread.prepared = true;
    if (sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_DISABLE)) {
        void *memory = mmap(NULL, SIGNAL_STACK, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
        if (memory != MAP_FAILED)
            sigaltstack(&(stack_t){.ss_sp = thread.signal_stack = memory, .ss_size = SIGNAL_STACK},
                        NULL);
    }
    pthread_mutex_lock(&process.mutex);
    if (!process.has_thread_key)
        process.has_thread_key = pthread_key_create(&process.thread_key, leave_thread) == 0;
    if (process.has_thread_key)
        pthread_setspecific(process.thread_key, &process);
    /* Each thread that calls exit() uses up a handler, and all may do so at once. */
    if (++process.threads > process.exit_handlers && atexit(on_exit_call) == 0)
        process.exit_handlers++;
    pthread_mutex_unlock(&process.mutex);
}

/* The crash may have left a lock held, even that of malloc, so this allocates nothing. */
static void note_crash(const char *label)
{
    const void *nobody = NULL;

    if (!process.owned || !atomic_compare_exchange_strong(&process.witness, &nobody, &thread))
        return;
    snprintf(process.words[0], sizeof process.words[0], "rowmill: %s: it %s\n", label, thread.how);
    process.said = 0;
    signal(SIGALRM, on_alarm);
    alarm(SECONDS_AFTER_CRASH);
}

const char *rm_guard(const char *label, void (*fn)(void *context), void *context)
{
    frame *const outer = thread.innermost;
    frame inner;

    if (RM_UNLIKELY(!thread.prepared))
        prepare_thread();
    inner.top = (uintptr_t)__builtin_frame_address(0);
    if (sigsetjmp(inner.back, 0)) {
        thread.innermost = outer;
        note_crash(label);
        return thread.how;
    }
    thread.innermost = &inner;
    fn(context);
    thread.innermost = outer;
    return NULL;
}

void rm_guard_explain(const char *message)
{
    char line[sizeof process.words[1]];

    snprintf(line, sizeof line, "rowmill: %s\n", message);
    if (thread.how == exited) {
        /* Of several, one speaks; the end of the process ends the others. */
        pthread_mutex_lock(&process.mutex);
        end_process(line);
    }
    if (process.witness == &thread && process.said == 0) {
        memcpy(process.words[1], line, sizeof line);
        process.said = 1;
    }
}

static void install(void)
{
    const struct sigaction ours = {.sa_sigaction = on_fault,
                                   .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    struct rlimit limit;

    process.id = getpid();
    process.stack_limit = getrlimit(RLIMIT_STACK, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY
                              ? limit.rlim_cur
                              : 2 * RM_MIB;
    for (size_t f = 0; f < RM_COUNT(faults); f++)
        if (!process.installed[f])
            process.installed[f] = sigaction(faults[f].number, &ours, &process.earlier[f]) == 0;
    if (process.owned) {
        process.standard_output = stdout;
        stdout = stderr;
    }
}

/* A handler that the program has set meanwhile stays, and may go on calling ours. */
static void uninstall(void)
{
    struct sigaction now;

    for (size_t f = 0; f < RM_COUNT(faults); f++)
        if (sigaction(faults[f].number, NULL, &now) == 0 && now.sa_sigaction == on_fault)
            process.installed[f] = sigaction(faults[f].number, &process.earlier[f], NULL) != 0;
    if (process.owned)
        stdout = process.standard_output;
    if (process.witness) {
        /* These take the locks that the rest of the command needs, while the alarm is still set. */
        mallinfo2();
        fflush(stderr);
        alarm(0);
        process.witness = NULL;
    }
}

void rm_guard_start(void)
{
    pthread_mutex_lock(&process.mutex);
    if (process.jobs++ == 0)
        install();
    pthread_mutex_unlock(&process.mutex);
}

void rm_guard_stop(void)
{
    pthread_mutex_lock(&process.mutex);
    if (--process.jobs == 0)
        uninstall();
    pthread_mutex_unlock(&process.mutex);
}

void rm_guard_own_process(void)
{
    process.owned = true;
}
