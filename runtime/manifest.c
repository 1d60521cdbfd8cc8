#include "reader.h"

#include <limits.h>

enum { FORMAT_VERSION = 3 };

static const Scalar *type(Reader *r) {
    const Scalar *scalar = rt_scalar(word(r));
    r->amiss |= !scalar;
    return scalar ? scalar : rt_scalar("bool");
}

// Adds members to the packet, as C would.
static int place(Reader *r, int size, int count) {
    int offset = (r->packet_bytes + size - 1) / size * size;
    r->packet_bytes = offset + size * count;
    return offset;
}

static void read_kernel(Reader *r) {
    r->m->name = word(r);
    r->m->symbol = word(r);
    r->m->arch = word(r);
    r->m->warp_size = below(r, INT_MAX);
}

static void read_dim(Reader *r) {
    Extent *extent = &r->m->extents[r->m->extent_count++];
    extent->name = word(r);
    const char *kind = word(r);
    extent->kind = rt_equal(kind, "free")    ? EXTENT_FREE
                   : rt_equal(kind, "fixed") ? EXTENT_FIXED
                   : rt_equal(kind, "group") ? EXTENT_GROUP
                                             : EXTENT_DERIVED;
    extent->is_of_window = rt_equal(kind, "window");
    extent->known = (int64_t)bits(r);
    extent->value = -1;
    r->amiss |= r->m->extent_count > DIM_LIMIT;
    while (extent->kind == EXTENT_GROUP && r->rest && !r->amiss)
        extent->needs |= UINT64_C(1) << below(r, r->m->extent_count - 1);
}

static Formal *read_formal(Reader *r, int role) {
    Formal *formal = &r->m->formals[r->m->formal_count++];
    const char *name = word(r);
    formal->type = type(r);
    formal->facts = (foldc_argument){.name = name,
                                     .role = role,
                                     .type = formal->type->name,
                                     .type_code = formal->type->code,
                                     .type_bits = formal->type->bits,
                                     .dims = formal->dims,
                                     .shape = formal->shape,
                                     .needs = formal->needs};
    r->amiss |= r->m->formal_count > ARGUMENT_LIMIT;
    return formal;
}

static void read_tensor(Reader *r, int role) {
    Formal *formal = read_formal(r, role);
    foldc_argument *facts = &formal->facts;
    facts->strided = below(r, 2);
    for (; r->rest && !r->amiss && facts->rank < RANK_LIMIT; facts->rank++) {
        int id = formal->extents[facts->rank] = below(r, r->m->extent_count);
        formal->dims[facts->rank] = r->m->extents[id].name;
        formal->shape[facts->rank] = r->m->extents[id].known;
    }
    formal->offset = place(r, sizeof(int64_t), 1 + facts->strided * facts->rank);
}

static void read_in(Reader *r) {
    read_tensor(r, FOLDC_INPUT);
}

static void read_out(Reader *r) {
    read_tensor(r, FOLDC_OUTPUT);
}

static void read_inout(Reader *r) {
    read_tensor(r, FOLDC_INOUT);
}

static void read_param(Reader *r) {
    Formal *formal = read_formal(r, FOLDC_PARAM);
    formal->facts.has_default = r->rest != NULL;
    if (r->rest) formal->default_bits = bits(r);
    const Scalar *type = formal->type;
    int unused = type->code == kDLInt ? 64 - type->bits : 0; // which take the sign
    if (type->fraction_bits)
        formal->facts.default_real = rt_widen(formal->default_bits, type);
    else
        formal->facts.default_integer = (int64_t)(formal->default_bits << unused) >> unused;
    formal->offset = place(r, formal->type->bits / 8, 1);
}

static void read_partial(Reader *r) {
    r->m->formals[below(r, r->m->formal_count)].facts.is_partial = true;
}

static void read_alias(Reader *r) {
    Alias *alias = &r->m->aliases[r->m->alias_count++];
    alias->output = below(r, r->m->formal_count);
    alias->input = below(r, r->m->formal_count);
}

