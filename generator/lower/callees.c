#include "lower/callees.h"

#include "ir/fold.h"
#include "ir/window.h"
#include "lower/interior.h"
#include "lower/lower.h"
#include "lower/nests.h"
#include "lower/specialise.h"

// `name` starts with a digit, so the result is no name that a spec can have.
static const char *name_in(const Kernel *program, const char *name) {
    return text_format(program->graph->arena, "%s_in_%s", name, program->name);
}

static bool has_name(const Kernel *kernel, const char *name) {
    bool found = false;
    EACH (each, kernel->arguments)
        found |= text_equal(name, each->param ? each->param->name : each->tensor->name);
    EACH (table, kernel->tables) found |= text_equal(name, (*table)->name);
    EACH (dim, kernel->dims) found |= text_equal(name, (*dim)->name);
    return found;
}

const char *callee_unused_name(const Kernel *callee, const char *name) {
    const char *unused = name;
    for (int number = 2; has_name(callee, unused); number++)
        unused = text_format(callee->graph->arena, "%s%d", name, number);
    return unused;
}

Kernel *callee_new(const Kernel *program, const char *name, const char *title) {
    Arena *arena = program->graph->arena;
    return NEW(arena, (Kernel){NEW(arena, (Graph){.arena = arena}), name_in(program, name),
                               program->at, .title = title, .is_fused = true});
}

Dim *callee_add_dim(Kernel *callee, const char *name, const Node *size) {
    Graph *g = callee->graph;
    Dim *dim = NEW(g->arena,
                   (Dim){callee_unused_name(callee, name), callee->dims.count, .kind = DIM_FIXED});
    if (size && ir_is_const(size)) {
        dim->size = ix(g, size->value.i);
    } else {
        dim->kind = DIM_FREE;
        dim->passed = dim->size = ir_make(g, (Node){.op = OP_SIZE, .type = TYPE_I64, .dim = dim});
    }
    PUSH(g->arena, callee->dims, dim);
    return dim;
}

Tensor *callee_add_tensor(Kernel *callee, const char *name, TensorKind kind, Type type, Dims dims) {
    Arena *arena = callee->graph->arena;
    Tensor *tensor =
        NEW(arena, (Tensor){callee_unused_name(callee, name), kind, type, .dims = dims});
    PUSH(arena, callee->arguments, (Argument){.tensor = tensor});
    return tensor;
}

Param *callee_add_param(Kernel *callee, const char *name, Type type) {
    Graph *g = callee->graph;
    Param *param = NEW(g->arena, (Param){callee_unused_name(callee, name), .type = type});
    param->passed = ir_make(g, (Node){.op = OP_PARAM, .type = type, .param = param});
    PUSH(g->arena, callee->arguments, (Argument){.param = param});
    return param;
}

// It moves whole elements, as a caller's tensor need be aligned for no more.
Action callees_copy(const Kernel *program, const Variable *to, const Variable *from) {
    Arena *arena = program->graph->arena;
    Type type = type_integer(type_size(to->type), false);
    const char *name =
        text_format(arena, "%d_bit_%s", 8 * type_size(type), from ? "copy" : "zeros");
    Kernel *k = callee_new(program, name, from ? "a copy" : "zeros");
    Dims dims = {0};
    PUSH(arena, dims, callee_add_dim(k, "n", NULL));
    Node *value = from ? tensor_here(k->graph, callee_add_tensor(k, "from", TENSOR_IN, type, dims))
                       : ir_number(k->graph, type, 0);
    PUSH(arena, k->outputs,
         (Output){callee_add_tensor(k, "to", TENSOR_OUT, type, dims), value,
                  ir_bool(k->graph, true)});
    Action call = action_call(arena, k);
    call.sizes[0] = to->elements;
    call.actuals[0].read = from;
    call.actuals[k->arguments.count - 1].written = to;
    return call;
}

