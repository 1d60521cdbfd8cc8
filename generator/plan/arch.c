#include "plan/arch.h"

#include "util/text.h"

#include <stdlib.h>

#define X86 "defined(__x86_64__)"
#define CUDA(arch, count, kilobytes, cluster) \
    {.name = (arch),                          \
     .target = TARGET_CUDA,                   \
     .tuning = &tunings[MACHINE_NVIDIA],      \
     .vector_bytes = 16,                      \
     .has_fma = true,                         \
     .warp_size = 32,                         \
     .multiprocessors = (count),              \
     .shared_bytes = (kilobytes) << 10,       \
     .has_pairs = (cluster) > 1,              \
     .cluster_size = (cluster)}
#define HIP(arch, warp, count)        \
    {.name = (arch),                  \
     .target = TARGET_HIP,            \
     .tuning = &tunings[MACHINE_AMD], \
     .vector_bytes = 16,              \
     .has_fma = true,                 \
     .warp_size = (warp),             \
     .multiprocessors = (count),      \
     .shared_bytes = 64 << 10,        \
     .has_pairs = true,               \
     .cluster_size = 1}

static const Arch archs[] = {
    {.name = "avx512",
     .tuning = &tunings[MACHINE_AVX512],
     .streams = true,
     .gathers = true,
     .layers = "cpu/simd/avx512.c.in cpu/simd/x86.c.in cpu/simd/x86_shuffles.c.in "
               "cpu/simd/sse2.c.in",
     .vector_bytes = 64,
     .has_fma = true,
     .has_masked_memory = true,
     .compiles_if = X86,
     .runs_if = "FOLDC_CPU_HAS(avx512bw) && FOLDC_CPU_HAS(avx512dq) && FOLDC_CPU_HAS(avx512vl)",
     .features = "avx512f,avx512bw,avx512dq,avx512vl,fma,f16c,bmi2"},
    {.name = "avx2",
     .tuning = &tunings[MACHINE_AVX2],
     .streams = true,
     .gathers = true,
     .layers = "cpu/simd/avx2.c.in cpu/simd/x86.c.in cpu/simd/x86_shuffles.c.in "
               "cpu/simd/sse2.c.in",
     .vector_bytes = 32,
     .has_fma = true,
     .compiles_if = X86,
     .runs_if = "FOLDC_CPU_HAS(avx2) && FOLDC_CPU_HAS(fma)",
     .features = "avx2,fma,f16c"},
    {.name = "neon",
     .tuning = &tunings[MACHINE_NEON],
     .layers = "cpu/simd/neon.c.in",
     .vector_bytes = 16,
     .has_fma = true,
     .compiles_if = "defined(__aarch64__)"},
    {.name = "generic",
     .tuning = &tunings[MACHINE_GENERIC],
     .layers = "cpu/simd/sse2.c.in",
     .layers_if = X86,
     .vector_bytes = 16},
    {.name = "scalar", .tuning = &tunings[MACHINE_GENERIC]},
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

// The number in sm_86, sm_90a or gfx90c, which grows with the release; 0 for any other name.
static long gpu_version(const char *name) {
    enum { FIRST_CUDA = 50, FIRST_HIP = 0x700 }; // that the toolkits of the last years compile for
    bool is_cuda = text_starts(name, "sm_");
    if (!is_cuda && !text_starts(name, "gfx")) return 0;
    const char *digits = name + strlen("sm_");
    size_t count = strspn(digits, is_cuda ? "0123456789" : "0123456789abcdef");
    const char *rest = digits + count + (is_cuda && digits[count] && strchr("af", digits[count]));
    if (*rest || *digits == '0' || *digits > '9' || count > (is_cuda ? 3 : 4)) return 0;
    long version = strtol(digits, NULL, is_cuda ? 10 : 16);
    return version >= (is_cuda ? FIRST_CUDA : FIRST_HIP) ? version : 0;
}

static const Arch *like_nearest(Arena *arena, const char *name) {
    long version = gpu_version(name);
    Target target = *name == 's' ? TARGET_CUDA : TARGET_HIP;
    const Arch *nearest = NULL;
    for (const Arch *row = archs; version && row < archs + COUNT_OF(archs); row++)
        if (row->target == target && (!nearest || labs(gpu_version(row->name) - version) <
                                                      labs(gpu_version(nearest->name) - version)))
            nearest = row;
    if (!nearest) return NULL;
    Arch arch = *nearest;
    arch.name = text_format(arena, "%s", name);
    arch.nearest = nearest->name;
    arch.cluster_size = MIN(arch.cluster_size, PORTABLE_CLUSTER);
    return NEW(arena, arch);
}

const Arch *arch_find(Arena *arena, const char *name) {
    for (const Arch *arch = archs; arch < archs + COUNT_OF(archs); arch++)
        if (text_equal(name, "native") ? arch_runs_here(arch) : text_equal(name, arch->name))
            return arch;
    return like_nearest(arena, name);
}

const Arch *arch_fit(Arena *arena, const Arch *arch, DeviceReport device) {
    if (!arch->nearest) return arch;
    Arch fitted = *arch;
    if (device.warp_size == 32 || device.warp_size == 64) fitted.warp_size = device.warp_size;
    if (device.multiprocessors > 0) fitted.multiprocessors = device.multiprocessors;
    if (device.shared_bytes > 0) fitted.shared_bytes = device.shared_bytes;
    fitted.cluster_size = device.has_clusters ? PORTABLE_CLUSTER : 1;
    return NEW(arena, fitted);
}

static bool comes_before(const Arch *a, const Arch *b) {
    return a->target == TARGET_C ? a < b : gpu_version(a->name) < gpu_version(b->name);
}

void archs_insert(Arena *arena, Archs *list, const Arch *arch) {
    EACH (known, *list)
        if (text_equal((*known)->name, arch->name)) return;
    PUSH(arena, *list, arch);
    for (int i = list->count - 1; i > 0 && comes_before(arch, list->at[i - 1]); i--)
        list->at[i] = list->at[i - 1], list->at[i - 1] = arch;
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
