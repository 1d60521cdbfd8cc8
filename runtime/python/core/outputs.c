// The outputs that a call allocates, and the leading axes that they take from its other arrays.
#include "call.h"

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
bool call_check_leading_axes(const Call *call) {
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

bool call_allocate_outputs(Call *call) {
    const foldc_argument *argument;
    EACH_ARGUMENT (call, i, argument) {
        if (argument->role != FOLDC_OUTPUT || call->given[i]) continue;
        PyObject *shape = output_shape(call, argument),
                 *type = PyList_GetItem(call->kernel->types, i);
        if (!shape) return false;
        PyObject *output = CALL(call->library->allocate, call->lead, shape, type,
                                argument->is_partial ? Py_True : Py_False);
        Py_DECREF(shape);
        if (!array_open(&call->operands[i].array, output, argument->name) ||
            !call_add_tensor(call, i))
            return false;
    }
    return true;
}
