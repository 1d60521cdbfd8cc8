// Gives variables their slots, and turns actions into instructions. pool_sizes.c counts buffers.
#include "lower/buffers.h"

#include "lower/live.h"

typedef struct {
    Arena *arena;
    Variables variables;
    Buffers *result;
    int *leader; // by id: another variable of the same pool, or itself
    bool *is_used, *has_next;
    int *slot_of, *next_of;
} Allocator;

static int find_leader(const Allocator *a, int id) {
    while (a->leader[id] != id) id = a->leader[id];
    return id;
}

static void join(const Allocator *a, const Variable *one, const Variable *other) {
    int leaders[] = {find_leader(a, one->id), find_leader(a, other->id)};
    a->leader[MAX(leaders[0], leaders[1])] = MIN(leaders[0], leaders[1]);
}

static bool call_reads(const Action *call, const Variable *variable) {
    for (int i = 0; i < call->callee->arguments.count; i++)
        if (call->actuals[i].read == variable) return true;
    return false;
}

static void survey(const Allocator *a, Actions actions) {
    EACH (action, actions) {
        if (action->from) join(a, action->to, action->from);
        if (action->from) a->is_used[action->to->id] = a->is_used[action->from->id] = true;
        for (int i = 0; action->callee && i < action->callee->arguments.count; i++) {
            const Variable *read = action->actuals[i].read, *written = action->actuals[i].written;
            if (read) a->is_used[read->id] = true;
            if (written) a->is_used[written->id] = true;
            if (written) a->has_next[written->id] |= call_reads(action, written);
        }
        survey(a, action->body);
    }
}

static void join_equal_sizes(const Allocator *a) {
    Variables firsts = {0};
    EACH (each, a->variables) {
        const Variable *variable = *each, *same = NULL;
        EACH (first, firsts)
            if ((*first)->elements == variable->elements &&
                type_size((*first)->type) == type_size(variable->type))
                same = *first;
        if (same) join(a, same, variable);
        if (!same) PUSH(a->arena, firsts, variable);
    }
}

static int add_slot(const Allocator *a, const Variable *variable, bool is_next) {
    PUSH(a->arena, a->result->slots, (Slot){variable, is_next});
    return a->result->slots.count - 1;
}

static void add_pool(const Allocator *a, const Variable *leader) {
    Pool pool = {leader, .first_slot = a->result->slots.count};
    Variables members = {0};
    EACH (each, a->variables)
        if (find_leader(a, (*each)->id) == leader->id &&
            (a->is_used[(*each)->id] || variable_is_output(*each)))
            PUSH(a->arena, members, *each);
    for (int round = 0; round < 3; round++) {
        EACH (each, members)
            if (round == (variable_is_inout(*each) ? 0 : variable_is_output(*each) ? 1 : 2))
                a->slot_of[(*each)->id] = add_slot(a, *each, false);
        if (round < 2)
            *(round ? &pool.outputs : &pool.inouts) = a->result->slots.count - pool.first_slot;
    }
    EACH (each, members)
        if (a->has_next[(*each)->id]) a->next_of[(*each)->id] = add_slot(a, *each, true);
    pool.slots = a->result->slots.count - pool.first_slot;
    if (pool.slots) PUSH(a->arena, a->result->pools, pool);
}

static void move(const Allocator *a, Instructions *list, int to, int from) {
    PUSH(a->arena, *list, (Instruction){DO_MOVE, .to = to, .from = from});
}

// An input's memory is in no pool, so there is no need to let it go.
static void release(const Allocator *a, Instructions *list, Live before, Live after) {
    EACH (each, a->variables)
        if (before.has[(*each)->id] && !after.has[(*each)->id] && !variable_is_input(*each))
            move(a, list, a->slot_of[(*each)->id], NO_SLOT);
}

// Whether the call is the last to read the variable's value, and may write an output over it.
static bool may_overwrite(const Action *call, int output, const Variable *variable, Live after) {
    bool dies = !after.has[variable->id];
    for (int i = 0; i < call->callee->arguments.count; i++) {
        dies |= call->actuals[i].written == variable;
        if (call->actuals[i].read == variable &&
            !tensor_may_replace(call->callee->arguments.at[output].tensor,
                                call->callee->arguments.at[i].tensor))
            return false;
    }
    return dies && !variable_is_input(variable);
}

