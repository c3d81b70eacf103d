#include "cli/signals.h"

#include "base/machine.h"
#include "base/number.h"
#include "fs/local.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

/* `timeout` and a terminal that hangs up each send their one request twice. */
#define ECHO_SECONDS 0.5
/* It does nothing but make a system call that is waiting return. */
#define WAKE SIGURG

static rm_runtime *interruptible;
static _Atomic double interrupted_at;
static atomic_bool pipe_closed;

/* The thread that gets a signal need not be the one that waits for a stream. */
static void wake_threads(void)
{
    const int folder = open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct dirent64 entries[4];
    ssize_t size;

    if (folder < 0)
        return;
    while ((size = getdents64(folder, entries, sizeof entries)) > 0) {
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)((const char *)entries + at);
            int64_t thread;
            if (rm_parse_long(rm_text(entry->d_name), &thread))
                tgkill(getpid(), (pid_t)thread, WAKE);
            at += entry->d_reclen;
        }
    }
    close(folder);
}

static void die_by(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

static void interrupt(int number)
{
    const int earlier_errno = errno;
    const double now = rm_monotonic_seconds();
    double first = 0;

    if (!atomic_compare_exchange_strong(&interrupted_at, &first, now) && now - first > ECHO_SECONDS)
        die_by(number);
    interruptible->cancelled = true;
    rm_local_refuse_streams(true);
    wake_threads();
    errno = earlier_errno;
}

static void note_closed_pipe(int number)
{
    (void)number;
    pipe_closed = true;
}

static void do_nothing(int number)
{
    (void)number;
}

static void catch_unless_ignored(int number, void (*handler)(int))
{
    struct sigaction inherited;

    if (sigaction(number, NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
        sigaction(number, &(struct sigaction){.sa_handler = handler}, NULL);
}

void rm_catch_signals(rm_runtime *runtime)
{
    interruptible = runtime;
    interrupted_at = 0;
    rm_local_refuse_streams(false);
    sigaction(WAKE, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    catch_unless_ignored(SIGINT, interrupt);
    catch_unless_ignored(SIGTERM, interrupt);
    catch_unless_ignored(SIGHUP, interrupt);
    catch_unless_ignored(SIGPIPE, note_closed_pipe);
    signal(SIGXFSZ, SIG_IGN);
}

void rm_end_if_pipe_closed(void)
{
    if (pipe_closed && !interruptible->cancelled)
        die_by(SIGPIPE);
}
