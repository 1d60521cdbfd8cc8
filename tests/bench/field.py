"""The race's cases: each a spec, its buffers, and the same computation by every peer that has it."""

import ctypes as C
import os
import subprocess
from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np
import onnx.helper as oh
import onnxruntime as ort
import torch
import torch.nn.functional as F
from harness import Peers, Runner, ptr
from torch import Tensor

THREADS = len(os.sched_getaffinity(0))
os.environ["HL_NUM_THREADS"] = str(THREADS)
dn, plain, hl = (C.CDLL(f"{os.environ['PEER_LIBRARIES']}/{name}.so") for name in ("onednn", "plain", "halide"))
torch.set_num_threads(THREADS)
torch.set_grad_enabled(False)
cv2.setNumThreads(THREADS)


# The spec, its sizes, the inputs, the output, the right output, and the peers.
Field = tuple[str, dict[str, int], list[Tensor], Tensor, Tensor, Peers]


def versions() -> str:
    def version_of(*command: str) -> str:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[0]

    dn.dnnl_version.restype = C.POINTER(C.c_int * 3)
    return (
        f"{version_of(os.environ['FOLDC'], '--version')}, {version_of('cc', '--version')}; "
        f"PyTorch {torch.__version__}, ONNX Runtime {ort.__version__}, "
        f"oneDNN {'.'.join(map(str, dn.dnnl_version().contents))}, Halide 14, OpenCV {cv2.__version__}, "
        f"NumPy {np.__version__}"
    )


def dims(*d: int) -> C.Array:
    return (C.c_int64 * len(d))(*d)


