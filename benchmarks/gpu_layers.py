"""Times the functions of opweave.nn on a GPU beside PyTorch's, as layers.py does on the CPU.

A whole run rewrites the manual's figures.
"""

import argparse

import figures
import gpu_turns
import torch
from layers import CALLS, check, layer_rows, operands


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rehearse", action="store_true", help="briefly, on the CPU")
    rehearse = parser.parse_args().rehearse
    device, scale = ("cpu", 1) if rehearse else ("cuda", 8)
    synchronize = torch.cpu.synchronize if rehearse else torch.cuda.synchronize

    groups: dict[str, list[figures.Row]] = {}
    for group, name, prepare in layer_rows(CALLS[:: 8 if rehearse else 1], operands(scale, device)):
        check(name, calls := prepare())
        figures.record(groups, group, figures.Row(name, gpu_turns.take_turns(calls, synchronize)))
    print(figures.summary(groups))
    if not rehearse:
        gpu_turns.publish("gpu-layers", groups)


if __name__ == "__main__":
    main()
