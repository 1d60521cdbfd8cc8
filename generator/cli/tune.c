// foldc tune: a local search of the schedules, for one call. Each tier is tried first, and then the
// neighbours of the fastest schedule so far, which differ from it in one key. The planner says
// which are valid, the reference that they are right, and a race against the leader which is
// faster. A program's search begins with `fused_steps`.
#include "cli/commands.h"
#include "cli/in_turn.h"
#include "cli/measure.h"
#include "cli/print.h"
#include "plan/program.h"

#include <inttypes.h>
#include <math.h>

enum { DEFAULT_BUDGET = 60, BAR_WIDTH = 30 };
static const double MARGIN = 0.98; // a challenger must beat this much of the leader's time, twice

// The powers of two that each key is tried at.
static const struct {
    ScheduleKey key;
    int least, most;
} ranges[] = {{KEY_TILE_WIDTH, 1, 1024},
              {KEY_BLOCK_SIZE, 32, 1024},
              {KEY_SIMD_WIDTH, 1, 64},
              {KEY_SPLITS, 2, 1024}};

typedef struct {
    const char *values[KEY_COUNT]; // null where the planner chooses
} Point;

typedef struct {
    Point point;
    double pace; // its time over the default plan's
    bool expanded;
    Options options;
    Runner runner;
} Candidate;

typedef struct {
    const Options *options;
    const Source *source;
    const Arch *arch;
    Trial trial;
    Runner standard; // the default plan
    Strings seen;    // what each schedule came to
    LIST(Candidate *) tried;
    Candidate *leader;
    double start, budget;
} Tuner;

// The user's own -S comes last, and wins.
static Settings settings_of(const Tuner *t, const Point *point) {
    Settings settings = {0};
    for (ScheduleKey key = 0; key < KEY_COUNT; key++) {
        Setting setting = {.key = schedule_key_name(key), .value = point->values[key]};
        EACH (fixed, t->options->overrides)
            if (text_equal(fixed->key, setting.key)) setting = *fixed;
        if (setting.value) PUSH(t->options->arena, settings, setting);
    }
    return settings;
}

static const char *describe(const Tuner *t, Settings settings) {
    Text text = {.arena = t->options->arena};
    EACH (setting, settings) text_item(&text, ", ", "%s=%s", setting->key, setting->value);
    return text_string(&text);
}

static const char *with_variant(Arena *arena, const char *outcome, const Variant *v,
                                int64_t splits) {
    return text_format(arena, "%s %d %d %d %d %d %" PRId64, outcome, v->tier, v->tile_width,
                       v->block_size, v->simd_width, v->fused_steps, splits);
}

// Whether the planner takes the schedule, and makes of it something that has not been timed.
static bool is_new(Tuner *t, const Point *point, Settings settings) {
    Arena *arena = t->options->arena, scratch = {0};
    const Plan *plan = plan_kernel(t->trial.kernel, t->arch, settings, &(Diag){0});
    if (!plan) return false;
    Reference *reference = reference_new(&scratch, t->trial.kernel, &t->trial.call);
    Route route = trial_route(&scratch, &t->trial, plan, reference);
    const char *tile = point->values[KEY_WARP_TILE], *outcome = tile ? tile : "";
    EACH (v, route.variants)
        outcome = with_variant(arena, outcome, *v,
                               (*v)->splits ? reference_value(reference, (*v)->splits).i : 0);
    Plans callees =
        plan->program && !route.variants.at[0]->fused_steps ? plan_callees(plan) : (Plans){0};
    EACH (callee, callees)
        EACH (v, (*callee)->variants)
            if ((*callee)->kernel->is_users) outcome = with_variant(arena, outcome, v, 0);
    arena_free(&scratch);
    EACH (other, t->seen)
        if (text_equal(*other, outcome)) return false;
    PUSH(arena, t->seen, outcome);
    return true;
}

