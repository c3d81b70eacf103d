/* The identity mapper and GroupingTableMap. */
#include <rowmill/module.h>

static rowmill_status configure_identity(rowmill_task *task, rowmill_part *part)
{
    part->key_schema = rowmill_setting(task, "identity.mapper.key.schema", "json");
    part->value_schema = rowmill_setting(task, "identity.mapper.value.schema", "json");
    return ROWMILL_OK;
}

static bool has_input(rowmill_task *task, uint32_t input, const char *name)
{
    return strcmp(rowmill_input_name(task, input), name) == 0;
}

static rowmill_status pass_row(rowmill_task *task)
{
    const rowmill_key key = rowmill_entity_of_row(task);

    if (key.count)
        return rowmill_emit(
            task, key.count == 1 ? key.components[0] : rowmill_list(key.components, key.count),
            rowmill_whole_row(task));
    if (task->width == 2 && has_input(task, 0, "key") && has_input(task, 1, "value"))
        return rowmill_emit(task, rowmill_get(task, 0), rowmill_get(task, 1));
    return rowmill_emit(task, rowmill_get(task, 0), rowmill_whole_row(task));
}

const rowmill_part rm_identity_mapper = {
    .kind = ROWMILL_MAPPER, .pure = true, .configure = configure_identity, .run = pass_row};

static rowmill_status configure_grouping(rowmill_task *task, rowmill_part *part)
{
    return rowmill_group_by(task, part, (rowmill_grouping){0});
}

const rowmill_part rm_grouping_mapper = {
    .kind = ROWMILL_MAPPER, .pure = true, .configure = configure_grouping};
