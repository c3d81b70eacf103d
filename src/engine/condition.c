#include "engine/condition.h"

#include "base/cpu.h"
#include "data/avro_logical.h"

#include <strings.h>

static rowmill_status copy_unquoted(rowmill_bytes text, rm_arena *arena, const char **out,
                                    rowmill_error *err)
{
    const bool quoted = text.size >= 2 && (text.data[0] == '\'' || text.data[0] == '"') &&
                        text.data[text.size - 1] == text.data[0];
    size_t size = 0;
    char *copy;

    RM_NEW(copy, arena, text.size + 1);
    for (size_t at = quoted; at < text.size - quoted; at++) {
        copy[size++] = text.data[at];
        at += quoted && text.data[at] == text.data[0] && text.data[at + 1] == text.data[0];
    }
    copy[size] = '\0';
    *out = copy;
    return ROWMILL_OK;
}

static bool cut_suffix(rowmill_bytes *text, const char *suffix)
{
    const size_t size = strlen(suffix);
    const bool found =
        text->size > size && strncasecmp(text->data + text->size - size, suffix, size) == 0;

    text->size -= found ? size : 0;
    return found;
}

rowmill_status rm_condition_parse(const char *text, rm_arena *arena, rm_condition *out,
                                  rowmill_error *err)
{
    static const struct {
        const char *spelling;
        rm_comparison comparison;
    } operators[] = {{"<=", RM_AT_MOST}, {">=", RM_AT_LEAST}, {"!=", RM_UNEQUAL},
                     {"<>", RM_UNEQUAL}, {"==", RM_EQUAL},    {"=", RM_EQUAL},
                     {"<", RM_LESS},     {">", RM_GREATER}};
    rowmill_bytes name = rm_trim(rm_text(text));
    const char *closing = name.size && name.data[0] == '"' ? strchr(name.data + 1, '"') : NULL;

    *out = (rm_condition){.literal = ""};
    for (const char *at = closing ? closing : name.data; *at && !out->comparison; at++) {
        for (size_t i = 0; i < RM_COUNT(operators) && !out->comparison; i++) {
            if (!rm_starts_with(rm_text(at), rm_text(operators[i].spelling)))
                continue;
            const rowmill_bytes literal = rm_trim(rm_text(at + strlen(operators[i].spelling)));
            /* These would compare with odd text, and quietly match nothing. */
            const bool quoted =
                literal.size >= 2 && strchr("'\"", literal.data[0]) &&
                literal.data[literal.size - 1] == literal.data[0] &&
                (size_t)(strchr(literal.data + 1, literal.data[0]) - literal.data) + 1 ==
                    literal.size;
            if (literal.size == 0 || strchr("<>=~", literal.data[0]) ||
                (!quoted &&
                 (strcasestr(literal.data, " and ") || strcasestr(literal.data, " or ")) &&
                 strpbrk(literal.data, "<>=")))
                return rm_fail(err, ROWMILL_INVALID,
                               "cannot read the condition \"%s\": give one comparison for each "
                               "--where, and put an unusual value in quotes",
                               rm_excerpt_of(rm_text(text)).text);
            out->comparison = operators[i].comparison;
            out->is_quoted = strchr("'\"", literal.data[0]) != NULL;
            name.size = (size_t)(at - name.data);
            if (literal.size == 4 && strncmp(literal.data, "null", 4) == 0 &&
                (out->comparison == RM_EQUAL || out->comparison == RM_UNEQUAL))
                out->comparison = out->comparison == RM_EQUAL ? RM_IS_NULL : RM_IS_NOT_NULL;
            RM_TRY(copy_unquoted(literal, arena, &out->literal, err));
        }
    }
    if (!out->comparison)
        out->comparison = cut_suffix(&name, " is null")       ? RM_IS_NULL
                          : cut_suffix(&name, " is not null") ? RM_IS_NOT_NULL
                                                              : 0;
    if (!out->comparison || rm_trim(name).size == 0)
        return rm_fail(err, ROWMILL_INVALID,
                       "cannot read the condition \"%s\": write COLUMN OP VALUE, with one of = != "
                       "< <= > >=, or COLUMN is [not] null",
                       rm_excerpt_of(rm_text(text)).text);
    return copy_unquoted(rm_trim(name), arena, &out->name, err);
}

