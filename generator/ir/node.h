// The IR: a pure, hash-consed, scalar DAG. Equal expressions are the same node, and the builders
// fold constants and drop identities as they go. Every conversion is a node of its own.
#ifndef FOLDC_IR_NODE_H
#define FOLDC_IR_NODE_H

#include "ir/op.h"
#include "util/arena.h"

typedef struct Node Node;
typedef struct Dim Dim;
typedef struct Tensor Tensor;
typedef struct Param Param;
typedef struct Fold Fold;
typedef LIST(Node *) Nodes;

// Bit d is the position along the dim with that id; bit MAX_DIMS + d is the state of a loop on it.
typedef uint64_t DimSet;
enum { MAX_DIMS = 32 };
#define STATE_DIMS (~(DimSet)0 << MAX_DIMS)

// The marks of an exp whose operand is at most 0, or NaN.
enum {
    EXP_OF_NO_POSITIVE = 1, // it has the same value, for less work
    // It is only added to a sum of 1 or more. So its error may grow with its operand, as that of
    // 2^(x log2 e) does, and a subnormal result may be 0.
    EXP_OF_SHARE,
};

// Marks a gather whose offsets come from indices alone, and so may often be a run.
enum { GATHER_OF_RUNS = 1 };

struct Node {
    Op op;
    Type type;
    int slot;   // which stride, loop variable or result of a fold; a TapKind; a mark
    bool exact; // integer arithmetic that its builder knows not to overflow or divide by zero
    union {
        Value value;
        Boundary mode;
        const Dim *dim;
        const Tensor *tensor;
        const Param *param;
        const Fold *fold;
        Node *stage; // the value that a tap reads
    };
    int count;
    Node **args;

    // Not part of the node's identity.
    int id;            // rises with creation, so operands come before their users
    int depth;         // of the longest path to a leaf, through stages too
    int phase;         // levels of folds in it
    bool reads;        // whether it holds a load
    DimSet dims;       // what it varies on
    const char *label; // a name from the spec, for the generated code
    Node *chain;       // the next in its hash bucket
};

// Start one as `Graph graph = {.arena = arena}`.
typedef struct {
    Arena *arena;
    Node **buckets;
    int count, bucket_count;
} Graph;

// Reads the fields of `pattern` that make up a node's identity.
Node *ir_make(Graph *g, Node pattern);
// The same operation on other operands.
Node *ir_rebuild(Graph *g, const Node *node, Node **args);

Node *ir_constant(Graph *g, Type type, Value value);
Node *ir_number(Graph *g, Type type, double number); // converted to the type
Node *ir_bool(Graph *g, bool truth);
Node *ir_index(Graph *g, const Dim *dim);
// A new leaf at each call.
Node *ir_variable(Graph *g, Type type, const char *label, DimSet dims);

Node *ir_unary(Graph *g, Op op, Node *a);
Node *ir_binary(Graph *g, Op op, Node *a, Node *b);
Node *ir_ternary(Graph *g, Op op, Node *a, Node *b, Node *c);
Node *ir_select(Graph *g, Node *condition, Node *yes, Node *no);
Node *ir_cast(Graph *g, Type type, Node *a);
Node *ir_bitcast(Graph *g, Type type, Node *a);
Node *ir_and(Graph *g, Node *a, Node *b);
Node *ir_or(Graph *g, Node *a, Node *b);
Node *ir_not(Graph *g, Node *a);
Node *ir_is_finite(Graph *g, Node *a);
Node *ir_marked_exp(Graph *g, int mark, Node *a);

Node *ir_load(Graph *g, const Tensor *tensor, Node **positions);
Node *ir_tap(Graph *g, Node *stage, int kind, Nodes positions);
// The same tap on an equal stage, which may vary on fewer dims.
Node *ir_retarget(Graph *g, const Node *tap, Node *stage);
Node *ir_bound(Graph *g, Boundary mode, Node *position, Node *size);
Node *ir_inside(Graph *g, Node *position, Node *size);

// Its name in the spec, or failing that a word for what it is.
const char *ir_label(const Node *node);
// Whether any of a load's positions is under a boundary.
bool load_has_boundary(const Node *load);
// Whether the node is a constant that equals `number`.
bool ir_is(const Node *node, double number);
static inline bool ir_is_const(const Node *node) {
    return node->op == OP_CONST;
}

// Arithmetic on sizes and positions, in i64. The caller vouches that it cannot overflow, and that
// a dividend is not negative and a divisor is positive.
Node *ix(Graph *g, int64_t number);
Node *ix_add(Graph *g, Node *a, Node *b);
Node *ix_sub(Graph *g, Node *a, Node *b);
Node *ix_mul(Graph *g, Node *a, Node *b);
Node *ix_div(Graph *g, Node *a, Node *b);
Node *ix_mod(Graph *g, Node *a, Node *b);
Node *ix_ceil_div(Graph *g, Node *a, Node *b);
Node *ix_min(Graph *g, Node *a, Node *b);
Node *ix_max(Graph *g, Node *a, Node *b);
Node *ix_plus(Graph *g, Node *a, int64_t number);
Node *ix_times(Graph *g, Node *a, int64_t number);
Node *ix_at_most(Graph *g, Node *a, int64_t number);
Node *ix_at_least(Graph *g, Node *a, int64_t number);
// Splits an integer into a constant and the rest, which is returned.
Node *ix_split(Graph *g, Node *a, int64_t *constant);

#endif
