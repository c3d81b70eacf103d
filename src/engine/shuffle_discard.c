/* Gives back the disk and the page cache that spilled partitions took, once they have been read.
 * The disk may be slow to take them, so a thread of its own waits for it. */
#include "engine/shuffle_state.h"

#include <stdlib.h>

/* A smaller stretch waits for the end of the file. */
#define LEAST_HOLE RM_MIB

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

static void *make_holes(void *context)
{
    const rm_buffer *list = context;
    const hole *holes = (const hole *)list->data;

    for (size_t h = 0; h < list->size / sizeof *holes; h++)
        rm_file_discard(holes[h].file, holes[h].offset, holes[h].size);
    return NULL;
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

void rm_shuffle_await_holes(worker_state *worker)
{
    if (worker->makes_holes)
        pthread_join(worker->hole_maker, NULL);
    worker->makes_holes = false;
    rm_buffer_free(&worker->holes);
}

rowmill_status rm_shuffle_discard(rm_shuffle *self, size_t first, size_t end, worker_state *worker,
                                  rowmill_error *err)
{
    uint64_t spilled = 0;
    walk at;

    for (unsigned w = 0; w < self->worker_count; w++)
        spilled += self->workers[w].spill.written;
    rm_shuffle_await_holes(worker);
    for (size_t p = first; p < end; p++) {
        RM_TRY(rm_shuffle_walk(self, p, &worker->listing, &at, err));
        self->workers->bins[p].is_discarded = true;
        for (; spilled >= self->least_discarded && at.next < at.end && worker->holes.size < RM_MIB;
             at.next++)
            if (at.next->spill)
                rm_put(&worker->holes,
                       &(hole){at.next->spill, at.next->extent->offset, at.next->extent->size},
                       sizeof(hole));
    }
    join_holes(&worker->holes);
    worker->makes_holes = worker->holes.size && pthread_create(&worker->hole_maker, NULL,
                                                               make_holes, &worker->holes) == 0;
    return ROWMILL_OK;
}
