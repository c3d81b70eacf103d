/* The one header of a module: a C file with parts of jobs. docs/jobs.md is the guide.
 *
 * A module links with nothing. If one of these calls fails, so does the job, whatever the part then
 * returns. Values that come in are valid until the part's function returns, unless it says
 * otherwise here; values that go out are copied. */
#ifndef ROWMILL_MODULE_H
#define ROWMILL_MODULE_H

#include <rowmill/task.h>

#define ROWMILL_INLINE static inline __attribute__((always_inline))
#define ROWMILL_USUALLY(condition) __builtin_expect(!!(condition), 1)

#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define ROWMILL_READS_AHEAD 0
#endif
#endif
#ifndef ROWMILL_READS_AHEAD
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define ROWMILL_READS_AHEAD 1
#else
#define ROWMILL_READS_AHEAD 0
#endif
#endif

/* Whether `size` bytes can be read from a text that is not empty, even past its end. That is
 * harmless within a page, and quicker than being exact. The compiler is made to forget where the
 * text ends. */
ROWMILL_INLINE bool rowmill_may_read(const char **text, size_t size)
{
    __asm__("" : "+r"(*text));
    return ROWMILL_READS_AHEAD && (uintptr_t)*text % 4096 <= 4096 - size;
}

/* Values beyond those of value.h. The lists last until the end of the block that they are in. */

#define ROWMILL_ITEMS(...)                \
    (const rowmill_value[]){__VA_ARGS__}, \
        sizeof((const rowmill_value[]){__VA_ARGS__}) / sizeof(rowmill_value)
#define rowmill_entity(...) ((rowmill_key){ROWMILL_ITEMS(__VA_ARGS__)})
#define rowmill_record(...) rowmill_list(ROWMILL_ITEMS(__VA_ARGS__))

static inline rowmill_value rowmill_null(void)
{
    return rowmill_text(ROWMILL_NULL, NULL, 0);
}

static inline rowmill_value rowmill_boolean(bool truth)
{
    return (rowmill_value){.type = ROWMILL_BOOLEAN, .integer = truth};
}

static inline rowmill_value rowmill_int(int32_t integer)
{
    return (rowmill_value){.type = ROWMILL_INT, .integer = integer};
}

static inline rowmill_value rowmill_string_of(rowmill_bytes text)
{
    return rowmill_text(ROWMILL_STRING, text.data, text.size);
}

static inline rowmill_value rowmill_list(const rowmill_value *items, size_t count)
{
    return (rowmill_value){.type = ROWMILL_LIST, .list = {items, count}};
}

/* The value of that name in a ROWMILL_OBJECT, or a null. */
static inline rowmill_value rowmill_member(rowmill_value object, const char *name)
{
    const size_t size = strlen(name);

    for (size_t i = 0; object.type == ROWMILL_OBJECT && i + 1 < object.list.count; i += 2)
        if (object.list.items[i].text.size == size &&
            memcmp(object.list.items[i].text.data, name, size) == 0)
            return object.list.items[i + 1];
    return rowmill_null();
}

/* The task. */

/* Fails the job with a message, as printf makes it, and gives the status to return. */
#define rowmill_fail(task, ...) (((task)->host->fail)((task), __VA_ARGS__))

/* Zeroed memory, or NULL. That of `setup` lasts until after `cleanup`, and that of `run` until it
 * returns. */
static inline void *rowmill_alloc(rowmill_task *task, size_t size)
{
    return task->host->alloc(task, size);
}

/* Copies what a value points to into such memory, so that it outlasts the next cell or value. */
static inline rowmill_value rowmill_keep(rowmill_task *task, rowmill_value value)
{
    if (value.type < ROWMILL_STRING || value.text.size == 0)
        return value;
    if (value.type < ROWMILL_LIST) {
        char *text = rowmill_alloc(task, value.text.size);
        return text ? rowmill_text(value.type, memcpy(text, value.text.data, value.text.size),
                                   value.text.size)
                    : rowmill_null();
    }
    rowmill_value *items = rowmill_alloc(task, value.list.count * sizeof *items);
    for (size_t i = 0; items && i < value.list.count; i++)
        items[i] = rowmill_keep(task, value.list.items[i]);
    value.list.items = items;
    return items ? value : rowmill_null();
}

