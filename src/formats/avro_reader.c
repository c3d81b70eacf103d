/* Avro container files as an input format. */
#include "data/avro_wire.h"
#include "formats/avro_columns.h"

/* A schema, as the fields of an input. Files with the same schema share one. */
typedef struct avro_shape {
    rowmill_bytes text;
    const rm_resolver *resolver; /* to a reader's schema, whose fields these then are; or NULL */
    const rm_schema_part *fields;
    const char **names, **aliases;
    const rm_json **defaults;
    uint32_t width;
} avro_shape;

typedef struct avro_file {
    const avro_shape *shape;
    rm_block_codec codec;
    char sync[RM_SYNC_SIZE];
} avro_file;

static rowmill_status find_codec(rowmill_bytes name, rm_block_codec *codec, rowmill_error *err)
{
    static const struct {
        const char *name;
        rm_block_codec codec;
    } known[] = {{"null", RM_BLOCK_PLAIN},  {"deflate", RM_BLOCK_DEFLATE},
                 {"bzip2", RM_BLOCK_BZIP2}, {"snappy", RM_BLOCK_AVRO_SNAPPY},
                 {"xz", RM_BLOCK_XZ},       {"zstandard", RM_BLOCK_ZSTD}};

    for (size_t i = 0; i < RM_COUNT(known); i++) {
        *codec = known[i].codec;
        if (rm_equal(name, rm_text(known[i].name)))
            return ROWMILL_OK;
    }
    return rm_fail(
        err, ROWMILL_UNSUPPORTED,
        "the codec \"%s\" is none of Avro's: null, deflate, snappy, bzip2, xz, zstandard",
        rm_excerpt_of(name).text);
}

/* The default of bytes or of a logical type is not spelt as its values are shown. */
static bool is_shown_as_written(const rm_schema *schema)
{
    const rm_schema *first =
        schema->kind == RM_AVRO_UNION && schema->count ? schema->parts[0].schema : schema;

    return first->kind != RM_AVRO_BYTES && first->kind != RM_AVRO_FIXED &&
           !rm_json_member(first->definition, "logicalType");
}

/* Anything but a record is one field, called "value". */
static rowmill_status make_shape(rowmill_bytes text, const char *reader, rm_arena *arena,
                                 const avro_shape **out, rowmill_error *err)
{
    const rm_schema *schema, *written;
    const rm_resolver *resolver = NULL;
    rm_schema_part *whole;
    avro_shape *shape;

    const rowmill_status status = rm_schema_parse_written(text, arena, &written, err);
    if (status != ROWMILL_OK) {
        rm_error_prefix(err, "its schema is not valid: ");
        return status;
    }
    schema = written;
    if (reader) {
        RM_TRY(rm_schema_parse(rm_text(reader), arena, &schema, err));
        RM_TRY(rm_resolver_new(written, schema, arena, &resolver, err));
    }
    RM_NEW(whole, arena, 1);
    *whole = (rm_schema_part){.name = "value", .schema = schema};
    RM_NEW(shape, arena, 1);
    *shape = schema->kind == RM_AVRO_RECORD
                 ? (avro_shape){.fields = schema->parts, .width = schema->count}
                 : (avro_shape){.fields = whole, .width = 1};
    if (shape->width > RM_FIELDS_LIMIT)
        return rm_fail(err, ROWMILL_UNSUPPORTED, "its records have more than %d fields",
                       RM_FIELDS_LIMIT);
    shape->resolver = resolver;
    shape->text.size = text.size;
    RM_NEED(shape->text.data = rm_arena_copy(arena, text));
    RM_NEW(shape->names, arena, shape->width);
    RM_NEW(shape->aliases, arena, shape->width);
    RM_NEW(shape->defaults, arena, shape->width);
    for (uint32_t f = 0; f < shape->width; f++) {
        const rm_json *aliases = rm_json_member(shape->fields[f].definition, "aliases");
        shape->names[f] = shape->fields[f].name;
        shape->defaults[f] =
            is_shown_as_written(shape->fields[f].schema) ? shape->fields[f].fallback : NULL;
        shape->aliases[f] = aliases && aliases->count ? aliases->items->text.data : shape->names[f];
    }
    *out = shape;
    return ROWMILL_OK;
}

