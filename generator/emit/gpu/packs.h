// How the elements of a pack are read and written, in reductions and patches alike.
#ifndef FOLDC_EMIT_GPU_PACKS_H
#define FOLDC_EMIT_GPU_PACKS_H

#include "emit/print/print.h"

// An element of a pack that has been loaded.
const char *pack_lane(Printer *printer, Type type, int lanes, const char *pack, const char *lane);
// Binds a load to that element, and its f32 too where neighbours are widened together.
void pack_bind(Scope *scope, Node *load, int lanes, const char *pack, const char *lane);

// A pack that is to be stored. Its elements are assigned one by one, as `lanes` and a subscript.
typedef struct {
    const char *lanes, *pack;
    bool rounds; // they are f32, and are rounded to minifloats together
} Result;

// Declares it in the scope. `values` are those that it will hold.
Result result_declare(Scope *scope, const Tensor *tensor, Type type, int lanes, Nodes values);
// What to assign for a value.
Node *result_lane(Result result, Node *value);

#endif
