// The one expression printer, for every target. It prints into a scope, which is a C block: shared
// and long values get a line and a name there, and the rest is returned as an expression.
//
// In the text, the kernel's arguments are members of a struct `a`, and a dim's index is the
// variable that index_name gives. Variables of the IR must be bound before they are printed.
#ifndef FOLDC_EMIT_PRINT_H
#define FOLDC_EMIT_PRINT_H

#include "emit/print/helpers.h"
#include "lower/loops.h"

typedef struct {
    Graph *graph;
    Helpers *helpers;
    Ranges *ranges;     // may be null
    const char *unit;   // the function's name, which its tables' names hold
    const char *prefix; // of arguments; null means "a."
    int names;          // how many have been made
} Printer;

// On a CPU, values that vary on `dim` are vectors, whose first lane is at the dim's index.
typedef struct {
    const Dim *dim; // null for scalar code
    int width;
    const char *count;   // of the lanes that are in use; null for all
    const char *streams; // a condition under which vectors of outputs bypass the cache
    bool blends;         // a choice is made by a mask even if all lanes agree, and not by a branch
    DimSet varying;      // the dim's bit, and the states of loops that are vectors
} Lanes;

typedef struct Scope Scope;
struct Scope {
    Printer *printer;
    const Scope *outer;
    Lanes lanes;
    const Lanes *lane_of; // set in a loop over the lanes of the outer scope
    Text lines;
    NodeMap scalars, vectors;
    NodeMap uses;
    const Node *assigned; // is about to get a name from the variable that it is assigned to
};

// It sees the outer scope's names, and has its lanes. `outer` may be null.
Scope *scope_new(Printer *printer, const Scope *outer);
// Says how the node is written from here on. It may be any node: bind a load to a register.
void scope_bind(Scope *scope, Node *node, const char *text);
// A new variable that the text stands for.
Node *scope_variable(Scope *scope, Type type, const char *text);
void scope_bind_vector(Scope *scope, Node *node, const char *text);
void scope_line(Scope *scope, const char *pattern, ...) PRINTF_LIKE(2);
// The lines so far, which are then forgotten; their names are not.
const char *scope_take(Scope *scope);
bool scope_varies(const Scope *scope, const Node *node);

// A name that nothing else has, made from the label, which may be null.
const char *print_name(Printer *printer, const char *label);
// The C type of a value; a bool's is `int`, and a half's `uint16_t`.
const char *print_type(Type type);
const char *print_constant(Printer *printer, Type type, Value value);
// Of a tensor's first element.
const char *print_pointer(Printer *printer, const Tensor *tensor);

// Text that can be used as any operand, and text for a place that needs no parentheses.
const char *print_scalar(Scope *scope, Node *node);
const char *print_bare(Scope *scope, Node *node);
// A scalar is spread over the lanes.
const char *print_vector(Scope *scope, Node *node);

// Of a load's element, or of the one so many elements beyond it.
const char *print_offset(Scope *scope, const Node *load, Node *beyond);
const char *print_address(Scope *scope, const Node *load);

// A loop in which the index goes from 0 up to the count.
const char *print_counted_loop(Arena *arena, const char *index, const char *count,
                               const char *body);

// Call before printing several roots that may share nodes, so that shared ones are named. Null
// roots are skipped.
void print_expect(Scope *scope, Nodes roots);
// Names what a loop over `dims`, about to be printed in an inner scope, need not repeat.
void print_hoist(Scope *scope, Nodes roots, DimSet dims);

// Computes all of the values, and then assigns and stores them. A store's place, like a target, is
// a vector if the scope has lanes. Each target is the text that its variable is bound to.
void print_effects(Scope *scope, Nodes variables, Nodes values, Stores stores);
// The same for stores alone. Returns the scope's lines, as scope_take does.
const char *print_stores(Scope *scope, Stores stores);
// As print_effects, but a store to a folded output joins its value to the part's total instead.
// `in_use` may be null, or gives the lanes that count.
void print_folding_effects(Scope *scope, Nodes variables, Nodes values, Stores stores,
                           Node *(*in_use)(Scope *scope));
// Declares and binds each variable, as a vector if the scope has lanes.
void print_declare(Scope *scope, Nodes variables, Nodes values);
// Returns the name of a new constant that has the value.
const char *print_constant_line(Scope *scope, Node *value, const char *label);
void print_declare_zeros(Scope *scope, Nodes variables);

#endif
