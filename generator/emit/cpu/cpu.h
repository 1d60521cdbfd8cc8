// C for CPUs: cpu.c makes the file, and a cpu_FORM.c each form of variant.
#ifndef FOLDC_EMIT_CPU_H
#define FOLDC_EMIT_CPU_H

#include "emit/interface.h"
#include "plan/cpu/cpu.h"

const char *cpu_emit(Arena *arena, Units units, Form form);

// Each returns a variant's function. In the scope `task`, a task's indices are known.
typedef struct {
    const Variant *variant;
    Holes *holes;
    Scope *task;
} Function;

const char *cpu_emit_block(Function f);
const char *cpu_emit_batch(Function f);
const char *cpu_emit_tiled(Function f);
const char *cpu_emit_register_tile(Function f);
const char *cpu_emit_sweep(Function f);
const char *cpu_emit_sliding_window(Function f);

// A scope whose lanes run along the dim; with a `count`, only so many are in use.
Scope *cpu_lanes(const Scope *outer, const Dim *dim, int width, const char *count, DimSet states);
// A mask of the lanes that are in use there.
Node *cpu_lanes_in_use(Scope *scope);
// Declares the index of each loop, at step `flat` of the nest.
void cpu_declare_indices(Scope *scope, Loops loops, const char *flat);
// For the holes of the section `walk`: returns the scope of a run along the last folded loop.
Scope *cpu_walk(Holes *holes, Scope *outer, const Passes *passes);
// The holes of block.c.in's sections `states` and `runs` for one pass. Returns the states' names.
Strings cpu_fill_steps(Holes *holes, Scope *task, const CpuVariant *cpu, int number);
void cpu_prefetch(Scope *scope, const CpuVariant *cpu, Prefetches prefetches);
// The address that the load has at position 0 of the lanes' dim, as an integer.
const char *cpu_row_pointer(Scope *scope, Node *load, const Dim *lane);
// Further terms of the condition for streaming, `lag` elements late: see is_clear.
const char *cpu_keeps_clear(Scope *scope, AliasingLoads aliasing, const Dim *lane, int lag);
// Declares `streams`, for a tile or its strands: whether this task's outputs bypass the cache.
void cpu_declare_streams(Scope *task, const CpuVariant *cpu);
// What a pass does, for its comment.
const char *cpu_pass_title(Arena *arena, const Pass *pass);

#endif
