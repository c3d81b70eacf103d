/* HDFS through its REST interface. A file is written under a hidden name, and then renamed. */
#include "base/hash.h"
#include "base/json.h"
#include "fs/storage.h"

#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#define NS_PER_MS 1000000

/* The port in an hdfs:// path is that of Hadoop's own protocol, which is not used. */
static rowmill_status put_server(rm_buffer *url, const rm_location *at, rowmill_error *err)
{
    const bool is_secure = strcmp(at->scheme, "swebhdfs://") == 0;
    const char *colon = strchrnul(at->host, ':'), *port = getenv("ROWMILL_WEBHDFS_PORT");

    if (*colon && strcmp(at->scheme, "hdfs://") != 0)
        port = colon + 1;
    else if (!port || !*port)
        port = is_secure ? "9871" : "9870";
    if (port[strspn(port, "0123456789")])
        return rm_fail(err, ROWMILL_IO, "ROWMILL_WEBHDFS_PORT should be a number");
    rm_put_format(url, "%s://%.*s:%s", is_secure ? "https" : "http", (int)(colon - at->host),
                  at->host, port);
    return ROWMILL_OK;
}

/* The caller may add to the query. Free the call in any case. */
static rowmill_status begin(rm_http *call, const char *method, const rm_location *at,
                            const char *operation, rowmill_error *err)
{
    static const char *const passing[] = {"\"RetriableException\"", "\"SafeModeException\"", NULL};
    const char *user = getenv("HADOOP_USER_NAME");
    struct passwd entry, *found = NULL;
    char room[4096];

    *call = (rm_http){.arena.small_pages = true, .method = method, .passing = passing};
    if (!user || !*user) {
        getpwuid_r(geteuid(), &entry, room, sizeof room, &found);
        if (!found)
            return rm_fail(err, ROWMILL_IO, "this user has no name; set HADOOP_USER_NAME");
        user = found->pw_name;
    }
    RM_TRY(put_server(&call->url, at, err));
    rm_put_text(&call->url, "/webhdfs/v1/");
    rm_put_url_part(&call->url, at->key.text, true);
    rm_put_format(&call->url, "?op=%s&user.name=", operation);
    rm_put_url_part(&call->url, user, false);
    return ROWMILL_OK;
}

static const rm_json *member(const rm_json *object, const char *name)
{
    return object ? rm_json_member(object, name) : NULL;
}

static const char *text_of(const rm_json *object, const char *name)
{
    const rm_json *value = member(object, name);
    return value && value->text.data ? value->text.data : "";
}

static rowmill_status refusal(const rm_http *call, const rm_json *reply, rowmill_error *err)
{
    const rm_json *thrown = member(reply, "RemoteException");
    const char *kind = text_of(thrown, "exception"), *message = text_of(thrown, "message");

    if (strcmp(kind, "FileNotFoundException") == 0)
        return rm_fail(err, ROWMILL_NOT_FOUND, "No such file or directory");
    if (strcmp(kind, "FileAlreadyExistsException") == 0)
        return rm_fail(err, ROWMILL_EXISTS, "File exists");
    if (call->status == 401)
        return rm_fail(err, ROWMILL_UNSUPPORTED,
                       "HDFS asks for authentication, and Rowmill has no Kerberos");
    if (!*kind)
        return rm_fail(err, ROWMILL_IO, "the server answered %ld; is that the port of WebHDFS?",
                       call->status);
    return rm_fail(err, ROWMILL_IO, "HDFS answered %s: %s", rm_excerpt_of(rm_text(kind)).text,
                   rm_excerpt_of(rm_bytes(message, strcspn(message, "\n"))).text);
}

/* *reply is NULL unless it is JSON. */
static rowmill_status send_call(rm_http *call, const rm_json **reply, rowmill_error *err)
{
    rm_json *parsed;

    *reply = NULL;
    const rowmill_status status = rm_http_send(call, err);
    const char *url = rm_buffer_bytes(&call->url).data, *path = strstr(url, "/webhdfs/v1/");
    if (status != ROWMILL_OK && path)
        rm_error_append(err, ", at %.*s", (int)(path - url), url);
    RM_TRY(status);
    if (rm_json_parse(rm_buffer_bytes(&call->reply), false, &call->arena, &parsed, NULL, err) ==
        ROWMILL_OK)
        *reply = parsed;
    return rm_http_succeeded(call) ? ROWMILL_OK : refusal(call, *reply, err);
}

