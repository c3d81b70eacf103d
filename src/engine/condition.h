/* Conditions of the form `COLUMN OP VALUE`, which pick rows. */
#ifndef RM_ENGINE_CONDITION_H
#define RM_ENGINE_CONDITION_H

#include "data/vector.h"
#include "formats/arrow_type.h"

typedef enum rm_comparison {
    /* A bit each for less, equal and greater. */
    RM_LESS = 1,
    RM_EQUAL,
    RM_AT_MOST,
    RM_GREATER,
    RM_UNEQUAL,
    RM_AT_LEAST,
    RM_IS_NULL = 8,
    RM_IS_NOT_NULL
} rm_comparison;

typedef struct rm_condition {
    const char *name; /* of the column */
    rm_comparison comparison;
    const char *literal;
    bool is_quoted;
    uint32_t column; /* in the batches; for the caller to set */
    rm_value value;  /* rm_condition_bind sets it */
} rm_condition;

/* OP is one of = != < <= > >=, or the text ends in `is null` or `is not null`. The value may be in
 * quotes, which are then doubled within it. */
rowmill_status rm_condition_parse(const char *text, rm_arena *arena, rm_condition *out,
                                  rowmill_error *err);
/* Reads the literal for a column of this type. */
rowmill_status rm_condition_bind(rm_condition *condition, rm_type type, rowmill_error *err);
/* As in SQL, a comparison with a null is false. */
bool rm_condition_holds(const rm_condition *condition, const rm_value *value);
/* Lists the rows for which all conditions hold. */
rowmill_status rm_passing_rows(const rm_condition *conditions, size_t count, const rm_batch *batch,
                               rm_arena *arena, uint32_t **rows, uint32_t *passed,
                               rowmill_error *err);
/* Keeps the rows for which all conditions hold. */
rowmill_status rm_filter_rows(const rm_condition *conditions, size_t count, rm_batch *rows,
                              rm_arena *arena, rowmill_error *err);

/* Before rm_condition_bind. Arrow's times are compared as text, so this spells the condition's time
 * as the column does. `column` need have no `format`. */
rowmill_status rm_condition_respell(rm_condition *condition, const rm_arrow_type *column,
                                    rm_arena *arena, rowmill_error *err);

#endif
