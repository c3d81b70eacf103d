/* The module, its stores and its tables. */
#include "native.h"

static PyObject *set_hooks(PyObject *module, PyObject *arguments)
{
    (void)module;
    if (!PyArg_ParseTuple(arguments, "OOOO", &hooks.error, &hooks.loads, &hooks.simplify,
                          &hooks.warn))
        return NULL;
    Py_INCREF(arguments);
    Py_RETURN_NONE;
}

static void pass_on_warning(void *context, const char *text)
{
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *result = PyObject_CallFunction(hooks.warn, "y", text);

    (void)context;
    if (!result)
        PyErr_WriteUnraisable(hooks.warn);
    Py_XDECREF(result);
    PyGILState_Release(state);
}

static void close_store(PyObject *capsule)
{
    rowmill_store_close(PyCapsule_GetPointer(capsule, "store"));
}

static PyObject *store_open(PyObject *module, PyObject *arguments)
{
    rowmill_store_options options = {.size = sizeof options, .warn = pass_on_warning};
    Py_ssize_t memory;
    rowmill_store *store;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "yIny", &options.home, &options.threads, &memory,
                          &options.temp_folder))
        return NULL;
    options.memory = (size_t)memory;
    options.temp_folder = *options.temp_folder ? options.temp_folder : NULL;
    if (!UNLOCKED(rowmill_store_open(&options, &store, err)))
        return NULL;
    PyObject *capsule = PyCapsule_New(store, "store", close_store);
    if (!capsule)
        rowmill_store_close(store);
    return capsule;
}

/* Takes text that the library has allocated. */
static PyObject *string_of(char *text)
{
    PyObject *string = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");

    free(text);
    return string;
}

static PyObject *store_execute(PyObject *module, PyObject *arguments)
{
    const char *instance, *statements;
    rowmill_store *store;
    PyObject *capsule;
    char *output;

    (void)module;
    return PyArg_ParseTuple(arguments, "Ozs", &capsule, &instance, &statements) &&
                   (store = PyCapsule_GetPointer(capsule, "store")) &&
                   UNLOCKED(rowmill_store_execute(store, instance, statements, &output, err))
               ? string_of(output)
               : NULL;
}

static void add_name(void *list, const char *name)
{
    const PyGILState_STATE state = PyGILState_Ensure();

    if (!PyErr_Occurred())
        append_new(list, PyUnicode_DecodeFSDefault(name));
    PyGILState_Release(state);
}

static PyObject *store_list(PyObject *module, PyObject *arguments)
{
    PyObject *capsule, *names = NULL;
    rowmill_store *store;
    const char *instance;

    (void)module;
    if (PyArg_ParseTuple(arguments, "Os", &capsule, &instance) &&
        (store = PyCapsule_GetPointer(capsule, "store")) && (names = PyList_New(0)) &&
        (!UNLOCKED(rowmill_store_list(store, instance, add_name, names, err)) || PyErr_Occurred()))
        Py_CLEAR(names);
    return names;
}

static void close_table(PyObject *capsule)
{
    rowmill_table_close(PyCapsule_GetPointer(capsule, "table"));
    Py_XDECREF((PyObject *)PyCapsule_GetContext(capsule));
}

static PyObject *table_open(PyObject *module, PyObject *arguments)
{
    rowmill_store *store;
    rowmill_table *table;
    const char *name;
    PyObject *parent;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "Os", &parent, &name) ||
        !(store = PyCapsule_GetPointer(parent, "store")) ||
        !UNLOCKED(rowmill_table_open(store, name, &table, err)))
        return NULL;
    PyObject *capsule = PyCapsule_New(table, "table", close_table);
    if (capsule)
        PyCapsule_SetContext(capsule, Py_NewRef(parent));
    else
        rowmill_table_close(table);
    return capsule;
}

static PyObject *table_layout(PyObject *module, PyObject *capsule)
{
    rowmill_table *table = PyCapsule_GetPointer(capsule, "table");
    char *json;

    (void)module;
    return table && UNLOCKED(rowmill_table_layout(table, &json, err)) ? string_of(json) : NULL;
}

static PyObject *table_rollback(PyObject *module, PyObject *arguments)
{
    rowmill_table *table;
    PyObject *capsule;
    long long commit;

    (void)module;
    return PyArg_ParseTuple(arguments, "OL", &capsule, &commit) &&
                   (table = PyCapsule_GetPointer(capsule, "table")) &&
                   UNLOCKED(rowmill_table_rollback(table, commit < 0 ? 0 : (uint64_t)commit, err))
               ? Py_NewRef(Py_None)
               : NULL;
}

static PyObject *table_check(PyObject *module, PyObject *capsule)
{
    rowmill_table *table = PyCapsule_GetPointer(capsule, "table");

    (void)module;
    return table && UNLOCKED(rowmill_table_check(table, err)) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *table_compact(PyObject *module, PyObject *capsule)
{
    rowmill_table *table = PyCapsule_GetPointer(capsule, "table");

    (void)module;
    return table && UNLOCKED(rowmill_table_compact(table, err)) ? Py_NewRef(Py_None) : NULL;
}

#define FUNCTION(name, flags)                                   \
    {                                                           \
#name, (PyCFunction)(void (*)(void))(name), flags, NULL \
    }

static PyMethodDef functions[] = {
    FUNCTION(set_hooks, METH_VARARGS),
    FUNCTION(store_open, METH_VARARGS),
    FUNCTION(store_execute, METH_VARARGS),
    FUNCTION(store_list, METH_VARARGS),
    FUNCTION(store_stream, METH_VARARGS),
    FUNCTION(stream_columns, METH_O),
    FUNCTION(table_open, METH_VARARGS),
    FUNCTION(table_layout, METH_O),
    FUNCTION(table_rollback, METH_VARARGS),
    FUNCTION(table_check, METH_O),
    FUNCTION(table_compact, METH_O),
    FUNCTION(table_write, METH_VARARGS),
    FUNCTION(reader_open, METH_VARARGS),
    FUNCTION(reader_get, METH_FASTCALL),
    FUNCTION(job_run, METH_VARARGS),
    FUNCTION(job_execute, METH_VARARGS),
    FUNCTION(job_rows, METH_O),
    {0},
};

PyMODINIT_FUNC PyInit__native(void); /* NOLINT(bugprone-reserved-identifier): Python's rule */

PyMODINIT_FUNC PyInit__native(void) /* NOLINT(bugprone-reserved-identifier) */
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "rowmill._native",
                                     .m_size = -1, .m_methods = functions};
    PyObject *module = parts_start() ? PyModule_Create(&definition) : NULL;

    if (module && PyModule_AddStringConstant(module, "VERSION", ROWMILL_VERSION) < 0)
        Py_CLEAR(module);
    return module;
}
