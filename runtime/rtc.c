// Compiling device source in this process, with NVRTC or hiprtc.
#include "rtc.h"

#include "process.h"

int rt_rtc_find(const Compiler *compiler, char path[PATH_MAX]) {
    const Rtc *rtc = (const Rtc *)compiler;
    TRY(rtc->open());
    rt_library_path(&rtc->library, path);
    return FOLDC_OK;
}

// Opening the library to ask would cost more than all the rest of a warm load.
Hash rt_rtc_stamp(const Compiler *compiler, const char *found) {
    const char *named = rt_setting(((const Rtc *)compiler)->library.setting);
    return rt_stamp(named ? named : found);
}

static int refuse(const Rtc *rtc, void *program, const char *arch, int result) {
    size_t bytes = 0;
    char *log = program && !rtc->log_size(program, &bytes) ? calloc(bytes + 1, 1) : NULL;
    if (log && bytes) rtc->log(program, log);
    rt_say("%s cannot compile the kernel for %s: %s\n%.8000s", rtc->library.title, arch,
           rtc->explain(result), log ? log : "");
    free(log);
    return FOLDC_ECOMPILE;
}

static int compile(const Rtc *rtc, void *program, const char *arch, Bytes *code) {
    char arch_option[96];
    snprintf(arch_option, sizeof arch_option, "--gpu-architecture=%s", arch);
    const char *options[RTC_OPTIONS + 1] = {arch_option};
    int count = 1;
    for (const char *const *option = rtc->options(); *option; option++) options[count++] = *option;
    int result = rtc->compile(program, count, options);
    if (!result) result = rtc->code_size(program, &code->length);
    if (result) return refuse(rtc, program, arch, result);
    code->at = calloc(code->length + 1, 1);
    if (!code->at) return OUT_OF_MEMORY;
    result = rtc->code(program, code->at);
    return result ? refuse(rtc, program, arch, result) : FOLDC_OK;
}

int rt_rtc_compile(const Compiler *compiler, Bytes source, const char *arch, Bytes *code) {
    const Rtc *rtc = (const Rtc *)compiler;
    TRY(rtc->open());
    TRY(rtc->check_arch(arch));
    void *program = NULL;
    int result = rtc->create(&program, source.at, "kernel.cu", 0, NULL, NULL);
    if (result) return refuse(rtc, NULL, arch, result);
    int status = compile(rtc, program, arch, code);
    rtc->destroy(&program);
    return status;
}
