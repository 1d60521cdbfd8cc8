#include "library.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>

// Where toolkits, conda's packages and pip's wheels put libraries under a prefix.
#define FOLDERS "{lib64,lib,lib/python3*/site-packages/nvidia/*/lib}"

// Of a file that is installed and cannot be opened, it leaves the message.
static void *open_under(const Library *library, const char *prefix, const char *soname,
                        bool *is_broken) {
    char pattern[3 * PATH_MAX], *end = pattern;
    if (!prefix || strlen(prefix) >= PATH_MAX) return NULL;
    for (; *prefix; *end++ = *prefix++)
        if (strchr("\\*?[]{},", *prefix)) *end++ = '\\';
    snprintf(end, PATH_MAX, "/" FOLDERS "/%s", soname);
    glob_t found;
    if (glob(pattern, GLOB_BRACE, NULL, &found) != 0) return NULL;
    void *handle = NULL;
    for (size_t i = 0; i < found.gl_pathc && !handle; i++)
        handle = dlopen(found.gl_pathv[i], RTLD_NOW | RTLD_LOCAL);
    if (!handle) rt_say("cannot open %s: %s", library->title, dlerror());
    *is_broken |= !handle;
    globfree(&found);
    return handle;
}

static void *open_soname(const Library *library, const char *soname, bool *is_broken) {
    void *handle = dlopen(soname, RTLD_NOW | RTLD_LOCAL);
    if (!library->home) return handle;
    const char *home = rt_setting(library->home_setting);
    const char *prefixes[] = {home, rt_setting("VIRTUAL_ENV"), rt_setting("CONDA_PREFIX"),
                              home ? NULL : library->home};
    for (int i = 0; i < LENGTH_OF(prefixes) && !handle; i++)
        handle = open_under(library, prefixes[i], soname, is_broken);
    return handle;
}

static int find(const Library *library, const char *preferred, void **handle) {
    const char *path = library->setting ? rt_setting(library->setting) : NULL;
    if (path) {
        *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        return *handle ? FOLDC_OK
                       : FAIL(FOLDC_EMISSING, "cannot open %s, which %s names: %s", library->title,
                              library->setting, dlerror());
    }
    bool is_broken = false;
    *handle = preferred ? open_soname(library, preferred, &is_broken) : NULL;
    // Only the release that the host uses knows the host's memory and streams.
    for (const char *const *soname = library->sonames; *soname && !*handle; soname++)
        *handle = dlopen(*soname, RTLD_NOW | RTLD_NOLOAD);
    for (const char *const *soname = library->sonames; *soname && !*handle; soname++)
        *handle = open_soname(library, *soname, &is_broken);
    if (!*handle && !is_broken) rt_say("%s was not found; %s", library->title, library->advice);
    return *handle ? FOLDC_OK : FOLDC_EMISSING;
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
