"""Builds a spec's GPU file as a user would, calls it, and compares its outputs with the CPU code's.

Usage: generated.py BUILD DEVICE ARCH source|jit SPEC. On a simulated device the file is built and
loaded, but the simulator's function is called in place of its own.
"""

import ctypes as C
import math
import random
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

RUNTIME = Path(__file__).resolve().parents[3] / "runtime"
CODES = {"f16": "e", "f32": "f", "f64": "d", "i8": "b", "u8": "B", "i16": "h", "u16": "H", "i32": "i", "u32": "I"}
CODES |= {"i64": "q", "u64": "Q", "bool": "B"}
TOLERANCES = {"f8e4m3": 0.1, "f16": 2e-3, "bf16": 2e-2, "f32": 1e-4, "f64": 1e-12}  # of the largest value
SCALARS = {"float": C.c_float, "double": C.c_double, "int32_t": C.c_int32, "int64_t": C.c_int64}

# From <foldc.h>.
SPEC_FILE, DEVICE = 1, 7
OUTPUT, PARAM, INOUT = 2, 3, 4
INTEGER = 2


class Option(C.Structure):
    _fields_ = (("key", C.c_int), ("value", C.c_char_p))


class Value(C.Structure):
    _fields_ = (("kind", C.c_int), ("name", C.c_char_p), ("_", C.c_void_p), ("integer", C.c_int64), ("__", C.c_double))


class Argument(C.Structure):
    _fields_ = (("name", C.c_char_p), ("role", C.c_int), ("type", C.c_char_p), ("_", C.c_int * 2), ("rank", C.c_int))


def pack(kind: str, values: list[float]) -> bytes:
    if kind == "f8e4m3":  # only outputs have it
        return bytes(len(values))
    if kind == "bf16":
        return b"".join(struct.pack("<f", value)[2:] for value in values)
    return struct.pack(f"<{len(values)}{CODES[kind]}", *values)


def unpack(kind: str, data: bytes) -> list[float]:
    if kind == "f8e4m3":
        return [(-1) ** (b >> 7) * math.ldexp((b & 7) + 8 * (b & 120 > 0), max(b >> 3 & 15, 1) - 10) for b in data]
    if kind == "bf16":
        return [struct.unpack("<f", b"\0\0" + data[at : at + 2])[0] for at in range(0, len(data), 2)]
    return [value for (value,) in struct.iter_unpack(f"<{CODES[kind]}", data)]


def sample(kind: str, count: int) -> list[float]:
    """Small integers serve as labels and offsets too."""
    return [random.uniform(-2, 2) if kind in TOLERANCES else random.randrange(20) for _ in range(count)]


def run(*command: str | Path) -> None:
    if not shutil.which(command[0]):
        print(f"no {command[0]} is along PATH", file=sys.stderr)
        sys.exit(3)
    if status := subprocess.run(command, check=False).returncode:
        sys.exit(status)


def build_files(build: Path, arch: str, way: str, spec: str, folder: Path) -> tuple[C.CDLL, C.CDLL]:
    """The CPU's library and the GPU's."""
    is_cuda = arch.startswith("sm_")
    run(build / "foldc", spec, "--arch", "scalar", "-o", folder / "cpu.c")
    run("cc", "-O1", "-shared", "-fPIC", folder / "cpu.c", "-o", folder / "cpu.so", "-lm")
    source = folder / ("gpu.c" if way == "jit" else "gpu.cu" if is_cuda else "gpu.hip")
    jit = ["--jit", "--target", "cuda" if is_cuda else "hip"] if way == "jit" else []
    run(build / "foldc", spec, "--arch", arch, *jit, "-o", source)
    if way == "jit":
        compiler = ["cc", "-fPIC", f"-I{RUNTIME}", source, build / "libfoldc.so.0", "-lm"]
    elif is_cuda:
        compiler = ["nvcc", f"-arch={arch}", "-Xcompiler", "-fPIC", source]
    else:
        compiler = ["hipcc", f"--offload-arch={arch}", "-fPIC", source]
    run(*compiler, "-shared", "-o", folder / "gpu.so")
    return C.CDLL(str(folder / "cpu.so")), C.CDLL(str(folder / "gpu.so"))


