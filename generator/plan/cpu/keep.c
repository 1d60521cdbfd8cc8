// Where a CPU keeps the values that several passes need: on the stack, or in an output.
#include "plan/cpu/folds.h"

// The deepest of the values that pay to keep, which saves the most; or a null one.
static KeptValue best_to_keep(Graph *g, const Passes *passes, KeepCosts costs) {
    KeptValues candidates = keep_between_passes(g, passes, costs, (Nodes){0});
    KeptValue best = {0};
    EACH (kept, candidates)
        if (!best.value || kept->value->depth > best.value->depth) best = *kept;
    return best;
}

bool cpu_worth_keeping(const PlanContext *context, const Passes *passes) {
    return best_to_keep(context->kernel->graph, passes, tuning_pass_costs(context->tuning)).value;
}

static Node *place_on_stack(const FoldPlanner *p, Node *value, int room) {
    Graph *g = p->graph;
    const CpuFolds *folds = p->folds;
    const Passes *passes = p->passes;
    Node *count = loops_count(g, passes->folded), *position = ix(g, 0);
    long double elements = MAX(1, range_of(passes->ranges, count).high);
    if (outer_is_tall(p)) return NULL;
    EACH (loop, passes->folded)
        position = ix_add(g, ix_mul(g, position, loop->count), ir_index(g, loop->dim));
    if (folds->layout.is_outer) {
        bool is_short = folds->layout.is_short;
        int64_t pitch = is_short ? folds->lanes : round_up(folds->tile, folds->lanes);
        Node *column =
            ix_sub(g, ir_index(g, LAST(passes->kept).dim), is_short ? folds->member : p->cpu->left);
        position = ix_add(g, ix_times(g, position, pitch), column);
        elements =
            MIN(elements, is_short ? longest_part(folds->layout) : p->tuning->short_column) * pitch;
    } else if (folds->layout.is_short) {
        // The rows need one pitch, even if their windows differ in length.
        Node *longest = count->dims ? ix(g, (int64_t)MIN(elements, room)) : count;
        Node *pitch = ix_times(g, ix_ceil_div(g, longest, ix(g, folds->lanes)), folds->lanes);
        position = ix_add(g, ix_mul(g, folds->member, pitch), position);
        elements = (elements + folds->lanes) * folds->lanes;
    }
    if (elements * type_size(value->type) > room) return NULL;
    Tensor *buffer = cpu_add_buffer(p->cpu, ir_label(value), "kept", value->type, (int64_t)elements,
                                    "one value for each element, kept for a later pass");
    return ir_load(g, buffer, &position);
}

// An output can hold the value until it is written, unless it may be an input that is still needed.
static Node *place_in_output(Graph *g, const Passes *passes, KeptValue kept) {
    Nodes later = stores_roots(g, passes->stores);
    for (int i = kept.pass + 1; i < passes->passes.count; i++)
        nodes_append(g, &later, pass_roots(g, &passes->passes.at[i]));
    later = ir_reach(g, ir_substitute(g, later, NODES(kept.value),
                                      NODES(ir_variable(g, kept.value->type, NULL, 0))));
    EACH (store, LAST(passes->passes).stores) {
        // With a stride of 0, elements would share a place.
        const Tensor *output = store->place->tensor;
        bool is_free = output->kind == TENSOR_OUT && store->place->type == kept.value->type &&
                       !output->strided;
        EACH (node, later)
            is_free &= (*node)->op != OP_LOAD || !tensor_may_replace(output, (*node)->tensor);
        if (is_free) return store->place;
    }
    return NULL;
}

static void keep(Graph *g, Passes *passes, KeptValue kept, Node *place) {
    for (Pass *pass = &passes->passes.at[kept.pass + 1]; pass <= &LAST(passes->passes); pass++) {
        pass->step = ir_substitute(g, pass->step, NODES(kept.value), NODES(place));
        EACH (store, pass->stores) store->value = ir_replace(g, store->value, kept.value, place);
    }
    PUSH(g->arena, passes->passes.at[kept.pass].stores,
         (Store){place, kept.value, ir_bool(g, true)});
}

// A register tile's rows may be a power of two apart, and then evict one another. So it keeps up to
// two values, even ones that are only loaded.
static void keep_in_register_tile(FoldPlanner *p, int room) {
    for (int count = 0; count < 2; count++) {
        KeptValue kept = best_to_keep(p->graph, p->passes, (KeepCosts){0});
        Node *place = kept.value ? place_on_stack(p, kept.value, room) : NULL;
        if (!place) return;
        room -= (int)LAST(p->cpu->buffers).elements * type_size(place->type);
        keep(p->graph, p->passes, kept, place);
    }
}

void folds_keep_values(FoldPlanner *p, int room) {
    Graph *g = p->graph;
    if (is_register_tile(p->folds->layout)) {
        keep_in_register_tile(p, room);
        return;
    }
    KeptValue kept = best_to_keep(g, p->passes, tuning_pass_costs(p->tuning));
    if (!kept.value) return;
    Node *place = place_on_stack(p, kept.value, room);
    // A tall tile's outputs would go to memory and back, which costs more than computing again.
    bool is_far = outer_is_tall(p) && ir_is(p->cpu->streams, true);
    if (!place && !is_far) place = place_in_output(g, p->passes, kept);
    if (!place) return;
    if (place->tensor->kind == TENSOR_OUT) p->cpu->streams = ir_bool(g, false);
    keep(g, p->passes, kept, place);
}
