// This follows templates/program.c.in, and notes each call in place of making it.
#include "cli/walk.h"

#include "emit/program.h"

#include "../../templates/pool.c.in"

typedef struct {
    Arena *arena;
    const ProgramPlan *program;
    Reference *reference;
    bool has_data, is_rehearsal;
    void **held; // by slot
    fc_pool *pools;
    PlannedCalls calls;
} Walk;

static bool are_equal(const PlannedCall *a, const PlannedCall *b) {
    if (a->unit.kernel != b->unit.kernel) return false;
    for (int i = 0; i < a->unit.kernel->arguments.count; i++)
        if (a->call.operands[i].value.u != b->call.operands[i].value.u ||
            a->twins[i] != b->twins[i])
            return false;
    return memcmp(a->call.sizes, b->call.sizes, sizeof a->call.sizes) == 0;
}

static int *find_twins(Arena *arena, const Action *action, const int *slots,
                       void *const *pointers) {
    int *twins = NEW_ARRAY(arena, int, action->callee->arguments.count);
    for (int i = 0; i < action->callee->arguments.count; i++) {
        twins[i] = i;
        for (int other = i - 1; other >= 0 && action->actuals[i].read; other--)
            if (action->actuals[other].read && pointers[slots[other]] == pointers[slots[i]])
                twins[i] = other;
    }
    return twins;
}

static void note_call(Walk *w, const Action *action, const int *slots, void *const *pointers,
                      double times) {
    const Plan **plan = &w->program->callees.at[program_callee_number(w->program, action->callee)];
    const Kernel *kernel = (*plan)->kernel;
    PlannedCall planned = {{kernel->name, kernel, {.at = plan, .count = 1}},
                           reference_callee(w->arena, w->reference, action),
                           find_twins(w->arena, action, slots, pointers),
                           times};
    for (int i = 0; i < kernel->arguments.count && w->has_data; i++)
        if (kernel->arguments.at[i].tensor) planned.call.operands[i].data = pointers[slots[i]];
    for (int i = 0; i < w->calls.count && !w->has_data; i++) {
        if (!are_equal(&w->calls.at[i], &planned)) continue;
        w->calls.at[i].times += times;
        return;
    }
    PUSH(w->arena, w->calls, planned);
}

static void walk_body(Walk *w, Instructions body, double times);

// Once the slots hold what they held some steps ago, one round of those steps stands for all the
// whole rounds that are left. The search is Brent's.
static void walk_repeat(Walk *w, const Instruction *repeat, double times) {
    Arena scratch = {0};
    size_t bytes = sizeof *w->held * (size_t)w->program->buffers.slots.count;
    void *before = arena_copy(&scratch, (void *)w->held, bytes);
    int64_t left = reference_value(w->reference, repeat->count).i;
    for (int64_t since = 1, patience = 1; left > 0; since++) {
        walk_body(w, repeat->body, times);
        left--;
        if (!w->has_data && left >= since && memcmp(before, (void *)w->held, bytes) == 0) {
            int64_t rounds = left / since;
            for (int64_t step = 0; step < since; step++)
                walk_body(w, repeat->body, times * (double)rounds);
            left %= since;
        }
        if (since < patience) continue;
        memcpy(before, (void *)w->held, bytes);
        since = 0, patience *= 2;
    }
    arena_free(&scratch);
}

static void walk_body(Walk *w, Instructions body, double times) {
    const Buffers *buffers = &w->program->buffers;
    EACH (each, body) {
        if (each->kind == DO_REPEAT) walk_repeat(w, each, times);
        if (each->kind == DO_CALL && !w->is_rehearsal)
            note_call(w, each->call, each->slots, w->held, times);
        if (each->kind != DO_MOVE && each->kind != DO_TAKE) continue;
        void *from = each->from == NO_SLOT ? NULL : w->held[each->from];
        const fc_pool *pool = &w->pools[pool_of_slot(buffers, each->to) - buffers->pools.at];
        w->held[each->to] = each->kind == DO_TAKE ? fc_pool_take(pool, from) : from;
    }
}

// Without data, any address of its own will do.
static void *memory_for(const Walk *w, const Variable *variable) {
    int64_t elements = w->has_data ? reference_value(w->reference, variable->elements).i : 0;
    return arena_alloc(w->arena, (size_t)(MAX(elements, 1) * type_size(variable->type)));
}

// `own` has the memory of each slot's argument.
static fc_pool make_pool(const Walk *w, const Pool *pool, void **own) {
    void **buffers = NEW_ARRAY(w->arena, void *, pool->buffers);
    for (int i = 0; i < pool->buffers; i++)
        buffers[i] = i < pool->outputs ? own[pool->first_slot + i] : memory_for(w, pool->like);
    return (fc_pool){
        own + pool->first_slot, buffers,    w->held + pool->first_slot, pool->inouts, pool->outputs,
        pool->buffers,          pool->slots};
}

static void walk_from_inputs(Walk *w, void *const *own) {
    const Buffers *buffers = &w->program->buffers;
    for (int i = 0; i < buffers->slots.count; i++)
        if (slot_input(buffers->slots.at[i])) w->held[i] = own[i];
    walk_body(w, buffers->body, 1);
}

static PlannedCalls walk(Arena *arena, const Unit *unit, const Call *call, bool has_data) {
    Walk w = {arena, unit->plans.at[0]->program, .has_data = has_data, .is_rehearsal = true};
    if (!w.program) {
        PUSH(arena, w.calls, (PlannedCall){*unit, *call, .times = 1});
        return w.calls;
    }
    const Buffers *buffers = &w.program->buffers;
    w.reference = reference_new(arena, unit->kernel, call);
    w.held = NEW_ARRAY(arena, void *, buffers->slots.count);
    w.pools = NEW_ARRAY(arena, fc_pool, buffers->pools.count);
    void **own = NEW_ARRAY(arena, void *, buffers->slots.count);
    for (int i = 0; i < buffers->slots.count; i++) {
        const Variable *variable = buffers->slots.at[i].variable;
        if (variable->argument)
            own[i] = has_data
                         ? call->operands[argument_number(unit->kernel, variable->argument)].data
                         : memory_for(&w, variable);
    }
    for (int i = 0; i < buffers->pools.count; i++)
        w.pools[i] = make_pool(&w, &buffers->pools.at[i], own);
    walk_from_inputs(&w, own);
    for (int i = 0; i < buffers->pools.count; i++) fc_pool_aim(&w.pools[i]);
    w.is_rehearsal = false;
    walk_from_inputs(&w, own);
    for (int i = 0; i < buffers->pools.count; i++) {
        const Pool *pool = &buffers->pools.at[i];
        if (!pool->copy || !reference_value(w.reference, pool->like->elements).i) continue;
        for (void *ends[2] = {NULL}; fc_pool_next_copy(&w.pools[i], &ends[0], &ends[1]);)
            note_call(&w, pool->copy, program_copy(arena, pool).slots, ends, 1);
    }
    return w.calls;
}

PlannedCalls walk_in_turn(Arena *arena, const Unit *unit, const Call *call) {
    return walk(arena, unit, call, true);
}

PlannedCalls walk_distinct(Arena *arena, const Unit *unit, const Call *call) {
    return walk(arena, unit, call, false);
}
