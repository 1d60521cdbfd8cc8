#include "cli/binding.h"

#include "cli/print.h"
#include "plan/workspace.h"
#include "util/file.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#define FAULT(options, ...) (diag_error((options)->diag, NOWHERE, __VA_ARGS__), false)

static bool settle_size(const Options *o, Binding *b, const Dim *dim, int64_t size,
                        const char *source) {
    if (b->sized & dim_bit(dim))
        return size == b->call.sizes[dim->id] ||
               FAULT(o, "the size of '%s' is %" PRId64 " %s, but %" PRId64 " %s", dim->name, size,
                     source, b->call.sizes[dim->id], b->sized_by[dim->id]);
    b->sized |= dim_bit(dim);
    b->call.sizes[dim->id] = size;
    b->sized_by[dim->id] = source;
    return true;
}

// "rows" or "(g, b)"
static const char *axis_name(Arena *arena, Dims dims) {
    Text names = {.arena = arena};
    EACH (dim, dims) text_item(&names, ", ", "%s", (*dim)->name);
    return dims.count > 1 ? text_format(arena, "(%s)", names.bytes) : names.bytes;
}

static bool settle_axis(const Options *o, Binding *b, Dims dims, int64_t length,
                        const char *source) {
    if (dims.count == 1) return settle_size(o, b, dims.at[0], length, source);
    PUSH(o->arena, b->groups, (GroupLength){dims, length, source});
    return true;
}

// The dims whose sizes follow from those that are settled, which it puts in `call`.
static DimSet find_known(const Options *o, const Kernel *kernel, const Binding *b, Call *call) {
    DimSet known = b->sized;
    EACH (dim, kernel->dims) {
        if ((*dim)->kind != DIM_DERIVED || known & dim_bit(*dim) ||
            dim_needs(kernel->graph, *dim) & ~known)
            continue;
        Node *size = for_any_sizes(kernel->graph, sizes_expand(kernel->graph, (*dim)->size));
        call->sizes[(*dim)->id] = reference_value(reference_new(o->arena, kernel, call), size).i;
        if (call->sizes[(*dim)->id] >= 0) known |= dim_bit(*dim);
    }
    return known;
}

// Infers the one unknown dim of a group, and starts over, as that may make others known.
static bool infer_from_groups(const Options *o, const Kernel *kernel, Binding *b) {
    for (int i = 0; i < b->groups.count; i++) {
        const GroupLength *group = &b->groups.at[i];
        Call call = b->call;
        DimSet known = find_known(o, kernel, b, &call), members = dims_set(group->dims);
        Dims unknown = kernel_dims(kernel, members & ~known);
        int64_t others = call_product(&call, kernel_dims(kernel, members & known));
        if (unknown.count != 1 || !others) continue;
        if (group->length % others)
            return FAULT(o, "the size of %s is %" PRId64 " %s, which is not a multiple of %" PRId64,
                         axis_name(o->arena, group->dims), group->length, group->source, others);
        settle_size(o, b, unknown.at[0], group->length / others, group->source);
        i = -1;
    }
    return true;
}

static bool check_groups(const Options *o, const Kernel *kernel, const Binding *b) {
    EACH (group, b->groups)
        if (group->length != call_product(&b->call, group->dims))
            return FAULT(o, "the size of %s is %" PRId64 " %s, but %" PRId64 " with %s",
                         axis_name(o->arena, group->dims), group->length, group->source,
                         call_product(&b->call, group->dims),
                         call_describe(o->arena, kernel, &b->call));
    return true;
}

static bool convert_elements(const Options *o, const Tensor *tensor, const char *path, Npy *array) {
    Type from = TYPE_BOOL, to = tensor->type;
    if (array->kind == 'V')
        return (call_saves_as_f32(to) && type_size(to) == array->size) ||
               FAULT(o,
                     "'%s' is of %s, but '%s' holds raw %d-byte items, which only %s input takes",
                     tensor->name, type_name(to), path, array->size,
                     array->size == 1 ? "an fp8" : "a bf16");
    while (call_saves_as_f32(from) || call_element(from).kind != array->kind ||
           call_element(from).size != array->size)
        from++;
    if (from == to) return true;
    int64_t count = npy_count(array);
    void *converted = arena_alloc(o->arena, (size_t)(count * type_size(to)));
    for (int64_t i = 0; i < count; i++) {
        Value value = value_load(array->data, i, from), result = value_convert(value, from, to);
        if (type_is_integer(to) && value_exact(value, from) != value_exact(result, to))
            return FAULT(o, "'%s' is of %s, which cannot hold %s (element %" PRId64 " of '%s')",
                         tensor->name, type_name(to), print_value(value, from).text, i, path);
        value_store(converted, i, to, result);
    }
    array->data = converted;
    return true;
}

