// foldc devices: what --device and --arch can name on this machine, and the tools that were found.
#include "cli/commands.h"
#include "cli/print.h"
#include "foldc.h"
#include "survey.h"

static const char *absence(Arena *arena) {
    return text_format(arena, "none: %s", foldc_error());
}

static void add_gpus(Table *table, const char *target) {
    GpuFacts gpu;
    int index = 0;
    for (; rt_survey_gpu(target, index, &gpu) == FOLDC_OK; index++)
        TABLE_ROW(table, text_format(table->arena, "%s:%d", target, index),
                  text_format(table->arena, "%s, %s", gpu.arch, gpu.name));
    if (!index) TABLE_ROW(table, target, absence(table->arena));
}

static void add_compiler(Table *table, const char *name, const char *target) {
    char path[PATH_MAX];
    bool found = rt_survey_compiler(target, path) == FOLDC_OK;
    TABLE_ROW(table, name, found ? text_format(table->arena, "%s", path) : absence(table->arena));
}

void command_devices(const Options *o) {
    Table table = {.arena = o->arena};
    Text cpu = {.arena = o->arena};
    Archs archs = arch_all(o->arena, TARGET_C);
    EACH (arch, archs)
        if (arch_runs_here(*arch))
            text_item(&cpu, ", ", "%s%s", (*arch)->name, cpu.length ? "" : " (native)");
    TABLE_ROW(&table, "cpu", cpu.bytes);
    add_gpus(&table, "cuda");
    add_gpus(&table, "hip");
    add_compiler(&table, "cc", "c");
    const char *libclang = front_libclang(o->arena);
    TABLE_ROW(&table, "libclang", libclang ? libclang : "none: c { } needs version 17 or later");
    add_compiler(&table, "NVRTC", "cuda");
    add_compiler(&table, "hiprtc", "hip");
    table_print(&table);
}
