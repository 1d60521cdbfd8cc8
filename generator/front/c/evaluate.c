// Runs C on nodes in place of numbers: calls are inlined, loops unrolled, and both arms of a branch
// are run, after which each scalar selects between its two values. A break or continue sets its
// state aside until the place where it lands, so the counters of the loop that goes on stay
// constant.
#include "front/c/tree.h"

typedef struct {
    Node **scalars;
    Node *taken;
} Exit;
typedef LIST(Exit) Exits;

// One call of one function.
typedef struct {
    Lowering *l;
    Graph *g;
    Node **scalars;
    // When control gets here. It may also hold where the function has returned: earlier returns
    // win over later ones anyway, and leaving them out keeps the conditions small.
    Node *path;
    bool gone; // every path has left
    Exits returns, *breaks, *continues;
} Machine;

static Node **evaluate(Machine *m, const CTree *tree);

static Node **copy_nodes(const Machine *m, Node *const *nodes, int count) {
    m->l->work += count / 4;
    return (Node **)arena_copy(m->g->arena, (const void *)nodes, sizeof(Node *) * (size_t)count);
}

static void put_nodes(Node **to, Node *const *nodes, int count) {
    if (nodes) memcpy((void *)to, (const void *)nodes, sizeof(Node *) * (size_t)count);
}

// Also the value of whatever has failed, so that evaluation can wind down.
static Node **constants(const Machine *m, const Shape *shape, const Value *values) {
    Node **nodes = NEW_ARRAY(m->g->arena, Node *, shape->size);
    m->l->work += shape->size;
    for (int i = 0; i < shape->size; i++)
        nodes[i] = ir_constant(m->g, shape_type_at(shape, i), values ? values[i] : (Value){0});
    return nodes;
}

// The first error ends the run: an unrolled loop would repeat it.
static void refuse(const Machine *m, const CTree *tree, const char *message) {
    report_error(&m->l->report, tree->at, "%s", message);
    m->l->report.stopped = true;
}

static Node *scalar(Machine *m, const CTree *tree) {
    return *evaluate(m, tree);
}

static Node *truth(Machine *m, const CTree *tree) {
    return ir_cast(m->g, TYPE_BOOL, scalar(m, tree));
}

static Node **converted(const Machine *m, const CTree *tree, Node *node) {
    node = ir_cast(m->g, tree->shape->type, node);
    return copy_nodes(m, &node, 1);
}

// Strips members and elements from the tree, and returns where its value lies in what is left.
static int locate(Machine *m, const CTree **tree) {
    int offset = 0;
    for (; (*tree)->kind == C_MEMBER || (*tree)->kind == C_ELEMENT; *tree = (*tree)->args.at[0]) {
        offset += (*tree)->offset;
        if ((*tree)->kind == C_MEMBER) continue;
        const Shape *array = (*tree)->args.at[0]->shape;
        const Node *index = scalar(m, (*tree)->args.at[1]);
        Part element = shape_element(array, ir_is_const(index) ? index->value.i : -1);
        if (!element.shape)
            refuse(m, (*tree)->args.at[1],
                   ir_is_const(index) ? text_format(m->g->arena, "the index %lld lies outside %s",
                                                    (long long)index->value.i, array->name)
                                      : "an array's index must be constant; choose among its "
                                        "elements with ?: or switch");
        offset += element.offset;
    }
    return offset;
}

static Node **read_place(Machine *m, const CTree *tree) {
    const Shape *shape = tree->shape;
    int offset = locate(m, &tree);
    if (tree->kind == C_CONSTANT) return constants(m, shape, tree->values + offset);
    if (tree->kind == C_VARIABLE)
        return copy_nodes(m, m->scalars + tree->offset + offset, shape->size);
    return evaluate(m, tree) + offset;
}

static Node *operate(const Machine *m, const Operator *op, Node *a, Node *b) {
    Type type = type_promoted(op->operands == TAKES_COUNT ? a->type : MAX(a->type, b->type));
    return operator_apply(m->g, op, type, a, b);
}

static Node **assign(Machine *m, const CTree *tree) {
    const CTree *root = tree->args.at[0];
    int offset = locate(m, &root);
    Node **value = evaluate(m, tree->args.at[1]);
    if (root->kind != C_VARIABLE) {
        refuse(m, tree, "only a local variable can be assigned to");
        return constants(m, tree->shape, NULL);
    }
    Node **place = m->scalars + root->offset + offset, *old = *place;
    if (tree->op) value = converted(m, tree, operate(m, tree->op, old, *value));
    put_nodes(place, value, tree->shape->size);
    return tree->yields_old ? copy_nodes(m, &old, 1) : value;
}

