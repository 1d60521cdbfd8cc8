// Expressions, by recursive descent, with a table for the precedence of C's operators.
#include "front/caps.h"
#include "front/parser.h"
#include "ir/fold.h"

static const Operator operators[] = {
    {"+", 0, OP_CAST, TAKES_NUMBERS, false}, {"-", 0, OP_NEG, TAKES_NUMBERS, false},
    {"~", 0, OP_NOT, TAKES_INTEGERS, false}, {"!", 0, OP_NOT, TAKES_TRUTHS, false},
    {"||", 1, OP_OR, TAKES_TRUTHS, false},   {"&&", 2, OP_AND, TAKES_TRUTHS, false},
    {"|", 3, OP_OR, TAKES_INTEGERS, false},  {"^", 4, OP_XOR, TAKES_INTEGERS, false},
    {"&", 5, OP_AND, TAKES_INTEGERS, false}, {"==", 6, OP_EQ, TAKES_NUMBERS, false},
    {"!=", 6, OP_NE, TAKES_NUMBERS, false},  {"<", 7, OP_LT, TAKES_NUMBERS, false},
    {"<=", 7, OP_LE, TAKES_NUMBERS, false},  {">", 7, OP_LT, TAKES_NUMBERS, true},
    {">=", 7, OP_LE, TAKES_NUMBERS, true},   {"<<", 8, OP_SHL, TAKES_COUNT, false},
    {">>", 8, OP_SHR, TAKES_COUNT, false},   {"+", 9, OP_ADD, TAKES_NUMBERS, false},
    {"-", 9, OP_SUB, TAKES_NUMBERS, false},  {"*", 10, OP_MUL, TAKES_NUMBERS, false},
    {"/", 10, OP_DIV, TAKES_NUMBERS, false}, {"%", 10, OP_MOD, TAKES_INTEGERS, false},
};

// C's arithmetic types, for casts. An integer type may also end in "int", and start with a sign.
static const struct {
    const char *words;
    Type type;
} c_types[] = {{"_Bool", TYPE_BOOL},    {"float", TYPE_F32}, {"double", TYPE_F64},
               {"char", TYPE_I8},       {"short", TYPE_I16}, {"", TYPE_I32},
               {"long long", TYPE_I64}, {"long", TYPE_I64}};

const Operator *operator_find(const char *symbol, size_t length, bool prefix) {
    for (const Operator *op = operators; op < operators + COUNT_OF(operators); op++)
        if (*op->symbol == *symbol && prefix == !op->precedence && strlen(op->symbol) == length &&
            text_starts(symbol, op->symbol))
            return op;
    return NULL;
}

static const Operator *next_operator(const Parser *p, bool prefix) {
    return p->lost ? NULL : operator_find(token_start(&p->token), p->token.length, prefix);
}

static Expr *new_expr(Parser *p, ExprKind kind, Position at) {
    return NEW(p->arena, (Expr){.kind = kind, .at = at});
}

static void deepen(Parser *p, Expr *expr, const Expr *operand) {
    expr->depth = MAX(expr->depth, operand->depth + 1);
    if (expr->depth > MAX_DEPTH && !p->lost)
        p->lost = !report_limit(p->report, expr->at, "too many operations in a row", MAX_DEPTH);
}

static Expr *add_operand(Parser *p, Expr *expr, Expr *operand) {
    PUSH(p->arena, expr->args, operand);
    deepen(p, expr, operand);
    return expr;
}

// Every recursion of the parser goes through here.
static Expr *nested(Parser *p, Expr *rule(Parser *)) {
    if (p->nesting == MAX_NESTING && !p->lost)
        p->lost = !report_limit(p->report, p->token.at, "this is nested too deeply", MAX_NESTING);
    if (p->lost) return new_expr(p, EXPR_NUMBER, p->token.at);
    p->nesting++;
    Expr *expr = rule(p);
    p->nesting--;
    return expr;
}

