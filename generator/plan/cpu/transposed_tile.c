// Many small items, such as points, pixels or tiny images, have no long dim but the one that counts
// them. A tile of items is transposed onto the stack, where each is a lane. The kernel then runs as
// it would for one item, with no masks, whatever the sizes within it.
#include "plan/cpu/folds.h"

#include "ir/linear.h"
#include "plan/cpu/sweep.h"

static const Layout TRANSPOSED_TILES = {.is_outer = true, .is_short = true, .is_transposed = true};

enum { TILE_BYTES = MAX_SCRATCH - (8 << 10) }; // the rest is for kept values

// The kept loop that counts items, and a load of each item that is to be transposed.
typedef struct {
    int loop; // -1 if there is none
    Nodes places;
} Items;

// The axis along which a load goes from item to item, if that is all that moves it from one
// run of memory to another within a tile; else -1.
static int item_axis(Graph *g, const Node *load, const Dim *item, DimSet outer) {
    if (load->op != OP_LOAD || load->tensor->strided || load->tensor->kind > TENSOR_OUT) return -1;
    int found = -1;
    for (int axis = 0; axis < load->count; axis++) {
        Node *position = load->args[axis];
        if (found < 0 && position == ir_index(g, item))
            found = axis;
        else if (found < 0 ? position->dims & ~outer || position->op == OP_BOUND
                           : position->dims & (outer | dim_bit(item)))
            return -1;
    }
    return found;
}

// The load of the item's first element.
static Node *item_start(Graph *g, const Node *load, int axis) {
    Nodes positions = nodes_copy(g, ir_args(load));
    for (int inner = axis + 1; inner < load->count; inner++) positions.at[inner] = ix(g, 0);
    return ir_load(g, load->tensor, positions.at);
}

static DimSet outer_dims(const Passes *passes, int loop) {
    return loops_dims((Loops){.at = passes->kept.at, .count = loop});
}

static Nodes places_along(Graph *g, const Passes *passes, int loop) {
    const Dim *item = passes->kept.at[loop].dim;
    DimSet outer = outer_dims(passes, loop);
    Nodes all = ir_reach(g, passes_roots(g, passes)), places = {0};
    EACH (folded, passes->folded)
        if (folded->count->dims & dim_bit(item) || folded->count->reads) return places;
    EACH (node, all) {
        if ((*node)->op != OP_LOAD || !((*node)->dims & dim_bit(item))) continue;
        Node *stride = linear_stride(g, *node, item);
        if (stride && ir_is(stride, 1)) continue;
        int axis = item_axis(g, *node, item, outer);
        // One element of each item may as well be gathered.
        if (axis < 0 && (*node)->dims & ~(outer | dim_bit(item))) return (Nodes){0};
        Node *start = axis < 0 ? NULL : item_start(g, *node, axis);
        if (start && nodes_find(places, start) < 0) PUSH(g->arena, places, start);
    }
    return places;
}

static Items find_items(Graph *g, const Passes *passes) {
    for (int loop = passes->kept.count - 1; loop >= 0; loop--) {
        Nodes places = places_along(g, passes, loop);
        if (places.count) return (Items){loop, places};
    }
    return (Items){.loop = -1};
}

// The elements of the largest item.
static Node *item_size(Graph *g, Nodes places, const Dim *item) {
    Node *most = NULL;
    EACH (place, places) {
        Node *size = linear_stride(g, *place, item);
        most = most ? ix_max(g, most, size) : size;
    }
    return most;
}

// A tile has a multiple of so many items, which suits the kernel and each transpose.
static int tile_multiple(Nodes places, int lanes) {
    EACH (place, places) lanes = MAX(lanes, TRANSPOSED_BYTES / type_size((*place)->type));
    return lanes;
}

