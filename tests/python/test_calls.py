"""Calls on NumPy's arrays."""

import gc
import sys
import weakref

import numpy as np
import pytest
from common import AXPY, DIFFERENCE, MOMENTS, SCALE, STRIDED, example, numbers, softmax_of
from numpy.testing import assert_allclose, assert_array_equal

import foldc

scale, strided, moments, axpy = map(foldc.load, (SCALE, STRIDED, MOMENTS, AXPY))


def test_an_output_is_allocated_or_given():
    softmax, x = example("softmax"), numbers(5, 37) / 10
    y = softmax(x)
    assert type(y) is np.ndarray and y.dtype == np.float32
    assert_allclose(y, softmax_of(x), rtol=1e-5)
    buffer = np.empty_like(x)
    assert softmax(x, y=buffer) is buffer
    assert_array_equal(buffer, y)
    assert_array_equal(softmax(x, y=x), y)


def test_params_go_by_place_or_name_and_have_defaults():
    x = numbers(2, 3)
    assert_array_equal(scale(x), 2 * x)
    assert_array_equal(scale(x, 3), 3 * x)
    assert_array_equal(scale(by=np.float32(0.5), x=x), x / 2)
    assert_array_equal(scale(x, None, y=None), 2 * x)


def test_several_outputs_are_a_named_tuple():
    x, w = numbers(4, 9), numbers(4)
    total, best, down = results = moments(x, w)
    assert results._fields == ("total", "best", "down") and results.best is best and best.dtype == np.int64
    assert_array_equal(total, w * x.sum(1))
    assert_array_equal(best, x.argmax(1))
    assert_array_equal(down, x.sum(0))


def test_leading_axes_are_merged_and_given_back():
    x, w = numbers(2, 3, 4, 9), numbers(2, 3, 4)
    for weights in w, w.ravel():
        total, best, down = moments(x, weights)
        assert total.shape == best.shape == (2, 3, 4)
        assert_array_equal(total, w * x.sum(3))
        assert_array_equal(down, x.sum((0, 1, 2)))
    assert scale(numbers(*[1] * 20, 3)).shape == (*[1] * 20, 3)
    assert scale(numbers(2, 0, 3)).shape == (2, 0, 3)


