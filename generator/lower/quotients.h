// Divisions that share a divisor. Its reciprocal is found once, and each quotient is then a product
// and one correction, which rounds as the division does (Markstein).
#ifndef FOLDC_LOWER_QUOTIENTS_H
#define FOLDC_LOWER_QUOTIENTS_H

#include "ir/rewrite.h"

// For f32, on a target that fuses. The roots are computed at each step of a loop over `dims`.
Nodes quotients_share(Graph *g, Nodes roots, DimSet dims);

#endif
