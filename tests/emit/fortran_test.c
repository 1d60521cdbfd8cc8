// `--header k.f90`: the modules are compiled with gfortran, and called from Fortran programs.
#include "cli/cli.h"
#include "emit/cases.h"

#include <stdlib.h>

#define GFORTRAN "gfortran -std=f2008 -Wall -Wextra -pedantic -Werror"
#define SKIP_UNLESS_GFORTRAN() SKIP_UNLESS(have_program("gfortran"), "gfortran")

// Runs a script in the test's folder. Nothing in it may warn.
static const char *shell(const char *script) {
    Outcome outcome = run_program(IN_FOLDER("sh", "-ec", script));
    ck_assert_msg(outcome.status == 0 && !*outcome.err, "%.3000s", outcome.err);
    return outcome.out;
}

// Of k.fold, with the source k.c.
static const char *module_of(const char *spec, const char *file) {
    temp_file("k.fold", spec);
    run_ok(IN_FOLDER(FOLDC, "k.fold", "--arch=scalar", "-o", "k.c", "--header", file));
    return temp_text(file);
}

START_TEST(kernels_agree_with_fortrans_loops) {
    SKIP_UNLESS_GFORTRAN();
    RUN_OK("cp", "tests/emit/fortran_calls.f90", temp_folder());
    module_of(read_file("tests/emit/fortran_calls.fold"), "kernels_mod.f90");
    run_ok(foldc("k.fold -k row_stats -D cols=12 --prefix fixed_ --arch scalar -o f.c --header "
                 "fixed.F90"));
    ck_assert_str_eq(shell("cc -c k.c f.c;" GFORTRAN " -O1 kernels_mod.f90 fixed.F90 "
                           "fortran_calls.f90 k.o f.o; ./a.out"),
                     "done\n");
}
END_TEST

START_TEST(the_module_of_every_example_compiles_silently) {
    SKIP_UNLESS_GFORTRAN();
    Strings paths = all_examples();
    EACH (path, paths)
        RUN_OK(FOLDC, *path, "--arch=scalar", "-o/dev/null", "--header",
               temp_path(format("%s.f90", strrchr(*path, '/') + 1)));
    shell("cat *.f90 >all.F90;" GFORTRAN " -c all.F90");
}
END_TEST

// Between them they have every integer operation, in types that wrap at each width.
static const char *const formulas[] = {"a + b",
                                       "a - b",
                                       "a * b",
                                       "a / b",
                                       "a % b",
                                       "-a",
                                       "abs(a)",
                                       "~a",
                                       "a << b",
                                       "a >> b",
                                       "minimum(a, b)",
                                       "maximum(a, b)",
                                       "(a & b) + (a | 5) * (b ^ 3)",
                                       "a / 7 - b % 7",
                                       "a < b ? a : ~b",
                                       "(a <= b && !(a == 1)) || ((a > 2) != (b > 2))",
                                       "(i8)a + (u16)b + (u32)a + (bool)b",
                                       "a ^ (i64)1 << 63"};
static const char *const formula_types[] = {"i64", "u64", "i32", "u32", "i8", "u16"};

static const char sizes_program[] =
    "program compare\n"
    "    use, intrinsic :: iso_c_binding\n"
    "    use k_mod\n"
    "    implicit none\n"
    "    integer(c_int64_t), parameter :: one = 1, values(*) = [integer(c_int64_t) :: 0, 1, -1, 2, "
    "&\n"
    "        3, -7, 33, 200, 40000, -one * 2**30 * 2, one * 2**30 * 4 - 1, (2 * one)**59, &\n"
    "        (2 * one)**59 + 1, (3 * one)**39, huge(one), ibset(0 * one, 63)]\n"
    "    integer(c_int64_t) :: a, b, r(%d)\n"
    "    integer :: i, j, status\n"
    "    do i = 1, size(values)\n"
    "        do j = 1, size(values)\n"
    "            a = values(i)\n"
    "            b = values(j)\n"
    "%s"
    "        end do\n"
    "    end do\n"
    "end program\n";

