// Lowering: the AST becomes IR. A file is lowered from top to bottom, and each kernel in three
// rounds: its declarations (declare.c, axes.c), the geometry of its windows (window.c), and then
// its lets and outputs (output.c). Expressions start in lower.c, and c/ has the user's C.
#ifndef FOLDC_FRONT_LOWER_H
#define FOLDC_FRONT_LOWER_H

#include "front/ast.h"
#include "front/caps.h"
#include "front/front.h"
#include "front/shape.h"
#include "ir/program.h"
#include "ir/rewrite.h"

typedef enum {
    USES_SIZE = 1,
    USES_PARAM = 2,
    USES_POSITION = 4, // index(), or center()
    USES_TENSOR = 8,
    USES_FOLD = 16,        // over the windows, or the `over` dims of a reduce
    USES_CENTER = 32,      // that no fold encloses yet
    USES_NON_INTEGER = 64, // a floating value that is not constant, or a bool param
    USES_ARITHMETIC = 128, // on something that is not constant
    // The next two would change from one element of an enclosing fold to the next.
    USES_ELEMENT = 256, // a position along a folded dim
    USES_WEIGHT = 512,  // a position along a dim that `taps` names
    USES_FILTER = 1024, // a fold of something that uses an element
    USES_INPUT = 2048,  // a tensor that is no table
} Uses;

typedef struct Reach Reach;

// What an expression depends on as it is written. Its node may have been simplified, or been made
// a constant by -D, and neither may change what a spec means.
typedef struct {
    unsigned uses; // none, for a constant
    DimSet dims;
    const Reach *reach; // null if it reads nothing that can move
    DimSet named;       // by the ranged folds in it
} Needs;

// A lowered expression. After an error it has no node, and whatever uses it stays silent.
typedef struct {
    Node *node;
    bool weak;    // see Number
    bool is_fold; // the very result of one
    Needs needs;
    // A struct or an array from the user's C has these too, and `node` is its first part.
    const Shape *shape;
    Node **parts;
} Term;

#define FAILED ((Term){0})
// Reports an error, and is a failed term.
#define FAIL(l, ...) (report_error(&(l)->report, __VA_ARGS__), FAILED)

typedef struct Definition {
    const char *name, *value;
    bool used;
} Definition;

typedef enum {
    SYMBOL_CONST,
    SYMBOL_TYPE,
    SYMBOL_DIM,
    SYMBOL_TENSOR,
    SYMBOL_PARAM,
    SYMBOL_LET,
    SYMBOL_VARIABLE, // a program's let
    SYMBOL_BROKEN,   // its declaration had an error
} SymbolKind;

typedef struct Symbol Symbol;
struct Symbol {
    SymbolKind kind;
    Word word;
    size_t from;         // the offset from which it may be used
    const Kernel *owner; // of the dims and nodes in it
    Symbol *outer;       // the file's symbol, of which this is the kernel's copy
    union {
        Number number;
        Type type;
        Dim *dim;
        Tensor *tensor;
        Param *param;
    };
    Variable *variable; // of a program's tensor or let
    // Of a let or an output.
    const Statement *definition;
    bool lowered;
    Term term;
};

typedef struct {
    Boundary mode;
    const Statement *statement; // null for a default
} BoundaryRule;

// What the kernel's statements say of one dim.
typedef struct {
    Symbol *symbol;
    BoundaryRule edge;
    Term fill;                 // of the boundary `constant`
    const Statement *window;   // the window on it
    const Statement *sized_by; // the window or the declaration that gives it its size
    Expr *formula;             // of that declaration, until the size is derived
    bool is_taps;
    bool stays_inside; // its window never leaves the input
    Node *is_empty;    // its window, before a boundary leaves anything out; null if it cannot be
    Node *center;      // stands for its index under center(), until a fold encloses that
} Axis;

// The kernel that is being lowered. Outside any, one stands in to hold the file's tables.
typedef struct {
    Kernel *kernel;
    Type real;
    Axis axes[MAX_DIMS];
    BoundaryRule edge; // for the dims that have none of their own
    const Statement *over;
    Dims moving;                // the `over` dims, then the other windowed ones
    bool has_windows;           // with their geometry, so that folds can be made
    const Reach *ends_reach;    // of the reads in the windows' `from` and `to`
    struct Unit *unit;          // of the last c { } in scope
    NodeMap moves;              // see move_indices
    int table_nodes;            // made only to compute the values of tables
    int actions;                // of a program, so far
    LIST(const Symbol *) ended; // the lets of the repeats that have ended
    bool uses_broken;           // a name whose declaration failed, which is not reported again
    bool is_callee;             // so that -D gives no value to its dims and params
    int outer_symbols, outer_helpers;
} Frame;

// A kernel or a program as a later program would call it.
typedef struct {
    const Name *name;
    const Kernel *kernel; // null if it has an error, or nothing calls it
} Callee;

typedef struct {
    Report report;
    Arena *arena;
    Names names;
    const FrontOptions *options;
    LIST(Symbol *) symbols;        // in scope
    LIST(struct Helper *) helpers; // in scope
    struct Unit *units;            // the last, which leads to all
    Strings headers;
    LIST(Callee) callees;
    Frame *frame;
    Kernel *kernel; // the frame's
    Graph *g;       // the kernel's
    int work, depth;
} Lowering;

static inline Axis *axis_of(const Lowering *l, const Dim *dim) {
    return &l->frame->axes[dim->id];
}

static inline const Dim *first_dim(const Lowering *l, DimSet dims) {
    return l->kernel->dims.at[__builtin_ctzll(dims)];
}

