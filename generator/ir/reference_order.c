#include "ir/reference_order.h"

#include <math.h>
#include <stdlib.h>

void ranking_start(Ranking *ranking, Arena *arena, Type type) {
    *ranking = (Ranking){arena, type, .elements = ranking->elements};
    ranking->elements.count = 0;
}

void ranking_add(Ranking *ranking, Estimate element, int64_t place) {
    PUSH(ranking->arena, ranking->elements,
         (RankedElement){value_exact(element.value, ranking->type), element.value, place});
    ranking->error = fmax(ranking->error, element.error);
}

static int compare_values(const RankedElement *a, const RankedElement *b) {
    if (isnan(a->exact) || isnan(b->exact)) return (isnan(a->exact) != 0) - (isnan(b->exact) != 0);
    return (a->exact > b->exact) - (a->exact < b->exact);
}

static int compare(const void *one, const void *other) {
    const RankedElement *a = one, *b = other;
    int order = compare_values(a, b);
    return order ? order : (a->place > b->place) - (a->place < b->place);
}

// The first element that is above this one, or else that is not below it.
static int64_t end_of_equals(const Ranking *ranking, int64_t at, bool is_above) {
    int64_t low = 0, high = ranking->elements.count;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (compare_values(&ranking->elements.at[middle], &ranking->elements.at[at]) < is_above)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Either zero may be given.
static double error_of_value(const Ranking *ranking, long double value) {
    bool is_zero = type_is_float(ranking->type) && value == 0;
    return ranking->error + (is_zero ? error_tiny(ranking->type) : 0);
}

static Estimate quantile(const Ranking *ranking, Type type, Estimate q) {
    const RankedElement *all = ranking->elements.at;
    int count = ranking->elements.count;
    Estimate result = {{.f = NAN}, isinf(ranking->error) || q.error > 0 ? INFINITY : 0};
    if (!count || isnan(q.value.f) || isnan(all[count - 1].exact)) return result;
    double rank = fmin(fmax(q.value.f, 0), 1) * (count - 1), t = rank - floor(rank);
    long double a = all[(int)rank].exact, b = all[(int)ceil(rank)].exact, value = a, size = 0;
    if (a != b) value = (1 - t) * a + t * b, size = (1 - t) * fabsl(a) + t * fabsl(b);
    // A wide integer is rounded before it is weighed.
    if (!type_is_float(ranking->type)) size += fabsl(value);
    result.value.f = type == TYPE_F32 ? (float)value : (double)value;
    if (isfinite(value))
        result.error += error_of_value(ranking, value) + (size > 0 ? 2 * error_tiny(type) : 0) +
                        (double)(4 * error_roundoff(type) * size);
    // Only which of the two is infinite decides the value, and errors may change that.
    if (!isfinite(value) && ranking->error > 0) result.error = INFINITY;
    return result;
}

// Whether the elements' errors could give this one another rank.
static bool is_contested(const Ranking *ranking, int64_t at) {
    const RankedElement *all = ranking->elements.at;
    for (int64_t other = MAX(at - 1, 0); other <= at + 1 && other < ranking->elements.count;
         other++)
        if (other != at && !(fabsl(all[other].exact - all[at].exact) > 2 * ranking->error))
            return true;
    return false;
}

Estimate ranking_result(Ranking *ranking, const Node *node, Estimate rank) {
    int64_t count = ranking->elements.count, at = rank.value.i;
    if (!ranking->is_sorted && count)
        qsort(ranking->elements.at, (size_t)count, sizeof(RankedElement), compare);
    ranking->is_sorted = true;
    if (node->slot & RANK_QUANTILE) return quantile(ranking, node->type, rank);

    bool is_descending = node->slot & RANK_DESCENDING, is_place = node->slot & RANK_PLACE;
    double doubt = rank.error > 0 || isinf(ranking->error) ? INFINITY : 0;
    if (at < 0 || at >= count) {
        Value none = (is_descending ? type_lowest : type_highest)(node->type);
        return (Estimate){is_place ? (Value){.i = -1} : none, doubt};
    }
    if (is_descending) { // equals stay in their order
        at = count - 1 - at;
        at = end_of_equals(ranking, at, false) + end_of_equals(ranking, at, true) - 1 - at;
    }
    const RankedElement *element = &ranking->elements.at[at];
    if (!is_place)
        return (Estimate){element->value, doubt + error_of_value(ranking, element->exact)};
    return (Estimate){{.i = element->place},
                      ranking->error > 0 && is_contested(ranking, at) ? INFINITY : doubt};
}
