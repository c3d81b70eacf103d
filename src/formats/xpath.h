/* The wanted names that are XPath 1.0 expressions, evaluated above each XML record. A name in one
 * matches as it is written, prefix and all. */
#ifndef RM_FORMATS_XPATH_H
#define RM_FORMATS_XPATH_H

#include "formats/xml_tree.h"

/* A zeroed one is closed. */
typedef struct rm_xpaths {
    struct rm_xpath *items;
    size_t count;
    struct _xmlXPathContext *context; /* if any needs libxml2, which is loaded on first use */
} rm_xpaths;

/* With `bare_name`, that name by itself is an expression too. ROWMILL_INVALID: one does not parse.
 * Close *self even after a failure. */
rowmill_status rm_xpaths_open(rm_xpaths *self, const rm_collector *collector, const char *bare_name,
                              rowmill_error *err);
/* Sets each one's field to its string value: null if that is empty, absent if no node matches. */
rowmill_status rm_xpaths_collect(const rm_xpaths *self, const rm_xml_tree *tree,
                                 rm_collector *collector, rowmill_error *err);
void rm_xpaths_close(rm_xpaths *self);

#endif
