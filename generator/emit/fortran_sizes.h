// Sizes and their checks, as Fortran expressions. Fortran has no unsigned types and its integers
// may not overflow, so each value is held in 64 bits as a Value is, and arithmetic that may wrap
// calls the helpers in fortran.f90.in.
#ifndef FOLDC_EMIT_FORTRAN_SIZES_H
#define FOLDC_EMIT_FORTRAN_SIZES_H

#include "emit/interface.h"

// Start one with its graph, members and names, and the arena of `lines` and `printed`.
typedef struct {
    Graph *graph;
    Members members;
    Strings names; // of the members, in Fortran
    Text lines;    // assignments to fc_value(:), which must come before the expressions
    int value_count;
    NodeMap printed;
    bool assumes_no_overflow;
} FortranSizes;

// Whether the node is all integer arithmetic, as those below must be.
bool fortran_can_print(Graph *g, Node *node);
// An integer(c_int64_t), and a logical.
const char *fortran_integer(FortranSizes *sizes, Node *node);
const char *fortran_logical(FortranSizes *sizes, Node *node);
// An array's bound; or null if it needs a helper or an assignment, which an interface cannot have.
const char *fortran_extent(const FortranSizes *sizes, Node *length);

#endif
