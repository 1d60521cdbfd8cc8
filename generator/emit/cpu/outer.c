// Fills cpu/outer.c.in: reductions whose lanes are neighbouring outputs.
#include "emit/cpu/cpu.h"

#define FILES "cpu/outer.c.in cpu/cpu.c.in"

// gcc may split an array of up to so many elements into variables, and then cannot see that the
// loops which read them run no further than those which set them. So it is cleared first.
enum { SCALARISED_ARRAY = 16 };

// A tile, as it is being written. What each output carries from one step to the next lives in
// arrays, of a vector for each `v`.
typedef struct {
    Function f;
    const CpuFolds *folds;
    const Dim *lane;
    Scope *tile;  // where the arrays are bound
    Scope *group; // and where the totals of one output are, if it has several columns
} TileText;

static Scope *vector_scope(const TileText *t, const Scope *outer, bool is_whole) {
    return cpu_lanes(outer, t->lane, t->folds->lanes, is_whole ? NULL : "n", STATE_DIMS);
}

static const char *type_of(const TileText *t, Type type) {
    return t->folds->lanes > 1
               ? helper_vector(t->tile->printer->helpers, "type", type, t->folds->lanes)
               : print_type(type);
}

static void bind(const TileText *t, Scope *scope, Node *node, const char *text) {
    (t->folds->lanes > 1 ? scope_bind_vector : scope_bind)(scope, node, text);
}

static Strings declare_arrays(const TileText *t, Nodes nodes) {
    Arena *arena = t->tile->lines.arena;
    Strings names = {0};
    EACH (node, nodes) {
        PUSH(arena, names, print_name(t->tile->printer, ir_label(*node)));
        holes_setf(holes_item(t->f.holes, "arrays"), "array", "%s %s", type_of(t, (*node)->type),
                   LAST(names));
        bind(t, t->tile, *node, text_format(arena, "%s[v]", LAST(names)));
    }
    return names;
}

static void fill_assignment(const TileText *t, Holes *holes, const char *hole, Nodes variables,
                            Nodes values) {
    cpu_fill_assignment(holes, hole, vector_scope(t, t->tile, false), variables, values);
}

// Values that the earlier passes decide are computed once, and then read like totals.
static void fill_derived(const TileText *t, Holes *holes, Nodes derived) {
    Graph *g = t->tile->printer->graph;
    Nodes variables = {0};
    EACH (node, derived)
        PUSH(g->arena, variables, ir_variable(g, (*node)->type, ir_label(*node), (*node)->dims));
    Strings names = declare_arrays(t, variables);
    fill_assignment(t, holes, "derive", variables, derived);
    for (int i = 0; i < names.count; i++)
        bind(t, t->tile, derived.at[i], text_format(g->arena, "%s[v]", names.at[i]));
}

// The states are in registers for a group of steps.
static void fill_group(const TileText *t, Holes *holes, const Scope *run, int number,
                       bool is_whole) {
    Graph *g = run->printer->graph;
    const Pass *pass = &t->folds->passes.passes.at[number];
    Scope *group = vector_scope(t, run, is_whole);
    Nodes copies = {0};
    EACH (state, pass->state)
        PUSH(g->arena, copies, ir_variable(g, (*state)->type, (*state)->label, (*state)->dims));
    print_declare(group, copies, pass->state);
    print_hoist(group, pass_roots(g, pass),
                dim_bit(LAST(t->folds->passes.folded).dim) | STATE_DIMS);
    holes_set(holes, "load_states", scope_take(group));
    Scope *step = scope_new(run->printer, group);
    if (t->folds->plans[number].may_stream) step->lanes.streams = "streams";
    cpu_prefetch(step, t->f.variant->cpu, t->folds->plans[number].prefetches, NULL);
    print_effects(step, copies, ir_substitute(g, pass->step, pass->state, copies), pass->stores);
    holes_set(holes, "step", scope_take(step));
    // The last step of interleaved rows may leave out lanes that are in use.
    for (int i = 0; t->folds->interleaving && !is_whole && i < copies.count; i++)
        copies.at[i] = ir_select(g, cpu_lanes_in_use(group), copies.at[i], pass->state.at[i]);
    print_effects(group, pass->state, copies, (Stores){0});
    holes_set(holes, "save_states", scope_take(group));
}

