#include "api/filter.h"

#include "base/hash.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define DEEPEST 64

static rowmill_status copy_value(const rowmill_value *given, rm_arena *arena, rm_value *out,
                                 rowmill_error *err)
{
    rm_offer_form form;
    rm_buffer compact = {0};
    rm_json *json;

    RM_TRY(rm_private_value(given, out, &form, err));
    /* JSON is compared as the text that a reader gives. */
    if (form == RM_OFFER_JSON) {
        RM_TRY(rm_json_parse(out->text, false, arena, &json, NULL, err));
        rm_put_json_tree(&compact, json, 0);
        out->text = rm_buffer_bytes(&compact);
    }
    const bool copied = !rm_type_is_text(out->type) ||
                        ((out->text.data = rm_arena_copy(arena, out->text)) && !compact.failed);
    out->type = form == RM_OFFER_VALUE ? out->type : RM_TYPE_AVRO;
    rm_buffer_free(&compact);
    return copied ? ROWMILL_OK : rm_no_memory(err);
}

static rowmill_status copy_bound(const char *given, rm_arena *arena, rowmill_bytes *out,
                                 rowmill_error *err)
{
    if (given) {
        *out = rm_text(given);
        RM_NEED(out->data = rm_arena_copy(arena, *out));
    }
    return ROWMILL_OK;
}

static rowmill_status compile_regex(rm_filter *filter, rowmill_error *err)
{
    PCRE2_UCHAR reason[200];
    size_t offset;
    int code;

    filter->regex = pcre2_compile((PCRE2_SPTR)filter->text, PCRE2_ZERO_TERMINATED,
                                  PCRE2_UTF | PCRE2_ANCHORED, &code, &offset, NULL);
    if (!filter->regex) {
        pcre2_get_error_message(code, reason, sizeof reason);
        return rm_fail(err, ROWMILL_INVALID, "cannot read the regex \"%s\": %s, at offset %zu",
                       rm_excerpt_of(rm_text(filter->text)).text, (const char *)reason, offset);
    }
    pcre2_jit_compile(filter->regex, PCRE2_JIT_COMPLETE);
    RM_NEED(filter->match = pcre2_match_data_create(1, NULL));
    return ROWMILL_OK;
}

static rowmill_status check_filter(const rowmill_filter *given, bool of_rows, unsigned depth,
                                   rowmill_error *err)
{
    const rowmill_filter_kind kind = given->kind;

    if (depth == DEEPEST)
        return rm_fail(err, ROWMILL_UNSUPPORTED, "filters nest more than %d deep", DEEPEST);
    if ((unsigned)kind > ROWMILL_FILTER_SAMPLE ||
        (kind > ROWMILL_FILTER_STRIP_VALUES && of_rows != (kind >= ROWMILL_FILTER_HAS_DATA)))
        return rm_fail(err, ROWMILL_INVALID, "%d is not a kind of filter for %s", (int)kind,
                       of_rows ? "rows" : "columns");
    if (kind <= ROWMILL_FILTER_OR && given->operand_count == 0)
        return rm_fail(err, ROWMILL_INVALID, "an AND or OR filter needs operands");
    if (!given->text && (kind == ROWMILL_FILTER_QUALIFIER_REGEX ||
                         kind == ROWMILL_FILTER_HAS_DATA || kind == ROWMILL_FILTER_VALUE_EQUALS))
        return rm_fail(err, ROWMILL_INVALID, "this kind of filter needs its `text`");
    if (kind == ROWMILL_FILTER_SAMPLE && !(given->chance >= 0 && given->chance <= 1))
        return rm_fail(err, ROWMILL_INVALID, "a sample's chance is from 0 to 1");
    return ROWMILL_OK;
}

