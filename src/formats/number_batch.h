/* Reads the usual spellings of numbers many at a time, in loops without branches. */
#ifndef RM_FORMATS_NUMBER_BATCH_H
#define RM_FORMATS_NUMBER_BATCH_H

#include "data/vector.h"

#define RM_NUMBER_BATCH 128

/* Reads up to RM_NUMBER_BATCH rows from `first` on as longs or doubles, as the exact parsers of
 * base/number.h would, into words[first] and on. Rows that `states` says have no value give 0.
 * False if any row is not a long of up to 16 digits, or a decimal of up to 7 and 8 digits. */
bool rm_parse_number_batch(const rm_vector *texts, const uint8_t *states, uint32_t first,
                           uint32_t count, rm_type type, char point, uint64_t *words);

#endif
