/* Import descriptors: a mapping from fields to a table's key and columns, in lenient JSON. */
#include "shell/bulk_import.h"

#include "store/layout_text.h"

static rowmill_status read_family(rm_bulk_import *import, rm_descriptor *in, const rm_json *json,
                                  rowmill_error *err)
{
    RM_TRY(rm_check_fields(in, json, "a family", RM_FIELDS("name", "columns"), 1));
    const char *family = rm_text_field(in, json, "name", "");
    const rm_json *columns = rm_list_field(in, json, "columns");
    for (size_t c = 0; c < columns->count; c++) {
        rm_check_fields(in, &columns->items[c], "a column", RM_FIELDS("name", "source"), 2);
        const char *source = rm_text_field(in, &columns->items[c], "source", ""),
                   *name = rm_text_field(in, &columns->items[c], "name", "");
        RM_TRY(in->status);
        RM_TRY(rm_bulk_map(import, source, family, name, err));
    }
    return in->status;
}

/* One field, or a list of one for each component. */
static rowmill_status read_key(rm_bulk_import *import, rm_descriptor *in, const rm_json *json,
                               rowmill_error *err)
{
    const bool is_list = json->kind == RM_JSON_ARRAY && json->count;
    rm_texts *key = &import->job.key;

    for (size_t p = 0; p < (is_list ? json->count : 1); p++)
        RM_PUSH(key->items, key->count, import->arena,
                rm_text_item(in, is_list ? &json->items[p] : json, "entityIdSource"));
    return in->status;
}

static rowmill_status read_mapping(rm_bulk_import *import, rm_descriptor *in, const rm_json *json,
                                   rowmill_error *err)
{
    RM_TRY(rm_check_fields(
        in, json, "an import descriptor",
        RM_FIELDS("version", "entityIdSource", "name", "families", "overrideTimestampSource"), 2));
    const char *version = rm_text_field(in, json, "version", "");
    RM_TRY(in->status);
    if (strcmp(version, "import-1.0") != 0 && strcmp(version, "import-1.0.0") != 0)
        return rm_fail(err, ROWMILL_UNSUPPORTED, "the version \"%s\" is not import-1.0",
                       rm_excerpt_of(rm_text(version)).text);
    RM_TRY(read_key(import, in, rm_json_field(in, json, "entityIdSource"), err));
    import->job.timestamp = rm_text_field(in, json, "overrideTimestampSource", NULL);
    const rm_json *families = rm_list_field(in, json, "families");
    for (size_t f = 0; f < families->count; f++)
        RM_TRY(read_family(import, in, &families->items[f], err));
    return in->status;
}

rowmill_status rm_bulk_read_descriptor(rm_bulk_import *import, const char *path, rowmill_error *err)
{
    rm_descriptor in = {.err = err};
    const rm_json *json;
    rowmill_bytes text;

    import->job.key = (rm_texts){0};
    import->job.mapped_count = 0;
    import->job.default_family = NULL;
    import->has_mapping = true;
    RM_TRY(rm_load_definition(import->table->runtime->env, path, import->arena, &text, err));
    RM_TRY(rm_descriptor_parse(text, path, import->arena, &json, err));
    const rowmill_status status = read_mapping(import, &in, json, err);
    if (status != ROWMILL_OK)
        rm_locate_fault(text, in.blamed, path, err);
    return status;
}
