/* Hashes of files' contents, from which that of any start of a file follows cheaply. */
#ifndef RM_JOBS_FINGERPRINT_H
#define RM_JOBS_FINGERPRINT_H

#include "formats/input.h"
#include "formats/source_file.h"

/* Of the bytes before some offset. */
typedef struct rm_digest {
    uint64_t hash, lines;
} rm_digest;

typedef struct rm_fingerprint {
    rm_file_content content;
    rm_digest *blocks;
    bool *is_hashed; /* for each of those */
    /* Of the header and the start of the first record: the same for all states of a growing
     * file. */
    uint64_t anchor;
    size_t number; /* among the files of the job's input, plus 1; or 0 */
} rm_fingerprint;

/* Reads the first block of each file, whose `content` and `number` are set, for its anchor. An
 * executor does not, but it may be given a share of rm_finish_fingerprints here. */
rowmill_status rm_start_fingerprints(rm_runtime *runtime, rm_fingerprint *files, size_t count,
                                     rm_arena *arena, rowmill_error *err);
/* An rm_text_fn for an array of files. It hashes the blocks that lie within text that is being read
 * anyway, which spares a new file a pass of its own. */
void rm_fingerprint_text(void *context, size_t file, uint64_t offset, rowmill_bytes text);
/* For the stage that shows the text; the files end with a zeroed one. */
rm_party rm_fingerprints_as_party(rm_fingerprint *files);
/* Reads what is left, in parallel. `wanted` picks among the files, unless it is NULL. */
rowmill_status rm_finish_fingerprints(rm_runtime *runtime, const rm_fingerprint *files,
                                      size_t count, const bool *wanted, rowmill_error *err);
/* For a finished file, and an offset up to the content's end. *at_record_end says whether a record
 * could end there. */
rowmill_status rm_digest_at(rm_env *env, const rm_fingerprint *file, uint64_t offset,
                            rm_digest *out, bool *at_record_end, rowmill_error *err);

#endif
