/* The ways to write a schema: Avro's JSON, CLASS, ID, COUNTER and AVRO type expressions. */
#include "shell/grammar.h"

#include "data/json_text.h"
#include "store/layout_classes.h"
#include "store/schemas.h"

#include <inttypes.h>
#include <strings.h>

/* A record takes three levels of JSON, which has its own limit. */
#define DEPTH_LIMIT (RM_JSON_DEPTH_LIMIT / 4)

/* A type expression is turned into Avro's JSON, whose reader then checks it. */
typedef struct expression {
    rm_ddl *ddl;
    rm_buffer json;
    unsigned depth;
} expression;

static rowmill_status take_type(expression *self, rowmill_error *err);

/* A word in mixed case, such as Map, is the name of a type. */
static bool is_keyword(const char *word, const char *keyword)
{
    return strcmp(word, keyword) == 0 ||
           (strcasecmp(word, keyword) == 0 && !strpbrk(word, "abcdefghijklmnopqrstuvwxyz"));
}

static rowmill_status take_symbol(expression *self, rowmill_error *err)
{
    const char *name;

    RM_TRY(rm_take_name(self->ddl, "a name", &name, err));
    rm_put_json_string(&self->json, rm_text(name));
    return ROWMILL_OK;
}

static rowmill_status take_field(expression *self, rowmill_error *err)
{
    const rm_json *fallback;

    rm_put_text(&self->json, "{\"type\":");
    RM_TRY(take_type(self, err));
    rm_put_text(&self->json, ",\"name\":");
    RM_TRY(take_symbol(self, err));
    if (rm_accept(self->ddl, "=")) {
        RM_TRY(rm_take_json(self->ddl, &fallback, err));
        rm_put_text(&self->json, ",\"default\":");
        rm_put_json_tree(&self->json, fallback, 0);
    }
    rm_put_byte(&self->json, '}');
    return ROWMILL_OK;
}

/* Parts in braces, each of which may be followed by a comma or a semicolon. */
static rowmill_status take_parts(expression *self,
                                 rowmill_status (*part)(expression *, rowmill_error *),
                                 rowmill_error *err)
{
    RM_TRY(rm_expect(self->ddl, "{", err));
    rm_put_byte(&self->json, '[');
    for (bool first = true; !rm_accept(self->ddl, "}"); first = false) {
        rm_put_text(&self->json, first ? "" : ",");
        RM_TRY(part(self, err));
        if (!rm_accept(self->ddl, ","))
            rm_accept(self->ddl, ";");
    }
    rm_put_byte(&self->json, ']');
    return ROWMILL_OK;
}

static rowmill_status take_named(expression *self, const char *kind, rowmill_error *err)
{
    const char *name;
    int64_t size;

    RM_TRY(rm_take_dotted_name(self->ddl, "the type's name", &name, err));
    /* A leading dot keeps the name out of the namespace around it. */
    rm_put_format(&self->json, "{\"type\":\"%s\",%s\"name\":", kind,
                  *name == '.' ? "\"namespace\":\"\"," : "");
    rm_put_json_string(&self->json, rm_text(name + (*name == '.')));
    if (strcmp(kind, "fixed") == 0) {
        RM_TRY(rm_expect(self->ddl, "(", err));
        RM_TRY(rm_take_number(self->ddl, 0, INT32_MAX - 1, &size, err));
        rm_put_format(&self->json, ",\"size\":%" PRId64 "}", size);
        return rm_expect(self->ddl, ")", err);
    }
    const bool is_record = strcmp(kind, "record") == 0;
    rm_put_text(&self->json, is_record ? ",\"fields\":" : ",\"symbols\":");
    RM_TRY(take_parts(self, is_record ? take_field : take_symbol, err));
    rm_put_byte(&self->json, '}');
    return ROWMILL_OK;
}

