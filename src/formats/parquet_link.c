#include "formats/parquet_link.h"

#include "base/embedded.h"
#include "base/process.h"
#include "cluster/cargo.h"
#include "formats/parquet.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define NAP_MS 50
#define SOCKET_BUFFER (4 << 20)
#define NEEDS "Parquet needs Python with pyarrow 19 or later"

extern const rm_embedded rm_parquet_helper[];

struct rm_link {
    rm_link *next; /* among the idle */
    const rm_runtime *runtime;
    rm_process process;
    pid_t parent;
    int socket;
    rm_buffer message;
};

static struct {
    pthread_mutex_t mutex;
    rm_link *idle;
    rm_path python;
} children = {.mutex = PTHREAD_MUTEX_INITIALIZER};

void rm_parquet_use_python(const char *path)
{
    pthread_mutex_lock(&children.mutex);
    children.python = rm_path_of("%s", path);
    pthread_mutex_unlock(&children.mutex);
}

static rm_path find_python(void)
{
    const char *named = getenv("ROWMILL_PYTHON");

    pthread_mutex_lock(&children.mutex);
    rm_path python = named && *named ? rm_path_of("%s", named) : children.python;
    pthread_mutex_unlock(&children.mutex);
    return *python.text ? python : rm_path_of("python3");
}

static void end_link(rm_link *link)
{
    close(link->socket);
    /* After a fork, the child is another process's. */
    if (link->parent == getpid())
        rm_process_stop(&link->process);
    rm_buffer_free(&link->message);
    free(link);
}

static rowmill_status start(const rm_runtime *runtime, rm_link *link, rowmill_error *err)
{
    const rm_path python = find_python(), packages = rm_is_executor(runtime)
                                                         ? rm_cargo_path(runtime, RM_CARGO_PYTHON)
                                                         : (rm_path){""};
    const char *const words[] = {python.text, "-c", rm_parquet_helper->bytes.data,
                                 *packages.text ? packages.text : NULL, NULL};
    int ends[2];

    *link = (rm_link){.parent = getpid(), .socket = -1};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return rm_fail(err, ROWMILL_IO, "cannot make a socket: %s", strerror(errno));
    link->socket = ends[0];
    for (size_t e = 0; e < RM_COUNT(ends); e++)
        setsockopt(ends[e], SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BUFFER}, sizeof(int));
    const rowmill_status status =
        rm_process_start(words, (int[]){ends[1], ends[1], -1}, &link->process, err);
    close(ends[1]);
    if (status != ROWMILL_OK)
        rm_error_append(err,
                        "; " NEEDS ": install Python 3, and run `python3 -m pip install pyarrow`");
    return status;
}

/* NULL if there is none. */
static rm_link *take_idle(void)
{
    pthread_mutex_lock(&children.mutex);
    rm_link *link = children.idle;
    children.idle = link ? link->next : NULL;
    pthread_mutex_unlock(&children.mutex);
    return link;
}

rowmill_status rm_link_take(const rm_runtime *runtime, rm_link **out, rowmill_error *err)
{
    rowmill_status status = ROWMILL_OK;
    rm_link *link;

    *out = NULL;
    while ((link = take_idle()) && link->parent != getpid())
        end_link(link);
    if (!link) {
        RM_NEED(link = malloc(sizeof *link));
        status = start(runtime, link, err);
    }
    link->runtime = runtime;
    if (status == ROWMILL_OK)
        *out = link;
    else
        end_link(link);
    return status;
}

void rm_link_give_back(rm_link *link, bool idle)
{
    if (link && !idle)
        end_link(link);
    if (!link || !idle)
        return;
    rm_buffer_free(&link->message);
    pthread_mutex_lock(&children.mutex);
    link->next = children.idle;
    children.idle = link;
    pthread_mutex_unlock(&children.mutex);
}

