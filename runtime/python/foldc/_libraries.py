"""What differs between array libraries. foldc._core calls these methods, so each is as short as it can be.

No library is imported until one of its arrays is passed.
"""

import functools
import importlib
import math
import operator
from types import SimpleNamespace
from typing import Any

from foldc._error import Error

Shape = tuple[int, ...]

# Every library has these names for a spec's types.
TYPE_NAMES = {
    **{f"{kind[0]}{bits}": f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{"bool": "bool", "bf16": "bfloat16", "f8e4m3": "float8_e4m3fn", "f8e5m2": "float8_e5m2"},
}
# DLPack's codes for those that NumPy has only through ml_dtypes.
NARROW_CODES = {"bfloat16": 4, "float8_e4m3fn": 10, "float8_e5m2": 12}
HOST_DEVICES = (1, 3, 11)  # the CPU, and memory that CUDA or HIP has pinned


class NumpyTypes(dict[str, Any]):
    def __missing__(self, name: str) -> Any:
        if name in NARROW_CODES:
            try:
                importlib.import_module("ml_dtypes")
            except ImportError:
                raise Error(f"NumPy has no {name}; install ml_dtypes, or pass the arrays of PyTorch or JAX") from None
        self[name] = importlib.import_module("numpy").dtype(name)
        return self[name]


NUMPY_TYPES = NumpyTypes()


class Library:
    """Any producer of DLPack. NumPy stands in for what the array API standard does not give."""

    # Methods that most libraries do without. Each gives the array to use in place of the one that it is passed:
    # readable(input, type); writable(output, is_inout), for an output that the caller passes; and finish(output), for
    # an allocated one that the kernel has written.
    readable: Any = None
    writable: Any = None
    finish: Any = None
    # The capsule of DLPack's exchange API, which is faster than `export`.
    exchange: object = None

    def export(self, array: Any) -> object:
        """A capsule of the array's memory, once all that writes it is done or is in the current stream."""
        if not hasattr(array, "__dlpack__"):
            raise TypeError(f"it is of type {type(array).__name__}, which has no __dlpack__")
        try:
            return array.__dlpack__(max_version=(1, 0))
        except TypeError:
            return array.__dlpack__()

    def allocate(self, like: Any, shape: Shape, type_: str, is_zeroed: bool) -> Any:
        """A dense array on the same device as `like`."""
        if not hasattr(like, "__array_namespace__"):
            self.require_host(like, "allocate an output; pass it by name")
            return LIBRARIES[type(None)].allocate(None, shape, type_, is_zeroed)
        xp = like.__array_namespace__()
        return (xp.zeros if is_zeroed else xp.empty)(shape, dtype=type_in(xp, type_), device=like.device)

    def copy(self, array: Any, type_: str) -> Any:
        """A dense, aligned copy."""
        return self.bits_of(array).copy().view(NUMPY_TYPES[TYPE_NAMES[type_]])

    def assign(self, array: Any, copy: Any) -> None:
        """Writes what `copy` gave back to the array."""
        bits = self.bits_of(array)
        bits[...] = copy.view(bits.dtype)

    def stream(self, like: Any) -> int | None:
        """The current stream on its GPU, or None if the library has no such thing."""
        return None

    def bits_of(self, array: Any) -> Any:
        self.require_host(array, "copy a view; pass a dense array")
        interface = importlib.import_module("foldc._core").array_interface(array)
        return importlib.import_module("numpy").asarray(SimpleNamespace(__array_interface__=interface | {"version": 3}))

    def require_host(self, array: Any, task: str) -> None:
        if array.__dlpack_device__()[0] not in HOST_DEVICES:
            raise Error(f"for a {type(array).__name__} on a GPU, foldc does not know how to {task}")


def type_in(namespace: Any, type_: str) -> Any:
    if not hasattr(namespace, TYPE_NAMES[type_]):
        raise Error(f"{namespace.__name__} has no {TYPE_NAMES[type_]} for an output")
    return getattr(namespace, TYPE_NAMES[type_])


class NumPy(Library):
    def __init__(self, np: Any) -> None:
        self.np = np

    export: Any = operator.attrgetter("__array_struct__")

    def type_of(self, array: Any) -> int:
        """DLPack's code for a type that is not one of NumPy's own numbers."""
        code = NARROW_CODES.get(array.dtype.type.__name__)
        if code is None:
            raise Error(f"no kernel takes an array of {array.dtype}")
        return code

    def allocate(self, like: Any, shape: Shape, type_: str, is_zeroed: bool) -> Any:
        return (self.np.zeros if is_zeroed else self.np.empty)(shape, NUMPY_TYPES[TYPE_NAMES[type_]])

    def copy(self, array: Any, type_: str) -> Any:
        return self.np.array(array, array.dtype.newbyteorder("="), order="C")

    def assign(self, array: Any, copy: Any) -> None:
        array[...] = copy


class NumPyScalars(NumPy):
    def writable(self, array: Any, is_inout: bool) -> Any:
        raise TypeError("a scalar cannot be written; pass an array of rank 0")


class Refused(Library):
    def __init__(self, reason: str) -> None:
        self.reason = reason

    def export(self, array: Any) -> object:
        raise TypeError(self.reason)


NO_MEMORY = "it has no memory of its own, as while PyTorch traces; use foldc.torch.op"


class CuPy(Library):
    def __init__(self, cupy: Any) -> None:
        self.cupy = cupy

    def export(self, array: Any) -> object:
        return array.__dlpack__(stream=-1)

    def allocate(self, like: Any, shape: Shape, type_: str, is_zeroed: bool) -> Any:
        with like.device:
            return (self.cupy.zeros if is_zeroed else self.cupy.empty)(shape, NUMPY_TYPES[TYPE_NAMES[type_]])

    def copy(self, array: Any, type_: str) -> Any:
        with array.device:
            return array.copy(order="C")

    def assign(self, array: Any, copy: Any) -> None:
        with array.device:
            array[...] = copy

    def stream(self, like: Any) -> int | None:
        with like.device:
            return int(self.cupy.cuda.get_current_stream().ptr)


@functools.lru_cache(1024)
def dense_strides(shape: Shape) -> Shape:
    return tuple(math.prod(size or 1 for size in shape[axis + 1 :]) for axis in range(len(shape)))


class Torch(Library):
    """The public forms of the private functions here take up to a microsecond more. Inductor's code calls the same."""

    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.types = {type_: getattr(torch, name) for type_, name in TYPE_NAMES.items()}
        self.exchange = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)
        self.is_transforming = torch._C._are_functorch_transforms_active
        self.empty_on_cpu = torch._C._dynamo.guards._empty_strided_cpu
        self.mark_changed = torch._C._increment_version

    def readable(self, array: Any, type_: str | None) -> Any:
        if array.requires_grad or self.is_transforming():
            self.require_plain(array)
        return array.resolve_neg() if array.is_neg() else array

    def writable(self, array: Any, is_inout: bool) -> Any:
        if array.requires_grad or self.is_transforming():
            self.require_plain(array)
        if array.is_neg():
            raise TypeError("it is a negated view; call resolve_neg()")
        self.mark_changed((array,))  # so that autograd notices if it has saved the old value
        return array

    def require_plain(self, array: Any) -> None:
        if self.torch._is_functional_tensor(array):
            raise TypeError(NO_MEMORY)
        if array.requires_grad and self.torch.is_grad_enabled():
            raise TypeError("its gradient would be lost; use foldc.torch.op, detach() or torch.no_grad()")

    def export(self, array: Any) -> object:
        return self.torch.utils.dlpack.to_dlpack(array)

    def allocate(self, like: Any, shape: Shape, type_: str, is_zeroed: bool) -> Any:
        if like.is_cpu and not is_zeroed:
            return self.empty_on_cpu(shape, dense_strides(shape), self.types[type_])
        return (like.new_zeros if is_zeroed else like.new_empty)(shape, dtype=self.types[type_])

    def copy(self, array: Any, type_: str) -> Any:
        return array.clone(memory_format=self.torch.contiguous_format)

    def assign(self, array: Any, copy: Any) -> None:
        array.copy_(copy)

    def stream(self, like: Any) -> int | None:
        return int(self.torch._C._cuda_getCurrentRawStream(like.get_device()))


