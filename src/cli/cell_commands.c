/* The commands that write single cells: put, increment and delete. */
#include "cli/command.h"

#include "base/number.h"
#include "store/entity.h"
#include "store/mutation.h"
#include "store/request.h"

#include <inttypes.h>

#define ENTITY_OPTION                                                                   \
    {                                                                                   \
        "entity-id", "ID", "the key in Kiji's spelling, such as ['eu', 7, null]", false \
    }

/* One row's writes, as they are gathered from the command line. */
typedef struct row_writes {
    rm_call *call;
    rm_snapshot *snapshot;
    rowmill_bytes entity;
    rm_texts rest;  /* the arguments after the table and the key */
    rm_texts named; /* the columns that followed the table in its URI */
    rm_mutation *items;
    size_t count;
} row_writes;

/* `uri_flag` is Kiji's flag for the table and its columns. */
static rowmill_status find_row(row_writes *self, const char *uri_flag, rowmill_error *err)
{
    rm_call *call = self->call;
    const char *uri = rm_flag(call, uri_flag), *id = rm_flag(call, "entity-id");

    self->rest = call->arguments;
    if (!uri && self->rest.count == 0)
        return rm_fail(err, ROWMILL_INVALID, "the table is missing; usage: rowmill %s %s",
                       call->command->name, call->command->arguments);
    RM_TRY(rm_call_table(call, uri ? uri : self->rest.items[0], false, err));
    self->rest.items += !uri;
    self->rest.count -= !uri;
    if (!id && self->rest.count == 0)
        return rm_fail(err, ROWMILL_INVALID, "the key is missing; usage: rowmill %s %s%s",
                       call->command->name, call->command->arguments,
                       strcmp(call->command->name, "delete") == 0
                           ? "; only `rowmill drop-table` drops a table"
                           : "");
    RM_TRY(rm_table_name_columns(&call->table.id, &call->arena, &self->named.items,
                                 &self->named.count, err));
    RM_TRY(rm_table_snapshot(&call->table, &self->snapshot, err));
    if (id)
        return rm_entity_parse(self->snapshot->layout, id, &call->arena, &self->entity, err);
    size_t taken;
    RM_TRY(rm_entity_from_words(self->snapshot->layout, self->rest.items, self->rest.count,
                                &call->arena, &self->entity, &taken, err));
    self->rest.items += taken;
    self->rest.count -= taken;
    return ROWMILL_OK;
}

static rowmill_status add_write(row_writes *self, rm_mutation item, rowmill_error *err)
{
    item.entity = self->entity;
    RM_PUSH(self->items, self->count, &self->call->arena, item);
    return ROWMILL_OK;
}

static rowmill_status commit_writes(row_writes *self, rm_mutation_batch *batch, rowmill_error *err)
{
    *batch = (rm_mutation_batch){
        .table_id = self->snapshot->position.table_id, .items = self->items, .count = self->count};
    return rm_mutate(&self->call->table, batch, err);
}

static rowmill_status read_timestamp(const char *text, int64_t *out, rowmill_error *err)
{
    const char *fault =
        rm_parse_time(rm_text(text), &(rm_time_style){.unit = RM_TIME_MILLISECONDS}, out);

    return fault ? rm_fail(err, ROWMILL_INVALID,
                           "the timestamp \"%s\" %s; give ISO 8601, or milliseconds since 1970 "
                           "below 2^63 - 1",
                           rm_excerpt_of(rm_text(text)).text, fault)
                 : ROWMILL_OK;
}

/* Adds a write from COLUMN=VALUE, where the value is plain text. */
static rowmill_status add_assignment(row_writes *self, rm_mutation item, const char *text,
                                     rowmill_error *err)
{
    const char *equals = strchr(text, '=');

    if (!equals)
        return rm_fail(err, ROWMILL_INVALID, "\"%s\" should be COLUMN=VALUE",
                       rm_excerpt_of(rm_text(text)).text);
    RM_NEED(item.column =
                rm_arena_copy(&self->call->arena, rm_bytes(text, (size_t)(equals - text))));
    item.form = rm_switch(self->call, "json") ? RM_OFFER_JSON : RM_OFFER_TEXT;
    item.value = (rm_value){.type = RM_TYPE_STRING, .text = rm_text(equals + 1)};
    return add_write(self, item, err);
}

