#include "emit/print/helpers.h"

#include "emit/print/tidy.h"
#include "ir/op.h"

#include <ctype.h>

// What is known of a helper, as a large kernel asks for the same few very often.
typedef struct {
    HelperKey key;
    const char *name; // once it has been emitted; else null, and `exists` is set
    bool exists;
} Known;

typedef struct {
    const char *name, *text;
} Definition;

struct Helpers {
    Arena *arena;
    const Arch *arch;
    const char *files, *qualifier;
    Helpers *scalars; // the owner of the scalar helpers, if it is another
    LIST(Known) known;
    Text types;
    LIST(Definition) functions; // each after those that it calls
    bool has_narrow, is_for_header;
};

// What a template that asks for a helper is itself about.
typedef struct {
    Helpers *helpers;
    HelperKey key;
} Asker;

static const char portable_layers[] =
    "cpu/simd/halves.c.in cpu/simd/portable.c.in cpu/simd/memory.c.in cpu/simd/partial.c.in "
    "cpu/simd/float.c.in cpu/simd/math.c.in cpu/simd/series.c.in cpu/simd/transpose.c.in "
    "cpu/simd/scan.c.in cpu/sort.c.in cpu/histogram.c.in fp8.c.in";

// Each helper has only those of these flags that hold for it.
static const char helper_flags[] =
    "bool i8 u8 i16 u16 i32 u32 i64 u64 f16 bf16 f32 f64 int float half b8 b16 b32 b64 "
    "v16 v32 v64 v128 v256 v512 small full native oversize widens narrows far "
    "from_i32 from_f16 from_bf16 from_f32 from_f64 from_int from_float from_signed from_b32 "
    "from_b64 from_v256 from_v512 from_native from_oversize signed "
    "fp8 f8e4m3 f8e5m2 from_fp8 from_f8e4m3 from_f8e5m2 "
    "avx512 generic sm_75 has_fma stride2 stride3 stride4 "
    "is_nearest is_pair_min is_eq is_ne is_lt is_load_clamp is_load_mirror is_load_wrap";

Helpers *helpers_new(Arena *arena, const Arch *arch, const char *files, const char *qualifier) {
    static const char last[] = "scalar.c.in fp8.c.in cpu/simd/series.c.in";
    files = files ? text_format(arena, "%s %s", files, last) : last;
    return NEW(arena, (Helpers){arena, arch, files, qualifier, .types.arena = arena});
}

Helpers *helpers_for_header(Arena *arena) {
    Helpers *helpers = helpers_new(arena, NULL, NULL, "static inline");
    helpers->is_for_header = true;
    return helpers;
}

Helpers *helpers_for_cpu(Helpers *scalars, const Arch *arch, const char *qualifier) {
    Helpers *helpers = helpers_new(scalars->arena, arch, NULL, qualifier);
    helpers->scalars = scalars;
    helpers->files = arch->layers
                         ? text_format(scalars->arena, "%s %s", arch->layers, portable_layers)
                         : portable_layers;
    return helpers;
}

const Arch *helpers_arch(const Helpers *helpers) {
    return helpers->arch;
}

static Helpers *owner_of(Helpers *helpers, HelperKey key) {
    return !key.lanes && helpers->scalars ? helpers->scalars : helpers;
}

static const char *name_of(const Helpers *helpers, HelperKey key) {
    const char *prefix = helpers->is_for_header              ? "foldc_inline"
                         : !helpers->arch                    ? "fc"
                         : helpers->arch->target == TARGET_C ? helpers->arch->name
                                                             : "gpu";
    const char *shape = type_name(key.type);
    if (key.lanes && key.type == TYPE_BOOL)
        shape = text_format(helpers->arena, "mask%d", key.lanes);
    else if (key.lanes)
        shape = text_format(helpers->arena, "%sx%d", shape, key.lanes);
    if (text_equal(key.name, "type"))
        return key.type == TYPE_BOOL ? text_format(helpers->arena, "%s_%s", prefix, shape) : shape;
    if (key.converts)
        return text_format(helpers->arena, "%s_%s_%s_to_%s", prefix, key.name, type_name(key.from),
                           shape);
    if (!key.lanes && key.type == TYPE_I64)
        return text_format(helpers->arena, "%s_%s", prefix, key.name);
    return text_format(helpers->arena, "%s_%s_%s", prefix, key.name, shape);
}

