#include "array.h"

// DLPack 1.0's DLManagedTensorVersioned, and the codes, which older headers lack.
typedef struct {
    uint32_t major, minor;
    void *context, (*deleter)(void *);
    uint64_t flags;
    DLTensor tensor;
} VersionedTensor;
enum { DL_READ_ONLY = 1, DL_BOOL = 6 };

// What NumPy's __array_struct__ holds. Unlike its DLPack, this covers read-only arrays in every
// release, and the types of ml_dtypes.
typedef struct {
    int two, rank;
    char kind;
    int item_bytes, flags;
    int64_t *shape, *strides;
    void *data;
} NumpyArray;
enum { NUMPY_NOT_SWAPPED = 0x200, NUMPY_WRITEABLE = 0x400 };

// DLPack's code, or -1 after an exception.
static int numpy_type_code(const Array *array, const NumpyArray *numpy) {
    if (numpy->kind == 'f' && numpy->item_bytes > 1) return kDLFloat;
    if (numpy->kind == 'i') return kDLInt;
    if (numpy->kind == 'u') return kDLUInt;
    if (numpy->kind == 'b') return DL_BOOL;
    PyObject *found = CALL_METHOD(array->library->object, type_of, array->object);
    int code = found ? (int)PyLong_AsLong(found) : -1;
    Py_XDECREF(found);
    return code;
}

static bool read_numpy(Array *array, const NumpyArray *numpy) {
    int code = numpy_type_code(array, numpy);
    array->exported = (DLTensor){.data = numpy->data,
                                 .device = {kDLCPU, 0},
                                 .ndim = numpy->rank,
                                 .dtype = {code, numpy->item_bytes * CHAR_BIT, 1},
                                 .shape = numpy->shape,
                                 .strides = numpy->strides};
    array->has_byte_strides = true;
    array->is_read_only = !(numpy->flags & NUMPY_WRITEABLE);
    array->is_byte_swapped = !(numpy->flags & NUMPY_NOT_SWAPPED);
    return code >= 0;
}

// A capsule that is not marked as used frees its tensor itself, so it need only be kept.
static bool read_capsule(Array *array, const char *name) {
    PyObject *capsule = array->capsule;
    if (PyCapsule_IsValid(capsule, NULL))
        return read_numpy(array, PyCapsule_GetPointer(capsule, NULL));
    if (PyCapsule_IsValid(capsule, "dltensor")) {
        array->exported = ((DLManagedTensor *)PyCapsule_GetPointer(capsule, "dltensor"))->dl_tensor;
    } else if (PyCapsule_IsValid(capsule, "dltensor_versioned")) {
        const VersionedTensor *managed = PyCapsule_GetPointer(capsule, "dltensor_versioned");
        if (managed->major != 1) return refuse("'%s' is of DLPack %u, not 1", name, managed->major);
        array->exported = managed->tensor;
        array->is_read_only = managed->flags & DL_READ_ONLY;
    } else {
        return refuse("the __dlpack__ of '%s' gave %R, not an unused DLPack capsule", name,
                      capsule);
    }
    return true;
}

static bool export(Array *array, const char *name) {
    const Library *library = array->library;
    if (library->export_directly)
        return library->export_directly(array->object, &array->exported) == 0 || blame(name);
    array->capsule = CALL(library->export, array->object);
    return array->capsule ? read_capsule(array, name) : blame(name);
}

bool array_open(Array *array, PyObject *object, const char *name) {
    array->object = object;
    return object && (array->library = library_of(object)) && export(array, name);
}

bool array_accept(Array *array, PyObject *object, const foldc_argument *argument, PyObject *type) {
    const Library *library = array->library = library_of(object);
    if (!library) return false;
    if (argument->role == FOLDC_INPUT) {
        array->object = library_readable(library, object, type);
    } else {
        PyObject *is_inout = argument->role == FOLDC_INOUT ? Py_True : Py_False;
        array->object =
            library->writable ? CALL(library->writable, object, is_inout) : Py_NewRef(object);
    }
    if (!array->object) return blame(argument->name);
    if (!export(array, argument->name)) return false;
    return argument->role == FOLDC_INPUT || !array->is_read_only ||
           refuse("'%s' is read-only, but the kernel writes it", argument->name);
}

