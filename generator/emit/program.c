// Fills program.c.in.
#include "emit/program.h"

#include "plan/workspace.h"

Units program_units(const Unit *unit) {
    Arena *arena = unit->kernel->graph->arena;
    Units units = {0};
    EACH (plan, unit->plans) {
        Plans callees = plan_callees(*plan);
        EACH (callee, callees) {
            const Kernel *kernel = (*callee)->kernel;
            Unit *own = NULL;
            EACH (known, units)
                if (text_equal(known->name, kernel->name)) own = known;
            if (!own) PUSH(arena, units, (Unit){kernel->name, kernel, {0}});
            PUSH(arena, (own ? own : &LAST(units))->plans, *callee);
        }
    }
    return units;
}

const Plan *unit_plan(const Unit *unit, const Arch *arch) {
    EACH (plan, unit->plans)
        if (text_equal((*plan)->arch->name, arch->name)) return *plan;
    return NULL;
}

Instruction program_copy(Arena *arena, const Pool *pool) {
    int *slots = NEW_ARRAY(arena, int, 2);
    slots[1] = 1;
    return (Instruction){DO_CALL, .call = pool->copy, .slots = slots};
}

typedef struct {
    const Plan *plan;
    Units callees;
    const char *files;
    Holes *holes;
    Scope *top; // which computes all values, as none changes from call to call
    Arena *arena;
    bool uses_scratch;
} Writer;

static const char *slot_name(const Writer *w, int number) {
    Slot slot = w->plan->program->buffers.slots.at[number];
    return text_format(w->arena, "%s_%s%d", local_stem(w->arena, slot.variable->name),
                       slot.is_next ? "next" : "slot", number);
}

static const char *held(const Writer *w, int slot) {
    return slot == NO_SLOT ? "NULL" : text_format(w->arena, "held[%s]", slot_name(w, slot));
}

static int pool_number(const Writer *w, const Pool *pool) {
    return (int)(pool - w->plan->program->buffers.pools.at) + 1;
}

// The members of the callee's struct, as emit/interface.c lays it out.
static const char *actuals_of(Writer *w, const Action *call, const char *const *pointers) {
    Graph *g = w->top->printer->graph;
    const Kernel *callee = call->callee;
    Text text = {.arena = w->arena};
    for (int i = 0; i < callee->arguments.count; i++) {
        const Tensor *tensor = callee->arguments.at[i].tensor;
        Node *value = call->actuals[i].value;
        if (tensor)
            text_item(&text, ", ", "(%s *)%s", type_c_name(tensor->type), pointers[i]);
        else if (value->op == OP_PARAM || (value->op == OP_CAST && value->type == TYPE_I32))
            text_item(&text, ", ", "%s", print_bare(w->top, value));
        else
            text_item(&text, ", ", "(%s)%s", type_c_name(value->type), print_scalar(w->top, value));
    }
    for (DimKind kind = DIM_FREE; kind <= DIM_DERIVED; kind += DIM_DERIVED - DIM_FREE)
        EACH (dim, callee->dims)
            if ((*dim)->kind == kind)
                text_item(&text, ", ", "%s",
                          print_bare(w->top, action_value(g, call, (*dim)->size)));
    if (!callee->has_scratch && w->plan->arch->target == TARGET_C) return text_string(&text);
    w->uses_scratch = true;
    text_add(&text, ", scratch");
    EACH (unit, w->callees)
        for (int i = text_equal(unit->name, callee->name) ? plans_temporaries(unit->plans).count
                                                          : 0;
             i > 0; i--)
            text_add(&text, ", NULL");
    return text_string(&text);
}

static void fill_call(Writer *w, Holes *holes, const Action *call, const char *const *pointers) {
    holes_set(holes, "title", call->callee->title);
    holes_setf(holes, "callee", "fc_%s_%s", call->callee->name, w->plan->arch->name);
    holes_setf(holes, "callee_args", "struct fc_%s_args", call->callee->name);
    holes_set(holes, "actuals", actuals_of(w, call, pointers));
}

static const char *print_call(Writer *w, const Instruction *call) {
    int count = call->call->callee->arguments.count;
    const char **pointers = NEW_ARRAY(w->arena, const char *, count);
    for (int i = 0; i < count; i++) pointers[i] = held(w, call->slots[i]);
    Holes *holes = holes_new(w->arena, w->holes);
    fill_call(w, holes, call->call, pointers);
    Node *runs = program_call_runs(w->top->printer->graph, call->call);
    holes_set(holes, "has_work",
              ir_is(runs, true) ? "" : text_concat(w->arena, " && ", print_scalar(w->top, runs)));
    return template_render(w->files, "guarded_call", holes);
}

static const char *print_body(Writer *w, Instructions body, int depth);

static const char *print_repeat(Writer *w, const Instruction *repeat, int depth) {
    Holes *holes = holes_new(w->arena, w->holes);
    Node *count = repeat->count;
    bool is_choice = count->op == OP_CAST && count->args[0]->type == TYPE_BOOL;
    holes_flag(holes, "is_choice", is_choice);
    holes_set(holes, "count", print_bare(w->top, is_choice ? count->args[0] : count));
    holes_setf(holes, "left", "left%d", depth);
    holes_set(holes, "body", print_body(w, repeat->body, depth + 1));
    return template_render(w->files, "repeat", holes);
}

