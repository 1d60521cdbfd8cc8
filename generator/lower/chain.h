// A chain: calls that share one pass over a grid, and perhaps several steps of a repeat. Its
// *links* are maps over the grid, which pass values through *fields*; a callee gives a link for its
// outputs, and one for each stage that it stores. Links keep their callees' boundaries, so they
// compute just what the calls would in turn.
//
// A tile of the grid is computed from the chain's inputs alone, so each link covers a halo too. The
// tile is streamed along one axis: at each turn every link adds a few rows to its fields, `lead`
// rows ahead of the outputs.
#ifndef FOLDC_LOWER_CHAIN_H
#define FOLDC_LOWER_CHAIN_H

#include "lower/live.h"
#include "lower/loops.h"
#include "lower/lower.h"

enum { BEFORE, AFTER }; // the sides of a range
enum { MAX_CHAIN_SCALE = 16, MAX_FUSED_STEPS = 256 };

typedef struct Link Link;

typedef struct Field Field;
struct Field {
    const Tensor *tensor; // a TENSOR_BUFFER without a layout, at positions of the whole grid
    Link *link;           // that writes it; for one that is carried, that which imports it, if any
    Field *source;        // of one that is carried: what it becomes for the next step
    bool is_carried, is_stage;
    int oldest; // the first row that is still to be read at a turn, counted as leads are
};
typedef LIST(Field *) Fields;

struct Link {
    const char *title;
    Stores stores;
    Node *sizes[MAX_RANK];
    int overhang[MAX_RANK][2]; // a stage has values past the edges
    int scale[MAX_RANK];       // its positions to each of the coarsest link's
    int halo[MAX_RANK][2];     // in the last step of a pass
    int lead;                  // likewise
};
typedef LIST(Link *) Links;

typedef struct {
    Action call;     // of a kernel that has the chain's arguments and sizes, and no values
    const char *key; // equal for chains that can share their code
    Node *when;      // what it needs of the sizes
    int rank;
    const Dim *axes[MAX_RANK]; // whose indices place the links
    int streamed; // the axis; -1 if there is only one. None moves along those before it
    bool is_periodic[MAX_RANK]; // fields go on past the edges, in place of wrapping
    Links imports, links, exports;
    Fields fields;
    bool has_windows;
    int unfused_bytes; // that the calls read and write in turn, for one position

    // Of a repeat's.
    const Param *steps;      // in this pass; at least 1
    int growth[MAX_RANK][2]; // of all halos, for each step that is still to come
    int step_lead;           // and of all leads
} Chain;

// A callee as the maps that will be its links. The last ones are of its outputs.
typedef struct {
    Node *stage; // null for outputs
    Type type;   // that the stage is stored as
    Dims dims;
    Outputs outputs; // a stage's has no tensor
    int overhang[MAX_RANK][2];
} Map;

typedef struct {
    const Kernel *callee;
    LIST(Map) maps;
    const char *obstacle; // why it cannot be in a chain; null if it can
} Maps;

// What chains are made from, for one arch.
typedef struct {
    const Kernel *program;
    Storage storage; // without dims
    int unrolled_cost, chained_steps;
    bool exports_apart; // a link of its own writes each output, unless there is only one link
    LIST(Maps) known;
    const char *obstacle; // why the last chain could not be made
} Chainer;

// Whether it has no fields and one link, which a plain kernel can stand for; and that kernel.
bool chain_is_one_map(const Chain *chain);
Kernel *chain_as_kernel(const Chain *chain);
// Its imports, links and exports.
Links chain_all_links(const Chain *chain);
Field *chain_field(const Chain *chain, const Tensor *tensor);
// How far its newest row is ahead of the outputs of its step.
static inline int field_lead(const Chain *chain, const Field *field) {
    return field->is_carried ? chain->step_lead : field->link->lead;
}
// Whether any link reads the field.
bool chain_reads(const Chain *chain, const Field *field);

// chain_build.c
// `after` is what is live after the actions; or, if they are repeated, between steps. Null if there
// is an obstacle.
Chain *chain_new(Chainer *chainer, Actions actions, Live after, bool is_repeated);
// chain_maps.c
Maps chain_maps(Chainer *chainer, const Kernel *callee);
// chain_reach.c: works out scales, halos and leads. Returns an obstacle, or null.
const char *chain_find_reach(Chain *chain);

// Where a position reads, from an axis's index: stride * index + offset, under a boundary.
typedef struct {
    int64_t stride, offset; // the stride is 0 if it has no such form
    Boundary mode;
} Tap;
Tap tap_along(Graph *g, Node *position, const Dim *axis);
// How far it may lie from stride * index once its boundary has mapped it, on either side.
typedef struct {
    int halo[2]; // beyond what its reader covers
    int lead[2]; // from any one position, which may be outside the grid
} Span;
Span tap_span(Tap tap, const int *readers_overhang);

#endif