// A mask that is a vector fills a register, as do the widest values that it is used with.
static Type mask_element(const Helpers *helpers, int lanes) {
    return type_integer(MAX(1, MIN(8, helpers->arch->vector_bytes / lanes)), true);
}

static Type named_type(const Asker *asker, const char *name) {
    Type same = asker->key.type;
    if (text_equal(name, "from")) return asker->key.from;
    Type mask = asker->key.lanes ? mask_element(asker->helpers, asker->key.lanes) : same;
    if (text_equal(name, "mask") || text_equal(name, "umask"))
        return type_integer(type_size(mask), *name == 'm');
    if (text_equal(name, "between"))
        return type_integer(MAX(type_size(same), type_size(asker->key.from)) / 2,
                            type_is_signed(asker->key.from));
    if (text_equal(name, "int") || text_equal(name, "uint"))
        return type_integer(type_size(same), *name == 'i');
    for (Type type = 0; type < TYPE_COUNT; type++)
        if (text_equal(name, type_name(type))) return type;
    return same;
}

static const char *answer(void *context, const char *request) {
    const Asker *asker = context;
    HelperKey key = {.type = asker->key.type, .lanes = asker->key.lanes};
    if (text_starts(request, "scalar.")) key.lanes = 0;
    if (text_starts(request, "half.")) key.lanes /= 2;
    if (strchr(request, '.')) request = strchr(request, '.') + 1;
    for (int part = 0; *request; part++) {
        size_t length = strcspn(request, ":");
        const char *word = text_slice(asker->helpers->arena, request, length);
        request += length + (request[length] == ':');
        if (part == 0) key.name = text_equal(word, "self") ? asker->key.name : word;
        if (part == 1) key.type = named_type(asker, word);
        if (part == 2) key.converts = true, key.from = named_type(asker, word);
    }
    return helper_get(asker->helpers, key);
}

static bool is_oversize(const Helpers *helpers, Type type, int lanes) {
    return lanes && type_size(type) * lanes > helpers->arch->vector_bytes;
}

// The holes and flags are listed at the top of scalar.c.in and cpu/simd/portable.c.in.
static void describe(const Helpers *helpers, Holes *holes, const char *side, Type type, int lanes) {
    Arena *arena = helpers->arena;
    int size = type_size(type);
    const char *kind = type_is_half(type)      ? "half"
                       : type_is_fp8(type)     ? "fp8"
                       : type_is_float(type)   ? "float"
                       : type_is_integer(type) ? "int"
                                               : "bool";
    holes_set(holes, text_concat(arena, side, "T"), type_c_name(type));
    holes_number(holes, text_concat(arena, side, "bits"), 8 * (int64_t)size);
    holes_flag(holes, text_concat(arena, side, type_name(type)), true);
    holes_flag(holes, text_concat(arena, side, kind), true);
    holes_flag(holes, text_concat(arena, side, "signed"), type_is_signed(type));
    holes_flag(holes, text_format(arena, "%sb%d", side, 8 * size), true);
    if (!lanes) return;
    holes_number(holes, text_concat(arena, side, "bytes"), (int64_t)size * lanes);
    holes_flag(holes, text_format(arena, "%sv%d", side, 8 * size * lanes), true);
    holes_flag(holes, text_concat(arena, side, "small"), size * lanes < 16);
    holes_flag(holes, text_concat(arena, side, "full"),
               size * lanes == helpers->arch->vector_bytes);
    holes_flag(holes, text_concat(arena, side, "native"),
               size * lanes >= 16 && size * lanes <= helpers->arch->vector_bytes);
    holes_flag(holes, text_concat(arena, side, "oversize"), is_oversize(helpers, type, lanes));
}

