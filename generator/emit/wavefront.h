// Fills wavefront.c.in, which has a chain's turns and steps for every target.
#ifndef FOLDC_EMIT_WAVEFRONT_H
#define FOLDC_EMIT_WAVEFRONT_H

#include "emit/interface.h"
#include "plan/wavefront.h"

// Fills an item of the target's section `leg`. `number` is the leg's place in wavefront_legs.
typedef void LegFiller(void *context, Holes *holes, Scope *scope, const Leg *leg, int number);

// `top` is the function's scope, and gets the lines that no tile changes.
void wavefront_fill(Holes *holes, Scope *top, const Wavefront *wavefront, LegFiller *fill_leg,
                    void *context);

#endif
