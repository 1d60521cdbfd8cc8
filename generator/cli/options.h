// The command line, parsed: one set of options serves every command.
#ifndef FOLDC_CLI_OPTIONS_H
#define FOLDC_CLI_OPTIONS_H

#include "front/front.h"
#include "plan/arch.h"

// The groups of options that a command may take.
enum {
    TAKES_SPEC = 1 << 0,     // SPEC, -k, -D, -S, -I, --arch, --target
    TAKES_OUTPUT = 1 << 1,   // -o
    TAKES_BUILD = 1 << 2,    // --header, --jit, --name, --prefix, and the depfile's
    TAKES_DEVICE = 1 << 3,   // --device
    TAKES_BINDINGS = 1 << 4, // NAME=VALUE after SPEC
    TAKES_JSON = 1 << 5,
    TAKES_BUDGET = 1 << 6,
    TAKES_CLEAR = 1 << 7,
    TAKES_REPORT = 1 << 8,
    TAKES_DUMP = 1 << 9,
};

typedef enum { DEVICE_CPU, DEVICE_CUDA, DEVICE_HIP, DEVICE_SIM, DEVICE_REF } DeviceKind;

typedef struct {
    Arena *arena;
    Diag *diag; // its status becomes the command's

    const char *spec; // a path, or "-"
    FrontOptions front;
    Settings overrides; // of -S
    Strings bindings;

    Target target;      // by --target, else by --device, the suffix of -o, or --arch
    Archs archs;        // of --arch or sim:ARCH, all of the target, the best first; may be empty
    const char *device; // as written; "cpu" by default
    DeviceKind device_kind;
    const char *report; // from libfoldc, of the GPU that --arch names; may be null

    const char *output, *name, *prefix; // null if not given
    Strings headers;                    // each --header, in order
    const char *depfile;
    Strings depfile_targets;
    bool wants_depfile, phony_headers, plain_names;

    double budget; // in seconds; 0 if not given
    bool jit, json, dump, clear, help, version;
} Options;

// Fills in all but `arena` and `diag`; argv[0] is skipped. Returns false once it has reported an
// error.
bool options_parse(Options *options, unsigned takes, int argc, char **argv);

// Reports wrong usage. Returns false.
bool options_refuse(const Options *options, const char *pattern, ...) PRINTF_LIKE(2);

#endif
