// foldc run: one call of a kernel, from .npy files to .npy files or to the terminal.
#include "cli/commands.h"
#include "cli/print.h"
#include "cli/runner.h"
#include "cli/units.h"
#include "util/file.h"

#include <inttypes.h>

static bool is_output(Argument argument) {
    return argument.tensor && argument.tensor->kind == TENSOR_OUT;
}

static bool check_complete(const Options *o, const Kernel *kernel, const Binding *b) {
    Text missing = {.arena = o->arena};
    DimSet known = b->sized;
    for (int i = 0; i < kernel->arguments.count; i++) {
        Argument argument = kernel->arguments.at[i];
        if (argument.param && !call_has_value(kernel, b, i))
            text_item(&missing, " ", "%s=NUMBER", argument.param->name);
        if (argument.param || (is_output(argument) && !argument.tensor->old) || b->given[i])
            continue;
        text_item(&missing, " ", "%s=FILE.npy", argument.tensor->name);
        known |= dims_set(argument.tensor->dims);
    }
    EACH (dim, kernel->dims)
        if ((*dim)->kind == DIM_FREE && !(known & dim_bit(*dim)))
            text_item(&missing, " ", "%s=SIZE", (*dim)->name);
    if (missing.length) return options_refuse(o, "'%s' also needs %s", kernel->name, missing.bytes);

    for (int i = 0; i < kernel->arguments.count; i++) {
        const char *path = b->saved[i];
        if (!path || path_is_stream(path)) continue;
        if (path_same(o->arena, path, o->spec))
            return options_refuse(o, "'%s' is the spec, and would be overwritten", path);
        for (int j = 0; j < i; j++)
            if (b->saved[j] && path_same(o->arena, path, b->saved[j]))
                return options_refuse(o, "two of the outputs would be '%s'", path);
    }
    return true;
}

// A line per row, and an empty one between planes.
static void print_tensor(const Tensor *tensor, const Npy *array) {
    printf("%s: %s[", tensor->name, type_name(tensor->type));
    for (int axis = 0; axis < array->rank; axis++)
        printf("%s%" PRId64, axis ? ", " : "", array->shape[axis]);
    puts("]");
    int64_t count = npy_count(array), row = array->rank ? array->shape[array->rank - 1] : 1;
    int64_t plane = array->rank > 1 ? row * array->shape[array->rank - 2] : row;
    for (int64_t i = 1; i <= count && !ferror(stdout); i++) {
        Value value = value_load(array->data, i - 1, tensor->type);
        printf("%s%s", print_value(value, tensor->type).text,
               i % row                   ? " "
               : i % plane || i == count ? "\n"
                                         : "\n\n");
    }
}

static File encode_tensor(Arena *arena, const Tensor *tensor, Npy array, const char *path) {
    if (call_saves_as_f32(tensor->type)) {
        int64_t count = npy_count(&array);
        float *wide = NEW_ARRAY(arena, float, count);
        for (int64_t i = 0; i < count; i++)
            wide[i] = (float)value_load(array.data, i, tensor->type).f;
        array.data = wide;
    }
    Text file = npy_encode(arena, &array);
    return (File){path, file.bytes, file.length};
}

static void deliver(const Options *o, const Kernel *kernel, const Binding *b) {
    Files files = {0};
    for (int i = 0; i < kernel->arguments.count; i++) {
        if (!is_output(kernel->arguments.at[i])) continue;
        const Tensor *tensor = kernel->arguments.at[i].tensor;
        Npy array = call_array(&b->call, tensor);
        array.data = b->call.operands[i].data;
        if (b->saved[i])
            PUSH(o->arena, files, encode_tensor(o->arena, tensor, array, b->saved[i]));
        else
            print_tensor(tensor, &array);
    }
    file_replace(o->arena, o->diag, files);
}

void command_run(const Options *o) {
    const Source *source = units_source(o);
    Spec spec = {0};
    const Kernel *kernel = units_read(o, source, &spec) ? units_only_kernel(o, &spec) : NULL;
    Binding b;
    if (!kernel || !runner_admits(o, kernel) || !call_bind(o, kernel, &b) ||
        !check_complete(o, kernel, &b) || !call_resolve(o, kernel, &b))
        return;
    for (int i = 0; i < kernel->arguments.count; i++) {
        const Tensor *tensor = kernel->arguments.at[i].tensor;
        if (!is_output(kernel->arguments.at[i]) || tensor->old) continue;
        Npy array = call_array(&b.call, tensor);
        b.call.operands[i].data =
            arena_alloc(o->arena, (size_t)(npy_count(&array) * type_size(tensor->type)));
    }
    Runner runner;
    if (runner_open(o, source, kernel, &runner) && runner_run(&runner, &b.call))
        deliver(o, kernel, &b);
    runner_close(&runner);
}
