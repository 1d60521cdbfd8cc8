// One call of a kernel.
#ifndef FOLDC_PYTHON_CALL_H
#define FOLDC_PYTHON_CALL_H

#include "array.h"

typedef struct {
    Array array;
    PyObject *view; // the caller's, if `array` is a copy of it that the kernel writes
} Operand;

typedef struct {
    Kernel *kernel;
    PyObject **given;  // by number; borrowed
    Operand *operands; // by argument
    foldc_value *values;
    size_t count;
    // The array, or None, that decides the device, the stream and what outputs are.
    PyObject *lead;
    const Library *library;
    DLDevice device;
    Array workspace;
} Call;

#define EACH_ARGUMENT(call, i, argument) \
    for (int i = 0; ((argument) = (call)->kernel->arguments[i]); i++)

// call.c

// Gives libfoldc the argument's array, which is open, or a copy of it.
bool call_add_tensor(Call *call, int index);

// outputs.c

bool call_check_leading_axes(const Call *call);
// Those that are not given.
bool call_allocate_outputs(Call *call);

// launch.c

bool call_launch(Call *call);

#endif
