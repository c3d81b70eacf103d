/* Reads the input as a SequenceFile if it starts like one, and otherwise as an Avro container. */
#include "whole_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    try_input((rm_input_options){.format = size && data[0] == 'S' ? "seq" : "avro"}, data, size);
    return 0;
}
