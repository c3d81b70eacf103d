/* Commands, and the Arrow streams that they give. */
#include "native.h"

#include <signal.h>

#define STREAM "arrow_array_stream"
#define MOST_PARTS 8

/* The commands that the main thread is in. Python would see Ctrl-C only after they return. */
static native_run *volatile innermost;
static struct sigaction pythons;

static void end_executor(const native_run *run)
{
    PyObject *told = PyObject_CallFunctionObjArgs(run->confess, run->exception,
                                                  run->place ? run->place : Py_None, NULL);

    rowmill_executor_fail(told ? (rowmill_bytes){PyBytes_AsString(told), (size_t)PyBytes_Size(told)}
                               : (rowmill_bytes){"", 0});
}

void stop_run(native_run *run)
{
    if (run->confess)
        end_executor(run);
    run->is_stopped = true;
    rowmill_job_cancel(run->job);
}

static void interrupt(int number, siginfo_t *info, void *context)
{
    for (native_run *run = innermost; run; run = run->outer)
        stop_run(run);
    if (pythons.sa_flags & SA_SIGINFO)
        pythons.sa_sigaction(number, info, context);
    else
        pythons.sa_handler(number);
}

static bool has_handler(void)
{
    return pythons.sa_handler != SIG_DFL && pythons.sa_handler != SIG_IGN;
}

static void watch(native_run *run)
{
    const struct sigaction ours = {.sa_sigaction = interrupt, .sa_flags = SA_SIGINFO | SA_ONSTACK};

    run->outer = innermost;
    innermost = run;
    if (!run->outer && sigaction(SIGINT, NULL, &pythons) == 0 && has_handler())
        sigaction(SIGINT, &ours, NULL);
}

static void end_watch(const native_run *run)
{
    if (!run->outer && has_handler())
        sigaction(SIGINT, &pythons, NULL);
    innermost = run->outer;
}

static void close_job(PyObject *capsule)
{
    rowmill_job_close(PyCapsule_GetPointer(capsule, "job"));
}

static void add_counter(void *list, const char *name, int64_t value)
{
    if (!PyErr_Occurred())
        append_new(list, Py_BuildValue("sL", name, (long long)value));
}

/* What a part raised, or Ctrl-C, goes before the failure that it caused. */
static PyObject *outcome_of(native_run *run, PyObject *job, rowmill_status status, uint64_t commit,
                            const rowmill_error *err)
{
    static const rowmill_error interrupted = {ROWMILL_CANCELLED, "interrupted"};

    if (PyErr_CheckSignals() < 0)
        return NULL;
    if (run->exception)
        return Py_BuildValue("OO", run->exception, run->place ? run->place : Py_None);
    const rowmill_bytes detail = rowmill_job_failure_detail(run->job);
    if (status != ROWMILL_OK && detail.size)
        return PyBytes_FromStringAndSize(detail.data, (Py_ssize_t)detail.size);
    PyObject *logged = PyObject_CallFunction(hooks.warn, "y", rowmill_job_warnings(run->job));
    Py_XDECREF(logged);
    if (!logged || (status != ROWMILL_OK && !raise_error(run->is_stopped ? &interrupted : err)))
        return NULL;
    PyObject *counters = PyList_New(0);
    if (counters)
        rowmill_job_counters(run->job, add_counter, counters);
    if (PyErr_Occurred())
        Py_CLEAR(counters);
    return Py_BuildValue("OKN", job, (unsigned long long)commit, counters);
}

static PyObject *run_command(native_run *run, PyObject *job, const rowmill_command *command,
                             bool is_main)
{
    rowmill_error err;
    uint64_t commit;

    if (is_main)
        watch(run);
    /* One may have come just before. */
    if (PyErr_CheckSignals() < 0) {
        if (is_main)
            end_watch(run);
        return NULL;
    }
    PyThreadState *away = PyEval_SaveThread();
    const rowmill_status status = rowmill_job_command(run->job, command, &commit, &err);
    PyEval_RestoreThread(away);
    if (is_main)
        end_watch(run);
    return outcome_of(run, job, status, commit, &err);
}

