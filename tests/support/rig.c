#include "support/rig_program.h"

#include "cli/check.h"
#include "plan/cpu/cpu.h"

#include <sys/wait.h>
#include <unistd.h>

#define STRICT " -Wall -Wextra -Werror"
// Switching ABIs, which only keeps a note away, takes gcc a third of its time at -O0.
#define QUICK STRICT " -Dms_abi=unused -Wno-psabi -Wframe-larger-than=82000"
#define OPTIMISED " -O2 -Wframe-larger-than=60000"
#define SANITIZED " -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
#define EVERY_ARCH "avx512,avx2,neon,generic"

enum { LOG2_WORK = 15 }; // of the largest calls that are drawn
enum { MOST_THREADS = 1 << 14 };

// Most do not optimise, since compiling takes far longer than running does.
static const Rig rigs[] = {
    {"scalar", "scalar", "cc -std=c11 -pedantic" STRICT, NULL, false},
    {"generic", "generic", "cc" QUICK, NULL, false},
    {"avx2", "avx2", "cc" QUICK, NULL, false},
    {"avx512", "avx512", "cc" QUICK, NULL, false},
    {"neon", "neon", "aarch64-linux-gnu-gcc -static" STRICT, "qemu-aarch64", false},
    {"sm_90", "sm_90", "cc -w", NULL, false},
    {"gfx942", "gfx942", "cc -w", NULL, false},
    {"generic-threads", "generic", "cc -fopenmp" QUICK, NULL, true},
    {"native-threads", "native", "cc -fopenmp" QUICK, NULL, true},
    {"generic-sanitized", "generic", "cc" QUICK SANITIZED, NULL, false},
    {"native-sanitized", "native", "cc" QUICK SANITIZED, NULL, false},
    {"sm_90-sanitized", "sm_90", "cc -w" SANITIZED, NULL, false},
    {"native-clang", "native", "clang-19" STRICT, NULL, false},
    {"native-clang-O2", "native", "clang-19" OPTIMISED STRICT, NULL, false},
    {"native-O2", "native", "cc" OPTIMISED STRICT, NULL, false},
    {"generic-O2", "generic", "cc" OPTIMISED STRICT, NULL, false},
    {"user-gcc", EVERY_ARCH, "gcc -fopenmp" OPTIMISED STRICT, NULL, false},
    {"user-gcc-O3", EVERY_ARCH, "gcc -O3 -march=native" STRICT, NULL, false},
    {"user-clang", EVERY_ARCH, "clang-19" OPTIMISED STRICT, NULL, false},
    {"user-neon", EVERY_ARCH, "aarch64-linux-gnu-gcc -static" OPTIMISED STRICT, "qemu-aarch64",
     false},
    {"nehalem", EVERY_ARCH, "cc" QUICK, "qemu-x86_64 -cpu Nehalem", false},
};

const Rig *rig_named(const char *name) {
    for (const Rig *rig = rigs; rig < rigs + COUNT_OF(rigs); rig++)
        if (text_equal(rig->name, name)) return rig;
    ck_abort_msg("there is no rig named '%s'", name);
    return NULL;
}

static Strings split(const char *line, const char *separator) {
    Strings words = {0};
    for (; line && *line; line += *line == *separator) {
        PUSH(test_arena, words, text_slice(test_arena, line, strcspn(line, separator)));
        line += strlen(LAST(words));
    }
    return words;
}

Strings split_words(const char *line) {
    return split(line, " ");
}

static Archs archs_of(const Rig *rig) {
    Strings names = split(rig->archs, ",");
    Archs archs = {0};
    EACH (name, names) PUSH(test_arena, archs, arch_find(test_arena, *name));
    return archs;
}

bool rig_is_here(const Rig *rig) {
    const char *commands[] = {rig->compiler, rig->emulator};
    for (int i = 0; i < COUNT_OF(commands) && commands[i]; i++) {
        const char *program = split_words(commands[i]).at[0];
        if (!have_program(program)) return skip_test(tcase_name(), program, false), false;
    }
    Archs archs = archs_of(rig);
    const Arch *arch = LAST(archs);
    if (rig->emulator || arch->target != TARGET_C || arch_runs_here(arch)) return true;
    return skip_test(tcase_name(), arch->name, true), false;
}

typedef struct {
    const Case *from;
    Options options;
    Unit unit;
} Subject;
typedef LIST(Subject) Subjects;

