"""More everyday kernels, each timed against a copy that reads and writes as many bytes in all.

Each is named for the library function that it stands for, which gives the right output.
"""

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from everyday import Case, about, checked, chosen, image, opencv
from field import rand
from harness import Runner, best_times, geometric_mean
from torch import Tensor


def by_torch(spec: str, peer: Runner, tolerance: float = 1e-5, **arguments: Tensor | int) -> Case:
    return spec, arguments, dict(torch=peer), tolerance


def interpolate() -> Case:
    x = rand(1, 64, about(128), about(128))
    spec = "reduce k { in x: f32[n, h, w]; out y: f32[n, oh, ow]; y = x[h: index(oh) / 2, w: index(ow) / 2]; }"
    return by_torch(spec, lambda: F.interpolate(x, scale_factor=2)[0], x=x[0])


def pixel_shuffle() -> Case:
    x = rand(64, about(128), about(128))
    spec = """reduce k { in x: f32[g, h, w]; out y: f32[c, oh, ow]; let i = index(oh); let j = index(ow);
              y = x[g: 4 * index(c) + 2 * (i % 2) + j % 2, h: i / 2, w: j / 2]; }"""
    return by_torch(spec, lambda: F.pixel_shuffle(x, 2), x=x)


def roll() -> Case:
    x, shift = rand(about(1000), about(1000)), about(300)
    spec = "reduce k { in x: f32[r, c]; out y: f32[r, c]; param s: i64; y = x[c: (index(c) + s) % c]; }"
    return by_torch(spec, lambda: x.roll(-shift, 1), x=x, s=shift)


def cat() -> Case:
    x, z = rand(1000, about(300)), rand(1000, about(700))
    spec = """reduce k { in x: f32[r, a]; in z: f32[r, b]; out y: f32[r, c]; let i = index(c);
              y = i < a ? x[a: i] : z[b: i - a]; }"""
    return by_torch(spec, lambda: torch.cat([x, z], 1), x=x, z=z)


def reflection_pad() -> Case:
    x = rand(16, about(256), about(256))
    spec = (
        "reduce k { in x: f32[n, h, w]; out y: f32[n, oh, ow]; y = x[h: abs(index(oh) - 3), w: abs(index(ow) - 3)]; }"
    )
    return by_torch(spec, lambda: F.pad(x, (3, 0, 3, 0), "reflect"), x=x)


def channels_last() -> Case:
    x = rand(8, 64, about(3136))
    spec = "reduce k { in x: f32[n, c, s]; out y: f32[n, s, c]; y = x; }"
    return by_torch(spec, lambda: x.transpose(1, 2).contiguous(), x=x)


def take_along_dim() -> Case:
    x = rand(about(1000), about(1000))
    at = torch.randint(x.shape[1], x.shape)
    spec = "reduce k { in x: f32[r, c]; in at: i64[r, j]; out y: f32[r, j]; y = x[c: at]; }"
    return by_torch(spec, lambda: x.take_along_dim(at, 1), x=x, at=at)


def sparse_product() -> Case:
    a, x = rand(about(20000), 64), rand(20000)
    col = torch.randint(len(x), a.shape, dtype=torch.int32)
    spec = """reduce k { in a: f32[r, j]; in col: i32[r, j]; in x: f32[n]; out y: f32[r]; over j;
              y = sum(a * x[n: col]); }"""
    return by_torch(spec, lambda: (a * x[col]).sum(1), a=a, col=col, x=x)


def dequantise_int4() -> Case:
    q = torch.randint(256, (about(512), 2048), dtype=torch.uint8)
    s = rand(len(q), 128)
    spec = """reduce k { in q: u8[r, b]; in s: f32[r, g]; out y: f32[r, c]; let i = index(c);
              y = ((q[b: i / 2] >> 4 * (i % 2) & 15) - 8) * s[g: i / 32]; }"""
    return by_torch(
        spec, lambda: (torch.stack([q & 15, q >> 4], 2).flatten(1) - 8.0) * s.repeat_interleave(32, 1), q=q, s=s
    )


def rotate_half() -> Case:
    t = about(256)
    x, cs, sn = rand(t, 32, 128), rand(t, 64), rand(t, 64)
    cos, sin = (table.repeat(1, 2)[:, None] for table in (cs, sn))
    spec = """reduce k { in x: f32[t, h, d]; in cs: f32[t, p]; in sn: f32[t, p]; out y: f32[t, h, d]; let i = index(d);
              y = x * cs[p: i % p] + (i < p ? -x[d: i + p] : x[d: i - p]) * sn[p: i % p]; }"""
    return by_torch(spec, lambda: x * cos + torch.cat([-x[..., 64:], x[..., :64]], 2) * sin, x=x, cs=cs, sn=sn)


def cross() -> Case:
    a, b = rand(2, about(300000), 3)
    spec = """reduce k { in a: f32[n, d=3]; in b: f32[n, d]; out y: f32[n, d];
              let i = (index(d) + 1) % 3; let j = (index(d) + 2) % 3; y = a[d: i] * b[d: j] - a[d: j] * b[d: i]; }"""
    return by_torch(spec, lambda: torch.linalg.cross(a, b), a=a, b=b)


def normalize() -> Case:
    x = rand(about(300000), 3)
    spec = "reduce k { in x: f32[n, d]; out y: f32[n, d]; over d; y = x * rsqrt(sum(x * x)); }"
    return by_torch(spec, lambda: F.normalize(x), x=x)