// Returns what is wrong, or null. Of a file that starts wrongly, a little is enough to say what.
static const char *read_array(Arena *arena, FILE *stream, Npy *array) {
    int first = getc(stream);
    char start[8], *bytes = start;
    size_t length = 0;
    if (first != EOF && ungetc(first, stream) == first) {
        if (first == 0x93)
            bytes = file_read_stream(arena, stream, SIZE_MAX, &length);
        else
            length = fread(start, 1, sizeof start, stream);
    }
    return ferror(stream) ? strerror(errno) : npy_decode(arena, bytes, length, array);
}

static bool load_input(const Options *o, Binding *b, const Tensor *tensor, const char *path,
                       Operand *operand) {
    Npy array = {0};
    bool is_stdin = text_equal(path, "-");
    FILE *stream = is_stdin ? stdin : fopen(path, "rb");
    const char *fault = stream ? read_array(o->arena, stream, &array) : strerror(errno);
    if (stream && !is_stdin) fclose(stream);
    if (fault) return FAULT(o, "cannot read '%s' from '%s': %s", tensor->name, path, fault);
    if (array.rank != tensor_rank(tensor)) {
        Text dims = {.arena = o->arena}, shape = {.arena = o->arena};
        for (int axis = 0; axis < tensor_rank(tensor); axis++)
            text_item(&dims, ", ", "%s", axis_name(o->arena, tensor_axis_dims(tensor, axis)));
        for (int axis = 0; axis < array.rank; axis++)
            text_item(&shape, ", ", "%" PRId64, array.shape[axis]);
        return FAULT(o, "'%s' has the dims [%s], but '%s' has the shape [%s]", tensor->name,
                     text_string(&dims), path, text_string(&shape));
    }
    const char *source = text_format(o->arena, "in '%s' (%s)", tensor->name, path);
    for (int axis = 0; axis < array.rank; axis++)
        if (!settle_axis(o, b, tensor_axis_dims(tensor, axis), array.shape[axis], source))
            return false;
    if (!convert_elements(o, tensor, path, &array)) return false;
    operand->data = array.data;
    return true;
}

// An inout takes OLD or OLD:NEW. A path may hold a colon too, so OLD is the shortest that exists.
static bool bind_inout(const Options *o, Binding *b, int argument, const Tensor *tensor,
                       const char *text) {
    const char *colon = strchr(text, ':');
    while (colon && !text_starts(text, "-:") &&
           access(text_slice(o->arena, text, (size_t)(colon - text)), F_OK))
        colon = strchr(colon + 1, ':');
    if (!colon && access(text, F_OK)) colon = strchr(text, ':');
    if (colon && !colon[1])
        return options_refuse(o, "'%s' has no path after its colon", tensor->name);
    if (colon) b->saved[argument] = colon + 1;
    return load_input(o, b, tensor,
                      colon ? text_slice(o->arena, text, (size_t)(colon - text)) : text,
                      &b->call.operands[argument]);
}

static bool bind_argument(const Options *o, Binding *b, Argument argument, int number,
                          const char *text) {
    const Param *param = argument.param;
    Operand *operand = &b->call.operands[number];
    if (!param && argument.tensor->old) return bind_inout(o, b, number, argument.tensor, text);
    if (!param && argument.tensor->kind == TENSOR_IN)
        return load_input(o, b, argument.tensor, text, operand);
    if (!param) return b->saved[number] = text, true;
    if (!front_parse_value(text, param->type, &operand->value))
        return FAULT(o, "'%s' takes a number of type %s, not '%s'", param->name,
                     type_name(param->type), text);
    return !param->fixed || error_between(operand->value, param->default_value, param->type) == 0 ||
           FAULT(o, "'%s' is %s here, but %s by -D", param->name, text,
                 print_value(param->default_value, param->type).text);
}

