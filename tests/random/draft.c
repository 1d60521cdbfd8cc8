// Random specs that are valid: the dims and windows are drawn first, then tensors that have those
// dims, then statements that use them, and last a schedule, which the planner may refuse.
#include "draft.h"

#include "front/front.h"

enum { MOST_FIXED = 3000 }; // elements, in all of the dims whose size is fixed

typedef struct {
    Draft draft;
    Case result;
    Text inputs, outputs, frame, body;
    const char *kind;
    Layout in, out; // the dims of the first input, and of an output per row
    Axes tapping;   // made by `taps=`
    int room;       // for the next size that is fixed
    int fixing;     // the percentage of dims that are
    Type type;      // of most tensors
    int names;
} Writer;

static const char *fresh(Writer *w, const char *stem) {
    return format("%s%d", stem, ++w->names);
}

static int add_axis(Writer *w, const char *name, int size) {
    Draft *d = &w->draft;
    PUSH(test_arena, d->axes, (Axis){name, size, size && chance(d, 50), false});
    w->room /= MAX(size, 1);
    return d->axes.count - 1;
}

// 0 for a free size.
static int some_size(Writer *w, int least) {
    Draft *d = &w->draft;
    int size =
        NUMBER(d, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 64, 65, 100, 129, 257, 1000);
    if (size > w->room) size = 1 + draw(d, MIN(MAX(w->room, 1), 9));
    return chance(d, w->fixing) && least <= MAX(w->room, 1) ? MAX(size, least) : 0;
}

static Axes axes_of(Layout layout) {
    Axes axes = 0;
    EACH (axis, layout) axes |= 1U << *axis;
    return axes;
}

// Those of the layout that are among `axes`; now and then in another order.
static Layout some_order(Draft *d, Layout layout, Axes axes, int percent_shuffled) {
    Layout order = {0};
    EACH (axis, layout)
        if (axes >> *axis & 1) PUSH(test_arena, order, *axis);
    for (int i = chance(d, percent_shuffled) ? order.count : 0; i > 1; i--) {
        int other = draw(d, i), last = order.at[i - 1];
        order.at[i - 1] = order.at[other], order.at[other] = last;
    }
    return order;
}

static const char *names_of(const Draft *d, Layout layout) {
    Text text = {.arena = test_arena};
    EACH (axis, layout) text_item(&text, ", ", "%s", d->axes.at[*axis].name);
    return text_string(&text);
}

static Type some_type(Writer *w) {
    return chance(&w->draft, 55) ? w->type : (Type)draw(&w->draft, TYPE_COUNT);
}

static const char *declare(Writer *w, const char *role, const char *name, Type type,
                           Layout layout) {
    Text dims = {.arena = test_arena};
    int group = w->draft.has_ranges && layout.count > 1 && chance(&w->draft, 15)
                    ? draw(&w->draft, layout.count - 1)
                    : -2;
    EACH (at, layout) {
        Axis *axis = &w->draft.axes.at[*at];
        text_item(&dims, ", ", "%s%s", at - layout.at == group ? "(" : "", axis->name);
        if (axis->size && !axis->is_named && axis->by_option)
            PUSH(test_arena, w->result.definitions, format("%s=%d", axis->name, axis->size));
        else if (axis->size && !axis->is_named)
            text_addf(&dims, "=%d", axis->size);
        axis->is_named = true;
        if (at - layout.at == group + 1) text_add(&dims, ")");
    }
    return format("    %s %s: %s[%s]%s;\n", role, name, type_name(type), text_string(&dims),
                  chance(&w->draft, 9) ? " strided" : "");
}

static const char *add_tensor_term(Writer *w, const char *name, Type type, Layout layout) {
    Axes needs = axes_of(layout);
    PUSH(test_arena, w->draft.terms,
         (Term){name, type_is_float(type), true, layout, needs, 0, needs & axes_of(w->in)});
    return name;
}

static const char *add_input(Writer *w, Type type, Layout layout) {
    const char *name = add_tensor_term(w, fresh(w, "x"), type, layout);
    text_add(&w->inputs, declare(w, "in ", name, type, layout));
    return name;
}

