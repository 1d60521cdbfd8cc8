"""Runs specs through `foldc run` and compares the results with NumPy, SciPy, PyTorch and OpenCV."""

import argparse
import os
import re
import subprocess
import sys
import tempfile

import numpy as np
from cases import helper, pool, program, reduce, stencil
from cases.common import Case, Refusal


def difference(got: np.ndarray, want: np.ndarray, tolerance: float) -> str | None:
    want = np.asarray(want)
    if got.shape != want.shape:
        return f"shape {got.shape}, not {want.shape}"
    if (got.dtype.kind == "f") != (want.dtype.kind == "f"):
        return f"type {got.dtype}, not {want.dtype}"
    if want.dtype.kind == "f":
        scale = np.abs(want[np.isfinite(want)].astype(float)).max(initial=0)
        right = np.isclose(got.astype(float), want.astype(float), rtol=0, atol=tolerance * scale, equal_nan=True)
    else:
        right = got == want
    if right.all():
        return None
    at = tuple(int(i) for i in np.argwhere(~np.atleast_1d(right))[0][: got.ndim])
    return f"{np.size(right) - np.count_nonzero(right)} of {got.size} wrong; at {at} {got[at]}, not {want[at]}"


def attempt(case: Case | Refusal, flags: list[str]) -> str | None:
    """Returns what is wrong, or None."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in {"k.fold": case.spec, **case.files}.items():
            with open(f"{folder}/{name}", "w", newline="") as f:
                f.write(text)
        command = [os.environ["FOLDC"], "run", *flags, *case.flags, "k.fold"]
        expected = getattr(case, "expect", {})
        for name, value in case.inputs.items():
            if isinstance(value, np.ndarray):
                np.save(f"{folder}/{name}.in.npy", value)
                value = f"{name}.in.npy:{name}.npy" if name in expected else f"{name}.in.npy"
            command.append(f"{name}={value}")
        command += [f"{name}={name}.npy" for name in expected if name not in case.inputs]
        try:
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=120)
        except subprocess.TimeoutExpired:
            return "no answer in 120 s"
        said = f"exit {done.returncode}: {done.stderr.strip()[:300]}"
        if isinstance(case, Refusal):
            placed = case.inputs or re.search(r"k\.fold:\d+:\d+: error: ", done.stderr)
            errors = "\n".join(line for line in done.stderr.splitlines() if re.search("error|note|help", line))
            return None if done.returncode == 1 and placed and re.search(case.message, errors) else said
        if done.returncode:
            return said
        signature = re.split(r"\bprogram \w+ \{", case.spec)[-1]  # a program's outputs, not its callees'
        for name, want in case.expect.items():
            got, declared = np.load(f"{folder}/{name}.npy"), re.search(rf"out {name}: [fiu](\d+)", signature)
            if declared and got.itemsize * 8 != int(declared[1]):
                return f"{name}: written as {got.dtype}"
            if wrong := difference(got, want, case.tolerance):
                return f"{name}: {wrong}"
    return None


def main() -> None:
    """Each function of cases/ that is named GROUP_name yields cases."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="prefixes: reduce, stencil, pool, helper, program, reduce_softmax…")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--arch")
    parser.add_argument("-S", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    flags = ["--device", args.device, *(["--arch", args.arch] if args.arch else []), *(f"-S{s}" for s in args.S)]
    passed = failed = 0
    for name, cases in (vars(reduce) | vars(stencil) | vars(pool) | vars(helper) | vars(program)).items():
        if not re.match("(reduce|stencil|pool|helper|program)_", name) or not name.startswith(tuple(args.names) or ""):
            continue
        with np.errstate(all="ignore"):
            for number, case in enumerate(cases(np.random.default_rng(args.seed))):
                if wrong := attempt(case, flags):
                    shapes = {n: np.shape(v) for n, v in case.inputs.items()}
                    print(f"{name}[{number}] {shapes}: {wrong}\n    {' '.join(case.spec.split())}", flush=True)
                failed, passed = failed + bool(wrong), passed + (not wrong)
    print(f"{passed} passed, {failed} failed")
    sys.exit(bool(failed) or not passed)


if __name__ == "__main__":
    main()
