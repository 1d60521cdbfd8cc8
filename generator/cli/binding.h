// One call of a kernel, put together from NAME=VALUE arguments, -D, and the shapes of .npy files.
#ifndef FOLDC_CLI_BINDING_H
#define FOLDC_CLI_BINDING_H

#include "cli/call.h"
#include "cli/options.h"

// The length of an axis that holds a group of dims.
typedef struct {
    Dims dims;
    int64_t length;
    const char *source;
} GroupLength;

typedef struct {
    Call call;          // its inputs are dense
    const char **given; // per argument: what followed NAME=, or null
    const char **saved; // and the path for what is written to it, or null
    DimSet sized;       // the dims whose size is settled
    const char *sized_by[MAX_DIMS];
    LIST(GroupLength) groups;
} Binding;

// These return false once they have reported an error.

// Takes what the command line says, and the params' defaults. The rest is left open.
bool call_bind(const Options *options, const Kernel *kernel, Binding *binding);
// Derives the other sizes, once the params and free sizes are set, and lays each tensor out
// densely.
bool call_resolve(const Options *options, const Kernel *kernel, Binding *binding);
// The same, after making up the params and sizes that are open, for a call of about so much work.
bool call_fill(const Options *options, const Kernel *kernel, Binding *binding, double work);

// Whether the command line or the spec settles a param.
bool call_has_value(const Kernel *kernel, const Binding *binding, int argument);

#endif