static const char *print_body(Writer *w, Instructions body, int depth) {
    Text text = {.arena = w->arena};
    EACH (each, body) {
        if (each->kind == DO_MOVE)
            text_addf(&text, "%s = %s;\n", held(w, each->to), held(w, each->from));
        if (each->kind == DO_TAKE)
            text_addf(&text, "%s = fc_pool_take(&pool%d, %s);\n", held(w, each->to),
                      pool_number(w, pool_of_slot(&w->plan->program->buffers, each->to)),
                      held(w, each->from));
        if (each->kind == DO_CALL) text_add(&text, print_call(w, each));
        if (each->kind == DO_REPEAT) text_add(&text, print_repeat(w, each, depth));
    }
    return text_string(&text);
}

static const char *in_workspace(const Writer *w, Node *offset) {
    if (ir_is(offset, 0)) return "a.workspace";
    return text_concat(w->arena, "(char *)a.workspace + ", print_scalar(w->top, offset));
}

// `offsets` is moved past the pool's.
static void add_pool(Writer *w, const Pool *pool, Node ***offsets) {
    Graph *g = w->top->printer->graph;
    Holes *holes = holes_item(w->holes, "pools");
    Text homes = {.arena = w->arena}, buffers = homes;
    for (int i = 0; i < pool->outputs; i++) {
        const Slot *slot = &w->plan->program->buffers.slots.at[pool->first_slot + i];
        text_item(&homes, ", ", "%s", print_pointer(w->top->printer, slot->variable->argument));
    }
    text_add(&buffers, text_string(&homes));
    for (int i = pool->outputs; i < pool->buffers; i++)
        text_item(&buffers, ", ", "%s", in_workspace(w, *(*offsets)++));
    holes_number(holes, "number", pool_number(w, pool));
    holes_set(holes, "homes", text_string(&homes));
    holes_set(holes, "buffers", text_string(&buffers));
    holes_number(holes, "first_slot", pool->first_slot);
    holes_number(holes, "inouts", pool->inouts);
    holes_number(holes, "outputs", pool->outputs);
    holes_number(holes, "buffer_count", pool->buffers);
    holes_number(holes, "names", pool->slots);
    holes_declare(holes, "copies");
    if (!pool->copy) return;
    Holes *copy = holes_item(holes, "copies");
    const char **ends = NEW_ARRAY(w->arena, const char *, 2);
    ends[0] = "from", ends[1] = "to";
    fill_call(w, copy, pool->copy, ends);
    Node *runs = program_call_runs(g, pool->copy);
    holes_set(copy, "has_elements",
              ir_is(runs, true) ? "" : text_concat(w->arena, print_scalar(w->top, runs), " && "));
}

static void add_slots(Writer *w) {
    const Buffers *buffers = &w->plan->program->buffers;
    Text names = {.arena = w->arena}, inputs = names;
    for (int i = 0; i < buffers->slots.count; i++) {
        const Tensor *input = slot_input(buffers->slots.at[i]);
        text_item(&names, ", ", "%s", slot_name(w, i));
        if (input)
            text_addf(&inputs, "%s = (void *)(uintptr_t)%s;\n", held(w, i),
                      print_pointer(w->top->printer, input));
    }
    holes_set(w->holes, "slot_names", text_string(&names));
    holes_number(w->holes, "slot_count", buffers->slots.count);
    holes_set(w->holes, "inputs", text_string(&inputs));
}

// All that the instructions print, so that what several share gets a name.
static void add_values(Graph *g, Instructions body, Nodes *values) {
    EACH (each, body) {
        if (each->count) PUSH(g->arena, *values, each->count);
        add_values(g, each->body, values);
        if (!each->call) continue;
        PUSH(g->arena, *values, program_call_runs(g, each->call));
        for (int i = 0; i < each->call->callee->arguments.count; i++)
            PUSH(g->arena, *values, each->call->actuals[i].value);
        for (int id = 0; id < MAX_DIMS; id++) PUSH(g->arena, *values, each->call->sizes[id]);
    }
}

const char *program_function(const Holes *holes, const Unit *unit, const Plan *plan, Printer *host,
                             const char *files) {
    Arena *arena = host->graph->arena;
    const ProgramPlan *program = plan->program;
    Writer w = {plan,
                program_units(unit),
                text_concat(arena, "program.c.in ", files),
                holes_new(arena, holes),
                scope_new(host, NULL),
                .arena = arena};
    Node **offsets = program->offsets.at;
    Nodes values = nodes_concat(host->graph, program->offsets, NODES(program->scratch));
    add_values(host->graph, program->buffers.body, &values);
    EACH (pool, program->buffers.pools)
        if (pool->copy) PUSH(arena, values, pool->like->elements);
    print_expect(w.top, values);
    EACH (pool, program->buffers.pools)
        if (pool->buffers) add_pool(&w, pool, &offsets);
    add_slots(&w);
    holes_set(w.holes, "body", print_body(&w, program->buffers.body, 1));
    holes_set(w.holes, "scratch", w.uses_scratch ? in_workspace(&w, program->scratch) : "");
    holes_set(w.holes, "lines", scope_take(w.top));
    return template_render(w.files, "function", w.holes);
}
