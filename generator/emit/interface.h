// What every target's entry point shares: names, the signature, the checks and the argument struct.
#ifndef FOLDC_EMIT_INTERFACE_H
#define FOLDC_EMIT_INTERFACE_H

#include "emit/emit.h"
#include "emit/print/print.h"

// A spec's name as a C member or parameter; one that C, C++ or a header could claim is altered.
const char *c_name(Arena *arena, const char *name);
// The start of a local's name: a label, in a form that can clash with nothing once it has a suffix.
const char *local_stem(Arena *arena, const char *label);
// Of a buffer or a temporary.
const char *made_name(Arena *arena, const Tensor *tensor);
// Of an argument or a temporary, in the struct of arguments.
const char *member_name(Arena *arena, const Tensor *tensor);
const char *stride_name(Arena *arena, const Tensor *tensor, int dim);
const char *index_name(Arena *arena, const Dim *dim);

// Where a member appears in the generated functions.
enum {
    PASSED = 1,      // the kernel's own functions take it
    SIZE_INPUT = 2,  // so do `_sizes` and `_workspace`
    SIZE_RESULT = 4, // `_sizes` gives it
};

// A member of the struct of arguments. It is a tensor, a param, a size, or else a stride.
typedef struct {
    const char *name, *c_name; // in the spec's terms, and as C has it
    Type type;                 // of a tensor, that of its elements
    unsigned passing;
    const Tensor *tensor;
    const Param *param;
    const Dim *dim;
} Member;
typedef LIST(Member) Members;

// In the order in which every function takes them.
Members interface_members(const Kernel *kernel);
// What `_sizes` gives for the dim, from its inputs alone.
Node *interface_derived_size(Graph *g, const Dim *dim);
// The status's name, less its prefix: "ESIZE".
const char *interface_status(Status status);

// Holes for the sections of interface.c.in, which has the list. `host` gives the helpers that the
// checks call; emit its text before them.
Holes *interface_holes(const Unit *unit, Helpers *host, const Holes *outer);
// Fills in those for the section `args` alone, which is all the interface that a callee has.
void interface_fill_args(Holes *holes, const Unit *unit, Helpers *host);

// Adds an item to the list `sequences`, for the section `temporaries`, and returns it. `choice` is
// where its condition is computed.
Holes *interface_add_sequence(Holes *holes, const Sequence *sequence, Scope *choice, Scope **body);
// Sets the holes `when` and `when_lines` for a sequence or a variant.
void interface_set_when(Holes *holes, Scope *choice, Node *when, int alignment);

// Lists the tables that the code reads; one that is unrolled has become constants. Each has
// room for at least `lanes` elements. Returns whether there are any.
bool interface_add_tables(Holes *holes, const Unit *unit, const char *code, int lanes);

#endif
