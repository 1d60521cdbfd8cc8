// The project as a new user meets it: installed from the tarball or a clone, with the sources gone.
// The example projects must work against it, and so must those of each earlier release.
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
}

// Debian's wheels of setuptools stand in for an index.
#define PIP(...)                                                                                  \
    RUN_IN(".", "env", "CFLAGS=-O0", "venv/bin/pip", __VA_ARGS__, "--no-index", "--no-cache-dir", \
           "--find-links=/usr/share/python-wheels")

// A clone is installed by its URL, in an isolated build. A tarball's is packed as a wheel first.
static void install_package(bool clone) {
    RUN_IN(".", "/usr/bin/python3", "-m", "venv", "--system-site-packages", "venv");
    if (clone) {
        PIP("install", format("git+file://%s#subdirectory=runtime/python", temp_path("origin")));
        return;
    }
    PIP("wheel", "--no-build-isolation", format("%s/runtime/python", PROJECT));
    const char *wheel = RUN_IN(".", "sh", "-c", "printf %s *.whl");
    assert_contains(wheel, format("%s-cp311-abi3-linux_", PROJECT));
    PIP("install", wheel);
}

// As a packager does: into a staging folder, whose contents are then put in place.
static void install(const char *examples) {
    const char *prefix = temp_path("prefix"),
               *destdir = format("DESTDIR=%s", temp_path("it's staged"));
    const char *where = format("PREFIX=%s", prefix);
    RUN_IN(PROJECT, "make", "-j2", "CFLAGS=-O0", "install", where, destdir);
    RUN_IN(".", "cp", "-a", format("it's staged%s", prefix), prefix);
    RUN_IN(PROJECT, "make", "uninstall", where, destdir);
    ck_assert_str_eq(files_under("it's staged"), "");
    RUN_IN(".", "mv", format("%s/%s", PROJECT, examples), "projects");
    RUN_IN(".", "rm", "-rf", PROJECT, "dist", "origin");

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
    RUN_IN("projects/make", "make", "-j2");
    ck_assert_str_eq(RUN_IN("projects/make", "./main"),
                     "f32: 5.0 +- 2.0\nf64: 1000000005.0 +- 2.0\n");
    assert_contains(RUN_IN("projects/make", "make"), "'main' is up to date");
    RUN_IN("projects/make", "make", "-j4", "moments.cu", "moments.hip", "moments.cuda.c",
           "moments.hip.c");
    RUN_IN("projects/make", "make", "moments.cuda.o",
           format("CPPFLAGS=-I%s", temp_path("prefix/include")));
    assert_contains(RUN_IN("projects/make", "nm", "moments.cuda.o"), "T moments_cuda_load");
}

static void try_cmake(void) {
    // Its two kernels would not compile as one file.
    RUN_IN("projects/cmake", "cmake", "-B", "build", "-DCMAKE_UNITY_BUILD=ON");
    RUN_IN("projects/cmake", "cmake", "--build", "build");
    ck_assert_str_eq(RUN_IN("projects/cmake", "build/peaks"), "by twos: 8 2 5\nby threes: 8 5\n");
    ck_assert_ptr_null(strstr(RUN_IN("projects/cmake", "cmake", "--build", "build"), "Generating"));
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
    RUN_IN("projects/jit", "make");
    assert_contains(RUN_IN("projects/jit", "./classify", "3", "4"),
                    "is 0.2500 and the last's 0.4754\n");
}

// Only the compiler is along PATH, so the package must hold all else.
static void try_package(void) {
    const char *spec = "reduce k { in x: f32[n]; out y: f32[]; y = sum(x over n); }";
    const char *script =
        format("import foldc, numpy; print(foldc.load('%s')(numpy.ones(5, 'f')))", spec);
    ck_assert_str_eq(RUN_IN(".", "env", "PATH=/usr/bin", "venv/bin/python", "-c", script), "5.0\n");
    assert_contains(RUN_IN(".", "venv/bin/foldc", "--version"), FOLDC_VERSION_STRING);
    assert_contains(files_under("venv"), "/foldc/py.typed\n");
    assert_contains(files_under("venv"), "/foldc/_core.pyi\n");
}