static rowmill_status put(row_writes *self, rowmill_error *err)
{
    rm_call *call = self->call;
    const char *value = rm_flag(call, "value"), *timestamp = rm_flag(call, "timestamp");
    rm_mutation item = {.kind = timestamp ? ROWMILL_PUT_AT : ROWMILL_PUT,
                        .schema = rm_flag(call, "schema")};
    rm_texts expected, absent;
    rm_mutation_batch batch;

    RM_TRY(find_row(self, "target", err));
    if (timestamp)
        RM_TRY(read_timestamp(timestamp, &item.timestamp, err));
    if (value ? self->named.count + self->rest.count != 1 : self->named.count || !self->rest.count)
        return rm_fail(err, ROWMILL_INVALID,
                       "put takes COLUMN=VALUE after the key, or one column and --value=JSON");
    RM_TRY(rm_flag_list(call, "if", false, &expected, err));
    RM_TRY(rm_flag_list(call, "if-absent", true, &absent, err));
    for (size_t i = 0; i < expected.count; i++)
        RM_TRY(add_assignment(self, (rm_mutation){.kind = ROWMILL_CHECK}, expected.items[i], err));
    for (size_t i = 0; i < absent.count; i++)
        RM_TRY(
            add_write(self, (rm_mutation){.kind = ROWMILL_CHECK, .column = absent.items[i]}, err));
    for (size_t i = 0; !value && i < self->rest.count; i++)
        RM_TRY(add_assignment(self, item, self->rest.items[i], err));
    if (value) {
        item.column = self->named.count ? self->named.items[0] : self->rest.items[0];
        item.form = RM_OFFER_JSON;
        item.value = (rm_value){.type = RM_TYPE_STRING, .text = rm_text(value)};
        RM_TRY(add_write(self, item, err));
    }
    RM_TRY(commit_writes(self, &batch, err));
    return batch.applied
               ? ROWMILL_OK
               : rm_fail(
                     err, ROWMILL_CONFLICT,
                     "nothing was written: the row does not hold what --if or --if-absent expects");
}

static rowmill_status increment(row_writes *self, rowmill_error *err)
{
    rm_mutation item = {.kind = ROWMILL_INCREMENT, .value = {.type = RM_TYPE_LONG, .integer = 1}};
    rm_mutation_batch batch;
    rm_buffer text = {0};
    int64_t total;

    RM_TRY(find_row(self, "cell", err));
    const size_t columns = self->named.count ? 0 : 1;
    const char *amount =
        self->rest.count > columns ? self->rest.items[columns] : rm_flag(self->call, "value");
    if (self->named.count > 1 || self->rest.count < columns ||
        self->rest.count > columns + !rm_flag(self->call, "value"))
        return rm_fail(err, ROWMILL_INVALID,
                       "increment takes one column after the key, and then perhaps an amount");
    if (amount && !rm_parse_long(rm_text(amount), &item.value.integer))
        return rm_fail(err, ROWMILL_INVALID, "the amount must be a whole number, not \"%s\"",
                       rm_excerpt_of(rm_text(amount)).text);
    item.column = columns ? self->rest.items[0] : self->named.items[0];
    item.total = &total;
    RM_TRY(add_write(self, item, err));
    RM_TRY(commit_writes(self, &batch, err));
    rm_put_format(&text, "%" PRId64 "\n", total);
    const rowmill_status status = rm_print_text(&text, err);
    rm_buffer_free(&text);
    return status;
}

