/* Avro's schema resolution: two schemas are compiled into a graph of resolvers, which then rewrites
 * values without allocating. */
#include "data/avro_wire.h"

#include <inttypes.h>

/* Pairs of a writer's and a reader's records that one resolution may compare. */
enum { PAIRS_LIMIT = 4 * RM_AVRO_NAMES_LIMIT };
#define NOWHERE UINT32_MAX

typedef enum action {
    FAIL,
    COPY,
    PROMOTE,
    RENUMBER, /* an enum */
    ITEMS,
    FIELDS,
    FROM_UNION,
    TO_UNION
} action;

/* Where a field of the reader's comes from. */
typedef struct origin {
    uint32_t field; /* of the writer's, or NOWHERE */
    rowmill_bytes fallback;
} origin;

struct rm_resolver {
    action action;
    const rm_schema *writer, *reader;
    const char *hopeless; /* why no value can be read, or NULL */
    /* For each of the writer's parts; NULL for a field that the reader lacks. TO_UNION has one. */
    const rm_resolver **parts;
    uint32_t *symbols; /* the reader's number for each of the writer's, or NOWHERE */
    uint32_t branch;   /* of the reader's union */
    origin *origins;
    bool reordered;
};

typedef struct compiler {
    rm_arena *arena;
    rm_buffer scratch;
    const rm_resolver **records;
    size_t record_count;
    const char *field; /* the one being compiled, or NULL */
    const char *flaw;  /* the first reason why some value cannot be read, or NULL */
} compiler;

static rowmill_status compile(compiler *c, const rm_schema *writer, const rm_schema *reader,
                              unsigned depth, const rm_resolver **out, rowmill_error *err);

static rm_excerpt name_of(const rm_schema *schema)
{
    return rm_excerpt_of(rm_text(rm_schema_name(schema)));
}

/* Keeps the message in `err` as a reason why values cannot be read. */
static rowmill_status note_flaw(compiler *c, const char **kept, rowmill_error *err)
{
    if (c->field)
        rm_error_prefix(err, "in field %s, ", rm_excerpt_of(rm_text(c->field)).text);
    RM_NEED(*kept = rm_arena_copy(c->arena, rm_text(err->message)));
    c->flaw = c->flaw ? c->flaw : *kept;
    return ROWMILL_OK;
}

static rowmill_status give_up(compiler *c, rm_resolver *node, rowmill_error *err)
{
    node->action = FAIL;
    return note_flaw(c, &node->hopeless, err);
}

static bool promotes(rm_avro_kind from, rm_avro_kind to)
{
    if (from == RM_AVRO_STRING || from == RM_AVRO_BYTES)
        return to == RM_AVRO_STRING || to == RM_AVRO_BYTES;
    return from >= RM_AVRO_INT && from < to && to <= RM_AVRO_DOUBLE;
}

static bool answers_to(const rm_schema *reader, const char *name)
{
    const rm_json *aliases = rm_json_member(reader->definition, "aliases");
    bool answers = strcmp(rm_avro_short_name(reader->name), rm_avro_short_name(name)) == 0;

    for (size_t i = 0; aliases && !answers && i < aliases->count; i++)
        answers =
            strcmp(rm_avro_short_name(aliases->items[i].text.data), rm_avro_short_name(name)) == 0;
    return answers;
}

/* Reading milliseconds as microseconds, or cents as dollars, would change what a value means. */
static bool same_meaning(const rm_schema *writer, const rm_schema *reader)
{
    const char *was = rm_schema_logical_type(writer), *is = rm_schema_logical_type(reader);

    if (!*was || !*is)
        return true;
    return strcmp(was, is) == 0 &&
           (strcmp(is, "decimal") != 0 ||
            (rm_schema_number(writer, "scale") == rm_schema_number(reader, "scale") &&
             rm_schema_number(writer, "precision") == rm_schema_number(reader, "precision")));
}

typedef enum likeness { UNLIKE, PROMOTED, RENAMED, SAME } likeness;