static void fill_holes(Helpers *helpers, Holes *holes, HelperKey key) {
    Arena *arena = helpers->arena;
    holes_on_request(holes, answer, NEW(arena, (Asker){helpers, key}));
    holes_declare(holes, helper_flags);
    describe(helpers, holes, "", key.type, key.lanes);
    if (helpers->arch) holes_flag(holes, helpers->arch->name, true);
    if (helpers->arch) holes_flag(holes, "has_fma", helpers->arch->has_fma);
    if (key.converts) {
        describe(helpers, holes, "from_", key.from, key.lanes);
        int to = type_size(key.type), from = type_size(key.from);
        holes_flag(holes, "widens", to > from);
        holes_flag(holes, "narrows", to < from);
        holes_flag(holes, "far",
                   type_is_integer(key.type) && type_is_integer(key.from) &&
                       MAX(to, from) > 2 * MIN(to, from));
    }
    if (!key.lanes) return;
    Text iota = {.arena = arena};
    for (int lane = 0; lane < key.lanes; lane++) text_item(&iota, ", ", "%d", lane);
    holes_set(holes, "iota", text_string(&iota));
    holes_number(holes, "N", key.lanes);
    holes_number(holes, "mask_bits", MAX(8, key.lanes));
}

void helpers_serve(Helpers *helpers, Holes *holes, Type type, int lanes) {
    holes_on_request(holes, answer,
                     NEW(helpers->arena, (Asker){helpers, {.type = type, .lanes = lanes}}));
}

// The arity of arithmetic on a vector that is wider than a register; 0 for any other helper.
static int arity_by_halves(const Helpers *helpers, HelperKey key) {
    if (!is_oversize(helpers, key.type, key.lanes)) return 0;
    for (Op op = OP_NEG; op < OP_COUNT; op++)
        if (!op_is_comparison(op) && text_equal(key.name, op_info(op)->name))
            return op_info(op)->arity;
    return 0;
}

// The section `every` serves every2, every3 and so on.
static const char *section_of(Helpers *helpers, HelperKey key, Holes *holes) {
    size_t length = strlen(key.name);
    fill_holes(helpers, holes, key);
    int arity = arity_by_halves(helpers, key);
    if (arity) {
        holes_flag(holes, "unary", arity == 1);
        holes_flag(holes, "binary", arity == 2);
        return "by_halves";
    }
    if (template_has(helpers->files, key.name, holes) ||
        !isdigit((unsigned char)key.name[length - 1]))
        return key.name;
    holes_set(holes, "stride", key.name + length - 1);
    holes_flag(holes, text_format(helpers->arena, "stride%s", key.name + length - 1), true);
    return text_slice(helpers->arena, key.name, length - 1);
}

static bool is_same_key(HelperKey a, HelperKey b) {
    return a.type == b.type && a.lanes == b.lanes && a.converts == b.converts && a.from == b.from &&
           text_equal(a.name, b.name);
}

bool helper_exists(Helpers *helpers, HelperKey key) {
    if (key.lanes && !(helpers->scalars && helpers->arch->vector_bytes)) return false;
    helpers = owner_of(helpers, key);
    while (arity_by_halves(helpers, key)) key.lanes /= 2;
    EACH (known, helpers->known)
        if (!known->name && is_same_key(known->key, key)) return known->exists;
    Holes *holes = holes_new(helpers->arena, NULL);
    fill_holes(helpers, holes, key);
    PUSH(helpers->arena, helpers->known,
         (Known){key, .exists = template_has(helpers->files, key.name, holes)});
    return LAST(helpers->known).exists;
}

// A template has a small function on one line, which its holes may have made long.
static const char *unfolded(Arena *arena, const char *text) {
    enum { COLUMNS = 100 };
    size_t length = strlen(text);
    if (length <= COLUMNS || !text_equal(text + length - 3, " }\n")) return text;
    const char *line = memrchr(text, '\n', length - 1), *body = strstr(line ? line : text, ") { ");
    if (!body || text + length - (line ? line : text) <= COLUMNS) return text;
    return text_format(arena, "%.*s) {\n    %.*s\n}\n", (int)(body - text), text,
                       (int)(text + length - body) - 7, body + 4);
}

