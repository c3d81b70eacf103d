#include "spark/driver_link.h"

#include "cluster/cargo.h"
#include "fs/aws_settings.h"

#include <dlfcn.h>
#include <link.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

/* The first byte of a reply; the driver describes them. */
enum { CORES = 'C', PROGRESS = 'P', REPORT = 'R', SAID = 'S', FAILURE = 'F' };

typedef struct spark {
    rm_runner runner;
    rm_runtime *runtime;
    rm_spark_options options;
    rm_driver_link link;
    rm_arena arena;
    rm_buffer message;
    size_t shipped; /* of the cargo */
} spark;

/* The command is this program, or else goes with the library that holds this code. */
static rowmill_status find_program(rm_path *out, rowmill_error *err)
{
    static const char *const places[] = {"bin/rowmill", "rowmill", "../bin/rowmill",
                                         "../../bin/rowmill"};
    struct link_map *map;
    rm_file_info info;
    Dl_info symbol;
    rm_path own;

    if (!dladdr1(places, &symbol, (void **)&map, RTLD_DL_LINKMAP) ||
        !realpath(*map->l_name ? map->l_name : "/proc/self/exe", own.text))
        return rm_fail(err, ROWMILL_IO, "cannot find the file of this program");
    *out = own;
    for (size_t p = 0; *map->l_name && p < RM_COUNT(places); p++) {
        *out = rm_path_of("%s/%s", rm_path_parent(own.text).text, places[p]);
        if (rm_fs_stat(rm_local_env(), out->text, &info, err) == ROWMILL_OK &&
            info.kind == RM_REGULAR_FILE)
            return ROWMILL_OK;
    }
    return *map->l_name
               ? rm_fail(err, ROWMILL_NOT_FOUND,
                         "executors need the command `rowmill`, which is not beside %s", own.text)
               : ROWMILL_OK;
}

/* A failure here is one of Spark, and no later stage is tried. */
static rowmill_status unless_broken(spark *self, rowmill_status status, rowmill_error *err)
{
    if (status == ROWMILL_OK)
        return ROWMILL_OK;
    self->runtime->cluster->failure = *err;
    rm_driver_close(&self->link);
    return status;
}

/* Passes over the replies that merely tell of something. */
static rowmill_status receive(spark *self, const rm_assignment *assignment, rm_parser *reply,
                              rowmill_error *err)
{
    rm_runtime *runtime = self->runtime;

    for (;;) {
        RM_TRY(rm_driver_receive(&self->link, &self->message, err));
        *reply = rm_parser_of(rm_buffer_bytes(&self->message));
        const unsigned kind = rm_get_byte(reply);
        const int size = (int)rm_parser_left(reply);

        if (kind == FAILURE)
            return rm_fail(err, ROWMILL_IO, "%.*s", size, reply->at);
        if (kind == SAID)
            rm_note(runtime, "%.*s", size, reply->at);
        else if (kind != PROGRESS)
            return ROWMILL_OK;
        else if (assignment && runtime->progress)
            runtime->progress(runtime->listener, assignment->stage, rm_get_u64(reply),
                              assignment->shares);
    }
}

static rowmill_status start(rm_runner *runner, unsigned *cores, rowmill_error *err)
{
    spark *self = (spark *)runner;
    rm_path program;
    rm_parser reply;

    RM_TRY(find_program(&program, err));
    rowmill_status status =
        rm_driver_start(self->runtime, &self->options, program.text, &self->link, err);
    if (status == ROWMILL_OK && (status = receive(self, NULL, &reply, err)) == ROWMILL_OK)
        *cores = (unsigned)rm_get_u64(&reply);
    return unless_broken(self, status, err);
}

static void put_text(rm_buffer *out, const char *text)
{
    rm_put(out, text, strlen(text) + 1);
}

static void put_variable(rm_buffer *out, const char *name, const char *value)
{
    if (!value)
        return;
    put_text(out, "variable");
    put_text(out, name);
    put_text(out, value);
}

