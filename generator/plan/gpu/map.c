#include "lower/specialise.h"
#include "plan/gpu/patch.h"

// Of at most so many elements along each dim, and in all.
static bool windows_fit(const Plan *plan, const Kernel *kernel, int longest, int most) {
    const Tuning *t = plan->arch->tuning;
    Node *size = ix(kernel->graph, 1);
    EACH (window, kernel->windows) {
        if (!ir_is(ix_at_most(kernel->graph, window->count, longest), true)) return false;
        size = ix_mul(kernel->graph, size, window->count);
        if (size->value.i > most) return false;
    }
    int nodes = ir_reach(kernel->graph, kernel_roots(kernel)).count;
    return size->value.i <= MAX(1, t->patch_unrolled_nodes / nodes);
}

bool gpu_map_fits(const Plan *plan, const Kernel *kernel) {
    return windows_fit(plan, kernel, plan->arch->tuning->patch_window,
                       plan->arch->tuning->patch_window);
}

static Mapping *small_mapping(const Patches *patches, bool is_32_bit) {
    return mapping_new(patches, patches->kernel, is_32_bit,
                       patches->plan->arch->tuning->patch_window);
}

// The channels of an image are most often three, and only if that is known can packs cross pixels.
static void add_three_channels(const Patches *patches, const Mapping *m, Node *uncovered) {
    const Loop *channel = &LAST(m->loops);
    if (m->kernel->kind != KERNEL_STENCIL || m->loops.count < 2 || channel->dim->kind != DIM_FREE ||
        ir_is_const(channel->count) || m->tapped & dim_bit(channel->dim) ||
        !(m->tapped & dim_bit(channel[-1].dim)) ||
        !pixels_can_merge(m->kernel, m->roots,
                          (Plane){.column = channel[-1].dim, .channel = channel->dim}))
        return;
    Patches *special = arena_copy(m->graph->arena, patches, sizeof *patches);
    special->source = specialise_dim(patches->source, channel->dim, ix(m->graph, 3));
    special->kernel = specialise_dim(patches->kernel, channel->dim, ix(m->graph, 3));
    special->only = ir_binary(m->graph, OP_EQ, channel->dim->size, ix(m->graph, 3));
    Mapping *three = mapping_new(special, special->kernel, true, m->unrolled);
    BestPatch best = patch_improved(
        three, m->unrolled > m->tuning->patch_window ? NULL : patch_plain_wide(three, 0), true);
    if (best.patch) patch_add(best.mapping, best.patch, uncovered);
}

Node *gpu_map_wide(const Patches *patches, Node *uncovered, int outputs) {
    Mapping *m = small_mapping(patches, patches->kernel->kind != KERNEL_REDUCE);
    if (!m->loops.count || (m->is_huge && !outputs)) return uncovered;
    if (!outputs) add_three_channels(patches, m, uncovered);
    // A transpose's addresses are as costly as a stencil's.
    if (!m->index32 && !outputs && mapping_transposing_loop(m)) m = small_mapping(patches, true);
    BestPatch best = {m, patch_plain_wide(m, outputs), 0};
    if (!outputs) best = patch_improved(m, best.patch, true);
    return best.patch ? patch_add(best.mapping, best.patch, uncovered) : uncovered;
}

Node *gpu_map_spread(const Patches *patches, Node *uncovered, int outputs, bool is_32_bit) {
    if (ir_is(uncovered, false)) return uncovered;
    Mapping *m = small_mapping(patches, is_32_bit);
    BestPatch best = {m, patch_plain_spread(m, outputs), 0};
    if (!gpu_outputs(patches->schedule) &&
        gpu_choice(patches->schedule, KEY_TIER, TIER_ANY) == TIER_ANY)
        best = patch_improved(m, best.patch, false);
    return patch_add(best.mapping, best.patch, uncovered);
}

// Members that are whole words are already stored well one to a thread.
static bool has_members(const Kernel *kernel, const Dim *dim) {
    bool is_last = false;
    if (!ir_is_const(dim->size) || dim->size->value.i < 2 || dim->size->value.i > MAX_LANE_STRIDE)
        return false;
    EACH (argument, kernel->arguments) {
        const Tensor *tensor = argument->tensor;
        if (!tensor || tensor->dims.count < 2 || LAST(tensor->dims) != dim) continue;
        if (tensor->strided ||
            (tensor->kind == TENSOR_OUT && type_size(tensor->type) >= 4 && !kernel->windows.count))
            return false;
        is_last = true;
    }
    return is_last;
}

void gpu_map_structures(Patches patches, Node *uncovered) {
    const Kernel *kernel = patches.kernel;
    Arena *arena = kernel->graph->arena;
    if (kernel->windows.count > 1 || !gpu_map_fits(patches.plan, kernel)) return;
    const Mapping *plain = small_mapping(&patches, false);
    EACH (window, kernel->windows)
        if (has_members(kernel, window->dim)) PUSH(arena, patches.written_out, window->dim);
    EACH (loop, plain->loops)
        if (!kernel->windows.count && !patches.written_out.count &&
            loop->count == loop->dim->size && has_members(kernel, loop->dim))
            PUSH(arena, patches.written_out, loop->dim);
    if (!patches.written_out.count) return;
    Mapping *m = small_mapping(NEW(arena, patches), false);
    Patch *patch = m->loops.count && !m->is_huge && !ir_count(m->graph, m->roots, OP_LOOP)
                       ? patch_plain_wide(m, 0)
                       : NULL;
    if (patch) patch_add(m, patch, uncovered);
}

bool gpu_map_transposes(const Patches *patches) {
    const Mapping *m = small_mapping(patches, false);
    return m->loops.count && mapping_transposing_loop(m);
}

Node *gpu_map_large(const Patches *patches, Node *uncovered) {
    const Tuning *t = patches->plan->arch->tuning;
    if (!windows_fit(patches->plan, patches->kernel, t->large_patch_window,
                     t->separated_patch_window))
        return uncovered;
    Mapping *m = mapping_new(patches, patches->kernel, true, t->large_patch_window);
    if (m->loops.count) add_three_channels(patches, m, uncovered);
    for (int is_wide = 1; is_wide >= 0; is_wide--) {
        BestPatch best = patch_improved(m, NULL, is_wide);
        if (best.score * 100 <= t->worst_work_percent)
            uncovered = patch_add(best.mapping, best.patch, uncovered);
    }
    return uncovered;
}
