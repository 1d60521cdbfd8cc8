// What `foldc module` prints, and what a cache entry holds: a list of records, each
//
//   TAG LENGTH \n  that many bytes  NUL
//
// The generator gives `manifest`, `source`, a `header` for each path that an #include may have
// looked at, `report` if the plan depends on the device's, and last `status`. An entry has
// `manifest`, `code`, that `report`, and what the code was made with: `generator`, `compiler` and
// each `header`, as a hash and then a path.
#ifndef FOLDC_RUNTIME_ENTRY_H
#define FOLDC_RUNTIME_ENTRY_H

#include "base.h"

// Takes the next record with this tag off the front of `records`. False if there is none that is
// whole.
bool rt_record_next(Bytes *records, const char *tag, Bytes *payload);
// The first with this tag; `at` is null if there is none.
Bytes rt_record(Bytes records, const char *tag);
void rt_record_add(FILE *records, const char *tag, Bytes payload);

// A file that some code was made with, and what it was like then.
typedef struct {
    Hash hash;
    const char *path;
} Origin;

bool rt_origin_next(Bytes *records, const char *tag, Origin *origin);
void rt_origin_add(FILE *records, const char *tag, Origin origin);

#endif
