#include "data/dictionary.h"

#include "base/hash.h"

#define FEWEST_SLOTS 1024
#define STRIDE 256

/* The first 16 bytes sit in the header's cache line, so short strings compare as two words. */
typedef struct record {
    uint32_t size, code;
    uint64_t words[2];
} record;

typedef struct probe {
    uint64_t words[2];
    uint32_t hash;
} probe;

static size_t record_size(size_t text_size)
{
    return sizeof(record) + (text_size > 16 ? (text_size - 9) & ~(size_t)7 : 0);
}

static const char *record_text(const record *entry)
{
    return (const char *)entry + offsetof(record, words);
}

RM_INLINE probe probe_of(rowmill_bytes text)
{
    static const uint8_t keep[32] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff,
                                     0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff};
    const uint8_t *mask = keep + 16 - RM_MIN(text.size, 16);
    const uint64_t low = rm_load64(text.data) & rm_load64(mask);
    const uint64_t high = rm_load64(text.data + 8) & rm_load64(mask + 8);
    uint64_t hash = rm_mix(low, high + text.size);

    for (size_t at = 16; RM_UNLIKELY(at < text.size); at += 16) {
        const char *part = text.data + RM_MIN(at, text.size - 16);
        hash = rm_mix(rm_load64(part) ^ hash, rm_load64(part + 8));
    }
    return (probe){{low, high}, (uint32_t)(hash * 0x9e3779b97f4a7c15ULL >> 32)};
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
    if (dictionary->records.size == 0)
        rm_put_u64(&dictionary->records, 0);
    if (dictionary->slots.failed || dictionary->records.failed)
        return false;
    dictionary->mask = (uint32_t)count - 1;

    uint32_t *slots = (uint32_t *)dictionary->slots.data;
    for (size_t at = 8; at < dictionary->records.size;) {
        const record *entry = (const record *)(dictionary->records.data + at);
        uint32_t slot = probe_of(rm_bytes(record_text(entry), entry->size)).hash;
        while (slots[slot & dictionary->mask])
            slot++;
        slots[slot & dictionary->mask] = (uint32_t)at;
        at += record_size(entry->size);
    }
    return true;
}

/* Returns the new record's offset, or 0. */
static uint32_t insert(rm_dictionary *dictionary, rowmill_bytes text, const probe *key)
{
    const size_t at = dictionary->records.size, size = record_size(text.size);
    char *room = at + size < UINT32_MAX ? rm_buffer_room(&dictionary->records, size) : NULL;

    if (!room)
        return 0;
    *(record *)room =
        (record){(uint32_t)text.size, dictionary->count++, {key->words[0], key->words[1]}};
    if (text.size > 16)
        memcpy(room + sizeof(record), text.data + 16, text.size - 16);
    dictionary->records.size += size;
    return (uint32_t)at;
}

static bool add_stride(rm_dictionary *dictionary, const rm_vector *texts, uint32_t *codes)
{
    uint32_t *slots = (uint32_t *)dictionary->slots.data;
    const uint32_t mask = dictionary->mask;
    const rm_vector rows = *texts;
    const char *records = dictionary->records.data;
    probe probes[STRIDE];

    /* Separate passes let the cache misses of a large table overlap. */
    for (uint32_t i = 0; i < rows.count; i++) {
        probes[i] = probe_of(rm_vector_entry(&rows, i));
        __builtin_prefetch(&slots[probes[i].hash & mask]);
    }
    for (uint32_t i = 0; mask > 65536 && i < rows.count; i++)
        __builtin_prefetch(records + slots[probes[i].hash & mask]);
    for (uint32_t i = 0; i < rows.count; i++) {
        const rowmill_bytes text = rm_vector_entry(&rows, i);
        const probe *key = &probes[i];

        for (uint32_t slot = key->hash & mask;; slot = (slot + 1) & mask) {
            if (slots[slot] == 0) {
                codes[i] = dictionary->count;
                if ((slots[slot] = insert(dictionary, text, key)) == 0)
                    return false;
                records = dictionary->records.data;
                break;
            }
            const record *entry = (const record *)(records + slots[slot]);
            if (RM_LIKELY(((entry->words[0] ^ key->words[0]) | (entry->words[1] ^ key->words[1]) |
                           (entry->size ^ text.size)) == 0) &&
                (text.size <= 16 ||
                 rm_shared_prefix(rm_bytes(record_text(entry) + 16, text.size - 16),
                                  rm_bytes_from(text, 16)) == text.size - 16)) {
                codes[i] = entry->code;
                break;
            }
        }
    }
    return true;
}

rowmill_status rm_dictionary_add(rm_dictionary *dictionary, const rm_vector *texts, uint32_t *codes,
                                 rowmill_error *err)
{
    for (uint32_t at = 0; at < texts->count; at += STRIDE) {
        const rm_vector stride =
            rm_vector_slice(texts, at, RM_MIN(texts->count - at, (uint32_t)STRIDE));
        RM_NEED(make_room(dictionary, stride.count) && add_stride(dictionary, &stride, codes + at));
    }
    return ROWMILL_OK;
}

rowmill_status rm_dictionary_entries(const rm_dictionary *dictionary, rm_type type, rm_arena *arena,
                                     rm_vector *out, rowmill_error *err)
{
    *out = (rm_vector){.type = type,
                       .count = dictionary->count,
                       .text = rm_buffer_bytes(&dictionary->records).data};
    RM_NEW(out->begins, arena, out->count);
    RM_NEW(out->ends, arena, out->count);
    for (size_t code = 0, at = 8; code < dictionary->count; code++) {
        const record *entry = (const record *)(out->text + at);
        out->begins[code] = (uint32_t)(record_text(entry) - out->text);
        out->ends[code] = out->begins[code] + entry->size;
        at += record_size(entry->size);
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
    dictionary->records.size = RM_MIN(dictionary->records.size, 8);
}

void rm_dictionary_free(rm_dictionary *dictionary)
{
    rm_buffer_free(&dictionary->slots);
    rm_buffer_free(&dictionary->records);
    *dictionary = (rm_dictionary){0};
}

void rm_hash_texts(const rm_vector *texts, uint32_t *hashes)
{
    const rm_vector rows = *texts;

    for (uint32_t i = 0; i < rows.count; i++)
        hashes[i] = probe_of(rm_vector_entry(&rows, i)).hash;
}
