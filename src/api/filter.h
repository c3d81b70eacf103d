/* The filters of a data request, copied and made ready. */
#ifndef RM_API_FILTER_H
#define RM_API_FILTER_H

#include "api/api.h"
#include "store/rows.h"

typedef struct rm_filter {
    rowmill_filter_kind kind;
    struct rm_filter *operands;
    size_t count;
    const char *text;
    rowmill_bytes low, high; /* `data` is NULL for none */
    bool low_is_open, high_is_open;
    rm_value *values; /* the value, or the key's components; JSON is RM_TYPE_AVRO */
    size_t value_count;
    uint64_t threshold, seed;
    struct pcre2_real_code_8 *regex;
    struct pcre2_real_match_data_8 *match;
    uint32_t first_selection, selection_count; /* rm_filter_bind sets these */
} rm_filter;

/* *out is NULL for no filter, which the functions below accept. Release it even after a failure. */
rowmill_status rm_filter_copy(const rowmill_filter *given, bool of_rows, rm_arena *arena,
                              rm_filter **out, rowmill_error *err);
void rm_filter_release(rm_filter *filter);
bool rm_filter_strips(const rm_filter *filter);
/* Whether it lets nothing pass but a column's first cell. */
bool rm_filter_wants_first_only(const rm_filter *filter);

rowmill_status rm_filter_admits_cell(const rm_filter *filter, rowmill_bytes qualifier,
                                     bool is_first, bool *admits, rowmill_error *err);

/* Appends the selections that a row filter looks at, to an array made by RM_PUSH. */
rowmill_status rm_filter_bind(rm_filter *filter, const rm_layout *layout, rm_arena *arena,
                              rm_selection **selections, uint32_t *count, rowmill_error *err);
/* `key` has the current row's components. */
rowmill_status rm_filter_admits_row(const rm_filter *filter, rm_rows_reader *rows,
                                    rowmill_bytes entity, const rm_vector *key, bool *admits,
                                    rowmill_error *err);

#endif
