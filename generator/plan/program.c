#include "plan/program.h"

#include "lower/callees.h"
#include "lower/live.h"
#include "plan/fusion.h"
#include "plan/workspace.h"

typedef struct {
    Plan *plan;
    ProgramPlan *program;
    Settings overrides; // for each callee
    Diag *diag;
    const Kernel *refuser; // the first that cannot follow those
    bool is_followed;
    Node *most_scratch;
} Planner;

Plans plan_callees(const Plan *plan) {
    return plan->program ? plan->program->callees : (Plans){0};
}

// Callees are told apart by name, as a copy's kernel is made anew for each use.
int program_callee_number(const ProgramPlan *program, const Kernel *callee) {
    for (int i = 0; i < program->callees.count; i++)
        if (text_equal(program->callees.at[i]->kernel->name, callee->name)) return i;
    return -1;
}

Node *program_call_runs(Graph *g, const Action *call) {
    return action_value(g, call, kernel_writes(call->callee));
}

// A schedule is for each callee that can follow it.
static const Plan *plan_callee(Planner *p, const Action *call) {
    const Arch *arch = p->plan->arch;
    if (call->callee->is_users && p->overrides.count) {
        const Plan *plan = plan_kernel(call->callee, arch, p->overrides, &(Diag){0});
        p->is_followed |= plan != NULL;
        if (plan) return plan;
        if (!p->refuser) p->refuser = call->callee;
    }
    return plan_kernel(call->callee, arch, (Settings){0}, p->diag);
}

static bool add_call(Planner *p, const Action *call) {
    Graph *g = p->plan->kernel->graph;
    if (program_callee_number(p->program, call->callee) < 0) {
        const Plan *plan = plan_callee(p, call);
        if (!plan) return false;
        PUSH(g->arena, p->program->callees, plan);
    }
    const Plan *plan = p->program->callees.at[program_callee_number(p->program, call->callee)];
    Action planned = *call;
    planned.callee = plan->kernel;
    Node *bytes = for_any_sizes(plan->kernel->graph, plan_workspace(plan));
    bytes = ir_select(g, program_call_runs(g, call), action_value(g, &planned, bytes), ix(g, 0));
    if (reads_float_param(g, bytes)) {
        diag_error(p->diag, p->plan->kernel->at,
                   "the workspace of '%s' cannot depend on a floating param", call->callee->title);
        return false;
    }
    p->most_scratch = ir_is(p->most_scratch, 0) ? bytes : ix_max(g, p->most_scratch, bytes);
    return true;
}

static bool add_calls(Planner *p, Instructions body) {
    EACH (each, body)
        if (each->call ? !add_call(p, each->call) : !add_calls(p, each->body)) return false;
    return true;
}

static Node *runs_a_fallback(Graph *g, Instructions body) {
    Node *any = ir_bool(g, false);
    EACH (each, body)
        any = ir_or(g, any,
                    each->is_fallback ? ix_at_least(g, each->count, 1)
                                      : runs_a_fallback(g, each->body));
    return any;
}

// What only calls in turn would hold takes no room where they are fused.
static void place_buffers(Planner *p) {
    Graph *g = p->plan->kernel->graph;
    Node *end = ix(g, 0), *falls_back = runs_a_fallback(g, p->program->buffers.body);
    EACH (pool, p->program->buffers.pools)
        for (int i = pool->outputs; i < pool->buffers; i++) {
            PUSH(g->arena, p->program->offsets, end);
            Node *elements = ix_min(g, pool->like->elements, ix(g, MAX_SIZE));
            if (i >= pool->fused_buffers) elements = ir_select(g, falls_back, elements, ix(g, 0));
            end = workspace_after(g, end, ix_times(g, elements, type_size(pool->like->type)));
        }
    p->program->scratch = end;
    p->program->workspace = ix_add(g, end, p->most_scratch);
}

static Settings settings_for_callees(const Kernel *kernel, Settings overrides) {
    Settings all = {0};
    for (int list = 0; list < 2; list++)
        EACH (setting, *(list ? &overrides : &kernel->settings))
            if (!text_equal(setting->key, schedule_key_name(KEY_FUSED_STEPS)))
                PUSH(kernel->graph->arena, all, *setting);
    return all;
}

const Plan *plan_program(const Kernel *kernel, const Arch *arch, const Schedule *schedule,
                         Settings overrides, Diag *diag) {
    Graph *g = kernel->graph;
    ProgramPlan *program = NEW_ARRAY(g->arena, ProgramPlan, 1);
    Planner p = {NEW(g->arena, (Plan){kernel, arch, .program = program}), program,
                 settings_for_callees(kernel, overrides), diag, .most_scratch = ix(g, 0)};
    Actions actions =
        live_prune(g, kernel->program->actions, live_at_end(g->arena, kernel->program));
    actions = callees_purify(kernel, actions);
    int errors = diag->errors;
    actions = fuse_calls(p.plan, program, actions, schedule, diag);
    p.is_followed = program->callees.count;
    if (diag->errors > errors) return NULL;
    if (!buffers_allocate(kernel, actions, &program->buffers)) {
        diag_error(diag, kernel->at,
                   "'%s' holds too many tensors of one size at a time; the limit is %d",
                   kernel->name, MAX_POOL - 1);
        return NULL;
    }
    if (!add_calls(&p, program->buffers.body)) return NULL;
    EACH (pool, program->buffers.pools)
        if (pool->copy && !add_call(&p, pool->copy)) return NULL;
    // If no callee can follow the schedule, the first says why.
    if (p.refuser && !p.is_followed) return plan_kernel(p.refuser, arch, p.overrides, diag);
    place_buffers(&p);
    return p.plan;
}
