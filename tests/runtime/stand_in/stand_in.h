// A stand-in for a GPU driver, built against its vendor's header. It has two devices and runs no
// code. It refuses what the real one would, and keeps a log of the calls that change anything.
#ifndef FOLDC_TESTS_STAND_IN_H
#define FOLDC_TESTS_STAND_IN_H

#include <stdbool.h>
#include <stddef.h>

// A test finds it by the symbol `stand_in`.
typedef struct {
    // What the test may set.
    int devices;
    const char *arch; // "sm_90", "gfx90a:sramecc+:xnack-"
    int warp_size, multiprocessors, shared_bytes;
    bool has_pools;
    int release;            // HIP: the major one, in place of the header's
    bool is_reset;          // CUDA: the primary contexts are gone, until one is retained
    const char *failing;    // the name of a call that is to fail
    size_t parameter_bytes; // how much of a launch's parameter to keep
    void (*on_launch)(const char *function, const void *parameter); // may stand in for the code
    int current; // CUDA: a context, 0 for none; device N's primary is N + 1. HIP: a device.

    // Read by it.
    char log[1 << 14]; // "load@1 launch(f,4,32x1x1,0,0)@1 ", each call with what was current
    char parameter[512];
    int modules, allocations; // alive
} StandIn;

// CUDA contexts from this one on are the application's own, on device 1.
enum { OWN_CONTEXT = 10 };

// The rest is for the two vendors' files. Each returns whether the call succeeds.

extern StandIn stand_in;
typedef struct StandInModule StandInModule;
typedef struct StandInFunction {
    const StandInModule *module;
    char name[128];
    int dynamic_limit;
} StandInFunction;

bool stand_in_call(const char *name, const char *details);
bool stand_in_load(StandInModule **module, const void *image, int machine);
bool stand_in_function(StandInFunction **function, StandInModule *module, const char *name);
bool stand_in_unload(StandInModule *module);
bool stand_in_launch(const StandInFunction *function, const unsigned grid[3],
                     const unsigned block[3], unsigned shared_bytes, const void *stream,
                     void **parameters, void **extra);
// `stream` is null for the calls that take none.
bool stand_in_allocate(void **memory, size_t bytes, void *const *stream);
bool stand_in_free(void *memory, void *const *stream);

#endif
