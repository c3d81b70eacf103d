#include "host/triples.h"

#include "base/hash.h"
#include "base/number.h"
#include "sparql/sparql.h"
#include "triples/document.h"
#include "triples/endpoint.h"
#include "triples/index.h"

#include <inttypes.h>

#define STORE_SETTING "triples.store"
#define UPDATE_SETTING "triples.update"

typedef struct rm_triples {
    const char *query_url, *update_url; /* NULL for a table */
    rm_table table;
    rm_spool spool;
    pthread_mutex_t mutex;
    bool has_looked;
    rm_snapshot *snapshot; /* that queries read; NULL if there is no table yet */
} rm_triples;

typedef struct rm_task_triples {
    rm_pen pen;
    uint64_t call; /* of the part, in which it last wrote */
} rm_task_triples;

static rowmill_status look(rm_triples *self, rowmill_error *err)
{
    return rm_job_snapshot(&self->table, "queried", false, &self->snapshot, err);
}

rowmill_status rm_start_triples(rm_hosting *hosting, rowmill_error *err)
{
    const char *store = rm_setting_value(&hosting->options->settings, STORE_SETTING),
               *update = rm_setting_value(&hosting->options->settings, UPDATE_SETTING);
    const bool is_remote = store && rm_is_endpoint(store);
    rm_triples *self;

    if (update && !is_remote)
        return rm_fail(err, ROWMILL_INVALID,
                       "-D" UPDATE_SETTING " needs the URL for queries as -D" STORE_SETTING);
    RM_NEW(self, &hosting->arena, 1);
    *self = (rm_triples){.spool = rm_spool_of(hosting->runtime, !is_remote),
                         .mutex = PTHREAD_MUTEX_INITIALIZER};
    hosting->triples = self;
    if (is_remote) {
        self->query_url = store;
        self->update_url = update ? update : store;
        return ROWMILL_OK;
    }
    if (store && strchr(store, '@'))
        return rm_fail(err, ROWMILL_INVALID,
                       "-D" STORE_SETTING " takes a table, or a URL that starts with http");
    RM_TRY(rm_table_open(hosting->runtime, store ? store : RM_DEFAULT_TRIPLE_TABLE, &self->table,
                         err));
    if (!rm_is_coordinator(hosting->runtime))
        return ROWMILL_OK;
    /* Executors cannot ask later, when a part turns out to need it. */
    RM_TRY(look(self, err));
    rm_discard_triples(hosting);
    return ROWMILL_OK;
}

rm_party rm_triples_as_party(rm_hosting *hosting)
{
    return rm_spool_as_sink(&hosting->triples->spool);
}

void rm_discard_triples(rm_hosting *hosting)
{
    rm_triples *self = hosting->triples;

    if (!self)
        return;
    rm_spool_clear(&self->spool);
    rm_snapshot_release(self->snapshot);
    self->snapshot = NULL;
    self->has_looked = false;
}

rowmill_status rm_commit_triples(rm_hosting *hosting, const char *operation, rowmill_error *err)
{
    rm_triples *self = hosting->triples;
    const uint64_t written = rm_spool_total(&self->spool, RM_TRIPLE_RECORD).records;
    uint64_t commit;

    if (written == 0)
        return ROWMILL_OK;
    rm_count(hosting->runtime, "TRIPLES_WRITTEN", (int64_t)written);
    const rowmill_status status =
        self->update_url ? rm_send_triples(self->update_url, &self->spool, err)
                         : rm_index_triples(&self->table, &self->spool, operation, &commit, err);
    rm_discard_triples(hosting);
    return status;
}

void rm_close_triples(rm_hosting *hosting)
{
    rm_discard_triples(hosting);
    if (hosting->triples && hosting->triples->table.runtime)
        rm_table_close(&hosting->triples->table);
    hosting->triples = NULL;
}

/* The first use of the store in an attempt fixes what queries see, and finds a wrong table. */
static rowmill_status look_at_store(rm_task *task, rowmill_error *err)
{
    rm_triples *self = task->hosting->triples;
    rowmill_status status = ROWMILL_OK;

    if (!self)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "it cannot use the triple store in `configure`, or in a window");
    if (self->query_url)
        return ROWMILL_OK;
    pthread_mutex_lock(&self->mutex);
    if (!self->has_looked)
        status = look(self, err);
    self->has_looked = status == ROWMILL_OK;
    pthread_mutex_unlock(&self->mutex);
    RM_TRY(status);
    return self->snapshot ? rm_check_triple_table(&self->table, self->snapshot, err) : ROWMILL_OK;
}