static rowmill_status read_metadata(rm_parser *in, rowmill_bytes *schema, rowmill_bytes *codec,
                                    rowmill_error *err)
{
    for (int64_t left = 0; !in->failed; left--) {
        if (left == 0)
            RM_TRY(rm_avro_get_block(in, &left, err));
        if (left == 0)
            break;
        const rowmill_bytes key = rm_avro_get_bytes(in), value = rm_avro_get_bytes(in);
        if (rm_equal(key, rm_text("avro.schema")))
            *schema = value;
        else if (rm_equal(key, rm_text("avro.codec")))
            *codec = value;
    }
    return ROWMILL_OK;
}

static rowmill_status read_header(const rm_format_worker *worker, rm_input_file *file,
                                  rm_parser *in, rowmill_error *err)
{
    rowmill_bytes schema = {0}, codec = rm_text("null");
    rm_container_state *state;
    avro_file *self;

    RM_TRY(read_metadata(in, &schema, &codec, err));
    const rowmill_bytes sync = rm_get_bytes(in, RM_SYNC_SIZE);
    if (in->failed || !schema.data)
        return rm_fail(err, ROWMILL_BAD_DATA, "its header has no schema");
    RM_NEW(self, worker->lasting, 1);
    memcpy(self->sync, sync.data, RM_SYNC_SIZE);
    RM_TRY(find_codec(codec, &self->codec, err));
    RM_TRY(rm_container_state_of(worker, 0, &state, err));
    self->shape = state->last_header;
    if (!self->shape || !rm_equal(self->shape->text, schema))
        RM_TRY(
            make_shape(schema, worker->options->reader_schema, worker->lasting, &self->shape, err));
    state->last_header = self->shape;
    file->state = self;
    file->names = self->shape->names;
    file->aliases = self->shape->aliases;
    file->defaults = self->shape->defaults;
    file->parts = self->shape->fields;
    file->width = self->shape->width;
    file->has_paths = true;
    return ROWMILL_OK;
}

static rowmill_status open_avro(const rm_format_worker *worker, rm_input_file *file,
                                const char *const *names, size_t name_count, rowmill_error *err)
{
    (void)names;
    (void)name_count;
    return rm_container_open(worker, file, "an Avro container file", rm_text(RM_AVRO_MAGIC),
                             read_header, err);
}

/* A block is a count of records, a size, that many bytes, and the sync marker. */
static rowmill_status skim_block(rm_skim *skim, rowmill_error *err)
{
    const avro_file *self = skim->file->state;
    rm_parser in;

    RM_TRY(rm_skim_peek(skim, 20, &in, err));
    skim->count = (uint64_t)rm_avro_get_long(&in);
    const uint64_t size = (uint64_t)rm_avro_get_long(&in);
    RM_TRY(rm_skim_pass(skim, &in, size, err));
    if (self->codec != RM_BLOCK_PLAIN && !skim->expanded && skim->count &&
        skim->at + RM_SYNC_SIZE < skim->file->data_end)
        RM_TRY(rm_skim_measure(skim, self->codec, size, err));
    return rm_skim_sync(skim, self->sync, err);
}

static rowmill_status split_avro(const rm_format_worker *worker, const rm_input_file *file,
                                 uint64_t from, uint64_t line, size_t size, rm_split_fn add,
                                 void *context, rowmill_error *err)
{
    (void)line;
    return rm_container_split(worker, file, skim_block, from, size, add, context, err);
}

/* Appends a block's records to `out` as the reader's schema has them, and points the block
 * there. */
static rowmill_status resolve_block(const rm_resolver *resolver, const char *text,
                                    rm_avro_block *block, rm_buffer *out, rowmill_error *err)
{
    rm_parser in = rm_parser_of(rm_bytes(text + block->begin, block->end - block->begin));

    block->begin = (uint32_t)out->size;
    for (uint32_t record = 0; record < block->count; record++) {
        RM_TRY(rm_avro_resolve(resolver, &in, out, err));
        if (out->size > 4 * RM_RECORD_LIMIT)
            return rm_fail(err, ROWMILL_UNSUPPORTED,
                           "under the reader's schema it passes the limit of %zu MiB",
                           4 * RM_RECORD_LIMIT / RM_MIB);
    }
    block->end = (uint32_t)out->size;
    return rm_parser_left(&in)
               ? rm_fail(err, ROWMILL_BAD_DATA, "it is damaged: bytes are left after its records")
               : rm_buffer_check(out, err);
}

