#include "data/dictionary.h"

#include "base/cpu.h"
#include "base/hash.h"

#define FEWEST_SLOTS 1024
#define STRIDE 256
#define HEAD 16
/* A table with more is too large for the nearer caches. */
#define CACHED_SLOTS 131072

/* The first 16 bytes sit in the header's cache line, so short strings compare as two words. The
 * record at offset 0, which free slots point to, matches nothing. */
typedef struct record {
    uint32_t size, code;
    uint64_t words[2];
} record;

/* Up to STRIDE texts, made ready for looking up. */
typedef struct probes {
    uint64_t lows[STRIDE], highs[STRIDE];
    uint32_t sizes[STRIDE], hashes[STRIDE];
    uint32_t long_rows[STRIDE + RM_PAD], long_count; /* of the texts that go on after the head */
} probes;

static size_t record_size(size_t text_size)
{
    return sizeof(record) + (text_size > HEAD ? (text_size - 9) & ~(size_t)7 : 0);
}

static const char *record_text(const record *entry)
{
    return (const char *)entry + offsetof(record, words);
}

RM_INLINE uint32_t hash_head(uint64_t low, uint64_t high, uint64_t size)
{
    uint64_t hash = (low + size) * 0x9e3779b97f4a7c15ULL;

    hash = (hash ^ hash >> 32 ^ high) * 0xd1b54a32d192ed03ULL;
    return (uint32_t)((hash ^ hash >> 32) * 0x9e3779b97f4a7c15ULL >> 32);
}

static uint32_t hash_rest(uint64_t hash, rowmill_bytes text)
{
    for (size_t at = HEAD; at < text.size; at += 16) {
        const char *part = text.data + RM_MIN(at, text.size - 16);
        hash = rm_mix(rm_load64(part) ^ hash, rm_load64(part + 8));
    }
    return (uint32_t)(hash * 0x9e3779b97f4a7c15ULL >> 32);
}

/* Keeps the first `bytes` of a word, from 0 to 8. */
RM_INLINE uint64_t cut_word(uint64_t word, uint64_t bytes)
{
    const uint64_t shift = 32 - 4 * bytes;

    return word << shift << shift >> shift >> shift;
}

/* Each loop does one thing, so that the second is vectorised and no branch is taken. */
RM_INLINE void prepare_body(const rm_vector *texts, probes *restrict out)
{
    const uint32_t *begins = texts->begins, *ends = texts->ends;
    const char *text = texts->text;
    const size_t count = texts->count;
    uint8_t is_long[STRIDE + RM_PAD];
    uint32_t longest = 0;

    for (size_t i = 0; i < count; i++) {
        out->lows[i] = rm_load64(text + begins[i]);
        out->highs[i] = rm_load64(text + begins[i] + 8);
    }
    for (size_t i = 0; i < count; i++) {
        const uint32_t size = ends[i] - begins[i], head = RM_MIN(size, HEAD), low = RM_MIN(size, 8);
        out->lows[i] = cut_word(out->lows[i], low);
        out->highs[i] = cut_word(out->highs[i], head - low);
        out->sizes[i] = size;
        out->hashes[i] = hash_head(out->lows[i], out->highs[i], size);
        longest = RM_MAX(longest, size);
    }
    out->long_count = 0;
    if (longest <= HEAD)
        return;
    for (size_t i = 0; i < count; i++)
        is_long[i] = out->sizes[i] > HEAD;
    out->long_count = rm_list_rows(is_long, (uint32_t)count, 1, out->long_rows);
    for (const uint32_t *i = out->long_rows; i < out->long_rows + out->long_count; i++)
        out->hashes[*i] = hash_rest(out->hashes[*i], rm_vector_entry(texts, *i));
}
RM_VECTORISED(void, , prepare, (const rm_vector *texts, probes *out), (texts, out))

