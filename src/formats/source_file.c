#include "formats/source_file.h"

#include "base/hash.h"
#include "formats/unpack.h"

#include <ctype.h>
#include <strings.h>
#include <unistd.h>

#define DEEPEST_FOLDER 64
#define APPEND_PATIENCE_MS 250
#define EDGE (4 * RM_KIB)

typedef struct finder {
    rm_env *env;
    rm_arena *arena;
    rm_source_file *files;
    size_t count;
    uint64_t ancestors[DEEPEST_FOLDER];
} finder;

/* `known` is NULL unless a listing has told what the path is. */
static rowmill_status find(finder *self, const char *path, const rm_file_info *known,
                           unsigned depth, rowmill_error *err)
{
    rm_source_file file = {.path = path, .name = path};
    rm_listing entries;

    RM_NEED(path);
    if (known)
        file.info = *known;
    else
        RM_TRY(rm_fs_stat(self->env, path, &file.info, err));
    if (file.info.kind != RM_FOLDER) {
        if (file.info.kind == RM_STREAM && depth > 0)
            return rm_fail(err, ROWMILL_BAD_DATA,
                           "%s is not a regular file; name it by itself to read it", path);
        RM_PUSH(self->files, self->count, self->arena, file);
        return ROWMILL_OK;
    }
    for (unsigned above = 0; above < depth; above++)
        if (self->ancestors[above] == file.info.identity)
            return rm_fail(err, ROWMILL_BAD_DATA, "%s links back to a folder above it", path);
    if (depth == DEEPEST_FOLDER)
        return rm_fail(err, ROWMILL_UNSUPPORTED, "%s is more than %d folders deep", path,
                       DEEPEST_FOLDER);
    self->ancestors[depth] = file.info.identity;
    RM_TRY(rm_fs_list(self->env, path, self->arena, &entries, err));
    const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
    for (size_t i = 0; i < entries.count; i++)
        if (entries.names[i][0] != '.' && entries.names[i][0] != '_')
            RM_TRY(find(self, rm_arena_printf(self->arena, "%s%s%s", path, slash, entries.names[i]),
                        entries.infos ? &entries.infos[i] : NULL, depth + 1, err));
    return ROWMILL_OK;
}

rowmill_status rm_find_files(rm_env *env, const char *const *paths, size_t count, rm_arena *arena,
                             rm_source_file **files, size_t *found, rowmill_error *err)
{
    finder self = {.env = env, .arena = arena};
    bool has_stdin = false;

    for (size_t i = 0; i < count; i++) {
        const size_t before = self.count;
        if (strcmp(paths[i], "-") != 0) {
            RM_TRY(find(&self, paths[i], NULL, 0, err));
        } else if (has_stdin) {
            return rm_fail(err, ROWMILL_INVALID, "standard input can be read only once");
        } else {
            has_stdin = true;
            RM_PUSH(
                self.files, self.count, arena,
                ((rm_source_file){.path = "-", .name = "standard input", .info.kind = RM_STREAM}));
        }
        if (self.count == before)
            return rm_fail(err, ROWMILL_NOT_FOUND, "%s holds no files", paths[i]);
    }
    *files = self.files;
    *found = self.count;
    return ROWMILL_OK;
}

/* Drops the number or date that rotation adds after an extension: .1, -20240305, .2024-03-05. */
static size_t without_rotation(const char *name, size_t size)
{
    size_t kept = size;

    while (kept && (rm_is_digit(name[kept - 1]) || strchr(".-_", name[kept - 1])))
        kept--;
    return kept < size && !rm_is_digit(name[kept]) && rm_is_digit(name[size - 1]) ? kept : size;
}

rm_excerpt rm_format_extension(const char *path)
{
    static const char *const packers[] = {".gz", ".zst", ".bz2", ".xz"};
    const char *name = rm_path_name(path);
    size_t size = without_rotation(name, strlen(name));
    rm_excerpt out = {""};

    for (size_t i = 0; i < RM_COUNT(packers); i++)
        if (size > strlen(packers[i]) &&
            strncasecmp(name + size - strlen(packers[i]), packers[i], strlen(packers[i])) == 0)
            size = without_rotation(name, size - strlen(packers[i]));
    /* Apache's own name for its log has no dot. */
    if (rm_equal(rm_bytes(name, size), rm_text("access_log")))
        return (rm_excerpt){"log"};
    const char *dot = memrchr(name, '.', size);
    for (size_t i = 0; dot && dot + 1 + i < name + size && i + 1 < sizeof out.text; i++)
        out.text[i] = (char)tolower((unsigned char)dot[1 + i]);
    return out;
}

static bool ends_line(char c)
{
    return c == '\n' || c == '\r';
}

/* Hashes the start and the end of the first `size` bytes. */
static rowmill_status read_edges(const rm_file *open, uint64_t size, rm_file_edges *out,
                                 rowmill_error *err)
{
    const size_t tail = RM_MIN(size, EDGE), head = RM_MIN(size - tail, EDGE);
    char bytes[2 * EDGE];

    RM_TRY(rm_file_read(open, 0, bytes, head + tail == size ? size : head, err));
    if (head + tail < size)
        RM_TRY(rm_file_read(open, size - tail, bytes + head, tail, err));
    *out = (rm_file_edges){rm_checksum(rm_bytes(bytes, head + tail)),
                           tail && !ends_line(bytes[head + tail - 1])};
    return ROWMILL_OK;
}

