#include "jobs/repeats.h"

#include "base/hash.h"

#include <stdlib.h>

static bool has_records(const rm_file_content *content)
{
    return content->end > content->start || content->is_one_record;
}

static rowmill_status starts_with(const rm_repeats *self, const rm_fingerprint *file,
                                  rm_ledger_entry *entry, rm_digest *digest, bool *does,
                                  rowmill_error *err)
{
    *does = false;
    if (entry->length > file->content.end ||
        (entry->length < file->content.end && (file->content.is_one_record || entry->length == 0)))
        return ROWMILL_OK;
    RM_TRY(rm_entry_hash(self->runtime, entry, err));
    RM_TRY(rm_finish_fingerprints(self->runtime, file, 1, NULL, err));
    RM_TRY(rm_digest_at(self->runtime->env, file, entry->length, digest, does, err));
    *does = *does && digest->hash == entry->digest.hash;
    return ROWMILL_OK;
}

/* Whether the file at a chain's path still starts with the content of one of its entries. */
static rowmill_status is_in_place(const rm_repeats *self, const rm_file_content *copy,
                                  const rm_ledger_entry *end, rm_ledger_entry *entry, bool *is,
                                  rowmill_error *err)
{
    rm_source_file source = {.path = end->path,
                             .name = end->path,
                             .keeps_gzip = copy->source->keeps_gzip,
                             .may_be_cut = copy->source->may_be_cut};
    rm_fingerprint other = {.content.source = &source};
    rm_arena arena = {0};
    rm_file spool = {0};
    rm_digest digest;
    rowmill_status status = rm_fs_stat(self->runtime->env, end->path, &source.info, err);

    *is = status == ROWMILL_OK && source.info.identity == end->info.identity &&
          source.info.size == end->info.size && source.info.changed_ns == end->info.changed_ns;
    if (*is || status != ROWMILL_OK || source.info.kind != RM_REGULAR_FILE)
        return ROWMILL_OK;
    status = rm_source_prepare(self->runtime, &source, self->job->input.encoding, &spool, err);
    other.content.end = RM_MIN(source.size, entry->length);
    if (status == ROWMILL_OK &&
        (status = rm_start_fingerprints(self->runtime, &other, 1, &arena, err)) == ROWMILL_OK)
        status = starts_with(self, &other, entry, &digest, is, err);
    rm_file_close(&spool);
    rm_arena_free(&arena);
    return status;
}

/* The end of the chain that was last read from the path and has not moved on, before `before`. */
static ptrdiff_t chain_at(const rm_repeats *self, const char *path, ptrdiff_t before)
{
    const rm_ledger *ledger = &self->ledger;
    ptrdiff_t at = before < 0 ? rm_ledger_by_path(ledger, path) : ledger->entries[before].same_path;

    while (at >= 0 && (rm_chain_end(ledger, at) != at || ledger->entries[at].retracted))
        at = ledger->entries[at].same_path;
    return at;
}

/* The longest known content that the file starts with; -1 if there is none. */
static rowmill_status find_match(const rm_repeats *self, size_t index, ptrdiff_t *match,
                                 rm_digest *digest, rowmill_error *err)
{
    const rm_ledger *ledger = &self->ledger;
    const rm_fingerprint *file = &self->files[index];
    const ptrdiff_t own = chain_at(self, self->paths[index], -1);

    *match = -1;
    for (ptrdiff_t next = rm_ledger_by_anchor(ledger, file->anchor), at = own >= 0 ? own : next;
         at >= 0; at = next) {
        rm_ledger_entry *entry = &ledger->entries[at];
        /* A snapshot that returns to an earlier state is a change like any other. */
        const bool outdated =
            at != own && self->is_snapshot &&
            strcmp(ledger->entries[rm_chain_end(ledger, at)].path, self->paths[index]) == 0;
        rm_digest found;
        bool does = false;

        next = at == next ? entry->same_anchor : next;
        if (!outdated && !entry->retracted &&
            (*match < 0 || entry->length > ledger->entries[*match].length))
            RM_TRY(starts_with(self, file, entry, &found, &does, err));
        if (does) {
            *match = at;
            *digest = found;
        }
        if (does && entry->length == file->content.end)
            break;
    }
    return ROWMILL_OK;
}