static rowmill_status delete_cells(row_writes *self, rowmill_error *err)
{
    static const char upto[] = "upto:";
    const char *which = rm_flag(self->call, "timestamp");
    rm_mutation item = {.kind = ROWMILL_DELETE};
    rm_mutation_batch batch;

    if (which && strcmp(which, "latest") == 0) {
        item.kind = ROWMILL_DELETE_LATEST;
    } else if (which && strcmp(which, "all") != 0) {
        item.kind =
            rm_starts_with(rm_text(which), rm_text(upto)) ? ROWMILL_DELETE_UPTO : ROWMILL_DELETE_AT;
        RM_TRY(read_timestamp(which + (item.kind == ROWMILL_DELETE_UPTO ? strlen(upto) : 0),
                              &item.timestamp, err));
    }
    RM_TRY(find_row(self, "target", err));
    const size_t count = self->named.count + self->rest.count;
    if (count == 0 && item.kind >= ROWMILL_DELETE_AT)
        return rm_fail(err, ROWMILL_INVALID,
                       "--timestamp=%s needs a column; a row or a family takes all or upto:TIME",
                       which);
    for (size_t i = 0; i < RM_MAX(count, 1); i++) {
        item.column = count == 0              ? NULL
                      : i < self->named.count ? self->named.items[i]
                                              : self->rest.items[i - self->named.count];
        RM_TRY(add_write(self, item, err));
    }
    return commit_writes(self, &batch, err);
}

static rowmill_status run_on_row(rm_call *call, rowmill_error *err)
{
    const char *name = call->command->name;
    row_writes self = {.call = call};
    const rowmill_status status = (strcmp(name, "put") == 0         ? put
                                   : strcmp(name, "increment") == 0 ? increment
                                                                    : delete_cells)(&self, err);

    rm_snapshot_release(self.snapshot);
    return status;
}

static const rm_command put_command = {
    .name = "put",
    .arguments = "TABLE KEY... COLUMN=VALUE...",
    .summary = "Write cells of one row, as one commit",
    .details = "A value is read as its column's type; a record, array or map is JSON.",
    .examples =
        "put users u42 email=ada@example.org age=36\n"
        "put users u42 plan=pro --if=plan=trial\n"
        "put --target=kiji://.env/default/users/info:name --entity-id=\"'u42'\" --value='\"Ada\"'",
    .most_arguments = RM_ANY_NUMBER,
    .options = {(const rm_option[]){
        {"timestamp", "TIME",
         "in milliseconds or ISO 8601 (default: now); it replaces the versions\nthat have this "
         "timestamp",
         false},
        {"if", "COLUMN=VALUE", "write only if this is the column's newest value; else exit with 1",
         true},
        {"if-absent", "COLUMN,...", "write only if these have no value", true},
        {"json", NULL, "all values are Avro JSON, so strings have quotes and null is null", false},
        {"schema", "JSON", "the values' Avro schema (default: the column's)", false},
        {"target", "URI", "the table and column, in Kiji's way", false},
        ENTITY_OPTION,
        {"value", "JSON", "that column's value, in Avro JSON", false},
        {0},
    }},
    .run = run_on_row,
};

static const rm_command increment_command = {
    .name = "increment",
    .arguments = "TABLE KEY... COLUMN [AMOUNT]",
    .summary = "Add to a counter, and print its new value",
    .examples = "increment pages /home stats:views\n"
                "increment accounts a7 balance -250",
    .most_arguments = RM_ANY_NUMBER,
    .options = {(const rm_option[]){
        {"cell", "URI", "the table and column, in Kiji's way", false},
        ENTITY_OPTION,
        {"value", "AMOUNT", "may be negative (default: 1)", false},
        {0},
    }},
    .run = run_on_row,
};

static const rm_command delete_command = {
    .name = "delete",
    .arguments = "TABLE KEY... [COLUMN|FAMILY]...",
    .summary = "Delete a row, or some of its families, columns or versions",
    .details = "A delete hides only what was written before it.",
    .examples = "delete users u42\n"
                "delete users u42 info:email --timestamp=latest\n"
                "delete clicks u42 --timestamp=upto:2024-01-01",
    .most_arguments = RM_ANY_NUMBER,
    .options = {(const rm_option[]){
        {"timestamp", "WHICH", "all (the default), upto:TIME, or for columns also latest or TIME",
         false},
        {"target", "URI", "the table and any columns, in Kiji's way", false},
        ENTITY_OPTION,
        {0},
    }},
    .run = run_on_row,
};

const rm_command *const rm_cell_commands[] = {&put_command, &increment_command, &delete_command,
                                              NULL};