static rowmill_status simple_call(const char *method, const rm_location *at, const char *operation,
                                  rowmill_error *err)
{
    const rm_json *reply;
    rm_http call;
    rowmill_status status = begin(&call, method, at, operation, err);

    if (status == ROWMILL_OK)
        status = send_call(&call, &reply, err);
    rm_http_free(&call);
    return status;
}

static rowmill_status not_webhdfs(rowmill_error *err)
{
    return rm_fail(err, ROWMILL_IO, "the reply is not one of WebHDFS; is that its port?");
}

static rowmill_status read_status(const rm_location *at, const rm_json *status, rm_file_info *info,
                                  rowmill_error *err)
{
    const uint64_t id = strtoull(text_of(status, "fileId"), NULL, 10),
                   changed = strtoull(text_of(status, "modificationTime"), NULL, 10) * NS_PER_MS;

    *info = (rm_file_info){
        .kind = strcmp(text_of(status, "type"), "DIRECTORY") == 0 ? RM_FOLDER : RM_REGULAR_FILE,
        .size = strtoull(text_of(status, "length"), NULL, 10),
        .identity = rm_mix(id, rm_checksum(rm_bytes(at->host, strcspn(at->host, ":")))),
        .changed_ns = (int64_t)changed,
        .touched_ns = (int64_t)changed};
    return id ? ROWMILL_OK : not_webhdfs(err);
}

static rowmill_status hdfs_stat(const rm_location *at, rm_file_info *info, rowmill_error *err)
{
    const rm_json *reply;
    rm_http call;
    rowmill_status status = begin(&call, "GET", at, "GETFILESTATUS", err);

    if (status == ROWMILL_OK && (status = send_call(&call, &reply, err)) == ROWMILL_OK)
        status = read_status(at, member(reply, "FileStatus"), info, err);
    rm_http_free(&call);
    return status;
}

static rowmill_status hdfs_open(const rm_location *at, rm_version *out, rm_buffer *start,
                                rowmill_error *err)
{
    (void)start;
    RM_TRY(hdfs_stat(at, &out->info, err));
    return out->info.kind == RM_FOLDER ? rm_fail(err, ROWMILL_IO, "Is a directory") : ROWMILL_OK;
}

/* A read names only the path, so the file is looked at again after it. */
static rowmill_status hdfs_read(const rm_location *at, const rm_version *version, uint64_t offset,
                                char *to, size_t size, rowmill_error *err)
{
    const rm_json *reply;
    rowmill_error unexamined;
    rm_file_info now;
    rm_http call;
    rowmill_status status = begin(&call, "GET", at, "OPEN", err);

    rm_put_format(&call.url, "&offset=%" PRIu64 "&length=%zu", offset, size);
    call.is_redirected = true;
    call.into = to;
    call.room = size;
    if (status == ROWMILL_OK && (status = send_call(&call, &reply, err)) == ROWMILL_OK &&
        call.received != size)
        status = rm_fail(err, ROWMILL_IO, "HDFS sent fewer bytes than were asked for");
    rm_http_free(&call);
    if (version->is_sealed && (status == ROWMILL_OK || status == ROWMILL_NOT_FOUND))
        return status;
    const rowmill_status examined = hdfs_stat(at, &now, &unexamined);
    if (version->is_sealed)
        return examined == ROWMILL_NOT_FOUND ? (*err = unexamined).status
               : examined == ROWMILL_OK && now.size < version->info.size ? rm_sealed_but_short(err)
                                                                         : status;
    if (examined != ROWMILL_OK && examined != ROWMILL_NOT_FOUND)
        return (*err = unexamined).status;
    if (status == ROWMILL_NOT_FOUND || examined == ROWMILL_NOT_FOUND ||
        now.identity != version->info.identity || now.size != version->info.size ||
        now.changed_ns != version->info.changed_ns)
        return rm_changed_meanwhile(err);
    return status;
}

