"""`submit`, against a real one-node Slurm that the test starts in a network of its own."""

import os
import shutil
import socket
import subprocess

import pytest
from harness import (
    EVERY_PAUSE,
    checkpoint_steps,
    csv_rows,
    deckhand,
    enter_namespaces,
    summary_of,
    unbroken,
    wait_until,
)
from steppers import deck_of

CLONE_NEWUTS, CLONE_NEWNET = 0x4000000, 0x40000000
HOSTILE = "a b'c\"d $(touch pwned) `touch pwned`;%j\n#SBATCH"
SWEPT = deck_of("cosmo", 5) + 'sweep = ( { key = "validate.seed"; values = [1, 2, 3]; } );'

CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.socket,cred_expire=5
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=localhost Default=YES State=UP
"""


def shell(*arguments):
    return subprocess.run(arguments, capture_output=True, text=True, check=False).stdout.strip()


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    os.environ["PATH"] += ":/usr/sbin"
    if not all(map(shutil.which, ["slurmctld", "slurmd", "sbatch", "munged", "ip"])):
        pytest.skip("it needs the packages slurmctld, slurmd, slurm-client, munge and iproute2")
    if not enter_namespaces(CLONE_NEWNET | CLONE_NEWUTS):
        pytest.skip("a network of its own needs root")
    socket.sethostname("localhost")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["ip", "address", "add", "127.0.0.2/8", "dev", "lo"], check=True)  # or no name resolves
    folder = tmp_path_factory.mktemp("slurm")
    (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder))
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
    subprocess.run(["mungekey", "-c", "-k", folder / "munge.key-file"], check=True)
    files = [f"--{name}={folder}/munge.{name}" for name in ("key-file", "socket", "pid-file", "log-file", "seed-file")]
    daemons = [subprocess.Popen(["munged", "-F", "--force", *files])]
    try:
        wait_until((folder / "munge.socket").exists)
        daemons += [subprocess.Popen(command) for command in (["slurmctld", "-D", "-c"], ["slurmd", "-D"])]
        wait_until(lambda: shell("sinfo", "-h", "-o", "%t") == "idle")
        yield
        shell("scancel", "--me")
        wait_until(lambda: not shell("squeue", "-h"))
    finally:
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait()


def test_a_dry_run_shows_the_script_and_writes_nothing(tmp_path):
    (tmp_path / "a.cfg").write_text(SWEPT)
    output = deckhand(
        "submit", "a.cfg", "--dry-run", "--jobs=2", "--backend=gpu", "--", "-p", "x y", cwd=tmp_path
    ).stdout
    assert "#SBATCH --array=0-2%2\n#SBATCH --gres=gpu:1\n" in output
    assert "'-p' 'x y'" in output
    assert [path.name for path in tmp_path.iterdir()] == ["a.cfg"]
    output = deckhand("submit", "a.cfg", "--dry-run", "--", "--gpus=a100:1", cwd=tmp_path).stdout
    assert "--backend gpu" in output
    assert "--gres" not in output
    assert "--array itself" in deckhand("submit", "a.cfg", "--", "--array=1-2", cwd=tmp_path, status=2).stderr


@pytest.mark.usefixtures("slurm")
@pytest.mark.parametrize(("ending", "log"), [("", "3.log"), ("\\n", "tasks.log")])
def test_an_array_gathers_the_summary_of_a_local_run(tmp_path, ending, log):
    decks, out = tmp_path / HOSTILE, tmp_path / f"out {HOSTILE}{ending}"
    decks.mkdir()
    (decks / f"{HOSTILE}.cfg").write_text(SWEPT)
    (decks / "bad.cfg").write_text("solver = 1;")
    (decks / "wild.cfg").write_text(deck_of("nve", 9).replace("steps", "dt = 0.2; steps"))
    deckhand("submit", decks, "-o", out.name, "--", "--wait", "--comment", HOSTILE, status=3, cwd=tmp_path)
    deckhand("run", decks, "-o", tmp_path / "local", "--backend=cpu", status=3)
    columns = ("job", "deck", "status", "validate.seed", "solver", "steps", "tolerance_used")
    found, expected = (
        [[row[key] for key in columns] for row in csv_rows(folder)] for folder in (out, tmp_path / "local")
    )
    assert found == expected
    assert [row[2] for row in found] == ["passed"] * 3 + ["error"] * 2
    assert not list(tmp_path.rglob("pwned"))
    assert "blew up" in (out / ".deckhand/slurm-1" / log).read_text()
    assert "3 done, 0 running, 2 failed" in deckhand("status", out, status=3).stdout
    assert "nothing to submit" in deckhand("submit", decks / f"{HOSTILE}.cfg", "-o", out).stdout
    assert "3 finished already" in deckhand("run", decks / f"{HOSTILE}.cfg", "-o", out, "--backend=cpu").stdout


@pytest.mark.usefixtures("slurm")
def test_a_warned_task_checkpoints_and_requeues_itself_alone(tmp_path):
    deck, job = deck_of("langevin", 1500), tmp_path / "out/job"
    (tmp_path / "job.cfg").write_text(deck)
    (tmp_path / "first.cfg").write_text(deck_of("cosmo", 5))
    arguments = ["submit", tmp_path / "first.cfg", tmp_path / "job.cfg", "-o", tmp_path / "out", EVERY_PAUSE]
    array = deckhand(*arguments, "--", "--hold").stdout.split("Submitted batch job ")[1].split()[0]
    (tmp_path / "job.cfg").write_text("an edit that the queued task must not see")
    shell("scontrol", "release", array)
    wait_until(lambda: checkpoint_steps(job) and (tmp_path / "out/first/summary.json").exists())
    shell("scancel", "--batch", "--signal=USR1", f"{array}_1")  # as Slurm does before the time limit
    wait_until(lambda: (job / "result.h5").exists() and not shell("squeue", "-h"), 180)
    assert 0 < summary_of(job)["resumed_from"] < 1500
    assert [row["status"] for row in csv_rows(tmp_path / "out")] == ["passed", "passed"]
    assert "finished already" not in (tmp_path / "out/.deckhand/slurm-1/0.log").read_text()
    deckhand("diff", job, unbroken(tmp_path, deck))


@pytest.mark.usefixtures("slurm")
def test_a_cancelled_task_checkpoints_and_stays_stopped(tmp_path):
    (tmp_path / "job.cfg").write_text(deck_of("nve", 1e9))
    arguments = [
        "submit",
        tmp_path / "job.cfg",
        "-o",
        tmp_path / "out",
        "--set=output.every=0",
        "--set=output.thermo_every=1e6",
    ]
    array = deckhand(*arguments).stdout.split("Submitted batch job ")[1].split()[0]
    wait_until(lambda: " of 1000000000" in deckhand("status", tmp_path / "out").stdout)
    shell("scancel", array)
    wait_until(lambda: not shell("squeue", "-h"))
    assert csv_rows(tmp_path / "out")[0]["status"] == "interrupted"
    assert checkpoint_steps(tmp_path / "out/job")
    assert "sbatch did not take" in deckhand(*arguments, "--", "--partition=none", status=2).stderr
