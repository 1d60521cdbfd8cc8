// A chain on a CPU. Each task is a share of the rows, and has a slot of the workspace for its
// rings. A thread takes a run of tasks, and so needs only the slot of its first.
#ifndef FOLDC_PLAN_CPU_WAVEFRONT_H
#define FOLDC_PLAN_CPU_WAVEFRONT_H

#include "plan/chain_choice.h"
#include "plan/cpu/cpu.h"

// A vector that is the end of one and the start of the next, from the first one's lane `by` on.
typedef struct {
    Node *variable, *low, *high;
    int by;
} Slide;

// Taps that are slid out of aligned vectors, which variables carry along the row.
typedef struct {
    LIST(Slide) taps;
    Nodes variables, firsts, nexts;
} Slides;

// Rings are written in whole, aligned vectors, and the limits of such a row are multiples of those.
typedef struct {
    RowLoop row;
    bool writes_rings;
    Slides slides;
} LegPlan;

struct CpuWavefront {
    const Wavefront *wavefront;
    LegPlan *legs; // as wavefront_legs lists them
    int fetcher;   // the leg that prefetches for the others
    // In a repeat, the fetcher makes these before each row, and each step takes some of the
    // columns.
    Prefetches shared_out;
    LIST(TileValue) tile_sizes;
    Node *slots, *slot_bytes;
    int margin; // bytes at either end of a slot, which lanes that are not in use may read
};

ChainChoice cpu_choose_chain(const Chain *chain, const Arch *arch, const Schedule *schedule);
void cpu_plan_chain(Plan *plan, const Chain *chain, const ChainChoice *choice,
                    const Schedule *schedule);

// slides.c: changes the row's `inner` to read what it returns.
Slides chain_slide_taps(Graph *g, const Arch *arch, RowLoop *row);
// prefetch_chain.c
void chain_prefetch(CpuWavefront *wavefront);

#endif
