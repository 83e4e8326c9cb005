"""Trains one transformer block twice, with the ops of fused_ops and with plain PyTorch."""

from pathlib import Path
from types import ModuleType

import plain
import torch
from torch import Tensor, nn

import opweave

VOCABULARY, WIDTH, HIDDEN, HEADS = 16, 32, 64, 4
BATCH, LENGTH = 16, 12
IGNORED = -100


class Block(nn.Module):
    """`ops` supplies add_rms_norm, swiglu and cross_entropy."""

    def __init__(self, ops: ModuleType) -> None:
        super().__init__()
        self.ops = ops
        self.embedding = nn.Embedding(VOCABULARY, WIDTH)
        self.positions = nn.Parameter(torch.randn(LENGTH, WIDTH))
        self.norms = nn.Parameter(torch.ones(3, WIDTH))
        self.query_key_value = nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.mix_heads = nn.Linear(WIDTH, WIDTH, bias=False)
        self.gate_and_up = nn.Linear(WIDTH, 2 * HIDDEN, bias=False)
        self.down = nn.Linear(HIDDEN, WIDTH, bias=False)
        self.head = nn.Linear(WIDTH, VOCABULARY, bias=False)

    def forward(self, tokens: Tensor, targets: Tensor) -> Tensor:
        x, stream = self.ops.add_rms_norm(self.embedding(tokens), self.positions, self.norms[0])
        x, stream = self.ops.add_rms_norm(self.attend(x), stream, self.norms[1])
        x = self.down(self.ops.swiglu(*self.gate_and_up(x).chunk(2, -1)))
        x, _ = self.ops.add_rms_norm(x, stream, self.norms[2])
        losses: Tensor = self.ops.cross_entropy(self.head(x).flatten(0, 1), targets.flatten())
        return losses.sum() / (targets != IGNORED).sum()

    def attend(self, x: Tensor) -> Tensor:
        heads = self.query_key_value(x).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        query, key, value = heads
        attended = nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        mixed: Tensor = self.mix_heads(attended.transpose(1, 2).flatten(2))
        return mixed


def train(ops: ModuleType, steps: int) -> list[float]:
    """The loss at each step. The task is to repeat the token from two places back."""
    torch.manual_seed(0)
    model = Block(ops)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    losses = []
    for _ in range(steps):
        tokens = torch.randint(VOCABULARY, (BATCH, LENGTH))
        targets = nn.functional.pad(tokens[:, :-2], (2, 0), value=IGNORED)
        loss = model(tokens, targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def main() -> None:
    fused_ops = opweave.load(Path(__file__).parent / "fused_ops" / "ops.yaml")
    print("step   fused_ops     PyTorch")
    for step, (ours, theirs) in enumerate(
        zip(train(fused_ops, 101), train(plain, 101), strict=True)
    ):
        if step % 10 == 0:
            print(f"{step:4} {ours:11.6f} {theirs:11.6f}")


if __name__ == "__main__":
    main()
