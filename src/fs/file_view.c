#include "fs/file_view.h"

#include <sys/mman.h>
#include <unistd.h>

static uint64_t page_of(uint64_t offset)
{
    return offset - offset % (uint64_t)getpagesize();
}

rm_file_view rm_file_view_of(const rm_file *file, uint64_t offset, uint64_t end)
{
    rm_file_view view = {.offset = page_of(offset), .size = end + RM_PAD - page_of(offset)};

    return !file->remote && file->env->map &&
                   file->env->map(file->env, file->handle, view.offset, view.size, &view.pages) == 0
               ? view
               : (rm_file_view){0};
}

const char *rm_file_view_bytes(const rm_file_view *view, uint64_t offset, size_t size)
{
    const uint64_t first = page_of(offset), end = offset + size + RM_PAD;

    if (offset < view->offset || end > view->offset + view->size)
        return NULL;
    /* It fails where a touch would raise SIGBUS: past the file's end, or on a bad disk. */
    return madvise(view->pages + (first - view->offset), end - first, MADV_POPULATE_READ) == 0
               ? view->pages + (offset - view->offset)
               : NULL;
}

void rm_file_view_close(rm_file_view *view)
{
    if (view->pages)
        munmap(view->pages, view->size);
    *view = (rm_file_view){0};
}
