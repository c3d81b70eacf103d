#include "jobs/ledger.h"

#include "base/hash.h"

typedef struct rm_ledger_index index_table;

static rowmill_status make_index(index_table *index, size_t count, rm_arena *arena,
                                 rowmill_error *err)
{
    index->mask = ((size_t)2 << rm_bit_width(count)) - 1;
    RM_NEW(index->keys, arena, index->mask + 1);
    RM_NEW(index->values, arena, index->mask + 1);
    memset(index->values, 0xff, (index->mask + 1) * sizeof *index->values);
    return ROWMILL_OK;
}

/* The keys are hashes already. */
static ptrdiff_t *slot_of(const index_table *index, uint64_t key)
{
    size_t at = key & index->mask;

    while (index->values[at] >= 0 && index->keys[at] != key)
        at = (at + 1) & index->mask;
    index->keys[at] = key;
    return &index->values[at];
}

static ptrdiff_t exchange(const index_table *index, uint64_t key, ptrdiff_t value)
{
    ptrdiff_t *slot = slot_of(index, key);
    const ptrdiff_t before = *slot;

    *slot = value;
    return before;
}

void rm_ledger_add(rm_ledger *ledger, rm_ledger_entry entry)
{
    const ptrdiff_t at = (ptrdiff_t)ledger->count++;

    entry.same_anchor = exchange(&ledger->anchors, entry.anchor, at);
    entry.same_path = exchange(&ledger->paths, rm_checksum(rm_text(entry.path)), at);
    entry.in_chain = exchange(&ledger->chains, entry.chain, at);
    entry.first = entry.in_chain < 0 ? at : ledger->entries[entry.in_chain].first;
    ledger->entries[at] = entry;
    ledger->entries[entry.first].last = at;
}

ptrdiff_t rm_ledger_by_anchor(const rm_ledger *ledger, uint64_t anchor)
{
    return *slot_of(&ledger->anchors, anchor);
}

ptrdiff_t rm_ledger_by_path(const rm_ledger *ledger, const char *path)
{
    return *slot_of(&ledger->paths, rm_checksum(rm_text(path)));
}

bool rm_describes_mapping(const rm_stored_note *note)
{
    return note->kind == RM_NOTE_IMPORT && note->value.size >= 8 &&
           rm_load64(note->value.data) == RM_NO_CHAIN;
}

static bool is_entry(const rm_stored_note *note)
{
    return note->kind == RM_NOTE_IMPORT && !rm_describes_mapping(note);
}

rowmill_status rm_malformed_ledger(rowmill_error *err)
{
    return rm_fail(err, ROWMILL_CORRUPT, "the table's list of imported files is malformed");
}

static rowmill_status entry_of(const rm_stored_note *note, rm_arena *arena, rm_ledger_entry *out,
                               rowmill_error *err)
{
    rm_parser in = rm_parser_of(note->value);

    *out = (rm_ledger_entry){.id = note->id, .commit = note->commit, .chain = rm_get_u64(&in)};
    out->mapping = rm_get_u64(&in);
    out->anchor = rm_get_u64(&in);
    out->length = rm_get_varint(&in);
    out->digest.hash = rm_get_u64(&in);
    out->source = (uint32_t)rm_get_bounded(&in, RM_PRODUCER_SOURCE);
    out->info.size = rm_get_varint(&in);
    out->info.identity = rm_get_u64(&in);
    out->info.changed_ns = (int64_t)rm_get_u64(&in);
    RM_NEED(out->path = rm_arena_copy(arena, rm_get_sized(&in)));
    return in.failed ? rm_malformed_ledger(err) : ROWMILL_OK;
}

static void put_entry(rm_buffer *out, const rm_ledger_entry *entry)
{
    rm_put_u64(out, entry->chain);
    rm_put_u64(out, entry->mapping);
    rm_put_u64(out, entry->anchor);
    rm_put_varint(out, entry->length);
    rm_put_u64(out, entry->digest.hash);
    rm_put_varint(out, entry->source);
    rm_put_varint(out, entry->info.size);
    rm_put_u64(out, entry->info.identity);
    rm_put_u64(out, (uint64_t)entry->info.changed_ns);
    rm_put_sized(out, rm_text(entry->path));
}