// Where the arch's own layers may not compile, a helper of theirs stands beside the portable one.
static const char *render(Helpers *helpers, const char *section, const Holes *holes) {
    const Arch *arch = helpers->arch;
    const char *text = template_render(helpers->files, section, holes);
    if (!arch || !arch->layers_if || !template_has(arch->layers, section, holes)) return text;
    const char *otherwise = "";
    if (template_has(portable_layers, section, holes))
        otherwise = text_format(helpers->arena, "#else\n%s",
                                template_render(portable_layers, section, holes));
    return text_format(helpers->arena, "#if %s\n%s%s#endif\n", arch->layers_if, text, otherwise);
}

const char *helper_get(Helpers *helpers, HelperKey key) {
    helpers = owner_of(helpers, key);
    EACH (known, helpers->known)
        if (known->name && is_same_key(known->key, key)) return known->name;
    const char *name = name_of(helpers, key);
    PUSH(helpers->arena, helpers->known, (Known){key, .name = name});
    EACH (known, helpers->known) // two keys can have one name
        if (known != &LAST(helpers->known) && known->name && text_equal(known->name, name))
            return name;
    if (key.lanes && key.type != TYPE_BOOL)
        helpers->has_narrow |= type_size(key.type) < 4 || type_size(key.type) * key.lanes < 64;

    Arena scratch = {0};
    Holes *holes = holes_new(&scratch, NULL);
    holes_set(holes, "name", name);
    holes_flag(holes, text_concat(&scratch, "is_", key.name), true);
    bool is_wide =
        is_oversize(helpers, key.type, key.lanes) || is_oversize(helpers, key.from, key.lanes);
    const char *abi = is_wide && helpers->scalars ? "BY_REFERENCE " : "";
    holes_setf(holes, "inline", "%s%s", abi, helpers->qualifier);
    // gcc would warn of the ABI in its own clones of a wide helper, whatever the file asks.
    if (is_wide)
        holes_set(holes, "static", holes_get(holes, "inline"));
    else if (helpers->scalars)
        holes_setf(holes, "static", "STATIC_%s inline", helpers->arch->name);

    const char *text = render(helpers, section_of(helpers, key, holes), holes);
    if (helpers->is_for_header) // Any number of headers may be included together.
        text = text_format(helpers->arena, "#ifndef have_%s\n#define have_%s\n%s#endif\n", name,
                           name, text);
    if (text_equal(key.name, "type"))
        text_add(&helpers->types, text);
    else
        PUSH(helpers->arena, helpers->functions,
             (Definition){name, text_slice(helpers->arena, text, strlen(text))});
    arena_free(&scratch);
    return name;
}

const char *helper_scalar(Helpers *helpers, const char *name, Type type) {
    return helper_vector(helpers, name, type, 0);
}

const char *helper_vector(Helpers *helpers, const char *name, Type type, int lanes) {
    return helper_get(helpers, (HelperKey){.name = name, .type = type, .lanes = lanes});
}

const char *helpers_text(const Helpers *helpers, const char *code) {
    Arena *arena = helpers->arena;
    Strings called = {0}; // callers first
    for (int i = helpers->functions.count - 1; i >= 0; i--) {
        const Definition *helper = &helpers->functions.at[i];
        bool is_called = false;
        EACH (caller, called) is_called = is_called || text_has_word(*caller, helper->name);
        if (is_called || text_has_word(code, helper->name)) PUSH(arena, called, helper->text);
    }
    Text text = {.arena = arena};
    text_add(&text, text_string(&helpers->types));
    while (called.count) text_paragraph(&text, unfolded(arena, called.at[--called.count]));
    return tidy_constants(arena, text_string(&text));
}

const char *helpers_section(const Helpers *helpers, const char *section) {
    Holes *holes = holes_new(helpers->arena, NULL);
    holes_declare(holes, helper_flags);
    holes_flag(holes, helpers->arch->name, true);
    holes_flag(holes, "narrow", helpers->has_narrow);
    return template_render(helpers->files, section, holes);
}
