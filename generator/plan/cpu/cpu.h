// Plans for a CPU. A variant either makes passes over windows that lanes or threads share
// (CpuFolds), or sweeps over rows of outputs whose small windows are unrolled (CpuSweep). Scans and
// bands of ranks have forms of their own.
#ifndef FOLDC_PLAN_CPU_H
#define FOLDC_PLAN_CPU_H

#include "lower/accuracy.h"
#include "lower/carry.h"
#include "lower/interior.h"
#include "lower/passes.h"
#include "lower/ranking.h"
#include "lower/running.h"
#include "lower/scan_step.h"
#include "plan/plan.h"

// A call may take 64 KiB of stack.
enum {
    MAX_FRAME = 60 << 10,   // bytes of it for a variant's own function
    MAX_SCRATCH = 48 << 10, // and of those, for its buffers
};

enum { ALIGNED = 64 }; // bytes, of a buffer; and so columns that are whole vectors of any type
enum { TRANSPOSED_BYTES = 16 }; // of each row, in the smallest tile that is transposed in registers

// An array on the stack.
typedef struct {
    const Tensor *tensor;
    int64_t elements;
    const char *layout; // in words
} Buffer;

// Of the memory `ahead` elements past a place.
typedef struct {
    Node *place, *ahead;
    bool for_writing;
    bool is_far; // into the L2, which can wait for many more lines at once
    int period;  // above 1, it is made once in so many steps, which lie in one cache line
} Prefetch;
typedef LIST(Prefetch) Prefetches;

// Loads that may suffer 4K aliasing with a store.
typedef struct {
    Node *store;
    Nodes loads;
    Node *are_apart; // whether enough happens between them that it does not matter; may be null
} AliasingLoads;

// How a loop's vectors cover its elements.
typedef struct {
    bool has_whole; // it has a body for whole vectors
    bool has_tail;  // and a masked one, for what those leave
} Vectors;

typedef struct {
    int unroll; // accumulators; in a tile, rows that are folded before the states are stored
    Vectors vectors;
    bool may_stream; // its stores may be non-temporal
    Prefetches prefetches;
    AliasingLoads aliasing;

    // Of an inner reduction.
    bool aligns;        // it peels part of a vector, so that its other stores are aligned
    bool unswitches;    // it has a loop for each kind of store
    Nodes paired;       // its widened loads, if two steps take the halves of the same words
    int runs_in_part;   // if a window's runs are so short that none need be cut; else 0
    Node *induction;    // a position that is counted up in a vector of its own; may be null
    Node *screen;       // false of an element that cannot change the totals; may be null
    bool unrolls_batch; // so that the rows' states stay in registers
    bool tail_prefetches;
    bool has_odd_step; // a whole vector that pairs of steps leave over is not masked

    // Of a tile: what the pass needs of earlier totals, which is computed once for the tile.
    Nodes derived;
} PassPlan;

// Two choices lay out a reduction: what the lanes are, and whether windows are short.
//
//            inner: lanes are a window's elements    outer: lanes are neighbouring outputs
//   long     one window at a time                    a tile, whose states are on the stack
//   short    a batch, of one window for each lane    a register tile: one vector of outputs
typedef struct {
    bool is_outer, is_short;
    bool is_transposed; // a register tile that works on a transposed copy: see transposed_tile.c
    bool is_grouped;    // a tile whose outputs each have several columns: see grouped_tile.c
} Layout;

// In a tile of few columns, several rows are taken as one long row. Its columns past the real ones
// are more accumulators for the same outputs.
typedef struct {
    Node *together, *together_value; // how many rows: a variable, and its value from the sizes
    Node *rows, *columns;            // the real ones
} Interleaving;

// A block of a tensor, and a buffer that has a row for each of its columns.
typedef struct {
    const Tensor *buffer;
    Node *place;          // a load of the block's first element
    Node *pitch, *stride; // from row to row: of the buffer, and of the block
    Node *rows, *columns; // of the block; the second is null in a sweep, where it varies
    int lanes;
    bool is_reversed; // the block's columns go back from `place`
} Transpose;
typedef LIST(Transpose) Transposes;

typedef struct {
    Transposes tiles;
    Loops inner; // the kept loops within an item
} Transposing;

