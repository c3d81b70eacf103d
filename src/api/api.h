/* What the files of the public API share. */
#ifndef RM_API_API_H
#define RM_API_API_H

#include "store/schemas.h"
#include "store/table.h"

#include <rowmill/rowmill.h>

struct rowmill_store {
    rm_arena arena;
    rm_runtime runtime;
    void (*warn)(void *context, const char *text);
    void *context;
};

struct rowmill_table {
    rm_runtime runtime;
    rm_table table;
};

/* Copies a struct that starts with its size, from a caller built with any release's header. What
 * that caller's struct lacks is zero; what ours lacks must be. `given` may be NULL. */
rowmill_status rm_take_options(const void *given, void *ours, size_t size, rowmill_error *err);

/* An rm_value of type RM_TYPE_AVRO comes out as `structure`. */
static inline rowmill_value rm_public_value(const rm_value *value, rowmill_type structure)
{
    return (rowmill_value){.type =
                               value->type == RM_TYPE_AVRO ? structure : (rowmill_type)value->type,
                           .text = value->text};
}

/* Checks a caller's value. JSON and Avro binary come as text, with the form that says which. */
rowmill_status rm_private_value(const rowmill_value *value, rm_value *out, rm_offer_form *form,
                                rowmill_error *err);
rowmill_status rm_private_key(const rm_layout *layout, rowmill_key key, rm_arena *arena,
                              rowmill_bytes *entity, rowmill_error *err);

#endif
