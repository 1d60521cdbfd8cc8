"""The GPU field: kernels that people run, at the sizes they run them, each with its PyTorch form."""

# ruff: noqa: ANN001, ANN002, ANN003, ANN201
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import torch
import torch.nn.functional as F


@dataclass
class Case:
    kernel: str
    type: str
    sizes: dict  # every free dim
    spec: str
    peer: Callable  # the inputs, in order, to the outputs
    given: dict = field(default_factory=dict)  # name -> function of (sizes, device), where random will not do
    streams: bool = True  # whether memory should bound it, so that it is held to a share of a copy

    @property
    def name(self):
        return f"{self.kernel} {self.type} {'x'.join(map(str, self.sizes.values()))}"

    @property
    def source(self):
        return f"type T = {self.type}; {self.spec}"


def norm(x, dim=-1):
    x = x.float()
    return (x - x.mean(dim, keepdim=True)) * torch.rsqrt(x.var(dim, correction=0, keepdim=True) + 1e-5)


def add_rmsnorm(x, res, g):
    h = x.float() + res.float()
    return (F.rms_norm(h, g.shape, g.float(), 1e-6)).to(x.dtype), h.to(x.dtype)


def quantise(x):
    scale = x.abs().amax(1).float() / 127
    return torch.round(x.float() / scale[:, None]).to(torch.int8), scale


def layernorm_dx(x, dy, g):
    r = torch.rsqrt(x.float().var(1, correction=0, keepdim=True) + 1e-5)
    n, d = (x.float() - x.float().mean(1, keepdim=True)) * r, dy.float() * g.float()
    return ((d - d.mean(1, keepdim=True) - n * (d * n).mean(1, keepdim=True)) * r).to(x.dtype)


def norm_gradients(x, dy, g, centred):
    x, dy = x.float(), dy.float()
    if centred:
        x = x - x.mean(1, keepdim=True)
    r = torch.rsqrt((x * x).mean(1, keepdim=True) + 1e-5)
    n, d = x * r, dy * g.float()
    dx = (d - centred * d.mean(1, keepdim=True) - n * (d * n).mean(1, keepdim=True)) * r
    return dx.to(g.dtype), (dy * n).sum(0), *([dy.sum(0)] if centred else [])


def fp8_groups(x, w, size):
    n = F.rms_norm(x.float(), w.shape, w.float(), 1e-6).unflatten(1, (-1, size))
    scale = n.abs().amax(2) / 448
    return (n / scale[..., None]).clamp(-448, 448).flatten(1).to(torch.float8_e4m3fn), scale


def jacobi(x):
    y = ring(taps(x, 1), 1, 2) / 4
    return y, (y - x).abs().amax()


def labels(sizes, device):
    return torch.randint(sizes["c"], (sizes["r"],), device=device)


