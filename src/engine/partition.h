/* Assigns rows to partitions: by ranges of their order, or by a hash of their keys. */
#ifndef RM_ENGINE_PARTITION_H
#define RM_ENGINE_PARTITION_H

#include "cluster/cluster.h"
#include "data/vector.h"

#define RM_PARTITIONS_LIMIT 1024

typedef struct rm_partitioner {
    uint32_t count;
    uint32_t ties; /* as in data/sort.h */
    bool hashed;
    rm_batch splitters;   /* the first row of each range but the first */
    rowmill_bytes prefix; /* that the splitters share */
    uint64_t *words;      /* their 8 bytes after it, padded to a power of eight */
    uint64_t *seconds;    /* and the next 8 */
    uint32_t padded;
    uint64_t *tree; /* every 8^k-th of those, level by level from the top */
} rm_partitioner;

/* Up to `count` ranges that hold equal shares of the sample, and a few more if keys are frequent:
 * where there are no ties, such a key gets a range to itself. The result lives in `arena`. */
rowmill_status rm_partition_by_sample(const rm_batch *sample, uint32_t ties, size_t count,
                                      rm_arena *arena, rm_partitioner *out, rowmill_error *err);

/* Gives executors the coordinator's ranges. */
rowmill_status rm_agree_on_ranges(const rm_runtime *runtime, const char *name, rm_partitioner *self,
                                  rm_arena *arena, rowmill_error *err);

static inline rm_partitioner rm_partition_by_hash(size_t count)
{
    return (rm_partitioner){.count = (uint32_t)rm_clamp(count, 1, RM_PARTITIONS_LIMIT),
                            .hashed = true};
}

/* Turns hashes into partitions. */
void rm_partition_hashes(const rm_partitioner *self, size_t count, uint32_t *hashes);
/* `columns[0]` has no codes. */

void rm_partition_rows(const rm_partitioner *self, const rm_vector *columns, uint32_t *partitions);
/* Whether all rows of the partition must have the same key. */
bool rm_partition_is_one_key(const rm_partitioner *self, size_t partition);

#endif
