// Any text as a spec: through the front end, and if that accepts it, the planner and an emitter.
#include "emit/emit.h"
#include "front/front.h"
#include "ir/verify.h"

#include <stdlib.h>

static const char *const archs[] = {"scalar", "avx2", "neon", "avx512", "sm_90", "gfx90a"};

static void generate(Arena *arena, const char *source, const Kernel *kernel, const Arch *arch,
                     Diag *diag) {
    const Plan *plan = plan_kernel(kernel, arch, (Settings){0}, diag);
    if (!plan) return;
    EACH (variant, plan->variants) {
        if (variant->when->dims) abort(); // it is tested outside any loop
        for (const Kernel *graph = variant->lowered; graph; graph = graph->before)
            if (kernel_verify(graph)) abort();
    }
    Unit unit = {.name = "kernel", .kernel = kernel};
    PUSH(arena, unit.plans, plan);
    Units units = {.at = &unit, .count = 1};
    emit_source(arena, units, FORM_SOURCE, &(Origin){source, "foldc"});
    emit_header(arena, units);
    emit_fortran(arena, units, "k.f90");
    emit_manifest(arena, &unit);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    // Unless it is asked for, libclang is left out: it would take all of the time.
    setenv("FOLDC_LIBCLANG", "none", 0);
    Arena arena = {0};
    Source source = {"k.fold", text_slice(&arena, (const char *)bytes, length), length};
    Diag diag = {.stream = fopen("/dev/null", "w")};
    Spec spec;
    bool accepted =
        front_read(&arena, &diag, &source, &(FrontOptions){.folder = "examples/learning"}, &spec);
    if (accepted == (diag.errors > 0)) abort();
    if (accepted)
        generate(&arena, spec.text, spec.kernels.at[0],
                 arch_find(&arena, archs[length % COUNT_OF(archs)]), &diag);
    fclose(diag.stream);
    arena_free(&arena);
    return 0;
}
