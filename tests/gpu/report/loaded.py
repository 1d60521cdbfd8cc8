"""A case's kernel, loaded through libfoldc and called on PyTorch's tensors."""

import ctypes as c
import time
from collections.abc import Callable
from pathlib import Path

import torch
from cases import Case

TYPES = {"bf16": torch.bfloat16, "f32": torch.float32, "f64": torch.float64, "u8": torch.uint8}
TYPES |= {"i8": torch.int8, "i16": torch.int16, "i32": torch.int32, "i64": torch.int64}
TYPES |= {"f8e4m3": torch.float8_e4m3fn}
SPEC_TEXT, DEFINE, SCHEDULE, DEVICE = 2, 4, 5, 7
TENSOR, INTEGER, STREAM, WORKSPACE = 1, 2, 5, 6
INPUT, PARAM = 1, 3
DLPACK_DEVICES = {"sim": 1, "cuda": 2, "hip": 10}


def struct(**fields: type) -> type:
    return type("Struct", (c.Structure,), {"_fields_": list(fields.items())})


Option = struct(key=c.c_int, value=c.c_char_p)
Value = struct(kind=c.c_int, name=c.c_char_p, pointer=c.c_void_p, integer=c.c_int64, real=c.c_double)
Argument = struct(name=c.c_char_p, role=c.c_int, type=c.c_char_p, code=c.c_int, bits=c.c_int, rank=c.c_int)
DLTensor = struct(
    data=c.c_void_p, device=c.c_int, id=c.c_int, rank=c.c_int, code=c.c_uint8, bits=c.c_uint8, lanes=c.c_uint16,
    shape=c.POINTER(c.c_int64), strides=c.c_void_p, offset=c.c_uint64,
)  # fmt: skip


def array(kind: type, items: list) -> tuple:
    return (kind * len(items))(*items), c.c_size_t(len(items))


class Kernel:
    def __init__(self, build: Path, device: str, case: Case, fixed: bool, schedule: str = "") -> None:
        self.lib = c.CDLL(str(build / "libfoldc.so.0"))
        self.lib.foldc_error.restype, self.lib.foldc_argument_at.restype = c.c_char_p, c.POINTER(Argument)
        self.case, self.handle, self.target = case, c.c_void_p(), device.split(":")[0]
        options = [(SPEC_TEXT, case.source), (DEVICE, device), *((SCHEDULE, key) for key in schedule.split())]
        options += [(DEFINE, f"{dim}={size}") for dim, size in case.sizes.items() if fixed]
        start = time.perf_counter()
        self.call("load", *array(Option, [Option(key, text.encode()) for key, text in options]), c.byref(self.handle))
        self.load_seconds = time.perf_counter() - start
        self.arguments = []
        while found := self.lib.foldc_argument_at(self.handle, c.c_size_t(len(self.arguments))):
            self.arguments.append(found[0])
        self.arguments = [argument for argument in self.arguments if argument.role != PARAM]  # they have defaults

    def call(self, name: str, *arguments: object) -> None:
        if getattr(self.lib, f"foldc_{name}")(*arguments):
            raise RuntimeError(self.lib.foldc_error().decode())

    def allocate(self, place: str) -> list[torch.Tensor]:
        sizes = array(Value, [Value(INTEGER, dim.encode(), integer=size) for dim, size in self.case.sizes.items()])

        def make(argument: c.Structure) -> torch.Tensor:
            shape, kind = (c.c_int64 * argument.rank)(), TYPES[argument.type.decode()]
            self.call("shape", self.handle, *sizes, argument.name, shape)
            if given := self.case.given.get(argument.name.decode()):
                return given(self.case.sizes, place)
            if kind.is_floating_point:
                return torch.randn(list(shape), device=place).to(kind)
            return torch.randint(min(256, torch.iinfo(kind).max + 1), list(shape), dtype=kind, device=place)

        return [make(argument) for argument in self.arguments]

    def split(self, tensors: list[torch.Tensor]) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
        """The inputs, and the outputs."""
        pairs = list(zip(self.arguments, tensors, strict=True))
        return [t for a, t in pairs if a.role == INPUT], [t for a, t in pairs if a.role != INPUT]

    def bind(self, tensors: list[torch.Tensor]) -> Callable[[], None]:
        self.views, values = [], []
        for a, t in zip(self.arguments, tensors, strict=True):
            place = DLPACK_DEVICES[self.target], t.device.index or 0
            self.views.append(DLTensor(t.data_ptr(), *place, a.rank, a.code, a.bits, 1, (c.c_int64 * a.rank)(*t.shape)))
            values.append(Value(TENSOR, a.name, c.addressof(self.views[-1])))
        if self.target != "sim":
            size = c.c_size_t()
            self.call("workspace_size", self.handle, *array(Value, values), c.byref(size))
            self.workspace = torch.empty(size.value + 1, dtype=torch.uint8, device="cuda")
            values.append(Value(WORKSPACE, None, self.workspace.data_ptr(), size.value))
            values.append(Value(STREAM, None, torch.cuda.current_stream().cuda_stream))
        packed = array(Value, values)
        return lambda: self.call("launch", self.handle, *packed)

    def release(self) -> None:
        self.lib.foldc_release(self.handle)
