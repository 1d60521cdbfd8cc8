#include "plan/fusion.h"

#include "plan/cpu/wavefront.h"
#include "plan/gpu/wavefront.h"

enum { LONGEST_CHAIN = 24 }; // in calls

// A chain that might be used, and its best tiling.
typedef struct {
    const Chain *chain;
    ChainChoice choice;
    double saving; // at each position, in additions
} Candidate;

// A chain's plan, which later chains with the same key use too.
typedef struct {
    const char *key;
    const Plan *plan;
    Node *when; // in the chain's terms
    int depth;
} Made;

typedef struct {
    Plan *plan;
    ProgramPlan *program;
    Graph *g;
    const Schedule *schedule;
    bool is_forced;
    Chainer chainer;
    LIST(Made) made;
} Fuser;

static void add_note(Fuser *f, const char *note) {
    EACH (known, f->program->notes)
        if (text_equal(*known, note)) return;
    PUSH(f->g->arena, f->program->notes, note);
}

// A chain must gain by a margin, unless it is one map, which computes nothing twice.
static Candidate weigh(const Fuser *f, const Chain *chain) {
    const Arch *arch = f->plan->arch;
    ChainChoice choice =
        (arch->target == TARGET_C ? cpu_choose_chain : gpu_choose_chain)(chain, arch, f->schedule);
    double margin = chain_is_one_map(chain) ? 1 : 0.85;
    double saving =
        f->is_forced ? chain->unfused_bytes : margin * choice.cost.unfused - choice.cost.fused;
    return (Candidate){chain, choice, choice.fits ? saving : 0};
}

static Made plan_chain(Fuser *f, const Chain *chain, const ChainChoice *choice) {
    const Arch *arch = f->plan->arch;
    Graph *g = chain->call.callee->graph;
    if (chain_is_one_map(chain)) {
        const Plan *plan = plan_kernel(chain_as_kernel(chain), arch, (Settings){0}, &(Diag){0});
        if (plan) return (Made){chain->key, plan, ir_bool(g, true), .depth = 1};
    }
    Plan *plan = NEW(g->arena, (Plan){chain->call.callee, arch, .phases = 1});
    (arch->target == TARGET_C ? cpu_plan_chain : gpu_plan_chain)(plan, chain, choice, f->schedule);
    for (int axis = 0; axis < chain->rank; axis++) PUSH(g->arena, plan->axes, chain->axes[axis]);
    return (Made){chain->key, plan_run_alone(g, plan),
                  ir_and(g, wavefront_when(chain), f->is_forced ? ir_bool(g, true) : choice->suits),
                  choice->tiling.depth};
}

// Drops each lower limit that another implies.
static Node *tightest(Graph *g, Node *when) {
    Nodes terms = ir_conjuncts(g, when);
    Node *all = ir_bool(g, true);
    EACH (term, terms) {
        bool is_implied = false;
        EACH (other, terms)
            is_implied |= (*term)->op == OP_LE && (*other)->op == OP_LE &&
                          (*term)->args[1] == (*other)->args[1] && ir_is_const((*term)->args[0]) &&
                          ir_is_const((*other)->args[0]) &&
                          (*term)->args[0]->value.i < (*other)->args[0]->value.i;
        if (!is_implied) all = ir_and(g, all, *term);
    }
    return all;
}

// Returns the chain's call, and when to make it.
static Action adopt(Fuser *f, const Candidate *candidate, Made *made) {
    const Chain *chain = candidate->chain;
    *made = (Made){0};
    EACH (known, f->made)
        if (text_equal(known->key, chain->key)) *made = *known;
    if (!made->plan) PUSH(f->g->arena, f->made, *made = plan_chain(f, chain, &candidate->choice));
    Action call = chain->call;
    call.callee = made->plan->kernel;
    made->when = tightest(f->g, action_value(f->g, &call, made->when));
    return call;
}

static void add_variant(Fuser *f, const Made *made) {
    if (program_callee_number(f->program, made->plan->kernel) < 0)
        PUSH(f->g->arena, f->program->callees, made->plan);
    Variant variant = made->plan->variants.at[0];
    const char *title = made->plan->kernel->title;
    variant.when = made->when;
    variant.reason = variant.fused_steps ? text_format(f->g->arena, "%s: %s", title, variant.reason)
                                         : text_format(f->g->arena, "%s: they are one map", title);
    variant.fused_steps = made->depth;
    variant.alignment = 0;
    variant.splits = NULL;
    variant.shape = NULL;
    EACH (known, f->plan->variants)
        if (known->when == variant.when && text_equal(known->reason, variant.reason)) return;
    PUSH(f->g->arena, f->plan->variants, variant);
}