static void add_entry(rm_repeats *self, size_t index, uint64_t chain, bool loads)
{
    const rm_fingerprint *file = &self->files[index];
    rm_ledger_entry entry = {.mapping = self->mapping,
                             .path = self->paths[index],
                             .anchor = file->anchor,
                             .length = file->content.end,
                             .info = file->content.source->info,
                             .source = loads ? (uint32_t)index + 1 : 0,
                             .unhashed = file};

    entry.id = rm_checksum(rm_bytes((const char *)(uint64_t[]){self->seed, index}, 16));
    entry.chain = chain ? chain : entry.id;
    rm_ledger_add(&self->ledger, entry);
}

/* Goes on from a known state of the file's content. */
static rowmill_status resume(rm_repeats *self, size_t index, ptrdiff_t match, rm_digest digest,
                             rowmill_error *err)
{
    const rm_ledger_entry entry = self->ledger.entries[match];
    const bool grown = entry.length < self->files[index].content.end;

    rm_input_skip(self->input, index, grown ? entry.length : UINT64_MAX, digest.lines);
    self->known[index] = entry.length;
    self->resumed_count += grown;
    if (!grown)
        RM_PUSH(self->skipped, self->skipped_count, self->ledger.arena, index);
    if (match == rm_chain_end(&self->ledger, match) &&
        (grown || match != chain_at(self, self->paths[index], -1)))
        add_entry(self, index, entry.chain, grown);
    return ROWMILL_OK;
}

static rowmill_status refuse_copy(const char *name, bool same, const rm_ledger_entry *original,
                                  rowmill_error *err)
{
    return rm_fail(err, ROWMILL_EXISTS,
                   "%s %s a copy of %s, which %s; give --force to load its records once more", name,
                   same ? "is" : "starts with", original->path,
                   original->commit ? "was loaded before" : "is being loaded too");
}

/* Deals with a file that starts with known content, and says whether it did. */
static rowmill_status settle_known(rm_repeats *self, size_t index, bool *settled,
                                   rowmill_error *err)
{
    const rm_fingerprint *file = &self->files[index];
    const char *name = file->content.source->name;
    ptrdiff_t match;
    rm_digest digest = {0};
    bool in_place = false;

    RM_TRY(find_match(self, index, &match, &digest, err));
    *settled = false;
    if (match < 0)
        return ROWMILL_OK;
    const ptrdiff_t last = rm_chain_end(&self->ledger, match);
    rm_ledger_entry *entry = &self->ledger.entries[match], *end = &self->ledger.entries[last];
    const bool moved = strcmp(end->path, self->paths[index]) != 0,
               same = entry->length == file->content.end;

    if (moved)
        RM_TRY(is_in_place(self, &file->content, end, entry, &in_place, err));
    if (self->is_snapshot && !same && (in_place || match != last))
        return ROWMILL_OK;
    if (in_place)
        return refuse_copy(name, same, end, err);
    if ((self->replaced[index] = self->job->replace && end->commit))
        return rm_chain_stamps(&self->ledger, last, true, &self->retraction, err);
    if (match != last && !moved)
        return ROWMILL_OK;
    if (match != last && !same)
        return rm_fail(err, ROWMILL_EXISTS,
                       "%s starts with records that were loaded from %s, and then differs; give "
                       "--replace to retract those and load it",
                       name, end->path);
    *settled = true;
    return resume(self, index, match, digest, err);
}

static rowmill_status settle_new(rm_repeats *self, size_t index, rowmill_error *err)
{
    const rm_import_job *job = self->job;
    const char *path = self->paths[index];
    bool retracted_one = self->replaced[index];

    /* Earlier contents of a path that holds events may be other events, as with a rotated log, so
     * only the latest is retracted outright. */
    for (ptrdiff_t end = chain_at(self, path, -1); end >= 0; end = chain_at(self, path, end)) {
        if (job->replace && self->is_snapshot)
            RM_TRY(rm_chain_stamps(&self->ledger, end, true, &self->retraction, err));
        else if (job->replace && !retracted_one)
            self->displaced[index] = end;
        else if (!self->is_snapshot && !job->force)
            RM_PUSH(self->forerunners, self->forerunner_count, self->ledger.arena,
                    ((rm_forerunner){index, end}));
        retracted_one = true;
    }
    /* Files without records would all be copies of each other. */
    if (has_records(&self->files[index].content))
        add_entry(self, index, 0, true);
    return ROWMILL_OK;
}

static int compare_sizes(const void *a, const void *b, void *context)
{
    const rm_fingerprint *files = context;
    const size_t x = *(const size_t *)a, y = *(const size_t *)b;

    return files[x].content.end != files[y].content.end
               ? (files[x].content.end > files[y].content.end ? 1 : -1)
               : (x > y) - (x < y);
}

