// The header for Fortran: a module with an interface to each function that the C header declares.
#include "emit/fortran_sizes.h"
#include "ir/program.h"
#include "util/file.h"

#include <ctype.h>
#include <strings.h>

enum { LONGEST_NAME = 63, LONGEST_LINE = 132 };

static const char kinds[] = "c_bool c_double c_float c_int c_int8_t c_int16_t c_int32_t c_int64_t "
                            "c_ptr c_size_t";
// Each is a section of the template, and calls only those after it.
static const char helpers[] = "fc_unsigned_mod fc_unsigned_div fc_mod fc_div fc_mul fc_sub fc_add";
// The other names that the module's own code needs.
static const char needed[] = "iso_c_binding fc_status fc_unused fc_value stream workspace ble blt "
                             "btest iand ibits ibset ieor int ior max merge min mod not present "
                             "shifta shiftl shiftr";
// The other intrinsic functions that C leaves a kernel to be named: all of the standard's, and the
// commoner ones of gfortran.
static const char intrinsics[] =
    "achar acosd adjustl adjustr aimag aint all allocated alog alog10 amax0 amax1 amin0 amin1 "
    "amod anint any asind associated atan2d atand bessel_j0 bessel_j1 bessel_jn bessel_y0 "
    "bessel_y1 bessel_yn bge bgt bit_size ceiling cmplx command_argument_count conjg cosd cotan "
    "count cshift dabs dacos dasin datan datan2 dble dcos dcosh ddim dexp digits dim dint dlog "
    "dlog10 dmax1 dmin1 dmod dnint dot_product dprod dshiftl dshiftr dsign dsin dsinh dsqrt dtan "
    "dtanh eoshift epsilon erfc_scaled exponent extends_type_of failed_images findloc fraction "
    "get_team huge iabs iachar iall iany ibclr ichar idim idint idnint ifix imag image_index "
    "image_status iparity is_contiguous is_iostat_end is_iostat_eor ishft ishftc isign kind "
    "lbound lcobound leadz len len_trim lge lgt lle llt loc log_gamma logical lshift maskl maskr "
    "matmul max0 max1 maxexponent maxloc maxval merge_bits min0 min1 minexponent minloc minval "
    "modulo nearest new_line nint norm2 null num_images pack parity popcnt poppar precision "
    "product radix ran range rank real reduce repeat reshape rrspacing rshift same_type_as scale "
    "scan second selected_char_kind selected_int_kind selected_real_kind set_exponent shape sign "
    "sind size sngl spacing spread stopped_images storage_size sum tand team_number this_image "
    "tiny trailz transfer transpose trim ubound ucobound unpack verify";

static void add_words(Arena *arena, Strings *list, const char *words) {
    for (size_t length = 0; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        PUSH(arena, *list, text_slice(arena, words, length));
    }
}

static Strings words_of(Arena *arena, const char *words) {
    Strings list = {0};
    add_words(arena, &list, words);
    return list;
}

static bool has_name(Strings names, const char *name) {
    EACH (other, names)
        if (strcasecmp(*other, name) == 0) return true;
    return false;
}

// The stem and the suffix as a valid name that is not yet taken, and now is.
static const char *take_name(Arena *arena, Strings *taken, const char *stem, const char *suffix) {
    char *valid = (char *)text_concat(arena, isalpha((unsigned char)*stem) ? "" : "x", stem);
    for (char *c = valid; *c; c++)
        if (!text_is_word_character(*c)) *c = '_';
    for (int number = 1;; number++) {
        const char *end = number > 1 ? text_format(arena, "_%d%s", number, suffix) : suffix;
        const char *name =
            text_format(arena, "%.*s%s", LONGEST_NAME - (int)strlen(end), valid, end);
        if (has_name(*taken, name)) continue;
        PUSH(arena, *taken, name);
        return name;
    }
}

// Fortran has no unsigned or narrow floating types, so those are integers of their width.
static const char *fortran_type(Arena *arena, Type type) {
    if (type == TYPE_BOOL) return "logical(c_bool)";
    if (type == TYPE_F32 || type == TYPE_F64)
        return text_format(arena, "real(c_%s)", type_c_name(type));
    return text_format(arena, "integer(c_int%d_t)", 8 * type_size(type));
}

