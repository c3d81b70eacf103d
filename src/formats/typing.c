#include "formats/typing.h"

#include "base/number.h"
#include "base/utf8.h"
#include "data/builder.h"
#include "data/json_text.h"

#define BIT(type) (1U << RM_TYPE_##type)
#define KIND(kind) (1U << RM_KIND_##kind)

static bool has_value(const rm_vector *values, uint32_t *row)
{
    for (*row = 0; *row < values->count; ++*row)
        if (rm_vector_state(values, *row) == RM_PRESENT)
            return true;
    return false;
}

static bool longs_fit_doubles(const rm_vector *longs)
{
    bool fit = true;

    for (uint32_t row = 0; row < longs->count; row++)
        fit &= longs->integers[row] >= -RM_EXACT_IN_DOUBLE &&
               longs->integers[row] <= RM_EXACT_IN_DOUBLE;
    return fit;
}

/* The types that a typed column's values can all be cast to, with nothing lost. */
static rm_type_set types_holding(const rm_vector *values, rm_type_set set)
{
    static const rm_type_set holders[] = {
        [RM_TYPE_NULL] = RM_EVERY_TYPE,
        [RM_TYPE_BOOLEAN] = BIT(BOOLEAN) | RM_TEXT_TYPES,
        [RM_TYPE_INT] = BIT(INT) | BIT(LONG) | BIT(DOUBLE) | RM_TEXT_TYPES,
        [RM_TYPE_LONG] = BIT(LONG) | RM_TEXT_TYPES,
        [RM_TYPE_FLOAT] = BIT(FLOAT) | BIT(DOUBLE) | RM_TEXT_TYPES,
        [RM_TYPE_DOUBLE] = BIT(DOUBLE) | RM_TEXT_TYPES,
        [RM_TYPE_STRING] = RM_TEXT_TYPES,
        [RM_TYPE_BYTES] = BIT(BYTES) | BIT(AVRO),
        [RM_TYPE_AVRO] = BIT(AVRO),
    };

    return set & (holders[values->type] |
                  (values->type == RM_TYPE_LONG && set & BIT(DOUBLE) && longs_fit_doubles(values)
                       ? BIT(DOUBLE)
                       : 0));
}

static rm_type_set types_of_kinds(unsigned kinds)
{
    if (kinds & KIND(STRUCTURE))
        return BIT(AVRO);
    return kinds == 0 ? RM_EVERY_TYPE
                      : RM_TEXT_TYPES | (kinds == KIND(NUMBER)    ? BIT(LONG) | BIT(DOUBLE)
                                         : kinds == KIND(BOOLEAN) ? BIT(BOOLEAN)
                                                                  : 0);
}

/* "" does not turn a column that holds numbers or booleans into text. */
static rm_text_style style_for(const rm_wanted *wanted, rm_text_style style)
{
    style.empty_is_null |= (wanted->allowed & ~RM_TEXT_TYPES) != 0;
    return style;
}

rm_type_set rm_raw_infer(const rm_raw_column *raw, const rm_wanted *wanted, rm_text_style style,
                         rm_type_set set, uint32_t *culprit)
{
    const bool any = has_value(&raw->values, culprit);

    /* A declared type holds even where its column has only nulls. */
    if (raw->is_typed)
        return types_holding(&raw->values, set);
    if (raw->kinds)
        set &= types_of_kinds(raw->kinds_seen);
    else if (wanted->text_as_is)
        set &= RM_TEXT_TYPES;
    for (uint32_t row = 0; raw->kinds && !(set & ~RM_TEXT_TYPES) && row < raw->values.count;
         row++) {
        if (rm_vector_state(&raw->values, row) == RM_PRESENT && raw->kinds[row] != RM_KIND_NUMBER) {
            *culprit = row;
            break;
        }
    }
    if (!any || !(set & ~RM_TEXT_TYPES))
        return set;
    const rm_type_set left = rm_infer(&raw->values, style_for(wanted, style),
                                      (set & RM_ANY_TYPE) | BIT(STRING), culprit);
    return left & BIT(NULL) ? set : set & (left | RM_TEXT_TYPES);
}

rowmill_status rm_raw_as_json(const rm_raw_column *raw, rm_arena *arena, rm_vector *out,
                              rowmill_error *err)
{
    const rm_vector *values = &raw->values;
    rm_builder builder = {.type = RM_TYPE_AVRO};

    if (values->type == RM_TYPE_AVRO || (raw->kinds && !(raw->kinds_seen & KIND(STRING)))) {
        *out = *values;
        out->type = RM_TYPE_AVRO;
        return ROWMILL_OK;
    }
    for (uint32_t row = 0; row < values->count; row++) {
        rm_value value = rm_vector_value(values, row);
        if (value.type != RM_TYPE_NULL && raw->kinds && raw->kinds[row] != RM_KIND_STRING)
            value.type = RM_TYPE_AVRO;
        if (value.type != RM_TYPE_NULL)
            rm_put_json(&builder.text, &value);
        rm_builder_end_text(&builder, rm_vector_state(values, row));
    }
    const rowmill_status status = rm_builder_copy(&builder, arena, out, err);
    rm_builder_free(&builder);
    return status;
}