// Whether a variant whose lanes lie within an item would leave too many of them idle.
static Node *lanes_would_idle(const PlanContext *context, const Passes *passes, Items items,
                              int lanes) {
    const Kernel *kernel = context->lowered;
    Graph *g = kernel->graph;
    if (items.loop == passes->kept.count - 1) {
        // A bare step wastes little on idle lanes, which is less than the copy would cost.
        bool is_bare = passes->folded.count == 1 && cpu_is_bare(context, passes);
        return ix_at_most(g, passes->folded.count ? LAST(passes->folded).count : ix(g, 1),
                          is_bare ? lanes - 1
                                  : (int64_t)lanes * context->tuning->transposed_row_quarters / 4);
    }
    EACH (window, kernel->windows)
        if (window->out && !window->stride) return ir_bool(g, true);
    Node *columns = LAST(passes->kept).count;
    if (items.loop < passes->kept.count - 2 && sweep_can_merge_channels(context))
        columns = ix_mul(g, columns, passes->kept.at[passes->kept.count - 2].count);
    return ix_at_most(g, columns, (int64_t)lanes * context->tuning->transposed_column_quarters / 4);
}

static Node *suits_transposing(const PlanContext *context) {
    const Kernel *kernel = context->lowered;
    Graph *g = kernel->graph;
    Passes passes = passes_build(kernel, context->when, PART_SIZE, true);
    Items items = find_items(g, &passes);
    bool can =
        items.loop >= 0 && ir_size(g, passes_roots(g, &passes)) <= context->tuning->transposed_size;
    EACH (output, kernel->outputs) can &= ir_is(output->written, true);
    if (!can) return ir_bool(g, false);

    Loop loop = passes.kept.at[items.loop];
    int lanes = cpu_narrow_passes(context, &passes, loop.dim);
    Node *size = item_size(g, items.places, loop.dim), *window = ix(g, 1);
    // A sweep picks so few out of whole vectors, and has the better loop.
    if (!kernel->windows.count && ir_is_const(size) && size->value.i <= MAX_LANE_STRIDE)
        return ir_bool(g, false);
    Node *when = lanes_would_idle(context, &passes, items, lanes);
    if (when->dims) when = ir_bool(g, true); // the windows are clipped, or differ
    int widest = tile_multiple(items.places, MIN(lanes, TRANSPOSED_BYTES));
    when = ir_and(g, when, ix_at_most(g, size, TILE_BYTES / nodes_bytes(items.places) / widest));
    EACH (each, kernel->windows) {
        Node *longest = each->count->dims ? each->longest : each->count;
        if (!longest) return ir_bool(g, false);
        // Each is tested first, so that their product cannot wrap.
        when = ir_and(g, when, ix_at_most(g, longest, longest_part(TRANSPOSED_TILES)));
        window = ir_binary(g, OP_MUL, window, longest);
    }
    when = ir_and(g, when, ix_at_most(g, window, longest_part(TRANSPOSED_TILES)));
    return ir_and(g, when, ix_at_least(g, loop.count, lanes));
}

Node *cpu_plan_transposed_tiles(const PlanContext *family, Node *uncovered) {
    PlanContext context = *family;
    Graph *g = family->kernel->graph;
    if (!cpu_is_unscheduled(family) || family->kernel->windows.count > MAX_RANK / 2)
        return uncovered;
    context.lowered = lower_kernel(family->kernel, METHOD_TWO_PASSES,
                                   &(Storage){.most_inlined = family->tuning->transposed_size});
    Node *when = context.lowered ? suits_transposing(&context) : ir_bool(g, false);
    if (ir_is(when, false) || small_dims_fill_lanes(family)) return uncovered;
    return cpu_add_folds(
        &context, uncovered,
        (TierChoice){TIER_TILED, TRANSPOSED_TILES, when,
                     "items are small, so a tile of them is transposed and each is a lane"});
}

void transposed_order_loops(FoldPlanner *p) {
    Graph *g = p->graph;
    Loops kept = p->passes->kept;
    Items items = find_items(g, p->passes);
    Transposing *t = p->folds->transposing = NEW_ARRAY(g->arena, Transposing, 1);
    Loop item = kept.at[items.loop];
    for (int i = items.loop; i + 1 < kept.count; i++)
        PUSH(g->arena, t->inner, kept.at[i] = kept.at[i + 1]);
    LAST(kept) = item;
    EACH (place, items.places) PUSH(g->arena, t->tiles, (Transpose){.place = *place});
}

