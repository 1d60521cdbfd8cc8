"""Programs, for any size, beside their own single steps (-S fused_steps=0) and some beside a peer.

Most cases look for shapes at which fusing loses. A seed moves the large sizes by up to a fifth.
Devito is not among the peers: those of heat and the wave are plain C loops, a step at a time.
"""

import argparse
import ctypes as C
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import torch
from everyday import about, dice, opencv
from field import THREADS, plain
from harness import Peers, Runner, best_times, built, error_of, geometric_mean, ptr
from torch import Tensor

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
SCALARS = {"float": C.c_float, "int64_t": C.c_int64}
TYPES = dict(f32=torch.float32, f64=torch.float64)


@dataclass
class Case:
    spec: str
    arguments: dict[str, Any]  # every tensor and param of the last program
    peers: Peers = field(default_factory=dict)  # each returns the first output
    tolerance: float = 0  # fusing keeps the bits, but for floating folds
    defines: tuple[str, ...] = ()


def example(name: str) -> str:
    return next(EXAMPLES.glob(f"*/{name}.fold")).read_text()


def square(side: int, rank: int = 2) -> tuple[int, ...]:
    return (about(side),) * rank


def neighbours(rank: int) -> str:
    taps = (", ".join(str(s * (a == d)) for a in range(rank)) for d in range(rank) for s in (-1, 1))
    return " + ".join(f"u[{tap}]" for tap in taps)


def repeated(body: str, kind: str, dims: str) -> str:
    return f"""stencil step {{ in u: {kind}[{dims}]; out v: {kind}[{dims}]; {body} }}
               program k {{ in start: {kind}[{dims}]; out u: {kind}[{dims}]; param steps: i64;
                            u = start; repeat (steps) {{ u = step(u); }} }}"""


def heat(shape: Sequence[int], steps: int = 24, edge: str = "interior", kind: str = "f32", batch: int = 0) -> Case:
    """The first `batch` dims hold separate grids."""
    dims, rank = "zyx"[-len(shape) :], len(shape) - batch
    body = f"over {', '.join(dims[batch:])}; boundary {edge}; v = u + 0.1 * ({neighbours(rank)} - {2 * rank} * u);"
    start = torch.rand(shape, dtype=TYPES[kind])
    return Case(repeated(body, kind, ", ".join(dims)), dict(start=start, u=torch.zeros_like(start), steps=steps))


def heat_with_peer(shape: Sequence[int], step: Callable[..., None], sizes: int) -> Case:
    case = heat(shape)
    start, steps = case.arguments["start"], case.arguments["steps"]
    fields = start.clone(), start.clone()

    def run() -> Tensor:
        for i in range(steps):
            step(ptr(fields[i % 2] if i else start), ptr(fields[1 - i % 2]), *map(C.c_int64, shape[:sizes]))
        return fields[steps % 2]

    case.peers["plain_c"] = run
    return case


def wave3d() -> Case:
    shape, steps = square(256, 3), 12
    fields, courant2 = [torch.zeros(shape) for _ in range(3)], torch.rand(shape) / 10
    for each in fields[:2]:
        each[4:-4, 4:-4, 4:-4].normal_()
    arguments = dict(u=fields[1].clone(), before=fields[0].clone(), courant2=courant2, steps=steps)

    def run() -> Tensor:
        for _ in range(steps):
            plain.wave3d(ptr(fields[1]), ptr(fields[0]), ptr(courant2), ptr(fields[2]), C.c_int64(shape[0]))
            fields.append(fields.pop(0))
        return fields[1]

    return Case(example("wave_steps"), arguments, dict(plain_c=run))


def wave2d() -> Case:
    spec = f"""stencil leap {{ in u: f32[h, w]; in before: f32[h, w]; out next: f32[h, w]; over h, w;
                               boundary constant(0); next = 2 * u - before + 0.25 * ({neighbours(2)} - 4 * u); }}
               program k {{ inout u: f32[h, w]; inout before: f32[h, w]; param steps: i64;
                            repeat (steps) {{ let next = leap(u, before); before = u; u = next; }} }}"""
    u = torch.randn(square(4000))
    return Case(spec, dict(u=u, before=u.clone(), steps=24))


