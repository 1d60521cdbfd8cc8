// The back end: kernels and their plans become text.
#ifndef FOLDC_EMIT_EMIT_H
#define FOLDC_EMIT_EMIT_H

#include "plan/plan.h"

typedef struct {
    const char *name; // of the generated function
    const Kernel *kernel;
    Plans plans; // one per arch, all of one target; for C, the best first
} Unit;
typedef LIST(Unit) Units;

typedef enum {
    FORM_SOURCE, // a .c, .cu or .hip file, by the plans' target
    FORM_JIT,    // C that holds the device source, and compiles it through the runtime
    // For the runtime, of one unit and one plan:
    FORM_MODULE,    // C with an entry that takes packed arguments, or bare device source
    FORM_SIMULATED, // the same C interface, around device source that runs on the CPU
} Form;

// What a file was made from, for its first comment.
typedef struct {
    const char *spec, *command;
} Origin;

// `origin` may be null.
const char *emit_source(Arena *arena, Units units, Form form, const Origin *origin);
// The same for every target; it does not read the plans.
const char *emit_header(Arena *arena, Units units);
// The header for Fortran: a module, which is named after the file at `path`.
const char *emit_fortran(Arena *arena, Units units, const char *path);
// Whether foldc wrote this header, in either language.
bool emit_is_header(const char *text);
// What follows the unit's name in the name of each function that a header declares.
Strings emit_function_suffixes(Arena *arena, const Kernel *kernel);
// What the runtime knows of a module: arguments, shapes, checks and, on a GPU, launches.
const char *emit_manifest(Arena *arena, const Unit *unit);
// A manifest of only the arguments, shapes and checks.
const char *emit_signature(Arena *arena, const Kernel *kernel);

// A condition or size of a plan, in the spec's terms: "cols <= 1024".
const char *emit_describe(Graph *g, Node *node);
// All that a variant or a sequence needs in order to run; and the same as one of so many choices.
const char *emit_condition(Graph *g, Node *when, int alignment);
const char *emit_choice(Graph *g, Node *when, int alignment, int choices);
// Users know nests as stages. A nest's title says what it does, and ends with its fusions.
const char *emit_nest_title(const Sequence *sequence, const NestPlan *nest);
Strings emit_fusions(const NestPlan *nest);
const char *emit_tensor_name(Arena *arena, const Tensor *tensor);
// Why a function cannot have this name, or null if it can.
const char *emit_name_clash(Arena *arena, const char *name);

#endif
