#include "ir/reference_fold.h"

#include <float.h>
#include <math.h>

static bool seeks_least(FoldKind kind) {
    return kind == FOLD_MIN || kind == FOLD_ARGMIN;
}

Tally tally_start(const Node *fold) {
    FoldKind kind = fold->fold->kind;
    Tally t = {.kind = kind,
               .element = fold->count ? fold->args[0]->type : TYPE_I64,
               .result = fold->type,
               .best.value.i = kind == FOLD_PROD || kind == FOLD_ALL,
               .best_place = -1,
               .rival = -INFINITY,
               .least = 1,
               .most = 1};
    t.total = t.magnitude = kind == FOLD_PROD;
    if (kind == FOLD_MIN) t.best.value = type_highest(t.element);
    if (kind == FOLD_MAX || kind == FOLD_LOGSUMEXP) t.best.value = type_lowest(t.element);
    return t;
}

static void add_contender(Tally *t, Estimate element, int64_t place) {
    long double sign = seeks_least(t->kind) ? -1 : 1;
    long double next = sign * value_exact(element.value, t->element);
    long double best = sign * value_exact(t->best.value, t->element);
    bool wins = t->count == 1 || next > best || (isnan(next) && !isnan(best));
    if (t->count > 1)
        t->rival = fmaxl(t->rival, wins ? best + t->best.error : next + element.error);
    if (wins) t->best = element, t->best_place = place;
}

static void add_exponential(Tally *t, double x) {
    double top = t->best.value.f;
    if (x > top || isnan(x)) t->best.value.f = x;
    if (isfinite(x) && x > top)
        t->total = t->total * expl((long double)top - x) + 1;
    else if (isfinite(x))
        t->total += expl((long double)x - top);
}

void tally_add(Tally *t, Estimate element, int64_t place) {
    long double x = value_exact(element.value, t->element), deviation = 0;
    t->count++;
    t->error_sum += element.error;
    t->error_max = MAX(t->error_max, element.error);
    switch (t->kind) {
    case FOLD_SUM:
    case FOLD_MEAN:
        t->best.value.u += element.value.u;
        t->total += x;
        t->magnitude += fabsl(x);
        break;
    case FOLD_PROD:
        t->best.value.u *= element.value.u;
        t->total *= x;
        t->magnitude *= fabsl(x) + element.error;
        if (isfinite(x) && x != 0) *(fabsl(x) > 1 ? &t->most : &t->least) *= fabsl(x);
        break;
    case FOLD_VAR: // Welford's method
        deviation = x - t->total;
        t->total += deviation / t->count;
        t->magnitude += deviation * (x - t->total);
        break;
    case FOLD_LOGSUMEXP: add_exponential(t, element.value.f); break;
    case FOLD_ANY: t->best.value.i |= element.value.i; break;
    case FOLD_ALL: t->best.value.i &= element.value.i; break;
    case FOLD_COUNT: t->best.value.i++; break;
    default: add_contender(t, element, place);
    }
}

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

static Estimate floating_result(const Tally *t) {
    bool single = t->result == TYPE_F32;
    long double n = t->count, u = error_roundoff(t->result);
    long double bound = (256 + log2((double)MAX(n, 1))) * u; // the language's, for a sum
    long double largest = single ? FLT_MAX : DBL_MAX, smallest = single ? FLT_MIN : DBL_MIN;
    // In another order, a partial result might leave the type's range.
    long double overflow = t->magnitude > largest ? INFINITY : 0;
    switch (t->kind) {
    case FOLD_SUM: return rounded(t, t->total, t->error_sum + bound * t->magnitude + overflow);
    case FOLD_MEAN:
        return rounded(t, t->total / n, (t->error_sum + bound * t->magnitude) / n + overflow);
    case FOLD_PROD: {
        Estimate product = rounded(t, t->total, t->magnitude * (1 + 2 * n * u) - fabsl(t->total));
        if (t->most > largest / 2 || t->least < smallest * 2) product.error = INFINITY;
        return product;
    }
    case FOLD_VAR: { // as if each deviation were off by `shift`
        long double variance = t->magnitude / n, sigma = sqrtl(variance);
        long double shift = t->error_max + bound * (fabsl(t->total) + sigma);
        // In two passes, the square of the mean's own error can overflow.
        if (n * (sigma + shift) * (sigma + shift) > largest / 2) overflow = INFINITY;
        return rounded(t, variance, shift * (2 * sigma + shift) + overflow);
    }
    default: {
        long double top = t->best.value.f;
        return rounded(t, isfinite(top) ? top + logl(t->total) : top,
                       t->error_max + bound * (2 + fabsl(top)));
    }
    }
}

Estimate tally_result(const Tally *t) {
    long double best = (seeks_least(t->kind) ? -1 : 1) * value_exact(t->best.value, t->element);
    bool contested = t->count > 1 && t->rival >= best - t->best.error;
    switch (t->kind) {
    case FOLD_MAX:
    case FOLD_MIN: {
        bool either_zero = type_is_float(t->element) && contested && best == 0;
        return (Estimate){t->best.value, t->error_max + (either_zero ? error_tiny(t->element) : 0)};
    }
    case FOLD_ARGMAX:
    case FOLD_ARGMIN: {
        bool unsure = isinf(t->error_max) || (contested && t->error_max > 0);
        return (Estimate){{.i = t->best_place}, unsure ? INFINITY : 0};
    }
    default:
        if (type_is_float(t->result)) return floating_result(t);
        return (Estimate){t->best.value,
                          t->kind == FOLD_PROD && t->error_sum > 0 ? INFINITY : t->error_sum};
    }
}
