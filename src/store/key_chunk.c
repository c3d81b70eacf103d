#include "store/key_chunk.h"

#include "base/cpu.h"

/* Suffixes that are shorter than this on average gain too little from symbols. */
#define SHORTEST_CODED_AVERAGE 6

static uint32_t signpost_of(rowmill_bytes key, size_t prefix_size)
{
    return (uint32_t)(rm_sort_word(key, prefix_size) >> 32);
}

rowmill_status rm_key_chunk_encode(rm_encoder *encoder, rm_column_memory *memory,
                                   const rm_vector *keys, rm_compression compression,
                                   rm_buffer *out, uint32_t *distinct, rowmill_error *err)
{
    rm_arena *arena = &encoder->arena;
    const uint32_t rows = keys->count;
    const size_t start = out->size;
    uint32_t *first_rows, *shared, *signposts, count = 0, all_shared = 0;
    size_t text_size = 0, plain;
    rm_vector flat;

    rm_arena_reset(arena);
    RM_TRY(rm_vector_flatten(keys, arena, &flat, err));
    rm_vector suffixes = {.type = RM_TYPE_BYTES, .text = flat.text};
    RM_NEW(first_rows, arena, rows);
    RM_NEW(shared, arena, rows);
    RM_NEW(signposts, arena, rows / RM_STREAM_GROUP + 1);
    RM_NEW(suffixes.begins, arena, rows);
    RM_NEW(suffixes.ends, arena, rows);

    rowmill_bytes before = rm_vector_entry(&flat, 0);
    const size_t prefix_size = rm_shared_prefix(before, rm_vector_entry(&flat, rows - 1));
    for (uint32_t row = 0; row < rows; row++) {
        const rowmill_bytes key = rm_vector_entry(&flat, row);
        __builtin_prefetch(flat.text + flat.begins[RM_MIN(row + 16, rows - 1)] + prefix_size);
        size_t same =
            rm_shared_prefix(rm_bytes_from(before, prefix_size), rm_bytes_from(key, prefix_size));

        /* Keys rise, so one that adds nothing to the key before is that key. */
        if (prefix_size + same == key.size && row > 0)
            continue;
        if (count % RM_STREAM_GROUP == 0) {
            signposts[count / RM_STREAM_GROUP] = signpost_of(key, prefix_size);
            same = 0;
        }
        first_rows[count] = row;
        shared[count] = (uint32_t)same;
        suffixes.begins[count] = flat.begins[row] + (uint32_t)(prefix_size + same);
        suffixes.ends[count++] = flat.ends[row];
        all_shared |= (uint32_t)same;
        text_size += key.size;
        before = key;
    }
    *distinct = suffixes.count = count;

    rm_put_byte(out, RM_COMPRESS_NONE);
    rm_put_varint(out, count);
    rm_put_varint(out, text_size);
    rm_put_sized(out, rm_bytes(before.data, prefix_size));
    if (count < rows)
        rm_pack_32(out, first_rows, count, rm_bit_width(rows - 1));
    rm_pack_32(out, shared, count, rm_bit_width(all_shared));
    rm_pack_32(out, signposts, rm_divide_up(count, RM_STREAM_GROUP), 32);
    const bool coded = rm_vector_text_size(&suffixes) >= (size_t)count * SHORTEST_CODED_AVERAGE;
    RM_TRY(rm_put_strings(out, &suffixes, coded ? &memory->strings : NULL, arena, &plain, err));
    return rm_chunk_compress(encoder, compression, out, start, err);
}

rowmill_status rm_key_chunk_open(rowmill_bytes body, uint32_t rows, rm_key_chunk *chunk,
                                 rowmill_error *err)
{
    rm_parser in = rm_parser_of(body);

    *chunk = (rm_key_chunk){.rows = rows};
    chunk->distinct = (uint32_t)rm_get_bounded(&in, rows);
    chunk->text_size = rm_get_bounded(&in, INT32_MAX);
    chunk->prefix = rm_get_sized(&in);
    if (chunk->distinct < rows)
        chunk->first_rows = rm_get_packed(&in, chunk->distinct, 32);
    chunk->shared = rm_get_packed(&in, chunk->distinct, 32);
    chunk->signposts = rm_get_packed(&in, rm_divide_up(chunk->distinct, RM_STREAM_GROUP), 32);
    rm_get_strings(&in, chunk->distinct, &chunk->suffixes);
    return in.failed || chunk->distinct == 0 ? rm_malformed(err) : ROWMILL_OK;
}

