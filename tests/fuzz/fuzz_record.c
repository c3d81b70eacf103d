/* Any bytes as a record of the commit log, under a right checksum, with the layout, segments and
 * notes that travel in it. The table is checked, and its import ledger read. */
#include "scratch_home.h"

#include "jobs/ledger.h"
#include "store/check.h"

static rowmill_status read_ledger(rm_table *table, const rm_snapshot *snapshot, rm_arena *arena,
                                  rowmill_error *err)
{
    rm_ledger ledger;
    rm_notes notes;

    RM_TRY(rm_notes_read(table, snapshot, 0, arena, &notes, err));
    return rm_ledger_open(&notes, NULL, RM_ALL_MAPPINGS, 0, arena, &ledger, err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    rm_runtime runtime;
    rm_snapshot *snapshot = NULL;
    rm_buffer record = {0};
    rm_arena arena = {0};
    rowmill_error err;
    rm_table table;

    open_home(&runtime);
    rm_table_open_at(&runtime, runtime.home, &table);
    rm_put_header(&record, RM_LOG_MAGIC);
    rm_put_bytes(&record, rm_bytes((const char *)data, size));
    rm_put_u64(&record, rm_checksum(rm_buffer_bytes(&record)));
    REQUIRE(rm_fs_replace(runtime.env, rm_record_path(runtime.home, 1).text,
                          rm_buffer_bytes(&record), &err) == ROWMILL_OK);
    if (rm_table_snapshot(&table, &snapshot, &err) == ROWMILL_OK) {
        rm_check_table(&table, &err);
        read_ledger(&table, snapshot, &arena, &err);
    }
    rm_snapshot_release(snapshot);
    rm_table_close(&table);
    REQUIRE(rm_fs_remove_tree(runtime.env, runtime.home, &err) == ROWMILL_OK);
    rm_buffer_free(&record);
    rm_arena_free(&arena);
    return 0;
}
