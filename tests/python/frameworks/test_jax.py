"""JAX's arrays; and NumPy's with the types of ml_dtypes, which JAX brings."""

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from common import AXPY, DIFFERENCE, MOMENTS, NARROW, SCALE, example, numbers
from numpy.testing import assert_allclose, assert_array_equal
from test_dlpack import BFLOAT, E4M3, E5M2, New

import foldc

scale = foldc.load(SCALE)
NARROW_TYPES = ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2


def test_results_are_arrays_of_jax_that_share_nothing():
    x = jnp.asarray(numbers(2, 3, 40)) / 10
    results = [scale(x, by) for by in range(3)]
    for by, y in enumerate(results):
        assert isinstance(y, jax.Array) and y.devices() == x.devices()
        assert_array_equal(y + 0, by * x)
    assert_allclose(example("softmax")(x), jax.nn.softmax(x), rtol=1e-5)
    assert_array_equal(foldc.load(DIFFERENCE)(jnp.array([1.0, 2, 4, 8])), [0, 3, 6, 0])
    assert scale(x[:, :0]).shape == (2, 0, 40)


def test_a_call_waits_for_its_inputs():
    x = jnp.ones((1000, 1000))
    assert_array_equal(scale(x @ x), 2000)


@pytest.mark.parametrize("is_wide", [False, True])
def test_64_bits_follow_jaxs_setting(is_wide):
    x = numbers(4, 9)
    with jax.enable_x64(is_wide):
        best = foldc.load(MOMENTS)(jnp.asarray(x), jnp.ones(4, "float32")).best
    assert best.dtype == ("int64" if is_wide else "int32")
    assert_array_equal(best, x.argmax(1))


def test_32_bits_stand_for_64():
    logits, labels = jnp.asarray(numbers(4, 9)) / 10, jnp.array([0, 8, 3, 3])
    assert_allclose(example("cross_entropy")(logits, labels), -jax.nn.log_softmax(logits)[jnp.arange(4), labels], 1e-5)
    with pytest.raises(foldc.Error, match="'x' has the type i32"):
        scale(labels[None])


def test_a_result_is_committed_to_a_device_only_if_its_input_is():
    x = jnp.ones((2, 3))
    assert not scale(x).committed and scale(jax.device_put(x, jax.devices()[0])).committed


def test_no_array_changes():
    y = jnp.ones(3)
    assert_array_equal(foldc.load(AXPY)(y, y, 2), 3)
    assert_array_equal(y + 0, 1)
    with pytest.raises(foldc.Error, match="cannot be written"):
        scale(y[None], y=y[None])


def test_under_jit_a_kernel_is_a_callback():
    x = jnp.asarray(numbers(2, 3))
    with pytest.raises(foldc.Error, match="pure_callback"):
        jax.jit(lambda x: scale(x))(x)
    assert_array_equal(jax.jit(lambda x: jax.pure_callback(lambda x: scale(np.asarray(x)), x, x) + 1)(x), 2 * x + 1)
    assert_array_equal(jax.jit(lambda z: scale(x) + z)(x), 3 * x)


def bare(x):
    return New(x, dict(zip(map(np.dtype, NARROW_TYPES), (BFLOAT, E4M3, E5M2), strict=True))[x.dtype])


@pytest.mark.parametrize("wrap", [np.asarray, jnp.asarray, bare])
def test_bf16_and_fp8(wrap):
    inputs = [(numbers(200) / 7).astype(type_)[i::2] for i, type_ in zip((0, 1, 0), NARROW_TYPES, strict=True)]
    a, b, c = (x.astype(np.float32) for x in inputs)
    results = foldc.load(NARROW)(*map(wrap, inputs))
    for got, wanted, type_ in zip(results, (b + c, a + c, a - b), NARROW_TYPES, strict=True):
        assert got.dtype == type_
        assert_array_equal(np.asarray(got, np.float32), wanted.astype(type_).astype(np.float32))
