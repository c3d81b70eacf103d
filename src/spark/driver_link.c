#include "spark/driver_link.h"

#include "base/embedded.h"
#include "base/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define POLL_MS 50
#define STOPPING_SECONDS 30
#define LOG_TAIL (64 * RM_KIB)
/* The JVM only passes messages, so it should start quickly rather than run quickly. */
#define JAVA_VARIABLE "SPARK_SUBMIT_OPTS"
#define JAVA_OPTIONS "-XX:TieredStopAtLevel=1"

extern const rm_embedded rm_spark_driver[];

static rm_path in_folder(const rm_driver_link *link, const char *name)
{
    return rm_path_of("%s/%s", link->folder.text, name);
}

static rowmill_status failed_to(const char *verb, const char *path, rowmill_error *err)
{
    return rm_fail(err, ROWMILL_IO, "cannot %s %s: %s", verb, path, strerror(errno));
}

/* Open at both ends, it waits for nobody. */
static rowmill_status open_pipe(const rm_driver_link *link, const char *name, rm_file *out,
                                rowmill_error *err)
{
    const rm_path path = in_folder(link, name);
    const int descriptor = mkfifo(path.text, S_IRUSR | S_IWUSR)
                               ? -1
                               : open(path.text, O_RDWR | O_NONBLOCK | O_CLOEXEC);

    if (descriptor < 0)
        return failed_to("create", path.text, err);
    const rowmill_status status = rm_file_borrow(descriptor, path.text, out, err);
    out->borrowed = false;
    return status;
}

static rowmill_status submit(rm_driver_link *link, const rm_spark_options *options,
                             const char *program, const rm_file *log, rm_arena *arena,
                             rowmill_error *err)
{
    const rm_path script = in_folder(link, rm_spark_driver->name);
    const char **words;
    size_t count = 0;

    RM_TRY(rm_fs_replace(rm_local_env(), script.text, rm_spark_driver->bytes, err));
    RM_NEW_ZERO(words, arena, 2 * options->settings.count + 12);
    words[count++] = "spark-submit";
    /* The driver has to be on this machine. */
    words[count++] = "--deploy-mode=client";
    if (options->master)
        RM_NEED(words[count++] = rm_arena_printf(arena, "--master=%s", options->master));
    for (size_t s = 0; s < options->settings.count; s++) {
        words[count++] = "--conf";
        words[count++] = options->settings.items[s];
    }
    words[count++] = script.text;
    words[count++] = program;
    words[count] = options->name;
    const rowmill_status status = rm_process_start_with(
        words, (const int[]){-1, (int)log->handle, (int)log->handle},
        getenv(JAVA_VARIABLE) ? NULL : JAVA_VARIABLE "=" JAVA_OPTIONS, &link->process, err);
    if (status != ROWMILL_OK)
        rm_error_append(err, "; --engine=spark needs Spark's bin folder on the PATH");
    return status;
}

rowmill_status rm_driver_start(rm_runtime *runtime, const rm_spark_options *options,
                               const char *program, rm_driver_link *out, rowmill_error *err)
{
    rm_path folder = rm_path_of("%s/rowmill-spark-XXXXXX", runtime->temp_folder);
    rm_arena arena = {.small_pages = true};
    rm_file log;

    *out = (rm_driver_link){.runtime = runtime};
    if (!mkdtemp(folder.text))
        return failed_to("create a folder in", runtime->temp_folder, err);
    out->folder = folder;
    RM_TRY(open_pipe(out, "requests", &out->requests, err));
    RM_TRY(open_pipe(out, "replies", &out->replies, err));
    RM_TRY(rm_file_open(rm_local_env(), in_folder(out, "log").text, RM_OPEN_CREATE, &log, err));
    const rowmill_status status = submit(out, options, program, &log, &arena, err);
    rm_file_close(&log);
    rm_arena_free(&arena);
    return status;
}