static void fill_parts(const TileText *t, Holes *holes, const Pass *pass, Strings totals) {
    Arena *arena = t->tile->lines.arena;
    for (int i = 0; i < totals.count; i++) {
        holes_set(holes_item(holes, "published"), "total", totals.at[i]);
        holes_setf(holes_item(t->f.holes, "shared"), "member", "%s %s[%d]",
                   type_of(t, pass->total.at[i]->type), totals.at[i], t->folds->most_parts);
        bind(t, t->tile, pass->other_total.at[i],
             text_format(arena, "shared->%s[part * vectors + v]", totals.at[i]));
    }
    fill_assignment(t, holes, "gather", pass->total, pass->total_join);
}

// The subscripts of one column in an array of vectors.
static void fill_column(Holes *holes, const char *column, int lanes) {
    if (lanes == 1)
        holes_setf(holes, column, "[%s]", column);
    else
        holes_setf(holes, column, "[%s / %d][%s %% %d]", column, lanes, column, lanes);
}

static void fill_interleaved(const TileText *t, Holes *holes, const Pass *pass, Strings totals) {
    Arena *arena = t->tile->lines.arena;
    Scope *scope = scope_new(t->tile->printer, t->tile);
    int lanes = t->folds->lanes;
    fill_column(holes, "own", lanes);
    fill_column(holes, "copy", lanes);
    for (int i = 0; i < totals.count; i++) {
        const char *own = text_format(arena, "%s%s", totals.at[i], holes_get(holes, "own"));
        holes_set(holes_item(holes, t->folds->group ? "grouped" : "interleaved"), "total",
                  totals.at[i]);
        scope_bind(scope, pass->total.at[i], own);
        scope_bind(t->group, pass->total.at[i], own);
        scope_bind(scope, pass->other_total.at[i],
                   text_format(arena, "%s%s", totals.at[i], holes_get(holes, "copy")));
    }
    print_effects(scope, pass->total, pass->total_join, (Stores){0});
    holes_set(holes, "join_copies", scope_take(scope));
    holes_flag(holes, "is_read_again", pass < &LAST(t->folds->passes.passes));
}

static void fill_pass(const TileText *t, int number) {
    Graph *g = t->tile->printer->graph;
    const Passes *passes = &t->folds->passes;
    const Pass *pass = &passes->passes.at[number];
    Vectors vectors = t->folds->plans[number].vectors;
    Holes *holes = holes_item(t->f.holes, "passes");
    holes_declare(holes, "published interleaved grouped whole tail");
    holes_set(holes, "title", cpu_pass_title(t->tile->printer, pass));
    holes_number(holes, "group_size", t->folds->plans[number].unroll);
    holes_flag(holes, "has_groups", t->folds->plans[number].unroll > 1);
    holes_flag(holes, "folds", pass->state.count);
    holes_flag(holes, "chunked", pass->state.count && !t->folds->one_part);

    Nodes invariant = nodes_concat(g, pass_roots(g, pass), pass->init);
    EACH (prefetch, t->folds->plans[number].prefetches) PUSH(g->arena, invariant, prefetch->ahead);
    EACH (loop, passes->folded) PUSH(g->arena, invariant, loop->count);
    print_hoist(t->tile, invariant, loops_dims(passes->folded) | dim_bit(t->lane) | STATE_DIMS);
    Scope *run = cpu_window_runs(holes, t->tile, passes);
    holes_set(holes, "hoisted", scope_take(t->tile));
    holes_set(holes, "run_lines", scope_take(run));
    fill_derived(t, holes, t->folds->plans[number].derived);
    declare_arrays(t, pass->state);
    Strings totals = declare_arrays(t, pass->total);
    if (t->folds->interleaving || t->folds->group) fill_interleaved(t, holes, pass, totals);
    fill_assignment(t, holes, "begin_part", pass->state, pass->init);
    if (vectors.has_whole) fill_group(t, holes_item(holes, "whole"), run, number, true);
    if (vectors.has_tail) fill_group(t, holes_item(holes, "tail"), run, number, false);
    if (t->folds->one_part) {
        fill_assignment(t, holes, "absorb", pass->total, pass->widen);
        return;
    }
    fill_assignment(t, holes, "begin_total", pass->total, pass->total_init);
    fill_assignment(t, holes, "absorb", pass->total, pass_absorb(g, pass));
    if (t->f.variant->splits) fill_parts(t, holes, pass, totals);
}

