/* Part of a file that never changes, seen in the system's cache. For a single look, that costs less
 * than the fresh memory that a read would fill. */
#ifndef RM_FS_FILE_VIEW_H
#define RM_FS_FILE_VIEW_H

#include "fs/file.h"

/* A zeroed one shows nothing. */
typedef struct rm_file_view {
    char *pages;
    uint64_t offset; /* of those, in the file */
    size_t size;
} rm_file_view;

/* It shows nothing unless the file is a local one that can be mapped. It outlasts the open file. */
rm_file_view rm_file_view_of(const rm_file *file, uint64_t offset, uint64_t end);
/* Those bytes of the file, padded. NULL if it cannot show them, and a read then tells why. */
const char *rm_file_view_bytes(const rm_file_view *view, uint64_t offset, size_t size);
void rm_file_view_close(rm_file_view *view);

#endif