/* Neither is a union. */
static likeness compare(const rm_schema *writer, const rm_schema *reader)
{
    if (!same_meaning(writer, reader))
        return UNLIKE;
    if (writer->kind != reader->kind)
        return promotes(writer->kind, reader->kind) ? PROMOTED : UNLIKE;
    if (writer->size != reader->size)
        return UNLIKE;
    if (!writer->name || strcmp(writer->name, reader->name) == 0)
        return SAME;
    return answers_to(reader, writer->name) ? RENAMED : UNLIKE;
}

static void describe(const rm_schema *schema, rowmill_error *err)
{
    const char *logical = rm_schema_logical_type(schema);

    rm_error_append(err, "%s", name_of(schema).text);
    if (schema->kind == RM_AVRO_FIXED)
        rm_error_append(err, " of %zu bytes", schema->size);
    if (strcmp(logical, "decimal") == 0)
        rm_error_append(err, " (decimal %" PRId64 ",%" PRId64 ")",
                        rm_schema_number(schema, "precision"), rm_schema_number(schema, "scale"));
    else if (*logical)
        rm_error_append(err, " (%s)", rm_excerpt_of(rm_text(logical)).text);
}

static rowmill_status mismatch(compiler *c, rm_resolver *node, rowmill_error *err)
{
    rm_error_set(err, ROWMILL_BAD_DATA, "%s", "");
    describe(node->writer, err);
    rm_error_append(err, " cannot be read as ");
    if (node->reader->kind == RM_AVRO_UNION)
        rm_error_append(err, "any branch of the reader's ");
    describe(node->reader, err);
    return give_up(c, node, err);
}

static rowmill_status new_parts(const compiler *c, rm_resolver *node, action what, uint32_t count,
                                rowmill_error *err)
{
    node->action = what;
    RM_NEED(node->parts = rm_arena_zero(c->arena, sizeof(const rm_resolver *) * count));
    return ROWMILL_OK;
}

static rowmill_status compile_from_union(compiler *c, rm_resolver *node, unsigned depth,
                                         rowmill_error *err)
{
    const rm_schema *writer = node->writer;
    bool hope = writer->count == 0;

    RM_TRY(new_parts(c, node, FROM_UNION, writer->count, err));
    for (uint32_t i = 0; i < writer->count; i++) {
        RM_TRY(compile(c, writer->parts[i].schema, node->reader, depth, &node->parts[i], err));
        hope |= !node->parts[i]->hopeless;
    }
    node->hopeless = hope ? NULL : node->parts[writer->count - 1]->hopeless;
    return ROWMILL_OK;
}

/* The branch most like the writer is taken, so that a long stays one in ["double", "long"]. */
static rowmill_status compile_to_union(compiler *c, rm_resolver *node, unsigned depth,
                                       rowmill_error *err)
{
    const rm_schema_part *branches = node->reader->parts;
    likeness best = UNLIKE;

    for (uint32_t i = 0; best != SAME && i < node->reader->count; i++) {
        const likeness found = compare(node->writer, branches[i].schema);
        if (found > best) {
            best = found;
            node->branch = i;
        }
    }
    if (best == UNLIKE)
        return mismatch(c, node, err);
    RM_TRY(new_parts(c, node, TO_UNION, 1, err));
    RM_TRY(compile(c, node->writer, branches[node->branch].schema, depth, node->parts, err));
    node->hopeless = node->parts[0]->hopeless;
    return ROWMILL_OK;
}

static rowmill_status lacks_symbol(const rm_resolver *node, uint32_t symbol, rowmill_error *err)
{
    return rm_fail(err, ROWMILL_BAD_DATA, "the reader's enum %s has no symbol %s and no default",
                   name_of(node->reader).text,
                   rm_excerpt_of(rm_text(node->writer->parts[symbol].name)).text);
}

