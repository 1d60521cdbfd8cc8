"""Checks foldc on a real GPU, and times it beside a copy, PyTorch and torch.compile.

Exits with 0 if all is right, 1 if a check failed or a target was missed, and 3 without a GPU.
With --device sim:ARCH it rehearses on the simulator, at small sizes and with no targets.
"""

import argparse
import importlib.util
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

from package import CHECKS
from targets import fusion_misses_of, gain_of, means_of, misses_of, peer_time, write_tables

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
EXAMPLES = sorted((ROOT / "examples").glob("*/*.fold"))
TIERS = ("serial", "warp", "block", "tiled", "split")
MISSING = 3

# Between them, these reach every kernel that has a barrier, a shuffle or shared memory.
SANITIZED = (
    ("examples/learning/softmax", "rows=5 cols=301"),
    ("examples/learning/softmax", "rows=3 cols=5001"),
    ("examples/learning/softmax", "rows=70 cols=4099"),
    ("examples/learning/softmax", "rows=2 cols=20001"),
    ("examples/learning/softmax", "rows=3 cols=2048"),
    ("examples/learning/layernorm", "rows=2 cols=9001 -Stier=split"),
    ("examples/learning/layernorm", "rows=70 cols=201 -Stier=tiled"),
    ("examples/learning/layernorm_grad", "rows=70 cols=128"),
    ("examples/learning/layernorm_grad", "rows=9 cols=2048"),
    ("examples/learning/fp8_groups", "rows=5 group=7"),
    ("examples/simulation/jacobi", "h=70 w=132"),
    ("examples/simulation/heat", "h=70 w=131"),
    ("examples/images/gaussian", "h=70 w=144"),
    ("tests/gpu/kernels", "-k chain n=2 h=37 w=70"),
    ("examples/statistics/moving_average", "series=9 t=5000"),
    ("examples/statistics/moving_average", "series=1 t=70001"),
    ("examples/images/integral", "h=900 w=70"),
    ("examples/learning/mamba", "batch=2 t=9 d=37"),
    ("examples/learning/route", "tokens=9 experts=200"),
    ("examples/learning/top_p", "rows=2 vocabulary=30001"),
    ("examples/statistics/rolling_median", "t=3000"),
    ("examples/learning/adaptive_pool", "n=1 c=3 h=150 w=170"),
    ("examples/simulation/heat_steps", "h=70 w=131"),
    ("examples/images/harris", "h=70 w=131"),
)


@dataclass
class Outcome:
    status: int
    out: str
    err: str


class Report:
    def __init__(self, args: argparse.Namespace, device: str, arch: str) -> None:
        self.build, self.device, self.arch = args.build.resolve(), device, arch
        self.foldc = str(self.build / "foldc")
        self.simulated = device.startswith("sim:")
        self.cases = args.cases or ("quantise bf16 1x|entropy f32 523x|gauss5 |heat2d-8steps" if self.simulated else "")
        self.tables = args.tables or args.build / "gpu-report"
        self.shares = len(args.only or PARTS) > 1
        self.left, self.deadline, self.failures = args.seconds, 0.0, 0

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


def check_package(report: Report) -> None:
    report.begin("The Python package, on the arrays of PyTorch, JAX and CuPy", 0.4)
    script = [sys.executable, "-B", "-Wignore", str(HERE / "package.py"), report.device]
    report.run_all({name.replace("_", " "): [*script, name] for name in CHECKS})


def sanitize(report: Report) -> None:
    report.begin("compute-sanitizer", 1)
    if report.device.startswith("hip") or not shutil.which("compute-sanitizer"):
        print("  skipped: it needs CUDA, and compute-sanitizer along PATH")
        return
    jobs = {}
    for tool in "memcheck", "racecheck", "synccheck":
        sanitizer = ["compute-sanitizer", "--tool", tool, "--target-processes", "all", "--error-exitcode", "1"]
        for name, words in SANITIZED:
            spec = ROOT / f"{name}.fold"
            jobs[f"{tool} {name} {words}"] = sanitizer + report.check(spec, *words.split())
    report.run_all(jobs)


