"""Programs, against NumPy, SciPy, PyTorch and OpenCV."""

import cv2
import numpy as np
import scipy.ndimage as ndi
import torch.nn.functional as F
from cases.common import Case, Cases, Refusal, Rng, bf16, inf, rand, t, wide


def program_guided_filter(rng: Rng) -> Cases:
    guide, x = rng.random((2, 45, 83), np.float32)

    def box(a: np.ndarray) -> np.ndarray:
        return cv2.blur(wide(a), (5, 5))

    a = (box(wide(guide) * x) - box(guide) * box(x)) / (box(wide(guide) ** 2) - box(guide) ** 2 + 1e-3)
    yield Case(
        """stencil coefficients { in g: f32[h, w]; in p: f32[h, w]; out a: f32[h, w]; out b: f32[h, w]; param eps: f32;
            window h, w: size=5; boundary mirror; a = (mean(g * p) - mean(g) * mean(p)) / (var(g) + eps);
            b = mean(p) - a * mean(g); }
        stencil blend { in a: f32[y, x]; in b: f32[y, x]; in g: f32[y, x]; out q: f32[y, x];
            window y, x: size=5; boundary mirror; q = mean(a) * g + mean(b); }
        program guided { in guide: f32[h, w]; in x: f32[h, w]; out y: f32[h, w]; param eps: f32 = 1e-3;
            let a, b = coefficients(guide, x, eps); y = blend(a, b, guide); }""",
        dict(guide=guide, x=x),
        dict(y=box(a) * guide + box(box(x) - a * box(guide))),
        (),
        1e-4,
    )


def program_harris(rng: Rng) -> Cases:
    x = rng.random((41, 77), np.float32)
    yield Case(
        """stencil sobel { in x: f32[h, w]; out gx: f32[h, w]; out gy: f32[h, w]; param scale: f32; over h, w;
            boundary mirror;
            let dx = x[0, 1] - x[0, -1]; let dy = x[1, 0] - x[-1, 0];
            gx = (dx[-1, 0] + 2 * dx + dx[1, 0]) * scale; gy = (dy[0, -1] + 2 * dy + dy[0, 1]) * scale; }
        stencil response { in gx: f32[h, w]; in gy: f32[h, w]; out r: f32[h, w]; param size: i64; param k: f32 = 0.04;
            window h, w: size=size; boundary mirror; let a = sum(gx * gx); let b = sum(gx * gy); let c = sum(gy * gy);
            r = a * c - b * b - k * (a + c) * (a + c); }
        program harris { in x: f32[h, w]; out y: f32[h, w]; param block: i64;
            let gx, gy = sobel(x, 1.0 / (4 * block)); y = response(gx, gy, block); }""",
        dict(x=x, block=3),
        dict(y=cv2.cornerHarris(x, 3, 3, 0.04)),
        (),
        1e-4,
    )


def inner(x: np.ndarray) -> np.ndarray:
    return np.pad(x[1:-1, 1:-1], 1)


LAPLACE = "(u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1] - 4 * u)"


def program_heat(rng: Rng) -> Cases:
    for mode, steps, shape in (
        ("clamp", 13, (45, 131)),
        ("wrap", 13, (45, 131)),
        ("interior", 13, (45, 131)),
        ("wrap", 6, (1, 3)),
        ("clamp", 0, (4, 9)),
        ("clamp", -2, (4, 9)),
        ("clamp", 3, (0, 9)),
    ):
        start = rand(rng, *shape)
        u, change = wide(start), 0.0
        for _ in range(steps):
            delta = 0.2 * ndi.laplace(u, mode="wrap" if mode == "wrap" else "nearest")
            delta = inner(delta) if mode == "interior" else delta  # the edge keeps what u held
            u, change = u + delta, abs(delta).max(initial=-inf)
        yield Case(
            f"""stencil jacobi {{ in u: f32[h, w]; out v: f32[h, w]; out change: f32[]; over h, w; boundary {mode};
                v = u + 0.2 * {LAPLACE}; change = max(abs(v - u) over h, w); }}
            program diffuse {{ in start: f32[h, w]; out u: f32[h, w]; out change: f32[]; param steps: i64;
                u = start; repeat (steps) {{ u, change = jacobi(u); }} }}""",
            dict(start=start, steps=steps),
            dict(u=u, change=np.array(change)),
            (),
            1e-4,
        )


def program_wave(rng: Rng) -> Cases:
    for mode in "clamp", "wrap", "interior":
        u, old = inputs = wide(rand(rng, 2, 30, 67))
        for _ in range(10):
            new = 2 * u - old + 0.25 * ndi.laplace(u, mode="wrap" if mode == "wrap" else "nearest")
            u, old = inner(new) if mode == "interior" else new, u  # a new let is zero at the edge, each time
        yield Case(
            f"""stencil leap {{ in u: f64[h, w]; in old: f64[h, w]; out v: f64[h, w]; over h, w; boundary {mode};
                v = 2 * u - old + 0.25 * {LAPLACE}; }}
            program wave {{ inout u: f64[h, w]; inout old: f64[h, w]; param n: i32;
                repeat (2) {{ repeat (n + 1) {{ let next = leap(u, old); old = u; u = next; }} }} }}""",
            dict(u=inputs[0], old=inputs[1], n=4),
            dict(u=u, old=old),
            (),
            1e-13,
        )


