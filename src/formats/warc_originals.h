/* Finds the capture that a revisit stands for, among all the archives of an input. They are indexed
 * when the first revisit's body is asked for, by the threads that are waiting for one. */
#ifndef RM_FORMATS_WARC_ORIGINALS_H
#define RM_FORMATS_WARC_ORIGINALS_H

#include "formats/warc_record.h"

typedef struct rm_warc_originals rm_warc_originals;

rowmill_status rm_warc_originals_new(rm_arena *arena, rm_warc_originals **out, rowmill_error *err);
/* Reads the original with `stream`, which is not the revisit's. `is_missing` says if there is
 * none. */
rowmill_status rm_warc_read_original(const rm_format_worker *worker, rm_warc_stream *stream,
                                     const rm_warc_head *revisit, rm_warc_record *out,
                                     rowmill_error *err);

#endif
