"""Everyday kernels, as people first write them and for any size, against the fastest library.

A seed moves every size by up to a fifth.
"""

import argparse
import ctypes as C
import random
from collections.abc import Callable
from typing import Any

import bottleneck as bn
import cv2
import torch
import torch.nn.functional as F
from field import inductor, onnxrt, plain, rand
from harness import Peers, Runner, best_times, bind, error_of, geometric_mean, ptr
from torch import Tensor

# The spec, its arguments, the peers, of which the first gives the right output, and a tolerance.
Case = tuple[str, dict[str, Any], Peers, float]
dice = random.Random()


def about(size: int, step: int = 1) -> int:
    return round(size * dice.uniform(0.8, 1.2) / step) * step


def image(*channels: int) -> Tensor:
    return torch.randint(256, (about(1080, 4), about(1920, 4), *channels), dtype=torch.uint8)


def both(fn: Runner) -> Peers:
    return dict(torch=fn, inductor=inductor(fn))


def opencv(fn: Callable[[Any, Any], Any], x: Tensor) -> Peers:
    """`fn(source, destination)`, with a destination that is used again."""
    source = x.numpy()
    out = fn(source, None)
    return dict(opencv=lambda: fn(source, out))


def by_hand(fn: Callable[..., None], x: Tensor, y: Tensor, side: int) -> Peers:
    return dict(plain_c=lambda: (fn(ptr(x), ptr(y), C.c_int64(side)), y)[1])


def grey() -> Case:
    x = image(3)
    spec = """reduce k { in x: u8[h, w, c=3]; out y: u8[h, w]; const m: i32[c] = {9798, 19235, 3735}; over c;
              y = (sum(m * x) + 16384) >> 15; }"""
    return spec, dict(x=x), opencv(lambda a, b: cv2.cvtColor(a, cv2.COLOR_RGB2GRAY, b), x), 0


def bgr() -> Case:
    x = image(3)
    spec = "reduce k { in x: u8[h, w, c=3]; out y: u8[h, w, c]; y = x[c: 2 - index(c)]; }"
    return spec, dict(x=x), opencv(lambda a, b: cv2.cvtColor(a, cv2.COLOR_RGB2BGR, b), x), 0


def colour_matrix() -> Case:
    x, m = image(3), torch.rand(3, 3) / 3
    spec = """reduce k { in x: u8[h, w, c=3]; in m: f32[o=3, c]; out y: u8[h, w, o]; over c;
              y = (u8)rint(sum(m * x)); }"""
    return spec, dict(x=x, m=m), opencv(lambda a, b: cv2.transform(a, m.numpy(), b), x), 0.02


def to_planes() -> Case:
    x, m = image(3), rand(3)
    spec = "reduce k { in x: u8[h, w, c=3]; in m: f32[c]; out y: f32[c, h, w]; y = x * 0.017 - m; }"
    return spec, dict(x=x, m=m), both(lambda: (x.permute(2, 0, 1) * 0.017 - m[:, None, None]).contiguous()), 1e-5


def halve_rgb() -> Case:
    x = image(3)
    spec = """pool k { in x: u8[h, w, c=3]; out y: u8[oh, ow, c]; window h, w -> oh, ow: size=2, stride=2;
              y = (sum(x) + 2) >> 2; }"""
    return spec, dict(x=x), opencv(lambda a, b: cv2.resize(a, None, b, 0.5, 0.5, cv2.INTER_AREA), x), 0


def resize() -> Case:
    x, size = image(3), (about(1280), about(720))
    spec = """reduce k { in x: u8[h, w, c=3]; out y: u8[oh, ow, c];
              let fy = clamp((index(oh) + 0.5f) * h / oh - 0.5f, 0, h - 1); let i = (i32)fy; let a = fy - i;
              let fx = clamp((index(ow) + 0.5f) * w / ow - 0.5f, 0, w - 1); let j = (i32)fx; let b = fx - j;
              y = (u8)rint((1 - a) * ((1 - b) * x[h: i, w: j] + b * x[h: i, w: j + 1])
                           + a * ((1 - b) * x[h: i + 1, w: j] + b * x[h: i + 1, w: j + 1])); }"""
    return spec, dict(x=x), opencv(lambda a, b: cv2.resize(a, size, b), x), 0.005


