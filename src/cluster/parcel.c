#include "cluster/parcel.h"

#include "base/hash.h"

#include <inttypes.h>

#define PIECE (4 * RM_MIB)
/* Where there are no locks, a job that is older than this is taken for dead. */
#define LONGEST_JOB_MS (7 * 24 * 3600 * 1000LL)

static rm_path lock_path(const char *folder)
{
    return rm_path_of("%s/lock", folder);
}

static bool is_abandoned(rm_env *env, const char *folder)
{
    rowmill_error ignored;
    rm_file_info info;
    rm_file lock;

    rowmill_status status =
        rm_file_open(env, lock_path(folder).text, RM_OPEN_READ, &lock, &ignored);
    if (status == ROWMILL_OK)
        status = rm_file_describe(&lock, &info, &ignored);
    /* A new folder's lock is there before it is held, but empty. */
    const bool is = status == ROWMILL_OK &&
                    (lock.remote || info.size == 0
                         ? env->now(env) - info.changed_ns / 1000000 > LONGEST_JOB_MS
                         : rm_file_lock(&lock, RM_LOCK_EXCLUSIVE, &ignored) == ROWMILL_OK);
    rm_file_close(&lock);
    return is;
}

static void remove_abandoned(rm_env *env, const char *all)
{
    rm_arena arena = {.small_pages = true};
    rowmill_error ignored;
    rm_listing jobs = {0};

    rm_fs_list(env, all, &arena, &jobs, &ignored);
    for (size_t j = 0; j < jobs.count; j++) {
        const rm_path folder = rm_path_of("%s/%s", all, jobs.names[j]);
        if (is_abandoned(env, folder.text))
            rm_fs_remove_tree(env, folder.text, &ignored);
    }
    rm_arena_free(&arena);
}

rowmill_status rm_prepare_parcels(rm_cluster *cluster, rowmill_error *err)
{
    rm_env *env = cluster->runtime->env;
    const rm_path all = rm_path_of("%s/work", cluster->runtime->home);
    rm_file *lock = &cluster->work_lock;

    if (cluster->work.text[0])
        return ROWMILL_OK;
    remove_abandoned(env, all.text);
    cluster->work = rm_path_of("%s/%016" PRIx64, all.text, rm_random_id());
    RM_TRY(rm_fs_make_folders(env, cluster->work.text, err));
    RM_TRY(rm_file_create(env, lock_path(cluster->work.text).text, lock, err));
    if (!lock->remote)
        RM_TRY(rm_file_lock(lock, RM_LOCK_EXCLUSIVE, err));
    RM_TRY(rm_file_append(lock, rm_text("\n"), err));
    return rm_file_sync(lock, err);
}

void rm_remove_parcels(rm_cluster *cluster)
{
    rowmill_error ignored;

    if (cluster->work.text[0])
        rm_fs_remove_tree(cluster->runtime->env, cluster->work.text, &ignored);
    rm_file_close(&cluster->work_lock);
    cluster->work.text[0] = '\0';
}

rm_path rm_parcel_path(const rm_runtime *runtime, uint64_t id)
{
    return rm_path_of("%s/%" PRIu64 "-%" PRIu64, runtime->cluster->work.text, id >> 32,
                      id & UINT32_MAX);
}

rm_path rm_parcel_name(const rm_runtime *runtime, uint64_t *id)
{
    *id = (uint64_t)runtime->cluster->attempt << 32 | ++runtime->cluster->parcels;
    return rm_parcel_path(runtime, *id);
}

rowmill_status rm_parcel_create(const rm_runtime *runtime, uint64_t *id, rm_file *out,
                                rowmill_error *err)
{
    rm_cluster *cluster = runtime->cluster;

    *out = (rm_file){0};
    if (!cluster->is_executor)
        RM_TRY(rm_prepare_parcels(cluster, err));
    return rm_file_create(runtime->env, rm_parcel_name(runtime, id).text, out, err);
}

