// Random programs. Most calls take the result of the one before, and most repeats end by feeding it
// back, so that they can be fused. A program gains an argument whenever a call needs one.
#include "program.h"

enum { MOST_CALLS = 7 };

typedef struct {
    Script *script;
    Draft *d;
    Names arguments;
    Names visible; // with the lets that are in scope
    Named latest;  // what the next call takes, if it can
    Text body;
    int depth, names, calls;
    int next; // the routine whose turn it is
} Writer;

#define SAY(w, ...) text_addf(&(w)->body, "%*s%s\n", 4 + 4 * (w)->depth, "", format(__VA_ARGS__))

static bool is_like(Named a, Named b) {
    for (int axis = 0; axis < MOST_AXES; axis++) {
        const char *one = a.shape.lengths[axis], *other = b.shape.lengths[axis];
        if (one && other ? !text_equal(one, other) : one != other) return false;
    }
    return a.type == b.type;
}

// A callee's tensor, in a call on a grid of that shape.
static Named on_grid(Named formal, Shape grid) {
    for (int axis = 0; axis < MOST_AXES; axis++)
        if (formal.shape.lengths[axis])
            formal.shape.lengths[axis] = format(formal.shape.lengths[axis], grid.lengths[axis]);
    return formal;
}

static Named add_name(Writer *w, Role role, Named like) {
    Named named = {format("%c%d", "abst"[role], w -> names++), role, like.type, like.shape};
    if (role != ROLE_LET) PUSH(test_arena, w->arguments, named);
    PUSH(test_arena, w->visible, named);
    return named;
}

// One that is like it, and none of `others`; its name is null if there is none.
static Named find_name(Writer *w, Named like, bool is_assigned, Strings others) {
    Named found = {0};
    EACH (each, w->visible) {
        bool fits = is_like(*each, like) && !(is_assigned && each->role == ROLE_IN);
        EACH (other, others) fits &= *other != each->name;
        if (fits && (!found.name || chance(w->d, 50))) found = *each;
    }
    return found;
}

static Named some_argument(Writer *w, Named like) {
    Named found = find_name(w, like, false, (Strings){0});
    return found.name && chance(w->d, 85) ? found : add_name(w, ROLE_IN, like);
}

static bool is_pooled_twice(Shape shape) {
    for (int axis = 0; axis < MOST_AXES; axis++) {
        const char *length = shape.lengths[axis];
        if (length && strchr(length, '/') != strrchr(length, '/')) return true;
    }
    return false;
}

// The latest result, or else whatever grid has the type. Grids are not left to shrink to nothing.
static Named first_argument(Writer *w, Type type) {
    if (is_pooled_twice(w->latest.shape))
        return some_argument(w, (Named){.type = type, .shape = w->script->grid});
    if (w->latest.type == type && chance(w->d, 92)) return w->latest;
    return some_argument(w, (Named){.type = type, .shape = w->latest.shape});
}

static const char *some_params(Writer *w) {
    const char *turns = WORD(w->d, "turns", "2", "turns / 2 + 1", "w % 5", "1.75");
    const char *gain = WORD(w->d, "gain", "gain * 0.5 + 0.25", "1.0 / (w + 1)", "1");
    return WORD(w->d, "", format(", %s", turns), format(", %s, %s", turns, gain));
}

static Named some_target(Writer *w, Named like, Strings taken) {
    Named found = find_name(w, like, true, taken);
    return found.name && chance(w->d, 60)
               ? found
               : add_name(w, chance(w->d, 80) ? ROLE_OUT : ROLE_INOUT, like);
}

// Its first result goes to `goal` if that is like it, and then it returns true.
static bool add_call(Writer *w, const Named *goal) {
    Draft *d = w->d;
    int count = w->script->routines.count,
        number = chance(d, 85) ? w->next % count : draw(d, count);
    const Routine *callee = &w->script->routines.at[number];
    w->next = number + 1, w->calls++;
    Named first = first_argument(w, callee->tensors.at[0].type);
    Text arguments = {.arena = test_arena};
    Names results = {0};
    EACH (formal, callee->tensors) {
        Named like = on_grid(*formal, first.shape);
        if (formal->role != ROLE_IN) PUSH(test_arena, results, like);
        if (formal->role != ROLE_OUT)
            text_item(&arguments, ", ", "%s",
                      (formal == callee->tensors.at ? first : some_argument(w, like)).name);
    }
    bool reaches = goal && is_like(*goal, results.at[0]), is_let = !reaches && chance(d, 70);
    Strings targets = {0};
    EACH (result, results) {
        if (result == results.at && reaches)
            *result = *goal;
        else if (result > results.at && chance(d, 25))
            result->name = "_";
        else
            *result = is_let ? add_name(w, ROLE_LET, *result) : some_target(w, *result, targets);
        PUSH(test_arena, targets, result->name);
    }
    SAY(w, "%s%s = %s(%s%s);", is_let ? "let " : "", text_join(test_arena, targets, ", "),
        callee->name, arguments.bytes, some_params(w));
    w->latest = results.at[0];
    return reaches;
}

