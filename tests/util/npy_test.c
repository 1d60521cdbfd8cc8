#include "support/support.h"
#include "util/npy.h"

#include <stdint.h>

#define HEADER(descr, order, shape) \
    "{'descr': " descr ", 'fortran_order': " order ", 'shape': " shape ", }\n"

static Text file_of(int version, const char *header, const void *data, size_t length) {
    Text file = {.arena = test_arena};
    uint32_t header_length = (uint32_t)strlen(header);
    text_append(&file, format("\x93NUMPY%c", version), 8);
    text_append(&file, (const char *)&header_length, version == 1 ? 2 : 4);
    text_add(&file, header);
    text_append(&file, data, length);
    return file;
}

// Against a guard page, so that reading past the file is a crash.
static const char *decode(Text file, Npy *array) {
    char *bytes = memcpy(guarded_alloc(file.length, GUARD_AFTER), file.bytes, file.length);
    return npy_decode(test_arena, bytes, file.length, array);
}

static const struct {
    int version;
    const char *header;
    const char data[13];
} forms[] = {
    {1, HEADER("'<i2'", "False", "(2, 3)"), "\1\0\2\0\3\0\4\0\5\0\6\1"},
    {2, HEADER("'>i2'", "False", "(2, 3)"), "\0\1\0\2\0\3\0\4\0\5\1\6"},
    {3, HEADER("'<i2'", "True", "(2, 3)"), "\1\0\4\0\2\0\5\0\3\0\6\1"},
    {1, HEADER("'>i2'", "True", "(2L, 3L)"), "\0\1\0\4\0\2\0\5\0\3\1\6"},
    {1, "{\"shape\":(2,3,),\"fortran_order\":False,\"descr\":\"=i2\"}", "\1\0\2\0\3\0\4\0\5\0\6\1"},
};

START_TEST(every_form_gives_the_same_array) {
    Npy array;
    ck_assert_pstr_eq(
        decode(file_of(forms[_i].version, forms[_i].header, forms[_i].data, 12), &array), NULL);
    ck_assert(array.kind == 'i' && array.size == 2 && array.rank == 2);
    ck_assert(array.shape[0] == 2 && array.shape[1] == 3);
    ck_assert_mem_eq(array.data, ((int16_t[]){1, 2, 3, 4, 5, 262}), 12);
}
END_TEST

START_TEST(fortran_order_in_three_dims) {
    Npy array;
    ck_assert_pstr_eq(
        decode(file_of(1, HEADER("'|u1'", "True", "(2, 3, 2)"), "agciekbhdjfl", 12), &array), NULL);
    ck_assert_mem_eq(array.data, "abcdefghijkl", 12);
}
END_TEST

// As ml_dtypes saves f8e4m3 and f8e5m2.
static const char *const fp8_headers[] = {HEADER("'<V1'", "False", "(2,)"),
                                          HEADER("'<f1'", "False", "(2,)")};

START_TEST(fp8_items_are_raw_bytes) {
    Npy array;
    ck_assert_pstr_eq(decode(file_of(1, fp8_headers[_i], "\x7E\x80", 2), &array), NULL);
    ck_assert(array.kind == 'V' && array.size == 1);
    ck_assert_mem_eq(array.data, "\x7E\x80", 2);
}
END_TEST

static const struct {
    int version;
    const char *header, *fault;
} faults[] = {
    {4, HEADER("'<f4'", "False", "(2,)"), "version 4"},
    {1, HEADER("'<f4'", "False", "(3,)"), "promises 12 bytes of data, but there are 8"},
    {1, HEADER("'<f4'", "False", "()"), "promises 4 bytes"},
    {1, HEADER("'<f4'", "False", "(1000000000000,)"), "promises 4000000000000 bytes"},
    {1, HEADER("'<f4'", "False", "(4611686018427387906,)"), "too large"},
    {1, HEADER("'<f4'", "True", "(0, 4294967296, 4294967296)"), "too large"},
    {1, HEADER("'<f4'", "False", "(99999999999999999999,)"), "damaged"},
    {1, HEADER("'<f4'", "False", "(-2,)"), "damaged"},
    {1, HEADER("'<f4'", "Maybe", "(2,)"), "damaged"},
    {1, "{'descr': '<f4', 'shape': (2,)}", "damaged"},
    {1, "{'descr': '<f4", "damaged"},
    {1, HEADER("'<c8'", "False", "(1,)"), "<c8"},
    {1, HEADER("'|O'", "False", "(1,)"), "|O"},
    {1, HEADER("[('a', '<f4')]", "False", "(2,)"), "structured"},
};

START_TEST(a_bad_header_is_named) {
    Npy array;
    assert_contains(decode(file_of(faults[_i].version, faults[_i].header, "12345678", 8), &array),
                    faults[_i].fault);
}
END_TEST

START_TEST(a_file_cut_anywhere_is_refused) {
    Npy array;
    for (Text file = file_of(2, forms[0].header, forms[0].data, 12); file.length-- > 0;)
        ck_assert_ptr_nonnull(decode(file, &array));
    assert_contains(decode((Text){.bytes = "PK\3\4", .length = 4}, &array), ".npz");
}
END_TEST

START_TEST(it_writes_what_the_format_asks) {
    Text file = npy_encode(test_arena, &(Npy){'f', 4, 1, {2}, (float[]){1, -2}});
    ck_assert_uint_eq(file.length, 128 + 8);
    ck_assert_mem_eq(file.bytes, "\x93NUMPY\1\0\x76\0", 10);
    ck_assert(
        text_starts(file.bytes + 10, "{'descr': '<f4', 'fortran_order': False, 'shape': (2,), } "));
    ck_assert_mem_eq(file.bytes + 126, " \n\0\0\x80\x3f\0\0\0\xc0", 10);
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, every_form_gives_the_same_array, forms);
    tcase_add_test(tests, fortran_order_in_three_dims);
    add_table_test(tests, fp8_items_are_raw_bytes, fp8_headers);
    add_table_test(tests, a_bad_header_is_named, faults);
    tcase_add_test(tests, a_file_cut_anywhere_is_refused);
    tcase_add_test(tests, it_writes_what_the_format_asks);
}
