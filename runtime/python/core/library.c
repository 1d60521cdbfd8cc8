#include "library.h"

// DLPack 1.3's DLPackExchangeAPI, which older headers lack.
typedef struct {
    uint32_t major, minor;
    void *older, *allocate, *export_managed, *import_managed;
    int (*export_directly)(void *array, DLTensor *tensor);
} Exchange;

// Leaves null for None.
static bool read_method(PyObject *object, const char *name, PyObject **method) {
    *method = PyObject_GetAttrString(object, name);
    if (!*method) return false;
    if (*method == Py_None) Py_CLEAR(*method);
    return true;
}

static bool read_library(PyObject *type, Library *library) {
    PyObject *object = library->object = PyObject_GetItem(core.libraries, type), *capsule;
    if (!object || !read_method(object, "export", &library->export) ||
        !read_method(object, "allocate", &library->allocate) ||
        !read_method(object, "readable", &library->readable) ||
        !read_method(object, "writable", &library->writable) ||
        !read_method(object, "finish", &library->finish) ||
        !read_method(object, "exchange", &capsule))
        return false;
    if (PyCapsule_IsValid(capsule, "dlpack_exchange_api")) {
        const Exchange *exchange = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
        if (exchange->major == 1) library->export_directly = exchange->export_directly;
    }
    Py_XDECREF(capsule);
    return true;
}

const Library *library_of(PyObject *object) {
    PyObject *type = (PyObject *)Py_TYPE(object),
             *known = PyDict_GetItemWithError(core.library_addresses, type);
    if (known) return PyLong_AsVoidPtr(known);
    Library *library = PyMem_Calloc(1, sizeof *library);
    if (!library) return PyErr_NoMemory(), NULL;
    PyObject *address = read_library(type, library) ? PyLong_FromVoidPtr(library) : NULL;
    bool is_kept = address && PyDict_SetItem(core.library_addresses, type, address) == 0;
    Py_XDECREF(address);
    return is_kept ? library : (PyMem_Free(library), NULL);
}

PyObject *library_readable(const Library *library, PyObject *object, PyObject *type) {
    return library->readable ? CALL(library->readable, object, type) : Py_NewRef(object);
}
