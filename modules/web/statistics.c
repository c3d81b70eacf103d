/* The modules that need nothing but metadata. */
#include "urls.h"
#include "web_parts.h"

#include <stdlib.h>

const rowmill_part rm_web_sum = {
    .kind = ROWMILL_REDUCER, .name = "sum", .fold = ROWMILL_FOLD_SUM, .run = rowmill_pass_values};

static rowmill_status count_type(rowmill_task *task)
{
    const rowmill_bytes mime = rowmill_resource_of(task).mime;

    return rowmill_emit(task, mime.size ? rowmill_string_of(mime) : rowmill_string("unknown"),
                        rowmill_long(1));
}

const rowmill_part rm_mime_stats = {.kind = ROWMILL_MAPPER,
                                    .resources = ROWMILL_RESOURCE_MIME,
                                    .key_name = "mime",
                                    .value_name = "count",
                                    .value_schema = "long",
                                    .reducer = &rm_web_sum,
                                    .run = count_type};

#define META_FIELDS                                                                            \
    WEB_FIELD("timestamp", "long")                                                             \
    "," WEB_FIELD("type", "string") "," WEB_OPTIONAL("status", "long") "," WEB_OPTIONAL(       \
        "mime",                                                                                \
        "string") "," WEB_OPTIONAL("digest",                                                   \
                                   "string") "," WEB_FIELD("length",                           \
                                                           "long") "," WEB_OPTIONAL("headers", \
                                                                                    "string")

static rowmill_status emit_resource(rowmill_task *task)
{
    const rowmill_resource it = rowmill_resource_of(task);
    const rowmill_value fields[] = {
        rowmill_long(it.timestamp),
        rowmill_string_of(it.type),
        it.status ? rowmill_long(it.status) : rowmill_null(),
        rowmill_string_or_null(it.mime),
        rowmill_string_or_null(it.digest),
        rowmill_long(it.length),
        rowmill_string_or_null(it.headers),
        it.has_body ? rowmill_text(ROWMILL_BYTES, it.body.data, it.body.size) : rowmill_null()};

    return rowmill_emit(task, rowmill_string_of(it.url),
                        rowmill_list(fields, sizeof fields / sizeof *fields - !task->context));
}

/* The context says whether bodies are wanted. */
static rowmill_status choose_fields(rowmill_task *task, rowmill_part *part)
{
    if (rowmill_setting_boolean(task, "url-resources.body", false)) {
        part->resources |= ROWMILL_CONTENT;
        part->context = part->value_schema =
            WEB_RECORD("Resource", META_FIELDS "," WEB_OPTIONAL("body", "bytes"));
    }
    return ROWMILL_OK;
}

const rowmill_part rm_url_resources = {
    .kind = ROWMILL_MAPPER,
    .resources = ROWMILL_META & ~(ROWMILL_RESOURCE_RECORD | ROWMILL_RESOURCE_REFERS_TO),
    .key_name = "url",
    .value_schema = WEB_RECORD("Resource", META_FIELDS),
    .configure = choose_fields,
    .run = emit_resource};

enum { PAGES, CAPTURES, BYTES, TOTALS };

typedef struct domain {
    int64_t totals[TOTALS];
    size_t begin, size; /* of its name, among the names */
} domain;

typedef struct domain_list {
    rowmill_buffer names, domains;
} domain_list;

static rowmill_status emit_totals(rowmill_task *task, rowmill_bytes name, const int64_t *totals)
{
    return rowmill_emit(task, rowmill_string_of(name),
                        rowmill_record(rowmill_long(totals[PAGES]), rowmill_long(totals[CAPTURES]),
                                       rowmill_long(totals[BYTES])));
}

static void add_values(rowmill_task *task, int64_t *totals)
{
    for (rowmill_value value; rowmill_next_value(task, &value);)
        for (size_t t = 0; t < TOTALS; t++)
            if (__builtin_add_overflow(totals[t], value.list.items[t].integer, &totals[t]))
                rowmill_fail(task, "a total does not fit 64 bits");
}

static rowmill_status combine_domain(rowmill_task *task)
{
    int64_t totals[TOTALS] = {0};

    add_values(task, totals);
    return emit_totals(task, task->key.text, totals);
}

static rowmill_status list_domain(rowmill_task *task)
{
    domain_list *list = task->state;
    domain one = {.begin = list->names.size, .size = task->key.text.size};

    rowmill_append(&list->names, task->key.text);
    add_values(task, one.totals);
    rowmill_append(&list->domains, (rowmill_bytes){(const char *)&one, sizeof one});
    return list->names.failed || list->domains.failed ? rowmill_fail(task, "out of memory")
                                                      : ROWMILL_OK;
}

/* Largest first. Equal ones stay in the order of their names. */
static int compare_domains(const void *a, const void *b)
{
    const domain *x = a, *y = b;

    for (size_t t = PAGES; t <= CAPTURES; t++)
        if (x->totals[t] != y->totals[t])
            return x->totals[t] < y->totals[t] ? 1 : -1;
    return x->begin != y->begin ? (x->begin > y->begin ? 1 : -1) : (x->size > 0) - (y->size > 0);
}

static rowmill_status emit_domains(rowmill_task *task)
{
    domain_list *list = task->state;
    domain *all = (domain *)list->domains.data;
    const size_t count = list->names.failed ? 0 : list->domains.size / sizeof *all;
    rowmill_status status = ROWMILL_OK;

    if (count)
        qsort(all, count, sizeof *all, compare_domains);
    for (size_t d = 0; d < count && status == ROWMILL_OK; d++)
        status = emit_totals(
            task,
            (rowmill_bytes){rowmill_buffer_bytes(&list->names).data + all[d].begin, all[d].size},
            all[d].totals);
    rowmill_buffer_free(&list->names);
    rowmill_buffer_free(&list->domains);
    return status;
}

static rowmill_status count_domain(rowmill_task *task)
{
    const rowmill_resource it = rowmill_resource_of(task);
    rowmill_buffer *name = task->state;

    name->size = 0;
    web_put_domain(name, it.url);
    return name->failed ? rowmill_fail(task, "out of memory")
                        : emit_totals(task, rowmill_buffer_bytes(name),
                                      (int64_t[]){web_is_valid_page(&it), 1, it.length});
}

static rowmill_status free_name(rowmill_task *task)
{
    rowmill_buffer_free(task->state);
    return ROWMILL_OK;
}

static const rowmill_part domain_combiner = {
    .kind = ROWMILL_COMBINER, .name = "domain-stats", .run = combine_domain};
static const rowmill_part domain_reducer = {.kind = ROWMILL_REDUCER,
                                            .name = "domain-stats",
                                            .state_size = sizeof(domain_list),
                                            .run = list_domain,
                                            .cleanup = emit_domains};

const rowmill_part rm_domain_stats = {
    .kind = ROWMILL_MAPPER,
    .resources = ROWMILL_RESOURCE_URL | ROWMILL_RESOURCE_TYPE | ROWMILL_RESOURCE_STATUS |
                 ROWMILL_RESOURCE_MIME | ROWMILL_RESOURCE_LENGTH,
    .key_name = "domain",
    .value_schema = WEB_RECORD("Totals", WEB_FIELD("pages", "long") "," WEB_FIELD(
                                             "captures", "long") "," WEB_FIELD("bytes", "long")),
    .combiner = &domain_combiner,
    .reducer = &domain_reducer,
    .reducers = 1,
    .state_size = sizeof(rowmill_buffer),
    .run = count_domain,
    .cleanup = free_name};