static rowmill_status copy_filter(const rowmill_filter *given, bool of_rows, unsigned depth,
                                  rm_arena *arena, rm_filter *out, rowmill_error *err)
{
    const rowmill_key values =
        given->kind == ROWMILL_FILTER_KEY_EQUALS
            ? given->key
            : (rowmill_key){&given->value, given->kind == ROWMILL_FILTER_VALUE_EQUALS};

    RM_TRY(check_filter(given, of_rows, depth, err));
    *out = (rm_filter){.kind = given->kind,
                       .low_is_open = given->low_is_open,
                       .high_is_open = given->high_is_open,
                       .seed = given->seed};
    if (given->kind == ROWMILL_FILTER_SAMPLE)
        out->threshold = (uint64_t)(given->chance * 0x1p53);
    if (given->text)
        RM_NEED(out->text = rm_arena_copy(arena, rm_text(given->text)));
    RM_TRY(copy_bound(given->low, arena, &out->low, err));
    RM_TRY(copy_bound(given->high, arena, &out->high, err));
    RM_NEW(out->values, arena, values.count);
    for (; out->value_count < values.count; out->value_count++)
        RM_TRY(copy_value(&values.components[out->value_count], arena,
                          &out->values[out->value_count], err));
    if (out->text && given->kind == ROWMILL_FILTER_QUALIFIER_REGEX)
        return compile_regex(out, err);
    if (given->kind > ROWMILL_FILTER_OR)
        return ROWMILL_OK;
    RM_NEW_ZERO(out->operands, arena, given->operand_count);
    out->count = given->operand_count;
    for (size_t i = 0; i < out->count; i++)
        RM_TRY(copy_filter(&given->operands[i], of_rows, depth + 1, arena, &out->operands[i], err));
    return ROWMILL_OK;
}

rowmill_status rm_filter_copy(const rowmill_filter *given, bool of_rows, rm_arena *arena,
                              rm_filter **out, rowmill_error *err)
{
    *out = NULL;
    if (!given)
        return ROWMILL_OK;
    RM_NEW_ZERO(*out, arena, 1);
    return copy_filter(given, of_rows, 0, arena, *out, err);
}

void rm_filter_release(rm_filter *filter)
{
    if (!filter)
        return;
    for (size_t i = 0; i < filter->count; i++)
        rm_filter_release(&filter->operands[i]);
    pcre2_match_data_free(filter->match);
    pcre2_code_free(filter->regex);
}

bool rm_filter_strips(const rm_filter *filter)
{
    for (size_t i = 0; filter && i < filter->count; i++)
        if (rm_filter_strips(&filter->operands[i]))
            return true;
    return filter && filter->kind == ROWMILL_FILTER_STRIP_VALUES;
}

bool rm_filter_wants_first_only(const rm_filter *filter)
{
    for (size_t i = 0; filter && filter->kind == ROWMILL_FILTER_AND && i < filter->count; i++)
        if (rm_filter_wants_first_only(&filter->operands[i]))
            return true;
    return filter && filter->kind == ROWMILL_FILTER_FIRST_CELL;
}

rowmill_status rm_filter_admits_cell(const rm_filter *filter, rowmill_bytes qualifier,
                                     bool is_first, bool *admits, rowmill_error *err)
{
    *admits = !filter || filter->kind != ROWMILL_FILTER_OR;
    if (!filter)
        return ROWMILL_OK;
    for (size_t i = 0; i < filter->count && *admits == (filter->kind == ROWMILL_FILTER_AND); i++)
        RM_TRY(rm_filter_admits_cell(&filter->operands[i], qualifier, is_first, admits, err));
    if (filter->kind == ROWMILL_FILTER_FIRST_CELL)
        *admits = is_first;
    if (filter->kind == ROWMILL_FILTER_QUALIFIER_RANGE)
        *admits =
            (!filter->low.data || rm_compare(qualifier, filter->low) >= filter->low_is_open) &&
            (!filter->high.data || rm_compare(filter->high, qualifier) >= filter->high_is_open);
    if (filter->kind != ROWMILL_FILTER_QUALIFIER_REGEX)
        return ROWMILL_OK;
    const int result = pcre2_match(filter->regex, (PCRE2_SPTR)qualifier.data, qualifier.size, 0, 0,
                                   filter->match, NULL);
    *admits = result >= 0;
    return result >= PCRE2_ERROR_NOMATCH
               ? ROWMILL_OK
               : rm_fail(err, ROWMILL_BAD_DATA, "the regex takes too much backtracking on \"%s\"",
                         rm_excerpt_of(qualifier).text);
}

