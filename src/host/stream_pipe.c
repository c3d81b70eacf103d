#include "host/stream_pipe.h"

#include "base/number.h"
#include "formats/text_scan.h"
#include "store/mutation.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define PIPE_BYTES (256 * RM_KIB)
#define LONGEST_NOTE (64 * RM_KIB)
/* How often it looks whether the job was cancelled, and whether the command has ended. */
#define CANCEL_MS 50
#define ENDING_MS 1

enum { IN = STDIN_FILENO, OUT = STDOUT_FILENO, SAID = STDERR_FILENO };

static rowmill_status system_fault(rowmill_error *err)
{
    return rm_fail(err, ROWMILL_IO, "cannot be reached: %s", strerror(errno));
}

static void close_end(int *end)
{
    if (*end >= 0)
        close(*end);
    *end = -1;
}

/* Since the end that the command reads stays open here too, writing never raises SIGPIPE. */
static rowmill_status start(rm_pipe *self, rowmill_error *err)
{
    const char *const here[] = {"/bin/sh", "-c", "--", self->command, NULL};
    const char *const there[] = {
        "/bin/sh",    "-c",          "cd -- \"$0\" && exec /bin/sh -c -- \"$1\"",
        self->folder, self->command, NULL};
    int theirs[3] = {-1, -1, -1};
    rowmill_status status = ROWMILL_OK;

    self->started = true;
    memcpy(self->ends, theirs, sizeof theirs);
    for (int s = IN; s <= SAID && status == ROWMILL_OK; s++) {
        int pair[2];
        if (pipe2(pair, O_CLOEXEC) != 0) {
            status = system_fault(err);
            break;
        }
        self->ends[s] = pair[s == IN];
        theirs[s] = pair[s != IN];
        fcntl(self->ends[s], F_SETFL, O_NONBLOCK);
        if (s != SAID)
            fcntl(self->ends[s], F_SETPIPE_SZ, (int)PIPE_BYTES);
    }
    if (status == ROWMILL_OK)
        status = rm_process_start(self->folder ? there : here, theirs, &self->process, err);
    self->input_source = theirs[IN];
    close_end(&theirs[OUT]);
    close_end(&theirs[SAID]);
    return status;
}

/* `text` is GROUP,NAME,AMOUNT. False if it is not. */
static bool add_to_counter(rm_pipe *self, rowmill_bytes text)
{
    const char *first = memchr(text.data, ',', text.size),
               *last = memrchr(text.data, ',', text.size);
    char name[2 * RM_FIGURE_NAME_LIMIT] = "";
    int64_t amount;

    if (first == last ||
        !rm_parse_long(rm_trim(rm_bytes_from(text, (size_t)(last + 1 - text.data))), &amount))
        return false;
    memcpy(name, text.data, RM_MIN((size_t)(last - text.data), sizeof name - 1));
    if ((size_t)(first - text.data) < sizeof name - 1)
        name[first - text.data] = ':';
    rowmill_count(&self->task->shared, name, amount);
    return true;
}

static rowmill_status take_said(void *context, rowmill_bytes lines, rowmill_error *err)
{
    const rowmill_bytes counter = rm_text("reporter:counter:");
    rm_pipe *self = context;

    while (lines.size) {
        const rowmill_bytes line = rm_take_line(&lines);
        if (rm_starts_with(line, rm_text("reporter:status:")) ||
            (rm_starts_with(line, counter) &&
             add_to_counter(self, rm_bytes_from(line, counter.size))))
            continue;
        rm_note(self->task->hosting->runtime, "%.*s", (int)line.size, line.data);
        if (line.size)
            self->last_said = rm_excerpt_of(line);
    }
    return self->task->failure.status == ROWMILL_OK ? ROWMILL_OK
                                                    : (*err = self->task->failure).status;
}

