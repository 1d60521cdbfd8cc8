#include "plan/chain_choice.h"

static Node *grid_positions(const Chain *chain) {
    Graph *g = chain->call.callee->graph;
    Node *count = ix(g, 1);
    for (int axis = 0; axis < chain->rank; axis++)
        count = ix_mul(g, count, chain->links.at[0]->sizes[axis]);
    return count;
}

Node *chain_is_as_large(const Chain *chain, int64_t columns, int64_t bytes) {
    Graph *g = chain->call.callee->graph;
    Node *is_wide = ix_at_least(g, chain->links.at[0]->sizes[chain->rank - 1], columns);
    if (!bytes) return is_wide;
    return ir_and(g, is_wide,
                  ix_at_least(g, grid_positions(chain), bytes / MAX(1, chain->unfused_bytes)));
}

// The positions that a link computes, to each of a tile's.
static double coverage(const Chain *chain, Tiling tiling, const Link *link, double later) {
    double share = 1;
    for (int axis = chain->streamed + 1; axis < chain->rank; axis++) {
        double halo = link->halo[axis][BEFORE] + link->halo[axis][AFTER] +
                      later * (chain->growth[axis][BEFORE] + chain->growth[axis][AFTER]);
        if (halo > 0 && axis == chain->rank - 1) halo += tiling.aligned - 1;
        share *= 1 + halo / (double)(tiling.tile[axis] * link->scale[axis]);
    }
    return share;
}

// Its loads and stores count too. The finest link has a weight of 1.
static double link_cost(const Chain *chain, const Link *link) {
    Graph *g = chain->call.callee->graph;
    Nodes inner = interior_find(g, stores_roots(g, link->stores), NULL, 0).roots;
    double cost = ir_cost(g, inner, dim_bit(chain->axes[chain->rank - 1]));
    for (int axis = 0; axis < chain->rank; axis++) {
        int finest = 1;
        EACH (other, chain->links) finest = MAX(finest, (*other)->scale[axis]);
        cost *= (double)link->scale[axis] / finest;
    }
    return cost;
}

ChainCost chain_cost(const Chain *chain, Tiling tiling) {
    double arithmetic = 0, all = 0, pass = 0, bytes = 0, widest = 1;
    EACH (link, chain->links) {
        double own = link_cost(chain, *link);
        arithmetic += own;
        all += own * coverage(chain, tiling, *link, (tiling.depth - 1) / 2.0);
        widest = MAX(widest, coverage(chain, tiling, *link, tiling.depth));
    }
    EACH (link, chain->imports) pass += link_cost(chain, *link) * widest;
    EACH (link, chain->exports) pass += link_cost(chain, *link);
    EACH (argument, chain->call.callee->arguments) {
        const Tensor *tensor = argument->tensor;
        if (tensor && tensor->dims.count >= chain->rank)
            bytes += type_size(tensor->type) * (tensor->kind == TENSOR_IN ? widest : 1);
    }
    return (ChainCost){arithmetic, all / MAX(arithmetic, 1), pass / tiling.depth,
                       .bytes = bytes / tiling.depth};
}

// The shorter of computing and moving is partly hidden behind the longer.
static double together(double computing, double moving, const Tuning *t) {
    return MAX(computing, moving) + MIN(computing, moving) * t->exposed_percent / 100;
}

ChainCost chain_price(const Chain *chain, ChainCost cost, double byte_cost, const Tuning *t) {
    cost.fused =
        together(cost.arithmetic * cost.redundancy + cost.overhead, cost.bytes * byte_cost, t);
    cost.unfused = together(cost.arithmetic, chain->unfused_bytes * byte_cost, t);
    return cost;
}

void chain_consider(ChainChoice *best, Tiling tiling, ChainCost cost) {
    if (!best->fits || cost.fused < 0.99 * best->cost.fused)
        best->tiling = tiling, best->cost = cost, best->fits = true;
}

static const char *reason_for(const Chain *chain, const ChainChoice *choice) {
    Tiling tiling = choice->tiling;
    ChainCost cost = choice->cost;
    Arena *arena = chain->call.callee->graph->arena;
    Text text = {.arena = arena}, tile = text, reach = text;
    for (int axis = MAX(chain->streamed, 0); axis < chain->rank; axis++) {
        if (axis > chain->streamed) text_item(&tile, " x ", "%lld", (long long)tiling.tile[axis]);
        text_item(
            &reach, " x ", "%d",
            MAX(wavefront_reach(chain, 1, axis, BEFORE), wavefront_reach(chain, 1, axis, AFTER)));
    }
    if (chain->steps)
        text_addf(&text, "up to %d steps share a pass, as each reaches %s and costs", tiling.depth,
                  reach.bytes);
    else
        text_addf(&text, "they share a pass, as they reach %s and cost", reach.bytes);
    text_addf(
        &text,
        " %.0f additions for %d bytes; tiles of up to %s, whose rings fit %s, compute %.0f%% twice",
        cost.arithmetic, chain->unfused_bytes, tile.bytes, choice->home,
        100 * MAX(0, cost.redundancy - 1));
    return text.bytes;
}

Variant chain_variant(const Chain *chain, const ChainChoice *choice) {
    return (Variant){ir_bool(chain->call.callee->graph, true),
                     reason_for(chain, choice),
                     TIER_TILED,
                     (int)choice->tiling.tile[chain->rank - 1],
                     1,
                     1,
                     .fused_steps = choice->tiling.depth,
                     .lowered = chain->call.callee};
}