class Jax(Library):
    """Its arrays never change once they are seen, so a kernel writes only those that it has just allocated."""

    def __init__(self, jax: Any) -> None:
        self.jax = jax

        def make(like: Any, shape: Shape, name: str, is_zeroed: bool) -> Any:
            return (jax.numpy.zeros if is_zeroed else jax.lax.empty)(shape, name)

        # Only a compiled function's result is sure to share its memory with nothing. It is put where `like` is.
        self.make = jax.jit(make, static_argnums=(1, 2, 3), keep_unused=True)

    def readable(self, array: Any, type_: str | None) -> Any:
        """Unless it is told otherwise, JAX has 32 bits for 64. So inputs are widened, and `finish` narrows outputs."""
        if type_ not in ("i64", "u64", "f64") or array.dtype != self.jax.dtypes.canonicalize_dtype(TYPE_NAMES[type_]):
            return array
        with self.jax.enable_x64(True), self.jax.ensure_compile_time_eval():
            return array.astype(TYPE_NAMES[type_])

    def export(self, array: Any) -> object:
        if isinstance(array, self.jax.core.Tracer):
            raise TypeError("it is being traced; under jax.jit, call the kernel through jax.pure_callback")
        return array.__dlpack__()

    def writable(self, array: Any, is_inout: bool) -> Any:
        if not is_inout:
            raise TypeError("JAX's arrays cannot be written; leave the output out, and it is returned")
        return self.jax.numpy.array(array, copy=True)

    def allocate(self, like: Any, shape: Shape, type_: str, is_zeroed: bool) -> Any:
        with self.jax.enable_x64(True), self.jax.ensure_compile_time_eval():
            return self.make(like, shape, TYPE_NAMES[type_], is_zeroed)

    def finish(self, array: Any) -> Any:
        usual = self.jax.dtypes.canonicalize_dtype(array.dtype)
        return array if usual == array.dtype else array.astype(usual)

    def copy(self, array: Any, type_: str) -> Any:
        return self.jax.numpy.array(array, copy=True)


