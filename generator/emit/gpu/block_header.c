// <foldc/block.h>: the collectives' template, with a C++ type parameter for the state.
#include "emit/gpu/gpu.h"
#include "emit/print/template.h"

#define FILES "gpu/block_header.h.in gpu/collectives.cu.in gpu/device.cu.in"

const char *gpu_block_header(Arena *arena) {
    static const char *const joins[][3] = {{"sum", "Sum", "(T)(a + b)"},
                                           {"max", "Max", "a > b || a != a ? a : b"},
                                           {"min", "Min", "a < b || a != a ? a : b"}};
    Holes *holes = holes_new(arena, NULL);
    holes_set(holes, "generic", "template <typename State>");
    holes_flag(holes, "header", true);
    holes_flag(holes, "FC_SHARED", true);
    holes_flag(holes, "FC_UNROLL", true);
    holes_set(holes, "state", "State");
    holes_set(holes, "prefix", "");
    holes_set(holes, "thread", "thread_number()");
    holes_set(holes, "warp_size", "warpSize");
    holes_flag(holes, "cuda", false);
    holes_set(holes, "hip_shuffle", template_render(FILES, "shuffle", holes));
    holes_flag(holes, "cuda", true);
    holes_set(holes, "cuda_shuffle", template_render(FILES, "shuffle", holes));
    holes_set(holes, "warp_size", "FC_WARP_SIZE");
    for (int i = 0; i < COUNT_OF(joins); i++) {
        Holes *join = holes_item(holes, "joins");
        holes_set(join, "name", joins[i][0]);
        holes_set(join, "Join", joins[i][1]);
        holes_set(join, "of", joins[i][2]);
        for (int first = 0; first < 2; first++) {
            Holes *form = holes_item(join, "forms");
            holes_set(form, "suffix", first ? "_first" : "");
            holes_set(form, "to_all", first ? "false" : "true");
        }
    }
    return template_render(FILES, "header", holes);
}
