// The budget for code. A user's fold may have a step of hundreds of operations and a join of
// thousands, and a compiler's time grows faster than the copies that a plan makes of them.
#ifndef FOLDC_LOWER_CODE_SIZE_H
#define FOLDC_LOWER_CODE_SIZE_H

#include "ir/kernel.h"

// In operations, as ir_size counts them.
enum {
    LARGE_JOIN = 256, // past this, a join is neither unrolled nor inlined, and few variants have it
    HUGE_JOIN = 2048, // past this, only a schedule can have it used
    WRITTEN_OUT_RANGE = 15,  // elements of a ranged fold that is written out where it stands
    WRITTEN_OUT_SIZE = 4096, // and the operations of all of them
    NETWORK_WINDOW = 49,     // elements of a window that a sorting network ranks
    NETWORK_RANGE = 32,      // and of a ranged fold, whose rows share nothing
    PADDED_RUN = 16,         // that a network has room for, if its size is not known
    PADDED_SIDE = 5,         // and along each of two dims
    UNROLLED_STEPS = 512,    // of a user's fold, over a window that is written out
};

// Of all the users' folds together.
int join_size(const Kernel *kernel);
// The same kernel, whose users' folds take their elements in order.
const Kernel *without_joins(const Kernel *kernel);

#endif
