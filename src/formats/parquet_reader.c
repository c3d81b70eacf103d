/* Parquet files as an input. A column is unpacked when it is first wanted, so a file that was
 * loaded before, or a column that the job does not name, costs nothing. */
#include "formats/arrow_pieces.h"
#include "formats/parquet.h"
#include "formats/parquet_link.h"

#include <inttypes.h>

/* The ledger tells files apart by their bytes up to `data_start`, and all start with the same. */
#define TELLING_SIZE 1024

/* One request. */
typedef struct asking {
    const rm_format_worker *worker;
    const rm_input_file *file;
    rm_arrow_pieces *pieces;
    rm_link *link;
    rm_buffer request, bytes;
    uint32_t *places; /* of the columns that are being unpacked */
    size_t place_count, arrays;
    size_t first; /* of the pieces */
} asking;

static rowmill_status confused(const asking *self, rowmill_error *err)
{
    return rm_fail(err, ROWMILL_BAD_DATA, "%s: its rows are not as its footer says",
                   self->file->source.name);
}

static rowmill_status give_bytes(asking *self, rm_parser in, rowmill_error *err)
{
    const uint64_t offset = rm_get_u64(&in), size = rm_get_u64(&in);
    char *room;

    RM_NEED(room = rm_buffer_room(&self->bytes, size));
    RM_TRY(rm_source_read(self->worker->runtime->env, &self->file->source, self->worker->open,
                          offset, room, size, err));
    return rm_link_send(self->link, RM_LINK_READ, rm_bytes(room, size), err);
}

static rowmill_status take_type(const asking *self, rm_parser in, rowmill_error *err)
{
    rm_arrow_pieces *pieces = self->pieces;
    const uint64_t rows = rm_get_u64(&in), size = rm_get_u64(&in);
    const rowmill_status status = rm_arrow_type_parse(rm_bytes(in.at, rm_parser_left(&in)),
                                                      &pieces->arena, &pieces->row, err);

    if (status != ROWMILL_OK) {
        rm_error_prefix(err, "%s: ", self->file->source.name);
        return status;
    }
    const uint64_t row_size = size / RM_MAX(rows, 1) + 4 * (uint64_t)pieces->row.count + 1,
                   step = rm_clamp(RM_PIECE_SIZE / row_size, 1, RM_PIECE_ROWS);
    if (rows / step > self->worker->runtime->memory / sizeof(rm_arrow_piece))
        return confused(self, err);
    for (uint64_t first = 0; first < rows; first += step) {
        const uint64_t count = RM_MIN(step, rows - first);
        RM_PUSH(pieces->items, pieces->count, &pieces->arena,
                ((rm_arrow_piece){.weight = count * row_size, .rows.count = (int64_t)count}));
    }
    return ROWMILL_OK;
}

static rowmill_status get_array(const rm_arrow_type *type, rm_parser *in, rm_arena *arena,
                                struct ArrowArray **out, rowmill_error *err)
{
    struct ArrowArray *array;

    RM_NEW_ZERO(array, arena, 1);
    *out = array;
    array->length = (int64_t)rm_get_u64(in);
    array->null_count = (int64_t)rm_get_u64(in);
    array->offset = (int64_t)rm_get_u64(in);
    array->n_buffers = (int64_t)rm_get_u64(in);
    RM_NEW(array->buffers, arena, array->n_buffers);
    for (int64_t b = 0; b < array->n_buffers; b++) {
        const rowmill_bytes buffer = rm_get_bytes(in, rm_get_u64(in));
        array->buffers[b] = buffer.size ? buffer.data : NULL;
        rm_get_bytes(in, -buffer.size % 8);
    }
    RM_NEED(array->children = rm_arena_alloc(arena, type->count * sizeof(void *)));
    for (uint32_t c = 0; c < type->count; c++)
        RM_TRY(get_array(&type->children[c], in, arena, &array->children[c], err));
    return type->dictionary ? get_array(type->dictionary, in, arena, &array->dictionary, err)
                            : ROWMILL_OK;
}

static rowmill_status take_array(asking *self, rm_parser in, rowmill_error *err)
{
    rm_arrow_pieces *pieces = self->pieces;
    const size_t number = self->first + self->arrays / self->place_count;
    const uint32_t place = self->places[self->arrays++ % self->place_count];
    const rm_arrow_type *type = &pieces->row.children[place];
    const rm_arena_mark mark = rm_arena_save(self->worker->scratch);
    struct ArrowArray *array;

    RM_TRY(get_array(type, &in, self->worker->scratch, &array, err));
    if (in.failed || rm_parser_left(&in) || number >= pieces->count ||
        array->length != pieces->items[number].rows.count)
        return confused(self, err);
    rm_arrow_piece *piece = &pieces->items[number];
    if (!piece->columns)
        RM_NEW_ZERO(piece->columns, &pieces->arena, pieces->row.count);
    rowmill_status status =
        rm_arrow_note_entries(&pieces->noted.children[place], array, &pieces->arena, err);
    if (status == ROWMILL_OK)
        status = rm_arrow_spill(self->worker, (rm_arrow_slice){type, array, 0, array->length},
                                &piece->columns[place], err);
    rm_arena_rewind(self->worker->scratch, mark);
    return rm_arrow_blame(self->file, place, status, err);
}

static rowmill_status serve(void *context, rm_link_tag tag, rowmill_bytes message,
                            rowmill_error *err)
{
    asking *self = context;
    const rm_parser in = rm_parser_of(message);

    return tag == RM_LINK_READ   ? give_bytes(self, in, err)
           : tag == RM_LINK_TYPE ? take_type(self, in, err)
           : self->place_count   ? take_array(self, in, err)
                                 : confused(self, err);
}

