// The totals of a sweep's folded outputs, for cpu/sweep.c.in.
#include "emit/cpu/cpu.h"

static bool rounds(const Partials *p) {
    return type_is_float(p->total->type) && !partials_may_repeat(p);
}

// Each lane goes on with the elements that it would have had without the edge, so the bits do not
// depend on where a row is aligned.
void cpu_rotate_totals(Scope *edge, Stores stores) {
    Nodes done = {0};
    EACH (store, stores) {
        const Partials *p = store->place->tensor->partials;
        if (!p || !rounds(p) || nodes_find(done, p->total) >= 0) continue;
        PUSH(edge->lines.arena, done, p->total);
        const char *total = print_vector(edge, p->total);
        scope_line(
            edge, "%s = %s(%s, n);", total,
            helper_vector(edge->printer->helpers, "rotate", p->total->type, edge->lanes.width),
            total);
    }
}

static Node *like_total(Graph *g, const Partials *p, const char *label) {
    return ir_variable(g, p->total->type, label, p->total->dims);
}

// Sets the hole to lines that join each lane of the totals with the one `gap` away.
static void fill_join(Holes *holes, const Scope *lanes, Outputs folded) {
    Graph *g = lanes->printer->graph;
    Scope *join = scope_new(lanes->printer, lanes);
    for (int i = 0; lanes->lanes.dim && i < folded.count; i++) {
        const Partials *p = folded.at[i].tensor->partials;
        Node *other = like_total(g, p, NULL);
        const char *swap =
            helper_vector(join->printer->helpers, "swap", other->type, lanes->lanes.width);
        scope_bind_vector(join, other,
                          text_format(g->arena, "%s(%s, gap)", swap, print_vector(join, p->total)));
        print_effects(join, NODES(p->total), NODES(ir_binary(g, p->op, p->total, other)),
                      (Stores){0});
    }
    holes_set(holes, "join_lanes", scope_take(join));
}

static void fill_pieces(Holes *holes, Scope *lanes, Outputs folded) {
    Graph *g = lanes->printer->graph;
    Scope *aside = scope_new(lanes->printer, lanes), *back = scope_new(lanes->printer, lanes);
    EACH (output, folded) {
        const Partials *p = output->tensor->partials;
        Node *earlier = like_total(g, p, "earlier");
        print_declare(lanes, NODES(earlier), NODES(p->identity));
        print_effects(aside, NODES(earlier, p->total),
                      NODES(ir_binary(g, p->op, earlier, p->total), p->identity), (Stores){0});
        print_effects(back, NODES(p->total), NODES(earlier), (Stores){0});
    }
    holes_set(holes, "set_aside", scope_take(aside));
    holes_set(holes, "take_back", scope_take(back));
}

void cpu_fill_totals(Function f, const RowLoop *outputs) {
    Graph *g = f.task->printer->graph;
    Scope *lanes = cpu_lanes(f.task, outputs->column, outputs->lanes, NULL, 0);
    Scope *result = scope_new(f.task->printer, f.task);
    Outputs folded = {0};
    EACH (output, f.variant->lowered->outputs) {
        const Partials *p = output->tensor->partials;
        if (!p) continue;
        PUSH(g->arena, folded, *output);
        print_declare(lanes, NODES(p->total), NODES(p->identity));
        const char *name = (lanes->lanes.dim ? print_vector : print_bare)(lanes, p->total);
        (lanes->lanes.dim ? scope_bind_vector : scope_bind)(f.task, p->total, name);
        scope_line(result, "%s[part] = %s%s;", print_pointer(result->printer, p->tensor), name,
                   lanes->lanes.dim ? "[0]" : "");
    }
    holes_set(f.holes, "take_back", "");
    if (outputs->piece) fill_pieces(f.holes, lanes, folded);
    fill_join(f.holes, lanes, folded);
    holes_number(f.holes, "total_lanes", outputs->lanes);
    holes_set(f.holes, "totals", scope_take(lanes));
    holes_set(f.holes, "store_totals", scope_take(result));
}
