// What all CPU variants share: the schedule's rules, and what the fast ones may assume.
#include "plan/cpu/context.h"

#include "ir/narrow.h"
#include "ir/recipe.h"
#include "ir/window.h"
#include "lower/nests.h"
#include "plan/cpu/gather.h"

enum { SMALL_SIZE = 1 << 29 }; // up to this, positions and their sums fit in 32 bits

bool cpu_covers(const PlanContext *context, Node *uncovered, Node *condition) {
    return plan_covers(context->plan, uncovered,
                       ir_and(context->kernel->graph, context->when, condition));
}

bool cpu_is_unscheduled(const PlanContext *context) {
    const Choice *of = context->schedule->of;
    return !context->is_fallback && context->most_lanes > 1 && !of[KEY_TIER].from &&
           !of[KEY_TILE_WIDTH].from && !of[KEY_SPLITS].from;
}

int cpu_choose_lanes(const PlanContext *context, Ranges *ranges, Nodes *values, const Dim *lane) {
    if (context->most_lanes == 1) return 1;
    int widest = narrow_best(ranges, values, dim_bit(lane) | STATE_DIMS);
    return MIN(context->most_lanes, context->plan->arch->vector_bytes / widest);
}

Dim *cpu_new_dim(const Kernel *kernel, const char *name, int number) {
    const char *hidden = text_format(kernel->graph->arena, "'%s", name);
    return NEW(kernel->graph->arena,
               (Dim){.name = hidden, .id = MAX_DIMS - 1 - number, .kind = DIM_HIDDEN});
}

Node *cpu_define(CpuVariant *cpu, const char *name, Node *value, const char *meaning) {
    PUSH(cpu->ranges->graph->arena, cpu->definitions, (Definition){name, meaning, value});
    return value;
}

Tensor *cpu_add_buffer(CpuVariant *cpu, const char *label, const char *kind, Type type,
                       int64_t elements, const char *layout) {
    Graph *g = cpu->ranges->graph;
    Tensor *buffer =
        NEW(g->arena, (Tensor){buffer_name(g->arena, label, kind, cpu->buffers.count + 1),
                               TENSOR_BUFFER, type, .strides = nodes_copy(g, NODES(ix(g, 1))).at});
    PUSH(g->arena, buffer->dims,
         NEW(g->arena, (Dim){"element", .kind = DIM_HIDDEN, .size = ix(g, elements)}));
    PUSH(g->arena, cpu->buffers, (Buffer){buffer, elements, layout});
    return buffer;
}

int64_t cpu_buffer_bytes(const CpuVariant *cpu) {
    int64_t bytes = 0;
    EACH (buffer, cpu->buffers) bytes += buffer->elements * type_size(buffer->tensor->type);
    return bytes;
}

Node *cpu_even_tile(Graph *g, Node *extent, Node *most, int multiple) {
    Node *tiles = ix_ceil_div(g, extent, most);
    return ix_times(g, ix_ceil_div(g, extent, ix_times(g, tiles, multiple)), multiple);
}

// Tiles are made equal, so that threads get equal shares.
Loop cpu_tile_loop(const Kernel *kernel, CpuVariant *cpu, Loop columns, Node *width, int multiple) {
    Graph *g = kernel->graph;
    Loop tiles = {cpu_new_dim(kernel, "tile", 0), ix_ceil_div(g, columns.count, width)};
    Node *even = multiple ? cpu_even_tile(g, columns.count, width, multiple) : width;
    if (!ir_is_const(even) || even->value.i > width->value.i) even = width;
    if (ir_is(tiles.count, 1)) {
        cpu->left = ix(g, 0);
        cpu->right = columns.count;
        return tiles;
    }
    cpu->left = ir_variable(g, TYPE_I64, "left", 0);
    cpu->right = ir_variable(g, TYPE_I64, "right", 0);
    cpu->left_value = ix_mul(g, ir_index(g, tiles.dim), even);
    cpu->right_value = ix_min(g, ix_add(g, cpu->left, even), columns.count);
    return tiles;
}

