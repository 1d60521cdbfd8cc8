#include "stand_in.h"

#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct StandInModule {
    const Elf64_Ehdr *image;
    int owner; // what was current when it was loaded
    StandInFunction functions[64];
    int function_count;
};

bool stand_in_call(const char *name, const char *details) {
    size_t used = strlen(stand_in.log);
    snprintf(stand_in.log + used, sizeof stand_in.log - used, "%s%s@%d ", name, details,
             stand_in.current);
    return !stand_in.failing || strcmp(stand_in.failing, name) != 0;
}

bool stand_in_load(StandInModule **module, const void *image, int machine) {
    const Elf64_Ehdr *elf = image;
    if (!stand_in_call("load", "") || (uintptr_t)image % sizeof(uint64_t) ||
        memcmp(image, ELFMAG, SELFMAG) != 0 || elf->e_machine != machine)
        return false;
    *module = malloc(sizeof **module);
    if (!*module) return false;
    **module = (StandInModule){.image = elf, .owner = stand_in.current};
    stand_in.modules++;
    return true;
}

static bool defines(const Elf64_Ehdr *image, const char *name) {
    const char *bytes = (const char *)image;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(bytes + image->e_shoff);
    for (const Elf64_Shdr *table = sections; table < sections + image->e_shnum; table++) {
        if (table->sh_type != SHT_SYMTAB && table->sh_type != SHT_DYNSYM) continue;
        const Elf64_Sym *symbols = (const Elf64_Sym *)(bytes + table->sh_offset);
        const char *names = bytes + sections[table->sh_link].sh_offset;
        for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++)
            if (strcmp(names + symbols[i].st_name, name) == 0) return true;
    }
    return false;
}

bool stand_in_function(StandInFunction **function, StandInModule *module, const char *name) {
    size_t room = sizeof module->functions / sizeof *module->functions;
    if (!defines(module->image, name) || (size_t)module->function_count == room) return false;
    *function = &module->functions[module->function_count++];
    **function = (StandInFunction){.module = module, .dynamic_limit = 48 << 10};
    snprintf((*function)->name, sizeof(*function)->name, "%s", name);
    return true;
}

bool stand_in_unload(StandInModule *module) {
    if (!stand_in_call("unload", "") || module->owner != stand_in.current) return false;
    free(module);
    stand_in.modules--;
    return true;
}

bool stand_in_launch(const StandInFunction *function, const unsigned grid[3],
                     const unsigned block[3], unsigned shared_bytes, const void *stream,
                     void **parameters, void **extra) {
    char details[256];
    snprintf(details, sizeof details, "(%s,%u,%ux%ux%u,%u,%zu)", function->name, grid[0], block[0],
             block[1], block[2], shared_bytes, (size_t)stream);
    unsigned threads = block[0] * block[1] * block[2];
    if (!stand_in_call("launch", details) || function->module->owner != stand_in.current ||
        !grid[0] || grid[0] > INT32_MAX || grid[1] != 1 || grid[2] != 1 || !threads ||
        threads > 1024 || shared_bytes > (unsigned)function->dynamic_limit || !parameters || extra)
        return false;
    memcpy(stand_in.parameter, parameters[0], stand_in.parameter_bytes);
    if (stand_in.on_launch) stand_in.on_launch(function->name, parameters[0]);
    return true;
}

static bool call_on(const char *name, void *const *stream) {
    char details[32] = "";
    if (stream) snprintf(details, sizeof details, "(%zu)", (size_t)*stream);
    return stand_in_call(name, details) && (!stream || stand_in.has_pools);
}

bool stand_in_allocate(void **memory, size_t bytes, void *const *stream) {
    if (!call_on("allocate", stream) || !bytes || posix_memalign(memory, 256, bytes)) return false;
    stand_in.allocations++;
    return true;
}

bool stand_in_free(void *memory, void *const *stream) {
    if (!call_on("free", stream)) return false;
    free(memory);
    stand_in.allocations--;
    return true;
}