static uint32_t first_row_of(const rm_key_chunk *chunk, uint32_t key)
{
    if (chunk->distinct == chunk->rows)
        return key;
    return key < chunk->distinct
               ? (uint32_t)RM_MIN(rm_packed_at(chunk->first_rows, key), chunk->rows)
               : chunk->rows;
}

static uint32_t key_of_row(const rm_key_chunk *chunk, uint32_t row)
{
    uint32_t low = 0, high = chunk->distinct;

    if (chunk->distinct == chunk->rows)
        return row;
    while (high - low > 1) {
        const uint32_t middle = (low + high) / 2;
        *(first_row_of(chunk, middle) <= row ? &low : &high) = middle;
    }
    return low;
}

typedef struct key_sizes {
    size_t total;     /* without the prefix */
    uint32_t longest; /* likewise */
    bool is_sound;    /* no key takes more from the one before than that has */
} key_sizes;

RM_INLINE key_sizes measure_keys_body(const uint32_t *shared, const uint32_t *begins, size_t count)
{
    uint32_t longest = 0, faults = shared[0];
    size_t total = 0;

    for (size_t i = 0; i < count; i++) {
        const uint32_t size = shared[i] + (begins[i + 1] - begins[i]);
        total += size;
        longest = RM_MAX(longest, size);
        faults |= size < shared[i];
    }
    for (size_t i = 1; i < count; i++)
        faults |= shared[i] > shared[i - 1] + (begins[i] - begins[i - 1]);
    return (key_sizes){total, longest, !faults};
}
RM_VECTORISED(key_sizes, return, measure_keys,
              (const uint32_t *shared, const uint32_t *begins, size_t count),
              (shared, begins, count))

static void join_keys(rowmill_bytes prefix, const uint32_t *shared, rm_vector suffixes, char *text,
                      uint32_t *ends)
{
    const char *before = prefix.data;
    char *to = text;

    for (uint32_t i = 0; i < suffixes.count; i++) {
        const rowmill_bytes suffix = rm_vector_entry(&suffixes, i);
        const size_t kept = prefix.size + shared[i];
        rm_copy_padded(to, before, kept);
        rm_copy_padded(to + kept, suffix.data, suffix.size);
        before = to;
        to += kept + suffix.size;
        ends[i] = (uint32_t)(to - text);
    }
}

#ifdef RM_X86
/* For keys of under 32 bytes after the prefix. The latest stays in a register, since reading it
 * back would wait for the two stores that wrote it. */
RM_TARGET_AVX512 static void join_keys_avx512(rowmill_bytes prefix, const uint32_t *shared,
                                              rm_vector suffixes, uint32_t longest, char *text,
                                              uint32_t *ends)
{
    const size_t inside = prefix.size + longest < 32 ? prefix.size : 0,
                 outside = prefix.size - inside;
    __m256i rest = _mm256_loadu_si256((const void *)prefix.data);
    size_t at = 0;

    for (size_t i = 0; i < suffixes.count; i++) {
        const rowmill_bytes suffix = rm_vector_entry(&suffixes, i);
        const size_t kept = inside + shared[i];
        rest = _mm256_mask_loadu_epi8(rest, UINT32_MAX << kept, suffix.data - kept);
        if (outside)
            rm_copy_padded(text + at, prefix.data, outside);
        _mm256_storeu_si256((void *)(text + at + outside), rest);
        ends[i] = (uint32_t)(at += outside + kept + suffix.size);
    }
}

#define JOINED_AT_ONCE 4

typedef struct joining {
    __m128i prefix, rest;
    size_t prefix_size, at;
} joining;

