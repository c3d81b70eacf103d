#include "engine/combiner.h"

#include "base/scatter.h"

#include <math.h>
#include <stdlib.h>

/* The state of a text slot is its offset and, above that, its size; or this. */
#define NO_TEXT UINT64_MAX
#define STRIDE 1024

static uint64_t identity_of(rm_slot slot)
{
    const double extreme = slot.merge == RM_KEEP_LEAST ? NAN : -INFINITY;

    if (slot.merge < RM_KEEP_LEAST)
        return slot.merge == RM_COUNT_ROWS ? UINT64_MAX : 0;
    if (rm_type_is_text(slot.type))
        return NO_TEXT;
    if (rm_type_is_real(slot.type))
        return rm_load64(&extreme);
    return slot.merge == RM_KEEP_LEAST ? (uint64_t)INT64_MAX : (uint64_t)INT64_MIN;
}

rowmill_status rm_combiner_grow(rm_combiner *self, uint32_t count, rowmill_error *err)
{
    RM_NEED(self->states || (self->states = calloc(self->slot_count, sizeof *self->states)));
    for (uint32_t s = 0; s < self->slot_count; s++) {
        rm_buffer *states = &self->states[s];
        const size_t added = count - states->size / 8;
        const uint64_t identity = identity_of(self->slots[s]);
        uint64_t *room = (uint64_t *)rm_buffer_room(states, added * 8);

        RM_NEED(room);
        for (size_t g = 0; g < added; g++)
            room[g] = identity;
        states->size += added * 8;
    }
    return ROWMILL_OK;
}

rowmill_status rm_combiner_find(rm_combiner *self, const rm_vector *keys, uint32_t *groups,
                                rowmill_error *err)
{
    RM_TRY(rm_dictionary_add(&self->keys, keys, groups, err));
    return rm_combiner_grow(self, self->keys.count, err);
}

rowmill_status rm_combiner_start(rm_combiner *self, uint32_t count, rowmill_error *err)
{
    rm_combiner_clear(self);
    return rm_combiner_grow(self, count, err);
}

/* Runs `statement` for each row `i` that has a value, and its `group`. */
#define FOR_PRESENT(statement)                                                               \
    do {                                                                                     \
        for (size_t first = 0; states && first < rows; first += STRIDE) {                    \
            const size_t count = rm_list_rows(                                               \
                states + first, (uint32_t)RM_MIN(rows - first, STRIDE), RM_PRESENT, listed); \
            RM_SCATTER(at, count, group, groups[first + listed[at]],                         \
                       const size_t i = first + listed[at];                                  \
                       (void)i; statement);                                                  \
        }                                                                                    \
        RM_SCATTER(i, states ? 0 : rows, group, groups[i], statement);                       \
    } while (0)

RM_INLINE void add_integer(int64_t *low, int64_t *high, int64_t value)
{
    if (RM_UNLIKELY(__builtin_add_overflow(*low, value, low)))
        *high += value < 0 ? -1 : 1;
}

/* Knuth's two-sum finds exactly what rounding drops. */
RM_INLINE void add_real(double *sum, double *error, double value)
{
    const double before = *sum, after = before + value, taken = after - before;

    *sum = after;
    *error += (before - (after - taken)) + (value - taken);
}

/* NaN counts as the largest, as it does in sorting. */
RM_INLINE void keep_real(double *kept, double value, bool least)
{
    if (least ? value < *kept || isnan(*kept) : value > *kept || isnan(value))
        *kept = value + 0.0;
}

RM_INLINE void keep_integer(int64_t *kept, int64_t value, bool least)
{
    *kept = least ? RM_MIN(*kept, value) : RM_MAX(*kept, value);
}

static void keep_text(rm_buffer *texts, uint64_t *kept, rowmill_bytes value, bool least)
{
    const rowmill_bytes old =
        *kept == NO_TEXT ? rm_bytes(NULL, 0)
                         : rm_bytes(rm_buffer_bytes(texts).data + (uint32_t)*kept, *kept >> 32);
    const int order = old.data ? rm_compare(value, old) : 0;

    if (old.data && (least ? order >= 0 : order <= 0))
        return;
    if (old.size && value.size <= old.size) {
        memcpy(texts->data + (uint32_t)*kept, value.data, value.size);
        *kept = (uint64_t)value.size << 32 | (uint32_t)*kept;
        return;
    }
    const size_t offset = texts->size;
    rm_put_bytes(texts, value);
    texts->failed |= texts->size > UINT32_MAX - RM_PAD;
    if (!texts->failed)
        *kept = (uint64_t)value.size << 32 | offset;
}

