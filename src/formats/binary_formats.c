#include "formats/reader.h"

const rm_format *const rm_binary_formats[] = {NULL};