static const char sizes_main[] =
    "#include \"k.h\"\n"
    "#include <stdio.h>\n"
    "int main(void) {\n"
    "    const int64_t values[] = {0, 1, -1, 2, 3, -7, 33, 200, 40000, INT32_MIN, UINT32_MAX,\n"
    "        1ll << 59, (1ll << 59) + 1, 4052555153018976267, INT64_MAX, INT64_MIN};\n"
    "    for (int i = 0; i < 16 * 16; i++) {\n"
    "        int64_t a = values[i / 16], b = values[i %% 16], r[%d];\n"
    "%s"
    "    }\n"
    "}\n";

typedef struct {
    Text spec, c, fortran;
} Comparison;

// Both languages print the status and then the results, unless the call is refused.
static void add_call(Comparison *both, const char *name, const char *c, const char *fortran,
                     int results) {
    text_addf(&both->c, "{ int status = %s_sizes(%s", name, c);
    text_addf(&both->fortran, "status = %s_sizes(%s", name, fortran);
    for (int i = 0; i < results; i++) {
        text_addf(&both->c, ", r + %d", i);
        text_addf(&both->fortran, ", &\nr(%d)", i + 1);
    }
    text_addf(&both->c,
              "); printf(\"%s %%d\", status);\n"
              "for (int k = 0; !status && k < %d; k++) printf(\" %%lld\", (long long)r[k]);\n"
              "puts(\"\"); }\n",
              name, results);
    text_addf(&both->fortran,
              ")\nprint '(a, *(1x, i0))', '%s', status, r(:merge(%d, 0, status == 0))\n", name,
              results);
}

// A size has only 59 bits, so the lowest five of each value are mixed into the others.
static void add_formulas(Comparison *both, const char *type) {
    text_addf(&both->spec, "reduce of_%s { param a: %s; param b: %s;\n", type, type, type);
    for (int i = 0; i < COUNT_OF(formulas); i++) {
        const char *value = format("(u64)(%s)", formulas[i]);
        text_addf(&both->spec, "in x%d: u8[n%d = (%s >> 5) ^ (%s & 31)];\n", i, i, value, value);
    }
    text_add(&both->spec, "out y: u8[]; y = 0; }\n");
    int bits = (int)strtol(type + 1, NULL, 10);
    const char *narrow = "int(shifta(shiftl(%1$s, 64 - %2$d), 64 - %2$d), c_int%2$d_t)";
    add_call(both, format("of_%s", type), "a, b",
             format("%s, &\n%s", format(narrow, "a", bits), format(narrow, "b", bits)),
             COUNT_OF(formulas));
}

START_TEST(sizes_are_those_of_the_c_header) {
    SKIP_UNLESS_GFORTRAN();
    Comparison both = {{.arena = test_arena}, {.arena = test_arena}, {.arena = test_arena}};
    for (int i = 0; i < COUNT_OF(formula_types); i++) add_formulas(&both, formula_types[i]);
    text_add(&both.spec,
             "pool ceiled { in x: f32[n]; out y: f32[o]; param k: i64;\n"
             "    window n -> o: size=k, stride=k - 1, dilation=2, pad=1, ceil; y = max(x); }\n"
             "pool same { in x: f32[n]; out y: f32[o]; param k: i64;\n"
             "    window n -> o: size=3, stride=k, pad=same_lower; y = max(x); }\n"
             "program calls { in x: f32[n]; out y: f32[o = n / 2]; param k: i64; param on: bool;\n"
             "    y = same(x, k + on); }\n");
    add_call(&both, "ceiled", "a, b", "a, b", 1);
    add_call(&both, "same", "a, b", "a, b", 1);
    add_call(&both, "calls", "a, a > 0, b", "a, logical(a > 0, c_bool), b", 1);
    temp_file("k.fold", both.spec.bytes);
    run_ok(foldc("k.fold --arch scalar -o /dev/null --header k.h --header k.f90"));
    temp_file("main.c", format(sizes_main, COUNT_OF(formulas), both.c.bytes));
    temp_file("main.f90", format(sizes_program, COUNT_OF(formulas), both.fortran.bytes));
    shell("cc -w main.c -o c; ./c >c.txt;" GFORTRAN " -ftrapv -fcheck=all k.f90 main.f90;"
          "./a.out >fortran.txt; diff c.txt fortran.txt >&2");
    for (const char *const *line = WORDS("\nof_u64 0 ", "\nceiled 0 ", "\nceiled 1\n",
                                         "\nceiled 2\n", "\ncalls 0 ", "\ncalls 1\n");
         *line; line++)
        assert_contains(temp_text("c.txt"), *line);
}
END_TEST

