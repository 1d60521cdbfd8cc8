#include "emit/gpu_device.h"

Helpers *gpu_helpers(Arena *arena, const Arch *arch, bool simulated) {
    const char *files = "gpu/packs.cu.in";
    if (!simulated) files = text_format(arena, "gpu/%s.cu.in %s", target_name(arch->target), files);
    return helpers_new(arena, arch, files, "static inline __device__");
}

void gpu_arch_holes(Holes *holes, const Arch *arch) {
    holes_set(holes, "target", target_name(arch->target));
    holes_flag(holes, target_name(arch->target), true);
    holes_set(holes, "arch", arch->name);
    holes_number(holes, "warp_size", arch->warp_size);
    holes_number(holes, "most_shared_bytes", arch->shared_bytes);
    holes_number(holes, "most_cluster", arch->cluster_size);
}

Holes *gpu_function_holes(Printer *printer, const Holes *outer, const Launch *launch) {
    Holes *holes = holes_new(printer->graph->arena, outer);
    holes_set(holes, "function", launch->function);
    holes_number(holes, "threads", (int64_t)launch->block[0] * launch->block[1] * launch->block[2]);
    if (launch->cluster > 1) holes_number(holes, "cluster", launch->cluster);
    return holes;
}

Holes *gpu_state_holes(Printer *printer, const Holes *outer, Nodes state, Nodes other, Nodes join) {
    Arena *arena = printer->graph->arena;
    Holes *holes = holes_new(arena, outer);
    Scope *scope = scope_new(printer, NULL);
    holes_setf(holes, "state", "fc_%s_%s", printer->unit, print_name(printer, "state"));
    holes_setf(holes, "prefix", "%s_", holes_get(holes, "state"));
    for (int i = 0; i < state.count; i++) {
        Holes *member = holes_item(holes, "members");
        holes_set(member, "type", print_type(state.at[i]->type));
        holes_setf(member, "member", "s%d", i);
        scope_bind(scope, state.at[i], text_format(arena, "one.s%d", i));
        scope_bind(scope, other.at[i], text_format(arena, "other.s%d", i));
    }
    print_effects(scope, state, join, (Stores){0});
    holes_set(holes, "join", scope_take(scope));
    return holes;
}

static const char *functions_of(const Variant *variant, Printer *printer, const Holes *holes) {
    const GpuVariant *gpu = variant->gpu;
    if (gpu->map) return gpu_map_emit(variant, printer, holes);
    if (gpu->tile) return gpu_tile_emit(variant, printer, holes);
    if (gpu->pool) return gpu_pool_emit(variant, printer, holes);
    return gpu_reduce_emit(variant, printer, holes);
}

const char *gpu_functions(const Plan *plan, Printer *printer, const Holes *outer) {
    Arena *arena = printer->graph->arena;
    Holes *holes = holes_new(arena, outer);
    helpers_serve(printer->helpers, holes, TYPE_I64, 0);
    holes_set(holes, "thread", "(int)threadIdx.x");
    EACH (variant, plan->variants)
        EACH (launch, variant->launches)
            if (launch->block[1] * launch->block[2] > 1)
                holes_set(holes, "thread",
                          "(int)(threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * "
                          "threadIdx.z))");
    Text text = {.arena = arena};
    EACH (variant, plan->variants) {
        const char *functions = functions_of(variant, printer, holes);
        if (*functions) text_item(&text, "\n", "%s", functions);
    }
    return text_string(&text);
}
