// The reference's memory of stages, without which a chain of taps would take exponential time.
#ifndef FOLDC_IR_STAGE_MEMO_H
#define FOLDC_IR_STAGE_MEMO_H

#include "ir/kernel.h"
#include "ir/reference_error.h"

// A stage, and a position along each dim that it varies on; the rest are 0.
typedef struct {
    const Node *stage;
    int64_t at[MAX_RANK];
} StagePoint;

// Start one as `StageMemo memo = {.arena = arena}`.
typedef struct {
    Arena *arena;
    struct StageMemoEntry *entries;
    size_t count, room;
} StageMemo;

// Null if the point is not there.
const Estimate *stage_memo_get(const StageMemo *memo, const StagePoint *point);
void stage_memo_put(StageMemo *memo, const StagePoint *point, Estimate estimate);
void stage_memo_clear(StageMemo *memo);

#endif
