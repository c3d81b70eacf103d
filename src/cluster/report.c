#include "cluster/report.h"

rowmill_status rm_wire_assignment(rm_wire *wire, rm_cluster *cluster, rm_setting_out *setting,
                                  rowmill_error *err)
{
    RM_TRY(rm_wire_cluster(wire, cluster, err));
    setting->folder = rm_wire_text(wire, setting->folder);
    setting->home = rm_wire_text(wire, setting->home);
    setting->trials = rm_wire_number(wire, setting->trials);
    cluster->stage = rm_wire_text(wire, cluster->stage);
    cluster->stage_number = rm_wire_number(wire, cluster->stage_number);
    cluster->tasks = rm_wire_number(wire, cluster->tasks);
    return ROWMILL_OK;
}

rm_share rm_share_of(size_t tasks, size_t trials, size_t share, size_t shares)
{
    const size_t first = share * tasks / shares, end = (share + 1) * tasks / shares,
                 middle = (first + end) / 2;

    return trials ? (rm_share){middle, middle + 1, tasks} : (rm_share){first, end, tasks};
}

static rm_share as_covered(const rm_stage *stage, rm_share share)
{
    const rm_share *covers = &stage->covers;
    const size_t count = covers->end - covers->first;

    if (covers->all == 0 || share.all == 0)
        return share;
    return (rm_share){covers->first + rm_divide_up(share.first * count, share.all),
                      covers->first + rm_divide_up(share.end * count, share.all), covers->all};
}

rowmill_status rm_wire_brief(rm_wire *wire, const rm_stage *stage, rm_share share,
                             rowmill_error *err)
{
    for (const rm_party *party = stage->parties; party < stage->parties + stage->party_count;
         party++)
        if (party->brief)
            RM_TRY(party->brief(party->context, wire, as_covered(stage, share), err));
    return ROWMILL_OK;
}

static void wire_traffic(rm_wire *wire, rm_traffic *total)
{
    const rm_traffic own = rm_http_traffic();

    total->requests += (int64_t)rm_wire_gain(wire, (uint64_t)own.requests);
    total->retries += (int64_t)rm_wire_gain(wire, (uint64_t)own.retries);
    total->bytes_read += (int64_t)rm_wire_gain(wire, (uint64_t)own.bytes_read);
    total->bytes_written += (int64_t)rm_wire_gain(wire, (uint64_t)own.bytes_written);
}

static rowmill_status wire_counters(rm_wire *wire, rm_runtime *runtime, rowmill_error *err)
{
    const rm_figures *own = &runtime->counters;

    for (size_t c = 0, count = rm_wire_number(wire, own->count);
         c < RM_MIN(count, (size_t)RM_FIGURES_LIMIT); c++) {
        const char *name = rm_wire_text(wire, own->names[c]);
        const bool of_part = rm_wire_number(wire, wire->sends && own->of_part[c]);
        const int64_t amount = (int64_t)rm_wire_number(wire, (uint64_t)own->values[c]);

        if (!wire->receives || !name)
            continue;
        if (of_part && !rm_reserve_counter(runtime, name))
            return rm_fail(err, ROWMILL_BAD_DATA, "a job can have at most %d counters",
                           RM_COUNTERS_LIMIT);
        rm_count(runtime, name, amount);
    }
    return ROWMILL_OK;
}

/* They are texts, each with its NUL. */
static void wire_notes(rm_wire *wire, rm_runtime *runtime)
{
    const rowmill_bytes notes = rm_wire_bytes(wire, rm_buffer_bytes(&runtime->cluster->notes));

    for (size_t at = 0; wire->receives && at < notes.size; at += strlen(notes.data + at) + 1)
        rm_note(runtime, "%s", notes.data + at);
}

rowmill_status rm_wire_report(rm_wire *wire, rm_runtime *runtime, const rm_stage *stage,
                              rm_share share, rowmill_error *outcome, rowmill_error *err)
{
    const bool has_begun = rm_wire_number(wire, stage != NULL);

    wire_traffic(wire, &runtime->cluster->traffic);
    outcome->status = (rowmill_status)rm_wire_number(wire, outcome->status);
    const bool has_failed = outcome->status != ROWMILL_OK;
    const char *message = rm_wire_text(wire, has_failed ? outcome->message : NULL);
    if (message && wire->receives)
        rm_error_set(outcome, outcome->status, "%s", message);
    const rowmill_bytes detail = rm_wire_bytes(wire, rm_buffer_bytes(&runtime->cluster->detail));
    if (wire->receives)
        rm_put_bytes(&runtime->cluster->detail, detail);
    if (!has_begun || !stage)
        return ROWMILL_OK;
    if (!stage->trials) {
        wire_notes(wire, runtime);
        RM_TRY(wire_counters(wire, runtime, err));
    }
    for (const rm_party *party = stage->parties; party < stage->parties + stage->party_count;
         party++) {
        const rm_party_fn fn = has_failed ? party->learn : party->pool;
        if (fn)
            RM_TRY(fn(party->context, wire, as_covered(stage, share), err));
    }
    return ROWMILL_OK;
}
