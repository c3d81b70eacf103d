/* Signed requests to S3, and the little XML that comes back. */
#ifndef RM_FS_S3_REQUEST_H
#define RM_FS_S3_REQUEST_H

#include "fs/storage.h"

/* Makes a request for `key` in the bucket of `at`. The caller may add headers, and a query whose
 * names are in order and each followed by `=`, as the signature needs. Free it in any case. */
rowmill_status rm_s3_begin(rm_http *call, const char *method, const rm_location *at,
                           const char *key, rowmill_error *err);
/* Fails unless the reply is a success. `call->status` is 0 if none came. */
rowmill_status rm_s3_send(rm_http *call, rowmill_error *err);

/* What the next element of that name holds, as it is written; `data` is NULL if there is none.
 * *rest moves past it. */
rowmill_bytes rm_s3_next_element(rowmill_bytes *rest, const char *name);
/* The text of the first such element; empty if there is none, and NULL when memory runs out. */
char *rm_s3_text(rowmill_bytes xml, const char *name, rm_arena *arena);

uint64_t rm_s3_identity(const rm_location *at, const char *key, const char *etag);

/* The parts of rm_s3 that write. */
rowmill_status rm_s3_put(const rm_location *at, const char *key, rowmill_bytes bytes,
                         rm_upload *upload, rowmill_error *err);
rowmill_status rm_s3_send_part(const rm_location *at, rm_upload *upload, rowmill_bytes part,
                               rowmill_error *err);
rowmill_status rm_s3_take_part(const rm_location *at, rm_upload *upload, const rm_location *from,
                               uint64_t size, rowmill_error *err);
rowmill_status rm_s3_finish(const rm_location *at, rm_upload *upload, rowmill_bytes last,
                            rowmill_error *err);
void rm_s3_abandon(const rm_location *at, rm_upload *upload);
rowmill_status rm_s3_check_exclusive(const rm_location *folder, rowmill_error *err);

#endif
