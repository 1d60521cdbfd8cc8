"""Checks foldc on a real GPU, and times it beside a copy, PyTorch and torch.compile.

Exits with 0 if all is right, 1 if a check failed or a target was missed, and 3 without a GPU.
With --device sim:ARCH it rehearses on the simulator, at small sizes and with no targets.
"""

import argparse
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from timed import Case, cases

HERE = Path(__file__).resolve().parent
EXAMPLES = sorted((HERE.parents[2] / "examples").glob("*.fold"))
TIERS = ("serial", "warp", "block", "tiled", "split")
MISSING = 3

# Between them, these reach every kernel that has a barrier, a shuffle or shared memory.
SANITIZED = (
    ("softmax", "rows=5 cols=301"),
    ("softmax", "rows=3 cols=5001"),
    ("softmax", "rows=2 cols=20001"),
    ("layernorm", "rows=2 cols=9001 -Stier=split"),
    ("layernorm", "rows=70 cols=201 -Stier=tiled"),
    ("heat", "h=70 w=131"),
    ("gaussian", "h=70 w=131"),
    ("adaptive_pool", "n=1 c=3 h=150 w=170"),
)


@dataclass
class Outcome:
    status: int
    out: str
    err: str


class Report:
    def __init__(self, build: Path, device: str, arch: str, seconds: float, shares: bool) -> None:
        self.build, self.device, self.arch = build, device, arch
        self.foldc = str(build / "foldc")
        self.simulated = device.startswith("sim:")
        self.shares = shares  # whether there are several parts
        self.left, self.deadline, self.failures = seconds, 0.0, 0

    def begin(self, title: str, share: float) -> None:
        """Starts a part that may take this share of the time that is left."""
        now = time.monotonic()
        self.left += self.deadline - now if self.deadline else 0
        share = share if self.shares else 1
        self.deadline = now + self.left * share
        self.left -= self.left * share
        print(f"\n{title}", flush=True)

    def run(self, command: list[str], text: str = "") -> Outcome:
        seconds = self.deadline - time.monotonic()
        if seconds <= 0:
            return Outcome(1, "", "not run: out of time")
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True, start_new_session=True) as job:
            try:
                out, err = job.communicate(text, seconds)
            except subprocess.TimeoutExpired:
                os.killpg(job.pid, signal.SIGKILL)
                return Outcome(1, job.communicate()[0], "stopped: out of time")
        return Outcome(job.returncode, out, err)

    def run_all(self, jobs: dict[str, list[str]]) -> None:
        counts = {"passed": 0, "skipped": 0, "FAILED": 0}
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            for name, outcome in zip(jobs, pool.map(self.run, jobs.values()), strict=True):
                lacks_tool = outcome.status == MISSING and re.search("libclang|^no ", outcome.err)
                verdict = "skipped" if lacks_tool or "is refused" in outcome.err else "FAILED"
                verdict = verdict if outcome.status else "passed"
                counts[verdict] += 1
                said = (outcome.err + outcome.out).strip().splitlines()[: 12 if verdict == "FAILED" else 1]
                if outcome.status or outcome.err:
                    print(f"  {verdict} {name}:", "\n    ".join(said) or f"status {outcome.status}", flush=True)
        self.failures += counts["FAILED"]
        print("  " + ", ".join(f"{count} {verdict}" for verdict, count in counts.items()))

    def check(self, spec: Path, *words: str) -> list[str]:
        return [self.foldc, "check", "--device", self.device, str(spec), *words]


def check_values(report: Report) -> None:
    report.begin("Every example and tier against the reference, through libfoldc", 0.25)
    jobs = {spec.stem: report.check(spec) for spec in EXAMPLES}
    for spec in EXAMPLES:
        if re.search(r"^(reduce|pool) ", spec.read_text(), re.MULTILINE):
            jobs |= {f"{spec.stem} tier={tier}": report.check(spec, f"-Stier={tier}") for tier in TIERS}
    report.run_all(jobs)


def check_files(report: Report) -> None:
    report.begin("Every example's generated files against its CPU code: by the GPU's compiler, and --jit", 0.6)
    script = [sys.executable, "-B", str(HERE / "generated.py"), str(report.build), report.device, report.arch]
    report.run_all({f"{spec.stem} {way}": [*script, way, str(spec)] for spec in EXAMPLES for way in ("source", "jit")})


