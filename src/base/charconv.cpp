#include "base/charconv.h"

#include <charconv>

bool rm_from_chars(const char *text, size_t size, double *value)
{
    const auto result = std::from_chars(text, text + size, *value);
    return result.ec == std::errc() && result.ptr == text + size;
}

char *rm_to_chars(char *out, double value)
{
    return std::to_chars(out, out + RM_NUMBER_ROOM, value).ptr;
}

char *rm_to_chars_float(char *out, float value)
{
    return std::to_chars(out, out + RM_NUMBER_ROOM, value).ptr;
}

char *rm_to_chars_scientific(char *out, double value, int digits)
{
    const auto format = std::chars_format::scientific;
    return digits ? std::to_chars(out, out + RM_NUMBER_ROOM, value, format, digits - 1).ptr
                  : std::to_chars(out, out + RM_NUMBER_ROOM, value, format).ptr;
}