// `out` lets a compiler discard what the array holds, so it is only for a tensor whose every
// element is written, and that no input may be.
static const char *intent(const Kernel *kernel, const Tensor *tensor) {
    if (tensor->kind == TENSOR_IN) return "in";
    bool keeps = tensor->old || tensor->strided;
    EACH (output, kernel->outputs)
        keeps |= output->tensor == tensor && !ir_is(output->written, true);
    EACH (argument, kernel->arguments)
        keeps |= argument->tensor && tensor_may_replace(tensor, argument->tensor);
    return keeps ? "inout" : "out";
}

// The axes in reverse, as far as their lengths can be written; the rest is assumed.
static const char *bounds(const FortranSizes *sizes, const Tensor *tensor) {
    Text list = {.arena = sizes->graph->arena};
    Nodes shape = tensor_shape(sizes->graph, tensor);
    for (int axis = shape.count - 1; axis >= 0; axis--) {
        const char *extent = tensor->strided ? NULL : fortran_extent(sizes, shape.at[axis]);
        text_item(&list, ", ", "%s", extent ? extent : "*");
        if (!extent) break;
    }
    return list.length ? text_format(list.arena, "(%s)", list.bytes) : "";
}

// As in the spec: "f32[n, (g, b)] strided".
static const char *declared_type(Arena *arena, const Tensor *tensor) {
    Text axes = {.arena = arena};
    for (int axis = 0; axis < tensor_rank(tensor); axis++) {
        Text names = {.arena = arena};
        Dims dims = tensor_axis_dims(tensor, axis);
        EACH (dim, dims) text_item(&names, ", ", "%s", (*dim)->name);
        text_item(&axes, ", ", dims.count > 1 ? "(%s)" : "%s", names.bytes);
    }
    return text_format(arena, "%s[%s]%s", type_name(tensor->type), text_string(&axes),
                       tensor->strided ? " strided" : "");
}

static const char *argument_list(const FortranSizes *sizes, unsigned passing) {
    Text list = {.arena = sizes->graph->arena};
    for (int i = 0; i < sizes->members.count; i++)
        if (sizes->members.at[i].passing & passing)
            text_item(&list, ", ", "%s", sizes->names.at[i]);
    return text_string(&list);
}

static void add_scalar(Holes *holes, const char *list, const char *type, const char *name) {
    Holes *item = holes_item(holes, list);
    holes_set(item, "type", type);
    holes_set(item, "scalar", name);
}

static void add_arguments(Holes *holes, const Kernel *kernel, const FortranSizes *sizes) {
    Arena *arena = kernel->graph->arena;
    for (int i = 0; i < sizes->members.count; i++) {
        const Member *member = &sizes->members.at[i];
        const char *name = sizes->names.at[i], *type = fortran_type(arena, member->type);
        if (member->passing & SIZE_INPUT) add_scalar(holes, "size_inputs", type, name);
        if (member->passing & PASSED && !member->tensor) add_scalar(holes, "scalars", type, name);
        if (!member->tensor) continue;
        Holes *item = holes_item(holes, "tensors");
        holes_set(item, "tensor", name);
        holes_set(item, "type", type);
        holes_set(item, "intent", intent(kernel, member->tensor));
        holes_set(item, "bounds", bounds(sizes, member->tensor));
        holes_set(item, "declared", declared_type(arena, member->tensor));
    }
    holes_set(holes, "arguments", argument_list(sizes, PASSED));
    holes_set(holes, "size_arguments", argument_list(sizes, SIZE_INPUT));
    holes_set(holes, "sizes_arguments", argument_list(sizes, SIZE_INPUT | SIZE_RESULT));
}

// An item of the list, with an expression and the assignments that it needs.
static Holes *add_step(Holes *holes, const char *list, FortranSizes *sizes, const char *value) {
    Holes *item = holes_item(holes, list);
    holes_set(item, "value", value);
    holes_set(item, "lines", text_string(&sizes->lines));
    sizes->lines = (Text){.arena = sizes->lines.arena};
    return item;
}

