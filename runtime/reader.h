// The reading of a manifest's lines, which manifest.c and manifest_program.c share.
#ifndef FOLDC_RUNTIME_READER_H
#define FOLDC_RUNTIME_READER_H

#include "manifest.h"

// Once anything is amiss the reader gives zeros and empty words, and the caller looks only at the
// end of the line.
typedef struct {
    Manifest *m;
    char *rest; // of the line
    bool amiss;
    int status; // if that is no fault of the text's
    int packet_bytes;
    int repeats[DEPTH_LIMIT], depth; // those that have not ended
} Reader;

static inline const char *word(Reader *r) {
    const char *next = strsep(&r->rest, " ");
    r->amiss |= !next;
    return next ? next : "";
}

static inline uint64_t bits(Reader *r) {
    const char *digits = word(r);
    char *end;
    uint64_t value = strtoull(digits, &end, 10);
    r->amiss |= end == digits || *end;
    return value;
}

static inline int below(Reader *r, int limit) {
    uint64_t value = bits(r);
    r->amiss |= value >= (uint64_t)limit;
    return r->amiss ? 0 : (int)value;
}

static inline int value(Reader *r) {
    return below(r, r->m->step_count);
}

typedef struct {
    const char *keyword;
    void (*read)(Reader *r);
} LineKind;

// False if the keyword is none of theirs.
static inline bool read_as(Reader *r, const char *keyword, const LineKind *kinds, int count) {
    for (int i = 0; i < count; i++)
        if (rt_equal(keyword, kinds[i].keyword)) return kinds[i].read(r), true;
    return false;
}

// The same, for the lines that only a program has. Its callees have been read.
bool rt_read_program_line(Reader *r, const char *keyword);

#endif
