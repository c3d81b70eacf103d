#include "fs/shared_pages.h"

#include <pthread.h>
#include <stdlib.h>

#define PAGES 256

static struct {
    pthread_mutex_t mutex;
    uint64_t keys[PAGES];
    char *bytes[PAGES];
    size_t added;
} pages = {.mutex = PTHREAD_MUTEX_INITIALIZER};

bool rm_page_copy(const rm_version *version, uint64_t offset, char *to, size_t size)
{
    const uint64_t within = offset % RM_PAGE_SIZE,
                   key = rm_key_of_stretch(version, offset - within);
    size_t p = 0;

    pthread_mutex_lock(&pages.mutex);
    while (p < PAGES && (pages.keys[p] != key || !pages.bytes[p]))
        p++;
    if (p < PAGES)
        memcpy(to, pages.bytes[p] + within, size);
    pthread_mutex_unlock(&pages.mutex);
    return p < PAGES;
}

void rm_page_keep(const rm_version *version, uint64_t start, char *bytes)
{
    pthread_mutex_lock(&pages.mutex);
    const size_t p = pages.added++ % PAGES;
    free(pages.bytes[p]);
    pages.keys[p] = rm_key_of_stretch(version, start);
    pages.bytes[p] = bytes;
    pthread_mutex_unlock(&pages.mutex);
}
