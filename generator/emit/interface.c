#include "emit/interface.h"

#include "emit/print/tidy.h"
#include "ir/program.h"
#include "plan/workspace.h"

static const char *const status_names[] = {"FOLDC_OK",         "FOLDC_ESIZE",    "FOLDC_EWINDOW",
                                           "FOLDC_ENULL",      "FOLDC_EOVERLAP", "FOLDC_EFIXED",
                                           "FOLDC_EWORKSPACE", "FOLDC_EDEVICE"};

typedef struct {
    Holes *holes;
    Text parameters, values, size_parameters, size_values, slots;
    int slot_count;
} Signature;

typedef enum { PASSED = 1, SIZES = 2 } Passing;

static void add_member(Signature *s, const char *type, const char *name, unsigned passing) {
    Arena *arena = s->values.arena;
    const char *declaration =
        text_format(arena, "%s%s%s", type, strchr(type, '*') ? "" : " ", name);
    holes_set(holes_item(s->holes, "members"), "declaration", declaration);
    text_item(&s->values, ", ", "%s", passing & PASSED ? name : "0");
    text_item(&s->size_values, ", ", "%s", passing & SIZES ? name : "0");
    if (passing & SIZES) text_item(&s->size_parameters, ", ", "%s", declaration);
    if (passing & SIZES) holes_set(holes_item(s->holes, "size_inputs"), "input", name);
    if (!(passing & PASSED)) return;
    text_item(&s->parameters, ", ", "%s", declaration);
    text_item(&s->slots, ",\n", "*(%s const *)slots[%d]", type, s->slot_count++);
}

static void add_argument(Signature *s, const Argument *argument) {
    Arena *arena = s->values.arena;
    const Tensor *tensor = argument->tensor;
    if (!tensor) {
        Type type = argument->param->type;
        add_member(s, type_c_name(type), c_name(arena, argument->param->name),
                   type_is_float(type) ? PASSED : PASSED | SIZES);
        return;
    }
    const char *type = text_format(arena, "%s%s *", tensor->kind == TENSOR_IN ? "const " : "",
                                   type_c_name(tensor->type));
    add_member(s, type, c_name(arena, tensor->name), PASSED);
    for (int dim = 0; tensor->strided && dim < tensor->dims.count; dim++)
        if (tensor_ends_axis(tensor, dim))
            add_member(s, "int64_t", stride_name(arena, tensor, dim), PASSED);
}

static void add_signature(Holes *holes, const Kernel *kernel) {
    Arena *arena = kernel->graph->arena;
    Signature s = {holes,
                   {.arena = arena},
                   {.arena = arena},
                   {.arena = arena},
                   {.arena = arena},
                   {.arena = arena},
                   0};
    Text results = {.arena = arena};
    EACH (argument, kernel->arguments) add_argument(&s, argument);
    EACH (dim, kernel->dims)
        if ((*dim)->kind == DIM_FREE)
            add_member(&s, "int64_t", c_name(arena, (*dim)->name), PASSED | SIZES);
    text_add(&results, text_string(&s.size_parameters));
    EACH (dim, kernel->dims) {
        if ((*dim)->kind != DIM_DERIVED) continue;
        add_member(&s, "int64_t", c_name(arena, (*dim)->name), 0);
        text_item(&results, ", ", "int64_t *%s", c_name(arena, (*dim)->name));
    }
    holes_set(holes, "parameters", text_string(&s.parameters));
    holes_set(holes, "slots", text_string(&s.slots));
    holes_number(holes, "slot_count", s.slot_count);
    holes_set(holes, "values", text_string(&s.values));
    holes_set(holes, "size_values", text_string(&s.size_values));
    holes_set(holes, "size_parameters",
              s.size_parameters.length ? s.size_parameters.bytes : "void");
    holes_set(holes, "sizes_parameters", results.length ? results.bytes : "void");
}

