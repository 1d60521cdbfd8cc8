#include "cli/cli.h"
#include "util/file.h"
#include "util/npy.h"

#include <math.h>

static void save(const char *name, Npy array) {
    Text file = npy_encode(test_arena, &array);
    temp_bytes(name, file.bytes, file.length);
}

static void prepare(void) {
    temp_file("k.fold", "type T = f32;\n"
                        "reduce k { in x: T[r, c]; in w: f32[c]; out y: T[r, c]; out top: i64[r];\n"
                        "  param scale: f32; param shift: i8 = 1; over c;\n"
                        "  y = (T)(x * w * scale + shift); top = argmax(x); }");
    temp_file("pool.fold", "pool k { in w: f32[c]; out y: f32[d]; param n: i64;"
                           "  window c -> d: size=n; y = sum(w); }");
    temp_file("pairs.fold",
              "reduce k { inout x: f32[r, (g, b=2)]; out y: f32[m = g + 1]; out z: f32[g];"
              "  y = index(m); z = mean(x over r, b if x != 6); x = x - min(x over b); }");
    save("eight.npy", (Npy){'f', 4, 2, {2, 4}, (float[]){1, 2, 4, 8, 3, 6, 9, 7}});
    save("x.npy", (Npy){'f', 8, 2, {2, 3}, (double[]){1, 2, 300, 6, 5, 4}});
    save("w.npy", (Npy){'u', 1, 1, {3}, (uint8_t[]){1, 2, 1}});
    save("four.npy", (Npy){'f', 4, 1, {4}, (float[]){1, 2, 3, 4}});
    save("half.npy", (Npy){'f', 4, 2, {1, 3}, (float[]){1, 2.5F, 3}});
    save("nan.npy", (Npy){'f', 4, 2, {1, 3}, (float[]){NAN, 2, 3}});
    save("bits.npy", (Npy){'V', 2, 2, {1, 3}, (uint16_t[]){0x3F80, 0xC020, 0x4396}});
    save("minus.npy", (Npy){'i', 8, 2, {1, 3}, (int64_t[]){-1, 2, 3}});
}

static const char *const devices[] = {"ref", "cpu", "sim:sm_90"};

START_TEST(outputs_without_a_path_are_printed) {
    prepare();
    ck_assert_str_eq(
        run_ok(foldc(format("run k.fold x=x.npy w=w.npy scale=0.25 --device %s", devices[_i]))),
        "y: f32[2, 3]\n1.25 2 76\n2.5 3.5 2\ntop: i64[2]\n2 0\n");
}
END_TEST

START_TEST(groups_are_inferred_and_an_inout_is_read_and_written) {
    prepare();
    ck_assert_str_eq(
        run_ok(foldc(format("run pairs.fold x=eight.npy:new.npy --device %s", devices[_i]))),
        "y: f32[3]\n0 1 2\nz: f32[2]\n2 7\n");
    assert_contains(run_ok(foldc("run pairs.fold x=new.npy --device ref")),
                    "x: f32[2, 4]\n0 1 0 4\n0 3 2 0\n");
}
END_TEST

START_TEST(bf16_is_written_as_f32) {
    prepare();
    ck_assert_str_eq(run_ok(foldc("run k.fold --device ref -DT=bf16 x=x.npy w=w.npy scale=1 "
                                  "shift=-1 y=y.npy top=/dev/null")),
                     "");
    size_t length = 0;
    char *bytes = file_read(test_arena, temp_path("y.npy"), SIZE_MAX, &length);
    Npy y;
    ck_assert(bytes && !npy_decode(test_arena, bytes, length, &y));
    ck_assert(y.kind == 'f' && y.size == 4 && y.rank == 2 && y.shape[0] == 2 && y.shape[1] == 3);
    ck_assert_mem_eq(y.data, ((float[]){0, 3, 300, 5, 9, 3}), 24); // 299 is a tie, and goes to even
}
END_TEST

START_TEST(raw_items_are_the_bits_of_bf16) {
    prepare();
    ck_assert_str_eq(
        run_ok(foldc("run k.fold --device ref -DT=bf16 x=bits.npy w=w.npy scale=1 shift=0")),
        "y: bf16[1, 3]\n1 -5 300\ntop: i64[1]\n2\n");
}
END_TEST

