// From a patch to a variant: which thread takes which, and how far it slides.
#include "lower/accuracy.h"
#include "lower/nests.h"
#include "plan/gpu/index32.h"
#include "plan/gpu/patch.h"
#include "plan/gpu/shape.h"

#include <stdlib.h>

static Digit *digit_for(Graph *g, Digits digits, const Dim *dim) {
    EACH (digit, digits)
        if (digit->target == ir_index(g, dim)) return digit;
    abort();
}

// A block takes a rectangle of the innermost loop and another, so that its threads share halos in
// the L1, or cache lines on both sides of a transpose.
static void split_into_rectangles(Graph *g, GpuMap *map, const Digit *other, int width,
                                  int block_size) {
    const Digit across[2] = {map->digits.at[0], *other};
    Node *sides[2] = {ix(g, MIN(width, block_size)), ix(g, block_size / MIN(width, block_size))};
    Digits digits = {0};
    for (int i = 0; i < 2; i++) {
        // A transpose may well have a side of two or three.
        if (!map->sliding) sides[i] = ix_min(g, sides[i], across[i].count);
        PUSH(g->arena, digits, (Digit){across[i].target, sides[i], across[i].weight, 0});
    }
    for (int i = 0; i < 2; i++) {
        Node *end = ix_mul(g, across[i].count, across[i].weight);
        PUSH(g->arena, digits,
             (Digit){across[i].target,
                     ix_ceil_div(g, across[i].count, ix_max(g, sides[i], ix(g, 1))),
                     ix_mul(g, across[i].weight, sides[i]), 0});
        map->valid = ir_and(g, map->valid, ir_binary(g, OP_LT, across[i].target, end));
    }
    for (const Digit *digit = map->digits.at + 1; digit <= &LAST(map->digits); digit++)
        if (digit != other) PUSH(g->arena, digits, *digit);
    map->digits = digits;
}

// Rows per thread: as many as still fill every multiprocessor. Each band pays for its own warm-up,
// so those are long, and of equal length.
static void set_rows(const Mapping *m, GpuMap *map, int outputs) {
    Graph *g = m->graph;
    const Tuning *t = m->tuning;
    Digit *digit = digit_for(g, map->digits, map->sliding);
    Node *threads = ix(g, (int64_t)m->patches->plan->arch->multiprocessors * t->resident_threads);
    int fewest = MIN(t->enough_sliding_rows,
                     MAX(t->fewest_sliding_rows, 2 * map->step.variables.count / outputs));
    Node *rows = ix_div(g, digits_count(g, map->digits), threads);
    if (map->warm_up) rows = ix_times(g, rows, 2);
    rows = ix_min(g, ix_max(g, rows, ix(g, MAX(fewest, map->warm_up))),
                  ix(g, patch_most_rows(m, map)));
    Node *bands = ix_ceil_div(g, digit->count, rows);
    if (map->warm_up) rows = ix_ceil_div(g, digit->count, ix_max(g, bands, ix(g, 1)));
    map->end = ix_min(g, ix_add(g, digit->target, rows), digit->count);
    *digit = (Digit){digit->target, bands, rows, 0};
}

static void lay_out(const Mapping *m, Patch *patch, int block_size) {
    Graph *g = m->graph;
    const Tuning *t = m->tuning;
    const PatchShape *shape = &patch->shape;
    GpuMap *map = &patch->map;
    Loops loops = nest_items(m->kernel);
    EACH (loop, m->loops) PUSH(g->arena, loops, *loop);
    map->digits = digits_of(g, loops, shape->is_wide ? shape->lanes : 1);
    if (shape->along && !shape->is_wide)
        digit_for(g, map->digits, shape->along->dim)->count =
            ix_ceil_div(g, shape->along->count, ix(g, shape->lanes));
    Digit *across = shape->across ? digit_for(g, map->digits, shape->across->dim) : NULL;
    if (across)
        *across = (Digit){across->target, ix_ceil_div(g, across->count, ix(g, shape->rows)),
                          ix(g, shape->rows), 0};
    if (map->sliding) set_rows(m, map, shape->lanes * shape->rows);
    const Digit *inner = map->digits.at;
    if (across && shape->transposes)
        split_into_rectangles(g, map, across, t->transposing_block_columns, block_size);
    else if (map->sliding && map->digits.count >= 3 && inner[0].target->dims & m->tapped &&
             inner[1].target->dims & m->tapped && inner[0].target->dim != map->sliding &&
             inner[1].target->dim != map->sliding)
        split_into_rectangles(g, map, inner + 1,
                              shape->is_wide ? t->wide_block_columns : t->spread_block_columns,
                              block_size);
}

