/* The names that a split's records give their parts, as a tree, and the wanted field that each one
 * feeds. A nested part answers to the names above it and its own, joined by dots. */
#ifndef RM_FORMATS_MEMBERS_H
#define RM_FORMATS_MEMBERS_H

#include "formats/collector.h"

#define RM_NESTING_LIMIT 200

typedef struct rm_member {
    /* Records tend to repeat their order, so a reader notes here which came first inside this one
     * and which after it, and how it was written, and tries those before it asks. */
    struct rm_member *first, *next;
    rowmill_bytes written;
    uint32_t column;
    uint32_t visit, last; /* the reader's own, for finding repeats; they start as 0 */
    bool is_spaced;       /* likewise */
    bool is_new;          /* a field that is still to be reported */
    bool leads_on;        /* a wanted field may lie inside */

    const struct rm_member *parent;
    rowmill_bytes name, path;
    uint64_t hash;
} rm_member;

/* It must not move once it is started. Members live in the collector's arena. */
typedef struct rm_members {
    rm_collector *collector;
    rm_member root;
    rm_member wanted; /* the parent of the wanted names and their heads */
    rm_member **slots;
    size_t count, mask;
    rm_member **met; /* the new fields of the record in hand */
    size_t met_count;
} rm_members;

rowmill_status rm_members_start(rm_members *self, rm_collector *collector, rowmill_error *err);
/* Finds or adds a member, which borrows `name`. NULL if memory ran out. */
rm_member *rm_member_of(rm_members *self, const rm_member *parent, rowmill_bytes name);
/* Notes that the record in hand has a member that `is_new`. */
void rm_members_meet(rm_members *self, rm_member *member);
/* Ends the record in hand. Its new fields count only if it is good. */
rowmill_status rm_members_settle(rm_members *self, bool is_good, rowmill_error *err);

/* Makes a header of the ways in which the first records spell the expected names, so that files
 * may differ in that as CSV files may. */
rowmill_status rm_spell_expected(const rm_format_worker *worker, rm_input_file *file,
                                 const char *const *names, size_t name_count, rowmill_error *err);

#endif
