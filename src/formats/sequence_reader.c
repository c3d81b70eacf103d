/* Hadoop's SequenceFiles, version 6, as an input format with the fields "key" and "value".
 *
 * A plain file is records, each two lengths and then the key and the value, with a sync marker now
 * and then. Record compression packs each value by itself. Block compression has, after each sync
 * marker, a count and four packed parts: the keys' lengths, the keys, the values' lengths and the
 * values. */
#include "base/utf8.h"
#include "formats/container.h"
#include "formats/writable.h"

#include <inttypes.h>

enum { KEY, VALUE, PARTS = 4 };

static const char *const field_names[] = {"key", "value"};

typedef struct sequence_file {
    const rm_writable *classes[2];
    rm_block_codec codec;
    bool in_blocks;
    char sync[RM_SYNC_SIZE];
} sequence_file;

static rowmill_status find_codec(rowmill_bytes name, rm_block_codec *codec, rowmill_error *err)
{
    static const char package[] = "org.apache.hadoop.io.compress.";
    static const struct {
        const char *name;
        rm_block_codec codec;
    } known[] = {{"DefaultCodec", RM_BLOCK_ZLIB},
                 {"DeflateCodec", RM_BLOCK_ZLIB},
                 {"GzipCodec", RM_BLOCK_GZIP},
                 {"BZip2Codec", RM_BLOCK_BZIP2},
                 {"SnappyCodec", RM_BLOCK_HADOOP_SNAPPY},
                 {"Lz4Codec", RM_BLOCK_HADOOP_LZ4},
                 {"ZStandardCodec", RM_BLOCK_ZSTD}};

    for (size_t i = 0; rm_starts_with(name, rm_text(package)) && i < RM_COUNT(known); i++) {
        *codec = known[i].codec;
        if (rm_equal(rm_bytes_from(name, strlen(package)), rm_text(known[i].name)))
            return ROWMILL_OK;
    }
    return rm_fail(
        err, ROWMILL_UNSUPPORTED,
        "Rowmill reads the codecs zlib, gzip, bzip2, snappy, LZ4 and zstd, but not \"%s\"",
        rm_excerpt_of(name).text);
}

static rowmill_status read_header(const rm_format_worker *worker, rm_input_file *file,
                                  rm_parser *in, rowmill_error *err)
{
    const unsigned version = rm_get_byte(in);
    sequence_file *self;

    if (version != RM_SEQUENCE_VERSION)
        return rm_fail(err, ROWMILL_UNSUPPORTED,
                       "it is a SequenceFile of version %u; Rowmill reads version %d", version,
                       RM_SEQUENCE_VERSION);
    RM_NEW_ZERO(self, worker->lasting, 1);
    self->classes[KEY] = rm_writable_named(rm_get_hadoop_text(in));
    self->classes[VALUE] = rm_writable_named(rm_get_hadoop_text(in));
    const bool compressed = rm_get_byte(in) != 0;
    self->in_blocks = rm_get_byte(in) != 0;
    if (compressed)
        RM_TRY(find_codec(rm_get_hadoop_text(in), &self->codec, err));
    for (uint64_t texts = 2 * (uint64_t)rm_get_big32(in); texts && !in->failed; texts--)
        rm_get_hadoop_text(in);
    const rowmill_bytes sync = rm_get_bytes(in, RM_SYNC_SIZE);
    memcpy(self->sync, sync.data, sync.size);
    file->state = self;
    file->names = field_names;
    file->width = RM_COUNT(field_names);
    return ROWMILL_OK;
}

/* A MapFile is a folder of two SequenceFiles, and only "data" holds its records. */
static bool is_map_index(rm_env *env, const rm_input_file *file)
{
    const sequence_file *self = file->state;
    rowmill_error ignored;
    rm_file_info info;

    return strcmp(rm_path_name(file->source.path), "index") == 0 &&
           self->classes[VALUE] == rm_writable_for(RM_TYPE_LONG) &&
           rm_fs_stat(env, rm_path_of("%s/data", rm_path_parent(file->source.path).text).text,
                      &info, &ignored) == ROWMILL_OK;
}

static rowmill_status open_sequence(const rm_format_worker *worker, rm_input_file *file,
                                    const char *const *names, size_t name_count, rowmill_error *err)
{
    (void)names;
    (void)name_count;
    RM_TRY(rm_container_open(worker, file, "a SequenceFile", rm_text(RM_SEQUENCE_MAGIC),
                             read_header, err));
    if (is_map_index(worker->runtime->env, file))
        file->data_end = file->data_start;
    return ROWMILL_OK;
}

