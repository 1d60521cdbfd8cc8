"""Users' own C: helpers and folds."""

import cv2
import numpy as np
import torch.nn.functional as F
from cases.common import ROWS, Case, Cases, Refusal, Rng, elementwise, image, line, per_row, picture, rand, t


def helper_functions(rng: Rng) -> Cases:
    x = rand(rng, 7, 333)
    header = """#include <math.h>
        #define CUBE(v) ((v) * (v) * (v))
        static inline float gelu(float v) { return 0.5f * v * (1 + tanhf(0.79788456f * (v + 0.044715f * CUBE(v)))); }"""
    yield Case(
        'c {\n#include "gelu.h"\n}\n' + per_row("y = sum(gelu(x));"),
        dict(x=x),
        dict(y=F.gelu(t(x), approximate="tanh").sum(1).numpy()),
        files={"gelu.h": header},
    )
    yield Case(
        "c { float huber(float v) { if (fabsf(v) < 1) return v * v / 2; v = fabsf(v); v -= 0.5; return v; } }"
        + per_row("y = mean(huber(x));"),
        dict(x=x),
        dict(y=F.huber_loss(t(x), t(0 * x), reduction="none").mean(1).numpy()),
    )
    x = image(rng, 33, 99)
    yield Case(
        """c { typedef unsigned char px;
        px median9(px a, px b, px c, px d, px e, px f, px g, px h, px i) {
            px v[9] = {a, b, c, d, e, f, g, h, i};
            for (int n = 8; n >= 4; n--)
                for (int k = 0; k < n; k++)
                    if (v[k] > v[k + 1]) { px keep = v[k]; v[k] = v[k + 1]; v[k + 1] = keep; }
            return v[4];
        } }"""
        + picture(
            """over h, w; boundary clamp;
            y = median9(x[-1,-1], x[-1,0], x[-1,1], x[0,-1], x, x[0,1], x[1,-1], x[1,0], x[1,1]);""",
            "u8",
            "u8",
        ),
        dict(x=x),
        dict(y=cv2.medianBlur(x, 3)),
    )


TOP2 = """c { typedef struct { float first, second; } Top;
    Top top2_init(void) { return (Top){-INFINITY, -INFINITY}; }
    Top top2_step(Top t, float v) { return (Top){fmaxf(t.first, v), fmaxf(t.second, fminf(t.first, v))}; }
    Top top2_join(Top a, Top b) { return top2_step(top2_step(a, b.first), b.second); } }"""


def helper_folds(rng: Rng) -> Cases:
    for shape in ROWS[1:]:
        x = rand(rng, *shape) - 10
        best = np.sort(x)
        yield Case(
            TOP2 + per_row("let t = top2(x); y = t.first - t.second;"),
            dict(x=x),
            dict(y=best[:, -1] - best[:, -2]),
            (),
            0,
        )
    x = rand(rng, 40)
    yield Case(
        TOP2 + line("size=4, stride=4", "y = top2(x).second;"),
        dict(x=x),
        dict(y=np.sort(x.reshape(10, 4))[:, -2]),
        (),
        0,
    )
    x = image(rng, 20, 50)
    want = np.full(20, 2166136261, np.uint32)
    for column in x.T:
        want = (want ^ column) * np.uint32(16777619)
    yield Case(
        """c {\n#include <stdint.h>
        uint32_t fnv_init(void) { return 2166136261u; }
        uint32_t fnv_step(uint32_t h, uint8_t byte) { return (h ^ byte) * 16777619u; } }"""
        + per_row("y = fnv(x);", "u8", "u32"),
        dict(x=x),
        dict(y=want),
    )


def helper_refusals(rng: Rng) -> Cases:
    yield Refusal("c { float f(float v) { return v < 1 ? v : f(v / 2); } }" + elementwise("y = f(x);"), "(?i)recurs")
    yield Refusal("c { float f(float v) { return v + missing; } }" + elementwise("y = f(x);"), "missing")
    yield Refusal("c { float f(float v) { while (v > 1) v /= 2; return v; } }" + elementwise("y = f(x);"), "loop|while")