static Node *read_tile(Rewriter *rewriter, Node *load) {
    const FoldPlanner *p = rewriter->context;
    Graph *g = p->graph;
    Node *item = ir_index(g, LAST(p->passes->kept).dim);
    int axis = item_axis(g, load, item->dim, outer_dims(p->passes, p->cpu->tasks.count - 1));
    if (axis < 0) return NULL;
    Node *start = ir_replace(g, item_start(g, load, axis), item, p->cpu->left);
    EACH (tile, p->folds->transposing->tiles) {
        if (tile->place != start) continue;
        Nodes positions = rewrite_all(
            rewriter, (Nodes){.at = load->args + axis + 1, .count = load->count - axis - 1});
        PUSH(g->arena, positions, ix_sub(g, item, p->cpu->left));
        return ir_load(g, tile->buffer, positions.at);
    }
    return NULL;
}

// The buffer has the item's axes, and then the one along the items.
static Transpose tile_of(FoldPlanner *p, Node *place, int elements, Node *pitch) {
    Graph *g = p->graph;
    const Tensor *tensor = place->tensor;
    Node *item = ir_index(g, LAST(p->passes->kept).dim), *size = linear_stride(g, place, item->dim);
    Tensor *buffer = cpu_add_buffer(p->cpu, tensor->name, "lanes", place->type, elements,
                                    "a tile of items, with one in each lane");
    Nodes strides = {0};
    buffer->dims = (Dims){0};
    for (int axis = nodes_find(ir_args(place), item) + 1; axis < tensor->dims.count; axis++) {
        PUSH(g->arena, buffer->dims, tensor->dims.at[axis]);
        PUSH(g->arena, strides, ix_mul(g, tensor_stride(g, tensor, axis), pitch));
    }
    PUSH(g->arena, buffer->dims, item->dim);
    PUSH(g->arena, strides, ix(g, 1));
    buffer->strides = strides.at;
    int lanes = MIN(p->folds->lanes, p->context->plan->arch->vector_bytes / type_size(place->type));
    return (Transpose){buffer,
                       ir_replace(g, place, item, p->cpu->left),
                       pitch,
                       size,
                       ix_sub(g, p->cpu->right, p->cpu->left),
                       size,
                       .lanes = tile_multiple(NODES(place), lanes)};
}

Node *transposed_add_tiles(FoldPlanner *p) {
    Graph *g = p->graph;
    Transposing *t = p->folds->transposing;
    Loop items = LAST(p->passes->kept);
    Nodes places = {0};
    EACH (tile, t->tiles) PUSH(g->arena, places, tile->place);
    Node *size = item_size(g, places, items.dim);
    int room = TILE_BYTES / nodes_bytes(places), largest = MAX(1, (int)folds_most(p, size));
    while (p->folds->lanes * largest > room) p->folds->lanes /= 2;
    int multiple = tile_multiple(places, p->folds->lanes);
    int wanted = MIN(room, p->tuning->transposed_tile_bytes / nodes_bytes(places));
    Node *vectors =
        ix_max(g, ix_div(g, ix(g, wanted / multiple), ix_max(g, size, ix(g, 1))), ix(g, 1));
    Node *pitch =
        cpu_define(p->cpu, "pitch", ix_times(g, vectors, multiple), "the most items in a tile");
    p->cpu->tasks.count -= t->inner.count;
    LAST(p->cpu->tasks) = cpu_tile_loop(p->context->kernel, p->cpu, items, pitch, multiple);
    p->variant.tile_width = p->folds->tile = ir_is_const(pitch) ? (int)pitch->value.i : multiple;
    EACH (tile, t->tiles) *tile = tile_of(p, tile->place, MAX(wanted, multiple * largest), pitch);
    passes_replace(g, p->passes, ir_rewrite(g, passes_roots(g, p->passes), read_tile, p));
    return pitch;
}