// The step's operands are the steps before it. A leaf of the packet names what it reads.
static void read_let(Reader *r) {
    Manifest *m = r->m;
    Step *step = &m->steps[m->step_count];
    step->type = type(r);
    const char *name = word(r);
    if (rt_equal(name, "const")) {
        step->opcode = DO_CONST;
        step->constant = bits(r);
    } else if (rt_equal(name, "size")) {
        step->opcode = DO_SIZE;
        step->operands[0] = below(r, m->extent_count);
        r->amiss |= m->extents[step->operands[0]].kind != EXTENT_FREE;
    } else if (rt_equal(name, "param") || rt_equal(name, "stride")) {
        const Formal *formal = &m->formals[below(r, m->formal_count)];
        int strides = formal->facts.strided * formal->facts.rank;
        step->opcode = DO_LOAD;
        step->operands[0] = formal->offset;
        if (*name == 's') step->operands[0] += (int)sizeof(int64_t) * (1 + below(r, strides));
    } else {
        int arity_of_math = rt_math_arity(name);
        if (arity_of_math) {
            step->opcode = DO_MATH;
            r->status = rt_math_find(name, step->type, &step->math);
        }
        int arity = arity_of_math ? arity_of_math : rt_opcode(name, &step->opcode);
        r->amiss |= !arity || r->status;
        for (int i = 0; i < arity; i++) step->operands[i] = value(r);
    }
    r->amiss |= ++m->step_count > STEP_LIMIT;
}

static void read_derive(Reader *r) {
    Extent *extent = &r->m->extents[below(r, r->m->extent_count)];
    extent->value = value(r);
    extent->needs = bits(r);
    r->amiss |= extent->kind != EXTENT_DERIVED;
}

static void read_check(Reader *r) {
    Refusal *refusal = &r->m->refusals[r->m->refusal_count++];
    refusal->fails = value(r);
    refusal->status = below(r, FOLDC_EDEVICE);
    refusal->message = r->rest;
    r->amiss |= !r->rest || !refusal->status;
    r->rest = NULL;
}

static void read_workspace(Reader *r) {
    r->m->workspace = value(r);
    r->m->pointer_count = below(r, ARGUMENT_LIMIT * RANK_LIMIT);
}

// One more item belongs to the last of these routes.
static void extend(Reader *r, Route *routes, int count) {
    r->amiss |= !count;
    if (count) routes[count - 1].end++;
}

static void read_sequence(Reader *r) {
    Route *route = &r->m->sequences[r->m->sequence_count++];
    route->when = value(r);
    route->alignment = below(r, INT_MAX);
    route->bytes = value(r);
    route->first = route->end = r->m->nest_count;
}

static void read_temporary(Reader *r) {
    Placement *placement = &r->m->placements[r->m->placement_count++];
    placement->sequence = r->m->sequence_count - 1;
    placement->pointer = below(r, r->m->pointer_count);
    placement->offset = value(r);
}

static void read_nest(Reader *r) {
    Route *route = &r->m->nests[r->m->nest_count++];
    route->when = value(r);
    route->first = route->end = r->m->variant_count;
    extend(r, r->m->sequences, r->m->sequence_count);
}

static void read_variant(Reader *r) {
    Route *route = &r->m->variants[r->m->variant_count++];
    route->when = value(r);
    route->alignment = below(r, INT_MAX);
    route->first = route->end = r->m->function_count;
    extend(r, r->m->nests, r->m->nest_count);
}

static void read_launch(Reader *r) {
    Manifest *m = r->m;
    foldc_jit_function *function = &m->functions[m->function_count];
    function->name = word(r);
    m->blocks[m->function_count++] = value(r);
    for (int axis = 0; axis < 3; axis++) function->block[axis] = below(r, INT_MAX);
    function->shared_bytes = below(r, INT_MAX);
    function->cluster = below(r, INT_MAX);
    r->amiss |= !function->block[0];
    extend(r, m->variants, m->variant_count);
}

