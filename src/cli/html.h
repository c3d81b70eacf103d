/* Values of a JSON tree as parts of an HTML page. Each `json` may be NULL. */
#ifndef RM_CLI_HTML_H
#define RM_CLI_HTML_H

#include "base/json.h"

/* Safe as content, and as an attribute in quotes. Control characters are spelled out. */
void rm_put_html(rm_buffer *out, rowmill_bytes text);
/* Empty unless it is a string or a number. */
rowmill_bytes rm_json_text(const rm_json *json);
/* 0 unless it is a whole number from 0 to 2^53. */
int64_t rm_json_amount(const rm_json *json);
/* 0 unless it is an array or an object. */
size_t rm_json_count(const rm_json *json);
/* As 340 µs, 12.5 ms, 3.20 s or 4.5 min. */
void rm_put_duration(rm_buffer *out, int64_t microseconds);

#endif
