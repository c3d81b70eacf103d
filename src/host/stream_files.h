/* The files that a shell command names, such as its script. */
#ifndef RM_HOST_STREAM_FILES_H
#define RM_HOST_STREAM_FILES_H

#include "base/runtime.h"
#include "fs/file.h"

/* Mixes in their contents, so that an incremental run notices a change. */
uint64_t rm_hash_named_files(uint64_t hash, const char *command);
/* Ships those under the current folder. An executor that does not have the same in its own gets
 * the *folder of the copies to run the command in; otherwise that is left alone. */
rowmill_status rm_share_named_files(const rm_runtime *runtime, const char *command, rm_path *folder,
                                    rowmill_error *err);

#endif
