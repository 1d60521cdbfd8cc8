"""Has the project's Makefile build the extension, foldc and libfoldc, and puts them in the package."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parents[2]
BINARIES = ("_core.abi3.so", "foldc", "libfoldc.so.0")


class BuildWithMake(build_ext):
    def run(self) -> None:
        # Conda's compilers set BUILD to something else.
        make = ["make", f"-j{len(os.sched_getaffinity(0))}", "BUILD=build", f"PYTHON={sys.executable}", "python"]
        if not shutil.which("make") or subprocess.run(make, cwd=ROOT).returncode:
            sys.exit(
                "foldc could not be built. It needs make, a C compiler, and the headers of Python, libclang 17 or "
                "later, DLPack and xxHash. On Debian, install: "
                "gcc make python3-dev libclang-19-dev libdlpack-dev libxxhash-dev"
            )
        package = Path(self.get_ext_fullpath("foldc._core")).parent
        package.mkdir(parents=True, exist_ok=True)
        for name in BINARIES:
            (package / name).unlink(missing_ok=True)  # a running process may have it mapped
            shutil.copy(ROOT / "build/python/foldc" / name, package)


if not (ROOT / "generator").is_dir():
    sys.exit("The package is built from foldc's whole source tree: run `pip install ./runtime/python` in a clone.")

setup(
    version=re.findall(r"^VERSION := (.+)", (ROOT / "Makefile").read_text(), re.MULTILINE)[0],
    ext_modules=[Extension("foldc._core", [], py_limited_api=True)],
    cmdclass={"build_ext": BuildWithMake},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
