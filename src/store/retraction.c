#include "store/retraction.h"

#include "store/request.h"
#include "store/segment.h"

#include <stdlib.h>

static int compare_stamps(const void *a, const void *b)
{
    const int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

void rm_retraction_sort(rm_retraction *retraction)
{
    if (retraction->count)
        qsort(retraction->stamps, retraction->count, sizeof *retraction->stamps, compare_stamps);
}

ptrdiff_t rm_retraction_find(const rm_retraction *retraction, int64_t stamp)
{
    const int64_t *found =
        retraction->count
            ? bsearch(&stamp, retraction->stamps, retraction->count, sizeof stamp, compare_stamps)
            : NULL;

    return found ? found - retraction->stamps : -1;
}

static rowmill_bytes entity_at(const rm_layout *layout, const rm_batch *writes, uint32_t row)
{
    const rowmill_bytes key = rm_vector_text(&writes->columns[RM_KEYS], row);

    return rm_bytes(key.data, rm_entity_length(layout, key));
}

/* What some of an entity's writes come to. */
typedef struct fate {
    bool has_lost, remains;
} fate;

/* Says whether the write is retracted. */
static bool judge(const rm_retractor *self, int64_t stamp, fate *entity)
{
    const bool is_retracted = rm_retraction_find(self->retraction, stamp) >= 0;

    entity->has_lost |= is_retracted;
    entity->remains |= !is_retracted && !rm_stamp_is_derived(stamp);
    return is_retracted;
}

static rowmill_status look_ahead(rm_retractor *self, rowmill_bytes entity, rowmill_error *err)
{
    fate whole = {0};
    rm_batch writes;

    if (self->ahead && rm_equal(entity, rm_buffer_bytes(&self->entity)))
        return ROWMILL_OK;
    self->entity.size = 0;
    rm_put_bytes(&self->entity, entity);
    RM_TRY(rm_buffer_check(&self->entity, err));
    if (!self->ahead)
        RM_TRY(rm_reader_open(self->table, self->snapshot, self->request, NULL, &self->ahead, err));
    RM_TRY(rm_reader_seek_entity(self->ahead, rm_buffer_bytes(&self->entity), err));
    do {
        RM_TRY(rm_reader_next(self->ahead, &writes, err));
        for (uint32_t row = 0; row < writes.count; row++)
            judge(self, writes.columns[RM_STAMPS].integers[row], &whole);
    } while (writes.count && !whole.remains);
    self->is_emptied = whole.has_lost && !whole.remains;
    return ROWMILL_OK;
}

rowmill_status rm_retract(rm_retractor *self, bool open_start, bool open_end, rm_batch *writes,
                          rm_arena *arena, rowmill_error *err)
{
    const rm_layout *layout = self->snapshot->layout;
    const int64_t *stamps = writes->columns[RM_STAMPS].integers;
    uint32_t *rows, kept = 0;

    RM_NEW(rows, arena, writes->count);
    for (uint32_t first = 0, end = 0; first < writes->count; first = end) {
        const rowmill_bytes entity = entity_at(layout, writes, first);
        const uint32_t before = kept;
        fate own = {0};

        for (; end < writes->count && rm_equal(entity_at(layout, writes, end), entity); end++) {
            rows[kept] = end;
            kept += !judge(self, stamps[end], &own);
        }
        if (own.remains || kept == before)
            continue;
        const bool is_open = (first == 0 && open_start) || (end == writes->count && open_end);
        if (is_open)
            RM_TRY(look_ahead(self, entity, err));
        if (is_open ? self->is_emptied : own.has_lost)
            kept = before;
    }
    return kept == writes->count ? ROWMILL_OK
                                 : rm_batch_take(writes, rows, kept, arena, writes, err);
}

void rm_retractor_close(rm_retractor *self)
{
    rm_reader_close(self->ahead);
    rm_buffer_free(&self->entity);
}
