// Plans for a CPU. A variant has one of two forms: passes over a window that lanes or threads
// share, or a sweep over rows of outputs whose small windows are written out.
#ifndef FOLDC_PLAN_CPU_H
#define FOLDC_PLAN_CPU_H

#include "lower/carry.h"
#include "lower/passes.h"
#include "plan/plan.h"

enum {
    MAX_SCRATCH = 48 << 10, // bytes of stack for buffers, of the 64 KiB that a call may take
    STREAMED_ROW = 2048, // bytes; in a shorter row, the lines at its ends cost what streaming saves
    PART_STEPS = 96,     // that one lane takes before its part joins the total
};

// An array on the stack.
typedef struct {
    const Tensor *tensor;
    int64_t elements;
} Buffer;

// Asks early for the memory `ahead` elements past a place.
typedef struct {
    Node *place, *ahead;
    bool for_writing;
    bool is_far; // into the second cache, which can wait for many more lines at once
} Prefetch;
typedef LIST(Prefetch) Prefetches;

// Loads that keep step with a store, and may be held up by it.
typedef struct {
    Node *store;
    Nodes loads;
    Node *are_apart; // whether enough happens between them that it does not matter; may be null
} AliasingLoads;

typedef struct {
    int unroll;  // vectors in flight, each with its own state; in a tile, steps taken in registers
    bool aligns; // its first store is of part of a vector, so that the rest are aligned
    int runs_in_part;     // if a window's runs are so short that none need be cut; else 0
    bool writes_out_rows; // of a batch, whose states then stay in registers
    Prefetches prefetches;
    AliasingLoads aliasing;
    Nodes derived; // in a tile: what it needs of earlier totals, computed once for a tile
} PassPlan;

// How the lanes of a vector are laid over windows.
typedef enum {
    LAYOUT_BLOCK,  // they are elements of one window
    LAYOUT_BATCH,  // the same; as many windows as there are lanes go through each pass together
    LAYOUT_TILE,   // they are neighbouring outputs, of which a whole tile goes through each pass
    LAYOUT_STRAND, // the same; each vector goes through all of the passes, in registers
} Layout;

// In a tile of few columns, so many rows are taken as one long row. Its columns past the real ones
// are more states for the same outputs.
typedef struct {
    Node *together, *together_value; // how many rows: a variable, and its value from the sizes
    Node *rows, *columns;            // the real ones
} Interleaving;

typedef struct {
    Passes passes;
    PassPlan *plans; // one per pass
    Layout layout;
    bool one_part; // a window is short enough to need no total
    int lanes;
    int tile;                   // the most columns that one has
    Node *member;               // a variable: which row of a batch, or the first column of a strand
    bool stores_at_once;        // the results of a batch are stored as one vector
    Interleaving *interleaving; // may be null
    int most_parts;             // of a split: room for this many totals, each a vector in a tile
} CpuFolds;

static inline bool goes_across(Layout layout) {
    return layout >= LAYOUT_TILE;
}

// One row of a line buffer or, in the last stage, of the outputs.
typedef struct {
    const Dim *row, *column; // the stage's own; `row` is null if the output has one dim
    int64_t lead;            // it works this many rows ahead of the output
    int64_t warm_up;         // and begins this many steps before the first row of outputs
    Node *runs;              // whether the row is needed at all
    Node *first, *end;       // its columns
    bool only_warms_up;      // with `edge` alone; the last stage makes its other rows
    bool is_scaled;          // it has several for each of the output's
    int lanes;
    // The interior is where `holds`, for the columns between these; they are null for no limit.
    Node *holds, *inner_first, *inner_end;
    Stores inner;  // for its whole vectors
    Stores border; // for the rows outside it, if it has no limit on the columns; or empty
    Stores edge;   // for any other vector, or part of one; empty if there is none
    bool is_even;  // a row is a whole number of vectors
    bool is_short; // and so few that each is written out
    bool lags;     // each vector of `inner` is stored a step late
    bool overlaps; // a row may end with a whole vector, which repeats part of the one before
    bool may_stream;
    int64_t aligned_from; // in a row of this many columns, `inner` is aligned; 0 for never
    Prefetches prefetches;
    AliasingLoads aliasing;
} RowLoop;

// Each vector of a stage's columns goes down a band of rows.
typedef struct {
    Node *band;                // its rows
    Node *first_row, *end_row; // of those that are written; null for no limit
    Node *is_wide;             // whether the next band is too far off to fetch
    bool is_shifted;           // the columns do not begin with a whole vector of the row
    const Carry *inner, *edge; // in place of the stage's stores; either may be null
} SlidingWindow;

typedef struct {
    LIST(RowLoop) stages;
    Loop rows;                    // its dim is null if there are none
    Node *height;                 // of a band of rows
    Node *top;                    // the first row of the current band
    const SlidingWindow *sliding; // of the only stage; null if rows are swept along their length
} CpuSweep;

struct CpuVariant {
    Ranges *ranges;
    // A task is a step of these loops: a row of a reduce, a tile of rows, or a band of a sweep.
    Loops tasks;
    bool is_uneven; // tasks may differ much in length
    Node *threaded; // whether there is enough work to wake threads
    Node *streams;  // whether outputs are too large to be worth caching
    LIST(Buffer) buffers;
    // Variables for the current tile's columns, and their values from the task's indices.
    Node *left, *right, *left_value, *right_value;
    const CpuFolds *folds;
    const CpuSweep *sweep;
};

bool cpu_plan(Plan *plan, const Schedule *schedule, Diag *diag);

#endif
