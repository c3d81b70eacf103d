#include "host/stream_files.h"

#include "base/hash.h"
#include "cluster/cargo.h"

#define LARGEST_SCRIPT (64 * RM_MIB)
#define COPIES "here"

/* Moves *at past the next word that names a file. */
static bool next_file(const char **at, rm_path *path, rm_file_info *info)
{
    static const char gaps[] = " \t\n;|&<>()=";

    while (*(*at += strspn(*at, gaps))) {
        const char quote[] = {**at, '\0'};
        const bool is_quoted = **at == '"' || **at == '\'';
        const size_t length = strcspn(*at += is_quoted, is_quoted ? quote : gaps);

        *path = rm_path_of("%.*s", (int)length, *at);
        *at += length + (is_quoted && (*at)[length]);
        if (rm_fs_stat(rm_local_env(), path->text, info, &(rowmill_error){0}) == ROWMILL_OK &&
            info->kind == RM_REGULAR_FILE)
            return true;
    }
    return false;
}

static uint64_t hash_of(const char *path, const rm_file_info *info)
{
    rm_arena arena = {0};
    rowmill_bytes bytes;
    const uint64_t hash =
        info->size <= LARGEST_SCRIPT &&
                rm_fs_load(rm_local_env(), path, &arena, &bytes, &(rowmill_error){0}) == ROWMILL_OK
            ? rm_checksum(bytes)
            : (uint64_t)info->changed_ns;

    rm_arena_free(&arena);
    return hash;
}

uint64_t rm_hash_named_files(uint64_t hash, const char *command)
{
    rm_file_info info;

    for (rm_path path; next_file(&command, &path, &info);)
        hash = rm_mix(hash, hash_of(path.text, &info));
    return hash;
}

static bool is_below(const char *path)
{
    return *path != '/' && !rm_is_remote(path) && !strstr(rm_path_of("/%s", path).text, "/../");
}

rowmill_status rm_share_named_files(const rm_runtime *runtime, const char *command, rm_path *folder,
                                    rowmill_error *err)
{
    uint64_t own = 0;
    rm_file_info info;
    rm_path path;

    for (const char *at = command; runtime->cluster && next_file(&at, &path, &info);) {
        if (!is_below(path.text))
            continue;
        own = rm_mix(own, hash_of(path.text, &info));
        rm_ship_as(runtime, path.text, rm_path_of(COPIES "/%s", path.text).text);
    }
    rm_agreement files = rm_agree(runtime, "files of %s", command);
    const uint64_t agreed = rm_wire_number(&files.wire, own);
    if (agreed && agreed != own)
        *folder = rm_cargo_path(runtime, COPIES);
    return rm_agreed(&files, ROWMILL_OK, err);
}
