/* Spark as the runner of a job's executors, by way of python/rowmill/spark_driver.py. */
#ifndef RM_SPARK_SPARK_H
#define RM_SPARK_SPARK_H

#include "cluster/runner.h"

typedef struct rm_spark_options {
    const char *master;   /* NULL for that of Spark's own settings */
    rm_texts settings;    /* KEY=VALUE */
    const char *name;     /* of the application, unless the settings give one */
    const char *executor; /* as in a rowmill_command */
} rm_spark_options;

/* Spark is not started until the runner is. What the options point to must outlive it. */
rowmill_status rm_spark_open(rm_runtime *runtime, const rm_spark_options *options, rm_runner **out,
                             rowmill_error *err);

#endif