rowmill_status rm_raw_as_inferred(const rm_raw_column *raw, const rm_wanted *wanted,
                                  rm_text_style style, rm_arena *arena, rm_vector *out, bool *fits,
                                  rowmill_error *err)
{
    const rm_type type = wanted->type;

    *out = raw->values;
    *fits = (raw->is_typed ? types_holding(out, 1U << type)
             : raw->kinds  ? types_of_kinds(raw->kinds_seen)
                           : RM_EVERY_TYPE) &
            1U << type;
    if (!*fits)
        return ROWMILL_OK;
    if (type == RM_TYPE_AVRO)
        return rm_raw_as_json(raw, arena, out, err);
    if (raw->is_typed || type == RM_TYPE_BYTES)
        return rm_vector_cast(&raw->values, type, arena, out, err);
    return rm_convert_inferred(&raw->values, type, style_for(wanted, style), arena, out, fits, err);
}

static rowmill_status check_presence(const rm_wanted *wanted, const char *name,
                                     const rm_vector *values, rm_verdicts *verdicts,
                                     rm_arena *arena, rowmill_error *err)
{
    const uint32_t limit = wanted->longest ? (uint32_t)wanted->longest : UINT32_MAX;
    const bool is_text = rm_type_is_text(values->type);
    const rm_lengths lengths = is_text ? rm_vector_lengths(values) : (rm_lengths){1, 1};
    const bool doubtful =
        (wanted->role && (values->states || lengths.shortest == 0)) || lengths.longest > limit;

    for (uint32_t row = 0; doubtful && row < values->count; row++) {
        const rm_state state = rm_vector_state(values, row);
        const size_t size = state != RM_PRESENT ? 0
                            : is_text           ? rm_vector_entry(values, row).size
                                                : 1;

        if (size == 0 && wanted->role)
            RM_TRY(rm_condemn(verdicts, row,
                              rm_arena_printf(arena, "the %s field \"%s\" is %s", wanted->role,
                                              rm_excerpt_of(rm_text(name)).text,
                                              state == RM_ABSENT ? "missing" : "empty"),
                              arena, err));
        else if (size > limit)
            RM_TRY(rm_condemn(
                verdicts, row,
                rm_arena_printf(arena, "field \"%s\" has %zu bytes; the limit for a key is %u",
                                rm_excerpt_of(rm_text(name)).text, size, limit),
                arena, err));
    }
    return ROWMILL_OK;
}

/* Condemns what cannot stand as text here: structures in a key, and bytes that are not UTF-8. */
static rowmill_status check_texts(const rm_raw_column *raw, const rm_wanted *wanted,
                                  const char *name, rm_verdicts *verdicts, rm_arena *arena,
                                  rowmill_error *err)
{
    const rm_vector *values = &raw->values;
    const bool structures =
        wanted->role && (values->type == RM_TYPE_AVRO || raw->kinds_seen & KIND(STRUCTURE));
    const bool bytes = values->type == RM_TYPE_BYTES && wanted->type != RM_TYPE_BYTES;

    for (uint32_t row = 0; (structures || bytes) && row < values->count; row++) {
        if (rm_vector_state(values, row) != RM_PRESENT)
            continue;
        if (structures && (!raw->kinds || raw->kinds[row] == RM_KIND_STRUCTURE))
            RM_TRY(
                rm_condemn(verdicts, row,
                           rm_arena_printf(arena, "the %s field \"%s\" holds an object or an array",
                                           wanted->role, rm_excerpt_of(rm_text(name)).text),
                           arena, err));
        else if (bytes && !rm_utf8_valid(rm_vector_entry(values, row)))
            RM_TRY(rm_condemn(verdicts, row,
                              rm_arena_printf(arena,
                                              "field \"%s\" holds bytes that are not UTF-8 text",
                                              rm_excerpt_of(rm_text(name)).text),
                              arena, err));
    }
    return ROWMILL_OK;
}

static bool are_milliseconds(const rm_vector *longs, const rm_time_style *style)
{
    bool plain = rm_type_is_integer(longs->type) && !style->format &&
                 style->unit <= RM_TIME_MILLISECONDS && style->unit != RM_TIME_SECONDS;

    for (uint32_t row = 0; plain && row < longs->count; row++)
        plain = rm_plainly_milliseconds(longs->integers[row]);
    return plain;
}

rowmill_status rm_raw_as_declared(const rm_raw_column *raw, const rm_wanted *wanted,
                                  const char *name, rm_text_style style,
                                  const rm_time_style *time_style, rm_arena *arena, rm_vector *out,
                                  rm_verdicts *verdicts, rowmill_error *err)
{
    const bool is_time = wanted->reading == RM_READ_TIME;
    rm_vector texts = raw->values;

    if (wanted->role || wanted->longest)
        RM_TRY(check_presence(wanted, name, &texts, verdicts, arena, err));
    if (wanted->type == RM_TYPE_AVRO || (wanted->keeps_json && (raw->is_typed || raw->kinds)))
        return rm_raw_as_json(raw, arena, out, err);
    RM_TRY(check_texts(raw, wanted, name, verdicts, arena, err));
    if (raw->is_typed &&
        (is_time ? are_milliseconds(&texts, time_style)
                 : !rm_type_is_text(texts.type) && types_holding(&texts, 1U << wanted->type)))
        return rm_vector_cast(&texts, wanted->type, arena, out, err);
    /* Any other typed value is read as its text would be. */
    if (!rm_type_is_text(texts.type))
        RM_TRY(rm_vector_cast(&texts, RM_TYPE_STRING, arena, &texts, err));
    texts.type = RM_TYPE_STRING;
    if (is_time)
        return rm_convert_times(&texts, name, time_style, arena, out, verdicts, err);
    return rm_convert_declared(&texts, name, wanted->type, style, arena, out, verdicts, err);
}
