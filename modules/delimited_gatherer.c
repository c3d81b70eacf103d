/* Flattens a family into lines: key, timestamp, qualifier and value. */
#include <rowmill/buffer.h>
#include <rowmill/module.h>

#define ESCAPE_SETTING "kiji.export.escape"

typedef struct format {
    rowmill_bytes delimiter;
    bool escapes;
} format;

static bool is_one_character(const char *text)
{
    size_t starts = 0;

    for (; *text; text++)
        starts += (*text & 0xc0) != 0x80;
    return starts == 1;
}

static rowmill_status configure(rowmill_task *task, rowmill_part *part)
{
    const char *family = rowmill_required_setting(task, "kiji.export.map.family");
    const char *delimiter = rowmill_setting(task, "kiji.export.field.delimiter", "|");
    const int64_t versions = rowmill_setting_long(task, "kiji.export.max.versions", 1);
    const bool escapes = rowmill_setting_boolean(task, ESCAPE_SETTING, false);
    format *chosen = rowmill_alloc(task, sizeof *chosen);

    if (strchr(family, ':'))
        return rowmill_fail(task, "kiji.export.map.family takes a family, not the column %s",
                            family);
    if (!is_one_character(delimiter) || strpbrk(delimiter, escapes ? "\n\r\\nr" : "\n\r"))
        return rowmill_fail(task, "kiji.export.field.delimiter takes one character that is no line "
                                  "end and no part of an escape");
    if (versions < 1)
        return rowmill_fail(task, "kiji.export.max.versions must be at least 1");
    if (!chosen)
        return ROWMILL_NO_MEMORY;
    *chosen = (format){rowmill_string(delimiter).text, escapes};
    part->context = chosen;
    part->max_versions =
        versions < ROWMILL_ALL_VERSIONS ? (uint32_t)versions : ROWMILL_ALL_VERSIONS;
    return rowmill_request_input(task, part, family);
}

/* Appends a value, as JSON unless it is a string, and then the delimiter. */
static rowmill_status add_field(rowmill_task *task, const char *what, rowmill_value value)
{
    const format *how = task->context;
    const rowmill_bytes delimiter = how->delimiter;
    rowmill_buffer *out = task->state;

    if (value.type == ROWMILL_NULL)
        value = rowmill_json("null");
    if (value.type != ROWMILL_STRING && !rowmill_convert(task, what, &value, ROWMILL_JSON))
        return ROWMILL_BAD_DATA;
    char *to = rowmill_buffer_room(out, 2 * value.text.size + delimiter.size);
    if (!to)
        return rowmill_fail(task, "out of memory");
    for (const char *at = value.text.data, *end = at + value.text.size; at < end; at++) {
        const bool ends_line = *at == '\n' || *at == '\r';
        const bool delimits = *at == delimiter.data[0] && (size_t)(end - at) >= delimiter.size &&
                              memcmp(at, delimiter.data, delimiter.size) == 0;
        if ((ends_line || delimits) && !how->escapes)
            return rowmill_fail(task,
                                "%s holds %s; give -D" ESCAPE_SETTING "=true to escape it with a "
                                "backslash%s",
                                what, ends_line ? "a line end" : "the delimiter",
                                ends_line ? "" : ", or another kiji.export.field.delimiter");
        if (ends_line || delimits || (*at == '\\' && how->escapes))
            *to++ = '\\';
        *to++ = (char)(!ends_line ? *at : *at == '\n' ? 'n' : 'r');
    }
    memcpy(to, delimiter.data, delimiter.size);
    out->size = (size_t)(to - out->data) + delimiter.size;
    return ROWMILL_OK;
}

static rowmill_status emit_lines(rowmill_task *task)
{
    const size_t last_delimiter = ((const format *)task->context)->delimiter.size;
    const rowmill_key key = rowmill_entity_of_row(task);
    rowmill_buffer *out = task->state;
    rowmill_status status = rowmill_select(task, 0);
    rowmill_cell cell;

    out->size = 0;
    if (status == ROWMILL_OK)
        status =
            add_field(task, "the key",
                      key.count == 1 ? key.components[0] : rowmill_list(key.components, key.count));
    for (const size_t key_size = out->size; status == ROWMILL_OK && rowmill_next_cell(task, &cell);
         out->size = key_size) {
        if ((status = add_field(task, "a timestamp", rowmill_long(cell.timestamp))) ||
            (status = add_field(task, "a qualifier", rowmill_string_of(cell.qualifier))) ||
            (status = add_field(task, "a value", cell.value)))
            break;
        status =
            rowmill_emit(task, rowmill_text(ROWMILL_STRING, out->data, out->size - last_delimiter),
                         rowmill_null());
    }
    return status;
}

static rowmill_status cleanup(rowmill_task *task)
{
    rowmill_buffer_free(task->state);
    return ROWMILL_OK;
}

const rowmill_part rm_delimited_gatherer = {.kind = ROWMILL_GATHERER,
                                            .value_schema = "null",
                                            .pure = true,
                                            .state_size = sizeof(rowmill_buffer),
                                            .configure = configure,
                                            .run = emit_lines,
                                            .cleanup = cleanup};
