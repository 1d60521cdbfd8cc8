// What each PTX instruction becomes in machine code. Only NVIDIA's tools can read that, so this is
// an estimate, and errs low: it knows what ptxas merges, and counts no copy of a register.
#include "ptx/ptx.h"

enum { PREDICATED = 8 }; // instructions that get a predicate, in place of a branch around them

typedef struct {
    Instruction *writer; // the last
    int writes, reads;
    bool is_widened; // as a pair of fp8
} Usage;

typedef struct {
    int all;
    Pipe pipe;
    int on_pipe;
} Cost;

static Cost on(Pipe pipe, int count) {
    return (Cost){count, pipe, count};
}

static Cost conversion_cost(const Instruction *in) {
    bool from_real = type_is_float(in->from), to_real = type_is_float(in->type);
    if (!from_real && !to_real)
        return on(PIPE_INTEGER, HAS(in, sat) ? 2
                                             : type_is_signed(in->from) &&
                                                   type_size(in->from) < type_size(in->type));
    if (type_is_half(in->from) || (HAS(in, sat) && to_real)) return on(PIPE_ANY, 1);
    bool is_quick = type_is_minifloat(in->type) ||
                    (in->type == TYPE_F32 && !from_real && type_size(in->from) == 4);
    return on(is_quick ? PIPE_INTEGER : PIPE_SPECIAL, 1);
}

static Cost real_cost(const Instruction *in) {
    bool is_double = in->type == TYPE_F64;
    switch (in->opcode) {
    case PTX_ABS:
    case PTX_NEG: return on(PIPE_ANY, 0);
    case PTX_MAX:
    case PTX_MIN:
    case PTX_SETP: return on(is_double ? PIPE_DOUBLE : PIPE_INTEGER, 1);
    case PTX_COPYSIGN: return on(PIPE_INTEGER, 1);
    case PTX_ADD:
    case PTX_SUB:
    case PTX_MUL:
    case PTX_MAD:
    case PTX_FMA: return on(is_double ? PIPE_DOUBLE : PIPE_ANY, 1);
    default: break;
    }
    // An exact quotient or root refines the special unit's first guess, and tests for rare cases.
    if (!HAS(in, approx))
        return is_double ? (Cost){14, PIPE_DOUBLE, 8} : (Cost){10, PIPE_SPECIAL, 1};
    return (Cost){HAS(in, ftz) ? 1 : 4, PIPE_SPECIAL, 1};
}

// `distance` is that of a branch.
static Cost cost_of(const Instruction *in, int distance) {
    int words = in->type != TYPE_COUNT && type_size(in->type) == 8 ? 2 : 1;
    switch (in->opcode) {
    case PTX_CVTA: return on(PIPE_ANY, 0);
    case PTX_LD:
    case PTX_ST: return on(PIPE_ANY, !HAS(in, param));
    case PTX_BAR:
    case PTX_BARRIER:
    case PTX_CALL:
    case PTX_CP:
    case PTX_MAPA:
    case PTX_RET:
    case PTX_SHFL: return on(PIPE_ANY, 1);
    case PTX_BRA: return on(PIPE_ANY, in->guard && (distance < 0 || distance > PREDICATED));
    case PTX_CVT: return conversion_cost(in);
    case PTX_SELP: return on(PIPE_INTEGER, words);
    case PTX_MOV: return on(PIPE_INTEGER, words == 1 && in->operands.count + in->results.count > 2);
    default: break;
    }
    if (type_is_float(in->type)) return real_cost(in);
    switch (in->opcode) {
    case PTX_DIV:
    case PTX_REM: return on(PIPE_ANY, words == 2 ? 70 : 10);
    case PTX_MUL:
    case PTX_MAD: return on(PIPE_ANY, words == 1 ? 1 : HAS(in, hi) ? 6 : 3);
    case PTX_ADD: // these may be done as products
    case PTX_SUB:
    case PTX_NEG:
    case PTX_SHL: return on(PIPE_ANY, words);
    case PTX_MAX:
    case PTX_MIN: return on(PIPE_INTEGER, words * words);
    default: return on(PIPE_INTEGER, words);
    }
}

static bool is_logic(const Instruction *in) {
    return in->opcode == PTX_AND || in->opcode == PTX_OR || in->opcode == PTX_XOR ||
           in->opcode == PTX_NOT;
}

static bool reads(const Instruction *in, int reg) {
    EACH (operand, in->operands)
        if (reg && operand->reg == reg) return true;
    return false;
}

// Whether one machine instruction does the work of both.
static bool absorbs(const Instruction *user, const Instruction *source) {
    Opcode of = source->opcode;
    bool is_integer = user->type != TYPE_COUNT && type_is_integer(user->type);
    if (is_logic(user)) return is_logic(source) || of == PTX_SETP;
    if (is_integer && (user->opcode == PTX_ADD || user->opcode == PTX_SUB))
        return of == PTX_ADD || of == PTX_SUB || of == PTX_MUL || of == PTX_SHL;
    if (is_integer && (user->opcode == PTX_MAX || user->opcode == PTX_MIN))
        return of == user->opcode && type_size(user->type) < 8;
    return user->opcode == PTX_MOV && user->operands.count == 2 && of == PTX_CVT &&
           type_is_half(source->type);
}

// A choice between a value and its update is that update, under a predicate.
static bool is_predication(const Instruction *in, const Usage *usage) {
    for (int side = 0; in->opcode == PTX_SELP && side < 2; side++) {
        const Usage *update = &usage[in->operands.at[side].reg];
        if (update->writer && update->reads == 1 &&
            reads(update->writer, in->operands.at[!side].reg))
            return true;
    }
    return false;
}

// Each fp8 of a pair asks for the conversion of both, and ptxas does that once.
static bool widens_again(const Instruction *in, Usage *usage) {
    if (in->opcode != PTX_CVT || !type_is_fp8(in->from)) return false;
    Usage *pair = &usage[in->operands.at[0].reg];
    bool was_widened = pair->is_widened;
    pair->is_widened = pair->writes == 1;
    return was_widened;
}

void ptx_estimate_costs(Arena *arena, PtxKernel *k) {
    Usage *usage = NEW_ARRAY(arena, Usage, k->registers);
    bool *has_absorbed = NEW_ARRAY(arena, bool, k->code.count);
    EACH (in, k->code) {
        EACH (result, in->results)
            if (result->reg) usage[result->reg].writer = in, usage[result->reg].writes++;
        EACH (operand, in->operands) usage[operand->reg].reads++;
        usage[in->guard].reads++;
    }
    EACH (in, k->code) {
        Cost cost = is_predication(in, usage) || widens_again(in, usage)
                        ? on(PIPE_ANY, 0)
                        : cost_of(in, in->target - (int)(in - k->code.at));
        in->uses[cost.pipe] = cost.on_pipe;
        in->uses[PIPE_ANY] = cost.all;
        EACH (operand, in->operands) {
            const Usage *u = &usage[operand->reg];
            if (u->writes != 1 || u->reads != 1 || !absorbs(in, u->writer) ||
                (has_absorbed[u->writer - k->code.at] && in->opcode != PTX_MOV))
                continue;
            memset(u->writer->uses, 0, sizeof in->uses);
            has_absorbed[in - k->code.at] = true;
            if (HAS(u->writer, wide)) in->uses[PIPE_ANY] = 1;
            if (in->opcode != PTX_MOV) break;
        }
    }
}
