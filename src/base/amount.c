#include "base/amount.h"

#include "base/number.h"

#include <ctype.h>
#include <math.h>

bool rm_parse_amount(rowmill_bytes text, char point, double *amount)
{
    int64_t whole;

    while (text.size && (text.data[0] == '$' || text.data[0] & 0x80))
        text = rm_bytes_from(text, 1);
    while (text.size && !isalnum((unsigned char)text.data[text.size - 1]))
        text.size--;
    text = rm_trim(text);
    if (text.size && rm_parse_double(text, point, amount))
        return isfinite(*amount);
    if (!text.size || !rm_parse_whole(text, point, &whole))
        return false;
    *amount = (double)whole;
    return true;
}
