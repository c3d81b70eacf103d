#include "data/vector.h"

#include "base/cpu.h"
#include "base/scatter.h"
#include "base/set_bits.h"

/* Longer texts span several cache lines each, and so are read in order anyway. */
#define MOST_WARMED_PER_ROW 64

rowmill_status rm_vector_new(rm_type type, uint32_t count, rm_arena *arena, rm_vector *out,
                             rowmill_error *err)
{
    *out = (rm_vector){.type = type, .count = count};
    RM_NEW(out->words, arena, count);
    return ROWMILL_OK;
}

rowmill_status rm_vector_new_text(rm_type type, uint32_t count, size_t text_size, rm_arena *arena,
                                  rm_vector *out, char **text, rowmill_error *err)
{
    if (text_size > UINT32_MAX - RM_PAD)
        return rm_fail(err, ROWMILL_UNSUPPORTED, "one batch of a column holds more than 4 GiB");
    *out = (rm_vector){.type = type, .count = count};
    RM_NEW(out->begins, arena, (size_t)count + 1);
    RM_NEW(*text, arena, text_size);
    out->begins[0] = 0;
    out->ends = out->begins + 1;
    out->text = *text;
    return ROWMILL_OK;
}

rowmill_status rm_vector_repeat(const rm_value *value, uint32_t count, rm_arena *arena,
                                rm_vector *out, rowmill_error *err)
{
    char *text;

    if (value->type == RM_TYPE_NULL)
        return rm_vector_blank(RM_TYPE_NULL, count, RM_NULL, arena, out, err);
    if (!rm_type_is_text(value->type)) {
        const int64_t word = value->integer;
        RM_TRY(rm_vector_new(value->type, count, arena, out, err));
        int64_t *words = out->integers;
        for (uint32_t i = 0; i < count; i++)
            words[i] = word;
        return ROWMILL_OK;
    }
    RM_TRY(rm_vector_new_text(value->type, 1, value->text.size, arena, out, &text, err));
    if (value->text.size)
        memcpy(text, value->text.data, value->text.size);
    out->ends[0] = (uint32_t)value->text.size;
    out->count = count;
    out->entries = 1;
    RM_NEW_ZERO(out->codes, arena, count);
    return ROWMILL_OK;
}

rowmill_status rm_vector_blank(rm_type type, uint32_t count, rm_state state, rm_arena *arena,
                               rm_vector *out, rowmill_error *err)
{
    *out = (rm_vector){.type = type, .count = count};
    if (type != RM_TYPE_NULL)
        RM_TRY(
            rm_vector_repeat(&(rm_value){.type = type, .text = {NULL, 0}}, count, arena, out, err));
    RM_NEW(out->states, arena, count);
    memset(out->states, state, count);
    return ROWMILL_OK;
}

rowmill_status rm_vector_own_states(rm_vector *vector, rm_arena *arena, rowmill_error *err)
{
    uint8_t *states;

    RM_NEW(states, arena, vector->count);
    if (vector->states)
        memcpy(states, vector->states, vector->count);
    else
        memset(states, RM_PRESENT, vector->count);
    vector->states = states;
    return ROWMILL_OK;
}

rm_vector rm_vector_slice(const rm_vector *vector, uint32_t first, uint32_t count)
{
    rm_vector out = *vector;

    out.count = count;
    if (out.states)
        out.states += first;
    if (out.codes) {
        out.codes += first;
    } else if (rm_type_is_text(out.type)) {
        out.begins += first;
        out.ends += first;
    } else if (out.type != RM_TYPE_NULL) {
        out.words += first;
    }
    return out;
}

rm_vector rm_vector_entries(const rm_vector *vector)
{
    return (rm_vector){.type = vector->type,
                       .count = vector->entries,
                       .text = vector->text,
                       .begins = vector->begins,
                       .ends = vector->ends};
}

RM_INLINE uint32_t count_bytes_body(const uint8_t *bytes, size_t size, uint8_t wanted)
{
    uint32_t count = 0;

    for (size_t first = 0; first < size; first += 192) {
        uint8_t some = 0;
        for (size_t at = first; at < RM_MIN(first + 192, size); at++)
            some += bytes[at] == wanted;
        count += some;
    }
    return count;
}
RM_VECTORISED(uint32_t, return, count_bytes, (const uint8_t *bytes, size_t size, uint8_t wanted),
              (bytes, size, wanted))

