#include "ir/reference_fold.h"

#include "util/text.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct Definition {
    const char *name;
    void (*add)(Tally *t, Estimate element); // once for each element
    Estimate (*result)(const Tally *t);      // with a bound on its absolute error
    int sign;  // of an extreme: 1 if it seeks the greatest, and -1 if the least
    int empty; // of a fold that is no extreme: its total before the first element
};

// A floating result. Rounding and underflow add to `error`.
static Estimate rounded(const Tally *t, long double value, long double error) {
    Estimate result = {.value.f = t->result == TYPE_F32 ? (float)value : (double)value};
    if (isinf(t->error_max))
        result.error = INFINITY;
    else if (isfinite(value))
        result.error = (double)(error + 2 * error_roundoff(t->result) * fabsl(value)) +
                       (double)(t->count + 1) * error_tiny(t->result);
    return result;
}

// The error that the language allows a sum, relative to the sum of its elements' magnitudes.
static long double relative_bound(const Tally *t) {
    return (256 + log2((double)MAX(t->count, 1))) * error_roundoff(t->result);
}

static long double largest(const Tally *t) {
    return t->result == TYPE_F32 ? FLT_MAX : DBL_MAX;
}

static long double least_normal(const Tally *t) {
    return t->result == TYPE_F32 ? FLT_MIN : DBL_MIN;
}

static Estimate integer_result(const Tally *t) {
    return (Estimate){t->best.value, t->error_sum};
}

static void add_to_sum(Tally *t, Estimate element) {
    long double x = value_exact(element.value, t->element);
    t->best.value.u += element.value.u;
    t->total += x;
    if (isfinite(x)) t->magnitude += fabsl(x);
}

// In another order, a partial sum might leave the type's range.
static long double error_of_sum(const Tally *t) {
    return t->magnitude > largest(t) ? INFINITY : t->error_sum + relative_bound(t) * t->magnitude;
}

static Estimate divided_sum(const Tally *t, long double divisor) {
    Estimate result = rounded(t, t->total / divisor, error_of_sum(t) / divisor);
    // The finite elements may overflow the other way, which makes a NaN.
    if (isinf(t->total) && t->magnitude > largest(t)) result.error = INFINITY;
    return result;
}

static Estimate sum_result(const Tally *t) {
    return type_is_float(t->result) ? divided_sum(t, 1) : integer_result(t);
}

static Estimate mean_result(const Tally *t) {
    return divided_sum(t, t->count);
}

static void add_to_product(Tally *t, Estimate element) {
    long double x = value_exact(element.value, t->element);
    t->best.value.u *= element.value.u;
    t->total *= x;
    t->magnitude *= fabsl(x) + element.error;
    if (isfinite(x) && x != 0) *(fabsl(x) > 1 ? &t->most : &t->least) *= fabsl(x);
}

static Estimate product_result(const Tally *t) {
    if (!type_is_float(t->result))
        return (Estimate){t->best.value, t->error_sum > 0 ? INFINITY : 0};
    long double growth = 1 + 2.0L * t->count * error_roundoff(t->result);
    Estimate product = rounded(t, t->total, t->magnitude * growth - fabsl(t->total));
    if (t->most > largest(t) / 2 || t->least < 2 * least_normal(t)) product.error = INFINITY;
    return product;
}

static long double signed_value(const Tally *t, Estimate element) {
    return t->definition->sign * value_exact(element.value, t->element);
}

static void add_contender(Tally *t, Estimate element) {
    long double next = signed_value(t, element), best = signed_value(t, t->best);
    bool ties = next == best || (isnan(next) && isnan(best));
    bool wins = t->count == 1 || next > best || (isnan(next) && !isnan(best)) ||
                (ties && t->place < t->best_place);
    if (t->count > 1)
        t->rival = fmaxl(t->rival, wins ? best + t->best.error : next + element.error);
    if (wins) t->best = element, t->best_place = t->place;
}

static bool is_contested(const Tally *t) {
    return t->count > 1 && t->rival >= signed_value(t, t->best) - t->best.error;
}

static Estimate extreme_result(const Tally *t) {
    bool either_zero = type_is_float(t->element) && is_contested(t) && t->best.value.f == 0;
    return (Estimate){t->best.value, t->error_max + (either_zero ? error_tiny(t->element) : 0)};
}

static Estimate place_result(const Tally *t) {
    bool unsure = isinf(t->error_max) || (is_contested(t) && t->error_max > 0);
    return (Estimate){{.i = t->best_place}, unsure ? INFINITY : 0};
}

// Welford's method.
static void add_deviation(Tally *t, Estimate element) {
    long double x = value_exact(element.value, t->element), deviation = x - t->total;
    t->total += deviation / t->count;
    t->magnitude += deviation * (x - t->total);
}

// As if each deviation were off by `shift`. In two passes, the square of that can overflow.
static Estimate var_result(const Tally *t) {
    long double variance = t->magnitude / t->count, sigma = sqrtl(variance);
    long double shift = t->error_max + relative_bound(t) * (fabsl(t->total) + sigma);
    bool may_overflow = t->count * (sigma + shift) * (sigma + shift) > largest(t) / 2;
    return rounded(t, variance, may_overflow ? INFINITY : shift * (2 * sigma + shift));
}