/* `after` is the last name of the page before, and is left empty after the last page. */
static rowmill_status list_page(rm_http *call, const rm_location *at, rm_path *after,
                                rm_found_fn fn, void *context, rowmill_error *err)
{
    const rm_json *reply;
    rm_file_info info;

    RM_TRY(begin(call, "GET", at, "LISTSTATUS_BATCH", err));
    if (after->text[0]) {
        rm_put_text(&call->url, "&startAfter=");
        rm_put_url_part(&call->url, after->text, false);
    }
    RM_TRY(send_call(call, &reply, err));
    const rm_json *listing = member(reply, "DirectoryListing");
    const rm_json *entries =
        member(member(member(listing, "partialListing"), "FileStatuses"), "FileStatus");
    const bool has_more = strtoull(text_of(listing, "remainingEntries"), NULL, 10) > 0;
    if (!entries || (has_more && entries->count == 0))
        return not_webhdfs(err);
    for (size_t e = 0; e < entries->count; e++) {
        *after = rm_path_of("%s", text_of(&entries->items[e], "pathSuffix"));
        if (!after->text[0])
            return rm_fail(err, ROWMILL_IO, "Not a directory");
        RM_TRY(read_status(at, &entries->items[e], &info, err));
        RM_TRY(fn(context, after->text, &info, err));
    }
    if (!has_more)
        after->text[0] = '\0';
    return ROWMILL_OK;
}

static rowmill_status hdfs_list(const rm_location *at, rm_found_fn fn, void *context,
                                rowmill_error *err)
{
    rm_path after = {""};
    rowmill_status status;
    rm_http call;

    do {
        status = list_page(&call, at, &after, fn, context, err);
        rm_http_free(&call);
    } while (status == ROWMILL_OK && after.text[0]);
    return status;
}

static rowmill_status hdfs_make_folder(const rm_location *at, rowmill_error *err)
{
    return simple_call("PUT", at, "MKDIRS", err);
}

static rowmill_status hdfs_remove(const rm_location *at, rowmill_error *err)
{
    return simple_call("DELETE", at, "DELETE", err);
}

/* With options, a rename is the kind that never moves a thing into a folder of the new name. */
static rowmill_status move(const rm_location *from, uint64_t identity, const rm_location *to,
                           bool replaces, rowmill_error *err)
{
    const rm_json *reply;
    rowmill_error unexamined;
    rm_file_info there;
    rm_http call;
    rowmill_status status = begin(&call, "PUT", from, "RENAME", err);

    rm_put_format(&call.url, "&renameoptions=%s&destination=/", replaces ? "OVERWRITE" : "NONE");
    rm_put_url_part(&call.url, to->key.text, true);
    /* HttpFS ignores the options, and answers false for a name that is taken. */
    if (status == ROWMILL_OK && (status = send_call(&call, &reply, err)) == ROWMILL_OK &&
        member(reply, "boolean") && !member(reply, "boolean")->truth)
        status = rm_fail(err, ROWMILL_IO, "HDFS refused to rename a file to it");
    rm_http_free(&call);
    if (status == ROWMILL_OK)
        return ROWMILL_OK;
    /* An attempt whose reply was lost may have moved it. */
    const rowmill_status examined = hdfs_stat(to, &there, &unexamined);
    if (examined == ROWMILL_OK && there.identity == identity)
        return ROWMILL_OK;
    if (examined == ROWMILL_OK && !replaces)
        return rm_fail(err, ROWMILL_EXISTS, "File exists");
    return err->status = ROWMILL_IO;
}

static rowmill_status hdfs_rename(const rm_location *from, const rm_location *to, bool replaces,
                                  rowmill_error *err)
{
    rm_file_info info;

    RM_TRY(hdfs_stat(from, &info, err));
    return move(from, info.identity, to, replaces, err);
}

static rm_location draft_of(const rm_location *at, const rm_upload *upload)
{
    rm_location draft = *at;

    draft.key =
        rm_path_of("%.*s.rowmill-%016" PRIx64, (int)(rm_path_name(at->key.text) - at->key.text),
                   at->key.text, upload->mark);
    return draft;
}

