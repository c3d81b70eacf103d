/* Stretches of remote files, of 8 MiB each, that all threads of the process share. A request costs
 * as much as megabytes do, so a block that is read piecemeal is fetched whole. */
#ifndef RM_FS_SHARED_BLOCKS_H
#define RM_FS_SHARED_BLOCKS_H

#include "fs/storage.h"

/* One open file's use of them. One thread at a time may use it. */
typedef struct rm_block_user {
    const rm_location *at;
    const rm_version *version;
    struct rm_shared_block *block; /* the latest that it read, which is not given up meanwhile */
} rm_block_user;

void rm_blocks_join(rm_block_user *user, const rm_location *at, const rm_version *version);
void rm_blocks_leave(rm_block_user *user);
/* Whether some are of this path, in any version. */
bool rm_blocks_are_of(const rm_location *at);
/* The bytes from `offset`, which is within the file, to the end of their block; they last until the
 * user's next call. None means that the caller should make a request of its own. */
rowmill_status rm_blocks_read(rm_block_user *user, uint64_t offset, size_t wanted,
                              rowmill_bytes *out, rowmill_error *err);

#endif
