// Scopes, and the choice of what gets a name. The operations are in the other print_*.c files.
#include "emit/interface.h"
#include "emit/print/expr.h"
#include "lower/unroll.h"

enum { LONG_TEXT = 72, LONG_POSITION = 200 }; // characters, past which a value gets its own line

static Arena *arena_of(const Scope *scope) {
    return scope->printer->graph->arena;
}

Scope *scope_new(Printer *printer, const Scope *outer) {
    Arena *arena = printer->graph->arena;
    return NEW(arena, (Scope){.printer = printer,
                              .outer = outer,
                              .lanes = outer ? outer->lanes : (Lanes){0},
                              .lines.arena = arena,
                              .scalars.arena = arena,
                              .vectors.arena = arena,
                              .uses.arena = arena});
}

void scope_bind(Scope *scope, Node *node, const char *text) {
    map_put(&scope->scalars, node, text);
}
Node *scope_variable(Scope *scope, Type type, const char *text) {
    Node *variable = ir_variable(scope->printer->graph, type, NULL, 0);
    scope_bind(scope, variable, text);
    return variable;
}
void scope_bind_vector(Scope *scope, Node *node, const char *text) {
    map_put(&scope->vectors, node, text);
}

void scope_line(Scope *scope, const char *pattern, ...) {
    va_list values;
    va_start(values, pattern);
    text_addv(&scope->lines, pattern, values);
    va_end(values);
    text_add(&scope->lines, "\n");
}

const char *scope_take(Scope *scope) {
    const char *lines = text_string(&scope->lines);
    scope->lines = (Text){.arena = arena_of(scope)};
    return lines;
}

bool scope_varies(const Scope *scope, const Node *node) {
    return node->dims & scope->lanes.varying;
}

static const char *find_vector(const Scope *scope, const Node *node) {
    const char *text = NULL;
    for (; scope && !text; scope = scope->outer) text = map_get(&scope->vectors, node);
    return text;
}

static const char *find_scalar(const Scope *scope, const Node *node) {
    for (; scope; scope = scope->outer) {
        const char *text = map_get(&scope->scalars, node);
        if (text) return text;
        if (!scope->lane_of || !(node->dims & scope->lane_of->varying)) continue;
        // Further out, a scalar of this node would be that of the first lane.
        text = node->type == TYPE_BOOL ? NULL : find_vector(scope->outer, node);
        return text ? text_format(arena_of(scope), "%s[lane]", text) : NULL;
    }
    return NULL;
}

static bool is_named(const Scope *scope, const Node *node) {
    return scope_varies(scope, node) ? find_vector(scope, node) : find_scalar(scope, node);
}

const char *print_name(Printer *printer, const char *label) {
    Arena *arena = printer->graph->arena;
    return text_format(arena, "%s_%d", local_stem(arena, label), ++printer->names);
}

Expr expr_format(Scope *scope, Binding binding, const char *pattern, ...) {
    Text text = {.arena = arena_of(scope)};
    va_list values;
    va_start(values, pattern);
    text_addv(&text, pattern, values);
    va_end(values);
    return (Expr){text.bytes, binding};
}

const char *expr_at(Scope *scope, Expr expr, Binding binding) {
    return expr.binding >= binding ? expr.text : text_format(arena_of(scope), "(%s)", expr.text);
}

Expr expr_infix(Scope *scope, Expr a, Op op, Expr b) {
    Binding own = op_is_comparison(op) ? BINDS_COMPARE : BINDS_LOOSELY;
    if (op >= OP_ADD && op <= OP_MOD) own = op <= OP_SUB ? BINDS_SUM : BINDS_PRODUCT;
    Binding right = own == BINDS_LOOSELY ? BINDS_UNARY : own + 1;
    return expr_format(scope, own, "%s %s %s", expr_at(scope, a, own >= BINDS_SUM ? own : right),
                       op_info(op)->symbol, expr_at(scope, b, right));
}

