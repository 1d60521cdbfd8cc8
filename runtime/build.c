// The tools are not part of the key, since a hit must work where they are not installed. An entry
// says what they were like instead, and is stale if one is installed and differs.
#include "build.h"

#include "cache.h"
#include "entry.h"
#include "process.h"

#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { MAX_HEADER = 64 << 20 };
// How long to wait for another's build of the same entry; it may have been stopped.
enum { PAUSE_MILLISECONDS = 5, MAX_PAUSES = 6000 };

// Zeros if it is not there.
static Hash hash_header(const char *path) {
    Bytes text;
    if (!rt_read_path(path, MAX_HEADER, &text)) return (Hash){0};
    Hash hash = rt_hash((Hash){0}, text.at, text.length);
    free(text.at);
    return hash;
}

static bool has_changed(Hash then, Hash now) {
    return !rt_same_hash(now, (Hash){0}) && !rt_same_hash(then, now);
}

static bool is_fresh(const Build *build, Bytes entry) {
    const Compiler *compiler = build->device->compiler;
    char path[PATH_MAX];
    Origin was;
    if (build->generator) {
        const char *report = rt_record(entry, "report").at;
        if (report && !rt_equal(report, build->report)) return false;
        if (!rt_origin_next(&entry, "generator", &was)) return false;
        if (rt_find_program(build->generator, path) && has_changed(was.hash, rt_stamp(path)))
            return false;
    }
    for (Bytes headers = entry; rt_origin_next(&headers, "header", &was);)
        if (!rt_same_hash(was.hash, hash_header(was.path))) return false;
    if (!compiler) return true;
    return rt_origin_next(&entry, "compiler", &was) &&
           !has_changed(was.hash, compiler->stamp(compiler, was.path));
}

static bool load_cached(const Build *build, const Slot *slot) {
    Bytes entry;
    if (!rt_slot_read(slot, &entry)) return false;
    Bytes code = rt_record(entry, "code");
    bool loaded = code.at && is_fresh(build, entry) &&
                  build->accept(build->context, rt_record(entry, "manifest"), code) == FOLDC_OK;
    free(entry.at);
    return loaded;
}

// What one attempt to build has gathered.
typedef struct {
    struct timespec started;
    Outcome generated;
    Bytes code;
    FILE *entry;
    bool is_doubtful; // a header changed meanwhile, so the code may be of either version
} Attempt;

static int generate(const Build *build, Attempt *attempt) {
    enum { SPEC_FAULT = 1, WRONG_USAGE, MISSING_LIBRARY };
    char path[PATH_MAX];
    if (!rt_find_program(build->generator, path))
        return FAIL(FOLDC_EMISSING,
                    "the kernel is not in the cache, and the generator '%s' was not found; install "
                    "foldc, or set FOLDC to its path",
                    build->generator);
    rt_origin_add(attempt->entry, "generator", (Origin){rt_stamp(path), ""});
    build->argv[0] = path;
    Outcome *outcome = &attempt->generated;
    int status = rt_run(build->argv, build->text, outcome);
    build->argv[0] = NULL;
    TRY(status);
    const char *said = rt_record(outcome->output, "status").at;
    int exit = said ? *said - '0' : outcome->exit;
    if (exit == 0 && said && rt_record(outcome->output, "source").at) return FOLDC_OK;
    if (exit < SPEC_FAULT || exit > MISSING_LIBRARY || !outcome->log.length)
        return rt_outcome_failure(outcome, path);
    return FAIL(exit == MISSING_LIBRARY ? FOLDC_EMISSING : FOLDC_ESPEC, "%s", outcome->log.at);
}

static bool changed_since(const char *path, struct timespec time) {
    struct stat file;
    return stat(path, &file) == 0 &&
           (file.st_ctim.tv_sec > time.tv_sec ||
            (file.st_ctim.tv_sec == time.tv_sec && file.st_ctim.tv_nsec >= time.tv_nsec));
}

static void record_headers(Attempt *attempt) {
    Bytes records = attempt->generated.output;
    for (Bytes header; rt_record_next(&records, "header", &header);) {
        rt_origin_add(attempt->entry, "header", (Origin){hash_header(header.at), header.at});
        attempt->is_doubtful |= changed_since(header.at, attempt->started);
    }
}

static int compile(const Device *device, Bytes source, Attempt *attempt) {
    const Compiler *compiler = device->compiler;
    char path[PATH_MAX];
    TRY(compiler->find(compiler, path));
    rt_origin_add(attempt->entry, "compiler", (Origin){compiler->stamp(compiler, path), path});
    return compiler->compile(compiler, source, device->facts.arch, &attempt->code);
}

static int make(const Build *build, Attempt *attempt) {
    Bytes source = build->text, manifest = {0};
    if (build->generator) {
        TRY(generate(build, attempt));
        source = rt_record(attempt->generated.output, "source");
        manifest = rt_record(attempt->generated.output, "manifest");
        Bytes report = rt_record(attempt->generated.output, "report");
        if (report.at) rt_record_add(attempt->entry, "report", report);
    }
    record_headers(attempt);
    if (build->device->compiler) TRY(compile(build->device, source, attempt));
    if (manifest.at) rt_record_add(attempt->entry, "manifest", manifest);
    rt_record_add(attempt->entry, "code", attempt->code);
    return build->accept(build->context, manifest, attempt->code);
}

static int make_and_store(const Build *build, Slot *slot) {
    Bytes entry = {0};
    Attempt attempt = {.entry = open_memstream(&entry.at, &entry.length)};
    if (!attempt.entry) return OUT_OF_MEMORY;
    clock_gettime(CLOCK_REALTIME, &attempt.started);
    int status = make(build, &attempt);
    bool whole = !ferror(attempt.entry);
    whole &= fclose(attempt.entry) == 0;
    if (status == FOLDC_OK && whole && !attempt.is_doubtful) rt_slot_write(slot, entry);
    free(entry.at);
    free(attempt.code.at);
    rt_outcome_free(&attempt.generated);
    return status;
}

int rt_build(const Build *build) {
    Hash key = rt_hash_text(build->key, FOLDC_VERSION_STRING);
    key = rt_hash_text(key, build->device->facts.arch);
    Slot slot = rt_slot_open(rt_hash(key, build->text.at, build->text.length));
    bool loaded = load_cached(build, &slot);
    if (!loaded) {
        for (int pauses = 0; pauses < MAX_PAUSES && !rt_slot_claim(&slot); pauses++)
            usleep(PAUSE_MILLISECONDS * 1000);
        loaded = load_cached(build, &slot); // whoever held the claim has just built it
    }
    int status = loaded ? FOLDC_OK : make_and_store(build, &slot);
    rt_slot_close(&slot);
    return status;
}