def unaligned(x):
    return np.frombuffer(b"." + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


def in_records(x):
    records = np.zeros(x.shape, [("value", x.dtype), ("flag", "u1")])
    records["value"] = x
    return records["value"]


WRITABLE_VIEWS = {
    "transposed": lambda x: x.T,
    "every other row": lambda x: x[:, ::2],
    "two rows of each": lambda x: x[:, :2],
    "reversed": lambda x: x[::-1, ::-1, ::-1],
    "one column": lambda x: x[..., 2:3],
    "new axes": lambda x: x[:, None, :, 0, None],
    "Fortran order": np.asfortranarray,
    "big-endian": lambda x: x.astype(">f4"),
    "a field": in_records,
}
VIEWS = WRITABLE_VIEWS | {"broadcast": lambda x: np.broadcast_to(x[0, 0], x.shape), "unaligned": unaligned}


@pytest.mark.parametrize("kernel", [scale, strided])
@pytest.mark.parametrize("view", VIEWS)
def test_any_view_is_read(kernel, view):
    x = VIEWS[view](numbers(3, 4, 5))
    assert_array_equal(kernel(x), 2 * x)


@pytest.mark.parametrize("kernel", [scale, strided])
@pytest.mark.parametrize("view", WRITABLE_VIEWS)
def test_any_view_is_written_and_nothing_beside_it(kernel, view):
    whole, wanted = np.ones((2, 3, 4, 5), np.float32)
    y = WRITABLE_VIEWS[view](whole)
    x = numbers(*y.shape)
    assert kernel(x, y=y) is y
    assert_array_equal(y, 2 * x)
    WRITABLE_VIEWS[view](wanted)[...] = 2 * x
    assert_array_equal(whole, wanted)


def test_only_what_must_be_is_copied(monkeypatch):
    copies, library = [], foldc._libraries.LIBRARIES[np.ndarray]
    monkeypatch.setattr(library, "copy", lambda array, type_: copies.append(array.shape) or array.copy(), raising=False)
    x = numbers(3, 4, 5)
    scale(x[1:]), scale(x[:1, :, None]), strided(x[:, ::2]), strided(x[0].T), strided(x[::-1, 0])
    assert copies == []
    scale(x[0].T), strided(x[:, :2])
    assert copies == [(5, 4), (3, 2, 5)]


def test_an_inout_changes_in_place_and_is_returned():
    y, x = numbers(6, 2), numbers(6)
    old, column = y.copy(), y[:, 1]
    assert axpy(column, x, 3) is column
    assert_array_equal(y, np.stack([old[:, 0], old[:, 1] + 3 * x], 1))


def test_elements_that_are_not_written_are_zero_or_kept():
    difference, x = foldc.load(DIFFERENCE), np.array([1, 2, 4, 8], np.float32)
    np.full(4, 7, np.float32)  # NumPy will reuse this memory
    assert_array_equal(difference(x), [0, 3, 6, 0])
    assert_array_equal(difference(x, y=np.full(8, 9, np.float32)[::2]), [9, 3, 6, 9])


def test_every_plain_type_and_rank_0():
    types = ["bool", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f16", "f32", "f64"]
    body = "".join(f"in a_{t}: {t}[]; out b_{t}: {t}[]; b_{t} = a_{t};" for t in types)
    values = [np.dtype(t if t == "bool" else f"{t[0]}{int(t[1:]) // 8}").type(100) for t in types]
    for result, value in zip(foldc.load(f"reduce k {{ {body} }}")(*values), values, strict=True):
        assert (result.shape, result.dtype, result) == ((), value.dtype, value)


def test_a_kernel_without_inputs_takes_sizes_and_params_of_any_range():
    ramp = foldc.load("reduce k { param top: u64; param up: bool; out y: u64[n]; y = top - (up ? 0 : index(n)); }")
    assert ramp(2**64 - 1, np.False_, n=np.int64(2)).tolist() == [2**64 - 1, 2**64 - 2]
    assert ramp(5, True, y=np.zeros(2, np.uint64)).tolist() == [5, 5]
    for top, message in (2**64, "cannot hold"), (-1, "cannot hold"), (-(2**70), "cannot hold"), (1.5, "an integer"):
        with pytest.raises(foldc.Error, match=f"'top'.* {message}"):
            ramp(top, True, n=1)
    with pytest.raises(foldc.Error, match="nothing gives the size of 'n'"):
        ramp(1, True)


def test_a_program_with_derived_sizes():
    quarter = foldc.load(
        "pool pairs { in x: f32[r, n]; out y: f32[r, m]; window n -> m: size=2, stride=2; y = max(x); }"
        "program quarter { in x: f32[r, n]; out y: f32[r, m = n / 4]; let t = pairs(x); y = pairs(t); }"
    )
    x = numbers(2, 3, 8)
    assert_array_equal(quarter(x), x.reshape(2, 3, 2, 4).max(3))


X = numbers(2, 3)
MISTAKES = {
    "no value is given for 'x'": lambda: scale(),
    "no value is given for 'a'": lambda: axpy(X.copy(), X),
    "has 2 inputs and params, but 3 are given": lambda: scale(X, 1, X),
    "'x' is given twice": lambda: scale(X, x=X),
    "no tensor, param or free dim named 'z'": lambda: scale(X, z=1),
    "'x' cannot be passed: it is of type list": lambda: scale([[1.0]]),
    "'x' cannot be passed: its mask": lambda: scale(np.ma.masked_less(X, 0)),
    "'by' takes a number, not 'much'": lambda: scale(X, "much"),
    "'x' has the type f64, but the kernel takes f32": lambda: scale(X.astype(float).T),
    "'x' has the type i32, but the kernel takes f32": lambda: scale(X.astype(np.int32).T),
    "no kernel takes an array of complex64": lambda: scale(X.astype(np.complex64)),
    "'x' has rank 1, but the kernel takes rank 2": lambda: scale(X[0]),
    "'cols' is 3 by 'x', but 2 by 'y'": lambda: scale(X, y=numbers(2, 2)),
    "'x' and 'w' have different leading axes for 'rows'": lambda: moments(numbers(2, 3, 4), numbers(3, 2)),
    "'y' cannot be passed: a scalar cannot be written": lambda: scale(X, y=np.float32(0)),
    "'y' is read-only": lambda: scale(X, y=np.frombuffer(X.tobytes(), X.dtype).reshape(2, 3)),
    "the output 'y' overlaps 'x'": lambda: scale((z := numbers(3, 3))[:2], y=z[1:]),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(message):
    with pytest.raises(foldc.Error, match=message):
        MISTAKES[message]()


def test_no_reference_or_memory_is_kept():
    x, w, out = numbers(2, 3, 4), numbers(2, 3), np.zeros((4, 2), np.float32)
    result = weakref.ref(scale(x))
    assert result() is None

    def calls():
        moments(x, w), moments(x[..., ::-1], w, down=out[:, 0]), moments.shape("down", x=(6, 4))
        for mistake in MISTAKES.values():
            try:  # noqa: SIM105
                mistake()
            except foldc.Error:
                pass

    def counts():
        return [sys.getrefcount(each) for each in (x, w, out, X, moments, foldc._libraries.LIBRARIES[np.ndarray])]

    def blocks():
        sys._clear_type_cache()  # which keeps up to 4096 names of methods
        gc.collect()
        return sys.getallocatedblocks()

    calls()
    references, before = counts(), blocks()
    for _ in range(2000):
        calls()
    assert counts() == references and blocks() < before + 1000
