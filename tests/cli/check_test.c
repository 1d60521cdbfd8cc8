// check must pass right code and catch wrong code. bench and tune share its trials.
#include "cli/check.h"
#include "cli/cli.h"
#include "support/spec.h"

#include <stdlib.h>

static const char *const right[][2] = {
    {"reduce k { in x: f32[r, c] strided; out y: f32[r, c] strided; over c;"
     "  let e = exp(x - max(x)); y = e / sum(e); }",
     "--arch scalar"},
    {"reduce a { in x: i32[n]; out y: i64[]; over n; y = argmin(x); }"
     "pool b { in x: u8[w]; out y: u8[v]; param k: i32; window w -> v: size=k; y = max(x); }",
     "--arch scalar"},
    // This join is not associative on NaN, which the language does not ask of it.
    {"c { typedef struct { float a, b; } T; T top_init(void) { return (T){-INFINITY, -INFINITY}; }"
     "  T top_step(T t, float v) { return (T){fmaxf(t.a, v), fmaxf(t.b, fminf(t.a, v))}; }"
     "  T top_join(T s, T t) { return top_step(top_step(s, t.a), t.b); } }"
     "reduce k { in x: f32[r, c=35]; out y: f32[r]; over c; y = top(x).b; }",
     "--arch generic"},
    // Separated, these overflow for some of check's values where a plain sum does not.
    {"stencil k { in x: f32[h, w]; in a: f32[i=3]; in b: f32[j=3]; out y: f32[h, w];"
     "  window h: taps=i; window w: taps=j; boundary clamp; y = sum(a * b * x); }",
     "--arch generic"},
    // Some of these windows have no rows, and their sum is 0 whatever the weights.
    {"pool k { in x: f32[h, w]; in a: f32[i=5]; in b: f32[j=5]; out y: f32[oh, ow];"
     "  window h -> oh: taps=i, pad=7; window w -> ow: taps=j, pad=7; y = sum(a * b * x); }",
     "--arch generic"},
    {SUM_SPEC, "--device sim:sm_90 -D rows=5 -D cols=300"},
};

START_TEST(right_code_passes_in_silence) {
    temp_file("k.fold", right[_i][0]);
    Outcome outcome = run_program(foldc(format("check k.fold %s", right[_i][1])));
    ck_assert_str_eq(format("%d%s%s", outcome.status, outcome.out, outcome.err), "0");
}
END_TEST

// Each is the body of a sinf that is linked into the kernel.
static const char *const planted[][2] = {
    {"return sin(x) * (1 + 2e-6);", "'k' is wrong on scalar: y["},
    {"return isnan(x) ? 0 : sin(x);", "is 0, and should be nan"},
    {"return raise(SIGABRT);", "Aborted in variant 1 of 'k' on scalar"},
};

static Invocation with_fault(const char *line, const char *body) {
    temp_file("k.fold", "reduce k { in x: f32[n]; out y: f32[n]; y = sin(x); }");
    temp_file("fault.c",
              format("#include <math.h>\n#include <signal.h>\nfloat sinf(float x) { %s }\n", body));
    setenv("CC", "cc -fno-builtin-sin fault.c", 1);
    setenv("FOLDC_CACHE_DIR", temp_path("cache"), 1);
    return foldc(line);
}

START_TEST(a_planted_fault_is_caught) {
    assert_fails(with_fault("check k.fold --arch scalar", planted[_i][0]), 1, planted[_i][1]);
}
END_TEST

START_TEST(tune_checks_values_too) {
    assert_fails(with_fault("tune k.fold --arch scalar n=99", planted[0][0]), 1, planted[0][1]);
}
END_TEST

// Each gives the bodies of init, step and join, and what is said of them.
static const char *const laws[][4] = {
    {"0", "s + v", "a + b", NULL},
    {"1", "s * v", "a * b", NULL},
    {"1", "s + v", "a + b", "f_init() is not an identity"},
    {"0", "fmaxf(s, v) - 1", "a ? a : b", "f_join disagrees with f_step"},
    {"0", "s ? s : v", "a ? a : b", "f_join is not commutative"},
};

START_TEST(a_user_fold_must_keep_the_laws) {
    temp_file("k.fold", format("c { float f_init(void) { return %s; }\n"
                               "    float f_step(float s, float v) { return %s; }\n"
                               "    float f_join(float a, float b) { return %s; } }\n"
                               "reduce k { in x: f32[n]; out y: f32[]; over n; y = f(x); }",
                               laws[_i][0], laws[_i][1], laws[_i][2]));
    assert_fails(foldc("check k.fold --device ref"), laws[_i][3] != NULL,
                 laws[_i][3] ? laws[_i][3] : "");
}
END_TEST

