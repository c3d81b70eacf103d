/* What a table should hold, kept in the plainest way: a list of versions for each entity. */
#ifndef RM_TESTS_MODEL_H
#define RM_TESTS_MODEL_H

#include "base/arena.h"
#include "store/layout.h"

#include <rowmill/write.h>

enum { MODEL_GROUPS = 2, MODEL_QUALIFIERS = 3, MODEL_NULL = -1, MODEL_ANY = -1 };

/* The columns, in the order in which they are requested. The marker is a write without values. */
enum {
    COLUMN_TEXT,
    COLUMN_NUMBER,
    COLUMN_COUNTER,
    COLUMN_SPARE,
    COLUMN_OUTPUT,
    COLUMN_NOTE,
    COLUMN_TAGS,
    COLUMN_HITS,
    MODEL_COLUMNS,
    MODEL_MARKER = MODEL_COLUMNS
};

typedef struct model_column {
    const char *family, *name; /* no name for a map family */
    int group;
    bool is_text, is_counter;
} model_column;

extern const model_column model_columns[MODEL_COLUMNS];
extern const char *const model_qualifiers[MODEL_QUALIFIERS];

typedef struct model_version {
    int column, qualifier;
    int64_t time;
    uint64_t order;   /* rises with each write */
    int64_t value;    /* text is "v", this number, and the padding */
    uint32_t padding; /* dashes */
    bool produced;
} model_version;

/* By column, by qualifier, and newest first. */
typedef struct model_row {
    model_version *versions;
    size_t count;
    uint64_t born; /* a row belongs to the commit that made it; later ones change a copy */
} model_row;

/* The table after a commit. */
typedef struct model_state {
    uint64_t commit;
    int64_t time;
    uint32_t max_versions[MODEL_GROUPS], ttl_seconds[MODEL_GROUPS];
    bool exists[MODEL_COLUMNS];
    unsigned renames, widenings; /* of the text column, and of the number */
    model_row *rows;
} model_state;

typedef struct model {
    rm_arena arena;
    size_t entities;
    model_state present;
    model_state *past; /* after each commit that can still be read */
    size_t past_count;
    model_state next; /* between model_begin and model_commit */
    uint64_t order, first_order;
} model;

/* A cell, or with MODEL_ANY all of a family's qualifiers. */
typedef struct model_cell {
    size_t entity;
    int column, qualifier;
} model_cell;

/* The first commit starts from `next` as the caller has filled it in. */
void model_begin(model *self, const model_state *from, int64_t now);
void model_commit(model *self, uint64_t commit);

void model_add(model *self, size_t entity, model_version version);
/* The versions from `least` to `most`; with `earlier_only`, just those of earlier commits. */
void model_remove(model *self, model_cell cell, int64_t least, int64_t most, bool earlier_only);
void model_remove_latest(model *self, model_cell cell);
/* Drops for good what the limits in `next` no longer allow, in every row. */
void model_enforce_limits(model *self);

bool model_is_alive(const model_state *state, const model_version *version, int64_t now);
/* NULL if there is none. */
const model_version *model_newest(const model_state *state, model_cell cell, int64_t now);

#endif
