/* Notes: what jobs keep with a table beside its cells, such as the import ledger. They are part of
 * each snapshot, so a rollback rewinds them, but only those who want them read them.
 *
 * A snapshot has a few pages of notes. A commit adds a page with what it changes, or now and then
 * replaces all pages by one. */
#ifndef RM_STORE_NOTES_H
#define RM_STORE_NOTES_H

#include "store/table.h"

typedef enum rm_note_kind { RM_NOTE_IMPORT, RM_NOTE_STAGING, RM_NOTE_PRODUCER } rm_note_kind;

typedef struct rm_stored_note {
    rm_note_kind kind;
    uint64_t id;
    uint64_t commit;     /* that last wrote it; 0 in a change, for the commit to come */
    rowmill_bytes value; /* in a change, empty to remove the note */
} rm_stored_note;

typedef struct rm_notes {
    rm_stored_note *items; /* made by RM_PUSH; the latest written come last */
    size_t count;
} rm_notes;

/* Reads the pages from `first_page` on. From page 0, removed and outdated notes are left out. */
rowmill_status rm_notes_read(const rm_table *table, const rm_snapshot *snapshot, size_t first_page,
                             rm_arena *arena, rm_notes *out, rowmill_error *err);
/* The page for a commit on `base`, which may be NULL. *whole says that it replaces the others. */
rowmill_status rm_notes_page(const rm_table *table, const rm_snapshot *base,
                             const rm_notes *changes, rm_buffer *page, bool *whole,
                             rowmill_error *err);

#endif