// gfortran writes the C prototypes that the interfaces stand for, and cc holds them to the header.
START_TEST(every_function_of_the_c_header_has_its_interface) {
    SKIP_UNLESS_GFORTRAN();
    temp_file("k.fold", "reduce k { in x: f64[r, c] strided; param p: f32; out y: i32[r];"
                        "  param q: i16; y = (i32)(median(x over c) * p) + q; }");
    run_ok(foldc("k.fold --arch scalar -o k.c --header k.h --header k.f90"));
    const char *declared =
        shell("gfortran -fsyntax-only -fc-prototypes k.f90 >f.h; grep -o ' k[a-z_]* (' f.h | sort");
    ck_assert_str_eq(declared,
                     shell("grep -v static k.h | grep -o ' k[a-z_]*(' | sed 's/(/ (/' | sort"));
    // An address on a device has no type, and Fortran's size_t has a sign.
    shell("sed -E '/_(cuda|hip)\\(/s/(const double|int32_t) \\*/void */g; s/^size_t/long/' k.h |"
          "cat - f.h | cc -fsyntax-only -xc -");
    assert_contains(declared, " k_cpu_workspace (\n");
}
END_TEST

START_TEST(arrays_have_their_dims_reversed) {
    const char *module =
        module_of("stencil k { in u: f32[ny, nx]; in t: u16[c=3, (g, b=4)]; inout p: bool[ny, nx];"
                  "  out v: f64[ny, nx]; out w: f32[ny, nx]; out all: i64[ny, xu = nx + 1];"
                  "  out odd: i8[ny, m = nx / ny, g]; over ny, nx; boundary interior;"
                  "  p = !p; v = u[0, 1]; w = 1; all = 2; odd = 3; }",
                  "k.f90");
    for (const char *const *line = WORDS(
             "real(c_float), intent(in) :: u(nx, ny) ! f32[ny, nx]\n",
             "integer(c_int16_t), intent(in) :: t(g * 4, 3)",
             "(c_bool), intent(inout) :: p(nx, ny)", "real(c_double), intent(inout) :: v(nx, ny)",
             "intent(out) :: all(nx + 1, ny)", "intent(out) :: odd(g, *) ! i8[ny, m, g]\n");
         *line; line++)
        assert_contains(module, *line);
}
END_TEST

// Its only int64 is in the check of a narrow param.
START_TEST(a_kernel_of_fixed_sizes_imports_its_kinds) {
    SKIP_UNLESS_GFORTRAN();
    module_of("stencil bessel_j0 { in x: f32[n=10]; out y: f32[n]; param s: i32;"
              "  window n: size=s; boundary clamp; y = max(x); }",
              "k.f90");
    shell(GFORTRAN " -fsyntax-only k.f90");
}
END_TEST

