#include "support/spec.h"

Kernel *kernel_from(const char *text, const char *const *definitions) {
    const Source *source = NEW(test_arena, (Source){"spec.fold", text, strlen(text)});
    FrontOptions options = {.folder = "."};
    for (; definitions && *definitions; definitions++)
        PUSH(test_arena, options.definitions, *definitions);
    Spec spec = {0};
    if (!front_read(test_arena, &(Diag){.stream = stderr}, source, &options, &spec))
        ck_abort_msg("this spec is refused:\n%.3000s", text);
    return LAST(spec.kernels)->program ? LAST(spec.kernels) : spec.kernels.at[0];
}
