"""A Dask array of opweave tensors, on two worker processes of which one is killed midway."""

import os
import signal
from pathlib import Path
from types import ModuleType
from typing import Any

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, wait

import opweave as ow

SPEC = Path(__file__).absolute().parent / "fused_ops" / "ops.yaml"


def start_cluster() -> LocalCluster:
    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )


def load_pack(client: Client) -> ModuleType:
    """An op is pickled by name, so a worker on another machine must build or install its pack."""
    pack = ow.load(SPEC)
    client.run(_build_pack)
    return pack


def _build_pack() -> None:
    ow.load(SPEC)


def random_rows(rows: int, columns: int) -> Any:
    """Each chunk is made where it is used, so no machine ever holds them all."""
    values = da.random.default_rng(0).standard_normal((rows, columns), chunks=(rows // 8, -1))
    return values.map_blocks(ow.asarray)


def kill_a_worker(client: Client, array: Any) -> int:
    """Kill the worker that holds the most of `array`, and return how many chunks went with it."""
    holders = [workers[0] for workers in client.who_has(array).values()]
    victim = max(holders, key=holders.count)
    os.kill(client.run(os.getpid, workers=[victim])[victim], signal.SIGKILL)
    return holders.count(victim)


def column_means(client: Client, x: Any) -> Any:
    pack = load_pack(client)
    hidden = da.map_blocks(pack.swiglu, 2 * x - 1, np.tanh(x)).persist()
    wait(hidden)
    print(f"Killed a worker, and with it {kill_a_worker(client, hidden)} chunks")
    return abs(hidden).mean(axis=0).compute()


def main() -> None:
    da.register_chunk_type(ow.Tensor)
    with start_cluster() as cluster, Client(cluster) as client:
        print(column_means(client, random_rows(1 << 20, 4)))


if __name__ == "__main__":
    main()