/* Executors reach storage as this process does. Its keys go only where it has needed them. */
static rowmill_status put_variables(spark *self, rowmill_error *err)
{
    const char *user = getenv("HADOOP_USER_NAME");
    const struct passwd *account = user && *user ? NULL : getpwuid(geteuid());
    rm_buffer *out = &self->message;
    rm_aws_settings aws;

    put_variable(out, "HADOOP_USER_NAME", account ? account->pw_name : user);
    put_variable(out, "ROWMILL_WEBHDFS_PORT", getenv("ROWMILL_WEBHDFS_PORT"));
    if (!rm_aws_is_in_use())
        return ROWMILL_OK;
    RM_TRY(rm_aws_settings_load(&self->arena, &aws, err));
    put_variable(out, "AWS_ACCESS_KEY_ID", aws.key_id);
    put_variable(out, "AWS_SECRET_ACCESS_KEY", aws.secret);
    put_variable(out, "AWS_SESSION_TOKEN", aws.key_id && !aws.token ? "" : aws.token);
    put_variable(out, "AWS_REGION", aws.region);
    put_variable(out, "AWS_ENDPOINT_URL_S3", aws.endpoint);
    put_variable(out, "AWS_CA_BUNDLE", aws.ca_bundle);
    return ROWMILL_OK;
}

/* What a stock part has loaded from beside the program has to lie beside it there too. */
static int put_companion(struct dl_phdr_info *object, size_t size, void *context)
{
    const char *name = rm_path_name(object->dlpi_name);

    (void)size;
    if (strstr(name, "rowmill-")) {
        put_text(context, "code");
        put_text(context, name);
        put_text(context, object->dlpi_name);
    }
    return 0;
}

static rowmill_status send_request(spark *self, const rm_assignment *assignment, rowmill_error *err)
{
    rm_buffer *out = &self->message;

    out->size = 0;
    put_text(out, "stage");
    put_text(out, assignment->stage);
    put_text(out, rm_path_of("%zu", assignment->shares).text);
    RM_TRY(put_variables(self, err));
    dl_iterate_phdr(put_companion, out);
    if (self->options.executor) {
        put_text(out, "executor");
        put_text(out, RM_CARGO_PYTHON);
        put_text(out, self->options.executor);
    }
    for (; self->shipped < assignment->cargo_count; self->shipped++) {
        const rm_cargo_item *item = &assignment->cargo[self->shipped];
        if (!*item->path)
            continue;
        put_text(out, item->is_code ? "code" : "data");
        put_text(out, item->name ? item->name : rm_path_of("%zu", self->shipped).text);
        put_text(out, item->path);
    }
    RM_TRY(rm_buffer_check(out, err));
    RM_TRY(rm_driver_send(&self->link, rm_buffer_bytes(out), err));
    return rm_driver_send(&self->link, assignment->message, err);
}

static rowmill_status run(rm_runner *runner, const rm_assignment *assignment, rowmill_error *err)
{
    spark *self = (spark *)runner;
    rowmill_status taken = ROWMILL_OK;
    rowmill_error first;
    rm_parser reply;

    RM_TRY(unless_broken(self, send_request(self, assignment, err), err));
    for (size_t share = 0; share < assignment->shares; share++) {
        RM_TRY(unless_broken(self, receive(self, assignment, &reply, err), err));
        if (taken == ROWMILL_OK)
            taken = assignment->take(assignment->context, share,
                                     rm_get_bytes(&reply, rm_parser_left(&reply)), &first);
    }
    if (taken != ROWMILL_OK)
        *err = first;
    return taken;
}

static void close_spark(rm_runner *runner)
{
    spark *self = (spark *)runner;

    rm_driver_close(&self->link);
    rm_buffer_free(&self->message);
    rm_arena_free(&self->arena);
    free(self);
}

rowmill_status rm_spark_open(rm_runtime *runtime, const rm_spark_options *options, rm_runner **out,
                             rowmill_error *err)
{
    spark *self;

    for (size_t s = 0; s < options->settings.count; s++)
        if (options->settings.items[s][0] == '=' || !strchr(options->settings.items[s], '='))
            return rm_fail(err, ROWMILL_INVALID, "--conf takes KEY=VALUE");
    RM_NEED(self = malloc(sizeof *self));
    *self = (spark){{start, run, close_spark}, runtime, *options, .arena.small_pages = true};
    *out = &self->runner;
    return ROWMILL_OK;
}