// Declares `streams`: whether this task's outputs bypass the cache.
static void declare_streams(Function f) {
    const CpuFolds *folds = f.variant->cpu->folds;
    if (!ir_is(f.variant->cpu->streams, false))
        scope_line(f.task, "const int streams = is_large%s;",
                   cpu_no_aliasing(f.task, folds->plans[folds->passes.passes.count - 1].aliasing,
                                   LAST(folds->passes.kept).dim, 0));
    holes_set(f.holes, "tile_lines", scope_take(f.task));
}

static const char *emit_tiles(Function f) {
    const CpuFolds *folds = f.variant->cpu->folds;
    const Interleaving *in = folds->interleaving;
    TileText t = {f, folds, LAST(folds->passes.kept).dim, scope_new(f.task->printer, f.task),
                  scope_new(f.task->printer, f.task)};
    holes_declare(f.holes, "arrays passes");
    holes_flag(f.holes, "lanes", folds->lanes > 1);
    holes_flag(f.holes, "interleaves", in);
    holes_set(f.holes, "group_columns", folds->group ? print_scalar(f.task, folds->group) : "");
    int vectors = (folds->tile + folds->lanes - 1) / folds->lanes;
    holes_number(f.holes, "most_vectors", vectors);
    holes_flag(f.holes, "clears_arrays", vectors <= SCALARISED_ARRAY);
    holes_number(f.holes, "part_size", CPU_PART_STEPS);
    if (in) {
        holes_set(f.holes, "real_rows", print_scalar(f.task, in->rows));
        holes_set(f.holes, "real_columns", print_scalar(f.task, in->columns));
    }
    declare_streams(f);
    for (int i = 0; i < folds->passes.passes.count; i++) fill_pass(&t, i);
    Scope *results = folds->group ? t.group : vector_scope(&t, t.tile, !folds->columns.has_tail);
    holes_set(f.holes, "stores", print_stores(results, folds->passes.stores));
    return template_render(FILES, "tiles", f.holes);
}

static void fill_register_pass(Holes *holes, Scope *tile, const CpuVariant *cpu, int number) {
    Graph *g = tile->printer->graph;
    const Passes *passes = &cpu->folds->passes;
    const Pass *pass = &passes->passes.at[number];
    const PassPlan *plan = &cpu->folds->plans[number];
    holes_set(holes, "title", cpu_pass_title(tile->printer, pass));
    Nodes invariant = pass_roots(g, pass);
    EACH (prefetch, plan->prefetches) PUSH(g->arena, invariant, prefetch->ahead);
    print_hoist(tile, invariant, loops_dims(passes->folded) | STATE_DIMS);
    print_declare(tile, pass->state, pass->init);
    Scope *run = cpu_window_runs(holes, tile, passes);
    holes_set(holes, "hoisted", scope_take(tile));
    holes_set(holes, "run_lines", scope_take(run));

    Scope *step = scope_new(run->printer, run);
    if (plan->may_stream) step->lanes.streams = "streams";
    cpu_prefetch(step, cpu, plan->prefetches, NULL);
    print_effects(step, pass->state, pass->step, pass->stores);
    holes_set(holes, "step", scope_take(step));
    print_declare(tile, pass->total, pass->widen);
    holes_set(holes, "totals", scope_take(tile));
}

static void fill_register_tile(Function f, const char *list, const char *count) {
    const CpuFolds *folds = f.variant->cpu->folds;
    const Passes *passes = &folds->passes;
    Holes *holes = holes_item(f.holes, list);
    Scope *tile = cpu_lanes(f.task, LAST(passes->kept).dim, folds->lanes, count, STATE_DIMS);
    for (int i = 0; i < passes->passes.count; i++)
        fill_register_pass(holes_item(holes, "passes"), tile, f.variant->cpu, i);
    holes_set(holes, "stores", print_stores(tile, passes->stores));
}

