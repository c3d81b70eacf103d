/* Parcels: the files in which a job's data waits between stages, in a folder under the home. Each
 * attempt at a share writes its own, so those of a lost attempt are simply never read. All go when
 * the job ends. */
#ifndef RM_CLUSTER_PARCEL_H
#define RM_CLUSTER_PARCEL_H

#include "cluster/cluster.h"

/* For the coordinator: makes the folder, once, and removes those that killed jobs have left. */
rowmill_status rm_prepare_parcels(rm_cluster *cluster, rowmill_error *err);
void rm_remove_parcels(rm_cluster *cluster);

/* A parcel's id is never 0. */
rm_path rm_parcel_path(const rm_runtime *runtime, uint64_t id);
/* For an executor: a new id, with its path. */
rm_path rm_parcel_name(const rm_runtime *runtime, uint64_t *id);
rowmill_status rm_parcel_create(const rm_runtime *runtime, uint64_t *id, rm_file *out,
                                rowmill_error *err);
/* Lets other machines read it, unless writing it ended in another `status`, and closes it. */
rowmill_status rm_parcel_finish(rm_file *parcel, rowmill_status status, rowmill_error *err);
rowmill_status rm_parcel_open(const rm_runtime *runtime, uint64_t id, rm_file *out,
                              rowmill_error *err);
/* A new parcel with all that was written to a scratch file. */
rowmill_status rm_parcel_copy(const rm_runtime *runtime, const rm_file *scratch, uint64_t *id,
                              rowmill_error *err);

/* Parcels that are read in order hold frames: a few bytes of head, and a body under a checksum. */
typedef struct rm_frame {
    uint32_t size, rows; /* of the body */
    uint64_t label;
    uint64_t checksum;
} rm_frame;

void rm_put_frame(rm_buffer *out, uint32_t rows, uint64_t label, rowmill_bytes body);

/* The body is padded, and lasts for the call. */
typedef rowmill_status (*rm_frame_fn)(void *context, const rm_frame *frame, rowmill_bytes body,
                                      rowmill_error *err);

/* The frames from one offset up to another, read in large pieces. */
rowmill_status rm_parcel_frames(const rm_file *parcel, uint64_t from, uint64_t to, rm_frame_fn fn,
                                void *context, rowmill_error *err);

#endif
