/* The C++ library's conversions between doubles and text, which are exact and ignore the locale. */
#ifndef RM_BASE_CHARCONV_H
#define RM_BASE_CHARCONV_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Room enough for any number that Rowmill prints. */
#define RM_NUMBER_ROOM 40

/* False unless all of the text is one double within range. */
bool rm_from_chars(const char *text, size_t size, double *value);
/* These return the end of what they wrote. The first two write the shortest exact form. */
char *rm_to_chars(char *out, double value);
char *rm_to_chars_float(char *out, float value);
/* As d.ddde+dd, with `digits` significant digits (at most 25), or 0 for the fewest that are
 * exact. */
char *rm_to_chars_scientific(char *out, double value, int digits);

#ifdef __cplusplus
}
#endif

#endif
