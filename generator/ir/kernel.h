// A checked kernel: what the front end makes, and all that the later passes know of a spec.
#ifndef FOLDC_IR_KERNEL_H
#define FOLDC_IR_KERNEL_H

#include "ir/node.h"
#include "util/diag.h"

enum {
    MAX_RANK = 8,
    MAX_TAP_DISTANCE = 65536, // along one dim, through all stages
    MAX_SORTED = INT32_MAX,   // elements of an order statistic
};
// Sizes, window options and spans stay below this, so that positions cannot overflow.
#define MAX_SIZE (INT64_C(1) << 59)

typedef enum {
    DIM_FREE,      // passed at the call
    DIM_FIXED,     // by the spec
    DIM_DERIVED,   // by a window, or by its declaration
    DIM_HIDDEN,    // made by foldc, to count or place the elements of a window
    DIM_UNBOUNDED, // a planner's copy of another dim, whose index may lie outside it
} DimKind;

struct Dim {
    const char *name;
    int id; // below MAX_DIMS
    DimKind kind;
    Node *passed;  // of a free dim: its OP_SIZE leaf, even under -D
    Node *size;    // a constant where it is known, else the OP_SIZE leaf
    Node *formula; // of a derived dim: its size from free sizes, params and earlier derived dims
};
typedef LIST(const Dim *) Dims;

typedef enum {
    TENSOR_IN,
    TENSOR_OUT,
    TENSOR_TABLE,
    TENSOR_BUFFER, // made by the planner
    TENSOR_FOLDED, // an output that is not stored, but folded into partial results
} TensorKind;

// Where a TENSOR_FOLDED goes: `op` joins its elements into `tensor`. Which elements make a part is
// the planner's choice.
typedef struct {
    Op op;
    Node *identity;
    Dims items;           // of a map, each of which has parts of its own
    const Dim *part;      // numbers the parts
    const Tensor *tensor; // over the items, the parts, and then the columns of a reduce
    Node *total;          // a variable, for the current part's so far
} Partials;

static inline bool partials_may_repeat(const Partials *partials) {
    return partials->op == OP_MAX || partials->op == OP_MIN;
}

struct Tensor {
    const char *name;
    TensorKind kind;
    Type type;
    Dims dims;
    unsigned grouped; // bit d: dim d shares an axis with the next
    bool strided;
    bool is_temporary; // it lies in the workspace, between the nests that write and read it
    const Tensor *old; // of an output that is `inout` or a temporary: the same memory, as an input
    const Tensor *viewed; // of an output that is given larger dims: the one that is declared
    const Partials *partials;
    // A tap, window or indexed read touches it, so no output may replace it.
    bool reads_off_position;
    const Value *values; // of a table, row-major
    Node **strides;      // of a buffer, per dim
    // A buffer whose vectors may be read and written whole, whatever lanes are in use.
    bool is_padded;
    Node *content; // of a buffer: what it holds
};

typedef LIST(const Tensor *) Tensors;

struct Param {
    const char *name;
    Type type;
    bool has_default;
    Value default_value; // under -D, the value given
    bool fixed;          // by -D
    Node *passed;        // its OP_PARAM leaf, even under -D
};

// One of the two is set.
typedef struct {
    const Tensor *tensor;
    const Param *param;
} Argument;

// Element `tap`, below `count`, lies at position `start + tap * step` of `dim`. A reduce has one
// window per `over` dim, with start 0 and step 1, in which `at` and `tap` are the dim itself.
typedef struct {
    const Dim *dim;
    const Dim *out; // null in a reduce; `dim` where there is no arrow
    const Dim *at; // inside a fold, its index is the element's position; `dim` if there is an arrow
    const Dim *tap; // inside a fold, its index is the element's number
    Node *start, *step, *count;
    Node *longest; // a bound on a count that varies with the output; may be null
    // Positions outside [low, high) are left out of folds. Both are null if none can be.
    Node *low, *high;
    // If the windows are evenly spaced, start is index(out) * stride - pad; else this is null.
    Node *stride;
} Window;