static rowmill_status compile_enum(compiler *c, rm_resolver *node, rowmill_error *err)
{
    const rm_schema *writer = node->writer, *reader = node->reader;
    const rm_json *stated = rm_json_member(reader->definition, "default");
    const rm_schema_part *fallback = stated ? rm_schema_find(reader, stated->text) : NULL;
    const char *flaw = NULL;
    bool hope = false;

    node->action = RENUMBER;
    RM_NEW(node->symbols, c->arena, writer->count);
    for (uint32_t i = 0; i < writer->count; i++) {
        const rm_schema_part *symbol = rm_schema_find(reader, rm_text(writer->parts[i].name));
        symbol = symbol ? symbol : fallback;
        node->symbols[i] = symbol ? (uint32_t)(symbol - reader->parts) : NOWHERE;
        hope |= symbol != NULL;
        if (!symbol && !flaw) {
            lacks_symbol(node, i, err);
            RM_TRY(note_flaw(c, &flaw, err));
        }
    }
    node->hopeless = hope ? NULL : flaw;
    return ROWMILL_OK;
}

/* The writer's field of that name; or one of an alias's, if no other field takes it. */
static const rm_schema_part *source_of(const rm_resolver *node, const rm_schema_part *field)
{
    const rm_json *aliases = rm_json_member(field->definition, "aliases");
    const rm_schema_part *found = rm_schema_find(node->writer, rm_text(field->name));

    for (size_t i = 0; aliases && !found && i < aliases->count; i++) {
        found = rm_schema_find(node->writer, aliases->items[i].text);
        if (found && (rm_schema_find(node->reader, aliases->items[i].text) ||
                      node->parts[found - node->writer->parts]))
            found = NULL;
    }
    return found;
}

static rowmill_status compile_default(compiler *c, rm_resolver *node, uint32_t index,
                                      rowmill_error *err)
{
    const rm_schema_part *field = &node->reader->parts[index];
    origin *from = &node->origins[index];

    c->scratch.size = 0;
    const rowmill_status status =
        field->fallback
            ? rm_avro_put_default(field, &c->scratch, err)
            : rm_fail(
                  err, ROWMILL_BAD_DATA,
                  "the writer's record %s lacks the field %s, and the reader gives it no default",
                  name_of(node->writer).text, rm_excerpt_of(rm_text(field->name)).text);
    if (status != ROWMILL_OK)
        return status == ROWMILL_BAD_DATA ? give_up(c, node, err) : status;
    *from = (origin){.field = NOWHERE, .fallback.size = c->scratch.size};
    RM_NEED(from->fallback.data = rm_arena_copy(c->arena, rm_buffer_bytes(&c->scratch)));
    return ROWMILL_OK;
}

static rowmill_status compile_record(compiler *c, rm_resolver *node, unsigned depth,
                                     rowmill_error *err)
{
    const char *outer = c->field;
    uint32_t next = 0;

    RM_PUSH(c->records, c->record_count, c->arena, node);
    RM_TRY(new_parts(c, node, FIELDS, node->writer->count, err));
    RM_NEW_ZERO(node->origins, c->arena, node->reader->count);
    for (uint32_t i = 0; node->action == FIELDS && i < node->reader->count; i++) {
        const rm_schema_part *field = &node->reader->parts[i], *source = source_of(node, field);
        if (!source) {
            RM_TRY(compile_default(c, node, i, err));
            continue;
        }
        const uint32_t from = (uint32_t)(source - node->writer->parts);
        node->origins[i].field = from;
        node->reordered |= from < next;
        next = from + 1;
        c->field = field->name;
        RM_TRY(compile(c, source->schema, field->schema, depth + 1, &node->parts[from], err));
        c->field = outer;
        node->hopeless = node->hopeless ? node->hopeless : node->parts[from]->hopeless;
    }
    return ROWMILL_OK;
}

