// The registers of a GPU reduction: how a thread's slots of a row are loaded, named and stored.
#ifndef FOLDC_EMIT_GPU_SHARE_H
#define FOLDC_EMIT_GPU_SHARE_H

#include "emit/gpu/reduce.h"

// A part of a row that a team's threads take in turn: its packs, or its edges.
typedef struct {
    const Row *row;
    bool edges;
    int width, depth;
} Share;

static inline Arena *arena_of(const Row *row) {
    return row->printer->graph->arena;
}

static inline bool is_tile(const Row *row) {
    return row->reduce->team == TEAM_COLUMN && row->reduce->width > 1;
}

int share_count(const Row *row);
Share share_of(const Row *row, bool edges);
// Its item in the list `shares`.
Holes *share_add(Share share, Holes *outer);

const char *row_address(Scope *scope, const Node *place);
void row_name_registers(Row *row, Registers packs);

// Element `j` of pack `k`; and a scope for that element, in which packs can be bound to theirs.
const char *share_element(Share share, const Packed *pack);
Scope *share_lane_scope(Share share, const Scope *outer);
void share_bind_registers(Share share, Scope *lane, Registers packs);

// The holes of the section `fetch`.
void share_fill_fetch(Share share, const PassRegisters *own, Holes *holes);
// The lines that set one pack of each to 0.
const char *share_clear(Share share, Registers packs);
const char *share_effects(Share share, const PassRegisters *own, Scope *lane, Nodes variables,
                          Nodes values, Stores stores);

#endif