static rowmill_status spool_if_needed(const rm_runtime *runtime, rm_source_file *file,
                                      const rm_file *open, const char *encoding, rm_file *spool,
                                      rowmill_error *err)
{
    char magic[RM_MAGIC_SIZE];
    rm_file_info info;
    size_t got;

    RM_TRY(rm_file_read_next(open, magic, sizeof magic, &got, err));
    RM_TRY(rm_file_describe(open, &info, err));
    if (file->info.kind == RM_REGULAR_FILE)
        file->info = info;
    else /* Standard input may be redirected from a file. */
        file->info.identity = info.identity;
    file->size = file->info.size;
    file->is_gzip = rm_starts_with(rm_bytes(magic, got), rm_text("\x1f\x8b"));
    /* Files such as those under /proc claim to be empty. */
    if (file->info.kind == RM_REGULAR_FILE && got <= file->size && !encoding &&
        (!rm_is_packed(rm_bytes(magic, got)) || (file->is_gzip && file->keeps_gzip)))
        return read_edges(open, file->size, &file->edges, err);
    if ((file->lacks_copy = file->puts_off_copy))
        return ROWMILL_OK;
    if (!spool->env)
        RM_TRY(rm_file_open(runtime->env, runtime->temp_folder, RM_OPEN_SCRATCH, spool, err));
    file->spool = spool;
    file->start = spool->written;
    RM_TRY(rm_unpack(runtime, open, rm_bytes(magic, got), encoding, spool, file->has_spare_thread,
                     file->may_be_cut ? &file->is_cut : NULL, err));
    file->size = spool->written - file->start;
    return ROWMILL_OK;
}

rowmill_status rm_source_open(const rm_runtime *runtime, rm_source_file *file, const char *encoding,
                              rm_file *open, rm_file *spool, rowmill_error *err)
{
    rm_file_close(open);
    RM_TRY(strcmp(file->path, "-") == 0
               ? rm_file_borrow(STDIN_FILENO, file->name, open, err)
               : rm_file_open(runtime->env, file->path, RM_OPEN_READ, open, err));
    const rowmill_status status = spool_if_needed(runtime, file, open, encoding, spool, err);
    if (file->spool)
        rm_file_close(open);
    return status;
}

rowmill_status rm_source_prepare(const rm_runtime *runtime, rm_source_file *file,
                                 const char *encoding, rm_file *spool, rowmill_error *err)
{
    rm_file open = {0};
    const rowmill_status status = rm_source_open(runtime, file, encoding, &open, spool, err);

    rm_file_close(&open);
    return status;
}

static rowmill_status check_state(const rm_source_file *file, const rm_file *open, bool was_read,
                                  rowmill_error *err)
{
    rm_file_edges edges = {0};
    rm_file_info now;

    RM_TRY(rm_file_describe(open, &now, err));
    /* An append shows in the time a moment before it shows in the size. */
    for (int waited = 0; now.size == file->info.size && now.changed_ns != file->info.changed_ns &&
                         waited < APPEND_PATIENCE_MS;
         waited++) {
        usleep(1000);
        RM_TRY(rm_file_describe(open, &now, err));
    }
    /* Another machine has other numbers for the files of a shared mount. */
    const bool is_same_file =
                   was_read && (now.identity == file->info.identity || !file->info.identity),
               has_grown = is_same_file && now.size > file->info.size;
    if (is_same_file && now.size == file->info.size && now.changed_ns == file->info.changed_ns)
        return ROWMILL_OK;
    if (has_grown)
        RM_TRY(read_edges(open, file->info.size, &edges, err));
    if (!has_grown || edges.hash != file->edges.hash)
        return rm_fail(err, ROWMILL_IO, "%s changed while it was being read", file->name);
    return edges.ends_mid_line && file->size == file->info.size
               ? rm_fail(err, ROWMILL_IO,
                         "%s was read while its last line was being written; run the job again",
                         file->name)
               : ROWMILL_OK;
}

rowmill_status rm_source_read(rm_env *env, const rm_source_file *file, rm_file *open,
                              uint64_t offset, char *to, size_t size, rowmill_error *err)
{
    if (file->spool)
        return rm_file_read(file->spool, file->start + offset, to, size, err);
    const char *path = file->copy ? file->copy : file->path;
    if (!open->env || strcmp(open->path, path) != 0) {
        rm_file_close(open);
        RM_TRY(rm_file_open(env, path, RM_OPEN_READ, open, err));
    }
    const rowmill_status status = rm_file_read(open, offset, to, size, err);
    if (file->copy || (status != ROWMILL_OK && status != ROWMILL_CORRUPT))
        return status;
    return check_state(file, open, status == ROWMILL_OK, err);
}

bool rm_source_is_outgrown(rm_env *env, const rm_source_file *file)
{
    rowmill_error ignored;
    rm_file_info now;

    return file->edges.ends_mid_line && rm_fs_stat(env, file->path, &now, &ignored) == ROWMILL_OK &&
           now.identity == file->info.identity && now.size > file->info.size;
}

rowmill_status rm_source_drop_unfinished_line(rm_env *env, rm_source_file *file, rm_file *open,
                                              rowmill_error *err)
{
    char bytes[EDGE];

    file->size--;
    for (size_t kept = 0; file->size && kept == 0; file->size += kept) {
        kept = RM_MIN(file->size, EDGE);
        file->size -= kept;
        RM_TRY(rm_source_read(env, file, open, file->size, bytes, kept, err));
        while (kept && !ends_line(bytes[kept - 1]))
            kept--;
    }
    return ROWMILL_OK;
}
