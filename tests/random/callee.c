// The kernels of a random program. Their values neither settle nor blow up in many steps: integers
// wrap, and the weights of floating terms add up to about 1. Unless the script is approximate, no
// -0 arises and no floating sum is folded, so that the language fixes every bit.
#include "program.h"

typedef enum { MAP, TAPS, WINDOW, POOL, TO_FACES, FROM_FACES } Kind;

typedef struct {
    Script *script;
    Draft *d;
    Kind kind;
    bool is_real; // its arithmetic
    Shape result;
    Names tensors;
    Names grids;    // tensors and lets that taps and windows may read
    Strings extras; // other values, in the kernel's arithmetic
    Text body;
    int reach, side; // of taps, which lie on both sides if `side` is 0
} Writer;

static const char *axis_name(const Draft *d, int axis) {
    return d->axes.at[axis].name;
}

// A pool's results are named as its windows say, and any other derived dim after its length.
static const char *declare_axis(const Script *s, int number, const char *length, Strings *seen) {
    const Axis *axis = &s->draft.axes.at[number];
    if (axis->size) return format("%s=%d", axis->name, axis->size);
    length = format(length, axis->name);
    if (text_equal(length, axis->name)) return length;
    EACH (each, *seen)
        if (text_equal(*each, length)) return format("%s%d", axis->name, (int)(each - seen->at));
    PUSH(test_arena, *seen, length);
    return format("%s%d = %s", axis->name, seen->count - 1, length);
}

static const char *declare(const Script *s, Names tensors, bool is_pool) {
    static const char *const roles[] = {"in ", "out", "inout"};
    Text text = {.arena = test_arena};
    Strings seen = {0};
    EACH (tensor, tensors) {
        Text dims = {.arena = test_arena};
        for (int axis = 0; axis < s->draft.axes.count; axis++) {
            const char *length = tensor->shape.lengths[axis];
            if (length && is_pool && !text_equal(length, "%s"))
                text_item(&dims, ", ", "o%s", axis_name(&s->draft, axis));
            else if (length)
                text_item(&dims, ", ", "%s", declare_axis(s, axis, length, &seen));
        }
        text_addf(&text, "    %s %s: %s[%s];\n", roles[tensor->role], tensor->name,
                  type_name(tensor->type), text_string(&dims));
    }
    return format("%s    param turns: i64 = 3;  param gain: f32 = 0.125;\n", text.bytes);
}

const char *script_declare(const Script *s, Names tensors) {
    return declare(s, tensors, false);
}

static Named add_tensor(Writer *w, Role role, Type type, Shape shape) {
    Named tensor = {format("%c%d", "xyu"[role], w -> tensors.count), role, type, shape};
    PUSH(test_arena, w->tensors, tensor);
    return tensor;
}

static const char *converted(const Writer *w, const char *value, Type type) {
    if (type_is_float(type) == w->is_real) return value;
    return format(w->is_real ? "(%s %% 61 * 0.0625)" : "(i32)(%s * 40)", value);
}

static const char *stored(const char *value, Type type) {
    return type == TYPE_BOOL ? format("(%s) / 2 %% 2 != 0", value) : value;
}

static const char *moving_dims(const Writer *w, const char *prefix) {
    Text text = {.arena = test_arena};
    EACH (axis, w->d->over) text_item(&text, ", ", "%s%s", prefix, axis_name(w->d, *axis));
    return text.bytes;
}

static const char *tap(Writer *w, const char *name) {
    Text offsets = {.arena = test_arena};
    int count = w->d->over.count, along = chance(w->d, 65) ? draw(w->d, count) : -1;
    for (int i = 0; i < count; i++) {
        int side = w->side ? w->side : NUMBER(w->d, -1, 1);
        int distance = i == along ? between(w->d, 1, w->reach) : draw(w->d, w->reach + 1);
        text_item(&offsets, ", ", "%d", along < 0 || i == along ? side * distance : 0);
    }
    return format("%s[%s]", name, offsets.bytes);
}

// The lowest value of an empty window cannot arise, as each holds some element.
static const char *windowed(Writer *w, Named grid) {
    bool is_float = type_is_float(grid.type);
    const char *fold = !is_float                   ? WORD(w->d, "sum", "sum", "max", "min")
                       : w->script->is_approximate ? "mean"
                                                   : WORD(w->d, "max", "min");
    return format("%s(%s)", fold, grid.name);
}

static const char *some_read(Writer *w) {
    Named grid = chance(w->d, 50) ? LAST(w->grids) : w->grids.at[draw(w->d, w->grids.count)];
    const char *along = axis_name(w->d, LAST(w->d->over)), *read = grid.name;
    if (w->kind == TAPS) read = tap(w, grid.name);
    if (w->kind == WINDOW || w->kind == POOL) read = windowed(w, grid);
    if (w->kind == TO_FACES)
        read = format("%1$s[%2$s: index(%2$s0) - %3$d]", grid.name, along, draw(w->d, 2));
    return converted(w, read, grid.type);
}

