#include "store/log.h"

#include "base/hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define SEQUENCE_DIGITS 12

rm_path rm_record_path(const char *folder, uint64_t sequence)
{
    return rm_path_of("%s/%0*" PRIu64 ".log", folder, SEQUENCE_DIGITS, sequence);
}

rm_path rm_lock_path(const char *folder, uint64_t writer)
{
    return rm_path_of("%s/%016" PRIx64 ".lock", folder, writer);
}

rowmill_status rm_create_in_folder(rm_env *env, const char *path, rm_file *file, rowmill_error *err)
{
    const rowmill_status status = rm_file_create(env, path, file, err);

    if (status != ROWMILL_NOT_FOUND)
        return status;
    RM_TRY(rm_fs_make_folders(env, rm_path_parent(path).text, err));
    return rm_file_create(env, path, file, err);
}

rm_path rm_clean_up_path(const char *folder)
{
    return rm_path_of("%s/clean-up", folder);
}

rowmill_status rm_hold_off_clean_up(rm_env *env, const char *folder, rm_file *lock,
                                    rowmill_error *err)
{
    rowmill_error ignored;

    /* Where the folder cannot be written, nobody cleans it up either. */
    if (rm_file_open(env, rm_clean_up_path(folder).text, RM_OPEN_OVERWRITE, lock, &ignored) !=
        ROWMILL_OK)
        return ROWMILL_OK;
    return rm_file_lock(lock, RM_LOCK_SHARED, err);
}

static void put_runs(rm_buffer *out, rm_run *const *runs, size_t count)
{
    rm_put_varint(out, count);
    for (size_t i = 0; i < count; i++)
        rm_put_run(out, runs[i]);
}

static rowmill_status get_runs(rm_parser *in, rm_run ***runs, size_t *count, rowmill_error *err)
{
    const size_t listed = rm_get_count(in);

    RM_NEED(*runs = calloc(listed + 1, sizeof(rm_run *)));
    for (; *count < listed; ++*count)
        RM_TRY(rm_get_run(in, &(*runs)[*count], err));
    return ROWMILL_OK;
}

void rm_put_record(rm_buffer *out, const rm_record *record)
{
    const rm_position *position = &record->position;

    rm_put_header(out, RM_LOG_MAGIC);
    rm_put_u64(out, position->table_id);
    rm_put_varint(out, position->sequence);
    rm_put_varint(out, position->checkpoint);
    rm_put_varint(out, position->commit);
    rm_put_varint(out, (uint64_t)position->time);
    rm_put_varint(out, position->next_row);
    rm_put_varint(out, position->last_delete);
    rm_put_varint(out, position->settled);
    rm_put_sized(out, rm_text(record->operation));
    rm_put_varint(out, record->writes);
    rm_put_byte(out, record->layout != NULL);
    if (record->layout)
        rm_put_layout(out, record->layout);
    put_runs(out, record->runs, record->run_count);
    rm_put_byte(out, record->has_notes);
    if (record->has_notes)
        put_runs(out, record->notes, record->note_count);
    rm_put_u64(out, rm_checksum(rm_buffer_bytes(out)));
}

static rowmill_status parse_record(rowmill_bytes bytes, uint64_t sequence, rm_record *record,
                                   rowmill_error *err)
{
    rm_position *position = &record->position;

    if (bytes.size < RM_HEADER_SIZE + 8 ||
        rm_checksum(rm_bytes(bytes.data, bytes.size - 8)) != rm_load64(bytes.data + bytes.size - 8))
        return rm_fail(err, ROWMILL_CORRUPT, "it does not match its checksum");
    rm_parser in = {bytes.data + RM_HEADER_SIZE, bytes.data + bytes.size - 8, false};
    position->table_id = rm_get_u64(&in);
    position->sequence = rm_get_varint(&in);
    position->checkpoint = rm_get_bounded(&in, sequence);
    position->commit = rm_get_bounded(&in, sequence);
    position->time = (int64_t)rm_get_bounded(&in, INT64_MAX);
    position->next_row = rm_get_varint(&in);
    position->last_delete = rm_get_varint(&in);
    position->settled = rm_get_varint(&in);
    const rowmill_bytes operation = rm_get_sized(&in);
    snprintf(record->operation, sizeof record->operation, "%.*s", (int)operation.size,
             operation.data);
    record->writes = rm_get_varint(&in);
    if (rm_get_byte(&in))
        RM_TRY(rm_get_layout(&in, &record->layout, err));
    RM_TRY(get_runs(&in, &record->runs, &record->run_count, err));
    if ((record->has_notes = rm_get_byte(&in)))
        RM_TRY(get_runs(&in, &record->notes, &record->note_count, err));
    if (in.failed || in.at != in.end || position->sequence != sequence || !position->checkpoint ||
        (position->checkpoint == sequence && !(record->layout && record->has_notes)))
        return rm_malformed(err);
    return ROWMILL_OK;
}

