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
    Bytes log = {0};
    if (program) rt_rtc_fetch(rtc, program, &rtc->log, &log);
    rt_say("%s cannot compile the kernel for %s: %s\n%.8000s", rtc->library.title, arch,
           rtc->explain(result), log.at ? log.at : "");
    free(log.at);
    return FOLDC_ECOMPILE;
}

int rt_rtc_build(const Rtc *rtc, const char *source, const char *arch, const char *option,
                 void **program) {
    TRY(rtc->open());
    TRY(rtc->check_arch(arch));
    char arch_option[96];
    snprintf(arch_option, sizeof arch_option, "--gpu-architecture=%s", arch);
    const char *options[RTC_OPTIONS + 2] = {arch_option, option};
    int count = option ? 2 : 1;
    for (const char *const *own = rtc->options(); *own; own++) options[count++] = *own;
    int result = rtc->create(program, source, "kernel.cu", 0, NULL, NULL);
    if (result) return refuse(rtc, NULL, arch, result);
    result = rtc->compile(*program, count, options);
    if (!result) return FOLDC_OK;
    int status = refuse(rtc, *program, arch, result);
    rtc->destroy(program);
    return status;
}

int rt_rtc_fetch(const Rtc *rtc, void *program, const RtcOutput *output, Bytes *bytes) {
    int result = output->size(program, &bytes->length);
    bytes->at = result ? NULL : calloc(bytes->length + 1, 1);
    if (!result && !bytes->at) return OUT_OF_MEMORY;
    if (!result && bytes->length) result = output->get(program, bytes->at);
    return result ? FAIL(FOLDC_ECOMPILE, "%s gives no result: %s", rtc->library.title,
                         rtc->explain(result))
                  : FOLDC_OK;
}

int rt_rtc_compile(const Compiler *compiler, Bytes source, const char *arch, Bytes *code) {
    const Rtc *rtc = (const Rtc *)compiler;
    void *program = NULL;
    TRY(rt_rtc_build(rtc, source.at, arch, NULL, &program));
    int status = rt_rtc_fetch(rtc, program, &rtc->code, code);
    rtc->destroy(&program);
    return status;
}
