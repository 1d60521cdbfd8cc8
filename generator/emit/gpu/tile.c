// Fills gpu/tile.cu.in.
#include "plan/gpu/tile.h"

#include "emit/gpu/device.h"
#include "emit/gpu/step.h"

void gpu_tile_emit(Functions *f, const Variant *variant) {
    const GpuTile *tile = variant->gpu->tile;
    Printer *printer = f->printer;
    Graph *g = printer->graph;
    Holes *holes = gpu_kernel_holes(f, variant, tile->ranges);
    Scope *scope = scope_new(printer, print_grid(holes, printer, tile->digits, "tiles", 1));
    print_digits(scope, tile->digits, "tile", false, step_roots(g, &LAST(tile->stages).step));
    holes_set(holes, "origins", scope_take(scope));
    EACH (stage, tile->stages) {
        Holes *item = holes_item(holes, "stages");
        holes_declare(item, "buffer");
        if (stage->buffer) {
            holes_set(item, "buffer", print_pointer(printer, stage->buffer));
            holes_set(item, "type", type_c_name(stage->buffer->type));
            Text sides = {.arena = g->arena};
            for (int i = stage->digits.count - 1; i >= 0; i--)
                text_item(&sides, " x ", "%d", (int)stage->digits.at[i].count->value.i);
            holes_set(item, "sides", text_string(&sides));
            holes_number(item, "offset", stage->offset);
        }
        holes_number(item, "points", digits_count(g, stage->digits)->value.i);
        Scope *point =
            print_grid_step(item, scope, stage->digits, "point", true, stage->valid, &stage->step);
        holes_set(item, "step", print_step(point, &stage->step));
    }
    gpu_add_kernel(f, "gpu/tile.cu.in " DEVICE_FILES, "tile", holes);
}
