// foldc: picks the command, parses its options, runs it and turns its errors into a status.
#include "cli/commands.h"
#include "cli/help.h"
#include "cli/print.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

enum { TAKES_CALL = TAKES_SPEC | TAKES_DEVICE | TAKES_BINDINGS };

static const Command commands[] = {
    {"", command_generate, TAKES_SPEC | TAKES_OUTPUT | TAKES_BUILD, "SPEC -o OUT",
     "write OUT and its header", "softmax.fold -D cols=768 -o softmax.c"},
    {"plan", command_plan, TAKES_SPEC | TAKES_JSON | TAKES_DUMP, "SPEC",
     "show what was resolved, and why", "softmax.fold --arch sm_90"},
    {"run", command_run, TAKES_CALL, "SPEC NAME=VALUE...", "run a kernel on .npy files",
     "softmax.fold x=logits.npy y=p.npy"},
    {"check", command_check, TAKES_CALL, "SPEC [NAME=VALUE...]",
     "compare every variant with the reference", "softmax.fold --device sim:sm_90"},
    {"bench", command_bench, TAKES_CALL | TAKES_JSON, "SPEC [NAME=VALUE...]",
     "time a kernel beside a plain copy", "softmax.fold rows=4096 cols=1000"},
    {"tune", command_tune, TAKES_CALL | TAKES_BUDGET, "SPEC [NAME=VALUE...]",
     "search the schedules, and print the best", "softmax.fold -D rows=64 -D cols=50257"},
    {"devices", command_devices, 0, "", "list the archs, GPUs and compilers here", ""},
    {"cache", command_cache, TAKES_CLEAR, "", "show the cache's folder and size", "--clear"},
    {"module", command_module, TAKES_SPEC | TAKES_OUTPUT | TAKES_DEVICE | TAKES_REPORT, "SPEC",
     NULL, NULL},
    {"block-header", command_block_header, 0, "", NULL, NULL},
};

static const Command *find_command(const char *name) {
    for (int i = 1; i < COUNT_OF(commands); i++)
        if (text_equal(name, commands[i].name)) return &commands[i];
    return commands;
}

// Whether the first word is no file, and is taken for a misspelt command.
static bool refuse_near_miss(const Options *options, const char *word) {
    Strings names = {0};
    for (int i = 1; i < COUNT_OF(commands); i++)
        if (commands[i].summary) PUSH(options->arena, names, commands[i].name);
    if (*word == '-' || access(word, F_OK) == 0 || !text_nearest(word, names)) return false;
    return !options_refuse(options, "'%s' is not a command%s", word,
                           diag_suggestion(options->arena, word, names));
}

static void dispatch(Options *options, int argc, char **argv) {
    if (argc > 1 && text_equal(argv[1], "help")) { // `help run` is `run -h`
        argv[1] = argv[argc - 1];
        argv[argc - 1] = "-h";
    }
    const char *first = argc > 1 ? argv[1] : "";
    const Command *command = find_command(first);
    int named = command != commands;
    if (!named && refuse_near_miss(options, first)) return;
    if (!options_parse(options, command->takes, argc - named, argv + named)) return;
    if (options->help)
        help_print(options->arena, command, named ? 1 : COUNT_OF(commands));
    else if (options->version)
        puts("foldc " FOLDC_VERSION_STRING);
    else
        command->run(options);
}

// With this in place of the default, a write fails and is reported. Unlike SIG_IGN, it is not
// passed on to the compilers.
static void carry_on(int number) {
    (void)number;
}

int main(int argc, char **argv) {
    signal(SIGPIPE, carry_on);
    signal(SIGXFSZ, carry_on);
    Arena arena = {0};
    Diag diag = {.stream = stderr, .colour = print_wants_colour(stderr)};
    dispatch(&(Options){.arena = &arena, .diag = &diag}, argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        diag_error(&diag, NOWHERE, "cannot write '<stdout>': %s", strerror(errno));
    arena_free(&arena);
    return (int)diag.status;
}
