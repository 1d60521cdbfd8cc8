// The language's folds, as a table, and what each compound one is in simpler folds.
#ifndef FOLDC_IR_BUILTINS_H
#define FOLDC_IR_BUILTINS_H

#include "ir/kernel.h"

typedef enum {
    // var and logsumexp are two levels of sums: fastest while a row stays in a cache or registers.
    METHOD_TWO_PASSES,
    // They are recipes that read each element once.
    METHOD_ONE_PASS,
    // Those recipes can take batches too, and a softmax's maximum and sum are one of them.
    METHOD_BATCHES,
} FoldMethod;

// The type of a fold's result.
typedef enum {
    RESULT_SAME,    // as its value's
    RESULT_TOTAL,   // that, with integers widened to 64 bits
    RESULT_AVERAGE, // floating, and able to hold any value of 32 bits
    RESULT_REAL,    // floating, and each element is converted to that
    RESULT_BOOL,    // bool, and likewise
    RESULT_I64,
} FoldResult;

typedef struct Folder Folder;

typedef struct {
    const char *name;
    FoldKind kind;
    FoldResult result;
    Node *(*expand)(const Folder *folder, Type type, Nodes values); // of a compound fold
    bool fuses;         // it can take the two factors of a product as its values
    bool is_recurrence; // it takes two values, which convert as a math function's do, along one dim
} Builtin;

// Each is null if there is none.
const Builtin *builtin_at(int number);
const Builtin *builtin_named(const char *name);
const Builtin *builtin_of(const Node *node);

// The type of a result of this kind.
Type builtin_type(FoldResult result, Type value, Type real);
// Its result of a value, whose type this converts if need be. `value` is null for a count, and
// `real` is the kernel's real type.
Type builtin_result(Graph *g, const Builtin *builtin, Node **value, Type real);

// The fold of these operands, in terms of ones that are neither compound nor of bools. Conditions
// become masks, but for those of argmax and argmin. It may change the list.
Node *fold_expand(Kernel *kernel, FoldMethod method, const Node *fold, Nodes values);

// The maximum of the value, and the sum of exp(value - maximum), from one fold that takes batches.
Nodes builtin_softmax(Kernel *kernel, Node *value);

#endif
