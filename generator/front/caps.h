// What the front end refuses, so that no spec can cost much time, memory or stack. fold(5) lists
// these, with MAX_SPEC_BYTES, MAX_RANK, MAX_DIMS and MAX_TAP_DISTANCE.
#ifndef FOLDC_FRONT_CAPS_H
#define FOLDC_FRONT_CAPS_H

enum {
    MAX_ERRORS = 20, // in one run; as many warnings
    MAX_NAME_BYTES = 200,
    MAX_NESTING = 256,  // brackets within brackets
    MAX_DEPTH = 4000,   // operations that each wait for the one before
    MAX_NODES = 200000, // in a kernel, once helpers are expanded
    MAX_WORK = 1500000, // nodes that are visited to expand them, in the whole file
    MAX_KERNELS = 1024,
    MAX_ARGUMENTS = 256, // tensors and params of a kernel
    MAX_PHASES = 64,     // folds within folds
    MAX_ACTIONS = 4096,  // statements of a program, with those of the programs that it calls
    MAX_TABLE_VALUES = 131072,

    // Of the user's C.
    MAX_C_BLOCKS = 32,
    MAX_C_BYTES = 262144,   // in one of them
    MAX_CLANG_MS = 750,     // of CPU time, to parse that many bytes of it or of a header
    MAX_CLANG_SECONDS = 5,  // with all of its headers
    MAX_C_DEPTH = 1000,     // statements, expressions and calls within one another
    MAX_C_SCALARS = 4096,   // scalars in the variables of one function
    MAX_TRIPS = 4096,       // of one loop
    MAX_STATE_SCALARS = 64, // of a fold
    WORK_PER_CURSOR = 4,    // what it costs to import one piece of syntax
};

#endif
