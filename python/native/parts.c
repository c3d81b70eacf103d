/* Python functions as the parts of jobs. A task takes the GIL once for each batch, or each key. */
#include "native.h"

/* Longer strings would lose more by being copied twice than they gain. */
#define LONGEST_CUT_AVERAGE 128
/* Py_TPFLAGS_HAVE_VECTORCALL, which the limited API names only from 3.12 on. */
#define HAS_VECTORCALL (1UL << 11)

typedef struct task_state {
    PyGILState_STATE gil;
    PyThreadState *thread;
} task_state;

/* A key's values, for as long as the reducer's call lasts. */
typedef struct values {
    PyObject_HEAD rowmill_task *task;
} values;

static PyObject *values_type;

static PyObject *next_value(PyObject *object)
{
    rowmill_task *task = ((values *)object)->task;
    rowmill_value value;

    if (!task)
        return PyErr_Format(PyExc_RuntimeError, "a key's values last only until the call returns");
    return rowmill_next_value(task, &value) ? to_python(value) : NULL;
}

bool parts_start(void)
{
    static PyType_Slot slots[] = {
        {Py_tp_iter, PyObject_SelfIter}, {Py_tp_iternext, next_value}, {0}};
    static PyType_Spec spec = {"rowmill.Values", sizeof(values), 0, Py_TPFLAGS_DEFAULT, slots};

    return (values_type = PyType_FromSpec(&spec)) != NULL;
}

/* Spares the thread a new Python state for each call. A combiner's task may change threads. */
static rowmill_status enter_task(rowmill_task *task)
{
    task_state *state = task->state;

    state->gil = PyGILState_Ensure();
    state->thread = PyEval_SaveThread();
    return ROWMILL_OK;
}

static rowmill_status leave_task(rowmill_task *task)
{
    const task_state *state = task->state;

    PyEval_RestoreThread(state->thread);
    PyGILState_Release(state->gil);
    return ROWMILL_OK;
}

static PyObject *place_of(rowmill_task *task, const native_part *self)
{
    if (self->part.kind >= ROWMILL_COMBINER)
        return Py_BuildValue("ssN", self->part.name, "key", to_python(task->key));
    const rowmill_value row = rowmill_whole_row(task);
    const rowmill_key key = rowmill_entity_of_row(task);
    return Py_BuildValue("ssN", self->part.name, key.count ? "row" : "record",
                         to_python(key.count == 0   ? row
                                   : key.count == 1 ? *key.components
                                                    : rowmill_list(key.components, key.count)));
}

/* Keeps the exception, if it is the first, and stops the job. */
static void note_exception(rowmill_task *task, const native_part *self)
{
    PyObject *type, *exception, *traceback;
    native_run *run = self->run;

    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    if (traceback)
        PyException_SetTraceback(exception, traceback);
    if (!run->exception) {
        run->exception = Py_NewRef(exception);
        run->place = place_of(task, self);
        PyErr_Clear();
    }
    stop_run(run);
    Py_XDECREF(type);
    Py_XDECREF(exception);
    Py_XDECREF(traceback);
}

/* `work` gives false after a failure, whether Python's or the host's. */
static rowmill_status with_gil(rowmill_task *task,
                               bool (*work)(rowmill_task *, const native_part *))
{
    const native_part *self = task->context;
    const PyGILState_STATE gil = PyGILState_Ensure();
    const bool is_done = !self->run->is_stopped && work(task, self);
    if (PyErr_Occurred())
        note_exception(task, self);
    PyGILState_Release(gil);
    return is_done                ? ROWMILL_OK
           : self->run->exception ? rowmill_fail(task, "it raised an exception")
                                  : rowmill_fail(task, "it was stopped");
}

/* What is made of an input once for the batch. */
typedef struct input {
    PyObject **entries; /* of a dictionary that holds no structures, as they are met */
    PyObject *text;     /* or all of its strings, if cutting them out is quicker than decoding */
} input;

typedef struct batch {
    rowmill_task *task;
    input *inputs;
    PyObject *arguments;
    bool reuses; /* the tuple: its items are passed on without it, so nothing caches its hash */
} batch;

static bool is_short_ascii(const rowmill_vector *strings)
{
    if (strings->codes || strings->count == 0 || strings->ends != strings->begins + 1)
        return false;
    const size_t first = strings->begins[0], end = strings->begins[strings->count];
    unsigned char all = 0;

    if ((end - first) / strings->count > LONGEST_CUT_AVERAGE)
        return false;
    for (size_t at = first; at < end; at++)
        all |= (unsigned char)strings->text[at];
    return all < 0x80;
}