static bool report(const Rig *rig, const Case *c, const char *why) {
    Text flags = {.arena = test_arena};
    EACH (text, c->definitions) text_addf(&flags, " -D %s", *text);
    EACH (text, c->schedule) text_addf(&flags, " -S %s", *text);
    fprintf(stderr, "FAILED on %s: %s\n// foldc check SPEC%s\n%s\n%s\n\n", rig->name, why,
            text_string(&flags), c->spec, c->remark ? c->remark : "");
    return false;
}

static bool make_plans(const Rig *rig, Subject *s) {
    Archs archs = archs_of(rig);
    s->unit.plans = (Plans){0};
    EACH (arch, archs) {
        const Plan *plan =
            plan_kernel(s->unit.kernel, *arch, s->options.overrides, s->options.diag);
        if (!plan) return false;
        PUSH(test_arena, s->unit.plans, plan);
        for (int v = 0; rig->threads && v < plan->variants.count; v++) {
            CpuVariant *cpu = (CpuVariant *)plan->variants.at[v].cpu;
            cpu->threaded = ir_bool(plan->kernel->graph, true);
            if (!ir_is(cpu->streams, false)) cpu->streams = cpu->threaded;
        }
    }
    return true;
}

static bool plan_subject(const Rig *rig, Subject *s) {
    if (!s->from->may_drop_schedule) return make_plans(rig, s);
    s->options.diag->stream = NULL;
    bool planned = make_plans(rig, s);
    s->options.diag->stream = stderr;
    if (planned) return true;
    ((Kernel *)s->unit.kernel)->settings.count = s->options.overrides.count = 0;
    return make_plans(rig, s);
}

// The generator is first tried in a child, so that a crash is laid to the right case.
static const char *rehearse(const Rig *rig, Subject *s) {
    fflush(NULL);
    pid_t child = fork();
    if (!child) {
        if (!plan_subject(rig, s)) _exit(1);
        emit_source(test_arena, (Units){.at = &s->unit, .count = 1}, FORM_SOURCE);
        _exit(0);
    }
    int status = 0;
    ck_assert(child > 0 && waitpid(child, &status, 0) == child);
    if (WIFSIGNALED(status)) return format("%s in the generator", strsignal(WTERMSIG(status)));
    return status ? "the planner refuses it" : NULL;
}

static bool prepare(const Rig *rig, Subject *s, int number) {
    const Case *c = s->from;
    Options *o = &s->options;
    *o = (Options){.arena = test_arena,
                   .diag = NEW(test_arena, (Diag){.stream = stderr}),
                   .front = {.definitions = c->definitions, .folder = "."}};
    EACH (text, c->schedule) {
        Strings sides = split(*text, "=");
        PUSH(test_arena, o->overrides, (Setting){.key = sides.at[0], .value = sides.at[1]});
    }
    const Source *source = NEW(test_arena, (Source){"spec.fold", c->spec, strlen(c->spec)});
    Spec spec = {0};
    if (!front_read(test_arena, &(Diag){0}, source, &o->front, &spec)) { // warnings are kept quiet
        front_read(test_arena, o->diag, source, &o->front, &spec);
        return report(rig, c, "it is refused");
    }
    s->unit = (Unit){.name = format("k%d", number), .kernel = spec.kernels.at[0]};
    const char *fault = rehearse(rig, s);
    return fault ? report(rig, c, fault) : plan_subject(rig, s);
}

// The bytes of all outputs.
static Text snapshot(Trial *trial, Call call) {
    Text bytes = {.arena = &trial->arena};
    for (int i = 0; i < trial->kernel->arguments.count; i++) {
        const Tensor *tensor = trial->kernel->arguments.at[i].tensor;
        if (!tensor || tensor->kind != TENSOR_OUT) continue;
        Extent extent = call_extent(&call, tensor, &call.operands[i]);
        int64_t size = type_size(tensor->type);
        text_append(&bytes, (char *)call.operands[i].data - extent.origin * size,
                    (size_t)(extent.count * size));
    }
    return bytes;
}

static const char *try_call(Callee *callee, int number, const Subject *s, Trial *trial) {
    static const int threads[] = {1, 2, 5};
    Text first = {0};
    for (int i = 0; i < (callee->rig->threads ? COUNT_OF(threads) : 1); i++) {
        Call call = trial_reset(trial);
        const char *fault = callee_call(callee, number, trial, call, threads[i]);
        if (fault) return format("%s, on %d threads", fault, threads[i]);
        Text bytes = snapshot(trial, call);
        if (i == 0 && !trial_compare(trial, callee->rig->name, s->options.diag))
            return "a wrong value";
        if (i == 0) first = bytes;
        if (memcmp(text_string(&first), text_string(&bytes), bytes.length) != 0)
            return format("other bits on %d threads than on one", threads[i]);
    }
    return NULL;
}