rowmill_status rm_record_read(rm_env *env, const char *folder, uint64_t sequence, rm_record *out,
                              rowmill_error *err)
{
    const rm_path path = rm_record_path(folder, sequence);
    rm_arena arena = {0};
    rowmill_bytes bytes;

    *out = (rm_record){0};
    rowmill_status status = rm_fs_load(env, path.text, &arena, &bytes, err);
    if (status == ROWMILL_OK && rm_equal(bytes, rm_text(RM_TOMBSTONE)))
        status = rm_fail(err, ROWMILL_CONFLICT, "the table in %s was dropped meanwhile", folder);
    if (status == ROWMILL_OK)
        status = rm_check_header(bytes, RM_LOG_MAGIC, path.text, err);
    if (status == ROWMILL_OK &&
        (status = parse_record(bytes, sequence, out, err)) == ROWMILL_CORRUPT)
        rm_error_prefix(err, "%s is damaged: ", path.text);
    rm_arena_free(&arena);
    return status;
}

rm_position rm_record_position(rm_env *env, const char *folder, uint64_t sequence)
{
    rowmill_error ignored;
    rm_record record;
    const rm_position position =
        rm_record_read(env, folder, sequence, &record, &ignored) == ROWMILL_OK ? record.position
                                                                               : (rm_position){0};

    rm_record_free(&record);
    return position;
}

void rm_record_free(rm_record *record)
{
    rm_layout_release(record->layout);
    for (size_t i = 0; i < record->run_count; i++)
        rm_run_release(record->runs[i]);
    for (size_t i = 0; i < record->note_count; i++)
        rm_run_release(record->notes[i]);
    free(record->runs);
    free(record->notes);
    *record = (rm_record){0};
}

/* No record is as short as one. On a disk, only a copy of a remote table can start with one. */
static bool is_tombstone(rm_env *env, const char *folder, const rm_file_info *info,
                         uint64_t sequence, bool is_first)
{
    rowmill_error ignored;
    rm_record record = {0};

    if (info)
        return info->size == strlen(RM_TOMBSTONE);
    const bool is = is_first && sequence > 1 &&
                    rm_record_read(env, folder, sequence, &record, &ignored) == ROWMILL_CONFLICT;
    rm_record_free(&record);
    return is;
}

rowmill_status rm_log_survey(rm_env *env, const char *folder, rm_arena *arena, rm_listing *listing,
                             rm_log_files *out, rowmill_error *err)
{
    const rowmill_status status = rm_fs_list(env, folder, arena, listing, err);

    *out = (rm_log_files){0};
    if (status != ROWMILL_OK && status != ROWMILL_NOT_FOUND)
        return status;
    RM_NEW(out->dropped, arena, listing->count);
    out->live = out->dropped;
    for (size_t i = 0, count = 0; i < listing->count; i++) {
        const char *name = listing->names[i];
        if (strspn(name, "0123456789") != SEQUENCE_DIGITS ||
            strcmp(name + SEQUENCE_DIGITS, ".log") != 0)
            continue;
        const uint64_t sequence = out->dropped[count++] = strtoull(name, NULL, 10);
        if (is_tombstone(env, folder, listing->infos ? &listing->infos[i] : NULL, sequence,
                         count == 1))
            *out = (rm_log_files){out->dropped + count, out->dropped, 0, count - 1, sequence};
        else
            out->live_count++;
    }
    return ROWMILL_OK;
}

rowmill_status rm_log_list(rm_env *env, const char *folder, rm_arena *arena, uint64_t **sequences,
                           size_t *count, rowmill_error *err)
{
    rm_listing listing;
    rm_log_files files;

    RM_TRY(rm_log_survey(env, folder, arena, &listing, &files, err));
    *sequences = files.live;
    *count = files.live_count;
    return ROWMILL_OK;
}

uint64_t rm_log_start(rm_env *env, const char *folder, const uint64_t *sequences, size_t count,
                      int64_t horizon)
{
    for (size_t i = 0; i < count; i++) {
        const rm_position at = rm_record_position(env, folder, sequences[i]);

        if (at.checkpoint == at.sequence)
            return sequences[i];
        if (at.time > horizon || i + 1 == count)
            return at.checkpoint;
    }
    return 1;
}

uint64_t rm_hint_read(rm_env *env, const char *folder)
{
    uint64_t sequence = 0;
    rowmill_error ignored;
    rm_file file;

    if (rm_is_remote(folder) || rm_file_open(env, rm_path_of("%s/hint", folder).text, RM_OPEN_READ,
                                             &file, &ignored) != ROWMILL_OK)
        return 0;
    if (rm_file_read(&file, 0, &sequence, sizeof sequence, &ignored) != ROWMILL_OK)
        sequence = 0;
    rm_file_close(&file);
    return sequence;
}

void rm_hint_write(rm_env *env, const char *folder, uint64_t sequence)
{
    rowmill_error ignored;
    rm_file file;

    if (rm_file_open(env, rm_path_of("%s/hint", folder).text, RM_OPEN_OVERWRITE, &file, &ignored) !=
        ROWMILL_OK)
        return;
    rm_file_append(&file, rm_bytes((const char *)&sequence, sizeof sequence), &ignored);
    rm_file_close(&file);
}
