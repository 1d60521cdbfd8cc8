"""Races foldc's C output against the fastest peer and the memory roof, on the same buffers.

Threads: every core that the process may use, so `taskset -c 0` gives the one-thread race.
"""

import argparse
import ctypes as C
import re
import sys
from pathlib import Path

import torch
from chart import Result, draw
from field import CASES, THREADS, plain, versions
from harness import best_times, bind, error_of, geometric_mean, ptr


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
    out.zero_()
    inputs = dict(zip(re.findall(r"\bin (\w+):", spec), ins, strict=True))
    runners["foldc"] = bind(spec, inputs | sizes, out, [] if free else [f"-D{k}={v}" for k, v in sizes.items()])
    tolerance = 2e-2 if out.dtype == torch.bfloat16 else 1e-4
    error = error_of(out, right)
    assert error <= (tolerance if out.is_floating_point() else 0), f"{name}: wrong by {error}"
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
    mean = geometric_mean(ratios)
    print(f"foldc is {mean:.2f}x the fastest peer (geometric mean), {min(ratios):.2f}x at worst")
    if args.chart:
        args.chart.write_text(draw(results, f"Speed over the fastest peer: {mean:.2f}x (geometric mean)", machine))
    sys.exit(mean < args.mean or min(ratios) < args.worst)


if __name__ == "__main__":
    main()
