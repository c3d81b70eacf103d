#include "formats/convert.h"

#include "base/number.h"
#include "formats/number_batch.h"

RM_INLINE bool parse_exact(rowmill_bytes text, rm_type type, char point, uint64_t *word)
{
    bool fits = false, truth = false;
    int64_t integer = 0;
    double real = 0;

    if (type == RM_TYPE_LONG)
        fits = rm_parse_long_exact(text, &integer);
    else if (type == RM_TYPE_DOUBLE)
        fits = rm_parse_double_exact(text, point, &real);
    else if (type == RM_TYPE_BOOLEAN)
        fits = rm_parse_boolean(text, &truth);
    *word = type == RM_TYPE_DOUBLE ? rm_load64(&real) : (uint64_t)integer | truth;
    return fits;
}

rm_type_set rm_infer(const rm_vector *texts, rm_text_style style, rm_type_set set,
                     uint32_t *culprit)
{
    uint64_t word;

    for (uint32_t row = 0; row < texts->count && set != 1U << RM_TYPE_STRING; row++) {
        const rowmill_bytes text = rm_vector_entry(texts, row);
        if (rm_vector_state(texts, row) != RM_PRESENT || (text.size == 0 && style.empty_is_null))
            continue;
        rm_type_set fitting = 1U << RM_TYPE_STRING;
        if (text.size && set & 1U << RM_TYPE_BOOLEAN &&
            parse_exact(text, RM_TYPE_BOOLEAN, 0, &word))
            fitting |= 1U << RM_TYPE_BOOLEAN;
        if (text.size && set & 1U << RM_TYPE_LONG && parse_exact(text, RM_TYPE_LONG, 0, &word))
            fitting |= 1U << RM_TYPE_LONG;
        if (text.size && set & 1U << RM_TYPE_DOUBLE &&
            parse_exact(text, RM_TYPE_DOUBLE, style.point, &word))
            fitting |= 1U << RM_TYPE_DOUBLE;
        set &= fitting;
        *culprit = row;
    }
    return set;
}

/* Gives `out` the states of `texts`, with null for an empty string too. */
static rowmill_status null_if_empty(const rm_vector *texts, rm_arena *arena, rm_vector *out,
                                    rowmill_error *err)
{

    out->states = texts->states;
    if (rm_vector_lengths(texts).shortest)
        return ROWMILL_OK;
    RM_TRY(rm_vector_own_states(out, arena, err));
    for (uint32_t row = 0; row < texts->count; row++)
        if (texts->ends[row] == texts->begins[row] && out->states[row] == RM_PRESENT)
            out->states[row] = RM_NULL;
    return ROWMILL_OK;
}

/* Returns the first row from `first` on that has a value but does not fit, or the count. */
RM_INLINE uint32_t parse_rows(const rm_vector *texts, uint32_t first, rm_type type, char point,
                              const rm_vector *out)
{
    const rm_vector from = *texts;
    const uint8_t *states = out->states;
    uint64_t *words = out->words;

    for (uint32_t row = first, next_batch = first + (first > 0) * RM_NUMBER_BATCH; row < from.count;
         row++) {
        while (row == next_batch) {
            const uint32_t count = RM_MIN(from.count - row, (uint32_t)RM_NUMBER_BATCH);
            const bool read = rm_parse_number_batch(texts, states, row, count, type, point, words);
            /* Where one batch has an unusual spelling, the next ones are likely to. */
            next_batch += read ? count : 8 * RM_NUMBER_BATCH;
            if (read && (row += count) == from.count)
                return row;
        }
        if (states && states[row] != RM_PRESENT)
            words[row] = 0;
        else if (RM_UNLIKELY(from.ends[row] == from.begins[row] ||
                             !parse_exact(rm_vector_entry(&from, row), type, point, &words[row])))
            return row;
    }
    return from.count;
}

/* Each type gets a loop of its own. */
static uint32_t parse_until_misfit(const rm_vector *texts, uint32_t first, rm_type type, char point,
                                   const rm_vector *out)
{
    if (type == RM_TYPE_LONG)
        return parse_rows(texts, first, RM_TYPE_LONG, point, out);
    if (type == RM_TYPE_DOUBLE)
        return parse_rows(texts, first, RM_TYPE_DOUBLE, point, out);
    return parse_rows(texts, first, type, point, out);
}

