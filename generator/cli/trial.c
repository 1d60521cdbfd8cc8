#include "cli/trial.h"

#include "cli/print.h"
#include "util/guard.h"

#include <inttypes.h>
#include <math.h>

enum { UNWRITTEN = 0x5A }; // what an output's bytes start as

typedef struct Buffer {
    const Tensor *tensor; // null for a param
    Extent extent;
    size_t bytes, padding;
    char *memory;   // the lowest element; the padding lies before it
    int replaces;   // the input that an output is computed over, or -1
    char *old;      // of an inout: what `memory` starts as
    char *expected; // of an output, laid out as `memory` is
    double *errors;
} Buffer;

static Buffer lay_out(const Trial *t, int argument) {
    Buffer b = {.tensor = t->kernel->arguments.at[argument].tensor, .replaces = -1};
    if (!b.tensor) return b;
    size_t size = (size_t)type_size(b.tensor->type);
    b.extent = call_extent(&t->call, b.tensor, &t->call.operands[argument]);
    b.bytes = (size_t)b.extent.count * size;
    b.padding = t->placement == PLACE_ODD ? size : 0;
    return b;
}

static int64_t origin_bytes(const Buffer *b) {
    return b->extent.origin * type_size(b->tensor->type);
}

Route trial_route(Arena *arena, const Trial *t, const Plan *plan, Reference *reference) {
    size_t addresses = 0; // their low bits, ORed
    for (int i = 0; i < t->kernel->arguments.count; i++) {
        Buffer b = lay_out(t, i);
        if (b.tensor)
            addresses |=
                (t->placement == PLACE_LAST ? -b.bytes : b.padding) + (size_t)origin_bytes(&b);
    }
    return call_route(arena, plan, reference, addresses);
}

const char *trial_describe(Arena *arena, const Trial *t) {
    static const char *const placements[] = {"each tensor after a guard page",
                                             "each tensor before a guard page",
                                             "each tensor one element past a page's start"};
    Text text = {.arena = arena};
    text_add(&text, call_describe(arena, t->kernel, &t->call));
    for (int i = 0; i < t->kernel->arguments.count; i++) {
        const Tensor *tensor = t->kernel->arguments.at[i].tensor;
        if (!tensor || !tensor->strided) continue;
        text_addf(&text, ", strides of %s", tensor->name);
        for (int axis = 0; axis < tensor_rank(tensor); axis++)
            text_addf(&text, " %" PRId64, call_stride(tensor, &t->call.operands[i], axis));
    }
    text_addf(&text, ", %s, %s%s", sample_name(t->kind), placements[t->placement],
              t->in_place ? ", in place where it may be" : "");
    return text.bytes;
}

static void pair_in_place(Trial *t) {
    int count = t->kernel->arguments.count;
    bool *taken = NEW_ARRAY(&t->arena, bool, count);
    for (Buffer *out = t->buffers; out < t->buffers + count; out++) {
        if (!out->tensor || out->tensor->kind != TENSOR_OUT || out->tensor->strided || out->old)
            continue;
        for (int i = 0; i < count && out->replaces < 0; i++) {
            const Tensor *in = t->buffers[i].tensor;
            if (in && !in->strided && !taken[i] && tensor_may_replace(out->tensor, in))
                out->replaces = i, taken[i] = true;
        }
    }
}

void trial_allocate(Trial *t) {
    t->call = call_copy(&t->arena, t->kernel, &t->call);
    t->buffers = NEW_ARRAY(&t->arena, Buffer, t->kernel->arguments.count);
    for (int i = 0; i < t->kernel->arguments.count; i++) {
        Buffer *b = &t->buffers[i];
        Operand *operand = &t->call.operands[i];
        *b = lay_out(t, i);
        if (!b->tensor) continue;
        Guard guard = t->placement == PLACE_LAST ? GUARD_AFTER : GUARD_BEFORE;
        b->memory = (char *)guarded_alloc(b->padding + b->bytes, guard) + b->padding;
        if (operand->data)
            memcpy(b->memory, operand->data, b->bytes);
        else if (tensor_is_given(b->tensor))
            sample_fill(&t->random, b->memory, b->extent.count, b->tensor->type, t->kind);
        if (b->tensor->old) b->old = arena_copy(&t->arena, b->memory, b->bytes);
        operand->data = b->memory + origin_bytes(b);
    }
    if (t->in_place) pair_in_place(t);
}

static void reset_output(const Trial *t, const Buffer *b, char *memory) {
    if (b->old)
        memcpy(memory, b->old, b->bytes);
    else if (b->replaces < 0)
        memset(memory, UNWRITTEN, b->bytes);
    else
        memcpy(memory, t->buffers[b->replaces].memory, b->bytes);
}