static inline rowmill_status rowmill_count(rowmill_task *task, const char *counter, int64_t amount)
{
    return task->host->count(task, counter, amount);
}

/* Changes a value's type: between numbers where nothing is lost, from and to strings, and anything
 * to ROWMILL_JSON. To ROWMILL_LIST or ROWMILL_OBJECT it parses JSON, whichever of them that holds.
 * False for a null, and if it cannot be done, which fails the job with `name` in the message. */
static inline bool rowmill_convert(rowmill_task *task, const char *name, rowmill_value *value,
                                   rowmill_type type)
{
    return task->host->convert(task, name, value, type);
}

/* For `configure`: where to open a local file or folder that the part reads by itself. On Spark
 * that is a copy. The text lasts as long as the job; without memory it is NULL, and the job
 * fails. */
static inline const char *rowmill_file(rowmill_task *task, const char *path)
{
    return task->host->file(task, path);
}

/* Settings, from -Dkey=value or PROPERTIES. A text lasts as long as the job. */

static inline const char *rowmill_setting(rowmill_task *task, const char *key, const char *fallback)
{
    const char *text = task->host->setting(task, key);
    return text ? text : fallback;
}

/* Without one, the job fails, and this gives "". */
static inline const char *rowmill_required_setting(rowmill_task *task, const char *key)
{
    const char *text = task->host->setting(task, key);

    if (!text)
        rowmill_fail(task, "it needs the setting -D%s=VALUE", key);
    return text ? text : "";
}

static inline rowmill_value rowmill_setting_like(rowmill_task *task, const char *key,
                                                 rowmill_value fallback)
{
    const char *text = task->host->setting(task, key);
    rowmill_value value = text ? rowmill_string(text) : fallback;

    return rowmill_convert(task, key, &value, fallback.type) ? value : fallback;
}

static inline int64_t rowmill_setting_long(rowmill_task *task, const char *key, int64_t fallback)
{
    return rowmill_setting_like(task, key, rowmill_long(fallback)).integer;
}

static inline double rowmill_setting_double(rowmill_task *task, const char *key, double fallback)
{
    return rowmill_setting_like(task, key, rowmill_double(fallback)).real;
}

static inline bool rowmill_setting_boolean(rowmill_task *task, const char *key, bool fallback)
{
    return rowmill_setting_like(task, key, rowmill_boolean(fallback)).integer;
}

/* Reading a row. */

/* Compilers keep a value in registers only if it is never copied whole, so these functions move any
 * value as the two words of a text. */
#define ROWMILL_COPY(value) rowmill_text((value).type, (value).text.data, (value).text.size)

ROWMILL_INLINE rowmill_value rowmill_vector_value(const rowmill_vector *vector, uint32_t row)
{
    const rowmill_type type = vector->states && vector->states[row] ? ROWMILL_NULL : vector->type;
    const char *data = NULL;
    size_t size = 0;

    if (type >= ROWMILL_STRING) {
        const uint32_t entry = vector->codes ? vector->codes[row] : row;
        data = vector->text + vector->begins[entry];
        size = vector->ends[entry] - vector->begins[entry];
    } else if (type != ROWMILL_NULL) {
        memcpy(&data, &vector->integers[row], sizeof data);
    }
    return rowmill_text(type, data, size);
}

/* For `run_batch`: moves to the next row to visit, or at first to the first. It may pass over
 * some, so index vectors by `task->row`. */
ROWMILL_INLINE bool rowmill_next_row(rowmill_task *task)
{
    if (task->next == task->end)
        return false;
    task->row = task->visits ? task->visits[task->next] : task->next;
    task->next++;
    return true;
}

/* As `family:qualifier`, or as the request has it. There are `task->width` inputs. */
static inline const char *rowmill_input_name(rowmill_task *task, uint32_t input)
{
    return task->host->input_name(task, input);
}

/* An input's newest value, or a null. A structure comes as JSON, and a family as a null. */
ROWMILL_INLINE rowmill_value rowmill_get(rowmill_task *task, uint32_t input)
{
    static const rowmill_vector nothing;

    if (!ROWMILL_USUALLY(input < task->width))
        rowmill_fail(task, "there is no input %u to read here", input);
    return rowmill_vector_value(input < task->width ? &task->columns[input] : &nothing, task->row);
}

