/* The steps of a window job that executors share. They do not follow the coordinator through the
 * state and the passes, but go straight to the step in hand. */
#include "jobs/window/run.h"

static const rm_errand errands[] = {rm_reading_errand, rm_merging_errand,  rm_clearing_errand,
                                    rm_storing_errand, rm_printing_errand, rm_comparing_errand};

static rowmill_status wire_errand(rm_wire *wire, rm_window_run *run, size_t *number,
                                  rm_texts *texts, rowmill_error *err)
{
    *number = rm_wire_number(wire, *number) % RM_COUNT(errands);
    run->span.end = (int64_t)rm_wire_number(wire, (uint64_t)run->span.end);
    RM_WIRE_LIST(wire, texts->items, texts->count, run->arena);
    for (size_t t = 0; t < texts->count; t++)
        texts->items[t] = rm_wire_text(wire, texts->items[t]);
    return ROWMILL_OK;
}

rowmill_status rm_run_errand(rm_window_run *run, rm_errand errand, rm_texts texts, void *context,
                             rowmill_error *err)
{
    size_t number = 0;

    while (errand && errands[number] != errand)
        number++;
    run->runtime->cluster = run->cluster;
    rm_agreement agreement = rm_agree(run->runtime, "errand");
    rowmill_status status =
        rm_agreed(&agreement, wire_errand(&agreement.wire, run, &number, &texts, err), err);
    if (status == ROWMILL_OK)
        status = errands[number](run, texts, context, err);
    run->runtime->cluster = NULL;
    return status;
}
