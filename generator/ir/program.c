#include "ir/program.h"

#include "ir/rewrite.h"

Variable *program_add_variable(Graph *g, Program *program, const char *name, Type type,
                               Nodes shape) {
    Variable *variable =
        NEW(g->arena, (Variable){name, program->variables.count, type, shape, NULL, ix(g, 1)});
    EACH (length, shape) variable->elements = sizes_multiply(g, variable->elements, *length);
    if (variable->elements->count) variable->elements->label = "elements";
    PUSH(g->arena, program->variables, variable);
    return variable;
}

Output output_of_calls(Graph *g, const Tensor *tensor) {
    return (Output){tensor, ir_number(g, tensor_element(tensor), 0), ir_bool(g, true)};
}

// A product that wraps is harmless, as such a tensor is refused for its size.
Nodes tensor_shape(Graph *g, const Tensor *tensor) {
    Nodes shape = {0};
    for (int axis = 0; axis < tensor_rank(tensor); axis++) {
        Node *length = NULL;
        Dims dims = tensor_axis_dims(tensor, axis);
        EACH (dim, dims)
            length = length ? ir_binary(g, OP_MUL, length, (*dim)->size) : (*dim)->size;
        PUSH(g->arena, shape, length);
    }
    return shape;
}

Action action_call(Arena *arena, const Kernel *callee) {
    return (Action){ACTION_CALL, callee, NEW_ARRAY(arena, Actual, callee->arguments.count),
                    .sizes = NEW_ARRAY(arena, Node *, MAX_DIMS)};
}

Action action_repeat(Node *count, Actions body) {
    return (Action){ACTION_REPEAT, .count = count, .body = body};
}

typedef struct {
    const Action *call;
    bool lacks_size;
} Import;

static Node *import_leaf(Rewriter *rewriter, Node *node) {
    Import *import = rewriter->context;
    const Action *call = import->call;
    if (node->op == OP_CONST) return ir_constant(rewriter->graph, node->type, node->value);
    if (node->op == OP_PARAM)
        return call->actuals[argument_number(call->callee, node->param)].value;
    if (node->op != OP_SIZE) return NULL;
    if (node->dim->formula) return rewrite(rewriter, node->dim->formula);
    import->lacks_size |= !call->sizes[node->dim->id];
    return import->lacks_size ? ix(rewriter->graph, 1) : call->sizes[node->dim->id];
}

Node *action_value(Graph *g, const Action *call, Node *node) {
    Import import = {call, false};
    Node *value = ir_rewrite(g, NODES(node), import_leaf, &import).at[0];
    return import.lacks_size ? NULL : value;
}

static void add_callees(Arena *arena, Actions actions, Kernels *callees) {
    EACH (action, actions) {
        bool is_new = action->callee;
        EACH (known, *callees) is_new &= *known != action->callee;
        if (is_new) PUSH(arena, *callees, (Kernel *)action->callee);
        add_callees(arena, action->body, callees);
    }
}

Kernels program_callees(Arena *arena, const Program *program) {
    Kernels callees = {0};
    add_callees(arena, program->actions, &callees);
    return callees;
}

int actions_count(Actions actions) {
    int count = actions.count;
    EACH (action, actions) count += actions_count(action->body);
    return count;
}

bool reads_float_param(Graph *g, Node *node) {
    Nodes all = ir_reach(g, NODES(node));
    EACH (part, all)
        if ((*part)->op == OP_PARAM && type_is_float((*part)->type)) return true;
    return false;
}