uint32_t rm_vector_count(const rm_vector *vector, rm_state state)
{
    if (vector->states)
        return count_bytes(vector->states, vector->count, state);
    return state == RM_PRESENT ? vector->count : 0;
}

#ifdef RM_X86
RM_TARGET_AVX512 static uint32_t list_rows_avx512(const uint8_t *bytes, uint32_t count,
                                                  uint8_t wanted, uint32_t *rows)
{
    __m512i places = _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
    uint32_t listed = 0;

    for (uint32_t at = 0; at < count; at += 16) {
        const __mmask16 found = _mm_mask_cmpeq_epi8_mask(
            (__mmask16)_bzhi_u32(0xffff, RM_MIN(count - at, 16U)),
            _mm_loadu_si128((const void *)(bytes + at)), _mm_set1_epi8((char)wanted));
        _mm512_storeu_si512(rows + listed, _mm512_maskz_compress_epi32(found, places));
        listed += (uint32_t)__builtin_popcount(found);
        places = _mm512_add_epi32(places, _mm512_set1_epi32(16));
    }
    return listed;
}

RM_TARGET_AVX2 static uint32_t list_rows_avx2(const uint8_t *bytes, uint32_t count, uint8_t wanted,
                                              uint32_t *rows)
{
    uint32_t listed = 0;

    for (uint32_t first = 0; first < count; first += 32) {
        const __m256i equal = _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)(bytes + first)),
                                                _mm256_set1_epi8((char)wanted));
        uint32_t found =
            _bzhi_u32((uint32_t)_mm256_movemask_epi8(equal), RM_MIN(count - first, 32U));

#pragma GCC unroll 4
        for (uint32_t at = 0; at < 32; at += 8, found >>= 8) {
            const __m256i places =
                _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)&rm_set_bits[(uint8_t)found]));
            _mm256_storeu_si256((void *)(rows + listed),
                                _mm256_add_epi32(places, _mm256_set1_epi32((int)(first + at))));
            listed += (uint32_t)__builtin_popcount((uint8_t)found);
        }
    }
    return listed;
}
#endif

uint32_t rm_list_rows(const uint8_t *bytes, uint32_t count, uint8_t wanted, uint32_t *rows)
{
    uint32_t listed = 0;

#ifdef RM_X86
    if (rm_cpu() == RM_CPU_AVX512)
        return list_rows_avx512(bytes, count, wanted, rows);
    if (rm_cpu() == RM_CPU_AVX2)
        return list_rows_avx2(bytes, count, wanted, rows);
#endif
    for (uint32_t at = 0; at < count; at++) {
        rows[listed] = at;
        listed += bytes[at] == wanted;
    }
    return listed;
}

static bool is_contiguous(const rm_vector *vector)
{
    return !vector->codes && vector->ends == vector->begins + 1;
}

RM_INLINE size_t total_length_body(const uint32_t *begins, const uint32_t *ends, size_t count)
{
    size_t total = 0;

    for (size_t i = 0; i < count; i++)
        total += ends[i] - begins[i];
    return total;
}
RM_VECTORISED(size_t, return, total_length,
              (const uint32_t *begins, const uint32_t *ends, size_t count), (begins, ends, count))

size_t rm_vector_text_size(const rm_vector *vector)
{
    size_t total = 0;

    if (is_contiguous(vector))
        return vector->begins[vector->count] - vector->begins[0];
    if (!vector->codes)
        return total_length(vector->begins, vector->ends, vector->count);
    for (uint32_t i = 0; i < vector->count; i++)
        total += rm_vector_text(vector, i).size;
    return total;
}

RM_INLINE rm_lengths lengths_of_body(const uint32_t *begins, const uint32_t *ends, size_t count)
{
    uint32_t shortest = UINT32_MAX, longest = 0;

    for (size_t i = 0; i < count; i++) {
        shortest = RM_MIN(shortest, ends[i] - begins[i]);
        longest = RM_MAX(longest, ends[i] - begins[i]);
    }
    return (rm_lengths){shortest, longest};
}
RM_VECTORISED(rm_lengths, return, lengths_of,
              (const uint32_t *begins, const uint32_t *ends, size_t count), (begins, ends, count))

