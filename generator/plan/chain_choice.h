// What a tiling of a chain costs, and the one that a target chooses.
#ifndef FOLDC_PLAN_CHAIN_CHOICE_H
#define FOLDC_PLAN_CHAIN_CHOICE_H

#include "plan/wavefront.h"

// What a step costs at one position, in additions.
typedef struct {
    double arithmetic;
    double redundancy;     // multiplies that, for the halos
    double overhead;       // is added: its share of imports and exports, and the target's own
    double bytes;          // its share of what a pass reads and writes
    double fused, unfused; // what all that comes to, and what the calls in turn do
} ChainCost;
// Leaves `fused` and `unfused` to chain_price, so that a target can adjust the others first.
ChainCost chain_cost(const Chain *chain, Tiling tiling);
// `byte_cost` is in additions.
ChainCost chain_price(const Chain *chain, ChainCost cost, double byte_cost, const Tuning *tuning);

// A target's best tiling.
typedef struct {
    bool fits; // else there is none
    Tiling tiling;
    ChainCost cost;
    Node *suits;      // the sizes at which it is worth running
    const char *home; // of its rings, in words
    bool in_registers;
} ChainChoice;
// Takes the tiling if it is the first, or is clearly cheaper than the best so far.
void chain_consider(ChainChoice *best, Tiling tiling, ChainCost cost);
// The variant for a choice, with the members that are the same on every target.
Variant chain_variant(const Chain *chain, const ChainChoice *choice);

// Whether its rows have so many columns, and its calls in turn would move so many bytes.
Node *chain_is_as_large(const Chain *chain, int64_t columns, int64_t bytes);

#endif
