// A kernel's sequences of nests: a fused one for the calls that its planners can take, and for any
// others, one whose nests are all simple. Before both, there may be one for short sorts.
#include "lower/nests.h"
#include "plan/cpu/cpu.h"
#include "plan/program.h"
#include "plan/workspace.h"

typedef struct {
    Plan *plan;
    Graph *graph;
    const Schedule *schedule;
    Diag *diag;
    int launches;
    bool is_scheduled; // some nest follows the schedule
} Sequencer;

// A schedule is for each nest that can follow it.
static Plan *plan_one(Sequencer *s, const Kernel *nest, Node *calls, Node **uncovered) {
    NestPlace place = {calls, s->launches};
    const Arch *arch = s->plan->arch;
    Plan *plan = schedule_is_empty(s->schedule)
                     ? NULL
                     : plan_nest(nest, arch, s->schedule, &(Diag){0}, place, uncovered);
    s->is_scheduled |= plan != NULL;
    if (!plan) plan = plan_nest(nest, arch, &(Schedule){0}, s->diag, place, uncovered);
    if (!plan) return NULL;
    EACH (variant, plan->variants) s->launches += variant->launches.count;
    return plan;
}

// The calls that some variant takes, if all ask for one alignment, which moves to the sequence.
static Node *lift_alignment(Sequence *sequence, Plan *nest) {
    Graph *g = nest->kernel->graph;
    Node *widest = LAST(nest->variants).when, *any = widest;
    EACH (variant, nest->variants) {
        if (!plan_covers(nest, ir_not(g, widest), variant->when))
            any = ir_or(g, any, variant->when);
        sequence->alignment = MAX(sequence->alignment, variant->alignment);
        variant->alignment = 0;
    }
    return any;
}

// Leaves the sequence only the calls that the nest covers.
static void restrict_to(Sequence *sequence, Plan *nest, Node *runs, Node *uncovered) {
    Graph *g = nest->kernel->graph;
    Node *covered =
        LAST(nest->variants).alignment ? lift_alignment(sequence, nest) : ir_not(g, uncovered);
    LAST(nest->variants).when = ir_bool(g, true);
    sequence->when = ir_and(g, sequence->when, ir_and(g, runs, for_any_sizes(g, covered)));
}

// A CPU's variant makes just so many. A GPU's may depend on addresses, and so makes up the most.
static Node *partials_made(const Plan *nest) {
    if (nest->arch->target != TARGET_C) return most_partials(nest);
    Node *count = LAST(nest->variants).partials;
    for (const Variant *variant = &LAST(nest->variants); variant-- > nest->variants.at;)
        count = ir_select(nest->kernel->graph, variant->when, variant->partials, count);
    return count;
}

static Node *if_it_runs(const NestPlan *nest, Node *count) {
    Graph *g = nest->plan->kernel->graph;
    count = ir_select(g, nest->runs, for_any_sizes(g, count), ix(g, 0));
    if (count->op == OP_SELECT) count->label = PARTS_LABEL;
    return count;
}

static Kernel *with_parts(const Sequence *sequence, Kernel *nest) {
    EACH (earlier, sequence->nests) {
        const Dim *part = nest_part_dim(earlier->plan->kernel);
        if (part && dims_find(nest->over, part) >= 0)
            return nest_with_parts(nest, part, if_it_runs(earlier, partials_made(earlier->plan)));
    }
    return nest;
}

// Of some calls, those that are not refused, and that no earlier sequence takes.
static Node *calls_left(const Sequencer *s, const Kernel *nest, Node *calls) {
    EACH (check, s->plan->kernel->checks) calls = calls_except(nest, calls, check->fails);
    EACH (earlier, s->plan->sequences)
        if (!earlier->alignment) calls = calls_except(nest, calls, earlier->when);
    return calls;
}

// Returns false if no call can take it.
static bool add_sequence(Sequencer *s, Nests nests) {
    Graph *g = s->graph;
    Sequence sequence = {.when = nests.when};
    EACH (kernel, nests.nests) {
        Node *uncovered = NULL, *runs = kernel_writes(*kernel);
        // Planners take the dims that are not folded to have elements.
        if (ir_is(runs, false) && nest_fusions(*kernel)) return false;
        Node *calls = calls_left(s, *kernel, ir_and(g, nests.when, runs));
        Plan *nest = plan_one(s, with_parts(&sequence, *kernel), ir_is(calls, false) ? NULL : calls,
                              &uncovered);
        if (!nest || !nest->variants.count) return false;
        if (!ir_is(uncovered, false)) restrict_to(&sequence, nest, runs, uncovered);
        PUSH(g->arena, sequence.nests, (NestPlan){nest, .runs = runs});
    }
    EACH (nest, sequence.nests) {
        Dim *part = (Dim *)nest_part_dim(nest->plan->kernel);
        if (part) part->size = if_it_runs(nest, most_partials(nest->plan));
        nest->first = s->plan->variants.count;
        EACH (variant, nest->plan->variants) PUSH(g->arena, s->plan->variants, *variant);
    }
    place_temporaries(g, &sequence, nests.temporaries);
    if (s->plan->arch->target == TARGET_C) cpu_pair_nests(&sequence);
    PUSH(g->arena, s->plan->sequences, sequence);
    return true;
}

