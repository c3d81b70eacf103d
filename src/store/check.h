/* Reads everything that a table and its history are made of. */
#ifndef RM_STORE_CHECK_H
#define RM_STORE_CHECK_H

#include "store/table.h"

/* It fails with the first damage, naming the file; any further damage goes to the runtime's notes.
 * It counts RECORDS_CHECKED, SEGMENTS_CHECKED and BYTES_CHECKED. */
rowmill_status rm_check_table(rm_table *table, rowmill_error *err);

#endif
