// A CUDA kernel as NVRTC compiles it: one PTX entry, with the functions that it may call.
#ifndef FOLDC_PTX_PTX_H
#define FOLDC_PTX_PTX_H

#include "ir/type.h"
#include "util/text.h"

// Each row: the opcode, its name, and whether its first operand is a result.
#define PTX_OPCODES(X)          \
    X(ABS, abs, true)           \
    X(ADD, add, true)           \
    X(ADDC, addc, true)         \
    X(AND, and, true)           \
    X(ATOM, atom, true)         \
    X(BAR, bar, false)          \
    X(BARRIER, barrier, false)  \
    X(BFE, bfe, true)           \
    X(BFI, bfi, true)           \
    X(BFIND, bfind, true)       \
    X(BRA, bra, false)          \
    X(BREV, brev, true)         \
    X(CALL, call, false)        \
    X(CLZ, clz, true)           \
    X(COPYSIGN, copysign, true) \
    X(COS, cos, true)           \
    X(CP, cp, false)            \
    X(CVT, cvt, true)           \
    X(CVTA, cvta, true)         \
    X(DIV, div, true)           \
    X(DP2A, dp2a, true)         \
    X(DP4A, dp4a, true)         \
    X(EX2, ex2, true)           \
    X(FMA, fma, true)           \
    X(LD, ld, true)             \
    X(LG2, lg2, true)           \
    X(MAD, mad, true)           \
    X(MADC, madc, true)         \
    X(MAPA, mapa, true)         \
    X(MAX, max, true)           \
    X(MIN, min, true)           \
    X(MOV, mov, true)           \
    X(MUL, mul, true)           \
    X(NEG, neg, true)           \
    X(NOT, not, true)           \
    X(OR, or, true)             \
    X(POPC, popc, true)         \
    X(PRMT, prmt, true)         \
    X(RCP, rcp, true)           \
    X(REM, rem, true)           \
    X(RET, ret, false)          \
    X(RSQRT, rsqrt, true)       \
    X(SELP, selp, true)         \
    X(SETP, setp, true)         \
    X(SHF, shf, true)           \
    X(SHFL, shfl, true)         \
    X(SHL, shl, true)           \
    X(SHR, shr, true)           \
    X(SIN, sin, true)           \
    X(SQRT, sqrt, true)         \
    X(ST, st, false)            \
    X(SUB, sub, true)           \
    X(SUBC, subc, true)         \
    X(XOR, xor, true)

typedef enum {
#define X(opcode, ...) PTX_##opcode,
    PTX_OPCODES(X)
#undef X
} Opcode;

// The modifiers that change a value or a cost. Each is a bit of an instruction's `modifiers`.
// clang-format off
#define PTX_MODIFIERS(X)                                                                         \
    X(approx) X(ftz) X(sat) X(NaN) X(rz) X(rm) X(rp) X(rni) X(rzi) X(rmi) X(rpi) X(hi) X(wide)   \
    X(cc) X(l) X(clamp) X(shiftamt) X(up) X(down) X(bfly) X(cluster) X(arrive) X(to) X(nc)       \
    X(global) X(shared) X(local) X(param)
// clang-format on

typedef enum {
#define X(name) MODIFIER_##name,
    PTX_MODIFIERS(X)
#undef X
} Modifier;
#define HAS(instruction, name) (((instruction)->modifiers >> MODIFIER_##name & 1) != 0)

// A comparison is the set of outcomes for which it holds.
enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

// Register 0 is always 0. The launch sets these, each with its x, y and z.
enum { REG_TID = 1, REG_NTID = 4, REG_CTAID = 7, REG_NCTAID = 10, REG_CARRY = 13, REG_FIRST };

// Its value is the register's plus the constant, so one form serves numbers and addresses too.
typedef struct {
    int reg;
    uint64_t constant;
} PtxOperand;

// The units of a multiprocessor that an instruction can wait for.
typedef enum { PIPE_ANY, PIPE_INTEGER, PIPE_SPECIAL, PIPE_DOUBLE, PIPE_COUNT } Pipe;

typedef struct {
    Opcode opcode;
    const char *text; // the opcode with its modifiers
    unsigned modifiers, comparison;
    Type type, from; // the first that it names, and the last
    bool is_pair;    // `type` is that of each half of the result
    int guard;       // a predicate register, or 0
    bool is_negated;
    LIST(PtxOperand) results, operands; // an address comes first
    int target;                         // of a branch or a call

    int meeting;          // where the lanes that a branch parts meet again: see flow.c
    int uses[PIPE_COUNT]; // machine instructions, in all and on each pipe: see cost.c
} Instruction;

// The upper bits of a generic address say which memory it is in.
enum { WINDOW_BITS = 44 };
enum { WINDOW_SHARED = 1, WINDOW_LOCAL, WINDOW_TABLES, WINDOW_FIRST_TENSOR };

typedef struct {
    LIST(Instruction) code;
    int entry;
    int registers;
    int shared_bytes; // static; the dynamic array follows
    int local_bytes;  // with every parameter; the kernel's is at 0
    LIST(uint8_t) tables;
} PtxKernel;

// Returns null, or what it could not read.
const char *ptx_parse(Arena *arena, const char *text, const char *entry, PtxKernel *kernel);

// The two analyses that ptx_parse ends with.
void ptx_find_meetings(Arena *arena, PtxKernel *kernel);
void ptx_estimate_costs(Arena *arena, PtxKernel *kernel);

// One lane's result of an instruction that only computes. `carry` is read and set by the few that
// chain additions.
uint64_t ptx_compute(const Instruction *in, const uint64_t *operands, uint64_t *carry);

#endif
