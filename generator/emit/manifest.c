// The manifest: all that the runtime knows of a module. Each line is one of these, and dims,
// arguments and values are numbered from 0 in the order of their lines.
//
//   manifest VERSION
//   kernel NAME SYMBOL ARCH WARP_SIZE
//   dim NAME free|fixed|derived|window SIZE    -1 where it is not known
//   dim NAME group SIZE DIM...              an axis that holds several
//   in|out|inout NAME TYPE STRIDED DIM...
//   param NAME TYPE [DEFAULT_BITS]
//   partial OUTPUT                          `interior` leaves some of its elements unwritten
//   alias OUTPUT INPUT                      the two may be one buffer
//   let TYPE OPERATION OPERAND...           a value, of those before it; or a leaf: const BITS,
//                                           size DIM, param ARGUMENT or stride ARGUMENT AXIS
//   derive DIM VALUE NEEDS                  the last has a bit for each free dim that it reads
//   check VALUE STATUS MESSAGE              the call is refused unless the value is 0
//   workspace VALUE TEMPORARIES             its bytes, and how many pointers follow it in a packet
//
// On a GPU, each of these belongs to the last line of the kind above it:
//
//   sequence WHEN ALIGNMENT BYTES           those that its temporaries take
//   temporary POINTER OFFSET                of a sequence, as a nest is
//   nest RUNS
//   variant WHEN ALIGNMENT
//   launch FUNCTION BLOCKS X Y Z SHARED_BYTES CLUSTER
//
// A program on a GPU has these instead, as lower/buffers.h has them, and then a whole manifest for
// each callee. Slots are numbered across the pools, and -1 is none.
//
//   pool                                    the next three belong to it
//   slot [ARGUMENT]                         the tensor that it stands for; first inouts, then outs
//   buffer OFFSET                           one that is in the workspace
//   copy CALLEE RUNS ACTUAL...              a call from slot 0 to slot 1, to bring an output home
//   scratch OFFSET                          where the callees' workspace begins
//   move|take TO FROM
//   call CALLEE RUNS ACTUAL...              a slot for each tensor and a value for each param, and
//                                           then a value for each free dim
//   repeat COUNT                            the lines up to its `end`
//   end
#include "emit/manifest.h"

#include "emit/emit.h"
#include "emit/program.h"
#include "plan/workspace.h"

#include <assert.h>
#include <inttypes.h>

enum { MANIFEST_VERSION = 3 };

static const char *operation(Writer *w, const Node *node) {
    Arena *arena = w->text.arena;
    switch (node->op) {
    case OP_CONST:
        return text_format(arena, "const %" PRIu64, value_to_bits(node->value, node->type));
    case OP_SIZE: return text_format(arena, "size %d", dims_find(w->dims, node->dim));
    case OP_PARAM: return text_format(arena, "param %d", argument_number(w->kernel, node->param));
    case OP_STRIDE:
        return text_format(arena, "stride %d %d", argument_number(w->kernel, node->tensor),
                           tensor_axis(node->tensor, node->slot));
    default: break;
    }
    assert(op_is_arithmetic(node->op) || node->op == OP_INSIDE);
    Text text = {.arena = arena};
    text_add(&text, op_info(node->op)->name);
    for (int i = 0; i < node->count; i++) text_addf(&text, " %d", manifest_value(w, node->args[i]));
    return text_string(&text);
}

// The functions that C's library lacks, as scalar.c.in has them. Null for any other node.
static Node *spelled_out(Graph *g, const Node *node) {
    if (node->op != OP_RSQRT && node->op != OP_SIGMOID) return NULL;
    Node *x = node->args[0], *one = ir_number(g, node->type, 1);
    if (node->op == OP_RSQRT) return ir_binary(g, OP_DIV, one, ir_unary(g, OP_SQRT, x));
    Node *e = ir_unary(g, OP_EXP, ir_unary(g, OP_NEG, ir_unary(g, OP_FABS, x)));
    Node *is_negative = ir_binary(g, OP_LT, x, ir_number(g, node->type, 0));
    return ir_binary(g, OP_DIV, ir_select(g, is_negative, e, one), ir_binary(g, OP_ADD, one, e));
}

