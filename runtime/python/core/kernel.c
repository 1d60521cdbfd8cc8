// The base class of foldc.Kernel: what a kernel takes, and the shapes that follow from that.
#include "library.h"

static const char *name_at(const Kernel *kernel, int number) {
    const foldc_argument *argument = kernel->arguments[number];
    return argument ? argument->name
                    : foldc_dim_at(kernel->signature, number - kernel->argument_count);
}

// Appends a new reference, which is null after an exception; so is the list then.
static void append(PyObject **list, PyObject *item) {
    if (!item || PyList_Append(*list, item) != 0) Py_CLEAR(*list);
    Py_XDECREF(item);
}

static bool list_arguments(Kernel *kernel) {
    while (foldc_argument_at(kernel->signature, kernel->argument_count)) kernel->argument_count++;
    while (foldc_dim_at(kernel->signature, kernel->dim_count)) kernel->dim_count++;
    kernel->arguments =
        PyMem_Calloc(kernel->argument_count + kernel->dim_count + 1, sizeof *kernel->arguments);
    if (!kernel->arguments) return PyErr_NoMemory(), false;
    kernel->types = PyList_New(0);
    for (int i = 0; kernel->types && i < kernel->argument_count; i++) {
        kernel->arguments[i] = foldc_argument_at(kernel->signature, i);
        append(&kernel->types, PyUnicode_InternFromString(kernel->arguments[i]->type));
    }
    return kernel->types;
}

static bool number_names(Kernel *kernel) {
    kernel->numbers = PyDict_New();
    for (int i = 0; kernel->numbers && i < kernel->argument_count + kernel->dim_count; i++) {
        PyObject *number = PyLong_FromLong(i);
        if (!number || PyDict_SetItemString(kernel->numbers, name_at(kernel, i), number) != 0)
            Py_CLEAR(kernel->numbers);
        Py_XDECREF(number);
    }
    return kernel->numbers;
}

static PyObject *kernel_new(PyTypeObject *type, PyObject *positional, PyObject *keywords) {
    (void)keywords;
    PyObject *owner;
    int is_specialised;
    if (!PyArg_ParseTuple(positional, "Op", &owner, &is_specialised)) return NULL;
    const foldc_kernel *signature = PyCapsule_GetPointer(owner, LOADED_KERNEL);
    Kernel *kernel = signature ? (Kernel *)PyType_GenericAlloc(type, 0) : NULL;
    if (!kernel) return NULL;
    kernel->owner = Py_NewRef(owner);
    kernel->signature = signature;
    kernel->is_specialised = is_specialised;
    if (list_arguments(kernel) && number_names(kernel) && (kernel->compiled = PyDict_New()))
        return (PyObject *)kernel;
    Py_DECREF(kernel);
    return NULL;
}

