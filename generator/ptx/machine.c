// Each warp runs until it must wait for others. Lanes that a branch parts are run one group after
// the other, from a stack, until they meet again.
#include "ptx/machine.h"

#include <math.h>

enum { RANK_BITS = 24 }; // a shared address of another block has its rank + 1 above these
#define WINDOW(number) ((uint64_t)(number) << WINDOW_BITS)
#define EACH_LANE(lane, mask)               \
    for (int lane = 0; lane < WARP; lane++) \
        if ((mask) >> lane & 1)

typedef struct {
    int place, until;
    uint32_t lanes;
    const Instruction *call; // that it returns to, if it is a whole function's
} Path;

typedef struct {
    int rank; // of its block
    uint64_t (*registers)[WARP];
    uint8_t *local; // of each lane in turn
    LIST(Path) paths;
    int barriers, arrivals, waits; // the last two are of the cluster's barrier
    float arrived[2][2];           // when, at the block's last two barriers and at the cluster's
    const Instruction *waiting;    // the barrier
    Timeline time;
} Warp;

typedef struct {
    Arena *arena;
    const Grid *grid;
    const PtxKernel *kernel;
    Meter *meter;
    Warp *warps;
    int block_warps, shared_bytes;
    uint8_t *shared; // of each block in turn
    const char *fault;
} Cluster;

uint64_t region_address(Regions regions, int number) {
    return WINDOW(WINDOW_FIRST_TENSOR + number) + (uint64_t)regions.at[number].skew;
}

int grid_block_warps(const Grid *grid) {
    return (grid->block[0] * grid->block[1] * grid->block[2] + WARP - 1) / WARP;
}

static uint64_t value_of(const Warp *w, PtxOperand operand, int lane) {
    return w->registers[operand.reg][lane] + operand.constant;
}

static uint64_t window_of(const Instruction *in) {
    return HAS(in, shared)                    ? WINDOW(WINDOW_SHARED)
           : HAS(in, local) || HAS(in, param) ? WINDOW(WINDOW_LOCAL)
                                              : 0;
}

// Null, with a fault, unless the bytes are aligned and all in one memory.
static uint8_t *locate(Cluster *m, const Warp *w, int lane, uint64_t address, int bytes) {
    uint64_t window = address >> WINDOW_BITS, offset = address - WINDOW(window);
    Region r = {0};
    if (window == WINDOW_SHARED) {
        uint64_t rank = offset >> RANK_BITS ? (offset >> RANK_BITS) - 1 : (uint64_t)w->rank;
        offset %= 1 << RANK_BITS;
        if (rank < (uint64_t)m->grid->cluster)
            r = (Region){(uint64_t)m->shared_bytes,
                         .data = m->shared + rank * (uint64_t)m->shared_bytes};
    } else if (window == WINDOW_LOCAL) {
        r = (Region){(uint64_t)m->kernel->local_bytes,
                     .data = w->local + lane * m->kernel->local_bytes};
    } else if (window == WINDOW_TABLES) {
        r = (Region){(uint64_t)m->kernel->tables.count, .data = m->kernel->tables.at};
    } else if (window - WINDOW_FIRST_TENSOR < (uint64_t)m->grid->regions.count) {
        r = m->grid->regions.at[window - WINDOW_FIRST_TENSOR];
    }
    offset -= (uint64_t)r.skew;
    if (offset < r.bytes && offset + (uint64_t)bytes <= r.bytes && address % (uint64_t)bytes == 0)
        return r.data + (r.period ? offset % r.period : offset);
    m->fault = "an access is misaligned, or outside its memory";
    return NULL;
}

static Access access_of(const Warp *w, uint32_t lanes, PtxOperand address, uint64_t window,
                        int bytes) {
    Access access = {w->rank, w->barriers + w->waits, .bytes = bytes, .lanes = lanes};
    EACH_LANE (lane, lanes) {
        uint64_t offset = value_of(w, address, lane);
        access.addresses[lane] = window ? window + (uint32_t)offset : offset;
    }
    return access;
}

