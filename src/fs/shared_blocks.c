#include "fs/shared_blocks.h"

#include "base/hash.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define BLOCK_SIZE (8 * RM_MIB)
/* About what can be sent in the time that a request takes to start. */
#define REQUEST_WORTH (2 * RM_MIB)
#define IDLE_BLOCKS 2
#define BLOCKS_PER_THREAD 2
#define MOST_BLOCKS 32
#define TALLIES 1024

typedef struct rm_shared_block {
    struct rm_shared_block *next;
    uint64_t place, key;
    uint64_t start;
    size_t size;
    uint64_t used_at; /* 0 while it is on its way */
    unsigned users;
    uint64_t spared; /* what its reads would have cost as requests */
    char bytes[];
} block;

/* The requests that were made for parts of a block. */
typedef struct tally {
    uint64_t key;
    size_t cost;
    uint64_t latest; /* its number among all requests */
} tally;

static struct {
    pthread_mutex_t mutex;
    pthread_cond_t arrived;
    pid_t owner;
    block *blocks;
    size_t size; /* of those */
    uint64_t clock, requests;
    size_t users;
    size_t threads, most_threads; /* that wait for blocks at once */
    tally tallies[TALLIES];
} shared = {.mutex = PTHREAD_MUTEX_INITIALIZER, .arrived = PTHREAD_COND_INITIALIZER};

static block *find(const rm_block_user *user, uint64_t start)
{
    const uint64_t key = rm_key_of_stretch(user->version, start);
    block *at = shared.blocks;

    while (at && at->key != key)
        at = at->next;
    return at;
}

static void take_out(const block *one)
{
    block **link = &shared.blocks;

    while (*link != one)
        link = &(*link)->next;
    *link = one->next;
    shared.size -= one->size;
}

static block *least_needed(void)
{
    block *oldest = NULL;

    for (block *at = shared.blocks; at; at = at->next)
        if (at->used_at && !at->users && (!oldest || at->used_at < oldest->used_at))
            oldest = at;
    return oldest;
}

static _Atomic size_t most_blocks = MOST_BLOCKS;

void rm_fs_heed_budget(size_t memory)
{
    most_blocks = rm_clamp(memory / 8 / BLOCK_SIZE, 1, MOST_BLOCKS);
}

/* Gives up blocks until `size` more bytes fit. *spare is the last of them, for its memory. One that
 * was fetched ahead is not given up for another such. */
static bool make_room(size_t size, bool is_ahead, block **spare)
{
    const size_t room =
        BLOCK_SIZE * RM_MIN(IDLE_BLOCKS + BLOCKS_PER_THREAD * shared.most_threads, most_blocks);

    for (*spare = NULL; shared.size + size > room;) {
        block *oldest = least_needed();
        if (!oldest || (is_ahead && !oldest->spared))
            return false;
        free(*spare);
        take_out(*spare = oldest);
    }
    return true;
}

static size_t size_at(const rm_block_user *user, uint64_t start)
{
    return RM_MIN(BLOCK_SIZE, user->version->info.size - start);
}

/* It lets go of the mutex meanwhile. Without room, it does nothing. */
static rowmill_status fetch(const rm_block_user *user, uint64_t start, bool is_ahead,
                            rowmill_error *err)
{
    const size_t size = size_at(user, start);
    block *spare;
    block *one = make_room(size, is_ahead, &spare) ? realloc(spare, sizeof *one + size) : NULL;

    if (!one) {
        free(spare);
        return ROWMILL_OK;
    }
    *one = (block){.next = shared.blocks,
                   .place = rm_place_of(user->at, user->at->key.text),
                   .key = rm_key_of_stretch(user->version, start),
                   .start = start,
                   .size = size};
    shared.blocks = one;
    shared.size += size;
    shared.tallies[one->key % TALLIES].cost = 0;
    pthread_mutex_unlock(&shared.mutex);
    const rowmill_status status =
        user->at->storage->read(user->at, user->version, start, one->bytes, size, err);
    pthread_mutex_lock(&shared.mutex);
    one->used_at = ++shared.clock;
    if (status != ROWMILL_OK) {
        take_out(one);
        free(one);
    }
    pthread_cond_broadcast(&shared.arrived);
    return status;
}

