#include "emit/emit.h"

#include "emit/cpu/cpu.h"
#include "emit/gpu/gpu.h"

const char *emit_source(Arena *arena, Units units, Form form) {
    bool is_cpu = units.at[0].plans.at[0]->arch->target == TARGET_C;
    return is_cpu ? cpu_emit(arena, units, form) : gpu_emit(arena, units, form);
}
