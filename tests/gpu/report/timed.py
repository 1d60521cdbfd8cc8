"""The kernels and shapes that are timed. As a program, it prints PyTorch's times for them on a device."""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

ROWS = "type T = f32; reduce k {{ in x: T[r, c]; {} }}"
NORM = "in g: T[c]; {} out y: T[r, c]; over c; y = {};"
HEAT = """type T = f32; stencil k { in u: T[h, w]; out v: T[h, w]; over h, w; boundary clamp;
    v = u + 0.1 * (u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1] - 4 * u); }"""
MAXPOOL = """type T = f32; pool k { in x: T[n, h, w, c]; out y: T[n, oh, ow, c];
    window h, w -> oh, ow: size=3, stride=2, pad=1; y = max(x); }"""
SPECS = {
    "softmax": ROWS.format("out y: T[r, c]; over c; let e = exp(x - max(x)); y = e * (1 / sum(e));"),
    "layernorm": ROWS.format(NORM.format("in b: T[c];", "(x - mean(x)) * rsqrt(var(x) + 1e-5) * g + b")),
    "rmsnorm": ROWS.format(NORM.format("", "x * rsqrt(mean(x * x) + 1e-6) * g")),
    "sum": ROWS.format("out y: T[r]; over c; y = sum(x);"),
    "column sum": ROWS.format("out y: T[c]; over r; y = sum(x);"),
    "heat": HEAT,
    "max pool": MAXPOOL,
}


@dataclass
class Case:
    kernel: str
    type: str
    sizes: dict[str, int]  # of the first input, in order
    target: float  # as a share of the copy's bandwidth

    @property
    def name(self) -> str:
        return f"{self.kernel} {self.type} {'x'.join(map(str, self.sizes.values()))}"

    @property
    def spec(self) -> str:
        return SPECS[self.kernel]


def cases(small: bool) -> list[Case]:
    """Unless they are small, tensors are several times the size of any L2 cache."""
    total, side, images = (1 << 18, 256, 1) if small else (1 << 26, 8192, 128)
    shapes = [("f32", n) for n in (256, 4099, 16384, 65536, 262144)] + [("bf16", 1024)]
    table = [
        Case(kernel, kind, {"r": total // n, "c": n}, 0.9)
        for kernel in ("softmax", "layernorm", "rmsnorm", "sum")
        for kind, n in shapes
    ]
    table += [Case("column sum", "f32", {"r": total // n, "c": n}, 0.9) for n in (64, 8192)]
    table.append(Case("heat", "f32", {"h": side, "w": side}, 0.8))
    table.append(Case("max pool", "f32", {"n": images, "h": 112, "w": 112, "c": 64}, 0.8))
    return table


def median_time(call: Callable[[], Any], wait: Callable[[], None]) -> float:
    times = []
    for _ in range(6):
        wait()
        start = time.perf_counter()
        for _ in range(20):
            call()
        wait()
        times.append((time.perf_counter() - start) / 20)
    return sorted(times[1:])[2]


def main(device: str) -> None:
    import torch
    from torch.nn import functional

    def heat(u: torch.Tensor, _: torch.Tensor) -> torch.Tensor:
        p = functional.pad(u[None], (1, 1, 1, 1), mode="replicate")[0]
        return u + 0.1 * (p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * u)

    # Each takes the input, and a vector as long as its last dim.
    peers = {
        "softmax": lambda x, _: torch.softmax(x, 1),
        "layernorm": lambda x, g: functional.layer_norm(x, g.shape, g, g),
        "rmsnorm": lambda x, g: functional.rms_norm(x, g.shape, g, 1e-6),
        "sum": lambda x, _: x.sum(1),
        "column sum": lambda x, _: x.sum(0),
        "heat": heat,
        "max pool": lambda x, _: functional.max_pool2d(x.permute(0, 3, 1, 2), 3, 2, 1),
    }
    simulated = device.startswith("sim:")
    place = "cpu" if simulated else device.replace("hip", "cuda")
    wait = (lambda: None) if simulated else lambda: torch.cuda.synchronize(place)
    for case in cases(simulated):
        kind = {"f32": torch.float32, "bf16": torch.bfloat16}[case.type]
        x = torch.randn(*case.sizes.values(), dtype=kind, device=place)
        g = torch.randn(x.shape[-1], dtype=kind, device=place)
        torch.compiler.reset()
        forms = {"eager": peers[case.kernel], "compiled": torch.compile(peers[case.kernel], dynamic=False)}
        times = {form: median_time(lambda f=f, x=x, g=g: f(x, g), wait) for form, f in forms.items()}
        print(json.dumps({"name": case.name, **times}), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
