// A chain on a GPU, with its rings in registers and its steps unrolled. A warp goes down a tile,
// and a thread has a patch of it: a pack of columns, on each of a few lines if the grid has three
// axes. Its neighbours come by shuffles.
#ifndef FOLDC_PLAN_GPU_REGISTER_RINGS_H
#define FOLDC_PLAN_GPU_REGISTER_RINGS_H

#include "plan/chain_choice.h"
#include "plan/gpu/gpu.h"
#include "plan/gpu/step.h"

enum { PASSED_ON = -1 }; // the age of a carried field's row, on its way to the next step

// One element of a field, at the current step.
typedef struct {
    Node *variable;
    const Field *field;
    int age;          // rows behind the newest
    int line, column; // from the thread's first; outside its patch, it is another thread's
} Register;

// What a thread does for one link at a turn.
typedef struct {
    const Link *link;
    Node *row; // its index along the streamed axis
    Step step;
} RegisterLeg;
typedef LIST(RegisterLeg) RegisterLegs;

typedef struct {
    RegisterLegs imports, links, exports;
} RegisterTurn;

struct GpuRegisterRings {
    const Wavefront *wavefront;
    int lines, lanes;      // of a patch
    int across;            // the threads of a warp that are side by side
    bool is_whole;         // every pass has all of the steps, and rows are aligned packs
    Node *band;            // the rows of a task
    Node *lane;            // a variable
    LIST(TileValue) place; // the indices of a thread's first position
    int turns;             // that are unrolled, so that rings turn without moving
    LIST(Register) registers;
    Node *is_inner; // whether no boundary matters to the warp, in those turns
    RegisterTurn inner, anywhere;
};

// Of the best depth up to `deepest`, or just that one if it `is_forced`.
ChainChoice gpu_choose_register_rings(const Chain *chain, const Arch *arch, int deepest,
                                      bool is_forced);
void gpu_plan_register_rings(Plan *plan, const Chain *chain, const ChainChoice *choice,
                             const Schedule *schedule);
// The rows that a field's ring holds at each step.
int register_rows(const GpuRegisterRings *rings, const Field *field);

#endif