static Expr *parse_number(Parser *p) {
    Expr *expr = new_expr(p, EXPR_NUMBER, p->token.at);
    const char *text = text_slice(p->arena, token_start(&p->token), p->token.length);
    const char *fault = number_parse_literal(text, &expr->number);
    if (fault) parser_fail(p, expr->at, text_format(p->arena, "%s %s", text, fault));
    parser_advance(p);
    return expr;
}

// SCAN_COUNT unless it is the word of a range.
static ScanKind range_kind(Token token) {
    ScanKind scan = SCAN_NONE;
    while (scan < SCAN_COUNT && !token_is(token, scan_word(scan))) scan++;
    return scan;
}

// Whether a fold's range or condition begins so many tokens ahead. A range's word is a good name
// too, but then it is not followed by one name and no more.
static bool starts_clause(const Parser *p, int distance) {
    Token first = parser_peek(p, distance);
    if (range_kind(first) == SCAN_COUNT) return token_is(first, "if");
    const Name *dim = parser_peek(p, distance + 1).name;
    Token after = parser_peek(p, distance + 2);
    return dim && !dim->is_keyword &&
           (token_is(after, ")") || token_is(after, ",") || token_is(after, "if"));
}

// call = NAME "(" [expression {"," expression}] [range NAME {"," NAME}] ["if" expression] ")"
// range = "over" | "upto" | "before" | "from" | "after"
static Expr *parse_call(Parser *p, Expr *call) {
    call->kind = EXPR_CALL;
    if (!token_is(p->token, ")") && !starts_clause(p, 0)) {
        do add_operand(p, call, nested(p, parse_expression));
        while (parser_accept(p, ","));
    }
    if (!p->lost && range_kind(p->token) != SCAN_COUNT) {
        call->scan = range_kind(p->token);
        parser_advance(p);
        do PUSH(p->arena, call->range, parser_word(p, "a dim"));
        while (parser_accept(p, ","));
    }
    if (parser_accept(p, "if")) deepen(p, call, call->condition = nested(p, parse_expression));
    if (call->condition && range_kind(p->token) != SCAN_COUNT)
        parser_fail(
            p, p->token.at,
            text_format(p->arena, "'%s' goes before 'if'", scan_word(range_kind(p->token))));
    parser_expect(p, ")");
    return call;
}

// primary = NUMBER | NAME | call | "(" expression ")"
static Expr *parse_primary(Parser *p) {
    if (p->token.kind == TOKEN_NUMBER) return parse_number(p);
    if (parser_accept(p, "(")) {
        Expr *inner = nested(p, parse_expression);
        parser_expect(p, ")");
        return inner;
    }
    if (token_is(p->token, "*") && token_start(&p->token)[-1] == '*')
        parser_fail(p, p->token.at, "there is no '**'; for a power there is pow()");
    if (p->token.name && p->token.name->is_keyword) parser_miss(p, "an expression");
    Expr *expr = new_expr(p, EXPR_NAME, p->token.at);
    expr->name = parser_word(p, "an expression").name;
    return parser_accept(p, "(") ? parse_call(p, expr) : expr;
}

// subscript = [NAME ":"] expression
static Expr *parse_subscript(Parser *p) {
    if (!p->token.name || !token_is(parser_peek(p, 1), ":")) return parse_expression(p);
    Word dim = parser_word(p, "a dim");
    parser_expect(p, ":");
    Expr *position = parse_expression(p);
    position->dim = NEW(p->arena, dim);
    return position;
}

// postfix = primary {"[" subscript {"," subscript} "]" | "." NAME}
static Expr *parse_postfix(Parser *p) {
    Expr *expr = parse_primary(p);
    for (;;) {
        if (parser_accept(p, "[")) {
            expr = add_operand(p, new_expr(p, EXPR_SUBSCRIPT, expr->at), expr);
            do add_operand(p, expr, nested(p, parse_subscript));
            while (parser_accept(p, ","));
            parser_expect(p, "]");
        } else if (parser_accept(p, ".")) {
            expr = add_operand(p, new_expr(p, EXPR_MEMBER, p->token.at), expr);
            expr->name = parser_word(p, "a member's name").name;
        } else {
            return expr;
        }
    }
}