Expr expr_call(Scope *scope, const char *function, Nodes args, bool as_vectors) {
    Text list = {.arena = arena_of(scope)};
    EACH (arg, args)
        text_item(&list, ", ", "%s", (as_vectors ? vector_of : scalar_of)(scope, *arg).text);
    return expr_format(scope, BINDS_TIGHTLY, "%s(%s)", function, text_string(&list));
}

const char *lanes_helper(Scope *scope, const char *name, Type type) {
    return helper_vector(scope->printer->helpers, name, type, scope->lanes.width);
}

bool cannot_wrap(Scope *scope, Node *node) {
    return node->exact || (scope->printer->ranges && range_is_exact(scope->printer->ranges, node));
}

// Sums and products of positions stay where they are used: compilers share them well, and a
// position that is outside must not be multiplied before it is tested.
static bool is_address(const Node *node) {
    return node->exact && node->op <= OP_MUL;
}

static const char *declare(Scope *scope, const char *qualifier, const Node *node, bool as_vector,
                           const char *value) {
    const char *name = print_name(scope->printer, ir_label(node));
    const char *type = as_vector ? lanes_helper(scope, "type", node->type) : print_type(node->type);
    scope_line(scope, "%s%s %s = %s;", qualifier, type, name, value);
    return name;
}

static Expr name_it(Scope *scope, Node *node, bool as_vector, Expr expr) {
    const char *name = declare(scope, "const ", node, as_vector, expr.text);
    map_put(as_vector ? &scope->vectors : &scope->scalars, node, name);
    return (Expr){name, BINDS_TIGHTLY};
}

bool is_used_once(const Scope *scope, const Node *node) {
    const char *uses = map_get(&scope->uses, node);
    return uses && *uses == '1';
}

static bool deserves_name(const Scope *scope, const Node *node, bool as_vector, Expr expr) {
    if (!node->count && node->op != OP_LOAD) return false;
    if (node == scope->assigned) return false;
    if (is_address(node) && !as_vector) return strlen(expr.text) > LONG_POSITION;
    return !is_used_once(scope, node) || strlen(expr.text) > LONG_TEXT;
}

static void count_use(Scope *scope, Node *node) {
    bool seen = map_get(&scope->uses, node);
    map_put(&scope->uses, node, seen ? "many" : "1");
    if (seen || is_named(scope, node) || node->op == OP_LOOP) return;
    for (int i = 0; i < node->count; i++) count_use(scope, node->args[i]);
}

void print_expect(Scope *scope, Nodes roots) {
    scope->uses = (NodeMap){.arena = arena_of(scope)};
    EACH (root, roots)
        if (*root) count_use(scope, *root);
}

const char *print_counted_loop(Arena *arena, const char *index, const char *count,
                               const char *body) {
    Holes *holes = holes_new(arena, NULL);
    holes_set(holes, "index", index);
    holes_set(holes, "count", count);
    holes_set(holes, "body", body);
    return template_render("scalar.c.in", "loop", holes);
}

static const char *print_loop(Scope *scope, Node *loop, int slot, bool as_vector) {
    Graph *g = scope->printer->graph;
    Nodes variables = loop_variables(loop), nexts = loop_nexts(loop);
    const char *count = print_bare(scope, loop->args[0]), *index = index_name(g->arena, loop->dim);
    print_hoist(scope, nexts, dim_bit(loop->dim) | dim_state_bit(loop->dim));
    Scope *body = scope_new(scope->printer, scope);
    body->lanes = as_vector ? scope->lanes : (Lanes){0};
    if (as_vector) body->lanes.varying |= dim_state_bit(loop->dim);
    const char *wanted = NULL;
    for (int i = 0; i < variables.count; i++) {
        Expr first = (as_vector ? vector_of : scalar_of)(scope, loop_firsts(loop).at[i]);
        const char *name = declare(scope, "", variables.at[i], as_vector, first.text);
        Node *pick = ir_make(g, (Node){.op = OP_PICK,
                                       .type = variables.at[i]->type,
                                       .slot = i,
                                       .count = 1,
                                       .args = &loop});
        map_put(as_vector ? &body->vectors : &body->scalars, variables.at[i], name);
        map_put(as_vector ? &scope->vectors : &scope->scalars, pick, name);
        if (i == slot) wanted = name;
    }
    print_effects(body, variables, nexts, (Stores){0});
    text_add(&scope->lines, print_counted_loop(g->arena, index, count, scope_take(body)));
    return wanted;
}

