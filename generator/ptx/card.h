// The figures of one NVIDIA card of each arch, from which bounds are worked out.
#ifndef FOLDC_PTX_CARD_H
#define FOLDC_PTX_CARD_H

#include "plan/arch.h"

typedef struct {
    const char *arch, *name;
    double gigahertz;
    double copy_gigabytes; // read and written in a second
    int l2_megabytes;
    // Of one multiprocessor: its L1 with its shared memory; what it holds; and the lanes that it
    // serves in a cycle in f64.
    int l1_kilobytes, threads, blocks;
    int double_lanes;
} Card;

// What all of them share. Latencies are in cycles, of a card that is otherwise idle.
enum {
    WARP = 32,
    SECTOR_BYTES = 32,
    ISSUED_LANES = 128,
    INTEGER_LANES = 64,
    SPECIAL_LANES = 16,
    L2_BYTES_PER_CYCLE = 32, // for each multiprocessor
    ARITHMETIC_LATENCY = 4,
    SPECIAL_LATENCY = 18,
    L1_LATENCY = 28,
    CLUSTER_LATENCY = 200,
    L2_LATENCY = 260,
    MEMORY_LATENCY = 600,
    LAUNCH_NANOSECONDS = 900, // from one kernel of a graph to the next
};

// Null for an arch that is not NVIDIA's.
const Card *card_of(const Arch *arch);

#endif