// `(T)x` is a cast even if T is unknown, so that the error can say so.
static bool starts_cast(const Parser *p) {
    if (!token_is(p->token, "(")) return false;
    const Name *name = parser_peek(p, 1).name;
    if (!name || name->is_keyword) return name;
    if (!token_is(parser_peek(p, 2), ")")) return false;
    Token after = parser_peek(p, 3);
    if (starts_clause(p, 3)) return false;
    return name->is_type || after.name || after.kind == TOKEN_NUMBER || token_is(after, "(");
}

// cast_type = NAME | KEYWORD {KEYWORD}
static Name *parse_cast_type(Parser *p) {
    if (!p->token.name->is_keyword) return parser_word(p, "a type").name;
    Position at = p->token.at;
    Text words = {.arena = p->arena};
    bool is_unsigned = false, is_integer = false;
    for (; p->token.name && p->token.name->is_keyword; parser_advance(p)) {
        is_unsigned |= token_is(p->token, "unsigned");
        if (token_is(p->token, "unsigned") || token_is(p->token, "signed") ||
            token_is(p->token, "int"))
            is_integer = true;
        else
            text_item(&words, " ", "%s", p->token.name->text);
    }
    for (int i = 0; i < COUNT_OF(c_types); i++) {
        Type type = c_types[i].type;
        if (!text_equal(text_string(&words), c_types[i].words)) continue;
        if (is_integer && !type_is_integer(type)) break;
        const char *name = type_name(is_unsigned ? type_integer(type_size(type), false) : type);
        return name_intern(p->lexer.names, name, strlen(name));
    }
    parser_fail(p, at, "expected an element type, such as f32 or i64");
    return NULL;
}

// unary = ("+" | "-" | "~" | "!") unary | "(" cast_type ")" unary | postfix
static Expr *parse_unary(Parser *p) {
    const Operator *op = next_operator(p, true);
    if (!op && (p->lost || !starts_cast(p))) return parse_postfix(p);
    Expr *expr = new_expr(p, op ? EXPR_OPERATOR : EXPR_CAST, p->token.at);
    parser_advance(p);
    if (op) {
        expr->op = op;
    } else {
        expr->at = p->token.at;
        expr->name = parse_cast_type(p);
        parser_expect(p, ")");
    }
    return add_operand(p, expr, nested(p, parse_unary));
}

// binary = unary {OPERATOR unary}
static Expr *parse_binary(Parser *p, int above) {
    Expr *left = parse_unary(p);
    for (const Operator *op = NULL; (op = next_operator(p, false)) && op->precedence > above;) {
        left = add_operand(p, new_expr(p, EXPR_OPERATOR, p->token.at), left);
        left->op = op;
        parser_advance(p);
        add_operand(p, left, parse_binary(p, op->precedence));
    }
    return left;
}

// expression = binary ["?" expression ":" expression]
Expr *parse_expression(Parser *p) {
    Expr *condition = parse_binary(p, 0);
    Position at = p->token.at;
    if (!parser_accept(p, "?")) return condition;
    Expr *choice = add_operand(p, new_expr(p, EXPR_CHOICE, at), condition);
    add_operand(p, choice, nested(p, parse_expression));
    parser_expect(p, ":");
    return add_operand(p, choice, nested(p, parse_expression));
}

// initialiser = expression | "{" initialiser {"," initialiser} [","] "}"
Expr *parse_initialiser(Parser *p) {
    Position at = p->token.at;
    if (!parser_accept(p, "{")) return parse_expression(p);
    Expr *braces = new_expr(p, EXPR_BRACES, at);
    do add_operand(p, braces, nested(p, parse_initialiser));
    while (parser_accept(p, ",") && !token_is(p->token, "}"));
    parser_expect(p, "}");
    return braces;
}