def box_large() -> Case:
    x, k = image(), about(150, 2) + 1
    spec = f"""stencil k {{ in x: u8[h, w]; out y: u8[h, w]; window h, w: size={k}; boundary mirror;
               y = (u8)rint(mean(x)); }}"""
    return spec, dict(x=x), opencv(lambda a, b: cv2.blur(a, (k, k), b), x), 0.01


def box_param() -> Case:
    x, k = image().float(), about(20, 2) + 1
    spec = """stencil k { in x: f32[h, w]; out y: f32[h, w]; param n: i64; window h, w: size=n; boundary mirror;
              y = mean(x); }"""
    return spec, dict(x=x, n=k), opencv(lambda a, b: cv2.blur(a, (k, k), b), x), 1e-4


def transpose() -> Case:
    x = rand(about(2000), about(2000))
    peers = dict(opencv(cv2.transpose, x), torch=lambda: x.t().contiguous())
    return "reduce k { in x: f32[h, w]; out y: f32[w, h]; y = x; }", dict(x=x), peers, 0


def rolling(fold: str, peer: Callable[..., Any], n: int, *shape: int) -> Case:
    x, dims = rand(*shape, dtype=torch.float64), ", ".join("tc"[: len(shape)])
    spec = f"""stencil k {{ in x: f64[{dims}]; out y: f64[{dims}]; param n: i64;
               window t: size=n, pad_before=n - 1; boundary skip; y = {fold}; }}"""
    return spec, dict(x=x, n=n), dict(bottleneck=lambda: peer(x.numpy(), n, min_count=1, axis=0)), 1e-6


def rolling_mean() -> Case:
    return rolling("mean(x)", bn.move_mean, about(250), about(1000000))


def rolling_max() -> Case:
    return rolling("max(x)", bn.move_max, about(2000), about(1000000))


def rolling_std() -> Case:
    return rolling("sqrt(var(x))", bn.move_std, about(250), about(5000), about(200))


def rope() -> Case:
    t = about(512)
    x, cs, sn = rand(t, 32, 128), rand(t, 64), rand(t, 64)
    pairs, turn = torch.view_as_complex(x.view(t, 32, -1, 2)), torch.complex(cs, sn)[:, None]
    spec = """reduce k { in x: f32[t, h, d]; in cs: f32[t, p]; in sn: f32[t, p]; out y: f32[t, h, d]; let i = index(d);
              y = x * cs[p: i / 2] + (i % 2 ? x[d: i - 1] : -x[d: i + 1]) * sn[p: i / 2]; }"""
    return spec, dict(x=x, cs=cs, sn=sn), dict(torch=lambda: torch.view_as_real(pairs * turn).flatten(2)), 1e-5


def prolong() -> Case:
    n = about(700)
    c, f = rand(n, n, dtype=torch.float64), torch.zeros(2 * n - 1, 2 * n - 1, dtype=torch.float64)
    spec = """reduce k { in c: f64[ch, cw]; out f: f64[h, w]; let y = index(h); let x = index(w);
              f = 0.25 * (c[ch: y / 2, cw: x / 2] + c[ch: (y + 1) / 2, cw: x / 2]
                          + c[ch: y / 2, cw: (x + 1) / 2] + c[ch: (y + 1) / 2, cw: (x + 1) / 2]); }"""
    return spec, dict(c=c), by_hand(plain.prolong, c, f, n), 1e-12


def boltzmann() -> Case:
    n = about(500)
    f, g = torch.rand(9, n, n) + 1, torch.zeros(9, n, n)
    spec = """const cx: i32[q] = {0, 1, 0, -1, 0, 1, -1, -1, 1}; const cy: i32[q] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
              const wt: f32[q] = {4 / 9.0, 1 / 9.0, 1 / 9.0, 1 / 9.0, 1 / 9.0, 1 / 36.0, 1 / 36.0, 1 / 36.0, 1 / 36.0};
              reduce k { in f: f32[q, h, w]; out g: f32[q, h, w]; over q;
              let p = f[h: (index(h) - cy + h) % h, w: (index(w) - cx + w) % w];
              let rho = sum(p); let ux = sum(p * cx) / rho; let uy = sum(p * cy) / rho;
              let cu = 3 * (cx * ux + cy * uy);
              g = p + 1.2 * (wt * rho * (1 + cu + 0.5 * cu * cu - 1.5 * (ux * ux + uy * uy)) - p); }"""
    return spec, dict(f=f), by_hand(plain.boltzmann, f, g, n), 1e-4