/* It loads before it stores, since a load may have to wait for the addresses of earlier stores. */
RM_TARGET_AVX2 RM_INLINE void join_some(joining *self, const uint32_t *shared,
                                        const uint32_t *begins, const char *suffixes, size_t count,
                                        char *text, uint32_t *ends)
{
    const __m128i places = _mm_set_epi8(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
    __m128i rests[JOINED_AT_ONCE];
    size_t starts[JOINED_AT_ONCE + 1] = {self->at};

    for (size_t i = 0; i < count; i++) {
        const __m128i from = _mm_sub_epi8(places, _mm_set1_epi8((char)shared[i])),
                      suffix = _mm_loadu_si128((const void *)(suffixes + begins[i]));
        rests[i] = self->rest = _mm_blendv_epi8(_mm_shuffle_epi8(suffix, from), self->rest, from);
        starts[i + 1] = self->at += self->prefix_size + shared[i] + (begins[i + 1] - begins[i]);
    }
    for (size_t i = 0; i < count; i++) {
        _mm_storeu_si128((void *)(text + starts[i]), self->prefix);
        _mm_storeu_si128((void *)(text + starts[i] + self->prefix_size), rests[i]);
        ends[i] = (uint32_t)starts[i + 1];
    }
}

/* For up to 16 bytes of prefix, and as many after it. */
RM_TARGET_AVX2 static void join_keys_avx2(rowmill_bytes prefix, const uint32_t *shared,
                                          rm_vector suffixes, char *text, uint32_t *ends)
{
    joining self = {.prefix = _mm_loadu_si128((const void *)prefix.data),
                    .prefix_size = prefix.size};
    size_t i = 0;

    for (; i + JOINED_AT_ONCE <= suffixes.count; i += JOINED_AT_ONCE)
        join_some(&self, shared + i, suffixes.begins + i, suffixes.text, JOINED_AT_ONCE, text,
                  ends + i);
    for (; i < suffixes.count; i++)
        join_some(&self, shared + i, suffixes.begins + i, suffixes.text, 1, text, ends + i);
}
#endif

/* The distinct keys from `first` on. */
static rowmill_status decode_distinct(const rm_key_chunk *chunk, uint32_t first, uint32_t count,
                                      rm_arena *arena, rm_vector *out, rowmill_error *err)
{
    const uint32_t lead = first % RM_STREAM_GROUP, total = lead + count;
    rm_vector suffixes;
    uint32_t *shared;
    char *text;

    RM_TRY(rm_strings_decode(&chunk->suffixes, first - lead, total, arena, &suffixes, err));
    RM_NEW(shared, arena, total);
    rm_unpack_32(chunk->shared, first - lead, total, shared);
    const key_sizes sizes = measure_keys(shared, suffixes.begins, total);
    const size_t size = chunk->prefix.size * total + sizes.total;
    if (!sizes.is_sound || size > chunk->text_size)
        return rm_malformed(err);
    RM_TRY(rm_vector_new_text(RM_TYPE_BYTES, total, size, arena, out, &text, err));
#ifdef RM_X86
    if (sizes.longest < 32 && rm_cpu() == RM_CPU_AVX512)
        join_keys_avx512(chunk->prefix, shared, suffixes, sizes.longest, text, out->ends);
    else if (sizes.longest <= 16 && chunk->prefix.size <= 16 && rm_cpu() == RM_CPU_AVX2)
        join_keys_avx2(chunk->prefix, shared, suffixes, text, out->ends);
    else
#endif
        join_keys(chunk->prefix, shared, suffixes, text, out->ends);
    rm_vector_drop_lead(out, lead);
    return ROWMILL_OK;
}

rowmill_status rm_key_chunk_decode(const rm_key_chunk *chunk, uint32_t first, uint32_t count,
                                   bool with_text, rm_arena *arena, rm_vector *out,
                                   rowmill_error *err)
{
    const uint32_t low = key_of_row(chunk, first), high = key_of_row(chunk, first + count - 1);
    uint32_t *codes, code = 0;
    char *text;

    if (high < low || high - low >= count)
        return rm_malformed(err);
    const uint32_t keys = high - low + 1;
    if (with_text) {
        RM_TRY(decode_distinct(chunk, low, keys, arena, out, err));
    } else {
        RM_TRY(rm_vector_new_text(RM_TYPE_BYTES, keys, 0, arena, out, &text, err));
        memset(out->ends, 0, keys * sizeof *out->ends);
    }
    if (keys == count)
        return ROWMILL_OK;
    /* Mark each row that starts a key, then count the marks. */
    RM_NEW_ZERO(codes, arena, count);
    for (uint32_t key = low + 1; key <= high; key++)
        codes[RM_MIN(first_row_of(chunk, key) - first, count - 1)] = 1;
    for (uint32_t i = 0; i < count; i++)
        codes[i] = code += codes[i];
    out->codes = codes;
    out->entries = keys;
    out->count = count;
    return ROWMILL_OK;
}

/* The last group whose first key is less than `rest`, or group 0. `rest` follows the prefix. */
static rowmill_status find_group(const rm_key_chunk *chunk, rowmill_bytes rest, rm_arena *arena,
                                 uint32_t *group, rowmill_error *err)
{
    const uint32_t wanted = signpost_of(rest, 0);
    uint32_t low = 0, high = (uint32_t)rm_divide_up(chunk->distinct, RM_STREAM_GROUP);

    while (high - low > 1) {
        const uint32_t middle = (low + high) / 2;
        rm_packed_prefetch(chunk->signposts, (low + middle) / 2);
        rm_packed_prefetch(chunk->signposts, (middle + high) / 2);
        const uint64_t signpost = rm_packed_at(chunk->signposts, middle);
        bool less = signpost < wanted;
        if (signpost == wanted) {
            rm_vector head;
            RM_TRY(rm_strings_decode(&chunk->suffixes, middle * RM_STREAM_GROUP, 1, arena, &head,
                                     err));
            less = rm_compare_padded(rm_vector_entry(&head, 0), rest) < 0;
        }
        low = less ? middle : low;
        high = less ? high : middle;
    }
    *group = low;
    return ROWMILL_OK;
}

static bool spans(const rm_vector *keys, rowmill_bytes key)
{
    return keys->count && rm_compare_padded(rm_vector_entry(keys, 0), key) <= 0 &&
           rm_compare_padded(rm_vector_entry(keys, keys->count - 1), key) >= 0;
}

rowmill_status rm_key_chunk_seek(const rm_key_chunk *chunk, rowmill_bytes key, rm_key_group *group,
                                 uint32_t *row, rowmill_error *err)
{
    if (!spans(&group->keys, key)) {
        if (rm_shared_prefix(key, chunk->prefix) < chunk->prefix.size) {
            *row = rm_compare_padded(key, chunk->prefix) < 0 ? 0 : chunk->rows;
            return ROWMILL_OK;
        }
        group->keys.count = 0;
        rm_arena_reset(&group->arena);
        RM_TRY(find_group(chunk, rm_bytes_from(key, chunk->prefix.size), &group->arena,
                          &group->first, err));
        group->first *= RM_STREAM_GROUP;
        rm_packed_prefetch(chunk->shared, group->first);
        rm_strings_prefetch(&chunk->suffixes, group->first);
        const uint32_t count = RM_MIN(chunk->distinct - group->first, (uint32_t)RM_STREAM_GROUP);
        const rowmill_status status =
            decode_distinct(chunk, group->first, count, &group->arena, &group->keys, err);
        if (status != ROWMILL_OK) {
            group->keys.count = 0;
            return status;
        }
    }
    uint32_t low = 0;
    for (uint32_t high = group->keys.count; low < high;) {
        const uint32_t middle = (low + high) / 2;
        const bool less = rm_compare_padded(rm_vector_entry(&group->keys, middle), key) < 0;
        low = less ? middle + 1 : low;
        high = less ? high : middle;
    }
    *row = first_row_of(chunk, group->first + low);
    return ROWMILL_OK;
}

bool rm_key_group_find(const rm_key_chunk *chunk, const rm_key_group *group, uint32_t row,
                       rowmill_bytes *key)
{
    const uint32_t entry = key_of_row(chunk, row) - group->first;

    if (entry < group->keys.count)
        *key = rm_vector_entry(&group->keys, entry);
    return entry < group->keys.count;
}
