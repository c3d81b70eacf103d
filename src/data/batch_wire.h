#ifndef RM_DATA_BATCH_WIRE_H
#define RM_DATA_BATCH_WIRE_H

#include "cluster/wire.h"
#include "data/vector.h"

/* A batch that arrives lives in `arena`. One that is sent may need scratch memory there. */
rowmill_status rm_wire_batch(rm_wire *wire, rm_batch *batch, rm_arena *arena, rowmill_error *err);

#endif