def program_multigrid(rng: Rng) -> Cases:
    def laplace(u: np.ndarray) -> np.ndarray:
        return ndi.laplace(u, mode="wrap")

    def smooth(u: np.ndarray, f: np.ndarray, n: int) -> np.ndarray:
        return smooth(u + 0.2 * (laplace(u) - f), f, n - 1) if n else u

    def cycle(u: np.ndarray, f: np.ndarray, depth: int) -> np.ndarray:
        if not depth:
            return smooth(u, f, 4)
        u = smooth(u, f, 2)
        coarse = 4 * F.avg_pool2d(t(f - laplace(u))[None], 2)[0].numpy()
        return smooth(u + np.kron(cycle(0 * coarse, coarse, depth - 1), np.ones((2, 2))), f, 2)

    u, f = wide(rand(rng, 2, 24, 52))
    level = """{{ inout u: f64[h, w]; in f: f64[h, w]; repeat (2) {{ u = relax(u, f); }}
        let r = residual(u, f); let coarse, e = coarsen(r); {} u = correct(u, e);
        repeat (2) {{ u = relax(u, f); }} }}"""
    yield Case(
        f"""stencil relax {{ in u: f64[h, w]; in f: f64[h, w]; out v: f64[h, w]; over h, w; boundary wrap;
            v = u + 0.2 * ({LAPLACE} - f); }}
        stencil residual {{ in u: f64[h, w]; in f: f64[h, w]; out r: f64[h, w]; over h, w; boundary wrap;
            r = f - {LAPLACE}; }}
        pool coarsen {{ in r: f64[h, w]; out f: f64[oh, ow]; out e: f64[oh, ow];
            window h, w -> oh, ow: size=2, stride=2; f = sum(r); e = 0; }}
        reduce correct {{ inout u: f64[(h, a=2), (w, b=2)]; in e: f64[h, w]; u = u + e; }}
        program lower {level.format("repeat (4) { e = relax(e, coarse); }")}
        program cycle {level.format("e = lower(e, coarse);")}""",
        dict(u=u, f=f),
        dict(u=cycle(u, f, 2)),
        (),
        1e-13,
    )


STEPS = """reduce bump { inout p: f32[n]; out total: f32[]; param by: f32 = 1; total = sum(p over n); p = p + by; }
    reduce narrow { in x: f32[n]; out y: bf16[n]; y = x; }
    reduce widen { in x: bf16[n]; out y: f32[n]; y = x; }
    reduce add { in a: f32[n]; in b: f32[n]; out y: f32[n]; y = a + b; }
    pool shrink { in x: f32[n]; out y: f32[m]; window n -> m: adaptive; y = mean(x); }"""


def program_values(rng: Rng) -> Cases:
    x = rand(rng, 100)  # a call changes only the names that it assigns, and goes through the declared types
    yield Case(
        STEPS
        + """program values { in x: f32[w]; out a: f32[w]; out b: f32[w]; out c: f32[w]; out late: f32[w]; out s: f32[];
        a, _ = bump(x); let kept = a; a, _ = bump(a, w * 0.5); _, s = bump(kept); b = add(kept, late);
        let h = narrow(x); c = widen(h); late = x; }""",
        dict(x=x),
        dict(a=wide(x) + 51, b=wide(x) + 1, c=bf16(x), late=x, s=(wide(x) + 1).sum()),
    )
    spec = (
        STEPS
        + """program first { in x: f32[w]; out y: f32[m]; y = shrink(x); }
                      program last { in repeat: f32[w]; out inout: f32[w]; let program = repeat;
            inout = add(program, repeat); }"""
    )
    yield Case(spec, dict(repeat=x), dict(inout=2 * x), (), 0)
    yield Case(spec, dict(x=x), dict(y=F.adaptive_avg_pool1d(t(x)[None], 7)[0].numpy()), ("-k", "first", "-Dm=7"))


def program_refusals(rng: Rng) -> Cases:
    def program(body: str) -> str:
        return STEPS + f"program p {{ in x: f32[w]; in z: f32[v]; out y: f32[w]; {body} }}"

    yield Refusal(program("y = widen(x);"), "bf16|widen")
    yield Refusal(program("x = add(x, x); y = x;"), r"\bx\b")
    yield Refusal(program("y = bump(x);"), "(?i)bump|result|output")
    yield Refusal(program("repeat (2) { let inside = add(x, x); } y = inside;"), "inside")
    yield Refusal(program("y = add(x, z);"), r"(?i)size|\b[nwvzb]\b", dict(x=rand(rng, 4), z=rand(rng, 5)))