// Adds actions that run so many times, which may be known.
static void add_repeated(Graph *g, Actions *list, Node *count, Actions body) {
    if (ir_is(count, 1))
        EACH (action, body) PUSH(g->arena, *list, *action);
    else if (!ir_is(count, 0))
        PUSH(g->arena, *list, action_repeat(count, body));
}

static void add_fallback(Graph *g, Actions *list, Node *count, Actions body) {
    add_repeated(g, list, count, body);
    if (!ir_is_const(count)) LAST(*list).is_fallback = true;
}

static Actions only(Arena *arena, Action action) {
    return (Actions){NEW(arena, action), 1, 1};
}

// For the generated code.
static Node *labelled(Node *node, const char *label) {
    if (node->count && !node->label) node->label = label;
    return node;
}

static Node *once_if(Graph *g, Node *condition) {
    return ir_cast(g, TYPE_I64, condition);
}

// Finds the run of actions at the front that saves the most. Returns how many it takes; 0 if none
// saves anything.
static int best_chain(Fuser *f, Actions actions, const Live *after, Candidate *best) {
    *best = (Candidate){0};
    int taken = 0, calls = 0;
    for (int count = 1; count <= actions.count && calls < LONGEST_CHAIN; count++) {
        const Action *last = &actions.at[count - 1];
        if (last->kind == ACTION_REPEAT || (last->callee && !last->callee->is_users)) break;
        if (!last->callee || ++calls < 2) continue;
        const Chain *chain = chain_new(&f->chainer, (Actions){.at = actions.at, .count = count},
                                       after[count], false);
        if (!chain) {
            add_note(f, text_format(f->g->arena,
                                    "%s does not share a pass with the call before it, as %s",
                                    last->callee->title, f->chainer.obstacle));
            break;
        }
        Candidate candidate = weigh(f, chain);
        if (candidate.saving > best->saving) *best = candidate, taken = count;
    }
    return taken;
}

static Actions fuse(Fuser *f, Actions actions, Live at_end);

// Whole passes, and then one for the steps that are left. A CPU makes them about equal, as a short
// one would wait for memory; a GPU has code of its own for the deepest.
static void add_passes(const Fuser *f, Actions *list, Action call, Node *steps, int deepest) {
    Graph *g = f->g;
    Node *depth = ix(g, deepest);
    if (f->plan->arch->target == TARGET_C) {
        Node *others = ix_plus(g, ix_max(g, steps, ix(g, 1)), -1);
        depth = ix_plus(g, ix_div(g, others, ix_plus(g, ix_div(g, others, depth), 1)), 1);
    }
    Node *left = labelled(ix_mod(g, steps, labelled(depth, "depth")), "last_steps");
    for (int is_last = 0; is_last < 2; is_last++) {
        call.actuals = arena_copy(g->arena, call.actuals,
                                  sizeof(Actual) * (size_t)call.callee->arguments.count);
        call.actuals[0].value = ir_cast(g, TYPE_I32, is_last ? left : depth);
        add_repeated(g, list,
                     is_last ? once_if(g, ix_at_least(g, left, 1))
                             : labelled(ix_div(g, steps, depth), "passes"),
                     only(g->arena, call));
    }
}

// The steps that pay for one pass; and as that cannot work in place, for copying each inout home.
static int fewest_steps(const Fuser *f, const Chain *chain) {
    const Kernel *kernel = chain->call.callee;
    int bytes = 0;
    for (int i = 0; i < kernel->arguments.count; i++) {
        const Tensor *tensor = kernel->arguments.at[i].tensor;
        const Variable *written = chain->call.actuals[i].written;
        if (!tensor || tensor->dims.count < chain->rank) continue;
        bool is_copied = written && variable_is_inout(written);
        bytes += (is_copied ? 3 : 1) * type_size(tensor->type);
    }
    return (bytes * f->plan->arch->tuning->pass_percent - 1) /
               (100 * MAX(1, chain->unfused_bytes)) +
           1;
}