// How to fold, as DAGs over OP_VARIABLE leaves. A state is a list of scalars.
typedef struct Recipe {
    Nodes state, other, values; // the leaves: two states, and one element
    Nodes init;
    Nodes step;       // of state and values
    Nodes join;       // of state and other; empty if elements must be folded in order
    Nodes finish;     // of state: the results
    bool widens;      // rounding builds up in its state, so long runs are joined in f64
    bool keeps_order; // its join is associative, but not commutative
    Nodes single;     // of values: the state of that element alone; empty for a step from `init`

    // A cheaper way to fold a batch that can be visited twice; empty if there is none. The first
    // visit is a fold of its own, whose result moves the state to where plain sums can add to it.
    Nodes survey;                   // leaves
    Nodes survey_init, survey_step; // of survey and values
    Nodes rebase;                   // of state and survey
    Nodes batch_step;               // of state and values

    const struct Recipe *unconditional; // that it was made from, by adding a condition
} Recipe;

typedef enum {
    FOLD_SUM, // of one value, or of the product of two, which it may fuse
    FOLD_PROD,
    FOLD_MAX,
    FOLD_MIN,
    FOLD_ARGMAX,
    FOLD_ARGMIN,
    FOLD_COUNT,
    FOLD_COMPOUND, // made of the others, or of a recipe: see ir/builtins.c
    FOLD_USER,
    FOLD_SORT, // the elements in order, which only an OP_RANK reads
} FoldKind;

// A scan folds only the positions on one side of the current one.
typedef enum { SCAN_NONE, SCAN_UPTO, SCAN_BEFORE, SCAN_FROM, SCAN_AFTER, SCAN_COUNT } ScanKind;

typedef enum {
    RANK_DESCENDING = 1,
    RANK_PLACE = 2,    // the element's position, and not its value
    RANK_QUANTILE = 4, // the rank is a fraction, as an f64
    // Lowered: an element is one or two integers, which are compared in turn. RANK_PLACE gives the
    // second. Any value will do for a rank that no element has.
    RANK_OF_WORDS = 8,
} RankFlags;

// What an OP_FOLD node does. Equal ones are one object: see ir/fold.h.
struct Fold {
    const char *name;
    FoldKind kind;
    const Recipe *recipe; // of a user's fold
    unsigned windows;     // bit w: it runs over the kernel's window w
    Dims range;           // of a ranged fold, which has no windows: the dims that it names
    bool has_condition;   // as its last operand
    DimSet binds, needs;  // those dims or the windows' `at` and `tap`; the dims that place them
    // A scan also varies on the dims that it binds, so their indices must not be replaced in it.
    ScanKind scan;
};

typedef struct {
    const Tensor *tensor;
    Node *value;   // of the type that a load of the tensor would have
    Node *written; // false where the `interior` boundary leaves the element alone
} Output;
typedef LIST(Output) Outputs;

// The results of generated functions.
typedef enum {
    STATUS_OK,
    STATUS_ESIZE,
    STATUS_EWINDOW,
    STATUS_ENULL,
    STATUS_EOVERLAP,
    STATUS_EFIXED,
    STATUS_EWORKSPACE,
    STATUS_EDEVICE,
} Status;

// A condition on sizes and params under which a call is refused.
typedef struct {
    Node *fails;
    Status status;
    const char *message; // in the spec's terms: "the window on 'h' does not fit"
} Check;

// One KEY=VALUE of a schedule, as written; the planner gives it meaning.
typedef struct {
    const char *target; // null for -S
    const char *key, *value;
    Position at;
} Setting;
typedef LIST(Setting) Settings;

typedef enum { KERNEL_REDUCE, KERNEL_STENCIL, KERNEL_POOL } KernelKind;

typedef struct Program Program;
typedef struct Kernel Kernel;
struct Kernel {
    Graph *graph;
    const char *name;
    Position at;
    KernelKind kind;
    LIST(Argument) arguments; // in the order declared
    Tensors tables;
    Dims dims; // all of them, by id; the named ones in order of first appearance
    Dims over;
    LIST(Window) windows; // in the order listed
    Outputs outputs;
    // In order: each may rely on those before it, and reads no derived size. Once all have passed,
    // the formulas are safe. The sizes of whole tensors, and pointers, are not checked here.
    LIST(Check) checks;
    Settings settings;
    LIST(const Fold *) folds;
    Program *program; // if it is one: see ir/program.h
    bool has_scratch; // its CPU function may take a workspace
    bool is_fused;    // its products are, once and for all of its nests
    // Of a program's callee: what it does, in words, and whether the spec has it.
    const char *title;
    bool is_users;
    // Of a lowered kernel: the last pass, and what that was given.
    const char *pass;
    const Kernel *before;
};
typedef LIST(Kernel *) Kernels;

