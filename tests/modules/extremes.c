/* Parts that go as far as -Dn says, in the way that -Dway names. */
#include <rowmill/module.h>

#include <stdio.h>

static bool is_way(rowmill_task *task, const char *way)
{
    return strcmp(rowmill_setting(task, "way", ""), way) == 0;
}

static rowmill_value letters(rowmill_task *task, size_t size)
{
    char *text = rowmill_alloc(task, size + 1);

    return text ? rowmill_text(ROWMILL_STRING, memset(text, 'x', size), size) : rowmill_null();
}

static rowmill_value nested_lists(rowmill_task *task, size_t depth)
{
    rowmill_value *levels = rowmill_alloc(task, depth * sizeof *levels);

    for (size_t d = 0; levels && d < depth; d++)
        levels[d] = rowmill_list(&levels[d + 1], d + 1 < depth);
    return levels ? levels[0] : rowmill_null();
}

static rowmill_status count_in_many(rowmill_task *task, size_t counters)
{
    rowmill_status status = ROWMILL_OK;
    char name[32];

    for (size_t c = 0; c < counters && status == ROWMILL_OK; c++) {
        snprintf(name, sizeof name, "C%zu", c);
        status = rowmill_count(task, name, 1);
    }
    return status;
}

static rowmill_status map(rowmill_task *task)
{
    const size_t n = (size_t)rowmill_setting_long(task, "n", 0);
    rowmill_value key = rowmill_string("k"), value = rowmill_string("v");

    if (is_way(task, "counters"))
        return count_in_many(task, n);
    if (is_way(task, "name"))
        return rowmill_count(task, letters(task, n).text.data, 1);
    if (is_way(task, "key"))
        key = letters(task, n);
    else if (is_way(task, "value"))
        value = letters(task, n);
    else
        value = nested_lists(task, n);
    if (value.type == ROWMILL_LIST && !rowmill_convert(task, "lists", &value, ROWMILL_JSON))
        return ROWMILL_OK;
    value.type = ROWMILL_STRING;
    return rowmill_emit(task, key, value);
}

static rowmill_status produce(rowmill_task *task)
{
    return rowmill_put(task, letters(task, (size_t)rowmill_setting_long(task, "n", 0)));
}

ROWMILL_MODULE(
    {.kind = ROWMILL_MAPPER, .key_schema = "string", .value_schema = "string", .run = map},
    {.kind = ROWMILL_PRODUCER,
     .inputs = ROWMILL_NAMES("v"),
     .output = "info:long",
     .value_schema = "string",
     .run = produce});
