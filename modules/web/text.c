#include "text.h"

void web_append_character(rowmill_buffer *text, uint32_t character)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

    rowmill_append_byte(text, (char)(leads[more] | character >> 6 * more));
    while (more--)
        rowmill_append_byte(text, (char)(0x80 | (character >> 6 * more & 0x3f)));
}

void web_append_encoded(rowmill_buffer *text, unsigned char byte)
{
    static const char digits[] = "0123456789ABCDEF";

    rowmill_append(text, (rowmill_bytes){(char[]){'%', digits[byte >> 4], digits[byte & 15]}, 3});
}