static Expr expr_of(Scope *scope, Node *node, bool as_vector) {
    const char *name = as_vector ? find_vector(scope, node) : find_scalar(scope, node);
    if (!name && node->op == OP_PICK)
        name = print_loop(scope, node->args[0], node->slot, as_vector);
    if (name) return (Expr){name, BINDS_TIGHTLY};
    Expr expr = as_vector ? vector_operation(scope, node) : scalar_operation(scope, node);
    if (as_vector ? find_vector(scope, node) : find_scalar(scope, node)) return expr;
    return deserves_name(scope, node, as_vector, expr) ? name_it(scope, node, as_vector, expr)
                                                       : expr;
}

Expr scalar_of(Scope *scope, Node *node) {
    return expr_of(scope, node, false);
}

Expr vector_of(Scope *scope, Node *node) {
    if (scope_varies(scope, node) || find_vector(scope, node)) return expr_of(scope, node, true);
    return expr_call(scope, lanes_helper(scope, "splat", node->type), NODES(node), false);
}

static Expr root_of(Scope *scope, Node *node, bool as_vector) {
    if (!map_get(&scope->uses, node)) count_use(scope, node);
    return as_vector ? vector_of(scope, node) : scalar_of(scope, node);
}

const char *print_scalar(Scope *scope, Node *node) {
    return expr_at(scope, root_of(scope, node, false), BINDS_UNARY);
}
const char *print_bare(Scope *scope, Node *node) {
    return root_of(scope, node, false).text;
}
const char *print_vector(Scope *scope, Node *node) {
    return root_of(scope, node, true).text;
}

void print_named(Scope *scope, Node *node, const char *label) {
    if (!node->label) node->label = label;
    const char *text = print_bare(scope, node);
    if (!find_scalar(scope, node)) name_it(scope, node, false, (Expr){text, BINDS_LOOSELY});
}

static void hoist(Scope *scope, Node *node) {
    if (is_named(scope, node) || (!node->count && node->op != OP_LOAD)) return;
    bool as_vector = scope_varies(scope, node);
    if (is_address(node) || (node->op == OP_BOUND && (as_vector || !boundary_maps(node->mode)))) {
        for (int i = 0; i < node->count; i++) hoist(scope, node->args[i]);
        return;
    }
    Expr expr = root_of(scope, node, as_vector);
    if (!is_named(scope, node)) name_it(scope, node, as_vector, expr);
}

void print_hoist(Scope *scope, Nodes roots, DimSet dims) {
    Nodes invariants = ir_invariants(scope->printer->graph, roots, dims);
    print_expect(scope, invariants);
    EACH (node, invariants) hoist(scope, *node);
}

void print_declare(Scope *scope, Nodes variables, Nodes values) {
    bool as_vector = scope->lanes.dim;
    print_expect(scope, values);
    for (int i = 0; i < values.count; i++) {
        const char *name = declare(scope, "", variables.at[i], as_vector,
                                   root_of(scope, values.at[i], as_vector).text);
        map_put(as_vector ? &scope->vectors : &scope->scalars, variables.at[i], name);
    }
}

const char *print_constant_line(Scope *scope, Node *value, const char *label) {
    bool as_vector = scope->lanes.dim;
    scope->assigned = is_used_once(scope, value) ? value : NULL;
    const char *text = root_of(scope, value, as_vector).text;
    return declare(scope, "const ", &(Node){OP_VARIABLE, value->type, .label = label}, as_vector,
                   text);
}