rowmill_status rm_convert_inferred(const rm_vector *texts, rm_type type, rm_text_style style,
                                   rm_arena *arena, rm_vector *out, bool *fits, rowmill_error *err)
{
    *out = *texts;
    *fits = true;
    if (type == RM_TYPE_STRING)
        return ROWMILL_OK;
    RM_TRY(rm_vector_new(type, texts->count, arena, out, err));
    out->states = texts->states;
    if (style.empty_is_null)
        RM_TRY(null_if_empty(texts, arena, out, err));
    *fits = parse_until_misfit(texts, 0, type, style.point, out) == texts->count;
    return ROWMILL_OK;
}

rowmill_status rm_condemn(rm_verdicts *verdicts, uint32_t row, const char *reason, rm_arena *arena,
                          rowmill_error *err)
{
    RM_NEED(reason);
    if (!verdicts->reasons)
        RM_NEW_ZERO(verdicts->reasons, arena, verdicts->rows);
    if (!verdicts->reasons[row])
        verdicts->reasons[row] = reason;
    return ROWMILL_OK;
}

static rowmill_status condemn_value(rm_verdicts *verdicts, uint32_t row, const char *name,
                                    rowmill_bytes text, const char *fault, const char *more,
                                    rm_arena *arena, rowmill_error *err)
{
    if (verdicts->reasons && verdicts->reasons[row])
        return ROWMILL_OK;
    return rm_condemn(verdicts, row,
                      rm_arena_printf(arena, "\"%s\" in field \"%s\" %s%s",
                                      rm_excerpt_of(text).text, rm_excerpt_of(rm_text(name)).text,
                                      fault, more),
                      arena, err);
}

static bool parse_declared(rowmill_bytes text, rm_type type, char point, rm_value *value)
{
    if (!rm_type_is_integer(type))
        return rm_value_parse(text, type, point, value);
    return rm_parse_whole(text, point, &value->integer) &&
           (type == RM_TYPE_LONG || value->integer == (int32_t)value->integer);
}

rowmill_status rm_convert_declared(const rm_vector *texts, const char *name, rm_type type,
                                   rm_text_style style, rm_arena *arena, rm_vector *out,
                                   rm_verdicts *verdicts, rowmill_error *err)
{
    *out = *texts;
    out->type = type;
    if (rm_type_is_text(type))
        return ROWMILL_OK;
    RM_TRY(rm_vector_new(type, texts->count, arena, out, err));
    RM_TRY(null_if_empty(texts, arena, out, err));
    /* The exact parsers are the quick way for the usual spellings. */
    for (uint32_t row = 0;
         (row = parse_until_misfit(texts, row, type, style.point, out)) < texts->count; row++) {
        const rowmill_bytes text = rm_vector_entry(texts, row);
        rm_value value;
        const bool fits = parse_declared(text, type, style.point, &value);

        out->integers[row] = fits ? value.integer : 0;
        if (!fits)
            RM_TRY(condemn_value(verdicts, row, name, text,
                                 type == RM_TYPE_INT ? "is not an " : "is not a ",
                                 rm_type_name(type), arena, err));
    }
    return ROWMILL_OK;
}

rowmill_status rm_convert_times(const rm_vector *texts, const char *name,
                                const rm_time_style *style, rm_arena *arena, rm_vector *out,
                                rm_verdicts *verdicts, rowmill_error *err)
{
    const bool plain =
        !style->format && (style->unit == RM_TIME_UNSTATED || style->unit == RM_TIME_MILLISECONDS);
    const rm_vector from = *texts;

    RM_TRY(rm_vector_new(RM_TYPE_LONG, from.count, arena, out, err));
    RM_TRY(null_if_empty(texts, arena, out, err));
    int64_t *times = out->integers;
    const uint32_t numbers = plain ? parse_until_misfit(texts, 0, RM_TYPE_LONG, '.', out) : 0;
    for (uint32_t row = 0; row < from.count; row++) {
        if (RM_LIKELY(row < numbers && rm_plainly_milliseconds(times[row])))
            continue;
        const rowmill_bytes text = rm_vector_entry(&from, row);
        const char *fault = text.size ? rm_parse_time(text, style, &times[row]) : NULL;
        if (fault || !text.size)
            times[row] = 0;
        if (fault)
            RM_TRY(condemn_value(verdicts, row, name, text, fault, "", arena, err));
    }
    return ROWMILL_OK;
}
