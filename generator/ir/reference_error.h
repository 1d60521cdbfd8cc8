// How far right code may be from the reference. The language allows 4 ulp in some functions, a
// fused multiply-add, and any order in a fold; each value carries what those can add up to.
#ifndef FOLDC_IR_REFERENCE_ERROR_H
#define FOLDC_IR_REFERENCE_ERROR_H

#include "ir/node.h"

typedef struct {
    Value value;
    double error; // at most; infinite if any value is right, NaN included
} Estimate;

// Half the distance from 1 to the next f32 or f64, and the least positive one.
double error_roundoff(Type type);
double error_tiny(Type type);

// 0 between equal infinities and between NaNs; infinite between those and anything else.
double error_between(Value a, Value b, Type type);

// The error of an arithmetic node that gave `value`. `reordered` says that it is a step of a fold
// whose roundings may fall elsewhere.
double error_of_op(const Node *node, const Estimate *operands, Value value, bool reordered);

#endif
