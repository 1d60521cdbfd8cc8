// libfoldc: compiles kernels while a program runs, caches them and launches them. See libfoldc(3).
//
//     foldc_option options[] = {{FOLDC_SPEC_FILE, "softmax.fold"}, {FOLDC_DEFINE, "cols=768"}};
//     foldc_value values[] = {foldc_tensor("x", &x), foldc_tensor("y", &y)}; // two DLTensors
//     foldc_kernel *kernel;
//     if (foldc_load(options, 2, &kernel) || foldc_launch(kernel, values, 2))
//         fprintf(stderr, "%s\n", foldc_error());
//     foldc_release(kernel);
//
// Any thread may call any function. One that returns an int returns FOLDC_OK or an error's code.
// Later releases only add: functions, enumerators, and members at the end of foldc_argument.
#ifndef FOLDC_H
#define FOLDC_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// What generated functions return too.
#ifndef FOLDC_STATUS_CODES
#define FOLDC_STATUS_CODES
enum {
    FOLDC_OK,
    FOLDC_ESIZE,
    FOLDC_EWINDOW,
    FOLDC_ENULL,
    FOLDC_EOVERLAP,
    FOLDC_EFIXED,
    FOLDC_EWORKSPACE,
    FOLDC_EDEVICE
};
#endif

enum {
    FOLDC_ESPEC = 32, // the spec cannot be read, or foldc refuses it, a definition or a schedule
    FOLDC_EARGUMENT,  // an option or a value is missing, unknown or of the wrong type or shape
    FOLDC_EMISSING,   // a compiler, library or device is not there
    FOLDC_ECOMPILE,   // foldc or a compiler failed for another reason
    FOLDC_ESYSTEM     // no memory, file descriptor or process is to be had
};

// The library's release, as "MAJOR.MINOR.PATCH".
const char *foldc_version(void);
// The message of this thread's last failure, valid until its next call. Never null.
const char *foldc_error(void);

// Loading

typedef struct foldc_kernel foldc_kernel;

enum {
    FOLDC_SPEC_FILE = 1, // its path; beside FOLDC_SPEC_TEXT it only names and places that text
    FOLDC_SPEC_TEXT,     // the spec itself
    FOLDC_KERNEL,        // as -k; needed if the spec has several, and no program
    FOLDC_DEFINE,        // NAME=VALUE, as -D; repeatable
    FOLDC_SCHEDULE,      // KEY=VALUE, as -S; repeatable
    FOLDC_INCLUDE,       // a folder, as -I; repeatable
    FOLDC_DEVICE,   // cpu (the default), cuda[:N], hip[:N], sim:ARCH, or none to compile nothing
    FOLDC_ARCH,     // one arch to plan for; by default the device's own
    FOLDC_GENERATOR // the path of foldc; by default $FOLDC, or else foldc along $PATH
};

// An option whose value is null is left out.
typedef struct {
    int key;
    const char *value;
} foldc_option;

// Sets *kernel, to null on a failure.
int foldc_load(const foldc_option *options, size_t count, foldc_kernel **kernel);
// Takes null too. No call on the kernel may be in progress.
void foldc_release(foldc_kernel *kernel);

// What a kernel takes. Strings and arguments live as long as it does.

enum { FOLDC_INPUT = 1, FOLDC_OUTPUT, FOLDC_PARAM, FOLDC_INOUT };

typedef struct {
    const char *name;
    int role;                 // FOLDC_INPUT, FOLDC_OUTPUT, FOLDC_INOUT or FOLDC_PARAM
    const char *type;         // as a spec writes it: "f32"
    int type_code, type_bits; // as DLPack does
    int rank;
    const char *const *dims; // their names; that of a group is like "(g,b)"
    const int64_t *shape;    // -1 where the call decides
    int strided;
    int has_default; // a param that may be left out
    int is_partial;  // an output of which the boundary `interior` leaves some elements unwritten
    int64_t default_integer; // of a param that has one, by its type; a u64's is its bits
    double default_real;
    const uint64_t
        *needs; // for each axis, the free dims that its size follows from: see foldc_dim_at
} foldc_argument;

const char *foldc_name(const foldc_kernel *kernel);
const char *foldc_arch(const foldc_kernel *kernel);
// In the order declared; null past the last.
const foldc_argument *foldc_argument_at(const foldc_kernel *kernel, size_t index);
// The names of the free dims, in order of first appearance; null past the last. The dim at
// `index` has that bit in an argument's `needs`.
const char *foldc_dim_at(const foldc_kernel *kernel, size_t index);

// Launching

