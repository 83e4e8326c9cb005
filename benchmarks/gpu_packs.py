"""Times the example packs' ops on a GPU beside PyTorch eager and torch.compile, in float32.

A backward row includes the forward pass. A whole run rewrites the manual's figures.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import figures
import gpu_turns
import plain
import plain_indexed
import torch
from pack_peers import Call, Op, Turn, check, cotangents_for, torch_turn

import opweave

EXAMPLES = Path(__file__).parents[1] / "examples"
NO_GRADIENT = {"quantize", "quantize_blocks"}


def shape_of(tensor: torch.Tensor) -> str:
    return "\N{MULTIPLICATION SIGN}".join(map(str, tensor.shape))


def fused_calls(scale: int) -> Iterator[Call]:
    for name, operands in plain.sample_arguments(64 * scale, 8192, torch.float32).items():
        yield Call(name, shape_of(operands[0]), operands)


def indexed_calls(scale: int) -> Iterator[Call]:
    """Most have over 100 MB, which is twice what a GPU's cache holds."""

    def call(name: str, batch: tuple[int, ...], *lengths: int) -> Call:
        operands = getattr(plain_indexed.Samples(torch.float32, [batch]), name)(*lengths)
        return Call(name, shape_of(operands[0]), operands)

    yield call("silu_and_mul", (64 * scale,), 4096)
    yield replace(call("rope", (8, 16), 32 * scale, 64), constants={1, 2})
    yield replace(call("grouped_norm", (32,), 256, 64 * scale), attributes={"groups": 32})
    yield call("causal_conv1d", (8,), 24 * scale, 2048, 4)
    # torch.compile would unroll all the steps.
    yield replace(call("selective_scan", (8,), 8 * scale, 768, 16), compiles=False)
    yield call("bag_sum", (), 50_000, 64, 4800 * scale, 160 * scale)
    yield call("propagate", (), 20_000, 64, 4800 * scale)
    yield call("box_iou", (), 64 * scale, 4096)
    yield call("nearest", (), 256 * scale, 256 * scale)
    yield call("window_max", (scale, 64), 112, 112)
    yield call("sample_bilinear", (4,), 128, 128, 32, 512 * scale)
    yield call("heat_step", (), 5 * scale, 320, 320)
    yield call("gravity", (), 128 * scale)
    yield call("quantize_blocks", (128 * scale,), 4096)


PACKS = {
    "fused_ops": ("Elementwise and row ops", plain, fused_calls),
    "indexed_ops": ("Indexed ops", plain_indexed, indexed_calls),
}


def turns_for(call: Call, ours: Op, eager: Op, backward: bool) -> dict[str, Turn]:
    ops = {"opweave": ours, "PyTorch": eager}
    if call.compiles:
        ops["torch.compile"] = torch.compile(eager, fullgraph=True, dynamic=False)
    cotangents = cotangents_for(ours, call) if backward else []
    return {library: torch_turn(op, call, cotangents) for library, op in ops.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--op", action="append", help="only this one; may be repeated")
    parser.add_argument("--rehearse", action="store_true", help="briefly, and eagerly on the CPU")
    options = parser.parse_args()
    scale, device = (1, torch.cpu) if options.rehearse else (64, torch.cuda)

    groups: dict[str, list[figures.Row]] = {}
    for pack, (title, peers, calls) in PACKS.items():
        ops = opweave.load(EXAMPLES / pack / "ops.yaml")
        for call in (call for call in calls(scale) if call.name in (options.op or [call.name])):
            if options.rehearse:
                call = replace(call, compiles=False)
            else:
                call = replace(call, operands=[operand.cuda() for operand in call.operands])
            make = partial(turns_for, call, getattr(ops, call.name), getattr(peers, call.name))
            for backward in [False] + [True] * (call.name not in NO_GRADIENT):
                check(turns := make(backward))
                name = f"{call.name}, {call.shape}"
                row = figures.Row(name, gpu_turns.take_turns(turns, device.synchronize))
                figures.record(groups, f"{title}, forward{' and backward' * backward}", row)
    print(figures.summary(groups))
    if not (options.op or options.rehearse):
        gpu_turns.publish("gpu-packs", groups)


if __name__ == "__main__":
    main()
