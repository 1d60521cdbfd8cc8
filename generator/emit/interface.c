#include "emit/interface.h"

#include "emit/print/tidy.h"
#include "ir/program.h"
#include "plan/workspace.h"

const char *interface_status(Status status) {
    static const char *const names[] = {"OK",       "ESIZE",  "EWINDOW",    "ENULL",
                                        "EOVERLAP", "EFIXED", "EWORKSPACE", "EDEVICE"};
    return names[status];
}

Strings emit_function_suffixes(Arena *arena, const Kernel *kernel) {
    static const char *const all[] = {
        "",           "_sizes",        "_cuda",          "_cuda_workspace",
        "_cuda_load", "_hip",          "_hip_workspace", "_hip_load",
        "_cpu",       "_cpu_workspace"};
    Strings suffixes = {0};
    for (int i = 0; i < COUNT_OF(all); i++)
        if (kernel->has_scratch || !text_starts(all[i], "_cpu")) PUSH(arena, suffixes, all[i]);
    return suffixes;
}

static void add_tensor_members(Arena *arena, Members *members, const Tensor *tensor) {
    const char *name = c_name(arena, tensor->name);
    PUSH(arena, *members, (Member){tensor->name, name, tensor->type, PASSED, .tensor = tensor});
    for (int dim = 0; tensor->strided && dim < tensor->dims.count; dim++) {
        if (!tensor_ends_axis(tensor, dim)) continue;
        name = text_format(arena, "%s_stride_%d", tensor->name, tensor_axis(tensor, dim));
        PUSH(arena, *members,
             (Member){name, stride_name(arena, tensor, dim), TYPE_I64, .passing = PASSED});
    }
}

static void add_dim_members(Members *members, const Kernel *kernel, DimKind kind,
                            unsigned passing) {
    Arena *arena = kernel->graph->arena;
    EACH (dim, kernel->dims)
        if ((*dim)->kind == kind)
            PUSH(arena, *members,
                 (Member){(*dim)->name, c_name(arena, (*dim)->name), TYPE_I64, passing,
                          .dim = *dim});
}

Members interface_members(const Kernel *kernel) {
    Arena *arena = kernel->graph->arena;
    Members members = {0};
    EACH (argument, kernel->arguments) {
        const Param *param = argument->param;
        if (param)
            PUSH(arena, members,
                 (Member){param->name, c_name(arena, param->name), param->type,
                          type_is_float(param->type) ? PASSED : PASSED | SIZE_INPUT,
                          .param = param});
        else
            add_tensor_members(arena, &members, argument->tensor);
    }
    add_dim_members(&members, kernel, DIM_FREE, PASSED | SIZE_INPUT);
    add_dim_members(&members, kernel, DIM_DERIVED, SIZE_RESULT);
    return members;
}

typedef struct {
    Holes *holes;
    Text parameters, values, size_parameters, size_values, sizes_parameters, slots;
    int slot_count;
} Signature;

static void add_member(Signature *s, const Member *member) {
    Arena *arena = s->values.arena;
    const char *name = member->c_name, *type = type_c_name(member->type);
    if (member->tensor)
        type =
            text_format(arena, "%s%s *", member->tensor->kind == TENSOR_IN ? "const " : "", type);
    const char *declaration = text_format(arena, "%s%s%s", type, member->tensor ? "" : " ", name);
    holes_set(holes_item(s->holes, "members"), "declaration", declaration);
    text_item(&s->values, ", ", "%s", member->passing & PASSED ? name : "0");
    text_item(&s->size_values, ", ", "%s", member->passing & SIZE_INPUT ? name : "0");
    if (member->passing & SIZE_INPUT) {
        text_item(&s->size_parameters, ", ", "%s", declaration);
        text_item(&s->sizes_parameters, ", ", "%s", declaration);
        holes_set(holes_item(s->holes, "size_inputs"), "input", name);
    }
    if (member->passing & SIZE_RESULT) text_item(&s->sizes_parameters, ", ", "%s *%s", type, name);
    if (!(member->passing & PASSED)) return;
    text_item(&s->parameters, ", ", "%s", declaration);
    text_item(&s->slots, ",\n", "*(%s const *)slots[%d]", type, s->slot_count++);
}

static void add_signature(Holes *holes, const Kernel *kernel) {
    const Text empty = {.arena = kernel->graph->arena};
    Signature s = {holes, empty, empty, empty, empty, empty, empty, 0};
    Members members = interface_members(kernel);
    EACH (member, members) add_member(&s, member);
    holes_set(holes, "parameters", text_string(&s.parameters));
    holes_set(holes, "slots", text_string(&s.slots));
    holes_number(holes, "slot_count", s.slot_count);
    holes_set(holes, "values", text_string(&s.values));
    holes_set(holes, "size_values", text_string(&s.size_values));
    holes_set(holes, "size_parameters",
              s.size_parameters.length ? s.size_parameters.bytes : "void");
    holes_set(holes, "sizes_parameters",
              s.sizes_parameters.length ? s.sizes_parameters.bytes : "void");
}

Node *interface_derived_size(Graph *g, const Dim *dim) {
    return sizes_expand(g, dim->formula ? dim->formula : dim->size);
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
        holes_setf(item, "status", "FOLDC_%s", interface_status(check->status));
    }
    EACH (dim, kernel->dims) {
        if ((*dim)->kind != DIM_DERIVED) continue;
        Holes *item = holes_item(holes, "derived");
        holes_set(item, "dim", c_name(g->arena, (*dim)->name));
        holes_set(item, "formula", print_bare(sizes, interface_derived_size(g, *dim)));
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
    return text_starts(text, "// Generated by foldc") || text_starts(text, "! Generated by foldc");
}
