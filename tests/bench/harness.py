"""What the benchmarks share: building a spec as a user would, calling it, and timing it."""

import ctypes as C
import functools
import math
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

Runner = Callable[[], Any]
Peers = dict[str, Runner]


def ptr(t: Tensor) -> C.c_void_p:
    return C.c_void_p(t.data_ptr())


@functools.cache
def built(spec: str, options: tuple[str, ...]) -> tuple[C.CDLL, str]:
    """The spec's library, and its header."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.fold").write_text(spec)
        subprocess.run(
            [os.environ["FOLDC"], "k.fold", "--arch", "native", *options, "-o", "k.c"], cwd=folder, check=True
        )
        subprocess.run(
            ["cc", "-O2", "-fopenmp", "-shared", "-fPIC", "k.c", "-o", "k.so", "-lm"], cwd=folder, check=True
        )
        return C.CDLL(f"{folder}/k.so"), Path(folder, "k.h").read_text()


def compiled(spec: str, defines: tuple[str, ...]) -> tuple[Runner, list[str]]:
    """The function of the spec's kernel `k`, and the names of its arguments."""
    library, header = built(spec, defines)
    return library.k, re.findall(r"(\w+)(?:,|$)", re.findall(r"\bint k\((.*?)\);", header, re.S)[0])


def bind(spec: str, arguments: dict[str, Any], output: Tensor, defines: Sequence[str] = ()) -> Runner:
    """A call on these inputs and params. A size that is not among them is taken from a tensor."""
    function, names = compiled(spec, tuple(defines))
    known = {re.findall(r"\bout (\w+):", spec)[0]: output} | arguments
    for name, dims in re.findall(r"\b(?:in|out) +(\w+): \w+\[(.*?)\]", spec):
        known = dict(zip(re.findall(r"[a-z]\w*", dims), known[name].shape, strict=False)) | known
    words = [ptr(known[name]) if torch.is_tensor(known[name]) else C.c_int64(known[name]) for name in names]
    assert function(*words) == 0, spec
    return lambda alive=known: function(*words)


def error_of(output: Tensor, right: Tensor) -> float:
    return ((output.double() - right.double()).abs().max() / right.double().abs().max()).item()


def best_times(runners: Peers, rounds: int = 3, burst: float = 0.05) -> dict[str, float]:
    """The least median over interleaved bursts; the pause lets the last runner's threads go idle."""
    best = dict.fromkeys(runners, math.inf)
    for _ in range(rounds):
        for name, run in runners.items():
            time.sleep(0.02)
            run()
            times, until = [], time.perf_counter() + burst
            while len(times) < 3 or time.perf_counter() < until:
                start = time.perf_counter()
                run()
                times.append(time.perf_counter() - start)
            best[name] = min(best[name], float(np.median(times)))
    return best


def geometric_mean(ratios: Sequence[float]) -> float:
    return math.exp(np.mean(np.log(ratios)))