void array_release(Array *array) {
    Py_XDECREF(array->capsule), Py_XDECREF(array->object);
}

// In bytes.
static int stride_unit(const Array *array) {
    return array->has_byte_strides ? 1 : array->exported.dtype.bits / CHAR_BIT;
}

// Whether the first `count` axes are evenly spaced, as if they were one; and that one's stride.
// The stride along a size of 1 means nothing, and producers put anything there.
static bool merge_axes(const DLTensor *tensor, int count, int64_t *stride) {
    int64_t size = 1;
    for (int axis = count - 1; axis >= 0; size *= tensor->shape[axis--]) {
        if (tensor->shape[axis] == 1) continue;
        if (size == 1) *stride = tensor->strides[axis];
        if (tensor->strides[axis] != *stride * size) return false;
    }
    return true;
}

static bool is_empty(const DLTensor *tensor) {
    for (int axis = 0; axis < tensor->ndim; axis++)
        if (!tensor->shape[axis]) return true;
    return false;
}

static bool fit_strides(Array *array, int item_bytes, bool is_strided) {
    const DLTensor *exported = &array->exported;
    int64_t stride = array->has_byte_strides ? item_bytes : 1;
    if (merge_axes(exported, exported->ndim, &stride) && stride * stride_unit(array) == item_bytes)
        return true;
    int leading = array_leading_axes(array);
    if (!is_strided || !merge_axes(exported, leading, &stride)) return false;
    for (int axis = 0; axis < array->tensor.ndim; axis++) {
        int64_t bytes =
            (axis ? exported->strides[leading - 1 + axis] : stride) * stride_unit(array);
        if (bytes % item_bytes && array->shape[axis] > 1) return false;
        array->strides[axis] = bytes / item_bytes;
    }
    array->tensor.strides = array->strides;
    return true;
}

// Older producers call bool u8.
static bool has_type(const DLTensor *tensor, const foldc_argument *argument) {
    DLDataType type = tensor->dtype;
    return type.bits == argument->type_bits && type.lanes == 1 &&
           (type.code == argument->type_code ||
            (type.code == kDLUInt && argument->type_code == DL_BOOL));
}

bool array_fit(Array *array, const foldc_argument *argument) {
    const DLTensor *exported = &array->exported;
    int extra = exported->ndim - argument->rank, item_bytes = argument->type_bits / CHAR_BIT;
    array->tensor = *exported;
    // libfoldc will refuse these, and says why.
    if (extra < 0 || (extra && !argument->rank) || !has_type(exported, argument)) return true;
    array->tensor.ndim = argument->rank;
    array->tensor.shape = array->shape;
    array->tensor.strides = NULL;
    for (int axis = 0; axis < argument->rank; axis++)
        array->shape[axis] = exported->shape[extra + axis];
    for (int axis = 0; axis < extra; axis++) array->shape[0] *= exported->shape[axis];
    if (is_empty(exported)) return true;
    uintptr_t address = (uintptr_t)exported->data + exported->byte_offset;
    if (array->is_byte_swapped || address & (item_bytes - 1)) return false;
    return !exported->strides || fit_strides(array, item_bytes, argument->strided);
}

PyObject *array_interface(PyObject *module, PyObject *object) {
    (void)module;
    Array array = {0};
    PyObject *interface = NULL;
    if (array_open(&array, Py_NewRef(object), "the array")) {
        const DLTensor *t = &array.exported;
        int64_t strides[t->ndim + 1];
        for (int axis = 0; t->strides && axis < t->ndim; axis++)
            strides[axis] = t->strides[axis] * stride_unit(&array);
        interface = Py_BuildValue("{sN sN sN s(NO) sO}", "typestr",
                                  PyUnicode_FromFormat("<u%d", t->dtype.bits / CHAR_BIT), "shape",
                                  tuple_of(t->shape, t->ndim), "strides",
                                  t->strides ? tuple_of(strides, t->ndim) : Py_NewRef(Py_None),
                                  "data", PyLong_FromVoidPtr((char *)t->data + t->byte_offset),
                                  Py_False, "owner", array.capsule ? array.capsule : object);
    }
    array_release(&array);
    return interface;
}