static bool bind_name(const Options *o, const Kernel *kernel, Binding *b, const char *name,
                      const char *text) {
    Strings names = {0};
    for (int i = 0; i < kernel->arguments.count; i++) {
        Argument argument = kernel->arguments.at[i];
        PUSH(o->arena, names, argument.param ? argument.param->name : argument.tensor->name);
        if (!text_equal(name, LAST(names))) continue;
        if (b->given[i]) return options_refuse(o, "'%s' is given twice", name);
        b->given[i] = text;
        return bind_argument(o, b, argument, i, text);
    }
    EACH (dim, kernel->dims) {
        if ((*dim)->kind == DIM_HIDDEN) continue;
        PUSH(o->arena, names, (*dim)->name);
        if (!text_equal(name, LAST(names))) continue;
        Value size = {0};
        if (!front_parse_value(text, TYPE_I64, &size) || size.i < 0)
            return FAULT(o, "'%s' is a dim, and takes a size, not '%s'", name, text);
        return settle_size(o, b, *dim, size.i, "on the command line");
    }
    return FAULT(o, "'%s' has no tensor, param or dim named '%s'%s", kernel->name, name,
                 diag_suggestion(o->arena, name, names));
}

bool call_bind(const Options *o, const Kernel *kernel, Binding *b) {
    int count = kernel->arguments.count;
    *b = (Binding){.call.operands = NEW_ARRAY(o->arena, Operand, count),
                   .given = NEW_ARRAY(o->arena, const char *, count),
                   .saved = NEW_ARRAY(o->arena, const char *, count)};
    for (int i = 0; i < count; i++)
        if (kernel->arguments.at[i].param)
            b->call.operands[i].value = kernel->arguments.at[i].param->default_value;
    EACH (dim, kernel->dims)
        if ((*dim)->kind != DIM_HIDDEN && ir_is_const((*dim)->size))
            settle_size(o, b, *dim, (*dim)->size->value.i,
                        (*dim)->kind == DIM_FREE ? "by -D" : "by the spec");
    EACH (text, o->bindings) {
        size_t length = strcspn(*text, "=");
        if (!bind_name(o, kernel, b, text_slice(o->arena, *text, length), *text + length + 1))
            return false;
    }
    return infer_from_groups(o, kernel, b);
}

bool call_has_value(const Kernel *kernel, const Binding *b, int argument) {
    const Param *param = kernel->arguments.at[argument].param;
    return b->given[argument] || param->has_default || param->fixed;
}

bool call_resolve(const Options *o, const Kernel *kernel, Binding *b) {
    Call derived = b->call;
    const Check *failed = reference_sizes(kernel, &derived);
    if (failed)
        return FAULT(o, "%s, with %s", failed->message, call_describe(o->arena, kernel, &b->call));
    EACH (dim, kernel->dims)
        if ((*dim)->kind == DIM_DERIVED &&
            !settle_size(o, b, *dim, derived.sizes[(*dim)->id],
                         dim_is_of_window(kernel, *dim) ? "by its window" : "by the spec"))
            return false;
    if (!check_groups(o, kernel, b)) return false;
    for (int i = 0; i < kernel->arguments.count; i++) {
        const Tensor *tensor = kernel->arguments.at[i].tensor;
        if (!tensor) continue;
        Npy array = call_array(&b->call, tensor);
        if (npy_count(&array) < 0)
            return FAULT(o, "'%s' is too large, with %s", tensor->name,
                         call_describe(o->arena, kernel, &b->call));
        call_make_dense(&b->call, tensor, &b->call.operands[i]);
    }
    return true;
}

// Open dims share one size, but a window's weights stay few.
static void set_open_sizes(const Kernel *kernel, Binding *b, int64_t size) {
    DimSet taps = 0;
    EACH (window, kernel->windows)
        if (window->out) taps |= dim_bit(window->tap);
    EACH (dim, kernel->dims)
        if ((*dim)->kind == DIM_FREE && !(b->sized & dim_bit(*dim)))
            b->call.sizes[(*dim)->id] = taps & dim_bit(*dim) ? 3 : size;
}

bool call_fill(const Options *o, const Kernel *kernel, Binding *b, double work) {
    for (int i = 0; i < kernel->arguments.count; i++) {
        const Param *param = kernel->arguments.at[i].param;
        if (param && !call_has_value(kernel, b, i))
            b->call.operands[i].value = value_convert((Value){.i = 2}, TYPE_I64, param->type);
    }
    Reference *reference = reference_new(o->arena, kernel, &b->call);
    int64_t best = 0;
    for (int64_t size = 1; size < INT32_MAX;
         size += MAX(1, size & (size - 1) ? size / 3 : size / 2)) {
        set_open_sizes(kernel, b, size);
        Call derived = b->call;
        if (reference_sizes(kernel, &derived)) continue;
        if (best && call_work(kernel, &derived, reference) > work) break;
        best = size;
    }
    set_open_sizes(kernel, b, MAX(best, 1));
    return call_resolve(o, kernel, b);
}
