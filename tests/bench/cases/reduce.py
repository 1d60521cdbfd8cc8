"""Reductions: real kernels, and the corners where libraries of this kind have gone wrong."""

import numpy as np
import scipy.special as special
import torch
import torch.nn.functional as F
from cases.common import (
    BRAIN,
    HALF,
    ROWS,
    Case,
    Cases,
    Refusal,
    Rng,
    bf16,
    elementwise,
    f32,
    image,
    inf,
    nan,
    per_element,
    per_row,
    rand,
    t,
    wide,
)

SOFTMAX = "let e = exp(x - max(x)); y = e * (1 / sum(e));"


def reduce_softmax(rng: Rng) -> Cases:
    for shape in ROWS:
        x = 5 * rand(rng, *shape)
        yield Case(per_element(SOFTMAX), dict(x=x), dict(y=special.softmax(wide(x), 1)))
    for over, axis in ("a", 0), ("b", 1), ("a, c", (0, 2)), ("a, b, c", None):
        x = rand(rng, 6, 19, 45)
        yield Case(
            f"reduce k {{ in x: f32[a, b, c]; out y: f32[a, b, c]; over {over}; {SOFTMAX} }}",
            dict(x=x),
            dict(y=special.softmax(wide(x), axis)),
        )


def reduce_softmax_corners(rng: Rng) -> Cases:
    x = np.full((3, 8192), -inf, np.float32)
    x[0, -2:], x[1, 0] = 0, 3
    yield Case(per_element(SOFTMAX), dict(x=x), dict(y=special.softmax(wide(x), 1)))
    x = np.stack([np.full(100, 3.3, np.float32), np.arange(100, dtype=np.float32) / 7])
    yield Case(
        per_element("param s: f32; let z = x * s; let e = exp(z - max(z)); y = e / sum(e);"),
        dict(x=x, s=1e10),
        dict(y=special.softmax(wide(x) * 1e10, 1)),
    )
    x = rand(rng, 3, 37, 37)
    yield Case(
        """reduce k { in x: f32[h, q, t]; out y: f32[h, q, t]; param scale: f32 = 0.125; over t;
                  let z = index(t) <= index(q) ? x * scale : -INFINITY; y = exp(z - logsumexp(z)); }""",
        dict(x=x),
        dict(y=special.softmax(np.where(np.tri(37), wide(x) / 8, -inf), 2)),
    )


def reduce_norms(rng: Rng) -> Cases:
    for r, c in ROWS[1:]:
        x, g, b = rand(rng, r, c) + 10, rand(rng, c), rand(rng, c)
        yield Case(
            """reduce k { in x: f32[r, c]; in gamma: f32[c]; in beta: f32[c];
                      out y: f32[r, c]; out mean: f32[r]; out rstd: f32[r]; param eps: f32 = 1e-5; over c;
                      mean = mean(x); rstd = rsqrt(var(x) + eps); y = (x - mean) * rstd * gamma + beta; }""",
            dict(x=x, gamma=g, beta=b),
            dict(
                y=F.layer_norm(t(x), (c,), t(g), t(b)).numpy(),
                mean=wide(x).mean(1),
                rstd=(wide(x).var(1) + 1e-5) ** -0.5,
            ),
            (),
            3e-4,
        )
    fused = """type T = f32;
        reduce k { in x: T[r, c]; in skip: T[r, c]; in g: T[c]; out y: T[r, c]; out h: T[r, c]; over c;
                   h = x + skip; y = h * rsqrt(mean(h * h) + 1e-6) * g; }"""
    for kind, cast, tolerance in ("bf16", bf16, BRAIN), ("f16", np.float16, HALF), ("f64", wide, 1e-13):
        x, s, g = cast(rand(rng, 7, 2051)), cast(rand(rng, 7, 2051)), cast(rand(rng, 2051))
        yield Case(
            fused,
            dict(x=x, skip=s, g=g),
            dict(y=F.rms_norm(t(x) + t(s), (2051,), t(g), 1e-6).numpy(), h=wide(x) + s),
            ("-D", f"T={kind}"),
            tolerance,
        )
    x, g = rand(rng, 2, 4, 3, 50), rand(rng, 4, 3)
    yield Case(
        """reduce k { in x: f32[n, g, c, s]; in w: f32[g, c]; out y: f32[n, g, c, s]; over c, s;
                  y = (x - mean(x)) * rsqrt(var(x) + 1e-5) * w; }""",
        dict(x=x, w=g),
        dict(y=F.group_norm(t(x).view(2, 12, 50), 4, t(g).view(12)).numpy().reshape(x.shape)),
    )


