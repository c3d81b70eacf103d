/* A round of the random test: a table, its model, and the steps and reads that go to both. */
#ifndef RM_TESTS_ROUNDS_H
#define RM_TESTS_ROUNDS_H

#include "support/model.h"
#include "support/stores.h"

typedef struct round_shape {
    unsigned steps;
    size_t entities;
    size_t records;    /* of an import, at most */
    uint32_t padding;  /* of a text, at most */
    bool small_blocks; /* runs are cut into blocks of a few writes */
} round_shape;

typedef struct round_entity {
    rowmill_value components[2];
    rowmill_key key;
    rowmill_bytes stored;
    const char *fields; /* in a CSV file */
} round_entity;

typedef struct test_round {
    round_shape shape;
    unit_random random;
    model model;
    round_entity *entities; /* in stored order */
    const char *const *key_fields;
    bool hides_keys;
    int64_t values;        /* given out so far */
    int64_t *deleted_upto; /* while a producer runs: for each row, the time that hides its output */

    memory_fs *fs;
    rowmill_store *store;
    rowmill_table *table;
    rowmill_reader *lasting; /* reads all versions, and stays open from step to step */
    rm_arena scratch;        /* lasts for a step */
    rm_buffer found, expected, diary;
} test_round;

static inline uint64_t round_pick(test_round *self, uint64_t bound)
{
    return unit_random_below(&self->random, bound);
}

/* Mostly the first few, so that writes meet. */
size_t round_pick_entity(test_round *self);
/* A whole second around the clock's time. */
int64_t round_pick_time(test_round *self);
int round_pick_column(test_round *self, const model_state *state);
/* As requests spell it; a map's family for MODEL_ANY. */
const char *round_column_name(test_round *self, const model_state *state, int column,
                              int qualifier);
/* A fresh value for a column. */
model_version round_pick_value(test_round *self, int column, int qualifier, int64_t time);
rowmill_value round_value(test_round *self, const model_version *version);
/* Ends the model's commit under the number that the table has come to. */
void round_commit(test_round *self);

/* Steps. Each notes what it does in the diary. */
void round_write(test_round *self);
void round_import(test_round *self);
void round_produce(test_round *self);
void round_alter(test_round *self);
void round_rollback(test_round *self);
void round_cut_blocks(test_round *self);

/* Reads under a random request, and fails where table and model differ. */
void round_compare_cells(test_round *self);
void round_compare_newest_values(test_round *self);
/* The same for every version of some rows, through the lasting reader. */
void round_compare_gets(test_round *self);

#endif
