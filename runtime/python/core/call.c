// A call from its arguments to its results. Views that the kernel cannot take are copied on the way
// in, and back on the way out.
#include "call.h"

static bool is_written(const foldc_argument *argument) {
    return argument->role == FOLDC_OUTPUT || argument->role == FOLDC_INOUT;
}

// As in a program's call, these are the inputs and params in the order declared.
static bool take_positional(Call *call, PyObject *positional) {
    Py_ssize_t count = PyTuple_Size(positional), taken = 0;
    const foldc_argument *argument;
    EACH_ARGUMENT (call, i, argument) {
        if (taken == count) break;
        if (argument->role == FOLDC_OUTPUT) continue;
        PyObject *value = PyTuple_GetItem(positional, taken++);
        call->given[i] = value == Py_None ? NULL : value;
    }
    return taken == count ||
           refuse("'%s' has %zd inputs and params, but %zd are given; outputs are passed by name",
                  foldc_name(call->kernel->signature), taken, count);
}

static bool replace_by_copy(Operand *operand, const foldc_argument *argument) {
    Array *array = &operand->array;
    if (is_written(argument)) operand->view = Py_NewRef(array->object);
    PyObject *copy =
        PyObject_CallMethod(array->library->object, "copy", "Os", array->object, argument->type);
    array_release(array);
    *array = (Array){0};
    return array_open(array, copy, argument->name) &&
           (array_fit(array, argument) ||
            refuse("a copy of '%s' is not dense and aligned either", argument->name));
}

bool call_add_tensor(Call *call, int index) {
    const foldc_argument *argument = call->kernel->arguments[index];
    Operand *operand = &call->operands[index];
    call->values[call->count++] = foldc_tensor(argument->name, &operand->array.tensor);
    return array_fit(&operand->array, argument) || replace_by_copy(operand, argument);
}

static bool read_given(Call *call) {
    const Kernel *kernel = call->kernel;
    for (int i = 0; i < kernel->argument_count + kernel->dim_count; i++) {
        const foldc_argument *argument = kernel->arguments[i];
        PyObject *object = call->given[i];
        if (!object) {
            if (argument && argument->role != FOLDC_OUTPUT && !argument->has_default)
                return refuse("no value is given for '%s'", argument->name);
        } else if (!argument || argument->role == FOLDC_PARAM) {
            if (!kernel_read_number(kernel, i, object, &call->values[call->count++])) return false;
        } else if (!array_accept(&call->operands[i].array, object, argument,
                                 PyList_GetItem(kernel->types, i)) ||
                   !call_add_tensor(call, i)) {
            return false;
        }
    }
    return true;
}

// Pinned memory is the host's, and managed memory the GPU's.
static DLDevice home_of(DLDevice place) {
    switch ((int)place.device_type) {
    case kDLCPU:
    case kDLCUDAHost:
    case kDLROCMHost: return (DLDevice){kDLCPU, 0};
    case kDLCUDAManaged: return (DLDevice){kDLCUDA, place.device_id};
    default: return place;
    }
}

// The first input or, if there is none, the first output that is given; or -1.
static int lead_index(const Call *call) {
    const foldc_argument *argument;
    int output = -1;
    EACH_ARGUMENT (call, i, argument) {
        if (!call->operands[i].array.object) continue;
        if (argument->role != FOLDC_OUTPUT) return i;
        if (output < 0) output = i;
    }
    return output;
}

static bool find_lead(Call *call) {
    int index = lead_index(call);
    if (index >= 0) {
        call->lead = call->given[index];
        call->device = home_of(call->operands[index].array.exported.device);
    }
    call->library = library_of(call->lead);
    return call->library;
}

static PyObject *result_of(const Call *call, int index) {
    const Operand *operand = &call->operands[index];
    const Array *array = &operand->array;
    if (!operand->view)
        return call->given[index] || !array->library->finish
                   ? Py_NewRef(array->object)
                   : CALL(array->library->finish, array->object);
    PyObject *done = PyObject_CallMethod(library_of(operand->view)->object, "assign", "OO",
                                         operand->view, array->object);
    Py_XDECREF(done);
    return done ? Py_NewRef(operand->view) : NULL;
}

// As tuple.__new__(type, items), which is all that a named tuple's own constructor does.
static PyObject *named_tuple(PyObject *type, PyObject *items) {
    newfunc make = (newfunc)PyType_GetSlot(&PyTuple_Type, Py_tp_new);
    PyObject *arguments = PyTuple_Pack(1, items);
    PyObject *named = arguments ? make((PyTypeObject *)type, arguments, NULL) : NULL;
    Py_XDECREF(arguments);
    return named;
}

static PyObject *results(const Call *call) {
    const foldc_argument *argument;
    int written[call->kernel->argument_count], count = 0;
    EACH_ARGUMENT (call, i, argument)
        if (is_written(argument)) written[count++] = i;
    if (count == 1) return result_of(call, written[0]);
    PyObject *all = PyTuple_New(count);
    for (int i = 0; all && i < count; i++) {
        PyObject *result = result_of(call, written[i]);
        if (!result || PyTuple_SetItem(all, i, result) != 0) Py_CLEAR(all);
    }
    PyObject *type = all ? PyObject_GetAttr((PyObject *)call->kernel, core.results) : NULL;
    PyObject *named = type ? named_tuple(type, all) : NULL;
    Py_XDECREF(type), Py_XDECREF(all);
    return named;
}

PyObject *kernel_call(PyObject *self, PyObject *positional, PyObject *keywords) {
    Kernel *kernel = (Kernel *)self;
    int count = kernel->argument_count + kernel->dim_count;
    PyObject *given[count];
    Operand operands[kernel->argument_count];
    foldc_value values[count + 2]; // with a stream and a workspace
    memset((void *)given, 0, sizeof given);
    memset(operands, 0, sizeof operands);
    Call call = {kernel, given, operands, values, .lead = Py_None, .device = {kDLCPU, 0}};
    bool launched = take_positional(&call, positional) &&
                    kernel_take_keywords(kernel, keywords, given) && read_given(&call) &&
                    find_lead(&call) && call_check_leading_axes(&call) &&
                    call_allocate_outputs(&call) && call_launch(&call);
    PyObject *result = launched ? results(&call) : NULL;
    for (Operand *operand = operands; operand < operands + kernel->argument_count; operand++)
        array_release(&operand->array), Py_XDECREF(operand->view);
    array_release(&call.workspace);
    return result;
}
