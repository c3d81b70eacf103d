/* Entity ids: from a key's components to the bytes that segments hold, and to and from text. */
#ifndef RM_STORE_ENTITY_H
#define RM_STORE_ENTITY_H

#include "store/layout.h"

/* `parts` has a vector for each component of the layout's key, of its type. */
rowmill_status rm_entities_encode(const rm_layout *layout, const rm_vector *parts, uint32_t rows,
                                  rm_arena *arena, rm_vector *keys, rowmill_error *err);
/* Turns entities' keys into those of their cells with this qualifier in a map family. */
rowmill_status rm_qualify_keys(rm_vector *keys, rowmill_bytes qualifier, rm_arena *arena,
                               rowmill_error *err);
/* One entity, from `count` components; those left out are null. It checks them against the key:
 * an int does for a long, and the other way round if it fits. */
rowmill_status rm_entity_encode(const rm_layout *layout, const rm_value *components, size_t count,
                                rm_arena *arena, rowmill_bytes *key, rowmill_error *err);
/* The same from plain texts, which are read as their components' types. */
rowmill_status rm_entity_from_texts(const rm_layout *layout, const char *const *texts, size_t count,
                                    rm_arena *arena, rowmill_bytes *key, rowmill_error *err);
/* From the first of a command's words: one for each component, or one list in Kiji's spelling. */
rowmill_status rm_entity_from_words(const rm_layout *layout, const char *const *words, size_t count,
                                    rm_arena *arena, rowmill_bytes *key, size_t *taken,
                                    rowmill_error *err);
/* From any of Kiji's spellings: `['eu', 7, null]`, `'bob'`, `hex:00ff`, `hbase=hex:...` and so on.
 * For a key of one component, bare text does too. */
rowmill_status rm_entity_parse(const rm_layout *layout, const char *text, rm_arena *arena,
                               rowmill_bytes *key, rowmill_error *err);
/* Kiji's spelling, which rm_entity_parse reads back. */
rowmill_status rm_put_entity(rm_buffer *out, const rm_layout *layout, rowmill_bytes key,
                             rm_arena *arena, rowmill_error *err);

/* The fields that results show for a key: its components, or its hash in hexadecimal. There are
 * rm_layout_stored_key(layout)->count of them. */
rm_field rm_entity_field(const rm_layout *layout, uint32_t index);
rowmill_status rm_entities_decode(const rm_layout *layout, const rm_vector *keys, rm_arena *arena,
                                  rm_vector *fields, rowmill_error *err);

#endif
