"""A case's kernel, loaded through the Python package, and tensors for it."""

import functools
import time
from collections.abc import Callable

import torch
from cases import Case

import foldc
from foldc._libraries import TYPE_NAMES


class Kernel:
    def __init__(self, device: str, case: Case, fixed: bool, schedule: str = "") -> None:
        start = time.perf_counter()
        self.case = case
        self.kernel = foldc.load(
            case.source, defines=case.sizes if fixed else None, schedule=schedule.split(), device=device
        )
        self.load_seconds = time.perf_counter() - start
        self.arguments = [a for a in self.kernel.arguments if a.role != "param"]  # those have defaults

    def allocate(self, place: str) -> list[torch.Tensor]:
        sizes = {dim: size for dim, size in self.case.sizes.items() if dim in self.kernel.dims}

        def make(argument: foldc.Argument) -> torch.Tensor:
            shape, kind = self.kernel.shape(argument.name, **sizes), getattr(torch, TYPE_NAMES[argument.type])
            if given := self.case.given.get(argument.name):
                return given(self.case.sizes, place)
            if kind.is_floating_point:
                return torch.randn(shape, device=place).to(kind)
            return torch.randint(min(256, torch.iinfo(kind).max + 1), shape, dtype=kind, device=place)

        return [make(argument) for argument in self.arguments]

    def split(self, tensors: list[torch.Tensor]) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
        """The inputs, and the outputs."""
        pairs = list(zip(self.arguments, tensors, strict=True))
        return [t for a, t in pairs if a.role == "in"], [t for a, t in pairs if a.role != "in"]

    def bind(self, tensors: list[torch.Tensor]) -> Callable[[], object]:
        return functools.partial(self.kernel, **{a.name: t for a, t in zip(self.arguments, tensors, strict=True)})
