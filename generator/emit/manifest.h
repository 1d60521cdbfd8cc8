// What the two files that write a manifest share. manifest.c has the format.
#ifndef FOLDC_EMIT_MANIFEST_H
#define FOLDC_EMIT_MANIFEST_H

#include "ir/rewrite.h"
#include "plan/program.h"

typedef struct {
    const Kernel *kernel;
    Text text;
    Dims dims;       // all but the hidden ones
    Strings groups;  // their lines, which come after those
    NodeMap numbers; // of the values written so far
    int value_count;
} Writer;

// Writes the lines that compute a node, unless that is done, and returns its number.
int manifest_value(Writer *w, const Node *node);
// Its pools and instructions.
void manifest_program(Writer *w, const ProgramPlan *program);

#endif