static bool prepare_input(rowmill_task *task, const rowmill_vector *column, input *out)
{
    if (column->codes && column->type != ROWMILL_JSON && column->entries < task->end)
        return (out->entries = rowmill_alloc(task, column->entries * sizeof(void *))) != NULL;
    if (column->type != ROWMILL_STRING || task->end < column->count / 2 || !is_short_ascii(column))
        return true;
    out->text = PyUnicode_DecodeASCII(column->text + column->begins[0],
                                      column->begins[column->count] - column->begins[0], NULL);
    return out->text != NULL;
}

ROWMILL_INLINE PyObject *argument_of(const batch *self, uint32_t number)
{
    const rowmill_vector *column = &self->task->columns[number];
    const input *made = &self->inputs[number];
    const uint32_t row = self->task->row;

    if (made->text && !(column->states && column->states[row]))
        return PyUnicode_Substring(made->text, column->begins[row] - column->begins[0],
                                   column->ends[row] - column->begins[0]);
    const rowmill_value value = rowmill_vector_value(column, row);
    if (!made->entries || value.type == ROWMILL_NULL)
        return to_python(value);
    PyObject **entry = &made->entries[column->codes[row]];
    return Py_XNewRef(*entry ? *entry : (*entry = to_python(value)));
}

static PyObject *call_for_row(batch *self, const native_part *part)
{
    const uint32_t count = part->style == BY_ROW ? 1 : self->task->width;

    if (!self->reuses || !self->arguments || Py_REFCNT(self->arguments) > 1) {
        Py_XDECREF(self->arguments);
        if (!(self->arguments = PyTuple_New(count)))
            return NULL;
    }
    for (uint32_t i = 0; i < count; i++) {
        PyObject *argument =
            part->style == BY_ROW ? to_python(rowmill_whole_row(self->task)) : argument_of(self, i);
        if (!argument || PyTuple_SetItem(self->arguments, i, argument) < 0)
            return NULL;
    }
    return PyObject_Call(part->function, self->arguments, NULL);
}

static bool put(rowmill_task *task, PyObject *result)
{
    rowmill_value value;
    PyObject *keep;
    const bool is_done = from_python(result, &value, &keep) &&
                         (value.type == ROWMILL_NULL || rowmill_put(task, value) == ROWMILL_OK);

    Py_XDECREF(keep);
    return is_done;
}

/* `retype` raises an exception, on which the job starts again with other types. */
static bool half_of(const native_part *self, int half, PyObject *object, rowmill_value *out,
                    PyObject **keep)
{
    if (!from_python(object, out, keep))
        return false;
    if (self->takes[half] >> out->type & 1)
        return true;
    Py_XDECREF(PyObject_CallFunction(self->retype, "ii", half, (int)out->type));
    return !PyErr_Occurred();
}

/* The host may wait for another task, which needs the GIL. */
static bool emit(rowmill_task *task, rowmill_value key, rowmill_value value)
{
    const bool goes_straight = task->count < task->pair_room &&
                               rowmill_outlet_takes(&task->keys, key) &&
                               rowmill_outlet_takes(&task->values, value);
    PyThreadState *away = goes_straight ? NULL : PyEval_SaveThread();
    const rowmill_status status = rowmill_emit(task, key, value);

    if (away)
        PyEval_RestoreThread(away);
    return status == ROWMILL_OK;
}

/* Without a key, it is the reducer's own. */
static bool emit_objects(rowmill_task *task, const native_part *self, PyObject *key,
                         PyObject *value)
{
    rowmill_value halves[2] = {task->key};
    PyObject *kept[2] = {0};
    const bool is_done = (!key || half_of(self, 0, key, &halves[0], &kept[0])) &&
                         half_of(self, 1, value, &halves[1], &kept[1]) &&
                         emit(task, halves[0], halves[1]);

    Py_XDECREF(kept[0]);
    Py_XDECREF(kept[1]);
    return is_done;
}

static bool emit_pairs(rowmill_task *task, const native_part *self, PyObject *pairs)
{
    PyObject *iterator = PyObject_GetIter(pairs);
    bool is_good = iterator != NULL;

    for (PyObject *pair; is_good && (pair = PyIter_Next(iterator));) {
        if (PyTuple_Check(pair) && PyTuple_Size(pair) == 2)
            is_good =
                emit_objects(task, self, PyTuple_GetItem(pair, 0), PyTuple_GetItem(pair, 1)) &&
                !self->run->is_stopped;
        else
            is_good = PyErr_Format(PyExc_TypeError,
                                   "it must yield (key, value) tuples, or return a list of them, "
                                   "but gave %.100R",
                                   pair);
        Py_DECREF(pair);
    }
    Py_XDECREF(iterator);
    return is_good && !PyErr_Occurred();
}

static bool visit_rows(batch *self, const native_part *part)
{
    rowmill_task *task = self->task;
    bool is_good = true;

    while (is_good && rowmill_next_row(task)) {
        PyObject *result = part->run->is_stopped ? NULL : call_for_row(self, part);
        is_good =
            result && (result == Py_None                     ? true
                       : part->part.kind == ROWMILL_PRODUCER ? put(task, result)
                                                             : emit_pairs(task, part, result));
        Py_XDECREF(result);
    }
    return is_good;
}

