/* Results are made in the state's folder and moved into place, and leave by the same way. */
#include "base/hash.h"
#include "fs/remote.h"
#include "jobs/window/remote_results.h"
#include "jobs/window/run.h"

#include <fnmatch.h>
#include <inttypes.h>

static bool is_preserving(const rm_window_run *run)
{
    return run->settings->kind == ROWMILL_PRESERVING;
}

rm_path rm_result_folder(const rm_window_run *run, int64_t day)
{
    return rm_path_of("%s/%s", run->settings->output,
                      (is_preserving(run) ? rm_day_path(day) : rm_day_name(day)).text);
}

static rm_path hidden_path(const rm_window_run *run)
{
    return rm_path_of("%s/%016" PRIx64 ".result", rm_state_folder(run->settings->output).text,
                      rm_random_id());
}

/* *files has no fingerprint if there is no such folder. */
static rowmill_status list_result(const rm_window_run *run, int64_t day, rm_arena *arena,
                                  rm_folder_files *files, rowmill_error *err)
{
    const rm_path folder = rm_result_folder(run, day);
    rm_dated_folder *dated;
    rm_file_info info;

    if (rm_is_remote(folder.text))
        return rm_remote_result_files(folder.text, arena, files, err);
    const rowmill_status status = rm_fs_stat(run->runtime->env, folder.text, &info, err);
    *files = (rm_folder_files){0};
    if (status != ROWMILL_OK)
        return status == ROWMILL_NOT_FOUND ? ROWMILL_OK : status;
    RM_NEW_ZERO(dated, arena, 1);
    RM_NEED(dated->path = rm_arena_copy(arena, rm_text(folder.text)));
    return rm_list_files(run->runtime->env, (rm_dated_folders){dated, 1}, arena, files, err);
}

rowmill_status rm_result_fingerprint(const rm_window_run *run, int64_t day, uint64_t *out,
                                     rowmill_error *err)
{
    const rm_arena_mark mark = rm_arena_save(run->arena);
    rm_folder_files files;

    RM_TRY(list_result(run, day, run->arena, &files, err));
    *out = files.fingerprint;
    rm_arena_rewind(run->arena, mark);
    return ROWMILL_OK;
}

/* ROWMILL_EXISTS unless all files are named as a result's, since the folder is about to go. */
static rowmill_status check_replaceable(const rm_window_run *run, int64_t day, bool *exists,
                                        rowmill_error *err)
{
    const rm_path pattern =
        rm_path_of("%s-r-[0-9]*.avro", is_preserving(run) ? rm_day_name(day).text : "part");
    rm_folder_files files;

    RM_TRY(list_result(run, day, run->arena, &files, err));
    *exists = files.fingerprint != 0;
    for (size_t f = 0; f < files.paths.count; f++)
        if (fnmatch(pattern.text, rm_path_name(files.paths.items[f]), 0) != 0)
            return rm_fail(err, ROWMILL_EXISTS,
                           "%s is no part of a window's result, so its folder is left as it is; "
                           "move it, or choose another output",
                           files.paths.items[f]);
    return ROWMILL_OK;
}

rowmill_status rm_stage_result(rm_window_run *run, int64_t start, int64_t end, size_t parts,
                               rm_window_result *out, rowmill_error *err)
{
    *out = (rm_window_result){
        .runtime = run->runtime,
        .folder = rm_arena_copy(run->arena, rm_text(hidden_path(run).text)),
        .prefix =
            is_preserving(run) ? rm_arena_copy(run->arena, rm_text(rm_day_name(end).text)) : "part",
        .parts = parts,
        .start = start,
        .end = end,
        .times = &run->reduce_times};
    RM_NEED(out->folder && out->prefix);
    return rm_is_remote(out->folder) ? ROWMILL_OK
                                     : rm_fs_make_folders(run->runtime->env, out->folder, err);
}

