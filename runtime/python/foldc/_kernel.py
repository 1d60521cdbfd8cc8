"""Loading a spec, and compiling it for each device that it meets. Calls themselves are in foldc._core."""

import collections
import functools
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from foldc import _core
from foldc._error import ESPEC, Error
from foldc._libraries import TYPE_NAMES

GENERATOR = os.path.join(os.path.dirname(__file__), "foldc")

# From <foldc.h>.
SPEC_FILE, SPEC_TEXT, KERNEL, DEFINE, SCHEDULE, INCLUDE, DEVICE, GENERATOR_PATH = 1, 2, 3, 4, 5, 6, 7, 9
# By DLPack's numbers.
CPU, GPUS = 1, {2: "cuda", 10: "hip"}
SPEC_TYPES = {name: type_ for type_, name in TYPE_NAMES.items()}

StrPath = str | os.PathLike[str]
Settings = Mapping[str, object] | Iterable[str] | str
Options = tuple[tuple[int, bytes], ...]


class Argument(NamedTuple):
    """A tensor or a param, as its kernel declares it."""

    name: str
    role: Literal["in", "out", "inout", "param"]
    type: str  # as in a spec: "f32"
    dims: tuple[str, ...]
    shape: tuple[int | None, ...]  # None where the call decides
    default: float | None = None  # of a param


class Kernel(_core.Kernel):
    """A kernel or a program, as `load` gives it. Call it as `kernel(x, w, eps=1e-5, y=buffer)`.

    Positional arguments are the inputs and params, in the order declared. Any tensor, param or free dim can be passed
    by name. Arrays may be of any library that has DLPack, and the kernel runs on their device, in the library's
    current stream. Outputs that are not passed are allocated by the first input's library. The result is the output,
    or a named tuple if there are several; an `inout` counts as one.

    An array may have extra leading axes: they are merged into its first dim, and outputs that begin with that dim get
    them back. A view that the kernel cannot take is copied.

    Any thread may call a kernel, and it can be pickled and inherited through fork.
    """

    __module__ = "foldc"

    name: str
    arguments: tuple[Argument, ...]
    dims: tuple[str, ...]  # the free ones
    _options: Options
    _specialise: bool
    _host: str  # the device for arrays in the host's memory
    _written: tuple[str, ...]  # the names of the results
    _results: Any
    _needs: dict[str, int]  # for each axis's name, a bit for each free dim that its size follows from

    def __new__(cls, options: Options, specialise: bool, host: str) -> "Kernel":
        self = super().__new__(cls, _core.load(*options, *_tools("none")), specialise)
        self._options, self._specialise, self._host = options, specialise, host
        self.name, arguments, dims = self._describe()
        self.dims = tuple(dims)
        self.arguments = tuple(
            Argument(
                name, role, type_, tuple(a[0] for a in axes), tuple(a[1] if a[1] >= 0 else None for a in axes), default
            )
            for name, role, type_, axes, default in arguments
        )
        self._needs = {dim: needs for *_, axes, _ in arguments for dim, _, needs in axes}
        self._written = tuple(a.name for a in self.arguments if a.role in ("out", "inout"))
        self._results = results_type(self._written)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, (self._options, self._specialise, self._host)

    def __repr__(self) -> str:
        declared = (
            f"{a.role} {a.name}: {a.type}" + ("" if a.role == "param" else f"[{', '.join(a.dims)}]")
            for a in self.arguments
        )
        return f"<foldc.Kernel {self.name}({'; '.join(declared)})>"

    def _identity(self) -> str:
        """All that decides what it computes. Where a spec lies matters only if it includes a header."""
        includes = b"include" in dict(self._options)[SPEC_TEXT]
        options = [option for option in self._options if includes or option[0] not in (SPEC_FILE, INCLUDE)]
        return repr((options, self._specialise, self._host))

    def _compile(self, key: tuple[int, ...]) -> object:
        """The code for a DLPack device's type and number, and for the sizes that follow those, if any do."""
        kind, number, *sizes = key
        if kind != CPU and kind not in GPUS:
            raise Error(f"the arrays are on a device of DLPack's type {kind}, but foldc runs on CPUs, CUDA and HIP")
        device = self._host if kind == CPU else f"{GPUS[kind]}:{number}"
        fixed = _settings(DEFINE, dict(zip(self.dims, sizes, strict=False)))
        return _core.load(*self._options, *fixed, *_tools(device))


