// What the loops of every CPU variant are made of: lanes, indices, prefetches and alignment.
#include "emit/cpu/cpu.h"

#include "ir/linear.h"

Scope *cpu_lanes(const Scope *outer, const Dim *dim, int width, const char *count, DimSet states) {
    Scope *scope = scope_new(outer->printer, outer);
    scope->lanes =
        width == 1
            ? (Lanes){0}
            : (Lanes){.dim = dim, .width = width, .count = count, .varying = dim_bit(dim) | states};
    scope->lanes.streams = outer->lanes.streams;
    return scope;
}

Node *cpu_lanes_in_use(Scope *scope) {
    Graph *g = scope->printer->graph;
    Node *mask = ir_variable(g, TYPE_BOOL, NULL, dim_bit(scope->lanes.dim));
    const char *first =
        helper_vector(scope->printer->helpers, "first", TYPE_BOOL, scope->lanes.width);
    scope_bind_vector(scope, mask, text_format(g->arena, "%s(%s)", first, scope->lanes.count));
    return mask;
}

void cpu_fill_assignment(Holes *holes, const char *hole, const Scope *outer, Nodes variables,
                         Nodes values) {
    Scope *scope = scope_new(outer->printer, outer);
    print_effects(scope, variables, values, (Stores){0});
    holes_set(holes, hole, scope_take(scope));
}

static void declare_index(Scope *scope, const Dim *dim, Node *value) {
    const char *text = print_bare(scope, value);
    scope_line(scope, "const int64_t %s = %s;", index_name(scope->printer->graph->arena, dim),
               text);
}

void cpu_declare_indices(Scope *scope, Loops loops, const char *flat) {
    Graph *g = scope->printer->graph;
    Nodes indices = loops_split(g, loops, scope_variable(scope, TYPE_I64, flat));
    print_expect(scope, indices);
    for (int i = 0; i < loops.count; i++) {
        if (ir_is(loops.at[i].count, 1))
            scope_bind(scope, ir_index(g, loops.at[i].dim), "(int64_t)0");
        else
            declare_index(scope, loops.at[i].dim, indices.at[i]);
    }
}

Scope *cpu_window_runs(Holes *holes, Scope *outer, const Passes *passes) {
    Graph *g = outer->printer->graph;
    Loops around = passes->folded;
    Loop last = around.at[--around.count];
    holes_set(holes, "i", index_name(g->arena, last.dim));
    holes_flag(holes, "nested", around.count);
    holes_set(holes, "length", print_scalar(outer, last.count));
    holes_set(holes, "run_count", print_bare(outer, loops_count(g, around)));
    holes_set(holes, "count", print_bare(outer, loops_count(g, passes->folded)));
    Scope *run = scope_new(outer->printer, outer);
    cpu_declare_indices(run, around, "run");
    return run;
}

void cpu_prefetch(Scope *scope, const CpuVariant *cpu, Prefetches prefetches, const char *step) {
    Arena *arena = scope->lines.arena;
    bool is_outer = cpu->folds && cpu->folds->layout.is_outer;
    EACH (prefetch, prefetches) {
        Text when = {.arena = arena};
        if (step && prefetch->period > 1)
            text_item(&when, " && ", "%s %% %d == 0", step, prefetch->period);
        if (prefetch->for_writing && !ir_is(cpu->streams, false))
            text_item(&when, " && ", "!%s",
                      scope->lanes.streams ? scope->lanes.streams
                      : is_outer           ? "streams"
                                           : "is_large");
        const Node *place = prefetch->place;
        const char *name = text_format(arena, "prefetch%s%s", prefetch->for_writing ? "_write" : "",
                                       prefetch->is_far ? "_far" : "");
        const char *helper = helper_scalar(scope->printer->helpers, name, place->type);
        const char *at = print_offset(scope, place, prefetch->ahead);
        scope_line(scope, "%s%s(%s, %s);",
                   when.length ? text_format(arena, "if (%s) ", when.bytes) : "", helper,
                   print_pointer(scope->printer, place->tensor), at);
    }
}

// The address that the load has at position 0 of the lanes' dim, as an integer.
static const char *row_address(Scope *scope, Node *load, const Dim *lane) {
    Graph *g = scope->printer->graph;
    const char *offset = print_offset(scope, linear_origin(g, load, lane), ix(g, 0));
    return text_format(g->arena, "%s(%s, %s)",
                       helper_scalar(scope->printer->helpers, "address", load->type),
                       print_pointer(scope->printer, load->tensor), offset);
}

void cpu_alignment_holes(Holes *holes, Scope *scope, Node *place, const Dim *lane) {
    holes_set(holes, "output", row_address(scope, place, lane));
    holes_set(holes, "to_alignment",
              helper_scalar(scope->printer->helpers, "to_alignment", place->type));
}

const char *cpu_no_aliasing(Scope *scope, AliasingLoads aliasing, const Dim *lane, int lag) {
    Text terms = {.arena = scope->lines.arena};
    const char *helper = aliasing.loads.count
                             ? helper_scalar(scope->printer->helpers, "avoids_aliasing", TYPE_I64)
                             : NULL;
    EACH (load, aliasing.loads) {
        const char *output = row_address(scope, aliasing.store, lane);
        const char *term =
            text_format(terms.arena, "%s(%s, %s, %d)", helper, output,
                        row_address(scope, *load, lane), lag * type_size(aliasing.store->type));
        if (aliasing.are_apart && !ir_is(aliasing.are_apart, false))
            term =
                text_format(terms.arena, "(%s || %s)", print_bare(scope, aliasing.are_apart), term);
        text_addf(&terms, " && %s", term);
    }
    return text_string(&terms);
}

void cpu_transpose_in(Scope *scope, const Transpose *t, const char *first, const char *columns,
                      const char *ahead) {
    Printer *printer = scope->printer;
    Arena *arena = scope->lines.arena;
    const char *buffer = print_pointer(printer, t->buffer);
    const char *offset = print_offset(scope, t->place, ix(printer->graph, 0));
    const char *pitch = print_scalar(scope, t->pitch), *rows = print_bare(scope, t->rows);
    if (first) buffer = text_format(arena, "%s + %s * %s", buffer, first, pitch);
    if (t->is_reversed) {
        buffer = text_format(arena, "%s + (%s - 1) * %s", buffer, columns, pitch);
        offset = text_format(arena, "%s - (%s - 1)", offset, columns);
        pitch = text_concat(arena, "-", pitch);
        ahead = text_concat(arena, "-", ahead);
    }
    scope_line(scope, "%s(%s, %s, &%s[%s], %s, %s, %s, %s);",
               helper_vector(printer->helpers, "to_lanes_of", t->place->type, t->lanes), buffer,
               pitch, print_pointer(printer, t->place->tensor), offset,
               print_bare(scope, t->stride), rows, columns, ahead);
}

const char *cpu_pass_title(Printer *printer, const Pass *pass) {
    Arena *arena = printer->graph->arena;
    Text folds = {.arena = arena}, stores = {.arena = arena};
    EACH (total, pass->total)
        if (!text_has_word(text_string(&folds), ir_label(*total)))
            text_item(&folds, ", ", "%s", ir_label(*total));
    EACH (store, pass->stores) {
        const Tensor *tensor = store->place->tensor;
        text_item(&stores, ", ", "%s",
                  tensor->kind == TENSOR_BUFFER ? print_pointer(printer, tensor) : tensor->name);
    }
    if (!folds.length) return text_format(arena, "Write %s.", text_string(&stores));
    return text_format(arena, "Fold %s%s%s.", folds.bytes,
                       stores.length ? ", keeping values in " : "", text_string(&stores));
}
