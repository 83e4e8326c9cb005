"""Times the functions of opweave.nn on a GPU beside PyTorch's, as layers.py does on the CPU.

A whole run rewrites the manual's figures.
"""

import argparse

import figures
import gpu_turns
import torch
from layers import CALLS, check, layer_call, operands

import opweave as ow


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rehearse", action="store_true", help="briefly, on the CPU")
    rehearse = parser.parse_args().rehearse
    device, scale = ("cpu", 1) if rehearse else ("cuda", 8)
    synchronize = torch.cpu.synchronize if rehearse else torch.cuda.synchronize
    given = operands(scale, device)
    libraries = {"opweave": ow.nn, "PyTorch": torch.nn.functional}

    groups: dict[str, list[figures.Row]] = {}
    for group, backward in ("Forward", False), ("Forward and backward", True):
        for statement in CALLS[:: 8 if rehearse else 1]:
            calls = {k: layer_call(statement, nn, backward, given) for k, nn in libraries.items()}
            check(name := statement.removeprefix("nn."), calls)
            row = figures.Row(name, gpu_turns.take_turns(calls, synchronize))
            groups.setdefault(group, []).append(row)
            print(f"{row} ({group.lower()})", flush=True)
    print(figures.summary(groups))
    if not rehearse:
        gpu_turns.publish("gpu-layers", groups)


if __name__ == "__main__":
    main()
