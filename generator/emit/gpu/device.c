#include "emit/gpu/device.h"

Helpers *gpu_helpers(Arena *arena, const Arch *arch, bool simulated) {
    const char *files = "gpu/packs.cu.in gpu/arithmetic.cu.in";
    if (!simulated) files = text_format(arena, "gpu/%s.cu.in %s", target_name(arch->target), files);
    return helpers_new(arena, arch, files, "static inline __device__");
}

void gpu_arch_holes(Holes *holes, const Arch *arch) {
    holes_set(holes, "target", target_name(arch->target));
    holes_flag(holes, "cuda", arch->target == TARGET_CUDA);
    holes_flag(holes, "hip", arch->target == TARGET_HIP);
    holes_set(holes, "arch", arch->name);
    holes_number(holes, "warp_size", arch->warp_size);
    holes_number(holes, "most_shared_bytes", arch->shared_bytes);
    holes_number(holes, "most_cluster", arch->cluster_size);
}

Holes *gpu_function_holes(const Functions *f, const Launch *launch) {
    Holes *holes = holes_new(f->text.arena, f->holes);
    holes_set(holes, "function", launch->function);
    holes_number(holes, "threads", (int64_t)launch->block[0] * launch->block[1] * launch->block[2]);
    holes_declare(holes, "cluster resident_blocks header members");
    if (launch->resident_blocks) holes_number(holes, "resident_blocks", launch->resident_blocks);
    if (launch->cluster > 1) holes_number(holes, "cluster", launch->cluster);
    return holes;
}

Holes *gpu_kernel_holes(const Functions *f, const Variant *variant, Ranges *ranges) {
    Holes *holes = gpu_function_holes(f, &variant->launches.at[0]);
    holes_set(holes, "reason", variant->reason);
    f->printer->ranges = ranges;
    return holes;
}

// The text's place in the list, at whose end it is put if it is new.
static int place_in(Arena *arena, Strings *list, const char *text) {
    for (int i = 0; i < list->count; i++)
        if (text_equal(list->at[i], text)) return i;
    PUSH(arena, *list, text);
    return list->count - 1;
}

void gpu_define(Functions *f, const Holes *state, const char *section) {
    gpu_define_from(f, DEVICE_FILES, state, section);
}

void gpu_define_from(Functions *f, const char *files, const Holes *holes, const char *section) {
    const char *text = template_render(files, section, holes);
    int known = f->defined.count;
    if (place_in(f->text.arena, &f->defined, text) == known) text_paragraph(&f->text, text);
}

Holes *gpu_define_state(Functions *f, const Holes *outer, const Pass *pass, Nodes join) {
    Arena *arena = f->text.arena;
    Holes *holes = holes_new(arena, outer);
    Printer printer = *f->printer;
    printer.names = 0; // so that equal joins are equal text
    Scope *scope = scope_new(&printer, NULL);
    Text types = {.arena = arena};
    for (int i = 0; i < pass->total.count; i++) {
        Holes *member = holes_item(holes, "members");
        holes_set(member, "type", print_type(pass->total.at[i]->type));
        holes_setf(member, "member", "s%d", i);
        text_addf(&types, "%s;", holes_get(member, "type"));
        scope_bind(scope, pass->total.at[i], text_format(arena, "one.s%d", i));
        scope_bind(scope, pass->other_total.at[i], text_format(arena, "other.s%d", i));
    }
    print_effects(scope, pass->total, join, (Stores){0});
    holes_set(holes, "join", scope_take(scope));
    holes_flag(holes, "large_join", pass->has_large_join);
    const char *key = text_format(arena, "%s%s", text_string(&types), holes_get(holes, "join"));
    holes_setf(holes, "state", "fc_%s_state%d", printer.unit, place_in(arena, &f->states, key));
    holes_setf(holes, "prefix", "%s_", holes_get(holes, "state"));
    gpu_define(f, holes, "state");
    return holes;
}

void gpu_add_kernel(Functions *f, const char *files, const char *section, const Holes *holes) {
    text_paragraph(&f->text, template_render(files, section, holes));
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
    Functions f = {printer, holes, .text.arena = arena};
    EACH (variant, plan->variants) {
        if (variant->gpu->map) gpu_map_emit(&f, variant);
        if (variant->gpu->tile) gpu_tile_emit(&f, variant);
        if (variant->gpu->pool) gpu_pool_emit(&f, variant);
        if (variant->gpu->reduce) gpu_reduce_emit(&f, variant);
        if (variant->gpu->scans) gpu_scans_emit(&f, variant);
        if (variant->gpu->ranks) gpu_ranks_emit(&f, variant);
        if (variant->gpu->wavefront) gpu_wavefront_emit(&f, variant);
    }
    return text_string(&f.text);
}