static bool race(const Tuner *t, const Runner *a, const Runner *b, double seconds[2]) {
    Contender pair[] = {{.runner = a}, {.runner = b}};
    bool ok = runner_stage(a, &t->trial.call, &pair[0].staged) &&
              runner_stage(b, &t->trial.call, &pair[1].staged) && measure(pair, 2);
    for (int i = 0; i < 2; i++) {
        runner_unstage(pair[i].runner, &pair[i].staged);
        seconds[i] = pair[i].seconds;
    }
    return ok;
}

static double spent(const Tuner *t) {
    return (measure_now() - t->start) / t->budget;
}

static bool goes_on(const Tuner *t) {
    return !t->options->diag->errors && (spent(t) < 1 || !t->leader);
}

// The cursor stays at the line's start, so that whatever is printed next replaces the bar.
static void show_progress(const Tuner *t, bool is_done) {
    if (!print_is_terminal(stderr)) return;
    char bar[BAR_WIDTH + 1] = "";
    memset(bar, '#', (size_t)(fmin(spent(t), 1) * BAR_WIDTH));
    if (!is_done)
        fprintf(stderr, "[%-*s] %d tried, %.2fx the default", BAR_WIDTH, bar, t->tried.count,
                t->leader ? 1 / t->leader->pace : 1);
    fputs("\033[K\r", stderr);
}

static bool challenge(Tuner *t, Candidate *c) {
    const Runner *rival = t->leader ? &t->leader->runner : &t->standard;
    double ratio = 0, seconds[2];
    for (int round = 0; round < 2 && ratio < MARGIN; round++) {
        if (!race(t, &c->runner, rival, seconds)) return false;
        ratio = fmax(ratio, seconds[0] / seconds[1]);
    }
    c->pace = ratio * (t->leader ? t->leader->pace : 1);
    return !t->leader || ratio < MARGIN;
}

static void try_point(Tuner *t, Point point) {
    Arena *arena = t->options->arena;
    Settings settings = settings_of(t, &point);
    if (!goes_on(t) || !is_new(t, &point, settings)) return;
    show_progress(t, false);
    Candidate *c = NEW(arena, (Candidate){.point = point, .options = *t->options});
    c->options.overrides = settings;
    PUSH(arena, t->tried, c);
    Candidate *loser = c;
    if (runner_open(&c->options, t->source, t->trial.kernel, &c->runner) &&
        trial_judge(&t->trial, &c->runner) && challenge(t, c))
        loser = t->leader, t->leader = c;
    if (t->options->diag->errors)
        diag_note(t->options->diag, NOWHERE, "that was under %s", describe(t, settings));
    if (loser) runner_close(&loser->runner);
}

// Each warp has `lanes` threads on a window, and each thread `outputs` outputs.
static void try_pool_shapes(Tuner *t) {
    Arena *arena = t->options->arena;
    for (int lanes = 1; lanes <= t->arch->warp_size; lanes *= 4)
        for (int outputs = 1; outputs <= 8; outputs *= 2)
            for (int warps = 2; warps <= 8; warps *= 2) {
                int rows = t->arch->warp_size / lanes * outputs;
                try_point(t,
                          (Point){{
                              [KEY_BLOCK_WARPS] = text_format(arena, "%dx1", warps),
                              [KEY_BLOCK_TILE] = text_format(arena, "%dx%d", warps * rows, lanes),
                              [KEY_WARP_TILE] = text_format(arena, "%dx%d", rows, lanes),
                              [KEY_THREAD_TILE] = text_format(arena, "%dx1", outputs),
                          }});
            }
}

static void try_depths(Tuner *t, Point centre) {
    static const char *const depths[] = {"8", "4", "16", "2", "0", "12", "6", "3", "24", "32", "1"};
    for (int i = 0; i < COUNT_OF(depths) && t->trial.kernel->program; i++) {
        centre.values[KEY_FUSED_STEPS] = depths[i];
        try_point(t, centre);
    }
}

