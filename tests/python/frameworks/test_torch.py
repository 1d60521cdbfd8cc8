"""PyTorch's tensors, and custom ops. tests/gpu/report/package.py has the checks for a GPU."""

import copy
import pickle
import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F
from common import AXPY, DIFFERENCE, MOMENTS, NARROW, ROOT, SCALE, STRIDED, example
from torch import randn
from torch.testing import assert_close

import foldc
from foldc._libraries import LIBRARIES, Torch

scale = foldc.load(SCALE)


def test_results_are_tensors():
    x, w = randn(2, 3, 40), randn(2, 3)
    assert_close(example("softmax")(x), x.softmax(-1))
    assert_close(tuple(foldc.load(MOMENTS)(x, w)), (w * x.sum(2), x.argmax(2), x.sum((0, 1))))
    assert_close(foldc.load(DIFFERENCE)(w[0]), F.pad(w[0, 2:] - w[0, :1], (1, 1)))
    assert scale(x[:, :0]).shape == (2, 0, 40)


@pytest.mark.parametrize("spec", [SCALE, STRIDED])
def test_views_are_read_and_written(spec):
    kernel, x, whole = foldc.load(spec), randn(3, 4, 5), torch.zeros(4, 2, 5)
    for view in x.permute(2, 0, 1), x[:, 1:3], x[0, 0].expand(2, 3, 5), torch.complex(x, x).conj().imag:
        assert_close(kernel(view), 2 * view)
    kernel(x[0], y=whole[:, 1])
    assert_close(whole, torch.stack([0 * x[0], 2 * x[0]], 1))


def test_a_release_without_the_exchange_api():
    class Older(torch.Tensor):
        pass

    LIBRARIES[Older] = Torch(torch)
    LIBRARIES[Older].exchange = None
    x = randn(3, 4, 5)[1:, ::2]
    assert_close(scale(x.as_subclass(Older)), 2 * x)


def test_bf16_and_fp8():
    types = torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2
    inputs = [randn(200).to(type_)[::2] for type_ in types]
    a, b, c = (x.float() for x in inputs)
    for got, wanted, type_ in zip(foldc.load(NARROW)(*inputs), (b + c, a + c, a - b), types, strict=True):
        assert got.dtype == type_ and torch.equal(got.float(), wanted.to(type_).float())


def test_no_gradient_is_silently_lost_or_spoilt():
    p, x = torch.nn.Parameter(randn(2, 3)), randn(2, 3)
    with pytest.raises(foldc.Error, match=r"'x' cannot be passed: .* use foldc\.torch\.op"):
        scale(p)
    loss = (p * p).sum()
    with torch.no_grad():
        wanted = p + 2 * x
        assert_close(foldc.load(AXPY)(p, x, 2), wanted)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        assert_close(scale(x, y=torch.empty_like(x)), 2 * x)


def test_what_has_no_memory_is_refused():
    for x in torch.empty(2, 3, device="meta"), torch.eye(3).to_sparse():
        with pytest.raises(foldc.Error, match=r"^'x' cannot be passed: .*$"):
            scale(x)
    with pytest.raises(foldc.Error, match="no memory"):
        torch.func.functionalize(lambda x: scale(x[1:]))(randn(4, 8))
    with pytest.raises(foldc.Error, match="no memory"):
        torch.func.functionalize(lambda y: scale(torch.ones(3, 8), y=y[1:]))(randn(4, 8))
    with pytest.raises(foldc.Error, match="no memory"), torch._subclasses.FakeTensorMode():
        scale(torch.empty(400, 800)[1:])


class Rows(torch.utils.data.Dataset):
    def __init__(self):
        self.moments = foldc.load(MOMENTS)

    def __len__(self):
        return 4

    def __getitem__(self, i):
        return self.moments(torch.full((600, 900), float(i)), torch.ones(600))


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_data_loaders_workers_run_kernels(method):
    rows = Rows()
    rows[0]
    (batch,) = torch.utils.data.DataLoader(rows, 4, num_workers=1, multiprocessing_context=method, timeout=120)
    assert batch.total[:, 0].tolist() == [0, 900, 1800, 2700]


def rmsnorm_op():
    return foldc.torch.op(*(example(name, defines={"T": torch.float32}) for name in ("rmsnorm", "rmsnorm_grad")))


def with_gradients(function, *inputs):
    inputs = [x.clone().requires_grad_() for x in inputs]
    y = function(*inputs)
    return y, torch.autograd.grad(y.sin().sum(), inputs)


def compiled(function, **options):
    torch.compiler.reset()
    return torch.compile(function, fullgraph=True, **options)


@pytest.mark.parametrize("wrap", [lambda function: function, compiled])
def test_an_op_has_pytorchs_values_and_gradients(wrap):
    rmsnorm, x, g = rmsnorm_op(), randn(3, 2, 40), randn(40)
    got = with_gradients(wrap(lambda x, g: rmsnorm(x.transpose(0, 1) + 1, g, eps=0.5) * 3), x, g)
    assert_close(
        got,
        with_gradients(lambda x, g: F.rms_norm(x.transpose(0, 1) + 1, [40], g, 0.5) * 3, x, g),
        rtol=1e-4,
        atol=1e-4,
    )


def test_an_op_passes_pytorchs_own_checks():
    arguments = randn(2, 3, 8, requires_grad=True), randn(8, requires_grad=True), None, None, None
    assert set(torch.library.opcheck(rmsnorm_op()._op, arguments).values()) == {"SUCCESS"}


