// A chain on a CPU. Its rings lie in a slot of the workspace, and each thread takes a run of slots'
// worth of rows, in the first of those.
#ifndef FOLDC_PLAN_CPU_WAVEFRONT_H
#define FOLDC_PLAN_CPU_WAVEFRONT_H

#include "plan/cpu/cpu.h"
#include "plan/wavefront.h"

struct CpuWavefront {
    const Wavefront *wavefront;
    RowLoop *rows; // one for each leg: of the imports, the links and the exports in turn
    int fetcher;   // the leg that prefetches for the others
    Prefetches
        shared_out; // in a repeat, what it does before each row; each step takes some columns
    LIST(TileValue) tile_sizes;
    Node *slots, *slot_bytes;
    int margin; // bytes at either end of a slot, which lanes that are not in use may read
};

ChainChoice cpu_choose_chain(const Chain *chain, const Arch *arch, const Schedule *schedule);
void cpu_plan_chain(Plan *plan, const Chain *chain, const ChainChoice *choice,
                    const Schedule *schedule);

// prefetch_chain.c
void chain_prefetch(CpuWavefront *wavefront);

#endif
