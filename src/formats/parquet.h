/* Parquet files. Reading them is a format of formats/arrow_pieces.h. */
#ifndef RM_FORMATS_PARQUET_H
#define RM_FORMATS_PARQUET_H

#include "base/runtime.h"
#include "formats/arrow_batch.h"
#include "fs/file.h"

/* For the whole process. $ROWMILL_PYTHON overrides it, and the default is the python3 on PATH. */
void rm_parquet_use_python(const char *path);
/* Gives executors the pyarrow that this process would use. */
rowmill_status rm_parquet_ship(const rm_runtime *runtime, rowmill_error *err);
/* Ends the children that wait for work. They end with the process too. */
void rm_parquet_rest(void);

typedef struct rm_parquet_writer rm_parquet_writer;

/* Close *out even after a failure. */
rowmill_status rm_parquet_writer_open(const rm_runtime *runtime, const rm_arrow_type *row,
                                      rm_file *file, rm_parquet_writer **out, rowmill_error *err);
/* NULL ends the file. */
rowmill_status rm_parquet_write(rm_parquet_writer *writer, const rm_arrow_array *rows,
                                rowmill_error *err);
/* Accepts NULL. */
void rm_parquet_writer_close(rm_parquet_writer *writer);

#endif