def sanitize(report: Report) -> None:
    report.begin("compute-sanitizer", 1)
    if report.device.startswith("hip") or not shutil.which("compute-sanitizer"):
        print("  skipped: it needs CUDA, and compute-sanitizer along PATH")
        return
    jobs = {}
    for tool in "memcheck", "racecheck", "synccheck":
        sanitizer = ["compute-sanitizer", "--tool", tool, "--target-processes", "all", "--error-exitcode", "1"]
        for name, words in SANITIZED:
            spec = EXAMPLES[0].with_stem(name)
            jobs[f"{tool} {name} {words}"] = sanitizer + report.check(spec, *words.split())
    report.run_all(jobs)


def time_foldc(report: Report, case: Case) -> dict[str, float] | None:
    defines = [f"-D{name}={value}" for name, value in (case.sizes | {"T": case.type}).items()]
    outcome = report.run([report.foldc, "bench", "--json", "--device", report.device, *defines, "-"], case.spec)
    if outcome.status == 0:
        return json.loads(outcome.out)
    print(f"  FAILED {case.name}: {outcome.err.strip()}")
    report.failures += 1
    return None


def time_kernels(report: Report) -> None:
    report.begin("Speed, in microseconds", 0.6)
    table = cases(report.simulated)
    own = [time_foldc(report, case) for case in table]
    peer = report.run([sys.executable, "-B", str(HERE / "timed.py"), report.device])
    rivals = {row["name"]: row for row in map(json.loads, peer.out.splitlines())}
    print(f"  {'':44}{'foldc':>9}{'GB/s':>7}{'of copy':>9}{'PyTorch':>9}{'compiled':>9}")
    for case, mine in zip(table, own, strict=True):
        if not mine:
            continue
        seconds, rival = mine["seconds"], rivals.get(case.name, {})
        share = mine["copy_seconds"] / seconds
        misses = [f"under {case.target:.0%} of the copy"] * (share < case.target)
        misses += ["slower than torch.compile"] * (seconds > 1.02 * rival.get("compiled", seconds))
        misses *= not report.simulated
        report.failures += bool(misses)
        others = "".join(f"{rival[key] * 1e6:9.1f}" if key in rival else f"{'-':>9}" for key in ("eager", "compiled"))
        rate = mine["bytes"] / seconds / 1e9
        print(f"  {case.name:44}{seconds * 1e6:9.1f}{rate:7.0f}{share:9.0%}{others}  {', '.join(misses)}".rstrip())
    if peer.status:
        print(f"  PyTorch's times are incomplete: {''.join(peer.err.strip().splitlines()[-1:])}")


PARTS = {"values": check_values, "speed": time_kernels, "files": check_files, "sanitizer": sanitize}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder of foldc and libfoldc")
    parser.add_argument("--device", help="cuda:N, hip:N or sim:ARCH; by default the first GPU")
    parser.add_argument("--only", choices=PARTS, action="append", help="run only this part; repeatable")
    parser.add_argument("--seconds", type=float, default=450, help="after which what is left fails")
    args = parser.parse_args()
    build = args.build.resolve()
    survey = subprocess.run([build / "foldc", "devices"], capture_output=True, text=True, check=True).stdout
    gpus = dict(re.findall(r"^((?:cuda|hip):\d+) +(\w+),", survey, re.MULTILINE))
    device = args.device or next(iter(gpus), "")
    arch = device[4:] if device.startswith("sim:") else gpus.get(device) or gpus.get(f"{device}:0")
    print(survey, end="", flush=True)
    if not arch:
        print(f"gpu-report: no GPU {args.device or 'was found'}; --device sim:sm_90 rehearses", file=sys.stderr)
        return MISSING

    report = Report(build, device, arch, args.seconds, len(args.only or PARTS) > 1)
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(FOLDC=report.foldc, FOLDC_CACHE_DIR=cache)
        for name, part in PARTS.items():
            if name in (args.only or PARTS):
                part(report)
    print(f"\n{report.failures} failed or missed, on {device} ({arch})")
    return bool(report.failures)


if __name__ == "__main__":
    sys.exit(main())