// `_sizes` has no symbol, so its body is written again.
static void add_sizes(Holes *holes, const Kernel *kernel, FortranSizes *sizes, Strings statuses) {
    Graph *g = kernel->graph;
    Nodes roots = {0};
    Status current = STATUS_OK;
    EACH (check, kernel->checks) {
        if (!fortran_can_print(g, check->fails)) continue;
        Holes *item = add_step(holes, "checks", sizes, fortran_logical(sizes, check->fails));
        holes_set(item, "status", check->status == current ? "" : statuses.at[check->status]);
        current = check->status;
        PUSH(g->arena, roots, check->fails);
    }
    for (int i = 0; i < sizes->members.count; i++) {
        if (!(sizes->members.at[i].passing & SIZE_RESULT)) continue;
        PUSH(g->arena, roots, interface_derived_size(g, sizes->members.at[i].dim));
        holes_set(add_step(holes, "derived", sizes, fortran_integer(sizes, LAST(roots))), "dim",
                  sizes->names.at[i]);
    }
    if (sizes->value_count) holes_number(holes, "value_count", sizes->value_count);
    Nodes read = ir_reach(g, roots);
    for (int i = 0; i < sizes->members.count; i++) {
        const Member *member = &sizes->members.at[i];
        if (member->param && member->passing & SIZE_INPUT &&
            nodes_find(read, member->param->passed) < 0)
            holes_set(holes_item(holes, "unused"), "scalar", sizes->names.at[i]);
    }
}

// Each function has the hole `name` and its suffix.
static Holes *name_functions(Arena *arena, Holes *file, const Unit *unit, Strings *taken) {
    Holes *holes = holes_item(file, "kernels");
    Strings suffixes = emit_function_suffixes(arena, unit->kernel), names = {0};
    EACH (suffix, suffixes) {
        PUSH(arena, names, take_name(arena, taken, unit->name, *suffix));
        holes_set(holes, text_concat(arena, "name", *suffix), LAST(names));
    }
    holes_set(holes, "functions", text_join(arena, names, " "));
    holes_set(holes, "public", text_join(arena, names, ", "));
    holes_set(holes, "symbol", unit->name);
    PUSH(arena, *taken, unit->name); // a module may not have the name of a symbol
    if (has_name(words_of(arena, intrinsics), unit->name))
        holes_set(holes, "abstract", take_name(arena, taken, unit->name, "_interface"));

    Strings targets = words_of(arena, "_cuda _hip");
    EACH (target, targets) {
        Holes *gpu = holes_item(holes, "gpus");
        const char *hole = text_concat(arena, "name", *target);
        holes_set(gpu, "target", *target);
        holes_set(gpu, "launch", holes_get(holes, hole));
        holes_set(gpu, "workspace", holes_get(holes, text_concat(arena, hole, "_workspace")));
        holes_set(gpu, "load", holes_get(holes, text_concat(arena, hole, "_load")));
    }
    return holes;
}

static Strings reserved_names(Arena *arena) {
    return words_of(arena, text_format(arena, "%s %s %s", kinds, helpers, needed));
}

static void add_kernel(Holes *holes, const Kernel *kernel, Strings statuses) {
    Arena *arena = kernel->graph->arena;
    // An argument may hide another kernel's function, but nothing that its own functions refer to.
    Strings taken = reserved_names(arena);
    add_words(arena, &taken, holes_get(holes, "functions"));
    add_words(arena, &taken, holes_get(holes, "module"));
    add_words(arena, &taken, holes_get(holes, "abstract"));
    EACH (status, statuses) PUSH(arena, taken, *status);

    FortranSizes sizes = {kernel->graph, interface_members(kernel), .lines = {.arena = arena},
                          .printed = {.arena = arena}};
    for (int i = 0; i < sizes.members.count; i++)
        PUSH(arena, sizes.names, take_name(arena, &taken, sizes.members.at[i].name, ""));
    holes_flag(holes, "has_scratch", kernel->has_scratch);
    add_arguments(holes, kernel, &sizes);
    add_sizes(holes, kernel, &sizes, statuses);
}

