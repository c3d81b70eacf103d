#include "data/type.h"

#include "base/number.h"
#include "data/avro_wire.h"

#include <math.h>
#include <strings.h>

static const struct {
    const char *name;
    rm_type type;
} names[] = {
    {"null", RM_TYPE_NULL},     {"boolean", RM_TYPE_BOOLEAN}, {"int", RM_TYPE_INT},
    {"long", RM_TYPE_LONG},     {"float", RM_TYPE_FLOAT},     {"double", RM_TYPE_DOUBLE},
    {"string", RM_TYPE_STRING}, {"bytes", RM_TYPE_BYTES},     {"avro", RM_TYPE_AVRO},
    {"bool", RM_TYPE_BOOLEAN},  {"integer", RM_TYPE_INT},     {"bigint", RM_TYPE_LONG},
    {"text", RM_TYPE_STRING},   {"varchar", RM_TYPE_STRING},
};

const char *rm_type_name(rm_type type)
{
    return names[type].name;
}

bool rm_type_parse(const char *name, rm_type *type)
{
    for (size_t i = 0; i < RM_COUNT(names); i++) {
        if (strcasecmp(name, names[i].name) == 0) {
            *type = names[i].type;
            return *type != RM_TYPE_NULL && *type != RM_TYPE_AVRO;
        }
    }
    return false;
}

bool rm_value_parse(rowmill_bytes text, rm_type type, char point, rm_value *value)
{
    bool truth;

    *value = (rm_value){.type = type};
    switch (type) {
    case RM_TYPE_BOOLEAN:
        text = rm_trim(text);
        if (rm_equal(text, rm_text("0")) || rm_equal(text, rm_text("1")))
            truth = text.data[0] == '1';
        else if (!rm_parse_boolean(text, &truth))
            return false;
        value->integer = truth;
        return true;
    case RM_TYPE_INT:
        return rm_parse_long(text, &value->integer) && value->integer >= INT32_MIN &&
               value->integer <= INT32_MAX;
    case RM_TYPE_LONG:
        return rm_parse_long(text, &value->integer);
    case RM_TYPE_FLOAT:
        if (!rm_parse_double(text, point, &value->real) ||
            (isfinite(value->real) && fabs(value->real) >= 0x1.ffffffp127))
            return false;
        value->real = (float)value->real;
        return true;
    case RM_TYPE_DOUBLE:
        return rm_parse_double(text, point, &value->real);
    case RM_TYPE_STRING:
    case RM_TYPE_BYTES:
        value->text = text;
        return true;
    default:
        return false;
    }
}

char *rm_value_format_number(char *out, const rm_value *value)
{
    switch (value->type) {
    case RM_TYPE_BOOLEAN:
        return stpcpy(out, value->integer ? "true" : "false");
    case RM_TYPE_FLOAT:
        return rm_format_float(out, (float)value->real);
    case RM_TYPE_DOUBLE:
        return rm_format_double(out, value->real);
    default:
        return rm_format_long(out, value->integer);
    }
}

int rm_value_compare(const rm_value *a, const rm_value *b)
{
    if (a->type == RM_TYPE_NULL || b->type == RM_TYPE_NULL)
        return (a->type != RM_TYPE_NULL) - (b->type != RM_TYPE_NULL);
    if (rm_type_is_text(a->type))
        return rm_compare(a->text, b->text);
    if (!rm_type_is_real(a->type) && !rm_type_is_real(b->type))
        return (a->integer > b->integer) - (a->integer < b->integer);
    /* A long double holds every long and every double exactly. */
    const long double x = rm_type_is_real(a->type) ? a->real : (long double)a->integer;
    const long double y = rm_type_is_real(b->type) ? b->real : (long double)b->integer;
    if (isnan(x) || isnan(y))
        return (isnan(x) != 0) - (isnan(y) != 0);
    return (x > y) - (x < y);
}

void rm_value_put_avro(rm_buffer *out, const rm_value *value)
{
    if (value->type == RM_TYPE_AVRO) {
        rm_put_bytes(out, value->text);
    } else {
        rm_put_varint(out, value->type);
        rm_avro_put_primitive(out, value);
    }
}
