#include "library.h"

#include <dlfcn.h>
#include <link.h>

static void *open_soname(const Library *library, const char *soname) {
    void *handle = dlopen(soname, RTLD_NOW | RTLD_LOCAL);
    if (handle || !library->home) return handle;
    const char *home = rt_setting(library->home_setting);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s/%s", home ? home : library->home, library->folder, soname);
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static int find(const Library *library, const char *preferred, void **handle) {
    const char *path = library->setting ? rt_setting(library->setting) : NULL;
    if (path) {
        *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        return *handle ? FOLDC_OK
                       : FAIL(FOLDC_EMISSING, "cannot open %s, which %s names: %s", library->title,
                              library->setting, dlerror());
    }
    *handle = preferred ? open_soname(library, preferred) : NULL;
    // Only the release that the host uses knows the host's memory and streams.
    for (const char *const *soname = library->sonames; *soname && !*handle; soname++)
        *handle = dlopen(*soname, RTLD_NOW | RTLD_NOLOAD);
    for (const char *const *soname = library->sonames; *soname && !*handle; soname++)
        *handle = open_soname(library, *soname);
    return *handle ? FOLDC_OK
                   : FAIL(FOLDC_EMISSING, "%s was not found; %s", library->title, library->advice);
}

static int bind(Library *library, const char *preferred) {
    void *handle;
    TRY(find(library, preferred, &handle));
    for (const Symbol *symbol = library->symbols; symbol->name; symbol++) {
        void *function = dlsym(handle, symbol->name);
        if (!function && !symbol->optional)
            return FAIL(FOLDC_EMISSING, "%s is too old: it lacks %s", library->title, symbol->name);
        memcpy(symbol->pointer, (void *)&function, sizeof function);
    }
    library->handle = handle;
    return FOLDC_OK;
}

int rt_library_open(Library *library, const char *preferred) {
    if (library->handle) return FOLDC_OK;
    rt_lock();
    int status = library->handle ? FOLDC_OK : bind(library, preferred);
    rt_unlock();
    return status;
}

void rt_library_path(const Library *library, char path[PATH_MAX]) {
    struct link_map *map;
    if (dlinfo(library->handle, RTLD_DI_LINKMAP, (void *)&map) != 0 || !realpath(map->l_name, path))
        *path = 0;
}