static rowmill_status send_bytes(const rm_location *draft, bool appends, rowmill_bytes bytes,
                                 rowmill_error *err)
{
    const rm_json *reply;
    rm_http call;
    rowmill_status status = appends ? begin(&call, "POST", draft, "APPEND", err)
                                    : begin(&call, "PUT", draft, "CREATE&overwrite=true", err);

    call.is_redirected = true;
    call.is_sent_once = appends;
    call.body = bytes;
    if (status == ROWMILL_OK)
        status = rm_http_add_header(&call, "Content-Type: application/octet-stream", err);
    if (status == ROWMILL_OK)
        status = send_call(&call, &reply, err);
    rm_http_free(&call);
    return status;
}

/* An append cannot be repeated blindly: the draft's length tells what became of it. */
static rowmill_status hdfs_send_part(const rm_location *at, rm_upload *upload, rowmill_bytes part,
                                     rowmill_error *err)
{
    enum { ATTEMPTS = 4, PAUSE_US = 250000 };
    const rm_location draft = draft_of(at, upload);
    const bool appends = upload->is_begun;
    rowmill_error unexamined;
    rm_file_info info;

    upload->is_begun = true;
    for (unsigned attempts = 1;; attempts++) {
        const rowmill_status status = send_bytes(&draft, appends, part, err);
        if (status == ROWMILL_OK || !appends || attempts == ATTEMPTS)
            return status;
        usleep(PAUSE_US * attempts);
        if (hdfs_stat(&draft, &info, &unexamined) != ROWMILL_OK)
            return status;
        if (info.size != upload->size)
            return info.size == upload->size + part.size ? ROWMILL_OK : status;
    }
}

/* Only files of one folder can be concatenated, which hands the blocks of one to the other. */
static rowmill_status hdfs_take_part(const rm_location *at, rm_upload *upload,
                                     const rm_location *from, uint64_t size, rowmill_error *err)
{
    const rm_location draft = draft_of(at, upload),
                      beside = draft_of(at, &(rm_upload){.mark = rm_random_id()});
    const rm_json *reply;
    rm_file_info info;
    rm_http call;

    if (!upload->is_begun)
        RM_TRY(hdfs_send_part(at, upload, rm_text(""), err));
    if (strcmp(at->host, from->host) != 0 || hdfs_rename(from, &beside, false, err) != ROWMILL_OK)
        return rm_fail(err, ROWMILL_UNSUPPORTED, "HDFS cannot move the file there");
    rowmill_status status = begin(&call, "POST", &draft, "CONCAT", err);
    rm_put_text(&call.url, "&sources=/");
    rm_put_url_part(&call.url, beside.key.text, true);
    if (status == ROWMILL_OK)
        status = send_call(&call, &reply, err);
    rm_http_free(&call);
    if (status == ROWMILL_OK)
        return ROWMILL_OK;
    RM_TRY(hdfs_stat(&draft, &info, err));
    if (info.size == upload->size + size)
        return ROWMILL_OK;
    RM_TRY(hdfs_rename(&beside, from, false, err));
    return rm_fail(err, ROWMILL_UNSUPPORTED, "HDFS will not concatenate the files");
}

static rowmill_status hdfs_finish(const rm_location *at, rm_upload *upload, rowmill_bytes last,
                                  rowmill_error *err)
{
    const rm_location draft = draft_of(at, upload);
    rm_file_info info;

    if (last.size || !upload->is_begun)
        RM_TRY(hdfs_send_part(at, upload, last, err));
    RM_TRY(hdfs_stat(&draft, &info, err));
    if (info.size != upload->size + last.size)
        return rm_fail(err, ROWMILL_IO, "HDFS holds %" PRIu64 " bytes of the %" PRIu64 " sent",
                       info.size, upload->size + last.size);
    upload->is_in_doubt = true;
    upload->identity = info.identity;
    return move(&draft, info.identity, at, !upload->is_exclusive, err);
}

static void hdfs_abandon(const rm_location *at, rm_upload *upload)
{
    const rm_location draft = draft_of(at, upload);

    hdfs_remove(&draft, &(rowmill_error){0});
}

const rm_storage rm_webhdfs = {
    .stat = hdfs_stat,
    .open = hdfs_open,
    .read = hdfs_read,
    .list = hdfs_list,
    .make_folder = hdfs_make_folder,
    .remove = hdfs_remove,
    .rename = hdfs_rename,
    .send_part = hdfs_send_part,
    .take_part = hdfs_take_part,
    .finish = hdfs_finish,
    .abandon = hdfs_abandon,
};
