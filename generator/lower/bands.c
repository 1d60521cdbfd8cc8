// Chooses how to find each rank that stands outside windows and stages. A few elements take a
// network, and a window of narrow ones takes bisection. The other ranks of a sort are gathered into
// bands, which are runs of neighbouring ranks, such as the first k or the two of a median. A nest
// finds each band, and stores it in a temporary.
#include "ir/affine.h"
#include "ir/fold.h"
#include "ir/window.h"
#include "lower/nests.h"
#include "lower/network.h"

enum {
    NEAR_RANKS = 256, // that lie no further apart share a band
    MOST_BANDS = 3,   // of one range; more would take longer than sorting it
};

// A rank is base + least + offset, where the offset is from 0 up to the width.
typedef struct {
    Node *base; // one value for each row
    int64_t least;
    Node *offset, *width;
} RankForm;

typedef struct {
    Node *sort;
    RankForm form; // its offset is not used; its base is null for all ranks
    const Dim *dim;
    Output words[2];
} StoredBand;

typedef struct {
    Splitter *splitter;
    Graph *graph;
    bool bisects;
    Ranges *ranges;
    LIST(StoredBand *) bands;
    NodeMap homes; // the band of each rank
} Bander;

// The base is null if the rank has no such form.
static RankForm form_of(const Bander *b, const Node *node) {
    Graph *g = b->graph;
    const Node *sort = node->args[0];
    DimSet moving = 0; // whose indices may lie outside them
    EACH (window, b->splitter->kernel->windows)
        moving |= dim_bit(window->at) | dim_bit(window->tap);
    if (node->args[1]->dims & moving) return (RankForm){0};
    Affine sum = affine_of(b->ranges, node->args[1]), base = {0};
    RankForm form = {.least = sum.constant, .offset = ix(g, 0), .width = ix(g, 1)};
    EACH (term, sum.terms) {
        if (term->node->op != OP_INDEX || term->node->dims & sort->dims ||
            term->factor * term->factor != 1) {
            affine_add(g, &base, *term);
            continue;
        }
        Node *size = term->node->dim->size, *last = ix_plus(g, size, -1);
        if (term->factor < 0) affine_add(g, &base, (Multiple){size, -1}), form.least++;
        form.offset =
            ix_add(g, form.offset, term->factor < 0 ? ix_sub(g, last, term->node) : term->node);
        form.width = ix_add(g, form.width, last);
    }
    if (form.width->op != OP_SIZE) form.width = ix_max(g, form.width, ix(g, 0));
    // A window is selected from again for each such rank, as its sort would fill the workspace.
    if (!sort->fold->range.count || !(affine_dims(base) & ~sort->dims))
        form.base = affine_wrapping(g, base);
    return form;
}

// Null if there is none.
static StoredBand *band_of_all_ranks(const Bander *b, const Node *sort) {
    EACH (band, b->bands)
        if ((*band)->sort == sort && !(*band)->form.base) return *band;
    return NULL;
}

static StoredBand *band_near(const Bander *b, const Node *sort, RankForm form) {
    EACH (each, b->bands) {
        StoredBand *band = *each;
        int64_t past = form.least - band->form.least;
        int64_t width = ir_is_const(band->form.width) ? band->form.width->value.i : 0;
        if (band->sort == sort && band->form.base == form.base && past >= -NEAR_RANKS &&
            past <= width + NEAR_RANKS)
            return band;
    }
    return NULL;
}

static Node *most_elements(const Kernel *kernel, const Node *sort) {
    Graph *g = kernel->graph;
    Node *count = ix(g, 1);
    EACH (dim, sort->fold->range) count = ix_mul(g, count, (*dim)->size);
    if (sort->fold->range.count) return count;
    EACH (window, kernel->windows) count = ix_mul(g, count, window_most_elements(g, window));
    return count;
}

