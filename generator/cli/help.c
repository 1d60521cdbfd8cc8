#include "cli/help.h"

#include "cli/print.h"

static const struct {
    unsigned group;
    const char *form, *meaning;
} lines[] = {
    {TAKES_BINDINGS, "NAME=VALUE", "a tensor's .npy file, a param's value or a dim's size"},
    {TAKES_OUTPUT, "-o FILE", "the source: .c, .cu or .hip; - prints it"},
    {TAKES_BUILD, "--header FILE|none", "the header; by default OUT with the suffix .h"},
    {TAKES_BUILD, "--header FILE.f90", "a Fortran module in its place; give both options for both"},
    {TAKES_SPEC, "--target c|cuda|hip", "the target"},
    {TAKES_DEVICE, "--device D", "cpu (the default), cuda[:N], hip[:N], sim:ARCH or ref"},
    {TAKES_SPEC, "--arch LIST", "scalar, generic, avx2, avx512, neon, native; sm_90, gfx942, ..."},
    {TAKES_BUILD, "--jit", "plain C that compiles its GPU kernel on first use"},
    {TAKES_SPEC, "-k KERNEL", "one kernel of the file"},
    {TAKES_SPEC, "-D NAME=VALUE", "replace a const or a type, or fix a dim or a param"},
    {TAKES_SPEC, "-S KEY=VALUE", "fix a part of the plan, such as tier=split"},
    {TAKES_SPEC, "-I DIR", "look for included headers here too"},
    {TAKES_BUILD, "--name NAME, --prefix P", "rename the function"},
    {TAKES_BUILD, "-MD, -MF FILE, -MT TARGET, -MP", "write a depfile, as cc does"},
    {TAKES_BUILD, "-MN", "quote its names for Ninja or CMake, not make"},
    {TAKES_JSON, "--json", "print JSON"},
    {TAKES_DUMP, "--dump", "also print the stage graph after each pass"},
    {TAKES_BUDGET, "--budget SECONDS", "how long to search; 60 by default"},
    {TAKES_CLEAR, "--clear", "remove every entry"},
    {0, "-h, --help, --version", "print this, or the release"},
};

static const char *invocation(Arena *arena, const Command *command, const char *rest) {
    return text_format(arena, "  foldc%s%s%s%s", *command->name ? " " : "", command->name,
                       *rest ? " " : "", rest);
}

void help_print(Arena *arena, const Command *commands, int count) {
    Table usage = {.arena = arena}, options = {.arena = arena};
    for (const Command *command = commands; command < commands + count; command++)
        if (command->summary)
            TABLE_ROW(&usage, invocation(arena, command, command->operands), command->summary);
    for (int i = 0; i < COUNT_OF(lines); i++)
        if (!(lines[i].group & ~commands->takes))
            TABLE_ROW(&options, text_format(arena, "  %s", lines[i].form), lines[i].meaning);
    puts("Usage:");
    table_print(&usage);
    puts("\nOptions:");
    table_print(&options);
    if (commands->example)
        printf("\nExample:\n%s\n", invocation(arena, commands, commands->example));
    printf("\n%sThe manual is foldc(1), and the language is in fold(5).\n",
           count > 1 ? "Each command has a --help of its own.\n" : "");
}
