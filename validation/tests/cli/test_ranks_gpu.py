"""Several ranks on the gpu back end. On one GPU they share it."""

import pytest
from harness import has_gpu, run_job, summary_of
from split_jobs import DECKS, mpirun, require_mpi, require_same_bits, run_on_one_rank, use_loopback_alone

if not has_gpu():
    pytest.skip("there is no GPU", allow_module_level=True)
require_mpi()
use_loopback_alone()


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return run_on_one_rank(tmp_path_factory.mktemp("alone"), "gpu")


@pytest.mark.parametrize(("ranks", "route"), [(2, "CUDA IPC"), (3, "MPI"), (4, "CUDA IPC")])
def test_ranks_that_share_a_gpu_give_the_bits_of_one(alone, tmp_path, ranks, route):
    halos = "host" if route == "MPI" else ""
    mpirun(ranks, "run", alone / "decks", "-o", tmp_path, "--device=0", "--threads=1", halos=halos)
    require_same_bits(alone, tmp_path, ranks, route)


def test_the_speedup_names_both_sides(tmp_path):
    job = run_job(tmp_path, {"speedup.seconds": 0.05}, "--ranks=2", "--device=0", deck=DECKS["wave"], backend="gpu")
    summary = summary_of(job)
    cpu, gpu = summary["rates"]["cpu_all_cores"], summary["rates"]["gpu"]
    assert cpu["ranks"] == gpu["ranks"] == 2
    assert summary["speedup"]["compute"] == pytest.approx(gpu["rate"] / cpu["rate"])
    cores = 2 * summary["ranks"]["cores_each"]
    assert f"1 GPU against {2 * cpu['threads']} of {cores} cores, on 1 node" in (job / "run.log").read_text()
