/* The sum reducers and the identity reducer. */
#include <rowmill/module.h>

#include <math.h>

const rowmill_part rm_identity_reducer = {
    .kind = ROWMILL_REDUCER, .pure = true, .run = rowmill_pass_values};

typedef struct total {
    __int128 whole;
    double real, lost; /* the second is what rounding took from the first */
    bool has_real, has_text;
} total;

static void add_real(total *sum, double real)
{
    const double next = sum->real + real;

    if (isfinite(next))
        sum->lost +=
            fabs(sum->real) >= fabs(real) ? sum->real - next + real : real - next + sum->real;
    sum->real = next;
    sum->has_real = true;
}

static bool is_whole(rowmill_value value)
{
    for (size_t at = 0; value.type >= ROWMILL_STRING && at < value.text.size; at++)
        if (value.text.data[at] == '.' || (value.text.data[at] | 0x20) == 'e')
            return false;
    return value.type != ROWMILL_FLOAT && value.type != ROWMILL_DOUBLE;
}

static void add(rowmill_task *task, total *sum, rowmill_value value)
{
    if (value.type == ROWMILL_NULL ||
        (value.type == ROWMILL_JSON && value.text.size == 4 && !memcmp(value.text.data, "null", 4)))
        return;
    sum->has_text |= value.type == ROWMILL_STRING;
    if (value.type == ROWMILL_JSON && value.text.data[0] != '"')
        value.type = ROWMILL_STRING;
    if (value.type > ROWMILL_JSON)
        rowmill_fail(task, "a structure cannot be added");
    else if (!is_whole(value) && rowmill_convert(task, "a value", &value, ROWMILL_DOUBLE))
        add_real(sum, value.real);
    else if (value.type == ROWMILL_LONG || rowmill_convert(task, "a value", &value, ROWMILL_LONG))
        sum->whole += value.integer;
}

/* The host folds numbers, and leaves one value to a key. Numbers in text, as commands emit them,
 * all come here. The job fails unless the part's schema holds the total. */
static rowmill_status emit_sum(rowmill_task *task)
{
    const rowmill_type *wanted = task->context;
    rowmill_value value;
    total sum = {0};

    while (rowmill_next_value(task, &value))
        add(task, &sum, value);
    if (sum.has_real || *wanted == ROWMILL_DOUBLE) {
        add_real(&sum, (double)sum.whole);
        value = rowmill_double(sum.real + sum.lost);
    } else if (sum.whole == (int64_t)sum.whole) {
        value = rowmill_long((int64_t)sum.whole);
    } else {
        return rowmill_fail(task, "the total does not fit into 64 bits");
    }
    if (sum.has_text && *wanted == ROWMILL_NULL)
        rowmill_convert(task, "the total", &value, ROWMILL_STRING);
    return rowmill_emit(task, task->key, value);
}

#define SUM_AS(schema, type)                                                                       \
    {                                                                                              \
        .kind = ROWMILL_REDUCER, .value_schema = (schema), .pure = true, .fold = ROWMILL_FOLD_SUM, \
        .context = &(const rowmill_type){type}, .run = emit_sum                                    \
    }

const rowmill_part rm_sum_reducer = SUM_AS(NULL, ROWMILL_NULL);
const rowmill_part rm_int_sum_reducer = SUM_AS("int", ROWMILL_INT);
const rowmill_part rm_long_sum_reducer = SUM_AS("long", ROWMILL_LONG);
const rowmill_part rm_double_sum_reducer = SUM_AS("double", ROWMILL_DOUBLE);