rowmill_status rm_condition_respell(rm_condition *condition, const rm_arrow_type *column,
                                    rm_arena *arena, rowmill_error *err)
{
    static const char *const endings[] = {"", ":00", "T00:00:00"};
    const rm_arrow_type *type = rm_arrow_value_type(column);
    const rm_schema schema = {.kind = RM_AVRO_LONG, .logical = type->logical};
    const size_t size = strlen(condition->literal);
    const bool is_utc = size && condition->literal[size - 1] == 'Z';
    char room[RM_LOGICAL_ROOM];
    rm_buffer text = {0};
    bool is_time = false;
    rm_value time;

    if (type->kind != RM_ARROW_TIME || condition->comparison >= RM_IS_NULL)
        return ROWMILL_OK;
    for (size_t e = 0; !is_time && e < RM_COUNT(endings); e++) {
        const char *whole =
            rm_arena_printf(arena, "%.*s%s", (int)(size - is_utc), condition->literal, endings[e]);
        RM_NEED(whole);
        is_time = rm_logical_parse(&schema, rm_text(whole), room, &time);
    }
    if (!is_time)
        return rm_fail(
            err, ROWMILL_INVALID,
            "cannot compare \"%s\", of type %s, with \"%s\"; write ISO 8601, with no offset",
            rm_excerpt_of(rm_text(condition->name)).text, rm_arrow_type_label(type).text,
            rm_excerpt_of(rm_text(condition->literal)).text);
    const rowmill_status status = rm_put_logical(&text, type->logical, &time, err);
    condition->literal = rm_arena_copy(arena, rm_buffer_bytes(&text));
    rm_buffer_free(&text);
    RM_NEED(condition->literal);
    return status;
}

rowmill_status rm_condition_bind(rm_condition *condition, rm_type type, rowmill_error *err)
{
    const rowmill_bytes literal = rm_text(condition->literal);
    const bool number = type >= RM_TYPE_INT && type <= RM_TYPE_DOUBLE;

    if (condition->comparison >= RM_IS_NULL || type == RM_TYPE_NULL)
        return ROWMILL_OK;
    /* As text, 10 is less than 9. */
    if (rm_type_is_text(type) && !condition->is_quoted && condition->comparison != RM_EQUAL &&
        condition->comparison != RM_UNEQUAL &&
        rm_value_parse(literal, RM_TYPE_DOUBLE, '.', &condition->value))
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "\"%s\" holds text, which cannot be ordered against the number %s; to "
                       "compare bytes, put the number in quotes",
                       rm_excerpt_of(rm_text(condition->name)).text, rm_excerpt_of(literal).text);
    if (rm_value_parse(literal, type == RM_TYPE_AVRO ? RM_TYPE_STRING : type, '.',
                       &condition->value) ||
        (number && (rm_value_parse(literal, RM_TYPE_LONG, '.', &condition->value) ||
                    rm_value_parse(literal, RM_TYPE_DOUBLE, '.', &condition->value))))
        return ROWMILL_OK;
    return rm_fail(err, ROWMILL_INVALID, "cannot compare \"%s\", of type %s, with \"%s\"",
                   rm_excerpt_of(rm_text(condition->name)).text, rm_type_name(type),
                   rm_excerpt_of(literal).text);
}

bool rm_condition_holds(const rm_condition *condition, const rm_value *value)
{
    if (condition->comparison >= RM_IS_NULL || value->type == RM_TYPE_NULL)
        return condition->comparison == (value->type == RM_TYPE_NULL ? RM_IS_NULL : RM_IS_NOT_NULL);
    const int order = rm_value_compare(value, &condition->value);
    return condition->comparison & (order < 0 ? RM_LESS : order > 0 ? RM_GREATER : RM_EQUAL);
}

/* The bit of rm_comparison for each row, against a literal that is no NaN. */
#define ORDER_BIT(a, b) \
    (uint8_t)(((a) < (b)) * RM_LESS | ((a) == (b)) * RM_EQUAL | !((a) <= (b)) * RM_GREATER)

RM_INLINE void test_numbers_body(const rm_vector *column, const rm_condition *condition,
                                 uint8_t *restrict passes)
{
    const uint8_t wanted = (uint8_t)condition->comparison;
    const rm_value literal = condition->value;
    const rm_vector values = *column;

    if (rm_type_is_real(values.type))
        for (size_t row = 0; row < values.count; row++)
            passes[row] &= (wanted & ORDER_BIT(values.reals[row], literal.real)) != 0;
    else
        for (size_t row = 0; row < values.count; row++)
            passes[row] &= (wanted & ORDER_BIT(values.integers[row], literal.integer)) != 0;
}
RM_VECTORISED(void, , test_numbers,
              (const rm_vector *column, const rm_condition *condition, uint8_t *passes),
              (column, condition, passes))

/* Texts that differ mostly do so in their first or last eight bytes, so only the rest of a long
 * match takes a branch. */