class Kernel:
    """What libfoldc knows of the spec, and its way to the device's memory."""

    def __init__(self, build: Path, spec: str, device: str) -> None:
        self.library, self.handle = C.CDLL(str(build / "libfoldc.so.0")), C.c_void_p()
        self.library.foldc_error.restype = self.library.foldc_name.restype = C.c_char_p
        self.library.foldc_argument_at.restype = C.POINTER(Argument)
        options = (Option * 2)((SPEC_FILE, spec.encode()), (DEVICE, device.encode()))
        self.require(self.library.foldc_load(options, C.c_size_t(2), C.byref(self.handle)))
        self.name = self.library.foldc_name(self.handle).decode()
        self.arguments = []
        while argument := self.library.foldc_argument_at(self.handle, C.c_size_t(len(self.arguments))):
            self.arguments.append(argument.contents)

    def require(self, status: int) -> None:
        if status:
            sys.exit(f"status {status}: {self.library.foldc_error().decode()}")

    def call(self, function: str, *arguments: Any) -> None:
        self.require(getattr(self.library, f"foldc_{function}")(self.handle, *arguments))

    def elements(self, tensor: Argument, integers: dict[str, int]) -> int:
        values = [Value(INTEGER, name.encode(), integer=value) for name, value in integers.items()]
        shape = (C.c_int64 * tensor.rank)()
        self.call("shape", (Value * len(values))(*values), C.c_size_t(len(values)), tensor.name, shape)
        return math.prod(shape)

    def upload(self, data: bytes) -> C.c_void_p:
        memory = C.c_void_p()
        self.call("allocate", C.c_size_t(len(data)), C.byref(memory))
        self.call("copy", memory, data, C.c_size_t(len(data)))
        return memory

    def download(self, memory: C.c_void_p, size: int) -> bytes:
        data = C.create_string_buffer(size)
        self.call("synchronize")
        self.call("copy", data, memory, C.c_size_t(size))
        return data.raw


def parameters_of(function: str, header: str) -> dict[str, str]:
    """The C type of each, by name."""
    listed = re.search(rf" {function}\((.*?)\)", header, re.DOTALL)[1]
    return {name: kind for kind, name in re.findall(r"(\w+) \*?(\w+)\s*(?:,|$)", listed)}


def compare(kernel: Kernel, header: str, suffix: str, functions: tuple[Any, Any, Any], length: int) -> None:
    """Calls both sides, with `length` as the last free size and a small number as each other."""
    on_cpu, on_gpu, workspace_size = functions
    parameters = parameters_of(kernel.name, header)
    sized = parameters_of(f"{kernel.name}_{suffix}_workspace", header)
    free = list(parameters)[len(kernel.arguments) :]
    integers = dict.fromkeys(sized, 3) | dict.fromkeys(free, 9 if len(free) < 4 else 3) | {free[-1]: length}
    host, device, outputs = [], [], []
    for number, (name, c_type) in enumerate(parameters.items()):
        argument = kernel.arguments[number] if number < len(kernel.arguments) else None
        if not argument or argument.role == PARAM:
            host.append(SCALARS[c_type](integers.get(name, 0.125)))
            device.append(host[-1])
            continue
        kind = argument.type.decode()
        data = pack(kind, sample(kind, kernel.elements(argument, integers)))
        host.append(C.create_string_buffer(data, len(data)))
        device.append(kernel.upload(data))
        if argument.role in (OUTPUT, INOUT):
            outputs.append((name, kind, host[-1], device[-1]))
    workspace_size.restype = C.c_size_t
    size = workspace_size(*(SCALARS[c_type](integers[name]) for name, c_type in sized.items()))
    kernel.require(on_cpu(*host) or on_gpu(*device, kernel.upload(bytes(size + 1)), None))

    for name, kind, expected, memory in outputs:
        want, got = unpack(kind, expected.raw), unpack(kind, kernel.download(memory, len(expected)))
        slack = TOLERANCES.get(kind, 0) * max(filter(math.isfinite, map(abs, want)), default=0)
        for at, (a, b) in enumerate(zip(got, want, strict=True)):
            if not (a == b or abs(a - b) <= slack or (math.isnan(a) and math.isnan(b))):
                sys.exit(f"with {integers}, element {at} of {name} is {a}, not {b}")


def main(build: Path, device: str, arch: str, way: str, spec: str) -> None:
    random.seed(1)
    C.CDLL(str(build / "libfoldc.so.0"))  # where a --jit file will find it
    with tempfile.TemporaryDirectory() as folder:
        cpu, gpu = build_files(build, arch, way, spec, Path(folder))
        header = (Path(folder) / "cpu.h").read_text()
    kernel, suffix = Kernel(build, spec, device), "cuda" if arch.startswith("sm_") else "hip"
    entry = f"{kernel.name}_{suffix}"
    on_gpu = gpu[entry]
    if device.startswith("sim:"):
        address = C.c_void_p()
        kernel.call("function", C.byref(address))
        on_gpu = C.CFUNCTYPE(C.c_int)(address.value)
    else:
        kernel.require(gpu[f"{entry}_load"]())
    many_dims = len(parameters_of(kernel.name, header)) - len(kernel.arguments) > 2
    for length in (37, 512) if many_dims else (37, 512, 5001, 40003):
        compare(kernel, header, suffix, (cpu[kernel.name], on_gpu, gpu[f"{entry}_workspace"]), length)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
