// An array of any library, as a kernel's tensor.
#ifndef FOLDC_PYTHON_ARRAY_H
#define FOLDC_PYTHON_ARRAY_H

#include "library.h"

// It starts as zeros, and owns its references.
typedef struct {
    const Library *library;
    PyObject *object;
    PyObject
        *capsule; // if there is one, it keeps the memory, and the shape and strides of `exported`
    DLTensor exported;
    bool is_read_only, is_byte_swapped, has_byte_strides;

    // With the leading axes merged.
    DLTensor tensor;
    int64_t shape[MAX_RANK], strides[MAX_RANK];
} Array;

// Takes over the reference to `object`, which is null after an exception. `name` is for messages.
bool array_open(Array *array, PyObject *object, const char *name);
// The same, for the caller's own array, which its library may refuse or replace. `type` is
// the argument's, as a string.
bool array_accept(Array *array, PyObject *object, const foldc_argument *argument, PyObject *type);
void array_release(Array *array);
// Sets `tensor`. Returns false, and raises nothing, if the kernel can only take a copy.
bool array_fit(Array *array, const foldc_argument *argument);

// How many of its axes stand for the argument's first.
static inline int array_leading_axes(const Array *array) {
    return array->exported.ndim - array->tensor.ndim + 1;
}

// The array's items as unsigned integers, in the form of NumPy's __array_interface__.
PyObject *array_interface(PyObject *module, PyObject *object);

#endif
