/* A shell command that is fed lines, and whose lines are read while it is being fed, so that
 * neither side can wait for the other for ever. What it prints on standard error becomes notes,
 * apart from Hadoop's `reporter:` lines. */
#ifndef RM_HOST_STREAM_PIPE_H
#define RM_HOST_STREAM_PIPE_H

#include "base/process.h"
#include "host/task.h"

/* Takes whole lines of its output, each with its newline, in padded memory. */
typedef rowmill_status (*rm_lines_fn)(void *context, rowmill_bytes lines, rowmill_error *err);

/* Start one with the fields up to `context`, and the rest zero. The command starts with the first
 * bytes that are sent. Messages complete "the command ...". */
typedef struct rm_pipe {
    rm_task *task;
    const char *command;
    const char *folder; /* to run it in, or NULL */
    /* Once it is set, the job is lost, and waiting ends with this failure. */
    _Atomic(const rowmill_error *) *lost;
    rm_lines_fn take;
    void *context;

    rm_buffer input; /* the caller appends to it */
    bool started;
    rm_process process;
    int ends[3];           /* ours, of its three streams; -1 once closed */
    int input_source;      /* the end that it reads, which tells what it left unread */
    rm_buffer received[3]; /* of standard output and error: a line that is not yet whole */
    rm_excerpt last_said;
} rm_pipe;

/* Sends and empties `input`. */
rowmill_status rm_pipe_send(rm_pipe *self, rowmill_error *err);
/* Sends the rest, and reads until the command has ended. Fails unless that succeeded, and read all
 * that it was sent. */
rowmill_status rm_pipe_finish(rm_pipe *self, rowmill_error *err);
/* Ends the command, if it is still running. */
void rm_pipe_close(rm_pipe *self);

#endif