// These two return the latency.
static int load_or_store(Cluster *m, Warp *w, const Instruction *in, uint32_t lanes) {
    int size = type_size(in->type), count = in->results.count + in->operands.count - 1;
    Access access = access_of(w, lanes, in->operands.at[0], window_of(in), size * count);
    access.is_store = in->opcode == PTX_ST;
    EACH_LANE (lane, lanes) {
        uint8_t *bytes = locate(m, w, lane, access.addresses[lane], access.bytes);
        for (int i = 0; bytes && i < count; i++, bytes += size) {
            uint64_t bits = access.is_store ? value_of(w, in->operands.at[1 + i], lane) : 0;
            memcpy(access.is_store ? bytes : (void *)&bits, access.is_store ? (void *)&bits : bytes,
                   (size_t)size);
            if (access.is_store) continue;
            w->registers[in->results.at[i].reg][lane] =
                type_is_integer(in->type) ? value_from_bits(bits, in->type).u : bits;
        }
    }
    return HAS(in, param) || m->fault ? 0 : meter_access(m->meter, &access);
}

// Only addition, of 32 bits.
static int atomic(Cluster *m, Warp *w, const Instruction *in, uint32_t lanes) {
    Access access = access_of(w, lanes, in->operands.at[0], window_of(in), sizeof(uint32_t));
    EACH_LANE (lane, lanes) {
        uint32_t *counter = (uint32_t *)locate(m, w, lane, access.addresses[lane], access.bytes);
        if (!counter) break;
        uint32_t old = *counter;
        *counter += (uint32_t)value_of(w, in->operands.at[1], lane);
        w->registers[in->results.at[0].reg][lane] = old;
    }
    return m->fault ? 0 : meter_access(m->meter, &access);
}

// From global memory to shared. It is done at once, so only its time is waited for.
static int copy(Cluster *m, const Warp *w, const Instruction *in, uint32_t lanes) {
    if (in->operands.count < 3) return 0;
    int bytes = (int)in->operands.at[2].constant;
    Access to = access_of(w, lanes, in->operands.at[0], WINDOW(WINDOW_SHARED), bytes);
    Access from = access_of(w, lanes, in->operands.at[1], 0, bytes);
    EACH_LANE (lane, lanes) {
        uint8_t *target = locate(m, w, lane, to.addresses[lane], bytes);
        const uint8_t *source = locate(m, w, lane, from.addresses[lane], bytes);
        if (target && source) memcpy(target, source, (size_t)bytes);
    }
    return m->fault ? 0 : meter_access(m->meter, &from);
}

static void shuffle(Warp *w, const Instruction *in, uint32_t lanes) {
    uint64_t before[WARP];
    for (int lane = 0; lane < WARP; lane++) before[lane] = value_of(w, in->operands.at[0], lane);
    EACH_LANE (lane, lanes) {
        int by = (int)(value_of(w, in->operands.at[1], lane) % WARP);
        int source = HAS(in, up)     ? lane - by
                     : HAS(in, down) ? lane + by
                     : HAS(in, bfly) ? lane ^ by
                                     : by;
        w->registers[in->results.at[0].reg][lane] =
            before[source >= 0 && source < WARP ? source : lane];
    }
}

// A move may put several registers together, or take one apart.
static void move(Warp *w, const Instruction *in, int lane) {
    int parts = MAX(in->operands.count, in->results.count), width = 8 * type_size(in->type) / parts;
    uint64_t mask = UINT64_MAX >> (64 - width), whole = 0;
    for (int i = 0; i < in->operands.count; i++)
        whole |=
            (value_of(w, in->operands.at[i], lane) & (in->results.count > 1 ? UINT64_MAX : mask))
            << width * i;
    for (int i = 0; i < in->results.count; i++)
        w->registers[in->results.at[i].reg][lane] =
            in->results.count > 1 ? whole >> width * i & mask : whole;
}

