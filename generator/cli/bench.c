// foldc bench: a kernel's time, beside that of a copy that reads and writes as many bytes in all.
// The copy is the faster of the device's own and a generated one, which has the kernel's threads.
#include "cli/bench.h"

#include "cli/commands.h"
#include "cli/measure.h"
#include "cli/print.h"
#include "cli/units.h"
#include "ptx/card.h"
#include "survey.h"

#include <inttypes.h>
#include <math.h>

static const char copy_spec[] = "reduce copy { in x: u32[n]; out y: u32[n]; y = x; }";

typedef struct {
    Options options;
    Runner runner;
    Trial trial;
    void *from, *to; // on the device
    size_t bytes;
} Copy;

static bool open_copy(const Options *o, int64_t bytes, Copy *copy, Staged *staged) {
    int64_t words = MAX(1, bytes / 8);
    const Source *source = NEW(o->arena, (Source){"<copy>", copy_spec, sizeof copy_spec - 1});
    const Options *plain = &copy->options;
    copy->options = *o;
    copy->options.spec = "-";
    copy->options.front = (FrontOptions){.folder = "."};
    copy->options.overrides = (Settings){0};
    copy->options.bindings = (Strings){0};
    PUSH(o->arena, copy->options.bindings, text_format(o->arena, "n=%" PRId64, words));
    Spec spec = {0};
    Binding b;
    if (!units_read(plain, source, &spec) || !call_bind(plain, spec.kernels.at[0], &b) ||
        !call_resolve(plain, spec.kernels.at[0], &b) ||
        !runner_open(plain, source, spec.kernels.at[0], &copy->runner))
        return false;
    copy->trial = (Trial){.kernel = spec.kernels.at[0], .call = b.call};
    trial_allocate(&copy->trial);
    if (!runner_stage(&copy->runner, &copy->trial.call, staged)) return false;
    copy->from = runner_address(staged, 0), copy->to = runner_address(staged, 1);
    copy->bytes = 4 * (size_t)words;
    return true;
}

static bool copy_natively(const Contender *contender, int64_t times) {
    const Copy *copy = contender->context;
    for (int64_t i = 0; i < times; i++) {
        if (!runner_is_remote(&copy->runner))
            memcpy(copy->to, copy->from, copy->bytes);
        else if (!runner_succeeded(&copy->runner, foldc_copy(copy->runner.loaded, copy->to,
                                                             copy->from, copy->bytes)))
            return false;
    }
    return runner_launch(&copy->runner, &contender->staged, 0); // only waits
}

void bench_print_json(const Options *o, const Kernel *kernel, const char *arch, const Call *call,
                      double seconds, double copy) {
    Text sizes = {.arena = o->arena};
    EACH (dim, kernel->dims)
        if ((*dim)->kind != DIM_HIDDEN)
            text_item(&sizes, ", ", "\"%s\": %" PRId64, (*dim)->name, call->sizes[(*dim)->id]);
    printf("{\"kernel\": \"%s\", \"device\": %s, \"arch\": \"%s\", \"sizes\": {%s},\n"
           " \"bytes\": %" PRId64 ", \"seconds\": %.6g, \"copy_seconds\": %.6g",
           kernel->name, print_json_string(o->arena, o->device), arch, text_string(&sizes),
           call_bytes(kernel, call), seconds, copy);
}

static void print_json(const Runner *runner, const Call *call, double seconds, double copy) {
    bench_print_json(runner->options, runner->kernel, runner_arch(runner), call, seconds, copy);
    printf("}\n");
}

static void print_table(const Runner *runner, const Call *call, double seconds, double copy) {
    Arena *arena = runner->options->arena;
    int64_t bytes = call_bytes(runner->kernel, call);
    printf("%s on %s%s, with %s: %.3g MB read and written\n", runner->kernel->name,
           runner->options->device_kind == DEVICE_SIM ? "a simulated " : "", runner_arch(runner),
           call_describe(arena, runner->kernel, call), (double)bytes / 1e6);
    Table table = {.arena = arena};
    TABLE_ROW(&table, "", "kernel", measure_describe(arena, seconds),
              text_format(arena, "%.1f GB/s, %.0f%% of the copy's", (double)bytes / seconds / 1e9,
                          100 * copy / seconds));
    TABLE_ROW(&table, "", "copy", measure_describe(arena, copy),
              text_format(arena, "%.1f GB/s", (double)bytes / copy / 1e9));
    table_print(&table);
}

static bool has_bound(const Options *o) {
    char path[PATH_MAX];
    if (o->device_kind != DEVICE_SIM) return false;
    bool is_nvidia = card_of(units_archs(o).at[0]);
    if (is_nvidia && rt_survey_compiler("cuda", path) == FOLDC_OK) return true;
    diag_warning(o->diag, NOWHERE,
                 "these times are the simulator's own, and say nothing of a card: %s",
                 is_nvidia ? foldc_error() : "only NVIDIA's archs have a bound");
    return false;
}

void command_bench(const Options *o) {
    if (has_bound(o)) {
        bench_bound(o);
        return;
    }
    Trial trial = {0};
    Runner runner = {0};
    if (!measure_prepare(o, &trial, &runner)) return;
    Copy copy = {0};
    Contender all[] = {
        {.runner = &runner}, {.runner = &copy.runner}, {.run = copy_natively, .context = &copy}};
    if (runner_stage(&runner, &trial.call, &all[0].staged) &&
        open_copy(o, call_bytes(trial.kernel, &trial.call), &copy, &all[1].staged) &&
        measure(all, COUNT_OF(all)))
        (o->json ? print_json : print_table)(&runner, &trial.call, all[0].seconds,
                                             fmin(all[1].seconds, all[2].seconds));
    runner_unstage(&runner, &all[0].staged);
    runner_unstage(&copy.runner, &all[1].staged);
    runner_close(&runner), runner_close(&copy.runner);
    trial_free(&trial), trial_free(&copy.trial);
}
