#include "cli/dump.h"

#include "ir/dump.h"
#include "ir/verify.h"
#include "plan/program.h"

// Adds the graph after each pass that led to this kernel. Returns the last of them.
static const char *add_history(Text *text, const Kernel *kernel, Diag *diag) {
    const char *before = kernel->before ? add_history(text, kernel->before, diag) : "";
    const char *pass = kernel->pass ? kernel->pass : "the front end";
    const char *fault = kernel_verify(kernel), *graph = kernel_dump(kernel);
    if (fault) diag_error(diag, kernel->at, "internal error after %s: %s", pass, fault);
    if (text_equal(graph, before))
        text_addf(text, "after %s: the same\n", pass);
    else
        text_addf(text, "after %s:\n%s", pass, graph);
    return graph;
}

void dump_plan(const Plan *plan, Diag *diag) {
    Arena *arena = plan->kernel->graph->arena;
    Strings histories = {0};
    Plans callees = plan_callees(plan);
    EACH (callee, callees)
        if ((*callee)->kernel->is_users) {
            printf("\nIts callee %s:\n", (*callee)->kernel->title);
            dump_plan(*callee, diag);
        }
    if (plan->program) return;
    EACH (variant, plan->variants) {
        Text text = {.arena = arena};
        add_history(&text, variant->lowered, diag);
        PUSH(arena, histories, text.bytes);
    }
    // Variants that were lowered alike are shown together.
    for (int first = 0; first < histories.count; first++) {
        const char *history = histories.at[first];
        Text numbers = {.arena = arena};
        for (int i = first; history && i < histories.count; i++) {
            if (!histories.at[i] || !text_equal(histories.at[i], history)) continue;
            text_item(&numbers, ", ", "%d", i + 1);
            histories.at[i] = NULL;
        }
        if (history)
            printf("\nThe stage graph of variant%s %s\n%s",
                   strchr(text_string(&numbers), ',') ? "s" : "", text_string(&numbers), history);
    }
}