static void read_line(Reader *r) {
    static const LineKind kinds[] = {{"let", read_let},           {"kernel", read_kernel},
                                     {"dim", read_dim},           {"in", read_in},
                                     {"out", read_out},           {"param", read_param},
                                     {"partial", read_partial},   {"alias", read_alias},
                                     {"derive", read_derive},     {"check", read_check},
                                     {"variant", read_variant},   {"launch", read_launch},
                                     {"inout", read_inout},       {"workspace", read_workspace},
                                     {"sequence", read_sequence}, {"temporary", read_temporary},
                                     {"nest", read_nest}};
    const char *keyword = word(r);
    bool is_known =
        read_as(r, keyword, kinds, LENGTH_OF(kinds)) || rt_read_program_line(r, keyword);
    r->amiss |= !is_known || r->rest;
}

// A group's members come before it, and a derived dim reads only free ones.
static void find_needs(Manifest *m) {
    uint64_t needs[DIM_LIMIT] = {0};
    for (int id = 0, count = 0; id < m->extent_count; id++)
        if (m->extents[id].kind == EXTENT_FREE) needs[id] = UINT64_C(1) << count++;
    for (int id = 0; id < m->extent_count; id++)
        for (int other = 0; other < m->extent_count; other++)
            if (m->extents[id].needs >> other & 1) needs[id] |= needs[other];
    for (Formal *formal = m->formals; formal < m->formals + m->formal_count; formal++)
        for (int axis = 0; axis < formal->facts.rank; axis++)
            formal->needs[axis] = needs[formal->extents[axis]];
}

// The sizes follow the arguments in the packet, so their places are known only now.
static void finish(Reader *r) {
    Manifest *m = r->m;
    find_needs(m);
    for (int i = 0; i < m->extent_count; i++)
        if (m->extents[i].kind == EXTENT_FREE) m->extents[i].offset = place(r, sizeof(int64_t), 1);
    for (int i = 0; i < m->extent_count; i++) {
        if (m->extents[i].kind != EXTENT_DERIVED) continue;
        m->extents[i].offset = place(r, sizeof(int64_t), 1);
        r->amiss |= m->extents[i].value < 0;
    }
    m->workspace_offset = place(r, sizeof(void *), 1 + m->pointer_count);
    m->packet_bytes = r->packet_bytes;
    for (int i = 0; i < m->placement_count; i++)
        r->amiss |= m->placements[i].pointer >= m->pointer_count;
    for (Step *step = m->steps; step < m->steps + m->step_count; step++)
        if (step->opcode == DO_SIZE) step->operands[0] = m->extents[step->operands[0]].offset;
    r->amiss |= !m->name || r->depth || (m->pool_count && m->scratch < 0);
}

static size_t count_of(const char *text, const char *part) {
    size_t count = 0;
    for (const char *at = text; (at = strstr(at, part)); at++) count++;
    return count;
}

// Each array has one item to spare, since a reader that is amiss looks at item 0.
#define ROOM(array, count) ((m->array = calloc((count) + 1, sizeof *m->array)) != NULL)

// `launches` includes those of its callees.
static bool make_room(Manifest *m, size_t launches) {
    const char *text = m->text;
    size_t formals = count_of(text, "\nin") + count_of(text, "\nout") + count_of(text, "\nparam");
    size_t instructions = count_of(text, "\nmove") + count_of(text, "\ntake") +
                          count_of(text, "\ncall") + count_of(text, "\nrepeat");
    bool is_program = strstr(text, "\npool");
    return ROOM(formals, formals) && ROOM(extents, count_of(text, "\ndim")) &&
           ROOM(aliases, count_of(text, "\nalias")) && ROOM(steps, count_of(text, "\nlet")) &&
           ROOM(refusals, count_of(text, "\ncheck")) &&
           ROOM(sequences, count_of(text, "\nsequence")) &&
           ROOM(placements, count_of(text, "\ntemporary")) &&
           ROOM(nests, count_of(text, "\nnest")) && ROOM(variants, count_of(text, "\nvariant")) &&
           ROOM(functions, launches) && ROOM(blocks, launches) &&
           ROOM(pools, count_of(text, "\npool")) && ROOM(slots, count_of(text, "\nslot")) &&
           ROOM(buffers, count_of(text, "\nbuffer")) && ROOM(instructions, instructions) &&
           ROOM(actuals, is_program ? count_of(text, " ") : 0);
}