// The file's name, less its suffix and any "_mod" before that.
static const char *module_stem(Arena *arena, const char *path) {
    const char *start = strrchr(path, '/') ? strrchr(path, '/') + 1 : path,
               *end = path_suffix(path);
    if (end - start > 4 && strncasecmp(end - 4, "_mod", 4) == 0) end -= 4;
    return text_slice(arena, start, (size_t)(end - start));
}

// Compilers warn of a helper or a kind that is not used.
static void add_contents(Arena *arena, Holes *file) {
    Text procedures = {.arena = arena}, used = {.arena = arena};
    text_add(&procedures, template_render("fortran.f90.in", "all_sizes", file));
    Strings names = words_of(arena, helpers);
    EACH (helper, names)
        if (text_has_word(procedures.bytes, *helper))
            text_addf(&procedures, "\n%s", template_render("fortran.f90.in", *helper, file));
    holes_set(file, "procedures", procedures.bytes);
    const char *body = template_render("fortran.f90.in", "body", file);
    names = words_of(arena, kinds);
    EACH (kind, names)
        if (text_has_word(body, *kind) || strstr(body, text_concat(arena, "_", *kind)))
            text_item(&used, ", ", "%s", *kind);
    holes_set(file, "body", body);
    holes_set(file, "kinds", used.bytes);
}

// Breaks after a comma if it can. With an ampersand on either side, a break may even cut a word.
static void add_broken(Text *text, int indent, const char *at, const char *end, bool is_comment) {
    const char *lead = "";
    for (;; lead = is_comment ? "!    " : "    &") {
        int room = LONGEST_LINE - indent - (int)strlen(lead) - 1;
        text_addf(text, "%*s%s", indent, "", lead);
        if (end - at <= room + 1) break;
        const char *comma = memrchr(at + room / 2, ',', (size_t)(room / 2 - 1));
        const char *space = comma ? comma + 1 : memrchr(at + 1, ' ', (size_t)room - 1);
        const char *cut = space ? space : at + room;
        text_addf(text, "%.*s%s\n", (int)(cut - at), at, is_comment ? "" : space ? " &" : "&");
        at = cut;
    }
    text_addf(text, "%.*s\n", (int)(end - at), at);
}

static const char *break_lines(Arena *arena, const char *source) {
    Text text = {.arena = arena};
    for (const char *line = source, *end = NULL; (end = strchr(line, '\n')); line = end + 1) {
        int indent = (int)strspn(line, " ");
        const char *at = line + indent;
        // A comment at the end of a long line goes above it.
        const char *comment =
            end - line > LONGEST_LINE ? memchr(at, '!', (size_t)(end - at)) : NULL;
        if (comment) add_broken(&text, indent, comment, end, true);
        if (comment != at) add_broken(&text, indent, at, comment ? comment - 1 : end, false);
    }
    return text.bytes;
}

const char *emit_fortran(Arena *arena, Units units, const char *path) {
    Holes *file = holes_new(arena, NULL);
    holes_declare(file, "scalars size_inputs tensors checks derived unused value_count");
    holes_set(file, "abstract", "");
    Strings taken = reserved_names(arena), statuses = {0};
    LIST(Holes *) kernels = {0};
    EACH (unit, units) PUSH(arena, kernels, name_functions(arena, file, unit, &taken));

    const char *stem = module_stem(arena, path);
    holes_set(file, "module", take_name(arena, &taken, stem, "_mod"));
    for (Status status = STATUS_OK; status <= STATUS_EDEVICE; status++) {
        const char *name = interface_status(status);
        PUSH(arena, statuses, take_name(arena, &taken, stem, text_concat(arena, "_", name)));
        holes_set(file, name, LAST(statuses));
    }
    for (int i = 0; i < units.count; i++) add_kernel(kernels.at[i], units.at[i].kernel, statuses);
    add_contents(arena, file);
    return break_lines(arena, template_render("fortran.f90.in", "file", file));
}