/* Readies the task's pen, and keeps what earlier calls of the part wrote. */
static rowmill_status take_pen(rm_task *task, rowmill_error *err)
{
    RM_TRY(task->failure.status);
    if (!task->triples) {
        RM_TRY(look_at_store(task, err));
        RM_NEW(task->triples, &task->lasting, 1);
        *task->triples = (rm_task_triples){.pen.spool = &task->hosting->triples->spool};
    }
    /* So that the call is counted. */
    task->used_passing = true;
    if (task->triples->call == task->noticed_calls)
        return ROWMILL_OK;
    task->triples->call = task->noticed_calls;
    return rm_pen_settle(&task->triples->pen, true, err);
}

rowmill_status rm_end_task_triples(rm_task *task, rowmill_status status, rowmill_error *err)
{
    if (!task->triples)
        return status;
    if (status == ROWMILL_OK)
        status = rm_pen_finish(&task->triples->pen, err);
    rm_pen_free(&task->triples->pen);
    task->triples = NULL;
    return status;
}

static rowmill_status write_triple(void *context, const rowmill_term terms[RM_TRIPLE_WIDTH],
                                   rowmill_error *err)
{
    rm_task *task = context;

    RM_TRY(take_pen(task, err));
    return rm_pen_write(&task->triples->pen, terms, err);
}

rowmill_status rm_host_write_triple(rowmill_task *shared, const rowmill_term *subject,
                                    const rowmill_term *predicate, const rowmill_term *object)
{
    rm_task *task = rm_task_of(shared);
    rowmill_error err;

    return rm_task_check(
        task, write_triple(task, (rowmill_term[]){*subject, *predicate, *object}, &err), &err);
}

static rowmill_status write_document(rm_task *task, rowmill_bytes text, const char *format,
                                     rowmill_bytes base, rowmill_error *err)
{
    const rm_wide_hash scope[] = {rm_wide_hash_of(base), rm_wide_hash_of(text)};
    rm_rdf_document document = {.base = base,
                                .scope = rm_bytes((const char *)scope, sizeof scope),
                                .text = text,
                                .take = write_triple,
                                .context = task};

    if (!rm_rdf_syntax_named(format, &document.syntax))
        return rm_fail(err, ROWMILL_UNSUPPORTED,
                       "RDF documents can be \"turtle\" or \"ntriples\", but not \"%s\"",
                       rm_excerpt_of(rm_text(format)).text);
    const rowmill_status status = rm_read_rdf(&document, err);
    if (document.line)
        rm_error_prefix(err, "line %" PRIu64 " of an RDF document: ", document.line);
    return status;
}

rowmill_status rm_host_write_rdf(rowmill_task *shared, rowmill_bytes text, const char *format,
                                 rowmill_bytes base)
{
    rm_task *task = rm_task_of(shared);
    rowmill_error err;

    RM_TRY(task->failure.status);
    return rm_task_check(task, write_document(task, text, format, base, &err), &err);
}

rowmill_status rm_host_settle_triples(rowmill_task *shared, bool keep)
{
    rm_task *task = rm_task_of(shared);
    rowmill_error err;

    RM_TRY(rm_task_check(task, take_pen(task, &err), &err));
    return rm_task_check(task, rm_pen_settle(&task->triples->pen, keep, &err), &err);
}

static rowmill_status make_literal(rm_task *task, const rowmill_value *value, rowmill_term *out,
                                   rowmill_error *err)
{
    const bool is_real = value->type == ROWMILL_DOUBLE || value->type == ROWMILL_FLOAT;
    char *text;

    if (value->type == ROWMILL_STRING) {
        *out = rowmill_literal(value->text);
    } else if (value->type == ROWMILL_BOOLEAN) {
        *out = rowmill_typed_literal(rm_text(value->integer ? "true" : "false"),
                                     ROWMILL_XSD "boolean");
    } else if (is_real || value->type == ROWMILL_INT || value->type == ROWMILL_LONG) {
        RM_NEW(text, rm_task_arena(task), RM_NUMBER_ROOM);
        const char *end = is_real ? rm_format_xsd_real(text, value->real, false)
                                  : rm_format_long(text, value->integer);
        *out = rowmill_typed_literal(rm_bytes(text, (size_t)(end - text)),
                                     is_real ? ROWMILL_XSD "double" : ROWMILL_XSD "integer");
    } else {
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "only a number, a boolean or a string can become a literal");
    }
    return ROWMILL_OK;
}

