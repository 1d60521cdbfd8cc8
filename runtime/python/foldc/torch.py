"""Kernels as PyTorch's custom ops, which work under torch.compile and autograd."""

import functools
import hashlib
import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import torch

from foldc._error import Error
from foldc._kernel import Argument, Kernel, StrPath, load
from foldc._libraries import TYPE_NAMES

__all__ = ["Op", "op"]

Values = dict[str, Any]
_registered: dict[str, "Op"] = {}


def op(forward: Kernel | StrPath, backward: Kernel | StrPath | None = None) -> "Op":
    """Registers `forward` as a custom op, with `backward` as its gradient. Each is a Kernel, or a spec to load.

    The two are matched by name. `backward` may take any input, output or param of `forward`, and the gradient of an
    output `y` as `dy` or `grad_y`. It gives the gradient of an input `x` as `dx` or `grad_x`:

        reduce rmsnorm      { in x; in g; out y; ... }
        reduce rmsnorm_grad { in x; in dy; in g; out dx; out dg; ... }

    An output whose gradient `backward` does not take is not differentiable. Raises Error if the names do not match.
    """
    first = forward if isinstance(forward, Kernel) else load(forward)
    second = backward if backward is None or isinstance(backward, Kernel) else load(backward)
    # Inductor's cache outlives the process and knows an op by its name, so the name tells all that the op does.
    recipe = repr([kernel and kernel._identity() for kernel in (first, second)])
    name = f"k_{first.name}_{hashlib.sha256(recipe.encode()).hexdigest()[:16]}"
    if name not in _registered:
        _registered[name] = Op(name, first, second)
    return _registered[name]


class Op:
    """What `op` gives. It is called as its Kernel is, but always allocates its outputs. It can be pickled."""

    def __init__(self, name: str, forward: Kernel, backward: Kernel | None) -> None:
        self.forward, self.backward = forward, backward
        taken = [a for a in forward.arguments if a.role != "out"]
        self._positional = tuple(a.name for a in taken)
        self._inputs = (*self._positional, *forward.dims)
        self._outputs = tuple(a for a in forward.arguments if a.role == "out")
        self._output_names = tuple(a.name for a in self._outputs)
        self._types = {a.name: _type_of(a) for a in taken if a.role != "param"}
        self._inouts = tuple(a.name for a in taken if a.role == "inout")
        self._written, self._results = forward._written, forward._results
        gradient = _Gradient(self, backward) if backward else None

        # A spec's names may be keywords of the schema's language, so the op's are numbered.
        types = [_schema_type(i, a) for i, a in enumerate(taken)] + ["SymInt?"] * len(forward.dims)
        arguments = ", ".join(f"{type_} v{i}" for i, type_ in enumerate(types))
        results = "Tensor" if len(self._outputs) == 1 else f"({', '.join(['Tensor'] * len(self._outputs))})"
        self._op = torch.library.custom_op(
            f"foldc::{name}",
            self._run,
            mutates_args=[f"v{i}" for i, a in enumerate(taken) if a.role == "inout"],
            schema=f"({arguments}) -> {results}",
        )
        self._op.register_fake(self._trace)
        if gradient:
            self._op.register_autograd(gradient.backward, setup_context=gradient.save)

    def __reduce__(self) -> tuple[Any, ...]:
        return op, (self.forward, self.backward)

    def __repr__(self) -> str:
        return f"<foldc.torch.Op {self.forward.name}>"

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        values = dict(zip(self._positional, inputs, strict=False))
        if len(inputs) > len(values):
            raise Error(f"'{self.forward.name}' has {len(values)} inputs and params, but {len(inputs)} are given")
        for name, value in named.items():
            if name in values or name not in self._inputs:
                raise Error(f"'{name}' is given twice, or is not an input, param or free dim of '{self.forward.name}'")
            values[name] = value
        self._check(values)
        for name, type_ in self._types.items():
            tensor = values[name]
            is_cast = tensor.is_floating_point() and type_.is_floating_point and name not in self._inouts
            if (
                is_cast
                and tensor.dtype != type_
                and not tensor.is_meta
                and torch.is_autocast_enabled(tensor.device.type)
            ):
                values[name] = tensor.to(type_)
        outputs = self._op(*[values.get(name) for name in self._inputs])
        values.update(zip(self._output_names, _as_tuple(outputs), strict=True))
        written = [values[name] for name in self._written]
        return written[0] if len(written) == 1 else self._results(*written)

    def _check(self, values: Values) -> None:
        """Refuses what PyTorch would run with a wrong gradient."""
        for name in self._types:
            if not isinstance(values.get(name), torch.Tensor):
                raise Error(f"no tensor is given for '{name}'")
        if torch.autograd.forward_ad._current_level >= 0:
            raise Error(f"'{self.forward.name}' has no forward-mode derivative")
        for name, value in values.items():
            is_lost = len(self._inouts) > 0 or name not in self._types
            if is_lost and isinstance(value, torch.Tensor) and value.requires_grad and torch.is_grad_enabled():
                raise Error(f"'{name}' requires a gradient, which neither a param nor a kernel with an `inout` gives")

    def _run(self, *inputs: Any) -> Any:
        results = _as_tuple(self.forward(**dict(zip(self._inputs, inputs, strict=True))))
        return _as_result(r for name, r in zip(self._written, results, strict=True) if name in self._output_names)

    def _trace(self, *inputs: Any) -> Any:
        values = dict(zip(self._inputs, inputs, strict=True))
        devices = [values[name].device for name in self._types]
        for name, type_ in self._types.items():
            if values[name].device != devices[0]:
                raise Error(f"'{name}' is on the device {values[name].device}, but the first input is on {devices[0]}")
            if values[name].dtype != type_:
                raise Error(f"'{name}' has the type {values[name].dtype}, but the kernel takes {type_}")
        device = devices[0] if devices else None
        shapes = _Shapes(self.forward, values)
        return _as_result(torch.empty(shapes.of(a), dtype=_type_of(a), device=device) for a in self._outputs)