static void fuse_repeat(Fuser *f, const Action *repeat, Live after, Actions *list) {
    Graph *g = f->g;
    Live looping = live_in_repeat(repeat, after);
    bool has_steps =
        range_of(ranges_new(f->plan->kernel, ir_bool(g, true)), repeat->count).high > 1 &&
        f->schedule->of[KEY_FUSED_STEPS].value != 1;
    const Chain *chain = has_steps ? chain_new(&f->chainer, repeat->body, looping, true) : NULL;
    if (has_steps && !chain)
        add_note(f, text_concat(g->arena, "a repeat takes one step at a time, as ",
                                f->chainer.obstacle));
    Candidate candidate = chain ? weigh(f, chain) : (Candidate){0};
    if (chain && (candidate.saving <= 0 || candidate.choice.tiling.depth < 2)) {
        add_note(f, text_format(g->arena,
                                "%s take a pass each, as the halos of several would cost more than "
                                "the memory that they save",
                                chain->call.callee->title));
        chain = NULL;
    }
    if (!chain) return add_repeated(g, list, repeat->count, fuse(f, repeat->body, looping));
    Made made;
    Action call = adopt(f, &candidate, &made);
    if (!f->is_forced)
        made.when = ir_and(g, made.when, ix_at_least(g, repeat->count, fewest_steps(f, chain)));
    if (!ir_is(made.when, false)) add_variant(f, &made);
    add_passes(f, list, call,
               labelled(ir_select(g, labelled(made.when, "fuses"), repeat->count, ix(g, 0)),
                        "fused_steps"),
               made.depth);
    add_fallback(g, list, ir_select(g, made.when, ix(g, 0), repeat->count), repeat->body);
}

static Actions fuse(Fuser *f, Actions actions, Live at_end) {
    Graph *g = f->g;
    const Live *live = live_between(actions, at_end);
    Actions list = {0};
    for (int i = 0, taken = 0; i < actions.count; i += MAX(taken, 1)) {
        Actions rest = {.at = actions.at + i, .count = actions.count - i};
        Candidate best;
        taken = rest.at->callee ? best_chain(f, rest, live + i, &best) : 0;
        if (rest.at->kind == ACTION_REPEAT) {
            fuse_repeat(f, rest.at, live[i + 1], &list);
        } else if (!taken) {
            PUSH(g->arena, list, *rest.at);
        } else {
            Made made;
            Action call = adopt(f, &best, &made);
            if (!ir_is(made.when, false)) add_variant(f, &made);
            add_repeated(g, &list, once_if(g, labelled(made.when, "fuses")), only(g->arena, call));
            add_fallback(g, &list, once_if(g, ir_not(g, made.when)),
                         (Actions){.at = rest.at, .count = taken});
        }
    }
    return list;
}

// Any other key is for the callees, which then run as they are.
static bool is_allowed(const Schedule *schedule) {
    const Choice *steps = &schedule->of[KEY_FUSED_STEPS];
    return steps->from ? steps->value > 0 : schedule_is_empty(schedule);
}

Actions fuse_calls(Plan *plan, ProgramPlan *program, Actions actions, const Schedule *schedule,
                   Diag *diag) {
    Graph *g = plan->kernel->graph;
    const Tuning *t = plan->arch->tuning;
    if (schedule->of[KEY_FUSED_STEPS].value > MAX_FUSED_STEPS) {
        schedule_refuse(schedule, KEY_FUSED_STEPS, diag,
                        text_format(g->arena, "a pass takes at most %d steps", MAX_FUSED_STEPS));
        return actions;
    }
    Storage storage = {.most_rows = t->chain_stage_rows,
                       .has_tall_buffers = true,
                       .costs = tuning_stage_costs(t),
                       .most_inlined = t->chain_inlined};
    Fuser f = {plan,
               program,
               g,
               schedule,
               schedule->of[KEY_FUSED_STEPS].from,
               .chainer = {plan->kernel, storage, t->chain_unrolled_cost, t->chained_steps,
                           .exports_apart = plan->arch->target == TARGET_C}};
    if (is_allowed(schedule))
        actions = fuse(&f, actions, live_at_end(g->arena, plan->kernel->program));
    bool always_fuses = false;
    EACH (variant, plan->variants) always_fuses |= ir_is(variant->when, true);
    if (!always_fuses)
        PUSH(g->arena, plan->variants,
             (Variant){ir_bool(g, true), "the calls run in turn", TIER_SERIAL, 1, 1,
                       .simd_width = 1});
    return actions;
}
