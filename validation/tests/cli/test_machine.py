"""Machines unlike this one: file systems without locks, shares of a node, and old cards and toolkits, all as mocks."""

import errno
import os
import re
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import PROGRAM, ROOT, deckhand, interrupt, run_arguments, run_job, summary_of

TESTS = Path(PROGRAM).parent / "validation/tests"
CMAKE = shutil.which(os.environ.get("CMAKE", "cmake"))
ENOTSUPP = 524  # the kernel's own, which Cray's DVS lets out
SUM = (
    'solver = "reduction"; speedup = { enabled = false; }; reduction = { input = { file = "a.h5"; dataset = "a"; }; };'
)
THREAD_VARIABLES = ("OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE")


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS, ENOTSUPP])
def test_results_and_inputs_need_no_locks(tmp_path, monkeypatch, number):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["a"] = np.arange(5.0)
    monkeypatch.setenv("LD_PRELOAD", str(TESTS / "libno_locks.so"))
    monkeypatch.setenv("LOCK_ERRNO", str(number))
    monkeypatch.setenv("HDF5_USE_FILE_LOCKING", "TRUE")
    job = run_job(tmp_path, deck=SUM)
    assert summary_of(job)["status"] == "passed"
    deckhand("validate", job)
    deckhand("diff", job, job)
    assert "1 done" in deckhand("status", job.parent).stdout
    assert deckhand("report", job.parent).stderr == ""


def test_a_run_resumes_and_is_extended_without_locks(tmp_path, monkeypatch):
    monkeypatch.setenv("LD_PRELOAD", str(TESTS / "libno_locks.so"))
    job = tmp_path / "out/job"
    step = interrupt(run_arguments(tmp_path, {"md.steps": 200}), job)
    assert summary_of(run_job(tmp_path, {"md.steps": 200}))["resumed_from"] == step
    assert summary_of(run_job(tmp_path, {"md.steps": 220}))["resumed_from"] == 200


def test_an_input_that_is_being_written_is_refused(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["a"] = np.arange(5.0)
        file.flush()
        assert "has it open for writing" in deckhand(*run_arguments(tmp_path, deck=SUM), status=2).stderr


@pytest.fixture
def cores(tmp_path, monkeypatch):
    for name in THREAD_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    count = threads_of_run(tmp_path)
    if count < 2:
        pytest.skip("it needs two cores")
    return count


def threads_of_run(folder, *options):
    return summary_of(run_job(folder, {"md.steps": 0}, "--force", *options))["hardware"]["threads"]


@pytest.mark.parametrize("name", THREAD_VARIABLES)
def test_the_environment_sets_the_default_threads(tmp_path, monkeypatch, cores, name):
    for value, threads in (("1", 1), (str(cores + 1), cores), ("many", cores)):
        monkeypatch.setenv(name, value)
        assert threads_of_run(tmp_path) == threads, value
    monkeypatch.setenv(name, "1")
    assert threads_of_run(tmp_path, "--threads=2") == 2


def test_the_baseline_has_the_whole_allocation_and_no_more(tmp_path, monkeypatch, cores):
    for name, threads in (("OMP_NUM_THREADS", cores), ("SLURM_CPUS_PER_TASK", 1)):
        monkeypatch.setenv(name, "1")
        job = run_job(tmp_path, {"speedup.enabled": "true", "speedup.seconds": 0.01}, "--force")
        assert summary_of(job)["rates"]["cpu_all_cores"]["tried"][0]["threads"] == threads
    assert "part of the CPU" in (job / "summary.json").read_text()


def write_program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def mock_nvcc(folder, version, compiling="true"):
    return write_program(
        folder / "bin/nvcc",
        f"""case $1 in
        --version) echo 'Cuda compilation tools, release {version}, V{version}.1' ;;
        --list-gpu-code) printf 'sm_%s\\n' 61 70 75 80 86 ;;
        *) {compiling} ;;
        esac""",
    )


def choose_cuda(folder, cards=(), driver="13.0", definitions=()):
    """Returns the toolkit's folder, the architectures and the messages. folder/usr/bin is the PATH."""
    listing = "".join(f"{card}\\n" for card in cards)
    if cards:
        write_program(
            folder / "usr/bin/nvidia-smi", f"[ $# = 0 ] && echo '| CUDA Version: {driver} |' || printf '{listing}'"
        )
    (folder / "choose.cmake").write_text(
        f"""cmake_minimum_required(VERSION 3.20)
        include("{ROOT}/cmake/choose_cuda.cmake")
        choose_cuda(nvcc architectures)
        file(WRITE choice "${{nvcc}}|${{architectures}}")"""
    )
    command = [CMAKE, f"-DDECKHAND_TOOLKIT_FOLDERS={folder}/cuda*", *definitions, "-P", "choose.cmake"]
    environment = {"PATH": str(folder / "usr/bin")}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=True)
    nvcc, architectures = (folder / "choice").read_text().split("|")
    return nvcc and Path(nvcc).parents[1].name, nvcc and architectures, done.stderr


