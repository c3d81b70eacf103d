#include "engine/key_cache.h"

#include "base/cpu.h"

#include <stdlib.h>

#define UNKNOWN UINT32_MAX
/* Clearing the array for a batch costs less than hashing it would. */
#define NUMBERS_PER_ROW 16
#define STRIDE 2048

/* Digit 0 is for nulls, and the others for the `span` values from `least` on. Texts are numbered
 * by the dictionary. */
typedef struct rm_key_digit {
    int64_t least;
    uint64_t span;
    rm_dictionary texts;
} digit;

/* The values of one part in one batch. */
typedef struct extent {
    int64_t least, most;
    uint32_t *entries; /* the dictionary's number for each */
} extent;

RM_INLINE extent extent_of_body(const int64_t *values, size_t count)
{
    int64_t least = INT64_MAX, most = INT64_MIN;

    for (size_t i = 0; i < count; i++) {
        least = RM_MIN(least, values[i]);
        most = RM_MAX(most, values[i]);
    }
    return (extent){least, most, NULL};
}
RM_VECTORISED(extent, return, extent_of, (const int64_t *values, size_t count), (values, count))

static double width_of(extent values)
{
    return (double)((uint64_t)values.most - (uint64_t)values.least) + 1;
}

/* How many numbers the parts need, with a quarter more values each to grow into. */
static double numbers_for(const extent *extents, uint32_t count)
{
    double product = 1;

    for (uint32_t p = 0; p < count; p++)
        product *= width_of(extents[p]) * 1.25 + 1;
    return product;
}

static bool covers(const digit *own, extent values)
{
    return (uint64_t)values.least - (uint64_t)own->least < own->span &&
           (uint64_t)values.most - (uint64_t)own->least < own->span && values.least >= own->least;
}

static rowmill_status lay_out(rm_key_cache *self, const extent *extents, rowmill_error *err)
{
    size_t numbers = 1;

    for (uint32_t p = 0; p < self->count; p++) {
        digit *own = &self->digits[p];
        const uint64_t width = (uint64_t)width_of(extents[p]);
        const uint64_t below = extents[p].entries ? 0 : width / 8,
                       room = (uint64_t)extents[p].least - (uint64_t)INT64_MIN;

        own->least = extents[p].least - (int64_t)RM_MIN(below, room);
        own->span = RM_MIN(width + width / 4 - 1, (uint64_t)INT64_MAX - (uint64_t)own->least) + 1;
        numbers *= own->span + 1;
    }
    self->groups.size = 0;
    rm_put_repeated(&self->groups, (char)0xff, numbers * sizeof(uint32_t));
    return rm_buffer_check(&self->groups, err);
}

/* Turns the extents of dictionaries from their own entries to all that the cache has seen. */
static rowmill_status number_texts(rm_key_cache *self, const rm_vector *parts, extent *extents,
                                   size_t *size, rowmill_error *err)
{
    *size = 0;
    for (uint32_t p = 0; p < self->count; p++) {
        rm_dictionary *texts = &self->digits[p].texts;
        if (!extents[p].entries)
            continue;
        const rm_vector entries = rm_vector_entries(&parts[p]);
        RM_TRY(rm_dictionary_add(texts, &entries, extents[p].entries, err));
        extents[p].most = texts->count - 1;
        *size += rm_dictionary_size(texts);
    }
    return ROWMILL_OK;
}

/* Makes the digits cover the batch: as they are, widened, or else afresh. */
static rowmill_status fit(rm_key_cache *self, const rm_key_search *search, extent *extents,
                          rm_arena *scratch, bool *fits, rowmill_error *err)
{
    const double most = (double)RM_MIN(search->memory / 8, (size_t)search->rows * NUMBERS_PER_ROW);
    const double needed = numbers_for(extents, self->count);
    extent *widened;
    size_t size;

    if (!(*fits = needed <= RM_MAX(most, (double)self->groups.size / 2)))
        return ROWMILL_OK;
    RM_TRY(number_texts(self, search->parts, extents, &size, err));
    RM_NEW(widened, scratch, self->count);
    for (uint32_t p = 0; p < self->count; p++) {
        const digit *own = &self->digits[p];
        *fits &= covers(own, extents[p]);
        widened[p] = extents[p];
        if (own->span && !extents[p].entries) {
            widened[p].least = RM_MIN(extents[p].least, own->least);
            widened[p].most = RM_MAX(extents[p].most, own->least + (int64_t)(own->span - 1));
        }
    }
    const bool is_small = size <= search->memory / 2;
    if (*fits && is_small)
        return ROWMILL_OK;
    if ((*fits = is_small && numbers_for(widened, self->count) <= most))
        return lay_out(self, widened, err);
    for (uint32_t p = 0; p < self->count; p++) {
        rm_dictionary_free(&self->digits[p].texts);
        self->digits[p].span = 0;
    }
    self->groups.size = 0;
    if (!(*fits = needed <= most))
        return ROWMILL_OK;
    RM_TRY(number_texts(self, search->parts, extents, &size, err));
    return lay_out(self, extents, err);
}