rm_lengths rm_vector_lengths(const rm_vector *vector)
{
    return lengths_of(vector->begins, vector->ends, vector->count);
}

RM_INLINE rowmill_bytes span_of_body(const rm_vector *vector)
{
    const size_t count = vector->codes ? vector->entries : vector->count;
    uint32_t low = UINT32_MAX, high = 0;

    for (size_t i = 0; i < count; i++) {
        low = RM_MIN(low, vector->begins[i]);
        high = RM_MAX(high, vector->ends[i]);
    }
    return count ? rm_bytes(vector->text + low, high - low) : rm_bytes(vector->text, 0);
}
RM_VECTORISED(rowmill_bytes, return, span_of, (const rm_vector *vector), (vector))

rowmill_bytes rm_vector_text_span(const rm_vector *vector)
{
    return span_of(vector);
}

static void touch(const void *array, size_t size)
{
    for (size_t at = 0; array && at < size; at += 64)
        (void)((const volatile char *)array)[at];
}

void rm_vector_warm(const rm_vector *vector)
{
    const size_t count = vector->count;

    touch(vector->codes, count * sizeof *vector->codes);
    if (!rm_type_is_text(vector->type) && vector->type != RM_TYPE_NULL)
        touch(vector->words, count * sizeof *vector->words);
    if (!rm_type_is_text(vector->type) || vector->codes || vector->ends != vector->begins + 1)
        return;
    touch(vector->begins, count * sizeof *vector->begins);
    if (vector->begins[count] - *vector->begins <= MOST_WARMED_PER_ROW * count)
        touch(vector->text + *vector->begins, vector->begins[count] - *vector->begins);
}

/* Defines a function that replaces *array by a new one that holds the given rows of it. */
#define DEFINE_GATHER(bits)                                                                 \
    static bool gather_##bits(uint##bits##_t **array, const uint32_t *rows, uint32_t count, \
                              rm_arena *arena)                                              \
    {                                                                                       \
        const uint##bits##_t *from = *array;                                                \
        uint##bits##_t *to = rm_arena_alloc(arena, sizeof(uint##bits##_t) * count);         \
        if (!to)                                                                            \
            return false;                                                                   \
        _Pragma("GCC unroll 8") for (size_t i = 0; i < count; i++) to[i] = from[rows[i]];   \
        *array = to;                                                                        \
        return true;                                                                        \
    }
DEFINE_GATHER(8)
DEFINE_GATHER(32)
DEFINE_GATHER(64)

rowmill_status rm_vector_take(const rm_vector *vector, const uint32_t *rows, uint32_t count,
                              rm_arena *arena, rm_vector *out, rowmill_error *err)
{
    *out = *vector;
    out->count = count;
    if (out->states)
        RM_NEED(gather_8(&out->states, rows, count, arena));
    if (out->codes)
        RM_NEED(gather_32(&out->codes, rows, count, arena));
    else if (rm_type_is_text(out->type))
        RM_NEED(gather_32(&out->begins, rows, count, arena) &&
                gather_32(&out->ends, rows, count, arena));
    else if (out->type != RM_TYPE_NULL)
        RM_NEED(gather_64(&out->words, rows, count, arena));
    return ROWMILL_OK;
}

rowmill_status rm_vector_fill_gaps(rm_vector *vector, const uint32_t *gaps, uint32_t count,
                                   rm_arena *arena, rowmill_error *err)
{
    const bool views = rm_type_is_text(vector->type) && !vector->codes;

    if (views && vector->ends == vector->begins + 1) {
        RM_NEW(vector->ends, arena, vector->count);
        memcpy(vector->ends, vector->begins + 1, vector->count * sizeof *vector->ends);
    }
    for (uint32_t i = count; i-- > 0;) {
        const uint32_t to = gaps[i], from = --vector->count;
        if (vector->states)
            vector->states[to] = vector->states[from];
        if (views) {
            vector->begins[to] = vector->begins[from];
            vector->ends[to] = vector->ends[from];
        } else if (vector->codes) {
            vector->codes[to] = vector->codes[from];
        } else if (vector->type != RM_TYPE_NULL) {
            vector->words[to] = vector->words[from];
        }
    }
    return ROWMILL_OK;
}

