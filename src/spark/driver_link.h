/* The process of Spark's driver, and the messages to and from it. spark-submit does not pass its
 * input on, so they go through two named pipes in a private folder. */
#ifndef RM_SPARK_DRIVER_LINK_H
#define RM_SPARK_DRIVER_LINK_H

#include "base/process.h"
#include "spark/spark.h"

/* A zeroed one is closed. */
typedef struct rm_driver_link {
    rm_runtime *runtime;
    rm_path folder;
    rm_file requests, replies;
    rm_process process;
} rm_driver_link;

/* Close it even after a failure. `program` is the `rowmill` that executors are to run. */
rowmill_status rm_driver_start(rm_runtime *runtime, const rm_spark_options *options,
                               const char *program, rm_driver_link *out, rowmill_error *err);
/* A message is its size in 8 bytes, and then that many. These fail if the driver ends, with the
 * cause from its log, or if the job is cancelled. */
rowmill_status rm_driver_send(rm_driver_link *link, rowmill_bytes message, rowmill_error *err);
rowmill_status rm_driver_receive(rm_driver_link *link, rm_buffer *message, rowmill_error *err);
/* Waits for Spark to end its tasks and stop. */
void rm_driver_close(rm_driver_link *link);

#endif