enum { FOLDC_TENSOR = 1, FOLDC_INTEGER, FOLDC_UNSIGNED, FOLDC_REAL, FOLDC_STREAM, FOLDC_WORKSPACE };

// One thing that a call is given. Values come in any order, and the functions below make them.
typedef struct {
    int kind;
    const char *name;
    const void *pointer;
    int64_t integer;
    double real;
} foldc_value;

// `tensor` points at a DLTensor.
static inline foldc_value foldc_tensor(const char *name, const void *tensor) {
    foldc_value value = {FOLDC_TENSOR, name, tensor, 0, 0};
    return value;
}

// A param, or the size of a dim.
static inline foldc_value foldc_integer(const char *name, int64_t integer) {
    foldc_value value = {FOLDC_INTEGER, name, NULL, integer, 0};
    return value;
}

static inline foldc_value foldc_unsigned(const char *name, uint64_t integer) {
    foldc_value value = {FOLDC_UNSIGNED, name, NULL, (int64_t)integer, 0};
    return value;
}

static inline foldc_value foldc_real(const char *name, double real) {
    foldc_value value = {FOLDC_REAL, name, NULL, 0, real};
    return value;
}

// A CUDA or HIP stream, in place of the default one.
static inline foldc_value foldc_stream(void *stream) {
    foldc_value value = {FOLDC_STREAM, NULL, stream, 0, 0};
    return value;
}

// Device memory aligned to 256 bytes. Without it, a launch allocates its own in stream order.
static inline foldc_value foldc_workspace(void *memory, size_t bytes) {
    foldc_value value = {FOLDC_WORKSPACE, NULL, memory, (int64_t)bytes, 0};
    return value;
}

// Needs every tensor, and each param without a default. On a GPU it only enqueues.
int foldc_launch(const foldc_kernel *kernel, const foldc_value *values, size_t count);

// These three need the integer params, and enough tensors or sizes to tell each free dim. They read
// no tensor's data or device. `sizes` has room for each free dim, and `shape` for the named
// tensor's rank.
int foldc_sizes(const foldc_kernel *kernel, const foldc_value *values, size_t count,
                int64_t *sizes);
int foldc_shape(const foldc_kernel *kernel, const foldc_value *values, size_t count,
                const char *tensor, int64_t *shape);
int foldc_workspace_size(const foldc_kernel *kernel, const foldc_value *values, size_t count,
                         size_t *bytes);

// The function that the generated header declares, to be cast to its type. It outlives the kernel.
// A kernel on a real GPU has none.
typedef void foldc_any_function(void);
int foldc_function(const foldc_kernel *kernel, foldc_any_function **function);

// Memory on the kernel's device, for programs that have no GPU library of their own. For cpu and
// sim:ARCH it is the host's.

// The two members of the DLDevice that the kernel's tensors must have.
int foldc_device_type(const foldc_kernel *kernel);
int foldc_device_id(const foldc_kernel *kernel);
// Aligned to 256 bytes, not cleared, and to be freed before the kernel is released.
int foldc_allocate(const foldc_kernel *kernel, size_t bytes, void **memory);
void foldc_free(const foldc_kernel *kernel, void *memory);
// In order on the default stream. Either side may be on the host, and is done with on return.
int foldc_copy(const foldc_kernel *kernel, void *to, const void *from, size_t bytes);
// Waits for all that the device has been given, and reports a launch that went wrong.
int foldc_synchronize(const foldc_kernel *kernel);

// What the files written by `foldc --jit` call. Each failure is FOLDC_EDEVICE, with a message.

typedef struct {
    const char *name;
    int block[3];
    int shared_bytes; // dynamic
    int cluster;      // blocks, as the function declares; 1 for none
} foldc_jit_function;

typedef struct {
    const char *arch;
    int warp_size;
    const char *const *source; // pieces to be joined, and then null
    const foldc_jit_function *functions;
    int function_count;
} foldc_jit_plan;

typedef struct foldc_jit_module foldc_jit_module;

// A static variable of the generated file.
typedef struct {
    const char *target; // "cuda" or "hip"
    const foldc_jit_plan *plans;
    int plan_count;
    foldc_jit_module *modules; // starts as null, and is the library's
} foldc_jit;

// Picks the plan that suits the caller's current device, and loads it there unless that is done.
int foldc_jit_load(foldc_jit *jit, const foldc_jit_module **module, int *plan);
// Only enqueues, and not even that for 0 blocks. `arguments` is the function's one parameter.
int foldc_jit_launch(const foldc_jit_module *module, int function, int64_t blocks,
                     const void *arguments, void *stream);

#ifdef __cplusplus
}
#endif

#endif
