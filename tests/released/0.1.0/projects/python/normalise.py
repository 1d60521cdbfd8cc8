"""Calls a kernel on NumPy arrays, through ctypes and DLPack.

Run it with libfoldc where the loader looks, and foldc along PATH.
"""

import ctypes
import sys
from ctypes import POINTER, byref, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p

import numpy as np

SPEC = """
reduce normalise {
    in  x: f32[rows, cols] strided;
    out y: f32[rows, cols];
    param eps: f32;
    over cols;
    y = x * rsqrt(mean(x * x) + eps);
}
"""

# From <foldc.h>.
SPEC_TEXT = 2
TENSOR, INTEGER, REAL = 1, 2, 4


class Option(ctypes.Structure):
    _fields_ = (("key", c_int), ("value", c_char_p))


class Value(ctypes.Structure):
    _fields_ = (
        ("kind", c_int),
        ("name", c_char_p),
        ("pointer", c_void_p),
        ("integer", c_int64),
        ("real", c_double),
    )


foldc = ctypes.CDLL("libfoldc.so.0")
foldc.foldc_error.restype = c_char_p
foldc.foldc_load.argtypes = (POINTER(Option), c_size_t, POINTER(c_void_p))
foldc.foldc_launch.argtypes = (c_void_p, POINTER(Value), c_size_t)
foldc.foldc_release.argtypes = (c_void_p,)
foldc.foldc_release.restype = None

capsule_pointer = ctypes.pythonapi.PyCapsule_GetPointer
capsule_pointer.argtypes = (ctypes.py_object, c_char_p)
capsule_pointer.restype = c_void_p


def check(status: int) -> None:
    if status:
        raise RuntimeError(foldc.foldc_error().decode())


def launch(kernel: c_void_p, **arguments: np.ndarray | float) -> None:
    values = []
    capsules = []  # each keeps its DLManagedTensor, which starts with a DLTensor, alive
    for name, argument in arguments.items():
        if isinstance(argument, int):
            values.append(Value(INTEGER, name.encode(), integer=argument))
        elif isinstance(argument, float):
            values.append(Value(REAL, name.encode(), real=argument))
        else:
            capsules.append(argument.__dlpack__())
            values.append(Value(TENSOR, name.encode(), capsule_pointer(capsules[-1], b"dltensor")))
    check(foldc.foldc_launch(kernel, (Value * len(values))(*values), len(values)))


def main() -> int:
    kernel = c_void_p()
    check(foldc.foldc_load(Option(SPEC_TEXT, SPEC.encode()), 1, byref(kernel)))
    x = np.random.default_rng(0).standard_normal((1000, 64), np.float32).T  # a view, not a copy
    y = np.empty(x.shape, np.float32)
    launch(kernel, x=x, y=y, eps=1e-6)
    foldc.foldc_release(kernel)

    expected = x / np.sqrt(np.mean(np.square(x, dtype=np.float64), axis=1, keepdims=True) + 1e-6)
    agrees = np.allclose(y, expected, rtol=1e-5)
    print("agrees with NumPy" if agrees else "differs from NumPy")
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
