// What the planner knows of each machine.
#ifndef FOLDC_PLAN_ARCH_H
#define FOLDC_PLAN_ARCH_H

#include "util/arena.h"

#include <stdbool.h>

typedef enum { TARGET_C, TARGET_CUDA, TARGET_HIP } Target;

typedef struct {
    const char *name;
    Target target;
    int vector_bytes; // 0 for scalar
    bool has_fma;

    // A CPU's code, as C expressions and attributes; null where it runs anywhere.
    const char *compiles_if, *runs_if, *features;
    const char *layers;    // templates with its intrinsics, in the order searched
    const char *layers_if; // where they compile, if that is not wherever the arch does

    bool streams;           // it has stores that bypass the cache
    bool has_masked_memory; // partial loads and stores cost no more than whole ones

    // A GPU's limits.
    int warp_size;
    int multiprocessors;
    int shared_bytes; // per block, at most
    int cluster_size; // blocks, at most; 1 without clusters
} Arch;
typedef LIST(const Arch *) Archs;

const char *target_name(Target target);

// Null if there is none of that name. "native" is the best that this CPU runs.
const Arch *arch_find(const char *name);
// Every arch of the target; those of C with the best first.
Archs arch_all(Arena *arena, Target target);
// What is generated for when no arch is named.
Archs arch_defaults(Arena *arena, Target target);
bool arch_runs_here(const Arch *arch);

#endif