static void kernel_free(PyObject *self) {
    Kernel *kernel = (Kernel *)self;
    PyTypeObject *type = Py_TYPE(self);
    Py_XDECREF(kernel->compiled), Py_XDECREF(kernel->numbers), Py_XDECREF(kernel->types);
    PyMem_Free(kernel->arguments);
    Py_XDECREF(kernel->owner);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

bool kernel_take_keywords(const Kernel *kernel, PyObject *keywords, PyObject **given) {
    PyObject *name, *value;
    for (Py_ssize_t at = 0; keywords && PyDict_Next(keywords, &at, &name, &value);) {
        PyObject *number = PyDict_GetItem(kernel->numbers, name);
        if (!number)
            return refuse("'%s' has no tensor, param or free dim named %R",
                          foldc_name(kernel->signature), name);
        PyObject **slot = &given[PyLong_AsLong(number)];
        if (*slot) return refuse("%R is given twice", name);
        *slot = value == Py_None ? NULL : value;
    }
    return true;
}

static bool is_floating(const char *type) {
    return strchr(type, 'f');
}

// A number may be an array, whose library refuses it if its gradient would be lost.
static bool check_number(PyObject *object, const char *name) {
    if (PyFloat_CheckExact(object) || PyLong_CheckExact(object)) return true;
    const Library *library = library_of(object);
    PyObject *readable = library ? library_readable(library, object, Py_None) : NULL;
    Py_XDECREF(readable);
    return readable || blame(name);
}

static bool read_integer(const char *name, PyObject *integer, foldc_value *value) {
    int overflow;
    *value = foldc_integer(name, PyLong_AsLongLongAndOverflow(integer, &overflow));
    if (overflow) *value = foldc_unsigned(name, PyLong_AsUnsignedLongLong(integer));
    return !PyErr_Occurred() || (PyErr_Clear(), refuse("'%s' cannot hold %R", name, integer));
}

// libfoldc checks the number against the param's type, and rounds it.
bool kernel_read_number(const Kernel *kernel, int number, PyObject *object, foldc_value *value) {
    const foldc_argument *param = kernel->arguments[number];
    const char *name = name_at(kernel, number), *type = param ? param->type : "i64";
    if (!check_number(object, name)) return false;
    // NumPy's bools are no integers, but they convert to floats.
    bool is_bool = strcmp(type, "bool") == 0;
    PyObject *integer = is_bool || is_floating(type) ? NULL : PyNumber_Index(object);
    if (integer) {
        bool fits = read_integer(name, integer, value);
        Py_DECREF(integer);
        return fits;
    }
    PyErr_Clear();
    double real = PyFloat_AsDouble(object);
    if (PyErr_Occurred())
        return PyErr_Clear(), refuse("'%s' takes a number, not %.80R", name, object);
    if (is_bool && real != 0 && real != 1)
        return refuse("'%s' is bool, and cannot hold %R", name, object);
    *value = is_bool ? foldc_integer(name, real == 1) : foldc_real(name, real);
    return true;
}

// A tensor of the argument's type that has only a shape.
typedef struct {
    DLTensor tensor;
    int64_t shape[MAX_RANK];
} Outline;

static bool read_outline(const foldc_argument *argument, PyObject *shape, Outline *outline) {
    if (!PyTuple_Check(shape) || PyTuple_Size(shape) != argument->rank)
        return refuse("the shape of '%s' is a tuple of %d sizes, not %.80R", argument->name,
                      argument->rank, shape);
    outline->tensor = (DLTensor){.ndim = argument->rank,
                                 .dtype = {argument->type_code, argument->type_bits, 1},
                                 .shape = outline->shape};
    for (int axis = 0; axis < argument->rank; axis++) {
        outline->shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
        if (PyErr_Occurred()) return false;
    }
    return true;
}

static PyObject *kernel_shape(PyObject *self, PyObject *positional, PyObject *keywords) {
    const Kernel *kernel = (Kernel *)self;
    int total = kernel->argument_count + kernel->dim_count, count = 0, rank = 0;
    PyObject *given[total];
    Outline outlines[total];
    foldc_value values[total];
    const char *name;
    memset((void *)given, 0, sizeof given);
    if (!PyArg_ParseTuple(positional, "s", &name) || !kernel_take_keywords(kernel, keywords, given))
        return NULL;
    for (int i = 0; i < total; i++) {
        const foldc_argument *argument = kernel->arguments[i];
        if (argument && strcmp(argument->name, name) == 0) rank = argument->rank;
        if (!given[i]) continue;
        foldc_value *value = &values[count++];
        if (argument && argument->role != FOLDC_PARAM) {
            if (!read_outline(argument, given[i], &outlines[i])) return NULL;
            *value = foldc_tensor(argument->name, &outlines[i].tensor);
        } else if (!kernel_read_number(kernel, i, given[i], value)) {
            return NULL;
        }
    }
    int64_t shape[MAX_RANK];
    return check(foldc_shape(kernel->signature, values, count, name, shape)) ? tuple_of(shape, rank)
                                                                             : NULL;
}

static PyObject *default_of(const foldc_argument *a) {
    if (!a->has_default) return Py_NewRef(Py_None);
    if (is_floating(a->type)) return PyFloat_FromDouble(a->default_real);
    if (a->type_code == kDLInt) return PyLong_FromLongLong(a->default_integer);
    if (a->type_code == kDLUInt) return PyLong_FromUnsignedLongLong((uint64_t)a->default_integer);
    return PyBool_FromLong(a->default_integer);
}

static PyObject *describe_argument(const foldc_argument *a) {
    static const char *const roles[] = {[FOLDC_INPUT] = "in",
                                        [FOLDC_OUTPUT] = "out",
                                        [FOLDC_PARAM] = "param",
                                        [FOLDC_INOUT] = "inout"};
    PyObject *axes = PyList_New(0);
    for (int axis = 0; axes && axis < a->rank; axis++)
        append(&axes, Py_BuildValue("sLK", a->dims[axis], (long long)a->shape[axis],
                                    (unsigned long long)a->needs[axis]));
    return Py_BuildValue("sssNN", a->name, roles[a->role], a->type, axes, default_of(a));
}

static PyObject *kernel_describe(PyObject *self, PyObject *unused) {
    (void)unused;
    const Kernel *kernel = (Kernel *)self;
    PyObject *arguments = PyList_New(0), *dims = PyList_New(0);
    for (int i = 0; arguments && i < kernel->argument_count; i++)
        append(&arguments, describe_argument(kernel->arguments[i]));
    for (int i = 0; arguments && dims && i < kernel->dim_count; i++)
        append(&dims, PyUnicode_FromString(foldc_dim_at(kernel->signature, i)));
    return Py_BuildValue("sNN", foldc_name(kernel->signature), arguments, dims);
}

static PyMethodDef methods[] = {
    {"shape", (PyCFunction)(void (*)(void))kernel_shape, METH_VARARGS | METH_KEYWORDS,
     "shape($self, tensor, /, **values)\n--\n\n"
     "The shape of the named tensor, given the shapes of others, the sizes of dims and the\n"
     "integer params: pool.shape('y', x=(1, 9, 9, 3)). It compiles nothing."},
    {"_describe", kernel_describe, METH_NOARGS, NULL},
    {0}};

static PyType_Slot slots[] = {{Py_tp_new, kernel_new},
                              {Py_tp_dealloc, kernel_free},
                              {Py_tp_call, kernel_call},
                              {Py_tp_methods, methods},
                              {0}};

PyType_Spec kernel_spec = {"foldc._core.Kernel", sizeof(Kernel), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
