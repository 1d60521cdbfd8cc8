// A variant that sweeps over rows of outputs, whose small windows are unrolled. windows.c chooses
// between sweep.c, which goes along each row, and sliding_window.c, which goes down them.
#ifndef FOLDC_PLAN_CPU_SWEEP_H
#define FOLDC_PLAN_CPU_SWEEP_H

#include "lower/stages.h"
#include "plan/cpu/context.h"

enum {
    ALIGNED = 64,    // columns that are whole vectors of any type
    MAX_SPAN = 1024, // of a window that params decide, if it is to have a line buffer
};

typedef struct Extent Extent;

// A variant in the making.
typedef struct {
    const PlanContext *context;
    const Tuning *tuning;
    const Kernel *kernel; // with its folds lowered
    Graph *graph;
    Variant variant;
    CpuVariant *cpu;
    CpuSweep *sweep;
    Nodes roots; // of its stores
    Plane plane;
    Loops outer; // those around the plane
    Loop columns;
    Node *channels; // elements in a column
    Lines lines;
    Extent *extents; // one for each line
} SweepPlanner;

// Chooses the loops, for a variant that runs if `when` holds.
SweepPlanner sweep_begin(const PlanContext *context, Node *when, bool has_channels);
// Completes the variant, once it has its tasks and its stages.
void sweep_finish(SweepPlanner *s, const char *reason, int64_t tile_width, int cost);

// Each plans the variant in one form. The second returns false if that would be too costly.
void sweep_along(SweepPlanner *s, const char *reason);
bool sliding_window(SweepPlanner *s);
void sweep_prefetch(SweepPlanner *s);
void sliding_prefetch(SweepPlanner *s);

// Finds the lines. Returns the width of a strip: `wanted`, or if that is 0, the widest that fits.
int64_t lines_find(SweepPlanner *s, int64_t wanted);
// Gives them room, once the variant has its tiles.
void lines_allocate(SweepPlanner *s, int64_t strip);
// The roots, with the size of each ring and where its rows begin.
Nodes lines_place(const SweepPlanner *s, Nodes roots);
// The stage of a line, with its dims, rows and columns.
RowLoop lines_stage(const SweepPlanner *s, int number);

// These complete a stage whose dims and columns are set, from the roots of its stores. The first
// finds only the interior along the dims but `kept_whole`, and returns the stores for anywhere.
Stores row_find_interior(const SweepPlanner *s, RowLoop *stage, Nodes roots, DimSet kept_whole);
void row_plan(const SweepPlanner *s, RowLoop *stage, Nodes roots);

// Whether a row of outputs takes at most so many bytes.
Node *sweep_rows_fit(const SweepPlanner *s, int bytes);
// The output's dims that taps or windows move along.
DimSet sweep_moved_dims(const Kernel *kernel);
// Whether each row is a pixel, whose columns are its channels.
bool sweep_is_of_pixels(const Kernel *kernel, Plane plane);

#endif
