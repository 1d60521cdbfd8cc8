// foldc check: runs each variant of each kernel on awkward calls, and compares it with the
// reference. That happens in a child process, so that a touch of a guard page can be reported too.
#include "cli/check.h"

#include "cli/commands.h"
#include "cli/in_turn.h"
#include "cli/print.h"
#include "cli/units.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

// What the child is running, in memory that the parent shares.
typedef struct {
    char text[4096];
} Progress;

// The reference's bounds loosen with every step, so a fused program is also held to the very bits
// of its calls in turn. `in_turn` may be null.
static bool judge(Trial *trial, const Runner *runner, const Runner *in_turn) {
    trial_expect(trial);
    if (!in_turn) return trial_judge(trial, runner);
    return trial_judge(trial, in_turn) && trial_expect_from(trial, in_turn) &&
           trial_judge(trial, runner);
}

static void check_variant(const Runner *runner, const Runner *in_turn, const Plan *plan, int v,
                          Reach reach, Progress *progress) {
    const Options *o = runner->options;
    const Variant *variant = &plan->variants.at[v];
    const char *name = text_format(o->arena, "variant %d of '%s' on %s (%s)", v + 1,
                                   runner->kernel->name, plan->arch->name,
                                   !plan->program         ? tier_name(variant->tier)
                                   : variant->fused_steps ? "fused"
                                                          : "in turn");
    int64_t elements = 0, unjudged = 0;
    EACH (trial, reach.trials) {
        trial_allocate(trial);
        snprintf(progress->text, sizeof progress->text, "%s, with %s", name,
                 trial_describe(o->arena, trial));
        bool right = judge(trial, runner, variant->fused_steps ? in_turn : NULL);
        if (!right) diag_note(o->diag, NOWHERE, "that was %s", progress->text);
        *progress->text = 0;
        elements += trial->elements, unjudged += trial->unjudged;
        trial_free(trial);
        if (!right) return;
    }
    if (elements && unjudged == elements)
        diag_warning(o->diag, NOWHERE, "%s is not checked: rounding could give it any result",
                     name);
    else if (reach.trials.count && print_is_terminal(stdout))
        printf("%s is right in %d call%s\n", name, reach.trials.count,
               reach.trials.count == 1 ? "" : "s");
    else if (reach.too_large && print_is_terminal(stdout))
        printf("%s is not checked: it is for huge calls; to try one, add %s\n", name,
               reach.too_large);
    else if (!reach.trials.count && !reach.too_large && !o->bindings.count)
        diag_warning(o->diag, NOWHERE, "%s is not checked: no call that was tried reaches it",
                     name);
}

static void check_plan(const Runner *runner, const Source *source, Binding *b, Progress *progress) {
    const Options *o = runner->options;
    const Kernel *kernel = runner->kernel;
    const Plan *plan = plan_kernel(kernel, runner_planned_arch(runner), o->overrides, o->diag);
    if (!plan) return;
    const Reach *reach = check_find_trials(o->arena, kernel, plan, b, CHECK_LOG2_WORK);
    int count = 0;
    for (int v = 0; v < plan->variants.count; v++) count += reach[v].trials.count;
    if (!count && call_fill(o, kernel, b, 0))
        diag_error(o->diag, NOWHERE, "no small call of '%s' was found; give its sizes as NAME=SIZE",
                   kernel->name);
    Runner in_turn = {0};
    bool compares = count && plan->variants.at->fused_steps && in_turn_is_exact(kernel);
    if (compares && !in_turn_open(runner, source, &in_turn)) return;
    for (int v = 0; count && v < plan->variants.count; v++)
        check_variant(runner, compares ? &in_turn : NULL, plan, v, reach[v], progress);
    runner_close(&in_turn);
}

static void check_kernel(Options o, const Source *source, const Kernel *kernel,
                         Progress *progress) {
    Binding b;
    Archs archs = o.archs;
    o.front.kernel = kernel->name;
    if (!call_bind(&o, kernel, &b) || !check_laws(kernel, o.diag)) return;
    if (o.device_kind == DEVICE_REF) {
        runner_admits(&o, kernel);
        return;
    }
    for (int i = 0; i < MAX(archs.count, 1); i++) {
        if (archs.count) o.archs = (Archs){.at = archs.at + i, .count = 1};
        Runner runner = {0};
        if (runner_admits(&o, kernel) && runner_open(&o, source, kernel, &runner))
            check_plan(&runner, source, &b, progress);
        runner_close(&runner);
    }
}

void command_check(const Options *o) {
    const Source *source = units_source(o);
    Spec spec = {0};
    if (!units_read(o, source, &spec) || (o->bindings.count && !units_only_kernel(o, &spec)))
        return;
    Progress *progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (progress == MAP_FAILED) arena_exhausted(sizeof *progress);
    signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        EACH (kernel, spec.kernels) check_kernel(*o, source, *kernel, progress);
        return; // to main, which ends this process as it would have ended the other
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0) {
        diag_error(o->diag, NOWHERE, "cannot start a process: %s", strerror(errno));
    } else if (WIFSIGNALED(status)) {
        diag_error(o->diag, NOWHERE, "%s%s%s", strsignal(WTERMSIG(status)),
                   *progress->text ? " in " : "", progress->text);
    } else {
        o->diag->status = (ExitStatus)WEXITSTATUS(status);
        if (*progress->text) diag_note(o->diag, NOWHERE, "that was %s", progress->text);
    }
}
