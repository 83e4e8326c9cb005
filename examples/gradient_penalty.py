"""Trains a classifier with a penalty on its input gradient, with fused_ops and with plain PyTorch.

The penalty is a function of a gradient, so training on it takes each op's second derivative.
"""

from pathlib import Path
from types import ModuleType

import plain
import torch
from torch import Tensor, nn

import opweave

FEATURES, WIDTH, CLASSES, BATCH = 2, 16, 4, 64
PENALTY_WEIGHT = 0.1


class Classifier(nn.Module):
    """`ops` supplies swiglu, add_rms_norm and cross_entropy."""

    def __init__(self, ops: ModuleType) -> None:
        super().__init__()
        self.ops = ops
        self.gate_up_and_skip = nn.Linear(FEATURES, 3 * WIDTH)
        self.norm = nn.Parameter(torch.ones(WIDTH))
        self.head = nn.Linear(WIDTH, CLASSES)

    def forward(self, points: Tensor, classes: Tensor) -> Tensor:
        gate, up, skip = self.gate_up_and_skip(points).chunk(3, -1)
        hidden, _ = self.ops.add_rms_norm(self.ops.swiglu(gate, up), skip, self.norm)
        losses: Tensor = self.ops.cross_entropy(self.head(hidden), classes)
        return losses


def train(ops: ModuleType, steps: int) -> list[float]:
    """The penalised loss at each step. The task is to tell a point's quadrant."""
    torch.manual_seed(0)
    model = Classifier(ops)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.5)
    history = []
    for _ in range(steps):
        points = torch.randn(BATCH, FEATURES, requires_grad=True)
        losses = model(points, 2 * (points[:, 0] > 0) + (points[:, 1] > 0))
        [slopes] = torch.autograd.grad(losses.sum(), points, create_graph=True)
        loss = (losses + PENALTY_WEIGHT * slopes.square().sum(-1)).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        history.append(loss.item())
    return history


def main() -> None:
    fused_ops = opweave.load(Path(__file__).parent / "fused_ops" / "ops.yaml")
    print("step   fused_ops     PyTorch")
    for step, (ours, theirs) in enumerate(zip(train(fused_ops, 51), train(plain, 51), strict=True)):
        if step % 5 == 0:
            print(f"{step:4} {ours:11.6f} {theirs:11.6f}")


if __name__ == "__main__":
    main()
