// The program that a rig links with generated kernels. It makes the calls that come on standard
// input, with each tensor against a guard page and the inputs read-only.
#include "protocol.h"

#include "util/guard.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef _OPENMP
#include <omp.h>
#endif

enum { PATIENCE = 120 }; // seconds, after which a call is taken to be endless

static void *workspace;
static size_t workspace_bytes;

void *callee_workspace(size_t bytes) {
    if (!bytes) return NULL;
    workspace_bytes = (bytes + 255) / 256 * 256;
    workspace = guarded_alloc(workspace_bytes, GUARD_AFTER);
    return memset(workspace, 0xA7, workspace_bytes);
}

static void receive(void *bytes, int64_t count) {
    if (fread(bytes, 1, (size_t)count, stdin) != (size_t)count) exit(0);
}

static char *receive_tensor(const Slot *slot, Guard guard) {
    char *memory = guarded_alloc((size_t)(slot->padding + slot->bytes), guard);
    receive(memory + slot->padding, slot->bytes);
    size_t skipped = (uintptr_t)memory % (size_t)getpagesize();
    if (slot->kind == SLOT_INPUT)
        mprotect(memory - skipped, skipped + (size_t)(slot->padding + slot->bytes), PROT_READ);
    return memory + slot->padding;
}

static void serve(Request request) {
    Slot slots[MAX_SLOTS];
    char *memory[MAX_SLOTS] = {0}, *pointers[MAX_SLOTS];
    void *arguments[MAX_SLOTS];
    receive(slots, request.slots * (int64_t)sizeof *slots);
    for (int i = 0; i < request.slots; i++)
        if (slots[i].kind != SLOT_SCALAR && slots[i].same_as < 0)
            memory[i] = receive_tensor(&slots[i], (Guard)request.guard);
    for (int i = 0; i < request.slots; i++) {
        arguments[i] = &slots[i].bits;
        if (slots[i].kind == SLOT_SCALAR) continue;
        pointers[i] = memory[slots[i].same_as < 0 ? i : slots[i].same_as] + slots[i].origin;
        arguments[i] = (void *)&pointers[i];
    }
#ifdef _OPENMP
    omp_set_num_threads((int)request.threads);
#endif
    alarm(PATIENCE);
    int64_t status = callers[request.kernel](arguments);
    alarm(0);

    fwrite(&status, sizeof status, 1, stdout);
    for (int i = 0; i < request.slots; i++) {
        if (slots[i].kind == SLOT_OUTPUT) fwrite(memory[i], 1, (size_t)slots[i].bytes, stdout);
        if (memory[i])
            guarded_free(memory[i] - slots[i].padding, (size_t)(slots[i].padding + slots[i].bytes));
    }
    fflush(stdout);
    if (workspace) guarded_free(workspace, workspace_bytes);
    workspace = NULL;
}

int main(void) {
    for (Request request;;) {
        receive(&request, sizeof request);
        serve(request);
    }
}
