/* Definitions that people write: scripts, and descriptors in Kiji's lenient JSON. */
#ifndef RM_STORE_LAYOUT_TEXT_H
#define RM_STORE_LAYOUT_TEXT_H

#include "base/json.h"
#include "fs/file.h"
#include "store/layout_edit.h"

#define RM_DEFINITION_LIMIT (64 * RM_MIB)

/* Reads a file or pipe to its end; "-" is standard input. */
rowmill_status rm_load_definition(rm_env *env, const char *path, rm_arena *arena,
                                  rowmill_bytes *out, rowmill_error *err);
/* Puts the line and column of an offset, and `file` unless it is NULL, before the message. */
void rm_locate_fault(rowmill_bytes text, size_t offset, const char *file, rowmill_error *err);

/* Where a definition's elements were written, so that a fault can be shown there. */
typedef struct rm_element_places {
    uint32_t *ids;
    size_t *offsets;
    size_t count;
} rm_element_places;

rowmill_status rm_places_add(rm_element_places *places, uint32_t id, size_t offset, rm_arena *arena,
                             rowmill_error *err);
/* rm_layout_finish. After a failure, *offset is that of the element at fault, if it has one. */
rowmill_status rm_layout_finish_at(rm_layout *layout, const rm_layout *before,
                                   const rm_element_places *places, size_t *offset,
                                   rowmill_error *err);

/* Reads the fields of a descriptor. It remembers the first fault, so that a caller takes many
 * fields and checks `status` once. A field that is null, missing or wrong gives the fallback. A
 * value may be wrapped as a branch of an Avro union. */
typedef struct rm_descriptor {
    rowmill_status status;
    rowmill_error *err;
    size_t blamed; /* the offset of the fault, or else of the latest value */
} rm_descriptor;

/* `file` names the text in the message. */
rowmill_status rm_descriptor_parse(rowmill_bytes text, const char *file, rm_arena *arena,
                                   const rm_json **out, rowmill_error *err);
#define RM_FIELDS(...) ((const char *const[]){__VA_ARGS__, NULL})
/* Checks that `json` is an object with only these fields, of which it needs the first `required`,
 * and returns `status`. The list ends with NULL. */
rowmill_status rm_check_fields(rm_descriptor *in, const rm_json *json, const char *noun,
                               const char *const *fields, size_t required);
/* NULL if there is none. */
const rm_json *rm_json_field(rm_descriptor *in, const rm_json *object, const char *name);
/* An empty array if there is none. */
const rm_json *rm_list_field(rm_descriptor *in, const rm_json *object, const char *name);
const char *rm_text_field(rm_descriptor *in, const rm_json *object, const char *name,
                          const char *fallback);
/* An item of the list in the field `name`; "" if it is no string. */
const char *rm_text_item(rm_descriptor *in, const rm_json *item, const char *name);
bool rm_flag_field(rm_descriptor *in, const rm_json *object, const char *name, bool fallback);
int64_t rm_number_field(rm_descriptor *in, const rm_json *object, const char *name, int64_t least,
                        int64_t most, int64_t fallback);
unsigned rm_term_field(rm_descriptor *in, const rm_json *object, const char *name,
                       const rm_term *terms, unsigned fallback);

#endif