typedef struct {
    Passes passes;
    PassPlan *plans; // one per pass
    Layout layout;
    bool one_part; // a window is short enough to need no total
    int lanes;
    int most_parts; // of a split: room for this many totals, each a vector if it is outer
    Node *member;   // a variable: the row of a batch, or the first column of a register tile

    bool stores_at_once; // the results of a batch are stored as one vector

    // Of an outer reduction.
    int tile;                   // the most columns in a task
    Vectors columns;            // for all passes of a register tile, and a tile's results
    bool aligns;                // the first register tile ends where a vector of memory does
    Interleaving *interleaving; // may be null
    Transposing *transposing;   // if the layout is transposed
    Node *group;                // if it is grouped, the columns of one output
} CpuFolds;

// The shape of the loop over a row's columns.
typedef enum {
    ROW_WHOLE,    // whole vectors, all in the interior
    ROW_TAIL,     // those, and then a masked one
    ROW_UNROLLED, // a few vectors, each of which knows whether it is in the interior
    ROW_PEELED,   // masked vectors at either edge, and whole ones between
    ROW_PIXEL,    // whole vectors, of which the last may overlap; or one masked, if none fits
    ROW_WARM_UP,  // masked vectors, only in the rows before the first output's
} RowForm;

// A software pipeline, which stores each vector a step late so that no load waits for the store.
typedef struct {
    Nodes held, values; // variables, and what a step assigns to them
    Stores stores;      // of those, at the step before
    Stores folded;      // which are not delayed
} Pipeline;

// The loop over one row of a line buffer or, for the last stage, of the outputs.
typedef struct {
    const Dim *row, *column; // the stage's own; `row` is null if the output has one dim
    int64_t lead;            // it works this many rows ahead of the output
    int64_t warm_up;         // and begins this many steps before the first row of outputs
    Node *runs;              // whether the row is needed at all
    Node *first, *end;       // its columns
    bool is_scaled;          // it has several for each of the output's
    DimSet kept_whole;       // dims along which its interior keeps the boundaries
    bool accumulates;        // it changes what it reads, so no column may be done twice
    int lanes;
    RowForm form;
    // The interior is where `holds`, for the columns between these; they are null for no limit.
    Node *holds, *inner_first, *inner_end;
    Stores inner;        // for its whole vectors
    Stores border;       // for the rows outside it, if it has no limit on the columns; or empty
    Stores edge;         // for any other vector, or part of one; empty if there is none
    bool border_blends;  // as the tests of a pixel's taps would be a branch each, at every step
    bool is_even;        // a row is a whole number of vectors
    bool overlaps;       // a row may end with a whole vector, which repeats part of the one before
    bool has_slow_edges; // which go lane by lane, so they take no more columns than they must
    Node *shifted_end; // if not null, its strip moves to whole cache lines, within a row this long
    int64_t aligned_from;     // in a row of this many columns, `inner` is aligned; 0 for never
    int64_t streamed_from;    // and in one of this many, it may be stored non-temporally
    bool unswitches;          // `inner` has a loop for each kind of store
    int64_t piece;            // unless 0, its sums are set aside after so many columns
    const Pipeline *pipeline; // for `inner`; may be null

    Prefetches prefetches;
    AliasingLoads aliasing;
} RowLoop;

// What one vector of columns does as it goes down the rows.
typedef struct {
    Carry carry;
    bool is_masked;
    // The rows that need no test of their own have a loop apart, with the same variables.
    const Carry *middle; // may be null
    Interior rows;       // its `roots` are not used
} SlidingBody;

// Each vector of columns goes down a band of rows, and keeps in registers what rows share.
typedef struct {
    Node *band;                      // its rows
    Node *first_row, *end_row;       // of those that are written; null for no limit
    Node *is_wide;                   // whether the next band is too far off to prefetch
    bool is_shifted;                 // the columns do not begin with a whole vector of the row
    Node *is_inner;                  // whether the current vector is in the interior
    const SlidingBody *inner, *edge; // in place of the row's stores; either may be null
} SlidingWindow;

// A running window down the rows. Its loops join a row of elements to the buffer's row `source`.
typedef struct {
    Node *length, *offset; // of the window, and of its first row from its output's
    Node *first, *end;     // the columns
    Nodes source, target;  // the states in two of its rows
    RowLoop accumulate;    // into `target`
    RowLoop advance;       // and from there into a row of results too
} RunningDown;