def rand(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    return torch.randn(*shape).to(dtype)


def onednn(name: str, *args: Any) -> Runner:
    make = getattr(dn, "dn_" + name)
    make.restype = C.c_void_p
    op = C.c_void_p(make(*[ptr(a) if torch.is_tensor(a) else a for a in args]))
    return lambda: dn.dn_run(op)


def halide(name: str, out: Tensor, right: Tensor, *args: Any) -> Runner:
    make = getattr(hl, "hl_" + name)
    make.restype = C.c_void_p
    op = C.c_void_p(make(*[ptr(a) if torch.is_tensor(a) else a for a in args]))
    out.zero_()
    hl.hl_run(op)
    assert torch.allclose(out.float(), right.float(), rtol=1e-3, atol=1e-4), f"the Halide {name} is wrong"
    return lambda: hl.hl_run(op)


def inductor(fn: Runner) -> Runner:
    torch._dynamo.reset()
    compiled = torch.compile(fn, dynamic=False)
    compiled()
    return compiled


def onnxrt(op: str, ins: list[Tensor], out: Tensor, consts: Sequence[list[int]] = (), **attrs: Any) -> Runner:
    kind = {torch.float32: 1, torch.int64: 7}
    names = [f"i{k}" for k in range(len(ins))]
    init = [oh.make_tensor(f"c{k}", 7, [len(c)], c) for k, c in enumerate(consts)]
    graph = oh.make_graph(
        [oh.make_node(op, names + [t.name for t in init], ["y"], **attrs)],
        "g",
        [oh.make_tensor_value_info(n, 1, t.shape) for n, t in zip(names, ins, strict=True)],
        [oh.make_tensor_value_info("y", kind[out.dtype], None)],
        init,
    )
    options = ort.SessionOptions()
    options.intra_op_num_threads = THREADS
    options.add_session_config_entry("session.force_spinning_stop", "1")
    model = oh.make_model(graph, opset_imports=[oh.make_opsetid("", 18)], ir_version=9)
    session = ort.InferenceSession(model.SerializeToString(), options)
    io = session.io_binding()
    for n, t in zip(names, ins, strict=True):
        io.bind_input(n, "cpu", 0, np.float32, t.shape, t.data_ptr())
    io.bind_output("y", "cpu", 0, out.numpy().dtype.type, out.shape, out.data_ptr())
    return lambda: session.run_with_iobinding(io)


def softmax(a: int, n: int, b: int) -> Field:
    x, y = rand(a, n, b), torch.zeros(a, n, b)
    if b == 1:
        x, y = x.view(a, n), y.view(a, n)
    d, sizes = ("a, n", dict(a=a, n=n)) if b == 1 else ("a, n, b", dict(a=a, n=n, b=b))
    spec = f"reduce k {{ in x: f32[{d}]; out y: f32[{d}]; over n; let e = exp(x - max(x)); y = e * (1 / sum(e)); }}"
    return (
        spec,
        sizes,
        [x],
        y,
        x.softmax(1),
        dict(
            torch=lambda: torch.softmax(x, 1, out=y),
            ort=onnxrt("Softmax", [x], y, axis=1),
            onednn=onednn("softmax", x, y, dims(*x.shape), x.dim(), 1),
            halide=halide("softmax", y, x.softmax(1), x, y, a, n, b),
        ),
    )


def layernorm(r: int, c: int) -> Field:
    x, g, b, y = rand(r, c), rand(c), rand(c), torch.zeros(r, c)
    spec = """reduce k { in x: f32[r, c]; in g: f32[c]; in b: f32[c]; out y: f32[r, c]; over c;
              y = (x - mean(x)) * rsqrt(var(x) + 1e-5) * g + b; }"""
    return (
        spec,
        dict(r=r, c=c),
        [x, g, b],
        y,
        F.layer_norm(x, (c,), g, b),
        dict(
            torch=lambda: F.layer_norm(x, (c,), g, b),
            ort=onnxrt("LayerNormalization", [x, g, b], y),
            onednn=onednn("layernorm", x, g, b, y, dims(r, c)),
        ),
    )


def rmsnorm_bf16(r: int, c: int) -> Field:
    x, g, y = (rand(*s, dtype=torch.bfloat16) for s in ((r, c), (c,), (r, c)))
    spec = """reduce k { in x: bf16[r, c]; in g: bf16[c]; out y: bf16[r, c]; over c;
              y = x * rsqrt(mean(x * x) + 1e-5) * g; }"""
    return (
        spec,
        dict(r=r, c=c),
        [x, g],
        y,
        F.rms_norm(x, (c,), g, 1e-5),
        dict(torch=lambda: F.rms_norm(x, (c,), g, 1e-5), inductor=inductor(lambda: F.rms_norm(x, (c,), g, 1e-5))),
    )


def total(r: int, c: int, axis: int) -> Field:
    x = rand(r, c)
    y = torch.zeros(x.shape[1 - axis])
    spec = f"reduce k {{ in x: f32[r, c]; out y: f32[{'cr'[axis]}]; over {'rc'[axis]}; y = sum(x); }}"
    peers = dict(torch=lambda: torch.sum(x, axis, out=y), ort=onnxrt("ReduceSum", [x], y, [[axis]], keepdims=0))
    peers["inductor"] = inductor(lambda: x.sum(axis))
    if axis:
        peers["onednn"] = onednn("sum", x, y, dims(r, c), dims(r, 1), 2)
    return spec, dict(r=r, c=c), [x], y, x.double().sum(axis), peers


def argmax(r: int, c: int) -> Field:
    x, y = rand(r, c), torch.zeros(r, dtype=torch.int64)
    xn, yn = x.numpy(), y.numpy()
    spec = "reduce k { in x: f32[r, c]; out y: i64[r]; over c; y = argmax(x); }"
    return (
        spec,
        dict(r=r, c=c),
        [x],
        y,
        x.argmax(1),
        dict(
            torch=lambda: torch.argmax(x, 1, out=y),
            numpy=lambda: np.argmax(xn, 1, out=yn),
            ort=onnxrt("ArgMax", [x], y, axis=1, keepdims=0),
        ),
    )


def channel_var(n: int, c: int, s: int) -> Field:
    x, y = rand(n, c, s), torch.zeros(c)
    spec = "reduce k { in x: f32[n, c, s]; out y: f32[c]; over n, s; y = var(x); }"
    return (
        spec,
        dict(n=n, c=c, s=s),
        [x],
        y,
        x.var((0, 2), correction=0),
        dict(
            torch=lambda: torch.batch_norm_update_stats(x, None, None, 0.1),
            inductor=inductor(lambda: x.var((0, 2), correction=0)),
        ),
    )


def cross_entropy(r: int, c: int) -> Field:
    x, t, y = rand(r, c), torch.randint(c, (r,)), torch.zeros(r)
    spec = """reduce k { in x: f32[r, c]; in t: i64[r]; out y: f32[r]; over c;
              y = logsumexp(x) - x[c: t]; }"""

    def run() -> Tensor:
        return F.cross_entropy(x, t, reduction="none")

    return spec, dict(r=r, c=c), [x, t], y, run(), dict(torch=run, inductor=inductor(run))


def pool(fold: str, nhwc: int, n: int, c: int, h: int, k: int, s: int, p: int) -> Field:
    form = torch.channels_last if nhwc else torch.contiguous_format
    x = rand(n, c, h, h).contiguous(memory_format=form)

    def run() -> Tensor:
        return F.max_pool2d(x, k, s, p) if fold == "max" else F.avg_pool2d(x, k, s, p, count_include_pad=False)

    y = torch.zeros_like(run())
    a, b = ("n, h, w, c", "n, oh, ow, c") if nhwc else ("n, c, h, w", "n, c, oh, ow")
    spec = f"""pool k {{ in x: f32[{a}]; out y: f32[{b}];
               window h, w -> oh, ow: size={k}, stride={s}, pad={p}; y = {fold}(x); }}"""
    peers = dict(torch=run, onednn=onednn("pool", x, y, dims(*x.shape), dims(*y.shape), nhwc, fold == "max", k, s, p))
    peers["halide"] = halide("pool", y, run(), x, y, nhwc, fold == "max", n, c, h, y.shape[2], k, s, p)
    if not nhwc:
        peers["ort"] = onnxrt(
            "MaxPool" if fold == "max" else "AveragePool", [x], y, kernel_shape=[k, k], strides=[s, s], pads=[p] * 4
        )
    return spec, dict(n=n, c=c, h=h, w=h), [x], y, run(), peers


def by_plain(fn: Callable, tensors: list[Tensor], *sizes: int) -> tuple[Tensor, Peers]:
    def run() -> None:
        fn(*map(ptr, tensors), *map(C.c_int64, sizes))

    run()
    return tensors[-1].clone(), dict(plain_c=run)


def heat(h: int, w: int) -> Field:
    u, v = rand(h, w), torch.zeros(h, w)
    spec = """stencil k { in u: f32[h, w]; out v: f32[h, w]; over h, w; boundary interior;
              v = u + 0.1 * (u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1] - 4 * u); }"""
    right, peers = by_plain(plain.heat2d, [u, v], h, w)
    return spec, dict(h=h, w=w), [u], v, right, dict(peers, halide=halide("heat", v, right, u, v, h, w))


def wave(n: int) -> Field:
    u, old, c, v = rand(n, n, n), rand(n, n, n), rand(n, n, n), torch.zeros(n, n, n)
    rings = " + ".join(
        f"{k} * (u[{r},0,0] + u[-{r},0,0] + u[0,{r},0] + u[0,-{r},0] + u[0,0,{r}] + u[0,0,-{r}])"
        for r, k in enumerate([1.6, -0.2, 0.025396825, -0.0017857143], 1)
    )
    spec = f"""stencil k {{ in u: f32[z, y, x]; in old: f32[z, y, x]; in vel: f32[z, y, x]; out v: f32[z, y, x];
               over z, y, x; boundary interior; v = 2 * u - old + vel * (-8.5416667 * u + {rings}); }}"""
    right, peers = by_plain(plain.wave3d, [u, old, c, v], n)
    return (
        spec,
        dict(z=n, y=n, x=n),
        [u, old, c],
        v,
        right,
        dict(peers, halide=halide("wave", v, right, u, old, c, v, n)),
    )


def by_opencv(fn: Callable, x: Tensor, y: Tensor) -> tuple[Tensor, Peers]:
    xn, yn = x.numpy(), y.numpy()

    def run() -> None:
        fn(xn, yn)

    run()
    return y.clone(), dict(opencv=run)


def gauss(h: int, w: int) -> Field:
    x, y = rand(h, w), torch.zeros(h, w)
    spec = """stencil k { in x: f32[h, w]; out y: f32[h, w]; over h, w; boundary mirror;
              let a = 0.0625 * (x[0,-2] + x[0,2]) + 0.25 * (x[0,-1] + x[0,1]) + 0.375 * x;
              y = 0.0625 * (a[-2,0] + a[2,0]) + 0.25 * (a[-1,0] + a[1,0]) + 0.375 * a; }"""
    right, peers = by_opencv(lambda a, b: cv2.GaussianBlur(a, (5, 5), 0, dst=b), x, y)
    return spec, dict(h=h, w=w), [x], y, right, dict(peers, halide=halide("gauss", y, right, x, y, h, w))


def erode(h: int, w: int) -> Field:
    x = torch.randint(256, (h, w), dtype=torch.uint8)
    y, box = torch.zeros_like(x), np.ones((5, 5), np.uint8)
    spec = "stencil k { in x: u8[h, w]; out y: u8[h, w]; window h, w: size=5; boundary clamp; y = min(x); }"
    right, peers = by_opencv(lambda a, b: cv2.erode(a, box, dst=b), x, y)
    return spec, dict(h=h, w=w), [x], y, right, dict(peers, halide=halide("erode", y, right, x, y, h, w))


CASES = {
    "softmax-short": (softmax, 6144, 128, 1),
    "softmax-vocab": (softmax, 8, 50257, 1),
    "softmax-big": (softmax, 4096, 4096, 1),
    "softmax-channel": (softmax, 2, 21, 65536),
    "layernorm": (layernorm, 1024, 768),
    "rmsnorm-bf16": (rmsnorm_bf16, 512, 4096),
    "sum-rows": (total, 4096, 8192, 1),
    "sum-cols": (total, 8192, 768, 0),
    "sum-short": (total, 500000, 10, 1),
    "argmax": (argmax, 32, 32000),
    "channel-var": (channel_var, 32, 128, 784),
    "cross-entropy": (cross_entropy, 128, 32000),
    "maxpool-nhwc": (pool, "max", 1, 8, 64, 112, 3, 2, 1),
    "maxpool-nchw": (pool, "max", 0, 8, 64, 112, 3, 2, 1),
    "avgpool-nhwc": (pool, "mean", 1, 8, 192, 35, 3, 1, 1),
    "avgpool-nchw": (pool, "mean", 0, 8, 256, 28, 2, 2, 0),
    "heat2d": (heat, 4096, 4096),
    "wave3d": (wave, 200),
    "gauss5": (gauss, 1080, 1920),
    "erode5": (erode, 1080, 1920),
}
