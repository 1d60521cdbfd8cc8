"""timed.py DEVICE PATTERN: checks and times the field's cases, and prints a line of JSON for each.

A time is in microseconds: the least of seven replays of a graph. Many processes compile at once, and take turns on the
card. On a simulated device, sizes are cut and times mean nothing.
"""

import contextlib
import fcntl
import itertools
import json
import math
import multiprocessing
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

os.environ.update(TORCHINDUCTOR_COMPILE_THREADS="1", OMP_NUM_THREADS="1")
import torch
from cases import CASES
from loaded import Kernel
from programs import PROGRAMS
from targets import TRIALS

DEVICE, PATTERN = sys.argv[1:3]
SIMULATED = DEVICE.startswith("sim:")
PLACE = "cpu" if SIMULATED else "cuda"


@contextlib.contextmanager
def the_card() -> Iterator[None]:
    with open(Path(os.environ["FOLDC_CACHE_DIR"]) / "card.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
        if not SIMULATED:
            torch.cuda.synchronize()


def microseconds(run: Callable[[], object], moved: int) -> float:
    start = time.perf_counter()
    run()
    if SIMULATED:
        return round((time.perf_counter() - start) * 1e6, 2)
    calls, graph = 4 if moved > 1 << 27 else 40, torch.cuda.CUDAGraph()
    graph.capture_begin(capture_error_mode="thread_local")
    for _ in range(calls):
        run()
    graph.capture_end()
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(8)]
    for mark in marks:
        graph.replay()
        mark.record()
    torch.cuda.synchronize()
    return round(min(a.elapsed_time(b) for a, b in itertools.pairwise(marks)) * 1e3 / calls, 2)


def is_right(got: torch.Tensor, wanted: torch.Tensor) -> bool:
    gap = (got.double() - wanted.double()).abs().nan_to_num(math.inf).max().item()
    share = {torch.float8_e4m3fn: 0.1, torch.bfloat16: 2e-2, torch.float32: 1e-4, torch.float64: 1e-7}.get(got.dtype)
    return gap <= (share * wanted.double().abs().max().item() if share else got.dtype == torch.int8)


def trial(kernel: Kernel, tensors: list[torch.Tensor], wanted: tuple, moved: int) -> float | str:
    outputs = kernel.split(tensors)[1]
    for output in outputs:
        output.fill_(math.nan if output.is_floating_point() else 77)
    taken = microseconds(kernel.bind(tensors), moved)
    return taken if all(is_right(*pair) for pair in zip(outputs, wanted, strict=True)) else "WRONG"


def race(name: str) -> dict:
    case = CASES.get(name) or PROGRAMS[name]
    if SIMULATED:
        case.sizes.update({dim: min(size, 24) for dim, size in case.sizes.items() if dim != "g"})
    kernels = {"fixed": Kernel(DEVICE, case, True), "free": Kernel(DEVICE, case, False)}
    if name in PROGRAMS:
        kernels |= {f"unfused_{form}": Kernel(DEVICE, case, form == "fixed", "fused_steps=0") for form in kernels}
    for schedule in (schedule for _, tried, schedules in TRIALS if tried == name for schedule in schedules):
        with contextlib.suppress(RuntimeError):  # this arch refuses it
            kernels[schedule] = Kernel(DEVICE, case, True, schedule)
    with the_card():
        tensors = kernels["fixed"].allocate(PLACE)
    inputs, peers = kernels["fixed"].split(tensors)[0], {} if name in PROGRAMS else {"eager": case.peer}
    if peers and not SIMULATED:
        torch.compiler.reset()
        peers["compiled"] = torch.compile(case.peer, dynamic=False)
        peers["compiled"](*inputs)
    moved = sum(tensor.nbytes for tensor in tensors)
    row = {
        "case": name,
        "kind": "program" if name in PROGRAMS else case.spec.split()[0],
        "bytes": moved,
        "streams": case.streams,
    }
    row["load_seconds"] = round(kernels["free"].load_seconds, 2)
    with the_card():
        # A graph's memcpy often runs at two thirds of a kernel's speed.
        source, target = (torch.randn(moved // 8 + 1, device=PLACE) for _ in range(2))
        row["copy"] = microseconds(lambda: torch.neg(source, out=target), moved)
        wanted = case.peer(*inputs)
        wanted = wanted if isinstance(wanted, tuple) else (wanted,)
        row |= {label: trial(kernel, tensors, wanted, moved) for label, kernel in kernels.items()}
        row |= {label: microseconds(lambda f=peer: f(*inputs), moved) for label, peer in peers.items()}
    return row


def start_worker() -> None:
    torch.set_grad_enabled(False)
    if SIMULATED:
        return
    from torch._inductor.runtime.triton_heuristics import CachingAutotuner

    CachingAutotuner.benchmark_all_configs = the_card()(CachingAutotuner.benchmark_all_configs)
    torch.cuda.set_device(int(DEVICE.partition(":")[2] or 0))
    torch.cuda.set_stream(torch.cuda.Stream())
    torch.zeros(1, device=PLACE)


def attempt(name: str) -> dict:
    try:
        return race(name)
    except Exception as fault:
        return {"case": name, "fault": repr(fault)[:400]}
    finally:
        if not SIMULATED and torch.cuda.memory_reserved() > 2 << 30:
            with the_card():
                torch.cuda.empty_cache()


if __name__ == "__main__":
    workers = min(14, max(2, len(os.sched_getaffinity(0)) - 2))
    with multiprocessing.get_context("spawn").Pool(workers, start_worker) as pool:
        for row in pool.imap_unordered(attempt, [name for name in CASES | PROGRAMS if re.search(PATTERN, name)]):
            print(json.dumps(row), flush=True)
