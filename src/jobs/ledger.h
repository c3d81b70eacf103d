/* The import ledger: what was loaded from which file, and so what an import still has to load.
 *
 * An entry is one state of a file's content. The states of a file that grew or moved form a chain,
 * which is where its last entry says. A note of no chain describes a mapping: see
 * jobs/mappings.h. */
#ifndef RM_JOBS_LEDGER_H
#define RM_JOBS_LEDGER_H

#include "jobs/fingerprint.h"
#include "store/notes.h"
#include "store/retraction.h"

#define RM_NO_CHAIN 0
#define RM_ALL_MAPPINGS SIZE_MAX

typedef struct rm_ledger_entry {
    uint64_t id, chain, mapping;
    const char *path;
    uint64_t anchor, length;
    rm_digest digest;
    rm_file_info info; /* of the file when it was read */
    uint64_t commit;   /* 0 if it is yet to be committed */
    uint32_t source;   /* of the writes that it added, plus 1; 0 if it added none */

    /* Indices that the ledger sets; -1 for none. */
    ptrdiff_t same_anchor, same_path, in_chain; /* the entry before it */
    ptrdiff_t last;                             /* of its chain; only in the chain's first */
    ptrdiff_t first;
    bool retracted;
    const rm_fingerprint *unhashed; /* the file of a new entry whose `digest` is yet to be set */
} rm_ledger_entry;

/* The entries of some mappings, oldest first. */
typedef struct rm_ledger {
    rm_arena *arena;
    rm_ledger_entry *entries;
    size_t count, stored; /* those from `stored` on are new */
    struct rm_ledger_index {
        uint64_t *keys;
        ptrdiff_t *values;
        size_t mask;
    } anchors, paths, chains;
} rm_ledger;

bool rm_describes_mapping(const rm_stored_note *note);
rowmill_status rm_malformed_ledger(rowmill_error *err);

/* With room for `more` entries. A `mapping_count` of RM_ALL_MAPPINGS takes those of all. */
rowmill_status rm_ledger_open(const rm_notes *notes, const uint64_t *mappings, size_t mapping_count,
                              size_t more, rm_arena *arena, rm_ledger *out, rowmill_error *err);
void rm_ledger_add(rm_ledger *ledger, rm_ledger_entry entry);
/* The latest entry with this anchor, or that was read from this path; -1 if there is none. */
ptrdiff_t rm_ledger_by_anchor(const rm_ledger *ledger, uint64_t anchor);
ptrdiff_t rm_ledger_by_path(const rm_ledger *ledger, const char *path);

static inline ptrdiff_t rm_chain_end(const rm_ledger *ledger, ptrdiff_t entry)
{
    return ledger->entries[ledger->entries[entry].first].last;
}

/* Adds the stamps of a chain's writes, unsorted. With `retracts`, its entries are to go too. */
rowmill_status rm_chain_stamps(rm_ledger *ledger, ptrdiff_t end, bool retracts,
                               rm_retraction *stamps, rowmill_error *err);
/* Sets the digest of a new entry, if it lacks that. */
rowmill_status rm_entry_hash(rm_runtime *runtime, rm_ledger_entry *entry, rowmill_error *err);
/* Appends the notes that add the new entries and remove the retracted ones. */
rowmill_status rm_ledger_changes(rm_runtime *runtime, const rm_ledger *ledger, rm_notes *out,
                                 rowmill_error *err);
/* Whether any of the notes could be about the same file or content as one of the new entries of the
 * rm_ledger `context`, under any mapping. */
bool rm_ledger_clashes(void *context, const rm_notes *landed);

#endif
