/* Finds entities and qualifiers among sorted rows, some of which are cells of map families. */
#ifndef RM_STORE_MAP_ROWS_H
#define RM_STORE_MAP_ROWS_H

#include "store/request.h"

/* Entity i has the rows from order[starts[i]] up to order[starts[i + 1]]. */
typedef struct rm_entity_rows {
    const uint32_t *order;
    uint32_t *starts;
    uint32_t *lengths; /* how much of its rows' keys is the entity's */
    uint32_t count;
} rm_entity_rows;

/* `out` comes with the `order` of the keys, which have no codes, and room for an entity in each row
 * and one more. `is_own` goes by that order, and is 1 for rows known not to be map cells. */
rowmill_status rm_find_entities(const rm_layout *layout, const rm_vector *keys,
                                const uint8_t *is_own, bool may_repeat, rm_arena *arena,
                                rm_entity_rows *out, rowmill_error *err);
/* Whether rows with these keys, which have no codes, are headed as a block is. `heads` lists those
 * that are no map's cells. */
bool rm_rows_are_headed(const rm_layout *layout, const rm_vector *keys, const uint32_t *heads,
                        uint32_t count);
/* Gives each entity the first of a map family's cells that has this qualifier. */
rowmill_status rm_pick_qualifier(const rm_entity_rows *entities, const rm_vector *keys,
                                 rowmill_bytes qualifier, const rm_vector *cells, rm_arena *arena,
                                 rm_vector *out, rowmill_error *err);

#endif
