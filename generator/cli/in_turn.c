#include "cli/in_turn.h"

#include "ir/rewrite.h"

static bool is_exact(Graph *g, Nodes roots) {
    Nodes all = ir_reach_stages(g, roots);
    EACH (each, all) {
        const Node *node = *each;
        if (op_is_approximate(node->op)) return false;
        if (node->op != OP_FOLD) continue;
        FoldKind kind = node->fold->kind;
        bool rounds = kind == FOLD_SUM || kind == FOLD_PROD || kind == FOLD_COMPOUND;
        if (kind == FOLD_USER || (rounds && type_is_float(node->type))) return false;
    }
    return true;
}

bool in_turn_is_exact(const Kernel *kernel) {
    if (!kernel->program) return false;
    Kernels callees = program_callees(kernel->graph->arena, kernel->program);
    EACH (callee, callees)
        if (!is_exact((*callee)->graph, kernel_roots(*callee))) return false;
    return true;
}

bool in_turn_open(const Runner *fused, const Source *source, Runner *runner) {
    Options *options = NEW(fused->options->arena, *(Options *)fused->options);
    options->overrides = (Settings){0};
    PUSH(options->arena, options->overrides,
         (Setting){.key = schedule_key_name(KEY_FUSED_STEPS), .value = "0"});
    return runner_open(options, source, fused->kernel, runner);
}