/* Keeps the table at most a quarter full after `more` additions: probes then rarely collide. */
static bool make_room(rm_dictionary *dictionary, size_t more)
{
    const size_t needed = ((size_t)dictionary->count + more) * 4;

    if (dictionary->mask && needed <= (size_t)dictionary->mask + 1)
        return true;
    const size_t count = (size_t)1 << rm_bit_width(RM_MAX(needed, (size_t)FEWEST_SLOTS) - 1);
    dictionary->slots.size = 0;
    rm_put_repeated(&dictionary->slots, 0, count * sizeof(uint32_t));
    if (dictionary->records.size == 0)
        rm_put(&dictionary->records, &(record){.size = UINT32_MAX}, sizeof(record));
    if (dictionary->slots.failed || dictionary->records.failed)
        return false;
    dictionary->mask = (uint32_t)count - 1;

    uint32_t *slots = (uint32_t *)dictionary->slots.data;
    for (size_t at = sizeof(record); at < dictionary->records.size;) {
        const record *entry = (const record *)(dictionary->records.data + at);
        uint32_t slot = hash_head(entry->words[0], entry->words[1], entry->size);
        if (entry->size > HEAD)
            slot = hash_rest(slot, rm_bytes(record_text(entry), entry->size));
        while (slots[slot & dictionary->mask])
            slot++;
        slots[slot & dictionary->mask] = (uint32_t)at;
        at += record_size(entry->size);
    }
    return true;
}

RM_INLINE bool same_head(const record *entry, const probes *keys, size_t i)
{
    return ((entry->words[0] ^ keys->lows[i]) | (entry->words[1] ^ keys->highs[i]) |
            (entry->size ^ keys->sizes[i])) == 0;
}

RM_INLINE bool same_rest(const record *entry, rowmill_bytes text)
{
    return text.size <= HEAD ||
           rm_same_padded(record_text(entry) + HEAD, text.data + HEAD, text.size - HEAD);
}

/* Tries each row's first slot, and sets `misses` to 0 where that holds it. Nothing
 * waits for a comparison, so cache misses overlap. */
static void try_first_slots(const rm_dictionary *dictionary, const probes *keys,
                            const rm_vector *texts, uint32_t *restrict codes,
                            uint8_t *restrict misses)
{
    const size_t count = texts->count;
    const uint32_t *slots = (const uint32_t *)dictionary->slots.data, mask = dictionary->mask;
    const char *records = dictionary->records.data;

    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(records + (codes[i] = slots[keys->hashes[i] & mask]));
    for (size_t i = 0; i < count; i++) {
        const record *entry = (const record *)(records + codes[i]);
        codes[i] = entry->code;
        misses[i] = !same_head(entry, keys, i);
    }
    for (const uint32_t *i = keys->long_rows; i < keys->long_rows + keys->long_count; i++) {
        const record *entry = (const record *)(records + slots[keys->hashes[*i] & mask]);
        const rowmill_bytes text = rm_vector_entry(texts, *i);
        /* A record of another size may end too soon. */
        const char *own = misses[*i] ? text.data : record_text(entry);
        misses[*i] |= !rm_same_padded(own + HEAD, text.data + HEAD, text.size - HEAD);
    }
}

static bool add_stride(rm_dictionary *dictionary, const rm_vector *texts, uint32_t *codes)
{
    uint8_t misses[STRIDE + RM_PAD];
    uint32_t left[STRIDE + RM_PAD];
    probes keys;

    prepare(texts, &keys);
    try_first_slots(dictionary, &keys, texts, codes, misses);
    const bool any_long = keys.long_count > 0;
    const size_t missed = rm_list_rows(misses, texts->count, 1, left);
    uint32_t *slots = (uint32_t *)dictionary->slots.data, count = dictionary->count;
    const uint32_t mask = dictionary->mask;
    const size_t room = missed * (sizeof(record) + 8) + (any_long ? rm_vector_text_size(texts) : 0);
    size_t end = dictionary->records.size;

    if (end + room >= UINT32_MAX || !rm_buffer_room(&dictionary->records, room))
        return false;
    char *records = dictionary->records.data;
    for (size_t m = 0; mask > CACHED_SLOTS && m < missed; m++)
        __builtin_prefetch(records + slots[(keys.hashes[left[m]] + 1) & mask]);
    for (size_t m = 0; m < missed; m++) {
        const size_t i = left[m];
        uint32_t slot = keys.hashes[i] & mask;
        const record *entry = (const record *)(records + slots[slot]);

        for (; slots[slot] && !(same_head(entry, &keys, i) &&
                                (!any_long || same_rest(entry, rm_vector_entry(texts, i))));
             entry = (const record *)(records + slots[slot]))
            slot = (slot + 1) & mask;
        if (slots[slot] == 0) {
            slots[slot] = (uint32_t)end;
            entry = (const record *)(records + end);
            *(record *)(records + end) =
                (record){keys.sizes[i], count++, {keys.lows[i], keys.highs[i]}};
            if (keys.sizes[i] > HEAD)
                memcpy(records + end + sizeof(record), rm_vector_entry(texts, i).data + HEAD,
                       keys.sizes[i] - HEAD);
            end += record_size(keys.sizes[i]);
        }
        codes[i] = entry->code;
    }
    dictionary->count = count;
    dictionary->records.size = end;
    return true;
}

