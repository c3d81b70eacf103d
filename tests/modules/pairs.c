/* Emits the fields k and v of each record, which hold JSON, under the schemas -Dkeys and
 * -Dvalues. */
#include <rowmill/module.h>

static rowmill_status configure(rowmill_task *task, rowmill_part *part)
{
    part->key_schema = rowmill_setting(task, "keys", "string");
    part->value_schema = rowmill_setting(task, "values", "string");
    return ROWMILL_OK;
}

static rowmill_status emit(rowmill_task *task)
{
    rowmill_value key = rowmill_get(task, 0), value = rowmill_get(task, 1);

    key.type = value.type = ROWMILL_JSON;
    return rowmill_emit(task, key, value);
}

ROWMILL_MODULE({.kind = ROWMILL_MAPPER,
                .inputs = ROWMILL_NAMES("k", "v"),
                .configure = configure,
                .run = emit});
