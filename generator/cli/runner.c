#include "cli/runner.h"

#include "cli/units.h"
#include "survey.h"

#include <dlpack/dlpack.h>
#include <stdlib.h>

enum { DEVICE_ALIGNMENT = 256 };

bool runner_succeeded(const Runner *runner, int result) {
    if (result == FOLDC_OK) return true;
    diag_fail(runner->options->diag, result == FOLDC_EMISSING ? EXIT_MISSING : EXIT_FAULT, NOWHERE,
              "%s", foldc_error());
    return false;
}

// For its first output, the reference evaluates every point of every stage that inlining would.
static bool reference_admits(const Options *o, const Kernel *kernel) {
    enum { MAX_EVALUATED = 4 * MAX_INLINED };
    Kernels callees = kernel->program ? program_callees(o->arena, kernel->program) : (Kernels){0};
    EACH (callee, callees)
        if (!reference_admits(o, *callee)) return false;
    if (!lower_can_inline(kernel, MAX_EVALUATED)) {
        diag_error(o->diag, kernel->at,
                   "one output of '%s' takes the reference too many operations; the limit is %d",
                   kernel->name, MAX_EVALUATED);
        return false;
    }
    // It follows no schedule, but one must still be well formed.
    return schedule_resolve(kernel, units_archs(o).at[0], o->overrides, o->diag, &(Schedule){0});
}

bool runner_admits(const Options *o, const Kernel *kernel) {
    if (o->device_kind == DEVICE_REF) return reference_admits(o, kernel);
    if (o->archs.count > 1) return options_refuse(o, "this command takes one arch");
    const Arch *arch = units_archs(o).at[0];
    if (o->device_kind == DEVICE_CPU && o->target != TARGET_C)
        return options_refuse(o, "%s is for a GPU; add --device %s, or use --device sim:%s",
                              o->archs.count ? arch->name : target_name(o->target),
                              target_name(o->target), arch->name);
    if (o->target != TARGET_C && !o->archs.count) return true; // the GPU will say which it is
    if (!plan_kernel(kernel, arch, o->overrides, o->diag)) return false;
    if (o->target != TARGET_C || arch_runs_here(arch)) return true;
    diag_fail(o->diag, EXIT_MISSING, NOWHERE, "this CPU cannot run %s", arch->name);
    return false;
}

bool runner_open(const Options *o, const Source *source, const Kernel *kernel, Runner *runner) {
    *runner = (Runner){.options = o, .kernel = kernel};
    if (o->device_kind == DEVICE_REF) return true;
    char *self = realpath("/proc/self/exe", NULL);
    const foldc_option always[] = {{FOLDC_SPEC_FILE, text_equal(o->spec, "-") ? NULL : o->spec},
                                   {FOLDC_SPEC_TEXT, source->text},
                                   {FOLDC_KERNEL, o->front.kernel},
                                   {FOLDC_DEVICE, o->device},
                                   {FOLDC_ARCH, o->archs.count ? o->archs.at[0]->name : NULL},
                                   {FOLDC_GENERATOR, self}};
    LIST(foldc_option) list = {0};
    for (int i = 0; i < COUNT_OF(always); i++) PUSH(o->arena, list, always[i]);
    EACH (text, o->front.definitions) PUSH(o->arena, list, (foldc_option){FOLDC_DEFINE, *text});
    EACH (path, o->front.include_paths) PUSH(o->arena, list, (foldc_option){FOLDC_INCLUDE, *path});
    EACH (setting, o->overrides)
        PUSH(o->arena, list,
             (foldc_option){FOLDC_SCHEDULE,
                            text_format(o->arena, "%s=%s", setting->key, setting->value)});
    int result = foldc_load(list.at, (size_t)list.count, &runner->loaded);
    free(self);
    return runner_succeeded(runner, result);
}

void runner_close(Runner *runner) {
    foldc_release(runner->loaded);
    runner->loaded = NULL;
}

const char *runner_arch(const Runner *runner) {
    return runner->loaded ? foldc_arch(runner->loaded) : "ref";
}

const Arch *runner_planned_arch(const Runner *runner) {
    Arena *arena = runner->options->arena;
    const Arch *arch = arch_find(arena, runner_arch(runner));
    GpuFacts gpu;
    if (!runner_is_remote(runner) ||
        rt_survey_gpu(target_name(arch->target), foldc_device_id(runner->loaded), &gpu) ||
        !text_equal(gpu.arch, arch->name))
        return arch;
    return arch_fit(
        arena, arch,
        (DeviceReport){gpu.warp_size, gpu.multiprocessors, gpu.shared_bytes, gpu.has_clusters});
}

bool runner_is_remote(const Runner *runner) {
    return runner->loaded && foldc_device_type(runner->loaded) != kDLCPU;
}

// Device memory that lasts until the call is unstaged; null after an error.
static void *allocate(const Runner *runner, Staged *staged, size_t bytes) {
    void *memory = NULL;
    if (!runner_succeeded(runner, foldc_allocate(runner->loaded, bytes, &memory))) return NULL;
    PUSH(runner->options->arena, staged->allocations, memory);
    return memory;
}

