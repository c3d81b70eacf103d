#include "host/loader.h"

#include "base/hash.h"
#include "base/names.h"
#include "cluster/cluster.h"
#include "host/guard.h"
#include "host/loader_file.h"
#include "host/stock.h"

typedef struct candidate {
    const rowmill_part *part;
    const char *path; /* NULL for a stock part */
    uint64_t code_hash;
    size_t index; /* in its module */
} candidate;

typedef struct search {
    rm_hosting *hosting;
    rowmill_part_kind kind;
    const char *name; /* NULL for any */
    rm_arena scratch;
    candidate *found; /* those of that name, of any kind */
    size_t found_count;
    rm_texts others; /* names that would serve */
} search;

const char *rm_part_kind_name(rowmill_part_kind kind)
{
    static const char *const names[] = {"importer", "producer",   "gatherer", "pivoter",
                                        "mapper",   "combiner",   "reducer",  "table reducer",
                                        "merger",   "old merger", "module"};

    return kind >= ROWMILL_IMPORTER && kind <= ROWMILL_LOCAL ? names[kind - ROWMILL_IMPORTER]
                                                             : "part of no kind";
}

static const char *article(rowmill_part_kind kind)
{
    return kind == ROWMILL_IMPORTER || kind == ROWMILL_OLD_MERGER ? "an" : "a";
}

/* 2 for the kind itself, 1 for one that can serve as it, and otherwise 0. */
static int fitness(rowmill_part_kind kind, rowmill_part_kind wanted)
{
    if (wanted == ROWMILL_LOCAL)
        return kind == wanted || (kind >= ROWMILL_GATHERER && kind <= ROWMILL_MAPPER);
    return kind == wanted ? 2
                          : (kind == ROWMILL_REDUCER &&
                             (wanted == ROWMILL_COMBINER || wanted == ROWMILL_MERGER)) ||
                                (kind == ROWMILL_TABLE_REDUCER && wanted == ROWMILL_REDUCER) ||
                                (kind == ROWMILL_GATHERER && wanted == ROWMILL_MAPPER) ||
                                (kind == ROWMILL_MAPPER && wanted == ROWMILL_GATHERER);
}

/* With or without its package. */
static bool is_named(const char *full, const char *wanted)
{
    const char *dot = full ? strrchr(full, '.') : NULL;
    return full && (strcmp(full, wanted) == 0 || (dot && strcmp(dot + 1, wanted) == 0));
}

static rowmill_status consider(search *self, candidate one, const char *name, bool matches,
                               rowmill_error *err)
{
    /* Several paths may lead to one module, and several names to a stock part. */
    for (const candidate *at = self->found; at && at < self->found + self->found_count; at++)
        if (at->code_hash == one.code_hash &&
            (one.path ? at->index == one.index : at->part == one.part))
            return ROWMILL_OK;
    if (matches)
        RM_PUSH(self->found, self->found_count, &self->scratch, one);
    else if (name && fitness(one.part->kind, self->kind) &&
             rm_names_find(self->others.items, self->others.count, name) < 0)
        RM_PUSH(self->others.items, self->others.count, &self->scratch, name);
    return ROWMILL_OK;
}

static rowmill_status search_stock(search *self, rowmill_error *err)
{
    const uint64_t release = rm_checksum(rm_text(ROWMILL_VERSION));
    const bool is_class = strpbrk(self->name, ".ABCDEFGHIJKLMNOPQRSTUVWXYZ") != NULL;

    for (const rm_stock_part *stock = rm_stock_parts; stock->name; stock++) {
        const candidate one = {stock->part, NULL,
                               rm_mix(release, rm_checksum(rm_text(stock->name))), 0};
        const char *shown = !is_class || !stock->class_name ? stock->name
                            : strchr(self->name, '.')       ? stock->class_name
                                                            : strrchr(stock->class_name, '.') + 1;
        RM_TRY(consider(
            self, one, shown,
            is_named(stock->name, self->name) || is_named(stock->class_name, self->name), err));
    }
    return ROWMILL_OK;
}

static rowmill_status search_module(search *self, const char *path, rowmill_bytes bytes,
                                    rowmill_error *err)
{
    rm_module module;

    RM_TRY(rm_load_module(self->hosting, path, bytes, &module, err));
    for (size_t p = 0; p < module.count; p++) {
        const rowmill_part *part = &module.parts[p];
        RM_TRY(consider(self, (candidate){part, path, module.code_hash, p}, part->name,
                        !self->name || is_named(part->name, self->name), err));
    }
    return ROWMILL_OK;
}

static bool mentions(rowmill_bytes bytes, const char *text)
{
    return memmem(bytes.data, bytes.size, text, strlen(text)) != NULL;
}

static bool is_module_path(rowmill_bytes path)
{
    const char *dot = memrchr(path.data, '.', path.size);
    const rowmill_bytes extension = rm_bytes_from(path, dot ? (size_t)(dot - path.data) : 0);

    return rm_equal(extension, rm_text(".c")) || rm_equal(extension, rm_text(".so"));
}

