#include "formula.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(void *) == sizeof(int64_t),
               "a packet is laid out for a little-endian 64-bit machine");

const Scalar *rt_scalar(const char *name) {
    static const Scalar scalars[] = {
        {"i64", kDLInt, 64, 0, 0},        {"bool", DL_BOOL, 8, 0, 0},
        {"i8", kDLInt, 8, 0, 0},          {"u8", kDLUInt, 8, 0, 0},
        {"i16", kDLInt, 16, 0, 0},        {"u16", kDLUInt, 16, 0, 0},
        {"i32", kDLInt, 32, 0, 0},        {"u32", kDLUInt, 32, 0, 0},
        {"u64", kDLUInt, 64, 0, 0},       {"f16", kDLFloat, 16, 10, 0},
        {"bf16", kDLBfloat, 16, 7, 0},    {"f32", kDLFloat, 32, 23, 0},
        {"f64", kDLFloat, 64, 52, 0},     {"f8e4m3", DL_F8E4M3, 8, 3, 0x7E},
        {"f8e5m2", DL_F8E5M2, 8, 2, 0x7B}};
    for (int i = 0; i < LENGTH_OF(scalars); i++)
        if (rt_equal(name, scalars[i].name)) return &scalars[i];
    return NULL;
}

void rt_store(void *member, const Scalar *type, uint64_t bits) {
    memcpy(member, &bits, (size_t)type->bits / 8);
}

int rt_opcode(const char *name, Opcode *opcode) {
    static const struct {
        const char *name;
        Opcode opcode;
        int arity;
    } operations[] = {
#define X(opcode, name, arity, value) {#name, DO_##opcode, arity},
        OPERATIONS(X)
#undef X
    };
    for (int i = 0; i < LENGTH_OF(operations); i++) {
        if (!rt_equal(name, operations[i].name)) continue;
        *opcode = operations[i].opcode;
        return operations[i].arity;
    }
    return 0;
}

static bool is_less(const Scalar *type, uint64_t a, uint64_t b) {
    return type->code == kDLInt ? (int64_t)a < (int64_t)b : a < b;
}

static uint64_t shift_right(const Scalar *type, uint64_t a, uint64_t count) {
    return type->code == kDLInt ? (uint64_t)((int64_t)a >> count) : a >> count;
}

static uint64_t divide(const Scalar *type, uint64_t a, uint64_t b) {
    if (b == 0) return 0;
    if (type->code != kDLInt) return a / b;
    return (int64_t)b == -1 ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static uint64_t compute(const Step *steps, int index, const char *packet, const uint64_t *values) {
    const Scalar *type = steps[index].type;
    const int *operands = steps[index].operands;
    Opcode opcode = steps[index].opcode;
    if (opcode == DO_CONST) return steps[index].constant;
    if (opcode == DO_LOAD || opcode == DO_SIZE) {
        uint64_t bits; // what lies past a narrow member is wrapped away
        memcpy(&bits, packet + operands[0], sizeof bits);
        return bits;
    }
    if (opcode > DO_SELECT && (type->fraction_bits || steps[operands[0]].type->fraction_bits))
        return rt_compute_real(steps, &steps[index], values);
    uint64_t a = values[operands[0]], b = values[operands[1]], c = values[operands[2]];
    switch (opcode) {
#define X(opcode, name, arity, value) \
    case DO_##opcode: return value;
        OPERATIONS(X)
#undef X
    default: return 0;
    }
}

void rt_evaluate(const Step *steps, int count, const char *packet, uint64_t *values) {
    for (int i = 0; i < count; i++) {
        uint64_t unused = 64 - (uint64_t)steps[i].type->bits;
        values[i] = shift_right(steps[i].type, compute(steps, i, packet, values) << unused, unused);
    }
}