static rowmill_status take_after_word(expression *self, const char *word, rowmill_error *err)
{
    static const char *const named[] = {"record", "enum", "fixed"};
    const bool is_array = is_keyword(word, "array");

    if (is_keyword(word, "union"))
        return take_parts(self, take_type, err);
    for (size_t i = 0; i < RM_COUNT(named); i++)
        if (is_keyword(word, named[i]))
            return take_named(self, named[i], err);
    if (is_array || is_keyword(word, "map")) {
        RM_TRY(rm_expect(self->ddl, "<", err));
        rm_put_text(&self->json,
                    is_array ? "{\"type\":\"array\",\"items\":" : "{\"type\":\"map\",\"values\":");
        RM_TRY(take_type(self, err));
        rm_put_byte(&self->json, '}');
        return rm_expect(self->ddl, ">", err);
    }
    for (rm_type type = RM_TYPE_NULL; type < RM_TYPE_AVRO; type++)
        if (is_keyword(word, rm_type_name(type)))
            word = rm_type_name(type);
    rm_put_json_string(&self->json, rm_text(word + (*word == '.')));
    return ROWMILL_OK;
}

static rowmill_status take_type(expression *self, rowmill_error *err)
{
    const char *word;

    RM_TRY(rm_take_dotted_name(self->ddl, "an Avro type", &word, err));
    if (++self->depth > DEPTH_LIMIT)
        return rm_fail(err, ROWMILL_UNSUPPORTED, "a type can be nested at most %d deep",
                       DEPTH_LIMIT);
    RM_TRY(take_after_word(self, word, err));
    self->depth--;
    return ROWMILL_OK;
}

static rowmill_status take_expression(rm_ddl *ddl, const rm_schema **schema, rowmill_error *err)
{
    expression self = {.ddl = ddl};
    const size_t start = ddl->at;
    rowmill_status status = take_type(&self, err);

    if (status == ROWMILL_OK) {
        ddl->blamed = start;
        status = self.json.failed
                     ? rm_no_memory(err)
                     : rm_schema_parse(rm_buffer_bytes(&self.json), &ddl->arena, schema, err);
    }
    rm_buffer_free(&self.json);
    return status;
}

static bool at_json(rm_ddl *ddl)
{
    if (rm_peek(ddl) && strchr("\"[{", rm_peek(ddl)))
        return true;
    rm_expect_also(ddl, "a schema such as \"string\" in JSON");
    return false;
}

/* Leaves *number alone if no schema follows. */
static rowmill_status accept_schema(rm_ddl *ddl, uint32_t *number, rowmill_error *err)
{
    const rm_schema *schema;
    const rm_json *json;
    const char *name;
    int64_t id;

    if (at_json(ddl)) {
        RM_TRY(rm_take_json(ddl, &json, err));
        RM_TRY(rm_schema_from_json(json, &ddl->arena, &schema, err));
    } else if (rm_accept(ddl, "AVRO")) {
        RM_TRY(take_expression(ddl, &schema, err));
    } else if (rm_accept(ddl, "CLASS")) {
        RM_TRY(rm_take_dotted_name(ddl, "a class's name", &name, err));
        return rm_class_schema(&ddl->table, ddl->layout, name, number, err);
    } else if (rm_accept(ddl, "ID")) {
        RM_TRY(rm_take_number(ddl, 0, INT32_MAX - 1, &id, err));
        return rm_schema_with_id(ddl->layout, id, number, err);
    } else {
        return ROWMILL_OK;
    }
    return rm_layout_add_schema(ddl->layout, schema, number, err);
}

rowmill_status rm_take_schema(rm_ddl *ddl, uint32_t *schema, rowmill_error *err)
{
    *schema = RM_NO_SCHEMA;
    RM_TRY(accept_schema(ddl, schema, err));
    return *schema == RM_NO_SCHEMA ? rm_unexpected(ddl, err) : ROWMILL_OK;
}

rowmill_status rm_take_first_schema(rm_ddl *ddl, rm_column *column, rowmill_error *err)
{
    const bool announced = rm_accept(ddl, "WITH SCHEMA");
    uint32_t schema = RM_NO_SCHEMA;
    const char *name;

    if (rm_accept(ddl, "COUNTER"))
        return rm_column_make_counter(ddl->layout, column, err);
    if (rm_accept(ddl, "CLASS")) {
        RM_TRY(rm_take_dotted_name(ddl, "a class's name", &name, err));
        return rm_column_use_class(&ddl->table, ddl->layout, column, name, err);
    }
    RM_TRY(announced ? rm_take_schema(ddl, &schema, err) : accept_schema(ddl, &schema, err));
    return schema == RM_NO_SCHEMA
               ? ROWMILL_OK
               : rm_column_add_schema(ddl->layout, column, schema, RM_ALL_ROLES, err);
}