static Named add_copy(Writer *w, Named from, Role role) {
    Named to = add_name(w, role, from);
    SAY(w, "%s%s = %s;", role == ROLE_LET ? "let " : "", to.name, from.name);
    return to;
}

static void add_swap(Writer *w) {
    Named one = w->latest;
    Named other = find_name(w, one, true, (Strings){.at = &one.name, .count = 1});
    if (one.role == ROLE_IN || !other.name) return;
    Named spare = add_copy(w, one, ROLE_LET);
    SAY(w, "%s = %s;  %s = %s;", one.name, other.name, other.name, spare.name);
}

static void leave_scope(Writer *w, int outer) {
    int kept = outer;
    for (int i = outer; i < w->visible.count; i++)
        if (w->visible.at[i].role != ROLE_LET) w->visible.at[kept++] = w->visible.at[i];
    w->visible.count = kept;
}

static const char *some_count(Writer *w, bool is_short) {
    if (is_short) return WORD(w->d, "2", "3", "turns % 4", "w % 3");
    return chance(w->d, 60) ? WORD(w->d, "turns", "turns", "turns", "turns - 2", "turns / 2")
                            : format("%d", NUMBER(w->d, -1, 0, 1, 2, 3, 4, 5, 7, 9, 16));
}

// Each step replaces the state; and where there are older states, each becomes one step older.
static void add_repeat(Writer *w) {
    Draft *d = w->d;
    Named states[3] = {w->latest};
    if (w->latest.role == ROLE_IN || chance(d, 30))
        states[0] = add_copy(w, w->latest, ONE_OF(d, Role, ROLE_LET, ROLE_OUT));
    int count = NUMBER(d, 1, 1, 1, 2, 2, 3);
    for (int i = 1; i < count; i++) states[i] = add_copy(w, some_argument(w, states[0]), ROLE_LET);
    bool nests = !w->depth && chance(d, 15);
    SAY(w, "repeat (%s) {", some_count(w, nests || w->depth));
    int outer = w->visible.count;
    w->depth++, w->latest = states[0];
    if (nests) add_repeat(w);
    for (int calls = NUMBER(d, 0, 0, 0, 1, 1, 2); calls > 0; calls--) add_call(w, NULL);
    for (int tries = 0; tries < 3; tries++)
        if (add_call(w, count == 1 ? states : NULL) || is_like(w->latest, states[0])) break;
    for (int i = count - 1; i > 0; i--) SAY(w, "%s = %s;", states[i].name, states[i - 1].name);
    if (w->latest.name != states[0].name && is_like(w->latest, states[0]))
        SAY(w, "%s = %s;", states[0].name, w->latest.name);
    w->depth--, w->latest = states[0];
    leave_scope(w, outer);
    SAY(w, "}");
}

// The first output, which a caller goes on with, is the latest result.
static void add_outputs(Writer *w) {
    Named last = w->latest;
    if (last.role == ROLE_LET || last.role == ROLE_IN) last = add_copy(w, last, ROLE_OUT);
    if (chance(w->d, 25)) add_copy(w, w->visible.at[draw(w->d, w->visible.count)], ROLE_OUT);
    if (chance(w->d, 5)) add_name(w, ROLE_OUT, last);
    Named *second = &w->arguments.at[1];
    for (Named *each = second; each <= &LAST(w->arguments); each++)
        if (each->name == last.name) *each = *second, *second = last;
}

static void add_program(Script *s, const char *name, int statements) {
    Writer w = {s, &s->draft, .body.arena = test_arena};
    w.latest = add_name(&w, chance(w.d, 20) ? ROLE_INOUT : ROLE_IN,
                        (Named){.type = s->usual, .shape = s->grid});
    // A program that has been written is there to be called.
    if (text_equal(LAST(s->routines).name, "inner")) w.next = s->routines.count - 1;
    for (int i = 0; i < statements && w.calls < MOST_CALLS; i++) {
        chance(w.d, statements > 1 ? 30 : 90) ? add_repeat(&w) : (void)add_call(&w, NULL);
        if (chance(w.d, 10)) add_swap(&w);
    }
    add_outputs(&w);
    PUSH(test_arena, s->routines, (Routine){name, w.arguments});
    text_addf(&s->text, "program %s {\n%s%s}\n", name, script_declare(s, w.arguments),
              w.body.bytes);
}

