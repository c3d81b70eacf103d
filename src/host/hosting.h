/* What the parts of one job share: settings, modules and key-value stores. */
#ifndef RM_HOST_HOSTING_H
#define RM_HOST_HOSTING_H

#include "base/arena.h"
#include "base/runtime.h"

#include <rowmill/module.h>

typedef struct rm_setting {
    const char *key, *value;
} rm_setting;

/* A job's configuration. Of two settings with one key, the later holds. */
typedef struct rm_settings {
    rm_setting *items;
    size_t count;
} rm_settings;

/* NULL if it is not set. */
const char *rm_setting_value(const rm_settings *settings, const char *key);

/* A part as the user names it, or as a program hands it over. Zeroed, there is none. */
typedef struct rm_part_choice {
    const char *name;
    const rowmill_part *part;
} rm_part_choice;

/* A program's own parts, which go before any other of the same name. */
typedef struct rm_handed_parts {
    rm_part_choice *items;
    size_t count;
    const char *executor; /* as in a rowmill_command */
} rm_handed_parts;

typedef struct rm_hosting_options {
    rm_settings settings;
    rm_texts libraries;     /* folders and files in which parts are looked for by name */
    const char *store_file; /* of bindings, in Kiji's XML; or NULL */
    rm_texts stores;        /* NAME=PATH or NAME=TABLE/COLUMN; these override the file */
    rm_handed_parts handed;
} rm_hosting_options;

/* Start one with `runtime` and `options`, which must outlive it. */
typedef struct rm_hosting {
    rm_runtime *runtime;
    const rm_hosting_options *options;
    rm_arena arena; /* for one thread, between stages */
    bool is_guarded;
    struct rm_lookups *lookups;     /* NULL while there is no store */
    const rowmill_mapping *mapping; /* of an import; or NULL */
    struct rm_triples *triples;     /* once it has started */
} rm_hosting;

typedef struct rm_part {
    rowmill_part declared; /* as its `configure` left it */
    const char *label;     /* for messages, such as "producer zodiac.c" */
    uint64_t code_hash;    /* changes with its code; 0 if that cannot be known */
} rm_part;

/* Finds a part that can serve as `kind`, and configures it. */
rowmill_status rm_hosting_add(rm_hosting *hosting, rm_part_choice choice, rowmill_part_kind kind,
                              rm_part *out, rowmill_error *err);
/* After the last part has been added, and before the first task. */
rowmill_status rm_hosting_start(rm_hosting *hosting, rowmill_error *err);
/* Once it has started: a hash of all that the stores hold, for which it reads them. */
rowmill_status rm_hosting_fingerprint(rm_hosting *hosting, uint64_t *out, rowmill_error *err);
/* What the stores leave of rm_runtime_holding(). */
size_t rm_hosting_holding(const rm_hosting *hosting);
void rm_hosting_close(rm_hosting *hosting);

#endif