def reduce_cross_entropy(rng: Rng) -> Cases:
    x, label = 4 * rand(rng, 9, 5003), rng.integers(0, 5003, 9)
    label[4] = -100
    yield Case(
        """reduce k { in x: f32[r, c]; in label: i64[r]; out loss: f32[r]; over c;
                  loss = label == -100 ? 0 : logsumexp(x) - x[c: label]; }""",
        dict(x=x, label=label),
        dict(loss=F.cross_entropy(t(x), torch.from_numpy(label), reduction="none").numpy()),
    )
    yield Case(
        per_element("y = x - x[c: 2] + x[c: index(c) + 1];"),
        dict(x=x),
        dict(y=wide(x) - x[:, 2:3] + np.pad(x[:, 1:], ((0, 0), (0, 1)))),
    )


def reduce_quantise(rng: Rng) -> Cases:
    x = rand(rng, 6, 515)
    scale = np.abs(x).max(1) / np.float32(127)
    yield Case(
        """reduce k { in x: f32[r, c]; out q: i8[r, c]; out scale: f32[r]; over c;
                  scale = max(abs(x)) / 127; q = (i8)rint(x / scale); }""",
        dict(x=x),
        dict(q=np.rint(x / scale[:, None]).astype(np.int8), scale=scale),
    )


def reduce_every_fold(rng: Rng) -> Cases:
    spec = """reduce k {{ in x: f32[a, b, c]; out s: f32[{0}]; out p: f32[{0}]; out lo: f32[{0}]; out hi: f32[{0}];
        out first: i64[{0}]; out last: i64[{0}]; out m: f32[{0}]; out v: f32[{0}]; out l: f32[{0}];
        out some: bool[{0}]; out each: bool[{0}]; out n: i32[{0}]; over {1};
        s = sum(x); p = prod(1 + x / 64); lo = min(x); hi = max(x); first = argmin(x); last = argmax(x);
        m = mean(x); v = var(x); l = logsumexp(x); some = any(x > 3); each = all(x > -1); n = count(); }}"""
    for kept, over, axes in (
        ("a, b", "c", (2,)),
        ("a, c", "b", (1,)),
        ("b, c", "a", (0,)),
        ("b", "a, c", (0, 2)),
        ("", "a, b, c", (0, 1, 2)),
    ):
        x = rand(rng, 11, 21, 43) + 1
        z = wide(np.moveaxis(x, axes, range(-len(axes), 0)))
        z = z.reshape((*z.shape[: -len(axes)], -1))
        yield Case(
            spec.format(kept, over),
            dict(x=x),
            dict(
                s=z.sum(-1),
                p=(1 + z / 64).prod(-1).astype(np.float32),
                lo=z.min(-1),
                hi=z.max(-1),
                first=z.argmin(-1),
                last=z.argmax(-1),
                m=z.mean(-1),
                v=z.var(-1),
                l=special.logsumexp(z, -1),
                some=(z > 3).any(-1),
                each=(z > -1).all(-1),
                n=np.full(z.shape[:-1], z.shape[-1]),
            ),
        )


