// Which of a spec's names can stand in C, C++, CUDA and HIP as they are.
#include "emit/interface.h"

#include <ctype.h>
#include <dlfcn.h>
#include <gnu/lib-names.h>

// C++'s and newer C's keywords, and object-like macros in lower case.
static const char taken[] =
    " alignas alignof and and_eq asm bitand bitor bool catch class co_await co_return co_yield"
    " compl complex concept const_cast consteval constexpr constinit decltype delete"
    " dynamic_cast errno explicit export false friend i386 imaginary linux math_errhandling"
    " mutable namespace new noexcept noreturn not not_eq nullptr operator or or_eq private"
    " protected public reinterpret_cast requires static_assert static_cast stderr stdin stdout"
    " template this thread_local throw true try typeid typename typeof typeof_unqual unix using"
    " virtual xor xor_eq blockDim blockIdx gridDim threadIdx warpSize ";

// Functions and function-like macros of C's library that are not symbols of libc or libm.
static const char unlinked[] =
    " alloca assert atexit at_quick_exit fpclassify isfinite isgreater isgreaterequal isless"
    " islessequal islessgreater isnormal isunordered main offsetof signbit std va_arg va_copy"
    " va_end va_list va_start EOF HUGE_VAL INFINITY NAN NULL ";

static bool is_listed(Arena *arena, const char *list, const char *name) {
    return strstr(list, text_format(arena, " %s ", name));
}

static bool ends_with(const char *name, const char *end) {
    return strlen(name) >= strlen(end) && text_equal(name + strlen(name) - strlen(end), end);
}

static bool is_foldcs(const char *name) {
    return text_starts(name, "fc_") || text_starts(name, "foldc_") || text_starts(name, "FOLDC_") ||
           text_starts(name, "have_foldc_");
}

const char *c_name(Arena *arena, const char *name) {
    const char *tail = strrchr(name, '_');
    bool may_be_macro = isupper((unsigned char)*name) && (name[1] || *name == 'I');
    bool may_be_made =
        tail && (isdigit((unsigned char)tail[1]) || !tail[1] || strstr(name, "_stride_"));
    if (*name == '_') return text_format(arena, "fc%s_", name);
    if (may_be_macro || may_be_made || is_foldcs(name) || ends_with(name, "_t") ||
        is_listed(arena, taken, name) || is_listed(arena, " stream workspace ", name))
        return text_format(arena, "%s_%s", name, is_foldcs(name) ? "_" : "");
    return name;
}

const char *local_stem(Arena *arena, const char *label) {
    enum { LONGEST = 24 };
    if (!label) return "v";
    label += strspn(label, "_");
    // In lower case, as only macros are not; C++ reserves every name with two underscores in a row.
    char *stem = (char *)text_slice(arena, label, MIN(strcspn(label, "'"), LONGEST));
    size_t length = 0;
    for (const char *at = stem; *at; at++)
        if (*at != '_' || (at[1] && at[1] != '_')) stem[length++] = (char)tolower(*at);
    stem[length] = 0;
    bool is_of_index = (*stem == 'i' || *stem == 't') && (!stem[1] || stem[1] == '_');
    if (!isalpha((unsigned char)*stem)) return "v";
    return is_of_index || text_starts(stem, "fc") || text_starts(stem, "foldc")
               ? text_format(arena, "v%s", stem)
               : stem;
}

const char *made_name(Arena *arena, const Tensor *tensor) {
    return text_format(arena, "%s_%s", local_stem(arena, tensor->name),
                       strchr(tensor->name, '\'') + 1);
}

const char *member_name(Arena *arena, const Tensor *tensor) {
    return tensor->is_temporary ? text_concat(arena, "fc_", made_name(arena, tensor))
                                : c_name(arena, tensor->name);
}

const char *stride_name(Arena *arena, const Tensor *tensor, int dim) {
    return text_format(arena, "%s_stride_%d", c_name(arena, tensor->name),
                       tensor_axis(tensor, dim));
}

const char *index_name(Arena *arena, const Dim *dim) {
    if (*dim->name == '\'') return dim->name + 1;
    int length = (int)strcspn(dim->name, "'");
    return text_format(arena, "%s_%.*s", dim->name[length] ? "t" : "i", length, dim->name);
}

// As f32x8 and avx2_mask8 are, and the helpers that end in them.
static bool names_vector(const char *name) {
    const char *last = strrchr(name, '_') ? strrchr(name, '_') + 1 : name;
    int end = 0;
    sscanf(last, "%*[bfiu]%*[0-9]x%*[0-9]%n", &end);
    if (!end && last != name) sscanf(last, "mask%*[0-9]%n", &end);
    return end && !last[end];
}

static bool is_exported(const char *library, const char *name) {
    void *handle = dlopen(library, RTLD_LAZY);
    bool found = handle && dlsym(handle, name);
    if (handle) dlclose(handle);
    return found;
}

const char *emit_name_clash(Arena *arena, const char *name) {
    if (is_listed(arena, taken, name)) return "C or C++ has that name";
    if (*name == '_' || ends_with(name, "_t")) return "C's library reserves such names";
    if (is_foldcs(name) || names_vector(name)) return "the generated code uses such names";
    if (is_listed(arena, unlinked, name) || is_exported(LIBM_SO, name))
        return "C's library has that name";
    return NULL;
}
