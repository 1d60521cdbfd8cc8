// Where a warp that a branch has parted is whole again: at the branch's immediate post-dominator.
// This is Cooper, Harvey and Kennedy's iteration, on the reversed graph.
#include "ptx/ptx.h"

typedef LIST(int) Places;

// Every return leads to the place past the code.
static int successors(const PtxKernel *k, int place, int found[2]) {
    const Instruction *in = &k->code.at[place];
    bool jumps = in->opcode == PTX_BRA || in->opcode == PTX_RET;
    found[0] = !jumps ? place + 1 : in->opcode == PTX_RET ? k->code.count : in->target;
    found[1] = place + 1;
    return jumps && in->guard ? 2 : 1;
}

// The places from which the end is reached, each after one of its successors at least.
static Places breadth_first(Arena *arena, const PtxKernel *k, int *rank) {
    Places *before = NEW_ARRAY(arena, Places, k->code.count + 1), order = {0};
    for (int place = 0, next[2]; place < k->code.count; place++)
        for (int i = successors(k, place, next); i-- > 0;) PUSH(arena, before[next[i]], place);
    PUSH(arena, order, k->code.count);
    rank[k->code.count] = 1;
    for (int done = 0; done < order.count; done++)
        EACH (place, before[order.at[done]]) {
            if (rank[*place]) continue;
            PUSH(arena, order, *place);
            rank[*place] = order.count;
        }
    return order;
}

static int common_ancestor(const PtxKernel *k, const int *rank, int a, int b) {
    while (a != b) {
        int *later = rank[a] > rank[b] ? &a : &b;
        *later = k->code.at[*later].meeting;
    }
    return a;
}

void ptx_find_meetings(Arena *arena, PtxKernel *k) {
    int *rank = NEW_ARRAY(arena, int, k->code.count + 1);
    Places order = breadth_first(arena, k, rank);
    EACH (in, k->code) in->meeting = -1;
    for (bool changed = true; changed;) {
        changed = false;
        for (int n = 1; n < order.count; n++) {
            int next[2], meeting = -1;
            for (int i = successors(k, order.at[n], next); i-- > 0;)
                if (next[i] == k->code.count || k->code.at[next[i]].meeting >= 0)
                    meeting = meeting < 0 ? next[i] : common_ancestor(k, rank, meeting, next[i]);
            changed |= meeting != k->code.at[order.at[n]].meeting;
            k->code.at[order.at[n]].meeting = meeting;
        }
    }
}
