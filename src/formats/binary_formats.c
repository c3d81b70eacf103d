#include "formats/container.h"

const rm_format *const rm_binary_formats[] = {&rm_avro_format, &rm_sequence_format, NULL};
