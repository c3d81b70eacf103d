/* Writes a run. It is made in parts that follow each other in key order; threads write different
 * parts at once. Nothing is visible until a commit names the run. */
#ifndef RM_STORE_RUN_WRITER_H
#define RM_STORE_RUN_WRITER_H

#include "cluster/stage.h"
#include "store/layout.h"
#include "store/segment.h"

#define RM_BLOCK_ROWS 32768
#define RM_BLOCK_BYTES (4 * RM_MIB)
/* Writes on top of a base count as few below this share of it. */
#define RM_OVERLAY_SHARE 16

typedef struct rm_run_writer rm_run_writer;

/* The stored keys of a whole block, which a writer can take over without decoding them. */
typedef struct rm_block_keys {
    const rm_block *block;
    rowmill_bytes stored;
} rm_block_keys;

/* How many parts suit a run of this many writes: enough to keep the threads busy, but each is a
 * file. */
static inline size_t rm_run_parts(const rm_runtime *runtime, uint64_t writes)
{
    return rm_clamp(writes / RM_BLOCK_ROWS, 1, RM_MAX(32, 4 * (size_t)rm_job_width(runtime)));
}

/* The batches will hold RM_KEYS to RM_MARKER and then the columns `ids` of `layout`. A timestamp,
 * stamp or marker vector may be zeroed, for: the run's time, stamp 0, and no marker. Workers are
 * numbered below `workers`. `folder` is made if a file is needed. The layout must last until the
 * last part has ended. */
rowmill_status rm_run_writer_open(rm_env *env, const char *folder, const rm_layout *layout,
                                  const uint32_t *ids, uint32_t id_count, size_t parts,
                                  unsigned workers, rm_run_writer **out, rowmill_error *err);

/* Lowers the size up to which the run travels in the log. */
void rm_run_writer_limit_inline(rm_run_writer *writer, size_t size);

/* Adds sorted writes to a part, which one worker writes from start to end. With `order`, the rows
 * are taken in that order. Each call ends a block, so batches should be large. */
rowmill_status rm_run_writer_add(rm_run_writer *writer, unsigned worker, const rm_batch *writes,
                                 const uint32_t *order, rowmill_error *err);
/* Adds one write for each row of a stored block. RM_KEYS of the batch is not used. */
rowmill_status rm_run_writer_add_aligned(rm_run_writer *writer, unsigned worker,
                                         const rm_block_keys *keys, const rm_batch *writes,
                                         rowmill_error *err);
/* Like rm_run_writer_add, for batches of any size: it gathers them until they fill a block. */
rowmill_status rm_run_writer_gather(rm_run_writer *writer, unsigned worker, const rm_batch *writes,
                                    rowmill_error *err);
/* Says which part the worker's writes since its last such call are. */
rowmill_status rm_run_writer_end_part(rm_run_writer *writer, unsigned worker, size_t part,
                                      rowmill_error *err);

/* For a stage whose tasks write parts. */
void rm_stage_writes(rm_stage *stage, const rm_runtime *runtime, rm_run_writer *writer);

/* Makes the segments of a run in another folder the writer's one part. */
rowmill_status rm_run_writer_adopt(rm_run_writer *writer, const char *folder, const rm_run *run,
                                   rowmill_error *err);
/* Writes a page of notes, apart from the run. The caller releases *out. */
rowmill_status rm_run_writer_page(rm_run_writer *writer, rowmill_bytes page, rm_run **out,
                                  rowmill_error *err);

/* Makes the files durable. *out is NULL if nothing was written; else the caller releases it. */
rowmill_status rm_run_writer_finish(rm_run_writer *writer, rm_run **out, rowmill_error *err);

typedef enum rm_outcome {
    RM_NOT_COMMITTED, /* the files are removed */
    RM_COMMITTED,
    RM_MAYBE_COMMITTED /* the next clean-up decides */
} rm_outcome;

/* Until this call, clean-up spares the files. Accepts NULL. */
void rm_run_writer_close(rm_run_writer *writer, rm_outcome outcome);

#endif
