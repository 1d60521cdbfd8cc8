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

static const char *first_dim(const Lowering *l, DimSet dims) {
    return l->kernel->dims.at[__builtin_ctzll(dims)]->name;
}

static void check_dims(Lowering *l, const Symbol *output, const Tensor *first) {
    const Kernel *kernel = l->kernel;
    const char *name = output->tensor->name;
    Position at = output->word.at;
    DimSet dims = dims_set(output->tensor->dims), over = dims_set(kernel->over);
    DimSet optional = kernel->kind == KERNEL_REDUCE ? over : 0, needed = over & ~optional;
    EACH (window, kernel->windows) needed |= dim_bit(window->out);
    DimSet unshared = (dims ^ dims_set(first->dims)) & ~optional;

    if (dims & axes_folded_only(l))
        report_error(&l->report, at,
                     "the output '%s' cannot have the dim '%s', which a window folds", name,
                     first_dim(l, dims & axes_folded_only(l)));
    else if (needed & ~dims)
        report_error(&l->report, at, "the output '%s' needs the dim '%s', along which %s", name,
                     first_dim(l, needed & ~dims),
                     over & ~dims ? "the stencil moves" : "the windows lie");
    else if (dims & optional && optional & ~dims)
        report_error(&l->report, at,
                     "the output '%s' needs all of the 'over' dims or none, but lacks '%s'", name,
                     first_dim(l, optional & ~dims));
    else if (unshared)
        report_error(&l->report, at,
                     "outputs need the same dims, but only one of '%s' and '%s' has '%s'",
                     first->name, name, first_dim(l, unshared));
}

void check_output_dims(Lowering *l) {
    const Tensor *first = NULL;
    for (int i = l->frame->outer_symbols; i < l->symbols.count; i++) {
        const Symbol *symbol = l->symbols.at[i];
        if (!is_output(symbol)) continue;
        if (!first) first = symbol->tensor;
        check_dims(l, symbol, first);
    }
    if (!first) report_error(&l->report, l->kernel->at, "'%s' has no output", l->kernel->name);
}

static void store(Lowering *l, const Symbol *output) {
    const Tensor *tensor = output->tensor;
    Term term = output->term;
    Position at = output->definition->at;
    DimSet stray = term.needs.dims & ~dims_set(tensor->dims);
    if (stray) {
        bool can_fold = false;
        EACH (window, l->kernel->windows)
            can_fold |= (stray & -stray & (dim_bit(window->dim) | dim_bit(window->tap))) != 0;
        report_error(&l->report, at, "the value varies along '%s', which '%s' lacks; %s",
                     first_dim(l, stray), tensor->name,
                     can_fold ? "put it inside a fold, or index it"
                              : "fold over that dim, or index it");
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
    const Reach *reach = term.needs.reach;
    if (term.needs.uses & USES_FOLD) reach = reach_join(l, reach, l->frame->ends_reach);
    PUSH(l->arena, l->kernel->outputs, (Output){tensor, value, reach_is_inside(l, reach)});
}

// Lists the tables that are read, and marks the inputs that are read away from the position.
static void note_reads(Lowering *l, Nodes roots, bool all_off_position) {
    Nodes all = ir_reach_stages(l->g, roots);
    EACH (node, all) {
        if ((*node)->op != OP_LOAD) continue;
        const char *name = (*node)->tensor->name;
        Symbol *symbol = name_intern(&l->names, name, strlen(name))->symbol;
        Tensor *tensor = symbol->tensor;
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
        if ((*s)->kind != STATEMENT_OUT) continue;
        const Symbol *output = (*s)->word.name->symbol;
        if (!output->definition)
            report_error(&l->report, output->word.at, "the output '%s' is never defined",
                         output->tensor->name);
        else if (output->term.node)
            store(l, output);
    }
    Nodes values = {0};
    EACH (output, l->kernel->outputs) PUSH(l->arena, values, output->value);
    note_reads(l, values, false);
    note_reads(l, stage_values(l->g, values), true);
    EACH (window, l->kernel->windows) note_reads(l, NODES(window->start, window->count), true);
}
