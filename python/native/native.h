/* What the files of rowmill._native share. _native.pyi gives its functions' signatures.
 *
 * Stores, tables, readers and streams are capsules, each of which keeps its parent alive. A
 * function that gives false or NULL has set a Python exception. */
#ifndef ROWMILL_NATIVE_H
#define ROWMILL_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <rowmill/module.h>
#include <rowmill/rowmill.h>

#include <stdatomic.h>

/* The functions of rowmill._values, which the package hands over as it is imported. */
extern struct native_hooks {
    PyObject *error, *loads, *simplify, *warn;
} hooks;

/* Makes a library call that has an `err` with the GIL free, and gives whether it succeeded. */
#define UNLOCKED(call)                             \
    (__extension__({                               \
        rowmill_error failure, *err = &failure;    \
        PyThreadState *away = PyEval_SaveThread(); \
        const rowmill_status outcome = (call);     \
        PyEval_RestoreThread(away);                \
        outcome == ROWMILL_OK || raise_error(err); \
    }))

/* Always false. */
bool raise_error(const rowmill_error *err);
/* Takes `item`, which may be NULL after a failure. */
bool append_new(PyObject *list, PyObject *item);
/* The two functions below, for all but strings. */
PyObject *any_to_python(rowmill_value value);
bool any_from_python(PyObject *object, rowmill_value *out, PyObject **keep);

ROWMILL_INLINE PyObject *to_python(rowmill_value value)
{
    return value.type == ROWMILL_STRING
               ? PyUnicode_DecodeUTF8(value.text.data, (Py_ssize_t)value.text.size, NULL)
               : any_to_python(ROWMILL_COPY(value));
}

ROWMILL_INLINE bool text_of(PyObject *string, rowmill_type type, rowmill_value *out)
{
    Py_ssize_t size = 0;
    const char *data = PyUnicode_AsUTF8AndSize(string, &size);

    *out = rowmill_text(type, data, (size_t)size);
    return data != NULL;
}

/* *out borrows from the object, or from *keep, which is NULL or the caller's to release. */
ROWMILL_INLINE bool from_python(PyObject *object, rowmill_value *out, PyObject **keep)
{
    *keep = NULL;
    if (PyUnicode_CheckExact(object))
        return text_of(object, ROWMILL_STRING, out);
    rowmill_value other = rowmill_null();
    const bool is_good = any_from_python(object, &other, keep);
    *out = ROWMILL_COPY(other);
    return is_good;
}

/* A tuple of bytes as a list that ends with NULL and borrows from it; PyMem_Free it. */
const char **texts_of(PyObject *tuple);

PyObject *reader_open(PyObject *module, PyObject *arguments);
PyObject *reader_get(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
PyObject *table_write(PyObject *module, PyObject *arguments);

PyObject *job_run(PyObject *module, PyObject *arguments);
PyObject *job_execute(PyObject *module, PyObject *arguments);
PyObject *job_rows(PyObject *module, PyObject *capsule);
PyObject *store_stream(PyObject *module, PyObject *arguments);
PyObject *stream_columns(PyObject *module, PyObject *capsule);

/* A command that is running. */
typedef struct native_run {
    struct native_run *outer; /* on the main thread, the one that a part started it from */
    rowmill_job *job;
    atomic_bool is_stopped;
    PyObject *exception, *place; /* the first that a part raised, and where */
    PyObject *confess;           /* on an executor: turns those into bytes for the command */
} native_run;

void stop_run(native_run *run);

/* A Python function as a part, with this as the part's `context`. */
typedef struct native_part {
    rowmill_part part;
    native_run *run;
    PyObject *function, *retype;
    /* A reducer gives a value, or with BY_ROW pairs. */
    enum { BY_VALUES, BY_ROW, BY_BATCH } style;
    unsigned takes[2]; /* a bit for each rowmill_type of key and of value that needs no `retype` */
} native_part;

bool parts_start(void);
/* It borrows from the description. PyMem_Free its `inputs`. */
bool part_of(PyObject *description, native_run *run, native_part *out);

#endif
