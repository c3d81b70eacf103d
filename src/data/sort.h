/* The order of rows: by the bytes of column 0, ascending, and then by the integers of the `ties`
 * columns that follow it, each descending. For a table's writes that is key order, newest first. */
#ifndef RM_DATA_SORT_H
#define RM_DATA_SORT_H

#include "data/vector.h"

static inline int rm_compare_ties(const rm_vector *a, size_t row_a, const rm_vector *b,
                                  size_t row_b, uint32_t ties)
{
    for (uint32_t t = 1; t <= ties; t++)
        if (a[t].integers[row_a] != b[t].integers[row_b])
            return a[t].integers[row_a] > b[t].integers[row_b] ? -1 : 1;
    return 0;
}

/* `a` and `b` are the columns of two batches. */
static inline int rm_compare_rows(const rm_vector *a, size_t row_a, const rm_vector *b,
                                  size_t row_b, uint32_t ties)
{
    const int order = rm_compare(rm_vector_text(a, row_a), rm_vector_text(b, row_b));
    return order ? order : rm_compare_ties(a, row_a, b, row_b, ties);
}

/* Sets *order to the row numbers in sorted order. Equal rows stay as they were. */
rowmill_status rm_sort_rows(const rm_vector *columns, uint32_t ties, rm_arena *arena,
                            uint32_t **order, rowmill_error *err);
/* The same for rows that are `count` sorted stretches of the given lengths, none 0. Of equal rows
 * in different stretches, that of the later stretch comes first. */
rowmill_status rm_merge_rows(const rm_vector *columns, uint32_t ties, const uint32_t *lengths,
                             size_t count, rm_arena *arena, uint32_t **order, rowmill_error *err);

#endif
