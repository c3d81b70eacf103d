#include "store/layout_text.h"

#include "base/names.h"
#include "base/number.h"

#include <inttypes.h>
#include <strings.h>
#include <unistd.h>

#define READ_SIZE (64 * RM_KIB)

static rowmill_status read_to_end(const rm_file *file, rm_buffer *text, rowmill_error *err)
{
    for (size_t got = READ_SIZE; got == READ_SIZE; text->size += got) {
        char *room = rm_buffer_room(text, READ_SIZE);
        RM_NEED(room);
        RM_TRY(rm_file_read_next(file, room, READ_SIZE, &got, err));
        if (text->size + got > RM_DEFINITION_LIMIT)
            return rm_fail(err, ROWMILL_UNSUPPORTED,
                           "%s is too long: a script, layout or schema can have at most %zu MiB",
                           file->path, RM_DEFINITION_LIMIT / RM_MIB);
    }
    return ROWMILL_OK;
}

rowmill_status rm_load_definition(rm_env *env, const char *path, rm_arena *arena,
                                  rowmill_bytes *out, rowmill_error *err)
{
    rm_buffer text = {0};
    rm_file file = {0};
    rowmill_status status = strcmp(path, "-") == 0
                                ? rm_file_borrow(STDIN_FILENO, "standard input", &file, err)
                                : rm_file_open(env, path, RM_OPEN_READ, &file, err);

    if (status == ROWMILL_OK)
        status = read_to_end(&file, &text, err);
    if (status == ROWMILL_OK && !file.borrowed && env->has_loaded)
        env->has_loaded(env, path);
    *out = rm_bytes(status == ROWMILL_OK ? rm_arena_copy(arena, rm_buffer_bytes(&text)) : "",
                    text.size);
    rm_buffer_free(&text);
    rm_file_close(&file);
    return out->data ? status : rm_no_memory(err);
}

void rm_locate_fault(rowmill_bytes text, size_t offset, const char *file, rowmill_error *err)
{
    size_t line = 1, column = 1;

    for (size_t at = 0; at < offset; at++) {
        line += text.data[at] == '\n';
        column = text.data[at] == '\n' ? 1 : column + ((text.data[at] & 0xc0) != 0x80);
    }
    if (file)
        rm_error_prefix(err, "%s:%zu:%zu: ", file, line, column);
    else
        rm_error_prefix(err, "line %zu, column %zu: ", line, column);
}

rowmill_status rm_places_add(rm_element_places *places, uint32_t id, size_t offset, rm_arena *arena,
                             rowmill_error *err)
{
    size_t count = places->count;

    RM_PUSH(places->ids, count, arena, id);
    RM_PUSH(places->offsets, places->count, arena, offset);
    return ROWMILL_OK;
}

rowmill_status rm_layout_finish_at(rm_layout *layout, const rm_layout *before,
                                   const rm_element_places *places, size_t *offset,
                                   rowmill_error *err)
{
    uint32_t culprit;
    const rowmill_status status = rm_layout_finish(layout, before, &culprit, err);

    for (size_t i = 0; status != ROWMILL_OK && i < places->count; i++)
        if (places->ids[i] == culprit)
            *offset = places->offsets[i];
    return status;
}

rowmill_status rm_descriptor_parse(rowmill_bytes text, const char *file, rm_arena *arena,
                                   const rm_json **out, rowmill_error *err)
{
    rm_json *json = NULL;
    const rowmill_status status = rm_json_parse(text, true, arena, &json, NULL, err);

    if (status != ROWMILL_OK && file)
        rm_error_prefix(err, "%s:", file);
    *out = json;
    return status;
}

/* Each of the functions below does nothing once there is a fault. */
#define FAULT(in, ...) ((in)->status = rm_fail((in)->err, ROWMILL_BAD_DATA, __VA_ARGS__))

static bool is_branch_name(rowmill_bytes name)
{
    static const char *const branches[] = {"string", "int", "long", "array"};

    for (size_t i = 0; i < RM_COUNT(branches); i++)
        if (rm_equal(name, rm_text(branches[i])))
            return true;
    return rm_starts_with(name, rm_text("org.kiji."));
}

const rm_json *rm_json_field(rm_descriptor *in, const rm_json *object, const char *name)
{
    const rm_json *value = object && in->status == ROWMILL_OK ? rm_json_member(object, name) : NULL;

    if (value && value->kind == RM_JSON_OBJECT && value->count == 1 &&
        is_branch_name(value->items[0].name))
        value = &value->items[0];
    if (!value || value->kind == RM_JSON_NULL)
        return NULL;
    in->blamed = value->offset;
    return value;
}

