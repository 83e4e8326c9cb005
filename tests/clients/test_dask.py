"""Dask arrays whose chunks are tensors, on a cluster of two processes on this machine."""

import os
import pickle
import signal

import cluster
import dask.array as da
import numpy as np
import pytest
from client_support import assert_matches
from distributed import Client

import opweave as ow
from runtime_support import output_of

pytestmark = pytest.mark.xdist_group("dask")

VALUES = np.random.default_rng(0).standard_normal((12, 6))


@pytest.fixture(scope="module")
def client():
    da.register_chunk_type(ow.Tensor)
    with cluster.start_cluster() as workers, Client(workers) as client:
        yield client


@pytest.fixture
def x(client):
    client.wait_for_workers(2)
    return da.from_array(ow.asarray(VALUES), chunks=(3, 4))


def swiglu(gate, up):
    return gate / (1 + np.exp(-gate)) * up


@pytest.mark.parametrize(
    "expression",
    [
        "np.exp(-x * x) + 1 / (2 + abs(x))",
        "np.where(x > 0, x, x[0]).astype('float32')",
        "x.sum()",
        "x.prod(axis=1)",
        "x.mean(axis=0)",
        "x.std(axis=1, ddof=1)",
        "x.max(axis=0, keepdims=True) - x.min()",
        "(x > 1).any(axis=0)",
        "np.nanmean(np.where(x > 1, np.nan, x), axis=0)",
        "x.cumsum(axis=0)",
        "np.concatenate([x.T[::2], x.reshape(2, 6, 6)[0].repeat(2, axis=1)])",
        "x.T @ x",
    ],
)
def test_results_are_tensors_with_numpys_values(x, expression):
    lazy = eval(expression, {"np": np, "x": x})
    assert isinstance(lazy, da.Array)
    assert_matches(lazy.compute(), eval(expression, {"np": np, "x": VALUES}))


def test_argmax_is_right_although_dask_merges_it_in_numpys_structured_arrays(x):
    assert x.argmax(axis=0).compute().tolist() == VALUES.argmax(axis=0).tolist()


def test_a_packs_op_runs_on_both_workers_and_chunks_stay_tensors(client, x):
    result = da.map_blocks(cluster.load_pack(client).swiglu, x, x + 1)
    assert isinstance(result._meta, ow.Tensor)
    for worker in client.nthreads():
        chunks = client.compute(list(result.to_delayed().flat), workers=worker)
        assert set(client.gather(client.map(type, chunks, workers=worker))) == {ow.Tensor}
    assert_matches(result.compute(), swiglu(VALUES, VALUES + 1))


def test_a_loaded_packs_op_unpickles_in_a_process_that_never_loaded_it():
    op = pickle.dumps(ow.load(cluster.SPEC).swiglu)
    code = f"import pickle; print(pickle.loads({op!r})(np.array([40.0]), 2))"
    assert output_of(code, OPWEAVE_CACHE_DIR=os.environ.get("OPWEAVE_CACHE_DIR", "")) == "[80.]"


def test_the_example_recovers_the_chunks_of_a_killed_worker(client, x, capsys):
    rows = cluster.random_rows(64, 4)
    values = np.asarray(rows.compute())
    before = set(client.run(os.getpid).values())
    result = cluster.column_means(client, rows)
    assert_matches(result, abs(swiglu(2 * values - 1, np.tanh(values))).mean(axis=0))
    assert "Killed a worker" in capsys.readouterr().out
    client.wait_for_workers(2)
    assert len(before - set(client.run(os.getpid).values())) == 1


def test_a_worker_may_die_inside_a_task(client, x, tmp_path):
    has_died = tmp_path / "died"

    def die_once(chunk, block_id):
        if block_id == (2, 1) and not has_died.exists():
            has_died.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return chunk

    gated = da.map_blocks(cluster.load_pack(client).swiglu, x - x.mean(), x)
    result = gated.map_blocks(die_once, meta=gated._meta).sum(axis=0).compute()
    assert has_died.exists()
    assert_matches(result, swiglu(VALUES - VALUES.mean(), VALUES).sum(axis=0))