static inline DimSet dim_bit(const Dim *dim) {
    return (DimSet)1 << dim->id;
}

static inline DimSet dim_state_bit(const Dim *dim) {
    return dim_bit(dim) << MAX_DIMS;
}

DimSet dims_set(Dims dims);
// The dim's place in the list, or -1.
int dims_find(Dims dims, const Dim *dim);
// The same dims, in the same order.
bool dims_equal(Dims a, Dims b);

// Whether a call gives it a value: it is an `in` or an `inout`.
static inline bool tensor_is_given(const Tensor *tensor) {
    return tensor->kind == TENSOR_IN || tensor->old;
}

static inline bool tensor_is_written(const Tensor *tensor) {
    return tensor->kind == TENSOR_OUT || tensor->kind == TENSOR_FOLDED;
}

// For a TENSOR_BUFFER that holds a value with this label; `kind` and `number` make it unique.
const char *buffer_name(Arena *arena, const char *label, const char *kind, int number);
// The type of a load: a bool is a byte, of any value.
Type tensor_element(const Tensor *tensor);
// How many axes it has; the axis that holds a dim; and the dims that an axis holds.
int tensor_rank(const Tensor *tensor);
int tensor_axis(const Tensor *tensor, int dim);
Dims tensor_axis_dims(const Tensor *tensor, int axis);
// Whether the dim is the last of its axis, and so has the axis's stride.
bool tensor_ends_axis(const Tensor *tensor, int dim);
// The place among the arguments of a param, a tensor, or the `old` of a tensor.
int argument_number(const Kernel *kernel, const void *tensor_or_param);
// How many values a table has.
int64_t table_count(const Tensor *table);
// In elements.
Node *tensor_stride(Graph *g, const Tensor *tensor, int axis);
Node *tensor_offset(Graph *g, const Tensor *tensor, Node **positions);
// The element at the current position of each dim.
Node *tensor_here(Graph *g, const Tensor *tensor);
// Whether a call may pass one buffer as both.
bool tensor_may_replace(const Tensor *output, const Tensor *input);

// The dims of a set, by id.
Dims kernel_dims(const Kernel *kernel, DimSet set);
// The node, with each derived size replaced by its formula.
Node *sizes_expand(Graph *g, Node *node);
// A product of sizes, which stops near MAX_SIZE unless `so_far` is a constant of at most 8.
Node *sizes_multiply(Graph *g, Node *so_far, Node *size);
bool dim_is_of_window(const Kernel *kernel, const Dim *dim); // derived by one
// The free dims that its size is made from.
DimSet dim_needs(Graph *g, const Dim *dim);
// Whether any output has elements.
Node *kernel_writes(const Kernel *kernel);
// The outputs that are the last to become empty: each of the others has all dims of one of these.
Tensors kernel_smallest_outputs(const Kernel *kernel);
// The dims that are not folded, in the order of the first output's layout.
Dims kernel_kept_dims(const Kernel *kernel);
// Whether it holds an argmax or an argmin.
bool kernel_finds_places(const Kernel *kernel);
// The value and the `written` condition of each output, in turn; and a copy with others.
Nodes kernel_roots(const Kernel *kernel);
Kernel *kernel_with_roots(const Kernel *kernel, Nodes roots);
// Whether the output has a value for each element of a reduce's window.
bool output_is_per_element(const Kernel *kernel, const Output *output);
// The dims that only a fold gives a position: those before an arrow, and taps.
DimSet kernel_folded_only(const Kernel *kernel);
// What the plain folds bind, an output has all of or none; else they must be stored for it.
bool output_needs_stored_folds(const Kernel *kernel, const Tensor *output);
// The levels of folds, and one more if there are outputs per element.
int kernel_phases(const Kernel *kernel);

#endif
