// A program means its calls in turn. So each callee is generated alone, as a plain kernel, and the
// test calls those on memory of its own. Of the program, that takes only what the front end read.
#include "support/rig_in_turn.h"

#include "cli/print.h"

#include <math.h>

// The most work of a call that the reference judges too; and of one that it must, or a simulator
// runs.
enum { SMALL_WORK = 1 << 14, MODERATE_WORK = 1 << 19 };
enum { RUBBISH = 0x5A }; // what an out's bytes start as

// A kernel or a program, compiled.
typedef struct {
    Case from;
    Unit unit;
    Callee *host;
    int number; // in the host
} Build;

typedef struct {
    const Rig *rig;
    const Case *from;
    const Kernel *program;
    LIST(Build) builds; // of each callee, and then of the program
    int callees;
} Bench;

// A value is never changed, so an assignment copies only the pointer.
typedef struct {
    const Bench *bench;
    Arena *arena;
    Reference *sizes;
    const char **values; // by variable
} Turns;

static bool is_simulated(const Bench *b) {
    return b->builds.at[0].unit.plans.at[0]->arch->target != TARGET_C;
}

static bool plan_builds(Bench *b) {
    Kernels callees = program_callees(test_arena, b->program->program);
    EACH (callee, callees) {
        Case alone = {b->from->spec, .remark = b->from->remark, .kernel = (*callee)->name};
        PUSH(test_arena, b->builds, (Build){.from = alone});
    }
    b->callees = callees.count;
    Strings schedules = split_commas(b->from->builds);
    EACH (schedule, schedules) {
        PUSH(test_arena, b->builds, (Build){.from = *b->from});
        LAST(b->builds).from.schedule = split_words(*schedule);
    }
    EACH (build, b->builds)
        if (!rig_plan(b->rig, &build->from, (int)(build - b->builds.at), &build->unit))
            return false;
    return true;
}

// A simulator holds one kernel.
static bool compile_builds(Bench *b) {
    int share = is_simulated(b) ? 1 : b->builds.count;
    for (Build *first = b->builds.at; first < b->builds.at + b->builds.count; first += share) {
        Callee *host = NEW(test_arena, (Callee){.rig = b->rig});
        Units units = {0};
        for (int i = 0; i < share; i++) {
            first[i].host = host, first[i].number = i;
            PUSH(test_arena, units, first[i].unit);
        }
        const char *fault = callee_build(host, units);
        if (fault) return rig_report(b->rig, share > 1 ? b->from : &first->from, fault);
    }
    return true;
}

static size_t bytes_of(const Call *call, const Tensor *tensor) {
    return (size_t)(call_product(call, tensor->dims) * type_size(tensor->type));
}

static char *data_of(const Kernel *kernel, Call call, const Tensor *tensor) {
    return call.operands[argument_number(kernel, tensor)].data;
}

// The trial's call, with copies of its outputs as they are now.
static Call keep_outputs(Trial *trial) {
    Call call = call_copy(&trial->arena, trial->kernel, &trial->call);
    EACH (output, trial->kernel->outputs) {
        Operand *operand = &call.operands[argument_number(trial->kernel, output->tensor)];
        operand->data = arena_copy(&trial->arena, operand->data, bytes_of(&call, output->tensor));
    }
    return call;
}

static void make_call(const Turns *t, const Action *action) {
    const Build *alone = t->bench->builds.at;
    while (!text_equal(alone->from.kernel, action->callee->name)) alone++;
    Trial trial = {.kernel = action->callee, .call = reference_callee(t->arena, t->sizes, action)};
    Operand *operands = trial.call.operands;
    for (int i = 0; i < trial.kernel->arguments.count; i++) {
        const Tensor *tensor = trial.kernel->arguments.at[i].tensor;
        const Variable *read = action->actuals[i].read;
        if (!tensor) continue;
        size_t bytes = bytes_of(&trial.call, tensor);
        operands[i].data = arena_alloc(t->arena, bytes + 1); // an empty one shares no address
        if (read && t->values[read->id]) memcpy(operands[i].data, t->values[read->id], bytes);
    }
    const char *fault = callee_call(alone->host, alone->number, &trial, trial.call, 1);
    if (fault) rig_report(t->bench->rig, &alone->from, fault);
    ck_assert_msg(!fault, "a callee fails alone, with %s", trial_describe(t->arena, &trial));
    for (int i = 0; i < trial.kernel->arguments.count; i++)
        if (action->actuals[i].written)
            t->values[action->actuals[i].written->id] = operands[i].data;
}

// Null stands for zeros.
static void take_turns(const Turns *t, Actions actions) {
    EACH (action, actions) {
        if (action->callee) make_call(t, action);
        if (action->to)
            t->values[action->to->id] = action->from ? t->values[action->from->id] : NULL;
        int64_t steps = action->count ? reference_value(t->sizes, action->count).i : 0;
        while (steps-- > 0) take_turns(t, action->body);
    }
}

// A call like the trial's, whose outputs hold what the calls in turn give.
static Call call_in_turn(const Bench *b, Trial *trial) {
    const Kernel *kernel = b->program;
    Variables variables = kernel->program->variables;
    Call call = keep_outputs(trial);
    Turns t = {b, &trial->arena, reference_new(&trial->arena, kernel, &call),
               NEW_ARRAY(&trial->arena, const char *, variables.count)};
    EACH (each, variables)
        if ((*each)->argument)
            t.values[(*each)->id] = data_of(kernel, trial->call, (*each)->argument);
    take_turns(&t, kernel->program->actions);
    EACH (each, variables) {
        const Tensor *tensor = (*each)->argument;
        if (!tensor || tensor->kind == TENSOR_IN) continue;
        const char *value = t.values[(*each)->id];
        size_t bytes = bytes_of(&call, tensor);
        memcpy(data_of(kernel, call, tensor), value ? value : arena_alloc(t.arena, bytes), bytes);
    }
    return call;
}

