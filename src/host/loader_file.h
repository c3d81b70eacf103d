/* Loads one module: a C file or a shared object. */
#ifndef RM_HOST_LOADER_FILE_H
#define RM_HOST_LOADER_FILE_H

#include "host/hosting.h"

#define RM_MODULE_SYMBOL "rowmill_module_entry"

typedef struct rm_module {
    const rowmill_part *parts; /* in the hosting's arena, and as long as this release has them */
    size_t count;
    uint64_t code_hash;
} rm_module;

bool rm_is_c_file(const char *path);
/* `bytes` are those of the file at `path`, or have no data if that has yet to be read. An executor
 * loads what the coordinator made of it. */
rowmill_status rm_load_module(rm_hosting *hosting, const char *path, rowmill_bytes bytes,
                              rm_module *out, rowmill_error *err);

#endif
