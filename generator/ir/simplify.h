// The identities that ir_make applies. None of them changes a value.
#ifndef FOLDC_IR_SIMPLIFY_H
#define FOLDC_IR_SIMPLIFY_H

#include "ir/node.h"

// A simpler node that equals `pattern`, or null.
Node *ir_simplify(Graph *g, const Node *pattern);

#endif
