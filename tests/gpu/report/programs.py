"""Programs, which are timed beside their unfused forms. PyTorch only gives their values.

None has an inout, so that a replay leaves the same outputs.
"""

# ruff: noqa: ANN001, ANN003, ANN201, ANN202
from pathlib import Path

import torch.nn.functional as F
from cases import Case, heat, heat_text, ring, taps, uniform

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"


def example(name):
    return next(EXAMPLES.glob(f"*/{name}.fold")).read_text()


def program(name, spec, peer, sizes, **given):
    return Case(name, "f32", sizes, spec.replace("@", ", ".join(sizes)), peer, given, streams=False)


def heat_steps(steps, **sizes):
    def peer(u):
        for _ in range(steps):
            u = heat(u)
        return u

    spec = f"""stencil step {{ in x: T[@]; {heat_text(len(sizes))} }}
        program k {{ in x: T[@]; out y: T[@]; param steps: i64 = {steps}; y = x; repeat (steps) {{ y = step(y); }} }}"""
    return program(f"heat{len(sizes)}d-{steps}steps", spec, peer, sizes)


def wave_steps(steps, **sizes):
    def peer(u, before, courant2):
        for _ in range(steps):
            rings = sum(k * ring(taps(u, r), r, 3) for r, k in enumerate((8 / 5, -1 / 5, 8 / 315, -1 / 560), 1))
            after = 2 * u - before + courant2 * (rings - 205 / 24 * u)
            u, before = F.pad(after[4:-4, 4:-4, 4:-4], (4,) * 6), u
        return u, before

    spec = f"""{example("wave_steps")}
        program k {{ in u0: T[@]; in before0: T[@]; in courant2: T[@]; out u: T[@]; out before: T[@];
            param steps: i64 = {steps}; u, before = wave_steps(u0, before0, courant2, steps); }}"""
    return program(f"wave3d-{steps}steps", spec, peer, sizes, courant2=uniform(0.1, *sizes))


def fdtd(steps, **sizes):
    def peer(ez, hx, hy):
        for _ in range(steps):
            hx = hx - 0.5 * F.pad(ez, (0, 0, 0, 1)).diff(dim=0)
            hy = hy + 0.5 * F.pad(ez, (0, 1)).diff(dim=1)
            ez = ez + 0.5 * (F.pad(hy, (1, 0)).diff(dim=1) - F.pad(hx, (0, 0, 1, 0)).diff(dim=0))
        return ez, hx, hy

    spec = f"""{example("fdtd")}
        program k {{ in ez0: T[@]; in hx0: T[@]; in hy0: T[@]; out ez: T[@]; out hx: T[@]; out hy: T[@];
            param steps: i64 = {steps}; ez, hx, hy = fdtd(ez0, hx0, hy0, steps); }}"""
    return program(f"fdtd-{steps}steps", spec, peer, sizes)


def filtered(x, down, across):
    """By slices, as a convolution may round to TF32."""
    p = F.pad(x[None], (1,) * 4, mode="reflect")[0]
    rows = sum(k * p[:, i : i + x.shape[1]] for i, k in enumerate(across))
    return sum(k * rows[i : i + x.shape[0]] for i, k in enumerate(down))


def harris(x):
    dx, dy = filtered(x, (1, 2, 1), (-1, 0, 1)) / 12, filtered(x, (-1, 0, 1), (1, 2, 1)) / 12
    xx, xy, yy = (filtered(product, (1, 1, 1), (1, 1, 1)) for product in (dx * dx, dx * dy, dy * dy))
    return xx * yy - xy * xy - 0.04 * (xx + yy) ** 2


PROGRAMS = {
    case.name: case
    for case in (
        heat_steps(8, h=8192, w=8192),
        heat_steps(32, h=8192, w=8192),
        heat_steps(8, d=512, h=512, w=512),
        wave_steps(8, z=384, y=384, x=384),
        fdtd(8, y=8192, x=8192),
        program("harris", example("harris"), harris, dict(h=8192, w=8192)),
    )
}
