// A program as instructions on buffers. A variable has a *slot*, which holds a pointer, so that an
// assignment copies nothing. Buffers of one size make a *pool*: the memory of the program's own
// outputs, and as much of the workspace as it takes. templates/pool.c.in has what a call does.
#ifndef FOLDC_LOWER_BUFFERS_H
#define FOLDC_LOWER_BUFFERS_H

#include "ir/program.h"

enum { MAX_POOL = 62, NO_SLOT = -1 };

typedef struct {
    const Variable *variable;
    bool is_next; // it holds a result until the call has read the variable's old value
} Slot;

// Its first slots, and its first buffers, are those of `inout`s and then of `out`s.
typedef struct {
    const Variable *like;
    int first_slot, slots;
    int inouts, outputs, buffers; // each count includes the one before
    int fused_buffers;            // those that a call needs if it runs no fallback
    Action *copy;                 // for outputs that may end in another buffer; null if none can
} Pool;

typedef enum {
    DO_MOVE, // from NO_SLOT, it lets a buffer go
    DO_TAKE, // a free buffer, or if it can the one in `from`, which the next call may overwrite
    DO_CALL,
    DO_REPEAT,
} InstructionKind;

typedef struct Instruction Instruction;
typedef LIST(Instruction) Instructions;
struct Instruction {
    InstructionKind kind;
    int to, from;
    const Action *call;
    int *slots; // for each of the callee's tensors
    Node *count;
    Instructions body;
    bool is_fallback; // as its action
};

typedef struct {
    LIST(Slot) slots;
    LIST(Pool) pools;
    Instructions body;
} Buffers;

// The callees are pure. Returns false if a pool would have more than MAX_POOL buffers.
bool buffers_allocate(const Kernel *program, Actions actions, Buffers *buffers);
// Its part in pool_sizes.c: sets `buffers` and `copy`.
bool pool_settle_size(const Kernel *program, const Buffers *buffers, Pool *pool);
const Pool *pool_of_slot(const Buffers *buffers, int slot);
// The argument that a slot holds at the start; null if it holds nothing.
const Tensor *slot_input(Slot slot);

#endif
