// The passes between the front end and the planners. They know no target: a planner says what it
// can store and what that costs, and gets a graph of stages that suits it.
#ifndef FOLDC_LOWER_LOWER_H
#define FOLDC_LOWER_LOWER_H

#include "ir/builtins.h"
#include "ir/stage.h"
#include "lower/keep.h"

// In operations: the most that a kernel's stages may come to where they are inlined.
enum { MAX_INLINED = 200000 };

// A target's tuning figures for stages; plan/tuning.inc explains each.
typedef struct {
    KeepCosts let, window;
    int cheapest_element;
    int tall_window;
    int long_window, segment_radix, most_segments;
    int shuffled_stride, gather_cost;
} StageCosts;

// Where a target can store a stage. With no dims, it stores none.
typedef struct {
    Dims dims;             // that a buffer spans, outermost first; along others it has one position
    const Dim *lane;       // the dim that it is contiguous along, and that a stage must vary on
    int64_t most_rows;     // how far a reader may reach along the dims other than `lane`
    bool has_tall_buffers; // long windows may be folded in stages along those dims too
    bool in_registers;     // windows are separated, and then all is inlined, for a patch to share
    StageCosts costs;
    Node *when; // what the variant may assume
    int most_inlined;
} Storage;

// Runs the passes. With a null `storage` it stops before deciding on stages, which is enough to
// choose a plan's loops. Returns null if it would inline more operations than the storage allows.
const Kernel *lower_kernel(const Kernel *kernel, FoldMethod method, const Storage *storage);

// Whether the kernel's stages, if all were inlined, would add at most so many operations.
bool lower_can_inline(const Kernel *kernel, int most);

// The passes, each in a file of its own. Each returns a new kernel.
Kernel *link_stages(const Kernel *kernel);
Kernel *fuse_products(const Kernel *kernel);
Kernel *round_casts_once(const Kernel *kernel);
Kernel *expand_folds(const Kernel *kernel, FoldMethod method);
Kernel *sum_exponentials(const Kernel *kernel, FoldMethod method);
Kernel *separate_windows(const Kernel *kernel, const Storage *storage);
Kernel *store_elements(const Kernel *kernel, const Storage *storage);
Kernel *inline_stages(const Kernel *kernel, const Storage *storage);

// What round_casts_once does, to one value.
Node *round_once(Graph *g, Node *value);

// Whether a buffer can hold all that one output reads along the dim, at these fixed offsets.
bool storage_can_span(const Storage *storage, const Dim *dim, Footprint footprint);

#endif
