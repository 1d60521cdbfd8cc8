// The reference for a program: its calls in turn, on variables that each have memory of their own.
#include "ir/reference.h"

typedef struct {
    void *data;
    double *errors; // null unless they are wanted
    size_t count;
} Storage;

typedef struct {
    Reference *reference;
    Storage *variables;
    bool bounding;
} Machine;

static Storage storage_new(Arena *arena, const Machine *m, const Variable *variable) {
    size_t count = (size_t)reference_value(m->reference, variable->elements).i;
    return (Storage){arena_alloc(arena, count * (size_t)type_size(variable->type)),
                     m->bounding ? NEW_ARRAY(arena, double, count) : NULL, count};
}

static void copy(Storage to, Storage from, Type type) {
    if (!to.count) return;
    memcpy(to.data, from.data, to.count * (size_t)type_size(type));
    if (to.errors && from.errors) memcpy(to.errors, from.errors, to.count * sizeof(double));
}

static void run_call(const Machine *m, const Action *action) {
    Arena scratch = {0};
    const Kernel *callee = action->callee;
    Call call = reference_callee(&scratch, m->reference, action);
    Storage *results = NEW_ARRAY(&scratch, Storage, callee->arguments.count);
    for (int i = 0; i < callee->arguments.count; i++) {
        const Tensor *tensor = callee->arguments.at[i].tensor;
        const Variable *read = action->actuals[i].read;
        Operand *operand = &call.operands[i];
        if (read) operand->data = m->variables[read->id].data;
        if (read) operand->doubts = m->variables[read->id].errors;
        if (!tensor || tensor->kind == TENSOR_IN) continue;
        size_t count = (size_t)call_extent(&call, tensor, operand).count;
        results[i] = (Storage){arena_alloc(&scratch, count * (size_t)type_size(tensor->type)),
                               m->bounding ? NEW_ARRAY(&scratch, double, count) : NULL, count};
        if (read) copy(results[i], m->variables[read->id], tensor->type);
        operand->data = results[i].data;
        operand->errors = results[i].errors;
    }
    reference_run(callee, &call);
    for (int i = 0; i < callee->arguments.count; i++) {
        const Variable *written = action->actuals[i].written;
        if (written) copy(m->variables[written->id], results[i], written->type);
    }
    arena_free(&scratch);
}

static void run_actions(const Machine *m, Actions actions) {
    EACH (action, actions) {
        Arena scratch = {0};
        const Variable *to = action->to;
        if (action->kind == ACTION_CALL) run_call(m, action);
        if (to)
            copy(m->variables[to->id],
                 action->from ? m->variables[action->from->id] : storage_new(&scratch, m, to),
                 to->type);
        for (int64_t left = action->count ? reference_value(m->reference, action->count).i : 0;
             left > 0; left--)
            run_actions(m, action->body);
        arena_free(&scratch);
    }
}

Call reference_callee(Arena *arena, Reference *reference, const Action *action) {
    const Kernel *callee = action->callee;
    Call call = {.operands = NEW_ARRAY(arena, Operand, callee->arguments.count)};
    for (int id = 0; id < MAX_DIMS; id++)
        if (action->sizes[id]) call.sizes[id] = reference_value(reference, action->sizes[id]).i;
    for (int i = 0; i < callee->arguments.count; i++) {
        if (!action->actuals[i].value) continue;
        Estimate param = reference_estimate(reference, action->actuals[i].value);
        call.operands[i].value = param.value;
        call.operands[i].doubts = NEW(arena, param.error);
    }
    reference_sizes(callee, &call);
    for (int i = 0; i < callee->arguments.count; i++)
        if (callee->arguments.at[i].tensor)
            call_make_dense(&call, callee->arguments.at[i].tensor, &call.operands[i]);
    return call;
}

void reference_run_program(const Kernel *kernel, const Call *call) {
    Arena arena = {0};
    Variables variables = kernel->program->variables;
    Machine m = {reference_new(&arena, kernel, call), NEW_ARRAY(&arena, Storage, variables.count),
                 false};
    for (int i = 0; i < kernel->arguments.count; i++)
        m.bounding |= call->operands[i].errors != NULL;
    EACH (variable, variables) {
        const Tensor *tensor = (*variable)->argument;
        Storage *own = &m.variables[(*variable)->id];
        *own = storage_new(&arena, &m, *variable);
        if (tensor && tensor_is_given(tensor))
            copy(*own, (Storage){.data = call->operands[argument_number(kernel, tensor)].data},
                 tensor->type);
    }
    run_actions(&m, kernel->program->actions);
    EACH (variable, variables) {
        const Tensor *tensor = (*variable)->argument;
        if (!tensor || tensor->kind == TENSOR_IN) continue;
        const Operand *operand = &call->operands[argument_number(kernel, tensor)];
        Storage own = m.variables[(*variable)->id];
        copy((Storage){operand->data, operand->errors, own.count}, own, tensor->type);
    }
    arena_free(&arena);
}
