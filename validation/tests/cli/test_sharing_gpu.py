"""Jobs that share a GPU: all that test_sharing.py asks on the CPU, and a fault on the device."""

import os
import signal
from pathlib import Path

import pytest
from harness import PROGRAM, has_gpu
from test_sharing import *  # noqa: F403
from test_sharing import assert_carried_on, signal_thread, under_way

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
