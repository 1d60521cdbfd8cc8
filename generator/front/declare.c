// Consts, types, tables, tensors and params, and what -D does to each.
#include "front/lower.h"

#include <inttypes.h>

// A symbol is broken until its declaration has passed every check.
static Symbol *declare(Lowering *l, const Statement *s) {
    return scope_declare(l, s->word, SYMBOL_BROKEN, s->end);
}

static bool refuse_definition(Lowering *l, Word word, const Definition *given, const char *reason) {
    return report_error(&l->report, word.at, "-D %s=%s is refused: %s", given->name, given->value,
                        reason);
}

bool refuse_when(Lowering *l, Position at, Node *fails, Status status, const char *message) {
    fails = sizes_expand(l->g, fails); // checks run before any size is derived
    if (ir_is(fails, true)) return report_error(&l->report, at, "%s", message);
    EACH (check, l->kernel->checks)
        if (check->fails == fails) return true;
    if (!ir_is(fails, false)) PUSH(l->arena, l->kernel->checks, (Check){fails, status, message});
    return true;
}

// A const keeps its type if that holds the new value, so that -D scale=2 leaves it floating.
static bool redefine_const(const char *text, Number *number) {
    if (front_parse_value(text, number->type, &number->value)) return true;
    static const Type types[] = {TYPE_I32, TYPE_I64, TYPE_U64, TYPE_F64};
    for (int i = 0; i < COUNT_OF(types); i++) {
        *number = (Number){.type = types[i], .weak = types[i] == TYPE_F64};
        if (front_parse_value(text, types[i], &number->value)) return true;
    }
    return false;
}

void declare_const(Lowering *l, const Statement *s) {
    Number number = {0};
    bool valid = lower_constant(l, s->value, "a const", &number);
    const Definition *definition = s->word.name->definition;
    if (valid && definition && !redefine_const(definition->value, &number))
        valid = refuse_definition(l, s->word, definition, "a const takes a number");
    Symbol *symbol = declare(l, s);
    if (!symbol || !valid) return;
    symbol->kind = SYMBOL_CONST;
    symbol->number = number;
}

void declare_type(Lowering *l, const Statement *s) {
    Type type = TYPE_COUNT;
    bool valid = scope_type(l, s->type, &type);
    const Definition *definition = s->word.name->definition;
    if (definition) type = name_element_type(&(Name){.text = definition->value});
    if (definition && type == TYPE_COUNT)
        valid = refuse_definition(l, s->word, definition,
                                  "a type takes an element type, such as f32 or u8");
    Symbol *symbol = declare(l, s);
    if (!symbol || !valid) return;
    symbol->kind = SYMBOL_TYPE;
    symbol->type = type;
}

static bool lower_value(Lowering *l, const Expr *expr, const char *what, Type type, Value *value) {
    Number number = {0};
    if (!lower_constant(l, expr, what, &number)) return false;
    *value = value_convert(number.value, number.type, type);
    return number_fits(number, type) ||
           report_error(&l->report, expr->at, "%s cannot hold this value", type_name(type));
}

static bool fix_size(Lowering *l, Position at, Dim *dim, int64_t size) {
    if (size < 0 || size > MAX_SIZE)
        return report_error(&l->report, at, "the size of '%s' must be from 0 to 2^59", dim->name);
    if (dim->kind == DIM_FIXED && dim->size->value.i != size)
        return report_error(&l->report, at,
                            "'%s' has size %" PRId64 " here, but %" PRId64 " before", dim->name,
                            size, dim->size->value.i);
    dim->kind = DIM_FIXED;
    dim->size = ix(l->g, size);
    return true;
}

