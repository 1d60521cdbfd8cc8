// What programs mean, in values that were worked out from the language's rules.
#include "cli/cli.h"
#include "util/npy.h"

static void prepare(void) {
    Text file = npy_encode(test_arena, &(Npy){'f', 4, 1, {4}, (float[]){1, 2, 4, 8}});
    temp_bytes("x.npy", file.bytes, file.length);
    temp_file("p.fold", read_file("tests/cli/programs.fold"));
}

#define ROW(name, values) name ": f32[4]\n" values "\n"

static const struct {
    const char *options, *printed;
} runs[] = {
    {"-k interior x=x.npy", ROW("kept", "9 5 10 4") ROW("fresh", "0 5 10 0")
                                ROW("zeros", "0 5 10 0") ROW("bumped", "3 6 12 8")},
    {"-k fresh_lets x=x.npy", ROW("x", "19 2 28 38")},
    {"-k unassigned x=x.npy",
     ROW("never", "0 0 0 0") ROW("late", "1 2 4 8") ROW("total", "1 2 4 8")},
    {"-k values x=x.npy", ROW("x", "2 4 8 16") ROW("old", "1 2 4 8") ROW("twin", "2 4 8 16")},
    {"-k own_boundaries x=x.npy", ROW("y", "1 2 4 4")},
    {"-k fibonacci n=4 steps=-3", ROW("a", "0 0 0 0") ROW("b", "1 1 1 1")},
    {"-k fibonacci n=4 steps=1", ROW("a", "1 1 1 1") ROW("b", "1 1 1 1")},
    {"-k fibonacci n=4 steps=10", ROW("a", "55 55 55 55") ROW("b", "89 89 89 89")},
    {"-k nested x=x.npy steps=1", ROW("x", "1 2 4 8") "top: f32[]\n0\n"},
    {"-k nested x=x.npy steps=3", ROW("x", "64 128 256 512") "top: f32[]\n256\n"},
    {"-k calls_programs x=x.npy", ROW("x", "14 22 38 70") "top: f32[]\n20\n"},
    {"-k casts n=4", ROW("y", "3 3 3 3") ROW("z", "2 2 2 2")},
    {"-k sizes x=x.npy n=3", "sums: f32[2]\n3 12\ntops: f32[2]\n2 8\nones: f32[3]\n1 1 1\n"},
    {"-k defined x=x.npy -Dn=2 -Dk=5", ROW("y", "4.25 4.5 5 6") "z: f32[2]\n5 5\n"},
    {"-k defined x=x.npy n=2 -DK=3 -DT=i32", ROW("y", "4 5 7 10") "z: f32[2]\n1 1\n"},
    // Without -k, it is the last program; and no new word is reserved.
    {"x=x.npy", ROW("repeat", "4 8 16 32") ROW("in", "8 16 32 64")},
    {"-k after_the_last_program x=x.npy", "y: f32[]\n15\n"},
};

static const char *const devices[] = {"ref", "cpu --arch scalar"};

START_TEST(programs_give_their_values) {
    prepare();
    for (int i = 0; i < COUNT_OF(devices); i++)
        ck_assert_str_eq(
            run_ok(foldc(format("run p.fold %s --device %s", runs[_i].options, devices[i]))),
            runs[_i].printed);
}

START_TEST(a_group_must_divide_its_axis) {
    prepare();
    assert_fails(foldc("check p.fold -k sizes m=5 n=1"), 1,
                 "'x' and 'x' of 'pair_sums' differ in size along axis 0");
}

START_TEST(a_chosen_program_is_the_only_function) {
    prepare();
    run_ok(foldc("p.fold -k own_boundaries --arch scalar -o p.c"));
    assert_contains(temp_text("p.h"), "int own_boundaries(");
    ck_assert_ptr_null(strstr(temp_text("p.h"), "int left("));
    ck_assert_ptr_null(strstr(temp_text("p.c"), "fibonacci"));
}

void add_tests(TCase *tests) {
    add_table_test(tests, programs_give_their_values, runs);
    tcase_add_test(tests, a_group_must_divide_its_axis);
    tcase_add_test(tests, a_chosen_program_is_the_only_function);
}