def show_programs(report: Report, rows: list[dict]) -> None:
    if rows:
        print(f"  {'programs':44}" + "".join(f"{form:>9}{'unfused':>9}{'gain':>7}" for form in ("fixed", "free")))
    for row in rows:
        misses = [] if report.simulated else fusion_misses_of(row)
        report.failures += bool(misses)
        times = "".join(f"{row[f]:9.1f}{row[f'unfused_{f}']:9.1f}{gain_of(row, f):7.2f}" for f in ("fixed", "free"))
        print(f"  {row['case']:44}{times}  {', '.join(misses)}".rstrip())


def time_kernels(report: Report) -> None:
    report.begin("The field's speed, in microseconds", 0.6)
    if not importlib.util.find_spec("torch"):
        print("  skipped: it needs PyTorch")
        return
    outcome = report.run([sys.executable, "-B", str(HERE / "timed.py"), report.device, report.cases])
    rows = sorted((json.loads(line) for line in outcome.out.splitlines()), key=lambda row: row["case"])
    wrong = [row for row in rows if "fault" in row or "WRONG" in row.values()]
    rows = [row for row in rows if row not in wrong]
    kernels = [row for row in rows if row["kind"] != "program"]
    print(f"  {'':44}{'fixed':>9}{'free':>9}{'copy':>9}{'PyTorch':>9}")
    for row in kernels:
        misses = [] if report.simulated else misses_of(row, "fixed") + misses_of(row, "free")
        report.failures += bool(misses)
        times = "".join(f"{time:9.1f}" for time in (row["fixed"], row["free"], row["copy"], peer_time(row)))
        print(f"  {row['case']:44}{times}  {', '.join(misses)}".rstrip())
    for title, mean, target in means_of(kernels, "fixed") + means_of(kernels, "free"):
        missed = mean < target and not report.simulated
        report.failures += missed
        print(f"  {title:44}{mean:9.2f}{f'  under {target}' * missed}")
    show_programs(report, [row for row in rows if row not in kernels])
    for row in wrong:
        print(f"  FAILED {row}")
    if outcome.status:
        print(f"  FAILED after {len(rows)} cases: {''.join(outcome.err.strip().splitlines()[-1:])}")
    report.failures += len(wrong) + bool(outcome.status)
    write_tables(rows, report.tables)
    print(f"  field.csv and tuning.csv are in {report.tables}")


PARTS = {
    "values": check_values,
    "speed": time_kernels,
    "python": check_package,
    "files": check_files,
    "sanitizer": sanitize,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder of foldc, libfoldc and python/")
    parser.add_argument("--device", help="cuda:N, hip:N or sim:ARCH; by default the first GPU")
    parser.add_argument("--only", choices=PARTS, action="append", help="run only this part; repeatable")
    parser.add_argument("--seconds", type=float, default=540, help="after which what is left fails")
    parser.add_argument("--cases", help="a regular expression for the names of those to time")
    parser.add_argument("--tables", type=Path, help="the folder for the times; by default gpu-report, under the build")
    args = parser.parse_args()
    survey = subprocess.run(
        [args.build.resolve() / "foldc", "devices"], capture_output=True, text=True, check=True
    ).stdout
    gpus = dict(re.findall(r"^((?:cuda|hip):\d+) +(\w+),", survey, re.MULTILINE))
    device = args.device or next(iter(gpus), "")
    arch = device[4:] if device.startswith("sim:") else gpus.get(device) or gpus.get(f"{device}:0")
    print(survey, end="", flush=True)
    if not arch:
        print(f"gpu-report: no GPU {args.device or 'was found'}; --device sim:sm_90 rehearses", file=sys.stderr)
        return MISSING

    report = Report(args, device, arch)
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(FOLDC=report.foldc, FOLDC_CACHE_DIR=cache, XLA_PYTHON_CLIENT_PREALLOCATE="false")
        os.environ["PYTHONPATH"] = f"{report.build / 'python'}:{os.environ.get('PYTHONPATH', '')}".rstrip(":")
        for name, part in PARTS.items():
            if name in (args.only or PARTS):
                part(report)
    print(f"\n{report.failures} failed or missed, on {device} ({arch})")
    return bool(report.failures)


if __name__ == "__main__":
    sys.exit(main())
