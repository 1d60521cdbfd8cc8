#include "lower/live.h"

static Live copy_of(Live live) {
    live.has = arena_copy(live.arena, live.has, (size_t)live.count);
    return live;
}

Live live_none(Live live) {
    live.has = NEW_ARRAY(live.arena, bool, live.count);
    return live;
}

// Returns whether it grew.
static bool add_all(Live *live, Live more) {
    bool grew = false;
    for (int id = 0; id < live->count; id++) {
        grew |= more.has[id] && !live->has[id];
        live->has[id] |= more.has[id];
    }
    return grew;
}

Live live_at_end(Arena *arena, const Program *program) {
    Live live = live_none((Live){arena, NULL, program->variables.count});
    EACH (variable, program->variables) live.has[(*variable)->id] = variable_is_output(*variable);
    return live;
}

// From the set after an action to the one before it, in place.
static void step_back(const Action *action, Live *live) {
    int count = action->callee ? action->callee->arguments.count : 0;
    for (int i = 0; i < count; i++)
        if (action->actuals[i].written) live->has[action->actuals[i].written->id] = false;
    for (int i = 0; i < count; i++)
        if (action->actuals[i].read) live->has[action->actuals[i].read->id] = true;
    if (action->to) live->has[action->to->id] = false;
    if (action->from) live->has[action->from->id] = true;
    if (action->kind != ACTION_REPEAT) return;
    Arena scratch = {0};
    Live exposed = live_none((Live){&scratch, NULL, live->count});
    for (int i = action->body.count - 1; i >= 0; i--) step_back(&action->body.at[i], &exposed);
    add_all(live, exposed);
    arena_free(&scratch);
}

Live live_before(const Action *action, Live after) {
    Live live = copy_of(after);
    step_back(action, &live);
    return live;
}

Live *live_between(Actions actions, Live after) {
    Live *live = NEW_ARRAY(after.arena, Live, actions.count + 1);
    live[actions.count] = after;
    for (int i = actions.count - 1; i >= 0; i--) live[i] = live_before(&actions.at[i], live[i + 1]);
    return live;
}

// A repeat may run no steps, so they are also those before it.
Live live_in_repeat(const Action *repeat, Live after) {
    return live_before(repeat, after);
}

static bool is_wholly_written(const Kernel *callee, const Tensor *tensor) {
    EACH (output, callee->outputs)
        if (output->tensor == tensor) return ir_is(output->written, true);
    return false;
}

// Returns whether it has any result left.
static bool drop_results(Action *call, Live after) {
    int count = call->callee->arguments.count;
    bool has_result = false;
    call->actuals = arena_copy(after.arena, call->actuals, sizeof(Actual) * (size_t)count);
    for (int i = 0; i < count; i++) {
        const Tensor *formal = call->callee->arguments.at[i].tensor;
        Actual *actual = &call->actuals[i];
        if (!formal || formal->kind != TENSOR_OUT) continue;
        if (actual->written && !after.has[actual->written->id]) actual->written = NULL;
        if (!formal->old && (!actual->written || is_wholly_written(call->callee, formal)))
            actual->read = NULL;
        has_result |= actual->written != NULL;
    }
    return has_result;
}

static int count_results(Actions actions) {
    int count = actions.count;
    EACH (action, actions)
        for (int i = 0; action->callee && i < action->callee->arguments.count; i++)
            count += action->actuals[i].written != NULL;
    return count;
}

static Actions prune(Graph *g, Actions actions, Live *live);

// The body as it is in all steps but the last, given what the last one reads.
static Actions steady_body(Graph *g, Actions body, Live *carried) {
    for (;;) {
        Live before = copy_of(*carried);
        Actions steady = prune(g, body, &before);
        if (!add_all(carried, before)) return steady;
    }
}

static bool has_repeat(Actions actions) {
    EACH (action, actions)
        if (action->kind == ACTION_REPEAT) return true;
    return false;
}

// Adds what takes its place, last first. Only an innermost repeat is studied step by step, as the
// work would multiply with each level.
static void prune_repeat(Graph *g, const Action *repeat, Live after, Actions *reversed) {
    Node *count = repeat->count;
    if (ir_is(count, 0)) return;
    Live live = live_in_repeat(repeat, after);
    if (!has_repeat(repeat->body)) {
        live = copy_of(after);
        Actions last = prune(g, repeat->body, &live);
        if (!last.count) return;
        Actions steady = steady_body(g, repeat->body, &live);
        add_all(&live, after);
        Live start = copy_of(live);
        if (count_results(steady) < count_results(prune(g, repeat->body, &start))) {
            Node *once = ix_min(g, count, ix(g, 1)), *rest = ix_sub(g, count, once);
            PUSH(g->arena, *reversed, action_repeat(once, last));
            if (steady.count) PUSH(g->arena, *reversed, action_repeat(rest, steady));
            return;
        }
    }
    Actions body = prune(g, repeat->body, &live);
    if (body.count) PUSH(g->arena, *reversed, action_repeat(count, body));
}

// A repeat that is known to run once is only its body.
static void add_reversed(Arena *arena, Actions *reversed, Action action, Live *live) {
    if (action.count && ir_is(action.count, 0)) return;
    if (action.count && ir_is(action.count, 1)) {
        for (int i = action.body.count - 1; i >= 0; i--)
            add_reversed(arena, reversed, action.body.at[i], live);
        return;
    }
    PUSH(arena, *reversed, action);
    step_back(&action, live);
}

// `live` is the set after the actions, and becomes the one before them.
static Actions prune(Graph *g, Actions actions, Live *live) {
    Actions reversed = {0}, kept = {0};
    for (int i = actions.count - 1; i >= 0; i--) {
        Action action = actions.at[i];
        Actions own = {0};
        if (action.kind == ACTION_REPEAT)
            prune_repeat(g, &action, *live, &own);
        else if (action.callee ? drop_results(&action, *live) : live->has[action.to->id])
            PUSH(g->arena, own, action);
        EACH (each, own) add_reversed(g->arena, &reversed, *each, live);
    }
    for (int i = reversed.count - 1; i >= 0; i--) PUSH(g->arena, kept, reversed.at[i]);
    return kept;
}

Actions live_prune(Graph *g, Actions actions, Live after) {
    Live live = copy_of(after);
    return prune(g, actions, &live);
}