void cpu_choose_threads_and_streams(const PlanContext *context, CpuVariant *cpu, int cost,
                                    int lanes) {
    const Kernel *kernel = context->kernel;
    Graph *g = kernel->graph;
    Node *elements = loops_count(g, loops_kept(kernel));
    if (cpu->folds)
        EACH (window, kernel->windows)
            elements = ix_mul(g, elements, window_typical_length(g, window));
    EACH (window, kernel->windows) cpu->is_uneven |= window->count->reads;
    cpu->threaded =
        ix_at_least(g, elements, (int64_t)context->tuning->threaded_work * lanes / (cost + 2));

    const Tensor *largest = kernel->outputs.at[0].tensor;
    EACH (output, kernel->outputs)
        if (output->tensor->dims.count > largest->dims.count) largest = output->tensor;
    Node *written = ix(g, 1);
    EACH (dim, largest->dims) written = ix_mul(g, written, (*dim)->size);
    cpu->streams =
        ir_and(g, ix_at_least(g, written, context->tuning->l3_bytes / type_size(largest->type)),
               ir_bool(g, context->plan->arch->streams && lanes > 1));
}

static bool check_schedule(const Kernel *kernel, const Schedule *schedule, Diag *diag) {
    const Choice *of = schedule->of;
    Tier tier = (Tier)of[KEY_TIER].value;
    if (tier == TIER_WARP) return schedule_refuse(schedule, KEY_TIER, diag, "a CPU has no warps");
    if (of[KEY_BLOCK_SIZE].value > 1)
        return schedule_refuse(schedule, KEY_BLOCK_SIZE, diag, "a CPU's block is one thread");
    for (ScheduleKey key = KEY_BLOCK_WARPS; key <= KEY_THREAD_TILE; key++)
        if (of[key].from)
            return schedule_refuse(schedule, key, diag, "only a pool on a GPU has a shape");
    if (of[KEY_SPLITS].from && tier != TIER_ANY && tier != TIER_SPLIT)
        return schedule_refuse(schedule, KEY_SPLITS, diag, "only the split tier has parts");
    if (of[KEY_TILE_WIDTH].value > 1 && (tier == TIER_SERIAL || tier == TIER_BLOCK))
        return schedule_refuse(schedule, KEY_TILE_WIDTH, diag,
                               "a thread folds one output in the serial and block tiers");
    if (of[KEY_TILE_WIDTH].value == 1 && tier == TIER_TILED)
        return schedule_refuse(schedule, KEY_TILE_WIDTH, diag,
                               "a thread folds several outputs in the tiled tier");
    if (!folds_can_join(kernel) &&
        (tier == TIER_BLOCK || tier == TIER_SPLIT || of[KEY_SPLITS].from))
        return schedule_refuse(
            schedule, tier ? KEY_TIER : KEY_SPLITS, diag,
            "a fold without a _join runs in order, so its window cannot be shared");
    return true;
}

typedef struct {
    const Kernel *kernel;
    const Tensor **contiguous; // per argument: the same, with a stride of 1
} Contiguity;

static const Tensor *contiguous_view(const Contiguity *c, const Tensor *tensor) {
    for (int i = 0; i < c->kernel->arguments.count; i++)
        if (c->kernel->arguments.at[i].tensor == tensor && c->contiguous[i])
            return c->contiguous[i];
    return tensor;
}

static Node *load_contiguous(Rewriter *rewriter, Node *node) {
    if (node->op != OP_LOAD) return NULL;
    return ir_load(rewriter->graph, contiguous_view(rewriter->context, node->tensor),
                   rewrite_all(rewriter, ir_args(node)).at);
}

static bool is_strided_matrix(const Tensor *tensor) {
    return tensor && tensor->strided && tensor->kind == TENSOR_IN && tensor->dims.count > 1;
}