// A variable's own old value comes first, which keeps an `inout` where it is.
static int slot_to_overwrite(const Allocator *a, const Action *call, int output, Live after,
                             const int *taken) {
    const Variable *written = call->actuals[output].written;
    if (call_reads(call, written) && may_overwrite(call, output, written, after))
        return a->slot_of[written->id];
    for (int i = 0; i < call->callee->arguments.count; i++) {
        const Variable *read = call->actuals[i].read;
        bool is_free = read && !after.has[read->id] &&
                       find_leader(a, read->id) == find_leader(a, written->id) &&
                       may_overwrite(call, output, read, after);
        for (int earlier = 0; earlier < output && is_free; earlier++)
            is_free = taken[earlier] != a->slot_of[read->id];
        if (is_free) return a->slot_of[read->id];
    }
    return NO_SLOT;
}

static void add_call(const Allocator *a, Instructions *list, const Action *call, Live after) {
    int count = call->callee->arguments.count;
    int *slots = NEW_ARRAY(a->arena, int, count), *taken = NEW_ARRAY(a->arena, int, count);
    for (int i = 0; i < count; i++) {
        const Variable *read = call->actuals[i].read, *written = call->actuals[i].written;
        slots[i] = taken[i] = NO_SLOT;
        if (read) slots[i] = a->slot_of[read->id];
        if (!written) continue;
        slots[i] = (call_reads(call, written) ? a->next_of : a->slot_of)[written->id];
        taken[i] = slot_to_overwrite(a, call, i, after, taken);
        PUSH(a->arena, *list, (Instruction){DO_TAKE, .to = slots[i], .from = taken[i]});
    }
    PUSH(a->arena, *list, (Instruction){DO_CALL, .call = call, .slots = slots});
    for (int i = 0; i < count; i++) {
        const Variable *written = call->actuals[i].written;
        if (!written) continue;
        if (after.has[written->id] && slots[i] != a->slot_of[written->id])
            move(a, list, a->slot_of[written->id], slots[i]);
        if (!after.has[written->id] || slots[i] != a->slot_of[written->id])
            move(a, list, slots[i], NO_SLOT);
    }
}

// `held` are the variables that may hold a buffer at the start.
static Instructions translate(const Allocator *a, Actions actions, Live held, Live at_end) {
    const Live *live = live_between(actions, at_end);
    Instructions list = {0};
    release(a, &list, held, live[0]);
    for (int i = 0; i < actions.count; i++) {
        const Action *action = &actions.at[i];
        if (action->callee) add_call(a, &list, action, live[i + 1]);
        if (action->from && live[i + 1].has[action->to->id])
            move(a, &list, a->slot_of[action->to->id], a->slot_of[action->from->id]);
        if (action->count) {
            Live looping = live_in_repeat(action, live[i + 1]);
            PUSH(a->arena, list,
                 (Instruction){DO_REPEAT, .count = action->count,
                               .is_fallback = action->is_fallback,
                               .body = translate(a, action->body, looping, looping)});
        }
        release(a, &list, live[i], live[i + 1]);
    }
    return list;
}

bool buffers_allocate(const Kernel *program, Actions actions, Buffers *buffers) {
    Arena *arena = program->graph->arena;
    Variables variables = program->program->variables;
    int count = variables.count;
    Allocator a = {arena,
                   variables,
                   buffers,
                   NEW_ARRAY(arena, int, count),
                   NEW_ARRAY(arena, bool, count),
                   NEW_ARRAY(arena, bool, count),
                   NEW_ARRAY(arena, int, count),
                   NEW_ARRAY(arena, int, count)};
    for (int id = 0; id < count; id++) a.leader[id] = id;
    survey(&a, actions);
    join_equal_sizes(&a);
    EACH (each, variables)
        if (find_leader(&a, (*each)->id) == (*each)->id) add_pool(&a, *each);
    Live inouts = live_at_end(arena, program->program);
    EACH (each, variables) inouts.has[(*each)->id] = variable_is_inout(*each);
    buffers->body = translate(&a, actions, inouts, live_at_end(arena, program->program));
    bool fits = true;
    EACH (pool, buffers->pools) fits &= pool_settle_size(program, buffers, pool);
    return fits;
}

const Pool *pool_of_slot(const Buffers *buffers, int slot) {
    const Pool *pool = buffers->pools.at;
    while (slot >= pool->first_slot + pool->slots) pool++;
    return pool;
}

const Tensor *slot_input(Slot slot) {
    const Tensor *tensor = slot.is_next ? NULL : slot.variable->argument;
    return tensor && tensor_is_given(tensor) ? tensor : NULL;
}