/* Ends the request, whose first members have been put. */
static rowmill_status ask(asking *self, rowmill_error *err)
{
    rm_put_format(&self->request, ",\"size\":%" PRIu64 "}", self->file->source.size);
    rowmill_status status = rm_buffer_check(&self->request, err);
    if (status == ROWMILL_OK)
        status = rm_link_take(self->worker->runtime, &self->link, err);
    if (status == ROWMILL_OK)
        status = rm_link_send(self->link, RM_LINK_JSON, rm_buffer_bytes(&self->request), err);
    if (status == ROWMILL_OK)
        status = rm_link_serve(self->link, self->file->source.name, serve, self, err);
    rm_link_give_back(self->link, status == ROWMILL_OK);
    rm_buffer_free(&self->request);
    rm_buffer_free(&self->bytes);
    return status;
}

static rowmill_status open_parquet(const rm_format_worker *worker, rm_input_file *file,
                                   const char *const *names, size_t name_count, rowmill_error *err)
{
    asking self = {.worker = worker, .file = file};

    (void)names;
    (void)name_count;
    RM_TRY(rm_arrow_pieces_open(file, &self.pieces, err));
    rm_put_text(&self.request, "{\"do\":\"tell\"");
    RM_TRY(ask(&self, err));
    if (rm_is_coordinator(worker->runtime))
        RM_TRY(rm_parquet_ship(worker->runtime, err));
    file->data_start = RM_MIN(file->source.size / 2, TELLING_SIZE);
    return rm_arrow_pieces_describe(file, err);
}

/* An executor reads a share of the file, so it unpacks only the rest of the piece's row group. */
static rowmill_status unpack_missing(asking *self, size_t piece, const uint32_t *places,
                                     uint32_t count, rowmill_error *err)
{
    const rm_arrow_pieces *pieces = self->pieces;
    const bool is_whole = !rm_is_executor(self->worker->runtime);
    const rm_spilled *last = pieces->items[is_whole ? pieces->count - 1 : piece].columns;

    self->first = is_whole ? 0 : piece;

    for (uint32_t p = 0; p < count; p++)
        if (places[p] != RM_NO_FIELD && !(last && last[places[p]].size))
            RM_PUSH(self->places, self->place_count, self->worker->scratch, places[p]);
    if (self->place_count == 0)
        return ROWMILL_OK;
    rm_put_format(&self->request,
                  "{\"do\":\"read\",\"first\":%zu,\"whole\":%d,\"rows\":%" PRId64 ",\"columns\":",
                  self->first, is_whole, pieces->items->rows.count);
    for (size_t p = 0; p < self->place_count; p++)
        rm_put_format(&self->request, "%c%" PRIu32, p ? ',' : '[', self->places[p]);
    rm_put_byte(&self->request, ']');
    RM_TRY(ask(self, err));
    return self->arrays >= (is_whole ? pieces->count : 1) * self->place_count &&
                   self->arrays % self->place_count == 0
               ? ROWMILL_OK
               : confused(self, err);
}

/* Threads that want the same file wait for the first, and share any failure. */
static rowmill_status unpack(const rm_format_worker *worker, const rm_input_file *file,
                             size_t piece, const uint32_t *places, uint32_t count,
                             rowmill_error *err)
{
    rm_arrow_pieces *pieces = file->state;
    asking self = {.worker = worker, .file = file, .pieces = pieces};

    pthread_mutex_lock(&pieces->mutex);
    if (pieces->failure.status == ROWMILL_OK && pieces->count)
        pieces->failure.status = unpack_missing(&self, piece, places, count, &pieces->failure);
    const rowmill_status status = pieces->failure.status;
    if (status != ROWMILL_OK)
        *err = pieces->failure;
    pthread_mutex_unlock(&pieces->mutex);
    return status;
}

static bool has_dictionary(const rm_arrow_type *type)
{
    bool any = type->dictionary != NULL;

    for (uint32_t c = 0; c < type->count; c++)
        any = any || has_dictionary(&type->children[c]);
    return any;
}

/* A dictionary's entries are a part of its type, so those must be known before the job's plan. */
static rowmill_status split_parquet(const rm_format_worker *worker, const rm_input_file *file,
                                    uint64_t from, uint64_t line, size_t size, rm_split_fn add,
                                    void *context, rowmill_error *err)
{
    uint32_t *places;

    RM_NEW(places, worker->scratch, file->width);
    for (uint32_t p = 0; p < file->width; p++)
        places[p] = has_dictionary(&file->arrow_types[p]) ? p : RM_NO_FIELD;
    RM_TRY(unpack(worker, file, 0, places, file->width, err));
    return rm_arrow_pieces_split(worker, file, from, line, size, add, context, err);
}

static rowmill_status read_parquet(const rm_format_worker *worker, const rm_read_request *request,
                                   rm_records *out, rowmill_error *err)
{
    RM_TRY(unpack(worker, request->file, request->offset, request->places, request->count, err));
    return rm_arrow_pieces_read(worker, request, out, err);
}

const rm_format rm_parquet_format = {.name = "parquet",
                                     .magic = "PAR1\x15",
                                     .extensions = (const char *const[]){"parquet", "pq", NULL},
                                     .is_binary = true,
                                     .reads_itself = true,
                                     .open = open_parquet,
                                     .split = split_parquet,
                                     .read = read_parquet,
                                     .close = rm_arrow_pieces_close};
