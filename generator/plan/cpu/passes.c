// What makes a CPU's passes fast: values kept between them, independent states, and prefetches.
#include "plan/cpu/context.h"

#include "ir/linear.h"
#include "plan/cpu/memory.h"

enum {
    KEEP_COST = 10, // additions, above which a store and a load are cheaper
    MAX_UNROLL = 4,
    BARE_STEP = 3,   // additions
    GROUP = 8,       // rows of a tile that are read side by side
    LIGHT_PASS = 12, // additions; a heavier step hides its own latency with fewer states
};

typedef struct {
    Node *value;
    int pass; // the first that computes it
} Shared;

static Shared costliest_shared(Graph *g, const Passes *passes, int least_cost) {
    DimSet folded = loops_dims(passes->folded);
    NodeMap first_pass = {.arena = g->arena};
    Shared best = {0};
    EACH (pass, passes->passes) {
        Nodes all = ir_reach(g, pass_roots(g, pass));
        EACH (node, all) {
            const Pass *first = map_get(&first_pass, *node);
            if (!first) map_put(&first_pass, *node, pass);
            bool is_value = (*node)->dims & folded && (*node)->type != TYPE_BOOL &&
                            !(*node)->exact &&
                            !((*node)->op == OP_LOAD && (*node)->tensor->kind == TENSOR_BUFFER);
            if (first && is_value && (!best.value || (*node)->depth > best.value->depth))
                best = (Shared){*node, (int)(first - passes->passes.at)};
        }
    }
    return best.value && ir_cost(g, NODES(best.value), folded) >= least_cost ? best : (Shared){0};
}

bool cpu_worth_keeping(Graph *g, const Passes *passes) {
    return costliest_shared(g, passes, KEEP_COST).value;
}

static Node *place_on_stack(Graph *g, CpuVariant *cpu, const CpuFolds *folds, Node *value,
                            int room) {
    const Passes *passes = &folds->passes;
    Node *count = loops_count(g, passes->folded), *position = ix(g, 0);
    long double elements = MAX(1, range_of(passes->ranges, count).high);
    EACH (loop, passes->folded)
        position = ix_add(g, ix_mul(g, position, loop->count), ir_index(g, loop->dim));
    if (folds->layout == LAYOUT_BATCH) {
        // The rows need one pitch, even if their windows differ in length.
        Node *longest = count->dims ? ix(g, (int64_t)MIN(elements, room)) : count;
        Node *pitch = ix_times(g, ix_ceil_div(g, longest, ix(g, folds->lanes)), folds->lanes);
        position = ix_add(g, ix_mul(g, folds->member, pitch), position);
        elements = (elements + folds->lanes) * folds->lanes;
    }
    if (goes_across(folds->layout)) {
        if (cpu_is_tall(folds)) return NULL;
        bool is_tile = folds->layout == LAYOUT_TILE;
        int64_t pitch = is_tile ? round_up(folds->tile, folds->lanes) : folds->lanes;
        Node *column =
            ix_sub(g, ir_index(g, LAST(passes->kept).dim), is_tile ? cpu->left : folds->member);
        position = ix_add(g, ix_times(g, position, pitch), column);
        elements = MIN(elements, SHORT_COLUMN) * pitch;
    }
    if (elements * type_size(value->type) > room) return NULL;
    Tensor *buffer = NEW(g->arena, (Tensor){.name = cpu->buffers.count ? "copied" : "kept",
                                            .kind = TENSOR_BUFFER,
                                            .type = value->type});
    PUSH(g->arena, buffer->dims, LAST(passes->folded).dim);
    buffer->strides = nodes_copy(g, NODES(ix(g, 1))).at;
    PUSH(g->arena, cpu->buffers, (Buffer){buffer, (int64_t)elements});
    return ir_load(g, buffer, &position);
}

// An output can hold the value until it is written, unless it may be an input that is still needed.
static Node *place_in_output(Graph *g, const Passes *passes, Shared shared) {
    Nodes later = stores_roots(g, passes->stores);
    for (int i = shared.pass + 1; i < passes->passes.count; i++)
        nodes_append(g, &later, pass_roots(g, &passes->passes.at[i]));
    later = ir_reach(g, ir_substitute(g, later, NODES(shared.value),
                                      NODES(ir_variable(g, shared.value->type, NULL, 0))));
    EACH (store, LAST(passes->passes).stores) {
        // With a stride of 0, elements would share a place.
        bool is_free = store->place->type == shared.value->type && !store->place->tensor->strided;
        EACH (node, later)
            is_free &= (*node)->op != OP_LOAD ||
                       !tensor_may_replace(store->place->tensor, (*node)->tensor);
        if (is_free) return store->place;
    }
    return NULL;
}

