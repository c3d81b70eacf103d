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
    /* Of the header and the start of the first record: the same for all states of a growing file.
     */
    uint64_t anchor;
} rm_fingerprint;

/* Reads the files, whose `content` is set, in parallel. */
rowmill_status rm_take_fingerprints(rm_runtime *runtime, rm_fingerprint *files, size_t count,
                                    rm_arena *arena, rowmill_error *err);
/* For an offset up to the content's end. *at_record_end says whether a record could end there. */
rowmill_status rm_digest_at(rm_env *env, const rm_fingerprint *file, uint64_t offset,
                            rm_digest *out, bool *at_record_end, rowmill_error *err);

#endif