def reduce_special_values(rng: Rng) -> Cases:
    for c in 2, 77, 40000:
        x = np.zeros((6, c), np.float32)
        x[1], x[2, -1], x[3, 0], x[3, -1], x[4] = -inf, nan, inf, nan, inf
        x[5, c // 2 :] = 5
        yield Case(
            """reduce k { in x: f32[r, c]; out hi: f32[r]; out lo: f32[r]; out at: i64[r]; out l: f32[r];
                      over c; hi = max(x); lo = min(x); at = argmax(x); l = logsumexp(x); }""",
            dict(x=x),
            dict(
                hi=x.max(1),
                lo=x.min(1),
                at=x.argmax(1),
                l=np.array([np.log(c), -inf, nan, nan, inf, special.logsumexp(wide(x[5]))]),
            ),
        )


def reduce_accuracy(rng: Rng) -> Cases:
    x = np.full((1 << 22, 2), 0.1, np.float32)
    yield Case("reduce k { in x: f32[r, c]; out y: f32[c]; over r; y = sum(x); }", dict(x=x), dict(y=wide(x).sum(0)))
    yield Case(per_row("y = sum(x);"), dict(x=x.reshape(1, -1)), dict(y=wide(x).sum().reshape(1)))
    yield Case(
        per_row("y = mean(x);", "f16", "f16"), dict(x=np.ones((2, 70000), np.float16)), dict(y=np.ones(2)), (), 0
    )
    x = np.stack([np.full(256, 1234), 40000 + np.arange(256) % 4]).astype(np.float32)
    yield Case(per_row("y = var(x);"), dict(x=x), dict(y=np.array([0, 1.25])), (), 1e-3)


def reduce_empty(rng: Rng) -> Cases:
    yield Case(
        """reduce k { in x: f32[r, c]; out s: f32[r]; out hi: f32[r]; out at: i64[r]; out m: f32[r]; over c;
                  s = sum(x); hi = max(x); at = argmax(x); m = mean(x); }""",
        dict(x=rand(rng, 2, 0)),
        dict(s=f32(0, 0), hi=f32(-inf, -inf), at=np.array([-1, -1]), m=f32(nan, nan)),
    )
    yield Case(per_element(SOFTMAX), dict(x=rand(rng, 0, 5)), dict(y=rand(rng, 0, 5)))
    yield Case(per_row("y = max(x);", "i8", "i8"), dict(x=np.zeros((1, 0), np.int8)), dict(y=np.array([-128])))


def reduce_integers(rng: Rng) -> Cases:
    x = image(rng, 3, 70001)
    yield Case(per_row("y = sum(x * x);", "u8", "i64"), dict(x=x), dict(y=(x.astype(np.int64) ** 2).sum(1)))
    x = rng.integers(-(2**62), 2**62, (4, 99))
    yield Case(per_row("y = max(x);", "i64", "i64"), dict(x=x), dict(y=x.max(1)))
    low = -(2**31)
    yield Case(
        """reduce k { in a: i32[n]; in b: i32[n]; out q: i32[n]; out r: i32[n]; out s: i32[n];
                  q = a / b; r = a % b; s = a << b; }""",
        dict(a=np.array([7, -7, low, 5, 1], np.int32), b=np.array([2, 2, -1, 0, 33], np.int32)),
        dict(q=np.array([3, -3, low, 0, 0]), r=np.array([1, -1, 0, 0, 1]), s=np.array([28, -28, 0, 5, 2])),
    )
    x = np.tile(f32(1.9, -1.9, 300, -1e20, inf, nan), 9)
    yield Case(elementwise("y = (u8)x;", y="u8"), dict(x=x), dict(y=np.tile([1, 0, 255, 0, 255, 0], 9)))
    yield Case(elementwise("y = (i32)x;", y="i32"), dict(x=x), dict(y=np.tile([1, -1, 300, low, -low - 1, 0], 9)))


def reduce_math(rng: Rng) -> Cases:
    x = np.concatenate([3 * rand(rng, 500), f32(0, -0.0, 1e-40, 88.5, -100, 1e6, inf, -inf, nan)])
    for name in ["exp", "exp2", "expm1", "log", "log2", "log1p", "sqrt", "sin", "cos", "tanh", "erf", "floor", "rint"]:
        want = (special.erf if name == "erf" else getattr(np, name))(wide(x)).astype(np.float32)
        ulps = 0 if name in ("sqrt", "floor", "rint") else 4.5
        slack = np.where(np.isfinite(want), ulps * wide(np.spacing(np.abs(want))), 0)
        yield Case(
            f"""reduce k {{ in x: f32[n]; in want: f32[n]; in slack: f64[n]; out ok: bool[n]; let y = {name}(x);
                       ok = y == want || (isnan(y) && isnan(want)) || fabs((f64)y - want) <= slack; }}""",
            dict(x=x, want=want, slack=slack),
            dict(ok=np.ones(len(x), bool)),
        )
    x = np.concatenate([x, f32(65519, 65520, 3e-8, 1.00390625, 1.01171875)])
    yield Case(elementwise("y = x;", y="f16"), dict(x=x), dict(y=x.astype(np.float16)), (), 0)
    yield Case(elementwise("y = x;", y="bf16"), dict(x=x), dict(y=bf16(x)), (), 0)


def reduce_files_as_people_save_them(rng: Rng) -> Cases:
    x, spec = rand(rng, 4, 9), per_row("y = sum(x);")
    want = dict(y=wide(x).sum(1))
    for form in np.asfortranarray(x), x.astype(">f4"), wide(x):
        yield Case(spec, dict(x=form), want)
    yield Case("\ufeff// größe 合计\r\n" + spec.replace("; ", ";\r\n\t/* … */ "), dict(x=x), want)
    yield Case(
        """reduce k { in class: f32[threadIdx, size]; out y1: f32[threadIdx]; over size;
                  let window = class; y1 = sum(window); }""",
        {"class": x},
        dict(y1=want["y"]),
    )


def reduce_refusals(rng: Rng) -> Cases:
    yield Refusal(per_row("y = summ(x);"), "summ")
    yield Refusal(per_row("y = x;"), r"\bc\b")
    yield Refusal(per_row(""), r"\by\b")
    yield Refusal(per_element("y = max(x, 0);"), "maximum")
    yield Refusal(per_row("y = sum(x)"), "[;}]")
    yield Refusal(per_row("y = sum(x);"), r"\bx\b", dict(x=rand(rng, 3)))
    yield Refusal(per_row("y = sum(x);", "u8", "i64"), r"\bx\b", dict(x=np.array([[1, 300]])))
    yield Refusal(per_row("in g: f32[c]; y = sum(x * g);"), r"\bc\b", dict(x=rand(rng, 3, 4), g=rand(rng, 5)))
