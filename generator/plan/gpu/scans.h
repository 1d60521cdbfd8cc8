// Scans on a GPU. A thread takes a few runs of neighbouring elements at a time: it loads them all,
// and only then computes, since a load may not pass a store.
#ifndef FOLDC_PLAN_GPU_SCANS_H
#define FOLDC_PLAN_GPU_SCANS_H

#include "lower/scan_step.h"
#include "plan/gpu/gpu.h"
#include "plan/gpu/step.h"

// A level's share of a run. Its `before` is the state that precedes the run.
typedef struct {
    const ScanLevel *level;
    Nodes total; // of the run alone
} RunLevel;

// In order: a thread goes along a row, and if that has a group, `along` threads share its members.
// Else a team of threads scans a tile of `across` neighbouring rows, with `along` threads to each.
struct GpuScans {
    ScanStep step;
    Node *rows;
    Node *across, *along; // powers of two
    int runs, run_length;
    Step loads, stores; // of a run; the first assigns variables, which are all that the rest read
    LIST(RunLevel) levels;
    Node *member; // a variable: the thread's number in its group
    // With a team for each tile: how many a row has, the teams, and the words of all levels'
    // states.
    Node *tiles, *teams;
    int words;
};

// Returns the calls that it leaves uncovered.
Node *gpu_plan_scans(Plan *plan, const Schedule *schedule, Diag *diag);
// The most words of 32 bits that a level's state takes.
int scan_level_words(const ScanLevel *level);

#endif
