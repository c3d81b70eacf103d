/* Gives back the disk and the page cache that spilled partitions took, once they have been read.
 * The disk may be slow to take them, so a thread of its own waits for it. */
#include "engine/shuffle_state.h"

#include <stdlib.h>

/* What is smaller, or finds no room in the list, goes when the file is closed. */
#define LEAST_HOLE RM_MIB
#define LONGEST_LIST RM_MIB

typedef struct hole {
    const rm_file *file;
    uint64_t offset, size;
} hole;

static int compare_holes(const void *left, const void *right)
{
    const hole *a = left, *b = right;

    return a->file != b->file ? (a->file > b->file) - (a->file < b->file)
                              : (a->offset > b->offset) - (a->offset < b->offset);
}

/* Joins neighbours, and keeps those that are then large enough. */
static void join_holes(rm_buffer *list)
{
    const size_t count = list->size / sizeof(hole);
    hole *holes = (hole *)list->data;
    size_t kept = 0;

    if (count)
        qsort(holes, count, sizeof *holes, compare_holes);
    for (size_t h = 0; h < count;) {
        hole joined = holes[h++];
        while (h < count && holes[h].file == joined.file &&
               holes[h].offset == joined.offset + joined.size)
            joined.size += holes[h++].size;
        if (joined.size >= LEAST_HOLE)
            holes[kept++] = joined;
    }
    list->size = kept * sizeof *holes;
}

/* The further it falls behind, the more holes it can join. */
static void *make_holes(void *context)
{
    hole_maker *self = context;

    pthread_mutex_lock(&self->mutex);
    while (self->wanted.size) {
        rm_buffer list = self->wanted;
        const hole *holes = (const hole *)list.data;

        self->wanted = (rm_buffer){0};
        pthread_mutex_unlock(&self->mutex);
        join_holes(&list);
        for (size_t h = 0; h < list.size / sizeof *holes; h++)
            rm_file_discard(holes[h].file, holes[h].offset, holes[h].size);
        rm_buffer_free(&list);
        pthread_mutex_lock(&self->mutex);
    }
    self->is_busy = false;
    pthread_mutex_unlock(&self->mutex);
    return NULL;
}

static void join_thread(hole_maker *self)
{
    if (self->has_thread)
        pthread_join(self->thread, NULL);
    self->has_thread = false;
}

void rm_shuffle_await_holes(rm_shuffle *self)
{
    join_thread(&self->holes);
    rm_buffer_free(&self->holes.wanted);
}

/* Under the mutex. */
static rowmill_status list_holes(rm_shuffle *self, size_t first, size_t end, rm_buffer *listing,
                                 rowmill_error *err)
{
    rm_buffer *wanted = &self->holes.wanted;
    walk at;

    for (size_t p = first; p < end && wanted->size < LONGEST_LIST; p++) {
        RM_TRY(rm_shuffle_walk(self, p, listing, &at, err));
        for (; at.next < at.end; at.next++)
            if (at.next->spill)
                rm_put(wanted,
                       &(hole){at.next->spill, at.next->extent->offset, at.next->extent->size},
                       sizeof(hole));
    }
    return ROWMILL_OK;
}

rowmill_status rm_shuffle_discard(rm_shuffle *self, size_t first, size_t end, unsigned worker,
                                  rowmill_error *err)
{
    hole_maker *holes = &self->holes;
    uint64_t spilled = 0;

    for (unsigned w = 0; w < self->worker_count; w++)
        spilled += self->workers[w].spill.written;
    pthread_mutex_lock(&holes->mutex);
    const rowmill_status status =
        spilled >= self->least_discarded
            ? list_holes(self, first, end, &self->workers[worker].listing, err)
            : ROWMILL_OK;
    for (size_t p = first; p < end; p++)
        self->workers->bins[p].is_discarded = true;
    if (holes->wanted.size && !holes->is_busy) {
        join_thread(holes);
        holes->is_busy = holes->has_thread =
            pthread_create(&holes->thread, NULL, make_holes, holes) == 0;
    }
    pthread_mutex_unlock(&holes->mutex);
    return status;
}
