/* Files of the coordinator's machine that executors get copies of: modules, stores, and whatever
 * the coordinator loads whole, such as a descriptor. An executor reads them by their own paths. */
#ifndef RM_CLUSTER_CARGO_H
#define RM_CLUSTER_CARGO_H

#include "cluster/cluster.h"

/* The folder of the cargo that has Python packages. */
#define RM_CARGO_PYTHON "python"

/* Gives the runtime the cluster's `env`, which on the coordinator ships what is loaded from outside
 * the home, and on an executor leads to the copies. */
void rm_watch_cargo(rm_cluster *cluster);
/* A file, or a folder with all that it holds. It does nothing but on the coordinator, and for a
 * local path. A failure comes out with the next stage. */
void rm_ship(const rm_runtime *runtime, const char *path, bool is_code);
/* The same, but executors find it at rm_cargo_path(name), and read the path itself as it is. */
void rm_ship_as(const rm_runtime *runtime, const char *path, const char *name);
/* For an executor. */
rm_path rm_cargo_path(const rm_runtime *runtime, const char *name);
/* Where this process finds the path, for what does not go through the runtime's `env`. */
rm_path rm_shipped_path(const rm_runtime *runtime, const char *path);

#endif