def jacobi() -> Case:
    u, source = (each.clone() for each in torch.rand(2, *square(3000), dtype=torch.float64))
    return Case(example("jacobi_steps"), dict(u=u, source=source, change=u.new_zeros(()), steps=24))


def fdtd() -> Case:
    shape = square(3000)
    return Case(
        example("fdtd"), {name: torch.randn(shape) for name in ("ez", "hx", "hy")} | dict(steps=24, courant=0.5)
    )


def life() -> Case:
    body = "window h, w: size=3; boundary wrap; let n = sum(u) - u; v = n == 3 || (u != 0 && n == 2);"
    start = torch.randint(2, square(8000), dtype=torch.uint8)
    return Case(repeated(body, "u8", "h, w"), dict(start=start, u=torch.zeros_like(start), steps=24))


def picture() -> Tensor:
    return torch.rand(about(2160, 4), about(3840, 4))


def harris() -> Case:
    x = picture()
    peers = opencv(lambda a, b: cv2.cornerHarris(a, 3, 3, 0.04, b), x)
    return Case(example("harris"), dict(x=x, y=torch.zeros_like(x), k=0.04), peers, 1e-4)


def guided(radius: int) -> Case:
    x = picture()
    arguments = dict(guide=torch.rand_like(x), x=x, y=torch.zeros_like(x), eps=1e-3)
    return Case(example("guided_filter"), arguments, {}, 1e-4, (f"-DRADIUS={radius}",))


