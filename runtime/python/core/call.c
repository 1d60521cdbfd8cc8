// One call of a kernel: its arguments are read, views copied, outputs allocated, and the code for
// the arrays' device is launched.
#include "array.h"

enum { WORKSPACE_ALIGNMENT = 256 };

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

// Its array is open.
static bool add_tensor(Call *call, int index) {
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
        } else if (!array_accept(&call->operands[i].array, object, argument) ||
                   !add_tensor(call, i)) {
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

// The first operand that has several axes for this dim, or null.
static const Array *merged_into(const Call *call, const char *dim, const char **name) {
    const foldc_argument *argument;
    EACH_ARGUMENT (call, i, argument) {
        const Array *array = &call->operands[i].array;
        if (array_leading_axes(array) > 1 && strcmp(argument->dims[0], dim) == 0)
            return *name = argument->name, array;
    }
    return NULL;
}

// libfoldc sees only their products, to which 2 by 3 and 3 by 2 are the same.
static bool check_leading_axes(const Call *call) {
    const foldc_argument *argument;
    EACH_ARGUMENT (call, i, argument) {
        const Array *array = &call->operands[i].array;
        int count = array_leading_axes(array);
        const char *name;
        const Array *first = count > 1 ? merged_into(call, argument->dims[0], &name) : NULL;
        if (first &&
            (array_leading_axes(first) != count ||
             memcmp(first->exported.shape, array->exported.shape, count * sizeof(int64_t)) != 0))
            return refuse("'%s' and '%s' have different leading axes for '%s'", name,
                          argument->name, argument->dims[0]);
    }
    return true;
}

// A size that the spec fixes or a tensor has, or -1. It saves most calls from asking libfoldc,
// which keeps one string for each dim's name.
static int64_t evident_size(const Call *call, const foldc_argument *output, int axis) {
    const foldc_argument *argument;
    EACH_ARGUMENT (call, i, argument) {
        const DLTensor *tensor = &call->operands[i].array.tensor;
        for (int other = 0; tensor->ndim == argument->rank && other < argument->rank; other++)
            if (argument->dims[other] == output->dims[axis]) return tensor->shape[other];
    }
    return output->shape[axis];
}

// Its first dim gets back the axes that were merged into it.
static PyObject *output_shape(const Call *call, const foldc_argument *argument) {
    const char *name;
    const Array *model = argument->rank ? merged_into(call, argument->dims[0], &name) : NULL;
    int extra = model ? array_leading_axes(model) - 1 : 0;
    int64_t shape[extra + MAX_RANK];
    bool is_evident = true;
    for (int axis = 0; axis < argument->rank; axis++)
        is_evident &= (shape[extra + axis] = evident_size(call, argument, axis)) >= 0;
    if (!is_evident && !check(foldc_shape(call->kernel->signature, call->values, call->count,
                                          argument->name, shape + extra)))
        return NULL;
    if (model) memcpy(shape, model->exported.shape, (extra + 1) * sizeof *shape);
    return tuple_of(shape, extra + argument->rank);
}

static bool allocate_outputs(Call *call) {
    const foldc_argument *argument;
    EACH_ARGUMENT (call, i, argument) {
        if (argument->role != FOLDC_OUTPUT || call->given[i]) continue;
        PyObject *shape = output_shape(call, argument),
                 *type = PyList_GetItem(call->kernel->types, i);
        if (!shape) return false;
        PyObject *output = CALL(call->library->allocate, call->lead, shape, type,
                                argument->is_partial ? Py_True : Py_False);
        Py_DECREF(shape);
        if (!array_open(&call->operands[i].array, output, argument->name) || !add_tensor(call, i))
            return false;
    }
    return true;
}

// The loaded kernel for the call's device and sizes, which lives as long as the Kernel does.
static const foldc_kernel *find_code(const Call *call) {
    Kernel *kernel = call->kernel;
    int64_t numbers[2 + kernel->dim_count];
    numbers[0] = call->device.device_type, numbers[1] = call->device.device_id;
    if (kernel->is_specialised &&
        !check(foldc_sizes(kernel->signature, call->values, call->count, numbers + 2)))
        return NULL;
    PyObject *key = tuple_of(numbers, 2 + (kernel->is_specialised ? kernel->dim_count : 0));
    PyObject *code = key ? PyDict_GetItem(kernel->compiled, key) : NULL;
    // A wrong call is refused before anything is compiled for it.
    if (key && !code &&
        check(foldc_sizes(kernel->signature, call->values, call->count, numbers + 2))) {
        // Another thread may have stored its own meanwhile, and be running that.
        PyObject *fresh = PyObject_CallMethod((PyObject *)kernel, "_compile", "(O)", key);
        code = fresh ? PyObject_CallMethod(kernel->compiled, "setdefault", "OO", key, fresh) : NULL;
        Py_XDECREF(fresh), Py_XDECREF(code);
    }
    Py_XDECREF(key);
    return code ? PyCapsule_GetPointer(code, LOADED_KERNEL) : NULL;
}

// It comes from the library, whose allocator keeps memory for reuse and can be captured in a graph.
static bool add_workspace(Call *call, const foldc_kernel *code) {
    size_t bytes;
    if (!check(foldc_workspace_size(code, call->values, call->count, &bytes))) return false;
    if (!bytes) return true;
    PyObject *memory =
        PyObject_CallFunction(call->library->allocate, "O(n)sO", call->lead,
                              (Py_ssize_t)bytes + WORKSPACE_ALIGNMENT, "u8", Py_False);
    if (!array_open(&call->workspace, memory, "the workspace")) return false;
    char *start = (char *)call->workspace.exported.data + call->workspace.exported.byte_offset;
    call->values[call->count++] =
        foldc_workspace(start + -(uintptr_t)start % WORKSPACE_ALIGNMENT, bytes);
    return true;
}

// Unless all arrays are of one library that has a current stream, nothing orders the launch among
// their other uses, so it waits for the device before and after.
static bool choose_stream(Call *call, const foldc_kernel *code, bool *waits) {
    *waits = true;
    for (int i = 0; i < call->kernel->argument_count; i++) {
        const Library *library = call->operands[i].array.library;
        if (library && library->object != call->library->object) return true;
    }
    PyObject *stream = CALL_METHOD(call->library->object, stream, call->lead);
    if (!stream) return false;
    *waits = stream == Py_None;
    if (!*waits) call->values[call->count++] = foldc_stream(PyLong_AsVoidPtr(stream));
    Py_DECREF(stream);
    return !PyErr_Occurred() && (*waits || add_workspace(call, code));
}

static bool launch(Call *call) {
    const foldc_kernel *code = find_code(call);
    bool waits = false;
    if (!code || (call->device.device_type != kDLCPU && !choose_stream(call, code, &waits)))
        return false;
    PyThreadState *thread = PyEval_SaveThread();
    int status = waits ? foldc_synchronize(code) : FOLDC_OK;
    if (!status) status = foldc_launch(code, call->values, call->count);
    if (!status && waits) status = foldc_synchronize(code);
    PyEval_RestoreThread(thread);
    return check(status);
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
                    find_lead(&call) && check_leading_axes(&call) && allocate_outputs(&call) &&
                    launch(&call);
    PyObject *result = launched ? results(&call) : NULL;
    for (Operand *operand = operands; operand < operands + kernel->argument_count; operand++)
        array_release(&operand->array), Py_XDECREF(operand->view);
    array_release(&call.workspace);

    return result;
}
