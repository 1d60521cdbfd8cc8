// The order statistics for the reference, by sorting.
#ifndef FOLDC_IR_REFERENCE_ORDER_H
#define FOLDC_IR_REFERENCE_ORDER_H

#include "ir/kernel.h"
#include "ir/reference_error.h"

typedef struct {
    long double exact;
    Value value;
    int64_t place;
} RankedElement;

typedef struct {
    Arena *arena;
    Type type;
    LIST(RankedElement) elements;
    bool is_sorted;
    double error; // the most of any element
} Ranking;

// Empties it, and keeps its room.
void ranking_start(Ranking *ranking, Arena *arena, Type type);
void ranking_add(Ranking *ranking, Estimate element, int64_t place);
// Of an OP_RANK, given the value of its second operand.
Estimate ranking_result(Ranking *ranking, const Node *node, Estimate rank);

#endif