// With no output per element, a reduce can follow its inputs' layout, whatever that is.
static bool may_be_transposed(const Kernel *kernel) {
    bool found = false;
    if (nest_ranks(kernel)) return false;
    EACH (argument, kernel->arguments) found |= is_strided_matrix(argument->tensor);
    EACH (output, kernel->outputs) found &= !output_is_per_element(kernel, output);
    return found && kernel->kind == KERNEL_REDUCE && kernel->windows.count;
}

// Restricts the family to calls in which each strided tensor has a stride of 1: along its last dim,
// or the one before if it is an input and `transposed`.
static void assume_contiguous(PlanContext *context, bool transposed) {
    const Kernel *kernel = context->kernel;
    Graph *g = kernel->graph;
    Contiguity c = {kernel, NEW_ARRAY(g->arena, const Tensor *, kernel->arguments.count)};
    for (int i = 0; i < kernel->arguments.count; i++) {
        const Tensor *tensor = kernel->arguments.at[i].tensor;
        if (!tensor || !tensor->strided || !tensor->dims.count) continue;
        int rank = tensor->dims.count, unit = rank - 1 - (transposed && is_strided_matrix(tensor));
        Tensor *view = arena_copy(g->arena, tensor, sizeof(Tensor));
        view->strides = NEW_ARRAY(g->arena, Node *, rank);
        for (int axis = 0; axis < rank; axis++)
            view->strides[axis] = axis == unit ? ix(g, 1) : tensor_stride(g, tensor, axis);
        context->when =
            ir_and(g, context->when, ir_binary(g, OP_EQ, tensor_stride(g, tensor, unit), ix(g, 1)));
        c.contiguous[i] = view;
    }
    if (ir_is(context->when, true)) return;
    Kernel *copy =
        kernel_with_roots(kernel, ir_rewrite(g, kernel_roots(kernel), load_contiguous, &c));
    EACH (output, copy->outputs) output->tensor = contiguous_view(&c, output->tensor);
    context->kernel = copy;
}

// The dims whose positions are values in their own right, and not only places in a tensor.
static DimSet counted_dims(const Kernel *kernel) {
    Nodes all = ir_reach_stages(kernel->graph, kernel_roots(kernel));
    DimSet dims = 0;
    EACH (item, all) {
        const Node *node = *item;
        FoldKind kind = node->op == OP_FOLD ? node->fold->kind : FOLD_USER;
        bool counts = kind == FOLD_COUNT || kind == FOLD_ARGMAX || kind == FOLD_ARGMIN;
        if (counts) dims |= node->fold->needs;
        if (node->exact || !op_is_arithmetic(node->op)) continue;
        for (int i = 0; i < node->count; i++)
            if (node->args[i]->op == OP_INDEX || node->args[i]->exact) dims |= node->args[i]->dims;
    }
    return dims;
}

// The i64 params that the positions of indexed reads are computed from.
static Nodes offset_params(const Kernel *kernel) {
    Graph *g = kernel->graph;
    Nodes all = ir_reach_stages(g, kernel_roots(kernel)), positions = {0}, params = {0};
    EACH (node, all)
        if ((*node)->op == OP_BOUND && (*node)->mode == BOUNDARY_CONSTANT && (*node)->dims &&
            !(*node)->args[0]->exact)
            PUSH(g->arena, positions, (*node)->args[0]);
    all = ir_reach(g, positions);
    EACH (node, all)
        if ((*node)->op == OP_PARAM && (*node)->type == TYPE_I64) PUSH(g->arena, params, *node);
    return params;
}

