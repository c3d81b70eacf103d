#include "formats/reader.h"

const rm_format *const rm_text_formats[] = {NULL};