def test_one_graph_serves_every_size():
    rmsnorm = rmsnorm_op()
    function = compiled(lambda x, g: rmsnorm(x, g), dynamic=True, backend="aot_eager")
    with torch._dynamo.config.patch(error_on_recompile=True):
        for shape in (2, 3, 8), (5, 7, 11):
            x, g = randn(*shape), randn(shape[-1])
            wanted = with_gradients(lambda x, g: F.rms_norm(x, g.shape, g, 1e-6), x, g)
            assert_close(with_gradients(function, x, g), wanted, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("dynamic", [None, False, True])
def test_a_pools_gradient_takes_its_outputs_and_sizes(dynamic):
    maxpool = foldc.torch.op(example("maxpool"), example("maxpool_grad"))

    def function(x):
        return maxpool(x).y

    def peer(x):
        return F.max_pool2d(x.permute(0, 3, 1, 2), 3, 2, 1).permute(0, 2, 3, 1)

    run = function if dynamic is None else compiled(function, dynamic=dynamic, backend="aot_eager")
    for x in randn(2, 9, 12, 3), randn(4, 8, 7, 5):
        assert_close(with_gradients(run, x), with_gradients(peer, x))


def test_an_inout_changes_under_compile():
    axpy, y, x = foldc.torch.op(AXPY), randn(6), randn(6)
    wanted = y + 3 * x
    assert_close(compiled(lambda y, x: axpy(y, x, 3.0) + 1)(y, x), wanted + 1)
    assert_close(y, wanted)


def test_an_op_is_registered_once_and_can_be_pickled():
    rmsnorm = rmsnorm_op()
    assert rmsnorm is rmsnorm_op() is pickle.loads(pickle.dumps(rmsnorm)) is copy.deepcopy(rmsnorm)
    assert rmsnorm is not foldc.torch.op(rmsnorm.forward)


def test_gradients_that_do_not_match_are_named():
    with pytest.raises(foldc.Error, match=r"'w', which 'scale' does not explain; .* dy"):
        foldc.torch.op(SCALE, MOMENTS)
    with pytest.raises(foldc.Error, match="inout"):
        foldc.torch.op(AXPY, SCALE)
    product = foldc.torch.op(
        "reduce product { in a: f32[n]; in b: f32[n]; out y: f32[n]; y = a * b; }",
        "reduce partial { in b: f32[n]; in grad_y: f32[n]; out grad_a: f32[n]; grad_a = grad_y * b; }",
    )
    a, b = randn(3, requires_grad=True), randn(3)
    product(a, b).sum().backward()
    assert_close(a.grad, b)
    with pytest.raises(foldc.Error, match="'b' requires a gradient, but 'partial' has no output 'db'"):
        product(a, b.requires_grad_()).sum().backward()


def test_a_gradient_has_the_params_of_the_forward_call():
    backward = "reduce b { in dy: f32[rows, cols]; param by: f32 = 1; out dx: f32[rows, cols]; dx = by * dy; }"
    for forward, by in (scale, 2), (foldc.load(SCALE, defines={"by": 0.25}), 0.25):
        x = randn(2, 3, requires_grad=True)
        foldc.torch.op(forward, backward)(x).sum().backward()
        assert_close(x.grad, torch.full((2, 3), float(by)))
    with pytest.raises(foldc.Error, match="has the param 'buy', but 'scale' has not"):
        foldc.torch.op(scale, backward.replace("by", "buy"))


def test_a_gradient_that_would_be_wrong_is_refused():
    x, g, p = randn(2, 8), randn(8), torch.nn.Parameter(torch.tensor(0.5))
    for call in lambda: rmsnorm_op()(x, g, eps=p), lambda: scale(x, p), lambda: foldc.torch.op(AXPY)(g * p, g, 1):
        with pytest.raises(foldc.Error, match="gradient"):
            call()
    with pytest.raises(foldc.Error, match="forward-mode"):
        torch.func.jvp(lambda x: rmsnorm_op()(x, g), (x,), (x,))
    assert_close(scale(x, p.detach()), x / 2)


def test_tracing_checks_its_tensors():
    x, g = torch.empty(2, 8, device="meta"), torch.empty(8, device="meta")
    assert rmsnorm_op()(x, g).shape == (2, 8)
    for message, inputs in {"device meta": (randn(2, 8), g), "float64": (x.double(), g), "'cols'": (x, g[1:])}.items():
        with pytest.raises(RuntimeError, match=message):
            rmsnorm_op()(*inputs)


@pytest.mark.parametrize("wrap", [lambda function: function, lambda function: compiled(function, backend="aot_eager")])
def test_autocast_gives_the_kernel_its_types(wrap):
    rmsnorm, x, w, g = rmsnorm_op(), randn(2, 8), randn(8, 8), randn(8)
    with torch.autocast("cpu", torch.bfloat16):
        assert_close(wrap(lambda x: rmsnorm(x @ w, g))(x), F.rms_norm((x @ w).float(), [8], g, 1e-6))


def test_a_derived_size_fixes_only_what_it_is_derived_from():
    pairs = foldc.torch.op("reduce pairs { in x: f32[rows, (n, two=2)]; out y: f32[rows, n]; y = sum(x over two); }")
    function = compiled(lambda x: pairs(x) + 1, dynamic=True, backend="aot_eager")
    with torch._dynamo.config.patch(error_on_recompile=True):
        for x in randn(2, 3, 8), randn(5, 7, 8):
            assert_close(function(x), x[..., ::2] + x[..., 1::2] + 1)
    assert function(randn(5, 7, 10)).shape == (5, 7, 5)


def test_an_op_has_one_name_wherever_its_spec_lies(tmp_path):
    (tmp_path / "scale.fold").write_text(SCALE)
    assert foldc.torch.op(tmp_path / "scale.fold") is foldc.torch.op(SCALE)


def test_the_example_trains_as_pytorch_does():
    script = ROOT / "examples/projects/python/train.py"
    said = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert said.returncode == 0 and "the losses match" in said.stdout, said.stdout + said.stderr
