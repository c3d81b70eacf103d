#include "data/dictionary.h"

#include "data/probes.h"

#define FEWEST_SLOTS 1024
/* A table with more is too large for the nearer caches. */
#define CACHED_SLOTS 131072

static size_t record_size(size_t text_size)
{
    return sizeof(rm_record) + (text_size > RM_HEAD ? (text_size - 9) & ~(size_t)7 : 0);
}

static const char *record_text(const rm_record *entry)
{
    return (const char *)entry + offsetof(rm_record, head);
}

/* Keeps the table at most a quarter full after `more` additions: probes then rarely collide. */
static bool make_room(rm_dictionary *dictionary, size_t more)
{
    const size_t needed = ((size_t)dictionary->count + more) * 4;

    if (dictionary->mask && needed <= (size_t)dictionary->mask + 1)
        return true;
    const size_t count = (size_t)1 << rm_bit_width(RM_MAX(needed, (size_t)FEWEST_SLOTS) - 1);
    dictionary->slots.size = 0;
    rm_put_repeated(&dictionary->slots, 0, count * sizeof(uint32_t));
    /* The record at offset 0, which free slots point to, matches nothing. */
    if (dictionary->records.size == 0)
        rm_put(&dictionary->records, &(rm_record){.size = UINT32_MAX}, sizeof(rm_record));
    if (dictionary->slots.failed || dictionary->records.failed)
        return false;
    dictionary->mask = (uint32_t)count - 1;

    uint32_t *slots = (uint32_t *)dictionary->slots.data;
    for (size_t at = sizeof(rm_record); at < dictionary->records.size;) {
        const rm_record *entry = (const rm_record *)(dictionary->records.data + at);
        uint32_t slot = rm_record_hash(entry);
        while (slots[slot & dictionary->mask])
            slot++;
        slots[slot & dictionary->mask] = (uint32_t)at;
        at += record_size(entry->size);
    }
    return true;
}

RM_INLINE bool same_rest(const rm_record *entry, rowmill_bytes text)
{
    return text.size <= RM_HEAD ||
           rm_same_padded(record_text(entry) + RM_HEAD, text.data + RM_HEAD, text.size - RM_HEAD);
}

/* Tries each row's first slot, and sets `misses` to 0 where that holds it. Nothing
 * waits for a comparison, so cache misses overlap. */
static void try_first_slots(const rm_dictionary *dictionary, const rm_probes *keys,
                            const rm_vector *texts, uint32_t *restrict codes,
                            uint8_t *restrict misses)
{
    const size_t count = texts->count;
    const uint32_t *slots = (const uint32_t *)dictionary->slots.data, mask = dictionary->mask;
    const char *records = dictionary->records.data;

#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        codes[i] = slots[keys->hashes[i] & mask];
    for (size_t i = 0; mask > CACHED_SLOTS && i < count; i++)
        __builtin_prefetch(records + codes[i]);
    rm_probes_compare(keys, count, records, codes, misses);
    for (const uint32_t *i = keys->long_rows; i < keys->long_rows + keys->long_count; i++) {
        const rm_record *entry = (const rm_record *)(records + slots[keys->hashes[*i] & mask]);
        const rowmill_bytes text = rm_vector_entry(texts, *i);
        /* A record of another size may end too soon. */
        const char *own = misses[*i] ? text.data : record_text(entry);
        misses[*i] |= !rm_same_padded(own + RM_HEAD, text.data + RM_HEAD, text.size - RM_HEAD);
    }
}

static bool add_stride(rm_dictionary *dictionary, const rm_vector *texts, uint32_t *codes)
{
    uint8_t misses[RM_PROBES + RM_PAD];
    uint32_t left[RM_PROBES + RM_PAD];
    rm_probes keys;

    rm_probes_prepare(texts, &keys);
    try_first_slots(dictionary, &keys, texts, codes, misses);
    const bool any_long = keys.long_count > 0;
    const size_t missed = rm_list_rows(misses, texts->count, 1, left);
    uint32_t *slots = (uint32_t *)dictionary->slots.data, count = dictionary->count;
    const uint32_t mask = dictionary->mask;
    const size_t room =
        missed * (sizeof(rm_record) + 8) + (any_long ? rm_vector_text_size(texts) : 0);
    size_t end = dictionary->records.size;

    if (end + room >= UINT32_MAX || !rm_buffer_room(&dictionary->records, room))
        return false;
    char *records = dictionary->records.data;
    for (size_t m = 0; mask > CACHED_SLOTS && m < missed; m++)
        __builtin_prefetch(records + slots[(keys.hashes[left[m]] + 1) & mask]);
    for (size_t m = 0; m < missed; m++) {
        const size_t i = left[m];
        uint32_t slot = keys.hashes[i] & mask;
        const rm_record *entry = (const rm_record *)(records + slots[slot]);

        for (; slots[slot] && !(rm_same_head(entry, &keys, i) &&
                                (!any_long || same_rest(entry, rm_vector_entry(texts, i))));
             entry = (const rm_record *)(records + slots[slot]))
            slot = (slot + 1) & mask;
        if (slots[slot] == 0) {
            slots[slot] = (uint32_t)end;
            entry = (const rm_record *)(records + end);
            *(rm_record *)(records + end) = (rm_record){keys.sizes[i], count++, keys.heads[i]};
            if (keys.sizes[i] > RM_HEAD)
                memcpy(records + end + sizeof(rm_record), rm_vector_entry(texts, i).data + RM_HEAD,
                       keys.sizes[i] - RM_HEAD);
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
    return rm_vector_slice(texts, at, RM_MIN(texts->count - at, (uint32_t)RM_PROBES));
}

rowmill_status rm_dictionary_add(rm_dictionary *dictionary, const rm_vector *texts, uint32_t *codes,
                                 rowmill_error *err)
{
    for (uint32_t at = 0; at < texts->count; at += RM_PROBES) {
        const rm_vector stride = stride_at(texts, at);
        RM_NEED(make_room(dictionary, stride.count) && add_stride(dictionary, &stride, codes + at));
    }
    return ROWMILL_OK;
}

void rm_dictionary_probe(const rm_dictionary *dictionary, const rm_vector *texts, uint32_t *codes,
                         uint8_t *misses)
{
    rm_probes keys;

    for (uint32_t at = 0; at < texts->count; at += RM_PROBES) {
        const rm_vector stride = stride_at(texts, at);
        rm_probes_prepare(&stride, &keys);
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
    for (size_t code = 0, at = sizeof(rm_record); code < dictionary->count; code++) {
        const rm_record *entry = (const rm_record *)(out->text + at);
        out->begins[code] = (uint32_t)(record_text(entry) - out->text);
        out->ends[code] = out->begins[code] + entry->size;
        /* A branch, so that the next load need not wait for this one. */
        if (RM_UNLIKELY(entry->size > RM_HEAD))
            at += record_size(entry->size) - sizeof(rm_record);
        at += sizeof(rm_record);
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
    dictionary->records.size = RM_MIN(dictionary->records.size, sizeof(rm_record));
}

void rm_dictionary_free(rm_dictionary *dictionary)
{
    rm_buffer_free(&dictionary->slots);
    rm_buffer_free(&dictionary->records);
    *dictionary = (rm_dictionary){0};
}

void rm_hash_texts(const rm_vector *texts, uint32_t *hashes)
{
    rm_probes keys;

    for (uint32_t at = 0; at < texts->count; at += RM_PROBES) {
        const rm_vector stride = stride_at(texts, at);
        rm_probes_prepare(&stride, &keys);
        memcpy(hashes + at, keys.hashes, stride.count * sizeof *hashes);
    }
}