int manifest_value(Writer *w, const Node *node) {
    if (node->op == OP_SIZE && node->dim->kind == DIM_DERIVED)
        return manifest_value(w, node->dim->formula);
    const Node *spelled = spelled_out(w->kernel->graph, node);
    if (spelled) return manifest_value(w, spelled);
    const int *known = map_get(&w->numbers, node);
    if (known) return *known;
    const char *computed = operation(w, node);
    text_addf(&w->text, "let %s %s\n", type_name(node->type), computed);
    map_put(&w->numbers, node, NEW(w->text.arena, w->value_count));
    return w->value_count++;
}

static void write_dims(Writer *w) {
    static const char *const kinds[] = {
        [DIM_FREE] = "free", [DIM_FIXED] = "fixed", [DIM_DERIVED] = "derived"};
    EACH (each, w->kernel->dims) {
        const Dim *dim = *each;
        if (dim->kind == DIM_HIDDEN) continue;
        PUSH(w->text.arena, w->dims, dim);
        text_addf(&w->text, "dim %s %s %" PRId64 "\n", dim->name,
                  dim_is_of_window(w->kernel, dim) ? "window" : kinds[dim->kind],
                  ir_is_const(dim->size) ? dim->size->value.i : -1);
    }
}

// The number of the dim or group that is an axis. A group's line is written at its first use.
static int axis_number(Writer *w, Dims dims) {
    if (dims.count == 1) return dims_find(w->dims, dims.at[0]);
    Text names = {.arena = w->text.arena}, members = names;
    int64_t size = 1;
    EACH (dim, dims) {
        text_item(&names, ",", "%s", (*dim)->name);
        text_addf(&members, " %d", dims_find(w->dims, *dim));
        if (size < 0 || !ir_is_const((*dim)->size) ||
            __builtin_mul_overflow(size, (*dim)->size->value.i, &size))
            size = -1;
    }
    const char *line = text_format(names.arena, "dim (%s) group %" PRId64 "%s\n", names.bytes, size,
                                   members.bytes);
    int number = 0;
    while (number < w->groups.count && !text_equal(w->groups.at[number], line)) number++;
    if (number == w->groups.count) {
        PUSH(names.arena, w->groups, line);
        text_add(&w->text, line);
    }
    return w->dims.count + number;
}

static void write_argument(Writer *w, Argument argument) {
    const Tensor *tensor = argument.tensor;
    const Param *param = argument.param;
    if (tensor) {
        Text axes = {.arena = w->text.arena};
        for (int axis = 0; axis < tensor_rank(tensor); axis++)
            text_addf(&axes, " %d", axis_number(w, tensor_axis_dims(tensor, axis)));
        text_addf(&w->text, "%s %s %s %d%s",
                  tensor->old                  ? "inout"
                  : tensor->kind == TENSOR_OUT ? "out"
                                               : "in",
                  tensor->name, type_name(tensor->type), tensor->strided, text_string(&axes));
    } else {
        text_addf(&w->text, "param %s %s", param->name, type_name(param->type));
        if (param->has_default || param->fixed)
            text_addf(&w->text, " %" PRIu64, value_to_bits(param->default_value, param->type));
    }
    text_add(&w->text, "\n");
}

static void write_output(Writer *w, const Output *output) {
    const Kernel *kernel = w->kernel;
    int number = argument_number(kernel, output->tensor);
    if (!ir_is(output->written, true)) text_addf(&w->text, "partial %d\n", number);
    EACH (input, kernel->arguments)
        if (input->tensor && tensor_may_replace(output->tensor, input->tensor))
            text_addf(&w->text, "alias %d %d\n", number, argument_number(kernel, input->tensor));
}

