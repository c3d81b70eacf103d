#include "base/json_string.h"

/* Whether a word holds a quote, a backslash or a control character. */
RM_INLINE bool needs_escape(uint64_t word)
{
    const uint64_t quotes = word ^ RM_EACH_BYTE('"'), slashes = word ^ RM_EACH_BYTE('\\');

    return ((quotes - RM_EACH_BYTE(1)) | (slashes - RM_EACH_BYTE(1)) | (word - RM_EACH_BYTE(' '))) &
           ~word & RM_EACH_BYTE(0x80);
}

char *rm_format_json_string(char *out, rowmill_bytes text, bool is_bytes)
{
    static const char digits[] = "0123456789abcdef";

    size_t at = 0;

    *out++ = '"';
    /* The last word overlaps the one before. */
    while (!is_bytes && text.size >= 8 && at < text.size) {
        const size_t from = RM_MIN(at, text.size - 8);
        const uint64_t word = rm_load64(text.data + from);
        if (needs_escape(word))
            break;
        rm_store64(out + from, word);
        at = from + 8;
    }
    for (out += at; at < text.size; at++) {
        const unsigned char byte = (unsigned char)text.data[at];
        if (RM_LIKELY(byte >= ' ' && byte != '"' && byte != '\\' && (byte < 0x7f || !is_bytes))) {
            *out++ = (char)byte;
            continue;
        }
        *out++ = '\\';
        if (byte == '"' || byte == '\\') {
            *out++ = (char)byte;
        } else if (byte == '\n' || byte == '\r' || byte == '\t') {
            *out++ = (char)(byte == '\n' ? 'n' : byte == '\r' ? 'r' : 't');
        } else {
            out = stpcpy(out, "u00");
            *out++ = digits[byte >> 4];
            *out++ = digits[byte & 15];
        }
    }
    *out++ = '"';
    return out;
}

void rm_put_json_string(rm_buffer *out, rowmill_bytes text)
{
    char *room = rm_buffer_room(out, rm_json_room(text.size));

    if (room)
        out->size += (size_t)(rm_format_json_string(room, text, false) - room);
}
