// The project as a new user meets it: installed from the tarball or a clone, with the sources gone.
#include "support/support.h"

#include <stdlib.h>

#define PROJECT ("foldc-" FOLDC_VERSION_STRING)
#define RUN_IN(where, ...) \
    run_ok((Invocation){.argv = WORDS(__VA_ARGS__), .folder = temp_path(where)})

static const char *files_under(const char *folder) {
    return RUN_OK("find", temp_path(folder), "!", "-type", "d");
}

// The clone is of the working tree as the tarball has it, so that it needs no .git here.
static void fetch_sources(bool clone) {
    RUN_OK("make", "dist", format("BUILD=%s", temp_path("dist")));
    RUN_IN(".", "tar", "-xzf", format("dist/%s.tar.gz", PROJECT));
    if (!clone) return;
    RUN_IN(".", "mv", PROJECT, "origin");
    RUN_IN("origin", "git", "init");
    RUN_IN("origin", "git", "add", ".");
    RUN_IN("origin", "git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit",
           "-m", "All");
    RUN_IN(".", "git", "clone", format("file://%s", temp_path("origin")), PROJECT);
    RUN_IN(".", "rm", "-rf", "origin");
}

// As a packager does: into a staging folder, whose contents are then put in place.
static void install(void) {
    const char *prefix = temp_path("prefix"),
               *destdir = format("DESTDIR=%s", temp_path("it's staged"));
    const char *where = format("PREFIX=%s", prefix);
    RUN_IN(PROJECT, "make", "-j2", "CFLAGS=-O0", "install", where, destdir);
    RUN_IN(".", "cp", "-a", format("it's staged%s", prefix), prefix);
    RUN_IN(PROJECT, "make", "uninstall", where, destdir);
    ck_assert_str_eq(files_under("it's staged"), "");
    RUN_IN(".", "mv", format("%s/examples", PROJECT), ".");
    RUN_IN(".", "rm", "-rf", PROJECT, "dist");

    unsetenv("FOLDC");
    setenv("FOLDC_CACHE_DIR", temp_path("cache"), 1);
    setenv("PATH", format("%s/bin:%s", prefix, getenv("PATH")), 1);
    setenv("PKG_CONFIG_PATH", format("%s/lib/pkgconfig", prefix), 1);
    const char *files = files_under("prefix");
    for (const char *const *file = WORDS("/include/foldc/block.h", "/man1/foldc.1",
                                         "/man3/libfoldc.3", "/man5/fold.5", "/lib/libfoldc.a");
         *file; file++)
        assert_contains(files, *file);
    ck_assert_str_eq(RUN_OK("pkg-config", "--modversion", "foldc"), FOLDC_VERSION_STRING "\n");
}

static void try_make(void) {
    RUN_IN("examples/projects/make", "make", "-j2");
    ck_assert_str_eq(RUN_IN("examples/projects/make", "./main"),
                     "f32: 5.0 +- 2.0\nf64: 1000000005.0 +- 2.0\n");
    assert_contains(RUN_IN("examples/projects/make", "make"), "'main' is up to date");
    RUN_IN("examples/projects/make", "make", "-j4", "moments.cu", "moments.hip", "moments.cuda.c",
           "moments.hip.c");
    RUN_IN("examples/projects/make", "make", "moments.cuda.o",
           format("CPPFLAGS=-I%s", temp_path("prefix/include")));
    assert_contains(RUN_IN("examples/projects/make", "nm", "moments.cuda.o"),
                    "T moments_cuda_load");
}

static void try_cmake(void) {
    // Its two kernels would not compile as one file.
    RUN_IN("examples/projects/cmake", "cmake", "-B", "build", "-DCMAKE_UNITY_BUILD=ON");
    RUN_IN("examples/projects/cmake", "cmake", "--build", "build");
    ck_assert_str_eq(RUN_IN("examples/projects/cmake", "build/peaks"),
                     "by twos: 8 2 5\nby threes: 8 5\n");
    ck_assert_ptr_null(
        strstr(RUN_IN("examples/projects/cmake", "cmake", "--build", "build"), "Generating"));
}