static void merge_slot(rm_combiner *self, uint32_t s, const uint32_t *groups, size_t rows,
                       const rm_vector *partial)
{
    const rm_slot slot = self->slots[s];
    const bool least = slot.merge == RM_KEEP_LEAST,
               paired = slot.merge == RM_ADD_INTEGERS || slot.merge == RM_ADD_REALS;
    void *own = self->states[s].data, *next = self->states[s + paired].data;
    int64_t *integers = own, *highs = next;
    double *reals = own, *errors = next;
    const uint8_t *states = partial->states;
    const int64_t *in_integers = partial->integers;
    const double *in_reals = partial->reals;
    uint32_t listed[STRIDE + RM_PAD];

    if (slot.merge == RM_COUNT_ROWS && partial->count == 0)
        FOR_PRESENT(integers[group]++);
    else if (partial->count == 0 || partial->type == RM_TYPE_NULL)
        return;
    else if (slot.merge == RM_COUNT_ROWS)
        FOR_PRESENT(integers[group] += in_integers[i] + 1);
    else if (slot.merge == RM_ADD_COUNTS)
        FOR_PRESENT(integers[group] += in_integers[i]);
    else if (slot.merge == RM_ADD_INTEGERS)
        FOR_PRESENT(add_integer(&integers[group], &highs[group], in_integers[i]));
    else if (slot.merge == RM_ADD_REALS)
        FOR_PRESENT(add_real(&reals[group], &errors[group], in_reals[i]));
    else if (slot.merge == RM_ADD_ERRORS)
        FOR_PRESENT(reals[group] += in_reals[i]);
    else if (rm_type_is_text(slot.type))
        FOR_PRESENT(
            keep_text(&self->text, (uint64_t *)own + group, rm_vector_text(partial, i), least));
    else if (rm_type_is_real(slot.type))
        FOR_PRESENT(keep_real(&reals[group], in_reals[i], least));
    else
        FOR_PRESENT(keep_integer(&integers[group], in_integers[i], least));
}

/* A sum whose rows all have values. */
typedef struct plain_sum {
    void *totals, *overflows;
    const void *values;
} plain_sum;

/* Slots that one loop merges, in about half the time that a loop for each would take. */
typedef struct bundle {
    int64_t *counts;
    plain_sum integers[2], real;
    unsigned integer_count;
} bundle;

RM_INLINE void merge_row(const bundle *slots, size_t row, size_t group, bool counts,
                         unsigned integers, bool real)
{
    if (counts)
        slots->counts[group]++;
    for (const plain_sum *sum = slots->integers; sum < slots->integers + integers; sum++)
        add_integer((int64_t *)sum->totals + group, (int64_t *)sum->overflows + group,
                    ((const int64_t *)sum->values)[row]);
    if (real)
        add_real((double *)slots->real.totals + group, (double *)slots->real.overflows + group,
                 ((const double *)slots->real.values)[row]);
}

RM_INLINE void merge_bundle_of(bundle slots, const uint32_t *groups, size_t rows, bool counts,
                               unsigned integers, bool real)
{
    RM_SCATTER(i, rows, group, groups[i], merge_row(&slots, i, group, counts, integers, real));
}

/* Each call is compiled to a loop of its own. */
RM_INLINE void merge_sums(bundle slots, const uint32_t *groups, size_t rows, bool counts, bool real)
{
    if (slots.integer_count == 2)
        merge_bundle_of(slots, groups, rows, counts, 2, real);
    else if (slots.integer_count == 1)
        merge_bundle_of(slots, groups, rows, counts, 1, real);
    else
        merge_bundle_of(slots, groups, rows, counts, 0, real);
}

static void merge_bundle(bundle slots, const uint32_t *groups, size_t rows)
{
    if (slots.counts && slots.real.overflows)
        merge_sums(slots, groups, rows, true, true);
    else if (slots.counts)
        merge_sums(slots, groups, rows, true, false);
    else if (slots.real.overflows)
        merge_sums(slots, groups, rows, false, true);
    else
        merge_sums(slots, groups, rows, false, false);
}

/* False if the slot does not suit the bundle, or that is full. */
static bool add_to_bundle(const rm_combiner *self, uint32_t s, const rm_vector *partial, bundle *to)
{
    const rm_merge merge = self->slots[s].merge;
    plain_sum *sum;

    if (merge == RM_COUNT_ROWS && partial->count == 0 && !to->counts)
        return (to->counts = (int64_t *)self->states[s].data) != NULL;
    if (partial->count == 0 || partial->states)
        return false;
    if (merge == RM_ADD_INTEGERS && to->integer_count < RM_COUNT(to->integers))
        sum = &to->integers[to->integer_count++];
    else if (merge == RM_ADD_REALS && !to->real.overflows)
        sum = &to->real;
    else
        return false;
    *sum = (plain_sum){self->states[s].data, self->states[s + 1].data, partial->words};
    return true;
}

