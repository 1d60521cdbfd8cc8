// The floating steps of a formula. Every floating type fits a double, which is also wide enough
// that + - * and /, rounded again to f32, are rounded correctly.
#include "formula.h"
#include "library.h"

#include <dlfcn.h>

uint64_t rt_round(double real, const Scalar *type) {
    const uint64_t one = 1;
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    if (type->bits == 64) return bits;
    int fraction = type->fraction_bits, top = (1 << (type->bits - 1 - fraction)) - 1;
    uint64_t sign = bits >> 63 << (type->bits - 1), infinity = (uint64_t)top << fraction;
    uint64_t most = type->largest ? (uint64_t)type->largest : infinity;
    if (__builtin_isnan(real))
        return sign | (type->largest ? 0x7F : infinity | one << (fraction - 1));
    int exponent = (int)(bits >> 52 & 0x7FF) - 1023 + top / 2;
    int dropped = 52 - fraction + (exponent < 1 ? 1 - exponent : 0);
    if (dropped > 54) return sign;
    uint64_t digits = (bits & ((one << 52) - 1)) | one << 52;
    digits = (digits + (one << (dropped - 1)) - 1 + (digits >> dropped & 1)) >> dropped;
    // The leading digit, and any carry out of it, add to the exponent.
    uint64_t magnitude = digits + ((uint64_t)(exponent < 1 ? 0 : exponent - 1) << fraction);
    return sign | (magnitude < most ? magnitude : most);
}

static double from_bits(uint64_t bits) {
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

double rt_widen(uint64_t bits, const Scalar *type) {
    if (type->bits == 64) return from_bits(bits);
    int fraction = type->fraction_bits, top = (1 << (type->bits - 1 - fraction)) - 1;
    uint64_t unit = UINT64_C(1) << fraction, digits = bits % unit;
    int exponent = (int)(bits >> fraction) & top;
    double size =
        (double)(exponent ? digits + unit : digits) *
        from_bits((uint64_t)(1023 + (exponent ? exponent : 1) - top / 2 - fraction) << 52);
    // An f8e4m3 has no infinity, and only its last code is NaN.
    if (exponent == top && (type->code != DL_F8E4M3 || digits == unit - 1))
        size = digits ? __builtin_nan("") : __builtin_inf();
    return bits >> (type->bits - 1) ? -size : size;
}

static uint64_t from_integer(uint64_t bits, const Scalar *from, const Scalar *to) {
    bool is_negative = from->code == kDLInt && (int64_t)bits < 0;
    uint64_t size = is_negative ? -bits : bits, low = 0x7FF;
    // The bits that a double would drop are gathered into one, so that only rt_round rounds.
    if (size >> 53 && to->bits != 64) size = (size | ((size & low) + low)) & ~low;
    return rt_round(is_negative ? -(double)size : (double)size, to);
}

// It saturates, and NaN gives 0.
static uint64_t to_integer(double real, const Scalar *type) {
    if (type->code == DL_BOOL) return real != 0;
    bool is_signed = type->code == kDLInt;
    uint64_t most = UINT64_MAX >> (64 - type->bits + is_signed), least = is_signed ? ~most : 0;
    if (__builtin_isnan(real)) return 0;
    if (real >= (double)most) return most;
    if (real <= (double)(int64_t)least) return least;
    return is_signed ? (uint64_t)(int64_t)real : (uint64_t)real;
}

int rt_math_arity(const char *name) {
    static const char *const by_arity[][32] = {
        {"exp",  "exp2", "expm1", "log",  "log2", "log10", "log1p", "sqrt",  "sin",  "cos",
         "atan", "tanh", "erf",   "erfc", "fabs", "floor", "ceil",  "trunc", "rint", "round"},
        {"pow", "hypot", "atan2", "fmod", "fmin", "fmax", "copysign"},
        {"fma"}};
    for (int row = 0; row < LENGTH_OF(by_arity); row++)
        for (int i = 0; i < LENGTH_OF(by_arity[row]) && by_arity[row][i]; i++)
            if (rt_equal(name, by_arity[row][i])) return row + 1;
    return 0;
}

// libfoldc links only libc, so libm is opened when a kernel first needs it.
int rt_math_find(const char *name, const Scalar *type, Math *math) {
    static const Symbol none[] = {{0}};
    static Library libm = {"the C math library (libm.so.6)", "install it", .sonames = {"libm.so.6"},
                           .symbols = none};
    TRY(rt_library_open(&libm, NULL));
    math->arity = rt_math_arity(name);
    math->is_long = type->bits == 64 && rt_equal(name, "erfc"); // glibc's own may be 5 ulp off
    char symbol[16];
    snprintf(symbol, sizeof symbol, "%s%s", name,
             math->is_long      ? "l"
             : type->bits == 64 ? ""
                                : "f");
    *(void **)&math->function = dlsym(libm.handle, symbol);
    return math->function ? FOLDC_OK : FAIL(FOLDC_EMISSING, "%s lacks %s", libm.title, symbol);
}

#define CALL_AS(T)                                                 \
    (math->arity == 1   ? ((T(*)(T))math->function)((T)a)          \
     : math->arity == 2 ? ((T(*)(T, T))math->function)((T)a, (T)b) \
                        : ((T(*)(T, T, T))math->function)((T)a, (T)b, (T)c))

static double call(const Math *math, const Scalar *type, double a, double b, double c) {
    if (math->is_long) return (double)CALL_AS(long double);
    return type->bits == 64 ? CALL_AS(double) : CALL_AS(float);
}

uint64_t rt_compute_real(const Step *steps, const Step *step, const uint64_t *values) {
    const Scalar *type = step->type, *from = steps[step->operands[0]].type;
    if (!from->fraction_bits) return from_integer(values[step->operands[0]], from, type);
    double a = rt_widen(values[step->operands[0]], from),
           b = rt_widen(values[step->operands[1]], from),
           c = rt_widen(values[step->operands[2]], from);
    switch (step->opcode) {
    case DO_EQ: return a == b;
    case DO_NE: return a != b;
    case DO_LT: return a < b;
    case DO_LE: return a <= b;
    case DO_NEG: a = -a; break;
    case DO_ADD: a += b; break;
    case DO_SUB: a -= b; break;
    case DO_MUL: a *= b; break;
    case DO_DIV: a /= b; break;
    case DO_MIN: a = a < b || __builtin_isnan(a) ? a : b; break;
    case DO_MAX: a = a > b || __builtin_isnan(a) ? a : b; break;
    case DO_MATH: a = call(&step->math, type, a, b, c); break;
    default: break; // a cast
    }
    return type->fraction_bits ? rt_round(a, type) : to_integer(a, type);
}
