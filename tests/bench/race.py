"""Races foldc's C output against the fastest peer and the memory roof, on the same buffers.

Threads: every core that the process may use, so `taskset -c 0` gives the one-thread race.
"""

import argparse
import ctypes as C
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from chart import Result, draw
from field import CASES, THREADS, Peers, Runner, plain, ptr, versions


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


def build(spec: str, sizes: dict[str, int], folder: str) -> Runner:
    with open(f"{folder}/k.fold", "w") as f:
        f.write(spec)
    defines = [f"-D{k}={v}" for k, v in sizes.items()]
    subprocess.run([os.environ["FOLDC"], "k.fold", "--arch", "native", *defines, "-o", "k.c"], cwd=folder, check=True)
    subprocess.run(["cc", "-O2", "-fopenmp", "-shared", "-fPIC", "k.c", "-o", "k.so", "-lm"], cwd=folder, check=True)
    return C.CDLL(f"{folder}/k.so").k


def race(name: str, free: bool) -> Result:
    make, *args = CASES[name]
    spec, sizes, ins, out, right, peers = make(*args)
    read, written = sum(t.nbytes for t in ins), out.nbytes
    src = ins[0] if ins[0].nbytes > 0.99 * read else torch.ones(read, dtype=torch.uint8)
    dst = torch.ones(written + 64, dtype=torch.uint8)
    runners = dict(peers)
    for stream in (0, 1):
        runners[f"roof{stream}"] = lambda s=stream: plain.roof(
            ptr(src), C.c_int64(src.nbytes), ptr(dst), C.c_int64(written), s
        )
    with tempfile.TemporaryDirectory() as folder:
        kernel = build(spec, {} if free else sizes, folder)
    order = dict.fromkeys(re.findall(r"\w+", " ".join(re.findall(r": \w+\[(.*?)\]", spec))))
    pointers = [ptr(t) for t in (*ins, out)] + [C.c_int64(sizes[d]) for d in order if d in sizes]
    out.zero_()
    assert kernel(*pointers) == 0, name
    tolerance = 2e-2 if out.dtype == torch.bfloat16 else 1e-4
    error = (out.double() - right.double()).abs().max() / right.double().abs().max()
    assert error <= (tolerance if out.is_floating_point() else 0), f"{name}: wrong by {error}"
    runners["foldc"] = lambda: kernel(*pointers)
    t = best_times(runners)
    roof, leader = min(t["roof0"], t["roof1"]), min(peers, key=t.get)
    line = f"{name:16} roof {roof * 1e6:7.0f} us; {leader:8} at {roof / t[leader]:4.0%} of it"
    line += f"; foldc at {roof / t['foldc']:4.0%}, {t[leader] / t['foldc']:.2f}x"
    print(line, " | ", " ".join(f"{p} {t[p] * 1e6:.0f}" for p in peers), flush=True)
    return Result(name, leader, t[leader] / t["foldc"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="prefixes of: " + " ".join(CASES))
    parser.add_argument("--free", action="store_true", help="generate without -D, for any size")
    parser.add_argument("--mean", type=float, default=0, help="fail below this geometric mean")
    parser.add_argument("--worst", type=float, default=0, help="fail if a case is below this")
    parser.add_argument("--chart", type=Path, help="write the results here, as SVG")
    args = parser.parse_args()
    names = [name for name in CASES if name.startswith(tuple(args.names) or "")]
    if not names:
        parser.error("no case has such a name")
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = f"{cpu[1] if cpu else 'an unnamed CPU'}, {THREADS} thread{'s' * (THREADS > 1)}"
    print(machine, versions(), sep="\n", flush=True)
    results = [race(name, args.free) for name in names]
    ratios = [result.ratio for result in results]
    mean = math.exp(np.mean(np.log(ratios)))
    print(f"foldc is {mean:.2f}x the fastest peer (geometric mean), {min(ratios):.2f}x at worst")
    if args.chart:
        args.chart.write_text(draw(results, f"Speed over the fastest peer: {mean:.2f}x (geometric mean)", machine))
    sys.exit(mean < args.mean or min(ratios) < args.worst)


if __name__ == "__main__":
    main()