static Node **aggregate(Machine *m, const CTree *tree) {
    Node **nodes = constants(m, tree->shape, NULL);
    EACH (part, tree->args)
        put_nodes(nodes + (*part)->offset, evaluate(m, (*part)->args.at[0]), (*part)->shape->size);
    return nodes;
}

static void select_into(Graph *g, Node *condition, Node *const *yes, Node **no, int count) {
    for (int i = 0; i < count; i++)
        if (yes[i] != no[i]) no[i] = ir_select(g, condition, yes[i], no[i]);
}

// Another state flows into the current one, where `condition` holds.
static void merge(Machine *m, Node *condition, Node *const *scalars, int count) {
    if (m->gone) put_nodes(m->scalars, scalars, count);
    select_into(m->g, condition, scalars, m->scalars, count);
    m->gone = false;
}

static Node **choose(Machine *m, const CTree *tree) {
    Graph *g = m->g;
    Node *condition = truth(m, tree->args.at[0]), *path = m->path;
    if (ir_is_const(condition)) return evaluate(m, tree->args.at[condition->value.i ? 1 : 2]);
    Node *paths[] = {ir_and(g, path, condition), ir_and(g, path, ir_not(g, condition))};
    Node **before = copy_nodes(m, m->scalars, tree->scalars);

    m->path = paths[0];
    Node **yes = evaluate(m, tree->args.at[1]), *yes_path = m->path;
    Node **yes_scalars = m->gone ? NULL : copy_nodes(m, m->scalars, tree->scalars);

    put_nodes(m->scalars, before, tree->scalars);
    m->path = paths[1];
    m->gone = false;
    Node **value = evaluate(m, tree->args.at[2]);

    if (yes_scalars) merge(m, condition, yes_scalars, tree->scalars);
    m->path = yes_path == paths[0] && m->path == paths[1] ? path : ir_or(g, yes_path, m->path);
    select_into(g, condition, yes, value, tree->shape->size);
    return value;
}

static Node **call(Machine *m, const CTree *tree) {
    Nodes arguments = {0};
    EACH (arg, tree->args) {
        Node **value = evaluate(m, *arg);
        for (int i = 0; i < (*arg)->shape->size; i++) PUSH(m->g->arena, arguments, value[i]);
    }
    if (tree->kind == C_MATH)
        return converted(m, tree, tree->math->build(m->g, tree->math->op, arguments.at));
    Node **result = c_evaluate(m->l, tree->callee, arguments.at);
    return result ? result : constants(m, tree->shape, NULL);
}

static void leave(Machine *m, const CTree *tree, Exits *exits) {
    PUSH(m->g->arena, *exits, (Exit){copy_nodes(m, m->scalars, tree->scalars), m->path});
    m->path = ir_bool(m->g, false);
    m->gone = true;
}

static void land(Machine *m, Exits *exits, int scalars) {
    for (; exits->count; exits->count--) {
        merge(m, LAST(*exits).taken, LAST(*exits).scalars, scalars);
        m->path = ir_or(m->g, m->path, LAST(*exits).taken);
    }
}

static bool goes_on(Machine *m, const CTree *loop, int trips) {
    if (m->gone || m->l->report.stopped) return false;
    if (trips == 0 && loop->runs_first) return true;
    const Node *condition = truth(m, loop->args.at[0]);
    if (!ir_is_const(condition))
        refuse(m, loop,
               "this loop's condition depends on the data; a loop needs a constant trip "
               "count, though it may 'break' early");
    if (!ir_is(condition, true)) return false;
    return trips < MAX_TRIPS || report_limit(&m->l->report, loop->at,
                                             "this loop has too many trips to unroll", MAX_TRIPS);
}

static void run_loop(Machine *m, const CTree *loop) {
    Exits breaks = {0}, continues = {0}, *outer_breaks = m->breaks, *outer_continues = m->continues;
    Node *path = m->path;
    m->breaks = &breaks;
    m->continues = &continues;
    for (int trips = 0; goes_on(m, loop, trips); trips++) {
        evaluate(m, loop->args.at[1]);
        land(m, &continues, loop->scalars);
        if (!m->gone) evaluate(m, loop->args.at[2]);
    }
    land(m, &breaks, loop->scalars);
    m->path = path;
    m->breaks = outer_breaks;
    m->continues = outer_continues;
}

static Node *matches(Machine *m, Node *value, const CTree *label) {
    return ir_binary(m->g, OP_EQ, value, ir_cast(m->g, value->type, scalar(m, label->args.at[0])));
}