START_TEST(the_spec_may_be_piped) {
    Invocation program = foldc("run - n=2 --arch scalar");
    program.input = "reduce k { out y: f32[n, a=2, b=1]; y = index(n) + 0.1 * index(a); }";
    ck_assert_str_eq(run_ok(program), "y: f32[2, 2, 1]\n0\n0.1\n\n1\n1.1\n");
}
END_TEST

static const struct {
    const char *line;
    int status;
    const char *message;
} refusals[] = {
    {"k.fold x=x.npy", 2, "also needs w=FILE.npy scale=NUMBER"},
    {"k.fold x=x.npy x=x.npy", 2, "'x' is given twice"},
    {"k.fold x=x.npy w=w.npy scale=1 top=./y.npy", 2, "two of the outputs"},
    {"k.fold x=x.npy w=w.npy scale=1 top=k.fold", 2, "is the spec"},
    {"k.fold scael=1", 1, "did you mean 'scale'"},
    {"k.fold scale=big", 1, "'scale' takes a number of type f32, not 'big'"},
    {"k.fold shift=128", 1, "type i8"},
    {"k.fold -Dshift=2 shift=3", 1, "'shift' is 3 here, but 2 by -D"},
    {"k.fold x=none.npy", 1, "cannot read 'x' from 'none.npy': No such file"},
    {"k.fold x=bits.npy", 1, "raw 2-byte items, which only a bf16 input takes"},
    {"k.fold x=k.fold", 1, "not a .npy file"},
    {"k.fold x=/dev/zero", 1, "not a .npy file"},
    {"k.fold x=.", 1, "Is a directory"},
    {"k.fold x=w.npy", 1, "'x' has the dims [r, c], but 'w.npy' has the shape [3]"},
    {"k.fold x=x.npy w=four.npy", 1, "'c' is 4 in 'w' (four.npy), but 3 in 'x' (x.npy)"},
    {"k.fold x=x.npy -Dr=5", 1, "but 5 by -D"},
    {"k.fold x=x.npy -DT=u8", 1, "u8, which cannot hold 300 (element 2"},
    {"k.fold x=half.npy -DT=i32", 1, "cannot hold 2.5"},
    {"k.fold x=nan.npy -DT=i32", 1, "cannot hold nan"},
    {"k.fold x=minus.npy -DT=u64", 1, "cannot hold -1"},
    {"pairs.fold", 2, "also needs x=FILE.npy"},
    {"pairs.fold x=x.npy", 1, "(g, b) is 3 in 'x' (x.npy), which is not a multiple of 2"},
    {"pairs.fold x=eight.npy g=3", 1, "(g, b) is 4 in 'x' (eight.npy), but 6 with r=2 g=3"},
    {"pairs.fold x=eight.npy m=2", 1, "'m' is 3 by the spec, but 2"},
    {"pairs.fold x=eight.npy:y.npy", 2, "two of the outputs"},
    {"pool.fold w=w.npy n=4", 1, "with c=3 n=4"},
    {"pool.fold w=w.npy n=2 d=3", 1, "'d' is 2 by its window, but 3"},
    {"pool.fold w=w.npy n=2 --device cuda:99", 3, "error: "},
};

START_TEST(a_refusal_names_the_cause_and_keeps_the_output) {
    prepare();
    temp_file("y.npy", "old");
    assert_fails(foldc(format("run %s y=y.npy", refusals[_i].line)), refusals[_i].status,
                 refusals[_i].message);
    ck_assert_str_eq(temp_text("y.npy"), "old");
}
END_TEST

START_TEST(a_missing_compiler_is_status_3) {
    prepare();
    Invocation program = foldc("run pool.fold w=w.npy n=2");
    program.environment = WORDS("CC=/no/cc");
    assert_fails(program, 3, "/no/cc");
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, outputs_without_a_path_are_printed, devices);
    add_table_test(tests, groups_are_inferred_and_an_inout_is_read_and_written, devices);
    tcase_add_test(tests, bf16_is_written_as_f32);
    tcase_add_test(tests, raw_items_are_the_bits_of_bf16);
    tcase_add_test(tests, the_spec_may_be_piped);
    add_table_test(tests, a_refusal_names_the_cause_and_keeps_the_output, refusals);
    tcase_add_test(tests, a_missing_compiler_is_status_3);
}
