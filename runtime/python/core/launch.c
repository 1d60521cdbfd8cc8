// The launch: the code for the arrays' device and, on a GPU, the stream and the workspace.
#include "call.h"

enum { WORKSPACE_ALIGNMENT = 256 };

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

bool call_launch(Call *call) {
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