class Libraries(dict[type, Library]):
    """By the type of an array. None's allocates for a call that is given no array."""

    known = (("numpy", NumPy), ("torch", Torch), ("jax", Jax), ("cupy", CuPy))

    def __init__(self) -> None:
        self.by_name: dict[str, Library] = {}

    def __missing__(self, kind: type) -> Library:
        return self.setdefault(kind, self.find(kind))

    def find(self, kind: type) -> Library:
        bases = {base.__name__ for base in kind.__mro__}
        if "MaskedArray" in bases:
            return Refused("its mask would be ignored; pass array.filled(value)")
        packages = {base.__module__.partition(".")[0].replace("jaxlib", "jax") for base in kind.__mro__}
        if "numpy" in packages and "generic" in bases:
            return NumPyScalars(importlib.import_module("numpy"))
        if "torch" in packages and "Tensor" in bases:
            plain = importlib.import_module("torch").Tensor.__torch_dispatch__
            if getattr(kind, "__torch_dispatch__", plain) is not plain:
                return Refused(NO_MEMORY)
        for name, library in self.known:
            if name in packages or kind is type(None):
                if name not in self.by_name:
                    self.by_name[name] = library(importlib.import_module(name))
                return self.by_name[name]
        return Library()


LIBRARIES = Libraries()
