/* Parts that go as far as -Dn says, in the way that -Dway names. */
#include <rowmill/module.h>

#include <stdio.h>
#include <stdlib.h>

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

static rowmill_status parse(rowmill_task *task, size_t size)
{
    const char *reason;
    rowmill_value fields;
    char length[32];

    if (!rowmill_parse_csv(task, letters(task, size).text, ',', &fields, &reason))
        return rowmill_fail(task, "%s", reason);
    snprintf(length, sizeof length, "%zu", fields.list.items[0].text.size);
    return rowmill_emit(task, rowmill_string("k"), rowmill_string(length));
}

static rowmill_status map(rowmill_task *task)
{
    const size_t n = (size_t)rowmill_setting_long(task, "n", 0);
    rowmill_value key = rowmill_string("k"), value = rowmill_string("v");

    if (is_way(task, "counters"))
        return count_in_many(task, n);
    if (is_way(task, "name"))
        return rowmill_count(task, letters(task, n).text.data, 1);
    if (is_way(task, "parse"))
        return parse(task, n);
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

/* A line gives a number of rows and the size of their cells. Anything after that rejects it. */
static rowmill_status import(rowmill_task *task)
{
    const rowmill_bytes line = rowmill_get(task, 0).text;
    char text[64], *rest;

    snprintf(text, sizeof text, "%.*s", (int)line.size, line.data);
    const size_t rows = strtoul(text, &rest, 10);
    const rowmill_value cell = letters(task, strtoul(rest, &rest, 10));
    for (size_t row = 0; row < rows; row++) {
        char key[32];
        snprintf(key, sizeof key, "%s%zu", *rest ? "r" : "k", row);
        rowmill_put_cell(task, rowmill_entity(rowmill_string(key)), "f:c", cell);
    }
    return *rest ? rowmill_reject(task, "as asked") : ROWMILL_OK;
}

ROWMILL_MODULE(
    {.kind = ROWMILL_IMPORTER, .run = import},
    {.kind = ROWMILL_MAPPER, .key_schema = "string", .value_schema = "string", .run = map},
    {.kind = ROWMILL_PRODUCER,
     .inputs = ROWMILL_NAMES("v"),
     .output = "info:long",
     .value_schema = "string",
     .run = produce});
