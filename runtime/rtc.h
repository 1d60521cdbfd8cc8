// What NVRTC and hiprtc have in common. nvrtc.c and hiprtc.c fill this in.
#ifndef FOLDC_RUNTIME_RTC_H
#define FOLDC_RUNTIME_RTC_H

#include "device.h"
#include "library.h"

enum { RTC_OPTIONS = 4 };

typedef struct {
    Compiler compiler;
    Library library;

    int (*open)(void);
    // Fails if the library cannot compile for the arch.
    int (*check_arch)(const char *arch);
    // Besides the arch: at most RTC_OPTIONS, and then null.
    const char *const *(*options)(void);

    int (*create)(void **program, const char *source, const char *name, int header_count,
                  const char **headers, const char **header_names);
    int (*compile)(void *program, int count, const char **options);
    int (*log_size)(void *program, size_t *bytes);
    int (*log)(void *program, char *text);
    int (*code_size)(void *program, size_t *bytes);
    int (*code)(void *program, char *code);
    int (*destroy)(void **program);
    const char *(*explain)(int result);
} Rtc;

extern Rtc rt_nvrtc, rt_hiprtc;

// The members of every Rtc's `compiler`.
int rt_rtc_find(const Compiler *compiler, char path[PATH_MAX]);
Hash rt_rtc_stamp(const Compiler *compiler, const char *found);
int rt_rtc_compile(const Compiler *compiler, Bytes source, const char *arch, Bytes *code);

#endif
