// Numbers as a spec writes them.
#ifndef FOLDC_FRONT_NUMBER_H
#define FOLDC_FRONT_NUMBER_H

#include "ir/type.h"

typedef struct {
    Type type;
    Value value;
    bool weak; // floating and without a suffix: an f64 until it meets another floating type
} Number;

// Reads one of C's integer, floating or character constants. Returns what is wrong, or null.
const char *number_parse_literal(const char *text, Number *number);
// Whether the type holds the number; a floating type may round it.
bool number_fits(Number number, Type type);

#endif