rowmill_status rm_ledger_open(const rm_notes *notes, const uint64_t *mappings, size_t mapping_count,
                              size_t more, rm_arena *arena, rm_ledger *out, rowmill_error *err)
{
    const size_t most = notes->count + more;

    *out = (rm_ledger){.arena = arena};
    RM_NEW(out->entries, arena, most);
    RM_TRY(make_index(&out->anchors, most, arena, err));
    RM_TRY(make_index(&out->paths, most, arena, err));
    RM_TRY(make_index(&out->chains, most, arena, err));
    for (size_t n = 0; n < notes->count; n++) {
        rm_ledger_entry entry;
        if (!is_entry(&notes->items[n]))
            continue;
        RM_TRY(entry_of(&notes->items[n], arena, &entry, err));
        bool wanted = mapping_count == RM_ALL_MAPPINGS;
        for (size_t m = 0; !wanted && m < mapping_count; m++)
            wanted = entry.mapping == mappings[m];
        if (wanted)
            rm_ledger_add(out, entry);
    }
    out->stored = out->count;
    return ROWMILL_OK;
}

rowmill_status rm_chain_stamps(rm_ledger *ledger, ptrdiff_t end, bool retracts,
                               rm_retraction *stamps, rowmill_error *err)
{
    for (ptrdiff_t at = end; at >= 0; at = ledger->entries[at].in_chain) {
        rm_ledger_entry *entry = &ledger->entries[at];
        if (entry->source && entry->commit && !entry->retracted)
            RM_PUSH(stamps->stamps, stamps->count, ledger->arena,
                    rm_stamp(entry->commit, entry->source - 1, RM_ADD));
        entry->retracted |= retracts;
    }
    return ROWMILL_OK;
}

rowmill_status rm_entry_hash(rm_runtime *runtime, rm_ledger_entry *entry, rowmill_error *err)
{
    bool unused;

    if (!entry->unhashed)
        return ROWMILL_OK;
    RM_TRY(rm_finish_fingerprints(runtime, entry->unhashed, 1, NULL, err));
    RM_TRY(
        rm_digest_at(runtime->env, entry->unhashed, entry->length, &entry->digest, &unused, err));
    entry->unhashed = NULL;
    return ROWMILL_OK;
}

static rowmill_status note_of(const rm_ledger_entry *entry, rm_arena *arena, rm_stored_note *out,
                              rowmill_error *err)
{
    rm_buffer bytes = {0};

    if (!entry->retracted)
        put_entry(&bytes, entry);
    *out = (rm_stored_note){
        .kind = RM_NOTE_IMPORT,
        .id = entry->id,
        .value = {bytes.failed ? NULL : rm_arena_copy(arena, rm_buffer_bytes(&bytes)), bytes.size}};
    rm_buffer_free(&bytes);
    RM_NEED(out->value.data);
    return ROWMILL_OK;
}

rowmill_status rm_ledger_changes(rm_runtime *runtime, const rm_ledger *ledger, rm_notes *out,
                                 rowmill_error *err)
{
    for (size_t e = 0; e < ledger->count; e++) {
        rm_stored_note note;

        if (e < ledger->stored && !ledger->entries[e].retracted)
            continue;
        RM_TRY(rm_entry_hash(runtime, &ledger->entries[e], err));
        RM_TRY(note_of(&ledger->entries[e], ledger->arena, &note, err));
        RM_PUSH(out->items, out->count, ledger->arena, note);
    }
    return ROWMILL_OK;
}

bool rm_ledger_clashes(void *context, const rm_notes *landed)
{
    const rm_ledger *ledger = context;
    const ptrdiff_t stored = (ptrdiff_t)ledger->stored;

    for (size_t n = 0; n < landed->count; n++) {
        rowmill_error ignored;
        rm_ledger_entry entry;

        if (!is_entry(&landed->items[n]))
            continue;
        /* A removal is empty, and may have taken what this import builds on. */
        if (entry_of(&landed->items[n], ledger->arena, &entry, &ignored) != ROWMILL_OK)
            return true;
        if (rm_ledger_by_anchor(ledger, entry.anchor) >= stored ||
            rm_ledger_by_path(ledger, entry.path) >= stored)
            return true;
    }
    return false;
}