static void try_neighbours(Tuner *t, Point centre) {
    try_depths(t, centre);
    for (int i = 0; i < COUNT_OF(ranges); i++)
        for (int value = ranges[i].most; value >= ranges[i].least; value /= 2) {
            Point point = centre;
            point.values[ranges[i].key] = text_format(t->options->arena, "%d", value);
            try_point(t, point);
        }
}

// The fastest whose neighbours are untried, unless it is too slow for one of them to win.
static Candidate *next_centre(const Tuner *t) {
    Candidate *next = NULL;
    EACH (c, t->tried)
        if (!(*c)->expanded && (!next || (*c)->pace < next->pace)) next = *c;
    return next && next->pace < 2 * t->leader->pace ? next : NULL;
}

static void search(Tuner *t) {
    t->start = measure_now();
    // The default goes first, in case the budget allows no more. No one tier names that of nests.
    const Options *o = t->options;
    const Plan *plan = plan_kernel(t->trial.kernel, t->arch, o->overrides, o->diag);
    if (!plan) return;
    Reference *reference = reference_new(o->arena, t->trial.kernel, &t->trial.call);
    Variants own = trial_route(o->arena, &t->trial, plan, reference).variants;
    try_point(t,
              (Point){{[KEY_TIER] = own.count && !plan_has_nests(plan) ? tier_name(own.at[0]->tier)
                                                                       : NULL}});
    try_depths(t, (Point){0});
    for (Tier tier = TIER_COUNT - 1; tier > TIER_ANY; tier--)
        try_point(t, (Point){{[KEY_TIER] = tier_name(tier)}});
    if (t->arch->warp_size && t->trial.kernel->kind == KERNEL_POOL) try_pool_shapes(t);
    for (Candidate *centre = NULL; goes_on(t) && (centre = next_centre(t));) {
        centre->expanded = true;
        try_neighbours(t, centre->point);
    }
    show_progress(t, true);
}

static void print_result(const Tuner *t) {
    Arena *arena = t->options->arena;
    double seconds[2];
    if (!t->leader) {
        diag_error(t->options->diag, NOWHERE, "the planner takes no schedule for this kernel");
    } else if (!t->leader->options.overrides.count) {
        printf("// The best of %d for %s is the default, which needs no schedule.\n",
               t->tried.count, call_describe(arena, t->trial.kernel, &t->trial.call));
    } else if (race(t, &t->leader->runner, &t->standard, seconds)) {
        printf("// The best of %d for %s: %s, and %s by default.\nschedule %s: %s;\n",
               t->tried.count, call_describe(arena, t->trial.kernel, &t->trial.call),
               measure_describe(arena, seconds[0]), measure_describe(arena, seconds[1]),
               t->arch->name, describe(t, t->leader->options.overrides));
    }
}

// The reference would take far longer over a program's steps than the search.
static bool expect(Tuner *t) {
    if (!in_turn_is_exact(t->trial.kernel)) return trial_expect(&t->trial), true;
    Runner in_turn = {0};
    bool ran =
        in_turn_open(&t->standard, t->source, &in_turn) && trial_expect_from(&t->trial, &in_turn);
    runner_close(&in_turn);
    return ran;
}

void command_tune(const Options *o) {
    Tuner t = {.options = o, .budget = o->budget > 0 ? o->budget : DEFAULT_BUDGET};
    if (o->device_kind == DEVICE_REF) {
        options_refuse(o, "the reference has no schedule to tune");
        return;
    }
    t.source = measure_prepare(o, &t.trial, &t.standard);
    if (!t.source) return;
    t.arch = runner_planned_arch(&t.standard);
    if (expect(&t) && trial_judge(&t.trial, &t.standard)) search(&t);
    if (!o->diag->errors) print_result(&t);
    if (t.leader) runner_close(&t.leader->runner);
    runner_close(&t.standard);
    trial_free(&t.trial);
}
