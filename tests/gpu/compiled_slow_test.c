// NVRTC's own code, on the PTX machine. It is the only run without a card of what CUDA alone has,
// such as its conversions, asynchronous copies and split barriers; and it holds each kind of kernel
// to a budget of counts.
#include "cli/check.h"
#include "cli/compiled.h"
#include "simulated.h"
#include "support/rig.h"
#include "survey.h"

#include <math.h>

typedef struct {
    Unit unit;
    Options options;
    Binding binding;
} Subject;

static bool have_nvrtc(void) {
    char path[PATH_MAX];
    return rt_survey_compiler("cuda", path) == FOLDC_OK;
}

#define PROGRAMS "tests/runtime/programs.fold"
#define HEAT "examples/simulation/heat_steps.fold"

static Subject *subject_of(const char *path, const char *kernel, const char *sizes,
                           bool are_fixed) {
    const char *text = read_file(path);
    Subject *s =
        NEW(test_arena, (Subject){.options = {.arena = test_arena,
                                              .diag = NEW(test_arena, (Diag){.stream = stderr}),
                                              .front = {.folder = ".", .kernel = kernel}}});
    *(are_fixed ? &s->options.front.definitions : &s->options.bindings) = split_words(sizes);
    Spec spec = {0};
    ck_assert(front_read(test_arena, s->options.diag,
                         NEW(test_arena, (Source){path, text, strlen(text)}), &s->options.front,
                         &spec));
    s->unit = (Unit){.name = kernel, .kernel = spec.kernels.at[0]};
    PUSH(test_arena, s->unit.plans,
         plan_kernel(s->unit.kernel, arch_find(test_arena, "sm_90"), (Settings){0},
                     s->options.diag));
    ck_assert(call_bind(&s->options, s->unit.kernel, &s->binding));
    return s;
}

static void run_grid(const Grid *grid) {
    for (int64_t cluster = 0; cluster < grid->blocks / grid->cluster; cluster++) {
        Arena arena = {0};
        Meter meter = meter_new(&arena, WINDOW_FIRST_TENSOR + grid->regions.count, 1);
        ck_assert_pstr_eq(machine_run(&arena, grid, cluster, &meter, INFINITY), NULL);
        arena_free(&arena);
    }
}

static void assert_right(const Subject *s, Trial *trial, Compiled *compiled) {
    trial_allocate(trial);
    trial_expect(trial);
    Call call = trial_reset(trial);
    PlannedCalls planned = walk_in_turn(test_arena, &s->unit, &call);
    EACH (each, planned) {
        ck_assert(compiled_call(test_arena, each, s->options.diag, compiled));
        EACH (launch, compiled->launches) run_grid(&launch->grid);
    }
    ck_assert_msg(trial_compare(trial, "sm_90", s->options.diag), "%s",
                  trial_describe(test_arena, trial));
    trial_free(trial);
}

// The reason is that of a variant which the sizes must reach.
static const struct {
    const char *kernel, *sizes, *reason;
} calls[] = {
    {"softmax", "r=9 c=72", "its packs are all aligned"},
    {"softmax", "r=2 c=4099", "a block holds a row in shared memory"},
    {"softmax", "r=1 c=20003", "a cluster of blocks"},
    {"gradient", "r=2 c=3001", "a block holds a row in shared memory"},
    {"quantise", "r=2 c=2048", "a block holds a row in registers"},
    {"entropy", "r=1 c=40001", "in the workspace"},
    {"statistics", "r=900 c=12", "in the workspace"},
    {"transpose", "r=36 c=140", "in each of 4 along"},
    {"grey", "h=5 w=48", "16 neighbours along w"},
    {"casts", "n=2048", "neighbours along n"},
    {"fp8_casts", "n=2048", "neighbours along n"},
    {"requantise", "r=9 c=128", "its packs are all aligned"},
    {"functions", "n=512", "neighbours along n"},
    {"blur_pixels", "h=21 w=32 c=3", "two to a register"},
    {"erode", "h=21 w=48", "two to a register"},
    {"depthwise", "n=1 h=19 w=7 c=8", "its open windows"},
    {"rmsnorm_grad", "r=11 c=520", "a block holds a row in registers"},
    {"rmsnorm_grad", "r=5 c=12296", "a cluster of blocks holds a row in registers"},
    {"fp8_groups", "r=3 g=5", "holds a row in registers"},
    {"jacobi", "h=21 w=48", "neighbours along w"},
    {"cumsum", "r=1 c=20004", "in the workspace"},
    {"column_cumsum", "r=300 c=20", "a tile after another"},
    {"top", "r=1 c=17000", "histograms"},
};

