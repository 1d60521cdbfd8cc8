#include "ir/stage_memo.h"

#include <string.h>

typedef struct StageMemoEntry {
    StagePoint point;
    Estimate estimate;
} StageMemoEntry;

static StageMemoEntry *find_entry(const StageMemo *memo, const StagePoint *point) {
    uint64_t hash = (uint64_t)point->stage->id;
    for (int i = 0; i < MAX_RANK; i++)
        hash = ((hash ^ hash >> 31) + (uint64_t)point->at[i]) * UINT64_C(0x9E3779B97F4A7C15);
    for (hash >>= 32;; hash++) {
        StageMemoEntry *entry = &memo->entries[hash & (memo->room - 1)];
        if (!entry->point.stage || (entry->point.stage == point->stage &&
                                    memcmp(entry->point.at, point->at, sizeof point->at) == 0))
            return entry;
    }
}

const Estimate *stage_memo_get(const StageMemo *memo, const StagePoint *point) {
    const StageMemoEntry *entry = memo->count ? find_entry(memo, point) : NULL;
    return entry && entry->point.stage ? &entry->estimate : NULL;
}

void stage_memo_put(StageMemo *memo, const StagePoint *point, Estimate estimate) {
    if (4 * memo->count >= 3 * memo->room) {
        StageMemo old = *memo;
        memo->room = MAX(64, 2 * old.room);
        memo->entries = NEW_ARRAY(memo->arena, StageMemoEntry, memo->room);
        for (size_t i = 0; i < old.room; i++)
            if (old.entries[i].point.stage)
                *find_entry(memo, &old.entries[i].point) = old.entries[i];
    }
    *find_entry(memo, point) = (StageMemoEntry){*point, estimate};
    memo->count++;
}

void stage_memo_clear(StageMemo *memo) {
    if (memo->count) memset(memo->entries, 0, memo->room * sizeof *memo->entries);
    memo->count = 0;
}