static void add_table(Writer *w, Layout layout) {
    Draft *d = &w->draft;
    Axis *axis = &d->axes.at[layout.at[0]];
    Type type =
        ONE_OF(d, Type, TYPE_I32, TYPE_I32, TYPE_F32, TYPE_U8, TYPE_I16, TYPE_F64, TYPE_F16);
    Text values = {.arena = test_arena};
    for (int i = 0; i < axis->size; i++)
        text_item(&values, ", ", "%d%s", draw(d, 7) - (type != TYPE_U8),
                  type_is_float(type) ? WORD(d, "", ".5") : "");
    text_addf(&w->inputs, "    const %s: %s[%s] = {%s};\n",
              add_tensor_term(w, fresh(w, "k"), type, layout), type_name(type), axis->name,
              values.bytes);
    axis->is_named = true;
}

static const char *add_param(Writer *w, Type type, const char *value) {
    const char *name = fresh(w, "p");
    text_addf(&w->inputs, "    param %s: %s = %s;\n", name, type_name(type), value);
    if (chance(&w->draft, 20))
        PUSH(test_arena, w->result.definitions, format("%s=%s", name, value));
    return name;
}

static Layout lone(int axis) {
    Layout layout = {0};
    PUSH(test_arena, layout, axis);
    return layout;
}

static void shape_reduce(Writer *w) {
    static const char *const names[] = {"a", "b", "c", "d"};
    Draft *d = &w->draft;
    for (int i = 0, rank = NUMBER(d, 1, 2, 2, 2, 3, 3, 4); i < rank; i++)
        PUSH(test_arena, w->in, add_axis(w, names[i], some_size(w, 1)));
    d->inner = axes_of(w->in);
    Axes over = chance(d, 35) ? 1U << LAST(w->in) : (Axes)draw(d, (int)d->inner + 1);
    d->outer = d->inner & ~over;
    w->out = some_order(d, w->in, d->outer, 10);
    d->has_folds = d->has_places = over;
    if (over) text_addf(&w->frame, "    over %s;\n", names_of(d, some_order(d, w->in, over, 25)));
    add_input(w, w->type, some_order(d, w->in, chance(d, 90) ? d->inner : over, 10));
}

// A window's option, which now and then is known only at the call.
static const char *option(Writer *w, int value) {
    const char *text = format("%d", value);
    return chance(&w->draft, 8) ? add_param(w, ONE_OF(&w->draft, Type, TYPE_I64, TYPE_I32), text)
                                : text;
}

typedef enum { MOVES_BY_TAPS, MOVES_IN_PLACE, MOVES_BY_ARROW } Motion;

typedef struct {
    const char *name;
    Motion motion;
    int size, dilation, in, out;
    bool is_even, must_skip;
} Spatial;

static void add_uneven_window(Writer *w, Spatial *s, Text *line) {
    Draft *d = &w->draft;
    if (chance(d, 40)) return text_add(line, "adaptive");
    if (chance(d, 50)) {
        const char *from = add_input(w, ONE_OF(d, Type, TYPE_I64, TYPE_I32, TYPE_U8), lone(s->out));
        const char *to =
            chance(d, 50) ? add_input(w, TYPE_I64, lone(s->out)) : format("%s + %d", from, s->size);
        text_addf(line, "from=%s, to=%s", from, to);
        s->must_skip = true;
    } else {
        const char *index = format("index(o%s)", s->name);
        const char *from = WORD(d, format("%s / 2", index), format("2 * %s - 3", index), "0",
                                format("%s - %s", s->name, index));
        text_addf(line, "from=%s, to=%s", from,
                  WORD(d, format("%s + %d", from, s->size), format("%s %% 40 + 1", index)));
    }
    if (chance(d, 30)) text_addf(line, ", step=%s", option(w, 2 + draw(d, 2)));
}

static void add_even_window(Writer *w, Spatial *s, Text *line) {
    Draft *d = &w->draft;
    int span = (s->size - 1) * s->dilation + 1;
    if (chance(d, 25)) {
        bool is_table = chance(d, 50);
        int taps = add_axis(w, format("t%s", s->name), is_table || chance(d, 70) ? s->size : 0);
        w->tapping |= 1U << taps;
        is_table ? add_table(w, lone(taps)) : (void)add_input(w, some_type(w), lone(taps));
        text_addf(line, "taps=t%s", s->name);
    } else {
        text_addf(line, "size=%s", option(w, s->size));
    }
    if (s->dilation > 1) text_addf(line, ", dilation=%s", option(w, s->dilation));
    if (s->motion == MOVES_IN_PLACE) {
        const char *side = WORD(d, "before", "after");
        return text_add(
            line, WORD(d, "", "", ", pad=same_lower", format(", pad_%s=%d", side, draw(d, span))));
    }
    if (chance(d, 75))
        text_addf(line, ", stride=%s", option(w, NUMBER(d, 2, 2, 2, 3, 4, 5, s->size)));
    if (chance(d, 20)) return text_add(line, WORD(d, ", pad=same_upper", ", pad=same_lower"));
    if (chance(d, 40))
        text_addf(line, ", pad=%s", option(w, chance(d, 70) ? span / 2 : draw(d, span + 3)));
    else if (chance(d, 40))
        text_addf(line, ", pad_before=%d, pad_after=%d", draw(d, span + 1), s->size - 1);
    if (chance(d, 25)) text_add(line, ", ceil");
}