/* Appends the part's digit to each row's number. */
RM_INLINE void add_digit_body(const digit *own, const uint32_t *entries, const rm_vector *part,
                              uint32_t *restrict numbers)
{
    const uint32_t base = (uint32_t)own->span + 1, offset = 1 - (uint32_t)own->least,
                   *codes = part->codes;
    const uint8_t *states = part->states;
    const uint64_t *words = part->words;
    const size_t count = part->count;

    for (size_t i = 0; codes && !states && i < count; i++)
        numbers[i] = numbers[i] * base + entries[codes[i]] + 1;
    for (size_t i = 0; codes && states && i < count; i++)
        numbers[i] =
            numbers[i] * base + ((entries[codes[i]] + 1) & -(uint32_t)(states[i] == RM_PRESENT));
    for (size_t i = 0; !codes && !states && i < count; i++)
        numbers[i] = numbers[i] * base + (uint32_t)words[i] + offset;
    for (size_t i = 0; !codes && states && i < count; i++)
        numbers[i] = numbers[i] * base +
                     (((uint32_t)words[i] + offset) & -(uint32_t)(states[i] == RM_PRESENT));
}
RM_VECTORISED(void, , add_digit,
              (const digit *own, const uint32_t *entries, const rm_vector *part, uint32_t *numbers),
              (own, entries, part, numbers))

/* False if any group is unknown. */
RM_INLINE bool look_up_body(const uint32_t *known, const uint32_t *numbers, size_t count,
                            uint32_t *restrict groups)
{
    uint32_t all = 0;

    for (size_t i = 0; i < count; i++)
        all |= groups[i] = known[numbers[i]];
    return all != UNKNOWN;
}
RM_VECTORISED(bool, return, look_up,
              (const uint32_t *known, const uint32_t *numbers, size_t count, uint32_t *groups),
              (known, numbers, count, groups))

/* Asks the table about one row of each number that is unknown. */
static rowmill_status learn(rm_key_cache *self, const rm_key_format *format, const rm_batch *parts,
                            const uint32_t *numbers, rm_combiner *table, rm_arena *scratch,
                            rowmill_error *err)
{
    uint32_t *known = (uint32_t *)self->groups.data, rows[STRIDE], groups[STRIDE], count = 0;
    rm_batch picked;
    rm_vector keys;

    for (uint32_t row = 0; row < parts->count; row++) {
        const bool is_new = known[numbers[row]] == UNKNOWN;
        known[numbers[row]] -= is_new;
        rows[count] = row;
        count += is_new;
    }
    RM_TRY(rm_batch_take(parts, rows, count, scratch, &picked, err));
    for (uint32_t p = 0; p < picked.width; p++)
        RM_TRY(rm_vector_flatten(&picked.columns[p], scratch, &picked.columns[p], err));
    RM_TRY(rm_keys_encode(format, picked.columns, count, scratch, &keys, err));
    RM_TRY(rm_combiner_find(table, &keys, groups, err));
    for (uint32_t i = 0; i < count; i++)
        known[numbers[rows[i]]] = groups[i];
    return ROWMILL_OK;
}

static bool is_countable(const rm_vector *part)
{
    return part->codes ? part->entries <= 2 * part->count
                       : part->type >= RM_TYPE_BOOLEAN && part->type <= RM_TYPE_LONG;
}

static rowmill_status prepare(rm_key_cache *self, const rm_key_search *search, rm_arena *scratch,
                              extent **out, bool *fits, rowmill_error *err)
{
    const rm_vector *parts = search->parts;

    *fits = false;
    for (uint32_t p = 0; p < search->format->count; p++)
        if (!is_countable(&parts[p]))
            return ROWMILL_OK;
    RM_NEED(self->digits || (self->digits = calloc(search->format->count + 1, sizeof(digit))));
    self->count = search->format->count;
    RM_NEW_ZERO(*out, scratch, self->count);
    for (uint32_t p = 0; p < self->count; p++) {
        if (parts[p].codes) {
            (*out)[p].most = parts[p].entries - 1;
            RM_NEW((*out)[p].entries, scratch, parts[p].entries);
        } else {
            (*out)[p] = extent_of(parts[p].integers, search->rows);
        }
    }
    if (self->count == 0 && self->groups.size == 0)
        RM_TRY(lay_out(self, *out, err));
    return fit(self, search, *out, scratch, fits, err);
}

rowmill_status rm_key_cache_find(rm_key_cache *self, const rm_key_search *search,
                                 rm_combiner *table, rm_arena *scratch, uint32_t *groups,
                                 bool *done, rowmill_error *err)
{
    uint32_t numbers[STRIDE];
    extent *extents = NULL;

    RM_TRY(prepare(self, search, scratch, &extents, done, err));
    const rm_batch all = {search->rows, self->count, (rm_vector *)search->parts};
    for (uint32_t first = 0; *done && first < all.count; first += STRIDE) {
        const rm_arena_mark mark = rm_arena_save(scratch);
        const uint32_t count = RM_MIN(all.count - first, (uint32_t)STRIDE);
        rm_batch parts;

        RM_TRY(rm_batch_slice(&all, first, count, scratch, &parts, err));
        memset(numbers, 0, count * sizeof *numbers);
        for (uint32_t p = 0; p < self->count; p++)
            add_digit(&self->digits[p], extents[p].entries, &parts.columns[p], numbers);
        while (!look_up((const uint32_t *)self->groups.data, numbers, count, groups + first))
            RM_TRY(learn(self, search->format, &parts, numbers, table, scratch, err));
        rm_arena_rewind(scratch, mark);
    }
    return ROWMILL_OK;
}

void rm_key_cache_free(rm_key_cache *self)
{
    for (uint32_t p = 0; p < self->count; p++)
        rm_dictionary_free(&self->digits[p].texts);
    free(self->digits);
    rm_buffer_free(&self->groups);
    *self = (rm_key_cache){0};
}
