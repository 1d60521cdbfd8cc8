// C for CPUs: cpu.c makes the file, and each form of variant has a file named as its template is.
#ifndef FOLDC_EMIT_CPU_H
#define FOLDC_EMIT_CPU_H

#include "emit/interface.h"
#include "plan/cpu/cpu.h"

// `file` has the holes of the preamble.
const char *cpu_emit(Arena *arena, Units units, Form form, Holes *file);

// Of the plan's variant with this number.
const char *cpu_function_name(const char *unit, const Plan *plan, int variant);
// The functions that pick among a plan's variants, of which the last takes a whole call.
Strings cpu_dispatchers(const Holes *arch, const Plan *plan, Printer *host);

// A variant's function, as it is being written. In the scope `task`, a task's indices are known.
typedef struct {
    const Variant *variant;
    Holes *holes;
    Scope *task;
} Function;

// Each returns the function's text.
const char *cpu_emit_inner(Function f);
const char *cpu_emit_outer(Function f);
const char *cpu_emit_sweep(Function f);
const char *cpu_emit_sliding_window(Function f);
const char *cpu_emit_running_window(Function f);
const char *cpu_emit_scans(Function f);
const char *cpu_emit_ranks(Function f);
const char *cpu_emit_wavefront(Function f);

// Adds an item to the list, for the section `stage` of cpu/sweep.c.in.
void cpu_fill_row_loop(Function f, const char *list, const RowLoop *stage);

// For a sweep with folded outputs: the vectors that a part's elements are folded into; and what
// follows an edge of `n` columns.
void cpu_fill_totals(Function f, const RowLoop *outputs);
void cpu_rotate_totals(Scope *edge, Stores stores);

// A scope whose lanes run along the dim; with a `count`, only so many are in use.
Scope *cpu_lanes(const Scope *outer, const Dim *dim, int width, const char *count, DimSet states);
// A mask of the lanes that are in use there.
Node *cpu_lanes_in_use(Scope *scope);
// Sets the hole to lines that assign the values, in a scope of their own.
void cpu_fill_assignment(Holes *holes, const char *hole, const Scope *outer, Nodes variables,
                         Nodes values);
// Declares the index of each loop, at step `flat` of the nest.
void cpu_declare_indices(Scope *scope, Loops loops, const char *flat);
// Sets the holes that measure a window. Returns the scope of one run along its last loop.
Scope *cpu_window_runs(Holes *holes, Scope *outer, const Passes *passes);
// `step` numbers the loop's steps; if it is null, each of them makes every prefetch.
void cpu_prefetch(Scope *scope, const CpuVariant *cpu, Prefetches prefetches, const char *step);
// Sets the holes `output`, the address of the place at position 0 of the lanes' dim, and
// `to_alignment`, the helper that aligns it.
void cpu_alignment_holes(Holes *holes, Scope *scope, Node *place, const Dim *lane);
// Further terms of the condition for streaming, with stores that are `lag` elements late.
const char *cpu_no_aliasing(Scope *scope, AliasingLoads aliasing, const Dim *lane, int lag);
// Copies an input's block into its buffer, from the row numbered `first` on.
void cpu_transpose_in(Scope *scope, const Transpose *t, const char *first, const char *columns,
                      const char *ahead);
// The lines of two steps, whose states are bound in `halves`. The casts are of contiguous bf16.
const char *cpu_paired_steps(Scope *scope, Scope *halves[2], const Pass *pass, Nodes casts);
// What a pass does, for its comment.
const char *cpu_pass_title(Printer *printer, const Pass *pass);

#endif
