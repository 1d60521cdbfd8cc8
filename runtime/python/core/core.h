// foldc._core: the part of the package that every call goes through. Whatever differs between array
// libraries is left to a `Library` object, in foldc/_libraries.py.
//
// A function that returns false or null has raised an exception.
#ifndef FOLDC_PYTHON_CORE_H
#define FOLDC_PYTHON_CORE_H

#define Py_LIMITED_API 0x030B0000
#include <Python.h>

#if PY_VERSION_HEX < Py_LIMITED_API
#error "foldc needs Python 3.11 or later"
#endif

#include "foldc.h"

#include <stdbool.h>
#include <string.h>

enum { MAX_RANK = 8 }; // of a spec's tensor

// module.c

// All is set when the module is imported.
typedef struct {
    PyObject *error;
    PyObject *libraries, *library_addresses; // by an array's type: see library.h
    PyObject *type_of, *stream, *results;    // the names of methods that many calls look up
} Core;
extern Core core;

#define CALL(function, ...) PyObject_CallFunctionObjArgs(function, __VA_ARGS__, NULL)
#define CALL_METHOD(object, name, ...) \
    PyObject_CallMethodObjArgs(object, core.name, __VA_ARGS__, NULL)

// Each raises foldc.Error; `check` only if libfoldc has failed.
bool refuse(const char *pattern, ...);
bool check(int status);
// Turns a library's exception into foldc.Error, which names the argument.
bool blame(const char *name);

// What `load` gives.
#define LOADED_KERNEL "foldc_kernel"

PyObject *tuple_of(const int64_t *numbers, int count);

// kernel.c

typedef struct {
    PyObject_HEAD PyObject *owner; // of the signature
    const foldc_kernel *signature; // loaded for no device
    int argument_count, dim_count;
    const foldc_argument **arguments; // and then null for each free dim, and one more
    PyObject *types;                  // of the arguments, as strings
    PyObject *numbers;                // by name: the arguments' and then the free dims'
    PyObject *compiled;               // by device, and by sizes too if it is specialised
    bool is_specialised;
} Kernel;

extern PyType_Spec kernel_spec;

// Puts each keyword's value at its number. None stands for no value.
bool kernel_take_keywords(const Kernel *kernel, PyObject *keywords, PyObject **given);
// The value of a param or a dim.
bool kernel_read_number(const Kernel *kernel, int number, PyObject *object, foldc_value *value);

// call.c

PyObject *kernel_call(PyObject *self, PyObject *positional, PyObject *keywords);

#endif
