#include "support/memory_tree.h"

#include <errno.h>
#include <stdlib.h>

memory_node *memory_node_new(memory_fs *fs, bool is_folder)
{
    memory_node *node = malloc(sizeof *node);

    if (!node)
        abort();
    *node = (memory_node){
        .next = fs->nodes, .identity = ++fs->serial, .changed = fs->now, .is_folder = is_folder};
    return fs->nodes = node;
}

static memory_entry *find_entry(const rm_buffer *entries, const char *name)
{
    FOR_ENTRIES(entries)
    {
        if (strcmp(entry->name, name) == 0)
            return entry;
    }
    return NULL;
}

int memory_find(const memory_fs *fs, const char *path, memory_place *out)
{
    *out = (memory_place){.node = fs->root};
    for (path += strlen(MEMORY_ROOT); *(path += strspn(path, "/"));) {
        const size_t size = strcspn(path, "/");

        if (!out->node)
            return ENOENT;
        if (size >= MEMORY_NAME_LIMIT)
            return ENAMETOOLONG;
        *(char *)mempcpy(out->name, path, size) = '\0';
        out->folder = out->node;
        const memory_entry *entry = find_entry(&out->folder->entries, out->name);
        out->node = entry ? entry->node : NULL;
        path += size;
    }
    return 0;
}

static void apply(rm_buffer *entries, const memory_entry *change)
{
    memory_entry *old = find_entry(entries, change->name);

    if (old) {
        memmove(old, memory_entries_end(entries) - 1, sizeof *old);
        entries->size -= sizeof *old;
    }
    if (change->node)
        rm_put(entries, change, sizeof *change);
}

void memory_set(const memory_fs *fs, const memory_place *place, memory_node *node)
{
    memory_entry change = {.node = node, .change = fs->serial};

    memcpy(change.name, place->name, sizeof change.name);
    apply(&place->folder->entries, &change);
    rm_put(&place->folder->journal, &change, sizeof change);
}

static void assign(rm_buffer *to, const rm_buffer *from)
{
    to->size = 0;
    rm_put_bytes(to, rm_buffer_bytes(from));
}

void memory_sync_folder(memory_node *folder)
{
    assign(&folder->durable, &folder->entries);
    folder->journal.size = 0;
}

memory_node *memory_tree_copy(memory_fs *to, const memory_node *node)
{
    memory_node *copy = memory_node_new(to, node->is_folder);

    assign(&copy->bytes, &node->bytes);
    copy->synced = copy->bytes.size;
    assign(&copy->entries, &node->entries);
    FOR_ENTRIES(&copy->entries)
    {
        entry->node = memory_tree_copy(to, entry->node);
    }
    memory_sync_folder(copy);
    return copy;
}

/* An unsynced tail comes back cut anywhere, and perhaps as zeros. */
static void lose_bytes(memory_node *node, memory_loss loss, unit_random *random)
{
    const size_t unsynced = node->bytes.size - node->synced;

    if (loss == LOSE_ALL || (unsynced && unit_random_below(random, 2)))
        node->bytes.size -= loss == LOSE_ALL ? unsynced : unit_random_below(random, unsynced);
    if (node->bytes.size > node->synced && unit_random_below(random, 2))
        memset(node->bytes.data + node->synced, 0, node->bytes.size - node->synced);
    node->synced = node->bytes.size;
}

void memory_fs_restart(memory_fs *fs, memory_loss loss, unit_random *random)
{
    const uint64_t luck = unit_random_next(random);

    assert_int_equal(fs->handles, 0);
    memory_fs_disarm(fs);
    for (memory_node *node = fs->nodes; loss != LOSE_NOTHING && node; node = node->next) {
        lose_bytes(node, loss, random);
        FOR_ENTRIES(&node->journal)
        {
            if (loss == LOSE_SOME && unit_random_below(&(unit_random){luck + entry->change}, 2))
                apply(&node->durable, entry);
        }
        assign(&node->entries, &node->durable);
        node->journal.size = 0;
    }
}

rm_buffer *memory_fs_bytes(memory_fs *fs, const char *path)
{
    memory_place place;

    if (memory_find(fs, path, &place) != 0 || !place.node)
        fail_msg("there is no %s", path);
    return &place.node->bytes;
}
