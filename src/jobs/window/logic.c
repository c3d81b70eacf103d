#include "jobs/window/logic.h"

rowmill_status rm_window_runs(rm_env *env, const rm_window_merge *merge, uint32_t table,
                              rm_arena *arena, rm_partial_runs *out, rowmill_error *err)
{
    *out = (rm_partial_runs){.start = merge->start, .limit = merge->limit};
    for (const rm_window_term *term = merge->terms; term < merge->terms + merge->count; term++) {
        const size_t before = out->count;
        RM_TRY(rm_partial_open(env, term->path, term->seal, table, arena, out, err));
        for (size_t r = before; r < out->count; r++) {
            out->items[r].subtracts = term->subtracts;
            out->items[r].stands_alone = term->is_total;
        }
    }
    rm_partial_narrow(out);
    return ROWMILL_OK;
}
