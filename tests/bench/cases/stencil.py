"""Stencils, against SciPy and OpenCV."""

import cv2
import numpy as np
import scipy.ndimage as ndi
from cases.common import Case, Cases, Refusal, Rng, image, inf, nan, picture, rand, wide

MODES = {"clamp": "nearest", "mirror": "mirror", "symmetric": "reflect", "wrap": "wrap", "constant(2)": "constant"}


def stencil_boundaries(rng: Rng) -> Cases:
    for mode, scipy_mode in MODES.items():
        for shape in (1, 1), (2, 3), (37, 131):
            x, k = rand(rng, *shape), np.abs(rand(rng, 4, 9))
            padded = np.pad(
                wide(x),
                12,
                **{
                    "clamp": dict(mode="edge"),
                    "mirror": dict(mode="reflect"),
                    "constant(2)": dict(constant_values=2),
                }.get(mode, dict(mode=mode)),
            )
            yield Case(
                picture(f"""in k: f32[i, j]; window h: taps=i; window w: taps=j; boundary {mode};
                                   y = sum(k * x);"""),
                dict(x=x, k=k),
                dict(y=ndi.correlate(padded, wide(k), origin=(-1, 0))[12:-12, 12:-12]),
                (),
                1e-4,
            )
        yield Case(
            picture(f"over h, w; boundary {mode}; y = x[-1, 0] + x[1, 0] + x[0, -1] + x[0, 1] - 4 * x;"),
            dict(x=x),
            dict(y=ndi.laplace(wide(x), mode=scipy_mode, cval=2)),
        )


def stencil_images(rng: Rng) -> Cases:
    x = image(rng, 45, 203)
    yield Case(
        picture("window h, w: size=5; boundary clamp; y = min(x);", "u8", "u8"),
        dict(x=x),
        dict(y=cv2.erode(x, np.ones((5, 5), np.uint8))),
    )
    yield Case(
        picture(
            """over h, w; boundary mirror; let d = x[0, 1] - x[0, -1];
                          y = d[-1, 0] + 2 * d + d[1, 0];""",
            "u8",
            "i16",
        ),
        dict(x=x),
        dict(y=cv2.Sobel(x, cv2.CV_16S, 1, 0)),
    )
    rgb = image(rng, 31, 77, 3)
    yield Case(
        """stencil k { in x: u8[h, w, c=3]; out y: u8[h, w, c];
                  const a: i32[i] = {1, 4, 6, 4, 1}; const b: i32[j] = {1, 4, 6, 4, 1};
                  window h: taps=i; window w: taps=j; boundary mirror; y = (sum(a * b * x) + 128) >> 8; }""",
        dict(x=rgb),
        dict(y=cv2.GaussianBlur(rgb, (5, 5), 0)),
    )
    x = rand(rng, 29, 70)
    views = np.lib.stride_tricks.sliding_window_view(np.pad(wide(x), 2, "edge"), (5, 5))
    weights = np.exp(-((views - x[..., None, None]) ** 2))
    yield Case(
        picture("""window h, w: size=5; boundary clamp;
                          let d = x - center(x); let k = exp(-d * d); y = sum(k * x) / sum(k);"""),
        dict(x=x),
        dict(y=(weights * views).sum((2, 3)) / weights.sum((2, 3))),
    )
    gx = ndi.correlate1d(wide(x), [-1, 0, 1], 1, mode="wrap")
    yield Case(
        picture("window h, w: size=3; boundary wrap; let gx = x[0, 1] - x[0, -1]; y = mean(gx * gx);"),
        dict(x=x),
        dict(y=ndi.uniform_filter(gx * gx, 3, mode="wrap")),
    )


def stencil_physics(rng: Rng) -> Cases:
    u = wide(rand(rng, 9, 14, 35))
    want = np.zeros_like(u)
    want[1:-1, 1:-1, 1:-1] = (u + 0.05 * ndi.laplace(u))[1:-1, 1:-1, 1:-1]
    yield Case(
        """stencil k { in u: f64[z, y, x]; out v: f64[z, y, x]; param a: f64; over z, y, x; boundary interior;
                  v = u + a * (u[-1,0,0] + u[1,0,0] + u[0,-1,0] + u[0,1,0] + u[0,0,-1] + u[0,0,1] - 6 * u); }""",
        dict(u=u, a=0.05),
        dict(v=want),
        (),
        1e-14,
    )
    e = rand(rng, 12, 41)
    yield Case(
        """stencil k { in e: f32[h, w]; out dx: f32[h, w]; out dy: f32[h, w]; over h, w;
                  boundary h: interior; boundary w: wrap; dx = e[0, 1] - e; dy = e[1, 0] - e; }""",
        dict(e=e),
        dict(dx=np.roll(e, -1, 1) - e, dy=np.pad(np.diff(e, axis=0), ((0, 1), (0, 0)))),
    )
    x = image(rng, 40, 150) & 1
    around = ndi.convolve(x, np.ones((3, 3), np.uint8), mode="wrap") - x
    yield Case(
        picture("window h, w: size=3; boundary wrap; let n = sum(x) - x; y = n == 3 || (x && n == 2);", "u8", "u8"),
        dict(x=x),
        dict(y=(around == 3) | (x == 1) & (around == 2)),
    )
    x = want = wide(rand(rng, 20, 50))
    steps = "let s0 = x;"
    for i in range(8):
        steps += f" let s{i + 1} = (s{i}[-1, 0] + s{i}[1, 0] + s{i}[0, -1] + s{i}[0, 1]) / 4;"
        want = want + ndi.laplace(want, mode="wrap") / 4
    yield Case(picture(f"over h, w; boundary wrap; {steps} y = s8;"), dict(x=x), dict(y=want))


def stencil_rolling(rng: Rng) -> Cases:
    x = rand(rng, 300)
    x[[0, 150]] = nan, inf
    yield Case(
        """stencil k { in x: f32[t]; out y: f32[t]; param n: i64; window t: size=n, pad_before=n - 1;
                  boundary skip; y = mean(x); }""",
        dict(x=x, n=20),
        dict(y=np.array([wide(x[max(0, i - 19) : i + 1]).mean() for i in range(300)])),
    )


def stencil_refusals(rng: Rng) -> Cases:
    yield Refusal(picture("over h, w; y = x[0, 1];"), "boundary")
    yield Refusal(picture("over h, w; boundary reflect; y = x[0, 1];"), "(?s)mirror.*symmetric|symmetric.*mirror")
    yield Refusal(picture("over h, w; boundary clamp; y = x[1];"), "(?i)offset|tap")
    yield Refusal(picture("over h, w; boundary skip; y = x[0, 1];"), "skip")
