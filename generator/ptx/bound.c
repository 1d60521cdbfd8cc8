#include "ptx/bound.h"

#include <math.h>

enum {
    MOST_SAMPLES = 8,
    ENOUGH_INSTRUCTIONS = 1 << 16, // after which no further cluster is sampled
    MOST_INSTRUCTIONS = 1 << 24,   // of one cluster
};

const char *limit_name(Limit limit) {
    static const char *const names[] = {"instructions", "integer", "special", "f64",
                                        "L1",           "L2",      "memory",  "latency"};
    return names[limit];
}

static double l2_seconds(const Arch *arch, double bytes) {
    return bytes / (L2_BYTES_PER_CYCLE * arch->multiprocessors * card_of(arch)->gigahertz * 1e9);
}

// A call that is repeated finds its tensors in the L2, if they fit.
static bool fits_l2(const Arch *arch, double bytes) {
    return bytes <= ldexp(card_of(arch)->l2_megabytes, 20);
}

static double memory_seconds(const Arch *arch, double bytes) {
    return bytes / (card_of(arch)->copy_gigabytes * 1e9);
}

double bound_of_copy(const Arch *arch, double bytes) {
    return LAUNCH_NANOSECONDS * 1e-9 +
           (fits_l2(arch, bytes) ? l2_seconds : memory_seconds)(arch, bytes);
}

// Each quarter of a multiprocessor gives its warps registers in units of 8 for each lane.
static void find_occupancy(const Arch *arch, const Grid *grid, Bound *b) {
    const Card *card = card_of(arch);
    int warps = grid_block_warps(grid);
    int by_registers =
        GPU_REGISTER_FILE / 4 / (WARP * 8 * ((MAX(b->allocation.registers, 1) + 7) / 8)) * 4;
    int shared = grid->kernel->shared_bytes + grid->shared_bytes + GPU_RESERVED_SHARED;
    int blocks = MIN(MIN(by_registers, card->threads / WARP) / warps, card->blocks);
    b->resident_blocks = MAX(1, MIN(blocks, (arch->shared_bytes + GPU_RESERVED_SHARED) / shared));
    b->occupancy = (double)(b->resident_blocks * warps * WARP) / card->threads;
}

static double bytes_of(const Grid *grid) {
    double bytes = 0;
    EACH (region, grid->regions) bytes += (double)region->bytes;
    return bytes;
}

static Meter meter_for(Arena *arena, const Arch *arch, const Grid *grid, int resident_blocks) {
    Meter meter = meter_new(arena, WINDOW_FIRST_TENSOR + grid->regions.count,
                            fits_l2(arch, bytes_of(grid)) ? L2_LATENCY : MEMORY_LATENCY);
    uint64_t room = 1024 * (uint64_t)card_of(arch)->l1_kilobytes / 4;
    meter.is_warm = grid->blocks > (int64_t)resident_blocks * arch->multiprocessors;
    for (int i = 0; i < grid->regions.count; i++)
        meter.fits_l1[WINDOW_FIRST_TENSOR + i] = grid->regions.at[i].bytes <= room;
    return meter;
}

// Sets the counts, and the bytes of each region that are read, and written. Samples are spread by
// the golden ratio, so as not to fall in step with a tensor's edges.
static const char *sample(const Arch *arch, const Grid *grid, Bound *b, double *touched) {
    int64_t clusters = grid->blocks / grid->cluster;
    int samples = 0;
    const char *fault = NULL;
    for (; !fault && samples < MIN(clusters, MOST_SAMPLES) &&
           b->counts[COUNT_INSTRUCTIONS] < ENOUGH_INSTRUCTIONS;
         samples++) {
        Arena arena = {0};
        Meter meter = meter_for(&arena, arch, grid, b->resident_blocks);
        int64_t spread = (int64_t)(fmod(0.382 + 0.618034 * samples, 1) * (double)clusters);
        fault = machine_run(&arena, grid, clusters <= MOST_SAMPLES ? samples : spread, &meter,
                            MOST_INSTRUCTIONS);
        for (int i = 0; i < COUNT_KINDS; i++) b->counts[i] += meter.counts[i];
        for (int i = 0; i < 2 * grid->regions.count; i++)
            touched[i] += (double)meter.touched[2 * WINDOW_FIRST_TENSOR + i] * SECTOR_BYTES;
        arena_free(&arena);
    }
    for (int i = 0; i < COUNT_KINDS; i++) b->counts[i] *= (double)clusters / samples;
    for (int i = 0; i < 2 * grid->regions.count; i++) touched[i] *= (double)clusters / samples;
    return fault;
}

// Neighbouring blocks share their halos in the L2. What a block reads again after a barrier comes
// from the nearest memory that holds what all the resident blocks touch.
static void limit_by_memories(const Arch *arch, const Grid *grid, Bound *b, const double *touched) {
    double once = 0, reread = b->counts[COUNT_REREAD] * SECTOR_BYTES, blocks = (double)grid->blocks;
    for (int i = 0; i < grid->regions.count; i++) {
        double bytes = (double)grid->regions.at[i].bytes;
        once += fmin(touched[2 * i], bytes) + fmin(touched[2 * i + 1], bytes);
    }
    b->bytes = once;
    double resident = once * fmin(1, b->resident_blocks * arch->multiprocessors / blocks);
    bool in_l1 =
        resident / fmin(blocks, arch->multiprocessors) <= 1024.0 * card_of(arch)->l1_kilobytes;
    b->limits[LIMIT_L2] =
        l2_seconds(arch, b->counts[COUNT_L2_SECTORS] * SECTOR_BYTES - (in_l1 ? reread : 0));
    b->limits[LIMIT_MEMORY] =
        fits_l2(arch, bytes_of(grid))
            ? 0
            : memory_seconds(arch, once + (fits_l2(arch, resident) ? 0 : reread));
}

// The busiest multiprocessor has a whole number of blocks.
static void limit_by_multiprocessors(const Arch *arch, const Grid *grid, Bound *b) {
    const Card *card = card_of(arch);
    const int lanes[] = {ISSUED_LANES, INTEGER_LANES, SPECIAL_LANES, card->double_lanes};
    double blocks = (double)grid->blocks, busiest = ceil(blocks / arch->multiprocessors);
    double cycle = 1e-9 / card->gigahertz, share = busiest / blocks * cycle;
    for (int pipe = 0; pipe < PIPE_COUNT; pipe++)
        b->limits[pipe] = b->counts[pipe] * WARP / lanes[pipe] * share;
    b->limits[LIMIT_L1] = b->counts[COUNT_PASSES] * share;
    b->limits[LIMIT_LATENCY] = b->counts[COUNT_CYCLES] * grid->cluster / blocks *
                               ceil(busiest / b->resident_blocks) * cycle;
}

const char *bound_of_launch(const Arch *arch, const Grid *grid, Bound *b) {
    Arena arena = {0};
    double *touched = NEW_ARRAY(&arena, double, 2 * grid->regions.count);
    find_occupancy(arch, grid, b);
    const char *fault = sample(arch, grid, b, touched);
    limit_by_memories(arch, grid, b, touched);
    limit_by_multiprocessors(arch, grid, b);
    b->binds = LIMIT_MEMORY;
    for (Limit limit = 0; limit < LIMIT_COUNT; limit++)
        if (b->limits[limit] > b->limits[b->binds]) b->binds = limit;
    b->seconds = b->limits[b->binds] + LAUNCH_NANOSECONDS * 1e-9;
    arena_free(&arena);
    return fault;
}