static void compute(Warp *w, const Instruction *in, int lane) {
    uint64_t bits[5] = {0}, *result = &w->registers[in->results.at[0].reg][lane];
    for (int i = 0; i < in->operands.count && i < 4; i++)
        bits[i] = value_of(w, in->operands.at[i], lane);
    if (in->opcode == PTX_MOV)
        move(w, in, lane);
    else if (in->opcode == PTX_CVTA)
        *result = HAS(in, to) ? bits[0] - window_of(in) : bits[0] + window_of(in);
    else if (in->opcode == PTX_MAPA)
        *result = bits[0] + ((uint64_t)((uint32_t)bits[1] + 1) << RANK_BITS);
    else
        *result = ptx_compute(in, bits, &w->registers[REG_CARRY][lane]);
}

// Copies a call's arguments to the callee, or its result back.
static void pass(const Cluster *m, const Warp *w, const Instruction *call, uint32_t lanes,
                 bool back) {
    EACH_LANE (lane, lanes) {
        uint8_t *local = w->local + lane * m->kernel->local_bytes;
        for (int i = !back; i < (back ? 1 : call->results.count); i++) {
            uint8_t *ends[] = {local + call->results.at[i].constant,
                               local + call->operands.at[2 * i].constant};
            memmove(ends[back], ends[!back], call->operands.at[2 * i + 1].constant);
        }
    }
}

static void jump(Cluster *m, Warp *w, const Instruction *in, uint32_t lanes) {
    Path *path = &LAST(w->paths), staying = {path->place, in->meeting, path->lanes & ~lanes, NULL};
    int target = in->opcode == PTX_RET ? m->kernel->code.count : in->target;
    if (!lanes) return;
    if (target < path->place) timeline_fence(&w->time, 0);
    path->place = staying.lanes ? in->meeting : target;
    if (!staying.lanes) return;
    PUSH(m->arena, w->paths, staying);
    PUSH(m->arena, w->paths, (Path){target, in->meeting, lanes, NULL});
}

// Whether every warp that the barrier is for has come as far. If so, this one takes their time.
static bool may_pass(const Cluster *m, Warp *w, bool of_cluster) {
    int count = m->block_warps * (of_cluster ? m->grid->cluster : 1);
    const Warp *first = of_cluster ? m->warps : m->warps + w->rank * m->block_warps;
    float time = 0;
    for (const Warp *other = first; other < first + count; other++) {
        if (other->paths.count &&
            (of_cluster ? other->arrivals < w->waits : other->barriers < w->barriers))
            return false;
        time = fmaxf(time, other->arrived[of_cluster][(of_cluster ? w->waits : w->barriers) % 2]);
    }
    timeline_fence(&w->time, time + (of_cluster ? CLUSTER_LATENCY : L1_LATENCY));
    return true;
}

static void synchronise(Cluster *m, Warp *w, const Instruction *in) {
    bool of_cluster = HAS(in, cluster), arrives = !of_cluster || HAS(in, arrive);
    int *count = !of_cluster ? &w->barriers : arrives ? &w->arrivals : &w->waits;
    ++*count;
    if (arrives) w->arrived[of_cluster][*count % 2] = timeline_fence(&w->time, 0);
    if (!of_cluster || !arrives) w->waiting = in, m->meter->counts[COUNT_BARRIERS]++;
}

