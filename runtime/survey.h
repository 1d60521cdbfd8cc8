// What foldc's commands ask of the runtime beyond foldc.h. This header is not installed.
// Results and messages are as in foldc.h.
#ifndef FOLDC_RUNTIME_SURVEY_H
#define FOLDC_RUNTIME_SURVEY_H

#include <limits.h>
#include <stdint.h>

typedef struct {
    char name[256], arch[64];
    int warp_size, multiprocessors;
    int shared_bytes; // per block, at most
    int has_clusters;
    int has_pools; // memory can be allocated in stream order
} GpuFacts;

// `target` is "cuda" or "hip". Fails past the last device, and for 0 where there is none.
int rt_survey_gpu(const char *target, int index, GpuFacts *facts);

// The path of the compiler that a load would use for "c" (cc), "cuda" (NVRTC) or "hip" (hiprtc).
int rt_survey_compiler(const char *target, char path[PATH_MAX]);

// Compiles CUDA as a load would. Gives its PTX and ptxas's report, which the caller frees.
int rt_survey_ptx(const char *source, const char *arch, char **ptx, char **report);

typedef struct {
    char folder[PATH_MAX];
    int64_t entries, bytes, limit;
} CacheFacts;

// A folder that is not there yet is empty. These fail if none is named, or it is not trusted.
int rt_survey_cache(CacheFacts *facts);
// Removes the cache's own files, and no others.
int rt_clear_cache(void);

#endif