/* The first line that tells of an error, or else the last. */
static rowmill_bytes telling_line(rowmill_bytes log)
{
    static const char *const signs[] = {"Exception", "Error", "ERROR"};
    rowmill_bytes last = rm_bytes(log.data, 0);

    for (rowmill_bytes line; log.size; log = rm_bytes_from(log, RM_MIN(line.size + 1, log.size))) {
        const char *end = memchr(log.data, '\n', log.size);

        line = rm_bytes(log.data, end ? (size_t)(end - log.data) : log.size);
        last = line.size ? line : last;
        for (size_t s = 0; s < RM_COUNT(signs); s++)
            if (memmem(line.data, line.size, signs[s], strlen(signs[s])))
                return line;
    }
    return last;
}

static rowmill_status has_ended(rm_driver_link *link, rowmill_error *err)
{
    rowmill_error how = {.message = "ended"}, ignored;
    char tail[LOG_TAIL];
    rm_file_info info = {0};
    rm_file log;

    rm_process_wait(&link->process, link->runtime, &how);

    if (rm_file_open(rm_local_env(), in_folder(link, "log").text, RM_OPEN_READ, &log, &ignored) ==
        ROWMILL_OK)
        rm_file_describe(&log, &info, &ignored);
    size_t size = RM_MIN(info.size, sizeof tail);
    if (size && rm_file_read(&log, info.size - size, tail, size, &ignored) != ROWMILL_OK)
        size = 0;
    rm_file_close(&log);
    const rowmill_bytes line = telling_line(rm_bytes(tail, size));
    return strstr(how.message, "signal") || line.size == 0
               ? rm_fail(err, ROWMILL_IO, "Spark's driver %s", how.message)
               : rm_fail(err, ROWMILL_IO, "Spark's driver %s: %.*s", how.message,
                         (int)RM_MIN(line.size, (size_t)600), line.data);
}

static rowmill_status transfer(rm_driver_link *link, bool sends, char *bytes, size_t size,
                               rowmill_error *err)
{
    const rm_file *pipe = sends ? &link->requests : &link->replies;
    struct pollfd ready = {(int)pipe->handle, sends ? POLLOUT : POLLIN, 0};

    while (size) {
        const bool was_over = rm_process_has_ended(&link->process);
        const ssize_t done = sends ? write(ready.fd, bytes, size) : read(ready.fd, bytes, size);

        RM_TRY(rm_check_cancelled(link->runtime, err));
        if (done < 0 && errno != EAGAIN && errno != EINTR)
            return failed_to(sends ? "write" : "read", pipe->path, err);
        if (done < 0 && was_over)
            return has_ended(link, err);
        if (done < 0)
            poll(&ready, 1, POLL_MS);
        bytes += RM_MAX(done, 0);
        size -= (size_t)RM_MAX(done, 0);
    }
    return ROWMILL_OK;
}

rowmill_status rm_driver_send(rm_driver_link *link, rowmill_bytes message, rowmill_error *err)
{
    uint64_t size = message.size;

    RM_TRY(transfer(link, true, (char *)&size, sizeof size, err));
    return transfer(link, true, (char *)message.data, message.size, err);
}

rowmill_status rm_driver_receive(rm_driver_link *link, rm_buffer *message, rowmill_error *err)
{
    uint64_t size;

    message->size = 0;
    RM_TRY(transfer(link, false, (char *)&size, sizeof size, err));
    RM_NEED(rm_buffer_room(message, size));
    return transfer(link, false, message->data, message->size = size, err);
}

void rm_driver_close(rm_driver_link *link)
{
    const double limit = rm_monotonic_seconds() + STOPPING_SECONDS;
    rowmill_error ignored;

    /* The end of the requests tells the driver to stop. */
    rm_file_close(&link->requests);
    rm_file_close(&link->replies);
    while (link->process.id && !rm_process_has_ended(&link->process) &&
           rm_monotonic_seconds() < limit)
        poll(NULL, 0, POLL_MS / 10);
    rm_process_stop(&link->process);
    if (link->folder.text[0])
        rm_fs_remove_tree(rm_local_env(), link->folder.text, &ignored);
    *link = (rm_driver_link){0};
}