// The first term weighs most.
static const char *mixture(Writer *w, const char *first, int reads, Strings extras) {
    Text text = {.arena = test_arena};
    text_addf(&text, "%s * %s", w->is_real ? WORD(w->d, "0.6", "0.7") : WORD(w->d, "1", "3"),
              first);
    for (int i = 0, count = reads + extras.count; i < count; i++) {
        const char *weight = w->is_real ? format("%.3f", between(w->d, 30, 45) * 0.01 / count)
                                        : WORD(w->d, "1", "1", "2", "5");
        const char *sign = WORD(w->d, "+", "+", "+", "-");
        text_addf(&text, " %s %s * %s", sign, weight,
                  i < reads ? some_read(w) : extras.at[i - reads]);
    }
    return text.bytes;
}

static const char *some_boundary(Writer *w, bool may_skip) {
    if (may_skip && chance(w->d, 35)) return "skip";
    // Kernels that wrap fuse only with their like.
    if (chance(w->d, text_equal(w->script->boundary, "wrap") ? 92 : 55)) return w->script->boundary;
    return WORD(w->d, "clamp", "mirror", "symmetric", "wrap", "interior", "constant(0)",
                "constant(1.5)", "constant(turns)");
}

static void add_boundaries(Writer *w) {
    text_addf(&w->body, "    boundary %s;\n", some_boundary(w, w->kind != TAPS));
    EACH (axis, w->d->over)
        if (chance(w->d, 15))
            text_addf(&w->body, "    boundary %s: %s;\n", axis_name(w->d, *axis),
                      some_boundary(w, w->kind != TAPS));
}

static void add_pool_windows(Writer *w) {
    static const struct {
        const char *options, *length;
    } pools[] = {{"size=2, stride=2", "(%s) / 2"},
                 {"size=3, stride=2, pad=1", "(%s + 1) / 2"},
                 {"size=2, stride=2, pad=same_upper", "(%s + 1) / 2"},
                 {"size=3, stride=3, pad=same_lower", "(%s + 2) / 3"},
                 {"size=2, pad=1", "%s + 1"}};
    int choice = NUMBER(w->d, 0, 0, 1, 1, 2, 3, 4);
    EACH (axis, w->d->over) {
        if (chance(w->d, 15)) choice = draw(w->d, COUNT_OF(pools));
        text_addf(&w->body, "    window %1$s -> o%1$s: %2$s;\n", axis_name(w->d, *axis),
                  pools[choice].options);
        w->result.lengths[*axis] = pools[choice].length;
    }
}

static void add_frame(Writer *w) {
    Draft *d = w->d;
    if (w->kind == TAPS) text_addf(&w->body, "    over %s;\n", moving_dims(w, ""));
    if (w->kind == WINDOW)
        text_addf(&w->body, "    window %s: size=%s;\n", moving_dims(w, ""),
                  WORD(d, "3", "3", "2", d->over.count < 3 ? "5" : "2", "3, pad_before=0",
                       "3, dilation=2"));
    if (w->kind == POOL) add_pool_windows(w);
    if (w->kind >= TAPS && w->kind <= POOL) add_boundaries(w);
    if (w->kind == TO_FACES) w->result.lengths[LAST(d->over)] = "%s + 1";
}

static void add_extra(Writer *w, const char *value, Type type) {
    PUSH(test_arena, w->extras, converted(w, value, type));
}

// Values that come from the position, the sizes and the params.
static void add_known_extras(Writer *w) {
    Draft *d = w->d;
    int axis = draw(d, d->axes.count);
    const char *dim = axis_name(d, axis);
    const char *own = text_equal(w->result.lengths[axis], "%s") ? dim
                      : w->kind == POOL                         ? format("o%s", dim)
                                                                : format("%s0", dim);
    if (chance(d, 25)) add_extra(w, format("(i32)index(%s)", own), TYPE_I32);
    if (chance(d, 10)) add_extra(w, format("(i32)%s", dim), TYPE_I32);
    if (chance(d, 30)) add_extra(w, "gain", TYPE_F32);
    if (chance(d, 10)) add_extra(w, "(i32)turns", TYPE_I32);
    if (!chance(d, 12)) return;
    text_add(&w->body, "    const table: f32[entry] = {1, 0.5, 2};\n");
    add_extra(w, format("table[entry: index(%s) %% 3]", own), TYPE_F32);
}

static void add_other_inputs(Writer *w, Type like) {
    Draft *d = w->d;
    Script *s = w->script;
    if (chance(d, 35))
        PUSH(test_arena, w->grids,
             add_tensor(w, ROLE_IN, chance(d, 75) ? like : s->other, s->grid));
    if (chance(d, 20)) { // a scalar, a row or a column
        Shape few = {0};
        int axis = draw(d, d->axes.count);
        if (chance(d, 65) && text_equal(w->result.lengths[axis], "%s")) few.lengths[axis] = "%s";
        add_extra(w, add_tensor(w, ROLE_IN, like, few).name, like);
    }
    if (w->kind != FROM_FACES) return;
    Shape faces = s->grid;
    faces.lengths[LAST(d->over)] = "%s + 1";
    const char *name = add_tensor(w, ROLE_IN, like, faces).name;
    for (int side = 0; side < 2; side++)
        add_extra(
            w, format("%1$s[%2$s0: index(%2$s) + %3$d]", name, axis_name(d, LAST(d->over)), side),
            like);
}

