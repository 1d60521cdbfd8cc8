// foldc bench on a simulated NVIDIA card: not a time, but the least time that the code allows.
#include "cli/bench.h"
#include "cli/compiled.h"
#include "cli/measure.h"
#include "cli/print.h"
#include "cli/units.h"

#include <inttypes.h>

typedef struct {
    const PlannedCall *call;
    CompiledLaunch launch;
    Bound bound;
} BoundedLaunch;

typedef struct {
    Arena *arena;
    const Kernel *kernel;
    const Arch *arch;
    const Call *call;
    double bytes;                 // of the call's own tensors
    LIST(BoundedLaunch) launches; // each distinct one
    double runs, moved, seconds;  // of them all, each as often as it runs
} Report;

// What is printed of the counts. An instruction or an access is a whole warp's.
static const char *const count_names[COUNT_KINDS] = {
    [COUNT_INSTRUCTIONS] = "instructions", [COUNT_GLOBAL] = "global accesses",
    [COUNT_SECTORS] = "sectors",           [COUNT_SHARED] = "shared accesses",
    [COUNT_CONFLICTS] = "bank conflicts",  [COUNT_SHUFFLES] = "shuffles",
    [COUNT_BARRIERS] = "barriers"};

static void print_launch_json(const Report *r, const BoundedLaunch *bounded) {
    const CompiledLaunch *launch = &bounded->launch;
    const Bound *b = &bounded->bound;
    Text limits = {.arena = r->arena}, counts = {.arena = r->arena};
    for (Limit limit = 0; limit < LIMIT_COUNT; limit++)
        text_item(&limits, ", ", "\"%s\": %.6g", limit_name(limit), b->limits[limit]);
    for (int i = 0; i < COUNT_KINDS; i++)
        if (count_names[i]) text_item(&counts, ", ", "\"%s\": %.0f", count_names[i], b->counts[i]);
    printf("\n  {\"function\": \"%s\", \"times\": %.0f, \"moved_bytes\": %.0f, \"seconds\": %.6g,\n"
           "   \"blocks\": %" PRId64 ", \"block_size\": %d, "
           "\"registers\": %d, \"spilled_bytes\": %d,\n   \"resident_blocks\": %d, "
           "\"occupancy\": %.3g, \"binds\": \"%s\",\n   \"limits\": {%s},\n   \"counts\": {%s}}",
           launch->launch->function, bounded->call->times, b->bytes, b->seconds,
           launch->grid.blocks, launch->variant->block_size, b->allocation.registers,
           b->allocation.spilled_bytes, b->resident_blocks, b->occupancy, limit_name(b->binds),
           limits.bytes, counts.bytes);
}

static void print_json(const Options *o, const Report *r) {
    bench_print_json(o, r->kernel, r->arch->name, r->call, r->seconds,
                     bound_of_copy(r->arch, r->bytes));
    printf(",\n \"bound\": {\"card\": \"%s\", \"launch_count\": %.0f, \"moved_bytes\": %.0f, "
           "\"launches\": [",
           card_of(r->arch)->name, r->runs, r->moved);
    EACH (launch, r->launches) {
        if (launch > r->launches.at) putchar(',');
        print_launch_json(r, launch);
    }
    printf("]}}\n");
}

static void print_launch(const Report *r, const BoundedLaunch *bounded) {
    const CompiledLaunch *launch = &bounded->launch;
    const Bound *b = &bounded->bound;
    const PlannedCall *call = bounded->call;
    double bytes = (double)call_bytes(call->unit.kernel, &call->call);
    printf("\n%s: %" PRId64 " blocks of %d threads, with %d registers", launch->launch->function,
           launch->grid.blocks, launch->variant->block_size, b->allocation.registers);
    if (b->allocation.spilled_bytes) printf(" and %d bytes spilled", b->allocation.spilled_bytes);
    if (r->kernel->program)
        printf("\n  %s: %.0f x %.3g MB, in at least %s each", call->unit.kernel->title, call->times,
               b->bytes / 1e6, measure_describe(r->arena, b->seconds));
    printf("\n  occupancy %.0f%%: %d on each multiprocessor\n", 100 * b->occupancy,
           b->resident_blocks);
    Table table = {.arena = r->arena};
    TABLE_ROW(&table, "", "limit", "least time", "", "by warps", "for each KiB");
    for (int limit = 0, count = 0; limit < LIMIT_COUNT; limit++, count++) {
        while (count < COUNT_KINDS && !count_names[count]) count++;
        bool has_count = count < COUNT_KINDS;
        TABLE_ROW(&table, "", limit_name(limit),
                  b->limits[limit] > 0 ? measure_describe(r->arena, b->limits[limit]) : "-",
                  limit == (int)b->binds ? "binds  " : "", has_count ? count_names[count] : "",
                  has_count ? text_format(r->arena, "%.3g", 1024 * b->counts[count] / MAX(bytes, 1))
                            : "");
    }
    table_print(&table);
}

static void print_report(const Report *r) {
    double copy = bound_of_copy(r->arch, r->bytes);
    printf("%s on a simulated %s, with %s: %.3g MB read and written\n"
           "These are bounds for the %s, from counts of the compiled code. Nothing was timed.\n",
           r->kernel->name, r->arch->name, call_describe(r->arena, r->kernel, r->call),
           r->bytes / 1e6, card_of(r->arch)->name);
    if (!r->launches.count) return;
    printf("  kernel  at least %s, so at most %.0f%% of a copy's speed\n  copy    at least %s\n",
           measure_describe(r->arena, r->seconds), 100 * copy / r->seconds,
           measure_describe(r->arena, copy));
    if (r->kernel->program)
        printf("  %.6g MB move in %.0f launch%s\n", r->moved / 1e6, r->runs,
               r->runs > 1 ? "es" : "");
    EACH (launch, r->launches) print_launch(r, launch);
}

static bool add_call(Report *r, const PlannedCall *call, Diag *diag, Compiled *compiled) {
    if (!compiled_call(r->arena, call, diag, compiled)) return false;
    EACH (launch, compiled->launches) {
        Bound bound = {.allocation = launch->allocation};
        const char *fault = bound_of_launch(r->arch, &launch->grid, &bound);
        if (fault) {
            diag_error(diag, NOWHERE, "%s has no bound: %s", launch->launch->function, fault);
            return false;
        }
        PUSH(r->arena, r->launches, (BoundedLaunch){call, *launch, bound});
        r->runs += call->times;
        r->moved += call->times * bound.bytes;
        r->seconds += call->times * bound.seconds;
    }
    return true;
}

void bench_bound(const Options *o) {
    Spec spec = {0};
    Binding b;
    Units units = {0};
    const Kernel *kernel =
        units_read(o, units_source(o), &spec) ? units_only_kernel(o, &spec) : NULL;
    if (!kernel || !runner_admits(o, kernel) || !call_bind(o, kernel, &b) ||
        !call_fill(o, kernel, &b, GPU_WORK) || !units_plan(o, &spec, units_archs(o), &units))
        return;
    Report r = {o->arena, kernel, units.at[0].plans.at[0]->arch, &b.call,
                .bytes = (double)call_bytes(kernel, &b.call)};
    Compiled compiled = {0};
    PlannedCalls calls = walk_distinct(o->arena, &units.at[0], &b.call);
    EACH (call, calls)
        if (!add_call(&r, call, o->diag, &compiled)) return;
    if (o->json)
        print_json(o, &r);
    else
        print_report(&r);
}