rowmill_term rm_host_literal_of(rowmill_task *shared, const rowmill_value *value)
{
    rm_task *task = rm_task_of(shared);
    rowmill_term term = {0};
    rowmill_error err;

    rm_task_check(task, make_literal(task, value, &term, &err), &err);
    return term;
}

const char *rm_host_sparql_term(rowmill_task *shared, const rowmill_term *term)
{
    rm_task *task = rm_task_of(shared);
    rm_buffer spelling = {0}, text = {0};
    const char *copy = NULL;
    rowmill_error err;
    rowmill_status status =
        term->kind == ROWMILL_BLANK
            ? rm_fail(&err, ROWMILL_BAD_DATA, "a query cannot name a blank node")
            : rm_put_term(&spelling, term, &err);

    if (status == ROWMILL_OK) {
        rm_put_sparql_term(&text, rm_buffer_bytes(&spelling));
        if (text.failed || !(copy = rm_arena_copy(rm_task_arena(task), rm_buffer_bytes(&text))))
            status = rm_no_memory(&err);
    }
    rm_task_check(task, status, &err);
    rm_buffer_free(&spelling);
    rm_buffer_free(&text);
    return copy ? copy : "";
}

/* Gathers an answer for a part. */
typedef struct collector {
    rm_answer_sink sink;
    rm_arena *arena;
    rowmill_answer answer;
    rowmill_term *terms;
    size_t count, size, budget;
} collector;

static rowmill_status start_answer(rm_answer_sink *sink, rm_query_form form,
                                   const char *const *names, uint32_t width, rowmill_error *err)
{
    collector *self = (collector *)sink;
    const char **copies;

    (void)form;
    RM_NEW(copies, self->arena, width);
    for (uint32_t c = 0; c < width; c++)
        RM_NEED(copies[c] = rm_arena_copy(self->arena, rm_text(names[c])));
    self->answer = (rowmill_answer){copies, .width = width};
    return ROWMILL_OK;
}

static rowmill_status add_to_answer(rm_answer_sink *sink, const rowmill_bytes *row,
                                    rowmill_error *err)
{
    collector *self = (collector *)sink;
    rowmill_term term;

    for (uint32_t c = 0; c < self->answer.width; c++) {
        /* The array has doubled its way here, and may do so once more. */
        if ((self->size += row[c].size + 4 * sizeof term) > self->budget)
            return rm_fail(err, ROWMILL_UNSUPPORTED,
                           "the answer to a query is too large; add a LIMIT, or raise --memory");
        const char *copy = rm_arena_copy(self->arena, row[c]);
        RM_NEED(copy);
        RM_TRY(rm_read_term(rm_bytes(copy, row[c].size), self->arena, &term, err));
        RM_PUSH(self->terms, self->count, self->arena, term);
    }
    self->answer.terms = self->terms;
    self->answer.rows++;
    return ROWMILL_OK;
}

static rowmill_status run_query(rm_task *task, const char *query, collector *out,
                                rowmill_error *err)
{
    rm_triples *store = task->hosting->triples;

    RM_TRY(task->failure.status);
    RM_TRY(look_at_store(task, err));
    return store->query_url ? rm_query_endpoint(task->hosting->runtime, store->query_url,
                                                rm_text(query), out->budget, &out->sink, err)
                            : rm_run_sparql(&store->table, store->snapshot, rm_text(query),
                                            out->budget / 2, &out->sink, err);
}

rowmill_status rm_host_sparql(rowmill_task *shared, const char *query, rowmill_answer *answer)
{
    rm_task *task = rm_task_of(shared);
    collector gathered = {{start_answer, add_to_answer},
                          rm_task_arena(task),
                          .budget = rm_runtime_working(task->hosting->runtime)};
    rowmill_error err;
    const rowmill_status status =
        rm_task_check(task, run_query(task, query, &gathered, &err), &err);

    *answer = status == ROWMILL_OK ? gathered.answer : (rowmill_answer){0};
    return status;
}
