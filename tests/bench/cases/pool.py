"""Pools, against PyTorch."""

from itertools import pairwise

import numpy as np
import torch
import torch.nn.functional as F
from cases.common import (
    Case,
    Cases,
    Refusal,
    Rng,
    f32,
    inf,
    line,
    rand,
    t,
    wide,
)


def pool_like_torch(rng: Rng) -> Cases:
    for nhwc in False, True:
        dims = ("n, h, w, c", "n, oh, ow, c") if nhwc else ("n, c, h, w", "n, c, oh, ow")

        def lay(a: np.ndarray | torch.Tensor, nhwc: bool = nhwc) -> np.ndarray:
            return np.ascontiguousarray(np.moveaxis(np.asarray(a), 1, 3) if nhwc else a)

        for k, s, p, d, up in (
            (2, 2, 0, 1, False),
            (3, 2, 1, 1, False),
            (3, 2, 1, 1, True),
            (3, 1, 1, 2, False),
            (5, 3, 2, 1, True),
        ):
            x = rand(rng, 2, 19, 14, 37)
            head = f"""pool k {{ in x: f32[{dims[0]}]; out y: f32[{dims[1]}];
                window h, w -> oh, ow: size={k}, stride={s}, pad={p}, dilation={d}{", ceil" if up else ""};"""
            y, at = F.max_pool2d(t(x), k, s, p, d, up, return_indices=True)
            yield Case(
                f"{head} out at: i64[{dims[1]}]; y = max(x); at = argmax(x); }}",
                dict(x=lay(x)),
                dict(y=lay(y), at=lay(at)),
                (),
                0,
            )
            if d == 1:
                yield Case(
                    f"{head} {'boundary constant(0);' if nhwc else ''} y = mean(x); }}",
                    dict(x=lay(x)),
                    dict(y=lay(F.avg_pool2d(t(x), k, s, p, up, count_include_pad=nhwc))),
                )
    x = rand(rng, 2, 16, 9, 10, 11).astype(np.float16)
    yield Case(
        """pool k { in x: f16[n, d, h, w, c]; out y: f16[n, od, oh, ow, c]; param k: i64; param s: i64;
                  window d, h, w -> od, oh, ow: size=k, stride=s, pad=1; y = max(x); }""",
        dict(x=np.moveaxis(x, 1, 4).copy(), k=3, s=2),
        dict(y=np.moveaxis(F.max_pool3d(t(x), 3, 2, 1).numpy(), 1, 4)),
        (),
        0,
    )
    x = rand(rng, 3, 5, 17, 23)
    yield Case(
        """pool k { in x: f32[n, c, h, w]; out y: f32[n, c, oh, ow]; window h, w -> oh, ow: adaptive;
                  y = mean(x); }""",
        dict(x=x),
        dict(y=F.adaptive_avg_pool2d(t(x), (7, 30)).numpy()),
        ("-Doh=7", "-Dow=30"),
    )
    k = rand(rng, 5, 3, 3)
    yield Case(
        """pool k { in x: f32[n, c, h, w]; in k: f32[c, i, j]; out y: f32[n, c, oh, ow];
                  window h -> oh: taps=i, stride=2, pad=1; window w -> ow: taps=j, stride=2, pad=1;
                  y = sum(k * x); }""",
        dict(x=x, k=k),
        dict(y=F.conv2d(t(x), t(k)[:, None], None, 2, 1, groups=5).numpy()),
    )


def pool_corners(rng: Rng) -> Cases:
    five, six = f32(1, 2, 3, 4, 5), f32(1, 2, 3, 4, 5, 6)
    yield Case(line("size=2, stride=2, pad=1, ceil", "y = max(x);"), dict(x=five), dict(y=f32(1, 3, 5)))
    yield Case(
        line("size=3, stride=2, pad=1, ceil", "boundary constant(0); y = mean(x);"),
        dict(x=six),
        dict(y=f32(1, 3, 5, 3)),
    )
    yield Case(line("size=3, stride=2, dilation=2, pad=same_upper", "y = sum(x);"), dict(x=five), dict(y=f32(4, 9, 8)))
    yield Case(line("size=2, stride=2, pad=same_lower", "y = sum(x);"), dict(x=five), dict(y=f32(1, 5, 9)))
    for kind, x in ("f32", f32(-inf, -inf, -3, -2)), ("i8", np.array([-128, -128, -3, -2], np.int8)):
        yield Case(
            line("size=2, stride=2", "out at: i64[ow]; y = max(x); at = argmax(x);", kind),
            dict(x=x),
            dict(y=x[[0, 3]], at=np.array([0, 3])),
        )
    yield Case(
        line("adaptive", "y = max(x);", "i32"),
        dict(x=np.arange(100000, dtype=np.int32)),
        dict(y=np.arange(1, 100000, 2)),
        ("-Dow=50000",),
    )


def pool_ragged(rng: Rng) -> Cases:
    x, starts = rand(rng, 100, 21), np.array([0, 3, 3, 64, 100, 2**62])
    yield Case(
        """pool k { in x: f32[t, c]; in starts: i64[m]; out y: f32[s, c];
                  window t -> s: from=starts[m: index(s)], to=starts[m: index(s) + 1]; y = sum(x); }""",
        dict(x=x, starts=starts),
        dict(y=np.stack([wide(x[a:b]).sum(0) for a, b in pairwise(starts)])),
        ("-Ds=5",),
    )


def pool_refusals(rng: Rng) -> Cases:
    yield Refusal(line("size=2, stride=0", "y = max(x);"), "stride")
    yield Refusal(line("size=2", "y = x;"), r"(?<!\.)\bfold|\bw\b")
    yield Refusal(line("size=9", "y = max(x);"), "(?i)window|fit|span", dict(x=rand(rng, 4)))
