// A kernel as passes over each output's window: one per level of folds, and one that stores the
// outputs per element. This is the form of every tier that shares a window among lanes or threads.
// Windows are clipped, so each step of the loops is an element that counts.
#ifndef FOLDC_LOWER_PASSES_H
#define FOLDC_LOWER_PASSES_H

#include "lower/loops.h"

// All the folds of one level, as one accumulator in two levels: see ir/recipe.h. Its expressions
// may read the positions, and the totals of earlier passes.
typedef struct {
    Nodes state, other; // variables: a part's state, and a second one
    Nodes init, step;
    Nodes join;          // of state and other; empty if the elements must be folded in order
    bool has_large_join; // which is to be neither unrolled nor inlined
    Nodes widen;         // of state: a total's
    Nodes total, other_total;
    Nodes total_init, total_join;
    // If a fold takes batches (see ir/kernel.h), each is surveyed and the state rebased before its
    // steps.
    Nodes survey, survey_init, survey_step, rebase;
    bool is_of_groups; // it has totals for each run of the last loop, and only the stores read them
    Stores stores;     // made at each element, after its step is computed
} Pass;

typedef struct {
    Ranges *ranges;
    Loops kept, folded; // the one with the most contiguous memory is last; `kept` may be empty
    LIST(Pass) passes;
    Stores stores; // per output, from the totals; an input may be replaced, so make them last
    bool joins;    // every pass has a join. If not, a window is one part, folded in order.
} Passes;

// `kernel` is lowered, and has one stage. A part takes at most `part_size` elements, in all of its
// lanes together; to keep a sum's bound, no lane may take more than about 128. `when` is the
// variant's condition: argmax counts in 32 bits if it bounds the folded sizes.
Passes passes_build(const Kernel *kernel, Node *when, int64_t part_size, bool one_part);

bool passes_have_groups(const Passes *passes);
// Everything that is computed at each element; and the same without the stores' places.
Nodes pass_roots(Graph *g, const Pass *pass);
Nodes pass_values(Graph *g, const Pass *pass);
// The totals once a part, whose lanes have been joined, is added to them.
Nodes pass_absorb(Graph *g, const Pass *pass);
// Rewrites what the pass computes of its positions.
void pass_rewrite(Rewriter *rewriter, Pass *pass);
// Every expression in all of the passes; and the same passes, with others in their place.
Nodes passes_roots(Graph *g, const Passes *passes);
void passes_replace(Graph *g, Passes *passes, Nodes roots);

// Whether neighbours along the last kept loop have windows of one length, and so can be folded in
// step, as the lanes of a vector or the outputs of a thread.
bool passes_are_equally_long(const Passes *passes);
// The number of elements in a window, unclipped; it may vary with the output's position.
Node *passes_window_size(const Kernel *kernel);

#endif