static void keep(const Kernel *kernel, CpuFolds *folds, Shared shared, Node *place) {
    Graph *g = kernel->graph;
    Passes *passes = &folds->passes;
    for (Pass *pass = &passes->passes.at[shared.pass + 1]; pass <= &LAST(passes->passes); pass++) {
        pass->step = ir_substitute(g, pass->step, NODES(shared.value), NODES(place));
        EACH (store, pass->stores) store->value = ir_replace(g, store->value, shared.value, place);
    }
    PUSH(g->arena, passes->passes.at[shared.pass].stores,
         (Store){place, shared.value, ir_bool(g, true)});
    cpu_find_derived(kernel, folds);
}

// A strand's rows may be a power of two apart, and then push one another out of the cache. So it
// keeps even what is only read.
static void keep_in_strand(const Kernel *kernel, CpuVariant *cpu, CpuFolds *folds, int room) {
    Graph *g = kernel->graph;
    while (cpu->buffers.count < 2) {
        Shared shared = costliest_shared(g, &folds->passes, 1);
        Node *place = shared.value ? place_on_stack(g, cpu, folds, shared.value, room / 2) : NULL;
        if (!place) return;
        keep(kernel, folds, shared, place);
    }
}

void cpu_keep(const Kernel *kernel, CpuVariant *cpu, CpuFolds *folds, int room) {
    Graph *g = kernel->graph;
    if (folds->layout == LAYOUT_STRAND) {
        keep_in_strand(kernel, cpu, folds, room);
        return;
    }
    Shared shared = costliest_shared(g, &folds->passes, KEEP_COST);
    if (!shared.value) return;
    Node *place = place_on_stack(g, cpu, folds, shared.value, room);
    // A tall tile's outputs would go to memory and back, which costs more than computing again.
    bool is_far = cpu_is_tall(folds) && ir_is(cpu->streams, true);
    if (!place && !is_far) place = place_in_output(g, &folds->passes, shared);
    if (!place) return;
    if (place->tensor->kind == TENSOR_OUT) cpu->streams = ir_bool(g, false);
    keep(kernel, folds, shared, place);
}

static bool reads_totals(Graph *g, Node *node) {
    Nodes all = ir_reach(g, NODES(node));
    EACH (part, all)
        if ((*part)->op == OP_VARIABLE && (*part)->dims) return true;
    return false;
}

void cpu_find_derived(const Kernel *kernel, CpuFolds *folds) {
    Graph *g = kernel->graph;
    const Passes *passes = &folds->passes;
    folds->plans = NEW_ARRAY(g->arena, PassPlan, passes->passes.count);
    for (int i = 0; folds->layout == LAYOUT_TILE && i < passes->passes.count; i++) {
        Nodes invariants = ir_invariants(g, pass_roots(g, &passes->passes.at[i]),
                                         loops_dims(passes->folded) | STATE_DIMS);
        EACH (node, invariants)
            if ((*node)->count &&
                (reads_totals(g, *node) ||
                 (folds->interleaving && !linear_slope(g, *node, LAST(passes->kept).dim))))
                PUSH(g->arena, folds->plans[i].derived, *node);
    }
}

static int choose_unroll(Graph *g, const CpuFolds *folds, const Pass *pass) {
    if (folds->layout == LAYOUT_TILE) return pass->state.count ? GROUP : 1;
    if (folds->layout == LAYOUT_BATCH || !pass->join.count || pass->has_large_join) return 1;
    int cost = ir_cost(g, pass_roots(g, pass), loops_dims(folds->passes.folded));
    if (folds->layout == LAYOUT_STRAND)
        return cost <= LIGHT_PASS &&
                       range_of(folds->passes.ranges, LAST(folds->passes.folded).count).high > GROUP
                   ? 2
                   : 1;
    int unroll = cost > 4 * LIGHT_PASS                        ? 1
                 : cost > LIGHT_PASS || pass->state.count > 2 ? 2
                                                              : MAX_UNROLL;
    long double vectors =
        range_of(folds->passes.ranges, LAST(folds->passes.folded).count).high / folds->lanes;
    return MIN(unroll, floor_power_of_two((int64_t)MIN(vectors / 2, MAX_UNROLL)));
}

