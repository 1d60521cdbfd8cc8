// For libFuzzer: the bytes of a cache entry behind its checksum, or what `foldc module` prints, go
// through all that reads them short of loading the code. The runtime's sources are all it links.
#include "entry.h"
#include "kernel.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void ask_about_a_call(const foldc_kernel *kernel) {
    const Manifest *m = &kernel->manifest;
    foldc_value values[DIM_LIMIT + ARGUMENT_LIMIT];
    size_t count = 0, bytes;
    for (int i = 0; i < m->extent_count; i++)
        if (m->extents[i].kind == EXTENT_FREE)
            values[count++] = foldc_integer(m->extents[i].name, 5 + i);
    for (int i = 0; i < m->formal_count; i++)
        if (m->formals[i].facts.role == FOLDC_PARAM)
            values[count++] = foldc_integer(m->formals[i].facts.name, 1);
    foldc_workspace_size(kernel, values, count, &bytes);
    int64_t shape[RANK_LIMIT];
    if (m->formal_count) foldc_shape(kernel, values, count, m->formals[0].facts.name, shape);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Bytes entry = {calloc(size + 1, 1), size}, rest = entry;
    if (!entry.at) return 0;
    memcpy(entry.at, data, size);
    for (Origin origin; rt_origin_next(&rest, "header", &origin);)
        rt_hash_text(origin.hash, origin.path);
    // A length rarely survives a change to what it counts, so bare manifests are read too.
    Bytes manifest = rt_record(entry, "manifest");
    foldc_kernel kernel = {0};
    if (rt_manifest_read(manifest.at ? manifest : entry, &kernel.manifest) == FOLDC_OK)
        ask_about_a_call(&kernel);
    rt_manifest_free(&kernel.manifest);
    free(entry.at);
    return 0;
}
