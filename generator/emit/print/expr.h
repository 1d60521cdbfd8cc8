// Shared by the files of the printer, and by nothing else.
#ifndef FOLDC_EMIT_PRINT_EXPR_H
#define FOLDC_EMIT_PRINT_EXPR_H

#include "emit/print/print.h"

// How tightly an expression binds. All that is looser than a comparison is parenthesised wherever
// it is an operand, since compilers warn about mixing those.
typedef enum {
    BINDS_LOOSELY,
    BINDS_COMPARE,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_UNARY,
    BINDS_TIGHTLY
} Binding;

typedef struct {
    const char *text;
    Binding binding;
} Expr;

Expr expr_format(Scope *scope, Binding binding, const char *pattern, ...) PRINTF_LIKE(3);
// The text, in parentheses unless it binds at least this tightly.
const char *expr_at(Scope *scope, Expr expr, Binding binding);
Expr expr_infix(Scope *scope, Expr a, Op op, Expr b);
Expr expr_call(Scope *scope, const char *function, Nodes args, bool as_vectors);

Expr scalar_of(Scope *scope, Node *node);
Expr vector_of(Scope *scope, Node *node);
// These print the node's own operation, whatever name it may have.
Expr scalar_operation(Scope *scope, Node *node);
Expr vector_operation(Scope *scope, Node *node);
Expr scalar_load(Scope *scope, Node *load);
Expr vector_load(Scope *scope, Node *load);
// A gather is a scalar if its position turns out the same in all lanes once folds are unrolled.
Expr print_gather(Scope *scope, Node *gather, bool as_vector);
// Whether it needs no test of the positions that are the same in all lanes.
bool load_always_exists(Scope *scope, const Node *load);
// The elements from one lane of a load to the next; null if that is uneven, or follows a state.
Node *lane_stride(Scope *scope, const Node *load);
// Whether whole vectors can be loaded, and the lanes picked from them. The stride may be null.
bool stride_is_short(const Node *stride);
// The load so many elements further along its last axis.
Node *load_neighbour(Graph *g, const Node *load, int64_t distance);

// A load's place in its group of `stride` neighbours, or -1. Without `is_guarded`, all of them must
// be wanted.
int strided_place(Scope *scope, const Node *load, int64_t stride, bool is_guarded);
// Names the vectors, and binds the node and each of its neighbours to its lanes of them.
Expr strided_pick(Scope *scope, Node *node, int place, Strings vectors);
// A load in a group; or a sum, maximum or minimum of loads at one place in theirs, which is worked
// out before the lanes are picked. The text is null for any other node.
Expr strided_operation(Scope *scope, Node *node);

// Stores that fill a run of memory between them.
typedef struct {
    Node *first; // the place of the first member
    HelperKey helper;
    LIST(int) members; // by their numbers among the stores
    Node *source;      // if they are another structure's in a new order, its first; else null
    const char *order; // and then the number of each in that one
} Structure;
typedef LIST(Structure) Structures;

// A load whose lanes are a few elements apart, in its own type or a wider integer. The text is null
// if shuffles would not pay.
Expr interleaved_load(Scope *scope, Node *load, Type type);
// Puts in `values`, which has one for each store, those that the structures' helpers take; or null,
// where they take none.
Structures interleaved_find(Scope *scope, Stores stores, Node **values);
// Clears the values that it has stored.
void interleaved_store(Scope *scope, const Structure *structure, const char **values);

// Computes a vector by printing the node as a scalar, in a loop over the lanes.
Expr lane_by_lane(Scope *scope, Node *node);
void print_store(Scope *scope, const Store *store, const char *value);

bool is_used_once(const Scope *scope, const Node *node);
// Gives a scalar a line of its own, unless it has one.
void print_named(Scope *scope, Node *node, const char *label);

// The helper for the scope's lanes. A bool's vector is a mask.
const char *lanes_helper(Scope *scope, const char *name, Type type);
// Whether the operation may be written plainly, as it cannot overflow.
bool cannot_wrap(Scope *scope, Node *node);

#endif
