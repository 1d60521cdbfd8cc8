// How many buffers a pool needs, whatever the counts of repeats turn out to be. This runs the
// instructions on the set of buffers that each slot may hold.
#include "lower/buffers.h"
#include "lower/callees.h"

// A bit for each buffer of the pool, and these two.
typedef uint64_t Holding;
#define NOTHING ((Holding)1 << MAX_POOL)
#define AN_INPUT ((Holding)2 << MAX_POOL)
#define BUFFERS (NOTHING - 1)

// What the slots may hold as a step of a repeat begins.
typedef struct {
    const Instruction *repeat;
    Holding *slots;
} Entry;

typedef struct {
    Arena *arena;
    const Pool *pool;
    bool skips_fallbacks;
    Holding ever;
    bool overflows;
    LIST(Entry) loops;
} Survey;

// As fc_pool_take does it. The wanted buffer is refused only if it is shared, or not the pool's,
// so its slot never makes one more buffer busy.
static Holding take(Survey *s, const Holding *slots, int wanted) {
    Holding own = wanted == NO_SLOT ? NOTHING : slots[wanted], maybe = 0, surely = 0;
    int busy = 0;
    for (int i = 0; i < s->pool->slots; i++) {
        if (i == wanted) continue;
        maybe |= slots[i];
        busy += (slots[i] & BUFFERS) != 0;
        if (!(slots[i] & (slots[i] - 1))) surely |= slots[i];
    }
    if (!(own & ~BUFFERS) && !(own & maybe)) return own;
    Holding taken = own & BUFFERS;
    s->overflows |= busy >= MAX_POOL && (maybe & BUFFERS) == BUFFERS;
    for (int buffer = 0; buffer <= MIN(busy, MAX_POOL - 1); buffer++) {
        Holding bit = (Holding)1 << buffer;
        taken |= bit & ~surely;
        if (!(maybe & bit)) break;
    }
    return taken;
}

// Returns whether any grew.
static bool merge(const Survey *s, Holding *slots, const Holding *more) {
    bool grew = false;
    for (int i = 0; i < s->pool->slots; i++) {
        grew |= (more[i] & ~slots[i]) != 0;
        slots[i] |= more[i];
    }
    return grew;
}

static void run(Survey *s, Instructions body, Holding *slots);

// What it has met before is kept, so that repeats within repeats do not multiply the work.
static void run_repeat(Survey *s, const Instruction *repeat, Holding *slots) {
    Holding *known = NULL;
    EACH (loop, s->loops)
        if (loop->repeat == repeat) known = loop->slots;
    if (!known)
        PUSH(s->arena, s->loops,
             (Entry){repeat, known = NEW_ARRAY(s->arena, Holding, s->pool->slots)});
    bool grew = merge(s, known, slots);
    for (; grew; grew = merge(s, known, slots)) {
        memcpy(slots, known, sizeof *slots * (size_t)s->pool->slots);
        run(s, repeat->body, slots);
    }
    memcpy(slots, known, sizeof *slots * (size_t)s->pool->slots);
}

static void run(Survey *s, Instructions body, Holding *slots) {
    EACH (each, body) {
        if (each->kind == DO_REPEAT && !(each->is_fallback && s->skips_fallbacks))
            run_repeat(s, each, slots);
        int to = each->to - s->pool->first_slot;
        int from = each->from == NO_SLOT ? NO_SLOT : each->from - s->pool->first_slot;
        if (each->kind > DO_TAKE || to < 0 || to >= s->pool->slots) continue;
        slots[to] = each->kind == DO_TAKE ? take(s, slots, from)
                    : from == NO_SLOT     ? NOTHING
                                          : slots[from];
        s->ever |= slots[to] & BUFFERS;
    }
}

// Whether an output is sure to end in its own memory. fc_pool_aim sees to that for an `out`, unless
// its last buffer is another output's too, or held one of the caller's values.
static bool ends_at_home(const Pool *pool, const Holding *slots, int output) {
    if (output < pool->inouts) return slots[output] == (Holding)1 << output;
    Holding others = AN_INPUT | (((Holding)1 << pool->inouts) - 1);
    for (int i = 0; i < pool->outputs; i++) others |= i == output ? 0 : slots[i] & BUFFERS;
    return !(slots[output] & others);
}

typedef struct {
    int buffers; // above MAX_POOL if they are too many
    bool copies; // some output may end in another buffer
} Need;

static Need need_of(const Buffers *buffers, const Pool *pool, bool skips_fallbacks) {
    Arena scratch = {0};
    Survey s = {&scratch, pool, .skips_fallbacks = skips_fallbacks};
    Holding *slots = NEW_ARRAY(&scratch, Holding, pool->slots);
    for (int i = 0; i < pool->slots; i++)
        slots[i] = i < pool->inouts                                      ? (Holding)1 << i
                   : slot_input(buffers->slots.at[pool->first_slot + i]) ? AN_INPUT
                                                                         : NOTHING;
    run(&s, buffers->body, slots);
    int astray = 0, taken = s.ever ? 64 - __builtin_clzll(s.ever) : 0;
    for (int i = 0; i < pool->outputs; i++) astray += !ends_at_home(pool, slots, i);
    arena_free(&scratch);
    // Outputs that hold each other's memory need one more buffer to change places.
    return (Need){MAX(pool->outputs + (astray > 1 && pool->inouts), taken + s.overflows),
                  astray > 0};
}

bool pool_settle_size(const Kernel *program, const Buffers *buffers, Pool *pool) {
    if (pool->outputs >= MAX_POOL) return false;
    Need need = need_of(buffers, pool, false);
    pool->buffers = need.buffers;
    pool->fused_buffers = need_of(buffers, pool, true).buffers;
    if (need.copies) {
        Action copy = callees_copy(program, pool->like, pool->like);
        pool->copy = NEW(program->graph->arena, copy);
    }
    return need.buffers <= MAX_POOL;
}