static void add_exponential(Tally *t, Estimate element) {
    double x = element.value.f, top = t->best.value.f;
    if (x > top || isnan(x)) t->best.value.f = x;
    if (isfinite(x) && x > top)
        t->total = t->total * expl((long double)top - x) + 1;
    else if (isfinite(x))
        t->total += expl((long double)x - top);
}

static Estimate logsumexp_result(const Tally *t) {
    long double top = t->best.value.f;
    return rounded(t, isfinite(top) ? top + logl(t->total) : top,
                   t->error_max + relative_bound(t) * (2 + fabsl(top)));
}

static void add_to_any(Tally *t, Estimate element) {
    t->best.value.i |= element.value.i;
}

static void add_to_all(Tally *t, Estimate element) {
    t->best.value.i &= element.value.i;
}

// `most` is the greatest product of neighbouring multipliers, and `rival` the greatest `magnitude`.
static void add_to_recurrence(Tally *t, Estimate element) {
    long double gain = t->gain.value.f, size = fabsl(gain) + t->gain.error;
    t->inherited = size * t->inherited + t->gain.error * t->magnitude + element.error;
    t->aged = size * (t->aged + t->magnitude);
    t->magnitude = size * t->magnitude + fabs(element.value.f);
    t->total = gain * t->total + element.value.f;
    t->run = fmaxl(t->run, 1) * size;
    t->most = fmaxl(t->most, t->run);
    t->rival = fmaxl(t->rival, t->magnitude);
    if (isinf(t->gain.error)) t->error_max = INFINITY;
}

// A product of multipliers that underflows is off by the least number, which later ones may
// magnify.
static Estimate recurrence_result(const Tally *t) {
    long double lost = (t->count + 1) * t->most * (1 + fmaxl(t->rival, 0)) * error_tiny(t->result);
    Estimate result = rounded(t, t->total,
                              (256 * t->magnitude + 2 * t->aged) * error_roundoff(t->result) +
                                  t->inherited + lost);
    if (fmaxl(t->most, t->rival) > largest(t) / 2) result.error = INFINITY;
    return result;
}

static Estimate count_result(const Tally *t) {
    return (Estimate){{.i = t->count}, 0};
}

static const Definition definitions[] = {
    {"sum", add_to_sum, sum_result, .empty = 0},
    {"prod", add_to_product, product_result, .empty = 1},
    {"max", add_contender, extreme_result, .sign = 1},
    {"min", add_contender, extreme_result, .sign = -1},
    {"argmax", add_contender, place_result, .sign = 1},
    {"argmin", add_contender, place_result, .sign = -1},
    {"count", add_to_sum, count_result, .empty = 0},
    {"mean", add_to_sum, mean_result, .empty = 0},
    {"var", add_deviation, var_result, .empty = 0},
    {"logsumexp", add_exponential, logsumexp_result, .sign = 1},
    {"any", add_to_any, integer_result, .empty = false},
    {"all", add_to_all, integer_result, .empty = true},
    {"recur", add_to_recurrence, recurrence_result, .empty = 0},
};

Tally tally_start(const Node *fold) {
    const Definition *d = definitions;
    for (; !text_equal(d->name, fold->fold->name); d++) {
        if (d + 1 < definitions + COUNT_OF(definitions)) continue;
        fprintf(stderr, "foldc: internal error: '%s' has no row in %s\n", fold->fold->name,
                __FILE__);
        abort();
    }
    Tally t = {.definition = d,
               .element = fold->fold->kind != FOLD_COUNT ? fold->args[0]->type : TYPE_I64,
               .result = fold->type,
               .best.value.i = d->empty,
               .best_place = -1,
               .rival = -INFINITY,
               .total = d->empty,
               .magnitude = d->empty,
               .least = 1,
               .most = 1};
    if (d->sign) t.best.value = d->sign > 0 ? type_lowest(t.element) : type_highest(t.element);
    return t;
}

void tally_add(Tally *t, Estimate element, int64_t place) {
    t->count++;
    t->place = place;
    t->error_sum += element.error;
    t->error_max = MAX(t->error_max, element.error);
    t->definition->add(t, element);
}

bool tally_may_regroup(const Tally *t) {
    return type_is_float(t->element) &&
           (t->definition->add == add_to_sum || t->definition->add == add_deviation);
}

void tally_add_factors(Tally *t, const Factor *factors, int count) {
    long double least = 1, most = 1;
    bool has_infinity = false;
    for (const Factor *factor = factors; factor < factors + count; factor++) {
        long double size = fabsl(factor->value);
        if (isfinite(size) && size != 0) *(size > 1 ? &most : &least) *= size;
        has_infinity |= isinf(size);
        // Times a sum, it no longer meets each term's own sign, or its zeros.
        if (isinf(size) && factor->is_weight) t->error_max = INFINITY;
    }
    t->regrouped += most;
    bool may_underflow = least < 2 * least_normal(t);
    if (t->regrouped > largest(t) || (may_underflow && has_infinity)) t->error_max = INFINITY;
    if (!may_underflow) return;
    double lost = (double)(count * most * error_tiny(t->result));
    t->error_sum += lost;
    t->error_max = MAX(t->error_max, lost);
}

Estimate tally_result(const Tally *t) {
    return t->definition->result(t);
}