// The call's value for an argument, if that is a constant which shapes a window; else null. Such a
// window is fixed, and so can be unrolled and fused.
static const Node *window_constant(const Action *call, int argument) {
    const Kernel *callee = call->callee;
    const Node *value = call->actuals[argument].value;
    if (!value || !ir_is_const(value)) return NULL;
    EACH (window, callee->windows) {
        Nodes all = ir_reach(callee->graph, NODES(window->start, window->count, window->step));
        if (window->stride && nodes_find(all, callee->arguments.at[argument].param->passed) >= 0)
            return value;
    }
    return NULL;
}

// A pure kernel in the making.
typedef struct {
    const Kernel *given;
    Kernel *kernel;
    const Tensor **inputs; // by the given kernel's argument: what stands for it where it is read
} Purifier;

static const Tensor *add_formal(Purifier *p, const Tensor *like, TensorKind kind) {
    Arena *arena = p->given->graph->arena;
    Tensor *tensor = arena_copy(arena, like, sizeof *like);
    tensor->kind = kind;
    tensor->strided = false;
    tensor->old = NULL;
    PUSH(arena, p->kernel->arguments, (Argument){.tensor = tensor});
    return tensor;
}

static void add_inputs(Purifier *p, const Action *call) {
    Arena *arena = p->given->graph->arena;
    for (int i = 0; i < p->given->arguments.count; i++) {
        Argument formal = p->given->arguments.at[i];
        if (formal.param) {
            PUSH(arena, p->kernel->arguments, formal);
        } else if (call->actuals[i].read) {
            Tensor like = *formal.tensor;
            if (like.kind == TENSOR_OUT)
                like.name = callee_unused_name(p->given, text_concat(arena, like.name, "_was"));
            p->inputs[i] = add_formal(p, &like, TENSOR_IN);
        }
    }
}

static Node *read_input(Rewriter *rewriter, Node *node) {
    const Purifier *p = rewriter->context;
    if (node->op != OP_LOAD || node->tensor->kind == TENSOR_TABLE) return NULL;
    return ir_load(rewriter->graph, p->inputs[argument_number(p->given, node->tensor)],
                   rewrite_all(rewriter, ir_args(node)).at);
}

// Products are fused while all outputs are there, so that the others keep their bits.
static void add_outputs(Purifier *p, const Action *call) {
    Graph *g = p->given->graph;
    Rewriter rewriter = rewriter_new(g, read_input, p);
    rewriter.enters_stages = true;
    const Kernel *fused = fuse_products(link_stages(p->given));
    p->kernel->folds = fused->folds;
    for (int i = 0; i < p->given->arguments.count; i++) {
        const Node *value = window_constant(call, i);
        if (value)
            map_put(&rewriter.done, p->given->arguments.at[i].param->passed,
                    ir_constant(g, value->type, value->value));
    }
    EACH (output, fused->outputs) {
        int i = argument_number(p->given, output->tensor);
        if (!call->actuals[i].written) continue;
        Node *value = rewrite(&rewriter, output->value);
        Node *kept = p->inputs[i] ? tensor_here(g, p->inputs[i]) : ir_number(g, value->type, 0);
        const Tensor *tensor = add_formal(p, output->tensor, TENSOR_OUT);
        value = ir_select(g, interior_tighten(g, rewrite(&rewriter, output->written)), value, kept);
        PUSH(g->arena, p->kernel->outputs, (Output){tensor, value, ir_bool(g, true)});
    }
    EACH (window, p->given->windows)
        PUSH(g->arena, p->kernel->windows, window_rewrite(&rewriter, *window));
}

// A window's hidden dim has its count for a size.
static const Kernel *with_taps_sized(const Kernel *kernel) {
    for (int w = 0; w < kernel->windows.count; w++) {
        const Window *window = &kernel->windows.at[w];
        if (window->tap->kind == DIM_HIDDEN && ir_is_const(window->count) &&
            window->tap->size != window->count)
            kernel = specialise_dim(kernel, window->tap, window->count);
    }
    return kernel;
}

