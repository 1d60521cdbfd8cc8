"""Scans and order statistics, for any size, against the fastest library.

A seed moves every size by up to a fifth.
"""

import bottleneck as bn
import cv2
import numpy as np
import torch
import torch.nn.functional as F
from everyday import Case, about, image, opencv, race, rolling
from field import rand
from scipy import ndimage, signal


def running_sum(dim: str, x: torch.Tensor) -> Case:
    axis, y = "rc".index(dim), torch.empty_like(x)
    peers = dict(torch=lambda: torch.cumsum(x, axis, out=y), numpy=lambda: np.cumsum(x.numpy(), axis, out=y.numpy()))
    return f"reduce k {{ in x: f32[r, c]; out y: f32[r, c]; y = sum(x upto {dim}); }}", dict(x=x), peers, 1e-4


def cumsum_rows() -> Case:
    return running_sum("c", rand(about(512), about(2000)))


def cumsum_columns() -> Case:
    return running_sum("r", rand(about(512), about(2000)))


def cumsum_long() -> Case:
    return running_sum("c", rand(1, about(4000000)))


def integral() -> Case:
    x = image()
    padded = opencv(lambda a, b: cv2.integral(a, b), x)["opencv"]
    spec = "reduce k { in x: u8[h, w]; out y: i32[h, w]; y = sum(x upto h, w); }"
    return spec, dict(x=x), dict(opencv=lambda: padded()[1:, 1:]), 0


def moving_average() -> Case:
    x, top, bottom = rand(about(64), about(16000)), np.float32([0.125]), np.float32([1, -0.875])
    spec = "reduce k { in x: f32[s, t]; out y: f32[s, t]; y = recur(0.875, 0.125 * x upto t); }"
    return spec, dict(x=x), dict(scipy=lambda: signal.lfilter(top, bottom, x.numpy())), 1e-5


def mamba() -> Case:
    t, d = about(256), about(1536)
    x, dt, a, b, c = rand(t, d), torch.rand(t, d) / 8, -torch.rand(d, 16), rand(t, 16), rand(t, 16)

    def steps() -> torch.Tensor:
        state, rows = torch.zeros(d, 16), []
        for i in range(t):
            state = (dt[i, :, None] * a).exp() * state + (dt[i] * x[i])[:, None] * b[i]
            rows.append(state @ c[i])
        return torch.stack(rows)

    spec = """reduce k { in x: f32[t, d]; in dt: f32[t, d]; in a: f32[d, n=16]; in b: f32[t, n]; in c: f32[t, n];
              out y: f32[t, d]; y = sum(c * recur(exp(dt * a), dt * x * b upto t) over n); }"""
    return spec, dict(x=x, dt=dt, a=a, b=b, c=c), dict(torch=steps), 1e-4


def top(k: int, x: torch.Tensor) -> Case:
    spec = f"reduce k {{ in x: f32[r, c]; out y: i64[r, j={k}]; y = arglargest(x, index(j) over c); }}"
    return spec, dict(x=x), dict(torch=lambda: x.topk(k).indices), 0


def distinct(rows: int, columns: int) -> torch.Tensor:
    """PyTorch does not say which of equals it takes."""
    return torch.rand(rows, columns).argsort(1).float()


def top_experts() -> Case:
    return top(8, distinct(about(4096), about(128)))


def top_vocabulary() -> Case:
    return top(50, distinct(about(8), about(128000)))


def sort_rows() -> Case:
    x = rand(about(256), about(2000))
    spec = "reduce k { in x: f32[r, c]; out y: f32[r, c]; y = smallest(x, index(c) over c); }"
    return spec, dict(x=x), dict(numpy=lambda: np.sort(x.numpy()), torch=lambda: x.sort().values), 0


def median_rows() -> Case:
    x = rand(about(256), about(4000))
    peers = dict(numpy=lambda: np.median(x.numpy(), 1), bottleneck=lambda: bn.median(x.numpy(), 1))
    return "reduce k { in x: f32[r, c]; out y: f32[r]; y = median(x over c); }", dict(x=x), peers, 1e-6


def median_of_bytes(side: int) -> Case:
    x = image()
    spec = f"""stencil k {{ in x: u8[h, w]; out y: u8[h, w]; window h, w: size={side}; boundary clamp;
               y = (u8)median(x); }}"""
    return spec, dict(x=x), opencv(lambda a, b: cv2.medianBlur(a, side, b), x), 0


def median_small() -> Case:
    return median_of_bytes(5)


def median_large() -> Case:
    return median_of_bytes(about(15, 2) + 1)


def median_floats() -> Case:
    x = rand(about(300), about(400))
    spec = "stencil k { in x: f32[h, w]; out y: f32[h, w]; window h, w: size=9; boundary clamp; y = median(x); }"
    padded = F.pad(x[None], (4, 4, 4, 4), mode="replicate")[0]
    peers = dict(
        scipy=lambda: ndimage.median_filter(x.numpy(), 9, mode="nearest"),
        torch=lambda: padded.unfold(0, 9, 1).unfold(1, 9, 1).flatten(2).median(2).values,
    )
    return spec, dict(x=x), peers, 0


def rolling_median() -> Case:
    return rolling("median(x if !isnan(x))", bn.move_median, about(250), about(500000))


CASES = [cumsum_rows, cumsum_columns, cumsum_long, integral, moving_average, mamba, top_experts, top_vocabulary]
CASES += [sort_rows, median_rows, median_small, median_large, median_floats, rolling_median]

if __name__ == "__main__":
    race(CASES, __doc__)
