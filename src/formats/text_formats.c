#include "formats/text_formats.h"

const rm_format *const rm_text_formats[] = {&rm_json_format, &rm_xml_format,   &rm_log_format,
                                            &rm_line_format, &rm_whole_format, NULL};