// Such a let may hold the position too, which a tap moves.
static void add_tapped_let(Writer *w) {
    Strings extras = {.at = w->extras.at, .count = draw(w->d, w->extras.count + 1)};
    text_addf(&w->body, "    let t = %s;\n", mixture(w, some_read(w), 1, extras));
    PUSH(test_arena, w->grids, (Named){"t", ROLE_LET, .type = w->is_real ? TYPE_F32 : TYPE_I32});
}

// Of the whole grid, or of each row or item.
static void add_ranged_result(Writer *w, const char *value, Type type) {
    Draft *d = w->d;
    Shape shape = {0};
    Text range = {.arena = test_arena};
    if (d->axes.count > 1 && chance(d, 35)) shape.lengths[0] = "%s";
    for (int axis = shape.lengths[0] ? 1 : 0; axis < d->axes.count; axis++)
        text_item(&range, ", ", "%s", axis_name(d, axis));
    const char *fold =
        w->is_real ? "maximum(max(abs(%s - 1) over %s), 0)" : "sum(%s over %s) %% 101";
    text_addf(&w->body, "    %s = %s;\n", add_tensor(w, ROLE_OUT, type, shape).name,
              format(fold, value, range.bytes));
}

static void add_results(Writer *w, Named first, Type to) {
    Draft *d = w->d;
    bool keeps_grid = w->kind != POOL && w->kind != TO_FACES;
    const char *lead = keeps_grid && (first.role == ROLE_INOUT || chance(d, 60))
                           ? converted(w, first.name, first.type)
                           : some_read(w);
    int reads = w->kind == TAPS ? between(d, 1, 4) : draw(d, 2) + (w->kind == WINDOW);
    const char *value = mixture(w, lead, w->grids.count ? reads : 0, w->extras);
    if (w->is_real && w->script->is_approximate && chance(d, 50))
        value = format("%s + 0.25 * exp(-abs(%s))", value, lead);
    // While another result uses the product too, it is not fused with its add.
    text_addf(&w->body, "    let product = %s * %s;\n    let v = %s + product;\n", lead,
              w->is_real ? "0.07" : "2", value);
    if (first.role == ROLE_IN) first = add_tensor(w, ROLE_OUT, to, w->result);
    text_addf(&w->body, "    %s = %s;\n", first.name, stored("v", to));
    if (chance(d, 25)) {
        Named second = add_tensor(w, chance(d, 35) ? ROLE_INOUT : ROLE_OUT, to, w->result);
        const char *other = second.role == ROLE_INOUT ? second.name : lead;
        text_addf(
            &w->body, "    %s = %s;\n", second.name,
            stored(format("%s + product", mixture(w, other, w->grids.count > 0, (Strings){0})),
                   to));
    }
    if (keeps_grid && chance(d, 18)) add_ranged_result(w, "v", to);
}

void script_add_kernel(Script *s, Type from, Type to) {
    Draft *d = &s->draft;
    Kind kind = chance(d, 6)
                    ? ONE_OF(d, Kind, TO_FACES, FROM_FACES)
                    : ONE_OF(d, Kind, TAPS, TAPS, TAPS, TAPS, TAPS, WINDOW, WINDOW, MAP, MAP, POOL);
    Writer w = {s, d, kind, type_is_float(to), s->grid, .body.arena = test_arena};
    w.reach = NUMBER(d, 1, 1, 1, 1, 2, 2, 3, 4), w.side = NUMBER(d, 0, 0, 0, 0, -1, 1);
    bool updates = from == to && (kind == MAP || kind == TAPS) && chance(d, kind == MAP ? 50 : 12);
    Named first = add_tensor(&w, updates ? ROLE_INOUT : ROLE_IN, from, s->grid);
    // No tap may touch an inout.
    if (!updates || kind == TAPS)
        PUSH(test_arena, w.grids, updates ? add_tensor(&w, ROLE_IN, from, s->grid) : first);
    add_frame(&w);
    add_known_extras(&w);
    add_other_inputs(&w, from);
    if (kind == TAPS && chance(d, 30)) add_tapped_let(&w);
    add_results(&w, first, to);
    Routine routine = {format("step%d", s->routines.count), w.tensors};
    PUSH(test_arena, s->routines, routine);
    text_addf(&s->text, "%s %s {\n%s%s}\n",
              kind == POOL                     ? "pool"
              : kind == TAPS || kind == WINDOW ? "stencil"
                                               : "reduce",
              routine.name, declare(s, w.tensors, kind == POOL), w.body.bytes);
}