static const char *some_boundary(Writer *w, bool may_skip) {
    Draft *d = &w->draft;
    if (may_skip && chance(d, 40)) return "skip";
    const char *constant =
        format("constant(%s)", chance(d, 15) ? add_param(w, some_type(w), "1")
                                             : WORD(d, "0", "0", "1", "-3", "2.5", "-INFINITY"));
    return WORD(d, "clamp", "mirror", "symmetric", "wrap", "interior", constant, constant);
}

static void add_spatial(Writer *w, Spatial *s, const char *mode) {
    Draft *d = &w->draft;
    Text line = {.arena = test_arena};
    if (s->motion != MOVES_BY_TAPS) {
        text_addf(&line, "    window %s", s->name);
        if (s->motion == MOVES_BY_ARROW) text_addf(&line, " -> o%s", s->name);
        text_add(&line, ": ");
        (s->is_even ? add_even_window : add_uneven_window)(w, s, &line);
        text_addf(&w->frame, "%s;\n", line.bytes);
    }
    bool is_skip = text_equal(mode, "skip");
    if (s->must_skip || chance(d, 20) || (is_skip && s->motion == MOVES_BY_TAPS)) {
        mode = s->must_skip ? "skip" : some_boundary(w, s->motion != MOVES_BY_TAPS);
        text_addf(&w->body, "    boundary %s: %s;\n", s->name, mode);
    }
    if (text_equal(mode, "skip")) d->skipped |= 1U << s->in;
    if (s->motion != MOVES_BY_TAPS)
        d->has_places &= text_equal(mode, "skip") || text_equal(mode, "interior");
}

static Spatial place_spatial(Writer *w, const char *name, Motion motion, int rank) {
    Draft *d = &w->draft;
    Spatial s = {.name = name,
                 .motion = motion,
                 .size = chance(d, 85) || rank > 2 ? NUMBER(d, 1, 2, 2, 3, 3, 3, 4, 5)
                         : rank > 1                ? NUMBER(d, 7, 9, 12, 17)
                                                   : NUMBER(d, 8, 20, 33, 70, 300),
                 .dilation = chance(d, 15) ? 2 + draw(d, 2) : 1,
                 .is_even = motion != MOVES_BY_ARROW || chance(d, 75)};
    bool must_fit = motion == MOVES_BY_ARROW && s.is_even;
    s.in = s.out = add_axis(w, name, some_size(w, must_fit ? s.size * s.dilation : 1));
    if (motion == MOVES_BY_ARROW)
        s.out = add_axis(w, format("o%s", name), s.is_even ? 0 : some_size(w, 1));
    PUSH(test_arena, w->in, s.in);
    PUSH(test_arena, w->out, s.out);
    return s;
}

static void add_still_axis(Writer *w, const char *name, int size) {
    PUSH(test_arena, w->in, add_axis(w, name, size));
    PUSH(test_arena, w->out, LAST(w->in));
}

