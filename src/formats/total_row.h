/* The row of totals that a spreadsheet leaves below its records, or above them. */
#ifndef RM_FORMATS_TOTAL_ROW_H
#define RM_FORMATS_TOTAL_ROW_H

#include "formats/reader.h"

/* For a file that was opened with this dialect. If its first or last row is plainly one of totals,
 * this moves `data_start` or `data_end` past that, with a note. A row that may as well be a record
 * is ROWMILL_BAD_DATA, unless the options say which it is. */
rowmill_status rm_leave_out_totals(const rm_format_worker *worker, rm_input_file *file,
                                   const rm_csv_dialect *dialect, rowmill_error *err);

#endif
