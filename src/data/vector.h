/* Typed columns of values, and batches of them: the form in which all data moves.
 *
 * A vector owns nothing. Its arrays are padded, live in someone's arena, and are not changed once
 * they have been handed on, so the functions here share them freely with their results. */
#ifndef RM_DATA_VECTOR_H
#define RM_DATA_VECTOR_H

#include "base/arena.h"
#include "data/type.h"

typedef struct rm_vector {
    rm_type type;
    uint32_t count;
    /* An rm_state for each row, or NULL if all are present. A row without a value still has a
     * valid filler in the arrays below. RM_TYPE_NULL has states and nothing else. */
    uint8_t *states;
    union {
        int64_t *integers;
        double *reals;
        uint64_t *words;
    };
    /* Entry i is text[begins[i]] up to text[ends[i]]. With `ends == begins + 1` this is Arrow's
     * layout; otherwise entries are views into something larger, such as a piece of a file. */
    const char *text;
    uint32_t *begins, *ends;
    /* Without codes, row i is entry i. With them it is entry codes[i], of `entries` that need be
     * neither distinct nor all in use. */
    uint32_t *codes;
    uint32_t entries;
} rm_vector;

typedef struct rm_batch {
    uint32_t count; /* rows */
    uint32_t width;
    rm_vector *columns;
} rm_batch;

RM_INLINE rm_state rm_vector_state(const rm_vector *vector, size_t row)
{
    return vector->states ? (rm_state)vector->states[row] : RM_PRESENT;
}

RM_INLINE rowmill_bytes rm_vector_entry(const rm_vector *vector, size_t entry)
{
    return (rowmill_bytes){vector->text + vector->begins[entry],
                           vector->ends[entry] - vector->begins[entry]};
}

RM_INLINE rowmill_bytes rm_vector_text(const rm_vector *vector, size_t row)
{
    return rm_vector_entry(vector, vector->codes ? vector->codes[row] : row);
}

/* Whether two padded texts of this size are equal. No branch depends on their bytes. */
RM_INLINE bool rm_same_padded(const char *a, const char *b, size_t size)
{
    uint64_t difference = 0;
    size_t at = 0;

    for (; at + 8 < size; at += 8)
        difference |= rm_load64(a + at) ^ rm_load64(b + at);
    return !(difference | (rm_load_short(a + at, size - at) ^ rm_load_short(b + at, size - at)));
}

/* A null for any row without a value. */
RM_INLINE rm_value rm_vector_value(const rm_vector *vector, size_t row)
{
    if (vector->type == RM_TYPE_NULL || rm_vector_state(vector, row) != RM_PRESENT)
        return (rm_value){.type = RM_TYPE_NULL};
    if (rm_type_is_text(vector->type))
        return (rm_value){.type = vector->type, .text = rm_vector_text(vector, row)};
    if (rm_type_is_real(vector->type))
        return (rm_value){.type = vector->type, .real = vector->reals[row]};
    return (rm_value){.type = vector->type, .integer = vector->integers[row]};
}

/* A vector of all present rows whose values the caller fills in. Text gets Arrow's layout, with
 * begins[0] set and `text_size` bytes of room, to which *text then points. */
rowmill_status rm_vector_new(rm_type type, uint32_t count, rm_arena *arena, rm_vector *out,
                             rowmill_error *err);
rowmill_status rm_vector_new_text(rm_type type, uint32_t count, size_t text_size, rm_arena *arena,
                                  rm_vector *out, char **text, rowmill_error *err);
/* `count` rows that are all null or all absent. */
rowmill_status rm_vector_blank(rm_type type, uint32_t count, rm_state state, rm_arena *arena,
                               rm_vector *out, rowmill_error *err);
/* `count` times the same value, which is copied. */
rowmill_status rm_vector_repeat(const rm_value *value, uint32_t count, rm_arena *arena,
                                rm_vector *out, rowmill_error *err);
/* Gives the vector states of its own, which the caller may change. */
rowmill_status rm_vector_own_states(rm_vector *vector, rm_arena *arena, rowmill_error *err);

rm_vector rm_vector_slice(const rm_vector *vector, uint32_t first, uint32_t count);
/* The dictionary of a vector with codes, as a vector. */
rm_vector rm_vector_entries(const rm_vector *vector);
/* How many rows are in this state. */
uint32_t rm_vector_count(const rm_vector *vector, rm_state state);
/* Writes the places of the bytes that are `wanted` to `rows`, and returns their number. Both arrays
 * are padded. */
uint32_t rm_list_rows(const uint8_t *bytes, uint32_t count, uint8_t wanted, uint32_t *rows);
/* The sum of the lengths of the rows' texts. */
size_t rm_vector_text_size(const rm_vector *vector);
typedef struct rm_lengths {
    uint32_t shortest, longest;
} rm_lengths;

/* Of a vector without codes, whatever its states. */
rm_lengths rm_vector_lengths(const rm_vector *vector);
/* The stretch of `text` that all entries lie in. */
rowmill_bytes rm_vector_text_span(const rm_vector *vector);

/* In the functions below `out` may be the input. */

/* The given rows, in that order. Text is not copied. */
rowmill_status rm_vector_take(const rm_vector *vector, const uint32_t *rows, uint32_t count,
                              rm_arena *arena, rm_vector *out, rowmill_error *err);
/* Reads it into the cache in order, which is quicker than fetching many of its rows at random. */
void rm_vector_warm(const rm_vector *vector);
/* Drops the rising rows `gaps` by moving the last rows into their places. The vector's
 * arrays must be its own. */
rowmill_status rm_vector_fill_gaps(rm_vector *vector, const uint32_t *gaps, uint32_t count,
                                   rm_arena *arena, rowmill_error *err);
/* The same rows without codes. */
rowmill_status rm_vector_flatten(const rm_vector *vector, rm_arena *arena, rm_vector *out,
                                 rowmill_error *err);
/* A copy of one or more vectors of one type, end to end, that shares nothing with them. */
rowmill_status rm_vector_concat(const rm_vector *parts, size_t count, rm_arena *arena,
                                rm_vector *out, rowmill_error *err);
/* It does Avro's promotions, anything to Avro, and numbers to text. */
rowmill_status rm_vector_cast(const rm_vector *vector, rm_type type, rm_arena *arena,
                              rm_vector *out, rowmill_error *err);

rowmill_status rm_batch_new(uint32_t count, uint32_t width, rm_arena *arena, rm_batch *out,
                            rowmill_error *err);
rowmill_status rm_batch_slice(const rm_batch *batch, uint32_t first, uint32_t count,
                              rm_arena *arena, rm_batch *out, rowmill_error *err);
rowmill_status rm_batch_take(const rm_batch *batch, const uint32_t *rows, uint32_t count,
                             rm_arena *arena, rm_batch *out, rowmill_error *err);
rowmill_status rm_batch_concat(const rm_batch *parts, size_t count, rm_arena *arena, rm_batch *out,
                               rowmill_error *err);

#endif
