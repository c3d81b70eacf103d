/* Finds the separators and line ends of CSV text that lie outside quotes, 64 bytes at a time.
 *
 * A quote opens a field only at the field's start; elsewhere it is an ordinary character. Text is
 * padded, and starts at the start of a line. */
#ifndef RM_FORMATS_CSV_SCAN_H
#define RM_FORMATS_CSV_SCAN_H

#include "base/arena.h"

typedef struct rm_csv_syntax {
    char separator;
    char newline; /* LF, with any CRs before it; or CR alone */
    char quote;   /* 0 for none */
} rm_csv_syntax;

typedef struct rm_csv_marks {
    uint32_t *ends;        /* of each field: where its separator or newline is. ends[-1] is -1. */
    uint32_t *last_fields; /* of each record, as an index into `ends` */
    uint32_t records;
    uint32_t *strays; /* where other text follows a closing quote, rising */
    uint32_t stray_count;
    bool any_quote, any_doubled_quote;
} rm_csv_marks;

/* The first byte from `at` on that is not a CR, or 0 if there is none. Text that has been through
 * Windows' text mode twice ends its lines with CR CR LF. */
static inline char rm_csv_after_returns(rowmill_bytes text, size_t at)
{
    while (at < text.size && text.data[at] == '\r')
        at++;
    return at < text.size ? text.data[at] : '\0';
}

rowmill_status rm_csv_mark(rowmill_bytes text, rm_csv_syntax syntax, rm_arena *arena,
                           rm_csv_marks *out, rowmill_error *err);

/* What a stretch of whole lines looks like, first if it starts outside quotes and then if
 * inside. */
typedef struct rm_csv_survey {
    uint64_t lines;
    bool ends_inside[2];
    /* If it starts inside: where its first record starts, and after how many lines; 0 for none. */
    uint64_t first_record, lines_before_record;
    uint64_t size;
    uint64_t previous[2]; /* carries from one call to the next */
} rm_csv_survey;

void rm_csv_survey_start(rm_csv_survey *state);
/* Adds the next piece of the stretch. */
void rm_csv_survey_add(rm_csv_survey *state, rowmill_bytes text, rm_csv_syntax syntax);

#endif