/* The first pass loads the modules in which the name is written, and the second the others. So one
 * that is half written does not get in the way of its neighbours. */
static rowmill_status search_library_file(search *self, const char *path, bool is_first_pass,
                                          rowmill_error *err)
{
    rowmill_bytes bytes;

    RM_TRY(rm_fs_load(rm_local_env(), path, &self->scratch, &bytes, err));
    const bool is_module = mentions(bytes, RM_MODULE_SYMBOL) ||
                           (rm_is_c_file(path) && mentions(bytes, "ROWMILL_MODULE"));
    const bool has_name = rm_is_c_file(path) ? mentions(bytes, rm_path_of("%s\"", self->name).text)
                                             : memmem(bytes.data, bytes.size, self->name,
                                                      strlen(self->name) + 1) != NULL;
    return is_module && has_name == is_first_pass ? search_module(self, path, bytes, err)
                                                  : ROWMILL_OK;
}

static rowmill_status search_libraries(search *self, bool is_first_pass, rowmill_error *err)
{
    const rm_texts libraries = self->hosting->options->libraries;

    for (size_t l = 0; l < libraries.count; l++) {
        const char *library = libraries.items[l];
        rm_listing files = {0};
        rm_file_info info;

        RM_TRY(rm_fs_stat(rm_local_env(), library, &info, err));
        RM_TRY(info.kind == RM_FOLDER
                   ? rm_fs_list(rm_local_env(), library, &self->scratch, &files, err)
                   : search_library_file(self, library, is_first_pass, err));
        for (size_t f = 0; f < files.count; f++) {
            if (files.names[f][0] == '.' || !is_module_path(rm_text(files.names[f])))
                continue;
            const char *path =
                rm_arena_printf(&self->scratch, "%s%s%s", library,
                                library[strlen(library) - 1] == '/' ? "" : "/", files.names[f]);
            RM_NEED(path);
            RM_TRY(search_library_file(self, path, is_first_pass, err));
        }
    }
    return ROWMILL_OK;
}

static bool has_fit(const search *self)
{
    for (size_t c = 0; c < self->found_count; c++)
        if (fitness(self->found[c].part->kind, self->kind))
            return true;
    return false;
}

/* An executor has no libraries, but those modules in which the coordinator found the name. */
static rowmill_status follow_search(search *self, rm_wire *wire, rowmill_error *err)
{
    const size_t own = self->found_count;
    const char *before = "";

    for (size_t c = 0, count = rm_wire_number(wire, own); c < count; c++) {
        const char *path = rm_wire_text(wire, c < own ? self->found[c].path : NULL);
        if (wire->receives && !(path && before && strcmp(path, before) == 0))
            RM_TRY(path ? search_module(self, path, (rowmill_bytes){0}, err)
                        : search_stock(self, err));
        before = path;
    }
    return ROWMILL_OK;
}

static rowmill_status search_everywhere(search *self, rowmill_error *err)
{
    RM_TRY(search_libraries(self, true, err));
    if (!has_fit(self))
        RM_TRY(search_stock(self, err));
    return has_fit(self) ? ROWMILL_OK : search_libraries(self, false, err);
}

static rowmill_status search_by_name(search *self, rowmill_error *err)
{
    const rm_runtime *runtime = self->hosting->runtime;

    if (!rm_is_executor(runtime))
        RM_TRY(search_everywhere(self, err));
    rm_agreement found = rm_agree(runtime, "part %d %s", (int)self->kind, self->name);
    RM_TRY(rm_agreed(&found, follow_search(self, &found.wire, err), err));
    if (self->found_count)
        return ROWMILL_OK;
    rm_error_set(err, ROWMILL_NOT_FOUND, "no %s \"%s\"%s", rm_part_kind_name(self->kind),
                 rm_excerpt_of(rm_text(self->name)).text,
                 self->hosting->options->libraries.count
                     ? " among the stock parts or under --lib"
                     : " among the stock parts (for your own, give a .c or .so file, or --lib)");
    rm_suggest_among(self->others.items, self->others.count, self->name, err);
    return ROWMILL_NOT_FOUND;
}

static rowmill_status search_file(search *self, rowmill_bytes file, rowmill_error *err)
{
    const char *path = rm_arena_copy(&self->scratch, file);

    RM_NEED(path);
    RM_TRY(search_module(self, path, (rowmill_bytes){0}, err));
    if (self->found_count)
        return ROWMILL_OK;
    if (!self->name)
        return rm_fail(err, ROWMILL_NOT_FOUND, "the module %s has no parts", path);
    rm_error_set(err, ROWMILL_NOT_FOUND, "the module %s has no part \"%s\"", path,
                 rm_excerpt_of(rm_text(self->name)).text);
    rm_suggest_among(self->others.items, self->others.count, self->name, err);
    return ROWMILL_NOT_FOUND;
}