static bool work_on_rows(rowmill_task *task, const native_part *part)
{
    batch self = {.task = task,
                  .inputs = rowmill_alloc(task, (task->width + 1) * sizeof(input)),
                  .reuses = PyType_GetFlags(Py_TYPE(part->function)) & HAS_VECTORCALL};
    bool is_good = true;

    if (!self.inputs)
        return false;
    for (uint32_t i = 0; is_good && part->style != BY_ROW && i < task->width; i++)
        is_good = prepare_input(task, &task->columns[i], &self.inputs[i]);
    is_good = is_good && visit_rows(&self, part);
    Py_XDECREF(self.arguments);
    for (uint32_t i = 0; i < task->width; i++) {
        Py_XDECREF(self.inputs[i].text);
        for (uint32_t e = 0; self.inputs[i].entries && e < task->columns[i].entries; e++)
            Py_XDECREF(self.inputs[i].entries[e]);
    }
    return is_good;
}

static bool take_arrow(rowmill_task *task, const native_part *self, PyObject *capsules)
{
    const struct ArrowSchema *schema;
    const struct ArrowArray *array;
    PyObject *first, *second;

    if (!PyArg_ParseTuple(capsules, "OO", &first, &second) ||
        !(schema = PyCapsule_GetPointer(first, "arrow_schema")) ||
        !(array = PyCapsule_GetPointer(second, "arrow_array")))
        return false;
    PyThreadState *away = PyEval_SaveThread();
    const rowmill_status status =
        (self->part.kind == ROWMILL_PRODUCER ? rowmill_put_arrow : rowmill_emit_arrow)(task, schema,
                                                                                       array);
    PyEval_RestoreThread(away);
    return status == ROWMILL_OK;
}

/* The function takes the structs by their addresses, and gives capsules or None. */
static bool work_on_batch(rowmill_task *task, const native_part *self)
{
    struct ArrowSchema schema;
    struct ArrowArray array;
    PyThreadState *away = PyEval_SaveThread();
    const rowmill_status status = rowmill_batch_to_arrow(task, &schema, &array);

    PyEval_RestoreThread(away);
    if (status != ROWMILL_OK)
        return false;
    PyObject *result = PyObject_CallFunction(self->function, "NN", PyLong_FromVoidPtr(&array),
                                             PyLong_FromVoidPtr(&schema));
    const bool is_done = result && (result == Py_None || take_arrow(task, self, result));
    Py_XDECREF(result);
    if (schema.release)
        schema.release(&schema);
    if (array.release)
        array.release(&array);
    return is_done;
}

static bool work_on_key(rowmill_task *task, const native_part *self)
{
    values *given = (values *)PyType_GenericAlloc((PyTypeObject *)values_type, 0);
    PyObject *key = given ? to_python(task->key) : NULL, *result = NULL;

    if (key) {
        given->task = task;
        result = PyObject_CallFunctionObjArgs(self->function, key, given, NULL);
    }
    const bool is_done =
        result && (result == Py_None       ? true
                   : self->style == BY_ROW ? emit_pairs(task, self, result)
                                           : emit_objects(task, self, NULL, result));
    if (given)
        given->task = NULL;
    Py_XDECREF(result);
    Py_XDECREF(key);
    Py_XDECREF((PyObject *)given);
    return is_done;
}

static rowmill_status run_part(rowmill_task *task)
{
    const native_part *self = task->context;

    return with_gil(task, self->part.kind >= ROWMILL_COMBINER ? work_on_key
                          : self->style == BY_BATCH           ? work_on_batch
                                                              : work_on_rows);
}

bool part_of(PyObject *description, native_run *run, native_part *out)
{
    rowmill_part *part = &out->part;
    PyObject *inputs;
    int kind, style;

    *out = (native_part){.run = run,
                         .part = {
                             .state_size = sizeof(task_state),
                             .context = out,
                         }};
    if (!PyArg_ParseTuple(description, "isiOOzzzzOII", &kind, &part->name, &style, &out->function,
                          &inputs, &part->output, &part->key_schema, &part->value_schema,
                          &part->version, &out->retype, &out->takes[0], &out->takes[1]))
        return false;
    part->kind = (rowmill_part_kind)kind;
    part->pure = part->version != NULL;
    part->setup = kind == ROWMILL_COMBINER ? NULL : enter_task;
    part->cleanup = kind == ROWMILL_COMBINER ? NULL : leave_task;
    out->style = style;
    *(kind >= ROWMILL_COMBINER ? &part->run : &part->run_batch) = run_part;
    return PyTuple_Size(inputs) == 0 || (part->inputs = texts_of(inputs)) != NULL;
}