START_TEST(the_compiled_code_is_right) {
    SKIP_UNLESS(have_nvrtc(), "NVRTC");
    Subject *s = subject_of(FIELD, calls[_i].kernel, calls[_i].sizes, false);
    ck_assert(call_resolve(&s->options, s->unit.kernel, &s->binding));
    Compiled compiled = {0};
    for (SampleKind kind = 0; kind < SAMPLE_COUNT; kind++)
        assert_right(
            s,
            &(Trial){s->unit.kernel, s->binding.call, kind, .in_place = kind % 2, .random = {{7}}},
            &compiled);
    assert_contains(compiled.launches.at->variant->reason, calls[_i].reason);
}

// The last three are fused: in whole passes on aligned rows, in any pass, and with three fields.
static const char *const program_calls[][3] = {
    {PROGRAMS, "leapfrog", "n=40 steps=5"},
    {PROGRAMS, "centred", "r=41 steps=3"},
    {HEAT, "heat_steps", "h=30 w=256 steps=8"},
    {HEAT, "heat_steps", "h=9 w=131 steps=11"},
    {"examples/simulation/fdtd.fold", "fdtd", "y=12 x=128 steps=9"}};

START_TEST(a_programs_compiled_code_is_right) {
    SKIP_UNLESS(have_nvrtc(), "NVRTC");
    Subject *s =
        subject_of(program_calls[_i][0], program_calls[_i][1], program_calls[_i][2], false);
    ck_assert(call_resolve(&s->options, s->unit.kernel, &s->binding));
    assert_right(s, &(Trial){s->unit.kernel, s->binding.call, SAMPLE_ORDINARY, .random = {{7}}},
                 &(Compiled){0});
}

// An H200 has time for 8 instructions of a thread for each byte, and a sixteenth of a pass through
// the L1. Each budget is a share of the time of memory, which no other limit may pass.
static const struct {
    const char *kernel, *sizes;
    double budget;
} budgets[] = {
    {"softmax", "r=1048576 c=128", 0.9},
    {"softmax", "r=1024 c=131072", 1.15},
    {"layernorm", "r=1048576 c=128", 0.8},
    {"quantise", "r=131072 c=1024", 0.8},
    {"entropy", "r=2670 c=50257", 0.8},
    {"statistics", "r=401408 c=256", 1.1},
    {"column_softmax", "r=1024 c=65536", 0.8},
    {"transpose", "r=8192 c=8192", 0.6},
    {"blur", "h=8192 w=8192", 0.8},
    {"blur_pixels", "h=4320 w=7680 c=3", 1.1},
    {"dilate", "h=8192 w=16384", 1.15},
    {"rolling", "n=1024 t=65536", 1.45},
    {"heat", "d=401 h=401 w=401", 0.8},
    {"depthwise", "n=256 h=56 w=56 c=144", 0.9},
    {"to_pixels", "h=4096 w=8192", 0.8},
    {"pyramid", "n=65536 h=20 w=20", 1.2},
    {"rmsnorm_grad", "r=32768 c=4096", 1},
    {"fp8_groups", "r=32768 g=32", 1.4},
    {"attention", "n=8 t=131072 d=128", 0.9},
    {"jacobi", "h=8192 w=8192", 0.8},
    {"cumsum", "r=16384 c=4096", 0.8},
    {"cumsum", "r=1 c=67108864", 0.8},
    {"column_cumsum", "r=8192 c=8192", 0.9},
    {"softmax_cumsum", "r=16384 c=4096", 1},
};

