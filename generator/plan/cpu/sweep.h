// A variant that sweeps over rows of outputs, whose small windows are unrolled. windows.c chooses
// between sweep.c, which goes along each row, and sliding_window.c, which goes down them.
#ifndef FOLDC_PLAN_CPU_SWEEP_H
#define FOLDC_PLAN_CPU_SWEEP_H

#include "lower/pixels.h"
#include "plan/cpu/context.h"

typedef struct LineBuffer LineBuffer;

// A dim that becomes a quotient, and a new one for the remainder.
typedef struct {
    const Dim *dim, *part;
} Split;

// What a sweep does to its dims, before it chooses the loops.
typedef struct {
    bool has_channels; // the last is merged with the columns
    bool is_unrolled;  // windows are unrolled and stages inlined, as the members below need
    Split splits[2];   // the second, of the first one's part
    int split_count;
    Dims written_out;
} SweepForm;

// A variant in the making.
typedef struct {
    const PlanContext *context;
    const Tuning *tuning;
    const Kernel *kernel; // lowered
    Graph *graph;
    Variant variant;
    CpuVariant *cpu;
    CpuSweep *sweep;
    SweepForm form;
    Nodes roots; // of its stores; none if an unrolled form would be too large
    Plane plane;
    Loops outer;   // those around the plane
    DimSet merged; // the dims that merged loops have taken in
    Loop columns;
    Node *channels; // elements in a column

    Stages stages;
    LineBuffer *lines; // one for each stage
    Plane own;         // the plane of a stored stage, whose indices may lie past the output's
} SweepPlanner;

// A variant that runs if `when` holds. The second also chooses its loops.
SweepPlanner sweep_new(const PlanContext *context, Node *when);
SweepPlanner sweep_begin(const PlanContext *context, Node *when, SweepForm form);
// Lowers the kernel again, now that the plane is known. Returns false if it would be too large.
bool sweep_lower(SweepPlanner *s, const Storage *storage);
// Completes the variant, once it has its tasks and its stages.
void sweep_finish(SweepPlanner *s, const char *reason, int64_t tile_width, int cost);

// Each plans the variant in one form, and returns false if that would be too large.
bool sweep_along(SweepPlanner *s, const char *reason);
bool sliding_window(SweepPlanner *s);
void sweep_prefetch(SweepPlanner *s);
void sliding_prefetch(SweepPlanner *s);

// Whether the kernel has a form with dims written out that is worth a variant.
bool small_dims_choose(const PlanContext *context, SweepForm *form);
// Whether that form has long rows at any call with many outputs.
bool small_dims_fill_lanes(const PlanContext *context);
// The roots of the kernel's stores, in an unrolled form.
Nodes small_dims_roots(const SweepPlanner *s, Ranges *ranges, Nodes roots);

// The values that are worth computing once for all rows; and gives them buffers for a strip.
Nodes columns_find(const SweepPlanner *s);
void columns_store(SweepPlanner *s, Nodes values, int64_t strip);

// The loop along which an input is contiguous, if that is not the last; else null.
const Dim *transpose_find_row(const SweepPlanner *s, Loops loops);
// The loads that are to be transposed, and the widest strip for which their blocks fit.
Nodes transpose_find(const SweepPlanner *s);
int64_t transpose_widest_strip(const SweepPlanner *s, Nodes loads);
// Gives them buffers for a strip.
void transpose_store(SweepPlanner *s, Nodes loads, int64_t strip);
// Moves each row's strips to whole cache lines of the output, if it can.
void transpose_shift_strips(const SweepPlanner *s, RowLoop *outputs);

// Chooses the stages. Returns the width of a strip: `wanted`, or if that is 0, the widest that
// fits. Returns 0 if they can be neither stored nor inlined.
int64_t lines_find(SweepPlanner *s, int64_t wanted);
// Gives them room, once the variant has its tiles.
void lines_allocate(SweepPlanner *s, int64_t strip);
// The roots of a stage's stores, with each tap as a load of a buffer. Take producers first.
Nodes lines_stores(const SweepPlanner *s, const Stage *stage);
// A copy of the dim, or of null, whose index may lie outside it.
const Dim *sweep_unbounded(Arena *arena, const Dim *dim);
// Moves roots from the output's plane to the stage's.
Nodes lines_in_own_plane(const SweepPlanner *s, const Stage *stage, Nodes roots);
// Tells a stage's readers of a form of its value that may have a tighter range.
void lines_tighten(const SweepPlanner *s, const Stage *stage, Node *value);
// A stage's loop, with only its dims, rows and columns set.
RowLoop lines_row_loop(const SweepPlanner *s, const Stage *stage);

// These complete a stage whose dims and columns are set, from the roots of its stores. The first
// finds only the interior along the dims but `kept_whole`, and returns the stores for anywhere.
Stores row_find_interior(const SweepPlanner *s, RowLoop *stage, Nodes roots, DimSet kept_whole);
void row_plan(const SweepPlanner *s, RowLoop *stage, Nodes roots);
// Whether a row that is not whole vectors is to end with one, which repeats part of the one before.
bool row_may_overlap(const SweepPlanner *s, const RowLoop *stage);

// Whether a row of outputs takes at most so many bytes.
Node *sweep_rows_fit(const SweepPlanner *s, int bytes);
// Whether rows that share much are short enough for a sliding window.
Node *sliding_suits_wide_rows(const SweepPlanner *s);
// The output's dims that taps or windows move along.
DimSet sweep_moved_dims(const Kernel *kernel);
// Whether a row of pixels can be taken as one run of elements.
bool sweep_can_merge_channels(const PlanContext *context);
// Whether each row is a pixel, whose columns are its channels.
bool sweep_is_of_pixels(const Kernel *kernel, Plane plane);

#endif