void print_declare_zeros(Scope *scope, Nodes variables) {
    Nodes zeros = {0};
    EACH (variable, variables)
        PUSH(arena_of(scope), zeros, ir_number(scope->printer->graph, (*variable)->type, 0));
    print_declare(scope, variables, zeros);
}

static void assign(Scope *scope, Node *variable, const char *value) {
    HelperKey key = {.name = "assign", .type = variable->type, .lanes = scope->lanes.width};
    const char *place = (scope->lanes.dim ? find_vector : find_scalar)(scope, variable);
    if (scope->lanes.dim && helper_exists(scope->printer->helpers, key))
        scope_line(scope, "%s(&%s, %s);", helper_get(scope->printer->helpers, key), place, value);
    else
        scope_line(scope, "%s = %s;", place, value);
}

void print_effects(Scope *scope, Nodes variables, Nodes values, Stores stores) {
    Graph *g = scope->printer->graph;
    bool as_vector = scope->lanes.dim;
    Nodes all = nodes_concat(g, values, stores_values(g, stores));
    const char **texts = NEW_ARRAY(g->arena, const char *, all.count);
    print_expect(scope, all);
    Structures structures = interleaved_find(scope, stores, all.at + variables.count);
    if (structures.count) print_expect(scope, all);
    // Any effect could change what a later value reads, so those are computed beforehand.
    EACH (value, all) {
        if (!*value) continue;
        scope->assigned = all.count == 1 && variables.count ? *value : NULL;
        const char *text = root_of(scope, *value, as_vector).text;
        bool is_settled =
            ir_is_const(*value) || (is_named(scope, *value) && (*value)->op != OP_VARIABLE);
        if (value > all.at && !is_settled) text = declare(scope, "const ", *value, as_vector, text);
        texts[value - all.at] = text;
    }
    for (int i = 0; i < variables.count; i++)
        if (values.at[i] != variables.at[i]) assign(scope, variables.at[i], texts[i]);
    texts += variables.count;
    EACH (structure, structures) interleaved_store(scope, structure, texts);
    for (int i = 0; i < stores.count; i++)
        if (texts[i]) print_store(scope, &stores.at[i], texts[i]);
}

const char *print_stores(Scope *scope, Stores stores) {
    print_effects(scope, (Nodes){0}, (Nodes){0}, stores);
    return scope_take(scope);
}

// In pairs, which keeps the chain of a sum short.
static Node *joined(Graph *g, Op op, Node **values, int count) {
    if (count == 1) return *values;
    return ir_binary(g, op, joined(g, op, values, count / 2),
                     joined(g, op, values + count / 2, count - count / 2));
}

void print_folding_effects(Scope *scope, Nodes variables, Nodes values, Stores stores,
                           Node *(*in_use)(Scope *scope)) {
    Graph *g = scope->printer->graph;
    Stores plain = {0};
    variables = nodes_copy(g, variables), values = nodes_copy(g, values);
    EACH (first, stores) {
        const Partials *p = first->place->tensor->partials;
        if (!p) PUSH(g->arena, plain, *first);
        if (!p || nodes_find(variables, p->total) >= 0) continue;
        Nodes elements = {0};
        EACH (store, stores) {
            if (store->place->tensor->partials != p) continue;
            Node *counts = in_use ? ir_and(g, store->when, in_use(scope)) : store->when;
            PUSH(g->arena, elements,
                 ir_select(g, counts, ir_cast(g, p->total->type, store->value), p->identity));
        }
        PUSH(g->arena, variables, p->total);
        PUSH(g->arena, values,
             ir_binary(g, p->op, p->total, joined(g, p->op, elements.at, elements.count)));
    }
    print_effects(scope, variables, values, plain);
}