rowmill_status rm_vector_flatten(const rm_vector *vector, rm_arena *arena, rm_vector *out,
                                 rowmill_error *err)
{
    const rm_vector coded = *vector, entries = rm_vector_entries(vector);

    *out = coded;
    if (!coded.codes)
        return ROWMILL_OK;
    RM_TRY(rm_vector_take(&entries, coded.codes, coded.count, arena, out, err));
    out->states = coded.states;
    return ROWMILL_OK;
}

/* What concatenation copies of a part: its dictionary where that is the smaller, else its rows. */
static bool keeps_codes(const rm_vector *part)
{
    return part->codes && part->entries < part->count;
}

/* Copies the texts of `from` into `text`, and their ends after ends[-1]. */
static void append_texts(const rm_vector *from, char *text, uint32_t *ends)
{
    uint32_t at = ends[-1];

    if (is_contiguous(from)) {
        const uint32_t shift = at - from->begins[0];
        memcpy(text + at, from->text + from->begins[0], rm_vector_text_size(from));
        for (size_t i = 0, count = from->count; i < count; i++)
            ends[i] = from->ends[i] + shift;
        return;
    }
    const rm_vector values = *from;
    RM_SCATTER(i, values.count, size, rm_vector_text(&values, i).size, {
        rm_copy_padded(text + at, rm_vector_text(&values, i).data, size);
        ends[i] = at += (uint32_t)size;
    });
}

static rowmill_status concat_text(const rm_vector *parts, size_t count, uint32_t rows,
                                  rm_arena *arena, rm_vector *out, rowmill_error *err)
{
    size_t size = 0;
    uint32_t entries = 0, row = 0;
    char *text;

    for (size_t p = 0; p < count; p++) {
        const rm_vector copied = keeps_codes(&parts[p]) ? rm_vector_entries(&parts[p]) : parts[p];
        size += rm_vector_text_size(&copied);
        entries += copied.count;
    }
    RM_TRY(rm_vector_new_text(parts[0].type, entries, size, arena, out, &text, err));
    if (entries < rows)
        RM_NEW(out->codes, arena, rows);
    out->count = rows;
    for (size_t p = 0; p < count; p++) {
        const bool coded = keeps_codes(&parts[p]);
        const rm_vector copied = coded ? rm_vector_entries(&parts[p]) : parts[p];
        const uint32_t first = out->entries, *codes = parts[p].codes;

        append_texts(&copied, text, out->ends + first);
        for (size_t i = 0, n = out->codes ? parts[p].count : 0; i < n; i++)
            out->codes[row + i] = first + (coded ? codes[i] : (uint32_t)i);
        out->entries += copied.count;
        row += parts[p].count;
    }
    return ROWMILL_OK;
}

rowmill_status rm_vector_concat(const rm_vector *parts, size_t count, rm_arena *arena,
                                rm_vector *out, rowmill_error *err)
{
    rm_vector all = {.type = parts[0].type};
    bool any_states = false;

    for (size_t p = 0; p < count; p++) {
        all.count += parts[p].count;
        any_states |= parts[p].states != NULL;
    }
    const bool words = all.type != RM_TYPE_NULL && !rm_type_is_text(all.type);
    if (words)
        RM_NEW(all.words, arena, all.count);
    else if (all.type != RM_TYPE_NULL)
        RM_TRY(concat_text(parts, count, all.count, arena, &all, err));
    if (any_states)
        RM_NEW_ZERO(all.states, arena, all.count);
    for (size_t p = 0, row = 0; p < count; row += parts[p++].count) {
        if (words)
            memcpy(all.words + row, parts[p].words, parts[p].count * sizeof *all.words);
        if (any_states && parts[p].states)
            memcpy(all.states + row, parts[p].states, parts[p].count);
    }
    *out = all;
    return ROWMILL_OK;
}