static rm_vector stride_at(const rm_vector *texts, uint32_t at)
{
    return rm_vector_slice(texts, at, RM_MIN(texts->count - at, (uint32_t)STRIDE));
}

rowmill_status rm_dictionary_add(rm_dictionary *dictionary, const rm_vector *texts, uint32_t *codes,
                                 rowmill_error *err)
{
    for (uint32_t at = 0; at < texts->count; at += STRIDE) {
        const rm_vector stride = stride_at(texts, at);
        RM_NEED(make_room(dictionary, stride.count) && add_stride(dictionary, &stride, codes + at));
    }
    return ROWMILL_OK;
}

void rm_dictionary_probe(const rm_dictionary *dictionary, const rm_vector *texts, uint32_t *codes,
                         uint8_t *misses)
{
    probes keys;

    for (uint32_t at = 0; at < texts->count; at += STRIDE) {
        const rm_vector stride = stride_at(texts, at);
        prepare(&stride, &keys);
        try_first_slots(dictionary, &keys, &stride, codes + at, misses + at);
    }
}

rowmill_status rm_dictionary_entries(const rm_dictionary *dictionary, rm_type type, rm_arena *arena,
                                     rm_vector *out, rowmill_error *err)
{
    *out = (rm_vector){.type = type,
                       .count = dictionary->count,
                       .text = rm_buffer_bytes(&dictionary->records).data};
    RM_NEW(out->begins, arena, out->count);
    RM_NEW(out->ends, arena, out->count);
    for (size_t code = 0, at = sizeof(record); code < dictionary->count; code++) {
        const record *entry = (const record *)(out->text + at);
        out->begins[code] = (uint32_t)(record_text(entry) - out->text);
        out->ends[code] = out->begins[code] + entry->size;
        /* A branch, so that the next load need not wait for this one. */
        if (RM_UNLIKELY(entry->size > HEAD))
            at += record_size(entry->size) - sizeof(record);
        at += sizeof(record);
    }
    return ROWMILL_OK;
}

size_t rm_dictionary_size(const rm_dictionary *dictionary)
{
    return dictionary->slots.size + dictionary->records.size;
}

void rm_dictionary_clear(rm_dictionary *dictionary)
{
    /* The next use is likely to be as large as this one, which saves growing again. */
    const bool fits = (size_t)dictionary->count * 16 > dictionary->mask;

    if (dictionary->mask && fits)
        memset(dictionary->slots.data, 0, dictionary->slots.size);
    else
        dictionary->mask = 0;
    dictionary->count = 0;
    dictionary->records.size = RM_MIN(dictionary->records.size, sizeof(record));
}

void rm_dictionary_free(rm_dictionary *dictionary)
{
    rm_buffer_free(&dictionary->slots);
    rm_buffer_free(&dictionary->records);
    *dictionary = (rm_dictionary){0};
}

void rm_hash_texts(const rm_vector *texts, uint32_t *hashes)
{
    probes keys;

    for (uint32_t at = 0; at < texts->count; at += STRIDE) {
        const rm_vector stride = stride_at(texts, at);
        prepare(&stride, &keys);
        memcpy(hashes + at, keys.hashes, stride.count * sizeof *hashes);
    }
}
