// Fills gpu/wavefront.cu.in.
#include "plan/gpu/wavefront.h"

#include "emit/gpu/device.h"
#include "emit/wavefront.h"

static void fill_leg(void *context, Holes *holes, Scope *scope, const Leg *leg, int number) {
    const GpuWavefront *own = context;
    const LegPatches *patches = &own->legs[number];
    Arena *arena = scope->lines.arena;
    Scope *point = scope_new(scope->printer, scope);
    (void)leg;
    scope_bind(point, own->point, "point");
    EACH (index, patches->place)
        scope_line(point, "int64_t %s = %s;", print_bare(point, index->variable),
                   print_bare(point, index->value));
    holes_number(holes, "points", patches->points);
    holes_set(holes, "i", index_name(arena, own->wavefront->chain->axes[patches->axis]));
    holes_number(holes, "count", patches->count);
    holes_number(holes, "stride", patches->step);
    holes_set(holes, "covered", print_scalar(point, patches->is_covered));
    holes_set(holes, "place", scope_take(point));
    Scope *whole = scope_new(scope->printer, point), *one = scope_new(scope->printer, scope);
    holes_set(holes, "is_whole", print_bare(whole, patches->is_whole));
    holes_set(holes, "whole_lines", scope_take(whole));
    holes_set(holes, "whole", print_stores(scope_new(scope->printer, whole), patches->whole));
    holes_set(holes, "has_one", print_scalar(one, patches->has_one));
    holes_set(holes, "one_lines", scope_take(one));
    holes_set(holes, "one", print_stores(scope_new(scope->printer, one), patches->one));
}

void gpu_fill_bands(Holes *holes, Scope *top, const Wavefront *w, Node *band) {
    print_expect(top, NODES(band, w->tiles, w->height));
    holes_set(holes, "band", print_bare(top, band));
    holes_set(holes, "tiles", print_bare(top, w->tiles));
    holes_set(holes, "height", print_bare(top, w->height));
}

void gpu_wavefront_emit(Functions *f, const Variant *variant) {
    const GpuWavefront *own = variant->gpu->wavefront;
    const Wavefront *w = own->wavefront;
    Holes *holes = gpu_kernel_holes(f, variant, w->ranges);
    Scope *top = scope_new(f->printer, NULL);
    gpu_fill_bands(holes, top, w, own->band);
    holes_flag(holes, "has_rings", w->rings.count);
    wavefront_fill(holes, top, w, fill_leg, (void *)own);
    holes_set(holes, "lines", scope_take(top));
    gpu_add_kernel(f, "gpu/wavefront.cu.in wavefront.c.in " DEVICE_FILES, "function", holes);
}
