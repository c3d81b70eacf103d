/* Resolves links much as a browser does, and takes addresses apart. */
#ifndef RM_MODULES_WEB_URLS_H
#define RM_MODULES_WEB_URLS_H

#include "text.h"

/* Makes *out the link's absolute address, without its fragment. False if that is not of http, https
 * or ftp. `link` is changed in place. */
bool web_resolve(rowmill_bytes base, rowmill_buffer *link, rowmill_buffer *out);
/* Whether it can be an IRI. */
bool web_has_scheme(rowmill_bytes url);
/* Appends the host, in lower case and without `www.`. That of a `dns:` address is the name. */
void web_put_domain(rowmill_buffer *out, rowmill_bytes url);
/* As the Archives Unleashed Toolkit has it: HTML, by type or by name, with the status 200. */
bool web_is_valid_page(const rowmill_resource *resource);

#endif
