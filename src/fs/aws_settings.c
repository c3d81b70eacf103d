#include "fs/aws_settings.h"

#include "fs/file.h"

#include <stdlib.h>
#include <strings.h>

#define LOWER_CASE_NAME "abcdefghijklmnopqrstuvwxyz0123456789-"

typedef struct profile {
    const char *name;
    bool exists;
    rm_aws_settings settings;
    const char *services;
    const char *indirect; /* a setting by which AWS's own tools would fetch keys */
} profile;

static const char *variable(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

static rowmill_status take_setting(profile *self, rowmill_bytes name, rowmill_bytes value,
                                   rm_arena *arena, rowmill_error *err)
{
    static const char *const indirect[] = {"role_arn", "credential_process", "sso_session",
                                           "sso_start_url"};
    const struct {
        const char *name, **value;
    } known[] = {{"aws_access_key_id", &self->settings.key_id},
                 {"aws_secret_access_key", &self->settings.secret},
                 {"aws_session_token", &self->settings.token},
                 {"region", &self->settings.region},
                 {"endpoint_url", &self->settings.endpoint},
                 {"ca_bundle", &self->settings.ca_bundle},
                 {"services", &self->services}};

    for (size_t i = 0; i < RM_COUNT(known); i++)
        if (value.size && name.size == strlen(known[i].name) &&
            strncasecmp(name.data, known[i].name, name.size) == 0)
            RM_NEED(*known[i].value = rm_arena_copy(arena, value));
    for (size_t i = 0; i < RM_COUNT(indirect); i++)
        if (rm_equal(name, rm_text(indirect[i])))
            self->indirect = indirect[i];
    return ROWMILL_OK;
}

/* In the config file, every section but [default] starts with the word "profile". */
static bool is_section_of(const profile *self, rowmill_bytes line, bool is_config)
{
    const char *end = memchr(line.data, ']', line.size);
    rowmill_bytes name = rm_trim(rm_bytes(line.data + 1, end ? (size_t)(end - line.data) - 1 : 0));

    if (is_config && rm_starts_with(name, rm_text("profile ")))
        name = rm_trim(rm_bytes_from(name, strlen("profile ")));
    else if (is_config && !rm_equal(name, rm_text("default")))
        return false;
    return rm_equal(name, rm_text(self->name));
}

static rowmill_status read_profile(profile *self, bool is_config, rm_arena *arena,
                                   rowmill_error *err)
{
    const rm_path usual =
        rm_path_of("%s/.aws/%s", variable("HOME", ""), is_config ? "config" : "credentials");
    const char *path =
        variable(is_config ? "AWS_CONFIG_FILE" : "AWS_SHARED_CREDENTIALS_FILE", usual.text);
    size_t depth = SIZE_MAX; /* of the latest setting; deeper lines are parts of it */
    bool is_inside = false;
    rowmill_bytes text;

    if (rm_is_remote(path))
        return rm_fail(err, ROWMILL_IO, "the AWS profile files must be local");
    const rowmill_status status = rm_fs_load(rm_local_env(), path, arena, &text, err);
    if (status != ROWMILL_OK)
        return status == ROWMILL_NOT_FOUND || strcmp(path, "/dev/null") == 0 ? ROWMILL_OK : status;
    for (const char *at = text.data; *at; at += strcspn(at, "\r\n"), at += strspn(at, "\r\n")) {
        const rowmill_bytes line = rm_trim(rm_bytes(at, strcspn(at, "\r\n")));
        const char *equals = memchr(line.data, '=', line.size);

        if (line.size == 0 || strchr("#;", line.data[0]) || strspn(at, " \t") > depth)
            continue;
        if (line.data[0] == '[') {
            self->exists |= is_inside = is_section_of(self, line, is_config);
            depth = SIZE_MAX;
        } else if (equals) {
            const size_t size = (size_t)(equals - line.data);
            depth = strspn(at, " \t");
            if (is_inside)
                RM_TRY(take_setting(self, rm_trim(rm_bytes(line.data, size)),
                                    rm_trim(rm_bytes_from(line, size + 1)), arena, err));
        }
    }
    return ROWMILL_OK;
}

static rowmill_status check_settings(const rm_aws_settings *settings, rowmill_error *err)
{
    const char *endpoint = settings->endpoint;

    if (!settings->key_id != !settings->secret)
        return rm_fail(err, ROWMILL_IO, "an AWS access key needs both its id and its secret");
    /* These go into headers and the host's name. */
    if ((settings->key_id && strpbrk(settings->key_id, "\r\n")) ||
        (settings->token && strpbrk(settings->token, "\r\n")))
        return rm_fail(err, ROWMILL_IO, "the AWS access key or session token holds a line break");
    if (settings->region[strspn(settings->region, LOWER_CASE_NAME)])
        return rm_fail(err, ROWMILL_IO, "the AWS region should be a name such as eu-west-1");
    if (endpoint &&
        ((strncmp(endpoint, "http://", 7) != 0 && strncmp(endpoint, "https://", 8) != 0) ||
         strpbrk(endpoint, "@?#")))
        return rm_fail(err, ROWMILL_IO,
                       "the S3 endpoint should be a plain URL such as https://s3.example.com");
    return ROWMILL_OK;
}

static _Atomic bool is_in_use;

bool rm_aws_is_in_use(void)
{
    return is_in_use;
}

rowmill_status rm_aws_settings_load(rm_arena *arena, rm_aws_settings *out, rowmill_error *err)
{
    is_in_use = true;
    const char *named = variable("AWS_PROFILE", NULL);
    profile found = {.name = named ? named : "default", .settings.region = "us-east-1"};

    RM_TRY(read_profile(&found, true, arena, err));
    RM_TRY(read_profile(&found, false, arena, err));
    const rm_excerpt name = rm_excerpt_of(rm_text(found.name));
    if (named && !found.exists)
        return rm_fail(err, ROWMILL_IO, "there is no AWS profile \"%s\"", name.text);
    *out = found.settings;
    if (variable("AWS_ACCESS_KEY_ID", NULL) || variable("AWS_SECRET_ACCESS_KEY", NULL)) {
        out->key_id = variable("AWS_ACCESS_KEY_ID", NULL);
        out->secret = variable("AWS_SECRET_ACCESS_KEY", NULL);
        out->token = variable("AWS_SESSION_TOKEN", NULL);
    } else if (found.indirect) {
        return rm_fail(err, ROWMILL_UNSUPPORTED,
                       "the AWS profile \"%s\" uses %s, which Rowmill does not follow; set the "
                       "variables that `aws configure export-credentials --format env` prints",
                       name.text, found.indirect);
    }
    const char *endpoint = variable("AWS_ENDPOINT_URL_S3", variable("AWS_ENDPOINT_URL", NULL));
    if (found.services && !endpoint)
        return rm_fail(err, ROWMILL_UNSUPPORTED,
                       "the AWS profile \"%s\" has a services section, which Rowmill does not "
                       "read; set AWS_ENDPOINT_URL",
                       name.text);
    out->endpoint = endpoint ? endpoint : out->endpoint;
    out->region = variable("AWS_REGION", variable("AWS_DEFAULT_REGION", out->region));
    out->ca_bundle = variable("AWS_CA_BUNDLE", out->ca_bundle);
    return check_settings(out, err);
}

void rm_put_bucket_url(rm_buffer *out, const rm_aws_settings *settings, const char *bucket)
{
    const char *endpoint = settings->endpoint, *region = settings->region;
    const char *domain = strncmp(region, "cn-", 3) == 0 ? "amazonaws.com.cn" : "amazonaws.com";

    if (endpoint)
        rm_put_format(out, "%s%s%s/", endpoint, endpoint[strlen(endpoint) - 1] == '/' ? "" : "/",
                      bucket);
    else if (bucket[strspn(bucket, LOWER_CASE_NAME)]) /* With a dot, no certificate would match. */
        rm_put_format(out, "https://s3.%s.%s/%s/", region, domain, bucket);
    else
        rm_put_format(out, "https://%s.s3.%s.%s/", bucket, region, domain);
}