START_TEST(awkward_names_are_adjusted) {
    SKIP_UNLESS_GFORTRAN();
    const char *long_name = repeated("n", "ame", 60, "");
    Text spec = {.arena = test_arena};
    Cases cases = awkward_names();
    EACH (each, cases) text_addf(&spec, "%s\n", each->spec);
    for (const char *const *name =
             WORDS("blur", "Blur", "BLUR_sizes", "merge", "sum", "real", "end", "c_int", "k_mod",
                   "k_ok", long_name, format("%s2", long_name));
         *name; name++)
        text_addf(&spec,
                  "pool %1$s { in x: f32[N, n]; in X: f32[%2$sa, %2$sb]; out %1$s: f32[N, o];\n"
                  "  param c_float: f32; param present: i32; param _max: u8; param MAX: i64;\n"
                  "  param K_ESIZE: i32; param K_MOD: bool; param Fc_add: i32; param import: i8;\n"
                  "  window n -> o: size=present + MAX, pad=1; %1$s = max(x); }\n",
                  *name, long_name);
    const char *module = module_of(spec.bytes, "k.F90");
    assert_contains(module, "\nmodule k_2_mod\n");
    assert_contains(module, "function Blur_2(x, X_2, Blur, c_float_2, present_2, x_max, MAX_2,");
    // The symbols are whole, though their names were cut and their lines broken.
    temp_file("main.f90", format("use k_2_mod\nuse iso_c_binding\ntype(c_funptr), volatile :: p\n"
                                 "p = c_funloc(Blur_2)\np = c_funloc(%.61s_2)\nend\n",
                                 long_name));
    shell(GFORTRAN " -c k.F90 main.f90; ! grep '.\\{133\\}' k.F90 >&2");
    ck_assert_str_eq(shell("nm -uj main.o | grep -v gfortran | grep -v GLOBAL"),
                     format("Blur\n%s2\n", long_name));
}
END_TEST

static const char *const module_names[][2] = {{"heat.f90", "heat_mod"},
                                              {"sub/heat_mod.F90", "heat_mod"},
                                              {"total.f03", "total_mod"},
                                              {"3-d.v2.f90", "x3_d_v2_mod"}};

START_TEST(a_module_is_named_after_its_file) {
    temp_file("sub/empty", "");
    assert_contains(module_of(SUM_SPEC, module_names[_i][0]),
                    format("\nmodule %s\n", module_names[_i][1]));
    ck_assert(!file_exists(temp_path("k.h")));
}
END_TEST

START_TEST(a_module_is_a_header_like_any_other) {
    temp_file("k.fold", read_file(example("maxpool")));
    run_ok(foldc("k.fold --arch generic -o plain.c"));
    run_ok(foldc("k.fold --arch generic -o k.c --header old.h --header k.f90 --header k.h"));
    const char *module = temp_text("k.f90");
    ck_assert(text_equal(temp_text("k.c"), temp_text("plain.c")));
    ck_assert(text_equal(temp_text("k.h"), temp_text("plain.h")));
    run_ok(foldc("k.fold -o k.cu --header k.f90"));
    ck_assert(text_equal(temp_text("k.f90"), module));
    run_ok(foldc("k.fold --arch scalar -o k.c --header old.f90 --header none"));
    ck_assert(!file_exists(temp_path("old.h")) && !file_exists(temp_path("old.f90")));

    temp_file("mine.f90", "module mine\nend module\n");
    assert_fails(foldc("k.fold --arch scalar -o new.c --header mine.f90"), 1,
                 "'mine.f90' is left alone, as foldc did not write it");
    ck_assert_str_eq(temp_text("mine.f90"), "module mine\nend module\n");
    ck_assert(!file_exists(temp_path("new.c")));
    assert_fails(foldc("k.fold -o k.f90"), 2, "name a .c file, and add --header k.f90");
    assert_fails(foldc("k.fold -o k.c --header k.f"), 2, "fixed-form");
}
END_TEST

