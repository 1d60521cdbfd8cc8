"""Specs and their options; and kernels among threads and processes."""

import copy
import doctest
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from common import MOMENTS, ROOT, SCALE, example, numbers, softmax_of
from numpy.testing import assert_allclose, assert_array_equal

import foldc

X = numbers(2, 3)


def test_a_spec_is_read_once_as_it_was_saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = Path("{é}.fold")
    path.write_bytes(b"\xef\xbb\xbf// caf\xc3\xa9\r\n" + SCALE.encode() + b"\r\n")
    kernels = foldc.load(path), foldc.load(str(path))
    path.unlink()
    for kernel in kernels:
        assert_array_equal(kernel(X), 2 * X)


def test_headers_are_found_from_where_the_spec_was_loaded(tmp_path, monkeypatch):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/gain.h").write_text("float gain(float x) { return x * 7; }")
    monkeypatch.chdir(tmp_path)
    kernel = foldc.load('c {\n#include "gain.h"\n}\n' + SCALE.replace("x * by", "gain(x) * by"), include="lib")
    monkeypatch.chdir("/")
    assert_array_equal(kernel(X), 14 * X)


def test_options_choose_the_kernel_and_its_types():
    spec = "type T = f32; const K = 1; reduce plus { in x: T[n]; out y: T[n]; y = x + K; }" + SCALE
    plus = foldc.load(
        spec, kernel="plus", defines={"T": np.int16, "K": 5, "n": 2}, schedule="simd_width=1, tier=serial"
    )
    assert plus(np.array([1, 2], np.int16)).tolist() == [6, 7]
    assert (plus.name, plus.dims, repr(plus)) == ("plus", ("n",), "<foldc.Kernel plus(in x: i16[n]; out y: i16[n])>")
    assert plus.arguments[1] == foldc.Argument("y", "out", "i16", ("n",), (2,))
    with pytest.raises(foldc.Error, match="'n'") as fault:
        plus(np.zeros(3, np.int16))
    assert fault.value.code == 5


def test_a_fault_in_a_spec_has_its_line_and_a_caret(tmp_path):
    path = tmp_path / "bad.fold"
    path.write_text("reduce k { in x: f32[n]; out y: f32[n];\n    y = x + oops; }\n")
    with pytest.raises(foldc.Error) as fault:
        foldc.load(path)
    message, line, caret = str(fault.value).splitlines()
    assert message.startswith(f"{path}:2:13: error: ") and caret.index("^") == line.index("oops")
    thawed = pickle.loads(pickle.dumps(fault.value))
    assert (type(thawed), str(thawed), thawed.code) == (foldc.Error, str(fault.value), 32)


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        ("absent.fold", {}, "cannot read 'absent.fold': No such file"),
        (SCALE + "\0", {}, "NUL"),
        (SCALE + MOMENTS, {}, "several kernels; choose one of scale, moments"),
        (SCALE, {"kernel": "other"}, "other"),
        (SCALE, {"defines": {"K": 1}}, "'K'"),
        (SCALE, {"schedule": {"tier": "fast"}}, "fast"),
        (SCALE, {"schedule": {"tier": "warp"}, "device": "cpu"}, "tier=warp is refused"),
        (SCALE, {"device": "gpu"}, "not 'gpu'"),
    ],
)
def test_a_bad_load_says_why(spec, options, message):
    with pytest.raises(foldc.Error, match=message):
        foldc.load(spec, **options)


def test_loading_and_shapes_need_no_compiler(monkeypatch):
    monkeypatch.setenv("CC", "/absent/cc")
    assert example("maxpool").shape("at", x=(2, 9, 12, 3)) == (2, 5, 6, 3)
    assert example("fp8_groups").shape("scale", rows=4, weight=(384,)) == (4, 3)
    with pytest.raises(foldc.Error, match="a tuple of 4 sizes"):
        example("maxpool").shape("y", x=(2, 9))
    with pytest.raises(foldc.Error, match="'/absent/cc' was not found") as fault:
        foldc.load(SCALE + "// never compiled")(X)
    assert fault.value.code == 34


