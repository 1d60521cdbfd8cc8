#include "support/rig_program.h"

#include "support/rig/protocol.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    Text all, sizes; // the arguments of the function, and of its _workspace
    int count;
} Arguments;

static void add_argument(Arguments *a, const char *type, bool decides_sizes) {
    const char *text = format("*(%s *)slots[%d]", type, a->count++);
    text_item(&a->all, ", ", "%s", text);
    if (decides_sizes) text_item(&a->sizes, ", ", "%s", text);
}

// The order of the arguments is the documented one, and is not taken from the generator.
static const char *call_of(const Unit *unit) {
    Arguments a = {.all.arena = test_arena, .sizes.arena = test_arena};
    EACH (argument, unit->kernel->arguments) {
        const Tensor *tensor = argument->tensor;
        Type type = tensor ? tensor->type : argument->param->type;
        add_argument(&a, format("%s%s", type_c_name(type), tensor ? " *" : ""),
                     !tensor && !type_is_float(type));
        for (int axis = 0; tensor && tensor->strided && axis < tensor_rank(tensor); axis++)
            add_argument(&a, "int64_t", false);
    }
    EACH (dim, unit->kernel->dims)
        if ((*dim)->kind == DIM_FREE) add_argument(&a, "int64_t", true);
    Target target = unit->plans.at[0]->arch->target;
    bool is_cpu = target == TARGET_C;
    if (is_cpu && !unit->kernel->has_scratch) return format("%s(%s)", unit->name, a.all.bytes);
    const char *name = format("%s_%s", unit->name, is_cpu ? "cpu" : target_name(target));
    return format("%s(%s, callee_workspace(%s_workspace(%s))%s)", name, a.all.bytes, name,
                  text_string(&a.sizes), is_cpu ? "" : ", NULL");
}

static const char *program_source(Units units) {
    bool is_gpu = units.at[0].plans.at[0]->arch->target != TARGET_C;
    Text text = {.arena = test_arena}, callers = {.arena = test_arena};
    text_add(&text, emit_source(test_arena, units, is_gpu ? FORM_SIMULATED : FORM_SOURCE, NULL));
    text_add(&text, "#include \"support/rig/protocol.h\"\n");
    EACH (unit, units) {
        text_addf(&text, "static int call_%s(void *const *slots) {\n", unit->name);
        text_addf(&text, "    const int status = %s;\n", call_of(unit));
        if (is_gpu) text_add(&text, "    fputs(foldc_sim_error(), stderr);\n");
        text_add(&text, "    return status;\n}\n");
        text_item(&callers, ", ", "call_%s", unit->name);
    }
    text_addf(&text, "Caller *const callers[] = {%s};\n", callers.bytes);
    return text.bytes;
}

static Outcome compile(const Rig *rig, const char *const *words) {
    Strings command = split_words(rig->compiler);
    for (; *words; words++) PUSH(test_arena, command, *words);
    PUSH(test_arena, command, NULL);
    return run_program((Invocation){.argv = command.at});
}

const char *callee_build(Callee *callee, Units units) {
    const Rig *rig = callee->rig;
    const char *fixed = temp_path(format("%s.o", rig->name));
    if (!file_exists(fixed)) {
        const char *whole = temp_file("callee.c", "#include \"support/rig/callee.c\"\n"
                                                  "#include \"util/arena.c\"\n"
                                                  "#include \"util/guard.c\"\n");
        Outcome outcome = compile(
            rig, WORDS("-w", "-D_GNU_SOURCE", "-Itests", "-Igenerator", "-c", whole, "-o", fixed));
        ck_assert_msg(outcome.status == 0, "%.3000s", outcome.err);
    }
    callee->path = temp_path(units.at[0].name);
    const char *source = temp_file("kernels.c", program_source(units));
    Outcome outcome = compile(rig, WORDS("-Itests", source, fixed, "-lm", "-o", callee->path));
    return outcome.status || *outcome.err ? format("the compiler says:\n%.1500s", outcome.err)
                                          : NULL;
}

