// The limits that keep a sum's error bound at any length. They are not for tuning.
//
// A floating sum's error grows with its longest chain of additions, so a window is folded in parts
// that then join a wider total: see ir/recipe.h.
#ifndef FOLDC_LOWER_ACCURACY_H
#define FOLDC_LOWER_ACCURACY_H

enum {
    MAX_CHAIN = 250,        // additions in a row, in a window that is folded in its own type
    CPU_PART_STEPS = 96,    // of one lane in a part; joining lanes and accumulators adds a few more
    SWEEP_PART_STEPS = 128, // of one lane in a partial result of a sweep
    GPU_PART_STEPS = 128,   // of one thread in a part
    MAP_PART_STEPS = 32,    // of one thread in a partial result of a map, unless its patch slides
    GPU_SHORT_STEPS = 64 * GPU_PART_STEPS, // of one thread, if its total is no wider than its parts
    RENEWED_STEPS = 32,  // of the carry of a scan, before it is renewed from a total
    MAX_GROUP = 256,     // states of a scan that are summed at each step
    PART_SIZE = 1 << 15, // elements in a part, over all lanes, which bounds its integer sums
};

#endif
