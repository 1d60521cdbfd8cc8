"""package.py DEVICE CHECK: one check of the Python package on a GPU's arrays.

It exits with 3 if a library is not installed. On a simulated device, the arrays are the host's.
"""

import importlib
import subprocess
import sys
from pathlib import Path
from typing import Any

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"
SCALE = "reduce scale { in x: f32[rows, cols]; out y: f32[rows, cols]; y = x * 2; }"
COLUMNS = "reduce columns { in x: f32[rows, cols]; out y: f32[cols]; over rows; y = sum(x); }"
NARROW = "reduce narrow { in a: bf16[n]; in b: f8e4m3[n]; out p: bf16[n]; out q: f8e5m2[n]; p = a + b; q = a - b; }"


def skip(what: str) -> None:
    print(f"no {what}", file=sys.stderr)
    sys.exit(3)


class Checks:
    def __init__(self, device: str) -> None:
        self.device, self.is_real = device, not device.startswith("sim:")
        self.number = int(device.partition(":")[2] or 0) if self.is_real else 0
        self.place = f"cuda:{self.number}" if self.is_real else "cpu"  # PyTorch's name for HIP too

    def need(self, name: str, *, on_card: bool = False) -> Any:
        if on_card and not self.is_real:
            skip("card")
        try:
            return importlib.import_module(name)
        except ImportError:
            return skip(name)

    def load(self, spec: str | Path, **options: Any) -> Any:
        return self.need("foldc").load(spec, device=None if self.is_real else self.device, **options)

    def check_values_and_views(self) -> None:
        torch = self.need("torch")
        x, whole = torch.randn(3, 40, 50, device=self.place), torch.zeros(40, 2, 50, device=self.place)
        for specialise in False, True:
            softmax = self.load(EXAMPLES / "learning/softmax.fold", specialise=specialise)
            for view in x, x.permute(2, 0, 1), x[:, 1:, 1:], x[:, :0]:
                torch.testing.assert_close(softmax(view), view.softmax(-1))
        self.load(SCALE)(x[0], y=whole[:, 1])
        assert torch.equal(whole, torch.stack([0 * x[0], 2 * x[0]], 1))

    def check_bf16_and_fp8(self) -> None:
        torch = self.need("torch")
        a, b = (torch.randn(999, device=self.place).to(type_) for type_ in (torch.bfloat16, torch.float8_e4m3fn))
        p, q = self.load(NARROW)(a, b)
        assert torch.equal(p, (a.float() + b.float()).bfloat16())
        assert torch.equal(q.float(), (a.float() - b.float()).to(torch.float8_e5m2).float())

    def check_the_current_stream(self) -> None:
        torch, scale = self.need("torch", on_card=True), self.load(SCALE)
        x, busy = torch.zeros(64, 64, device=self.place), torch.randn(8192, 8192, device=self.place)
        scale(x)
        torch.cuda.synchronize(self.place)
        with torch.cuda.stream(torch.cuda.Stream(self.place)):
            busy @ busy @ busy @ busy  # so that a launch in any other stream would come before the fill
            assert scale(x.fill_(3)).min().item() == 6

    def check_a_graph_with_a_workspace(self) -> None:
        torch, columns = self.need("torch", on_card=True), self.load(COLUMNS, schedule="tier=split")
        x = torch.zeros(5000, 300, device=self.place)
        columns(x)
        with torch.cuda.device(self.place), torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            y = columns(x)
        x.fill_(1)
        graph.replay()
        assert y.tolist() == [5000] * 300

    def check_every_device(self) -> None:
        torch, scale = self.need("torch", on_card=True), self.load(SCALE)
        ones = torch.ones(2, 3)
        for x in ones, ones.pin_memory(), *map(ones.cuda, range(torch.cuda.device_count())):
            torch.testing.assert_close(scale(x), 2 * x)

    def check_training(self) -> None:
        self.need("torch")
        subprocess.run(
            [sys.executable, "-B", EXAMPLES / "projects/python/train.py", "--device", self.place], check=True
        )

    def check_jax(self) -> None:
        jax = self.need("jax")
        if self.is_real and jax.default_backend() != "gpu":
            skip("JAX for this GPU")
        x = jax.numpy.ones((200, 200), device=jax.devices()[self.number])
        y = self.load(SCALE)(x @ x)
        assert y.devices() == x.devices() and (y == 400).all()

    def check_cupy(self) -> None:
        cupy, scale = self.need("cupy", on_card=True), self.load(SCALE)
        with cupy.cuda.Device(self.number), cupy.cuda.Stream(non_blocking=True):
            x = cupy.arange(600, dtype="float32").reshape(20, 30)
            assert (scale(x) == 2 * x).all() and (scale(x.T) == 2 * x.T).all()


CHECKS = [name.removeprefix("check_") for name in vars(Checks) if name.startswith("check_")]

if __name__ == "__main__":
    getattr(Checks(sys.argv[1]), f"check_{sys.argv[2]}")()
