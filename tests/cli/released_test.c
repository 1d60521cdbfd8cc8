// tests/released/ has each release's examples as they were, and the declarations that it wrote for
// them. They never change. tests/runtime/install_slow_test.c builds the projects among them.
#include "cli/cli.h"

START_TEST(the_specs_of_0_1_0_keep_their_functions) {
    const char *headers =
        RUN_OK("sh", "-ec",
               "for spec in tests/released/0.1.0/specs/*.fold; do"
               "  \"$FOLDC\" $spec --arch scalar -o /dev/null --header -; done | tr -s ' \\n' ' '");
    char *lines = (char *)read_file("tests/released/0.1.0/declarations.txt");
    int count = 0;
    for (const char *line; *(line = strsep(&lines, "\n")); count++) assert_contains(headers, line);
    ck_assert_int_gt(count, 100);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_specs_of_0_1_0_keep_their_functions);
}