static rowmill_status wrong_kind(const search *self, const char *typed, rowmill_error *err)
{
    unsigned kinds = 0;

    rm_error_set(err, ROWMILL_INVALID, "%s %s", typed, self->name ? "is" : "has");
    for (size_t c = 0; c < self->found_count; c++) {
        const rowmill_part_kind kind = self->found[c].part->kind;
        if (!(kinds >> kind % 32 & 1))
            rm_error_append(err, "%s %s %s", kinds ? " and" : "", article(kind),
                            rm_part_kind_name(kind));
        kinds |= 1U << kind % 32;
    }
    rm_error_append(err, ", not %s %s", article(self->kind), rm_part_kind_name(self->kind));
    return ROWMILL_INVALID;
}

static rowmill_status ambiguous(const search *self, const char *typed, int best, rowmill_error *err)
{
    const char *separator = "; choose ";

    rm_error_set(err, ROWMILL_INVALID, "%s could mean several %ss", typed,
                 rm_part_kind_name(self->kind));
    for (size_t c = 0; c < self->found_count; c++) {
        const candidate *one = &self->found[c];
        if (fitness(one->part->kind, self->kind) != best)
            continue;
        if (!one->part->name) {
            rm_error_append(err, "; give each a `.name`, and choose one as %s:NAME", one->path);
            break;
        }
        rm_error_append(err, "%s%s:%s", separator, one->path, one->part->name);
        separator = " or ";
    }
    return ROWMILL_INVALID;
}

static rowmill_status choose(const search *self, const char *typed, rm_part *out,
                             rowmill_error *err)
{
    const candidate *chosen = NULL;
    int best = 0;
    bool is_tied = false;

    for (size_t c = 0; c < self->found_count; c++) {
        const int fit = fitness(self->found[c].part->kind, self->kind);
        is_tied = fit == best || (fit < best && is_tied);
        chosen = fit > best ? &self->found[c] : chosen;
        best = RM_MAX(best, fit);
    }
    if (!chosen)
        return wrong_kind(self, typed, err);
    if (is_tied)
        return ambiguous(self, typed, best, err);
    const char *name = chosen->path && chosen->part->name ? chosen->part->name : "";
    out->declared = *chosen->part;
    out->code_hash = chosen->code_hash ? rm_mix(chosen->code_hash, rm_checksum(rm_text(name))) : 0;
    RM_NEED(out->label = rm_arena_printf(&self->hosting->arena, "%s %s",
                                         rm_part_kind_name(self->kind), typed));
    return ROWMILL_OK;
}

bool rm_names_module_file(const char *typed)
{
    const char *colon = strrchr(typed, ':');

    return (colon && is_module_path(rm_bytes(typed, (size_t)(colon - typed)))) ||
           is_module_path(rm_text(typed)) || strchr(typed, '/');
}

static rowmill_status find(search *self, rm_part_choice choice, rm_part *out, rowmill_error *err)
{
    const char *typed = choice.name ? choice.name : choice.part ? choice.part->name : NULL;
    const char *colon = typed ? strrchr(typed, ':') : NULL;

    if (choice.part) {
        self->name = typed = typed ? typed : "(unnamed)";
        RM_TRY(consider(self, (candidate){.part = choice.part}, NULL, true, err));
    } else if (!typed || !*typed) {
        return rm_fail(err, ROWMILL_INVALID, "no %s was named", rm_part_kind_name(self->kind));
    } else if (colon && is_module_path(rm_bytes(typed, (size_t)(colon - typed)))) {
        self->name = colon + 1;
        RM_TRY(search_file(self, rm_bytes(typed, (size_t)(colon - typed)), err));
    } else if (rm_names_module_file(typed)) {
        RM_TRY(search_file(self, rm_text(typed), err));
    } else {
        self->name = typed;
        RM_TRY(search_by_name(self, err));
    }
    return choose(self, typed, out, err);
}

rowmill_status rm_load_part(rm_hosting *hosting, rm_part_choice choice, rowmill_part_kind kind,
                            rm_part *out, rowmill_error *err)
{
    search self = {.hosting = hosting, .kind = kind};

    if (!hosting->is_guarded)
        rm_guard_start();
    hosting->is_guarded = true;
    for (size_t h = 0; !choice.part && h < hosting->options->handed.count; h++) {
        const rowmill_part *part = hosting->options->handed.items[h].part;
        if (part->kind != kind || strcmp(part->name, choice.name) != 0)
            continue;
        if (rm_is_coordinator(hosting->runtime) && !hosting->options->handed.executor)
            return rm_fail(err, ROWMILL_INVALID,
                           "the %s \"%s\" is a function of this program, which executors cannot "
                           "call; write it as a module, or use the local engine",
                           rm_part_kind_name(kind), rm_excerpt_of(rm_text(part->name)).text);
        choice = (rm_part_choice){.part = part};
    }
    const rowmill_status status = find(&self, choice, out, err);
    rm_arena_free(&self.scratch);
    return status;
}