// scope.c. Those that return a pointer return null once they have reported an error.
Symbol *scope_declare(Lowering *l, Word word, SymbolKind kind, size_t from);
Symbol *scope_find(Lowering *l, Word word);
Dim *scope_dim(Lowering *l, Word word);
Dim *scope_dim_or_new(Lowering *l, Word word);
Dim *scope_new_dim(Lowering *l, Position at, const char *name, DimKind kind);
bool scope_type(Lowering *l, Word word, Type *type);
const char *symbol_noun(const Symbol *symbol);
// The let of that name in a repeat that has ended; null if there is none.
const Symbol *scope_ended(const Lowering *l, const Name *name);
// Forgets all symbols but the first so many.
void scope_leave(Lowering *l, int kept);

// declare.c
void declare_const(Lowering *l, const Statement *s);
void declare_type(Lowering *l, const Statement *s);
void declare_table(Lowering *l, const Statement *s);
void declare_tensor(Lowering *l, const Statement *s);
void declare_param(Lowering *l, const Statement *s);
// Applies -D to dims and params, and adds the checks on the sizes that a call passes.
void settle_arguments(Lowering *l);
// Adds a check; if it is certain to fail, reports that now and returns false.
bool refuse_when(Lowering *l, Position at, Node *fails, Status status, const char *message);
bool refuse_size(Lowering *l, Position at, const Dim *dim, Node *size); // unless it can be one

// sizes.c
// Gives a dim the size that a formula does. If the spec or -D has already, the two must agree;
// `source` is the subject of the message that says so.
bool derive_size(Lowering *l, Position at, const Dim *dim, DimKind kind, Node *formula,
                 const char *source);
// Whether a call can compute the value before it has derived any more sizes. With a `what` to name
// the value by, it reports why not.
bool size_is_ready(Lowering *l, Position at, Node *value, const char *what);
// Derives the sizes that are declared as formulas, as far as those are ready; at `last`, all.
bool derive_declared_sizes(Lowering *l, bool last);

// axes.c
void declare_over(Lowering *l, const Statement *s);
void declare_window(Lowering *l, const Statement *s);
void declare_boundary(Lowering *l, const Statement *s);
void settle_axes(Lowering *l);
const Binding *window_option(const Statement *s, const char *name);
// The dims that a `window` statement names.
DimSet axes_of_windows(const Lowering *l);
// USES_ELEMENT and USES_WEIGHT, as they apply to a position along these dims.
unsigned axes_uses(const Lowering *l, DimSet dims);

// window.c
void place_windows(Lowering *l);

// term.c
Term term_constant(Lowering *l, Number number);
Term term_of_parts(const Shape *shape, Node **parts, Needs needs);
// The one node of a scalar, or the parts of anything else.
Nodes term_parts(Term *term);
// The same term with other nodes.
Term term_with(Term term, Nodes parts);
Needs needs_join(Lowering *l, Needs a, Needs b);
// The result of an operation on the terms. It is weak if they allowed it to be.
Term term_result(Lowering *l, Node *node, const Term *terms, int count);
// C's usual arithmetic conversions, with the rule for weak constants.
Type terms_common_type(const Lowering *l, const Term *terms, int count);
Type type_promoted(Type type);
// `b` is `a` for a prefix; both are converted to `type`, unless the operator takes truths.
Node *operator_apply(Graph *g, const Operator *op, Type type, Node *a, Node *b);
// As a cast does: to a minifloat it rounds, and gives an f32.
Node *convert(Graph *g, Type type, Node *value);
// An integer as an i64, which saturates.
Node *to_position(Graph *g, Node *value);
// Replaces indices outside windowed folds. No ranged fold may name a dim of either list.
Nodes move_indices(Lowering *l, Nodes values, Nodes from, Nodes to);

// lower.c
// Reports a limit that has been passed, by the run so far or by `node`, which may be null.
bool within_limits(Lowering *l, Position at, const Node *node);
Term lower_any(Lowering *l, const Expr *expr);
// These refuse structs and arrays.
Term lower(Lowering *l, const Expr *expr);
// Lowers each; false if any failed.
bool lower_all(Lowering *l, Expr *const *exprs, int count, Term *terms);
Term lower_symbol(Lowering *l, Symbol *symbol, Position at);
// `what` names the expression in errors: "a const".
bool lower_constant(Lowering *l, const Expr *expr, const char *what, Number *number);
Term lower_integer(Lowering *l, const Expr *expr, const char *what);

// call.c
Term lower_call(Lowering *l, const Expr *call);

// read.c. `positions` has an entry for each dim, null for the current position; or is null.
Term read_tensor(Lowering *l, Tensor *tensor, const Term *positions);
Term lower_subscript(Lowering *l, const Expr *expr);

// reach.c
const Reach *reach_here(Lowering *l, DimSet dims);
const Reach *reach_join(Lowering *l, const Reach *a, const Reach *b);
// Reports reads that would lie too far away.
const Reach *reach_tapped(Lowering *l, Position at, const Reach *reach, Nodes offsets);
const Reach *reach_centered(Lowering *l, const Reach *reach);
const Reach *reach_folded(Lowering *l, const Reach *reach);
// Of a fold over these dims. Its elements count only where they are `inside`.
const Reach *reach_ranged(Lowering *l, Needs element, DimSet range, Node **inside);
// Whether every read lies inside the dims whose boundary is `interior`.
Node *reach_is_inside(Lowering *l, Needs needs);
// The least or greatest, by OP_MIN or OP_MAX, that an offset is at any position of these dims.
Node *offset_extreme(Lowering *l, Op op, Node *offset, DimSet dims);

// program.c: all that follows its declarations.
void lower_program(Lowering *l, Statements body);

// output.c
void declare_let(Lowering *l, const Statement *s);
void declare_assignment(Lowering *l, const Statement *s);
void check_output_dims(Lowering *l);
void lower_outputs(Lowering *l, Statements body);

#endif
