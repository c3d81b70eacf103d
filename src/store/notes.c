#include "store/notes.h"

#include "data/dictionary.h"

#define MOST_PAGES 12

static rowmill_status parse_page(rowmill_bytes page, uint64_t commit, rm_arena *arena,
                                 rm_notes *out, rowmill_error *err)
{
    rm_parser in = rm_parser_of(page);

    while (in.at < in.end) {
        rm_stored_note note = {.kind = (rm_note_kind)rm_get_byte(&in)};
        note.id = rm_get_u64(&in);
        note.commit = rm_get_varint(&in);
        note.value = rm_get_sized(&in);
        note.commit = note.commit ? note.commit : commit;
        RM_PUSH(out->items, out->count, arena, note);
    }
    return in.failed ? rm_malformed(err) : ROWMILL_OK;
}

/* Keeps the last note of each id, unless that removes it. */
static rowmill_status drop_outdated(rm_notes *notes, rm_arena *arena, rowmill_error *err)
{
    rm_dictionary ids = {0};
    uint32_t *codes, *lasts;
    size_t kept = 0;
    rm_vector names;
    char *text;

    RM_TRY(rm_vector_new_text(RM_TYPE_BYTES, (uint32_t)notes->count, 8 * notes->count, arena,
                              &names, &text, err));
    RM_NEW(codes, arena, notes->count);
    RM_NEW(lasts, arena, notes->count);
    for (uint32_t n = 0; n < notes->count; n++) {
        rm_store64(text + 8 * (size_t)n, notes->items[n].id);
        names.ends[n] = 8 * (n + 1);
    }
    const rowmill_status status = rm_dictionary_add(&ids, &names, codes, err);
    rm_dictionary_free(&ids);
    RM_TRY(status);
    for (uint32_t n = 0; n < notes->count; n++)
        lasts[codes[n]] = n;
    for (uint32_t n = 0; n < names.count; n++)
        if (lasts[codes[n]] == n && notes->items[n].value.size)
            notes->items[kept++] = notes->items[n];
    notes->count = kept;
    return ROWMILL_OK;
}

rowmill_status rm_notes_read(const rm_table *table, const rm_snapshot *snapshot, size_t first_page,
                             rm_arena *arena, rm_notes *out, rowmill_error *err)
{
    rm_segment_file file = {.env = table->runtime->env, .folder = table->folder.text};
    rowmill_status status = ROWMILL_OK;

    *out = (rm_notes){0};
    for (size_t p = first_page; snapshot && status == ROWMILL_OK && p < snapshot->note_count; p++) {
        const rm_run *run = snapshot->notes[p];
        rowmill_bytes page;
        if ((status = rm_segment_page(&file, run->segments, arena, &page, err)) == ROWMILL_OK)
            status = rm_segment_blame(&file, run->segments,
                                      parse_page(page, run->commit, arena, out, err), err);
    }
    rm_file_close(&file.file);
    return status == ROWMILL_OK && first_page == 0 ? drop_outdated(out, arena, err) : status;
}

static rowmill_status join(const rm_table *table, const rm_snapshot *base, const rm_notes *changes,
                           rm_arena *arena, rm_notes *out, rowmill_error *err)
{
    RM_TRY(rm_notes_read(table, base, 0, arena, out, err));
    for (size_t n = 0; n < changes->count; n++)
        RM_PUSH(out->items, out->count, arena, changes->items[n]);
    return drop_outdated(out, arena, err);
}

rowmill_status rm_notes_page(const rm_table *table, const rm_snapshot *base,
                             const rm_notes *changes, rm_buffer *page, bool *whole,
                             rowmill_error *err)
{
    rm_notes notes = *changes;
    rm_arena arena = {0};

    *whole = base && base->note_count >= MOST_PAGES;
    const rowmill_status status =
        *whole ? join(table, base, changes, &arena, &notes, err) : ROWMILL_OK;
    for (size_t n = 0; status == ROWMILL_OK && n < notes.count; n++) {
        rm_put_byte(page, notes.items[n].kind);
        rm_put_u64(page, notes.items[n].id);
        rm_put_varint(page, notes.items[n].commit);
        rm_put_sized(page, notes.items[n].value);
    }
    rm_arena_free(&arena);
    return status == ROWMILL_OK ? rm_buffer_check(page, err) : status;
}
