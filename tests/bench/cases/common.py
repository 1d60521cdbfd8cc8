"""What a case is, and the data and specs that cases are made of."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch


@dataclass
class Case:
    spec: str
    inputs: dict[str, Any]  # name -> array (a tensor) or Python number (a param)
    expect: dict[str, Any]  # name -> array
    flags: tuple[str, ...] = ()
    tolerance: float = 2e-5  # of the largest finite expected magnitude; integers are exact
    files: dict[str, str] = field(default_factory=dict)


@dataclass
class Refusal:
    spec: str
    message: str  # a regular expression that stderr must hold
    inputs: dict[str, Any] = field(default_factory=dict)  # none: the spec itself is at fault, and gets a position
    flags: tuple[str, ...] = ()
    files: dict[str, str] = field(default_factory=dict)


Rng = np.random.Generator
Cases = Iterator[Case | Refusal]
inf, nan = np.inf, np.nan
HALF, BRAIN = 2e-3, 1e-2  # tolerances for f16 and bf16 outputs


def f32(*values: float) -> np.ndarray:
    return np.array(values, np.float32)


def rand(rng: Rng, *shape: int) -> np.ndarray:
    return rng.standard_normal(shape).astype(np.float32)


def image(rng: Rng, *shape: int) -> np.ndarray:
    return rng.integers(0, 256, shape, np.uint8)


def bf16(x: np.ndarray) -> np.ndarray:
    return torch.from_numpy(x).bfloat16().float().numpy()


def t(x: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(x).double()


def wide(x: np.ndarray) -> np.ndarray:
    return x.astype(np.float64)


def per_row(body: str, x: str = "f32", y: str = "f32") -> str:
    return f"reduce k {{ in x: {x}[r, c]; out y: {y}[r]; over c; {body} }}"


def per_element(body: str, x: str = "f32", y: str = "f32") -> str:
    return f"reduce k {{ in x: {x}[r, c]; out y: {y}[r, c]; over c; {body} }}"


def elementwise(body: str, x: str = "f32", y: str = "f32") -> str:
    return f"reduce k {{ in x: {x}[n]; out y: {y}[n]; {body} }}"


def picture(body: str, x: str = "f32", y: str = "f32") -> str:
    return f"stencil k {{ in x: {x}[h, w]; out y: {y}[h, w]; {body} }}"


def line(options: str, body: str, kind: str = "f32") -> str:
    return f"pool k {{ in x: {kind}[w]; out y: {kind}[ow]; window w -> ow: {options}; {body} }}"


ROWS = [(1, 1), (5, 7), (33, 64), (9, 1000), (3, 4099), (2, 70001)]
