// What the planner knows of each machine.
#ifndef FOLDC_PLAN_ARCH_H
#define FOLDC_PLAN_ARCH_H

#include "plan/tuning.h"
#include "util/arena.h"

#include <stdbool.h>

typedef enum { TARGET_C, TARGET_CUDA, TARGET_HIP } Target;

enum {
    // Up to this stride, lanes are picked from whole vectors; the SIMD layer has no wider shuffles.
    MAX_LANE_STRIDE = 4,
    MAX_MEMBERS = 15,     // of a structure that lanes are shuffled out of, or into
    PORTABLE_CLUSTER = 8, // blocks, which any GPU with clusters allows
};

typedef struct {
    const char *name;
    Target target;
    const Tuning *tuning;
    int vector_bytes; // 0 for scalar
    bool has_fma;

    // A CPU's code, as C expressions and attributes; null where it runs anywhere.
    const char *compiles_if, *runs_if, *features;
    const char *layers;    // templates with its intrinsics, in the order searched
    const char *layers_if; // where they compile, if that is not wherever the arch does

    bool streams;           // it has stores that bypass the cache
    bool gathers;           // it loads lanes from a vector of offsets, and is little-endian
    bool has_masked_memory; // partial loads and stores cost no more than whole ones

    // A GPU's limits.
    int warp_size;
    int multiprocessors;
    int shared_bytes;    // per block, at most
    bool has_pairs;      // it takes the minima or maxima of two 16-bit numbers at once
    int cluster_size;    // blocks, at most; 1 without clusters
    const char *nearest; // the row that a GPU's limits are taken from, if it has none of its own
} Arch;
typedef LIST(const Arch *) Archs;

// NVIDIA's figures. Plans for any GPU use them, and so do the bounds of ptx/.
enum {
    GPU_LINE_BYTES = 128,
    GPU_REGISTER_FILE = 1 << 16, // of a multiprocessor
    GPU_RESERVED_SHARED = 1024,  // bytes that the driver keeps for each block
};

const char *target_name(Target target);

// What a GPU says of itself.
typedef struct {
    int warp_size, multiprocessors, shared_bytes;
    bool has_clusters;
} DeviceReport;

// Null if there is none of that name. "native" is the best that this CPU runs. Any sm_NN or gfxNNN
// is an arch, since new cards come faster than releases.
const Arch *arch_find(Arena *arena, const char *name);
// An arch with no row of its own takes the device's limits; any other is returned as it is.
const Arch *arch_fit(Arena *arena, const Arch *arch, DeviceReport device);
// Adds it unless it is there, keeping the best CPU first, or the oldest GPU.
void archs_insert(Arena *arena, Archs *list, const Arch *arch);
// Every arch of the target that has a row; those of C with the best first.
Archs arch_all(Arena *arena, Target target);
// What is generated for when no arch is named.
Archs arch_defaults(Arena *arena, Target target);
bool arch_runs_here(const Arch *arch);

#endif