// Copies all that the tensor spans, between the host and `remote`, which corresponds to its `data`.
static bool transfer(const Runner *runner, const Call *call, int argument, char *remote,
                     bool back) {
    const Tensor *tensor = runner->kernel->arguments.at[argument].tensor;
    Extent extent = call_extent(call, tensor, &call->operands[argument]);
    int64_t size = type_size(tensor->type), before = extent.origin * size;
    if (!extent.count) return true;
    char *ends[] = {remote - before, (char *)call->operands[argument].data - before};
    return runner_succeeded(
        runner, foldc_copy(runner->loaded, ends[back], ends[!back], (size_t)(extent.count * size)));
}

static DLTensor *stage_tensor(const Runner *runner, Staged *staged, int argument) {
    Arena *arena = runner->options->arena;
    const Tensor *tensor = runner->kernel->arguments.at[argument].tensor;
    Operand *operand = &staged->call->operands[argument];
    const foldc_argument *declared = foldc_argument_at(runner->loaded, (size_t)argument);
    Npy array = call_array(staged->call, tensor);
    DLTensor dl = {
        .data = operand->data,
        .device = {foldc_device_type(runner->loaded), foldc_device_id(runner->loaded)},
        .ndim = array.rank,
        .dtype = {(uint8_t)declared->type_code, (uint8_t)declared->type_bits, 1},
        .shape = arena_copy(arena, array.shape, sizeof(int64_t) * (size_t)array.rank),
        .strides = tensor->strided ? NEW_ARRAY(arena, int64_t, array.rank) : NULL,
    };
    for (int axis = 0; dl.strides && axis < array.rank; axis++)
        dl.strides[axis] = call_stride(tensor, operand, axis);
    if (!runner_is_remote(runner)) return NEW(arena, dl);

    // The copy is aligned as the original is, so that the same variant runs.
    Extent extent = call_extent(staged->call, tensor, operand);
    size_t size = (size_t)type_size(tensor->type), before = (size_t)extent.origin * size;
    char *memory = allocate(runner, staged, (size_t)extent.count * size + DEVICE_ALIGNMENT);
    if (!memory) return NULL;
    dl.data = memory + before + ((uintptr_t)operand->data - before) % DEVICE_ALIGNMENT;
    return transfer(runner, staged->call, argument, dl.data, false) ? NEW(arena, dl) : NULL;
}

static foldc_value param_value(const Param *param, Value value) {
    if (type_is_float(param->type)) return foldc_real(param->name, value.f);
    return param->type == TYPE_U64 ? foldc_unsigned(param->name, value.u)
                                   : foldc_integer(param->name, value.i);
}

bool runner_stage(const Runner *runner, const Call *call, Staged *staged) {
    Arena *arena = runner->options->arena;
    staged->call = call;
    if (!runner->loaded) return true;
    for (int i = 0; i < runner->kernel->arguments.count; i++) {
        Argument argument = runner->kernel->arguments.at[i];
        const DLTensor *dl = argument.tensor ? stage_tensor(runner, staged, i) : NULL;
        if (argument.tensor && !dl) return false;
        PUSH(arena, staged->values,
             dl ? foldc_tensor(argument.tensor->name, dl)
                : param_value(argument.param, call->operands[i].value));
    }
    // Only a tensor with groups can leave a size untold.
    DimSet told = 0;
    EACH (argument, runner->kernel->arguments)
        if (argument->tensor && !argument->tensor->grouped)
            told |= dims_set(argument->tensor->dims);
    EACH (dim, runner->kernel->dims)
        if ((*dim)->kind == DIM_FREE && !(told & dim_bit(*dim)))
            PUSH(arena, staged->values, foldc_integer((*dim)->name, call->sizes[(*dim)->id]));
    size_t bytes = 0;
    if (!runner_succeeded(runner, foldc_workspace_size(runner->loaded, staged->values.at,
                                                       (size_t)staged->values.count, &bytes)))
        return false;
    if (!bytes) return true;
    void *workspace = allocate(runner, staged, bytes);
    PUSH(arena, staged->values, foldc_workspace(workspace, bytes));
    return workspace != NULL;
}

bool runner_launch(const Runner *runner, const Staged *staged, int64_t times) {
    int result = FOLDC_OK;
    for (int64_t i = 0; i < times && result == FOLDC_OK; i++) {
        if (runner->loaded)
            result = foldc_launch(runner->loaded, staged->values.at, (size_t)staged->values.count);
        else
            reference_run(runner->kernel, staged->call);
    }
    if (result == FOLDC_OK && runner->loaded) result = foldc_synchronize(runner->loaded);
    return runner_succeeded(runner, result);
}

void runner_unstage(const Runner *runner, Staged *staged) {
    EACH (memory, staged->allocations) foldc_free(runner->loaded, *memory);
    *staged = (Staged){0};
}

void *runner_address(const Staged *staged, int argument) {
    if (!staged->values.count) return staged->call->operands[argument].data;
    return ((const DLTensor *)staged->values.at[argument].pointer)->data;
}

bool runner_run(const Runner *runner, const Call *call) {
    Staged staged = {0};
    bool ok = runner_stage(runner, call, &staged) && runner_launch(runner, &staged, 1);
    for (int i = 0; ok && runner_is_remote(runner) && i < runner->kernel->arguments.count; i++) {
        const Tensor *tensor = runner->kernel->arguments.at[i].tensor;
        if (tensor && tensor->kind == TENSOR_OUT)
            ok = transfer(runner, call, i, runner_address(&staged, i), true);
    }
    runner_unstage(runner, &staged);
    return ok;
}
