// The built-in folds for the reference, straight from their definitions, in long double.
#ifndef FOLDC_IR_REFERENCE_FOLD_H
#define FOLDC_IR_REFERENCE_FOLD_H

#include "ir/kernel.h"
#include "ir/reference_error.h"

typedef struct Definition Definition;

typedef struct {
    const Definition *definition;
    Type element, result;
    int64_t count, place;        // of the elements so far, and of the latest
    double error_sum, error_max; // of the elements

    Estimate best;      // of a max or min; and the total of integers or bools
    int64_t best_place; // its position
    long double rival;  // the most that another element could be, negated for a min

    long double total;     // the sum or product; for var the mean; for logsumexp, scaled by the max
    long double magnitude; // the same of absolute values; for var, the sum of squared deviations
    long double least, most; // that a product of some of the elements can be
    long double regrouped;   // the most that a sum of products of some of the factors can be

    // Of a recurrence: the next element's multiplier; each term's size times its age; the error
    // that the operands pass on; and the greatest product of the latest multipliers.
    Estimate gain;
    long double aged, inherited, run;
} Tally;

typedef struct {
    double value;
    bool is_weight;
} Factor;

Tally tally_start(const Node *fold);
void tally_add(Tally *tally, Estimate element, int64_t place);
// A floating sum may take a weight out: sum(a * b * x) as the sum over b of b * sum(a * x). Given
// the factors of each element, the error allows for the products that this forms on the way.
bool tally_may_regroup(const Tally *tally);
void tally_add_factors(Tally *tally, const Factor *factors, int count);
Estimate tally_result(const Tally *tally);

#endif