START_TEST(each_dim_is_tried_empty_while_the_others_are_not) {
    const Kernel *kernel = kernel_from(
        "reduce k { in x: f32[a, b, c, d]; out y: f32[a, b]; over c, d; y = max(x); }", NULL);
    Variant variant = {.when = ir_bool(kernel->graph, true)};
    Plan plan = {.variants = {&variant, 1, 0}};
    Binding binding;
    ck_assert(call_bind(&(Options){.arena = test_arena}, kernel, &binding));
    const Reach *found = check_find_trials(test_arena, kernel, plan_run_alone(kernel->graph, &plan),
                                           &binding, CHECK_LOG2_WORK);
    bool tried[1 << 4] = {0}; // by the set of empty dims
    EACH (trial, found->trials) {
        int empty = 0;
        for (int d = 0; d < 4; d++) empty |= (trial->call.sizes[d] == 0) << d;
        tried[empty] = true;
    }
    ck_assert(tried[1] && tried[2] && tried[4] && tried[8]);
}
END_TEST

START_TEST(sizes_are_found_for_narrow_conditions) {
    const Kernel *kernel = kernel_from(SUM_SPEC, NULL);
    Graph *g = kernel->graph;
    Node *rows = kernel->dims.at[0]->size, *cols = kernel->dims.at[1]->size;
    Variant variants[] = {
        {.when = ir_binary(g, OP_EQ, cols, ix(g, 777))},
        {.when = ir_and(g, ix_at_most(g, rows, 2), ix_at_least(g, cols, 3000000))},
        {.when = ix_at_least(g, rows, INT64_C(1) << 31)},
        {.when = ir_bool(g, true), .alignment = 16},
        {.when = ir_bool(g, true)},
    };
    Plan plan = {.variants = {variants, COUNT_OF(variants), 0}};
    Binding binding;
    ck_assert(call_bind(&(Options){.arena = test_arena}, kernel, &binding));
    const Reach *found = check_find_trials(test_arena, kernel, plan_run_alone(kernel->graph, &plan),
                                           &binding, CHECK_LOG2_WORK);
    ck_assert(found[0].trials.count && found[1].trials.count && !found[2].trials.count &&
              found[3].trials.count && found[4].trials.count);
    assert_contains(found[2].too_large, "rows=");
    EACH (trial, found[0].trials) ck_assert_int_eq(trial->call.sizes[1], 777);
    EACH (trial, found[1].trials)
        ck_assert(trial->call.sizes[0] <= 2 && trial->call.sizes[1] >= 3000000);
    for (int v = 3; v <= 4; v++)
        EACH (trial, found[v].trials) {
            trial_allocate(trial);
            const Operand *operands = trial->call.operands;
            ck_assert((((uintptr_t)operands[0].data | (uintptr_t)operands[1].data) % 16 == 0) ==
                      (v == 3));
            trial_free(trial);
        }
}
END_TEST

START_TEST(bench_reports_the_bytes_and_both_times) {
    temp_file("k.fold", SUM_SPEC);
    const char *json = run_ok(foldc("bench k.fold --arch scalar -Drows=10 cols=99 --json"));
    assert_contains(json,
                    "{\"kernel\": \"total\", \"device\": \"cpu\", \"arch\": \"scalar\", "
                    "\"sizes\": {\"rows\": 10, \"cols\": 99},\n \"bytes\": 4000, \"seconds\": ");
    ck_assert(strtod(strrchr(json, ':') + 1, NULL) > 0);
    assert_contains(run_ok(foldc("bench k.fold --device ref")),
                    "total on ref, with rows=128 cols=128");
}
END_TEST

START_TEST(tune_prints_a_schedule_to_paste) {
    temp_file("k.fold", SUM_SPEC);
    const char *schedule =
        run_ok(foldc("tune k.fold --arch generic -Drows=40 -Dcols=99 -Ssimd_width=4 --budget 2"));
    assert_contains(schedule, "\nschedule generic: tier=");
    assert_contains(schedule, "simd_width=4");
    temp_file("k.fold", format("%.*s\n%s}", (int)strcspn(SUM_SPEC, "}"), SUM_SPEC, schedule));
    const char *tier = strstr(schedule, "tier=") + strlen("tier=");
    assert_contains(run_ok(foldc("plan k.fold --arch generic -Drows=40 -Dcols=99 --json")),
                    format("\"tier\": \"%.*s\"", (int)strcspn(tier, ",;"), tier));
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, right_code_passes_in_silence, right);
    add_table_test(tests, a_planted_fault_is_caught, planted);
    tcase_add_test(tests, tune_checks_values_too);
    add_table_test(tests, a_user_fold_must_keep_the_laws, laws);
    tcase_add_test(tests, each_dim_is_tried_empty_while_the_others_are_not);
    tcase_add_test(tests, sizes_are_found_for_narrow_conditions);
    tcase_add_test(tests, bench_reports_the_bytes_and_both_times);
    tcase_add_test(tests, tune_prints_a_schedule_to_paste);
}
