// A program: calls of kernels in turn, on variables that hold tensors as values. It is the body of
// a Kernel that has only arguments, sizes and checks. Programs that it calls are written out in it.
#ifndef FOLDC_IR_PROGRAM_H
#define FOLDC_IR_PROGRAM_H

#include "ir/kernel.h"

typedef struct {
    const char *name;
    int id; // its place in the program's list
    Type type;
    Nodes shape;            // the length of each axis
    const Tensor *argument; // null for a let
    Node *elements;         // see sizes_multiply
} Variable;
typedef LIST(const Variable *) Variables;

static inline bool variable_is_input(const Variable *variable) {
    return variable->argument && variable->argument->kind == TENSOR_IN;
}

// An `inout` is one too.
static inline bool variable_is_output(const Variable *variable) {
    return variable->argument && variable->argument->kind == TENSOR_OUT;
}

static inline bool variable_is_inout(const Variable *variable) {
    return variable_is_output(variable) && variable->argument->old;
}

// What a call has for one of the callee's arguments.
typedef struct {
    const Variable *read;    // an input; or what unwritten elements keep, which is 0 if null
    const Variable *written; // null for a result that is dropped
    Node *value;             // of a param, in the type that it is passed as
} Actual;

typedef enum { ACTION_CALL, ACTION_ASSIGN, ACTION_ZERO, ACTION_REPEAT } ActionKind;

typedef struct Action Action;
typedef LIST(Action) Actions;

// Its nodes are of the program's graph, and read only its sizes and params.
struct Action {
    ActionKind kind;
    const Kernel *callee;
    Actual *actuals; // one for each of its arguments; all are read before any is written
    int number;      // among the calls that are left once lowered, from 1
    Node **sizes;    // of its free dims, by id
    const Variable *to, *from;
    Node *count; // of a repeat: an i64 that is not negative
    Actions body;
    bool is_fallback; // a repeat of calls that a chain stands for at other sizes
};

struct Program {
    Variables variables;
    Actions actions;
};

Variable *program_add_variable(Graph *g, Program *program, const char *name, Type type,
                               Nodes shape);
// An output whose value no expression gives, as a program's is.
Output output_of_calls(Graph *g, const Tensor *tensor);
// The length of each of a tensor's axes.
Nodes tensor_shape(Graph *g, const Tensor *tensor);

// A call of the kernel, with nothing filled in.
Action action_call(Arena *arena, const Kernel *callee);
Action action_repeat(Node *count, Actions body);
// A value of the callee's sizes and params, as one of the program's, in its graph. Null if it needs
// a size that the call does not have yet.
Node *action_value(Graph *g, const Action *call, Node *node);
// Each of them once.
Kernels program_callees(Arena *arena, const Program *program);
// How many there are, with those in repeats.
int actions_count(Actions actions);

// Whether the node reads a floating param, which no function of the sizes is given.
bool reads_float_param(Graph *g, Node *node);

#endif
