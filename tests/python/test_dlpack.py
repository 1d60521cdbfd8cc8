"""Arrays that are known only by their DLPack, on the host and on the stand-in for CUDA's driver."""

import ctypes as c
import os
from pathlib import Path

import numpy as np
import pytest
from common import NARROW, SCALE, numbers, skip_unless
from numpy.testing import assert_array_equal

import foldc
from foldc._libraries import LIBRARIES, Library


def struct(**fields):
    return type("Struct", (c.Structure,), {"_fields_": list(fields.items())})


Sizes = c.POINTER(c.c_int64)
DLTensor = struct(
    data=c.c_void_p, device=c.c_int, id=c.c_int, rank=c.c_int, code=c.c_uint8, bits=c.c_uint8, lanes=c.c_uint16,
    shape=Sizes, strides=Sizes, offset=c.c_uint64,
)  # fmt: skip
Managed = struct(tensor=DLTensor, context=c.c_void_p, deleter=c.c_void_p)
Versioned = struct(
    major=c.c_int, minor=c.c_int, context=c.c_void_p, deleter=c.c_void_p, flags=c.c_uint64, tensor=DLTensor
)
new_capsule = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)(("PyCapsule_New", c.pythonapi))
CPU, CUDA, PINNED, METAL, MANAGED = 1, 2, 3, 8, 13
FLOAT, BFLOAT, E4M3, E5M2 = 2, 4, 10, 12