static void add_sizes(Holes *holes, const Kernel *kernel, Printer *printer) {
    Graph *g = kernel->graph;
    Scope *sizes = scope_new(printer, NULL), *floats = scope_new(printer, NULL);
    EACH (check, kernel->checks) {
        bool of_float = reads_float_param(g, check->fails);
        if (of_float && !*printer->prefix) continue;
        Holes *item = holes_item(holes, of_float ? "float_checks" : "checks");
        holes_set(item, "fails", print_bare(of_float ? floats : sizes, check->fails));
        holes_set(item, "lines", scope_take(of_float ? floats : sizes));
        holes_set(item, "status", status_names[check->status]);
    }
    EACH (dim, kernel->dims) {
        if ((*dim)->kind != DIM_DERIVED) continue;
        Holes *item = holes_item(holes, "derived");
        holes_set(item, "dim", c_name(g->arena, (*dim)->name));
        holes_set(
            item, "formula",
            print_bare(sizes, sizes_expand(g, (*dim)->formula ? (*dim)->formula : (*dim)->size)));
        holes_set(item, "lines", scope_take(sizes));
    }
}

static void add_overlaps(Holes *holes, const Kernel *kernel, int at) {
    const Tensor *output = kernel->arguments.at[at].tensor;
    for (int i = 0; i < kernel->arguments.count; i++) {
        const Tensor *other = kernel->arguments.at[i].tensor;
        if (!other || other->strided || (other->kind == TENSOR_OUT && i >= at)) continue;
        Holes *item = holes_item(holes, "overlaps");
        holes_set(item, "other", c_name(kernel->graph->arena, other->name));
        holes_flag(item, "may_replace", tensor_may_replace(output, other));
    }
}

static void add_tensors(Holes *holes, const Kernel *kernel, Printer *printer) {
    Graph *g = kernel->graph;
    Scope *scope = scope_new(printer, NULL);
    for (int i = 0; i < kernel->arguments.count; i++) {
        const Tensor *tensor = kernel->arguments.at[i].tensor;
        if (!tensor) continue;
        Holes *item = holes_item(holes, "tensors");
        const char *bytes = text_format(g->arena, "%d", type_size(tensor->type));
        EACH (dim, tensor->dims)
            bytes = text_format(g->arena, "%s(%s, %s)",
                                helper_scalar(printer->helpers, "times", TYPE_I64), bytes,
                                print_bare(scope, (*dim)->size));
        holes_set(item, "tensor", c_name(g->arena, tensor->name));
        holes_set(item, "bytes", bytes);
        if (tensor->kind == TENSOR_OUT && !tensor->strided) add_overlaps(item, kernel, i);
    }
}

bool interface_add_tables(Holes *holes, const Unit *unit, const char *code, int lanes) {
    enum { PER_LINE = 8 };
    const Kernel *kernel = unit->kernel;
    Printer *printer = &(Printer){.graph = kernel->graph, .unit = unit->name};
    bool has_any = false;
    EACH (table, kernel->tables) {
        if (!text_has_word(code, print_pointer(printer, *table))) continue;
        Holes *item = holes_item(holes, "tables");
        Text values = {.arena = kernel->graph->arena};
        int64_t count = table_count(*table);
        for (int64_t i = 0; i < count; i++)
            text_item(&values, i % PER_LINE ? ", " : ",\n", "%s",
                      print_constant(printer, (*table)->type, (*table)->values[i]));
        holes_set(item, "type", type_c_name((*table)->type));
        holes_set(item, "table", print_pointer(printer, *table));
        holes_flag(item, "is_padded", count < lanes);
        holes_number(item, "room", MAX(1, MAX(count, lanes)));
        holes_set(item, "elements", count ? values.bytes : "0");
        has_any = true;
    }
    return has_any;
}

// Empty if that never holds.
static const char *all_outputs_empty(const Kernel *kernel, Printer *printer) {
    Text all = {.arena = kernel->graph->arena};
    Tensors smallest = kernel_smallest_outputs(kernel);
    EACH (output, smallest) {
        Text terms = {.arena = all.arena};
        EACH (dim, (*output)->dims)
            if (!ir_is_const((*dim)->size) || ir_is((*dim)->size, 0))
                text_item(&terms, " || ", "%s == 0",
                          print_bare(scope_new(printer, NULL), (*dim)->size));
        if (!terms.length) return "";
        text_item(&all, " && ", smallest.count > 1 ? "(%s)" : "%s", terms.bytes);
    }
    return text_string(&all);
}

static void add_temporaries(Holes *holes, const Unit *unit) {
    Graph *g = unit->kernel->graph;
    Tensors temporaries = plans_temporaries(unit->plans);
    EACH (tensor, temporaries)
        holes_setf(holes_item(holes, "all_temporaries"), "declaration", "%s *%s",
                   type_c_name((*tensor)->type), member_name(g->arena, *tensor));
    Text nulls = {.arena = g->arena};
    for (int i = 0; i < temporaries.count; i++) text_add(&nulls, ", NULL");
    holes_set(holes, "no_temporaries", text_string(&nulls));
}

