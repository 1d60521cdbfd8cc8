"""What a call through the Python package costs. The arrays are so small that the kernel takes almost none of it."""

import timeit
from pathlib import Path
from typing import Any

import jax.numpy as jnp
import numpy as np
import torch

import foldc

EXAMPLES = Path(__file__).resolve().parents[2] / "examples/learning"
CALLS = {
    "softmax, output given": "softmax(x, y=y)",
    "softmax, output allocated": "softmax(x)",
    "softmax, specialised": "fixed(x)",
    "add_rmsnorm, outputs given": "add_rmsnorm(x, x, w, y=y, h=h)",
    "add_rmsnorm, outputs allocated": "add_rmsnorm(x, x, w)",
    "the library's own x + x": "x + x",
}


def microseconds(statement: str, names: dict[str, Any]) -> str:
    timer = timeit.Timer(statement, globals=names)
    try:
        timer.timeit(1)
    except foldc.Error:  # JAX's arrays cannot be outputs
        return "-"
    return f"{min(timer.repeat(25, 2000)) / 2000 * 1e6:.2f}"


def main() -> None:
    kernels = {
        "softmax": foldc.load(EXAMPLES / "softmax.fold"),
        "fixed": foldc.load(EXAMPLES / "softmax.fold", specialise=True),
        "add_rmsnorm": foldc.load(EXAMPLES / "add_rmsnorm.fold", defines={"T": "f32"}),
    }
    libraries = {"NumPy": np.array, "PyTorch": torch.tensor, "JAX": jnp.array}
    shapes = {"x": (1, 16), "y": (1, 16), "h": (1, 16), "w": (16,)}
    print(f"{'microseconds':32}" + "".join(f"{name:>9}" for name in libraries))
    for title, statement in CALLS.items():
        arrays = [{name: make(np.ones(shape, "f4")) for name, shape in shapes.items()} for make in libraries.values()]
        print(f"{title:32}" + "".join(f"{microseconds(statement, kernels | each):>9}" for each in arrays))


if __name__ == "__main__":
    main()
