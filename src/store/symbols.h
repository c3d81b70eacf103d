/* Compresses short strings with a table of up to 255 symbols of 1 to 8 bytes, each written as one
 * byte. The idea is that of FSST (Boncz, Neumann and Leis, 2020). Here every string ends in
 * RM_STRING_END, which may be the last byte of a symbol, so no lengths are stored and any string
 * can be decoded without those before it. */
#ifndef RM_STORE_SYMBOLS_H
#define RM_STORE_SYMBOLS_H

#include "base/arena.h"
#include "base/buffer.h"

/* UTF-8 never holds this byte. Strings that do are stored another way. */
#define RM_STRING_END 0xff
/* The code that says: the next byte stands for itself. */
#define RM_ESCAPE_CODE 255
#define RM_ENDS_STRING 16

/* A table as it is stored, and as decoding uses it. */
typedef struct rm_symbols {
    unsigned count;
    const char *words;    /* 8 bytes a symbol, padded with zeros */
    const uint8_t *steps; /* a symbol's length without the end mark, plus RM_ENDS_STRING with one */
} rm_symbols;

static inline rm_symbols rm_symbols_at(const char *stored, unsigned count)
{
    return (rm_symbols){count, stored, (const uint8_t *)stored + 8 * (size_t)count};
}

static inline rowmill_bytes rm_symbols_bytes(const rm_symbols *symbols)
{
    return rm_bytes(symbols->words, 9 * (size_t)symbols->count);
}

/* What an encoder keeps of a column between blocks. */
typedef struct rm_symbol_table {
    unsigned count;
    uint64_t words[256];
    uint8_t lengths[256];
} rm_symbol_table;

/* Strings laid end to end, each followed by RM_STRING_END, in padded memory. */
typedef struct rm_stream {
    const char *text;
    const uint32_t *starts; /* of every RM_STREAM_GROUP-th string, and then the stream's size */
    size_t groups;
} rm_stream;

#define RM_STREAM_GROUP 16

rowmill_status rm_symbols_train(const rm_stream *stream, rm_arena *arena, rm_symbol_table *table,
                                rowmill_error *err);
/* Sets *codes, and each of the `groups + 1` offsets to where that group's codes start. */
rowmill_status rm_symbols_encode(const rm_symbol_table *table, const rm_stream *stream,
                                 rm_arena *arena, rowmill_bytes *codes, uint32_t *offsets,
                                 rowmill_error *err);

void rm_put_symbols(rm_buffer *out, const rm_symbol_table *table);
rm_symbols rm_get_symbols(rm_parser *in);
/* The codes after the first `count` strings; none if there are fewer. */
rowmill_bytes rm_symbols_skip(const rm_symbols *symbols, rowmill_bytes codes, size_t count);
/* Decodes until `count` strings have ended, writing where each ends. `out` is padded and has room
 * for `capacity` bytes. False if the codes run out first, or do not fit. */
bool rm_symbols_decode(const rm_symbols *symbols, rowmill_bytes codes, size_t count, char *out,
                       size_t capacity, uint32_t *ends);
/* Lists those of the first `count` strings that may equal `text`, and returns their number. */
uint32_t rm_symbols_search(const rm_symbols *symbols, rowmill_bytes codes, uint32_t count,
                           rowmill_bytes text, uint32_t *found);

#endif
