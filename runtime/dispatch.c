// A kernel on a GPU: the choice of its variants, and their launches.
#include "kernel.h"

// The first that suits the call, or null.
static const Route *choose_route(const Dispatch *call, const Route *first, const Route *end) {
    const Manifest *m = call->manifest;
    uintptr_t addresses = 0;
    for (const Formal *formal = m->formals; formal < m->formals + m->formal_count; formal++)
        if (formal->facts.role != FOLDC_PARAM)
            addresses |= (uintptr_t)rt_address(call->packet, formal);
    for (const Route *route = first; route < end; route++)
        if (call->values[route->when] && (!route->alignment || addresses % route->alignment == 0))
            return route;
    return NULL;
}

// Pointer -1 is what is left of the workspace. `offset` is a value.
static void set_pointer(const Dispatch *call, int pointer, int offset) {
    rt_put(call->packet, call->manifest->workspace_offset + (pointer + 1) * (int)sizeof(void *),
           (uintptr_t)rt_in_workspace(call, offset));
}

static int launch_nest(const Dispatch *call, const Route *nest) {
    const Manifest *m = call->manifest;
    const Route *variant = choose_route(call, m->variants + nest->first, m->variants + nest->end);
    if (!variant) return FAIL(FOLDC_EDEVICE, "no variant of '%s' takes these sizes", m->name);
    for (int i = variant->first; i < variant->end; i++)
        TRY(foldc_jit_launch(call->module, m->first_function + i,
                             (int64_t)call->values[m->blocks[i]], call->packet, call->stream));
    return FOLDC_OK;
}

int rt_dispatch(const Dispatch *call) {
    const Manifest *m = call->manifest;
    const Route *sequence = choose_route(call, m->sequences, m->sequences + m->sequence_count);
    if (!sequence) return FAIL(FOLDC_EDEVICE, "no variant of '%s' takes these sizes", m->name);
    for (const Placement *p = m->placements; p < m->placements + m->placement_count; p++)
        if (p->sequence == sequence - m->sequences) set_pointer(call, p->pointer, p->offset);
    set_pointer(call, -1, sequence->bytes);
    for (const Route *nest = m->nests + sequence->first; nest < m->nests + sequence->end; nest++)
        if (call->values[nest->when]) TRY(launch_nest(call, nest));
    return FOLDC_OK;
}
