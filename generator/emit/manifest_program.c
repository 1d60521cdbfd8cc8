// A program's lines of a manifest. Values are computed first, since that writes lines of its own.
#include "emit/manifest.h"
#include "emit/program.h"

static void write_call(Writer *w, const ProgramPlan *program, const char *keyword,
                       Instruction instruction) {
    const Action *call = instruction.call;
    const Kernel *callee = call->callee;
    Text line = {.arena = w->text.arena};
    text_addf(&line, "%s %d %d", keyword, program_callee_number(program, callee),
              manifest_value(w, program_call_runs(w->kernel->graph, call)));
    for (int i = 0; i < callee->arguments.count; i++)
        text_addf(&line, " %d",
                  callee->arguments.at[i].tensor ? instruction.slots[i]
                                                 : manifest_value(w, call->actuals[i].value));
    EACH (dim, callee->dims)
        if ((*dim)->kind == DIM_FREE)
            text_addf(&line, " %d", manifest_value(w, call->sizes[(*dim)->id]));
    text_addf(&w->text, "%s\n", text_string(&line));
}

static void write_with_value(Writer *w, const char *keyword, const Node *node) {
    int number = manifest_value(w, node);
    text_addf(&w->text, "%s %d\n", keyword, number);
}

static void write_body(Writer *w, const ProgramPlan *program, Instructions body) {
    EACH (each, body) {
        switch (each->kind) {
        case DO_MOVE: text_addf(&w->text, "move %d %d\n", each->to, each->from); break;
        case DO_TAKE: text_addf(&w->text, "take %d %d\n", each->to, each->from); break;
        case DO_CALL: write_call(w, program, "call", *each); break;
        case DO_REPEAT:
            write_with_value(w, "repeat", each->count);
            write_body(w, program, each->body);
            text_add(&w->text, "end\n");
            break;
        }
    }
}

static void write_slot(Writer *w, Slot slot) {
    const Tensor *tensor = slot.is_next ? NULL : slot.variable->argument;
    if (tensor)
        text_addf(&w->text, "slot %d\n", argument_number(w->kernel, tensor));
    else
        text_add(&w->text, "slot\n");
}

void manifest_program(Writer *w, const ProgramPlan *program) {
    const Buffers *buffers = &program->buffers;
    Node **offset = program->offsets.at;
    EACH (pool, buffers->pools) {
        text_add(&w->text, "pool\n");
        for (int i = 0; i < pool->slots; i++)
            write_slot(w, buffers->slots.at[pool->first_slot + i]);
        for (int i = pool->outputs; i < pool->buffers; i++)
            write_with_value(w, "buffer", *offset++);
        if (pool->copy) write_call(w, program, "copy", program_copy(w->text.arena, pool));
    }
    write_with_value(w, "scratch", program->scratch);
    write_body(w, program, buffers->body);
}
