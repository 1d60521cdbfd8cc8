// A program on a GPU. This interprets what templates/program.c.in writes out.
#include "kernel.h"

#include "../templates/pool.c.in"

// Only its pointers differ between two runs of one call, so a frame keeps the rest: its packet and
// its values. If there is no room for a frame each, calls share them.
enum { FRAME_WORDS_IN_ALL = STEP_LIMIT };

typedef struct {
    const Dispatch *program;
    const Manifest *m;
    void **held;    // by slot, from NO_SLOT
    void **homes;   // of the outputs, pool after pool
    void **buffers; // the same, with those in the workspace after each pool's
    bool is_rehearsal;

    uint64_t *frames;
    const Instruction **owners;
    int frame_count, frame_words;
} Machine;

static fc_pool pool_at(const Machine *machine, int number) {
    const Pool *pool = &machine->m->pools[number];
    return (fc_pool){machine->homes + pool->first_home,
                     machine->buffers + pool->first_home + pool->first_buffer,
                     machine->held + pool->first_slot,
                     pool->inouts,
                     pool->outputs,
                     pool->outputs + pool->buffers,
                     pool->slots};
}

static void fill_frame(const Manifest *callee, const int *actuals, const uint64_t *given,
                       char *packet, uint64_t *values) {
    const Extent *extents = callee->extents, *end = extents + callee->extent_count;
    memset(packet, 0, (size_t)callee->packet_bytes);
    for (int i = 0; i < callee->formal_count; i++, actuals++) {
        const Formal *formal = &callee->formals[i];
        if (formal->facts.role == FOLDC_PARAM)
            rt_store(packet + formal->offset, formal->type, given[*actuals]);
    }
    for (const Extent *extent = extents; extent < end; extent++)
        if (extent->kind == EXTENT_FREE) rt_put(packet, extent->offset, given[*actuals++]);
    rt_evaluate(callee->steps, callee->step_count, packet, values);
    for (const Extent *extent = extents; extent < end; extent++)
        if (extent->kind == EXTENT_DERIVED) rt_put(packet, extent->offset, values[extent->value]);
}

static int packet_words(const Manifest *m) {
    return m->packet_bytes / (int)sizeof(uint64_t);
}

static int run_call(const Machine *machine, const Instruction *call, void *const *slots) {
    const Dispatch *program = machine->program;
    const Manifest *callee = &machine->m->callees[call->callee];
    int number = call->site % machine->frame_count;
    uint64_t *frame = machine->frames + number * machine->frame_words;
    char *packet = (char *)frame;
    uint64_t *values = frame + packet_words(callee);
    if (machine->owners[number] != call)
        fill_frame(callee, call->actuals, program->values, packet, values);
    machine->owners[number] = call;
    for (int i = 0; i < callee->formal_count; i++)
        if (callee->formals[i].facts.role != FOLDC_PARAM)
            rt_put(packet, callee->formals[i].offset, (uintptr_t)slots[call->actuals[i]]);
    return rt_dispatch(&(Dispatch){program->module, program->stream, callee, packet, values,
                                   rt_in_workspace(program, machine->m->scratch)});
}

static void take(const Machine *machine, const Instruction *take) {
    fc_pool pool = pool_at(machine, take->pool);
    machine->held[take->to] = fc_pool_take(&pool, machine->held[take->from]);
}

static int run_body(const Machine *machine, int first, int end) {
    const uint64_t *values = machine->program->values;
    for (int next = first; next < end;) {
        const Instruction *each = &machine->m->instructions[next++];
        switch (each->kind) {
        case RUN_MOVE: machine->held[each->to] = machine->held[each->from]; break;
        case RUN_TAKE: take(machine, each); break;
        case RUN_CALL:
            if (!machine->is_rehearsal && values[each->count])
                TRY(run_call(machine, each, machine->held));
            break;
        case RUN_REPEAT:
            for (int64_t left = (int64_t)values[each->count]; left > 0; left--)
                TRY(run_body(machine, next, each->end));
            next = each->end;
            break;
        }
    }
    return FOLDC_OK;
}

static int run_from_inputs(const Machine *machine) {
    const Manifest *m = machine->m;
    for (int slot = NO_SLOT; slot < m->slot_count; slot++) {
        const Formal *formal =
            slot == NO_SLOT || m->slots[slot] < 0 ? NULL : &m->formals[m->slots[slot]];
        bool has_value = formal && formal->facts.role != FOLDC_OUTPUT;
        machine->held[slot] = has_value ? rt_address(machine->program->packet, formal) : NULL;
    }
    return run_body(machine, 0, m->instruction_count);
}

static void place_buffers(const Machine *machine) {
    const Dispatch *program = machine->program;
    const Manifest *m = machine->m;
    void **home = machine->homes, **buffer = machine->buffers;
    for (const Pool *pool = m->pools; pool < m->pools + m->pool_count; pool++) {
        for (int i = 0; i < pool->outputs; i++)
            *buffer++ = *home++ =
                rt_address(program->packet, &m->formals[m->slots[pool->first_slot + i]]);
        for (int i = 0; i < pool->buffers; i++)
            *buffer++ = rt_in_workspace(program, m->buffers[pool->first_buffer + i]);
    }
}

static int copy_home(const Machine *machine, int number) {
    const Instruction *copy = &machine->m->pools[number].copy;
    if (!copy->actuals || !machine->program->values[copy->count]) return FOLDC_OK;
    fc_pool pool = pool_at(machine, number);
    void *ends[3] = {NULL}, **slots = ends - NO_SLOT;
    while (fc_pool_next_copy(&pool, &slots[0], &slots[1])) TRY(run_call(machine, copy, slots));
    return FOLDC_OK;
}

static int largest_frame(const Manifest *m) {
    int most = 1;
    for (const Manifest *callee = m->callees; callee < m->callees + m->callee_count; callee++)
        if (packet_words(callee) + callee->step_count > most)
            most = packet_words(callee) + callee->step_count;
    return most;
}

int rt_dispatch_program(const Dispatch *call) {
    const Manifest *m = call->manifest;
    int words = largest_frame(m), count = FRAME_WORDS_IN_ALL / words;
    if (count > m->site_count) count = m->site_count;
    if (count < 1) count = 1;
    uint64_t frames[count * words];
    const Instruction *owners[count];
    memset((void *)owners, 0, sizeof owners);
    void *held[m->slot_count - NO_SLOT], *homes[m->home_count + 1],
        *buffers[m->home_count + m->buffer_count + 1];
    Machine machine = {call, m, held - NO_SLOT, homes, buffers, true, frames, owners, count, words};
    place_buffers(&machine);
    // A rehearsal runs nothing, and finds the buffers that the outputs end in.
    TRY(run_from_inputs(&machine));
    for (int i = 0; i < m->pool_count; i++) {
        fc_pool pool = pool_at(&machine, i);
        fc_pool_aim(&pool);
    }
    machine.is_rehearsal = false;
    TRY(run_from_inputs(&machine));
    for (int i = 0; i < m->pool_count; i++) TRY(copy_home(&machine, i));
    return FOLDC_OK;
}