/* On a shared mount, closing a file shows it to the others. It need not outlast the job, so it is
 * not synced; the checksums would tell of a loss. */
rowmill_status rm_parcel_finish(rm_file *parcel, rowmill_status status, rowmill_error *err)
{
    if (status == ROWMILL_OK && parcel->remote)
        status = rm_file_sync(parcel, err);
    rm_file_close(parcel);
    return status;
}

rowmill_status rm_parcel_open(const rm_runtime *runtime, uint64_t id, rm_file *out,
                              rowmill_error *err)
{
    return rm_file_open(runtime->env, rm_parcel_path(runtime, id).text, RM_OPEN_READ, out, err);
}

rowmill_status rm_parcel_copy(const rm_runtime *runtime, const rm_file *scratch, uint64_t *id,
                              rowmill_error *err)
{
    rm_buffer piece = {0};
    rm_file parcel;
    rowmill_status status = rm_parcel_create(runtime, id, &parcel, err);

    for (uint64_t at = 0; status == ROWMILL_OK && at < scratch->written; at += PIECE) {
        const size_t size = RM_MIN(PIECE, scratch->written - at);
        status = rm_buffer_room(&piece, size) ? rm_file_read(scratch, at, piece.data, size, err)
                                              : rm_no_memory(err);
        if (status == ROWMILL_OK)
            status = rm_file_append(&parcel, rm_bytes(piece.data, size), err);
    }
    rm_buffer_free(&piece);
    if (status == ROWMILL_OK)
        status = rm_file_sync(&parcel, err);
    rm_file_close(&parcel);
    return status;
}

static uint64_t checksum_of(const rm_frame *frame, rowmill_bytes body)
{
    return rm_checksum(body) + rm_mix((uint64_t)frame->size << 32 | frame->rows, frame->label);
}

void rm_put_frame(rm_buffer *out, uint32_t rows, uint64_t label, rowmill_bytes body)
{
    rm_frame frame = {(uint32_t)body.size, rows, label, 0};

    frame.checksum = checksum_of(&frame, body);
    rm_put(out, &frame, sizeof frame);
    rm_put_bytes(out, body);
}

/* Takes the whole frames at the start of `held`. */
static rowmill_status take_frames(const rm_file *parcel, rm_buffer *held, rm_frame_fn fn,
                                  void *context, rowmill_error *err)
{
    size_t at = 0;

    for (rm_frame frame; held->size - at >= sizeof frame; at += sizeof frame + frame.size) {
        memcpy(&frame, held->data + at, sizeof frame);
        if (held->size - at - sizeof frame < frame.size)
            break;
        const rowmill_bytes body = {held->data + at + sizeof frame, frame.size};
        if (checksum_of(&frame, body) != frame.checksum)
            return rm_fail(err, ROWMILL_CORRUPT, "%s is damaged", parcel->path);
        RM_TRY(fn(context, &frame, body, err));
    }
    memmove(held->data, held->data + at, held->size -= at);
    return ROWMILL_OK;
}

rowmill_status rm_parcel_frames(const rm_file *parcel, uint64_t from, uint64_t to, rm_frame_fn fn,
                                void *context, rowmill_error *err)
{
    rowmill_status status = ROWMILL_OK;
    rm_buffer held = {0};

    for (size_t size; status == ROWMILL_OK && from < to; from += size) {
        char *room = rm_buffer_room(&held, size = RM_MIN(PIECE, to - from));
        status = room ? rm_file_read(parcel, from, room, size, err) : rm_no_memory(err);
        held.size += size;
        if (status == ROWMILL_OK)
            status = take_frames(parcel, &held, fn, context, err);
    }
    if (status == ROWMILL_OK && (held.size || from > to))
        status = rm_fail(err, ROWMILL_CORRUPT, "%s is damaged", parcel->path);
    rm_buffer_free(&held);
    return status;
}