START_TEST(the_solver_converges) {
    SKIP_UNLESS_GFORTRAN();
    RUN_OK("cp", "examples/projects/fortran/Makefile", "examples/projects/fortran/poisson.fold",
           "examples/projects/fortran/solve.f90", temp_folder());
    run_ok(IN_FOLDER("make", "FOLDCFLAGS=--arch=scalar", "CFLAGS=-O0", ("FC=" GFORTRAN)));
    const char *printed = shell("OMP_NUM_THREADS=1 ./solve");
    assert_contains(printed, "largest error: ");
    ck_assert_double_lt(strtod(strrchr(printed, ' '), NULL), 1e-9);
    run_ok(IN_FOLDER("make", "-q"));
}
END_TEST

START_TEST(the_manuals_program_runs) {
    SKIP_UNLESS_GFORTRAN();
    RUN_OK("cp", example("softmax"), temp_folder());
    temp_file("main.f90", RUN_OK("sed", "-n", "/^program main/,/^end/p", "man/foldc.1"));
    const char *commands = RUN_OK("sed", "-n", "/^foldc .*f90$/,/^gfortran/p", "man/foldc.1");
    // With one arch, as the default four take seconds to compile.
    shell(format("foldc() { \"$FOLDC\" --arch scalar \"$@\"; }\n%s", commands));
    ck_assert_str_eq(shell("./a.out"), " 0.25 0.25 0.25 0.25\n");
}
END_TEST

// Writes the file as `make install` would, and a project that prints the sums of two rows.
static void write_project(const char *installed) {
    temp_file(installed, RUN_OK("sed", ("s|@BINDIR@|" BUILD_FOLDER "|"),
                                format("runtime/install/%s.in", installed)));
    temp_file("k.fold", SUM_SPEC);
    temp_file("main.f90", "use k_mod\nreal :: y(2)\n"
                          "if (total([1., 2., 3., 4., 5., 6.], y, 2_8, 3_8) /= k_OK) error stop\n"
                          "print '(i0)', nint(y)\nend\n");
}

START_TEST(make_has_a_rule_for_modules) {
    SKIP_UNLESS_GFORTRAN();
    write_project("foldc.mk");
    temp_file("Makefile", "include foldc.mk\nFOLDC_C_FLAGS = --arch scalar\n"
                          "main: k_mod.f90 main.f90 k.o\n\tgfortran $^ -o $@\n");
    run_ok(IN_FOLDER("make"));
    ck_assert_str_eq(shell("./main"), "6\n15\n");
    ck_assert_str_eq(temp_text("k_mod.f90.d"), "k_mod.f90: k.fold\n");
    run_ok(IN_FOLDER("make", "-q"));
}
END_TEST

START_TEST(cmake_adds_a_module) {
    SKIP_UNLESS(have_program("gfortran") && have_program("cmake"), "gfortran and CMake");
    write_project("foldc-config.cmake");
    temp_file("CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(sums C Fortran)\n"
                                "include(foldc-config.cmake)\nadd_executable(main main.f90)\n"
                                "foldc_add_kernel(main k.fold FORTRAN ARCH scalar)\n");
    run_ok(IN_FOLDER("sh", "-c", "cmake -B build && cmake --build build"));
    ck_assert_str_eq(shell("build/main"), "6\n15\n");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, kernels_agree_with_fortrans_loops);
    tcase_add_test(tests, the_module_of_every_example_compiles_silently);
    tcase_add_test(tests, sizes_are_those_of_the_c_header);
    tcase_add_test(tests, every_function_of_the_c_header_has_its_interface);
    tcase_add_test(tests, arrays_have_their_dims_reversed);
    tcase_add_test(tests, a_kernel_of_fixed_sizes_imports_its_kinds);
    tcase_add_test(tests, awkward_names_are_adjusted);
    add_table_test(tests, a_module_is_named_after_its_file, module_names);
    tcase_add_test(tests, a_module_is_a_header_like_any_other);
    tcase_add_test(tests, the_solver_converges);
    tcase_add_test(tests, the_manuals_program_runs);
    tcase_add_test(tests, make_has_a_rule_for_modules);
    tcase_add_test(tests, cmake_adds_a_module);
}