/* These two move blocks from the request's text to the state's `plain`. */
static bool expand_together(const rm_read_request *request, rm_container_state *state,
                            rm_avro_block *blocks)
{
    rowmill_bytes packed[RM_SNAPPY_LANES], plain[RM_SNAPPY_LANES];

    for (size_t l = 0; l < RM_SNAPPY_LANES; l++)
        packed[l] = rm_bytes(request->text + blocks[l].begin, blocks[l].end - blocks[l].begin);
    if (state->plain.size > RM_BLOCK_LIMIT ||
        !rm_block_expand_snappies(packed, &state->plain, plain))
        return false;
    for (size_t l = 0; l < RM_SNAPPY_LANES; l++) {
        blocks[l].begin = (uint32_t)(plain[l].data - state->plain.data);
        blocks[l].end = blocks[l].begin + (uint32_t)plain[l].size;
    }
    return true;
}

static rowmill_status expand_blocks(const rm_read_request *request, rm_container_state *state,
                                    rm_avro_block *blocks, size_t count, rowmill_error *err)
{
    const avro_file *self = request->file->state;
    size_t b = 0;

    while (self->codec == RM_BLOCK_AVRO_SNAPPY && b + RM_SNAPPY_LANES <= count &&
           expand_together(request, state, blocks + b))
        b += RM_SNAPPY_LANES;
    for (; b < count; b++) {
        const rowmill_bytes data = {request->text + blocks[b].begin,
                                    blocks[b].end - blocks[b].begin};
        blocks[b].begin = (uint32_t)state->plain.size;
        if (data.size)
            RM_TRY(rm_container_fault(request->file, blocks[b].offset,
                                      rm_container_expand(state, self->codec, data, err), err));
        blocks[b].end = (uint32_t)state->plain.size;
    }
    return ROWMILL_OK;
}

static rowmill_status read_avro(const rm_format_worker *worker, const rm_read_request *request,
                                rm_records *out, rowmill_error *err)
{
    const avro_file *self = request->file->state;
    const bool plain = self->codec == RM_BLOCK_PLAIN;
    rm_parser in = rm_parser_of(rm_bytes(request->text, request->size));
    rm_avro_block *blocks = NULL;
    rm_container_state *state;
    size_t count = 0;

    RM_TRY(rm_container_state_of(worker, 2 * (size_t)request->count + 1, &state, err));
    while (rm_parser_left(&in)) {
        rm_avro_block block = {.offset = request->offset + out->consumed};
        block.count = (uint32_t)rm_avro_get_long(&in);
        const rowmill_bytes data = rm_avro_get_bytes(&in);
        rm_get_bytes(&in, RM_SYNC_SIZE);
        if (in.failed)
            break;
        block.begin = (uint32_t)(data.data - request->text);
        block.end = block.begin + (uint32_t)data.size;
        RM_PUSH(blocks, count, worker->scratch, block);
        out->consumed = (size_t)(in.at - request->text);
    }
    if (!plain)
        RM_TRY(expand_blocks(request, state, blocks, count, err));
    rm_avro_records records = {self->shape->fields,
                               plain ? request->text : rm_buffer_bytes(&state->plain).data, blocks,
                               count};
    if (self->shape->resolver) {
        rm_buffer *resolved = &state->builders[2 * (size_t)request->count].text;
        for (size_t b = 0; b < count; b++)
            RM_TRY(rm_container_fault(
                request->file, blocks[b].offset,
                resolve_block(self->shape->resolver, records.text, &blocks[b], resolved, err),
                err));
        records.text = rm_buffer_bytes(resolved).data;
    }
    return rm_avro_columns(worker, request, &records, state->builders, out, err);
}

const rm_format rm_avro_format = {.name = "avro",
                                  .extensions = (const char *const[]){"avro", "avrokv", NULL},
                                  .magic = RM_AVRO_MAGIC,
                                  .is_binary = true,
                                  .open = open_avro,
                                  .split = split_avro,
                                  .read = read_avro,
                                  .release = rm_container_release};