/* It is, once the requests for its parts would cost as much, or did for the block before. */
static bool is_worth_fetching(const rm_block_user *user, uint64_t start, size_t cost)
{
    const uint64_t key = rm_key_of_stretch(user->version, start);
    const block *before = start ? find(user, start - BLOCK_SIZE) : NULL;
    tally *own = &shared.tallies[key % TALLIES];
    /* Those of earlier passes over the file do not count. */
    const bool goes_on = own->key == key && shared.requests - own->latest <= shared.users + 2;

    *own = (tally){key, (goes_on ? own->cost : 0) + cost, ++shared.requests};
    return own->cost >= size_at(user, start) ||
           (before && (!before->used_at || before->spared >= BLOCK_SIZE));
}

/* Threads read a file side by side, so one that would wait for another fetches a later block. */
static rowmill_status fetch_ahead(const rm_block_user *user, uint64_t start, rowmill_error *err)
{
    for (size_t ahead = 1; ahead < shared.most_threads; ahead++) {
        start += BLOCK_SIZE;
        if (start < user->version->info.size && !find(user, start))
            return fetch(user, start, true, err);
    }
    return ROWMILL_OK;
}

/* Leaves the user without a block if it is not to be had. */
static rowmill_status move_to(rm_block_user *user, uint64_t start, size_t cost, bool may_fetch,
                              rowmill_error *err)
{
    block *one = find(user, start);

    if (!one && may_fetch && is_worth_fetching(user, start, cost))
        RM_TRY(fetch(user, start, false, err));
    else if (one && !one->used_at)
        RM_TRY(fetch_ahead(user, start, err));
    while ((one = find(user, start)) && !one->used_at)
        pthread_cond_wait(&shared.arrived, &shared.mutex);
    if ((user->block = one))
        one->users++;
    return ROWMILL_OK;
}

static void let_go(rm_block_user *user)
{
    if (user->block)
        user->block->users--;
    user->block = NULL;
}

rowmill_status rm_blocks_read(rm_block_user *user, uint64_t offset, size_t wanted,
                              rowmill_bytes *out, rowmill_error *err)
{
    const uint64_t start = offset - offset % BLOCK_SIZE;
    const size_t cost = REQUEST_WORTH + RM_MIN(wanted, start + BLOCK_SIZE - offset);
    /* Footers are read long before the rest of their files. */
    const bool is_footer = offset + wanted == user->version->info.size;
    rowmill_status status = ROWMILL_OK;

    *out = (rowmill_bytes){0};
    pthread_mutex_lock(&shared.mutex);
    if (!user->block || user->block->start != start) {
        let_go(user);
        shared.threads++;
        shared.most_threads = RM_MAX(shared.most_threads, shared.threads);
        status = move_to(user, start, cost, !is_footer, err);
        shared.threads--;
    }
    if (user->block) {
        user->block->spared += cost;
        user->block->used_at = ++shared.clock;
        *out = rm_bytes_from(rm_bytes(user->block->bytes, user->block->size), offset - start);
    }
    pthread_mutex_unlock(&shared.mutex);
    return status;
}

bool rm_blocks_are_of(const rm_location *at)
{
    const uint64_t place = rm_place_of(at, at->key.text);

    pthread_mutex_lock(&shared.mutex);
    const block *one = shared.blocks;
    while (one && one->place != place)
        one = one->next;
    pthread_mutex_unlock(&shared.mutex);
    return one != NULL;
}

void rm_blocks_join(rm_block_user *user, const rm_location *at, const rm_version *version)
{
    *user = (rm_block_user){.at = at, .version = version};
    pthread_mutex_lock(&shared.mutex);
    /* After a fork, the blocks that are on their way would never come. */
    if (shared.owner != getpid()) {
        shared.blocks = NULL;
        shared.size = shared.threads = 0;
        shared.arrived = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    }
    shared.owner = getpid();
    shared.users++;
    pthread_mutex_unlock(&shared.mutex);
}

void rm_blocks_leave(rm_block_user *user)
{
    block *spare = NULL;

    pthread_mutex_lock(&shared.mutex);
    let_go(user);
    if (--shared.users == 0) {
        shared.most_threads = 0;
        make_room(0, false, &spare);
    }
    pthread_mutex_unlock(&shared.mutex);
    free(spare);
}
