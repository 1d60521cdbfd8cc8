// The subset of C that foldc translates, as a tree. The importer makes it from libclang's cursors,
// and refuses the rest of C; the evaluator runs it on nodes in place of numbers.
#ifndef FOLDC_FRONT_C_TREE_H
#define FOLDC_FRONT_C_TREE_H

#include "front/call.h"

typedef enum {
    // Expressions.
    C_CONSTANT,
    C_VARIABLE,  // the scalars from `offset` on
    C_MEMBER,    // at `offset` (struct)
    C_ELEMENT,   // (array, index)
    C_AGGREGATE, // (C_PARTs...), over zeros
    C_PART,      // at `offset` (value)
    C_CONVERT,   // (value)
    C_OPERATOR,  // (one operand or two)
    C_ASSIGN,    // (place, value), through `op` if there is one
    C_CHOICE,    // (condition, yes, no): also &&, || and the statement `if`
    C_COMMA,     // (first, value)
    C_MATH,      // (arguments...)
    C_CALL,      // (arguments...)
    // Statements.
    C_BLOCK,   // (statements...)
    C_DECLARE, // the scalars from `offset` on (value, if it has one)
    C_LOOP,    // (condition, body, step)
    C_SWITCH,  // with its own variables from `offset` on (value, statements and labels...)
    C_LABEL,   // (value, or none for the default)
    C_RETURN,  // (value, if it has one)
    C_BREAK,
    C_CONTINUE,
} CKind;

typedef struct CFunction CFunction;
typedef struct CTree CTree;
typedef LIST(const CTree *) CTrees;

struct CTree {
    CKind kind;
    Position at;
    const Shape *shape; // void for a statement, but for a declaration
    int offset;
    int scalars;     // that are in scope here
    bool yields_old; // an assignment: x++
    bool runs_first; // a loop: do ... while
    union {
        const Value *values;
        const Operator *op;
        const Function *math;
        const CFunction *callee;
    };
    CTrees args;
};

// Its variables are one list of scalars, of which the parameters are the first.
struct CFunction {
    const char *name;
    Position at;
    const Shape *result;
    LIST(const Shape *) parameters;
    int scalars;
    const CTree *body; // null while it is being imported
    bool broken;
};

// `arguments` has the scalars of all the parameters, and the result has those of the result.
// Returns null once it has reported an error.
Node **c_evaluate(Lowering *l, const CFunction *function, Node *const *arguments);

#endif