// Operands are computed first, since that writes lines of its own.
static void write_formulas(Writer *w) {
    EACH (check, w->kernel->checks) {
        int fails = manifest_value(w, check->fails);
        text_addf(&w->text, "check %d %d %s\n", fails, check->status, check->message);
    }
    EACH (dim, w->dims) {
        if ((*dim)->kind != DIM_DERIVED) continue;
        int size = manifest_value(w, (*dim)->formula);
        uint32_t needs = 0;
        Dims read = kernel_dims(w->kernel, dim_needs(w->kernel->graph, *dim));
        EACH (other, read) needs |= UINT32_C(1) << dims_find(w->dims, *other);
        text_addf(&w->text, "derive %d %d %" PRIu32 "\n", dims_find(w->dims, *dim), size, needs);
    }
}

static void write_variant(Writer *w, const Variant *variant) {
    int when = manifest_value(w, variant->when);
    text_addf(&w->text, "variant %d %d\n", when, variant->alignment);
    EACH (launch, variant->launches) {
        int blocks = manifest_value(w, launch->blocks);
        text_addf(&w->text, "launch %s %d %d %d %d %d %d\n", launch->function, blocks,
                  launch->block[0], launch->block[1], launch->block[2], launch->shared_bytes,
                  launch->cluster);
    }
}

static void write_sequence(Writer *w, const Sequence *sequence, Tensors pointers) {
    int when = manifest_value(w, sequence->when),
        bytes = manifest_value(w, sequence->temporary_bytes);
    text_addf(&w->text, "sequence %d %d %d\n", when, sequence->alignment, bytes);
    EACH (temporary, sequence->temporaries) {
        int offset = manifest_value(w, temporary->offset);
        text_addf(&w->text, "temporary %d %d\n", temporaries_find(pointers, temporary->tensor),
                  offset);
    }
    EACH (nest, sequence->nests) {
        int runs = manifest_value(w, nest->runs);
        text_addf(&w->text, "nest %d\n", runs);
        EACH (variant, nest->plan->variants) write_variant(w, variant);
    }
}

// The lines that no plan decides.
static Writer write_signature(Arena *arena, const Kernel *kernel, const char *symbol,
                              const char *arch, int warp_size) {
    Writer w = {.kernel = kernel, .text = {.arena = arena}, .numbers = {.arena = arena}};
    text_addf(&w.text, "manifest %d\nkernel %s %s %s %d\n", MANIFEST_VERSION, kernel->name, symbol,
              arch, warp_size);
    write_dims(&w);
    EACH (argument, kernel->arguments) write_argument(&w, *argument);
    EACH (output, kernel->outputs) write_output(&w, output);
    write_formulas(&w);
    return w;
}

const char *emit_signature(Arena *arena, const Kernel *kernel) {
    return write_signature(arena, kernel, kernel->name, "none", 0).text.bytes;
}

const char *emit_manifest(Arena *arena, const Unit *unit) {
    const Plan *plan = unit->plans.at[0];
    const Arch *arch = plan->arch;
    bool is_gpu = arch->target != TARGET_C;
    const char *symbol =
        is_gpu ? text_format(arena, "%s_%s", unit->name, target_name(arch->target)) : unit->name;
    Writer w = write_signature(arena, unit->kernel, symbol, arch->name, arch->warp_size);
    Tensors pointers = plans_temporaries(unit->plans);
    int workspace = manifest_value(&w, plan_workspace(plan));
    text_addf(&w.text, "workspace %d %d\n", workspace, pointers.count);
    if (is_gpu)
        EACH (sequence, plan->sequences) write_sequence(&w, sequence, pointers);
    if (!is_gpu || !plan->program) return text_string(&w.text);
    manifest_program(&w, plan->program);
    Units callees = program_units(unit);
    EACH (callee, callees) text_add(&w.text, emit_manifest(arena, callee));
    return text_string(&w.text);
}
