#include "host/loader_file.h"

#include "base/hash.h"
#include "base/library.h"
#include "cluster/cargo.h"
#include "host/compile.h"
#include "host/guard.h"

/* The size that a part had when this ABI began. */
#define LEAST_PART_SIZE (offsetof(rowmill_part, cleanup) + sizeof(void *))

typedef struct loading {
    rm_hosting *hosting;
    const char *path;
    rm_object object;
    rm_module *out;
    rowmill_status status;
    rowmill_error *err;
} loading;

bool rm_is_c_file(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && strcmp(dot, ".c") == 0;
}

/* The system hands out what it has loaded under a name before, even if the file is new. So a file
 * that has to stay where it is gets a name of its own: its hash, spelt in needless slashes. */
static rm_object in_place(const char *path, uint64_t hash)
{
    char spelt[2 * 64 + 1], *to = spelt;

    for (unsigned bit = 0; bit < 64; bit++)
        to = stpcpy(to, hash >> bit & 1 ? "./" : "/");
    return (rm_object){rm_path_of("%s/%s%s", rm_path_parent(path).text, spelt, rm_path_name(path)),
                       hash};
}

/* A shared object is loaded from a copy, which nobody will overwrite, unless it finds its own
 * libraries by where it is. */
static rowmill_status find_object(loading *self, rowmill_bytes bytes, rm_arena *scratch,
                                  rowmill_error *err)
{
    rm_compile_cache cache;

    if (!bytes.data)
        RM_TRY(rm_fs_load(rm_local_env(), self->path, scratch, &bytes, err));
    if (!rm_is_c_file(self->path) &&
        (memmem(bytes.data, bytes.size, "$ORIGIN", strlen("$ORIGIN")) ||
         memmem(bytes.data, bytes.size, "${ORIGIN}", strlen("${ORIGIN}")))) {
        self->object = in_place(self->path, rm_checksum(bytes));
        return ROWMILL_OK;
    }
    RM_TRY(rm_compile_cache_open(scratch, &cache, err));
    return rm_is_c_file(self->path)
               ? rm_compile(self->hosting->runtime, &cache, self->path, bytes, &self->object, err)
               : rm_compile_cache_add(&cache, bytes, &self->object, err);
}

static rowmill_status agree_on_object(loading *self, rowmill_error *err)
{
    const rm_runtime *runtime = self->hosting->runtime;
    rm_agreement object = rm_agree(runtime, "module %s", self->path);
    const char *path = rm_wire_text(&object.wire, self->object.path.text);

    self->object.hash = rm_wire_number(&object.wire, self->object.hash);
    RM_TRY(rm_agreed(&object, ROWMILL_OK, err));
    rm_ship(runtime, path, true);
    self->object.path = rm_shipped_path(runtime, path);
    return ROWMILL_OK;
}

/* What an older module lacks is zero, and what a newer one has beyond our fields must be. */
static rowmill_status copy_parts(const loading *self, const rowmill_module *entry,
                                 rowmill_error *err)
{
    rowmill_part *parts;

    if (entry->abi != ROWMILL_MODULE_ABI || entry->part_size < LEAST_PART_SIZE)
        return rm_fail(err, ROWMILL_UNSUPPORTED,
                       "it was built for ABI %u with parts of %u bytes, and this release has ABI "
                       "%d with %zu; rebuild it",
                       entry->abi, entry->part_size, ROWMILL_MODULE_ABI, sizeof *parts);
    RM_NEW_ZERO(parts, &self->hosting->arena, entry->count);
    for (size_t p = 0; p < entry->count; p++) {
        const char *given = (const char *)entry->parts + p * entry->part_size;
        memcpy(&parts[p], given, RM_MIN(entry->part_size, sizeof *parts));
        for (size_t at = sizeof *parts; at < entry->part_size; at++)
            if (given[at])
                return rm_fail(err, ROWMILL_UNSUPPORTED, "it needs a later release of Rowmill");
        if (parts[p].kind < ROWMILL_IMPORTER || parts[p].kind > ROWMILL_LOCAL)
            return rm_fail(err, ROWMILL_BAD_DATA,
                           "its part %zu has no kind, such as `.kind = ROWMILL_PRODUCER`", p + 1);
    }
    *self->out = (rm_module){parts, entry->count, self->object.hash};
    return ROWMILL_OK;
}

/* Loading runs the module's constructors. */
static void load_guarded(void *context)
{
    loading *self = context;
    const char *object = self->object.path.text;
    const rowmill_module *entry;
    rowmill_error why;

    self->status = rm_library_load(object, &(rm_symbol){RM_MODULE_SYMBOL, &entry}, 1, &why);
    if (self->status == ROWMILL_OK)
        self->status = copy_parts(self, entry, self->err);
    else if (self->status == ROWMILL_NOT_FOUND)
        self->status = rm_fail(self->err, ROWMILL_BAD_DATA, "it has no ROWMILL_MODULE(...)");
    else
        self->status = rm_fail(self->err, ROWMILL_BAD_DATA, "%s",
                               rm_starts_with(rm_text(why.message), rm_text(object))
                                   ? why.message + strlen(object) + strlen(": ")
                                   : why.message);
}

rowmill_status rm_load_module(rm_hosting *hosting, const char *path, rowmill_bytes bytes,
                              rm_module *out, rowmill_error *err)
{
    loading self = {.hosting = hosting, .path = path, .out = out, .err = err};
    rm_arena scratch = {0};
    const rowmill_status status =
        rm_is_executor(hosting->runtime) ? ROWMILL_OK : find_object(&self, bytes, &scratch, err);

    rm_arena_free(&scratch);
    RM_TRY(status);
    RM_TRY(agree_on_object(&self, err));
    const char *crash = rm_guard(path, load_guarded, &self);
    if (crash)
        self.status = rm_fail(err, ROWMILL_BAD_DATA, "it %s", crash);
    if (self.status != ROWMILL_OK)
        rm_error_prefix(err, "the module %s cannot be loaded: ", path);
    if (crash)
        rm_guard_explain(err->message);
    return self.status;
}