def group_norm() -> Case:
    side = about(64)
    x = rand(2, side * side, 32, 10)
    planes = x.view(2, side, side, 320).permute(0, 3, 1, 2)
    spec = """reduce k { in x: f32[n, s, g, c]; out y: f32[n, s, g, c]; over s, c;
              y = (x - mean(x)) * rsqrt(var(x) + 1e-5); }"""
    return spec, dict(x=x), dict(torch=lambda: F.group_norm(planes, 32).permute(0, 2, 3, 1).view(x.shape)), 1e-4


def global_pool() -> Case:
    x = rand(about(16), 2048, 7, 7)
    y = torch.zeros(len(x), 2048, 1, 1)
    spec = "pool k { in x: f32[n, c, h, w]; out y: f32[n, c, oh, ow]; window h, w -> oh, ow: adaptive; y = mean(x); }"
    peers = dict(torch=lambda: F.adaptive_avg_pool2d(x, 1), ort=onnxrt("GlobalAveragePool", [x], y))
    return spec, dict(x=x, kept_alive=y), peers, 1e-5


def middle_axis() -> Case:
    x = rand(about(16384), 64, 1)
    spec = "reduce k { in x: f32[a, b, c]; out y: f32[a, c]; over b; y = sum(x); }"
    return spec, dict(x=x), both(lambda: x.sum(1)), 1e-5


def distances() -> Case:
    x, c = rand(about(300000), 3), rand(3)
    spec = "reduce k { in x: f32[n, d]; in c: f32[d]; out y: f32[n]; over d; y = sqrt(sum((x - c) * (x - c))); }"
    return spec, dict(x=x, c=c), both(lambda: (x - c).square().sum(1).sqrt()), 1e-5


CASES = [grey, bgr, colour_matrix, to_planes, halve_rgb, resize, box_large, box_param, transpose, rolling_mean]
CASES += [rolling_max, rolling_std, rope, prolong, boltzmann, group_norm, global_pool, middle_axis, distances]


def checked(make: Callable[[], Case], seed: int) -> tuple[Runner, Peers, int]:
    """foldc's call, once its output has been found right; the peers; and the bytes that it moves."""
    dice.seed(f"{seed} {make.__name__}")
    spec, arguments, peers, tolerance = make()
    right = torch.as_tensor(next(iter(peers.values()))()).contiguous().clone()
    output = torch.zeros_like(right)
    call = bind(spec, arguments, output)
    assert error_of(output, right) <= tolerance, f"{make.__name__}: wrong by {error_of(output, right)}"
    return call, peers, output.nbytes + sum(t.nbytes for t in arguments.values() if torch.is_tensor(t))


def chosen(cases: list[Callable[..., Any]], description: str | None) -> tuple[list[Callable[..., Any]], int]:
    """The cases that the command line names, and its seed."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", help="prefixes of: " + " ".join(case.__name__ for case in cases))
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    cases = [case for case in cases if case.__name__.startswith(tuple(args.names) or "")]
    if not cases:
        parser.error("no case has such a name")
    return cases, args.seed


def race(every_case: list[Callable[[], Case]], description: str | None) -> None:
    cases, seed = chosen(every_case, description)
    ratios = []
    for case in cases:
        call, peers, _ = checked(case, seed)
        times = best_times(dict(peers, foldc=call))
        leader = min(peers, key=times.__getitem__)
        ratios.append(times[leader] / times["foldc"])
        print(f"{case.__name__:16} {leader:10} {times[leader] * 1e6:6.0f} us; foldc {ratios[-1]:.2f}x", flush=True)
    print(f"foldc is {geometric_mean(ratios):.2f}x the fastest peer (geometric mean), {min(ratios):.2f}x at worst")


if __name__ == "__main__":
    race(CASES, __doc__)
