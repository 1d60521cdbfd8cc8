// Where a CPU keeps the values that several passes need: on the stack, or in an output.
#include "plan/cpu/folds.h"

enum { KEEP_COST = 10 };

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

bool cpu_worth_keeping(const PlanContext *context, const Passes *passes) {
    return costliest_shared(context->kernel->graph, passes, KEEP_COST).value;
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
        elements = MIN(elements, is_short ? CPU_PART_STEPS : p->tuning->short_column) * pitch;
    } else if (folds->layout.is_short) {
        // The rows need one pitch, even if their windows differ in length.
        Node *longest = count->dims ? ix(g, (int64_t)MIN(elements, room)) : count;
        Node *pitch = ix_times(g, ix_ceil_div(g, longest, ix(g, folds->lanes)), folds->lanes);
        position = ix_add(g, ix_mul(g, folds->member, pitch), position);
        elements = (elements + folds->lanes) * folds->lanes;
    }
    if (elements * type_size(value->type) > room) return NULL;
    Tensor *buffer = NEW(g->arena, (Tensor){.name = p->cpu->buffers.count ? "copied" : "kept",
                                            .kind = TENSOR_BUFFER,
                                            .type = value->type});
    PUSH(g->arena, buffer->dims, LAST(passes->folded).dim);
    buffer->strides = nodes_copy(g, NODES(ix(g, 1))).at;
    PUSH(g->arena, p->cpu->buffers, (Buffer){buffer, (int64_t)elements});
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

static void keep(Graph *g, Passes *passes, Shared shared, Node *place) {
    for (Pass *pass = &passes->passes.at[shared.pass + 1]; pass <= &LAST(passes->passes); pass++) {
        pass->step = ir_substitute(g, pass->step, NODES(shared.value), NODES(place));
        EACH (store, pass->stores) store->value = ir_replace(g, store->value, shared.value, place);
    }
    PUSH(g->arena, passes->passes.at[shared.pass].stores,
         (Store){place, shared.value, ir_bool(g, true)});
}

// A register tile's rows may be a power of two apart, and then evict one another. So it keeps up to
// two values, even ones that are only loaded.
static void keep_in_register_tile(FoldPlanner *p, int room) {
    while (p->cpu->buffers.count < 2) {
        Shared shared = costliest_shared(p->graph, p->passes, 1);
        Node *place = shared.value ? place_on_stack(p, shared.value, room / 2) : NULL;
        if (!place) return;
        keep(p->graph, p->passes, shared, place);
    }
}

void folds_keep_values(FoldPlanner *p, int room) {
    Graph *g = p->graph;
    if (p->folds->layout.is_outer && p->folds->layout.is_short) {
        keep_in_register_tile(p, room);
        return;
    }
    Shared shared = costliest_shared(g, p->passes, KEEP_COST);
    if (!shared.value) return;
    Node *place = place_on_stack(p, shared.value, room);
    // A tall tile's outputs would go to memory and back, which costs more than computing again.
    bool is_far = outer_is_tall(p) && ir_is(p->cpu->streams, true);
    if (!place && !is_far) place = place_in_output(g, p->passes, shared);
    if (!place) return;
    if (place->tensor->kind == TENSOR_OUT) p->cpu->streams = ir_bool(g, false);
    keep(g, p->passes, shared, place);
}