static void add_axis(Script *s, const char *name, int size, bool moves) {
    Draft *d = &s->draft;
    if (moves) PUSH(test_arena, d->over, d->axes.count);
    s->grid.lengths[d->axes.count] = "%s";
    PUSH(test_arena, d->axes, (Axis){.name = name, .size = size});
}

static void add_axes(Script *s) {
    Draft *d = &s->draft;
    int rank = NUMBER(d, 1, 2, 2, 2, 2, 3);
    if (chance(d, 25)) add_axis(s, "n", 0, false);
    if (rank > 2) add_axis(s, "z", 0, true);
    if (rank > 1) add_axis(s, "h", 0, chance(d, 92));
    add_axis(s, "w", 0, true);
    if (rank < 3 && chance(d, 12)) add_axis(s, "c", NUMBER(d, 0, 3, 4), false);
}

// From one cell, through grids that a few steps reach across, to several strips of many rows.
static const char *some_calls(Script *s) {
    static const struct {
        int planes, rows, columns, turns; // at most; and at least half as many
    } scales[] = {{1, 1, 1, 6},    {2, 3, 3, 20},    {4, 7, 9, 12},   {1, 2, 90, 2},
                  {9, 60, 5, 9},   {5, 16, 40, 21},  {16, 32, 24, 2}, {3, 9, 140, -1},
                  {6, 44, 400, 9}, {3, 24, 260, 18}, {3, 5, 0, 2}};
    Draft *d = &s->draft;
    Text text = {.arena = test_arena};
    for (int i = 0; i < COUNT_OF(scales); i++) {
        int turns = scales[i].turns;
        text_item(&text, ",", "turns=%d", turns < 0 ? -draw(d, 2) : between(d, turns / 2, turns));
        EACH (axis, d->axes) {
            char name = *axis->name;
            int most = name == 'w'   ? scales[i].columns
                       : name == 'h' ? scales[i].rows
                       : name == 'z' ? scales[i].planes
                                     : MIN(scales[i].rows, 3);
            if (name == 'w' && d->axes.count == 1) most *= scales[i].rows;
            if (name == 'h' && d->axes.count > 2) most = (most + 1) / 2;
            if (!axis->size)
                text_addf(&text, " %s=%d", axis->name, between(d, (most + 1) / 2, most));
        }
    }
    return text.bytes;
}

Case draft_program_spec(int seed) {
    Script script = {.draft.random = draft_random(seed), .text.arena = test_arena}, *s = &script;
    Draft *d = &s->draft;
    s->is_approximate = chance(d, 12);
    Type types[] = {TYPE_F32, TYPE_F32, TYPE_F32, TYPE_F64, TYPE_F32, TYPE_BF16,
                    TYPE_F16, TYPE_U8,  TYPE_U8,  TYPE_I16, TYPE_I32, TYPE_BOOL};
    // Rounding to a narrow type would leave the reference's bounds too wide to tell anything.
    int choices = s->is_approximate ? 4 : COUNT_OF(types);
    s->usual = types[draw(d, choices)], s->other = types[draw(d, choices)];
    s->boundary =
        WORD(d, "clamp", "wrap", "mirror", "symmetric", "wrap", "interior", "constant(0)");
    add_axes(s);
    Type from = s->usual;
    for (int left = NUMBER(d, 1, 2, 2, 3, 3, 4); left > 0; left--) {
        Type to = left > 1 && chance(d, 35) ? s->other : s->usual;
        script_add_kernel(s, from, to);
        from = to;
    }
    if (chance(d, 20)) add_program(s, "inner", 2);
    add_program(s, format("seed%d", seed), NUMBER(d, 1, 1, 2, 2, 3, 3, 4, 5));
    int few = NUMBER(d, 1, 2, 3), many = NUMBER(d, 3, 5, 8), narrow = draw(d, 3);
    return (Case){s->text.bytes, .sizes = some_calls(s), .may_drop_schedule = true,
                  .builds = format("fused_steps=%d%s,fused_steps=%d%s%s", few,
                                   narrow == 0 ? " tile_width=64" : "", many,
                                   narrow == 1 ? " tile_width=64" : "",
                                   chance(d, 20) ? ",fused_steps=0" : ""),
                  .is_approximate = s->is_approximate};
}
