// A random spec while it is being written: draft.c declares things, and expression.c uses them.
#ifndef FOLDC_TESTS_DRAFT_H
#define FOLDC_TESTS_DRAFT_H

#include "cli/sample.h"
#include "support/rig.h"

typedef unsigned Axes; // a bit for each

typedef struct {
    const char *name;
    int size;       // 0 if it is free
    bool by_option; // fixed by -D
    bool is_named;  // by some declaration so far
} Axis;
typedef LIST(int) Layout;

// An input, a table, a param, a let or an output.
typedef struct {
    const char *name;
    bool is_real;
    bool is_tensor; // so it can be indexed
    Layout layout;  // of a tensor
    Axes needs;     // the positions that it reads
    int phase;      // levels of folds in it
    bool takes_taps;
} Term;

typedef struct {
    Random random;
    LIST(Axis) axes;
    LIST(Term) terms;
    Axes outer, inner; // that have a position outside a fold, and inside one
    Axes around;       // that have one just outside the current fold
    Layout over;       // what taps move along
    Axes skipped;      // but not along these
    bool has_folds, has_places, has_center, has_helpers;
    bool has_ranges; // folds may name their dims, and have conditions
    bool has_orders; // and may be scans or order statistics
    int reach;       // of a tap, at most
    int wildness;    // the percentage of operations that are not plain arithmetic
    int phase;       // the most levels of folds in the expression being written
    int open_folds;  // around the place where it has got to
    unsigned used;   // the helpers that are called
} Draft;

// In one build, a seed always gives the same spec.
Case draft_spec(int seed);
// With ranged folds, groups and inouts too.
Case draft_ranged_spec(int seed);
// And with scans and order statistics.
Case draft_scanned_spec(int seed);
// The same of everyday specs, from plain.c, shaped.c, staged.c and ordered.c.
Case draft_plain_spec(int seed);
Case draft_shaped_spec(int seed);
Case draft_staged_spec(int seed);
Case draft_ordered_spec(int seed);
// A program and its callees, with the builds and calls to try.
Case draft_program_spec(int seed);

const char *draft_expression(Draft *d, bool is_real, Axes visible, int depth);
// One that holds a fold.
const char *draft_fold(Draft *d, bool is_real, int depth);
// A fold over dims that it names, whose result varies on no more than those that are visible.
const char *draft_ranged_fold(Draft *d, bool is_real, Axes visible, int depth);
// Several uses of one term, by taps or in two phases, so that it is worth keeping. It may be null.
const char *draft_reuse(Draft *d, const Term *term, Axes visible);
// The C for the helpers that have been called.
const char *draft_helpers(const Draft *d);

static inline Random draft_random(int seed) {
    uint64_t mixed = (uint64_t)(seed + 1) * 0x9E3779B97F4A7C15U >> 16;
    return (Random){{(uint16_t)mixed, (uint16_t)(mixed >> 16), (uint16_t)(mixed >> 32)}};
}

static inline int draw(Draft *d, int end) {
    return (int)sample_below(&d->random, end);
}

static inline bool chance(Draft *d, int percent) {
    return draw(d, 100) < percent;
}

static inline int between(Draft *d, int least, int most) {
    return least + draw(d, most - least + 1);
}

// The word that an everyday kernel with this body begins with.
static inline const char *kind_of_body(const char *body) {
    return strstr(body, "->") ? "pool" : strstr(body, "boundary") ? "stencil" : "reduce";
}

#define ONE_OF(d, T, ...) ((T[]){__VA_ARGS__}[draw(d, COUNT_OF(((T[]){__VA_ARGS__})))])
#define NUMBER(d, ...) ONE_OF(d, int, __VA_ARGS__)
#define WORD(d, ...) ONE_OF(d, const char *, __VA_ARGS__)
// The text after a dim's name: one of these sizes, as "=64", or nothing for a free size.
#define SIZED(d, percent, ...) (chance(d, percent) ? format("=%d", NUMBER(d, __VA_ARGS__)) : "")

#endif
