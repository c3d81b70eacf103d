/* Where S3 is and who we are, from the AWS_* variables and the two profile files. */
#ifndef RM_FS_AWS_SETTINGS_H
#define RM_FS_AWS_SETTINGS_H

#include "base/arena.h"
#include "base/buffer.h"

/* All but the region may be NULL. Without keys, requests go unsigned. */
typedef struct rm_aws_settings {
    const char *key_id, *secret, *token;
    const char *region, *endpoint, *ca_bundle;
} rm_aws_settings;

/* No message shows a value. */
rowmill_status rm_aws_settings_load(rm_arena *arena, rm_aws_settings *out, rowmill_error *err);
/* Whether this process has done so, and thus has had to do with S3. */
bool rm_aws_is_in_use(void);
/* With a slash at its end. */
void rm_put_bucket_url(rm_buffer *out, const rm_aws_settings *settings, const char *bucket);

#endif