static rowmill_status skim_parts(rm_skim *skim, rm_block_codec codec, rowmill_error *err)
{
    const bool first = !skim->expanded;
    rm_parser in;

    for (int part = 0; part < PARTS; part++) {
        RM_TRY(rm_skim_peek(skim, 18, &in, err));
        if (part == 0)
            skim->count = (uint64_t)rm_get_vlong(&in);
        const uint64_t size = (uint64_t)rm_get_vlong(&in);
        RM_TRY(rm_skim_pass(skim, &in, size, err));
        if (first && size)
            RM_TRY(rm_skim_measure(skim, codec, size, err));
    }
    return ROWMILL_OK;
}

/* A record, a sync marker, or a marker and its block. */
static rowmill_status skim_block(rm_skim *skim, rowmill_error *err)
{
    const sequence_file *self = skim->file->state;
    rm_parser in;

    RM_TRY(rm_skim_peek(skim, 8, &in, err));
    const uint32_t length = rm_get_big32(&in);
    skim->count = length != RM_SYNC_ESCAPE;
    if (length == RM_SYNC_ESCAPE) {
        RM_TRY(rm_skim_pass(skim, &in, 0, err));
        RM_TRY(rm_skim_sync(skim, self->sync, err));
        return self->in_blocks && skim->at < skim->file->data_end
                   ? skim_parts(skim, self->codec, err)
                   : ROWMILL_OK;
    }
    const uint32_t key_length = rm_get_big32(&in);
    if (!in.failed && (self->in_blocks || key_length > length))
        return rm_fail(err, ROWMILL_BAD_DATA, "it is damaged: its lengths make no sense");
    RM_TRY(rm_skim_pass(skim, &in, length, err));
    if (self->codec != RM_BLOCK_PLAIN && !skim->expanded && length > key_length)
        return rm_skim_measure(skim, self->codec, length - key_length, err);
    return ROWMILL_OK;
}

static rowmill_status split_sequence(const rm_format_worker *worker, const rm_input_file *file,
                                     uint64_t from, uint64_t line, size_t size, rm_split_fn add,
                                     void *context, rowmill_error *err)
{
    (void)line;
    return rm_container_split(worker, file, skim_block, from, size, add, context, err);
}

typedef struct reading {
    const sequence_file *file;
    const rm_read_request *request;
    rm_container_state *state;
    rm_builder *builders[2]; /* NULL for a field that is not wanted */
    uint32_t count;
} reading;

static rowmill_status add_field(const reading *self, int field, rowmill_bytes bytes,
                                rowmill_error *err)
{
    const rm_writable *class = self->file->classes[field];
    rm_builder *builder = self->builders[field];
    rm_value value;

    if (!builder)
        return ROWMILL_OK;
    if (!rm_writable_get(class, bytes, &value))
        return rm_fail(err, ROWMILL_BAD_DATA, "its %s is not a whole %s", field_names[field],
                       class->name);
    if (builder->type == RM_TYPE_STRING && !rm_utf8_valid(value.text))
        return rm_not_text(field_names[field], value.text, err);
    rm_builder_add(builder, &value);
    return ROWMILL_OK;
}

static rowmill_status add_record(reading *self, rowmill_bytes key, rowmill_bytes value,
                                 rowmill_error *err)
{
    rowmill_status status = add_field(self, KEY, key, err);

    if (status == ROWMILL_OK)
        status = add_field(self, VALUE, value, err);
    if (status != ROWMILL_OK)
        rm_error_prefix(err, "record %" PRIu64 ": ", self->request->line + self->count);
    self->count++;
    return status;
}

/* Hadoop may write nothing at all for a part that holds nothing. */
static rowmill_status expand(const reading *self, rowmill_bytes packed, rowmill_error *err)
{
    return packed.size ? rm_container_expand(self->state, self->file->codec, packed, err)
                       : ROWMILL_OK;
}

