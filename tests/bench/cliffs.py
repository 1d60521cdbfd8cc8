"""Looks for cliffs: each kernel is timed at many shapes or window sizes, per byte of its tensors."""

import random
import statistics
from collections.abc import Iterator

import torch
from everyday import chosen
from harness import best_times, bind

TOTAL = 1 << 20
TYPES = dict(f32=torch.float32, f64=torch.float64, u8=torch.uint8)
Shape = tuple[int, ...]
# Each has a label, the spec, its type, the input's shape, the output's, and a window's size.
Points = Iterator[tuple[str, str, str, Shape, Shape, int]]


def middle_axis(body: str, dims: str, dice: random.Random) -> Points:
    spec = f"reduce k {{ in x: f32[a, b, c]; out y: f32[{dims}]; over b; {body} }}"
    for b in 2, 3, 4, dice.randint(5, 15), dice.randint(17, 70), dice.randint(100, 300), 1024, dice.randint(3000, 9000):
        for c in 1, 2, 3, dice.randint(4, 15), dice.randint(17, 100):
            a = max(1, TOTAL // b // c)
            yield f"{a}x{b}x{c}", spec, "f32", (a, b, c), (a, b, c) if "b" in dims else (a, c), 0


def sums(dice: random.Random) -> Points:
    return middle_axis("y = sum(x);", "a, c", dice)


def softmaxes(dice: random.Random) -> Points:
    return middle_axis("let e = exp(x - max(x)); y = e * (1 / sum(e));", "a, b, c", dice)


def pools(dice: random.Random) -> Points:
    spec = """pool k { in x: f32[n, h, w, c]; out y: f32[n, oh, ow, c];
              window h, w -> oh, ow: size=3, stride=2, pad=1; y = max(x); }"""
    for side in 4, 8, 14, 2 * dice.randint(10, 30), 224:
        for c in 1, 2, 3, 4, dice.randint(5, 15), 64:
            n = max(1, TOTAL // side // side // c)
            yield f"{n}x{side}x{side}x{c}", spec, "f32", (n, side, side, c), (n, side // 2, side // 2, c), 0


def windows(kind: str, shape: Shape, along: str, value: str, is_fixed: bool, dice: random.Random) -> Points:
    dims = ", ".join("hw"[: len(shape)])
    for k in 9, 15, *(dice.randint(low, 2 * low) for low in (20, 45, 100, 220, 500)), *[4999] * (len(shape) == 1):
        spec = f"""stencil k {{ in x: {kind}[{dims}]; out y: {kind}[{dims}]; param n: i64;
                   window {along}: size={k if is_fixed else "n"}; boundary clamp; y = {value}; }}"""
        yield f"size {k}", spec, kind, shape, shape, k


def box_means(dice: random.Random) -> Points:
    return windows("f32", (1080, 1920), "h, w", "mean(x)", True, dice)


def byte_blurs(dice: random.Random) -> Points:
    return windows("u8", (1080, 1920), "h, w", "(u8)rint(mean(x))", True, dice)


def erosions(dice: random.Random) -> Points:
    return windows("u8", (1080, 1920), "h, w", "min(x)", False, dice)


def rolling_minima(dice: random.Random) -> Points:
    return windows("f64", (200000,), "h", "min(x)", True, dice)


def rolling_variances(dice: random.Random) -> Points:
    return windows("f64", (200000,), "h", "var(x)", False, dice)


def column_maxima(dice: random.Random) -> Points:
    return windows("f64", (5000, 100), "h", "max(x)", True, dice)


FAMILIES = [sums, softmaxes, pools, box_means, byte_blurs, erosions, rolling_minima, rolling_variances, column_maxima]


def time_per_byte(spec: str, kind: str, shape: Shape, result: Shape, size: int) -> float:
    x, y = (100 * torch.rand(shape)).to(TYPES[kind]), torch.zeros(result, dtype=TYPES[kind])
    return best_times(dict(call=bind(spec, dict(x=x, n=size) if size else dict(x=x), y)), 2, 0.02)["call"] / (
        x.nbytes + y.nbytes
    )


def main() -> None:
    families, seed = chosen(FAMILIES, __doc__)
    worst = 0.0
    for family in families:
        times = {label: time_per_byte(*point) for label, *point in family(random.Random(seed))}
        # A window's usual time is that of size 15; a shape's is the lower quartile.
        usual = times.get("size 15") or statistics.quantiles(times.values())[0]
        slowest = sorted(times, key=times.__getitem__, reverse=True)[:4]
        worst = max(worst, times[slowest[0]] / usual)
        points = ", ".join(f"{label}: {times[label] / usual:.1f}x" for label in slowest)
        print(f"{family.__name__:18} usually {1e-9 / usual:5.1f} GB/s; {points}", flush=True)
    print(f"the worst point takes {worst:.1f} times its family's usual")


if __name__ == "__main__":
    main()
