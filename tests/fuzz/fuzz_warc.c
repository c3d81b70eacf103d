/* Reads the input as a WARC or ARC file. Rejects are let through, so that the way on is tried. */
#include "whole_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    try_input(
        (rm_input_options){.format = size % 2 ? "warc" : "warc-records", .max_rejects = INT64_MAX},
        data, size);
    return 0;
}