static const char *reason_of(const Mapping *m, const Patch *patch) {
    const PatchShape *shape = &patch->shape;
    Text text = {.arena = m->graph->arena};
    if (shape->lanes == 1)
        text_add(&text, "a thread takes one output");
    else
        text_addf(&text, "a thread takes %d %s along %s", shape->lanes,
                  shape->is_wide ? "neighbours" : "outputs spread", shape->along->dim->name);
    if (shape->rows > 1)
        text_addf(&text, " in each of %d along %s", shape->rows, shape->across->dim->name);
    if (shape->pairs) text_add(&text, ", two to a register");
    if (shape->is_wide)
        text_addf(&text, ", in accesses of %d bytes", patch->packer.alignment);
    else
        text_addf(&text, ", with any %sstrides and alignment", m->index32 ? "" : "sizes, ");
    if (shape->sliding)
        text_addf(&text, "; it slides along %s, keeping %s", shape->sliding->dim->name,
                  shape->method == CARRY_PARTIALS ? "its open windows" : "what it has read");
    return text.bytes;
}

// A block makes one. Their number is the same in every variant, and enough to fill the GPU.
static Node *partial_results(const Plan *plan, int threads) {
    Graph *g = plan->kernel->graph;
    Node *elements = nest_item_size(plan->kernel);
    int blocks = plan->arch->multiprocessors * plan->arch->tuning->resident_threads / threads;
    Node *busy = ix_ceil_div(g, ix(g, MAX(1, blocks)), nest_item_count(plan->kernel));
    return ix_max(g, ix_ceil_div(g, elements, ix(g, (int64_t)threads * MAP_PART_STEPS)),
                  ix_min(g, ix_ceil_div(g, elements, ix(g, threads)), busy));
}

Node *patch_add(const Mapping *m, Patch *patch, Node *uncovered) {
    Graph *g = m->graph;
    const Patches *patches = m->patches;
    Plan *plan = patches->plan;
    GpuMap *map = &patch->map;
    int outputs = patch->shape.lanes * patch->shape.rows;
    // Smaller blocks waste less of the registers, of which open windows take many. Without packs,
    // each load also holds an address.
    int registers = patch_cost(m, patch).registers * (patch->shape.is_wide ? 4 : 5) / 4;
    bool is_heavy = patch->shape.regroups && registers > m->tuning->patch_registers;
    Variant variant = {patch->packer.when,
                       reason_of(m, patch),
                       outputs > 1 ? TIER_TILED : TIER_SERIAL,
                       outputs,
                       is_heavy || map->warm_up ? gpu_choice(patches->schedule, KEY_BLOCK_SIZE,
                                                             m->tuning->small_block_size)
                                                : patches->block_size,
                       patch->packer.widest,
                       .lowered = m->kernel,
                       .gpu = NEW(g->arena, (GpuVariant){.map = map}),
                       .alignment = patch->packer.alignment};
    if (patches->only) variant.when = ir_and(g, patches->only, variant.when);
    lay_out(m, patch, variant.block_size);
    if (m->index32) {
        Index32 index32 = {map->ranges, &patch->inside, .when = m->index32};
        index32_step(&index32, &map->start);
        index32_step(&index32, &map->step);
        map->valid = index32_node(&index32, map->valid);
        map->is_32_bit = ir_is(map->valid, true); // rectangles add patches that are outside
        gpu_require(g, &variant.when, index32.when);
    }
    if (m->kernel->kind == KERNEL_POOL) {
        PoolShape shape = shape_of(plan->arch->warp_size, variant.block_size, 1, 1, outputs);
        shape_describe(g->arena, &shape, &variant);
    }
    Node *items = nest_item_count(plan->kernel);
    Node *blocks =
        ix_ceil_div(g, ix_div(g, digits_count(g, map->digits), items), ix(g, variant.block_size));
    if (nest_part_dim(plan->kernel)) {
        variant.partials = partial_results(plan, patches->block_size);
        blocks = ix_min(g, blocks, variant.partials);
        if (!ir_is(items, 1))
            blocks = ix_mul(g, items, ix_min(g, blocks, ix_div(g, ix(g, GPU_MAX_BLOCKS), items)));
    }
    gpu_add_launch(plan, patches->schedule, &variant,
                   variant.alignment ? "wide"
                   : m->index32      ? "spread"
                                     : "general",
                   blocks);
    gpu_limit_registers(plan, &variant);
    if (is_heavy)
        variant.launches.at->resident_blocks = MAX(1, variant.launches.at->resident_blocks / 2);
    return plan_add(plan, uncovered, variant);
}
