#include "front/c/libclang.h"

#include "front/front.h"
#include "util/file.h"

#include <dlfcn.h>
#include <stdlib.h>

enum { OLDEST_VERSION = 17, NEWEST_VERSION = 30 };

// A library that is kept is never closed, as LLVM does not survive that.
static const Clang *try_library(Arena *arena, const char *name, bool apart) {
    void *library = apart ? dlmopen(LM_ID_NEWLM, name, RTLD_LAZY) : dlopen(name, RTLD_LAZY);
    if (!library) return NULL;
    Clang clang = {.arena = arena};
    static const struct {
        const char *name;
        size_t offset;
    } functions[] = {
#define X(name) {"clang_" #name, offsetof(Clang, name)},
        LIBCLANG_FUNCTIONS(X)
#undef X
    };
    void *address = NULL;
    for (int i = 0; i < COUNT_OF(functions); i++) {
        address = dlsym(library, functions[i].name);
        if (!address) return NULL;
        memcpy((char *)&clang + functions[i].offset, (void *)&address, sizeof address);
    }
    Dl_info info;
    clang.path = dladdr(address, &info) ? info.dli_fname : name;
    const char *version = libclang_string(&clang, clang.getClangVersion());
    clang.resources = text_format(arena, "%s/../lib/clang/%ld", path_folder(arena, clang.path),
                                  strtol(version + strcspn(version, "123456789"), NULL, 10));
    return NEW(arena, clang);
}

const Clang *libclang_open(Arena *arena, bool apart) {
    const char *chosen = getenv("FOLDC_LIBCLANG");
    if (chosen && *chosen) return try_library(arena, chosen, apart);
    // Debian's two names, then Fedora's two; LLVM's own builds have kept the number 13.
    const Clang *clang = NULL;
    for (int v = NEWEST_VERSION; v >= OLDEST_VERSION && !clang; v--) {
        const char *names[] = {text_format(arena, "libclang-%d.so.%d", v, v),
                               text_format(arena, "libclang-%d.so.1", v),
                               text_format(arena, "libclang.so.%d.1", v),
                               text_format(arena, "libclang.so.%d", v)};
        for (int i = 0; i < COUNT_OF(names) && !clang; i++)
            clang = try_library(arena, names[i], apart);
    }
    if (!clang) clang = try_library(arena, "libclang.so.13", apart);
    return clang ? clang : try_library(arena, "libclang.so", apart);
}

const char *front_libclang(Arena *arena) {
    const Clang *clang = libclang_open(arena, false);
    if (!clang) return NULL;
    return text_format(arena, "%s (%s)", clang->path,
                       libclang_string(clang, clang->getClangVersion()));
}

const char *libclang_string(const Clang *clang, CXString string) {
    const char *text = clang->getCString(string);
    text = text ? text_slice(clang->arena, text, strlen(text)) : "";
    clang->disposeString(string);
    return text;
}

const char *libclang_name(const Clang *clang, CXCursor cursor) {
    const char *name = libclang_string(clang, clang->getCursorSpelling(cursor));
    return text_starts(name, RENAMED) ? name + strlen(RENAMED) : name;
}

typedef struct {
    Arena *arena;
    Cursors cursors;
} Gathering;

static enum CXVisitorResult gather(CXCursor cursor, CXClientData data) {
    Gathering *gathering = data;
    PUSH(gathering->arena, gathering->cursors, cursor);
    return CXVisit_Continue;
}

static enum CXChildVisitResult gather_child(CXCursor cursor, CXCursor parent, CXClientData data) {
    (void)parent;
    gather(cursor, data);
    return CXChildVisit_Continue;
}

Cursors libclang_children(const Clang *clang, CXCursor cursor) {
    Gathering gathering = {.arena = clang->arena};
    clang->visitChildren(cursor, gather_child, &gathering);
    return gathering.cursors;
}

Cursors libclang_fields(const Clang *clang, CXType record) {
    Gathering gathering = {.arena = clang->arena};
    clang->Type_visitFields(record, gather, &gathering);
    return gathering.cursors;
}
