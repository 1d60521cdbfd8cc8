#include "emit/emit.h"

#include "emit/cpu/cpu.h"
#include "emit/gpu/gpu.h"
#include "emit/preamble.h"
#include "emit/print/tidy.h"

const char *emit_source(Arena *arena, Units units, Form form, const Origin *origin) {
    bool is_cpu = units.at[0].plans.at[0]->arch->target == TARGET_C;
    Holes *file = holes_new(arena, NULL);
    preamble_holes(file, arena, units, origin);
    return tidy_lines(arena, (is_cpu ? cpu_emit : gpu_emit)(arena, units, form, file), MAX_COLUMNS);
}