@functools.cache
def results_type(names: tuple[str, ...]) -> Any:
    """The named tuple of these outputs. Pickle cannot find its class by name, so it is told how to make one."""
    base: Any = collections.namedtuple("Results", names, rename=True)  # type: ignore[misc]
    return type("Results", (base,), {"__slots__": (), "__reduce__": lambda self: (_results, (names, tuple(self)))})


def _results(names: tuple[str, ...], values: tuple[Any, ...]) -> Any:
    return results_type(names)(*values)


def _option(key: int, value: StrPath | bytes) -> tuple[int, bytes]:
    encoded = value.encode(errors="surrogateescape") if key == SPEC_TEXT and isinstance(value, str) else value
    if b"\0" in (encoded := os.fsencode(encoded)):
        raise Error("a spec and its options cannot hold a NUL byte; save the spec as UTF-8, not UTF-16", ESPEC)
    return key, encoded


def _tools(device: str) -> Options:
    return _option(DEVICE, device), _option(GENERATOR_PATH, GENERATOR)


def _spelled(value: object) -> str:
    """As a spec writes it. A type may be given as that of NumPy, PyTorch or JAX."""
    text = str(int(value)) if isinstance(value, bool) else value.__name__ if isinstance(value, type) else str(value)
    return SPEC_TYPES.get(text.removeprefix("torch."), text)


def _settings(key: int, settings: Settings) -> Options:
    if isinstance(settings, Mapping):
        settings = [f"{name}={_spelled(value)}" for name, value in settings.items()]
    elif isinstance(settings, str):
        settings = [setting.strip() for setting in settings.split(",") if setting.strip()]
    return tuple(_option(key, setting) for setting in settings)


def _source(spec: StrPath) -> Options:
    """The text is read now, and paths made absolute, as the kernel may be compiled much later or in another process."""
    if isinstance(spec, str) and "{" in spec and not os.path.exists(spec):
        return _option(SPEC_TEXT, spec), _option(INCLUDE, os.getcwd())
    try:
        return _option(SPEC_TEXT, Path(spec).read_bytes()), _option(SPEC_FILE, Path(spec).absolute())
    except OSError as fault:
        raise Error(f"cannot read '{os.fspath(spec)}': {fault.strerror}", ESPEC) from None


def load(
    spec: StrPath,
    *,
    kernel: str | None = None,
    defines: Settings | None = None,
    schedule: Settings | None = None,
    include: Iterable[StrPath] | StrPath = (),
    specialise: bool = False,
    device: object = None,
) -> Kernel:
    """Checks a spec, and gives its kernel. That is compiled at its first call on each device, through foldc's cache.

    spec: a path, or the spec's text.
    kernel: which one, if the spec has several; by default its last program.
    defines: consts, types, dims and params to fix, as foldc's -D does: {"T": "f16", "cols": 768}.
    schedule: overrides of the plan, as foldc's -S does: {"tier": "block"}, or "tier=block, block_size=256".
    include: folders of the headers that the spec's C includes.
    specialise: whether to compile anew for each shape that a call has, which helps most where dims are short.
    device: one to compile for now: "cpu", "cuda:0" or "hip:0". With "sim:sm_90", arrays in the host's memory go
        through that GPU's code, in a simulator.

    Raises Error, with the line and a caret for a fault in the spec.
    """
    folders = [include] if isinstance(include, str | os.PathLike) else include
    options = (
        *_source(spec),
        *([_option(KERNEL, kernel)] if kernel else []),
        *_settings(DEFINE, defines or ()),
        *_settings(SCHEDULE, schedule or ()),
        *(_option(INCLUDE, Path(folder).absolute()) for folder in folders),
    )
    loaded = Kernel(options, specialise, str(device) if str(device).startswith("sim:") else "cpu")
    if device is not None:
        _core.load(*options, *_tools(str(device)))  # the first call will find it in the cache
    return loaded
