// Decides which tapped lets are stored, and inlines the rest.
//
// Inlining a stage multiplies the taps on those that it reads, so the stages are decided from the
// outputs back. That moves only their taps; no value is copied until all is known to fit.
//
// A buffer spans only some dims. A stage that is read at several offsets along another dim is
// stored once for each offset: each such copy is an *instance*, named by a tap that is offset only
// there.
#include "lower/lower.h"

enum { HUGE_COST = 1 << 20 };

// What is known of one stage.
typedef struct {
    int size;    // its own operations
    int cost;    // of computing it from the inputs alone
    Nodes taps;  // that it makes
    Nodes reads; // the taps on it, from every copy of its readers; the same one may recur
} Producer;

typedef struct {
    const Kernel *kernel;
    Graph *graph;
    const Storage *storage;
    NodeMap producers; // by value
    NodeMap stored;    // the instances that are
} Inliner;

// Null if no buffer can serve the tap.
static Node *instance_of(const Inliner *in, Node *tap) {
    Graph *g = in->graph;
    const Storage *storage = in->storage;
    if (storage->in_registers) return NULL;
    if (tap->slot == TAP_STORED) return tap_here(in->kernel, tap->stage, TAP_STORED);
    if (!storage->dims.count || !(tap->stage->dims & dim_bit(storage->lane))) return NULL;
    Nodes positions = {0};
    EACH (dim, in->kernel->dims) {
        if (!(tap->stage->dims & dim_bit(*dim))) continue;
        Footprint footprint = tap_footprint(in->kernel, tap, *dim);
        Node *position = tap_position(g, tap, *dim);
        if (storage_can_span(storage, *dim, footprint))
            position = ir_index(g, *dim);
        else if (dims_find(storage->dims, *dim) >= 0 || position->dims != dim_bit(*dim))
            return NULL;
        PUSH(g->arena, positions, position);
    }
    return ir_tap(g, tap->stage, TAP_STORED, positions);
}

// A tap within a fold is made once for each element along its dims.
static long double times_made(const Inliner *in, const Node *tap) {
    long double times = 1;
    EACH (window, in->kernel->windows)
        if (tap->dims & dim_bit(window->at) && ir_is_const(window->count))
            times *= window->count->value.i;
    return times;
}

static void choose_instances(Inliner *in, const Producer *producer) {
    NodeMap reads = {.arena = in->graph->arena};
    EACH (tap, producer->reads) {
        Node *instance = instance_of(in, *tap);
        if (!instance) continue;
        long double *count = map_get(&reads, instance);
        if (!count) map_put(&reads, instance, count = NEW_ARRAY(reads.arena, long double, 1));
        *count += times_made(in, *tap);
        if ((*tap)->slot == TAP_STORED || keep_pays(in->storage->costs.let, producer->cost, *count))
            map_put(&in->stored, instance, instance);
    }
}

// The tap itself, if it is to be inlined; else the instance that it reads.
static Node *source_of(const Inliner *in, Node *tap) {
    Node *instance = instance_of(in, tap);
    return instance && map_get(&in->stored, instance) ? instance : tap;
}

static void add_reads(Inliner *in, Nodes taps) {
    EACH (tap, taps) {
        Producer *producer = map_get(&in->producers, (*tap)->stage);
        PUSH(in->graph->arena, producer->reads, *tap);
    }
}

static void add_producer(Inliner *in, Node *value) {
    Graph *g = in->graph;
    Producer producer = {ir_count_values(g, NODES(value)), ir_cost(g, NODES(value), value->dims),
                         .taps = taps_of(g, NODES(value))};
    EACH (tap, producer.taps) {
        const Producer *source = map_get(&in->producers, (*tap)->stage);
        producer.cost = MIN(HUGE_COST, producer.cost + source->cost - 1);
    }
    map_put(&in->producers, value, NEW(g->arena, producer));
}

// Returns false if the stages' copies would be too many operations.
static bool decide(Inliner *in) {
    Graph *g = in->graph;
    Nodes roots = kernel_roots(in->kernel), values = stage_values(g, roots);
    int64_t operations = 0;
    in->producers.arena = in->stored.arena = g->arena;
    EACH (value, values) add_producer(in, *value);
    if (values.count) add_reads(in, taps_of(g, roots));
    for (int i = values.count - 1; i >= 0; i--) {
        const Producer *producer = map_get(&in->producers, values.at[i]);
        NodeMap copies = {.arena = g->arena};
        choose_instances(in, producer);
        EACH (tap, producer->reads) {
            Node *source = source_of(in, *tap);
            if (map_get(&copies, source)) continue;
            map_put(&copies, source, source);
            if (copies.count > 1) operations += producer->size;
            if (operations > in->storage->most_inlined) return false;
            add_reads(in, tap_move(in->kernel, source, producer->taps));
        }
    }
    return true;
}

static Node *inline_tap(Rewriter *rewriter, Node *tap) {
    if (tap->op != OP_TAP) return NULL;
    const Inliner *in = rewriter->context;
    Graph *g = in->graph;
    Node *source = source_of(in, tap);
    Node *value = rewrite(rewriter, tap_move(in->kernel, source, NODES(tap->stage)).at[0]);
    if (source->slot != TAP_STORED || in->storage->in_registers) return value;
    // The instance has the tap's offsets along the dims that its buffer does not span.
    Nodes own = {0}, positions = {0};
    EACH (dim, in->storage->dims) {
        PUSH(g->arena, own, ir_index(g, *dim));
        PUSH(g->arena, positions, tap_position(g, tap, *dim));
    }
    return ir_substitute(g, NODES(tap_here(in->kernel, value, TAP_STORED)), own, positions).at[0];
}

Kernel *inline_stages(const Kernel *kernel, const Storage *storage) {
    Inliner in = {kernel, kernel->graph, .storage = storage};
    if (!decide(&in)) return NULL;
    Nodes roots = kernel_roots(kernel);
    if (in.producers.count) roots = ir_rewrite(in.graph, roots, inline_tap, &in);
    return kernel_with_roots(kernel, roots);
}

bool lower_can_inline(const Kernel *kernel, int most) {
    return decide(&(Inliner){link_stages(kernel), kernel->graph,
                             .storage = &(Storage){.most_inlined = most}});
}
