// examples/projects/picture, built as its user would. stb_image also reads PPM, which is easy to
// write here.
#include "cli/cli.h"

enum { SIDE = 9, MIDDLE = SIDE / 2 };

static const char printer[] =
    "#include <stb_image.h>\n"
    "int main(void) {\n"
    "    int w, h, c;\n"
    "    unsigned char *pixels = stbi_load(\"out.png\", &w, &h, &c, 0);\n"
    "    for (int i = 0; pixels && i < w * h * c; i++) printf(\"%d \", pixels[i]);\n"
    "}\n";

START_TEST(a_green_dot_blurs_into_the_binomial_weights) {
    SKIP_UNLESS(RUN("pkg-config", "stb").status == 0, "stb_image");
    unsigned char pixels[SIDE][SIDE][3] = {[MIDDLE][MIDDLE][1] = 255};
    Text picture = {.arena = test_arena}, wanted = {.arena = test_arena};
    text_addf(&picture, "P6\n%d %d\n255\n", SIDE, SIDE);
    text_append(&picture, (const char *)pixels, sizeof pixels);
    temp_bytes("in.ppm", picture.bytes, picture.length);
    temp_file("print.c", printer);
    RUN_OK("cp", "examples/projects/picture/Makefile", "examples/projects/picture/main.c",
           "examples/projects/picture/sharpen.fold", temp_folder());
    run_ok(IN_FOLDER("make", "CFLAGS=-O1 -Wall -Wextra -Werror"));
    run_ok(IN_FOLDER("sh", "-c", "cc print.c $(pkg-config --cflags --libs stb)"));

    // By way of a PNG that is left as it was.
    run_ok(IN_FOLDER("./picture", "in.ppm", "in.png", "0"));
    run_ok(IN_FOLDER("./picture", "in.png", "out.png", "-1"));
    const int weights[SIDE] = {0, 0, 1, 4, 6, 4, 1, 0, 0};
    for (int i = 0; i < SIDE * SIDE; i++)
        text_addf(&wanted, "0 %d 0 ", weights[i / SIDE] * weights[i % SIDE]);
    ck_assert_str_eq(run_ok(IN_FOLDER("./a.out")), wanted.bytes);
    assert_fails(IN_FOLDER("./picture", "main.c", "out.png"), 1, "picture: main.c: ");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_green_dot_blurs_into_the_binomial_weights);
}
