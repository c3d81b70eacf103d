/* Writes the answer to a query: as rows, or as RDF. */
#include "base/json.h"
#include "data/builder.h"
#include "data/json_text.h"
#include "jobs/triples.h"
#include "sparql/operand.h"
#include "sparql/sorted_rows.h"
#include "sparql/sparql.h"
#include "triples/endpoint.h"
#include "triples/index.h"

#define BATCH_SIZE (256 * RM_KIB)

typedef struct printer {
    rm_answer_sink sink;
    rm_runtime *runtime;
    const rm_triples_query *job;
    rm_arena arena, scratch;
    rm_output *output; /* all of the answer is its one task, which `finish` ends */
    rm_query_form form;
    bool writes_rdf;
    rm_field *fields;
    rm_builder *columns;
    uint32_t width;
    size_t size; /* of what the columns hold */
    uint64_t rows;
    rm_buffer subject, predicate; /* the latest, in Turtle */
} printer;

static rowmill_status start(rm_answer_sink *sink, rm_query_form form, const char *const *names,
                            uint32_t width, rowmill_error *err)
{
    printer *self = (printer *)sink;
    rm_output_options options = self->job->output;

    self->form = form;
    self->writes_rdf = form == RM_CONSTRUCT && self->job->format != RM_ROW_FORMAT;
    if (form != RM_CONSTRUCT && self->job->format == RM_RDF_FORMAT)
        return rm_fail(err, ROWMILL_INVALID, "only a CONSTRUCT gives triples; try --format=csv");
    if (form == RM_SELECT && width == 0)
        return rm_fail(err, ROWMILL_BAD_DATA, "the query selects no variable; try ASK");
    const rm_type type =
        options.format == RM_OUTPUT_JSONL && !self->job->as_terms ? RM_TYPE_AVRO : RM_TYPE_STRING;
    self->width = form == RM_ASK ? 1 : width;
    RM_NEW(self->fields, &self->arena, self->width);
    RM_NEW_ZERO(self->columns, &self->arena, self->width);
    for (uint32_t c = 0; c < self->width; c++) {
        self->fields[c] = form == RM_ASK
                              ? (rm_field){"boolean", RM_TYPE_BOOLEAN}
                              : (rm_field){rm_arena_copy(&self->arena, rm_text(names[c])), type};
        RM_NEED(self->fields[c].name);
        self->columns[c].type = self->fields[c].type;
    }
    options.format = self->writes_rdf ? RM_OUTPUT_TEXT : options.format;
    return rm_output_open(self->runtime, &options, self->fields, self->width, 0, &self->output,
                          err);
}

static rowmill_status flush(printer *self, rowmill_error *err)
{
    rm_vector *columns;

    RM_NEW(columns, &self->scratch, self->width);
    for (uint32_t c = 0; c < self->width; c++)
        RM_TRY(rm_builder_view(&self->columns[c], &columns[c], err));
    RM_TRY(rm_output_add(self->output, 0, &(rm_batch){columns->count, self->width, columns}, err));
    for (uint32_t c = 0; c < self->width; c++)
        rm_builder_clear(&self->columns[c]);
    self->size = 0;
    rm_arena_reset(&self->scratch);
    return ROWMILL_OK;
}

/* Spellings are valid in both syntaxes. Turtle leaves out a repeated subject or predicate. */
static rowmill_status add_triple(printer *self, const rowmill_bytes *terms, rowmill_error *err)
{
    rm_buffer *out = rm_output_buffer(self->output, 0);
    const bool is_turtle = self->job->syntax == RM_TURTLE;
    size_t first = RM_SUBJECT;

    if (is_turtle) {
        static const char *const joints[] = {" .\n", " ;\n    ", " ,\n        "};
        const bool new_predicate = rm_is_new_key(&self->predicate, terms[RM_PREDICATE]);
        first = rm_is_new_key(&self->subject, terms[RM_SUBJECT]) ? RM_SUBJECT
                : new_predicate                                  ? RM_PREDICATE
                                                                 : RM_OBJECT;
        RM_NEED(!self->subject.failed && !self->predicate.failed);
        rm_put_text(out, self->rows > 1 ? joints[first] : "");
    }
    for (size_t t = first; t < RM_TRIPLE_WIDTH; t++) {
        rm_put_bytes(out, terms[t]);
        rm_put_text(out, t < RM_OBJECT ? " " : is_turtle ? "" : " .\n");
    }
    return rm_output_wrote(self->output, 0, 1, err);
}

