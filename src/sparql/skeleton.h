/* A query as rasqal gets to see it. rasqal rewrites what it has parsed, and not always rightly: it
 * folds constants in 32 bits, normalises IRIs, merges groups and drops filters. So
 *
 *   - variables become ?v0, ?v1 ..., and terms ?c0, ?c1 ...; a function's name is <c:0>;
 *   - FILTER(...) becomes BIND((...) AS ?f0);
 *   - each group starts with BIND(?g AS ?g0);
 *   - FILTER EXISTS becomes a group that goes on with BIND(?g AS ?e0), and with NOT, ?n0.
 *
 * Lines keep their numbers. rasqal's time doubles with each level of groups, or worse, so it gets
 * one level at a time. */
#ifndef RM_SPARQL_SKELETON_H
#define RM_SPARQL_SKELETON_H

#include "sparql/query.h"

typedef struct rm_skeleton {
    rm_buffer text; /* ends with a NUL */
    rowmill_bytes *constants;
    size_t constant_count;
} rm_skeleton;

/* It sets the query's names, base, offset and limit. Free `out->text` even after a failure. */
rowmill_status rm_make_skeleton(rowmill_bytes text, rm_arena *arena, rm_query *query,
                                rm_skeleton *out, rowmill_error *err);
/* Puts the query, or for an `offset` other than 0 the group that starts there, as a query of its
 * own. Each group within its groups is replaced by one with BIND(?g AS ?hOFFSET). Gives the number
 * of lines before it. */
int rm_put_level(rm_buffer *out, const rm_skeleton *skeleton, size_t offset);
/* Numbers one more variable. */
rowmill_status rm_add_variable(rm_query *query, const char *name, rm_arena *arena,
                               rowmill_error *err);

#endif
