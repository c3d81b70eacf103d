#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define SHORTEST_NAP_US 100
#define LONGEST_NAP_US 5000
#define GRACE_NAPS 100

static rowmill_status start(const char *const *arguments, const int descriptors[3],
                            char *const *variables, rm_process *out, rowmill_error *err)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all, none;
    int code = 0;

    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    for (int d = 0; d < 3 && code == 0; d++)
        code = descriptors[d] < 0
                   ? posix_spawn_file_actions_addopen(&actions, d, "/dev/null", O_RDWR, 0)
                   : posix_spawn_file_actions_adddup2(&actions, descriptors[d], d);
    if (code == 0)
        code = posix_spawnp(&out->id, arguments[0], &actions, &attributes, (char *const *)arguments,
                            variables);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (code == 0)
        return ROWMILL_OK;
    out->id = 0;
    return rm_fail(err, ROWMILL_IO, "cannot start %s: %s",
                   rm_excerpt_of(rm_text(arguments[0])).text, strerror(code));
}

rowmill_status rm_process_start(const char *const *arguments, const int descriptors[3],
                                rm_process *out, rowmill_error *err)
{
    return start(arguments, descriptors, environ, out, err);
}

rowmill_status rm_process_start_with(const char *const *arguments, const int descriptors[3],
                                     const char *variable, rm_process *out, rowmill_error *err)
{
    size_t count = 0;

    while (environ[count])
        count++;
    char **variables = calloc(count + 2, sizeof *variables);
    if (!variables)
        return rm_no_memory(err);
    memcpy(variables, environ, count * sizeof *variables);
    variables[count] = (char *)variable;
    const rowmill_status status = start(arguments, descriptors, variables, out, err);
    free(variables);
    return status;
}

rowmill_status rm_process_wait(rm_process *process, const rm_runtime *runtime, rowmill_error *err)
{
    unsigned nap = SHORTEST_NAP_US;
    int outcome;
    pid_t ended;

    while ((ended = waitpid(process->id, &outcome, WNOHANG)) == 0) {
        RM_TRY(rm_check_cancelled(runtime, err));
        usleep(nap);
        nap = RM_MIN(nap * 2, LONGEST_NAP_US);
    }
    process->id = 0;
    if (ended < 0)
        return rm_fail(err, ROWMILL_IO, "could not be waited for: %s", strerror(errno));
    if (WIFSIGNALED(outcome))
        return rm_fail(err, ROWMILL_BAD_DATA, "was ended by signal %d (%s)", WTERMSIG(outcome),
                       strsignal(WTERMSIG(outcome)));
    return WEXITSTATUS(outcome)
               ? rm_fail(err, ROWMILL_BAD_DATA, "ended with status %d", WEXITSTATUS(outcome))
               : ROWMILL_OK;
}

bool rm_process_has_ended(const rm_process *process)
{
    siginfo_t ended = {0};

    return waitid(P_PID, (id_t)process->id, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           ended.si_pid != 0;
}

void rm_process_stop(rm_process *process)
{
    if (process->id == 0)
        return;
    kill(-process->id, SIGTERM);
    /* Until it is reaped, its number cannot go to another group. */
    for (int naps = 0; naps < GRACE_NAPS && !rm_process_has_ended(process); naps++)
        usleep(LONGEST_NAP_US);
    kill(-process->id, SIGKILL);
    (void)TEMP_FAILURE_RETRY(waitpid(process->id, NULL, 0));
    process->id = 0;
}