static void start(Callee *callee) {
    int requests[2], replies[2];
    ck_assert(pipe2(requests, O_CLOEXEC) == 0 && pipe2(replies, O_CLOEXEC) == 0);
    Strings command = split_words(callee->rig->emulator);
    PUSH(test_arena, command, callee->path);
    PUSH(test_arena, command, NULL);
    signal(SIGPIPE, SIG_IGN);
    fflush(NULL);
    callee->process = fork();
    ck_assert(callee->process >= 0);
    if (!callee->process) {
        dup2(requests[0], STDIN_FILENO), dup2(replies[1], STDOUT_FILENO);
        setenv("OMP_WAIT_POLICY", "passive", 1); // there may be more threads than cores
        setenv("ASAN_OPTIONS", "detect_leaks=0", 1);
        execvp(command.at[0], (char *const *)command.at);
        _exit(127);
    }
    close(requests[0]), close(replies[1]);
    callee->requests = fdopen(requests[1], "w"), callee->replies = fdopen(replies[0], "r");
}

int callee_stop(Callee *callee) {
    int status = 0;
    if (!callee->process) return status;
    fclose(callee->requests), fclose(callee->replies);
    waitpid(callee->process, &status, 0);
    callee->process = 0;
    return status;
}

typedef struct {
    Slot at[MAX_SLOTS];
    char *memory[MAX_SLOTS]; // of each tensor: its lowest element
    int count;
} Slots;

static void add_scalar(Slots *slots, uint64_t bits) {
    slots->at[slots->count++] = (Slot){.bits = bits};
}

static void add_tensor(Slots *slots, const Trial *trial, const Tensor *tensor, Operand *operand) {
    int64_t size = type_size(tensor->type);
    Extent extent = call_extent(&trial->call, tensor, operand);
    slots->memory[slots->count] = (char *)operand->data - extent.origin * size;
    slots->at[slots->count++] = (Slot){.kind = tensor->kind == TENSOR_IN ? SLOT_INPUT : SLOT_OUTPUT,
                                       .padding = trial->placement == PLACE_ODD ? size : 0,
                                       .bytes = extent.count * size,
                                       .origin = extent.origin * size,
                                       .same_as = -1};
    for (int axis = 0; tensor->strided && axis < tensor_rank(tensor); axis++)
        add_scalar(slots, (uint64_t)call_stride(tensor, operand, axis));
}

static void fill_slots(Slots *slots, const Trial *trial, Call call) {
    for (int i = 0; i < trial->kernel->arguments.count; i++) {
        Argument argument = trial->kernel->arguments.at[i];
        if (argument.tensor)
            add_tensor(slots, trial, argument.tensor, &call.operands[i]);
        else
            add_scalar(slots, value_to_bits(call.operands[i].value, argument.param->type));
    }
    EACH (dim, trial->kernel->dims)
        if ((*dim)->kind == DIM_FREE) add_scalar(slots, (uint64_t)call.sizes[(*dim)->id]);
    for (int in = 0; in < slots->count; in++)
        for (int out = 0; out < slots->count; out++)
            if (slots->at[in].kind == SLOT_INPUT && slots->at[out].kind == SLOT_OUTPUT &&
                slots->memory[in] == slots->memory[out])
                slots->at[in].same_as = out;
}

const char *callee_call(Callee *callee, int number, const Trial *trial, Call call, int threads) {
    if (!callee->process) start(callee);
    Slots slots = {0};
    fill_slots(&slots, trial, call);
    Request request = {number, threads, slots.count,
                       trial->placement == PLACE_LAST ? GUARD_AFTER : GUARD_BEFORE};
    fwrite(&request, sizeof request, 1, callee->requests);
    fwrite(slots.at, sizeof(Slot), (size_t)slots.count, callee->requests);
    for (int i = 0; i < slots.count; i++)
        if (slots.memory[i] && slots.at[i].same_as < 0)
            fwrite(slots.memory[i], 1, (size_t)slots.at[i].bytes, callee->requests);
    fflush(callee->requests);

    int64_t status = 0;
    bool answered = fread(&status, sizeof status, 1, callee->replies) == 1;
    for (int i = 0; answered && i < slots.count; i++) {
        size_t bytes = slots.at[i].kind == SLOT_OUTPUT ? (size_t)slots.at[i].bytes : 0;
        answered = !bytes || fread(slots.memory[i], bytes, 1, callee->replies) == 1;
    }
    if (answered) return status ? format("it returned %d", (int)status) : NULL;
    int end = callee_stop(callee);
    return WIFSIGNALED(end) ? strsignal(WTERMSIG(end)) : "its program gave up";
}
