#include "ir/dump.h"

#include "ir/fold.h"
#include "ir/stage.h"
#include "util/text.h"

#include <inttypes.h>

enum { INLINE_DEPTH = 4 }; // of a position that is written where it is used

typedef struct {
    const Kernel *kernel;
    Arena *arena;
    Text text;
    const Stage *stage;
    NodeMap names; // of the stage's operations
} Dump;

static const char *operation(const Dump *d, const Node *node);

static bool is_written_inline(const Node *node) {
    if (node->op == OP_LOAD || node->op == OP_TAP || node->op == OP_FOLD) return false;
    return !node->count || ((node->exact || node->op == OP_BOUND) && node->depth <= INLINE_DEPTH);
}

static const char *operand(const Dump *d, const Node *node) {
    const char *name = map_get(&d->names, node);
    return name ? name : operation(d, node);
}

static const char *operands(const Dump *d, const Node *node, int count) {
    Text list = {.arena = d->arena};
    for (int i = 0; i < count; i++) text_item(&list, ", ", "%s", operand(d, node->args[i]));
    return text_string(&list);
}

static const char *stage_name(const Dump *d, const Stage *stage) {
    return stage->value ? text_format(d->arena, "%s.%d", stage->name, stage->number) : stage->name;
}

static const char *dim_names(const Dump *d, DimSet dims) {
    Text list = {.arena = d->arena};
    EACH (dim, d->kernel->dims)
        if (dims & dim_bit(*dim)) text_item(&list, ", ", "%s", (*dim)->name);
    return text_string(&list);
}

static const char *fold_text(const Dump *d, const Node *node) {
    Text windows = {.arena = d->arena};
    for (int w = 0; w < d->kernel->windows.count; w++) {
        const Window *window = &d->kernel->windows.at[w];
        if (!(node->fold->windows >> w & 1)) continue;
        text_item(&windows, ", ", "%s", window->at->name);
        if (ir_is_const(window->count)) text_addf(&windows, " x %s", operand(d, window->count));
    }
    EACH (dim, node->fold->range) text_item(&windows, ", ", "%s", (*dim)->name);
    int values = node->count - node->fold->has_condition;
    if (values < node->count) text_addf(&windows, " if %s", operand(d, node->args[values]));
    return text_format(d->arena, "%s(%s%s%s %s)%s", node->fold->name, operands(d, node, values),
                       values ? " " : "", scan_word(node->fold->scan), text_string(&windows),
                       node->slot ? text_format(d->arena, ".%d", node->slot) : "");
}

static const char *operation(const Dump *d, const Node *node) {
    Arena *arena = d->arena;
    const OpInfo *info = op_info(node->op);
    switch (node->op) {
    case OP_CONST:
        if (type_is_float(node->type)) return text_format(arena, "%.9g", node->value.f);
        return node->type == TYPE_U64 ? text_format(arena, "%" PRIu64, node->value.u)
                                      : text_format(arena, "%" PRId64, node->value.i);
    case OP_PARAM: return node->param->name;
    case OP_SIZE: return text_format(arena, "size(%s)", node->dim->name);
    case OP_INDEX: return node->dim->name;
    case OP_VARIABLE: return ir_label(node);
    case OP_LOAD:
        return text_format(arena, "%s[%s]", node->tensor->name, operands(d, node, node->count));
    case OP_TAP:
        return text_format(arena, "%s[%s]", stage_name(d, stage_read_by(d->stage, node)),
                           operands(d, node, node->count));
    case OP_BOUND:
        return text_format(arena, "%s(%s)", boundary_name(node->mode), operands(d, node, 1));
    case OP_FOLD: return fold_text(d, node);
    default: break;
    }
    if (!info->symbol || node->count != 2)
        return text_format(arena, "%s(%s)", info->name, operands(d, node, node->count));
    const Node *a = node->args[0], *b = node->args[1];
    if (node->exact && node->op == OP_ADD && ir_is_const(b) && b->value.i < 0)
        return text_format(arena, "%s - %" PRId64, operand(d, a), -b->value.i);
    const char *sides[2];
    for (int i = 0; i < 2; i++) {
        bool is_nested = node->args[i]->exact && is_written_inline(node->args[i]);
        sides[i] = text_format(arena, is_nested ? "(%s)" : "%s", operand(d, node->args[i]));
    }
    return text_format(arena, "%s %s %s", sides[0], info->symbol, sides[1]);
}

static void dump_edge(Dump *d, const Edge *edge) {
    Text reach = {.arena = d->arena};
    EACH (dim, d->kernel->dims) {
        Footprint along = edge->along[(*dim)->id];
        if (!(edge->producer->value->dims & dim_bit(*dim))) continue;
        text_item(&reach, ", ", "%s", (*dim)->name);
        if (!along.stride) {
            text_add(&reach, " anywhere");
            continue;
        }
        if (!ir_is(along.stride, 1)) text_addf(&reach, " * %s", operand(d, along.stride));
        if (!ir_is(along.low, 0) || !ir_is(along.high, 0))
            text_addf(&reach, " + [%s, %s]", operand(d, along.low), operand(d, along.high));
    }
    text_addf(&d->text, "    reads %s at %s\n", stage_name(d, edge->producer), text_string(&reach));
}

static void dump_stage(Dump *d, const Stage *stage) {
    Graph *g = d->kernel->graph;
    Nodes all = ir_reach(g, stage->roots);
    DimSet domain = stage->value ? stage->value->dims : 0;
    EACH (output, d->kernel->outputs)
        if (!stage->value) domain |= dims_set(output->tensor->dims);
    d->stage = stage;
    d->names = (NodeMap){.arena = d->arena};
    text_addf(&d->text, "  %s: %s on [%s]\n", stage_name(d, stage),
              ir_count(g, stage->roots, OP_FOLD) ? "fold" : "map", dim_names(d, domain));
    EACH (edge, stage->reads) dump_edge(d, edge);
    EACH (node, all) {
        if (is_written_inline(*node)) continue;
        const char *name = text_format(d->arena, "%%%d", d->names.count + 1);
        text_addf(&d->text, "    %s: %s = %s\n", name, type_name((*node)->type),
                  operation(d, *node));
        map_put(&d->names, *node, name);
    }
    if (stage->value) text_addf(&d->text, "    value = %s\n", operand(d, stage->value));
}

const char *kernel_dump(const Kernel *kernel) {
    Dump d = {kernel, kernel->graph->arena, .text.arena = kernel->graph->arena};
    Stages stages = stages_of(kernel, kernel_roots(kernel));
    EACH (stage, stages) dump_stage(&d, *stage);
    EACH (output, kernel->outputs) {
        text_addf(&d.text, "    %s = %s", output->tensor->name, operand(&d, output->value));
        if (!ir_is(output->written, true))
            text_addf(&d.text, " if %s", operand(&d, output->written));
        text_add(&d.text, "\n");
    }
    return text_string(&d.text);
}