static int read_lines(Manifest *m) {
    char *lines = m->text;
    Reader r = {.m = m, .rest = strsep(&lines, "\n")};
    if (!rt_equal(word(&r), "manifest") || bits(&r) != FORMAT_VERSION)
        return FAIL(FOLDC_ECOMPILE, "this foldc does not match libfoldc %s", foldc_version());
    int number = 1;
    for (; !r.amiss && lines && *lines; number++) {
        r.rest = strsep(&lines, "\n");
        read_line(&r);
    }
    TRY(r.status);
    if (m->formal_count > ARGUMENT_LIMIT)
        return FAIL(FOLDC_ESPEC, "the runtime takes kernels of at most %d arguments",
                    ARGUMENT_LIMIT);
    if (m->step_count > STEP_LIMIT)
        return FAIL(FOLDC_ESPEC, "the kernel's sizes take more than %d steps to compute",
                    STEP_LIMIT);
    if (m->slot_count + m->buffer_count > POINTER_LIMIT || r.depth > DEPTH_LIMIT)
        return FAIL(FOLDC_ESPEC,
                    "the runtime takes programs of at most %d names and buffers, and %d repeats "
                    "within one another",
                    POINTER_LIMIT, DEPTH_LIMIT);
    if (!r.amiss) finish(&r);
    return r.amiss ? FAIL(FOLDC_ECOMPILE, "the kernel's manifest is malformed at line %d", number)
                   : FOLDC_OK;
}

#define NEXT_MANIFEST "\nmanifest "

// Takes the text up to the next manifest.
static bool take_text(Manifest *m, const char **text) {
    const char *next = strstr(*text, NEXT_MANIFEST);
    size_t length = next ? (size_t)(next + 1 - *text) : strlen(*text);
    *m = (Manifest){.workspace = -1, .scratch = -1, .text = strndup(*text, length)};
    *text += length;
    return m->text;
}

// One module has the functions of all the callees.
static int read_callee(Manifest *m, const char **text) {
    Manifest *callee = &m->callees[m->callee_count++];
    if (!take_text(callee, text) || !make_room(callee, count_of(callee->text, "\nlaunch")))
        return OUT_OF_MEMORY;
    TRY(read_lines(callee));
    callee->first_function = m->function_count;
    for (int i = 0; i < callee->function_count; i++)
        m->functions[m->function_count++] = callee->functions[i];
    return FOLDC_OK;
}

int rt_manifest_read(Bytes text, Manifest *m) {
    const char *rest = text.at ? text.at : "";
    size_t launches = count_of(rest, "\nlaunch"), callees = count_of(rest, NEXT_MANIFEST);
    if (!take_text(m, &rest) || !make_room(m, launches) || !ROOM(callees, callees))
        return OUT_OF_MEMORY;
    while (*rest) TRY(read_callee(m, &rest));
    return read_lines(m);
}

void rt_manifest_free(Manifest *m) {
    for (int i = 0; i < m->callee_count; i++) rt_manifest_free(&m->callees[i]);
    void *parts[] = {m->extents,   m->formals,      m->aliases, m->steps,    m->refusals,
                     m->sequences, m->placements,   m->nests,   m->variants, m->functions,
                     m->blocks,    m->text,         m->callees, m->pools,    m->slots,
                     m->buffers,   m->instructions, m->actuals};
    for (int i = 0; i < LENGTH_OF(parts); i++) free(parts[i]);
    *m = (Manifest){0};
}
