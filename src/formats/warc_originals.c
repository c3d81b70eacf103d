#include "formats/warc_originals.h"

#include "base/hash.h"
#include "formats/warc_reader.h"

#include <stdlib.h>

enum { BY_DIGEST, BY_ADDRESS, WAYS };

typedef struct entry {
    uint64_t key;
    const rm_input_file *file;
    rm_warc_place place;
} entry;

struct rm_warc_originals {
    pthread_mutex_t mutex;
    pthread_cond_t done;
    const rm_input_file *next; /* to be indexed */
    bool is_started, is_ready;
    unsigned indexers;
    rowmill_error failure;
    rm_buffer found;
    const entry *entries; /* sorted */
    size_t count;
};

rowmill_status rm_warc_originals_new(rm_arena *arena, rm_warc_originals **out, rowmill_error *err)
{
    RM_NEW(*out, arena, 1);
    **out =
        (rm_warc_originals){.mutex = PTHREAD_MUTEX_INITIALIZER, .done = PTHREAD_COND_INITIALIZER};
    return ROWMILL_OK;
}

/* Appends what a capture is known by, if anything. A revisit gives what its original is known
 * by. */
static void put_key(rm_buffer *out, const rm_warc_head *head, int way)
{
    const bool refers = rm_is_word(head->type, "revisit");
    int64_t time;

    if (way == BY_DIGEST) {
        if (rm_parse_digest(head->payload_digest).size)
            rm_put_digest(out, head->payload_digest);
        return;
    }
    rm_parse_warc_date(refers ? head->refers_to_date : head->date, &time);
    if (time == 0)
        return;
    rm_put_u64(out, (uint64_t)time / 1000);
    rm_put_warc_url(out, refers && head->refers_to_url.size ? head->refers_to_url : head->url,
                    false);
}

static rowmill_status index_file(rm_warc_stream *stream, rm_buffer *key, rm_buffer *out,
                                 rowmill_error *err)
{
    rm_warc_record record;

    RM_TRY(rm_warc_seek(stream, (rm_warc_place){0, 0}, err));
    for (;;) {
        RM_TRY(rm_warc_next(stream, RM_KEEP_NONE, &record, err));
        if (record.is_missing)
            return key->failed ? rm_no_memory(err) : rm_buffer_check(out, err);
        if (record.damage || !rm_is_capture(&record.head) ||
            rm_is_word(record.head.type, "revisit"))
            continue;
        for (int way = 0; way < WAYS; way++) {
            key->size = 0;
            put_key(key, &record.head, way);
            if (key->size)
                rm_put(out, &(entry){rm_checksum(rm_buffer_bytes(key)), stream->file, record.place},
                       sizeof(entry));
        }
    }
}

/* Of equal keys, the first in the input comes first. */
static int compare_entries(const void *a, const void *b)
{
    const entry *x = a, *y = b;

    if (x->key != y->key)
        return x->key > y->key ? 1 : -1;
    if (x->file != y->file)
        return x->file > y->file ? 1 : -1;
    if (x->place.offset != y->place.offset)
        return x->place.offset > y->place.offset ? 1 : -1;
    return (x->place.within > y->place.within) - (x->place.within < y->place.within);
}

static rowmill_status sort_entries(rm_warc_originals *self, rm_arena *arena, rowmill_error *err)
{
    entry *entries;

    RM_TRY(rm_buffer_check(&self->found, err));
    RM_NEED(entries = (entry *)rm_arena_copy(arena, rm_buffer_bytes(&self->found)));
    self->count = self->found.size / sizeof(entry);
    qsort(entries, self->count, sizeof(entry), compare_entries);
    self->entries = entries;
    return ROWMILL_OK;
}

/* The mutex is held, but for the reading. */
static void index_next_file(rm_warc_originals *self, const rm_format_worker *worker,
                            rm_warc_stream *stream, rowmill_error *err)
{
    const rm_input_file *file = self->next;
    rm_buffer key = {0}, found = {0};

    self->next = file->next;
    if (!rm_is_web_archive(file->format))
        return;
    self->indexers++;
    pthread_mutex_unlock(&self->mutex);
    rm_warc_point(stream, worker, file);
    const rowmill_status status = index_file(stream, &key, &found, err);
    pthread_mutex_lock(&self->mutex);
    self->indexers--;
    if (status != ROWMILL_OK) {
        self->failure = *err;
        self->next = NULL;
    }
    rm_put_bytes(&self->found, rm_buffer_bytes(&found));
    rm_buffer_free(&found);
    rm_buffer_free(&key);
}

static rowmill_status make_ready(rm_warc_originals *self, const rm_format_worker *worker,
                                 rm_warc_stream *stream, rowmill_error *err)
{
    pthread_mutex_lock(&self->mutex);
    self->next = self->is_started ? self->next : worker->files;
    self->is_started = true;
    while (self->next)
        index_next_file(self, worker, stream, err);
    if (!self->is_ready && self->indexers == 0) {
        if (self->failure.status == ROWMILL_OK)
            sort_entries(self, worker->lasting, &self->failure);
        rm_buffer_free(&self->found);
        self->is_ready = true;
        pthread_cond_broadcast(&self->done);
    }
    while (!self->is_ready)
        pthread_cond_wait(&self->done, &self->mutex);
    pthread_mutex_unlock(&self->mutex);
    return self->failure.status == ROWMILL_OK ? ROWMILL_OK : (*err = self->failure).status;
}

static const entry *first_with(const rm_warc_originals *self, uint64_t key)
{
    size_t low = 0;

    for (size_t high = self->count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (self->entries[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low < self->count && self->entries[low].key == key ? &self->entries[low] : NULL;
}

static rowmill_status look_up(const rm_warc_originals *self, const rm_format_worker *worker,
                              rm_warc_stream *stream, const rm_warc_head *revisit, rm_buffer *keys,
                              rm_warc_record *out, rowmill_error *err)
{
    for (int way = 0; way < WAYS; way++) {
        keys[0].size = keys[1].size = 0;
        put_key(&keys[0], revisit, way);
        const entry *found = first_with(self, rm_checksum(rm_buffer_bytes(&keys[0])));
        if (!found)
            continue;
        rm_warc_point(stream, worker, found->file);
        RM_TRY(rm_warc_seek(stream, found->place, err));
        RM_TRY(rm_warc_next(stream, RM_KEEP_CAPTURES, out, err));
        if (!out->damage)
            put_key(&keys[1], &out->head, way);
        RM_NEED(!keys[0].failed && !keys[1].failed);
        if (rm_equal(rm_buffer_bytes(&keys[0]), rm_buffer_bytes(&keys[1])))
            return ROWMILL_OK;
    }
    *out = (rm_warc_record){.is_missing = true};
    return ROWMILL_OK;
}

rowmill_status rm_warc_read_original(const rm_format_worker *worker, rm_warc_stream *stream,
                                     const rm_warc_head *revisit, rm_warc_record *out,
                                     rowmill_error *err)
{
    const rm_input_file *first = worker->files;
    rm_buffer keys[2] = {0};

    while (!rm_is_web_archive(first->format))
        first = first->next;
    rm_warc_originals *self = ((const rm_warc_file *)first->state)->originals;
    RM_TRY(make_ready(self, worker, stream, err));
    const rowmill_status status = look_up(self, worker, stream, revisit, keys, out, err);
    rm_buffer_free(&keys[0]);
    rm_buffer_free(&keys[1]);
    return status;
}