static rowmill_status compile(compiler *c, const rm_schema *writer, const rm_schema *reader,
                              unsigned depth, const rm_resolver **out, rowmill_error *err)
{
    rm_resolver *node;

    for (size_t i = 0; writer->kind == RM_AVRO_RECORD && i < c->record_count; i++) {
        *out = c->records[i];
        if ((*out)->writer == writer && (*out)->reader == reader)
            return ROWMILL_OK;
    }
    if (depth > RM_AVRO_DEPTH_LIMIT || c->record_count > PAIRS_LIMIT)
        return rm_fail(err, ROWMILL_BAD_DATA, "the Avro schemas are too intricate to compare");
    RM_NEW(node, c->arena, 1);
    *node = (rm_resolver){.action = COPY, .writer = writer, .reader = reader};
    *out = node;
    if (writer == reader)
        return ROWMILL_OK;
    if (writer->kind == RM_AVRO_UNION)
        return compile_from_union(c, node, depth, err);
    if (reader->kind == RM_AVRO_UNION)
        return compile_to_union(c, node, depth, err);
    if (compare(writer, reader) == UNLIKE)
        return mismatch(c, node, err);
    switch (writer->kind) {
    case RM_AVRO_RECORD:
        return compile_record(c, node, depth, err);
    case RM_AVRO_ENUM:
        return compile_enum(c, node, err);
    case RM_AVRO_ARRAY:
    case RM_AVRO_MAP:
        RM_TRY(new_parts(c, node, ITEMS, 1, err));
        return compile(c, writer->parts->schema, reader->parts->schema, depth + 1, node->parts,
                       err);
    default:
        node->action = writer->kind == reader->kind ? COPY : PROMOTE;
        return ROWMILL_OK;
    }
}

rowmill_status rm_resolver_new(const rm_schema *writer, const rm_schema *reader, rm_arena *arena,
                               const rm_resolver **out, rowmill_error *err)
{
    compiler c = {.arena = arena};
    const rowmill_status status = compile(&c, writer, reader, 0, out, err);

    rm_buffer_free(&c.scratch);
    if (status == ROWMILL_OK && (*out)->hopeless)
        return rm_fail(err, ROWMILL_BAD_DATA, "%s", (*out)->hopeless);
    return status;
}

rowmill_status rm_schema_can_read(const rm_schema *reader, const rm_schema *writer,
                                  rowmill_error *err)
{
    rm_arena arena = {0};
    compiler c = {.arena = &arena};
    const rm_resolver *resolver;
    rowmill_status status = compile(&c, writer, reader, 0, &resolver, err);

    if (status == ROWMILL_OK && c.flaw)
        status = rm_fail(err, ROWMILL_BAD_DATA, "%s", c.flaw);
    rm_buffer_free(&c.scratch);
    rm_arena_free(&arena);
    return status;
}

static rowmill_status run(rm_avro_walk *walk, const rm_resolver *node, unsigned depth,
                          rm_buffer *out, rowmill_error *err);

static rowmill_status copy(rm_avro_walk *walk, const rm_schema *schema, unsigned depth,
                           rm_buffer *out, rowmill_error *err)
{
    const char *from = walk->in->at;

    RM_TRY(rm_avro_walk_past(walk, schema, depth, err));
    rm_put(out, from, (size_t)(walk->in->at - from));
    return ROWMILL_OK;
}

static rowmill_status promote(rm_parser *in, const rm_resolver *node, rm_buffer *out,
                              rowmill_error *err)
{
    const rm_type type = (rm_type)node->reader->kind;
    rm_value value;

    /* Strings and bytes are encoded alike, so reading them as a string is the check of UTF-8. */
    RM_TRY(rm_avro_to_value(type == RM_TYPE_STRING ? node->reader : node->writer, in, &value, err));
    if (rm_type_is_integer(value.type) && rm_type_is_real(type))
        value.real = type == RM_TYPE_FLOAT ? (float)value.integer : (double)value.integer;
    value.type = type;
    rm_avro_put_primitive(out, &value);
    return ROWMILL_OK;
}

static rowmill_status run_items(rm_avro_walk *walk, const rm_resolver *node, unsigned depth,
                                rm_buffer *out, rowmill_error *err)
{
    int64_t count;

    do {
        RM_TRY(rm_avro_get_block(walk->in, &count, err));
        rm_avro_put_long(out, count);
        for (int64_t i = 0; i < count; i++) {
            if (node->writer->kind == RM_AVRO_MAP)
                RM_TRY(copy(walk, rm_schema_of_type(RM_TYPE_STRING), depth, out, err));
            RM_TRY(run(walk, node->parts[0], depth + 1, out, err));
        }
    } while (count);
    return ROWMILL_OK;
}