// That of 0.1.0 opens libfoldc through ctypes.
static void try_python(void) {
    const char *path = format("LD_LIBRARY_PATH=%s", temp_path("prefix/lib"));
    ck_assert_str_eq(
        RUN_IN("projects/python", "env", path, temp_path("venv/bin/python"), "normalise.py"),
        "agrees with NumPy\n");
}

// A flat picture stays flat, and its PNG can be read back.
static void try_picture(void) {
    temp_file("projects/picture/grey.ppm", "P6 2 2 255\nxxxxxxxxxxxx");
    RUN_IN("projects/picture", "make");
    RUN_IN("projects/picture", "./picture", "grey.ppm", "sharp.png");
    RUN_IN("projects/picture", "./picture", "sharp.png", "blurred.png", "-1");
    RUN_IN("projects/picture", "./picture", "grey.ppm", "same.png", "0");
    RUN_IN("projects/picture", "cmp", "same.png", "blurred.png");
}

// That of 0.1.0 has no `depth`, which is then null.
static const char *heat(const char *ranks, const char *depth) {
    return RUN_IN("projects/mpi", "mpiexec.mpich", "-launcher", "fork", "-iface", "lo", "-n", ranks,
                  "./heat", format("field%s", ranks), depth);
}

static void try_mpi(bool has_depth) {
    SKIP_UNLESS(have_program("mpiexec.mpich"), "MPICH");
    setenv("FOLDC_CACHE_DIR", temp_path("ranks"), 1);
    setenv("UCX_TLS", "self,sm", 1);
    RUN_IN("projects/mpi", "make", "MPICC=mpicc.mpich");
    const char *two = heat("2", has_depth ? "4" : NULL);
    assert_contains(two, "settled after");
    // Single steps in one process give the answer. Neither 4 nor 12 divides the 25 steps between
    // checks, and 20 is cut to the 12 rows that a rank has.
    ck_assert_str_eq(heat("1", has_depth ? "1" : NULL), two);
    RUN_IN("projects/mpi", "cmp", "field1", "field2");
    ck_assert_str_eq(heat("3", has_depth ? "20" : NULL), two);
    RUN_IN("projects/mpi", "cmp", "field1", "field3");
    // Beside the middle of the hot edge it is nearly as hot.
    const char *near = RUN_IN("projects/mpi", "od", "-An", "-tfD", "-j200", "-N8", "field2");
    ck_assert_double_eq_tol(strtod(near, NULL), 95, 2);
    ck_assert_str_eq(RUN_OK("find", temp_path("ranks"), "-type", "f", "-printf", "."), "..");
}

static const char *complete(const char *words) {
    const char *script = format(". \"$0\"; COMP_WORDS=(%s); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); "
                                "_foldc foldc; echo ${COMPREPLY[*]}",
                                words);
    temp_file("specs/softmax.fold", "");
    return RUN_IN("specs", "bash", "-c", script,
                  temp_path("prefix/share/bash-completion/completions/foldc.bash"));
}

static void try_completion(void) {
    ck_assert_str_eq(complete("foldc tu"), "tune\n");
    ck_assert_str_eq(complete("foldc run --dev"), "--device\n");
    ck_assert_str_eq(complete("foldc plan soft"), "softmax.fold\n");
    ck_assert_str_eq(complete("foldc --arch avx"), "avx2 avx512\n");
    ck_assert_str_eq(complete("foldc --arch a"), "avx2 avx512\n");
}

static void try_projects(bool is_clone, const char *projects, bool is_current) {
    SKIP_UNLESS(have_program("git") && have_program("cmake"), "git or cmake");
    SKIP_UNLESS(RUN("/usr/bin/python3", "-c", "import ensurepip, numpy, wheel").status == 0,
                "Debian's pip and NumPy");
    setenv("LC_ALL", "C", 1);
    fetch_sources(is_clone);
    install_package(is_clone);
    install(projects);
    try_package();
    try_make();
    try_cmake();
    try_jit();
    try_python();
    try_picture();
    try_mpi(is_current);
    if (!is_current) return;
    try_dependencies();
    try_completion();
}

START_TEST(the_examples_work_against_an_installed_clone) {
    try_projects(true, "examples/projects", true);
}

START_TEST(those_of_0_1_0_work_against_an_installed_tarball) {
    try_projects(false, "tests/released/0.1.0/projects", false);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_examples_work_against_an_installed_clone);
    tcase_add_test(tests, those_of_0_1_0_work_against_an_installed_tarball);
}