// Vectors of 64-bit positions have half the lanes, and on most archs few instructions.
static void assume_small(PlanContext *context) {
    const Kernel *kernel = context->kernel;
    Graph *g = kernel->graph;
    DimSet counted = counted_dims(context->lowered);
    Nodes sizes = {0};
    Node *places = ix(g, 1);
    EACH (window, kernel->windows) {
        places = ix_mul(g, places, window->dim->size);
        if (counted & (dim_bit(window->at) | window->start->dims)) counted |= dim_bit(window->dim);
    }
    EACH (dim, kernel->dims)
        if (counted & dim_bit(*dim) && (*dim)->kind != DIM_HIDDEN)
            PUSH(g->arena, sizes, (*dim)->size);
    if (kernel_finds_places(kernel)) PUSH(g->arena, sizes, places);
    EACH (size, sizes)
        if (!ir_is_const(*size))
            context->when = ir_and(g, context->when, ix_at_most(g, *size, SMALL_SIZE));
    Nodes offsets = offset_params(context->lowered);
    EACH (param, offsets)
        context->when = ir_and(g, ir_and(g, context->when, ix_at_least(g, *param, -SMALL_SIZE)),
                               ix_at_most(g, *param, SMALL_SIZE));
    context->when = ir_and(g, context->when, gather_limits(context));
}

static bool folds_rows(const Kernel *kernel) {
    return kernel->kind == KERNEL_REDUCE && kernel->windows.count;
}

static Node *plan_family(PlanContext *context, Node *uncovered) {
    if (plan_covers(context->plan, uncovered, context->when)) return uncovered;
    if (nest_ranks(context->kernel)) return cpu_plan_ranks(context, uncovered);
    if (nest_scans(context->kernel)) return cpu_plan_scans(context, uncovered);
    context->lowered = lower_kernel(context->kernel, METHOD_TWO_PASSES, NULL);
    if (!context->is_fallback && context->most_lanes > 1) assume_small(context);
    if (context->has_partials)
        return (folds_rows(context->kernel) ? cpu_plan_folds : cpu_plan_sweeps)(context, uncovered);
    uncovered = cpu_plan_colours(context, uncovered);
    // A reduction's special sizes go before transposed tiles, as their rows are long. A pool's go
    // after, as its images may still be tiny.
    bool is_swept = windows_slide(context->kernel);
    if (!is_swept) uncovered = cpu_plan_ones(context, uncovered);
    uncovered = cpu_plan_transposed_tiles(context, uncovered);
    Node *before = uncovered;
    uncovered = cpu_plan_long_windows(context, uncovered);
    bool runs = uncovered != before;
    if (is_swept) uncovered = cpu_plan_ones(context, uncovered);
    uncovered = cpu_plan_sweeps(context, uncovered);
    // Short windows are swept and long ones run, which leaves only huge ones.
    context->is_fallback |= runs;
    return cpu_plan_folds(context, uncovered);
}

Node *cpu_plan(Plan *plan, const Schedule *schedule, Diag *diag) {
    if (!check_schedule(plan->kernel, schedule, diag)) return plan_refused(plan);
    const Choice *simd = &schedule->of[KEY_SIMD_WIDTH];
    int lanes = MAX(1, plan->arch->vector_bytes);
    if (simd->from) lanes = MIN(lanes, floor_power_of_two(simd->value));
    Node *any_call = ir_bool(plan->kernel->graph, true);
    PlanContext fast = {plan,
                        schedule,
                        diag,
                        plan->arch->tuning,
                        plan->kernel,
                        .when = any_call,
                        .most_lanes = lanes,
                        .is_fallback = nest_joins_parts(plan->kernel),
                        .has_partials = nest_part_dim(plan->kernel)};
    PlanContext general = fast;
    general.is_fallback = true;
    assume_contiguous(&fast, false);
    // With no strided tensor, only huge sizes are left to the fallback.
    if (ir_is(fast.when, true)) general.most_lanes = 1;
    Node *uncovered = plan_family(&fast, any_call);
    if (may_be_transposed(plan->kernel) && lanes > 1) {
        PlanContext transposed = general;
        assume_contiguous(&transposed, true);
        uncovered = plan_family(&transposed, uncovered);
    }
    uncovered = plan_family(&general, uncovered);
    cpu_advise(plan, schedule);
    return uncovered;
}