static void shape_windows(Writer *w, bool is_pool) {
    static const char *const names[] = {"z", "h", "w"};
    Draft *d = &w->draft;
    int rank = NUMBER(d, 1, 2, 2, 2, 3);
    Motion usual = is_pool ? MOVES_BY_ARROW : chance(d, 55) ? MOVES_BY_TAPS : MOVES_IN_PLACE;
    Spatial spatials[COUNT_OF(names)];
    if (chance(d, 30)) add_still_axis(w, "n", some_size(w, 1));
    for (int i = 0; i < rank; i++) {
        Motion motion = chance(d, 88) ? usual : is_pool ? MOVES_IN_PLACE : (Motion)draw(d, 3);
        spatials[i] = place_spatial(w, names[COUNT_OF(names) - rank + i], motion, rank);
        if (!is_pool && motion != MOVES_BY_ARROW) PUSH(test_arena, d->over, spatials[i].in);
        d->has_folds |= motion != MOVES_BY_TAPS;
    }
    if (chance(d, 40)) add_still_axis(w, "c", chance(d, 65) ? 1 + draw(d, 5) : some_size(w, 1));
    add_input(w, w->type, some_order(d, w->in, ~0U, 4));
    if (d->over.count) text_addf(&w->frame, "    over %s;\n", names_of(d, d->over));

    const char *mode = some_boundary(w, usual != MOVES_BY_TAPS);
    if (!is_pool || !text_equal(mode, "skip")) text_addf(&w->body, "    boundary %s;\n", mode);
    d->has_center = d->has_places = d->has_folds;
    for (int i = 0; i < rank; i++) add_spatial(w, &spatials[i], mode);
    d->outer = axes_of(w->out);
    d->inner = d->outer | axes_of(w->in) | w->tapping;
    d->reach = NUMBER(d, 1, 1, 1, 2, 2, 4, 19);
}

static void add_other_terms(Writer *w) {
    Draft *d = &w->draft;
    for (int i = NUMBER(d, 0, 0, 1, 1, 2); i > 0; i--) {
        Layout from = chance(d, 80) ? w->in : w->out;
        add_input(w, some_type(w),
                  some_order(d, from, chance(d, 50) ? ~0U : (Axes)draw(d, 256), 8));
    }
    if (chance(d, 10)) add_table(w, lone(add_axis(w, "entry", 1 + draw(d, 9))));
    if (!chance(d, 25)) return;
    Type type = some_type(w);
    PUSH(test_arena, d->terms,
         (Term){.name = add_param(w, type, type_is_float(type) ? "0.75" : "1"),
                .is_real = type_is_float(type)});
}

static const char *some_value(Writer *w, bool is_real, Axes visible, bool wants_fold) {
    Draft *d = &w->draft;
    const char *a = wants_fold ? draft_fold(d, is_real, NUMBER(d, 0, 0, 1, 2, 3))
                               : draft_expression(d, is_real, visible, NUMBER(d, 0, 1, 2, 3));
    for (int terms = NUMBER(d, 0, 0, 1, 2) + (d->over.count && !wants_fold); terms > 0; terms--) {
        const char *b = draft_expression(d, is_real, visible, draw(d, 2));
        a = format("%s %s %s", a, WORD(d, "+", "+", "-", "*"), b);
    }
    const Term *latest = &LAST(d->terms);
    const char *again = latest->is_real <= is_real && !latest->is_tensor && chance(d, 60)
                            ? draft_reuse(d, latest, visible)
                            : NULL;
    if (again) a = chance(d, 50) ? again : format("%s + %s", again, a);
    return is_real && chance(d, 25) ? format("%s((f32)(%s))", WORD(d, "tanh", "erf", "1 / exp"), a)
                                    : a;
}

static void add_statement(Writer *w, bool is_output) {
    Draft *d = &w->draft;
    bool is_reduce = text_equal(w->kind, "reduce");
    bool is_inner = is_output ? is_reduce && chance(d, 55) : chance(d, is_reduce ? 75 : 40);
    Axes visible = is_inner ? d->inner : d->outer;
    if (d->has_ranges && chance(d, 45)) visible &= (Axes)draw(d, 256);
    Type type = some_type(w);
    bool is_real = chance(d, 85) == type_is_float(is_output ? type : w->type);
    const char *name = fresh(w, is_output ? "y" : "e");
    Layout layout = is_output ? some_order(d, is_inner ? w->in : w->out, visible, 6) : (Layout){0};
    bool is_inout = is_output && d->has_ranges && chance(d, 15);
    if (is_inout)
        PUSH(test_arena, d->terms, (Term){name, type_is_float(type), .needs = visible, .phase = 1});
    d->phase = 0;
    const char *value = some_value(w, is_real, visible,
                                   d->has_folds && chance(d, d->has_ranges ? 25
                                                             : is_output   ? 80
                                                                           : 15));
    if (d->has_ranges && chance(d, 65))
        value =
            format("%s + %s", value, draft_ranged_fold(d, is_real, visible, NUMBER(d, 0, 0, 1, 2)));
    text_addf(&w->body, "    %s%s = %s;\n", is_output ? "" : "let ", name, value);
    PUSH(test_arena, d->terms,
         (Term){.name = name,
                .is_real = is_real,
                .needs = visible,
                .phase = d->phase,
                .takes_taps = !is_output && (!d->phase || (d->has_ranges && chance(d, 50)))});
    if (is_output)
        text_add(&w->outputs, declare(w, is_inout ? "inout" : "out", name, type, layout));
}