// A schedule may give a block to each of many tiny windows, which is too slow to simulate.
static bool has_too_many_threads(const Variant *variant, Trial *trial) {
    if (!variant->launches.count) return false;
    Reference *reference = reference_new(&trial->arena, trial->kernel, &trial->call);
    int64_t blocks = 0;
    EACH (launch, variant->launches) blocks += reference_value(reference, launch->blocks).i;
    return blocks * variant->block_size > MOST_THREADS;
}

static const char *try_trials(Callee *callee, int number, const Subject *s, const Variant *variant,
                              Reach reach, Verdict *verdict) {
    int calls = verdict->calls;
    EACH (trial, reach.trials) {
        if (verdict->calls > calls && has_too_many_threads(variant, trial)) continue;
        trial_allocate(trial);
        trial_expect(trial);
        const char *fault = try_call(callee, number, s, trial);
        if (fault) return format("%s, with %s", fault, trial_describe(test_arena, trial));
        verdict->calls++;
        verdict->elements += trial->elements, verdict->unjudged += trial->unjudged;
        trial_free(trial);
    }
    return NULL;
}

// Larger calls are allowed until there is one.
static bool try_sizes(Callee *callee, int number, Subject *s, const char *sizes, Verdict *verdict) {
    const Kernel *kernel = s->unit.kernel;
    const Plan *plan = LAST(s->unit.plans);
    Binding binding;
    s->options.bindings = split_words(sizes);
    ck_assert(call_bind(&s->options, kernel, &binding));
    for (int calls = verdict->calls, work = LOG2_WORK; work < CHECK_LOG2_WORK; work += 4) {
        const Reach *reach = check_find_trials(test_arena, kernel, plan, &binding, work);
        for (int v = 0; v < plan->variants.count; v++) {
            Tier tier = plan->variants.at[v].tier;
            const char *fault =
                try_trials(callee, number, s, &plan->variants.at[v], reach[v], verdict);
            if (fault)
                return report(callee->rig, s->from,
                              format("in variant %d (%s), %s", v + 1, tier_name(tier), fault));
            if (reach[v].trials.count) verdict->tiers |= 1U << tier;
        }
        if (verdict->calls > calls) return true;
    }
    return report(callee->rig, s->from, "no call was found");
}

static bool try_subject(Callee *callee, int number, Subject *s, Verdict *verdict) {
    Strings given = split(s->from->sizes, ",");
    EACH (sizes, given)
        if (!try_sizes(callee, number, s, *sizes, verdict)) return false;
    return try_sizes(callee, number, s, NULL, verdict);
}

// A simulator holds one kernel. If several do not compile, halving them finds which are at fault.
static void run_together(const Rig *rig, Subjects subjects, Verdict *verdict) {
    Callee callee = {.rig = rig};
    Units units = {0};
    EACH (s, subjects) PUSH(test_arena, units, s->unit);
    bool may_share = units.count == 1 || units.at[0].plans.at[0]->arch->target == TARGET_C;
    const char *fault = may_share ? callee_build(&callee, units) : "";
    if (!fault) {
        for (int i = 0; i < subjects.count; i++)
            verdict->passed += try_subject(&callee, i, &subjects.at[i], verdict);
        callee_stop(&callee);
    } else if (subjects.count == 1) {
        report(rig, subjects.at[0].from, fault);
    } else {
        int half = subjects.count / 2, passed = verdict->passed;
        run_together(rig, (Subjects){.at = subjects.at, .count = half}, verdict);
        run_together(rig, (Subjects){.at = subjects.at + half, .count = subjects.count - half},
                     verdict);
        ck_assert_msg(!may_share || verdict->passed < passed + subjects.count,
                      "kernels that are right apart are not together: %s", fault);
    }
}

Verdict rig_run(const Rig *rig, Cases cases) {
    Subjects subjects = {0};
    EACH (c, cases) {
        Subject subject = {.from = c};
        if (prepare(rig, &subject, subjects.count)) PUSH(test_arena, subjects, subject);
    }
    Verdict verdict = {0};
    if (subjects.count) run_together(rig, subjects, &verdict);
    return verdict;
}

Verdict rig_assert(const Rig *rig, Cases cases) {
    Verdict verdict = rig_run(rig, cases);
    ck_assert_msg(verdict.passed == cases.count, "%d of %d cases fail on %s",
                  cases.count - verdict.passed, cases.count, rig->name);
    ck_assert_msg(verdict.unjudged < verdict.elements / 2, "most values could be anything");
    return verdict;
}