static bool are_comparable(rm_type a, rm_type b)
{
    const bool numbers =
        a >= RM_TYPE_INT && a <= RM_TYPE_DOUBLE && b >= RM_TYPE_INT && b <= RM_TYPE_DOUBLE;

    return numbers || a == b || a == RM_TYPE_NULL || b == RM_TYPE_NULL ||
           (a == RM_TYPE_BYTES && b == RM_TYPE_STRING);
}

static rowmill_status check_key(const rm_filter *filter, const rm_layout *layout,
                                rowmill_error *err)
{
    if (rm_layout_hides_keys(layout))
        return rm_fail(
            err, ROWMILL_INVALID,
            "the table stores only hashes of its keys, so their components cannot be filtered");
    for (size_t p = 0; p < filter->value_count; p++)
        if (p >= layout->key.count ||
            !are_comparable(layout->key.parts[p].type, filter->values[p].type))
            return rm_fail(err, ROWMILL_INVALID,
                           "component %zu of the filter's key does not fit the table's", p + 1);
    return ROWMILL_OK;
}

rowmill_status rm_filter_bind(rm_filter *filter, const rm_layout *layout, rm_arena *arena,
                              rm_selection **selections, uint32_t *count, rowmill_error *err)
{
    rm_selection *own = NULL;
    rm_type type;

    if (!filter)
        return ROWMILL_OK;
    for (size_t i = 0; i < filter->count; i++)
        RM_TRY(rm_filter_bind(&filter->operands[i], layout, arena, selections, count, err));
    if (filter->kind == ROWMILL_FILTER_KEY_EQUALS)
        return check_key(filter, layout, err);
    filter->first_selection = *count;
    filter->selection_count = 0;
    if (filter->kind == ROWMILL_FILTER_HAS_DATA) {
        RM_TRY(rm_select(layout, filter->text, arena, &own, &filter->selection_count, err));
    } else if (filter->kind == ROWMILL_FILTER_VALUE_EQUALS) {
        RM_NEW(own, arena, filter->selection_count = 1);
        RM_TRY(rm_find_column(layout, filter->text, own, err));
        RM_TRY(rm_decoded_type(layout, own->column, &type, err));
        if (!are_comparable(type, filter->values->type))
            return rm_fail(
                err, ROWMILL_INVALID,
                "the filter's value cannot be compared with column \"%s\", which gives %s",
                filter->text, type == RM_TYPE_AVRO ? "structures" : rm_type_name(type));
    }
    for (uint32_t s = 0; s < filter->selection_count; s++)
        RM_PUSH(*selections, *count, arena, own[s]);
    return ROWMILL_OK;
}

rowmill_status rm_filter_admits_row(const rm_filter *filter, rm_rows_reader *rows,
                                    rowmill_bytes entity, const rm_vector *key, bool *admits,
                                    rowmill_error *err)
{
    rm_cell cell = {0};
    bool found = false;

    *admits = !filter || filter->kind != ROWMILL_FILTER_OR;
    if (!filter)
        return ROWMILL_OK;
    for (size_t i = 0; i < filter->count && *admits == (filter->kind == ROWMILL_FILTER_AND); i++)
        RM_TRY(rm_filter_admits_row(&filter->operands[i], rows, entity, key, admits, err));
    for (uint32_t s = 0; s < filter->selection_count && !found; s++) {
        RM_TRY(rm_rows_column(rows, filter->first_selection + s, err));
        RM_TRY(rm_rows_cell(rows, &cell, &found, err));
    }
    if (filter->kind == ROWMILL_FILTER_HAS_DATA)
        *admits = found;
    else if (filter->kind == ROWMILL_FILTER_VALUE_EQUALS)
        *admits = rm_value_compare(&cell.value, filter->values) == 0;
    else if (filter->kind == ROWMILL_FILTER_SAMPLE)
        *admits = rm_checksum(rm_bytes(
                      (const char *)(uint64_t[]){rm_checksum(entity), filter->seed}, 16)) >>
                  11 < filter->threshold;
    for (size_t p = 0; filter->kind == ROWMILL_FILTER_KEY_EQUALS && p < filter->value_count; p++) {
        const rm_value component = rm_vector_value(&key[p], 0);
        *admits &= filter->values[p].type == RM_TYPE_NULL ||
                   rm_value_compare(&component, &filter->values[p]) == 0;
    }
    return ROWMILL_OK;
}
