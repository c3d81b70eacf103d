/* Any bytes as an access log. */
#include "text_format.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"host",   "ident", "user",    "time", "request",
                                        "status", "bytes", "referer", "agent"};

    try_format((trial){.file.format = &rm_log_format, .names = names, .count = RM_COUNT(names)},
               &(rm_input_options){.as_kiji = size % 4 == 0}, data, size);
    return 0;
}