ROWS = {
    "softmax": (
        "out y: T[r, c]; over c; let e = exp(x - max(x)); y = e * (1 / sum(e));",
        lambda x: torch.softmax(x, 1),
    ),
    "softmax-div": ("out y: T[r, c]; over c; let e = exp(x - max(x)); y = e / sum(e);", lambda x: torch.softmax(x, 1)),
    "logsoftmax": ("out y: T[r, c]; over c; y = x - logsumexp(x);", lambda x: torch.log_softmax(x, 1)),
    "layernorm": (
        "in g: T[c]; in b: T[c]; out y: T[r, c]; over c; y = (x - mean(x)) * rsqrt(var(x) + 1e-5) * g + b;",
        lambda x, g, b: F.layer_norm(x, g.shape, g, b),
    ),
    "rmsnorm": (
        "in g: T[c]; out y: T[r, c]; over c; y = x * rsqrt(mean(x * x) + 1e-6) * g;",
        lambda x, g: F.rms_norm(x, g.shape, g, 1e-6),
    ),
    "add-rmsnorm": (
        "in res: T[r, c]; in g: T[c]; out y: T[r, c]; out h: T[r, c]; over c; h = x + res; "
        "y = h * rsqrt(mean(h * h) + 1e-6) * g;",
        add_rmsnorm,
    ),
    "quantise": ("out q: i8[r, c]; out s: f32[r]; over c; s = max(abs(x)) / 127; q = (i8)rint(x / s);", quantise),
    "cross-entropy": (
        "in t: i64[r]; out y: f32[r]; over c; y = logsumexp(x) - x[c: t];",
        lambda x, t: F.cross_entropy(x.float(), t, reduction="none"),
    ),
    "softmax-dx": (
        "in dy: T[r, c]; out dx: T[r, c]; over c; dx = x * (dy - sum(dy * x));",
        lambda y, dy: torch.ops.aten._softmax_backward_data(dy, y, 1, y.dtype),
    ),
    "layernorm-dx": (
        "in dy: T[r, c]; in g: T[c]; out dx: T[r, c]; over c; let s = rsqrt(var(x) + 1e-5); "
        "let n = (x - mean(x)) * s; let d = dy * g; dx = (d - mean(d) - n * mean(d * n)) * s;",
        layernorm_dx,
    ),
    "rmsnorm-grad": (
        "in dy: T[r, c]; in g: T[c]; out dx: T[r, c]; out dg: f32[c]; over c; let s = rsqrt(mean(x * x) + 1e-5); "
        "let n = x * s; dx = (dy * g - n * mean(dy * g * n)) * s; dg = sum(dy * n over r);",
        lambda x, dy, g: norm_gradients(x, dy, g, False),
    ),
    "layernorm-grad": (
        "in dy: T[r, c]; in g: T[c]; out dx: T[r, c]; out dg: f32[c]; out db: f32[c]; over c; "
        "let s = rsqrt(var(x) + 1e-5); let n = (x - mean(x)) * s; let d = dy * g; "
        "dx = (d - mean(d) - n * mean(d * n)) * s; dg = sum(dy * n over r); db = sum(dy over r);",
        lambda x, dy, g: norm_gradients(x, dy, g, True),
    ),
    "nanmean": ("out y: f32[r]; over c; y = mean(x if !isnan(x));", lambda x: x.float().nanmean(1)),
    "sum": ("out y: T[r]; over c; y = sum(x);", lambda x: x.sum(1)),
    "argmax": ("out y: i64[r]; over c; y = argmax(x);", lambda x: x.argmax(1)),
    "column-sum": ("out y: T[c]; over r; y = sum(x);", lambda x: x.sum(0)),
    "column-softmax": (
        "out y: T[r, c]; over r; let e = exp(x - max(x)); y = e * (1 / sum(e));",
        lambda x: torch.softmax(x, 0),
    ),
    "cumsum": ("out y: T[r, c]; y = sum(x upto c);", lambda x: x.cumsum(1, dtype=torch.float32).to(x.dtype)),
    "column-cumsum": ("out y: T[r, c]; y = sum(x upto r);", lambda x: x.cumsum(0)),
    "softmax-cumsum": (
        "out y: T[r, c]; over c; let e = exp(x - max(x)); y = sum(e * (1 / sum(e)) upto c);",
        lambda x: torch.softmax(x, 1).cumsum(1),
    ),
    "logcumsumexp": ("out y: T[r, c]; y = logsumexp(x upto c);", lambda x: x.logcumsumexp(1)),
    "swiglu": ("in u: T[r, c]; out y: T[r, c]; y = x / (1 + exp(-x)) * u;", lambda x, u: F.silu(x) * u),
    "bias-gelu": (
        "in b: T[c]; out y: T[r, c]; let v = x + b; y = 0.5 * v * (1 + erf(v * 0.70710678));",
        lambda x, b: F.gelu(x + b),
    ),
    "transpose": ("out y: T[c, r]; y = x;", lambda x: x.t().contiguous()),
}