static rowmill_status run_field(rm_avro_walk *walk, const rm_resolver *node, uint32_t field,
                                unsigned depth, rm_buffer *out, rowmill_error *err)
{
    if (node->parts[field])
        return run(walk, node->parts[field], depth + 1, out, err);
    return rm_avro_walk_past(walk, node->writer->parts[field].schema, depth + 1, err);
}

static void put_fallback(rm_avro_walk *walk, const origin *from, rm_buffer *out)
{
    walk->steps += from->fallback.size / 64;
    rm_put_bytes(out, from->fallback);
}

static rowmill_status run_fields(rm_avro_walk *walk, const rm_resolver *node, unsigned depth,
                                 rm_buffer *out, rowmill_error *err)
{
    uint32_t next = 0;

    for (uint32_t i = 0; i < node->reader->count; i++) {
        const origin *from = &node->origins[i];
        if (from->field == NOWHERE)
            put_fallback(walk, from, out);
        for (; from->field != NOWHERE && next <= from->field; next++)
            RM_TRY(run_field(walk, node, next, depth, out, err));
    }
    for (; next < node->writer->count; next++)
        RM_TRY(run_field(walk, node, next, depth, out, err));
    return ROWMILL_OK;
}

/* The output serves as scratch: a table of where each field starts, then the fields in the writer's
 * order, then in the reader's, which at last move to the front. */
static rowmill_status run_reordered(rm_avro_walk *walk, const rm_resolver *node, unsigned depth,
                                    rm_buffer *out, rowmill_error *err)
{
    const size_t table = out->size, word = sizeof(uint64_t);

    rm_put_repeated(out, 0, word * (node->writer->count + 1));
    RM_TRY(rm_buffer_check(out, err));
    rm_store64(out->data + table, out->size);
    for (uint32_t i = 0; i < node->writer->count; i++) {
        RM_TRY(run_field(walk, node, i, depth, out, err));
        rm_store64(out->data + table + word * (i + 1), out->size);
    }
    const size_t result = out->size;
    for (uint32_t i = 0; i < node->reader->count; i++) {
        const origin *from = &node->origins[i];
        if (from->field == NOWHERE) {
            put_fallback(walk, from, out);
            continue;
        }
        const char *entry = out->data + table + word * from->field;
        const size_t begin = rm_load64(entry), size = rm_load64(entry + word) - begin;
        RM_NEED(rm_buffer_room(out, size));
        rm_put(out, out->data + begin, size);
    }
    memmove(out->data + table, out->data + result, out->size - result);
    out->size -= result - table;
    return ROWMILL_OK;
}

static rowmill_status run(rm_avro_walk *walk, const rm_resolver *node, unsigned depth,
                          rm_buffer *out, rowmill_error *err)
{
    uint32_t index;

    RM_TRY(rm_avro_step(walk, depth, err));
    switch (node->action) {
    case COPY:
        return copy(walk, node->writer, depth, out, err);
    case PROMOTE:
        return promote(walk->in, node, out, err);
    case RENUMBER:
        RM_TRY(rm_avro_get_index(node->writer, walk->in, &index, err));
        if (node->symbols[index] == NOWHERE)
            return lacks_symbol(node, index, err);
        rm_avro_put_long(out, node->symbols[index]);
        return ROWMILL_OK;
    case ITEMS:
        return run_items(walk, node, depth, out, err);
    case FIELDS:
        return node->reordered ? run_reordered(walk, node, depth, out, err)
                               : run_fields(walk, node, depth, out, err);
    case FROM_UNION:
        RM_TRY(rm_avro_get_index(node->writer, walk->in, &index, err));
        return run(walk, node->parts[index], depth, out, err);
    case TO_UNION:
        rm_avro_put_long(out, node->branch);
        return run(walk, node->parts[0], depth, out, err);
    default:
        return rm_fail(err, ROWMILL_BAD_DATA, "%s", node->hopeless);
    }
}

rowmill_status rm_avro_resolve(const rm_resolver *resolver, rm_parser *in, rm_buffer *out,
                               rowmill_error *err)
{
    rm_avro_walk walk = rm_avro_walk_of(in);

    RM_TRY(run(&walk, resolver, 0, out, err));
    return rm_buffer_check(out, err);
}