// Returns the call that writes what is expected.
static Call make_expected(Trial *t) {
    Call call = call_copy(&t->arena, t->kernel, &t->call);
    for (int i = 0; i < t->kernel->arguments.count; i++) {
        Buffer *b = &t->buffers[i];
        if (!b->tensor || b->tensor->kind != TENSOR_OUT) continue;
        b->expected = arena_alloc(&t->arena, b->bytes);
        b->errors = NEW_ARRAY(&t->arena, double, b->extent.count);
        reset_output(t, b, b->expected);
        call.operands[i].data = b->expected + origin_bytes(b);
        call.operands[i].errors = b->errors + b->extent.origin;
    }
    return call;
}

void trial_expect(Trial *t) {
    Call call = make_expected(t);
    reference_run(t->kernel, &call);
}

bool trial_expect_from(Trial *t, const Runner *runner) {
    Call call = make_expected(t);
    return runner_run(runner, &call);
}

// "[2, 5]", or null if the offset lies between the tensor's elements.
static const char *find_position(Trial *t, int argument, int axis, int64_t offset,
                                 const char *outer) {
    Dims dims = t->buffers[argument].tensor->dims;
    if (axis == dims.count) return offset ? NULL : text_format(&t->arena, "[%s]", outer);
    int64_t stride = t->call.operands[argument].strides[axis];
    int64_t size = t->call.sizes[dims.at[axis]->id], first = 0;
    if (axis == dims.count - 1 && stride) first = offset / stride, size = MIN(size, first + 1);
    for (int64_t at = MAX(first, 0); at < size; at++) {
        char here[MAX_RANK * 24];
        snprintf(here, sizeof here, "%s%s%" PRId64, outer, axis ? ", " : "", at);
        const char *found = find_position(t, argument, axis + 1, offset - at * stride, here);
        if (found) return found;
    }
    return NULL;
}

static void report(Trial *t, const char *arch, Diag *diag, int argument, int64_t index) {
    const Buffer *b = &t->buffers[argument];
    const char *position = find_position(t, argument, 0, index - b->extent.origin, "");
    Type type = b->tensor->type;
    if (position)
        diag_error(diag, NOWHERE, "'%s' is wrong on %s: %s%s is %s, and should be %s within %.2g",
                   t->kernel->name, arch, b->tensor->name, position,
                   print_value(value_load(b->memory, index, type), type).text,
                   print_value(value_load(b->expected, index, type), type).text, b->errors[index]);
    else
        diag_error(diag, NOWHERE, "'%s' is wrong on %s: it wrote between the elements of '%s'",
                   t->kernel->name, arch, b->tensor->name);
}

// What lies between elements, or is left alone by a boundary, is allowed no error.
static bool compare(Trial *t, const char *arch, Diag *diag, int argument) {
    const Buffer *b = &t->buffers[argument];
    Type type = tensor_element(b->tensor);
    for (int64_t i = 0; i < b->extent.count; i++) {
        Value got = value_load(b->memory, i, type), wanted = value_load(b->expected, i, type);
        if (error_between(got, wanted, type) > b->errors[i])
            return report(t, arch, diag, argument, i), false;
        t->unjudged += isinf(b->errors[i]) != 0;
    }
    t->elements += b->extent.count;
    return true;
}

Call trial_reset(Trial *t) {
    Call call = call_copy(&t->arena, t->kernel, &t->call);
    int count = t->kernel->arguments.count;
    for (const Buffer *b = t->buffers; b < t->buffers + count; b++) {
        if (b->expected) reset_output(t, b, b->memory);
        if (b->replaces >= 0) call.operands[b->replaces].data = b->memory;
    }
    return call;
}

bool trial_compare(Trial *t, const char *arch, Diag *diag) {
    for (int i = 0; i < t->kernel->arguments.count; i++)
        if (t->buffers[i].expected && !compare(t, arch, diag, i)) return false;
    return true;
}

bool trial_judge(Trial *t, const Runner *runner) {
    Call call = trial_reset(t);
    return runner_run(runner, &call) &&
           trial_compare(t, runner_arch(runner), runner->options->diag);
}

void trial_free(Trial *t) {
    for (int i = 0; t->buffers && i < t->kernel->arguments.count; i++) {
        const Buffer *b = &t->buffers[i];
        if (b->tensor) guarded_free(b->memory - b->padding, b->padding + b->bytes);
    }
    t->buffers = NULL;
    arena_free(&t->arena);
}