/* Whether it is a number or a boolean, and spelt as JSON spells one. */
static bool is_json_scalar(rowmill_term term, rm_arena *arena)
{
    const rm_operand value = rm_operand_of(term);
    rowmill_error ignored;
    rm_json *json;

    if (value.kind == RM_BOOLEAN_OPERAND)
        return !rm_is_digit(term.text.data[0]);
    return (rm_is_number(&value) || value.kind == RM_VAST_OPERAND) &&
           rm_json_parse(term.text, false, arena, &json, NULL, &ignored) == ROWMILL_OK;
}

static rowmill_status add(rm_answer_sink *sink, const rowmill_bytes *row, rowmill_error *err)
{
    printer *self = (printer *)sink;
    rowmill_term term;

    self->rows++;
    if (self->form == RM_ASK)
        return ROWMILL_OK;
    if (self->writes_rdf)
        return add_triple(self, row, err);
    for (uint32_t c = 0; c < self->width; c++) {
        RM_TRY(rm_read_term(row[c], &self->scratch, &term, err));
        const rowmill_bytes text =
            self->job->as_terms || term.kind == ROWMILL_BLANK ? row[c] : term.text;
        rm_builder *column = &self->columns[c];
        if (row[c].size && column->type == RM_TYPE_AVRO && !is_json_scalar(term, &self->scratch))
            rm_put_json_string(&column->text, text);
        else
            rm_put_bytes(&column->text, text);
        rm_builder_end_text(column, row[c].size ? RM_PRESENT : RM_NULL);
        self->size += row[c].size + sizeof(uint32_t);
    }
    return self->size < BATCH_SIZE ? ROWMILL_OK : flush(self, err);
}

static rowmill_status finish(void *context, size_t task, unsigned worker, rowmill_error *err)
{
    printer *self = context;

    (void)task, (void)worker;
    if (self->writes_rdf && self->job->syntax == RM_TURTLE && self->rows)
        rm_put_text(rm_output_buffer(self->output, 0), " .\n");
    if (self->form == RM_ASK)
        rm_builder_add(self->columns,
                       &(rm_value){.type = RM_TYPE_BOOLEAN, .integer = self->rows != 0});
    return self->columns->count ? flush(self, err) : ROWMILL_OK;
}

static rowmill_status query_table(printer *self, rm_table *table, rowmill_error *err)
{
    rm_snapshot *snapshot;
    int64_t now;

    RM_TRY(rm_table_as_of(table, self->job->as_of, &snapshot, &now, err));
    rowmill_status status = rm_check_triple_table(table, snapshot, err);
    if (status == ROWMILL_OK)
        status = rm_run_sparql(table, snapshot, self->job->text, rm_runtime_holding(self->runtime),
                               &self->sink, err);
    rm_snapshot_release(snapshot);
    return status;
}

rowmill_status rm_query_triples(rm_runtime *runtime, rm_table *table, const char *url,
                                const rm_triples_query *job, rowmill_error *err)
{
    printer self = {{start, add}, runtime, .job = job};
    rowmill_status status = url ? rm_query_endpoint(runtime, url, job->text,
                                                    rm_runtime_holding(runtime), &self.sink, err)
                                : query_table(&self, table, err);

    if (status == ROWMILL_OK)
        status = rm_output_run(self.output, "printing", 1, finish, &self, err);
    rm_count(runtime, "ROWS_WRITTEN", (int64_t)self.rows);
    rm_output_close(self.output);
    for (uint32_t c = 0; self.columns && c < self.width; c++)
        rm_builder_free(&self.columns[c]);
    rm_buffer_free(&self.subject);
    rm_buffer_free(&self.predicate);
    rm_arena_free(&self.scratch);
    rm_arena_free(&self.arena);
    return status;
}