static PyObject *run_with_parts(native_run *run, PyObject *job, rowmill_command command,
                                PyObject *descriptions, bool is_main)
{
    native_part parts[MOST_PARTS] = {0};
    rowmill_step steps[MOST_PARTS];
    PyObject *outcome = NULL;
    Py_ssize_t made = 0;

    for (; made < PyTuple_Size(descriptions) && made < MOST_PARTS &&
           part_of(PyTuple_GetItem(descriptions, made), run, &parts[made]);
         made++)
        steps[made] = rowmill_step_of(&parts[made].part);
    command.parts = steps;
    command.part_count = (size_t)made;
    if (!PyErr_Occurred() && run->confess) {
        PyEval_SaveThread();
        rowmill_executor_run(command.words, steps, command.part_count);
    }
    if (!PyErr_Occurred())
        outcome = run_command(run, job, &command, is_main);
    while (made--)
        PyMem_Free((void *)parts[made].part.inputs);
    return outcome;
}

PyObject *job_run(PyObject *module, PyObject *arguments)
{
    rowmill_command command = {.size = sizeof command};
    PyObject *parent, *words, *input, *parts, *job, *outcome = NULL;
    int is_resident, is_main;
    native_run run = {0};
    rowmill_store *store;
    rowmill_error err;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "OOyOpO!z#p", &parent, &words, &command.python, &input,
                          &is_resident, &PyTuple_Type, &parts, &command.executor, &(Py_ssize_t){0},
                          &is_main) ||
        !(store = PyCapsule_GetPointer(parent, "store")) ||
        (input != Py_None && !(command.input = PyCapsule_GetPointer(input, STREAM))) ||
        (rowmill_job_open(store, &run.job, &err) != ROWMILL_OK && !raise_error(&err)))
        return NULL;
    command.input_is_resident = is_resident;
    if (!(job = PyCapsule_New(run.job, "job", close_job)))
        rowmill_job_close(run.job);
    else if ((command.words = texts_of(words)))
        outcome = run_with_parts(&run, job, command, parts, is_main);
    PyMem_Free((void *)command.words);
    Py_XDECREF(job);
    Py_XDECREF(run.exception);
    Py_XDECREF(run.place);
    return outcome;
}

PyObject *job_execute(PyObject *module, PyObject *arguments)
{
    rowmill_command command = {0};
    PyObject *words, *parts;
    native_run run = {0};

    (void)module;
    if (PyArg_ParseTuple(arguments, "OO!O", &words, &PyTuple_Type, &parts, &run.confess) &&
        (command.words = texts_of(words)))
        run_with_parts(&run, NULL, command, parts, false);
    PyMem_Free((void *)command.words);
    return NULL;
}

static void close_stream(PyObject *capsule)
{
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, STREAM);

    if (stream->release)
        stream->release(stream);
    PyMem_Free(stream);
}

/* A capsule of a stream that has yet to be filled in. */
static PyObject *new_stream(struct ArrowArrayStream **stream)
{
    if (!(*stream = PyMem_Calloc(1, sizeof **stream)))
        return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(*stream, STREAM, close_stream);
    if (!capsule)
        PyMem_Free(*stream);
    return capsule;
}

PyObject *job_rows(PyObject *module, PyObject *capsule)
{
    rowmill_job *job = PyCapsule_GetPointer(capsule, "job");
    struct ArrowArrayStream *stream;
    PyObject *rows = job ? new_stream(&stream) : NULL;

    (void)module;
    if (rows && !UNLOCKED(rowmill_job_result(job, stream, err)))
        Py_CLEAR(rows);
    return rows;
}

PyObject *store_stream(PyObject *module, PyObject *arguments)
{
    rowmill_command command = {.size = sizeof command};
    struct ArrowArrayStream *stream;
    PyObject *parent, *words;
    rowmill_store *store;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "OO", &parent, &words) ||
        !(store = PyCapsule_GetPointer(parent, "store")) || !(command.words = texts_of(words)))
        return NULL;
    PyObject *rows = new_stream(&stream);
    if (rows && !UNLOCKED(rowmill_store_stream(store, &command, stream, err)))
        Py_CLEAR(rows);
    PyMem_Free((void *)command.words);
    return rows;
}

static PyObject *describe(const struct ArrowSchema *schema)
{
    PyObject *below = PyList_New(0);

    for (int64_t c = 0; below && c < schema->n_children + (schema->dictionary != NULL); c++)
        if (!append_new(
                below, describe(c < schema->n_children ? schema->children[c] : schema->dictionary)))
            Py_CLEAR(below);
    return Py_BuildValue("ssN", schema->name, schema->format, below);
}

PyObject *stream_columns(PyObject *module, PyObject *capsule)
{
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, STREAM);
    struct ArrowSchema schema;

    (void)module;
    if (!stream)
        return NULL;
    if (stream->get_schema(stream, &schema) != 0)
        return PyErr_NoMemory();
    PyObject *description = describe(&schema);
    schema.release(&schema);
    return description;
}