def test_each_shape_is_specialised_once(monkeypatch):
    kernel, load, defined = foldc.load(SCALE, specialise=True), foldc._core.load, []

    def watched(*options):
        defined.append([value for _, value in options if value.startswith((b"rows=", b"cols="))])
        return load(*options)

    monkeypatch.setattr(foldc._core, "load", watched)
    for x in X, numbers(4, 5), X, numbers(2, 2, 5):
        assert_array_equal(kernel(x), 2 * x)
    assert defined == [[b"rows=2", b"cols=3"], [b"rows=4", b"cols=5"]]


def test_the_simulator_takes_the_hosts_arrays():
    kernel = example("softmax", device="sim:sm_90", schedule={"tier": "warp"}, defines={"cols": 3})
    assert_allclose(kernel(X / 10), softmax_of(X / 10), rtol=1e-5)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_run_a_kernel_and_return_its_results(method):
    moments, x, w = foldc.load(MOMENTS), numbers(600, 900), numbers(600)
    wanted = moments(x, w)  # large enough to start OpenMP's threads, which a fork loses
    with multiprocessing.get_context(method).Pool(1) as pool:
        got = pool.apply_async(copy.deepcopy(moments), (x, w)).get(120)
    assert type(got) is type(wanted)
    assert_array_equal(got.down, x.sum(0))


def test_a_child_runs_the_kernel_that_it_inherits():
    scale, x = foldc.load(SCALE), numbers(1000, 1000)
    scale(x)
    child = multiprocessing.get_context("fork").Process(target=lambda: assert_array_equal(scale(x), 2 * x), daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


def test_threads_share_a_kernel_from_its_first_call():
    scale = foldc.load(SCALE)
    with ThreadPoolExecutor(8) as pool:
        for by, y in enumerate(pool.map(lambda by: scale(X, by), range(200))):
            assert_array_equal(y, by * X)


def test_other_threads_run_during_a_call():
    count = foldc.load(
        "stencil one { in u: i64[n]; out v: i64[n]; over n; boundary wrap; v = u[1] + 1; }"
        "program count { inout u: i64[n]; param steps: i64; repeat (steps) { u = one(u); } }"
    )
    u, steps = np.zeros(1, np.int64), 10_000_000
    count(u, 0)
    thread, seen = threading.Thread(target=count, args=(u, steps)), set()
    thread.start()
    while thread.is_alive():
        seen.add(int(u[0]))
        time.sleep(0.001)
    assert u[0] == steps and seen - {0, steps}


def test_the_package_has_the_command_and_imports_no_library():
    said = subprocess.run([sys.executable, "-m", "foldc", "--version"], capture_output=True, text=True, check=True)
    assert foldc.__version__ in said.stdout
    subprocess.run(
        [sys.executable, "-c", "import foldc, sys; assert not {'numpy', 'torch'} & {*sys.modules}"], check=True
    )


def test_the_examples_of_the_manual_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.symlink(ROOT / "examples/learning/softmax.fold", "softmax.fold")
    displays = [part.split("\n", 1)[1] for part in (ROOT / "man/foldc-python.3").read_text().split(".Bd -literal")[1:]]
    sessions = [text.split(".Ed")[0].replace("\\&", "") for text in displays if text.startswith(">>>")]
    test = doctest.DocTestParser().get_doctest("\n".join(sessions), {}, "foldc-python(3)", None, 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert failed == 0 and tried >= 10


def test_the_example_of_the_readme_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.symlink(ROOT / "examples/learning/softmax.fold", "softmax.fold")
    np.save("logits.npy", X / 10)
    exec((ROOT / "README.md").read_text().split("```python")[1].split("```")[0], names := {})
    assert_allclose(names["p"], softmax_of(X / 10), rtol=1e-5)
