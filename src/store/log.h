/* The commit log: numbered records, each of which appears whole or not at all. A checkpoint lists
 * the whole table; the records after it list what they add. docs/file-format.md gives the bytes. */
#ifndef RM_STORE_LOG_H
#define RM_STORE_LOG_H

#include "store/layout.h"
#include "store/segment.h"

#define RM_LOG_MAGIC "RMLOG\n"
/* A reader opens at most this many records. */
#define RM_LONGEST_CHAIN 32

/* What a record says of itself and of the table after it. */
typedef struct rm_position {
    uint64_t table_id;   /* tells a table from a dropped one of the same name */
    uint64_t sequence;   /* of the record; compaction adds records but no commits */
    uint64_t checkpoint; /* the sequence that the record builds on, or its own */
    uint64_t commit;
    int64_t time;         /* of the commit; it never falls */
    uint64_t next_row;    /* the key of the next record that is imported without one */
    uint64_t last_delete; /* the latest commit that deleted anything */
    /* Deletes up to this commit may have been applied and forgotten, or undone by a rollback. */
    uint64_t settled;
} rm_position;

/* A zeroed record is empty. */
typedef struct rm_record {
    rm_position position;
    char operation[256]; /* for people, such as "import users.csv" */
    uint64_t writes;
    rm_layout *layout; /* in a checkpoint, and where it changed */
    rm_run **runs;     /* oldest first; from malloc */
    size_t run_count;
    bool has_notes; /* always in a checkpoint; else the pages of notes are as they were */
    rm_run **notes; /* all pages, each a run of one segment; from malloc */
    size_t note_count;
    bool restores; /* not stored: its segments are those of an older snapshot, found to be alive */
} rm_record;

rm_path rm_record_path(const char *folder, uint64_t sequence);
rm_path rm_lock_path(const char *folder, uint64_t writer);
/* The file whose lock a clean-up holds. */
rm_path rm_clean_up_path(const char *folder);
/* Waits for any clean-up, and keeps others off until `lock` is closed. */
rowmill_status rm_hold_off_clean_up(rm_env *env, const char *folder, rm_file *lock,
                                    rowmill_error *err);
/* Creates a new file, and its folder if that is missing. */
rowmill_status rm_create_in_folder(rm_env *env, const char *path, rm_file *file,
                                   rowmill_error *err);

/* ROWMILL_NOT_FOUND if there is no such record. Free *out even after a failure. */
rowmill_status rm_record_read(rm_env *env, const char *folder, uint64_t sequence, rm_record *out,
                              rowmill_error *err);
/* Zeroed if the record cannot be read. */
rm_position rm_record_position(rm_env *env, const char *folder, uint64_t sequence);
void rm_record_free(rm_record *record);
void rm_put_record(rm_buffer *out, const rm_record *record);

/* What a remote table's drop leaves in place of its next record, so that no number is used twice.
 * Reading it as a record gives ROWMILL_CONFLICT. */
#define RM_TOMBSTONE "This table was dropped.\n"

/* The sequences of the records in a folder, rising. */
typedef struct rm_log_files {
    uint64_t *live, *dropped; /* after the latest tombstone, and before it */
    size_t live_count, dropped_count;
    uint64_t tombstone; /* 0 if there is none */
} rm_log_files;

/* A missing folder has none. */
rowmill_status rm_log_survey(rm_env *env, const char *folder, rm_arena *arena, rm_listing *listing,
                             rm_log_files *out, rowmill_error *err);
/* Only the live ones. */
rowmill_status rm_log_list(rm_env *env, const char *folder, rm_arena *arena, uint64_t **sequences,
                           size_t *count, rowmill_error *err);
/* The record that the log should start with, given those that are listed. An interrupted clean-up
 * leaves some whose checkpoint it has removed, but none later than the time `horizon`. */
uint64_t rm_log_start(rm_env *env, const char *folder, const uint64_t *sequences, size_t count,
                      int64_t horizon);

/* The hint names a recent checkpoint, to spare readers a listing. It may be stale, damaged or
 * missing (0), so neither function can fail. Remote tables have none. */
uint64_t rm_hint_read(rm_env *env, const char *folder);
void rm_hint_write(rm_env *env, const char *folder, uint64_t sequence);

#endif