static bool declare_size(Lowering *l, const Statement *s, const Binding *binding, Dim *dim) {
    Expr *expr = binding->value;
    Term term = s->kind == STATEMENT_TABLE ? FAILED : lower(l, expr);
    if (s->kind != STATEMENT_TABLE && !term.node) return false;
    Value size = {0};
    if (!term.needs.uses)
        return lower_value(l, expr, "a dim's size", TYPE_I64, &size) &&
               fix_size(l, expr->at, dim, size.i);
    Axis *axis = axis_of(l, dim);
    if (term.needs.uses & ~(USES_SIZE | USES_PARAM | USES_ARITHMETIC))
        return report_error(&l->report, expr->at,
                            "a dim's size may use only consts, dims and integer params");
    if (axis->symbol->word.at.offset != binding->word.at.offset)
        return report_error(&l->report, expr->at,
                            "a size that is not constant must stand where '%s' first appears",
                            dim->name);
    axis->sized_by = s;
    axis->formula = expr;
    return true;
}

// Declares the dims that are new.
static bool lay_out(Lowering *l, const Statement *s, Tensor *tensor) {
    bool valid = scope_type(l, s->type, &tensor->type);
    if (s->bindings.count > MAX_RANK)
        return report_limit(&l->report, s->word.at, "this tensor has too many dims", MAX_RANK);
    EACH (binding, s->bindings) {
        Dim *dim = scope_dim_or_new(l, binding->word);
        if (!dim)
            valid = false;
        else if (dims_find(tensor->dims, dim) >= 0)
            valid = report_error(&l->report, binding->word.at, "'%s' names the dim '%s' twice",
                                 tensor->name, dim->name);
        else if (binding->value)
            valid &= declare_size(l, s, binding, dim);
        tensor->grouped |= (unsigned)binding->is_grouped << tensor->dims.count;
        if (dim) PUSH(l->arena, tensor->dims, dim);
    }
    return valid;
}

typedef LIST(Value) Values;

static bool fill_table(Lowering *l, const Tensor *table, int axis, const Expr *expr,
                       Values *values) {
    if ((expr->kind == EXPR_BRACES) != (axis < table->dims.count))
        return report_error(&l->report, expr->at,
                            "'%s' needs one level of braces per dim, and has %d", table->name,
                            table->dims.count);
    if (expr->kind != EXPR_BRACES) {
        if (values->count == MAX_TABLE_VALUES)
            return report_limit(&l->report, expr->at, "this table has too many values",
                                MAX_TABLE_VALUES);
        PUSH(l->arena, *values, (Value){0});
        int nodes = l->g->count;
        bool valid = lower_value(l, expr, "a table's value", table->type, &LAST(*values));
        l->frame->table_nodes += l->g->count - nodes;
        return valid;
    }
    if (!fix_size(l, expr->at, axis_of(l, table->dims.at[axis])->symbol->dim, expr->args.count))
        return false;
    EACH (inner, expr->args)
        if (!fill_table(l, table, axis + 1, *inner, values)) return false;
    return true;
}

void declare_table(Lowering *l, const Statement *s) {
    Tensor *table = NEW(l->arena, (Tensor){.name = s->word.name->text, .kind = TENSOR_TABLE});
    Values values = {0};
    bool valid = lay_out(l, s, table) && fill_table(l, table, 0, s->value, &values);
    Symbol *symbol = declare(l, s);
    if (!symbol || !valid) return;
    table->values = values.at;
    symbol->kind = SYMBOL_TENSOR;
    symbol->tensor = table;
}

static void add_argument(Lowering *l, Position at, Argument argument) {
    if (l->kernel->arguments.count == MAX_ARGUMENTS)
        report_limit(&l->report, at, "too many tensors and params", MAX_ARGUMENTS);
    PUSH(l->arena, l->kernel->arguments, argument);
}

void declare_tensor(Lowering *l, const Statement *s) {
    TensorKind kind = s->kind == STATEMENT_IN ? TENSOR_IN : TENSOR_OUT;
    Tensor *tensor =
        NEW(l->arena, (Tensor){.name = s->word.name->text, .kind = kind, .strided = s->strided});
    bool valid = lay_out(l, s, tensor);
    Symbol *symbol = declare(l, s);
    if (!symbol || !valid) return;
    symbol->kind = SYMBOL_TENSOR;
    symbol->tensor = tensor;
    if (s->kind == STATEMENT_INOUT) {
        Tensor *old = NEW(l->arena, *tensor);
        old->kind = TENSOR_IN;
        tensor->old = old;
    }
    if (s->kind != STATEMENT_OUT && tensor->type == TYPE_F64) l->frame->real = TYPE_F64;
    add_argument(l, s->at, (Argument){.tensor = tensor});
}