rowmill_status rm_combiner_merge(rm_combiner *self, const uint32_t *groups, uint32_t rows,
                                 const rm_vector *partials, rowmill_error *err)
{
    bundle bundled = {0};

    for (uint32_t s = 0; s < self->slot_count; s++)
        if (!add_to_bundle(self, s, &partials[s], &bundled))
            merge_slot(self, s, groups, rows, &partials[s]);
    merge_bundle(bundled, groups, rows);
    return rm_buffer_check(&self->text, err);
}

void rm_combiner_subtract(rm_combiner *self, const uint32_t *groups, uint32_t rows,
                          const rm_vector *partials)
{
    for (uint32_t s = 0; s < self->slot_count; s++) {
        const rm_merge merge = self->slots[s].merge;
        const int64_t *values = partials[s].count ? partials[s].integers : NULL;
        int64_t *own = (int64_t *)self->states[s].data;

        for (size_t i = 0; merge == RM_COUNT_ROWS && i < rows; i++)
            own[groups[i]]--;
        for (size_t i = 0; values && i < rows; i++)
            if (RM_UNLIKELY(__builtin_sub_overflow(own[groups[i]], values[i], &own[groups[i]])))
                ((int64_t *)self->states[s + 1].data)[groups[i]] += values[i] < 0 ? 1 : -1;
    }
}

rowmill_status rm_combiner_add(rm_combiner *self, const rm_batch *partials, rm_arena *scratch,
                               rowmill_error *err)
{
    uint32_t *groups;
    rm_vector keys;

    RM_NEW(groups, scratch, partials->count);
    RM_TRY(rm_vector_flatten(partials->columns, scratch, &keys, err));
    RM_TRY(rm_combiner_find(self, &keys, groups, err));
    return rm_combiner_merge(self, groups, partials->count, partials->columns + 1, err);
}

static rowmill_status texts_of(const rm_combiner *self, rm_vector *column, rm_arena *arena,
                               rowmill_error *err)
{
    const uint64_t *kept = column->words;

    *column = (rm_vector){
        .type = column->type, .count = column->count, .text = rm_buffer_bytes(&self->text).data};
    RM_NEW(column->states, arena, column->count);
    RM_NEW(column->begins, arena, column->count);
    RM_NEW(column->ends, arena, column->count);
    for (uint32_t g = 0; g < column->count; g++) {
        const uint64_t place = kept[g] == NO_TEXT ? 0 : kept[g];
        column->states[g] = kept[g] == NO_TEXT ? RM_NULL : RM_PRESENT;
        column->begins[g] = (uint32_t)place;
        column->ends[g] = (uint32_t)place + (uint32_t)(place >> 32);
    }
    return ROWMILL_OK;
}

rowmill_status rm_combiner_states(const rm_combiner *self, uint32_t count, rm_arena *arena,
                                  rm_vector *out, rowmill_error *err)
{
    for (uint32_t s = 0; s < self->slot_count; s++) {
        out[s] = (rm_vector){.type = self->slots[s].type,
                             .count = count,
                             .words = count ? (uint64_t *)self->states[s].data : NULL};
        if (rm_type_is_text(out[s].type))
            RM_TRY(texts_of(self, &out[s], arena, err));
    }
    return ROWMILL_OK;
}

rowmill_status rm_combiner_groups(const rm_combiner *self, rm_arena *arena, rm_batch *out,
                                  rowmill_error *err)
{
    RM_TRY(rm_batch_new(self->keys.count, 1 + self->slot_count, arena, out, err));
    RM_TRY(rm_dictionary_entries(&self->keys, RM_TYPE_BYTES, arena, out->columns, err));
    return rm_combiner_states(self, out->count, arena, out->columns + 1, err);
}

size_t rm_combiner_size(const rm_combiner *self)
{
    return rm_dictionary_size(&self->keys) + (size_t)self->keys.count * self->slot_count * 8 +
           self->text.size;
}

void rm_combiner_clear(rm_combiner *self)
{
    rm_dictionary_clear(&self->keys);
    for (uint32_t s = 0; self->states && s < self->slot_count; s++)
        self->states[s].size = 0;
    self->text.size = 0;
}

void rm_combiner_free(rm_combiner *self)
{
    rm_dictionary_free(&self->keys);
    for (uint32_t s = 0; self->states && s < self->slot_count; s++)
        rm_buffer_free(&self->states[s]);
    free(self->states);
    rm_buffer_free(&self->text);
    *self = (rm_combiner){.slots = self->slots, .slot_count = self->slot_count};
}
