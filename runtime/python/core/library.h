// An array library: a `Library` of foldc/_libraries.py, with what every call needs of it at hand.
#ifndef FOLDC_PYTHON_LIBRARY_H
#define FOLDC_PYTHON_LIBRARY_H

#include "core.h"

#include <dlpack/dlpack.h>

typedef struct {
    PyObject *object;
    PyObject *export, *allocate;            // its methods
    PyObject *readable, *writable, *finish; // or null, where it has nothing to do

    // In place of `export`, from DLPack's exchange API; or null. It returns 0, or raises.
    int (*export_directly)(void *array, DLTensor *tensor);
} Library;

// That of the object's type. It is never freed.
const Library *library_of(PyObject *object);
// What to read in place of an input, which is most often the input itself. A number has the type
// None.
PyObject *library_readable(const Library *library, PyObject *object, PyObject *type);

#endif
