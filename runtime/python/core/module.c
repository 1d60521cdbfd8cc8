// The module: its errors, and the loading of kernels.
#include "array.h"

Core core;

// Takes over the reference to `message`.
static bool raise_error(int status, PyObject *message) {
    PyObject *error = PyObject_CallFunction(core.error, "Ni", message, status);
    if (error) PyErr_SetObject(core.error, error);
    Py_XDECREF(error);
    return false;
}

bool refuse(const char *pattern, ...) {
    va_list values;
    va_start(values, pattern);
    PyObject *message = PyUnicode_FromFormatV(pattern, values);
    va_end(values);
    return raise_error(FOLDC_EARGUMENT, message);
}

// A message may quote a spec's line, in whatever encoding that has.
bool check(int status) {
    if (status == FOLDC_OK) return true;
    const char *message = foldc_error();
    return raise_error(status,
                       PyUnicode_DecodeUTF8(message, (Py_ssize_t)strlen(message), "replace"));
}

// Only the reason's first line is kept, as PyTorch follows it with a backtrace of its C++.
bool blame(const char *name) {
    if (!PyErr_ExceptionMatches(PyExc_Exception)) return false;
    PyObject *type, *reason, *traceback;
    PyErr_Fetch(&type, &reason, &traceback);
    PyErr_NormalizeException(&type, &reason, &traceback);
    PyObject *text = PyObject_Str(reason);
    PyObject *parts = text ? PyObject_CallMethod(text, "partition", "s", "\n") : NULL;
    if (parts) refuse("'%s' cannot be passed: %U", name, PyTuple_GetItem(parts, 0));
    Py_XDECREF(parts), Py_XDECREF(text), Py_XDECREF(type), Py_XDECREF(reason),
        Py_XDECREF(traceback);
    return false;
}

PyObject *tuple_of(const int64_t *numbers, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *number = PyLong_FromLongLong(numbers[i]);
        if (!number || PyTuple_SetItem(tuple, i, number) != 0) Py_CLEAR(tuple);
    }
    return tuple;
}

// On a GPU, this waits for the device.
static void release(PyObject *capsule) {
    foldc_kernel *kernel = PyCapsule_GetPointer(capsule, LOADED_KERNEL);
    PyThreadState *thread = PyEval_SaveThread();
    foldc_release(kernel);
    PyEval_RestoreThread(thread);
}

static PyObject *load_with(PyObject *pairs, foldc_option *options, Py_ssize_t count) {
    for (Py_ssize_t i = 0; i < count; i++)
        if (!PyArg_ParseTuple(PyTuple_GetItem(pairs, i), "iy", &options[i].key, &options[i].value))
            return NULL;
    foldc_kernel *kernel;
    PyThreadState *thread = PyEval_SaveThread();
    int status = foldc_load(options, (size_t)count, &kernel);
    PyEval_RestoreThread(thread);
    // Ctrl-C stops the compiler too, and that is not the failure to report.
    PyObject *capsule = PyErr_CheckSignals() == 0 && check(status)
                            ? PyCapsule_New(kernel, LOADED_KERNEL, release)
                            : NULL;
    if (!capsule) foldc_release(kernel);
    return capsule;
}

static PyObject *load(PyObject *module, PyObject *pairs) {
    (void)module;
    Py_ssize_t count = PyTuple_Size(pairs);
    foldc_option *options = PyMem_Calloc((size_t)count, sizeof *options);
    PyObject *capsule = options ? load_with(pairs, options, count) : PyErr_NoMemory();
    PyMem_Free(options);
    return capsule;
}

static PyObject *import_from(const char *module, const char *name) {
    PyObject *imported = PyImport_ImportModule(module);
    PyObject *found = imported ? PyObject_GetAttrString(imported, name) : NULL;
    Py_XDECREF(imported);
    return found;
}

static bool fill_module(PyObject *module) {
    bool found = (core.error = import_from("foldc._error", "Error")) &&
                 (core.libraries = import_from("foldc._libraries", "LIBRARIES")) &&
                 (core.library_addresses = PyDict_New()) &&
                 (core.type_of = PyUnicode_InternFromString("type_of")) &&
                 (core.stream = PyUnicode_InternFromString("stream")) &&
                 (core.results = PyUnicode_InternFromString("_results"));
    PyObject *type = found ? PyType_FromSpec(&kernel_spec) : NULL;
    bool added = type && PyModule_AddObjectRef(module, "Kernel", type) == 0 &&
                 PyModule_AddStringConstant(module, "version", foldc_version()) == 0;
    Py_XDECREF(type);
    return added;
}

static PyMethodDef functions[] = {
    {"load", load, METH_VARARGS, NULL}, {"array_interface", array_interface, METH_O, NULL}, {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "foldc._core", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__core(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && !fill_module(module)) Py_CLEAR(module);
    return module;
}
