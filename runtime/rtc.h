// What NVRTC and hiprtc have in common. nvrtc.c and hiprtc.c fill this in.
#ifndef FOLDC_RUNTIME_RTC_H
#define FOLDC_RUNTIME_RTC_H

#include "device.h"
#include "library.h"

enum { RTC_OPTIONS = 4 };

typedef struct {
    int (*size)(void *program, size_t *bytes);
    int (*get)(void *program, char *bytes);
} RtcOutput;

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
    RtcOutput log, code;
    int (*destroy)(void **program);
    const char *(*explain)(int result);
} Rtc;

extern Rtc rt_nvrtc, rt_hiprtc;

// The members of every Rtc's `compiler`.
int rt_rtc_find(const Compiler *compiler, char path[PATH_MAX]);
Hash rt_rtc_stamp(const Compiler *compiler, const char *found);
int rt_rtc_compile(const Compiler *compiler, Bytes source, const char *arch, Bytes *code);

// The last, in its two steps. `option` is one more, or null. The caller destroys a program that was
// built, and frees the bytes after a failure too.
int rt_rtc_build(const Rtc *rtc, const char *source, const char *arch, const char *option,
                 void **program);
int rt_rtc_fetch(const Rtc *rtc, void *program, const RtcOutput *output, Bytes *bytes);

#endif
