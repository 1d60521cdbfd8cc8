// The lines of a manifest that only a program has.
#include "reader.h"

static int slot(Reader *r, int count) {
    uint64_t above_none = bits(r) - (uint64_t)NO_SLOT;
    r->amiss |= above_none > (uint64_t)count;
    return r->amiss ? NO_SLOT : (int)above_none + NO_SLOT;
}

static void read_pool(Reader *r) {
    Manifest *m = r->m;
    m->pools[m->pool_count++] =
        (Pool){m->slot_count, .first_home = m->home_count, .first_buffer = m->buffer_count};
}

static Pool *last_pool(Reader *r) {
    r->amiss |= !r->m->pool_count;
    return &r->m->pools[r->amiss ? 0 : r->m->pool_count - 1];
}

static void read_slot(Reader *r) {
    Manifest *m = r->m;
    Pool *pool = last_pool(r);
    int argument = m->slots[m->slot_count++] = r->rest ? below(r, m->formal_count) : -1;
    int role = argument < 0 ? FOLDC_INPUT : m->formals[argument].facts.role;
    if (role == FOLDC_INOUT) r->amiss |= pool->inouts++ != pool->slots;
    if (role != FOLDC_INPUT) r->amiss |= pool->outputs++ != pool->slots;
    m->home_count += role != FOLDC_INPUT;
    pool->slots++;
    r->amiss |= role == FOLDC_PARAM || m->slot_count + m->buffer_count > POINTER_LIMIT;
}

static void read_buffer(Reader *r) {
    Manifest *m = r->m;
    last_pool(r)->buffers++;
    m->buffers[m->buffer_count++] = value(r);
    r->amiss |= m->slot_count + m->buffer_count > POINTER_LIMIT;
}

static void read_scratch(Reader *r) {
    r->m->scratch = value(r);
}

static Instruction *add(Reader *r, Instruction instruction) {
    Instruction *added = &r->m->instructions[r->m->instruction_count++];
    *added = instruction;
    return added;
}

static Instruction *read_slots(Reader *r, Instruction instruction) {
    instruction.to = below(r, r->m->slot_count);
    instruction.from = slot(r, r->m->slot_count);
    return add(r, instruction);
}

static void read_move(Reader *r) {
    read_slots(r, (Instruction){.kind = RUN_MOVE});
}

static void read_take(Reader *r) {
    Instruction *take = read_slots(r, (Instruction){.kind = RUN_TAKE});
    const Pool *pool = r->m->pools;
    while (!r->amiss && take->to >= pool->first_slot + pool->slots) pool++;
    take->pool = (int)(pool - r->m->pools);
    r->amiss |= !pool->outputs && !pool->buffers;
}

static void add_actual(Reader *r, int actual) {
    if (!r->amiss) r->m->actuals[r->m->actual_count++] = actual;
}

static Instruction call_on(Reader *r, int slots) {
    Manifest *m = r->m;
    Instruction call = {RUN_CALL, .site = m->site_count++, .actuals = m->actuals + m->actual_count};
    r->amiss |= !m->pool_count;
    call.callee = below(r, m->callee_count);
    call.count = value(r);
    if (r->amiss) return call;
    const Manifest *callee = &m->callees[call.callee];
    for (int i = 0; i < callee->formal_count; i++)
        add_actual(r, callee->formals[i].facts.role == FOLDC_PARAM ? value(r) : slot(r, slots));
    for (int i = 0; i < callee->extent_count; i++)
        if (callee->extents[i].kind == EXTENT_FREE) add_actual(r, value(r));
    return call;
}

static void read_call(Reader *r) {
    add(r, call_on(r, r->m->slot_count));
}

static void read_copy(Reader *r) {
    Pool *pool = last_pool(r);
    pool->copy = call_on(r, 2);
}

static void read_repeat(Reader *r) {
    r->amiss |= ++r->depth > DEPTH_LIMIT;
    if (!r->amiss) r->repeats[r->depth - 1] = r->m->instruction_count;
    add(r, (Instruction){RUN_REPEAT, .count = value(r)});
}

static void read_end(Reader *r) {
    r->amiss |= !r->depth;
    if (!r->amiss) r->m->instructions[r->repeats[--r->depth]].end = r->m->instruction_count;
}

bool rt_read_program_line(Reader *r, const char *keyword) {
    static const LineKind kinds[] = {{"pool", read_pool},       {"slot", read_slot},
                                     {"buffer", read_buffer},   {"copy", read_copy},
                                     {"scratch", read_scratch}, {"move", read_move},
                                     {"take", read_take},       {"call", read_call},
                                     {"repeat", read_repeat},   {"end", read_end}};
    return read_as(r, keyword, kinds, LENGTH_OF(kinds));
}
