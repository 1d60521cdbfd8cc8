// Calls: a launch on any device, and the questions that come before one.
#include "kernel.h"

int foldc_sizes(const foldc_kernel *kernel, const foldc_value *values, size_t count,
                int64_t *sizes) {
    NEEDS(kernel);
    const Manifest *m = &kernel->manifest;
    DECLARE_CALL(call, kernel);
    TRY(rt_bind(&call, values, count, false));
    for (int id = 0; id < m->extent_count; id++) {
        if (m->extents[id].kind != EXTENT_FREE) continue;
        NEEDS(sizes);
        *sizes++ = call.sizes[id];
    }
    return FOLDC_OK;
}

int foldc_shape(const foldc_kernel *kernel, const foldc_value *values, size_t count,
                const char *tensor, int64_t *shape) {
    NEEDS(kernel);
    NEEDS(tensor);
    const Manifest *m = &kernel->manifest;
    DECLARE_CALL(call, kernel);
    TRY(rt_bind(&call, values, count, false));
    for (const Formal *formal = m->formals; formal < m->formals + m->formal_count; formal++) {
        if (formal->facts.role == FOLDC_PARAM || !rt_equal(formal->facts.name, tensor)) continue;
        if (formal->facts.rank) NEEDS(shape);
        for (int axis = 0; axis < formal->facts.rank; axis++)
            shape[axis] = call.sizes[formal->extents[axis]];
        return FOLDC_OK;
    }
    return FAIL(FOLDC_EARGUMENT, "'%s' has no tensor named '%s'", m->name, tensor);
}

static bool has_output(const Call *call) {
    const Manifest *m = &call->kernel->manifest;
    for (int i = 0; i < m->formal_count; i++)
        if (rt_is_written(&m->formals[i]) && call->elements[i]) return true;
    return false;
}

static size_t workspace_bytes(const Call *call) {
    int bytes = call->kernel->manifest.workspace;
    return bytes >= 0 && has_output(call) ? call->values[bytes] : 0;
}

int foldc_workspace_size(const foldc_kernel *kernel, const foldc_value *values, size_t count,
                         size_t *bytes) {
    NEEDS(kernel);
    NEEDS(bytes);
    DECLARE_CALL(call, kernel);
    TRY(rt_bind(&call, values, count, false));
    *bytes = workspace_bytes(&call);
    return FOLDC_OK;
}

static int call_packed(const Call *call) {
    const Manifest *m = &call->kernel->manifest;
    void *slots[m->formal_count * (1 + RANK_LIMIT) + m->extent_count + 2];
    int count = 0;
    for (const Formal *formal = m->formals; formal < m->formals + m->formal_count; formal++)
        for (int word = 0; word <= formal->facts.strided * formal->facts.rank; word++)
            slots[count++] = call->packet + formal->offset + word * sizeof(int64_t);
    for (const Extent *extent = m->extents; extent < m->extents + m->extent_count; extent++)
        if (extent->kind == EXTENT_FREE) slots[count++] = call->packet + extent->offset;
    slots[count++] = call->packet + m->workspace_offset;
    slots[count] = (void *)&call->stream; // only the simulator reads it
    int status = call->kernel->packed(slots);
    if (status == FOLDC_EDEVICE && call->kernel->simulator_error)
        return FAIL(status, "the simulator stopped %s", call->kernel->simulator_error());
    return status ? FAIL(status, "'%s' refused the call with status %d", m->name, status)
                  : FOLDC_OK;
}

static int run(const Call *call, const void *workspace) {
    const foldc_kernel *kernel = call->kernel;
    const Manifest *m = &kernel->manifest;
    if (kernel->packed) {
        rt_put(call->packet, m->workspace_offset, (uintptr_t)workspace);
        return call_packed(call);
    }
    Dispatch dispatch = {&kernel->module, call->stream, m,
                         call->packet,    call->values, (char *)workspace};
    return m->pool_count ? rt_dispatch_program(&dispatch) : rt_dispatch(&dispatch);
}

static int require_code(const foldc_kernel *kernel) {
    NEEDS(kernel);
    if (kernel->module.device.compiler) return FOLDC_OK;
    return FAIL(FOLDC_EARGUMENT, "'%s' was loaded for the device none, and has no code",
                kernel->manifest.name);
}

int foldc_launch(const foldc_kernel *kernel, const foldc_value *values, size_t count) {
    TRY(require_code(kernel));
    DECLARE_CALL(call, kernel);
    TRY(rt_bind(&call, values, count, true));
    if (!has_output(&call)) return FOLDC_OK;
    size_t bytes = workspace_bytes(&call);
    if (!bytes) return run(&call, NULL);
    const foldc_value *given = call.workspace;
    if (given) {
        if (!given->pointer || (uintptr_t)given->pointer % WORKSPACE_ALIGNMENT ||
            (uint64_t)given->integer < bytes)
            return FAIL(FOLDC_EWORKSPACE, "the workspace must have %zu bytes, aligned to %d", bytes,
                        WORKSPACE_ALIGNMENT);
        return run(&call, given->pointer);
    }
    void *borrowed;
    TRY(rt_borrow(&kernel->module.device, bytes, call.stream, &borrowed));
    int status = run(&call, borrowed);
    rt_give_back(&kernel->module.device, borrowed, call.stream);
    return status;
}

int foldc_function(const foldc_kernel *kernel, foldc_any_function **function) {
    TRY(require_code(kernel));
    NEEDS(function);
    *function = kernel->function;
    if (*function) return FOLDC_OK;
    return FAIL(FOLDC_EARGUMENT, "a kernel on a GPU has no typed function; use foldc_launch, or "
                                 "generate one with --jit");
}
