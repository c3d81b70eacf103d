/* A table's summary, for people and for programs. */
#include "shell/summary.h"

#include "base/number.h"
#include "base/utf8.h"
#include "data/builder.h"
#include "data/json_text.h"
#include "shell/grammar.h"
#include "store/layout_json.h"

#include <inttypes.h>

/* Texts in a table for people are cut to this many bytes. */
#define WIDEST_CELL 32

enum { NAME, TYPE, VALUES, MISSING, LEAST, MOST, MEAN, WIDTH };

static const rm_field fields[WIDTH] = {{"column", RM_TYPE_STRING}, {"type", RM_TYPE_STRING},
                                       {"values", RM_TYPE_LONG},   {"missing", RM_TYPE_LONG},
                                       {"min", RM_TYPE_STRING},    {"max", RM_TYPE_STRING},
                                       {"mean", RM_TYPE_DOUBLE}};

static rm_value string_of(const char *text)
{
    return (rm_value){.type = RM_TYPE_STRING, .text = rm_text(text)};
}

static void list_cells(const rm_summary *summary, const rm_column_summary *column,
                       rm_value cells[WIDTH])
{
    cells[NAME] = string_of(column->name);
    cells[TYPE] = string_of(column->type);
    cells[VALUES] = (rm_value){.type = RM_TYPE_LONG, .integer = (int64_t)column->values};
    cells[MISSING] = (rm_value){.type = column->is_map ? RM_TYPE_NULL : RM_TYPE_LONG,
                                .integer = (int64_t)(summary->rows - column->values)};
    cells[LEAST] = column->least;
    cells[MOST] = column->most;
    cells[MEAN] = column->mean;
}

static rowmill_status put_json(rm_buffer *out, const rm_table *table, const rm_snapshot *snapshot,
                               const rm_summary *summary, rowmill_error *err)
{
    rm_value cells[WIDTH];

    rm_put_format(out,
                  "{\"table\":\"%s\",\"commit\":%" PRIu64 ",\"rows\":%" PRIu64 ",\"bytes\":%" PRIu64
                  ",\"disk_bytes\":%" PRIu64 ",\"columns\":[",
                  table->name, snapshot->position.commit, summary->rows, summary->bytes,
                  summary->disk_bytes);
    for (uint32_t c = 0; c < summary->count; c++) {
        list_cells(summary, &summary->columns[c], cells);
        for (size_t f = 0; f < WIDTH; f++) {
            rm_put_format(out, "%s\"%s\":", f ? "," : c ? ",{" : "{", fields[f].name);
            rm_put_json(out, &cells[f]);
        }
        rm_put_byte(out, '}');
    }
    rm_put_text(out, "],\"layout\":");
    RM_TRY(rm_put_layout_json(out, snapshot->layout, table->id.table, 0, err));
    rm_put_text(out, "}\n");
    return ROWMILL_OK;
}

/* Adds a value of any type to a column of text, cut to `widest` bytes. */
static void add_as_text(rm_builder *builder, const rm_value *value, size_t widest)
{
    const bool is_text = rm_type_is_text(value->type);
    rowmill_bytes shown = is_text ? value->text : rm_text("");
    const bool cut = shown.size > widest;

    if (cut)
        shown.size = value->type == RM_TYPE_BYTES
                         ? widest
                         : rm_utf8_valid_prefix(rm_bytes(shown.data, widest));
    char *room = rm_buffer_room(&builder->text, rm_json_room(shown.size));
    if (value->type == RM_TYPE_STRING)
        rm_put_bytes(&builder->text, shown);
    else if (room && value->type != RM_TYPE_NULL)
        builder->text.size += (size_t)((is_text ? rm_format_visible(room, shown, true)
                                                : rm_value_format_number(room, value)) -
                                       room);
    rm_put_text(&builder->text, cut ? "..." : "");
    rm_builder_end_text(builder, value->type == RM_TYPE_NULL ? RM_NULL : RM_PRESENT);
}