// The first element whose bits differ, or null.
static const char *difference(const Kernel *kernel, Call got, Call wanted) {
    EACH (output, kernel->outputs) {
        const Tensor *tensor = output->tensor;
        const char *own = data_of(kernel, got, tensor), *right = data_of(kernel, wanted, tensor);
        for (size_t byte = 0, end = bytes_of(&got, tensor); byte < end; byte++) {
            if (own[byte] == right[byte]) continue;
            Type type = tensor->type;
            int64_t at = (int64_t)byte / type_size(type);
            return format("element %lld of '%s' is %s, and not %s", (long long)at, tensor->name,
                          print_value(value_load(own, at, type), type).text,
                          print_value(value_load(right, at, type), type).text);
        }
    }
    return NULL;
}

// Values that have settled or blown up would hide a step too few, or a read from the wrong place.
static void count_telling_values(const Kernel *kernel, Call call, Verdict *verdict) {
    EACH (output, kernel->outputs) {
        Type type = output->tensor->type;
        const void *data = data_of(kernel, call, output->tensor);
        double last = 0;
        for (int64_t i = 0, end = call_product(&call, output->tensor->dims); i < end; i++) {
            double value = value_convert(value_load(data, i, type), type, TYPE_F64).f;
            verdict->elements++, verdict->unjudged += !isfinite(value) || value == last;
            last = value;
        }
    }
}

// One call, which each build makes.
typedef struct {
    Trial trial;
    Call start, wanted; // what its outputs hold before and after
    bool has_reference;
} Task;

// Returns what is wrong, or null.
static const char *try_build(const Bench *b, const Build *build, Task *task, int threads) {
    Trial *trial = &task->trial;
    EACH (output, b->program->outputs) {
        const Tensor *tensor = output->tensor;
        char *data = data_of(b->program, trial->call, tensor);
        size_t bytes = bytes_of(&trial->call, tensor);
        tensor->old ? memcpy(data, data_of(b->program, task->start, tensor), bytes)
                    : memset(data, RUBBISH, bytes);
    }
    const char *fault = callee_call(build->host, build->number, trial, trial->call, threads);
    if (fault) return fault;
    // Even approximate bits do not depend on the threads.
    if (b->from->is_approximate && threads == 1) task->wanted = keep_outputs(trial);
    fault = difference(b->program, trial->call, task->wanted);
    if (fault || !task->has_reference) return fault;
    return trial_compare(trial, b->rig->name, &(Diag){.stream = stderr}) ? NULL : "a wrong value";
}

static bool try_task(const Bench *b, Task *task, Verdict *verdict) {
    static const int threads[] = {1, 2, 5};
    Trial *trial = &task->trial;
    trial_allocate(trial);
    task->start = keep_outputs(trial);
    if (task->has_reference) trial_expect(trial);
    if (!b->from->is_approximate) task->wanted = call_in_turn(b, trial);
    for (const Build *build = b->builds.at + b->callees; build <= &LAST(b->builds); build++)
        for (int i = 0; i < (b->rig->mode == THREADED ? COUNT_OF(threads) : 1); i++) {
            const char *fault = try_build(b, build, task, threads[i]);
            if (fault)
                return rig_report(b->rig, &build->from,
                                  format("%s, on %d threads, with %s", fault, threads[i],
                                         trial_describe(test_arena, trial)));
            verdict->calls++;
        }
    count_telling_values(b->program, task->wanted, verdict);
    trial_free(trial);
    return true;
}

// Sizes that a pool's window does not fit in are passed over, as are those of too much work.
static bool try_sizes(const Bench *b, const char *sizes, Random *random, Verdict *verdict) {
    Options options = {.arena = test_arena, .diag = &(Diag){0}, .bindings = split_words(sizes)};
    Binding binding;
    ck_assert_msg(call_bind(&options, b->program, &binding), "'%s' does not fit the spec", sizes);
    if (!call_resolve(&options, b->program, &binding)) return true;
    double work =
        call_work(b->program, &binding.call, reference_new(test_arena, b->program, &binding.call));
    if (work > MODERATE_WORK && (b->from->is_approximate || is_simulated(b))) return true;
    Placement placement = (Placement)sample_below(random, PLACE_COUNT);
    Task task = {{b->program, binding.call, SAMPLE_ORDINARY, placement, .random = *random},
                 .has_reference = b->from->is_approximate || work <= SMALL_WORK};
    return try_task(b, &task, verdict);
}

bool rig_try_in_turn(const Rig *rig, const Case *c, Verdict *verdict) {
    Bench b = {rig, c, .program = rig_read(rig, c)};
    if (!b.program || !plan_builds(&b) || !compile_builds(&b)) return false;
    Random random = {{1, 2, 3}};
    Strings calls = split_commas(c->sizes);
    int earlier = verdict->calls;
    bool is_right = true, fuses = false;
    EACH (sizes, calls) is_right = is_right && try_sizes(&b, *sizes, &random, verdict);
    EACH (build, b.builds) {
        EACH (variant, LAST(build->unit.plans)->variants) fuses |= variant->fused_steps > 0;
        callee_stop(build->host);
    }
    verdict->fused += fuses;
    return is_right && (verdict->calls > earlier || rig_report(rig, c, "no call was made"));
}