static StoredBand *add_to_band(Bander *b, const Node *node) {
    Graph *g = b->graph;
    Node *sort = node->args[0];
    RankForm form = form_of(b, node);
    StoredBand *band = band_of_all_ranks(b, sort);
    if (!band) band = band_near(b, sort, form);
    if (band && band->form.base) {
        int64_t least = MIN(band->form.least, form.least);
        band->form.width = ix_max(g, ix_plus(g, band->form.width, band->form.least - least),
                                  ix_plus(g, form.width, form.least - least));
        band->form.least = least;
    }
    if (band) return band;
    int others = 0;
    EACH (other, b->bands) others += (*other)->sort == sort;
    if (!form.base || (others >= MOST_BANDS && sort->fold->range.count))
        form = (RankForm){.width = most_elements(b->splitter->kernel, sort)};
    PUSH(g->arena, b->bands, NEW(g->arena, (StoredBand){sort, .form = form}));
    return LAST(b->bands);
}

// Bands of one width share a dim, of which there are few.
static const Dim *dim_for(Bander *b, Node *width) {
    EACH (band, b->bands)
        if ((*band)->dim && (*band)->form.width == width) return (*band)->dim;
    Splitter *s = b->splitter;
    const Dim *dim =
        splitter_new_dim(s, text_format(b->graph->arena, "'rank%d", s->kernel->dims.count), width);
    if (!dim) s->result.fault = "has too many dims, with those of its ranks";
    return dim;
}

static Node *read_band(Rewriter *rewriter, Node *node) {
    Bander *b = rewriter->context;
    Graph *g = b->graph;
    Kernel *kernel = b->splitter->kernel;
    if (node->op != OP_RANK) return NULL;
    if (network_suits(kernel, node->args[0]))
        return network_rank(kernel, rewrite_args(rewriter, node));
    if (b->bisects && bisection_suits(kernel, node->args[0]))
        return bisection_rank(b->splitter, rewrite_args(rewriter, node));
    RankForm form = form_of(b, node);
    StoredBand *band = band_of_all_ranks(b, node->args[0]);
    if (!band) band = map_get(&b->homes, node);
    if (!band->dim) band->dim = dim_for(b, band->form.width);
    if (!band->dim) return node;
    Output *word = &band->words[(node->slot & RANK_PLACE) != 0];
    if (!word->tensor) {
        Node *first = band->form.base ? rewrite(rewriter, band->form.base) : ix(g, 0);
        first = ir_binary(g, OP_ADD, first, ix(g, band->form.least));
        Node *value =
            fold_rank(g, rewrite(rewriter, band->sort),
                      ir_binary(g, OP_ADD, ir_index(g, band->dim), first), node->type, node->slot);
        // A windowed fold within it is stored for each output, even where their windows are the
        // same.
        DimSet rows = value->dims & ~dim_bit(band->dim);
        if (!band->sort->fold->range.count && band->sort->phase > 1)
            EACH (window, kernel->windows) rows |= dim_bit(window->out);
        Dims dims = layout_of(kernel, rows);
        PUSH(g->arena, dims, band->dim);
        *word = temporary_new(b->splitter, dims, value);
        PUSH(g->arena, kernel->outputs, *word);
    }
    Nodes positions = nodes_copy(g, ir_args(tensor_here(g, word->tensor)));
    LAST(positions) = band->form.base ? ix_plus(g, form.offset, form.least - band->form.least)
                                      : ir_bound(g, BOUNDARY_CONSTANT,
                                                 rewrite(rewriter, node->args[1]), band->dim->size);
    return temporary_read(g, *word, node->type, positions.at);
}

static Nodes read_bands(void *context, Nodes roots) {
    return ir_rewrite(((Bander *)context)->graph, roots, read_band, context);
}

void store_bands(Splitter *s, bool bisects) {
    Graph *g = s->graph;
    Bander b = {s, g, bisects, .ranges = ranges_new(s->kernel, ir_bool(g, true)),
                .homes.arena = g->arena};
    Nodes all = ir_reach_stages(g, kernel_roots(s->kernel));
    EACH (node, all)
        if ((*node)->op == OP_RANK && !network_suits(s->kernel, (*node)->args[0]))
            map_put(&b.homes, *node, add_to_band(&b, *node));
    splitter_rewrite(s, read_bands, &b);
}