static void transpose_out(Scope *scope, const Transpose *t) {
    Printer *printer = scope->printer;
    const char *to = print_address(scope, t->place);
    const char *pitch = print_scalar(scope, t->pitch), *rows = print_bare(scope, t->rows);
    scope_line(scope, "%s(%s, %s, %s, %s, %s);",
               helper_vector(printer->helpers, "from_lanes_of", t->place->type, t->lanes), to,
               print_pointer(printer, t->buffer), pitch, rows, print_bare(scope, t->columns));
}

static void fill_transposes(Function f, Scope *place) {
    const CpuFolds *folds = f.variant->cpu->folds;
    const Passes *passes = &folds->passes;
    Scope *in = scope_new(f.task->printer, f.task), *out = scope_new(f.task->printer, f.task);
    EACH (t, folds->transposing->tiles) {
        int ahead = f.variant->cpu->tuning->transposed_tile_bytes / type_size(t->place->type);
        if (t->place->tensor->kind == TENSOR_OUT)
            transpose_out(out, t);
        else
            cpu_transpose_in(in, t, NULL, print_bare(in, t->columns),
                             text_format(in->lines.arena, "%d", ahead));
    }
    holes_set(f.holes, "to_lanes", scope_take(in));
    holes_set(f.holes, "from_lanes", scope_take(out));
    print_hoist(place, passes_roots(place->printer->graph, passes),
                loops_dims(passes->folded) | dim_bit(LAST(passes->kept).dim) | STATE_DIMS);
    holes_set(f.holes, "place_lines", scope_take(place));
}

// The loops over the outputs of an item go around the one over the items.
static void fill_item_loops(Function f, Loops loops) {
    Arena *arena = f.task->lines.arena;
    const char *text = template_render(FILES, "item_place", f.holes);
    for (int i = loops.count - 1; i >= 0; i--)
        text = print_counted_loop(arena, index_name(arena, loops.at[i].dim),
                                  print_bare(f.task, loops.at[i].count), text);
    holes_set(f.holes, "item_lines", scope_take(f.task));
    holes_set(f.holes, "item_loops", text);
}

static const char *emit_register_tiles(Function f) {
    const CpuFolds *folds = f.variant->cpu->folds;
    const Passes *passes = &folds->passes;
    holes_declare(f.holes, "whole tail passes");
    holes_flag(f.holes, "aligns", folds->aligns);
    scope_bind(f.task, folds->member, "start");
    if (folds->aligns) {
        Node *place = LAST(passes->passes).stores.at[0].place;
        cpu_alignment_holes(f.holes, f.task,
                            loops_origin(f.task->printer->graph, place, passes->folded),
                            LAST(passes->kept).dim);
    }
    declare_streams(f);
    const Transposing *transposing = folds->transposing;
    Function place = {f.variant, f.holes, scope_new(f.task->printer, f.task)};
    holes_flag(f.holes, "transposes", transposing);
    if (transposing) fill_transposes(f, place.task);
    if (folds->columns.has_whole) fill_register_tile(place, "whole", NULL);
    if (folds->columns.has_tail) fill_register_tile(place, "tail", "n");
    if (transposing) fill_item_loops(f, transposing->inner);
    return template_render(FILES, "register_tiles", f.holes);
}

const char *cpu_emit_outer(Function f) {
    const CpuVariant *cpu = f.variant->cpu;
    holes_number(f.holes, "N", cpu->folds->lanes);
    holes_set(f.holes, "column",
              index_name(f.task->lines.arena, LAST(cpu->folds->passes.kept).dim));
    holes_set(f.holes, "left", print_scalar(f.task, cpu->left));
    holes_set(f.holes, "right", print_scalar(f.task, cpu->right));
    return cpu->folds->layout.is_short ? emit_register_tiles(f) : emit_tiles(f);
}
