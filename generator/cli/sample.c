#include "cli/sample.h"

#include "util/arena.h"

#include <math.h>
#include <stdlib.h>

const char *sample_name(SampleKind kind) {
    static const char *const names[] = {"ordinary values", "special values", "ties",
                                        "large values"};
    return names[kind];
}

int64_t sample_below(Random *random, int64_t end) {
    return (int64_t)(erand48(random->state) * (double)end);
}

static Value special_value(Random *random, Type type) {
    static const double reals[] = {NAN, INFINITY, -INFINITY, -INFINITY, 0.0, -0.0, 1e-40, 90, -110};
    if (type != TYPE_BOOL && sample_below(random, 4) == 0) {
        uint64_t high = (uint32_t)jrand48(random->state), low = (uint32_t)jrand48(random->state);
        return value_from_bits((high << 32 | low) >> (64 - 8 * type_size(type)), type);
    }
    if (type_is_float(type))
        return value_convert((Value){.f = reals[sample_below(random, COUNT_OF(reals))]}, TYPE_F64,
                             type);
    const Value ends[] = {type_lowest(type), type_highest(type), {.i = -1}, {.i = 0}};
    return value_convert(ends[sample_below(random, COUNT_OF(ends))], TYPE_I64, type);
}

Value sample_value(Random *random, Type type, SampleKind kind) {
    if (kind == SAMPLE_SPECIAL) return special_value(random, type);
    if (kind == SAMPLE_TIES || type == TYPE_BOOL)
        return value_convert((Value){.i = sample_below(random, 3)}, TYPE_I64, type);
    if (type_is_float(type))
        return value_convert((Value){.f = 6 * erand48(random->state) - 2}, TYPE_F64, type);
    // A wide integer is often a position, so it is kept near the sizes that are tried.
    int64_t number =
        type_size(type) < 4 ? sample_below(random, 1 << 16) : sample_below(random, 64) - 2;
    return value_convert((Value){.i = number}, TYPE_I64, type);
}

// Sums of these overflow a type that was narrowed too far.
static void fill_large(Random *random, void *elements, int64_t count, Type type) {
    bool is_low = sample_below(random, type_is_signed(type) ? 2 : 4) == 0;
    int64_t rarity = INT64_C(2) << sample_below(random, 8); // of the other end
    for (int64_t i = 0; i < count; i++) {
        bool low = is_low == (sample_below(random, rarity) > 0);
        Value real = {.f = (is_low ? -1000 : 1000) + 8 * erand48(random->state)};
        value_store(elements, i, type,
                    type_is_float(type) ? value_convert(real, TYPE_F64, type)
                    : low               ? type_lowest(type)
                                        : type_highest(type));
    }
}

void sample_fill(Random *random, void *elements, int64_t count, Type type, SampleKind kind) {
    if (kind == SAMPLE_LARGE) return fill_large(random, elements, count, type);
    // If special values were always common, every long row would give NaN.
    int64_t rarity = 2 + count / (INT64_C(2) << sample_below(random, 8));
    for (int64_t i = 0; i < count; i++) {
        bool is_ordinary = kind == SAMPLE_SPECIAL && sample_below(random, rarity);
        Value value = sample_value(random, type, is_ordinary ? SAMPLE_ORDINARY : kind);
        if (type == TYPE_BOOL && kind == SAMPLE_SPECIAL) value.i *= 1 + sample_below(random, 255);
        value_store(elements, i, type, value);
    }
}