static void step(Cluster *m, Warp *w) {
    Path *path = &LAST(w->paths);
    if (path->place == path->until) {
        if (path->call) pass(m, w, path->call, path->lanes, true);
        w->paths.count--;
        return;
    }
    const Instruction *in = &m->kernel->code.at[path->place++];
    uint32_t lanes = path->lanes;
    int latency = 0;
    EACH_LANE (lane, in->guard ? lanes : 0)
        if ((w->registers[in->guard][lane] & 1) == in->is_negated) lanes &= ~(1U << lane);
    if (in->opcode == PTX_LD || in->opcode == PTX_ST) latency = load_or_store(m, w, in, lanes);
    if (in->opcode == PTX_CP) latency = copy(m, w, in, lanes);
    if (in->opcode == PTX_ATOM) latency = atomic(m, w, in, lanes);
    meter_instruction(m->meter, &w->time, in, latency);
    switch (in->opcode) {
    case PTX_ATOM:
    case PTX_LD:
    case PTX_ST:
    case PTX_CP: break;
    case PTX_BRA:
    case PTX_RET: jump(m, w, in, lanes); break;
    case PTX_BAR:
    case PTX_BARRIER: synchronise(m, w, in); break;
    case PTX_SHFL: shuffle(w, in, lanes); break;
    case PTX_CALL:
        pass(m, w, in, lanes, false);
        PUSH(m->arena, w->paths, (Path){in->target, m->kernel->code.count, lanes, in});
        break;
    default: EACH_LANE (lane, lanes) compute(w, in, lane);
    }
}

static void start_warp(const Cluster *m, Warp *w, int64_t block, int first_thread) {
    const PtxKernel *k = m->kernel;
    const Grid *grid = m->grid;
    const int *shape = grid->block;
    Path path = {k->entry, k->code.count, 0, NULL};
    w->rank = (int)(block % grid->cluster);
    w->registers = arena_alloc(m->arena, sizeof *w->registers * (size_t)k->registers);
    w->time.ready = NEW_ARRAY(m->arena, float, k->registers);
    w->local = NEW_ARRAY(m->arena, uint8_t, WARP * k->local_bytes);
    for (int lane = 0, n = first_thread; lane < WARP && n < shape[0] * shape[1] * shape[2];
         lane++, n++) {
        const int64_t specials[] = {n % shape[0],
                                    n / shape[0] % shape[1],
                                    n / shape[0] / shape[1],
                                    shape[0],
                                    shape[1],
                                    shape[2],
                                    block,
                                    0,
                                    0,
                                    grid->blocks,
                                    1,
                                    1};
        for (int i = 0; i < COUNT_OF(specials); i++)
            w->registers[REG_TID + i][lane] = (uint64_t)specials[i];
        memcpy(w->local + lane * k->local_bytes, text_string(&grid->parameter),
               grid->parameter.length);
        path.lanes |= 1U << lane;
    }
    PUSH(m->arena, w->paths, path);
}

const char *machine_run(Arena *arena, const Grid *grid, int64_t cluster, Meter *meter,
                        double most) {
    Cluster m = {arena,
                 grid,
                 grid->kernel,
                 meter,
                 .block_warps = grid_block_warps(grid),
                 .shared_bytes = grid->kernel->shared_bytes + grid->shared_bytes};
    int count = m.block_warps * grid->cluster, running = count;
    m.warps = NEW_ARRAY(arena, Warp, count);
    m.shared = NEW_ARRAY(arena, uint8_t, m.shared_bytes * grid->cluster);
    for (int i = 0; i < count; i++)
        start_warp(&m, &m.warps[i], cluster * grid->cluster + i / m.block_warps,
                   i % m.block_warps * WARP);
    float cycles = 0;
    for (int turn = 0, idle = 0; running && !m.fault; turn++) {
        Warp *w = &m.warps[turn % count];
        if (w->waiting && may_pass(&m, w, HAS(w->waiting, cluster))) w->waiting = NULL;
        if (w->waiting || !w->paths.count) {
            if (++idle > count) m.fault = "a barrier is never passed";
            continue;
        }
        while (w->paths.count && !w->waiting && !m.fault &&
               meter->counts[COUNT_INSTRUCTIONS] <= most)
            step(&m, w);
        if (meter->counts[COUNT_INSTRUCTIONS] > most)
            m.fault = "one block has too much work; try smaller sizes";
        cycles = fmaxf(cycles, timeline_fence(&w->time, 0));
        running -= !w->paths.count;
        idle = 0;
    }
    meter->counts[COUNT_CYCLES] += cycles;
    return m.fault;
}
