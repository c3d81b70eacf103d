/* Carries rows from one stage to the next, by partition. They wait in memory, and on disk once the
 * budget is used up. Column 0 is the key, as in data/sort.h. */
#ifndef RM_ENGINE_SHUFFLE_H
#define RM_ENGINE_SHUFFLE_H

#include "cluster/stage.h"
#include "engine/partition.h"

typedef struct rm_shuffle rm_shuffle;

/* `types` and what the partitioner points to must outlive the shuffle. It holds at most `memory`
 * bytes. Close *out even after a failure. */
rowmill_status rm_shuffle_open(rm_runtime *runtime, const rm_type *types, uint32_t width,
                               const rm_partitioner *partitioner, size_t memory, rm_shuffle **out,
                               rowmill_error *err);
/* A zeroed vector stands for a column of zeros, and may come out as either. */
rowmill_status rm_shuffle_add(rm_shuffle *shuffle, unsigned worker, const rm_batch *rows,
                              rowmill_error *err);

/* For a shuffle by hash: the same with the rows' own hashes, which it turns into partitions. */
rowmill_status rm_shuffle_add_hashed(rm_shuffle *shuffle, unsigned worker, const rm_batch *rows,
                                     uint32_t *hashes, rowmill_error *err);

/* For one whose rows may have their keys elsewhere: brings those into column 0. */
typedef rowmill_status (*rm_rekey_fn)(void *context, rm_batch *rows, rm_arena *arena,
                                      rowmill_error *err);
/* Its reader then takes rows in any order and amount: `key_goes_on` only says that more follow
 * which may have the same keys. Those of a partition that is too large go through `rekey` to be
 * divided. */
void rm_shuffle_stream(rm_shuffle *shuffle, rm_rekey_fn rekey, void *context);

/* Says which task the worker's next rows come from. A shuffle that is told this hands out rows in
 * the order of their tasks, and within each as they were added. */
void rm_shuffle_set_task(rm_shuffle *shuffle, unsigned worker, uint32_t task);

size_t rm_shuffle_partitions(const rm_shuffle *shuffle);
uint64_t rm_shuffle_rows(const rm_shuffle *shuffle, size_t partition);

/* Gets some of a partition's rows, unsorted, and an arena for use until it returns. With
 * `key_goes_on` they all have one key, and so do those of the next call. */
typedef rowmill_status (*rm_portion_fn)(void *context, const rm_batch *rows, bool key_goes_on,
                                        rm_arena *scratch, rowmill_error *err);

/* After the last addition: calls `fn` once, or for a partition too large for a thread's memory
 * several times, each with rows that sort after those before. */
rowmill_status rm_shuffle_read(rm_shuffle *shuffle, size_t partition, unsigned worker,
                               rm_portion_fn fn, void *context, rowmill_error *err);
/* The same for each partition of one of several equal parts, in order. They are gone afterwards. */
rowmill_status rm_shuffle_read_part(rm_shuffle *shuffle, size_t part, size_t parts, unsigned worker,
                                    rm_portion_fn fn, void *context, rowmill_error *err);
/* From within `fn`, where the key goes on: takes the rows that the next call would have got, or
 * none at the key's end. The earlier rows and all else in the arena are gone. */
rowmill_status rm_shuffle_read_on(rm_shuffle *shuffle, unsigned worker, rm_batch *rows,
                                  rowmill_error *err);

/* For the stages that add to it. */
rm_party rm_shuffle_as_sink(rm_shuffle *shuffle);
/* Makes it the input of a stage, whose task t of T reads the partitions from t * P / T on. */
void rm_stage_reads(rm_stage *stage, rm_shuffle *shuffle);
/* For an executor of RM_JOINING_STAGE, which needs nothing of the job but its parcels. */
#define RM_JOINING_STAGE "joining parcels"
rowmill_status rm_execute_joining(rm_runtime *runtime, rowmill_error *err);

/* Accepts NULL. */
void rm_shuffle_close(rm_shuffle *shuffle);

#endif
