"""The kernels that the suites share, and their values in plain NumPy."""

import os
import unittest
from pathlib import Path

import numpy as np

import foldc

ROOT = Path(__file__).resolve().parents[2]
SCALE = "reduce scale { in x: f32[rows, cols]; param by: f32 = 2; out y: f32[rows, cols]; y = x * by; }"
STRIDED = SCALE.replace("cols];", "cols] strided;")
MOMENTS = """reduce moments { in x: f32[rows, cols]; in w: f32[rows];
                              out total: f32[rows]; out best: i64[rows]; out down: f32[cols];
                              total = w * sum(x over cols); best = argmax(x over cols); down = sum(x over rows); }"""
AXPY = "reduce axpy { inout y: f32[n]; in x: f32[n]; param a: f32; y = y + a * x; }"
DIFFERENCE = "stencil difference { in x: f32[n]; out y: f32[n]; over n; boundary interior; y = x[1] - x[-1]; }"
NARROW = """reduce narrow { in a: bf16[n]; in b: f8e4m3[n]; in c: f8e5m2[n];
                            out p: bf16[n]; out q: f8e4m3[n]; out r: f8e5m2[n]; p = b + c; q = a + c; r = a - b; }"""


def example(name, **options):
    return foldc.load(next(ROOT.glob(f"examples/*/{name}.fold")), **options)


def numbers(*shape):
    """Small whole numbers, on which arithmetic is exact."""
    return np.random.default_rng(len(shape)).integers(-50, 50, shape).astype(np.float32)


def softmax_of(x):
    e = np.exp(x - x.max(-1, keepdims=True), dtype=np.float64)
    return e / e.sum(-1, keepdims=True)


def skip_unless(condition, what):
    if not condition:
        raise (AssertionError if os.environ.get("CI") else unittest.SkipTest)(f"skipped for want of {what}")
