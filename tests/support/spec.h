// A spec's text as a checked kernel, for tests of the later passes.
#ifndef FOLDC_TESTS_SPEC_H
#define FOLDC_TESTS_SPEC_H

#include "front/front.h"
#include "support/support.h"

// The program that ends the spec, or else its first kernel. `definitions` are as for -D, and end
// with a null; it may be null itself.
Kernel *kernel_from(const char *text, const char *const *definitions);

#endif