class Old:
    """A NumPy array's memory, through a DLPack from before versions."""

    def __init__(self, array, code=FLOAT, device=(CPU, 0)):
        self.array, self.device, sizes = array, device, c.c_int64 * array.ndim
        strides = None if array.flags.c_contiguous else sizes(*(s // array.itemsize for s in array.strides))
        self.tensor = DLTensor(
            array.ctypes.data - 64, *device, array.ndim, code, array.itemsize * 8, 1, sizes(*array.shape), strides, 64
        )
        self.managed = Managed(self.tensor)

    def __dlpack__(self, stream=None):
        return new_capsule(c.addressof(self.managed), b"dltensor", None)

    def __dlpack_device__(self):
        return self.device


class New(Old):
    major = 1

    def __dlpack__(self, stream=None, max_version=None):
        self.managed = Versioned(self.major, 1, None, None, not self.array.flags.writeable, self.tensor)
        return new_capsule(c.addressof(self.managed), b"dltensor_versioned", None)


scale = foldc.load(SCALE)


@pytest.mark.parametrize("producer", [Old, New])
def test_views_are_read_and_written(producer):
    x, y = numbers(3, 4, 5), np.zeros((5, 4, 3), np.float32)
    assert_array_equal(scale(producer(x)), 2 * x)
    assert_array_equal(scale(producer(x[:, ::-2], device=(PINNED, 0))), 2 * x[:, ::-2])
    given = producer(y.T)
    assert scale(x, y=given) is given
    assert_array_equal(y.T, 2 * x)


def test_a_read_only_array_is_only_read():
    x = numbers(2, 3)
    x.flags.writeable = False
    assert_array_equal(scale(New(x)), 2 * x)
    with pytest.raises(foldc.Error, match="'y' is read-only"):
        scale(numbers(2, 3), y=New(x))


def test_bf16_and_fp8_go_by_their_codes():
    a, b, c_ = np.array([0x4080], np.uint16), np.array([0x38], np.uint8), np.array([0x40], np.uint8)  # 4, 1 and 2
    p, q, r = map(np.zeros_like, (a, b, c_))
    narrow = foldc.load(NARROW)
    narrow(New(a, BFLOAT), New(b, E4M3), New(c_, E5M2), p=New(p, BFLOAT), q=New(q, E4M3), r=New(r, E5M2))
    assert (p[0], q[0], r[0]) == (0x4040, 0x4C, 0x42)  # 3, 6 and 3
    with pytest.raises(foldc.Error, match="'b' has the type f8e5m2, but the kernel takes f8e4m3"):
        narrow(New(a, BFLOAT), New(b, E5M2), New(c_, E5M2), p=New(p, BFLOAT), q=New(q, E4M3), r=New(r, E5M2))


def test_the_array_api_allocates_its_own_outputs():
    class Standard(New):
        float32 = np.float32

        def __array_namespace__(self):
            return self

        def empty(self, shape, dtype, device):
            return Standard(np.empty(shape, dtype), device=device)

    x = numbers(2, 3, 4)
    y = scale(Standard(x))
    assert type(y) is Standard
    assert_array_equal(y.array, 2 * x)


def test_what_cannot_be_run_is_named():
    x = numbers(2, 3)
    with pytest.raises(foldc.Error, match="DLPack's type 8"):
        scale(New(x, device=(METAL, 0)), y=New(x, device=(METAL, 0)))
    with pytest.raises(foldc.Error, match="'x' is of DLPack 2"):
        scale(type("Later", (New,), {"major": 2})(x))
    with pytest.raises(foldc.Error, match="does not know how to allocate an output"):
        scale(New(x, device=(CUDA, 0)))
    with pytest.raises(foldc.Error, match="'y' is on the device cuda:0, but the kernel is on cpu"):
        scale(x, y=New(x, device=(CUDA, 0)))


# As tests/runtime/stand_in/stand_in.h has it.
StandIn = struct(
    devices=c.c_int, arch=c.c_char_p, limits=c.c_int * 3, has_pools=c.c_bool, release=c.c_int, is_reset=c.c_bool,
    failing=c.c_char_p, parameter_bytes=c.c_size_t, on_launch=c.c_void_p, current=c.c_int, log=c.c_char * (1 << 14),
)  # fmt: skip


@pytest.fixture
def calls_of():
    """What a call asks of the driver, once its code is loaded: each is NAME(DETAILS)@CONTEXT."""
    path = Path(os.environ["BUILD_FOLDER"], "tests/libcuda.so.1")
    skip_unless(path.exists(), "CUDA")
    driver = StandIn.in_dll(c.CDLL(str(path)), "stand_in")

    def run(call):
        call()
        driver.log = b""
        call()
        return driver.log.decode().split()

    return run


class Streamed(New):
    pass


class StreamedLibrary(Library):
    def allocate(self, like, shape, type_, is_zeroed):
        self.allocated = type_, shape
        return Streamed(np.empty(shape, {"f32": "f4", "u8": "u1"}[type_]), FLOAT if type_ == "f32" else 1, like.device)

    def stream(self, like):
        return 70 + like.device[1]


LIBRARIES[Streamed] = StreamedLibrary()


def test_a_launch_goes_to_the_arrays_device_and_current_stream(calls_of):
    for kind, number in (CUDA, 0), (CUDA, 1), (MANAGED, 1):
        (launch,) = calls_of(lambda: scale(Streamed(numbers(2, 3), device=(kind, number))))  # noqa: B023
        assert launch.startswith("launch(") and launch.endswith(f",{70 + number})@{number + 1}")


def test_the_library_supplies_the_workspace(calls_of):
    total = foldc.load("reduce k { in x: f32[n=4096]; out y: f32[]; over n; y = sum(x); }", schedule="splits=4")
    calls = calls_of(lambda: total(Streamed(numbers(4096), device=(CUDA, 0))))
    assert {call.split("(")[0] for call in calls} == {"launch"} and LIBRARIES[Streamed].allocated[0] == "u8"


@pytest.mark.parametrize("first", [New, Streamed])
def test_a_launch_waits_unless_one_library_orders_it(calls_of, first):
    x, y = first(numbers(2, 3), device=(CUDA, 0)), New(numbers(2, 3), device=(CUDA, 0))
    before, launch, after = calls_of(lambda: scale(x, y=y))
    assert before == after == "synchronize@1" and launch.endswith(",0)@1")