static void add_workspace(Holes *holes, const Unit *unit, Printer *printer) {
    Graph *g = printer->graph;
    Node *most = NULL;
    EACH (plan, unit->plans)
        most = most ? ix_max(g, most, plan_workspace(*plan)) : plan_workspace(*plan);
    Scope *scope = scope_new(printer, NULL);
    holes_set(holes, "most_workspace", print_scalar(scope, most));
    holes_set(holes, "workspace_lines", scope_take(scope));
}

void interface_set_when(Holes *holes, Scope *choice, Node *when, int alignment) {
    Text text = {.arena = choice->lines.arena};
    print_expect(choice, NODES(when));
    if (!ir_is(when, true)) text_add(&text, (alignment ? print_scalar : print_bare)(choice, when));
    if (alignment) text_item(&text, " && ", "addresses %% %d == 0", alignment);
    holes_set(holes, "when", text_string(&text));
    holes_set(holes, "when_lines", scope_take(choice));
}

Holes *interface_add_sequence(Holes *holes, const Sequence *sequence, Scope *choice, Scope **body) {
    Holes *item = holes_item(holes, "sequences");
    interface_set_when(item, choice, sequence->when, sequence->alignment);
    *body = scope_new(choice->printer, choice);
    Nodes offsets = {0};
    EACH (temporary, sequence->temporaries) PUSH(choice->lines.arena, offsets, temporary->offset);
    print_expect(*body, offsets);
    EACH (temporary, sequence->temporaries) {
        Holes *place = holes_item(item, "temporaries");
        holes_set(place, "pointer", print_pointer(choice->printer, temporary->tensor));
        holes_set(place, "type", type_c_name(temporary->tensor->type));
        holes_set(place, "offset", print_scalar(*body, temporary->offset));
    }
    holes_set(item, "offset_lines", scope_take(*body));
    return item;
}

void interface_fill_args(Holes *holes, const Unit *unit, Helpers *host) {
    helpers_serve(host, holes, TYPE_I64, 0);
    holes_declare(holes, "members size_inputs checks float_checks derived tensors overlaps tables "
                         "all_temporaries temporaries");
    holes_flag(holes, "has_scratch", unit->kernel->has_scratch);
    holes_set(holes, "name", unit->name);
    holes_setf(holes, "args", "struct fc_%s_args", unit->name);
    add_signature(holes, unit->kernel);
    add_temporaries(holes, unit);
}

static Holes *common_holes(const Unit *unit, Printer *printer, const Holes *outer) {
    Holes *holes = holes_new(printer->graph->arena, outer);
    interface_fill_args(holes, unit, printer->helpers);
    add_sizes(holes, unit->kernel, printer);
    return holes;
}

Holes *interface_holes(const Unit *unit, Helpers *host, const Holes *outer) {
    Printer printer = {
        .graph = unit->kernel->graph, .helpers = host, .unit = unit->name, .prefix = "a->"};
    Holes *holes = common_holes(unit, &printer, outer);
    add_tensors(holes, unit->kernel, &printer);
    printer.prefix = NULL;
    holes_set(holes, "empty", all_outputs_empty(unit->kernel, &printer));
    add_workspace(holes, unit, &printer);
    return holes;
}

const char *emit_header(Arena *arena, Units units) {
    Helpers *host = helpers_for_header(arena);
    Holes *file = holes_new(arena, NULL);
    Text kernels = {.arena = arena};
    EACH (unit, units) {
        Printer printer = {
            .graph = unit->kernel->graph, .helpers = host, .unit = unit->name, .prefix = ""};
        text_paragraph(&kernels, template_render("header.h.in interface.c.in", "kernel",
                                                 common_holes(unit, &printer, NULL)));
    }
    holes_set(file, "kernels", text_string(&kernels));
    holes_set(file, "helpers", helpers_text(host, text_string(&kernels)));
    return tidy_lines(arena, template_render("header.h.in interface.c.in", "header", file),
                      MAX_COLUMNS);
}

bool emit_is_header(const char *text) {
    return text_starts(text, "// Generated by foldc");
}