// Both build systems regenerate when an included header changes, and CMake links a JIT file.
static void try_dependencies(void) {
    temp_file("own/k.fold", "c {\n#include \"my gain.h\"\n}\n"
                            "reduce k { in x: i32[n]; out y: i32[n]; y = gain(x); }\n");
    temp_file("own/main.c", "#include \"k.h\"\n"
                            "int main(void) { int x = 1, y = 0; k(&x, &y, 1); return y; }\n");
    temp_file("own/load.c", "#include \"k.h\"\nint load(void) { return k_cuda_load(); }\n");
    temp_file("own/Makefile", "include $(shell pkg-config --variable=makefile foldc)\n"
                              "FOLDCFLAGS = -I include\nmain: main.o k.o\nmain.o: k.h\n");
    temp_file("own/CMakeLists.txt",
              "cmake_minimum_required(VERSION 3.20)\nproject(own C)\nfind_package(foldc REQUIRED)\n"
              "add_library(kernels STATIC)\n"
              "foldc_add_kernel(kernels k.fold INCLUDE include ARCH generic)\n"
              "foldc_add_kernel(kernels k.fold INCLUDE include TARGET cuda JIT)\n"
              "add_executable(main main.c load.c)\ntarget_link_libraries(main kernels)\n");
    RUN_IN("own", "cmake", "-B", "build");
    for (int gain = 2; gain <= 3; gain++) {
        temp_file("own/include/my gain.h", format("int gain(int x) { return x * %d; }\n", gain));
        RUN_IN("own", "make");
        RUN_IN("own", "cmake", "--build", "build");
        ck_assert_int_eq(RUN(temp_path("own/main")).status, gain);
        ck_assert_int_eq(RUN(temp_path("own/build/main")).status, gain);
    }
    temp_file("own/CMakeLists.txt", format("%sfoldc_add_kernel(main k.fold TARGET cuda)\n",
                                           read_file(temp_path("own/CMakeLists.txt"))));
    assert_contains(RUN("cmake", temp_path("own/build")).err, "add CUDA to the languages");
}

// With four classes and logits of (2, 0, 0, 0) / 2, the confidence is e / (e + 3).
static void try_jit(void) {
    RUN_IN("examples/projects/jit", "make");
    assert_contains(RUN_IN("examples/projects/jit", "./classify", "3", "4"),
                    "is 0.2500 and the last's 0.4754\n");
}

// Debian's NumPy serves the system's Python, which need not be the first along PATH.
static void try_python(void) {
    const char *python =
        RUN("python3", "-c", "import numpy").status ? "/usr/bin/python3" : "python3";
    SKIP_UNLESS(RUN(python, "-c", "import numpy").status == 0, "NumPy");
    const char *path = format("LD_LIBRARY_PATH=%s", temp_path("prefix/lib"));
    ck_assert_str_eq(RUN_IN("examples/projects/python", "env", path, python, "normalise.py"),
                     "agrees with NumPy\n");
}

static const char *heat(const char *ranks, const char *depth) {
    return RUN_IN("examples/projects/mpi", "mpiexec.mpich", "-launcher", "fork", "-iface", "lo",
                  "-n", ranks, "./heat", format("field%s", ranks), depth);
}

static void try_mpi(void) {
    SKIP_UNLESS(have_program("mpiexec.mpich"), "MPICH");
    setenv("FOLDC_CACHE_DIR", temp_path("ranks"), 1);
    setenv("UCX_TLS", "self,sm", 1);
    RUN_IN("examples/projects/mpi", "make", "MPICC=mpicc.mpich");
    const char *two = heat("2", "4");
    assert_contains(two, "settled after");
    // Single steps in one process give the answer. Neither 4 nor 12 divides the 25 steps between
    // checks, and 20 is cut to the 12 rows that a rank has.
    ck_assert_str_eq(heat("1", "1"), two);
    RUN_IN("examples/projects/mpi", "cmp", "field1", "field2");
    ck_assert_str_eq(heat("3", "20"), two);
    RUN_IN("examples/projects/mpi", "cmp", "field1", "field3");
    // Beside the middle of the hot edge it is nearly as hot.
    const char *near =
        RUN_IN("examples/projects/mpi", "od", "-An", "-tfD", "-j200", "-N8", "field2");
    ck_assert_double_eq_tol(strtod(near, NULL), 95, 2);
    ck_assert_str_eq(RUN_OK("find", temp_path("ranks"), "-type", "f", "-printf", "."), "..");
}

static const char *complete(const char *words) {
    const char *script = format(". \"$0\"; COMP_WORDS=(%s); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); "
                                "_foldc foldc; echo ${COMPREPLY[*]}",
                                words);
    return RUN_IN("examples/learning", "bash", "-c", script,
                  temp_path("prefix/share/bash-completion/completions/foldc.bash"));
}

static void try_completion(void) {
    ck_assert_str_eq(complete("foldc tu"), "tune\n");
    ck_assert_str_eq(complete("foldc run --dev"), "--device\n");
    ck_assert_str_eq(complete("foldc plan soft"), "softmax.fold\n");
    ck_assert_str_eq(complete("foldc --arch avx"), "avx2 avx512\n");
    ck_assert_str_eq(complete("foldc --arch a"), "avx2 avx512\n");
}

START_TEST(the_examples_work_against_an_installed_copy) {
    SKIP_UNLESS(have_program("git") && have_program("cmake"), "git or cmake");
    setenv("LC_ALL", "C", 1);
    fetch_sources(_i);
    install();
    try_make();
    try_cmake();
    try_dependencies();
    try_jit();
    try_python();
    try_mpi();
    try_completion();
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_examples_work_against_an_installed_copy, 0, 2);
}
