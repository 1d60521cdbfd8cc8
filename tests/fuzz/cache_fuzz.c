// Any bytes as a cache entry. They must fail its checksum; and if they had passed, the readers of
// its records and its manifest must still be safe.
#include "cache.h"
#include "entry.h"
#include "manifest.h"

#include <fcntl.h>
#include <unistd.h>

static void read_as_file(const uint8_t *bytes, size_t length) {
    Slot slot = rt_slot_open((Hash){{(uint64_t)getpid(), 0}});
    int file = openat(slot.folder, slot.name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    Bytes entry;
    if (file < 0 || !rt_write(file, bytes, length) || rt_slot_read(&slot, &entry)) abort();
    close(file);
    unlinkat(slot.folder, slot.name, 0);
    rt_slot_close(&slot);
}

static void read_manifest(Bytes text) {
    Manifest manifest;
    if (rt_manifest_read(text, &manifest) == FOLDC_OK) {
        char *packet = calloc((size_t)manifest.workspace_offset + sizeof(void *), 1);
        uint64_t *values = calloc((size_t)manifest.step_count + 1, sizeof *values);
        if (packet && values) rt_evaluate(manifest.steps, manifest.step_count, packet, values);
        free(packet);
        free(values);
    }
    rt_manifest_free(&manifest);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    read_as_file(bytes, length);
    Bytes entry = {calloc(length + 1, 1), length}, rest = entry;
    if (!entry.at) abort();
    memcpy(entry.at, bytes, length);
    for (Origin origin; rt_origin_next(&rest, "header", &origin);)
        if (strlen(origin.path) >= length) abort();
    // Most changes break a record's length, so what follows its first line is tried by itself too.
    size_t skipped = strcspn(entry.at, "\n");
    skipped += skipped < length;
    read_manifest(rt_record(entry, "manifest"));
    read_manifest((Bytes){entry.at + skipped, length - skipped});
    free(entry.at);
    return 0;
}