/* The files that the ledger follows, shortest first, so that a copy meets what it starts with. */
static rowmill_status list_files(rm_repeats *self, rm_arena *arena, size_t **order, size_t *count,
                                 rowmill_error *err)
{
    const size_t files = rm_input_file_count(self->input);

    RM_NEW_ZERO(self->paths, arena, files);
    RM_NEW(self->displaced, arena, files);
    RM_NEW(*order, arena, files);
    for (size_t f = *count = 0; f < files; f++) {
        const rm_file_content *content = &self->files[f].content;
        rm_input_skip(self->input, f, 0, 0);
        self->displaced[f] = -1;
        if (content->source->info.kind != RM_REGULAR_FILE ||
            (!has_records(content) && !self->job->replace))
            continue;
        char *resolved = realpath(content->source->path, NULL);
        self->paths[f] = rm_arena_copy(arena, rm_text(resolved ? resolved : content->source->path));
        free(resolved);
        RM_NEED(self->paths[f]);
        (*order)[(*count)++] = f;
    }
    qsort_r(*order, *count, sizeof **order, compare_sizes, (void *)self->files);
    return ROWMILL_OK;
}

/* Hashes, in parallel, the files that may have been loaded before. */
static rowmill_status hash_candidates(const rm_repeats *self, rm_arena *arena, rowmill_error *err)
{
    const size_t count = rm_input_file_count(self->input);
    bool *wanted;

    RM_NEW(wanted, arena, count);
    for (size_t f = 0; f < count; f++)
        wanted[f] = self->paths[f] && !self->job->force &&
                    rm_ledger_by_anchor(&self->ledger, self->files[f].anchor) >= 0;
    return rm_finish_fingerprints(self->runtime, self->files, count, wanted, err);
}

rowmill_status rm_find_repeats(rm_repeats *self, const rm_notes *notes, rm_arena *arena,
                               rowmill_error *err)
{
    size_t *order, count;
    bool *settled;

    if (rm_input_file_count(self->input) > RM_PRODUCER_SOURCE)
        return rm_fail(err, ROWMILL_UNSUPPORTED, "one import takes at most %u files",
                       RM_PRODUCER_SOURCE);
    self->seed = rm_random_id();
    RM_TRY(list_files(self, arena, &order, &count, err));
    RM_TRY(rm_ledger_open(notes, &self->mapping, 1, count, arena, &self->ledger, err));
    RM_NEW_ZERO(settled, arena, count);
    RM_NEW_ZERO(self->replaced, arena, rm_input_file_count(self->input));
    RM_NEW_ZERO(self->known, arena, rm_input_file_count(self->input));
    RM_TRY(hash_candidates(self, arena, err));
    /* Moves come first: a rotated log takes its past along, and leaves its path without one. */
    for (size_t i = 0; !self->job->force && self->ledger.stored && i < count; i++)
        RM_TRY(settle_known(self, order[i], &settled[i], err));
    for (size_t i = 0; i < count; i++) {
        if (!settled[i] && !self->job->force)
            RM_TRY(settle_known(self, order[i], &settled[i], err));
        if (!settled[i])
            RM_TRY(settle_new(self, order[i], err));
    }
    return ROWMILL_OK;
}

/* Whether the import's own mapping has read the path since a rival's entry. */
static bool is_superseded(const rm_repeats *self, const char *path, const rm_ledger_entry *rival)
{
    const rm_ledger *ledger = &self->ledger;
    ptrdiff_t at = rm_ledger_by_path(ledger, path);

    while (at >= (ptrdiff_t)ledger->stored)
        at = ledger->entries[at].same_path;
    return at >= 0 && ledger->entries[at].commit > rival->commit;
}

/* Deals with the content of rivals that a file starts with. `rivals` is `self` with their
 * ledger. */
