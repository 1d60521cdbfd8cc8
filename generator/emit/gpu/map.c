// Fills gpu/map.cu.in.
#include "plan/gpu/map.h"

#include "emit/gpu/device.h"
#include "emit/gpu/step.h"
#include "emit/interface.h"

void gpu_map_emit(Functions *f, const Variant *variant) {
    const GpuMap *map = variant->gpu->map;
    Printer *printer = f->printer;
    Arena *arena = printer->graph->arena;
    Holes *holes = gpu_kernel_holes(f, variant, map->ranges);
    Scope *function = print_grid(holes, printer, map->digits, "patches", 1);
    Scope *patch = print_grid_step(holes, function, map->digits, "patch", map->is_32_bit,
                                   map->valid, &map->step);
    holes_declare(holes, "sliding");
    if (map->sliding) {
        Scope *before = scope_new(printer, patch);
        const char *start = print_declaring_step(patch, &map->start);
        holes_set(holes, "sliding", index_name(arena, map->sliding));
        holes_set(holes, "end", print_bare(before, map->end));
        holes_setf(holes, "start", "%s%s", start, scope_take(before));
        // What was named before the loop is stale within it.
        Scope *fresh = scope_new(printer, function);
        EACH (variable, map->start.variables)
            scope_bind(fresh, *variable, print_bare(patch, *variable));
        patch = fresh;
    }
    holes_set(holes, "step", print_step(patch, &map->step));
    gpu_add_kernel(f, "gpu/map.cu.in " DEVICE_FILES, "map", holes);
}