/* The same, through rowmill_convert. */
ROWMILL_INLINE bool rowmill_get_as(rowmill_task *task, uint32_t input, rowmill_type type,
                                   rowmill_value *value)
{
    const rowmill_value found = rowmill_get(task, input);
    rowmill_type result = found.type;
    const char *data = found.text.data;
    size_t size = found.text.size;

    if (!ROWMILL_USUALLY(result == type || result == ROWMILL_NULL)) {
        rowmill_value other = rowmill_text(result, data, size);
        const bool converted = rowmill_convert(task, rowmill_input_name(task, input), &other, type);
        result = converted ? other.type : ROWMILL_NULL;
        data = converted ? other.text.data : NULL;
        size = converted ? other.text.size : 0;
    }
    value->type = result;
    value->text.data = data;
    value->text.size = size;
    return result != ROWMILL_NULL;
}

ROWMILL_INLINE bool rowmill_get_text(rowmill_task *task, uint32_t input, rowmill_bytes *text)
{
    rowmill_value value;
    const bool found = rowmill_get_as(task, input, ROWMILL_STRING, &value);

    text->data = value.text.data;
    text->size = value.text.size;
    return found;
}

ROWMILL_INLINE bool rowmill_get_long(rowmill_task *task, uint32_t input, int64_t *integer)
{
    rowmill_value value;
    const bool found = rowmill_get_as(task, input, ROWMILL_LONG, &value);

    *integer = value.integer;
    return found;
}

ROWMILL_INLINE bool rowmill_get_double(rowmill_task *task, uint32_t input, double *real)
{
    rowmill_value value;
    const bool found = rowmill_get_as(task, input, ROWMILL_DOUBLE, &value);

    *real = value.real;
    return found;
}

/* The row's key. A hashed one is its hash, in hexadecimal, which names the same row in a write.
 * A record of a file has none. */
static inline rowmill_key rowmill_entity_of_row(rowmill_task *task)
{
    return task->host->row_key(task);
}

/* The key and all that was requested, as a ROWMILL_OBJECT like a line of `rowmill scan`. */
static inline rowmill_value rowmill_whole_row(rowmill_task *task)
{
    return task->host->whole_row(task);
}

/* Turns to the cells of one of a table's inputs: by column and qualifier, then newest first. */
static inline rowmill_status rowmill_select(rowmill_task *task, uint32_t input)
{
    return task->host->select(task, input);
}

/* The cell is valid until the next one. */
static inline bool rowmill_next_cell(rowmill_task *task, rowmill_cell *cell)
{
    return task->host->next_cell(task, cell);
}

/* Reading the values of `task->key`. Without a combiner they come in the order of the input. A
 * structure comes as a ROWMILL_LIST, a map as a ROWMILL_OBJECT. Each is valid until the next. */
ROWMILL_INLINE bool rowmill_next_value(rowmill_task *task, rowmill_value *value)
{
    if (ROWMILL_USUALLY(task->next < task->end && task->width == 0)) {
        const rowmill_value next = rowmill_vector_value(task->columns, task->next++);
        *value = ROWMILL_COPY(next);
        return true;
    }
    rowmill_value other = rowmill_null();
    const bool found = task->asks_host && task->host->next_value(task, &other);
    *value = ROWMILL_COPY(other);
    return found;
}

/* Output. A value may be of any type that the schema holds exactly; a structure may be a list, an
 * object, JSON or Avro. */

ROWMILL_INLINE bool rowmill_outlet_takes(const rowmill_outlet *outlet, rowmill_value value)
{
    return (int)value.type == outlet->type &&
           (value.type < ROWMILL_STRING ||
            value.text.size <= (size_t)(outlet->text_room - outlet->text_size));
}

