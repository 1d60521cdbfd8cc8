// A file is a magic string, a version, the length of a header, that header, and the elements:
//
//     {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }
#include "util/npy.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_BYTES = sizeof magic - 1, HEADER_ALIGNMENT = 64 };

typedef struct {
    Arena *arena;
    const char *at;
    const char *descr;
    bool fortran_order;
} Header;

// -1 if the bytes would overflow, even were empty dims of size 1.
int64_t npy_count(const Npy *array) {
    int64_t count = 1, bytes = array->size;
    for (int axis = 0; axis < array->rank; axis++) {
        if (__builtin_mul_overflow(bytes, MAX(array->shape[axis], 1), &bytes)) return -1;
        count *= array->shape[axis];
    }
    return count;
}

static bool accept(Header *h, const char *token) {
    while (isspace((unsigned char)*h->at)) h->at++;
    if (!text_starts(h->at, token)) return false;
    h->at += strlen(token);
    return true;
}

static const char *parse_string(Header *h) {
    if (!accept(h, "'") && !accept(h, "\"")) return NULL;
    const char *start = h->at, *end = start;
    while (*end != start[-1])
        if (!isprint((unsigned char)*end++)) return NULL;
    h->at = end + 1;
    return text_slice(h->arena, start, (size_t)(end - start));
}

static bool parse_shape(Header *h, Npy *array) {
    if (!accept(h, "(")) return false;
    for (array->rank = 0; !accept(h, ")");) {
        if (!isdigit((unsigned char)*h->at) || array->rank == NPY_MAX_RANK) return false;
        char *end = NULL;
        errno = 0;
        array->shape[array->rank++] = strtoll(h->at, &end, 10);
        h->at = end + (*end == 'L'); // as Python 2 wrote it
        if (errno) return false;
        if (!accept(h, ",")) return accept(h, ")");
    }
    return true;
}

static bool parse_header(Header *h, Npy *array) {
    bool has_order = false, has_shape = false;
    if (!accept(h, "{")) return false;
    while (!accept(h, "}")) {
        const char *key = parse_string(h);
        if (!key || !accept(h, ":")) return false;
        bool ok = false;
        if (text_equal(key, "descr")) {
            if (accept(h, "[")) return (h->descr = "a structured type") != NULL;
            ok = (h->descr = parse_string(h)) != NULL;
        } else if (text_equal(key, "fortran_order")) {
            h->fortran_order = accept(h, "True");
            ok = has_order = h->fortran_order || accept(h, "False");
        } else if (text_equal(key, "shape")) {
            ok = has_shape = parse_shape(h, array);
        }
        if (!ok || (!accept(h, ",") && *h->at != '}')) return false;
    }
    return h->descr && has_order && has_shape;
}

static bool parse_descr(const char *descr, Npy *array) {
    static const char *const known[] = {"b1", "i1", "i2", "i4", "i8", "u1", "u2",
                                        "u4", "u8", "f2", "f4", "f8", "V1", "V2"};
    if (*descr && strchr("<>|=", *descr)) descr++;
    if (text_equal(descr, "f1")) descr = "V1"; // as ml_dtypes saves f8e5m2
    for (int i = 0; i < COUNT_OF(known); i++) {
        if (!text_equal(descr, known[i])) continue;
        array->kind = descr[0], array->size = descr[1] - '0';
        return true;
    }
    return false;
}

static void swap_bytes(char *bytes, size_t length, size_t size) {
    for (char *element = bytes; element < bytes + length; element += size)
        for (char *low = element, *high = element + size - 1; low < high; low++, high--) {
            char kept = *low;
            *low = *high, *high = kept;
        }
}

static void *to_row_major(Arena *arena, const Npy *array, size_t length) {
    int64_t strides[NPY_MAX_RANK], position[NPY_MAX_RANK] = {0}, offset = 0;
    for (int axis = 0; axis < array->rank; axis++)
        strides[axis] = axis ? strides[axis - 1] * array->shape[axis - 1] : array->size;
    char *rows = arena_alloc(arena, length);
    for (char *element = rows; element < rows + length; element += array->size) {
        memcpy(element, (char *)array->data + offset, (size_t)array->size);
        for (int axis = array->rank; axis-- > 0; position[axis] = 0) {
            offset += strides[axis];
            if (++position[axis] < array->shape[axis]) break;
            offset -= position[axis] * strides[axis];
        }
    }
    return rows;
}

const char *npy_decode(Arena *arena, char *bytes, size_t length, Npy *array) {
    if (length >= 2 && !memcmp(bytes, "PK", 2))
        return "it is a zip archive, such as .npz; save one array with numpy.save";
    if (length < MAGIC_BYTES + 6 || memcmp(bytes, magic, MAGIC_BYTES) != 0)
        return "it is not a .npy file";
    int version = (unsigned char)bytes[MAGIC_BYTES];
    if (version < 1 || version > 3)
        return text_format(arena, "it is of .npy version %d, and 1 to 3 are known", version);
    uint32_t header_length = 0;
    size_t field = version == 1 ? 2 : 4, start = MAGIC_BYTES + 2 + field;
    memcpy(&header_length, bytes + MAGIC_BYTES + 2, field);
    if (header_length > length - start) return "it ends inside its header";

    Header header = {.arena = arena, .at = text_slice(arena, bytes + start, header_length)};
    if (!parse_header(&header, array)) return "its header is damaged";
    if (!parse_descr(header.descr, array))
        return text_format(arena,
                           "its elements are of '%.40s', which is no integer, bool, or "
                           "float of 16 to 64 bits",
                           header.descr);
    if (npy_count(array) < 0) return "its shape is too large";
    start += header_length;
    size_t wanted = (size_t)(npy_count(array) * array->size);
    if (wanted != length - start)
        return text_format(arena, "its header promises %zu bytes of data, but there are %zu",
                           wanted, length - start);

    array->data = memmove(bytes, bytes + start, wanted);
    if (*header.descr == '>') swap_bytes(bytes, wanted, (size_t)array->size);
    if (header.fortran_order) array->data = to_row_major(arena, array, wanted);
    return NULL;
}

Text npy_encode(Arena *arena, const Npy *array) {
    Text shape = {.arena = arena}, file = {.arena = arena};
    for (int axis = 0; axis < array->rank; axis++)
        text_item(&shape, ", ", "%" PRId64, array->shape[axis]);
    text_append(&file, "\x93NUMPY\1\0\0", MAGIC_BYTES + 4);
    text_addf(&file, "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (%s%s), }",
              array->size == 1 ? '|' : '<', array->kind, array->size, text_string(&shape),
              array->rank == 1 ? "," : "");
    text_addf(&file, "%*s\n", (int)(-(file.length + 1) % HEADER_ALIGNMENT), "");
    uint16_t header_length = (uint16_t)(file.length - MAGIC_BYTES - 4);
    memcpy(file.bytes + MAGIC_BYTES + 2, &header_length, sizeof header_length);
    text_append(&file, array->data, (size_t)(npy_count(array) * array->size));
    return file;
}