def rows(kernel, kind, c, r=None):
    """Without r, the input is 256 MiB."""
    body, peer = ROWS[kernel]
    r = r or (1 << 28) // {"bf16": 2, "f32": 4, "f64": 8}[kind] // c
    return Case(kernel, kind, dict(r=r, c=c), f"reduce k {{ in x: T[r, c]; {body} }}", peer, dict(t=labels))


def nchw(x):
    return x.permute(0, 3, 1, 2)


def nhwc(x):
    return x.permute(0, 2, 3, 1)


def channels(kernel, kind, body, peer, **sizes):
    return Case(kernel, kind, sizes, f"reduce k {{ in x: T[{', '.join(sizes)}]; {body} }}", peer)


def pool(kernel, kind, window, body, peer, **sizes):
    dims = ", ".join(sizes)
    out = ", ".join("o" + d if d in "dhw" else d for d in sizes)
    return Case(kernel, kind, sizes, f"pool k {{ in x: T[{dims}]; {body.format(out=out, window=window)} }}", peer)


def stencil(kernel, kind, body, peer, **sizes):
    dims = ", ".join(sizes)
    return Case(kernel, kind, sizes, f"stencil k {{ in x: T[{dims}]; {body.replace('@', dims)} }}", peer)


def taps(x, r):
    """x at constant offsets, with its edges repeated."""
    p = F.pad(x[None, None], (r,) * 2 * x.dim(), mode="replicate")[0, 0]
    return lambda *at: p[tuple(slice(r + o, r + o + n) for o, n in zip(at, x.shape, strict=True))]


def ring(t, r, rank):
    return sum(t(*(s * r * (a == d) for a in range(rank))) for d in range(rank) for s in (-1, 1))


def ring_text(r, rank):
    return " + ".join(
        f"x[{', '.join(str(s * r * (a == d)) for a in range(rank))}]" for d in range(rank) for s in (-1, 1)
    )


def heat(x):
    return x + 0.1 * (ring(taps(x, 1), 1, x.dim()) - 2 * x.dim() * x)


def heat_text(rank):
    return f"out y: T[@]; over @; boundary clamp; y = x + 0.1 * ({ring_text(1, rank)} - {2 * rank} * x);"


WAVE = [1.6, -0.2, 0.025396825, -0.0017857143]


def wave(x, old, v):
    t = taps(x, 4)
    return 2 * x - old + v * (-8.5416667 * x + sum(k * ring(t, r, 3) for r, k in enumerate(WAVE, 1)))


def separable(x, weights):
    r = len(weights) // 2
    p = F.pad(x[None, None], (r,) * 4, mode="replicate")[0, 0]
    a = sum(k * p[:, i : i + x.shape[1]] for i, k in enumerate(weights))
    return sum(k * a[i : i + x.shape[0]] for i, k in enumerate(weights))


def separable_text(weights, kind="f32", last="sum(down * across * x)"):
    table = "{" + ", ".join(map(str, weights)) + "}"
    return (
        f"out y: T[@]; const down: {kind}[i] = {table}; const across: {kind}[j] = {table}; "
        f"window h: taps=i; window w: taps=j; boundary clamp; y = {last};"
    )


def blur_rgb(x):
    return torch.stack(
        [((separable(x[..., c].float(), [1, 4, 6, 4, 1]) + 128) / 256).floor() for c in range(3)], -1
    ).to(torch.uint8)


def sobel(x):
    t = taps(x.float(), 1)
    return (
        (t(-1, 1) - t(-1, -1) + 2 * (t(0, 1) - t(0, -1)) + t(1, 1) - t(1, -1)).short(),
        (t(1, -1) - t(-1, -1) + 2 * (t(1, 0) - t(-1, 0)) + t(1, 1) - t(-1, 1)).short(),
    )


