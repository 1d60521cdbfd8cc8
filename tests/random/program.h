// A random program while it is being written: callee.c writes kernels, and program.c calls them.
#ifndef FOLDC_TESTS_PROGRAM_H
#define FOLDC_TESTS_PROGRAM_H

#include "draft.h"

enum { MOST_AXES = 5 };

// Each axis's length as a format, whose %s is that of the grid; null if the tensor lacks the axis.
typedef struct {
    const char *lengths[MOST_AXES];
} Shape;

typedef enum { ROLE_IN, ROLE_OUT, ROLE_INOUT, ROLE_LET } Role;

typedef struct {
    const char *name;
    Role role;
    Type type;
    Shape shape;
} Named;
typedef LIST(Named) Names;

// A kernel or a program. Its first tensor is an input or an inout, whose shape is the grid's. After
// its tensors come `param turns: i64` and `param gain: f32`, with defaults.
typedef struct {
    const char *name;
    Names tensors;
} Routine;

// What the kernels and programs of a spec share.
typedef struct {
    Draft draft; // its axes are the grid's, and `over` has those that taps and windows move along
    Shape grid;
    Type usual, other;
    const char *boundary; // of most kernels
    bool is_approximate;
    Text text;
    LIST(Routine) routines;
} Script;

// Adds a kernel that takes a grid of one type, and whose first result is of the other.
void script_add_kernel(Script *s, Type from, Type to);
// The declarations of a routine's tensors and params.
const char *script_declare(const Script *s, Names tensors);

#endif
