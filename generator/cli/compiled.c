#include "cli/compiled.h"

#include "cli/sample.h"
#include "foldc.h"
#include "survey.h"

#include <stdlib.h>

enum { SAMPLE_BYTES = 1 << 16, MOST_SKEW = 256 };

// An input's sample repeats. A workspace is whole, up to a size that a test can fill.
static Region region_of(Arena *arena, const Tensor *tensor, const Call *call,
                        const Operand *operand) {
    Extent extent = call_extent(call, tensor, operand);
    int size = type_size(tensor->type);
    Region region = {.bytes = (uint64_t)extent.count * (uint64_t)size};
    if (operand->data) {
        region.data = (uint8_t *)operand->data - extent.origin * size;
        region.skew = (int)((uintptr_t)region.data % MOST_SKEW);
        return region;
    }
    region.data = arena_alloc(arena, region.period = SAMPLE_BYTES);
    sample_fill(&(Random){{1}}, region.data, SAMPLE_BYTES / size, tensor->type, SAMPLE_ORDINARY);
    return region;
}

static void add_member(Grid *grid, uint64_t bits, size_t size) {
    while (grid->parameter.length % size) text_append(&grid->parameter, "", 1);
    text_append(&grid->parameter, (const char *)&bits, size);
}

// The struct of arguments, as emit/interface.c lays it out, but for the workspace. Returns the
// tensors' addresses, ORed.
static uint64_t add_arguments(Arena *arena, const Kernel *kernel, const Call *call, Grid *grid) {
    uint64_t addresses = 0;
    for (int i = 0; i < kernel->arguments.count; i++) {
        const Tensor *tensor = kernel->arguments.at[i].tensor;
        const Operand *operand = &call->operands[i];
        if (!tensor) {
            Type type = kernel->arguments.at[i].param->type;
            add_member(grid, value_to_bits(operand->value, type), (size_t)type_size(type));
            continue;
        }
        PUSH(arena, grid->regions, region_of(arena, tensor, call, operand));
        uint64_t address =
            region_address(grid->regions, grid->regions.count - 1) +
            (uint64_t)(call_extent(call, tensor, operand).origin * type_size(tensor->type));
        add_member(grid, address, 8);
        addresses |= address;
        for (int axis = 0; tensor->strided && axis < tensor->dims.count; axis++)
            add_member(grid, (uint64_t)operand->strides[axis], 8);
    }
    for (DimKind kind = DIM_FREE; kind <= DIM_DERIVED; kind += DIM_DERIVED - DIM_FREE)
        EACH (dim, kernel->dims)
            if ((*dim)->kind == kind) add_member(grid, (uint64_t)call->sizes[(*dim)->id], 8);
    return addresses;
}

static void add_workspace(Arena *arena, Grid *grid, uint64_t bytes) {
    uint64_t period = MIN(bytes, 1 << 24);
    PUSH(arena, grid->regions, (Region){bytes, arena_alloc(arena, period), period, 0});
    add_member(grid, region_address(grid->regions, grid->regions.count - 1), 8);
}

// The number before a phrase in ptxas's report on a function.
static int reported(Arena *arena, const char *log, const char *function, const char *phrase) {
    const char *start = strstr(log, text_format(arena, "Function properties for %s\n", function));
    const char *at = start ? strstr(start, phrase) : NULL;
    while (at && at[-1] != ' ') at--;
    return at ? (int)strtol(at, NULL, 10) : 0;
}

// Only the variant's own functions are compiled.
static bool compile(Arena *arena, const Unit *unit, Diag *diag, Compiled *c) {
    const Plan *whole = unit->plans.at[0];
    Plan plan = *whole;
    const Plan *plans[] = {&plan};
    plan.variants.at += c->variant - whole->variants.at;
    plan.variants.count = 1;
    while (plan.variants.at->launches.at->reuses_function ||
           plan.variants.at->launches.at->function != c->variant->launches.at->function)
        plan.variants.at++;
    Unit part = {"kernel", unit->kernel, {.at = plans, .count = 1}};
    const char *source = emit_source(arena, (Units){.at = &part, .count = 1}, FORM_MODULE, NULL);
    char *ptx = NULL, *log = NULL;
    int status = rt_survey_ptx(source, plan.arch->name, &ptx, &log);
    if (status)
        diag_fail(diag, status == FOLDC_EMISSING ? EXIT_MISSING : EXIT_FAULT, NOWHERE, "%s",
                  foldc_error());
    const char *unread = NULL;
    for (int i = 0; !status && !unread && i < c->launches.count; i++) {
        CompiledLaunch *launch = &c->launches.at[i];
        const char *function = launch->launch->function;
        PtxKernel *kernel = NEW_ARRAY(arena, PtxKernel, 1);
        unread = ptx_parse(arena, ptx, function, kernel);
        launch->grid.kernel = kernel;
        launch->allocation = (Allocation){reported(arena, log, function, " registers"),
                                          reported(arena, log, function, " bytes spill stores")};
    }
    if (unread) diag_error(diag, NOWHERE, "foldc cannot read '%s' in this NVRTC's code", unread);
    free(ptx), free(log);
    return !status && !unread;
}

bool compiled_call(Arena *arena, const Unit *unit, const Call *call, Diag *diag, Compiled *c) {
    Grid grid = {.parameter.arena = arena};
    uint64_t addresses = add_arguments(arena, unit->kernel, call, &grid);
    Reference *reference = reference_new(arena, unit->kernel, call);
    *c = (Compiled){.variant = call_variant(unit->plans.at[0], reference, addresses)};
    add_workspace(arena, &grid,
                  c->variant->workspace ? reference_value(reference, c->variant->workspace).u : 0);
    bool is_empty = true;
    EACH (output, unit->kernel->outputs) {
        Npy array = call_array(call, output->tensor);
        is_empty &= npy_count(&array) == 0;
    }
    if (is_empty) return true;
    EACH (region, grid.regions)
        if (region->bytes >> (WINDOW_BITS - 1))
            return diag_error(diag, NOWHERE, "no card holds a tensor of 8 TiB"), false;
    EACH (launch, c->variant->launches) {
        grid.blocks = reference_value(reference, launch->blocks).i;
        grid.cluster = launch->cluster;
        grid.shared_bytes = launch->shared_bytes;
        memcpy(grid.block, launch->block, sizeof grid.block);
        if (grid.blocks) PUSH(arena, c->launches, (CompiledLaunch){launch, .grid = grid});
    }
    return compile(arena, unit, diag, c);
}
