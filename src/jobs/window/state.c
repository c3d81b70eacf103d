#include "jobs/window/state.h"

#include "base/hash.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAGIC "rowmill window 1\n"
#define PARTIAL_SUFFIX ".partial"

rm_path rm_state_folder(const char *output)
{
    return rm_path_of("%s/.rowmill-window", output);
}

rm_path rm_state_partial_path(const char *output, uint64_t id)
{
    return rm_path_of("%s/%016" PRIx64 PARTIAL_SUFFIX, rm_state_folder(output).text, id);
}

static rm_path list_path(const char *output)
{
    return rm_path_of("%s/state", rm_state_folder(output).text);
}

static void put_partial(rm_buffer *out, const rm_stored_partial *partial)
{
    rm_put_u64(out, partial->id);
    rm_put_varint(out, partial->seal.size);
    rm_put_varint(out, partial->seal.index_size);
    rm_put_u64(out, partial->seal.checksum);
    rm_put_sized(out, partial->shape);
}

static void get_partial(rm_parser *in, rm_stored_partial *out)
{
    out->id = rm_get_u64(in);
    out->seal.size = rm_get_varint(in);
    out->seal.index_size = rm_get_bounded(in, out->seal.size);
    out->seal.checksum = rm_get_u64(in);
    out->shape = rm_get_sized(in);
}

rowmill_status rm_state_save(rm_env *env, const char *output, const rm_window_state *state,
                             rowmill_error *err)
{
    rm_buffer out = {0};

    rm_put_text(&out, MAGIC);
    rm_put_u64(&out, state->job);
    rm_put_u64(&out, (uint64_t)state->start);
    rm_put_u64(&out, (uint64_t)state->end);
    rm_put_u64(&out, state->result);
    rm_put_u64(&out, state->table);
    put_partial(&out, &state->total);
    for (size_t d = 0; d < state->day_count; d++) {
        const rm_stored_day *day = &state->days[d];
        rm_put_u64(&out, (uint64_t)day->number);
        rm_put_u64(&out, day->fingerprint);
        rm_put_sized(&out, day->own_shape);
        put_partial(&out, &day->partial);
        rm_put_byte(&out, day->is_in_total);
        rm_put_u64(&out, day->result);
    }
    rm_put_u64(&out, rm_checksum(rm_buffer_bytes(&out)));
    const rowmill_status status =
        out.failed ? rm_no_memory(err)
                   : rm_fs_replace(env, list_path(output).text, rm_buffer_bytes(&out), err);
    rm_buffer_free(&out);
    return status;
}

rowmill_status rm_state_load(rm_env *env, const char *output, rm_arena *arena, rm_window_state *out,
                             rowmill_error *err)
{
    rowmill_bytes bytes;

    *out = (rm_window_state){0};
    const rowmill_status status = rm_fs_load(env, list_path(output).text, arena, &bytes, err);
    if (status != ROWMILL_OK)
        return status == ROWMILL_NOT_FOUND ? ROWMILL_OK : status;
    if (!rm_starts_with(bytes, rm_text(MAGIC)))
        return ROWMILL_OK;
    bytes.size -= sizeof(uint64_t);
    if (rm_checksum(bytes) != rm_load64(bytes.data + bytes.size))
        return ROWMILL_OK;
    rm_parser in = rm_parser_of(bytes);
    rm_get_bytes(&in, strlen(MAGIC));
    out->job = rm_get_u64(&in);
    out->start = (int64_t)rm_get_u64(&in);
    out->end = (int64_t)rm_get_u64(&in);
    out->result = rm_get_u64(&in);
    out->table = rm_get_u64(&in);
    get_partial(&in, &out->total);
    while (rm_parser_left(&in)) {
        rm_stored_day day = {.number = (int64_t)rm_get_u64(&in)};
        day.fingerprint = rm_get_u64(&in);
        day.own_shape = rm_get_sized(&in);
        get_partial(&in, &day.partial);
        day.is_in_total = rm_get_byte(&in);
        day.result = rm_get_u64(&in);
        RM_PUSH(out->days, out->day_count, arena, day);
    }
    if (in.failed)
        *out = (rm_window_state){0};
    return ROWMILL_OK;
}

bool rm_state_has(rm_env *env, const char *output, const rm_stored_partial *partial)
{
    rowmill_error ignored;
    rm_file_info info;

    return partial->id &&
           rm_fs_stat(env, rm_state_partial_path(output, partial->id).text, &info, &ignored) ==
               ROWMILL_OK &&
           info.size == partial->seal.size;
}

static bool is_named(const rm_window_state *state, const char *name)
{
    char *suffix;
    const uint64_t id = strtoull(name, &suffix, 16);

    if (strcmp(suffix, PARTIAL_SUFFIX) != 0)
        return strcmp(name, RM_TURN_LOCK) == 0 || strcmp(name, RM_TURN_LEASES) == 0 ||
               (state->job && strcmp(name, "state") == 0);
    for (size_t d = 0; d < state->day_count; d++)
        if (state->days[d].partial.id == id)
            return true;
    return state->total.id == id;
}

void rm_state_sweep(const rm_turn *turn, const rm_window_state *state)
{
    const rm_path folder = rm_state_folder(turn->output);
    rowmill_error ignored;
    rm_arena arena = {0};
    rm_listing entries;

    rm_fs_list(turn->env, folder.text, &arena, &entries, &ignored);
    /* What was listed before the turn was lost is not the next run's. */
    const bool is_ours = rm_turn_check(turn, &ignored) == ROWMILL_OK;
    for (size_t e = 0; is_ours && e < entries.count; e++)
        if (!is_named(state, entries.names[e]))
            (entries.infos && entries.infos[e].kind != RM_FOLDER ? rm_fs_remove
                                                                 : rm_fs_remove_tree)(
                turn->env, rm_path_of("%s/%s", folder.text, entries.names[e]).text, &ignored);
    rm_arena_free(&arena);
}
