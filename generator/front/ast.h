// A spec as it is written: what the parser makes, and lowering reads.
#ifndef FOLDC_FRONT_AST_H
#define FOLDC_FRONT_AST_H

#include "front/lexer.h"
#include "front/number.h"
#include "front/report.h"
#include "ir/kernel.h"

typedef struct {
    Name *name; // null where an optional word is left out
    Position at;
} Word;
typedef LIST(Word) Words;

typedef enum {
    TAKES_NUMBERS,  // converted to their common type
    TAKES_INTEGERS, // likewise
    TAKES_COUNT,    // a shift: the right operand is converted to the type of the left
    TAKES_TRUTHS,
} Operands;

typedef struct {
    const char *symbol;
    int precedence; // 0 for a prefix
    Op op;          // OP_CAST for the prefix +, which only promotes
    Operands operands;
    bool swapped; // a > b is b < a
} Operator;

// One of C's operators, or null.
const Operator *operator_find(const char *symbol, size_t length, bool prefix);

typedef enum {
    EXPR_NUMBER,
    EXPR_NAME,
    EXPR_OPERATOR,  // (one operand or two)
    EXPR_CHOICE,    // (condition, yes, no)
    EXPR_CAST,      // to the type `name` (operand)
    EXPR_CALL,      // of `name` (arguments...)
    EXPR_SUBSCRIPT, // (base, offsets or positions...)
    EXPR_MEMBER,    // called `name` (base)
    EXPR_BRACES,    // of a table (values...)
} ExprKind;

typedef struct Expr Expr;
typedef LIST(Expr *) Exprs;
struct Expr {
    ExprKind kind;
    int depth;
    Position at;
    union {
        Number number;
        Name *name;
        const Operator *op;
    };
    Exprs args;
    const Word *dim; // the `cols` of x[cols: t], held by t
    Words range;     // of a call: the dims after `over`, or after the word of a scan
    ScanKind scan;
    Expr *condition; // and what follows `if`; may be null
    DimSet varies;   // once it is lowered
};

// NAME or NAME=VALUE: a tensor's dim, or a window's option.
typedef struct {
    Word word;
    Expr *value;
    bool is_grouped; // a dim that shares an axis with the next
} Binding;

typedef enum {
    STATEMENT_CONST,
    STATEMENT_TABLE,
    STATEMENT_TYPE,
    STATEMENT_C,
    STATEMENT_KERNEL,
    STATEMENT_PROGRAM,
    STATEMENT_IN,
    STATEMENT_OUT,
    STATEMENT_INOUT,
    STATEMENT_PARAM,
    STATEMENT_OVER,
    STATEMENT_WINDOW,
    STATEMENT_BOUNDARY,
    STATEMENT_LET,
    STATEMENT_ASSIGN,
    STATEMENT_SCHEDULE,
    STATEMENT_REPEAT,
    STATEMENT_COUNT
} StatementKind;

typedef struct Statement Statement;
typedef LIST(const Statement *) Statements;
struct Statement {
    StatementKind kind;
    Position at;
    size_t end; // just past it
    Word word;  // what it names; a boundary's mode; the brace that opens C
    const Expr *value;
    union {
        struct {
            Word type;
            bool strided;
        };
        struct {
            Words dims, outs; // outs follow an arrow
        };
        struct {
            KernelKind kernel_kind;
            Statements body;
        };
        Settings settings;
    };
    LIST(Binding) bindings;
    Words results; // of a let or an assignment in a program; the first is `word`
};

// Reports each statement that is malformed, and goes on with the next.
Statements parse_file(Report *report, Names *names, const Source *source);

#endif