rowmill_status rm_publish_result(rm_window_run *run, const rm_window_result *result,
                                 uint64_t *fingerprint, rowmill_error *err)
{
    rm_env *env = run->runtime->env;
    const rm_path folder = rm_result_folder(run, result->end), parent = rm_path_parent(folder.text);
    bool exists;

    RM_TRY(check_replaceable(run, result->end, &exists, err));
    RM_TRY(rm_check_cancelled(run->runtime, err));
    if (rm_is_remote(folder.text)) {
        RM_TRY(rm_remote_result_publish(&run->turn, result->folder, folder.text, run->arena,
                                        fingerprint, err));
        return rm_add_name(run, &run->pass.outputs, folder.text, err);
    }
    if (is_preserving(run))
        RM_TRY(rm_fs_make_folders(env, parent.text, err));
    RM_TRY((exists ? rm_fs_exchange : rm_fs_rename)(env, result->folder, folder.text, err));
    RM_TRY(rm_fs_sync_folder(env, parent.text, err));
    RM_TRY(rm_add_name(run, &run->pass.outputs, folder.text, err));
    return rm_result_fingerprint(run, result->end, fingerprint, err);
}

rowmill_status rm_remove_result(rm_window_run *run, int64_t day, rowmill_error *err)
{
    rm_env *env = run->runtime->env;
    const rm_path folder = rm_result_folder(run, day), month = rm_path_parent(folder.text);
    rowmill_error ignored;
    bool exists;

    RM_TRY(check_replaceable(run, day, &exists, err));
    RM_TRY(rm_turn_check(&run->turn, err));
    if (rm_is_remote(folder.text) && !rm_remote_can_rename(folder.text))
        return rm_remote_result_remove(env, folder.text, run->arena, err);
    RM_TRY(rm_fs_rename(env, folder.text, hidden_path(run).text, err));
    RM_TRY(rm_fs_sync_folder(env, month.text, err));
    /* These succeed only on an empty folder. */
    if (is_preserving(run) && rm_fs_remove(env, month.text, &ignored) == ROWMILL_OK)
        rm_fs_remove(env, rm_path_parent(month.text).text, &ignored);
    return ROWMILL_OK;
}

/* Oldest first. */
static rowmill_status list_results(rm_window_run *run, int64_t **days, size_t *count,
                                   rowmill_error *err)
{
    const char *output = run->settings->output;
    rm_dated_folders folders = {0};
    rm_listing entries = {0};
    int64_t day;

    RM_TRY(is_preserving(run)
               ? rm_find_days(run->runtime->env, (rm_texts){&output, 1}, run->arena, &folders, err)
               : rm_fs_list(run->runtime->env, output, run->arena, &entries, err));
    for (size_t f = 0; f < folders.count; f++)
        if (strcmp(folders.items[f].path, rm_result_folder(run, folders.items[f].day).text) == 0)
            RM_PUSH(*days, *count, run->arena, folders.items[f].day);
    for (size_t e = 0; e < entries.count; e++)
        if (rm_parse_day(rm_text(entries.names[e]), &day) && !strchr(entries.names[e], '-'))
            RM_PUSH(*days, *count, run->arena, day);
    return ROWMILL_OK;
}

/* It keeps the latest-dated results, and as many of those just written, so that a backfill
 * stays. */
rowmill_status rm_apply_retention(rm_window_run *run, const int64_t *written, size_t count,
                                  rm_window_state *state, rowmill_error *err)
{
    const size_t kept = (size_t)run->settings->retention;
    int64_t *days = NULL;
    size_t day_count = 0;

    if (run->settings->retention == RM_UNSET)
        return ROWMILL_OK;
    RM_TRY(list_results(run, &days, &day_count, err));
    for (size_t d = 0, w = count - RM_MIN(count, kept); d + kept < day_count; d++) {
        while (w < count && written[w] < days[d])
            w++;
        if (w < count && written[w] == days[d])
            continue;
        const rowmill_status status = rm_remove_result(run, days[d], err);
        if (status == ROWMILL_EXISTS) {
            rm_note(run->runtime, "%s", err->message);
            continue;
        }
        RM_TRY(status);
        for (size_t s = 0; s < state->day_count; s++)
            if (state->days[s].number == days[d])
                state->days[s].result = RM_RETIRED;
    }
    return ROWMILL_OK;
}