static rowmill_status put_columns(rm_buffer *out, const rm_summary *summary, rm_row_style *style,
                                  rowmill_error *err)
{
    const bool for_people = style->format == RM_OUTPUT_TABLE;
    rowmill_status status = ROWMILL_OK;
    rm_builder builders[WIDTH];
    rm_vector columns[WIDTH];
    rm_value cells[WIDTH];
    uint8_t kinds[WIDTH];

    for (size_t f = 0; f < WIDTH; f++)
        builders[f] = (rm_builder){.type = fields[f].type};
    for (uint32_t c = 0; c < summary->count; c++) {
        list_cells(summary, &summary->columns[c], cells);
        for (size_t f = 0; f < WIDTH; f++) {
            if (fields[f].type == RM_TYPE_STRING)
                add_as_text(&builders[f], &cells[f],
                            for_people && f != NAME ? WIDEST_CELL : SIZE_MAX);
            else
                rm_builder_add(&builders[f], &cells[f]);
        }
    }
    for (size_t f = 0; status == ROWMILL_OK && f < WIDTH; f++)
        status = rm_builder_view(&builders[f], &columns[f], err);
    if (status == ROWMILL_OK) {
        rm_put_header_row(style, out);
        rm_put_rows(style, &(rm_batch){summary->count, WIDTH, columns}, kinds, out);
    }
    for (size_t f = 0; f < WIDTH; f++)
        rm_builder_free(&builders[f]);
    return status;
}

static void put_size(rm_buffer *out, uint64_t bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    const unsigned unit = bytes ? (rm_bit_width(bytes) - 1) / 10 : 0;

    rm_put_format(out, "%.*f %s", unit > 0, (double)bytes / (double)(1ULL << 10 * unit),
                  units[unit]);
}

static void put_heading(rm_buffer *out, const rm_table *table, const rm_snapshot *snapshot,
                        const rm_summary *summary)
{
    const rm_layout *layout = snapshot->layout;

    rm_put_format(out, "Table:   %s%s", table->name, *layout->description ? " (" : "");
    rm_put_visible(out, layout->description);
    rm_put_format(out, "%s\nRow key: ", *layout->description ? ")" : "");
    rm_put_key_format(out, layout);
    for (uint32_t g = 0; g < layout->group_count; g++) {
        const rm_group *group = &layout->groups[g];
        rm_put_format(out, "\nGroup:   %s (", group->label.name);
        rm_put_group_properties(out, group, ", ");
        for (uint32_t f = 0; f < layout->family_count; f++)
            if (layout->families[f].group == group->label.id)
                rm_put_format(out, ", %sFAMILY %s", layout->families[f].is_map ? "MAP TYPE " : "",
                              layout->families[f].label.name);
        rm_put_byte(out, ')');
    }
    rm_put_format(out, "\nCommit:  %" PRIu64 "\nRows:    %" PRIu64 "\nSize:    ",
                  snapshot->position.commit, summary->rows);
    put_size(out, summary->bytes);
    rm_put_text(out, " (");
    put_size(out, summary->disk_bytes);
    rm_put_text(out, " on disk, with its history)\n\n");
}

rowmill_status rm_put_summary(rm_buffer *out, const rm_table *table, const rm_snapshot *snapshot,
                              const rm_summary *summary, rm_output_format format, rm_arena *arena,
                              rowmill_error *err)
{
    rm_row_style style = {.format = format == RM_OUTPUT_KIJI ? RM_OUTPUT_TABLE : format,
                          .fields = fields,
                          .width = WIDTH,
                          .first_optional = WIDTH};
    size_t widths[WIDTH] = {0};
    rm_buffer lines = {0};

    if (format == RM_OUTPUT_JSONL)
        return put_json(out, table, snapshot, summary, err);
    RM_TRY(rm_row_style_prepare(&style, arena, err));
    if (style.format != RM_OUTPUT_TABLE)
        return put_columns(out, summary, &style, err);
    put_heading(out, table, snapshot, summary);
    const rowmill_status status = put_columns(&lines, summary, &style, err);
    if (status == ROWMILL_OK)
        rm_align_table(&style, rm_buffer_bytes(&lines), true, widths, out);
    out->failed |= lines.failed;
    rm_buffer_free(&lines);
    return status;
}