/* These two add nothing if `in` ends too soon. */
static rowmill_status read_record(reading *self, rm_parser *in, uint32_t length, rowmill_error *err)
{
    const rowmill_bytes key = rm_get_bytes(in, rm_get_big32(in));
    const rowmill_bytes value = rm_get_bytes(in, length - key.size);
    rm_buffer *plain = &self->state->plain;
    const size_t start = plain->size;

    if (in->failed)
        return ROWMILL_OK;
    if (self->file->codec == RM_BLOCK_PLAIN || !self->builders[VALUE])
        return add_record(self, key, value, err);
    RM_TRY(expand(self, value, err));
    return add_record(self, key, rm_bytes_from(rm_buffer_bytes(plain), start), err);
}

static rowmill_status read_block(reading *self, rm_parser *in, rowmill_error *err)
{
    const rm_buffer *plain = &self->state->plain;
    uint64_t count = (uint64_t)rm_get_vlong(in);
    rowmill_bytes packed[PARTS];
    size_t bounds[PARTS + 1] = {plain->size};
    rm_parser parts[PARTS];
    bool whole = true;

    for (int p = 0; p < PARTS; p++)
        packed[p] = rm_get_hadoop_text(in);
    if (in->failed)
        return ROWMILL_OK;
    for (int p = 0; p < PARTS; p++) {
        RM_TRY(expand(self, packed[p], err));
        bounds[p + 1] = plain->size;
    }
    for (int p = 0; p < PARTS; p++)
        parts[p] = rm_parser_of(
            rm_bytes(rm_buffer_bytes(plain).data + bounds[p], bounds[p + 1] - bounds[p]));
    for (; whole && count; count--) {
        const rowmill_bytes key = rm_get_bytes(&parts[1], (uint64_t)rm_get_vlong(&parts[0]));
        const rowmill_bytes value = rm_get_bytes(&parts[3], (uint64_t)rm_get_vlong(&parts[2]));
        whole = !(parts[0].failed || parts[1].failed || parts[2].failed || parts[3].failed);
        if (whole)
            RM_TRY(add_record(self, key, value, err));
    }
    for (int p = 0; p < PARTS; p++)
        whole &= rm_parser_left(&parts[p]) == 0;
    return whole ? ROWMILL_OK
                 : rm_fail(err, ROWMILL_BAD_DATA, "it is damaged: its parts do not fit its count");
}

static rowmill_status read_next(reading *self, rm_parser *in, rowmill_error *err)
{
    const uint32_t length = rm_get_big32(in);

    if (length != RM_SYNC_ESCAPE)
        return read_record(self, in, length, err);
    rm_get_bytes(in, RM_SYNC_SIZE);
    return self->file->in_blocks ? read_block(self, in, err) : ROWMILL_OK;
}

static rowmill_status read_sequence(const rm_format_worker *worker, const rm_read_request *request,
                                    rm_records *out, rowmill_error *err)
{
    reading self = {.file = request->file->state, .request = request};
    rm_parser in = rm_parser_of(rm_bytes(request->text, request->size));

    RM_TRY(rm_container_state_of(worker, request->count, &self.state, err));
    for (uint32_t c = 0; c < request->count; c++) {
        if (request->places[c] == RM_NO_FIELD)
            continue;
        const rm_type type = self.file->classes[request->places[c]]->type;
        const bool as_bytes =
            type == RM_TYPE_STRING && rm_declared_type(request, c) == RM_TYPE_BYTES;
        self.state->builders[c].type = as_bytes ? RM_TYPE_BYTES : type;
        self.builders[request->places[c]] = &self.state->builders[c];
    }
    while (rm_parser_left(&in)) {
        RM_TRY(rm_container_fault(request->file, request->offset + out->consumed,
                                  read_next(&self, &in, err), err));
        out->consumed = in.failed ? out->consumed : (size_t)(in.at - request->text);
    }
    out->count = self.count;
    for (uint32_t c = 0; c < request->count; c++) {
        out->columns[c].is_typed = request->places[c] != RM_NO_FIELD;
        if (out->columns[c].is_typed)
            RM_TRY(rm_builder_view(&self.state->builders[c], &out->columns[c].values, err));
    }
    return ROWMILL_OK;
}

const rm_format rm_sequence_format = {.name = "seq",
                                      .extensions =
                                          (const char *const[]){"seq", "sequencefile", NULL},
                                      .magic = RM_SEQUENCE_MAGIC "\6",
                                      .is_binary = true,
                                      .open = open_sequence,
                                      .split = split_sequence,
                                      .read = read_sequence,
                                      .release = rm_container_release};
