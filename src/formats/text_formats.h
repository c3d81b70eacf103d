#ifndef RM_FORMATS_TEXT_FORMATS_H
#define RM_FORMATS_TEXT_FORMATS_H

#include "formats/reader.h"

extern const rm_format rm_json_format, rm_xml_format, rm_log_format, rm_line_format,
    rm_whole_format;

#endif