START_TEST(a_kernel_keeps_its_budget) {
    SKIP_UNLESS(have_nvrtc(), "NVRTC");
    Subject *s = subject_of(FIELD, budgets[_i / 2].kernel, budgets[_i / 2].sizes, _i % 2);
    const Arch *arch = s->unit.plans.at[0]->arch;
    Compiled compiled = {0};
    ck_assert(call_resolve(&s->options, s->unit.kernel, &s->binding));
    ck_assert(compiled_call(test_arena, &(PlannedCall){s->unit, s->binding.call, .times = 1},
                            s->options.diag, &compiled));
    double copy = bound_of_copy(arch, (double)call_bytes(s->unit.kernel, &s->binding.call)),
           work = 0, memory = 0;
    EACH (launch, compiled.launches) {
        Bound b = {.allocation = launch->allocation};
        ck_assert_pstr_eq(bound_of_launch(arch, &launch->grid, &b), NULL);
        ck_assert_int_gt(b.allocation.registers, 0);
        ck_assert_int_eq(b.allocation.spilled_bytes, 0);
        double busiest = 0;
        for (Limit limit = 0; limit < LIMIT_COUNT; limit++)
            if (limit != LIMIT_MEMORY) busiest = fmax(busiest, b.limits[limit]);
        work += busiest, memory += b.limits[LIMIT_MEMORY];
    }
    ck_assert_double_le(memory / copy, 1.05);
    ck_assert_double_le(work / copy, budgets[_i / 2].budget);
}

START_TEST(bench_calls_it_a_bound) {
    SKIP_UNLESS(have_nvrtc(), "NVRTC");
    const char *const *bench = WORDS("bench", FIELD, "-k", "transpose", "r=8192", "c=8192");
    Outcome outcome = foldc_with(bench, "--device sim:sm_90");
    assert_contains(outcome.out, "bounds for the H200");
    assert_contains(outcome.out, "at least 127 us");
    assert_contains(outcome.out, "occupancy");
    assert_contains(foldc_with(bench, "--device sim:sm_80 --json").out, "\"binds\": \"memory\"");
    outcome = foldc_with(WORDS("bench", FIELD, "-k", "transpose"), "--device sim:gfx942");
    ck_assert_int_eq(outcome.status, 0);
    assert_contains(outcome.err, "say nothing of a card");
}

// Each launch reads a tensor and writes one. `doubled` passes the same one twice.
static const struct {
    const char *kernel, *steps;
    double launches;
    int distinct;
} benched[] = {{"turns", "steps=1000000000001", 1000000000001, 1},
               {"turns", "steps=0", 1, 1},
               {"leapfrog", "steps=6", 6, 1},
               {"leapfrog", "steps=1000000000", 1000000002, 2},
               {"doubled", "steps=7", 7 * 7 + 1, 2}};

static double member(const char *json, const char *name) {
    const char *key = format("\"%s\": ", name);
    assert_contains(json, key);
    return strtod(strstr(json, key) + strlen(key), NULL);
}

START_TEST(bench_bounds_each_call_of_a_program_once) {
    SKIP_UNLESS(have_nvrtc(), "NVRTC");
    const char *const *bench =
        WORDS("bench", PROGRAMS, "-k", benched[_i].kernel, "n=4096", benched[_i].steps);
    const char *json = foldc_with(bench, "--device sim:sm_90 --json").out;
    double launches = benched[_i].launches, seconds = 0;
    ck_assert_double_eq(member(json, "launch_count"), launches);
    ck_assert_double_eq_tol(member(json, "moved_bytes") / launches, 2 * sizeof(float[4096]), 64);
    int distinct = 0;
    for (const char *at = json; (at = strstr(at + 1, "\"function\"")); distinct++)
        seconds += member(at, "times") * member(at, "seconds");
    ck_assert_int_eq(distinct, benched[_i].distinct);
    ck_assert_double_eq_tol(member(json, "seconds") / seconds, 1, 1e-4);
    assert_contains(foldc_with(bench, "--device sim:sm_90").out,
                    format("MB move in %.0f launch", launches));
}

START_TEST(eight_steps_move_at_most_what_two_passes_would) {
    SKIP_UNLESS(have_nvrtc(), "NVRTC");
    const char *json =
        foldc_with(WORDS("bench", HEAT, "h=8192", "w=8192", "steps=8"), "--device sim:sm_90 --json")
            .out;
    const double pass = 2 * sizeof(float[8192][8192]);
    ck_assert_double_ge(member(json, "moved_bytes"), 0.9 * pass);
    ck_assert_double_le(member(json, "moved_bytes"), 2 * pass);
}

void add_tests(TCase *tests) {
    add_table_test(tests, the_compiled_code_is_right, calls);
    add_table_test(tests, a_programs_compiled_code_is_right, program_calls);
    tcase_add_loop_test(tests, a_kernel_keeps_its_budget, 0, 2 * COUNT_OF(budgets));
    tcase_add_test(tests, bench_calls_it_a_bound);
    add_table_test(tests, bench_bounds_each_call_of_a_program_once, benched);
    tcase_add_test(tests, eight_steps_move_at_most_what_two_passes_would);
}
