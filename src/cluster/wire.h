/* Carries values between the processes of a job. One function describes a message for both ends:
 * it passes each value through the wire, and gets back that value, or the one that has arrived. A
 * zeroed wire carries nothing. Both ends are the same program, so structs go as they are. */
#ifndef RM_CLUSTER_WIRE_H
#define RM_CLUSTER_WIRE_H

#include "base/arena.h"
#include "base/buffer.h"

typedef struct rm_wire {
    bool sends, receives;
    rm_buffer out;
    rm_parser in;
} rm_wire;

static inline rm_wire rm_wire_from(rowmill_bytes message)
{
    return (rm_wire){.receives = true, .in = rm_parser_of(message)};
}

uint64_t rm_wire_number(rm_wire *wire, uint64_t value);
/* What has arrived, or else 0; for totals and flags: `total += rm_wire_gain(wire, total)`. */
uint64_t rm_wire_gain(rm_wire *wire, uint64_t value);
/* Fails the wire unless both ends have the same value. */
void rm_wire_same(rm_wire *wire, uint64_t value);
void rm_wire_plain(rm_wire *wire, void *value, size_t size);
/* What arrives lies in the message, is padded, and is followed by a NUL. NULL stays NULL. */
rowmill_bytes rm_wire_bytes(rm_wire *wire, rowmill_bytes bytes);
const char *rm_wire_text(rm_wire *wire, const char *text);
/* Room in `arena` for what is about to arrive, zeroed; or else `items`. NULL without memory. */
void *rm_wire_room(rm_wire *wire, void *items, size_t size, rm_arena *arena);

/* Passes the count of an array, and gives the array room where it arrives. */
#define RM_WIRE_LIST(wire, items, count, arena)                                              \
    do {                                                                                     \
        (count) = rm_wire_number((wire), (count));                                           \
        (items) = rm_wire_room((wire), (void *)(items), sizeof *(items) * (count), (arena)); \
        RM_NEED((items) || (count) == 0);                                                    \
    } while (0)

static inline rowmill_status rm_no_common_plan(rowmill_error *err)
{
    return rm_fail(err, ROWMILL_CORRUPT,
                   "the command and an executor came to different plans for the job");
}

/* Whether all has been sent, or all has arrived and been taken. */
rowmill_status rm_wire_check(const rm_wire *wire, rowmill_error *err);

#endif