// A running window along a row, of the states that `inner` and `edge` give.
typedef struct {
    Node *length, *offset;
    const Dim *column; // the position of an element
    Node *is_direct;   // whether windows are so short that each is folded plainly
    int most_runs;     // that such a window joins at the end
    bool renews;       // its sums' carries
    Node *is_inner;
    Nodes inner, edge;
    Node *channels;     // from one element to the next, if that is not 1; it is then direct
    Nodes places, runs; // in the span's buffers, and in those for direct windows
    Nodes differences;  // a window, if `runs` hold running sums and `other` its first element
    Prefetches prefetches;
} RunningAlong;

typedef struct {
    const RunningFold *fold;
    int lanes;
    Nodes variables;         // that the template declares, each by its label
    const RunningDown *down; // either may be null
    const RunningAlong *along;
    const RowLoop *copy; // of a row that `down` has left in an output, with its halo; may be null
} RunningWindow;

typedef struct {
    LIST(RowLoop) stages;  // the outputs' is last, or its two pieces are
    Loop rows;             // its dim is null if there are none
    Node *height;          // of a band of rows
    Node *top;             // the first row of the current band
    Transposes transposes; // made for each block of so many rows
    int block_rows;
    const RowLoop *columns;       // what all rows share, made once for a strip; may be null
    const SlidingWindow *sliding; // of the only stage; null if rows are swept along their length
    const RunningWindow *running; // what the only stage reads; may be null
} CpuSweep;

typedef struct {
    ScanStep step;
    const Dim *lane; // null if it takes one element at a time
    int lanes;
    Nodes places;          // of the states that go down the rows, in buffers
    Node *left;            // the column at which those begin
    Node *strip, *columns; // if the lanes are columns: the most at a time, and all
    int most_parts;        // of a split
} CpuScans;

// One of `rows` and `tiles` is set. Those are its units, which the tasks share evenly; each task
// has a slot of the workspace.
typedef struct {
    const Band *band;
    const RankedRows *rows;
    const RankedTiles *tiles;
    int lanes;
    int sorting_lanes;  // 0, or a full vector
    int counting_lanes; // of a histogram, if a tile takes those in place of a sort
    bool filters;       // a bound rules out most of a row before it is sorted
    Node *units, *slot_bytes;
} CpuRanks;

// A value of the sizes, which a variant's function works out first.
typedef struct {
    const char *name, *meaning;
    Node *value;
} Definition;

typedef struct CpuWavefront CpuWavefront; // a program's chain: see wavefront.h

struct CpuVariant {
    const Tuning *tuning;
    Ranges *ranges;
    // A task is a step of these loops: a row of a reduce, a tile of rows, or a band of a sweep.
    Loops tasks;
    bool is_uneven; // tasks may differ much in length
    Node *threaded; // whether there is enough work to wake threads
    Node *streams;  // whether outputs are too large to be worth caching
    LIST(Definition) definitions;
    LIST(Buffer) buffers;
    // Variables for the current tile's columns, and their values from the task's indices.
    Node *left, *right, *left_value, *right_value;
    // With folded outputs: the rows in a part, which no two threads share. In a reduce, variables
    // for the current row's part, and for whether the row is its first.
    Node *part_rows, *part, *begins_part;
    const CpuFolds *folds;
    const CpuSweep *sweep;
    const CpuScans *scans;
    const CpuRanks *ranks;
    const CpuWavefront *wavefront;
};

// Returns the calls that it leaves uncovered: see plan/plan.h.
Node *cpu_plan(Plan *plan, const Schedule *schedule, Diag *diag);

// Two nests that read the same rows take them a block at a time, so that the second finds them in
// the cache. This marks such pairs.
void cpu_pair_nests(Sequence *sequence);
typedef struct {
    Node *when;  // they do so; else they run in turn
    Node *rows;  // the positions of the dims that both have outermost
    Node *block; // how many of those they take at a time
    Node *threaded;
} RowBlocks;
RowBlocks cpu_row_blocks(const NestPlan *second);
// Whether each row has an equal run of the variant's tasks.
bool cpu_follows_rows(const Variant *variant);

#endif
