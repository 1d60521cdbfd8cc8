// How a chain goes over its grid, on any target: see lower/chain.h. A task is a band of rows of one
// tile. Each field is a ring of rows, in the cache or in shared memory, and has one for each step.
#ifndef FOLDC_PLAN_WAVEFRONT_H
#define FOLDC_PLAN_WAVEFRONT_H

#include "lower/chain.h"
#include "lower/interior.h"
#include "plan/plan.h"

// What a target chooses. Sizes count positions of the coarsest link.
typedef struct {
    int depth;              // the most steps in a pass
    int turn_rows;          // that each link adds at a turn
    int64_t tile[MAX_RANK]; // at most, along the axes after the streamed one
    int aligned;            // columns, to which rings and tiles keep
} Tiling;

typedef struct {
    const Field *field;
    const Tensor *buffer;
    int rows;
    Node *offset; // in bytes; null for a carried field that no pass begins with
} Ring;

// A link, at one turn of one step.
typedef struct {
    const Link *link;
    Stores stores;                         // whose fields are rings
    Node *runs;                            // whether it has this position of the batch
    Node *first[MAX_RANK], *end[MAX_RANK]; // what it covers of the task; unset along batch axes
    Node *row;                             // the first of this turn
    int rows;
    Node *origin[MAX_RANK], *extent[MAX_RANK]; // of its rings, along the tiled axes
} Leg;
typedef LIST(Leg) Legs;

// A variable, and what the code sets it to.
typedef struct {
    Node *variable, *value;
} TileValue;

typedef struct {
    const Chain *chain;
    Tiling tiling;
    Ranges *ranges;
    Node *tiles;  // over all but the streamed axis
    Node *height; // along that
    Node *bytes;  // of all rings
    LIST(Ring) rings;
    Legs imports, links, exports; // without steps, all are links
    Node *warm_up;                // rows by which a band's first turn comes before it
    // Variables that the template declares: the tile's number; the band; the turn's row of outputs;
    // and how many steps of the pass are still to come.
    Node *tile, *top, *bottom, *turn, *later;
    LIST(TileValue) of_tile; // the batch's indices are among them
} Wavefront;

// The sizes that it can take. Along each axis but the batch's, positions fit in 32 bits.
enum { MAX_CHAIN_SIZE = 1 << 30 };
Node *wavefront_when(const Chain *chain);
// The bytes that the rings take for each position of a row; and their halo along a tiled axis.
int64_t wavefront_bytes(const Chain *chain, Tiling tiling);
int wavefront_halo(const Chain *chain, Tiling tiling, int axis);
// The widest halo on one side, in a pass of so many steps.
int wavefront_reach(const Chain *chain, int depth, int axis, int side);
// The positions of the coarsest link that cover the grid along an axis.
Node *wavefront_extent(const Chain *chain, int axis);

// `tiles` are the tiling's, or what the sizes make of those. `steps` is null unless it is known.
Wavefront *wavefront_new(const Chain *chain, Tiling tiling, Node *const *tiles, Node *steps);
// Its imports, links and exports.
Legs wavefront_legs(const Wavefront *wavefront);
const Ring *wavefront_ring(const Wavefront *wavefront, const Field *field);

#endif