static void add_schedules(Writer *w) {
    Draft *d = &w->draft;
    const char *tile = format("tile_width=%d", NUMBER(d, 2, 3, 4, 8, 13, 16, 48, 64, 100));
    const char *simd = format("simd_width=%d", 1 << draw(d, 5));
    const char *splits = format("splits=%d", NUMBER(d, 1, 2, 3, 7, 16));
    const char *block = format("block_size=%s", WORD(d, "64", "128", "192", "32x2", "8x4x4"));
    const char *shape = WORD(d, "2x2, block_tile=2x1024, warp_tile=1x512, thread_tile=1x8",
                             "4x1, block_tile=128x128, warp_tile=32x128, thread_tile=8x8",
                             "1x1, block_tile=128x1, warp_tile=128x1, thread_tile=2x1");
    text_addf(&w->body, "    schedule cpu: %s;\n",
              WORD(d, "tier=serial", "tier=block", "tier=tiled", "tier=split", tile, tile, simd,
                   splits, format("%s, %s", tile, splits), format("%s, %s", tile, simd)));
    text_addf(&w->body, "    schedule gpu: %s;\n",
              WORD(d, "tier=serial", "tier=warp", "tier=block", "tier=tiled", "tier=split", simd,
                   splits, block, format("tile_width=%d", 2 << draw(d, 3)),
                   text_equal(w->kind, "pool") ? format("block_warps=%s", shape) : block));
}

static Case write_spec(int seed, Random *random, bool has_ranges, bool has_orders) {
    Writer w = {.room = MOST_FIXED, .result.may_drop_schedule = true};
    w.inputs = w.outputs = w.frame = w.body = (Text){.arena = test_arena};
    Draft *d = &w.draft;
    d->random = *random;
    d->has_ranges = has_ranges, d->has_orders = has_orders;
    w.kind = WORD(d, "reduce", "reduce", "reduce", "stencil", "stencil", "stencil", "pool", "pool");
    w.type =
        chance(d, 45) ? ONE_OF(d, Type, TYPE_F32, TYPE_F32, TYPE_U8) : (Type)draw(d, TYPE_COUNT);
    w.fixing = NUMBER(d, 0, 0, 40, 100);
    d->wildness = NUMBER(d, 0, 15, 50);
    d->has_helpers = chance(d, 12);
    if (text_equal(w.kind, "reduce"))
        shape_reduce(&w);
    else
        shape_windows(&w, text_equal(w.kind, "pool"));
    add_other_terms(&w);
    for (int lets = NUMBER(d, 0, 0, 1, 2, 3); lets > 0; lets--) add_statement(&w, false);
    for (int outputs = NUMBER(d, 1, 1, 1, 2, 3); outputs > 0; outputs--) add_statement(&w, true);
    if (chance(d, 40)) add_schedules(&w);
    w.result.spec = format("%s%s seed%d {\n%s%s%s%s}", draft_helpers(d), w.kind, seed,
                           w.inputs.bytes, w.outputs.bytes, text_string(&w.frame), w.body.bytes);
    *random = d->random;
    return w.result;
}

Case draft_spec(int seed) {
    Random random = draft_random(seed);
    return write_spec(seed, &random, false, false);
}

// Where a ranged fold may stand is left to the front end, whose own tests have those rules.
static Case valid_spec(int seed, bool has_orders) {
    for (Random random = draft_random(seed);;) {
        Case c = write_spec(seed, &random, true, has_orders);
        const Source *source = NEW(test_arena, (Source){"spec.fold", c.spec, strlen(c.spec)});
        FrontOptions options = {.definitions = c.definitions, .folder = "."};
        if (front_read(test_arena, &(Diag){0}, source, &options, &(Spec){0})) return c;
    }
}

Case draft_ranged_spec(int seed) {
    return valid_spec(seed, false);
}

Case draft_scanned_spec(int seed) {
    return valid_spec(seed, true);
}