def blur_then_pool() -> Case:
    spec = """stencil blur { in x: f32[h, w]; out y: f32[h, w]; over h, w; boundary mirror;
                             let a = x[0, -1] + 2 * x + x[0, 1]; y = (a[-1, 0] + 2 * a + a[1, 0]) / 16; }
              pool halve { in x: f32[h, w]; out y: f32[oh, ow]; window h, w -> oh, ow: size=3, stride=2, pad=1;
                           y = max(x); }
              program k { in x: f32[h, w]; out y: f32[oh = (h + 1) / 2, ow = (w + 1) / 2];
                          let smooth = blur(x); y = halve(smooth); }"""
    x = picture()
    return Case(spec, dict(x=x, y=torch.zeros(x.shape[0] // 2, x.shape[1] // 2)))


def elementwise() -> Case:
    spec = """reduce scale { in x: f32[n]; out y: f32[n]; y = 1.5 * x - 0.25; }
              reduce rectify { in x: f32[n]; out y: f32[n]; y = maximum(x, 0); }
              reduce add { in a: f32[n]; in b: f32[n]; out y: f32[n]; y = a + b; }
              program k { in x: f32[n]; out y: f32[n]; let a = scale(x); let b = rectify(a); y = add(b, x); }"""
    x = torch.randn(about(16000000))
    return Case(spec, dict(x=x, y=torch.zeros_like(x)))


CASES: dict[str, Callable[[], Case]] = {
    "heat2d": lambda: heat_with_peer(square(5000), plain.heat2d, 2),
    "heat3d": lambda: heat_with_peer(square(300, 3), plain.heat3d, 1),
    "wave3d": wave3d,
    "heat1d": lambda: heat(square(16000000, 1)),
    "wrap": lambda: heat(square(4000), edge="wrap"),
    "clamp": lambda: heat(square(4000), edge="clamp"),
    "f64": lambda: heat(square(3000), kind="f64"),
    "power-of-two": lambda: heat((4096, 4096)),
    "narrow": lambda: heat((about(600000), about(24))),
    "batch": lambda: heat((about(16000), 32, 32), edge="clamp", batch=1),
    **{f"cached-{side:04}": lambda side=side: heat((side, side)) for side in (64, 200, 512, 1000)},
    **{f"steps-{steps}": lambda steps=steps: heat(square(4000), steps) for steps in (2, 3)},
    "jacobi": jacobi,
    "wave2d": wave2d,
    "fdtd": fdtd,
    "life": life,
    "harris": harris,
    **{f"guided-{radius}": lambda radius=radius: guided(radius) for radius in (2, 8)},
    "blur-pool": blur_then_pool,
    "elementwise": elementwise,
}


def bind(case: Case, schedule: Sequence[str]) -> tuple[Runner, list[Tensor]]:
    """A call of the last program, and the outputs of a first call on copies.

    Its workspace is kept, as a solver's would be, so that no page faults are timed.
    """
    name, text = re.split(r"\bprogram (\w+) \{", case.spec)[-2:]
    library, header = built(case.spec, ("-k", name, *case.defines, *(f"-S{key}" for key in schedule)))
    tensors = re.findall(r"\b(in|out|inout) +(\w+): \w+\[(.*?)\]", text)
    outputs = [tensor for role, tensor, _ in tensors if role != "in"]
    known = dict(case.arguments)
    for _, tensor, dims in tensors:
        known = dict(zip(re.findall(r"(?:^|, )(\w+)", dims), known[tensor].shape, strict=True)) | known

    def words(function: str, values: dict[str, Any]) -> list[Any]:
        parameters = re.findall(r"(\w+) (\*?)(\w+)(?:,|$)", re.findall(rf" {function}\((.*?)\);", header, re.S)[0])
        return [ptr(values[word]) if star else SCALARS[kind](values[word]) for kind, star, word in parameters]

    function, size_of = library[f"{name}_cpu"], library[f"{name}_cpu_workspace"]
    size_of.restype = C.c_size_t
    memory = torch.zeros(size_of(*words(f"{name}_cpu_workspace", known)) + 256, dtype=torch.uint8)
    known["workspace"] = memory[-memory.data_ptr() % 256 :]
    first = {tensor: known[tensor].clone() for tensor in outputs}
    assert function(*words(f"{name}_cpu", known | first)) == 0, case.spec
    timed = words(f"{name}_cpu", known)
    return lambda alive=known: function(*timed), list(first.values())


def race(name: str, schedule: Sequence[str]) -> float:
    case = CASES[name]()
    (fused, outputs), (single, right) = bind(case, schedule), bind(case, ["fused_steps=0"])
    for got, wanted in zip(outputs, right, strict=True):
        assert error_of(got, wanted) <= case.tolerance, f"{name}: {error_of(got, wanted)} from its single steps"
    for peer, run in case.peers.items():
        error = error_of(outputs[0], torch.as_tensor(run()))
        assert error <= 1e-4, f"{name}: {error} from {peer}"
    t = best_times(dict(case.peers, single=single, fused=fused))
    line = f"{name:14} {'x'.join(map(str, outputs[0].shape)):12} {t['fused'] * 1e6:7.0f} us"
    line += "".join(f"; {t[other] / t['fused']:.2f}x {other}" for other in ("single", *case.peers))
    print(line, flush=True)
    return t["single"] / t["fused"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="prefixes of: " + " ".join(CASES))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("-S", action="append", default=[], metavar="KEY=VALUE", help="a schedule for the fused form")
    args = parser.parse_args()
    names = [name for name in CASES if name.startswith(tuple(args.names) or "")]
    if not names:
        parser.error("no case has such a name")
    print(f"Programs on {THREADS} thread{'s' * (THREADS > 1)}, beside their single steps; Devito is not compared")
    ratios = []
    for name in names:
        dice.seed(f"{args.seed} {name}")
        ratios.append(race(name, args.S))
    print(f"foldc is {geometric_mean(ratios):.2f}x its single steps (geometric mean), {min(ratios):.2f}x at worst")


if __name__ == "__main__":
    main()
