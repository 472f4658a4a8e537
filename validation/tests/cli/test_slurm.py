"""`submit`, against mocks and a real one-node Slurm that the test starts in a network of its own."""

import os
import shutil
import socket
import subprocess

import pytest
from harness import (
    EVERY_PAUSE,
    PROGRAM,
    checkpoint_steps,
    csv_rows,
    deckhand,
    enter_namespaces,
    summary_of,
    unbroken,
    wait_until,
)
from split_jobs import DECKS, QUIET, has_mpi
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
MaxArraySize=4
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


@pytest.fixture
def site(tmp_path_factory, monkeypatch):
    """A cluster that has only a mock of scontrol. Returns the file that holds its configuration."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "scontrol").write_text(f'#!/bin/sh\n[ "$*" = "show config" ] && /bin/cat {folder}/config\n')
    (folder / "scontrol").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))
    for name in [name for name in os.environ if name.startswith("SBATCH_")]:
        monkeypatch.delenv(name)
    return folder / "config"


def dry_run(folder, *arguments, **options):
    (folder / "a.cfg").write_text(SWEPT)
    return deckhand("submit", "a.cfg", "--dry-run", *arguments, cwd=folder, **options)


@pytest.mark.parametrize(
    ("configuration", "last"),
    [
        ("MaxArraySize            = 1001\nMaxJobCount             = 1\n", 2),
        ("MaxArraySize            = 2\n", 1),
        ("MaxArraySize            = 1001\nSchedulerParameters     = bf_continue,max_array_tasks=1,defer\n", 0),
    ],
)
def test_the_array_keeps_within_the_sites_limit(tmp_path, site, configuration, last):
    site.write_text(configuration)
    output = dry_run(tmp_path).stdout
    assert f"#SBATCH --array=0-{last}\n" in output
    assert ("jobs in turn" in output) == (last < 2)


def test_a_site_without_arrays_is_named(tmp_path, site):
    site.write_text("MaxArraySize            = 0\n")
    assert "allows no job arrays" in dry_run(tmp_path, status=2).stderr


@pytest.mark.usefixtures("site")
def test_the_user_can_shorten_the_array_but_not_pad_it(tmp_path, monkeypatch):
    assert "'--array=0-1%5' '/" in dry_run(tmp_path, "--jobs=5", "--", "--array=0-1").stdout
    assert "'0-99' '--array=0-2' '/" in dry_run(tmp_path, "--", "-a", "0-99").stdout
    monkeypatch.setenv("SBATCH_ARRAY_INX", "0-99")
    assert "'--array=0-2' '/" in dry_run(tmp_path).stdout
    monkeypatch.setenv("SBATCH_ARRAY_INX", "5,7")
    assert "--array itself" in dry_run(tmp_path, status=2).stderr


@pytest.mark.usefixtures("site")
@pytest.mark.parametrize(
    ("variable", "passed", "backend"),
    [
        ("SBATCH_GRES=scratch:10,gpu:a100:1", "", "gpu"),
        ("SBATCH_GPUS=1", "", "gpu"),
        ("SBATCH_GPUS_PER_NODE=a100:2", "", "gpu"),
        ("SBATCH_GPUS_PER_TASK=1", "", "gpu"),
        ("SBATCH_TRES_PER_TASK=gres/gpu=1", "", "gpu"),
        ("SBATCH_GRES=", "--gres shard:1", "gpu"),
        ("SBATCH_GRES=", "-G2", "gpu"),
        ("SBATCH_GRES=gpu:1", "--gres=none", "cpu"),
        ("SBATCH_GRES=gpu:0", "", "cpu"),
        ("SBATCH_GRES=gpu_scratch:1", "", "cpu"),
        ("SBATCH_GPUS=1", "--gpus=0", "cpu"),
    ],
)
def test_the_back_end_follows_what_sbatch_will_ask_for(tmp_path, monkeypatch, variable, passed, backend):
    monkeypatch.setenv(*variable.split("=", 1))
    output = dry_run(tmp_path, "--", *passed.split()).stdout
    assert f"--backend {backend}" in output
    assert "--gres=gpu:1" not in output


@pytest.mark.usefixtures("site")
def test_another_resource_does_not_displace_the_gpu(tmp_path, monkeypatch):
    monkeypatch.setenv("SBATCH_GRES", "scratch:10")
    assert "'--gres=gpu:1,scratch:10' '/" in dry_run(tmp_path, "--backend=gpu").stdout


@pytest.mark.usefixtures("site")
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
def test_more_jobs_than_the_array_may_hold_all_run_on_their_tasks_cores(tmp_path):
    (tmp_path / "a.cfg").write_text(SWEPT.replace("[1, 2, 3]", "[1, 2, 3, 4, 5]"))
    output = deckhand("submit", "a.cfg", "--", "--wait", "--cpus-per-task=1", cwd=tmp_path).stdout
    assert "limited to 4 tasks" in output
    rows = csv_rows(tmp_path / "outputs")
    assert [row["status"] for row in rows] == ["passed"] * 5
    assert {summary_of(tmp_path / "outputs" / row["job"])["hardware"]["threads"] for row in rows} == {1}


@pytest.mark.usefixtures("site")
def test_the_script_asks_for_room_for_the_ranks(tmp_path):
    output = dry_run(tmp_path, "--ranks=3", "--nodes=2", "--threads=4", "--backend=gpu").stdout
    wanted = ("--nodes=2", "--ntasks=3", "--ntasks-per-node=2", "--cpus-per-task=4", "--gres=gpu:2")
    assert "".join(f"#SBATCH {option}\n" for option in wanted) in output
    assert "add --ranks" in dry_run(tmp_path, "--nodes=2", status=2).stderr


@pytest.mark.skipif(not has_mpi(), reason="it needs a build with MPI")
@pytest.mark.usefixtures("slurm")
def test_ranks_run_from_submit_and_under_srun(tmp_path):
    (tmp_path / "a.cfg").write_text(QUIET + DECKS["atmosphere"])
    deckhand("submit", "a.cfg", "-o", "submitted", "--ranks=2", "--", "--wait", cwd=tmp_path)
    command = ["-n2", PROGRAM, "run", "a.cfg", "-o", "launched", "--backend=cpu"]
    apart = subprocess.run(["srun", "--mpi=none", *command], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (apart.returncode, "srun --mpi=pmix" in apart.stderr) == (2, True)
    subprocess.run(["srun", "--mpi=pmix", *command], cwd=tmp_path, check=True, timeout=120)
    for name in ("submitted", "launched"):
        summary = summary_of(tmp_path / name / "a")
        assert (summary["status"], summary["ranks"]["count"], summary["hardware"]["threads"]) == ("passed", 2, 1)
    deckhand("diff", tmp_path / "submitted/a", tmp_path / "launched/a")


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
