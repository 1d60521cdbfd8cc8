// Lets and outputs: the rules on their dims, and the values that are stored.
#include "front/lower.h"

#include "ir/stage.h"

void declare_let(Lowering *l, const Statement *s) {
    Symbol *symbol = scope_declare(l, s->word, SYMBOL_LET, s->end);
    if (symbol) symbol->definition = s;
}

static bool is_output(const Symbol *symbol) {
    return symbol->kind == SYMBOL_TENSOR && symbol->tensor->kind == TENSOR_OUT;
}

void declare_assignment(Lowering *l, const Statement *s) {
    const char *name = s->word.name->text;
    if (!s->word.name->symbol) {
        Strings outputs = {0};
        EACH (symbol, l->symbols)
            if (is_output(*symbol)) PUSH(l->arena, outputs, (*symbol)->tensor->name);
        const char *hint = diag_suggestion(l->arena, name, outputs);
        report_error(&l->report, s->at, "'%s' is not an output%s", name,
                     *hint ? hint : "; declare it first with 'out', or name a value with 'let'");
        return;
    }
    Symbol *symbol = scope_find(l, s->word);
    if (!symbol) return;
    if (!is_output(symbol)) {
        report_error(&l->report, s->at, "'%s' is %s, not an output", name, symbol_noun(symbol));
    } else if (symbol->definition) {
        report_error(&l->report, s->at, "the output '%s' is defined twice", name);
        report_note(&l->report, symbol->definition->at, "it is first defined here");
    } else {
        symbol->definition = s;
    }
}

void check_output_dims(Lowering *l) {
    bool has_output = false;
    for (int i = l->frame->outer_symbols; i < l->symbols.count; i++) {
        const Symbol *output = l->symbols.at[i];
        if (!is_output(output)) continue;
        has_output = true;
        l->kernel->has_scratch |= output_needs_stored_folds(l->kernel, output->tensor);
        EACH (window, l->kernel->windows)
            if (window->out != window->dim && dims_find(output->tensor->dims, window->dim) >= 0) {
                report_error(&l->report, output->word.at,
                             "the output '%s' cannot have the dim '%s', which a window folds",
                             output->tensor->name, window->dim->name);
                break;
            }
    }
    if (!has_output) report_error(&l->report, l->kernel->at, "'%s' has no output", l->kernel->name);
}

// The read, index() or windowed fold that makes a lowered expression vary on the dim.
static const Expr *source_of(const Expr *expr, DimSet dim) {
    const Symbol *symbol = expr->kind == EXPR_NAME ? expr->name->symbol : NULL;
    if (symbol && symbol->definition && symbol->definition->end <= expr->at.offset)
        return source_of(symbol->definition->value, dim);
    EACH (arg, expr->args)
        if ((*arg)->varies & dim) return source_of(*arg, dim);
    return expr->condition && expr->condition->varies & dim ? source_of(expr->condition, dim)
                                                            : expr;
}

static void refuse_stray_dim(Lowering *l, const Symbol *output, DimSet dim) {
    const char *name = first_dim(l, dim)->name,
               *fold = text_format(l->arena, "sum(... over %s)", name);
    EACH (window, l->kernel->windows)
        if (dim & (dim_bit(window->dim) | dim_bit(window->tap)) && window->out != window->dim)
            fold = "sum(...)";
    report_error(
        &l->report, output->definition->at,
        "the value varies along '%s', which '%s' lacks; fold it away, as in %s, or index it", name,
        output->tensor->name, fold);
    const Expr *source = source_of(output->definition->value, dim);
    const Expr *named = source->kind == EXPR_SUBSCRIPT ? source->args.at[0] : source;
    report_note(&l->report, source->at,
                text_format(l->arena, "'%s' comes from this %s of '%s'", name,
                            source->kind == EXPR_CALL ? "call" : "read", named->name->text));
}

static void store(Lowering *l, const Symbol *output) {
    const Tensor *tensor = output->tensor;
    Term term = output->term;
    Position at = output->definition->at;
    DimSet stray = term.needs.dims & ~dims_set(tensor->dims);
    if (stray) {
        refuse_stray_dim(l, output, stray & -stray);
    } else if (term.needs.uses & USES_CENTER) {
        report_error(&l->report, at, "'%s' uses center() outside a fold", tensor->name);
    } else if (type_is_float(term.node->type) && type_is_integer(tensor->type)) {
        report_warning(&l->report, at,
                       text_format(l->arena,
                                   "this stores a floating value to an integer output, which "
                                   "truncates it; write (%s)rint(...) to round, or (%s)(...)",
                                   type_name(tensor->type), type_name(tensor->type)));
    }
    Node *value = ir_cast(l->g, tensor_element(tensor), ir_cast(l->g, tensor->type, term.node));
    PUSH(l->arena, l->kernel->outputs, (Output){tensor, value, reach_is_inside(l, term.needs)});
}

// Lists the tables that are read, and marks the inputs that are read away from the position.
static void note_reads(Lowering *l, Nodes roots, bool all_off_position) {
    Nodes all = ir_reach_stages(l->g, roots);
    EACH (node, all) {
        if ((*node)->op != OP_LOAD) continue;
        const char *name = (*node)->tensor->name;
        Symbol *symbol = name_intern(&l->names, name, strlen(name))->symbol;
        Tensor *tensor = symbol->tensor->old ? (Tensor *)symbol->tensor->old : symbol->tensor;
        if (tensor->kind == TENSOR_TABLE && !symbol->lowered)
            PUSH(l->arena, l->kernel->tables, tensor);
        symbol->lowered = true;
        for (int axis = 0; axis < tensor->dims.count; axis++) {
            const Node *position = (*node)->args[axis];
            if (position->op == OP_BOUND) position = position->args[0];
            tensor->reads_off_position |=
                all_off_position || position != ir_index(l->g, tensor->dims.at[axis]);
        }
    }
}

void lower_outputs(Lowering *l, Statements body) {
    // What a window's option used was lowered before the boundaries had their last word.
    EACH (s, body)
        if ((*s)->kind == STATEMENT_LET || (*s)->kind == STATEMENT_ASSIGN)
            (*s)->word.name->symbol->lowered = false;
    EACH (s, body)
        if ((*s)->kind == STATEMENT_LET || (*s)->kind == STATEMENT_ASSIGN)
            lower_symbol(l, (*s)->word.name->symbol, (Position){(*s)->at.source, (*s)->end});

    EACH (s, body) {
        if ((*s)->kind != STATEMENT_OUT && (*s)->kind != STATEMENT_INOUT) continue;
        const Symbol *output = (*s)->word.name->symbol;
        if (!output->definition)
            report_error(&l->report, output->word.at, "the output '%s' is never defined",
                         output->tensor->name);
        else if (output->term.node)
            store(l, output);
    }
    Nodes values = {0};
    EACH (output, l->kernel->outputs) PUSH(l->arena, values, output->value);
    note_reads(l, kernel_roots(l->kernel), false);
    note_reads(l, stage_values(l->g, values), true);
    EACH (window, l->kernel->windows) note_reads(l, NODES(window->start, window->count), true);
    EACH (s, body)
        if ((*s)->kind == STATEMENT_INOUT &&
            (*s)->word.name->symbol->tensor->old->reads_off_position)
            report_error(
                &l->report, (*s)->word.at,
                "'%s' is an inout, so no tap or window may touch it; use an 'in' and an 'out'",
                (*s)->word.name->text);
}
