/* What the declarations of the web modules share. */
#ifndef RM_MODULES_WEB_PARTS_H
#define RM_MODULES_WEB_PARTS_H

#include <rowmill/module.h>

/* The reducer of those that count. */
extern const rowmill_part rm_web_sum;

/* For schemas. */
#define WEB_FIELD(name, type) "{\"name\":\"" name "\",\"type\":\"" type "\"}"
#define WEB_OPTIONAL(name, type) "{\"name\":\"" name "\",\"type\":[\"null\",\"" type "\"]}"
#define WEB_RECORD(name, fields) \
    "{\"type\":\"record\",\"name\":\"" name "\",\"fields\":[" fields "]}"

#endif
