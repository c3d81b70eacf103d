/* What the modules that read pages share. */
#ifndef RM_MODULES_WEB_PAGES_H
#define RM_MODULES_WEB_PAGES_H

#include "charsets.h"
#include "html.h"

#define WEB_PAGE_FIELDS                                                                          \
    (ROWMILL_CONTENT | ROWMILL_RESOURCE_TYPE | ROWMILL_RESOURCE_STATUS | ROWMILL_RESOURCE_MIME | \
     ROWMILL_RESOURCE_HEADERS)
#define WEB_PAGE_TEXTS 6

/* The `state` of such a module, whose `cleanup` is web_free_page. */
typedef struct web_page {
    rowmill_resource resource;
    html_reader reader;
    web_decoder decoder;
    rowmill_buffer texts[WEB_PAGE_TEXTS]; /* for the module; empty at the start of a page */
    int mode;                             /* for the module */
} web_page;

/* Turns to the capture in hand. False if it is no valid page, or cannot be read, which it
 * counts. */
bool web_open_page(rowmill_task *task);
/* Fails the task if any of the texts ran out of memory. */
rowmill_status web_check_page(rowmill_task *task);
rowmill_status web_free_page(rowmill_task *task);

#endif
