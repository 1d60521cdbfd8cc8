#include "plan/arch.h"

#include "util/text.h"

#define X86 "defined(__x86_64__)"
#define CUDA(arch, count, kilobytes, cluster) \
    {.name = (arch),                          \
     .target = TARGET_CUDA,                   \
     .vector_bytes = 16,                      \
     .has_fma = true,                         \
     .warp_size = 32,                         \
     .multiprocessors = (count),              \
     .shared_bytes = (kilobytes) << 10,       \
     .cluster_size = (cluster)}
#define HIP(arch, warp, count)   \
    {.name = (arch),             \
     .target = TARGET_HIP,       \
     .vector_bytes = 16,         \
     .has_fma = true,            \
     .warp_size = (warp),        \
     .multiprocessors = (count), \
     .shared_bytes = 64 << 10,   \
     .cluster_size = 1}

static const Arch archs[] = {
    {.name = "avx512",
     .streams = true,
     .layers = "cpu/simd/avx512.c.in cpu/simd/x86.c.in cpu/simd/sse2.c.in",
     .vector_bytes = 64,
     .has_fma = true,
     .has_masked_memory = true,
     .compiles_if = X86,
     .runs_if = "FOLDC_CPU_HAS(avx512bw) && FOLDC_CPU_HAS(avx512dq) && FOLDC_CPU_HAS(avx512vl)",
     .features = "avx512f,avx512bw,avx512dq,avx512vl,fma,f16c,bmi2"},
    {.name = "avx2",
     .streams = true,
     .layers = "cpu/simd/avx2.c.in cpu/simd/x86.c.in cpu/simd/sse2.c.in",
     .vector_bytes = 32,
     .has_fma = true,
     .compiles_if = X86,
     .runs_if = "FOLDC_CPU_HAS(avx2) && FOLDC_CPU_HAS(fma)",
     .features = "avx2,fma,f16c"},
    {.name = "neon",
     .layers = "cpu/simd/neon.c.in",
     .vector_bytes = 16,
     .has_fma = true,
     .compiles_if = "defined(__aarch64__)"},
    {.name = "generic", .layers = "cpu/simd/sse2.c.in", .layers_if = X86, .vector_bytes = 16},
    {.name = "scalar"},
    CUDA("sm_75", 40, 64, 1),
    CUDA("sm_80", 108, 163, 1),
    CUDA("sm_86", 84, 99, 1),
    CUDA("sm_87", 16, 163, 1),
    CUDA("sm_89", 128, 99, 1),
    CUDA("sm_90", 132, 227, 16),
    CUDA("sm_100", 148, 227, 16),
    CUDA("sm_103", 148, 227, 16),
    CUDA("sm_120", 170, 99, 1),
    CUDA("sm_121", 48, 99, 1),
    HIP("gfx906", 64, 60),
    HIP("gfx908", 64, 120),
    HIP("gfx90a", 64, 110),
    HIP("gfx942", 64, 304),
    HIP("gfx950", 64, 256),
    HIP("gfx1030", 32, 80),
    HIP("gfx1100", 32, 96),
    HIP("gfx1101", 32, 60),
    HIP("gfx1102", 32, 32),
    HIP("gfx1200", 32, 32),
    HIP("gfx1201", 32, 64),
};

const char *target_name(Target target) {
    return target == TARGET_C ? "c" : target == TARGET_CUDA ? "cuda" : "hip";
}

bool arch_runs_here(const Arch *arch) {
#if defined(__x86_64__)
    if (text_equal(arch->name, "avx2"))
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (text_equal(arch->name, "avx512"))
        return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512vl");
#elif defined(__aarch64__)
    if (text_equal(arch->name, "neon")) return true;
#endif
    return arch->target == TARGET_C && !arch->compiles_if;
}

const Arch *arch_find(const char *name) {
    for (const Arch *arch = archs; arch < archs + COUNT_OF(archs); arch++)
        if (text_equal(name, "native") ? arch_runs_here(arch) : text_equal(name, arch->name))
            return arch;
    return NULL;
}

Archs arch_all(Arena *arena, Target target) {
    Archs all = {0};
    for (const Arch *arch = archs; arch < archs + COUNT_OF(archs); arch++)
        if (arch->target == target) PUSH(arena, all, arch);
    return all;
}

Archs arch_defaults(Arena *arena, Target target) {
    Archs all = arch_all(arena, target), defaults = {0};
    const char *gpu = target == TARGET_CUDA ? "sm_80" : "gfx90a";
    EACH (arch, all)
        if (target == TARGET_C ? (*arch)->vector_bytes > 0 : text_equal((*arch)->name, gpu))
            PUSH(arena, defaults, *arch);
    return defaults;
}
