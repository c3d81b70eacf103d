/* The files and folders of support/memory_fs.h. */
#ifndef RM_TESTS_MEMORY_TREE_H
#define RM_TESTS_MEMORY_TREE_H

#include "support/memory_fs.h"

#define MEMORY_NAME_LIMIT 64

typedef struct memory_entry {
    char name[MEMORY_NAME_LIMIT];
    memory_node *node; /* in a journal, NULL for a removal */
    uint64_t change;   /* the two halves of a rename share one */
} memory_entry;

struct memory_node {
    memory_node *next; /* of all that were ever made */
    uint64_t identity;
    int64_t changed;
    bool is_folder;
    rm_buffer bytes;
    size_t synced;
    /* Arrays of entries: as they are, as the disk has them, and the changes in between. */
    rm_buffer entries, durable, journal;
    int holders; /* of shared locks, or -1 for an exclusive one */
};

/* Where a path leads. `node` is NULL if only the folder exists. */
typedef struct memory_place {
    memory_node *folder, *node;
    char name[MEMORY_NAME_LIMIT];
} memory_place;

static inline memory_entry *memory_entries_end(const rm_buffer *entries)
{
    return entries->size ? (memory_entry *)(entries->data + entries->size)
                         : (memory_entry *)entries->data;
}

/* Declares `entry`. */
#define FOR_ENTRIES(entries)                                    \
    for (memory_entry *entry = (memory_entry *)(entries)->data; \
         entry != memory_entries_end(entries); entry++)

memory_node *memory_node_new(memory_fs *fs, bool is_folder);
/* ENOENT if a folder on the way is missing. */
int memory_find(const memory_fs *fs, const char *path, memory_place *out);
/* Gives the place to `node`, or empties it for NULL, as change number `fs->serial`. */
void memory_set(const memory_fs *fs, const memory_place *place, memory_node *node);
void memory_sync_folder(memory_node *folder);
memory_node *memory_tree_copy(memory_fs *to, const memory_node *node);

#endif