/* Reads once from standard output or error, and hands on the lines that are whole. */
static rowmill_status receive(rm_pipe *self, int stream, rowmill_error *err)
{
    rm_buffer *held = &self->received[stream];
    char *room = rm_buffer_room(held, PIPE_BYTES + 1);

    RM_NEED(room);
    ssize_t count = read(self->ends[stream], room, PIPE_BYTES);
    if (count < 0)
        return errno == EAGAIN || errno == EINTR ? ROWMILL_OK : system_fault(err);
    if (count == 0)
        close_end(&self->ends[stream]);
    if (count == 0 ? held->size > 0 : stream == SAID && held->size > LONGEST_NOTE)
        room[count++] = '\n';
    held->size += (size_t)count;
    const char *last = memrchr(room, '\n', (size_t)count);
    if (!last)
        return held->size <= RM_VALUE_LIMIT
                   ? ROWMILL_OK
                   : rm_fail(err, ROWMILL_UNSUPPORTED, "printed a line of more than %zu MiB",
                             RM_VALUE_LIMIT / RM_MIB);
    const rowmill_bytes lines = rm_bytes(held->data, (size_t)(last + 1 - held->data));
    RM_TRY(stream == OUT ? self->take(self->context, lines, err) : take_said(self, lines, err));
    held->size -= lines.size;
    memmove(held->data, last + 1, held->size);
    return ROWMILL_OK;
}

static size_t unread_in(int end)
{
    int count = 0;
    return end >= 0 && ioctl(end, FIONREAD, &count) == 0 ? (size_t)count : 0;
}

/* Once the command has ended. What it left running may keep standard error open. */
static rowmill_status judge(rm_pipe *self, bool has_unsent, rowmill_error *err)
{
    struct pollfd said = {self->ends[SAID], POLLIN, 0};

    for (int reads = 0; reads < 2 && self->ends[SAID] >= 0 && poll(&said, 1, 0) > 0; reads++)
        RM_TRY(receive(self, SAID, err));
    const rowmill_status status =
        rm_process_wait(&self->process, self->task->hosting->runtime, err);
    if (status == ROWMILL_BAD_DATA && self->last_said.text[0])
        rm_error_append(err, ", after saying: %s", self->last_said.text);
    RM_TRY(status);
    if (has_unsent || unread_in(self->input_source))
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "ended without reading all of its input; if it is meant to, add "
                       "\"&& cat >/dev/null\"");
    return ROWMILL_OK;
}

/* Waits until something can be done, and does it. */
static rowmill_status exchange(rm_pipe *self, rowmill_bytes *unsent, rowmill_error *err)
{
    struct pollfd ready[] = {{unsent->size ? self->ends[IN] : -1, POLLOUT, 0},
                             {self->ends[OUT], POLLIN, 0},
                             {self->ends[SAID], POLLIN, 0}};

    RM_TRY(rm_check_cancelled(self->task->hosting->runtime, err));
    if (*self->lost)
        return (*err = self->task->failure = **self->lost).status;
    if (poll(ready, RM_COUNT(ready), self->ends[OUT] < 0 ? ENDING_MS : CANCEL_MS) < 0)
        return errno == EINTR ? ROWMILL_OK : system_fault(err);
    if (ready[IN].revents) {
        const ssize_t count = write(self->ends[IN], unsent->data, unsent->size);
        if (count < 0 && errno != EAGAIN && errno != EINTR)
            return system_fault(err);
        *unsent = rm_bytes_from(*unsent, count > 0 ? (size_t)count : 0);
    }
    for (int stream = OUT; stream <= SAID; stream++)
        if (ready[stream].revents)
            RM_TRY(receive(self, stream, err));
    return ROWMILL_OK;
}

static bool has_ended(const rm_pipe *self)
{
    return self->ends[OUT] < 0 && rm_process_has_ended(&self->process);
}

rowmill_status rm_pipe_send(rm_pipe *self, rowmill_error *err)
{
    rowmill_bytes unsent = rm_buffer_bytes(&self->input);

    RM_TRY(rm_buffer_check(&self->input, err));
    if (unsent.size && !self->started)
        RM_TRY(start(self, err));
    while (unsent.size)
        RM_TRY(has_ended(self) ? judge(self, true, err) : exchange(self, &unsent, err));
    self->input.size = 0;
    return ROWMILL_OK;
}

rowmill_status rm_pipe_finish(rm_pipe *self, rowmill_error *err)
{
    RM_TRY(rm_pipe_send(self, err));
    if (!self->started)
        return ROWMILL_OK;
    close_end(&self->ends[IN]);
    while (!has_ended(self))
        RM_TRY(exchange(self, &(rowmill_bytes){0}, err));
    return judge(self, false, err);
}

void rm_pipe_close(rm_pipe *self)
{
    rm_process_stop(&self->process);
    for (int stream = IN; self->started && stream <= SAID; stream++) {
        close_end(&self->ends[stream]);
        rm_buffer_free(&self->received[stream]);
    }
    if (self->started)
        close_end(&self->input_source);
    rm_buffer_free(&self->input);
}