def _type_of(argument: Argument) -> Any:
    return getattr(torch, TYPE_NAMES[argument.type])


def _schema_type(number: int, argument: Argument) -> str:
    if argument.role == "param":
        return "bool?" if argument.type == "bool" else "float?" if "f" in argument.type else "SymInt?"
    return f"Tensor(v{number}!)" if argument.role == "inout" else "Tensor"


def _as_tuple(result: Any) -> tuple[Any, ...]:
    return () if result is None else result if isinstance(result, tuple) else (result,)


def _as_result(outputs: Iterable[Any]) -> Any:
    listed = tuple(outputs)
    return listed[0] if len(listed) == 1 else listed or None


def _merged(argument: Argument, shape: Sequence[Any]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """A tensor's shape as its kernel sees it, and the axes that make its first dim."""
    leading = len(shape) - len(argument.dims) + 1
    if leading < 1 or (shape and not argument.dims):
        raise Error(f"'{argument.name}' has rank {len(shape)}, but the kernel takes rank {len(argument.dims)}")
    return ((math.prod(shape[:leading]), *shape[leading:]) if shape else ()), tuple(shape[:leading])


class _Shapes:
    """The shapes of a traced call's outputs. Sizes stay symbolic, except those that another is derived from."""

    def __init__(self, kernel: Kernel, values: Values) -> None:
        self.kernel, self.values = kernel, values
        self.sizes = {dim: values[dim] for dim in kernel.dims if values[dim] is not None}  # by the axis's name
        self.leading: dict[str, tuple[Any, ...]] = {}
        for a in kernel.arguments:
            if a.role not in ("in", "inout"):
                continue
            shape, leading = _merged(a, values[a.name].shape)
            if len(leading) > 1:
                self.leading.setdefault(a.dims[0], leading)
            for dim, fixed, size in zip(a.dims, a.shape, shape, strict=True):
                known = self.sizes.setdefault(dim, size if fixed is None else fixed)
                torch._check(size == known, lambda a=a, dim=dim: f"'{a.name}' has another size for '{dim}'")

    def of(self, output: Argument) -> list[Any]:
        shape = [self.sizes.get(dim, size) for dim, size in zip(output.dims, output.shape, strict=True)]
        if unknown := [dim for dim, size in zip(output.dims, shape, strict=True) if size is None]:
            derived = self.kernel.shape(output.name, **self.numbers_for(unknown))
            shape = [number if size is None else size for size, number in zip(shape, derived, strict=True)]
        return [*self.leading[output.dims[0]], *shape[1:]] if shape and output.dims[0] in self.leading else shape

    def numbers_for(self, dims: list[str]) -> Values:
        """The call's shapes and integers. int() ties the graph to a size, so those that `dims` ignore are only read."""
        needs = self.kernel._needs
        needed = functools.reduce(operator.or_, (needs[dim] for dim in dims))
        for _ in self.sizes:  # a group's dims are inferred from one another
            needed |= functools.reduce(operator.or_, (needs[dim] for dim in self.sizes if needs[dim] & needed), 0)
        sizes = {
            dim: size.node.hint if isinstance(size, torch.SymInt) and not needs[dim] & needed else int(size)
            for dim, size in self.sizes.items()
        }
        numbers: Values = {dim: sizes[dim] for dim in self.kernel.dims if dim in sizes}
        for a in self.kernel.arguments:
            if a.role in ("in", "inout"):
                numbers[a.name] = tuple(sizes[dim] for dim in a.dims)
            elif a.role == "param" and "f" not in a.type and self.values[a.name] is not None:
                numbers[a.name] = int(self.values[a.name])
        return numbers


class _Gradient:
    """How a backward kernel's arguments are found from a call of the forward one."""

    def __init__(self, forward: Op, kernel: Kernel) -> None:
        self.forward, self.kernel = forward, kernel
        declared = {a.name: a for a in forward.forward.arguments}
        if any(a.role == "inout" for a in (*declared.values(), *kernel.arguments)):
            raise Error("a kernel with an `inout` can neither have a gradient nor be one")
        self.saved = [a.name for a in kernel.arguments if a.role == "in" and a.name in declared]
        self.defaults: Values = {}  # of the params: a call that leaves one out has the forward kernel's
        # From the forward kernel's names to the backward one's.
        self.taken: dict[str, str] = {}
        self.given: dict[str, Argument] = {}
        for a in kernel.arguments:
            if a.role == "in" and a.name not in declared:
                self.taken[self.origin(a, "out")] = a.name
            elif a.role == "param":
                if a.name not in declared:
                    raise Error(f"'{kernel.name}' has the param '{a.name}', but '{forward.forward.name}' has not")
                self.defaults[a.name] = declared[a.name].default
            elif a.role == "out":
                self.given[self.origin(a, "in")] = a
        self.op = op(kernel)

    def origin(self, gradient: Argument, role: str) -> str:
        """The forward kernel's tensor of which this is the gradient."""
        forward = self.forward.forward
        names = [a.name for a in forward.arguments if a.role == role]
        for name in names:
            if gradient.name in (f"d{name}", f"grad_{name}"):
                return name
        raise Error(
            f"'{self.kernel.name}' has '{gradient.name}', which '{forward.name}' does not explain; "
            f"the gradients of its {role}puts are named {', '.join(f'd{name}' for name in names)}"
        )

    def save(self, ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        outputs = dict(zip(self.forward._output_names, _as_tuple(output), strict=True))
        values = dict(zip(self.forward._inputs, inputs, strict=True)) | outputs
        ctx.save_for_backward(*(values[name] for name in self.saved))
        ctx.mark_non_differentiable(*(tensor for name, tensor in outputs.items() if name not in self.taken))
        ctx.params = {
            name: default if values[name] is None else values[name] for name, default in self.defaults.items()
        }
        ctx.shapes = {name: values[name].shape for name in self.given}

    def backward(self, ctx: Any, *gradients: Any) -> tuple[Any, ...]:
        values = dict(zip(self.saved, ctx.saved_tensors, strict=True)) | ctx.params
        for name, gradient in zip(self.forward._output_names, gradients, strict=True):
            if name in self.taken:
                values[self.taken[name]] = gradient
        # No input need tell a gradient's sizes: a pool's has only the pooled ones.
        for name, a in self.given.items():
            sizes = zip(a.dims, _merged(a, ctx.shapes[name])[0], strict=True)
            values.update((dim, size) for dim, size in sizes if dim in self.kernel.dims)
        results = dict(zip(self.given, _as_tuple(self.op(**values)), strict=True))
        for name, is_needed in zip(self.forward._inputs, ctx.needs_input_grad, strict=True):
            if is_needed and name not in results:
                raise Error(f"'{name}' requires a gradient, but '{self.kernel.name}' has no output 'd{name}'")
        return tuple(results[n].reshape(ctx.shapes[n]) if n in results else None for n in self.forward._inputs)
