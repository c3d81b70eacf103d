/* Texts made ready for looking up in a dictionary, and the records that they are compared with. */
#ifndef RM_DATA_PROBES_H
#define RM_DATA_PROBES_H

#include "data/vector.h"

#define RM_PROBES 256
#define RM_HEAD 16

/* The first bytes of a text, with zeros after its end. */
typedef struct rm_head {
    uint64_t low, high;
} rm_head;

/* The rest of a longer text follows it. */
typedef struct rm_record {
    uint32_t size, code;
    rm_head head;
} rm_record;

typedef struct rm_probes {
    _Alignas(32) rm_head heads[RM_PROBES];
    uint32_t sizes[RM_PROBES], hashes[RM_PROBES];
    uint32_t long_rows[RM_PROBES + RM_PAD], long_count; /* of the texts that go on after the head */
} rm_probes;

/* `texts` has no codes, and at most RM_PROBES rows. Hashes are the same on every processor. */
void rm_probes_prepare(const rm_vector *texts, rm_probes *out);
uint32_t rm_record_hash(const rm_record *record);

RM_INLINE bool rm_same_head(const rm_record *record, const rm_probes *keys, size_t i)
{
    return ((record->head.low ^ keys->heads[i].low) | (record->head.high ^ keys->heads[i].high) |
            (record->size ^ keys->sizes[i])) == 0;
}

/* Compares each key's head and size with those of the record at its offset, which it replaces with
 * the record's code. `misses` gets 1 where they differ, and otherwise 0. */
void rm_probes_compare(const rm_probes *keys, size_t count, const char *records, uint32_t *offsets,
                       uint8_t *misses);

#endif