def depthwise(k):
    body = (
        f"in k: T[i={k}, j={k}, c]; out y: T[{{out}}]; window h -> oh: taps=i, pad={k // 2}; "
        f"window w -> ow: taps=j, pad={k // 2}; y = sum(k * x);"
    )
    return body, lambda x, w: nhwc(F.conv2d(nchw(x), w.permute(2, 0, 1)[:, None], padding=k // 2, groups=x.shape[-1]))


def with_indices(x):
    return tuple(map(nhwc, F.max_pool2d(nchw(x), 3, 2, 1, return_indices=True)))


def bandwidth():
    for kind in "bf16", "f32":
        for c in 32, 128, 197, 768, 1024, 4096, 4099, 8192, 16384, 32768, 50257, 131072, 262144, 1 << 20:
            yield rows("softmax", kind, c)
        for c in 128, 768, 4096, 8192, 16384, 65536:
            yield from (rows(kernel, kind, c) for kernel in ("layernorm", "rmsnorm"))
        yield from (rows("sum", kind, c) for c in (12, 256, 4099, 65536))
        yield rows("sum", kind, 1 << 26, 1)
        yield from (rows("column-sum", kind, c) for c in (3, 64, 1000, 8192))
        yield from (rows("cross-entropy", kind, c) for c in (1000, 32000, 50257, 128256))
    for c in 1024, 4096, 7168:
        yield from (rows(kernel, "bf16", c) for kernel in ("add-rmsnorm", "quantise", "softmax-dx", "layernorm-dx"))
    yield from (
        rows("softmax-div", "bf16", 4096),
        rows("logsoftmax", "bf16", 32000),
        rows("logsoftmax", "bf16", 128256),
    )
    yield from (rows("quantise", "bf16", 128), rows("argmax", "bf16", 128256), rows("argmax", "f32", 1000))
    yield from (
        rows("softmax", "f64", 1024),
        rows("column-softmax", "f32", 65536),
        rows("column-softmax", "f32", 1 << 22, 19),
    )
    yield from (rows("swiglu", "bf16", 14336), rows("bias-gelu", "bf16", 3072), rows("transpose", "f32", 8192))

    stats = "out m: f32[c]; out v: f32[c]; over n, s; m = mean(x); v = var(x);"
    group = "out y: T[{0}]; over s, k; let z = (x - mean(x)) * rsqrt(var(x) + 1e-5); y = z / (1 + exp(-z));"
    for kind in "bf16", "f32":
        yield channels(
            "bn-stats-nchw",
            kind,
            stats,
            lambda x: torch.var_mean(x.float(), (0, 2), correction=0)[::-1],
            n=128,
            c=256,
            s=3136,
        )
        yield channels(
            "bn-stats-nhwc",
            kind,
            stats,
            lambda x: torch.var_mean(x.float(), (0, 1), correction=0)[::-1],
            n=128,
            s=3136,
            c=256,
        )
    yield channels(
        "groupnorm-nchw",
        "bf16",
        group.format("n, g, k, s"),
        lambda x: F.silu(F.group_norm(x.flatten(1, 2), 32)).view_as(x),
        n=32,
        g=32,
        k=10,
        s=4096,
    )
    yield channels(
        "groupnorm-nhwc",
        "bf16",
        group.format("n, s, g, k"),
        lambda x: F.silu(norm(x, (1, 3))).to(x.dtype),
        n=32,
        s=4096,
        g=32,
        k=10,
    )
    yield channels(
        "global-pool-nchw", "f32", "out y: T[n, c]; over s; y = mean(x);", lambda x: x.mean(2), n=512, c=2048, s=49
    )
    yield channels(
        "global-pool-nhwc", "bf16", "out y: T[n, c]; over s; y = mean(x);", lambda x: x.mean(1), n=1024, s=49, c=2048
    )

    plain = "out y: T[{out}]; {window}"
    square = "window h, w -> oh, ow: size={}, stride={}, pad={};".format
    for kind in "bf16", "f32":
        yield pool(
            "maxpool3s2-nhwc",
            kind,
            square(3, 2, 1),
            plain + " y = max(x);",
            lambda x: nhwc(F.max_pool2d(nchw(x), 3, 2, 1)),
            n=128,
            h=112,
            w=112,
            c=64,
        )
        yield pool(
            "maxpool3s2-nchw",
            kind,
            square(3, 2, 1),
            plain + " y = max(x);",
            lambda x: F.max_pool2d(x, 3, 2, 1),
            n=128,
            c=64,
            h=112,
            w=112,
        )
        yield pool(
            "avgpool2s2-nchw",
            kind,
            square(2, 2, 0),
            plain + " y = mean(x);",
            lambda x: F.avg_pool2d(x, 2),
            n=128,
            c=256,
            h=56,
            w=56,
        )
        yield pool(
            "avgpool3s1-nhwc",
            kind,
            square(3, 1, 1),
            plain + " y = mean(x);",
            lambda x: nhwc(F.avg_pool2d(nchw(x), 3, 1, 1, count_include_pad=False)),
            n=256,
            h=35,
            w=35,
            c=288,
        )
    yield pool(
        "maxpool-indices",
        "f32",
        square(3, 2, 1),
        plain + " out at: i64[{out}]; y = max(x); at = argmax(x);",
        with_indices,
        n=64,
        h=112,
        w=112,
        c=64,
    )
    yield pool(
        "maxpool13s1-nchw",
        "f32",
        square(13, 1, 6),
        plain + " y = max(x);",
        lambda x: F.max_pool2d(x, 13, 1, 6),
        n=128,
        c=512,
        h=20,
        w=20,
    )
    yield pool(
        "maxpool3d",
        "f32",
        "window d, h, w -> od, oh, ow: size=2, stride=2;",
        plain + " y = max(x);",
        lambda x: F.max_pool3d(x, 2),
        n=2,
        c=32,
        d=96,
        h=96,
        w=96,
    )
    yield pool(
        "adaptive7-nchw",
        "f32",
        "",
        "out y: T[n, c, oh=7, ow=7]; window h, w -> oh, ow: adaptive; y = mean(x);",
        lambda x: F.adaptive_avg_pool2d(x, 7),
        n=128,
        c=512,
        h=30,
        w=30,
    )
    for k, c, side in (3, 144, 56), (7, 96, 56):
        yield pool(f"depthwise{k}-nhwc", "bf16", "", *depthwise(k), n=256, h=side, w=side, c=c)

    yield from (stencil("heat2d", kind, heat_text(2), heat, h=8192, w=8192) for kind in ("f32", "f64"))
    yield stencil("heat2d", "f32", heat_text(2), heat, h=8193, w=8193)
    yield from (
        stencil("heat3d", kind, heat_text(3), heat, d=n, h=n, w=n)
        for kind, n in (("f32", 512), ("f32", 401), ("f64", 384))
    )
    rings = " + ".join(f"{k} * ({ring_text(r, 3)})" for r, k in enumerate(WAVE, 1))
    for n in 384, 401:
        yield stencil(
            "wave3d",
            "f32",
            "in old: T[@]; in v: T[@]; out y: T[@]; over @; boundary clamp; "
            f"y = 2 * x - old + v * (-8.5416667 * x + {rings});",
            wave,
            d=n,
            h=n,
            w=n,
        )
    for weights in (
        [0.0625, 0.25, 0.375, 0.25, 0.0625],
        [0.001, 0.008, 0.036, 0.109, 0.213, 0.266, 0.213, 0.109, 0.036, 0.008, 0.001],
    ):
        yield stencil(
            f"gauss{len(weights)}", "f32", separable_text(weights), lambda x, k=weights: separable(x, k), h=8192, w=8192
        )
    yield stencil(
        "gauss5-rgb",
        "u8",
        separable_text([1, 4, 6, 4, 1], "i32", "(sum(down * across * x) + 128) >> 8"),
        blur_rgb,
        h=4320,
        w=7680,
        c=3,
    )
    for k in 5, 15:
        yield stencil(
            f"dilate{k}",
            "u8",
            f"out y: T[@]; window h, w: size={k}; boundary clamp; y = max(x);",
            lambda x, k=k: F.max_pool2d(x[None].half(), k, 1, k // 2)[0].to(torch.uint8),
            h=8192,
            w=16384,
        )
    yield stencil(
        "sobel",
        "u8",
        "out dx: i16[@]; out dy: i16[@]; over @; boundary clamp; "
        "let a = x[0, 1] - x[0, -1]; let b = x[1, 0] - x[-1, 0]; "
        "dx = a[-1, 0] + 2 * a + a[1, 0]; dy = b[0, -1] + 2 * b + b[0, 1];",
        sobel,
        h=8192,
        w=8192,
    )
    yield stencil(
        "causal-conv4",
        "bf16",
        "in k: T[c, i=4]; out y: T[@]; window t: taps=i, pad_before=3; boundary constant(0); "
        "let v = sum(k * x); y = v / (1 + exp(-v));",
        lambda x, k: F.silu(F.conv1d(F.pad(x, (3, 0)), k[:, None], groups=x.shape[1])),
        n=8,
        c=4096,
        t=4096,
    )
    yield stencil(
        "rolling-mean64",
        "f32",
        "out y: T[@]; window t: size=64, pad_before=63; boundary constant(0); y = mean(x);",
        lambda x: F.avg_pool1d(F.pad(x, (63, 0)), 64, 1),
        n=1024,
        t=65536,
    )


def staged():
    for c in 1024, 4096, 8192:
        yield from (rows(kernel, "bf16", c) for kernel in ("rmsnorm-grad", "layernorm-grad"))
    yield rows("nanmean", "f32", 4096)
    for size in 32, 128:
        yield Case(
            f"fp8-groups{size}",
            "bf16",
            dict(r=32768, g=4096 // size),
            f"reduce k {{ in x: T[r, (g, b={size})]; in w: T[(g, b)]; out q: f8e4m3[r, (g, b)]; out s: f32[r, g]; "
            "let n = x * rsqrt(mean(x * x over g, b) + 1e-6) * w; s = max(abs(n) over b) / 448; q = n / s; }",
            lambda x, w, size=size: fp8_groups(x, w, size),
        )
    for heads, t in (8, 131072), (1024, 1024):
        yield Case(
            "attention",
            "bf16",
            dict(n=heads, t=t, d=128),
            "reduce k { in q: T[n, d]; in k: T[n, t, d]; in v: T[n, t, d]; out o: T[n, d]; "
            "let s = sum(q * k over d) * rsqrt(d); let e = exp(s - max(s over t)); "
            "o = sum(e * v over t) / sum(e over t); }",
            lambda q, k, v: F.scaled_dot_product_attention(q[None, :, None], k[None], v[None])[0, :, 0],
        )
    yield stencil(
        "jacobi",
        "f32",
        f"out y: T[@]; out change: T[]; over @; boundary clamp; y = ({ring_text(1, 2)}) / 4; "
        "change = max(abs(y - x) over @);",
        jacobi,
        h=8192,
        w=8192,
    )


def selective_scan(x, dt, a, b, c):
    """In closed form, which holds while the decay over a whole sequence is mild."""
    decay = (dt[..., None] * a).cumsum(1)
    states = decay.exp() * ((dt * x)[..., None] * b[:, :, None] * (-decay).exp()).cumsum(1)
    return (states * c[:, :, None]).sum(3)


def uniform(scale, *dims):
    return lambda sizes, device: scale * torch.rand([sizes.get(dim, dim) for dim in dims], device=device)


def scans():
    for c in 32, 128, 1000, 4096, 50257, 131072, 1 << 26:
        yield rows("cumsum", "f32", c)
    yield rows("cumsum", "bf16", 4096)
    yield from (rows("column-cumsum", "f32", c) for c in (1024, 8192, 65536))
    yield from (rows("column-cumsum", "f32", c, 1 << 18) for c in (3, 64))
    yield from (rows("softmax-cumsum", "f32", c) for c in (1024, 4096))
    yield rows("logcumsumexp", "f32", 4096)
    yield Case(
        "integral",
        "u8",
        dict(h=2160, w=3840),
        "reduce k { in x: T[h, w]; out y: i32[h, w]; y = sum(x upto h, w); }",
        lambda x: x.cumsum(1, dtype=torch.int32).cumsum(0, dtype=torch.int32),
    )
    yield Case(
        "mamba",
        "f32",
        dict(s=4, t=1024, d=2048),
        "reduce k { in x: T[s, t, d]; in dt: T[s, t, d]; in a: T[d, n=16]; in b: T[s, t, n]; in c: T[s, t, n]; "
        "out y: T[s, t, d]; y = sum(c * recur(exp(dt * a), dt * x * b upto t) over n); }",
        selective_scan,
        dict(dt=uniform(0.01, "s", "t", "d"), a=uniform(-1, "d", 16)),
        streams=False,
    )


def distinct(sizes, device):
    """PyTorch does not say which of equals it takes."""
    return torch.rand(sizes["r"], sizes["c"], device=device).argsort(1).float()


def ranked(kernel, r, c, body, peer, **given):
    return Case(kernel, "f32", dict(r=r, c=c), f"reduce k {{ in x: T[r, c]; {body} }}", peer, given, streams=False)


def row_medians(x):
    """PyTorch's median is the lower of two middle elements."""
    return x.median(1).values if x.shape[1] % 2 else x.quantile(0.5, 1)


def window_medians(x, size):
    padded = F.pad(x[None, None].float(), (size // 2,) * 4, mode="replicate")[0, 0].to(x.dtype)
    return padded.unfold(0, size, 1).unfold(1, size, 1).flatten(2).median(2).values


def orders():
    for r, c, k in (16384, 64, 8), (16384, 256, 8), (1, 128256, 50), (64, 128256, 50):
        body = "out y: T[r, j]; out at: i64[r, j]; over c; y = largest(x, index(j)); at = arglargest(x, index(j));"
        case = ranked("top", r, c, body, lambda x, k=k: tuple(x.topk(min(k, x.shape[1]))), x=distinct)
        yield replace(case, sizes=dict(r=r, c=c, j=k))
    for r, c in (65536, 128), (4096, 2048), (64, 128256), (1, 1 << 22):
        body = "out y: T[r, c]; out at: i64[r, c]; over c; y = smallest(x, index(c)); at = argsmallest(x, index(c));"
        yield ranked("sort", r, c, body, lambda x: tuple(x.sort(stable=True)))
    for r, c in (4096, 4001), (64, 262145), (1, (1 << 24) + 1):
        yield ranked("median", r, c, "out y: T[r]; over c; y = median(x);", row_medians)
    for kind, size in ("u8", 5), ("f32", 3), ("f32", 9):
        body = f"out y: T[@]; window @: size={size}; boundary clamp; y = (T)median(x);"
        case = stencil(f"median{size}", kind, body, lambda x, size=size: window_medians(x, size), h=1080, w=1920)
        yield replace(case, streams=False)
    body = "out y: T[@]; window t: size=251, pad_before=250; boundary constant(0); y = median(x);"
    case = stencil(
        "rolling-median", "f32", body, lambda x: F.pad(x, (250, 0)).unfold(0, 251, 1).median(1).values, t=1 << 19
    )
    yield replace(case, streams=False)


def latency():
    """Decoding a few tokens: the data is in the L2 cache, and what counts is microseconds."""
    for r in 1, 32, 256:
        yield from (rows(kernel, "bf16", 4096, r) for kernel in ("rmsnorm", "add-rmsnorm", "quantise"))
    for r in 1, 8, 64:
        yield from (rows(kernel, "f32", 128256, r) for kernel in ("softmax", "argmax"))
    yield from (
        rows("sum", "f32", 1 << 20, 1),
        rows("column-sum", "bf16", 768, 4096),
        rows("layernorm", "bf16", 768, 1576),
    )


CASES = {case.name: case for case in (*bandwidth(), *staged(), *scans(), *orders(), *latency())}
