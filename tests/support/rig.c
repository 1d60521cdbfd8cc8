#include "support/rig_program.h"

#include "cli/check.h"
#include "ir/verify.h"
#include "plan/cpu/cpu.h"
#include "plan/program.h"
#include "support/rig_in_turn.h"

#include <sys/wait.h>
#include <unistd.h>

#define STRICT " -Wall -Wextra -Werror"
// Switching ABIs, which only keeps a note away, takes gcc a third of its time at -O0.
#define QUICK STRICT " -Dms_abi=unused -Wno-psabi -Wframe-larger-than=82000"
#define OPTIMISED " -O2 -Wframe-larger-than=60000"
#define SANITIZED " -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
#define EVERY_ARCH "avx512,avx2,neon,generic"

enum { LOG2_WORK = 15, LOG2_MORE_WORK = 19 }; // of calls; the second, if a variant needs that
enum { MOST_THREADS = 1 << 14 };

// Most do not optimise, since compiling takes far longer than running does.
static const Rig rigs[] = {
    {"scalar", "scalar", "cc -std=c11 -pedantic" STRICT, NULL, AS_PLANNED},
    {"generic", "generic", "cc" QUICK, NULL, AS_PLANNED},
    {"avx2", "avx2", "cc" QUICK, NULL, AS_PLANNED},
    {"avx512", "avx512", "cc" QUICK, NULL, AS_PLANNED},
    {"neon", "neon", "aarch64-linux-gnu-gcc -static" STRICT, "qemu-aarch64", AS_PLANNED},
    {"sm_90", "sm_90", "cc -w", NULL, AS_PLANNED},
    {"gfx942", "gfx942", "cc -w", NULL, AS_PLANNED},
    {"generic-threads", "generic", "cc -fopenmp" QUICK, NULL, THREADED},
    {"native-threads", "native", "cc -fopenmp" QUICK, NULL, THREADED},
    {"native-last", "native", "cc" QUICK, NULL, LAST_VARIANT},
    {"sm_90-last", "sm_90", "cc -w", NULL, LAST_VARIANT},
    {"native-retuned", "native", "cc" QUICK " -Wno-frame-larger-than", NULL, RETUNED},
    {"sm_90-retuned", "sm_90", "cc -w", NULL, RETUNED},
    {"generic-sanitized", "generic", "cc" QUICK SANITIZED, NULL, AS_PLANNED},
    {"native-sanitized", "native", "cc" QUICK SANITIZED, NULL, AS_PLANNED},
    {"sm_90-sanitized", "sm_90", "cc -w" SANITIZED, NULL, AS_PLANNED},
    {"native-clang", "native", "clang-19" STRICT, NULL, AS_PLANNED},
    {"native-clang-O2", "native", "clang-19" OPTIMISED STRICT, NULL, AS_PLANNED},
    {"native-O2", "native", "cc" OPTIMISED STRICT, NULL, AS_PLANNED},
    {"generic-O2", "generic", "cc" OPTIMISED STRICT, NULL, AS_PLANNED},
    {"user-gcc", EVERY_ARCH, "gcc -fopenmp" OPTIMISED STRICT, NULL, AS_PLANNED},
    {"user-clang", EVERY_ARCH, "clang-19" OPTIMISED STRICT, NULL, AS_PLANNED},
    {"user-neon", EVERY_ARCH, "aarch64-linux-gnu-gcc -static" OPTIMISED STRICT, "qemu-aarch64",
     AS_PLANNED},
    {"nehalem", EVERY_ARCH, "cc" QUICK, "qemu-x86_64 -cpu Nehalem", AS_PLANNED},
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

Strings split_commas(const char *line) {
    return split(line, ",");
}

Settings settings_of(Strings words) {
    Settings settings = {0};
    EACH (word, words) {
        Strings sides = split(*word, "=");
        PUSH(test_arena, settings, (Setting){.key = sides.at[0], .value = sides.at[1]});
    }
    return settings;
}

static Archs archs_of(const Rig *rig) {
    Strings names = split_commas(rig->archs);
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
    bool *reached; // for each variant of the last plan: whether a call has run it
} Subject;
typedef LIST(Subject) Subjects;

bool rig_report(const Rig *rig, const Case *c, const char *why) {
    Text flags = {.arena = test_arena};
    if (c->kernel) text_addf(&flags, " -k %s", c->kernel);
    EACH (text, c->definitions) text_addf(&flags, " -D %s", *text);
    EACH (text, c->schedule) text_addf(&flags, " -S %s", *text);
    fprintf(stderr, "FAILED on %s: %s\n// foldc check SPEC%s\n%s\n%s\n\n", rig->name, why,
            text_string(&flags), c->spec, c->remark ? c->remark : "");
    return false;
}

static int scaled(int figure, Random *random) {
    int64_t product = figure * (INT64_C(1) << sample_below(random, 9));
    product = product * (2 + sample_below(random, 2)) / 32;
    return (int)MAX(1, product);
}

// Makes each figure from 16 times smaller to 24 times larger, as the spec's text decides.
static const Arch *retuned(const Arch *arch, const char *spec) {
    Random random = {0};
    for (; *spec; spec++) random.state[1] = (unsigned short)(31 * random.state[1] + *spec);
    Tuning t = *arch->tuning;
#define FIGURE(name, values) t.name = scaled(t.name, &random);
#include "plan/tuning.inc"
#undef FIGURE
    t.block_size = 64 << sample_below(&random, 5);
    t.small_block_size = 64 << sample_below(&random, 5);
    t.scanned_columns = 2 << sample_below(&random, 5);
    t.scanned_columns_block = 128 << sample_below(&random, 4);
    t.ranked_tile = 64 << sample_below(&random, 6);
    t.warp_lanes_across = 2 << sample_below(&random, 5);
    Arch copy = *arch;
    copy.tuning = NEW(test_arena, t);
    return NEW(test_arena, copy);
}

static void wake_threads(const Plan *plan) {
    EACH (variant, plan->variants) {
        CpuVariant *cpu = (CpuVariant *)variant->cpu;
        if (!cpu) continue;
        cpu->threaded = ir_bool(plan->kernel->graph, true);
        if (!ir_is(cpu->streams, false)) cpu->streams = cpu->threaded;
    }
    Plans callees = plan_callees(plan);
    EACH (callee, callees) wake_threads(*callee);
}

static bool make_plans(const Rig *rig, Subject *s) {
    Archs archs = archs_of(rig);
    s->unit.plans = (Plans){0};
    EACH (arch, archs) {
        if (rig->mode == RETUNED) *arch = retuned(*arch, s->from->spec);
        Plan *plan =
            (Plan *)plan_kernel(s->unit.kernel, *arch, s->options.overrides, s->options.diag);
        if (!plan) return false;
        if (rig->mode == LAST_VARIANT && !plan->program && !plan_has_nests(plan)) {
            plan->variants.at = &LAST(plan->variants);
            plan->variants.count = 1;
        }
        PUSH(test_arena, s->unit.plans, plan);
        if (rig->mode == THREADED) wake_threads(plan);
    }
    return true;
}

static bool plan_subject(const Rig *rig, Subject *s) {
    if (!s->from->may_drop_schedule) return make_plans(rig, s);
    s->options.diag->stream = NULL;
    bool planned = make_plans(rig, s);
    s->options.diag->stream = stderr;
    if (planned) return true;
    ((Kernel *)s->unit.kernel)->settings.count = 0;
    s->options.overrides.count = s->from->builds ? 1 : 0;
    return make_plans(rig, s);
}

static bool graphs_are_sound(Plans plans) {
    EACH (plan, plans) {
        EACH (variant, (*plan)->variants)
            for (const Kernel *kernel = variant->lowered; kernel; kernel = kernel->before) {
                const char *fault = kernel_verify(kernel);
                if (!fault) continue;
                fprintf(stderr, "after %s, %s\n", kernel->pass ? kernel->pass : "reading", fault);
                return false;
            }
        if (!graphs_are_sound(plan_callees(*plan))) return false;
    }
    return true;
}

// The generator is first tried in a child, so that a crash is laid to the right case.
static const char *rehearse(const Rig *rig, Subject *s) {
    fflush(NULL);
    pid_t child = fork();
    if (!child) {
        if (!plan_subject(rig, s)) _exit(1);
        if (!graphs_are_sound(s->unit.plans)) _exit(2);
        emit_source(test_arena, (Units){.at = &s->unit, .count = 1}, FORM_SOURCE, NULL);
        _exit(0);
    }
    int status = 0;
    ck_assert(child > 0 && waitpid(child, &status, 0) == child);
    if (WIFSIGNALED(status)) return format("%s in the generator", strsignal(WTERMSIG(status)));
    if (WEXITSTATUS(status) == 2) return "a pass leaves a malformed graph";
    return status ? "the planner refuses it" : NULL;
}

const Kernel *rig_read(const Rig *rig, const Case *c) {
    const Source *source = NEW(test_arena, (Source){"spec.fold", c->spec, strlen(c->spec)});
    FrontOptions options = {.definitions = c->definitions, .folder = ".", .kernel = c->kernel};
    Spec spec = {0};
    if (!front_read(test_arena, &(Diag){0}, source, &options, &spec)) { // warnings are kept quiet
        front_read(test_arena, &(Diag){.stream = stderr}, source, &options, &spec);
        return rig_report(rig, c, "it is refused"), NULL;
    }
    const Kernel *chosen = spec.kernels.at[0];
    EACH (kernel, spec.kernels)
        if ((*kernel)->program) chosen = *kernel;
    return chosen;
}

static bool prepare(const Rig *rig, Subject *s, int number) {
    const Case *c = s->from;
    Options *o = &s->options;
    *o = (Options){.arena = test_arena,
                   .diag = NEW(test_arena, (Diag){.stream = stderr}),
                   .front = {.definitions = c->definitions},
                   .overrides = settings_of(c->schedule)};
    s->unit = (Unit){.name = format("k%d", number), .kernel = rig_read(rig, c)};
    if (!s->unit.kernel) return false;
    // Its callees are named after it, and several builds of it may share a file.
    if (s->unit.kernel->program) ((Kernel *)s->unit.kernel)->name = s->unit.name;
    const char *fault = rehearse(rig, s);
    return fault ? rig_report(rig, c, fault) : plan_subject(rig, s);
}

bool rig_plan(const Rig *rig, const Case *c, int number, Unit *unit) {
    Subject s = {.from = c};
    bool planned = prepare(rig, &s, number);
    *unit = s.unit;
    return planned;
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

static const char *try_call(Callee *callee, int number, const Subject *s, const Variant *variant,
                            Trial *trial) {
    static const int threads[] = {1, 2, 5, 16};
    bool has_slices = variant->splits && variant->tile_width > 1; // only then is 16 unlike 5
    Text first = {0};
    for (int i = 0; i < (callee->rig->mode == THREADED ? COUNT_OF(threads) - !has_slices : 1);
         i++) {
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
        const char *fault = try_call(callee, number, s, variant, trial);
        if (fault) return format("%s, with %s", fault, trial_describe(test_arena, trial));
        verdict->calls++;
        verdict->elements += trial->elements, verdict->unjudged += trial->unjudged;
        trial_free(trial);
    }
    return NULL;
}

// Draws calls of up to so much work, for all variants or for those that no call has reached.
static bool try_variants(Callee *callee, int number, Subject *s, int log2_work, bool all,
                         Verdict *verdict) {
    const Plan *plan = LAST(s->unit.plans);
    Binding binding;
    ck_assert(call_bind(&s->options, s->unit.kernel, &binding));
    const Reach *reach = check_find_trials(test_arena, s->unit.kernel, plan, &binding, log2_work);
    for (int v = 0; v < plan->variants.count; v++) {
        const Variant *variant = &plan->variants.at[v];
        if (!reach[v].trials.count || (!all && s->reached[v])) continue;
        const char *fault = try_trials(callee, number, s, variant, reach[v], verdict);
        if (fault)
            return rig_report(
                callee->rig, s->from,
                format("in variant %d (%s), %s", v + 1, tier_name(variant->tier), fault));
        verdict->tiers |= 1U << variant->tier;
        s->reached[v] = true;
    }
    return true;
}

// Larger calls are allowed until there is one.
static bool try_sizes(Callee *callee, int number, Subject *s, const char *sizes, Verdict *verdict) {
    s->options.bindings = split_words(sizes);
    for (int calls = verdict->calls, work = LOG2_WORK; work <= CHECK_LOG2_WORK; work += 4) {
        if (!try_variants(callee, number, s, work, true, verdict)) return false;
        if (verdict->calls > calls) return true;
    }
    return rig_report(callee->rig, s->from, "no call was found");
}

static bool try_subject(Callee *callee, int number, Subject *s, Verdict *verdict) {
    const Plan *plan = LAST(s->unit.plans);
    int count = plan->variants.count;
    s->reached = NEW_ARRAY(test_arena, bool, count);
    Strings given = split_commas(s->from->sizes);
    EACH (sizes, given)
        if (!try_sizes(callee, number, s, *sizes, verdict)) return false;
    if (!try_sizes(callee, number, s, NULL, verdict)) return false;
    // The simulator would take too long over larger calls.
    if (memchr(s->reached, false, (size_t)count) && plan->arch->target == TARGET_C &&
        !try_variants(callee, number, s, LOG2_MORE_WORK, false, verdict))
        return false;
    verdict->variants += count;
    for (int v = 0; v < count; v++)
        if (!s->reached[v])
            PUSH(test_arena, verdict->unreached,
                 (Unreached){s->from, v + 1, &plan->variants.at[v]});
    return true;
}

// A line for each reason that such variants have, with one of them as an example.
static void report_unreached(const Rig *rig, const Verdict *verdict) {
    if (!verdict->unreached.count) return;
    fprintf(stderr, "%s on %s: no call reached %d of %d variants\n", tcase_name(), rig->name,
            verdict->unreached.count, verdict->variants);
    EACH (first, verdict->unreached) {
        int earlier = 0, alike = 0;
        EACH (other, verdict->unreached) {
            bool is_alike = text_equal(other->variant->reason, first->variant->reason);
            alike += is_alike, earlier += is_alike && other < first;
        }
        if (earlier) continue;
        const char *spec = first->from->spec;
        fprintf(stderr, "  %3d %s: %s; as variant %d of %.*s\n", alike,
                tier_name(first->variant->tier), first->variant->reason, first->number,
                (int)MIN(strcspn(spec, "\n"), 60), spec);
    }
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
        rig_report(rig, subjects.at[0].from, fault);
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
    Verdict verdict = {0};
    EACH (c, cases) {
        Subject subject = {.from = c};
        if (c->builds)
            verdict.passed += rig_try_in_turn(rig, c, &verdict);
        else if (prepare(rig, &subject, subjects.count))
            PUSH(test_arena, subjects, subject);
    }
    if (subjects.count) run_together(rig, subjects, &verdict);
    report_unreached(rig, &verdict);
    return verdict;
}

Verdict rig_assert(const Rig *rig, Cases cases) {
    Verdict verdict = rig_run(rig, cases);
    ck_assert_msg(verdict.passed == cases.count, "%d of %d cases fail on %s",
                  cases.count - verdict.passed, cases.count, rig->name);
    ck_assert_msg(verdict.unjudged < verdict.elements / 2, "most values could be anything");
    return verdict;
}
