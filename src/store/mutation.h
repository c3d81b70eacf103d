/* Puts, increments, deletes and checks, applied together as one commit. */
#ifndef RM_STORE_MUTATION_H
#define RM_STORE_MUTATION_H

#include "store/schemas.h"
#include "store/table.h"

#include <rowmill/write.h>

#define RM_MUTATIONS_LIMIT ((size_t)1 << 20)
#define RM_VALUE_LIMIT (256 * RM_MIB)

/* The kinds are those of the public API. */
typedef struct rm_mutation {
    rowmill_write_kind kind;
    rowmill_bytes entity; /* padded */
    const char *column;
    rm_offer_form form;
    rm_value value;
    int64_t timestamp;
    const char *schema;
    int64_t *total;
} rm_mutation;

typedef struct rm_mutation_batch {
    uint64_t table_id; /* of the snapshot whose key format encoded the entities */
    const rm_mutation *items;
    size_t count;
    /* Set by rm_mutate. */
    bool applied;
    /* 0 if nothing was written. After a failure it is set if the commit is or may be visible. */
    uint64_t commit;
} rm_mutation_batch;

/* Finds the columns and encodes the values as a commit would, to report faults early. */
rowmill_status rm_check_mutations(const rm_snapshot *snapshot, const rm_mutation *items,
                                  size_t count, rm_arena *scratch, rowmill_error *err);
rowmill_status rm_mutate(rm_table *table, rm_mutation_batch *batch, rowmill_error *err);

#endif
