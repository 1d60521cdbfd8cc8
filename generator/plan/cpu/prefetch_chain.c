// What a chain prefetches. Its links that touch memory do little else, so the costliest link
// fetches what they will need at the next turn, while it computes.
#include "plan/cpu/memory.h"
#include "plan/cpu/wavefront.h"

static int64_t row_offset(const Chain *chain, const Node *load) {
    int axis = MAX(chain->streamed, 0);
    return tap_along(chain->call.callee->graph, load->args[axis], chain->axes[axis]).offset;
}

// For each tensor of the grid's rank that a row streams through, its access that is furthest on.
static Nodes streams_of(const Chain *chain, const RowLoop *row) {
    Graph *g = chain->call.callee->graph;
    Nodes all = ir_reach(g, stores_roots(g, row->inner)), streams = {0};
    EACH (load, all) {
        if (dense_stride(g, *load, row->column) != 1 || (*load)->count != chain->rank) continue;
        Node **known = NULL;
        EACH (other, streams)
            if ((*other)->tensor == (*load)->tensor) known = other;
        if (!known) PUSH(g->arena, streams, *load);
        if (known && row_offset(chain, *load) > row_offset(chain, *known)) *known = *load;
    }
    return streams;
}

static int costliest_link(const CpuWavefront *own) {
    const Wavefront *w = own->wavefront;
    Graph *g = w->ranges->graph;
    int best = 0, most = -1;
    for (int i = w->imports.count; i < w->imports.count + w->links.count; i++) {
        int cost =
            ir_cost(g, stores_values(g, own->legs[i].row.inner), dim_bit(own->legs[i].row.column));
        if (cost > most) best = i, most = cost;
    }
    return best;
}

// What `leg` will touch a turn later, at the indices of `host`. The first step is the first to
// read.
static Node *next_turns_place(const Wavefront *w, const Leg *leg, const Leg *host, Node *place) {
    Graph *g = w->ranges->graph;
    const Chain *chain = w->chain;
    Node *index = ir_index(g, chain->axes[MAX(chain->streamed, 0)]),
         *distance = ix(g, w->tiling.tile[0]);
    if (chain->streamed >= 0) {
        Node *row = chain->steps
                        ? ir_replace(g, leg->row, w->later,
                                     ix_plus(g, ir_cast(g, TYPE_I64, chain->steps->passed), -1))
                        : leg->row;
        distance = ix_plus(g,
                           ix_sub(g, ir_replace(g, row, w->turn, ix(g, 0)),
                                  ir_replace(g, host->row, w->turn, ix(g, 0))),
                           leg->rows);
    }
    return ir_replace(g, place, index, ix_add(g, index, distance));
}

void chain_prefetch(CpuWavefront *own) {
    const Wavefront *w = own->wavefront;
    Graph *g = w->ranges->graph;
    Legs legs = wavefront_legs(w);
    own->fetcher = costliest_link(own);
    for (int i = 0; i < legs.count; i++) {
        const Leg *leg = &legs.at[i];
        bool is_alike =
            !memcmp(leg->link->scale, legs.at[own->fetcher].link->scale, sizeof leg->link->scale);
        int host = is_alike ? own->fetcher : i;
        Nodes streams = streams_of(w->chain, &own->legs[i].row);
        Prefetches *list = w->chain->steps ? &own->shared_out : &own->legs[host].row.prefetches;
        EACH (place, streams) {
            bool for_writing = (*place)->tensor->kind == TENSOR_OUT;
            if (own->legs[host].row.lanes > 1 && !(for_writing && own->legs[i].row.streamed_from))
                PUSH(g->arena, *list,
                     (Prefetch){next_turns_place(w, leg, &legs.at[host], *place), ix(g, 0),
                                for_writing, .is_far = true});
        }
    }
}
