// What passes between a test and the program that holds its kernels. A request is followed by its
// slots, and those by each tensor's bytes; the reply is an int64_t status and each output's bytes.
#ifndef FOLDC_TESTS_PROTOCOL_H
#define FOLDC_TESTS_PROTOCOL_H

#include <stddef.h>
#include <stdint.h>

enum { MAX_SLOTS = 128 };

typedef struct {
    int64_t kernel, threads, slots;
    int64_t guard; // the Guard that each tensor touches
} Request;

typedef enum { SLOT_SCALAR, SLOT_INPUT, SLOT_OUTPUT } SlotKind;

// One argument of the generated function.
typedef struct {
    int64_t kind;
    uint64_t bits;                  // of a scalar
    int64_t padding, bytes, origin; // of a tensor; the pointer is `origin` bytes into it
    int64_t same_as;                // the output whose buffer an input has, or -1
} Slot;

// The test writes one for each kernel.
typedef int Caller(void *const *slots);
extern Caller *const callers[];
// A GPU's workspace, full of rubbish. It lasts until the call ends.
void *callee_workspace(size_t bytes);

#endif