static void check_member(rm_descriptor *in, const rm_json *object, const rm_json *member,
                         const char *noun, const char *const *fields)
{
    size_t at = 0;

    in->blamed = member->offset;
    while (fields[at] && !rm_equal(rm_text(fields[at]), member->name))
        at++;
    if (!fields[at]) {
        FAULT(in, "%s has no field \"%s\"", noun, rm_excerpt_of(member->name).text);
        rm_suggest_among(fields, at, member->name.data, in->err);
    } else if (rm_json_member(object, fields[at]) != member) {
        FAULT(in, "\"%s\" is given twice", fields[at]);
    }
}

rowmill_status rm_check_fields(rm_descriptor *in, const rm_json *json, const char *noun,
                               const char *const *fields, size_t required)
{
    RM_TRY(in->status);
    in->blamed = json->offset;
    if (json->kind != RM_JSON_OBJECT)
        return FAULT(in, "%s must be a JSON object", noun);
    for (size_t i = 0; in->status == ROWMILL_OK && i < json->count; i++)
        check_member(in, json, &json->items[i], noun, fields);
    for (size_t i = 0; in->status == ROWMILL_OK && i < required; i++) {
        if (!rm_json_field(in, json, fields[i]))
            FAULT(in, "%s needs \"%s\"", noun, fields[i]);
        in->blamed = json->offset;
    }
    return in->status;
}

const rm_json *rm_list_field(rm_descriptor *in, const rm_json *object, const char *name)
{
    static const rm_json empty = {.kind = RM_JSON_ARRAY};
    const rm_json *value = rm_json_field(in, object, name);

    if (value && value->kind != RM_JSON_ARRAY)
        FAULT(in, "\"%s\" must be a list", name);
    return value && in->status == ROWMILL_OK ? value : &empty;
}

const char *rm_text_item(rm_descriptor *in, const rm_json *item, const char *name)
{
    if (in->status != ROWMILL_OK)
        return "";
    in->blamed = item->offset;
    if (item->kind != RM_JSON_STRING)
        FAULT(in, "\"%s\" needs a string here", name);
    else if (strlen(item->text.data) != item->text.size)
        FAULT(in, "\"%s\" cannot hold the character NUL", name);
    return in->status == ROWMILL_OK ? item->text.data : "";
}

const char *rm_text_field(rm_descriptor *in, const rm_json *object, const char *name,
                          const char *fallback)
{
    const rm_json *value = rm_json_field(in, object, name);

    return value ? rm_text_item(in, value, name) : fallback;
}

bool rm_flag_field(rm_descriptor *in, const rm_json *object, const char *name, bool fallback)
{
    const rm_json *value = rm_json_field(in, object, name);

    if (value && value->kind != RM_JSON_BOOLEAN)
        FAULT(in, "\"%s\" must be true or false", name);
    return value && in->status == ROWMILL_OK ? value->truth : fallback;
}

int64_t rm_number_field(rm_descriptor *in, const rm_json *object, const char *name, int64_t least,
                        int64_t most, int64_t fallback)
{
    const rm_json *value = rm_json_field(in, object, name);
    int64_t number = fallback;

    if (value && !((value->kind == RM_JSON_NUMBER || value->kind == RM_JSON_STRING) &&
                   rm_parse_long(value->text, &number) && number >= least && number <= most))
        FAULT(in, "\"%s\" must be a whole number from %" PRId64 " to %" PRId64, name, least, most);
    return in->status == ROWMILL_OK ? number : fallback;
}

unsigned rm_term_field(rm_descriptor *in, const rm_json *object, const char *name,
                       const rm_term *terms, unsigned fallback)
{
    const char *text = rm_text_field(in, object, name, NULL);

    if (!text || in->status != ROWMILL_OK)
        return fallback;
    for (const rm_term *term = terms; term->ddl; term++)
        if (strcasecmp(text, term->json) == 0 || strcasecmp(text, term->ddl) == 0)
            return term->value;
    FAULT(in, "\"%s\" cannot be \"%s\"", name, rm_excerpt_of(rm_text(text)).text);
    for (const rm_term *term = terms; term->ddl; term++)
        rm_error_append(in->err, "%s%s", term == terms ? "; the choices are " : ", ", term->json);
    return fallback;
}