def adaptive_pool() -> Case:
    x = rand(about(8), 512, 13, 13)
    spec = "pool k { in x: f32[n, c, h, w]; out y: f32[n, c, oh, ow]; window h, w -> oh, ow: adaptive; y = mean(x); }"
    return by_torch(spec, lambda: F.adaptive_avg_pool2d(x, 6), x=x)


def standardise_image() -> Case:
    x, m, s = image(3), rand(3), rand(3)
    spec = "reduce k { in x: u8[h, w, c]; in m: f32[c]; in s: f32[c]; out y: f32[h, w, c]; y = (x - m) * s; }"
    return by_torch(spec, lambda: (x - m) * s, x=x, m=m, s=s)


def to_pixels() -> Case:
    x = image(3).permute(2, 0, 1).contiguous() / 255
    spec = "reduce k { in x: f32[c=3, h, w]; out y: u8[h, w, c]; y = (u8)rint(x * 255); }"
    return by_torch(spec, lambda: (x * 255).round().byte().permute(1, 2, 0).contiguous(), 0, x=x)


def flip() -> Case:
    x = image(3)
    spec = "reduce k { in x: u8[h, w, c=3]; out y: u8[h, w, c]; y = x[w: w - 1 - index(w)]; }"
    return spec, dict(x=x), opencv(lambda a, b: cv2.flip(a, 1, b), x), 0


def rotate() -> Case:
    x = image()
    spec = "reduce k { in x: u8[h, w]; out y: u8[w, h]; y = x[h: h - 1 - index(h)]; }"
    return spec, dict(x=x), opencv(lambda a, b: cv2.rotate(a, cv2.ROTATE_90_CLOCKWISE, b), x), 0


def lut() -> Case:
    x, table = image(), torch.randperm(256).byte()
    spec = "reduce k { in x: u8[h, w]; in t: u8[v=256]; out y: u8[h, w]; y = t[v: x]; }"
    return spec, dict(x=x, t=table), opencv(lambda a, b: cv2.LUT(a, table.numpy(), b), x), 0


def nv12() -> Case:
    h, w = about(1080, 2), about(1920, 2)
    x = torch.randint(16, 236, (h * 3 // 2, w), dtype=torch.uint8)
    spec = """reduce k { in l: u8[h, w]; in uv: u8[hh, hw, p=2]; out y: u8[h, w, c=3];
              const by_u: f32[c] = {0, -0.391, 2.018}; const by_v: f32[c] = {1.596, -0.813, 0};
              let i = index(h) / 2; let j = index(w) / 2;
              let u = uv[hh: i, hw: j, p: 0] - 128; let v = uv[hh: i, hw: j, p: 1] - 128;
              y = (u8)rint(1.164 * (l - 16) + by_u * u + by_v * v); }"""
    arguments = dict(l=x[:h], uv=x[h:].view(h // 2, w // 2, 2))
    return spec, arguments, opencv(lambda a, b: cv2.cvtColor(a, cv2.COLOR_YUV2RGB_NV12, b), x), 0.005


def dilate_rgb() -> Case:
    x, n = image(3), about(50, 2) + 1
    spec = """stencil k { in x: u8[h, w, c=3]; out y: u8[h, w, c]; param n: i64; window h, w: size=n; boundary clamp;
              y = max(x); }"""
    return spec, dict(x=x, n=n), opencv(lambda a, b: cv2.dilate(a, np.ones((n, n), np.uint8), b), x), 0


def local_variance() -> Case:
    x, n = image().float(), about(15, 2) + 1
    spec = """stencil k { in x: f32[h, w]; out y: f32[h, w]; param n: i64; window h, w: size=n; boundary mirror;
              y = var(x); }"""
    return (
        spec,
        dict(x=x, n=n),
        opencv(lambda a, b: cv2.sqrBoxFilter(a, cv2.CV_32F, (n, n)) - cv2.blur(a, (n, n)) ** 2, x),
        1e-4,
    )


def rolling_argmax() -> Case:
    x, n = rand(about(1000000)), about(100)
    spec = "pool k { in x: f32[t]; out y: i64[o]; param n: i64; window t -> o: size=n; y = argmax(x); }"
    return by_torch(spec, lambda: F.max_pool1d_with_indices(x[None], n, 1)[1][0], 0, x=x, n=n)


CASES = [interpolate, pixel_shuffle, roll, cat, reflection_pad, channels_last, take_along_dim, sparse_product]
CASES += [dequantise_int4, rotate_half, cross, normalize, adaptive_pool, standardise_image, to_pixels, flip, rotate]
CASES += [lut, nv12, dilate_rgb, local_variance, rolling_argmax]


def copy_of(size: int) -> Runner:
    source, target = torch.ones(2, size // 8)
    return lambda: target.copy_(source)


def main() -> None:
    cases, seed = chosen(CASES, __doc__)
    shares = []
    for case in cases:
        call, peers, size = checked(case, seed)
        times = best_times(dict(peers, foldc=call, copy=copy_of(size)))
        shares.append(times["copy"] / times["foldc"])
        peer = next(iter(peers))
        line = f"{case.__name__:18} {times['foldc'] * 1e6:6.0f} us; {shares[-1]:4.0%} of a copy"
        print(f"{line}; {times[peer] / times['foldc']:.2f}x {peer}", flush=True)
    print(f"foldc is at {geometric_mean(shares):.0%} of a copy (geometric mean)")


if __name__ == "__main__":
    main()
