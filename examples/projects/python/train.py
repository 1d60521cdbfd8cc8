"""Trains a small model twice: with PyTorch's RMSNorm, and under torch.compile with foldc's and its gradient."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

import foldc

SPECS = Path(__file__).resolve().parents[2] / "learning"
WIDTH, EPS, STEPS = 64, 1e-6, 100

rmsnorm = foldc.torch.op(
    foldc.load(SPECS / "rmsnorm.fold", defines={"T": "f32"}),
    backward=foldc.load(SPECS / "rmsnorm_grad.fold", defines={"T": "f32"}),
)


class RMSNorm(nn.Module):
    def __init__(self, width: int, eps: float) -> None:
        super().__init__()
        self.weight, self.eps = nn.Parameter(torch.ones(width)), eps

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = rmsnorm(x, self.weight, eps=self.eps)
        return y


def train(norm: Callable[[int, float], nn.Module], device: str, *, compiled: bool) -> list[float]:
    """The loss at each step of learning to tell which of a token's first eight features is the largest."""
    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Linear(16, WIDTH),
        norm(WIDTH, EPS),
        nn.GELU(),
        nn.Linear(WIDTH, WIDTH),
        norm(WIDTH, EPS),
        nn.Linear(WIDTH, 8),
    ).to(device)
    predict = torch.compile(model, fullgraph=True) if compiled else model
    optimiser = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    losses = []
    for _ in range(STEPS):
        x = torch.randn(8, 32, 16, device=device)  # batch, token, feature
        loss = nn.functional.cross_entropy(predict(x).flatten(0, 1), x[..., :8].argmax(-1).flatten())
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        losses.append(loss.item())
    return losses


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="or cuda")
    device = parser.parse_args().device
    theirs, ours = train(nn.RMSNorm, device, compiled=False), train(RMSNorm, device, compiled=True)
    print("step  PyTorch    foldc")
    for step in (*range(0, STEPS, 20), STEPS - 1):
        print(f"{step:4} {theirs[step]:8.5f} {ours[step]:8.5f}")
    gap = max(abs(a - b) for a, b in zip(theirs, ours, strict=True))
    print(f"the losses {'match' if gap < 1e-4 else 'differ'}, by {gap:.1e} at most")
    return 0 if gap < 1e-4 else 1


if __name__ == "__main__":
    sys.exit(main())
