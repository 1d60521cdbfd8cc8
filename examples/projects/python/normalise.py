"""Calls a kernel on NumPy's arrays. Install the package first: pip install ./runtime/python"""

import sys

import numpy as np

import foldc

normalise = foldc.load("""
reduce normalise {
    in  x: f32[rows, cols] strided;
    out y: f32[rows, cols];
    param eps: f32;
    over cols;
    y = x * rsqrt(mean(x * x) + eps);
}
""")


def main() -> int:
    x = np.random.default_rng(0).standard_normal((1000, 64), np.float32).T  # `strided` takes this view without a copy
    y = normalise(x, eps=1e-6)

    expected = x / np.sqrt(np.mean(np.square(x, dtype=np.float64), axis=1, keepdims=True) + 1e-6)
    agrees = np.allclose(y, expected, rtol=1e-5)
    print("agrees with NumPy" if agrees else "differs from NumPy")
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
