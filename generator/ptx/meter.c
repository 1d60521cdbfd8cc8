#include "ptx/meter.h"

#include <math.h>

enum { BANKS = 32 };

// A sector's entry in a hash table: the last block that touched it, and when.
typedef struct Visit {
    uint64_t sector; // 0 if the entry is free
    int block, epoch;
    bool is_written;
} Visit;

Meter meter_new(Arena *arena, int windows, int miss_latency) {
    return (Meter){arena, miss_latency, .fits_l1 = NEW_ARRAY(arena, bool, windows),
                   .touched = NEW_ARRAY(arena, int64_t, 2 * windows)};
}

static Visit *find_visit(const Meter *m, uint64_t sector) {
    size_t place = (size_t)(sector * UINT64_C(0x9E3779B97F4A7C15) >> 32);
    for (;; place++) {
        Visit *visit = &m->visits[place % m->visit_room];
        if (!visit->sector || visit->sector == sector) return visit;
    }
}

static void make_room(Meter *m) {
    if (2 * m->visit_count < m->visit_room) return;
    const Visit *old = m->visits;
    size_t count = m->visit_room;
    m->visit_room = MAX(1024, 4 * count);
    m->visits = NEW_ARRAY(m->arena, Visit, m->visit_room);
    for (size_t i = 0; i < count; i++)
        if (old[i].sector) *find_visit(m, old[i].sector) = old[i];
}

// Returns the sector's latency. One that a neighbour has just asked for may still be on its way.
static int touch(Meter *m, const Access *a, uint64_t sector) {
    make_room(m);
    Visit *visit = find_visit(m, sector), last = *visit;
    *visit = (Visit){sector, a->block, a->epoch, last.is_written || a->is_store};
    uint64_t window = sector * SECTOR_BYTES >> WINDOW_BITS;
    bool is_own = last.sector && last.block == a->block;
    m->visit_count += !last.sector;
    m->touched[2 * window + a->is_store] += a->is_store ? !last.is_written : !last.sector;
    if (!a->is_store && m->fits_l1[window] && (is_own || m->is_warm)) return L1_LATENCY;
    m->counts[COUNT_L2_SECTORS] += a->is_store || !is_own || last.epoch != a->epoch;
    m->counts[COUNT_REREAD] += !a->is_store && is_own && last.epoch != a->epoch;
    return is_own ? L1_LATENCY : m->miss_latency;
}

// The distinct units of so many bytes that the access touches. Returns how many.
static int units_of(const Access *a, int bytes, uint64_t *units) {
    int count = 0;
    for (int lane = 0; lane < WARP; lane++)
        for (int at = 0; a->lanes >> lane & 1 && at < a->bytes; at += bytes) {
            int i = count - 1;
            units[count] = (a->addresses[lane] + (uint64_t)at) / (uint64_t)bytes;
            while (i >= 0 && units[i] != units[count]) i--;
            count += i < 0;
        }
    return count;
}

int meter_access(Meter *m, const Access *a) {
    if (!a->lanes) return 0;
    uint64_t units[WARP * 8 + 1], window = a->addresses[__builtin_ctz(a->lanes)] >> WINDOW_BITS;
    if (window == WINDOW_LOCAL) {
        m->counts[COUNT_PASSES] += ceil(a->bytes / 4.0);
        return L1_LATENCY;
    }
    if (window == WINDOW_SHARED) {
        int words = units_of(a, 4, units), in_bank[BANKS] = {0}, passes = 0;
        for (int i = 0; i < words; i++) in_bank[units[i] % BANKS]++;
        for (int i = 0; i < BANKS; i++) passes = MAX(passes, in_bank[i]);
        m->counts[COUNT_SHARED]++;
        m->counts[COUNT_PASSES] += passes;
        m->counts[COUNT_CONFLICTS] += passes - ceil((double)words / BANKS);
        return L1_LATENCY;
    }
    m->counts[COUNT_GLOBAL]++;
    m->counts[COUNT_PASSES] += units_of(a, GPU_LINE_BYTES, units);
    int sectors = units_of(a, SECTOR_BYTES, units), latency = 0;
    m->counts[COUNT_SECTORS] += sectors;
    for (int i = 0; i < sectors; i++) {
        int own = touch(m, a, units[i]);
        latency = MAX(latency, own);
    }
    return latency;
}

void meter_instruction(Meter *m, Timeline *t, const Instruction *in, int latency) {
    for (int pipe = 0; pipe < PIPE_COUNT; pipe++) m->counts[pipe] += in->uses[pipe];
    if (in->opcode == PTX_SHFL)
        m->counts[COUNT_SHUFFLES]++, m->counts[COUNT_PASSES]++, latency = L1_LATENCY;
    if (!latency)
        latency = ARITHMETIC_LATENCY * ((in->uses[PIPE_ANY] + 1) / 2) +
                  SPECIAL_LATENCY * in->uses[PIPE_SPECIAL];
    float start = fmaxf(t->fence, t->ready[in->guard]);
    EACH (operand, in->operands) start = fmaxf(start, t->ready[operand->reg]);
    // A load may be of what has just been stored, unless the compiler knows that it is not.
    if (in->opcode == PTX_LD && HAS(in, global) && !HAS(in, nc)) start = fmaxf(start, t->stored);
    if (in->opcode == PTX_ST && HAS(in, global)) t->stored = fmaxf(start, t->stored);
    EACH (result, in->results)
        if (result->reg) t->ready[result->reg] = start + (float)latency;
    t->issued += (float)in->uses[PIPE_ANY];
    if (in->uses[PIPE_ANY]) t->latest = fmaxf(t->latest, start);
    if (in->opcode == PTX_CP && in->operands.count > 1)
        t->copied = fmaxf(t->copied, start + (float)latency);
    else if (in->opcode == PTX_CP)
        timeline_fence(t, t->copied);
}

float timeline_fence(Timeline *t, float earliest) {
    t->fence = fmaxf(earliest, fmaxf(t->latest, t->fence + t->issued));
    t->issued = 0;
    return t->fence;
}