ROWMILL_INLINE void rowmill_outlet_add(rowmill_outlet *outlet, uint32_t at, rowmill_value value)
{
    if (value.type < ROWMILL_STRING) {
        outlet->words[at] = value.integer;
        return;
    }
    char *to = outlet->text + outlet->text_size;
    outlet->ends[at] = outlet->text_size += (uint32_t)value.text.size;
    const char *from = value.text.data;
    if (value.text.size - 1 < 16 && rowmill_may_read(&from, 16))
        memcpy(to, from, 16);
    else if (value.text.size)
        memcpy(to, value.text.data, value.text.size);
}

/* For gatherers, mappers, combiners and reducers. */
ROWMILL_INLINE rowmill_status rowmill_emit(rowmill_task *task, rowmill_value key,
                                           rowmill_value value)
{
    const uint32_t at = task->count;

    if (ROWMILL_USUALLY(at < task->pair_room && rowmill_outlet_takes(&task->keys, key) &&
                        rowmill_outlet_takes(&task->values, value))) {
        task->count = at + 1;
        task->origins[at] = task->row;
        rowmill_outlet_add(&task->keys, at, key);
        rowmill_outlet_add(&task->values, at, value);
        return ROWMILL_OK;
    }
    const rowmill_value pair[] = {ROWMILL_COPY(key), ROWMILL_COPY(value)};
    return task->host->emit(task, &pair[0], &pair[1]);
}

/* For producers: two forms for an output column, and two for a map family. */
ROWMILL_INLINE rowmill_status rowmill_put(rowmill_task *task, rowmill_value value)
{
    const uint32_t at = task->count;

    if (ROWMILL_USUALLY(at < task->put_room && rowmill_outlet_takes(&task->values, value))) {
        task->count = at + 1;
        task->origins[at] = task->row;
        rowmill_outlet_add(&task->values, at, value);
        return ROWMILL_OK;
    }
    const rowmill_value other = ROWMILL_COPY(value);
    return task->host->put(task, NULL, NULL, &other);
}

static inline rowmill_status rowmill_put_at(rowmill_task *task, int64_t timestamp,
                                            rowmill_value value)
{
    return task->host->put(task, NULL, &timestamp, &value);
}

static inline rowmill_status rowmill_put_qualified(rowmill_task *task, rowmill_bytes qualifier,
                                                   rowmill_value value)
{
    return task->host->put(task, &qualifier, NULL, &value);
}

static inline rowmill_status rowmill_put_qualified_at(rowmill_task *task, rowmill_bytes qualifier,
                                                      int64_t timestamp, rowmill_value value)
{
    return task->host->put(task, &qualifier, &timestamp, &value);
}

/* For a producer's `run_batch`: rowmill_put for each row that has a value. The vector is as long
 * as the batch's. */
static inline rowmill_status rowmill_put_column(rowmill_task *task, const rowmill_vector *values)
{
    return task->host->put_column(task, values);
}

/* For importers, pivoters and table reducers: a put or a delete of write.h, other than
 * ROWMILL_DELETE_LATEST. A job's deletes hide what the table held, never the job's own puts. */
static inline rowmill_status rowmill_write_cell(rowmill_task *task, const rowmill_write *write)
{
    return task->host->write(task, write);
}

static inline rowmill_status rowmill_put_cell(rowmill_task *task, rowmill_key key,
                                              const char *column, rowmill_value value)
{
    return rowmill_write_cell(
        task, &(rowmill_write){.kind = ROWMILL_PUT, .key = key, .column = column, .value = value});
}

static inline rowmill_status rowmill_put_cell_at(rowmill_task *task, rowmill_key key,
                                                 const char *column, int64_t timestamp,
                                                 rowmill_value value)
{
    return rowmill_write_cell(task, &(rowmill_write){.kind = ROWMILL_PUT_AT,
                                                     .key = key,
                                                     .column = column,
                                                     .value = value,
                                                     .timestamp = timestamp});
}

/* A column, a family, or with NULL the row. */
static inline rowmill_status rowmill_delete_cells(rowmill_task *task, rowmill_key key,
                                                  const char *column)
{
    return rowmill_write_cell(
        task, &(rowmill_write){.kind = ROWMILL_DELETE, .key = key, .column = column});
}

#include <rowmill/importer.h>
#include <rowmill/lookup.h>
#include <rowmill/stock.h>
#include <rowmill/triples.h>
#include <rowmill/web.h>
#include <rowmill/words.h>

#endif
