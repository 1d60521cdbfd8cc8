// Two steps of a pass over bf16, which take the lower and the upper halves of the same words.
#include "emit/cpu/cpu.h"

static void load_words(Scope *scope, Scope *halves[2], Node *cast) {
    Helpers *helpers = scope->printer->helpers;
    int lanes = scope->lanes.width;
    const char *from = print_address(scope, cast->args[0]);
    const char *name = print_name(scope->printer, ir_label(cast->args[0]));
    const char *words = helper_vector(helpers, "type", TYPE_U32, lanes);
    scope_line(scope, "const %s %s = (%s)%s(%s);", words, name, words,
               helper_vector(helpers, "load", TYPE_BF16, 2 * lanes), from);
    for (int half = 0; half < 2; half++)
        scope_bind_vector(halves[half], cast,
                          text_format(scope->lines.arena, "%s(%s, %d)",
                                      helper_vector(helpers, "of_pairs", TYPE_F32, lanes), name,
                                      half));
}

static void store_words(Scope *scope, Scope *halves[2], const Store *store) {
    Helpers *helpers = scope->printer->helpers;
    int lanes = scope->lanes.width;
    const char *to = print_address(scope, store->place), *streams = scope->lanes.streams;
    const char *lower = print_vector(halves[0], store->value->args[0]);
    const char *upper = print_vector(halves[1], store->value->args[0]);
    const char *to_pairs = helper_vector(helpers, "to_pairs", TYPE_F32, lanes);
    const char *type = helper_vector(helpers, "type", TYPE_BF16, 2 * lanes);
    scope_line(scope, "%s(%s, (%s)%s(%s, %s)%s%s);",
               helper_vector(helpers, streams ? "stream" : "store", TYPE_BF16, 2 * lanes), to, type,
               to_pairs, lower, upper, streams ? ", " : "", streams ? streams : "");
}

const char *cpu_paired_steps(Scope *scope, Scope *halves[2], const Pass *pass, Nodes casts) {
    Nodes unrounded = {0};
    EACH (store, pass->stores) PUSH(scope->lines.arena, unrounded, store->value->args[0]);
    EACH (cast, casts) load_words(scope, halves, *cast);
    for (int half = 0; half < 2; half++) {
        print_hoist(halves[half], unrounded, 0);
        print_effects(halves[half], pass->state, pass->step, (Stores){0});
        text_add(&scope->lines, scope_take(halves[half]));
    }
    EACH (store, pass->stores) store_words(scope, halves, store);
    return scope_take(scope);
}
