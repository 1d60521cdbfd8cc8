// A user's join must let the elements be folded in any grouping and order. Generated code relies on
// that silently, so it is tried here on short runs of made-up elements.
#include "cli/check.h"

#include "cli/print.h"

enum { TRIES = 400, LONGEST_RUN = 4 };

typedef struct {
    Arena *arena;
    Reference *reference;
    const Recipe *recipe;
    Random random;
} Laws;

static Estimate *apply(const Laws *l, Nodes part, const Estimate *state, Nodes leaves,
                       const Estimate *values) {
    Estimate *results = NEW_ARRAY(l->arena, Estimate, part.count);
    reference_apply(l->reference, l->recipe, part, state, leaves, values, results);
    return results;
}

static Estimate *join(const Laws *l, const Estimate *a, const Estimate *b) {
    return apply(l, l->recipe->join, a, l->recipe->other, b);
}

// Folds a run of new elements into `state`, and into `whole` too. Returns them as text.
static const char *fold_run(Laws *l, SampleKind kind, Estimate **state, Estimate **whole) {
    Nodes leaves = l->recipe->values;
    Text text = {.arena = l->arena};
    Estimate *element = NEW_ARRAY(l->arena, Estimate, leaves.count);
    for (int64_t left = 1 + sample_below(&l->random, LONGEST_RUN); left > 0; left--) {
        for (int i = 0; i < leaves.count; i++) {
            element[i].value = sample_value(&l->random, leaves.at[i]->type, kind);
            text_item(&text, i ? ":" : ", ", "%s",
                      print_value(element[i].value, leaves.at[i]->type).text);
        }
        *state = apply(l, l->recipe->step, *state, leaves, element);
        *whole = apply(l, l->recipe->step, *whole, leaves, element);
    }
    return text_string(&text);
}

// States are compared by their results, since two may stand for the same. Null if they agree.
static const char *difference(const Laws *l, const Estimate *state, const Estimate *right) {
    Nodes finish = l->recipe->finish;
    const Estimate *got = apply(l, finish, state, (Nodes){0}, NULL);
    const Estimate *wanted = apply(l, finish, right, (Nodes){0}, NULL);
    for (int i = 0; i < finish.count; i++) {
        Type type = finish.at[i]->type;
        if (error_between(got[i].value, wanted[i].value, type) > got[i].error + wanted[i].error)
            return text_format(l->arena, "gives %s, not %s", print_value(got[i].value, type).text,
                               print_value(wanted[i].value, type).text);
    }
    return NULL;
}

static const char *broken_law(Laws *l, const char *name, SampleKind kind) {
    Estimate *init = apply(l, l->recipe->init, NULL, (Nodes){0}, NULL);
    Estimate *a = init, *b = init, *whole = init;
    const char *first = fold_run(l, kind, &a, &whole), *second = fold_run(l, kind, &b, &whole);
    const char *wrong = difference(l, join(l, a, init), a);
    if (!wrong) wrong = difference(l, join(l, init, a), a);
    if (wrong)
        return text_format(l->arena,
                           "%s_init() is not an identity: joining it with the fold of {%s} %s",
                           name, first, wrong);
    if ((wrong = difference(l, join(l, a, b), whole)))
        return text_format(l->arena,
                           "%s_join disagrees with %s_step: joining the folds of {%s} and {%s} %s",
                           name, name, first, second, wrong);
    if ((wrong = difference(l, join(l, b, a), whole)))
        return text_format(l->arena,
                           "%s_join is not commutative: swapping the folds of {%s} and {%s} %s",
                           name, first, second, wrong);
    return NULL;
}

bool check_laws(const Kernel *kernel, Diag *diag) {
    Arena arena = {0};
    int errors = diag->errors;
    EACH (fold, kernel->folds) {
        const Recipe *recipe = (*fold)->recipe;
        if ((*fold)->kind != FOLD_USER || !recipe->join.count) continue;
        Laws laws = {&arena, reference_new(&arena, kernel, NULL), recipe, {{0}}};
        const char *broken = NULL;
        for (int i = 0; i < TRIES && !broken; i++)
            broken = broken_law(&laws, (*fold)->name, i % 2 ? SAMPLE_TIES : SAMPLE_ORDINARY);
        if (broken) diag_error(diag, kernel->at, "%s", broken);
    }
    arena_free(&arena);
    return diag->errors == errors;
}
