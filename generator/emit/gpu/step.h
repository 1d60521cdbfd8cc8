// Prints what plan/gpu/step.h describes.
#ifndef FOLDC_EMIT_GPU_STEP_H
#define FOLDC_EMIT_GPU_STEP_H

#include "emit/print/print.h"
#include "plan/gpu/step.h"

// Names the digits' counts and weights, ahead of the loop that takes numbers apart.
void print_radices(Scope *scope, Digits digits);
// Declares the targets from `number`, which is below 2^32 if it is `is_32_bit`. Those that no root
// reads are marked as unused.
void print_digits(Scope *scope, Digits digits, const char *number, bool is_32_bit, Nodes roots);

// Sets the hole `total` to the digits' product, so many times. Returns the function's scope, in
// which their radices are known.
Scope *print_grid(Holes *holes, Printer *printer, Digits digits, const char *total, int times);
// Returns the scope of a loop's body, which takes `number` apart and skips it unless it is `valid`.
Scope *print_grid_step(Holes *holes, Scope *outer, Digits digits, const char *number,
                       bool is_32_bit, Node *valid, const Step *step);

// In the body of a loop along the dim, takes the packs that the step before has loaded, and loads
// those of the next. `before` gets their declarations.
void print_loads_ahead(Scope *before, Scope *body, const Step *step, const Dim *dim);
// Both return their lines. What a step loads and names is not known to the scope afterwards, but
// the variables that it declares are.
const char *print_step(Scope *scope, const Step *step);
const char *print_declaring_step(Scope *scope, const Step *step);

#endif
