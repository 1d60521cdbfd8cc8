// The element types, and values of them.
#ifndef FOLDC_IR_TYPE_H
#define FOLDC_IR_TYPE_H

#include <stdbool.h>
#include <stdint.h>

// Only loads, casts and stores touch the minifloats, which are the floating types narrower than
// f32; arithmetic on them is done in f32.
typedef enum {
    TYPE_BOOL,
    TYPE_I8,
    TYPE_U8,
    TYPE_I16,
    TYPE_U16,
    TYPE_I32,
    TYPE_U32,
    TYPE_I64,
    TYPE_U64,
    TYPE_F8E4M3,
    TYPE_F8E5M2,
    TYPE_F16,
    TYPE_BF16,
    TYPE_F32,
    TYPE_F64,
    TYPE_COUNT
} Type;

// An integer is held extended to 64 bits, and a floating value as the double that equals it.
typedef union {
    int64_t i;
    uint64_t u;
    double f;
} Value;

const char *type_name(Type type);   // as in a spec
const char *type_c_name(Type type); // as in memory
int type_size(Type type);
bool type_is_float(Type type);
bool type_is_minifloat(Type type);
bool type_is_half(Type type);
bool type_is_fp8(Type type);     // a conversion to these saturates
bool type_is_integer(Type type); // bool is not
bool type_is_signed(Type type);  // of the integers
Type type_integer(int size, bool is_signed);

// Infinities for the floating types, though f8e4m3 cannot store them.
Value type_lowest(Type type);
Value type_highest(Type type);

// A long double holds every value of every type.
long double value_exact(Value value, Type type);
// A cast, as the language defines it.
Value value_convert(Value value, Type from, Type to);
// To and from the bits of one element in memory.
uint64_t value_to_bits(Value value, Type type);
Value value_from_bits(uint64_t bits, Type type);
Value value_load(const void *elements, int64_t index, Type type);
void value_store(void *elements, int64_t index, Type type, Value value);

#endif