void declare_param(Lowering *l, const Statement *s) {
    const Definition *definition = l->frame->is_callee ? NULL : s->word.name->definition;
    Param *param = NEW(l->arena, (Param){.name = s->word.name->text,
                                         .has_default = s->value || definition,
                                         .fixed = definition});
    bool valid =
        scope_type(l, s->type, &param->type) &&
        (!s->value || lower_value(l, s->value, "a default", param->type, &param->default_value));
    if (valid && definition &&
        !front_parse_value(definition->value, param->type, &param->default_value))
        valid = refuse_definition(
            l, s->word, definition,
            text_format(l->arena, "it is not a value of %s", type_name(param->type)));
    Symbol *symbol = declare(l, s);
    if (!symbol || !valid) return;
    Type passed = param->type == TYPE_BOOL ? TYPE_U8 : param->type;
    param->passed = ir_make(l->g, (Node){.op = OP_PARAM, .type = passed, .param = param});
    symbol->kind = SYMBOL_PARAM;
    symbol->param = param;
    add_argument(l, s->at, (Argument){.param = param});
}

static void hold_to(Lowering *l, Word word, Node *passed, Node *given) {
    if (type_is_float(given->type)) {
        Type bits = type_integer(type_size(given->type), false);
        passed = ir_bitcast(l->g, bits, passed);
        given = ir_bitcast(l->g, bits, given);
    }
    refuse_when(l, word.at, ir_binary(l->g, OP_NE, passed, given), STATUS_EFIXED,
                text_format(l->arena, "'%s' is not the value that -D gave it", word.name->text));
}

// A derived size is held to -D when it is derived.
static void define_dim(Lowering *l, const Symbol *symbol, const Definition *definition) {
    Dim *dim = symbol->dim;
    Value size = {0};
    if (!front_parse_value(definition->value, TYPE_I64, &size) || size.i < 0 || size.i > MAX_SIZE) {
        refuse_definition(l, symbol->word, definition, "a size is a whole number from 0 to 2^59");
    } else if (ir_is_const(dim->size) && dim->size->value.i != size.i) {
        refuse_definition(
            l, symbol->word, definition,
            text_format(l->arena, "the spec fixes it at %" PRId64, dim->size->value.i));
    } else {
        dim->size = ix(l->g, size.i);
        if (dim->passed) hold_to(l, symbol->word, dim->passed, dim->size);
    }
}

bool refuse_size(Lowering *l, Position at, const Dim *dim, Node *size) {
    Graph *g = l->g;
    return refuse_when(
        l, at,
        ir_or(g, ir_binary(g, OP_LT, size, ix(g, 0)), ir_binary(g, OP_LT, ix(g, MAX_SIZE), size)),
        STATUS_ESIZE,
        text_format(l->arena, "the size of '%s' is negative or too large", dim->name));
}

void settle_arguments(Lowering *l) {
    Graph *g = l->g;
    EACH (each, l->kernel->dims) {
        const Axis *axis = axis_of(l, *each);
        if ((*each)->kind != DIM_FREE || axis->sized_by) continue;
        refuse_size(l, NOWHERE, *each, axis->symbol->dim->passed = (*each)->size);
    }
    for (int i = l->frame->outer_symbols; i < l->symbols.count; i++) {
        const Symbol *symbol = l->symbols.at[i];
        if (!symbol->word.name->definition || l->frame->is_callee) continue;
        if (symbol->kind == SYMBOL_DIM) define_dim(l, symbol, symbol->word.name->definition);
        if (symbol->kind != SYMBOL_PARAM) continue;
        const Param *param = symbol->param;
        hold_to(l, symbol->word, ir_cast(g, param->type, param->passed),
                ir_constant(g, param->type, param->default_value));
    }
}
