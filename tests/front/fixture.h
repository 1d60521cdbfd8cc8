// What the front end's suites share: reading a spec for its diagnostics, and running a kernel in
// the reference evaluator.
#ifndef FOLDC_TESTS_FRONT_FIXTURE_H
#define FOLDC_TESTS_FRONT_FIXTURE_H

#include "cli/call.h"
#include "support/spec.h"

#include <stdlib.h>

typedef struct {
    bool accepted;
    ExitStatus status;
    const char *said;
    Spec spec;
} Reading;

static inline Reading read_source(Source source, FrontOptions options) {
    Reading reading = {0};
    char *said = NULL;
    size_t length = 0;
    Diag diag = {.stream = open_memstream(&said, &length)};
    reading.accepted =
        front_read(test_arena, &diag, NEW(test_arena, source), &options, &reading.spec);
    fclose(diag.stream);
    reading.said = text_slice(test_arena, said, length);
    reading.status = diag.status;
    free(said);
    return reading;
}

// `definition` is as for -D, or null.
static inline Reading read_spec(const char *text, const char *definition) {
    FrontOptions options = {.folder = temp_folder()};
    if (definition) PUSH(test_arena, options.definitions, definition);
    return read_source((Source){"k.fold", text, strlen(text)}, options);
}

#define SIZES(...) ((const int64_t[MAX_DIMS]){__VA_ARGS__})
#define OPERANDS(...) ((Operand[]){__VA_ARGS__})

// Takes the free sizes in order, and leaves all of the sizes in `call`. Tensors are dense.
static inline Status size_call(const Kernel *kernel, Operand *operands, const int64_t *sizes,
                               Call *call) {
    *call = (Call){.operands = operands};
    EACH (dim, kernel->dims)
        if ((*dim)->kind == DIM_FREE) call->sizes[(*dim)->id] = *sizes++;
    const Check *failed = reference_sizes(kernel, call);
    return failed ? failed->status : STATUS_OK;
}

static inline void run_call(const Kernel *kernel, const Call *call) {
    for (int i = 0; i < kernel->arguments.count; i++) {
        const Tensor *tensor = kernel->arguments.at[i].tensor;
        if (tensor) call_make_dense(call, tensor, &call->operands[i]);
    }
    reference_run(kernel, call);
}

static inline void run_spec(const char *text, Operand *operands, const int64_t *sizes) {
    const Kernel *kernel = kernel_from(text, NULL);
    Call call;
    ck_assert_int_eq(size_call(kernel, operands, sizes, &call), STATUS_OK);
    run_call(kernel, &call);
}

#endif
