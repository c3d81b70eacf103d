/* Works out a page's character encoding, and gives its text in UTF-8. */
#ifndef RM_MODULES_WEB_CHARSETS_H
#define RM_MODULES_WEB_CHARSETS_H

#include "text.h"

#include <iconv.h>

#define WEB_REPLACEMENT 0xfffd

typedef struct web_charset {
    char name[40];
} web_charset;

/* A zeroed one is ready. */
typedef struct web_decoder {
    rowmill_buffer text;
    web_charset charset; /* of the converter; empty while there is none */
    iconv_t converter;
} web_decoder;

/* It goes by a byte order mark, the HTTP header, a <meta> tag, and then the bytes. The result is
 * the body itself, or lasts until the next call. */
rowmill_bytes web_decode(web_decoder *decoder, const rowmill_resource *page);
void web_decoder_free(web_decoder *decoder);
uint32_t web_from_windows_1252(unsigned char byte);

#endif