static rowmill_status ship(void *context, rm_link_tag tag, rowmill_bytes folder, rowmill_error *err)
{
    (void)tag, (void)err;
    rm_ship_as(((rm_link *)context)->runtime,
               rm_path_of("%.*s", (int)folder.size, folder.data).text, RM_CARGO_PYTHON "/pyarrow");
    return ROWMILL_OK;
}

rowmill_status rm_parquet_ship(const rm_runtime *runtime, rowmill_error *err)
{
    rm_link *link;

    RM_TRY(rm_link_take(runtime, &link, err));
    rowmill_status status = rm_link_send(link, RM_LINK_JSON, rm_text("{\"do\":\"ship\"}"), err);
    if (status == ROWMILL_OK)
        status = rm_link_serve(link, "the job", ship, link, err);
    rm_link_give_back(link, status == ROWMILL_OK);
    return status;
}

void rm_parquet_rest(void)
{
    for (rm_link *link; (link = take_idle());)
        end_link(link);
}

/* *has_ended says that the child is gone. */
static rowmill_status transfer(const rm_link *link, short way, char *at, size_t left,
                               bool *has_ended, rowmill_error *err)
{
    while (left && !*has_ended) {
        const ssize_t moved = way == POLLIN
                                  ? recv(link->socket, at, left, MSG_DONTWAIT)
                                  : send(link->socket, at, left, MSG_DONTWAIT | MSG_NOSIGNAL);
        const bool waits = moved < 0 && (errno == EAGAIN || errno == EINTR);
        RM_TRY(rm_check_cancelled(link->runtime, err));
        if (waits)
            poll(&(struct pollfd){.fd = link->socket, .events = way}, 1, NAP_MS);
        *has_ended = moved <= 0 && !waits;
        at += RM_MAX(moved, 0);
        left -= (size_t)RM_MAX(moved, 0);
    }
    return ROWMILL_OK;
}

/* If the child has ended, its last message says why. */
rowmill_status rm_link_send(rm_link *link, rm_link_tag tag, rowmill_bytes message,
                            rowmill_error *err)
{
    uint64_t header[] = {tag, message.size};
    bool has_ended = false;

    RM_TRY(transfer(link, POLLOUT, (char *)header, sizeof header, &has_ended, err));
    return transfer(link, POLLOUT, (char *)message.data, message.size, &has_ended, err);
}

static rowmill_status receive(rm_link *link, rm_link_tag *tag, rowmill_error *err)
{
    uint64_t header[2] = {0};
    bool has_ended = false;

    RM_TRY(transfer(link, POLLIN, (char *)header, sizeof header, &has_ended, err));
    has_ended |= header[0] > 'Z';
    *tag = (rm_link_tag)header[0];
    link->message.size = 0;
    if (!has_ended) {
        RM_NEED(rm_buffer_room(&link->message, header[1]));
        link->message.size = header[1];
        RM_TRY(transfer(link, POLLIN, link->message.data, header[1], &has_ended, err));
    }
    return has_ended ? rm_fail(err, ROWMILL_IO,
                               "%s stopped before its work was done; " NEEDS
                               ", and $ROWMILL_PYTHON may name another",
                               find_python().text)
                     : ROWMILL_OK;
}

rowmill_status rm_link_serve(rm_link *link, const char *file, rm_link_fn fn, void *context,
                             rowmill_error *err)
{
    for (rm_link_tag tag;;) {
        RM_TRY(receive(link, &tag, err));
        const rowmill_bytes message = rm_buffer_bytes(&link->message);
        if (tag == RM_LINK_DONE)
            return ROWMILL_OK;
        if (tag == RM_LINK_ERROR)
            return rm_fail(err, ROWMILL_BAD_DATA, "%s: %s", file, rm_excerpt_of(message).text);
        if (tag == RM_LINK_MISSING)
            return rm_fail(
                err, ROWMILL_UNSUPPORTED,
                "%s: " NEEDS "; run `%.*s -m pip install -U pyarrow`, or activate a "
                "virtual environment that has it, or set ROWMILL_PYTHON to a Python that has it",
                file, (int)message.size, message.data);
        RM_TRY(fn(context, tag, message, err));
    }
}
