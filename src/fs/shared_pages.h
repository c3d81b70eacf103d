/* The latest small reads of remote files. A job looks at the start of each split several times: to
 * find its first record, for samples, and for a fingerprint. Any thread may call these. */
#ifndef RM_FS_SHARED_PAGES_H
#define RM_FS_SHARED_PAGES_H

#include "fs/storage.h"

#define RM_PAGE_SIZE (64 * RM_KIB)

/* Copies bytes that lie within one page. False if that page is not kept. */
bool rm_page_copy(const rm_version *version, uint64_t offset, char *to, size_t size);
/* Takes over `bytes`, which are from malloc. */
void rm_page_keep(const rm_version *version, uint64_t start, char *bytes);

#endif
