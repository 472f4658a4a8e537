"""Jobs that share a GPU: all that test_sharing.py asks on the CPU, and a fault on the device."""

import os
import signal
from pathlib import Path

import pytest
from harness import PROGRAM, deckhand, has_gpu, summary_of
from test_sharing import *  # noqa: F403
from test_sharing import NAMES, REPLICAS, assert_carried_on, replicas, signal_thread, under_way

if not has_gpu():
    pytest.skip("there is no GPU", allow_module_level=True)


@pytest.fixture(scope="module")
def backend():
    return "gpu"


def test_a_fault_on_the_device_costs_each_job_only_a_restart(tmp_path, backend, alone):
    preload = Path(PROGRAM).parent / "validation/tests/libdevice_fault.so"
    with under_way(tmp_path, backend, env={**os.environ, "LD_PRELOAD": str(preload)}) as (driver, worker):
        signal_thread(worker, worker, signal.SIGUSR2)
        said = driver.communicate(timeout=120)[1]
        assert driver.returncode == 0, said
    assert [("starts again" in line, "illegal memory access" in line) for line in said.splitlines()] == [
        (True, True)
    ] * 3
    assert_carried_on(tmp_path, alone)


def test_replicas_are_timed_in_turn_and_share_a_baseline(tmp_path, backend):
    deckhand(*replicas(tmp_path, backend, deck=REPLICAS.replace("enabled = false", "enabled = true")))
    summaries = [summary_of(tmp_path / "out" / name) for name in NAMES]
    flags = ["; ".join(summary["timing_flags"]) for summary in summaries]
    assert all(summary["speedup"] and "shared run" in own for summary, own in zip(summaries, flags, strict=True))
    if any("busy CPU" in own or "throttled CPU" in own for own in flags):
        pytest.skip("a baseline from a busy moment is not lent")
    assert sum("borrowed baseline: the cpu was timed in melt_" in own for own in flags) == 2
    assert len({summary["rates"]["cpu_all_cores"]["rate"] for summary in summaries}) == 1