static void test_equality(rm_vector texts, rowmill_bytes literal, bool wanted,
                          uint8_t *restrict passes)
{
    const size_t short_size = RM_MIN(literal.size, (size_t)8), tail_at = literal.size - short_size;
    const uint64_t mask = rm_low_bits(8 * (unsigned)short_size), head = rm_load64(literal.data),
                   tail = rm_load64(literal.data + tail_at);

    for (size_t row = 0; row < texts.count; row++) {
        const rowmill_bytes text = rm_vector_entry(&texts, row);
        const size_t last = text.size == literal.size ? tail_at : 0;
        const uint64_t difference =
            ((rm_load64(text.data) ^ head) | (rm_load64(text.data + last) ^ tail)) & mask;
        bool same = !(difference | (text.size ^ literal.size));

        if (RM_UNLIKELY(tail_at > 8 && same))
            same = rm_same_padded(text.data, literal.data, tail_at);
        passes[row] &= same == wanted;
    }
}

/* Of a vector without codes. The literal is padded. */
static void test_texts(rm_vector texts, rowmill_bytes literal, unsigned wanted,
                       uint8_t *restrict passes)
{
    if (wanted == RM_EQUAL || wanted == RM_UNEQUAL) {
        test_equality(texts, literal, wanted == RM_EQUAL, passes);
        return;
    }
    for (size_t row = 0; row < texts.count; row++) {
        const int order = rm_compare_padded(rm_vector_entry(&texts, row), literal);
        passes[row] &= (wanted & ORDER_BIT(order, 0)) != 0;
    }
}

static rowmill_status test_text_column(const rm_vector *column, const rm_condition *condition,
                                       uint8_t *restrict passes, rm_arena *arena,
                                       rowmill_error *err)
{
    rowmill_bytes literal = condition->value.text;
    const uint32_t *codes = column->codes;
    uint8_t *holds;
    rm_vector flat;

    RM_NEED(literal.data = rm_arena_copy(arena, literal));
    if (!codes || column->entries >= column->count) {
        RM_TRY(rm_vector_flatten(column, arena, &flat, err));
        test_texts(flat, literal, condition->comparison, passes);
        return ROWMILL_OK;
    }
    RM_NEW(holds, arena, column->entries);
    memset(holds, 1, column->entries);
    test_texts(rm_vector_entries(column), literal, condition->comparison, holds);
    for (size_t row = 0, count = column->count; row < count; row++)
        passes[row] &= holds[codes[row]];
    return ROWMILL_OK;
}

/* Whether a number can be compared in the column's own type. */
static bool is_comparable(const rm_value *literal, rm_type type)
{
    if (rm_type_is_real(type) && rm_type_is_real(literal->type))
        return literal->real == literal->real;
    return rm_type_is_integer(type) && rm_type_is_integer(literal->type);
}

/* Clears `passes` for the rows in which the condition does not hold. */
static rowmill_status test(const rm_condition *condition, const rm_vector *column,
                           uint8_t *restrict passes, rm_arena *arena, rowmill_error *err)
{
    const bool wants_nulls = condition->comparison == RM_IS_NULL;
    const uint8_t *states = column->states;
    const size_t count = column->count;

    if (column->type == RM_TYPE_NULL || (wants_nulls && !states)) {
        if (wants_nulls != (column->type == RM_TYPE_NULL))
            memset(passes, 0, count);
        return ROWMILL_OK;
    }
    for (size_t row = 0; states && row < count; row++)
        passes[row] &= (states[row] != RM_PRESENT) == wants_nulls;
    if (condition->comparison >= RM_IS_NULL)
        return ROWMILL_OK;
    if (rm_type_is_text(column->type) && rm_type_is_text(condition->value.type))
        return test_text_column(column, condition, passes, arena, err);
    if (is_comparable(&condition->value, column->type)) {
        test_numbers(column, condition, passes);
        return ROWMILL_OK;
    }
    for (size_t row = 0; row < count; row++) {
        const rm_value value = rm_vector_value(column, row);
        passes[row] = passes[row] && rm_condition_holds(condition, &value);
    }
    return ROWMILL_OK;
}

rowmill_status rm_passing_rows(const rm_condition *conditions, size_t count, const rm_batch *batch,
                               rm_arena *arena, uint32_t **rows, uint32_t *passed,
                               rowmill_error *err)
{
    uint8_t *passes;

    RM_NEW(passes, arena, batch->count);
    RM_NEW(*rows, arena, batch->count);
    memset(passes, 1, batch->count);
    for (size_t c = 0; c < count; c++)
        RM_TRY(test(&conditions[c], &batch->columns[conditions[c].column], passes, arena, err));
    *passed = rm_list_rows(passes, batch->count, 1, *rows);
    return ROWMILL_OK;
}

rowmill_status rm_filter_rows(const rm_condition *conditions, size_t count, rm_batch *rows,
                              rm_arena *arena, rowmill_error *err)
{
    uint32_t *kept, left;

    if (count == 0)
        return ROWMILL_OK;
    RM_TRY(rm_passing_rows(conditions, count, rows, arena, &kept, &left, err));
    return left == rows->count ? ROWMILL_OK : rm_batch_take(rows, kept, left, arena, rows, err);
}