// The importer has made sure of a default.
static void run_switch(Machine *m, const CTree *tree) {
    Graph *g = m->g;
    Node *value = scalar(m, tree->args.at[0]), *unmatched = ir_bool(g, true), *path = m->path;
    CTrees body = {.at = tree->args.at + 1, .count = tree->args.count - 1};
    EACH (item, body) {
        const CTree *t = *item;
        if (t->kind == C_DECLARE)
            put_nodes(m->scalars + t->offset, constants(m, t->shape, NULL), t->shape->size);
        if (t->kind == C_LABEL && t->args.count)
            unmatched = ir_and(g, unmatched, ir_not(g, matches(m, value, t)));
    }
    Node **before = copy_nodes(m, m->scalars, tree->scalars);
    Exits breaks = {0}, *outer_breaks = m->breaks;
    m->breaks = &breaks;
    m->path = ir_bool(g, false);
    m->gone = true;
    EACH (item, body) {
        if ((*item)->kind != C_LABEL) {
            if (!m->gone) evaluate(m, *item);
            continue;
        }
        Node *enters = (*item)->args.count ? matches(m, value, *item) : unmatched;
        if (ir_is(enters, false) || m->l->report.stopped) continue;
        merge(m, enters, before, (*item)->scalars);
        m->path = ir_or(g, m->path, ir_and(g, path, enters));
    }
    land(m, &breaks, tree->offset);
    if (!m->continues || !m->continues->count) m->path = path;
    m->breaks = outer_breaks;
}

static void run_statement(Machine *m, const CTree *tree) {
    switch (tree->kind) {
    case C_DECLARE:
        put_nodes(m->scalars + tree->offset, constants(m, tree->shape, NULL), tree->shape->size);
        if (tree->args.count)
            put_nodes(m->scalars + tree->offset, evaluate(m, tree->args.at[0]), tree->shape->size);
        break;
    case C_RETURN:
        PUSH(m->g->arena, m->returns,
             (Exit){tree->args.count ? evaluate(m, tree->args.at[0]) : NULL, m->path});
        m->gone = true;
        break;
    case C_LOOP: run_loop(m, tree); break;
    case C_SWITCH: run_switch(m, tree); break;
    case C_BREAK: leave(m, tree, m->breaks); break;
    case C_CONTINUE: leave(m, tree, m->continues); break;
    default:
        EACH (inner, tree->args)
            if (!m->gone && !m->l->report.stopped) evaluate(m, *inner);
    }
}

static Node **evaluate_kind(Machine *m, const CTree *tree) {
    switch (tree->kind) {
    case C_CONSTANT:
    case C_VARIABLE:
    case C_MEMBER:
    case C_ELEMENT: return read_place(m, tree);
    case C_AGGREGATE: return aggregate(m, tree);
    case C_CONVERT: return converted(m, tree, scalar(m, tree->args.at[0]));
    case C_OPERATOR: {
        Node *a = scalar(m, tree->args.at[0]);
        return converted(
            m, tree,
            operate(m, tree->op, a, tree->args.count > 1 ? scalar(m, tree->args.at[1]) : a));
    }
    case C_ASSIGN: return assign(m, tree);
    case C_CHOICE: return choose(m, tree);
    case C_COMMA: evaluate(m, tree->args.at[0]); return evaluate(m, tree->args.at[1]);
    case C_MATH:
    case C_CALL: return call(m, tree);
    default: run_statement(m, tree); return m->scalars; // a statement's value is never read
    }
}

static Node **evaluate(Machine *m, const CTree *tree) {
    Lowering *l = m->l;
    l->work++;
    if (!within_limits(l, tree->at, NULL)) return constants(m, tree->shape, NULL);
    l->depth++;
    Node **value = evaluate_kind(m, tree);
    l->depth--;
    return value;
}

Node **c_evaluate(Lowering *l, const CFunction *function, Node *const *arguments) {
    Machine m = {l, l->g, NEW_ARRAY(l->arena, Node *, function->scalars),
                 .path = ir_bool(l->g, true)};
    const Shape *shape = function->result;
    int count = 0;
    EACH (parameter, function->parameters) count += (*parameter)->size;
    put_nodes(m.scalars, arguments, count);
    l->work += function->scalars / 4;
    evaluate(&m, function->body);
    if (!m.returns.count && shape->size && !l->report.stopped) {
        report_error(&l->report, function->at, "'%s' ends without returning a value",
                     function->name);
        l->report.stopped = true;
    }
    if (l->report.stopped) return NULL;

    // Where a path runs off the end, the result is zero, like any other that was never set.
    Node **result = m.gone && shape->size ? m.returns.at[--m.returns.count].scalars
                                          : constants(&m, shape, NULL);
    for (; m.returns.count; m.returns.count--)
        select_into(l->g, LAST(m.returns).taken, LAST(m.returns).scalars, result, shape->size);
    for (int i = 0; i < shape->size; i++)
        if (!within_limits(l, function->at, result[i])) return NULL;
    return result;
}
