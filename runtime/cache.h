// The cache's folder: one file per key, behind a checksum. An entry appears by a rename, so a
// reader needs no lock. Nothing here fails: a cache that cannot be used finds and keeps nothing.
#ifndef FOLDC_RUNTIME_CACHE_H
#define FOLDC_RUNTIME_CACHE_H

#include "base.h"

// The place of one key.
typedef struct {
    Hash key;
    int folder; // -1 without a usable cache
    int draft;  // the entry to be, locked; -1 unless it is claimed
    char name[48], draft_name[48];
} Slot;

Slot rt_slot_open(Hash key);
// Whether the entry is there and whole. The caller then frees it.
bool rt_slot_read(const Slot *slot, Bytes *entry);
// Takes the right to write the entry, so that it is built only once. Returns false while another
// process or thread has that right.
bool rt_slot_claim(Slot *slot);
void rt_slot_write(Slot *slot, Bytes entry);
void rt_slot_close(Slot *slot);

#endif
