// Makes a row for each machine, by picking its value of every figure.
#include "plan/tuning.h"

#include "plan/arch.h"

enum { KiB = 1 << 10, MiB = 1 << 20 };

#define CPUS(avx512, avx2, neon, generic) avx512, avx2, neon, generic, 0, 0
#define GPUS(nvidia, amd) 0, 0, 0, 0, nvidia, amd
#define BOTH(cpu, gpu) cpu, cpu, cpu, cpu, gpu, gpu
#define CPU(value) BOTH(value, 0)
#define GPU(value) BOTH(0, value)
#define FIGURE(name, ...) .name = PICK(__VA_ARGS__),

const Tuning tunings[MACHINE_COUNT] = {
#define PICK(avx512, ...) (avx512)
    {
#include "plan/tuning.inc"
    },
#undef PICK
#define PICK(a, avx2, ...) (avx2)
    {
#include "plan/tuning.inc"
    },
#undef PICK
#define PICK(a, b, neon, ...) (neon)
    {
#include "plan/tuning.inc"
    },
#undef PICK
#define PICK(a, b, c, generic, ...) (generic)
    {
#include "plan/tuning.inc"
    },
#undef PICK
#define PICK(a, b, c, d, nvidia, f) (nvidia)
    {
#include "plan/tuning.inc"
    },
#undef PICK
#define PICK(a, b, c, d, e, amd) (amd)
    {
#include "plan/tuning.inc"
    },
};

StageCosts tuning_stage_costs(const Tuning *t) {
    return (StageCosts){.let = {t->let_store_cost, t->stage_load_cost},
                        .window = {t->stage_store_cost, t->stage_load_cost},
                        .cheapest_element = t->cheapest_element,
                        .tall_window = t->tall_window,
                        .long_window = t->long_window,
                        .segment_radix = t->segment_radix,
                        .most_segments = t->most_segments,
                        .shuffled_stride = MAX_LANE_STRIDE,
                        .gather_cost = t->gather_cost};
}

KeepCosts tuning_pass_costs(const Tuning *t) {
    return (KeepCosts){t->pass_store_cost, t->pass_load_cost};
}
