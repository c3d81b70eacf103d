/* Turns columns of text into typed ones, by declaration or by inference. */
#ifndef RM_FORMATS_CONVERT_H
#define RM_FORMATS_CONVERT_H

#include "base/datetime.h"
#include "data/vector.h"

typedef struct rm_text_style {
    char point;         /* the decimal mark, which may be an RM_DOUBTFUL_MARK */
    bool empty_is_null; /* for inference: "" says nothing about the type */
} rm_text_style;

/* A bit for each type that every value so far can be, with nothing lost. */
typedef uint32_t rm_type_set;
#define RM_ANY_TYPE                                                                           \
    (1U << RM_TYPE_NULL | 1U << RM_TYPE_BOOLEAN | 1U << RM_TYPE_LONG | 1U << RM_TYPE_DOUBLE | \
     1U << RM_TYPE_STRING)

static inline rm_type rm_narrowest_type(rm_type_set set)
{
    return (rm_type)__builtin_ctz(set);
}

/* Returns what is left of `set`. If that is only the string type, *culprit is the row that made
 * it so. */
rm_type_set rm_infer(const rm_vector *texts, rm_text_style style, rm_type_set set,
                     uint32_t *culprit);
/* Sets *fits to false if a value is not exactly of the inferred type. */
rowmill_status rm_convert_inferred(const rm_vector *texts, rm_type type, rm_text_style style,
                                   rm_arena *arena, rm_vector *out, bool *fits, rowmill_error *err);

/* Why each row cannot be used, or NULL. `reasons` itself is NULL until the first is given. */
typedef struct rm_verdicts {
    const char **reasons;
    uint32_t rows;
} rm_verdicts;

/* Keeps a row's first reason. A NULL reason means that memory ran out. */
rowmill_status rm_condemn(rm_verdicts *verdicts, uint32_t row, const char *reason, rm_arena *arena,
                          rowmill_error *err);

/* `name` is the field's, for the reasons. */
rowmill_status rm_convert_declared(const rm_vector *texts, const char *name, rm_type type,
                                   rm_text_style style, rm_arena *arena, rm_vector *out,
                                   rm_verdicts *verdicts, rowmill_error *err);
rowmill_status rm_convert_times(const rm_vector *texts, const char *name,
                                const rm_time_style *style, rm_arena *arena, rm_vector *out,
                                rm_verdicts *verdicts, rowmill_error *err);

#endif