// What is left over from the unrolled steps all goes to the first state.
static int runs_in_part(const CpuFolds *folds, int unroll) {
    Loops folded = folds->passes.folded;
    if (folds->layout != LAYOUT_BLOCK || folded.count < 2 || folds->most_parts) return 0;
    long double vectors = range_of(folds->passes.ranges, LAST(folded).count).high / folds->lanes;
    int64_t steps = (int64_t)MIN(vectors, INT32_MAX) / unroll + unroll;
    return (int)(PART_STEPS / steps);
}

static bool has_tiny_rows(Graph *g, const CpuFolds *folds, const Pass *pass) {
    enum { MOST_STEPS = 32, MOST_COST = 256 }; // of a whole batch
    Loops folded = folds->passes.folded;
    Node *length = loops_count(g, folded);
    if (folds->layout != LAYOUT_BATCH || !pass->state.count || !ir_is_const(length)) return false;
    int64_t steps = round_up(length->value.i, folds->lanes);
    return folded.count == 1 && steps <= MOST_STEPS &&
           steps * ir_cost(g, pass_roots(g, pass), loops_dims(folded)) <= MOST_COST;
}

// In a strand, the stores are followed by the first pass of the next one.
static AliasingLoads aliasing_across(Graph *g, const CpuFolds *folds) {
    enum { FEW_ROWS = 6 };
    const Passes *passes = &folds->passes;
    bool is_strand = folds->layout == LAYOUT_STRAND;
    const Pass *last = &LAST(passes->passes), *reader = is_strand ? passes->passes.at : last;
    AliasingLoads aliasing = cpu_aliasing_loads(g, last->stores.at[0].place, pass_values(g, reader),
                                                LAST(passes->kept).dim, LAST(passes->folded).dim);
    if (aliasing.store) aliasing.store = loops_origin(g, aliasing.store, passes->folded);
    EACH (load, aliasing.loads) *load = loops_origin(g, *load, passes->folded);
    if (!is_strand) return aliasing;
    aliasing.are_apart = ix_at_least(g, loops_count(g, passes->folded), FEW_ROWS + 1);
    return ir_is(aliasing.are_apart, true) ? (AliasingLoads){0} : aliasing;
}

// A step that does little but load keeps memory busy by itself. Where a vector is part of a line,
// prefetches would only take the place of its loads.
static bool needs_no_prefetch(const PlanContext *context, const CpuFolds *folds) {
    const Passes *passes = &folds->passes;
    return context->plan->arch->vector_bytes < LINE_BYTES && folds->layout == LAYOUT_BLOCK &&
           passes->passes.count == 1 &&
           ir_cost(context->kernel->graph, passes->passes.at[0].step, loops_dims(passes->folded)) <=
               BARE_STEP;
}

void cpu_tune_passes(const PlanContext *context, CpuVariant *cpu, CpuFolds *folds) {
    Graph *g = context->kernel->graph;
    const Passes *passes = &folds->passes;
    if (!passes->passes.count || folds->lanes == 1) {
        for (int i = 0; i < passes->passes.count; i++) folds->plans[i].unroll = 1;
        return;
    }
    long double longest = range_of(passes->ranges, LAST(passes->folded).count).high;
    for (int i = 0; i < passes->passes.count; i++) {
        const Pass *pass = &passes->passes.at[i];
        folds->plans[i].unroll = choose_unroll(g, folds, pass);
        folds->plans[i].runs_in_part = runs_in_part(folds, folds->plans[i].unroll);
        folds->plans[i].writes_out_rows = has_tiny_rows(g, folds, pass);
        folds->plans[i].aligns = !pass->state.count && !goes_across(folds->layout) &&
                                 longest > 16 * folds->lanes &&
                                 cpu_is_contiguous(g, pass->stores.at[0].place, folds);
        if (folds->plans[i].aligns)
            folds->plans[i].aliasing =
                cpu_aliasing_loads(g, pass->stores.at[0].place, stores_values(g, pass->stores),
                                   LAST(passes->folded).dim, NULL);
    }
    if (goes_across(folds->layout) && !ir_is(cpu->streams, false))
        folds->plans[passes->passes.count - 1].aliasing = aliasing_across(g, folds);
    if (!needs_no_prefetch(context, folds)) cpu_prefetch_passes(g, cpu, folds);
}