static rowmill_status settle_rival_content(rm_repeats *self, rm_repeats *rivals, size_t index,
                                           rowmill_error *err)
{
    const rm_file_content *content = &self->files[index].content;
    const char *path = self->paths[index];

    for (;;) {
        ptrdiff_t match;
        rm_digest digest;
        bool in_place = false;

        RM_TRY(find_match(rivals, index, &match, &digest, err));
        if (match < 0)
            return ROWMILL_OK;
        const ptrdiff_t last = rm_chain_end(&rivals->ledger, match);
        rm_ledger_entry *entry = &rivals->ledger.entries[match],
                        *end = &rivals->ledger.entries[last];
        const bool same = entry->length == content->end;

        if (self->known[index] >= entry->length && self->known[index])
            return ROWMILL_OK;
        if (rivals->is_snapshot && (!same || is_superseded(self, path, entry)))
            return ROWMILL_OK;
        if (strcmp(end->path, path) != 0)
            RM_TRY(is_in_place(rivals, content, end, entry, &in_place, err));
        if (in_place)
            return refuse_copy(content->source->name, same, end, err);
        if (!self->job->replace)
            return rm_fail(err, ROWMILL_EXISTS,
                           "%s holds records that commit %llu loaded into the same columns, with "
                           "other options; give those options again, --replace to retract that "
                           "load, or --force to count them twice",
                           content->source->name,
                           (unsigned long long)rivals->ledger.entries[entry->first].commit);
        self->replaced[index] = true;
        RM_TRY(rm_chain_stamps(&rivals->ledger, last, true, &self->retraction, err));
    }
}

/* Deals with other content that rivals loaded from a file's path, of which `latest` is the last. */
static rowmill_status settle_rival_path(rm_repeats *self, rm_repeats *rivals, size_t index,
                                        ptrdiff_t latest, rowmill_error *err)
{
    const char *path = self->paths[index];
    const rm_ledger_entry *entry = &rivals->ledger.entries[latest];

    if (rivals->is_snapshot) {
        for (ptrdiff_t end = latest; self->job->replace && end >= 0;
             end = chain_at(rivals, path, end))
            RM_TRY(rm_chain_stamps(&rivals->ledger, end, true, &self->retraction, err));
        return ROWMILL_OK;
    }
    if (self->known[index] || self->replaced[index] || is_superseded(self, path, entry))
        return ROWMILL_OK;
    if (self->job->replace)
        return rm_chain_stamps(&rivals->ledger, latest, true, &self->retraction, err);
    /* Writes made with other keys, times or fields cannot be compared with the new ones. */
    return rm_fail(err, ROWMILL_EXISTS,
                   "%s has changed since commit %llu loaded it into the same columns, with other "
                   "options; give those options again, --replace to retract that load, or --force "
                   "if its records are all new",
                   self->files[index].content.source->name, (unsigned long long)entry->commit);
}

/* Events that a rival has since followed with others are no longer the last from their path. */
static rowmill_status settle_displaced(rm_repeats *self, size_t index, const rm_ledger_entry *rival,
                                       rowmill_error *err)
{
    const ptrdiff_t end = self->displaced[index];

    if (!rival || rival->commit < self->ledger.entries[end].commit)
        return rm_chain_stamps(&self->ledger, end, true, &self->retraction, err);
    if (!self->job->force)
        RM_PUSH(self->forerunners, self->forerunner_count, self->ledger.arena,
                ((rm_forerunner){index, end}));
    return ROWMILL_OK;
}

rowmill_status rm_settle_rivals(rm_repeats *self, const rm_notes *notes,
                                const rm_mappings *mappings, rowmill_error *err)
{
    const size_t count = rm_input_file_count(self->input);
    rm_arena *arena = self->ledger.arena;
    rm_repeats rivals = *self;
    ptrdiff_t *latest;

    if (!self->job->replace && (mappings->rival_count == 0 || self->job->force))
        return ROWMILL_OK;
    rivals.is_snapshot &= !mappings->rivals_have_times;
    RM_TRY(rm_ledger_open(notes, mappings->rivals, mappings->rival_count, 0, arena, &rivals.ledger,
                          err));
    self->rivals = rivals.ledger;
    RM_TRY(hash_candidates(&rivals, arena, err));
    /* Before any retraction, which would bring an earlier content of the path to the fore. */
    RM_NEW(latest, arena, count);
    for (size_t f = 0; f < count; f++)
        latest[f] = self->paths[f] ? chain_at(&rivals, self->paths[f], -1) : -1;
    for (size_t f = 0; f < count && !self->job->force; f++)
        if (self->paths[f])
            RM_TRY(settle_rival_content(self, &rivals, f, err));
    for (size_t f = 0; f < count; f++) {
        if (latest[f] >= 0)
            RM_TRY(settle_rival_path(self, &rivals, f, latest[f], err));
        if (self->displaced[f] >= 0)
            RM_TRY(settle_displaced(self, f,
                                    latest[f] < 0 ? NULL : &rivals.ledger.entries[latest[f]], err));
    }
    return ROWMILL_OK;
}
