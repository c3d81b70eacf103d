/* What the files behind store/reader.h share.
 *
 * A reader moves in steps. A step takes, from the current block of each run, the rows up to one
 * bound. Each such stretch is a layer. */
#ifndef RM_STORE_READER_STATE_H
#define RM_STORE_READER_STATE_H

#include "store/reader.h"
#include "store/run_cursor.h"
#include "store/visibility.h"

typedef struct rm_layer {
    rm_run_cursor *cursor;
    uint32_t first, count;
    bool continues;       /* the step's last entity goes on in this run's next block */
    const uint32_t *rows; /* if not NULL, only these `picked` rows, from `first`, take part */
    uint32_t picked;
    rm_vector keys; /* of those rows, if they are at hand */
} rm_layer;

static inline uint32_t rm_layer_rows(const rm_layer *layer)
{
    return layer->rows ? layer->picked : layer->count;
}

struct rm_reader {
    rm_arena arena;
    const rm_layout *layout;
    const rm_request *request;
    rm_chunk_cache *cache;
    rm_track *tracks;
    uint32_t width;
    bool has_maps;
    bool has_conditions;        /* expiry, a time range or a qualifier can hide cells */
    bool has_limits;            /* so can a number of versions */
    rm_run_cursor *all_cursors; /* one for each run */
    size_t run_count;
    /* Those in use: all, or where no write depends on another, one at a time. */
    rm_run_cursor *cursors;
    size_t cursor_count;
    rm_buffer start, limit, cut;
    /* A read of one map cell takes the entity's own key, which holds its deletes, and then
     * jumps. */
    bool is_one_cell, must_jump;
    rm_vector wanted;   /* of rm_reader_seek_entities: those that no step has reached */
    bool must_position; /* the cursors have yet to move to `start` */

    rm_arena step; /* holds the latest batch */
    rm_layer *layers;
    size_t layer_count;
    bool continued, continues; /* an entity runs into this step, or out of it */
    bool tracking;             /* the tracks hold the state of that entity */
    rm_buffer last_key;        /* of the step before */
    rm_run_cursor *aligned;    /* whose block the latest batch matches */
    rm_batch second;           /* a further batch of the latest step */
    rm_batch sliced;           /* one that is being handed out in slices; else it has no rows */
    uint32_t slice_end;        /* of the latest */

    rm_arena carrying[2]; /* hold `carried` in turn */
    rm_batch carried;     /* the newest values so far of an entity that continues */
};

static inline rowmill_bytes rm_entity_of(const rm_reader *reader, rowmill_bytes key)
{
    return reader->has_maps ? rm_bytes(key.data, rm_entity_length(reader->layout, key)) : key;
}

/* If the batch's packed cells would unpack to much, it becomes `reader->sliced`, and *batch its
 * first slice. */
rowmill_status rm_start_slices(rm_reader *reader, rm_batch *batch, rowmill_error *err);
rowmill_status rm_next_slice(rm_reader *reader, rm_batch *out, rowmill_error *err);
/* While there are further slices: whether the latest may have ended within an entity. */
bool rm_slice_continues(const rm_reader *reader);

/* Whether each row of the block has a value that keeps its entity in existence. */
bool rm_block_is_evident(const rm_reader *reader, const rm_block *block);
/* Decodes one column of a layer, by its place in the batch. */
rowmill_status rm_load_column(rm_reader *reader, const rm_layer *layer, uint32_t place,
                              rm_vector *out, rowmill_error *err);
/* Keeps the given rows of a batch, in place. Zeroed columns stay so. */
rowmill_status rm_keep_rows(rm_batch *batch, const uint32_t *rows, uint32_t count, rm_arena *arena,
                            rowmill_error *err);
/* Drops the rows that the request does not want. With `evident`, all are known to exist. */
rowmill_status rm_drop_empty_rows(rm_reader *reader, bool evident, rm_batch *batch,
                                  rowmill_error *err);

/* Takes the entities before `cut` off those wanted. Unless an entity runs into or out of the step,
 * it leaves only the layers that have rows of them, and picks those rows. */
rowmill_status rm_pick_wanted(rm_reader *reader, rowmill_bytes cut, bool *narrowed,
                              rowmill_error *err);

/* Leaves aligned layers only these of the rows that they have now. It takes over the array. */
void rm_pick_among(rm_layer *layers, size_t count, uint32_t *rows, uint32_t kept);
/* Leaves them the rows in which a selection may equal the sieve's text, if one layer has the column
 * and can tell. */
rowmill_status rm_pick_equal(rm_reader *reader, rm_layer *layers, size_t count, uint32_t selection,
                             rowmill_error *err);
/* Picks the rows of a headed block that are no map's cells, if the layer starts with one. */
rowmill_status rm_pick_heads(rm_reader *reader, rm_layer *layer, rowmill_error *err);

/* Each makes the step's batch from its layers. The first does so without comparing keys, and
 * leaves `out->columns` NULL if it cannot. */
rowmill_status rm_step_directly(rm_reader *reader, rm_batch *out, rowmill_error *err);
rowmill_status rm_step_by_merging(rm_reader *reader, rm_layer *layers, size_t count, rm_batch *out,
                                  rowmill_error *err);

#endif
