#include "cli/compiled.h"

#include "cli/sample.h"
#include "foldc.h"
#include "plan/workspace.h"
#include "survey.h"

#include <stdlib.h>

enum { SAMPLE_BYTES = 1 << 16, MOST_SKEW = 256 };

// A tensor without data gets a small sample, which repeats.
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
static uint64_t add_arguments(Arena *arena, const PlannedCall *planned, Grid *grid) {
    const Kernel *kernel = planned->unit.kernel;
    const Call *call = &planned->call;
    int *regions = NEW_ARRAY(arena, int, kernel->arguments.count);
    uint64_t addresses = 0;
    for (int i = 0; i < kernel->arguments.count; i++) {
        const Tensor *tensor = kernel->arguments.at[i].tensor;
        const Operand *operand = &call->operands[i];
        if (!tensor) {
            Type type = kernel->arguments.at[i].param->type;
            add_member(grid, value_to_bits(operand->value, type), (size_t)type_size(type));
            continue;
        }
        int twin = planned->twins ? planned->twins[i] : i;
        regions[i] = twin < i ? regions[twin] : grid->regions.count;
        if (twin == i) PUSH(arena, grid->regions, region_of(arena, tensor, call, operand));
        uint64_t address =
            region_address(grid->regions, regions[i]) +
            (uint64_t)(call_extent(call, tensor, operand).origin * type_size(tensor->type));
        add_member(grid, address, 8);
        addresses |= address;
        for (int axis = 0; tensor->strided && axis < tensor_rank(tensor); axis++)
            add_member(grid, (uint64_t)call_stride(tensor, operand, axis), 8);
    }
    for (DimKind kind = DIM_FREE; kind <= DIM_DERIVED; kind += DIM_DERIVED - DIM_FREE)
        EACH (dim, kernel->dims)
            if ((*dim)->kind == kind) add_member(grid, (uint64_t)call->sizes[(*dim)->id], 8);
    return addresses;
}

// Its memory repeats only past 16 MiB, so that a smaller call computes its true results.
static void add_workspace(Arena *arena, const Unit *unit, Route route, Reference *reference,
                          Grid *grid) {
    uint64_t before = reference_value(reference, route.sequence->temporary_bytes).u, own = 0;
    EACH (variant, route.variants)
        if ((*variant)->workspace)
            own = MAX(own, reference_value(reference, (*variant)->workspace).u);
    uint64_t period = MIN(before + own, 1 << 24);
    PUSH(arena, grid->regions, (Region){before + own, arena_alloc(arena, period), period, 0});
    uint64_t start = region_address(grid->regions, grid->regions.count - 1);
    add_member(grid, start + before, 8);
    Tensors pointers = plans_temporaries(unit->plans);
    uint64_t *offsets = NEW_ARRAY(arena, uint64_t, pointers.count);
    EACH (temporary, route.sequence->temporaries)
        offsets[temporaries_find(pointers, temporary->tensor)] =
            reference_value(reference, temporary->offset).u;
    for (int i = 0; i < pointers.count; i++) add_member(grid, start + offsets[i], 8);
}

// The number before a phrase in ptxas's report on a function.
static int reported(Arena *arena, const char *report, const char *function, const char *phrase) {
    const char *start =
        strstr(report, text_format(arena, "Function properties for %s\n", function));
    const char *at = start ? strstr(start, phrase) : NULL;
    while (at && at[-1] != ' ') at--;
    return at ? (int)strtol(at, NULL, 10) : 0;
}

// Only the variant's own functions are compiled, and a later one may emit those.
static bool compile(Arena *arena, const Unit *unit, Diag *diag, CompiledVariant *c) {
    Plan plan = *unit->plans.at[0];
    const Plan *plans[] = {&plan};
    plan.variants.at += c->variant - plan.variants.at;
    plan.variants.count = 1;
    while (plan.variants.at->launches.at->reuses_function) plan.variants.at++;
    Unit part = {"kernel", unit->kernel, {.at = plans, .count = 1}};
    const char *source = emit_source(arena, (Units){.at = &part, .count = 1}, FORM_MODULE, NULL);
    char *ptx = NULL, *report = NULL;
    int status = rt_survey_ptx(source, plan.arch->name, &ptx, &report);
    if (status)
        diag_fail(diag, status == FOLDC_EMISSING ? EXIT_MISSING : EXIT_FAULT, NOWHERE, "%s",
                  foldc_error());
    else
        c->ptx = text_format(arena, "%s", ptx), c->report = text_format(arena, "%s", report);
    free(ptx), free(report);
    return !status;
}

static const CompiledVariant *find_or_compile(Arena *arena, const Unit *unit,
                                              const Variant *variant, Diag *diag, Compiled *c) {
    EACH (known, c->variants)
        if (known->variant == variant) return known;
    CompiledVariant made = {.variant = variant};
    if (!compile(arena, unit, diag, &made)) return NULL;
    PUSH(arena, c->variants, made);
    return &LAST(c->variants);
}

static bool add_launch(Arena *arena, Compiled *all, const CompiledVariant *c, const Launch *launch,
                       Grid grid, Diag *diag) {
    PtxKernel *kernel = NEW_ARRAY(arena, PtxKernel, 1);
    const char *unread = ptx_parse(arena, c->ptx, launch->function, kernel);
    if (unread) diag_error(diag, NOWHERE, "foldc cannot read '%s' in this NVRTC's code", unread);
    grid.kernel = kernel;
    grid.cluster = launch->cluster;
    grid.shared_bytes = launch->shared_bytes;
    memcpy(grid.block, launch->block, sizeof grid.block);
    Allocation allocation = {reported(arena, c->report, launch->function, " registers"),
                             reported(arena, c->report, launch->function, " bytes spill stores")};
    if (grid.blocks)
        PUSH(arena, all->launches, (CompiledLaunch){c->variant, launch, grid, allocation});
    return !unread;
}

static bool writes_nothing(const Kernel *kernel, const Call *call) {
    EACH (output, kernel->outputs) {
        Npy array = call_array(call, output->tensor);
        if (npy_count(&array)) return false;
    }
    return true;
}

bool compiled_call(Arena *arena, const PlannedCall *planned, Diag *diag, Compiled *c) {
    const Unit *unit = &planned->unit;
    const Call *call = &planned->call;
    Grid grid = {.parameter.arena = arena};
    uint64_t addresses = add_arguments(arena, planned, &grid);
    Reference *reference = reference_new(arena, unit->kernel, call);
    c->launches.count = 0;
    if (writes_nothing(unit->kernel, call)) return true;
    EACH (region, grid.regions)
        if (region->bytes >> (WINDOW_BITS - 1))
            return diag_error(diag, NOWHERE, "no card holds a tensor of 8 TiB"), false;
    Route route = call_route(arena, unit->plans.at[0], reference, addresses);
    add_workspace(arena, unit, route, reference, &grid);
    EACH (variant, route.variants) {
        const CompiledVariant *code = find_or_compile(arena, unit, *variant, diag, c);
        if (!code) return false;
        EACH (launch, (*variant)->launches) {
            grid.blocks = reference_value(reference, launch->blocks).i;
            if (!add_launch(arena, c, code, launch, grid, diag)) return false;
        }
    }
    return true;
}
