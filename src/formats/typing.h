/* Gives a format's raw columns their types, whether they hold text, JSON values or typed values. In
 * the results, RM_TYPE_AVRO stands for JSON text. */
#ifndef RM_FORMATS_TYPING_H
#define RM_FORMATS_TYPING_H

#include "formats/reader.h"

/* The types that hold text, the last of which holds anything. */
#define RM_TEXT_TYPES (1U << RM_TYPE_STRING | 1U << RM_TYPE_BYTES | 1U << RM_TYPE_AVRO)
#define RM_EVERY_TYPE ((2U << RM_TYPE_AVRO) - 1)

/* Returns what is left of `set`; *culprit is a row that took the last type below text from it. */
rm_type_set rm_raw_infer(const rm_raw_column *raw, const rm_wanted *wanted, rm_text_style style,
                         rm_type_set set, uint32_t *culprit);
/* Sets *fits to false if a value is not exactly of the type that was inferred. */
rowmill_status rm_raw_as_inferred(const rm_raw_column *raw, const rm_wanted *wanted,
                                  rm_text_style style, rm_arena *arena, rm_vector *out, bool *fits,
                                  rowmill_error *err);
/* For a declared type or a time. It also applies the wanted's `role` and `longest`. */
rowmill_status rm_raw_as_declared(const rm_raw_column *raw, const rm_wanted *wanted,
                                  const char *name, rm_text_style style,
                                  const rm_time_style *time_style, rm_arena *arena, rm_vector *out,
                                  rm_verdicts *verdicts, rowmill_error *err);
/* Each value as JSON. */
rowmill_status rm_raw_as_json(const rm_raw_column *raw, rm_arena *arena, rm_vector *out,
                              rowmill_error *err);

#endif
