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

rowmill_status rm_retract(const rm_retraction *retraction, const rm_layout *layout, bool open_start,
                          bool open_end, rm_batch *writes, rm_arena *arena, rowmill_error *err)
{
    const int64_t *stamps = writes->columns[RM_STAMPS].integers;
    uint32_t *rows, kept = 0;

    RM_NEW(rows, arena, writes->count);
    for (uint32_t first = 0, end = 0; first < writes->count; first = end) {
        const rowmill_bytes entity = entity_at(layout, writes, first);
        const uint32_t before = kept;
        bool lost = false, remains = first == 0 && open_start;

        for (; end < writes->count && rm_equal(entity_at(layout, writes, end), entity); end++) {
            const bool retracted = rm_retraction_find(retraction, stamps[end]) >= 0;
            rows[kept] = end;
            kept += !retracted;
            lost |= retracted;
            remains |= !retracted && !rm_stamp_is_derived(stamps[end]);
        }
        if (lost && !remains && !(end == writes->count && open_end))
            kept = before;
    }
    return kept == writes->count ? ROWMILL_OK
                                 : rm_batch_take(writes, rows, kept, arena, writes, err);
}