// Once some of its outputs are dropped, a kernel may need none.
static bool needs_scratch(const Kernel *kernel) {
    Nodes all = ir_reach_stages(kernel->graph, kernel_roots(kernel));
    EACH (node, all)
        if ((*node)->op == OP_RANK ||
            ((*node)->op == OP_FOLD && (is_ranged_fold(*node) || fold_needs_scan((*node)->fold))))
            return true;
    EACH (output, kernel->outputs)
        if (output_needs_stored_folds(kernel, output->tensor)) return true;
    return false;
}

static const Kernel *purify(const Kernel *program, const Action *call, int number) {
    const Kernel *given = call->callee;
    Arena *arena = given->graph->arena;
    Purifier p = {given, kernel_with_roots(given, (Nodes){0}),
                  .inputs = NEW_ARRAY(arena, const Tensor *, given->arguments.count)};
    Kernel *k = p.kernel;
    k->arguments.count = k->arguments.room = k->windows.count = k->windows.room = 0;
    k->name = name_in(program, text_format(arena, "%d_%s", number, given->name));
    k->is_fused = k->is_users = true;
    add_inputs(&p, call);
    add_outputs(&p, call);
    k->has_scratch &= k->outputs.count == given->outputs.count || needs_scratch(k);
    Text dropped = {.arena = arena};
    EACH (output, given->outputs)
        if (!call->actuals[argument_number(given, output->tensor)].written)
            text_item(&dropped, ", ", "%s", output->tensor->name);
    k->title = dropped.length ? text_format(arena, "%s, without %s", given->name, dropped.bytes)
                              : given->name;
    return with_taps_sized(k);
}

typedef struct {
    Action given;
    const Kernel *pure;
} Form;

typedef struct {
    const Kernel *program;
    LIST(Form) forms;
    int calls;
} Walk;

static bool are_alike(const Action *a, const Action *b) {
    if (!a->callee || a->callee != b->callee) return false;
    for (int i = 0; i < a->callee->arguments.count; i++)
        if (window_constant(a, i) != window_constant(b, i) ||
            !a->actuals[i].read != !b->actuals[i].read ||
            !a->actuals[i].written != !b->actuals[i].written)
            return false;
    return true;
}

// The call with the actuals that a pure kernel takes: its inputs and params, and then its outputs.
static Action call_of(Arena *arena, const Kernel *pure, const Action *given) {
    Action call = action_call(arena, pure);
    Actual *next = call.actuals;
    call.sizes = given->sizes;
    for (int i = 0; i < given->callee->arguments.count; i++)
        if (given->actuals[i].read || given->actuals[i].value)
            *next++ = (Actual){.read = given->actuals[i].read, .value = given->actuals[i].value};
    for (int i = 0; i < given->callee->arguments.count; i++)
        if (given->actuals[i].written) *next++ = (Actual){.written = given->actuals[i].written};
    return call;
}

static Action pure_call(Walk *walk, const Action *given) {
    Arena *arena = walk->program->graph->arena;
    EACH (form, walk->forms)
        if (are_alike(&form->given, given)) return call_of(arena, form->pure, given);
    PUSH(arena, walk->forms, (Form){*given, purify(walk->program, given, walk->calls)});
    return call_of(arena, LAST(walk->forms).pure, given);
}

static Actions purify_all(Walk *walk, Actions actions) {
    Actions pure = {0};
    EACH (each, actions) {
        Action action = *each;
        walk->calls += action.kind == ACTION_CALL;
        if (action.kind == ACTION_CALL) action = pure_call(walk, each);
        if (action.kind == ACTION_ZERO) action = callees_copy(walk->program, action.to, NULL);
        action.number = walk->calls;
        action.body = purify_all(walk, each->body);
        PUSH(walk->program->graph->arena, pure, action);
    }
    return pure;
}

Actions callees_purify(const Kernel *program, Actions actions) {
    return purify_all(&(Walk){.program = program}, actions);
}