@pytest.mark.parametrize(("driver", "toolkit"), [("13.0", "cuda-13.0"), ("12.2", "cuda-12.10"), ("11.4", "cuda-13.0")])
def test_the_newest_toolkit_that_the_driver_runs_beats_the_one_on_the_path(tmp_path, driver, toolkit):
    mock_nvcc(tmp_path / "usr", "11.5")
    for version in ("12.4", "12.10", "13.0"):
        mock_nvcc(tmp_path / f"cuda-{version}", version)
    assert choose_cuda(tmp_path, ["8.6"], driver) == (toolkit, "86", "")


def test_an_old_card_is_left_out_of_the_build(tmp_path):
    mock_nvcc(tmp_path / "usr", "12.4")
    toolkit, architectures, messages = choose_cuda(tmp_path, ["6.1", "8.6", "8.6", "12.0"])
    assert (toolkit, architectures) == ("usr", "86;75")
    assert "sm_61 is left out" in messages
    toolkit, _, messages = choose_cuda(tmp_path, ["6.1"])
    assert not toolkit
    assert "no GPU here is new enough" in messages
    assert choose_cuda(tmp_path, ["6.1"], definitions=["-DCMAKE_CUDA_ARCHITECTURES=90"]) == ("usr", "", "")


def test_a_machine_without_a_card_builds_for_others_unless_told_not_to(tmp_path):
    assert "no nvcc was found" in choose_cuda(tmp_path)[2]
    mock_nvcc(tmp_path / "usr", "12.4")
    assert choose_cuda(tmp_path) == ("usr", "75", "")
    has_driver = Path("/dev/nvidiactl").exists() or Path("/dev/dxg").exists()
    assert choose_cuda(tmp_path, definitions=["-DDECKHAND_NATIVE=ON"])[0] == ("usr" if has_driver else "")


def test_a_toolkit_that_cannot_compile_is_passed_over_with_its_reason(tmp_path):
    mock_nvcc(tmp_path / "usr", "12.0", "echo 'host_config.h:132: error: unsupported GNU version; sorry' >&2; exit 1")
    toolkit, _, messages = choose_cuda(tmp_path, ["8.6"])
    assert not toolkit
    assert "unsupported GNU version" in messages


def test_an_old_toolkit_gives_a_build_without_cuda(tmp_path):
    """The other libraries are where this build found them."""
    found = re.findall(
        r"^(\w+_(?:LIBRARY|INCLUDE_DIR):\w+=.*|CMAKE_PREFIX_PATH:.*)$",
        (Path(PROGRAM).parent / "CMakeCache.txt").read_text(),
        re.MULTILINE,
    )
    environment = {**os.environ, "CUDACXX": str(mock_nvcc(tmp_path, "11.5"))}
    command = [CMAKE, "-S", ROOT, "-B", tmp_path / "build", *(f"-D{entry}" for entry in found)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert "is CUDA 11.5, and Deckhand needs 11.7 or later" in done.stderr
    commands = (tmp_path / "build/compile_commands.json").read_text()
    assert "device_absent.c" in commands
    assert '.cu"' not in commands


@pytest.mark.parametrize(
    ("arguments", "reason"), [(["cpu", "no_such_*"], "no test's name matches"), (["cup"], "there is no back end")]
)
def test_a_test_program_that_runs_nothing_fails(arguments, reason):
    done = subprocess.run([TESTS / "test_transfers", *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert reason in done.stderr
