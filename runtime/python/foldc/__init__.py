"""Reductions, stencils and pools from a few lines of spec, on the arrays of NumPy, PyTorch and JAX.

    softmax = foldc.load("softmax.fold")
    p = softmax(logits)

foldc-python(3) is the manual, and fold(5) describes the specs.
"""

import importlib
from typing import TYPE_CHECKING

from foldc._core import version as __version__
from foldc._error import Error
from foldc._kernel import Argument, Kernel, load

__all__ = ["Argument", "Error", "Kernel", "__version__", "load"]

# PyTorch takes seconds to import, so foldc.torch waits until it is wanted.
if TYPE_CHECKING:
    from foldc import torch as torch
else:

    def __getattr__(name: str) -> object:
        if name == "torch":
            return importlib.import_module("foldc.torch")
        raise AttributeError(f"module 'foldc' has no attribute {name!r}")