// A fused nest has tiers of its own.
static unsigned fusions_allowed(const Arch *arch, const Schedule *schedule) {
    for (ScheduleKey key = 0; key < KEY_COUNT; key++)
        if (schedule->of[key].from && key != KEY_BLOCK_SIZE && key != KEY_SIMD_WIDTH) return 0;
    return FUSE_PARTIALS | FUSE_SCANNED_GROUPS | FUSE_SHORT_SORTS |
           (arch->target == TARGET_C && arch->vector_bytes ? FUSE_BISECTIONS : 0) |
           (arch->target == TARGET_C ? FUSE_BOXES : FUSE_GROUPS | FUSE_HELD_ROWS);
}

static bool is_whole(const Plan *plan) {
    return plan->sequences.count && ir_is(LAST(plan->sequences).when, true) &&
           !LAST(plan->sequences).alignment;
}

static const Plan *plan_sequences(const Kernel *kernel, const Arch *arch, const Schedule *schedule,
                                  Diag *diag) {
    Graph *g = kernel->graph;
    Sequencer s = {NEW(g->arena, (Plan){kernel, .arch = arch}), g, schedule, .diag = diag};
    int errors = diag->errors, named = 0;
    unsigned fusions = fusions_allowed(arch, schedule);
    Nests nests = nests_of(kernel, fusions, 0);
    if (nests.fusions & FUSE_SHORT_SORTS) {
        if (!nests.fault) add_sequence(&s, nests);
        named = nests.temporaries.count;
        nests = nests_of(kernel, fusions & ~FUSE_SHORT_SORTS, named);
    }
    if (nests.fusions && !nests.fault) add_sequence(&s, nests);
    if (diag->errors > errors) return NULL;
    if (!is_whole(s.plan)) {
        if (nests.fusions || nests.fault)
            nests = nests_of(kernel, 0, named + nests.temporaries.count);
        if (nests.fault) diag_error(diag, kernel->at, "'%s' %s", kernel->name, nests.fault);
        if (nests.fault || !add_sequence(&s, nests)) return NULL;
    }
    // If no nest can follow the schedule, the first says why.
    if (!schedule_is_empty(schedule) && !s.is_scheduled)
        return plan_nest(nests.nests.at[0], arch, schedule, diag, (NestPlace){0}, &(Node *){0});
    const Plan *first = s.plan->sequences.at->nests.at->plan;
    s.plan->axes = first->axes;
    s.plan->phases = first->phases;
    return s.plan;
}

Plan *plan_run_alone(Graph *g, Plan *nest) {
    Sequence only = {ir_bool(g, true), .temporary_bytes = ix(g, 0)};
    PUSH(g->arena, only.nests, (NestPlan){nest, .runs = only.when});
    PUSH(g->arena, nest->sequences, only);
    return nest;
}

const Plan *plan_kernel(const Kernel *kernel, const Arch *arch, Settings overrides, Diag *diag) {
    Graph *g = kernel->graph;
    Schedule schedule;
    if (!schedule_resolve(kernel, arch, overrides, diag, &schedule)) return NULL;
    if (kernel->program) return plan_program(kernel, arch, &schedule, overrides, diag);
    // -S is for the programs of the file too.
    const Setting *steps = schedule.of[KEY_FUSED_STEPS].from;
    if (steps && steps->target) {
        schedule_refuse(&schedule, KEY_FUSED_STEPS, diag, "only a program has steps");
        return NULL;
    }
    schedule.of[KEY_FUSED_STEPS] = (Choice){0};
    if (!kernel_is_simple(kernel)) return plan_sequences(kernel, arch, &schedule, diag);
    Plan *plan = plan_nest(kernel, arch, &schedule, diag, (NestPlace){0}, &(Node *){0});
    return plan ? plan_run_alone(g, plan) : NULL;
}

bool plan_has_nests(const Plan *plan) {
    const Sequence *first = plan->sequences.at;
    return plan->program || plan->sequences.count > 1 || first->nests.count > 1 ||
           first->temporaries.count;
}
