// casts LIBRARY
//
// Tries each kernel cast_FROM_TO and bits_FROM_TO that the library has, and prints the first wrong
// value of each, and then how many kernels there were. Casts to minifloats are tried at every value
// of theirs and on either side of every tie, where the answer is known by construction.
#include "../support/minifloats.h"
#include "ir/type.h"
#include "random.h"

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MAX_CASES = 8 << 16 };

typedef struct {
    Type from, to;
    int count;
    uint64_t given[MAX_CASES], wanted[MAX_CASES], got[MAX_CASES]; // each a tensor of its type
} Cases;

static void set_bits(void *elements, int index, Type type, uint64_t bits) {
    memcpy((char *)elements + (size_t)index * type_size(type), &bits,
           type_size(type)); // little-endian
}

static uint64_t get_bits(const void *elements, int index, Type type) {
    uint64_t bits = 0;
    memcpy(&bits, (const char *)elements + (size_t)index * type_size(type), type_size(type));
    return bits;
}

static void add_case(Cases *cases, uint64_t given, uint64_t wanted) {
    set_bits(cases->given, cases->count, cases->from, given);
    set_bits(cases->wanted, cases->count++, cases->to, wanted);
}

static void add_every_minifloat(Cases *cases) {
    for (unsigned bits = 0; bits < 2 * minifloats[cases->from].sign; bits++)
        add_case(cases, bits,
                 value_to_bits((Value){.f = minifloat_read(cases->from, bits)}, cases->to));
}

// The source's value `step` places past `size`, with both signs, if it has one.
static void add_near(Cases *cases, double size, int step, unsigned rounded) {
    const Type from = cases->from;
    const int width = 8 * type_size(from);
    const unsigned wanted = minifloat_stored(cases->to, rounded), sign = minifloats[cases->to].sign;
    if (type_is_float(from)) {
        const uint64_t bits = value_to_bits((Value){.f = size}, from) + step;
        add_case(cases, bits, wanted);
        add_case(cases, bits | 1ULL << (width - 1), wanted | sign);
    } else if (size >= 1 && size == floor(size) &&
               size + 1 < ldexp(1, width - type_is_signed(from))) {
        add_case(cases, (uint64_t)size + step, wanted);
        if (type_is_signed(from)) add_case(cases, 0 - ((uint64_t)size + step), wanted | sign);
    }
}

static void add_every_tie(Cases *cases) {
    for (unsigned bits = 0; bits <= minifloats[cases->to].largest; bits++) {
        const double tie = minifloat_tie(cases->to, bits);
        add_near(cases, minifloat_size(cases->to, bits), 0, bits);
        add_near(cases, tie, -1, bits);
        add_near(cases, tie, 0, bits + bits % 2);
        add_near(cases, tie, 1, bits + 1);
    }
}

// Powers of two and their neighbours, which are every type's limits; infinities, NaN, and any bits.
static void add_sample(Cases *cases) {
    uint64_t state = 1;
    const Type from = cases->from;
    for (int i = 0; i < 3000; i++) {
        const int power = i / 6 % 67;
        const double size = power == 65 ? INFINITY : power == 66 ? NAN : ldexp(1, power);
        const uint64_t edge = type_is_float(from)
                                  ? value_to_bits((Value){.f = i % 2 ? -size : size}, from)
                                  : (i % 2 ? ~0ULL : 1) << power % 64;
        const uint64_t any = random_bits(&state),
                       bits = i < 6 * 67 ? edge + i / 2 % 3 - 1
                              : i % 2    ? any
                                         : edge ^ any >> 41 >> (type_size(from) < 4 ? 16 : 0);
        add_case(
            cases, bits,
            value_to_bits(value_convert(value_from_bits(bits, from), from, cases->to), cases->to));
    }
}

static bool is_nan(uint64_t bits, Type type) {
    return type_is_float(type) && isnan(value_from_bits(bits, type).f);
}

static void try_kernel(int (*kernel)(const void *, void *, int64_t), Cases *cases) {
    const Type from = cases->from, to = cases->to;
    add_sample(cases);
    if (type_is_minifloat(from) && to >= TYPE_F32) add_every_minifloat(cases);
    if (type_is_minifloat(to) && !type_is_minifloat(from)) add_every_tie(cases);
    // First the short lengths, so that each size of partial vector is tried too.
    memset(cases->got, 0x55, cases->count * sizeof *cases->got);
    for (int at = 0, n = 1; at < cases->count; at += n++) {
        if (n > 64) n = cases->count - at;
        kernel((char *)cases->given + (size_t)at * type_size(from),
               (char *)cases->got + (size_t)at * type_size(to), n);
    }
    for (int i = 0; i < cases->count; i++) {
        const unsigned long long given = get_bits(cases->given, i, from),
                                 got = get_bits(cases->got, i, to),
                                 wanted = get_bits(cases->wanted, i, to);
        if (got == wanted || (is_nan(got, to) && is_nan(wanted, to))) continue;
        printf("%s %#llx gives %s %#llx, and should give %#llx\n", type_name(from), given,
               type_name(to), got, wanted);
        return;
    }
}

int main(int argc, char **argv) {
    static Cases cases;
    void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!library) return 2;
    int tried = 0;
    for (int i = 0; i < 2 * TYPE_COUNT * TYPE_COUNT; i++) {
        char name[32];
        cases.from = i / 2 / TYPE_COUNT, cases.to = i / 2 % TYPE_COUNT, cases.count = 0;
        snprintf(name, sizeof name, "%s_%s_%s", i % 2 ? "bits" : "cast", type_name(cases.from),
                 type_name(cases.to));
        union {
            void *address;
            int (*kernel)(const void *, void *, int64_t);
        } symbol = {dlsym(library, name)};
        if (symbol.address) try_kernel(symbol.kernel, &cases), tried++;
    }
    printf("%d\n", tried);
    return 0;
}
