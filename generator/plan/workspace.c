// How much workspace a plan takes, and where its temporaries lie there.
#include "plan/workspace.h"

#include "ir/rewrite.h"
#include "plan/program.h"

enum { TEMPORARY_ALIGNMENT = 256 };

static Node *divide_safely(Rewriter *rewriter, Node *node) {
    if (!node->exact || (node->op != OP_DIV && node->op != OP_MOD) || ir_is_const(node->args[1]))
        return NULL;
    Nodes args = rewrite_all(rewriter, ir_args(node));
    return ir_binary(rewriter->graph, node->op, args.at[0], args.at[1]);
}

Node *for_any_sizes(Graph *g, Node *node) {
    return ir_rewrite(g, NODES(node), divide_safely, NULL).at[0];
}

// Adds one more choice, which is tried before those that `rest` is for.
static Node *most_of_choices(Graph *g, Node *when, int alignment, Node *own, Node *rest) {
    Node *by_sizes = ir_bool(g, true);
    bool is_certain = !alignment;
    Nodes terms = ir_conjuncts(g, when);
    EACH (term, terms) {
        if (ir_count(g, NODES(*term), OP_STRIDE))
            is_certain = false;
        else
            by_sizes = ir_and(g, by_sizes, *term);
    }
    return ir_select(g, by_sizes, is_certain ? own : ix_max(g, own, rest), rest);
}

static Node *most_of_variants(const Plan *plan, bool of_partials) {
    Graph *g = plan->kernel->graph;
    Node *most = ix(g, 0);
    for (int i = plan->variants.count - 1; i >= 0; i--) {
        const Variant *variant = &plan->variants.at[i];
        Node *own = of_partials ? variant->partials : variant->workspace;
        most = most_of_choices(g, variant->when, variant->alignment, own ? own : ix(g, 0), most);
    }
    return most;
}

Node *most_partials(const Plan *plan) {
    return most_of_variants(plan, true);
}

// A broadcast can make a temporary larger than any memory. It then asks for MAX_SIZE bytes.
static Node *bytes_of(Graph *g, const Tensor *tensor) {
    Node *bytes = ix(g, type_size(tensor->type));
    EACH (dim, tensor->dims) bytes = sizes_multiply(g, bytes, (*dim)->size);
    return bytes;
}

// Even an empty buffer takes room, so that its address is never made from a null pointer.
Node *workspace_after(Graph *g, Node *offset, Node *bytes) {
    Node *units = ix_plus(g, ix_div(g, bytes, ix(g, TEMPORARY_ALIGNMENT)), 1);
    Node *end = ix_add(g, offset, ix_times(g, units, TEMPORARY_ALIGNMENT));
    return ir_is_const(end) && end->value.i <= MAX_SIZE ? end : ix_min(g, end, ix(g, MAX_SIZE));
}

void place_temporaries(Graph *g, Sequence *sequence, Tensors temporaries) {
    Node *end = ix(g, 0);
    EACH (tensor, temporaries) {
        PUSH(g->arena, sequence->temporaries, (Temporary){*tensor, end});
        end = workspace_after(g, end, bytes_of(g, *tensor));
    }
    sequence->temporary_bytes = end;
}

Node *sequence_workspace(const Sequence *sequence) {
    Graph *g = sequence->nests.at->plan->kernel->graph;
    Node *most = NULL;
    EACH (nest, sequence->nests) {
        Node *own = most_of_variants(nest->plan, false);
        if (!ir_is(nest->runs, true))
            own = ir_select(g, nest->runs, for_any_sizes(g, own), ix(g, 0));
        most = most ? ix_max(g, most, own) : own;
    }
    return ix_add(g, sequence->temporary_bytes, most);
}

Node *plan_workspace(const Plan *plan) {
    if (plan->program) return plan->program->workspace;
    Node *most = NULL;
    for (int i = plan->sequences.count - 1; i >= 0; i--) {
        const Sequence *sequence = &plan->sequences.at[i];
        Node *own = sequence_workspace(sequence);
        most = most ? most_of_choices(plan->kernel->graph, sequence->when, sequence->alignment, own,
                                      most)
                    : own;
    }
    return most;
}

int temporaries_find(Tensors temporaries, const Tensor *tensor) {
    for (int i = 0; i < temporaries.count; i++)
        if (text_equal(temporaries.at[i]->name, tensor->name)) return i;
    return -1;
}

Tensors plans_temporaries(Plans plans) {
    Tensors all = {0};
    EACH (plan, plans)
        EACH (sequence, (*plan)->sequences)
            EACH (temporary, sequence->temporaries)
                if (temporaries_find(all, temporary->tensor) < 0)
                    PUSH((*plan)->kernel->graph->arena, all, temporary->tensor);
    return all;
}
