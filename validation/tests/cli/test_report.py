"""report.html and its charts. The GPU's timings are made up, by editing the summaries of CPU runs."""

import fcntl
import json
import os
import random
import re
import shutil
import tarfile
import xml.etree.ElementTree as ET

import h5py
import pytest
from harness import ROOT, csv_rows, deckhand, summary_of
from reports import (
    CLOSING_TAGS,
    HOSTILE,
    TINY,
    caption_of,
    cards_of,
    ceiling,
    chart_names,
    chart_rows,
    chart_words,
    edit_summary,
    key_numbers,
    page_of,
    pretend_gpu,
    report,
    run_batch,
    section,
    swept,
    timing,
    variant,
    words,
)

SIZES = ("md.atoms.cells", [[3, 3, 3], [4, 4, 4], [5, 5, 5], [6, 6, 6]])


def jobs_of(out):
    return [out / row["job"] for row in csv_rows(out)]


def stamps(out):
    return {path.name: path.stat().st_mtime_ns for path in [out / "report.html", *(out / "charts").iterdir()]}


def test_a_batch_ends_with_a_report_that_puts_failures_first(tmp_path):
    out = run_batch(tmp_path, {"good": TINY, "typo": TINY.replace("steps", "stesp")}, status=2)
    page = page_of(out)
    assert re.findall("<section id='(.*?)'", page)[:3] == ["failures", "results", "speedup"]
    assert re.search("refused .* What to do. The job did not start", words(section(page, "failures")))
    assert list(cards_of(page)) == ["good"]
    assert "stesp" in section(page, "failures")
    assert "good" not in words(section(page, "failures"))
    assert "No speedup for 1 job: the job did not run on the GPU" in page
    details, summary = words(section(page, "details")), summary_of(out / "good")
    assert " ".join((out / "good/deck.cfg").read_text().split()) in details
    for fact in [summary["commit"], "HDF5 1.", *(check["name"] for check in summary["validation"]["checks"])]:
        assert fact in details
    assert all(link.startswith(("#", "data:", "charts/")) for link in re.findall(r"(?:href|src)='(.*?)'", page))
    assert all((out / link).exists() for link in re.findall(r"href='(charts/.*?)'", page))


def test_failures_and_notes_are_told_once_for_all_their_jobs(tmp_path):
    out = run_batch(tmp_path, {"job": TINY})
    endings = [
        ("error", "the run blew up at step 3", "shorten the time step"),
        ("failed", 'check "drift of mass" failed', "validate.drift_factor"),
        ("failed", 'check "force" failed', "Do not use this result"),
        ("interrupted", "it reached limits.minutes", "from the last checkpoint"),
        ("error", "the disk is full", "run.log"),
    ]
    for k in range(40):
        shutil.copytree(out / "job", out / f"j{k}")
        status, reason, _ = endings[k % 5]
        edit_summary(out / f"j{k}", status=status, reason=reason, notes=[HOSTILE, f"its own {k}."], result_bytes=0)
    (out / ".deckhand/jobs.json").write_text(json.dumps([{"name": f"j{k}"} for k in range(40)]))
    page = report(out)
    assert re.findall("<section id='(.*?)'", page)[:2] == ["failures", "notes"]
    entries = section(page, "failures").split("class='entry'")[1:]
    for k, (entry, (_, reason, advice)) in enumerate(zip(entries, endings, strict=True)):
        assert re.findall(r">j(\d+)</a>", entry) == [str(job) for job in range(k, 40, 5)]
        assert reason in words(entry)
        assert advice in words(entry)
    notes = words(section(page, "notes"))
    assert notes.count(HOSTILE) == 1
    assert all(f"j{k} its own {k}." in notes for k in range(40))
    assert "40 with notes" in words(page)


def test_the_key_numbers_of_a_run_are_those_of_its_last_stage(tmp_path):
    relax, move = "{ steps = 3; minimise = {}; }", "{ steps = 20; temperature = 1.0; }"
    decks = {
        "moved": TINY.replace("steps = 4", f"stages = ({move}, {relax}, {move})"),
        "relaxed": TINY.replace("steps = 4", f"stages = ({move}, {relax})"),
        "averaged": TINY.replace("steps = 4", "steps = 60; analysis = { msd = {}; }"),
    }
    out = run_batch(tmp_path, decks, "--set=output.thermo_every=1", "--set=validate.mode=off")
    cards = cards_of(page_of(out))
    with h5py.File(out / "moved/result.h5") as result:
        last = {name: series[24:] for name, series in result["thermo"].items()}
    drift = 100 * (last["conserved_energy"][-1] - last["conserved_energy"][0]) / last["kinetic_energy"].mean()
    numbers = key_numbers(cards["moved"])
    assert numbers["final temperature"] == pytest.approx([last["temperature"][-1]], rel=1e-3)
    assert numbers["energy drift"] == pytest.approx([drift], rel=0.05)
    assert caption_of(cards["moved"]) == "temperature against time"
    assert list(key_numbers(cards["relaxed"])) == ["final potential energy", "final RMS force", "final pressure"]
    average = summary_of(out / "averaged")["stages"][-1]["averages"]["values"]["temperature"]
    numbers = key_numbers(cards["averaged"])
    assert numbers["mean temperature"] == pytest.approx([average["mean"], average["error"]], rel=0.05)
    assert next(iter(numbers)) == "diffusion coefficient"
    assert f"<abbr title='{average['warning']}'>" in cards["averaged"]


def test_speedups_have_their_intervals_and_caveats_and_a_failure_has_none(tmp_path):
    out = run_batch(tmp_path, dict.fromkeys(["plain", "flagged", "inexact", "wrong", "lost"], TINY))
    pretend_gpu(out / "plain", 20, 3)
    pretend_gpu(out / "flagged", 30, timing_flags=["busy CPU: others took half"])
    pretend_gpu(out / "inexact", 40, status="inexact", reason="off by 73%")
    pretend_gpu(out / "wrong", 777, status="failed", reason="it is wrong")
    pretend_gpu(out / "lost", 777)
    (out / "lost/result.h5").unlink()
    rates = summary_of(out / "plain")["rates"]
    edit_summary(out / "plain", rates={**rates, "cpu_extra": {**timing(2e6), "variant": "naive"}})
    page = report(out)
    rows = chart_rows(out, "speedup")[1:]
    assert {row[0]: float(row[2]) for row in rows if row[1] == "plain"} == {
        "over CPU, best threads: compute": 20,
        "over CPU, best threads: end to end": 3,
        "over CPU, naive": 100,
        "over CPU, one core": 200,
        "over reference, one core": 2000,
    }
    assert all(float(row[3]) < float(row[2]) < float(row[4]) for row in rows)
    assert {row[1]: row[6] for row in rows} == {"plain": "", "flagged": "busy CPU", "inexact": "inexact"}
    assert "30.0×, 15.0× (busy CPU) inexact 40.0×, 20.0× (inexact)" in chart_words(out, "speedup")  # noqa: RUF001
    assert "777\N{MULTIPLICATION SIGN}" not in page
    assert "result.h5 is missing" in section(page, "failures")
    assert "off by 73%" in section(page, "details")


@pytest.fixture(scope="module")
def falling_sizes(tmp_path_factory):
    return run_batch(tmp_path_factory.mktemp("sizes"), {"size": swept((SIZES[0], SIZES[1][::-1]))})


@pytest.mark.parametrize(
    ("speedups", "verdict"),
    [
        ([0.25, 0.5, 2, 4], "the GPU overtakes between 256 and 500, at about 360"),
        ([2, 3, 4, 5], "no crossover in this range: the GPU is faster throughout"),
        ([0.1, 0.2, 0.3, 0.99], "no crossover in this range: the CPU is faster throughout; within the noise at 1 of 4"),
        ([4, 2, 0.5, 0.25], "the CPU overtakes between 256 and 500"),
        ([0.5, 2, 0.5, 2], "the lead changes 3 times; the GPU keeps it from 864 on"),
    ],
)
def test_the_crossover_is_told_as_it_is(falling_sizes, speedups, verdict):
    out = falling_sizes
    for job, speedup in zip(jobs_of(out)[::-1], speedups, strict=True):
        pretend_gpu(job, speedup, 0.1)
    assert verdict in words(section(report(out), "sweeps"))
    rows = chart_rows(out, "sweep.size.md.atoms.cells.speedup")
    assert rows[0][1] == "size (atoms)"
    assert [(int(row[1]), float(row[2])) for row in rows[1:5]] == list(zip([108, 256, 500, 864], speedups, strict=True))


def lines_in(out, name):
    paths = ET.parse(out / "charts" / f"{name}.svg").iterfind(".//{*}path[@stroke-linejoin]")
    return [re.sub("[^ML]", "", path.get("d")) for path in paths]


def test_only_ordered_numbers_are_joined_and_never_across_a_failure(tmp_path):
    entries = [("precision", ['"double"', '"mixed"']), ("md.atoms.seed", [1, 2]), ("md.steps", [1, 2, 3])]
    out = run_batch(tmp_path, {"mix": swept(*entries)})
    for job in jobs_of(out):
        pretend_gpu(job, 2)
    edit_summary(jobs_of(out)[1], status="failed")
    assert report(out).count("crossover in md.") == 1
    assert lines_in(out, "sweep.mix.precision.speedup") == []
    assert not list(out.glob("charts/sweep.mix.md.atoms.seed.*"))
    assert lines_in(out, "sweep.mix.md.steps.speedup") == 2 * ["MM", "MLL", "MLL", "MLL"]


def test_keys_that_move_together_share_a_chart(tmp_path):
    entry = 'sweep = ( { keys = ["precision", "md.steps"]; values = ( ("double", 2), ("mixed", 3) ); } );'
    out = run_batch(tmp_path, {"pair": TINY + entry})
    assert {name for name in chart_names(out) if name.startswith("sweep")} == {"sweep.pair.md.steps.rate"}
    assert re.search(
        r"precision md.steps final temp.* double 2 1\.\d+ .* mixed 3 1", words(section(page_of(out), "results"))
    )
    assert "With it changes precision" in chart_words(out, "sweep.pair.md.steps.rate")


def test_a_short_job_is_told_what_limits_it_and_what_would_gain(tmp_path):
    out = run_batch(tmp_path, dict.fromkeys(["short", "small", "long"], TINY))
    idle = ceiling(4e12, 3e13) | {"bandwidth_share": 0.0014, "arithmetic_share": 0.0002, "bound_by": "bandwidth"}
    faster = {"precision": "mixed", "peak_ratio": 64, "gain": 11.5}
    pretend_gpu(out / "long", 20, 15, faster_precision=faster)
    for name, compute, point in (("short", 5, {"steps": 12345, "seconds": 0.6}), ("small", 0.5, {})):
        pretend_gpu(out / name, compute, 0.1)
        summary = summary_of(out / name)
        summary["rates"]["gpu"]["seconds_per_step"] = 1e-5
        summary["speedup"]["break_even"] = point
        edit_summary(out / name, **summary | {"ceilings": {"gpu": idle}})
    page = report(out)
    table = words(section(page, "speedup").partition("too small to gain")[2])
    assert re.search(r"short .* break even at about 13000 steps, a job of 600 ms", table)
    assert re.search(r"small .* no length of run would gain", table)
    assert "long" not in table
    details = words(section(page, "details"))
    assert details.count("of arithmetic; launch latency or the job's small size is the limit") == 2
    assert details.count("bandwidth is the limit") == 2  # both sides of the long job
    assert 'precision = "mixed" was timed at 11.5x' in details


def test_variants_roofline_and_phases_follow_from_the_summary(tmp_path):
    out = run_batch(tmp_path, {"job": TINY})
    variants = {"atomic": variant(1.08e5, 1e-6, 1e-7), "tree": variant(2.16e5, 1e-8, 0), "odd": {"rate": None}}
    kernel = {"name": "pairs", "registers": 61, "block_threads": 128, "occupancy": 0.75}
    use = {"joules": 600.0, "seconds": 2.0, "core_mhz": None}
    phases = {"steps": 3.0, "write": 1.0, "timing": 100.0}
    pretend_gpu(out / "job", 5, variants=variants, kernels=[kernel], gpu_use=use, phases=phases, value="33554432")
    text = words(report(out))
    times = [row[1:3] for row in chart_rows(out, "variants.job.time")[1:]]
    assert times == [["atomic", "1"], ["tree", "0.5"], ["odd", ""]]
    errors = [row[:3] for row in chart_rows(out, "variants.job.error")]
    assert ["error of arrays", "atomic", "1e-06"] in errors
    assert ["spread of arrays", "tree", "0"] in errors
    roofline = [[float(cell) for cell in row[1:3]] for row in chart_rows(out, "roofline.gpu.double")[1:]]
    assert (roofline[0], roofline[2]) == ([1.5, 3000], [7.5, 30000])
    assert {row[0]: row[2] for row in chart_rows(out, "phases")[1:] if row[2] != "0"} == {"steps": "75", "write": "25"}
    for fact in ["pairs 61 128 0 0 75.0%", "600 J in 2.00 s, or 300 W", "Result: 33554432"]:
        assert fact in text


def test_hostile_text_stays_text(tmp_path):
    names = [HOSTILE, os.fsdecode(b"caf\xe9\x01\xed\xa0\x80"), "é" * 100, "a b", "a_b", "charts", "report.html"]
    out = run_batch(tmp_path, dict.fromkeys(names, TINY))
    hardware = {"cpu": CLOSING_TAGS, "gpu": CLOSING_TAGS + "\ufffe"}
    for summary in out.glob("*/summary.json"):
        job = summary.parent
        pretend_gpu(job, 2, hardware=hardware, timing_flags=[HOSTILE], variants={HOSTILE: variant(1, 1, 1)})
    page = report(out)
    assert "<img" not in page
    assert page.count("<script") == 1
    assert HOSTILE in words(page)
    assert (
        len(re.findall(r"href='charts/job\.", page)) == 2 * sum(name[:4] == "job." for name in chart_names(out)) == 42
    )
    for name in chart_names(out):
        assert not ET.parse(out / "charts" / f"{name}.svg").findall(".//{*}script")
        assert not any(cell.startswith("=") for row in chart_rows(out, name) for cell in row)


def scrambled(value, chance):
    if isinstance(value, dict) and chance.random() < 0.97:
        return {key: scrambled(member, chance) for key, member in value.items()}
    if isinstance(value, list) and chance.random() < 0.9:
        return [scrambled(item, chance) for item in value]
    return (
        value if chance.random() < 0.6 else chance.choice([None, 0, -1, 1e308, 5e-324, 1e-200, "", "x" * 5000, [], {}])
    )


def test_absurd_summaries_still_give_well_formed_charts(tmp_path):
    out = run_batch(tmp_path, {"size": swept(SIZES)})
    for job in jobs_of(out):
        pretend_gpu(job, 2, variants={"atomic": variant(1e5, 1e-6, 1e-7)})
    sound, chance = {job: summary_of(job) for job in jobs_of(out)}, random.Random(1)
    for _ in range(25):
        for job, summary in sound.items():
            kept = {key: summary[key] for key in ("status", "result_bytes", "fingerprint")}
            (job / "summary.json").write_text(json.dumps({k: scrambled(v, chance) for k, v in summary.items()} | kept))
        report(out, "--against", out)
        for path in (out / "charts").glob("*.svg"):
            places = [value for element in ET.parse(path).iter() for value in element.attrib.values()]
            assert not re.search("nan|inf", " ".join(places)), path


def test_job_folders_of_the_first_format_are_reported(tmp_path):
    with tarfile.open(ROOT / "validation/tests/formats/1.tar.xz") as archive:
        archive.extractall(tmp_path)
    results = list(tmp_path.rglob("result.h5"))
    assert results
    for out in {result.parent.parent for result in results}:
        page = report(out)
        assert "There is no picture" not in page
        assert "peak updraft" in key_numbers(cards_of(page)["finished"])
    for result in results:
        assert list((result.parent.parent / "charts").glob(f"job.{result.parent.name}.*.svg"))


def test_a_current_report_is_left_alone_and_a_new_job_redraws_no_other(tmp_path):
    out = run_batch(tmp_path, {"a": TINY, "b": swept(SIZES)})
    before = stamps(out)
    run_batch(tmp_path, {"b": swept(SIZES)})
    assert stamps(out) == before
    run_batch(tmp_path, {"c": TINY})
    assert "job.c.energy.svg" in page_of(out)
    assert stamps(out)["job.a.energy.svg"] == before["job.a.energy.svg"]
    for lost in ["report.html", "charts/job.a.energy.csv"]:
        (out / lost).unlink()
        run_batch(tmp_path, {"c": TINY})
        assert (out / lost).exists()


def test_stale_charts_go_and_a_users_files_stay(tmp_path):
    out = run_batch(tmp_path, {"a": swept(SIZES)})
    assert "sweep.a.md.atoms.cells.rate" in chart_names(out)
    shutil.copy(out / "charts/phases.svg", out / "charts/job.mine.svg")
    with (out / ".deckhand/charts.txt").open("a") as register:
        register.write("../summary\n")
    run_batch(tmp_path, {"a": TINY})
    assert chart_names(out) == {"job.mine", "phases", "job.a.energy", "job.a.pressure", "job.a.temperature"}
    assert len(list((out / "charts").iterdir())) == 9
    assert len(list((out / ".deckhand/exhibits").iterdir())) == 1
    assert (out / "summary.csv").exists()


@pytest.mark.parametrize("obstacle", ["report.html", "charts"])
def test_a_report_that_cannot_be_written_fails_no_job(tmp_path, obstacle):
    out = tmp_path / "out"
    out.mkdir()
    (out / obstacle).mkdir() if obstacle == "report.html" else (out / obstacle).write_text("mine")
    (tmp_path / "job.cfg").write_text(TINY)
    assert "the report is not up to date" in deckhand("run", tmp_path / "job.cfg", "-o", out, "--backend=cpu").stderr
    assert csv_rows(out)[0]["status"] == "passed"
    assert obstacle in deckhand("report", out, status=3).stderr
    assert not list(out.glob("*.new"))
    assert obstacle == "report.html" or "Time by phase" in page_of(out)


def test_only_the_first_and_last_tasks_of_an_array_write_the_report(tmp_path):
    out = run_batch(tmp_path, dict.fromkeys("abcd", TINY))
    for name in "abcd":
        shutil.rmtree(out / name)
    (out / "report.html").unlink()
    passed = []
    for name in "abcd":
        run_batch(tmp_path, {name: TINY}, "--array-task")
        passed.append(re.search(r"(\d) passed", words(page_of(out)))[1])
    assert passed == ["1", "1", "1", "4"]


def test_a_task_does_not_wait_for_a_report_that_can_wait(tmp_path):
    out = run_batch(tmp_path, dict.fromkeys("ab", TINY))
    shutil.rmtree(out / "b")
    (out / "report.html").unlink()
    with (out / ".deckhand/report.lock").open("w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        run_batch(tmp_path, {"a": TINY}, "--array-task")
    assert not (out / "report.html").exists()


def test_a_batch_beyond_the_limit_says_so_and_keeps_its_failures(tmp_path):
    out = run_batch(tmp_path, {"good": TINY})
    manifest = out / ".deckhand/jobs.json"
    waiting = [{"name": f"w{k}", "deck": "w.cfg"} for k in range(6000)]
    manifest.write_text(
        json.dumps([*waiting, *json.loads(manifest.read_text()), {"name": "last", "refusal": "too big"}])
    )
    page = report(out)
    assert "6002 jobs" in page
    assert "hold only 5000 of the jobs" in page
    assert "too big" in section(page, "failures")
    assert "job.good.energy" in page


def test_a_folder_without_jobs_is_refused_and_left_empty(tmp_path):
    assert "holds no jobs" in deckhand("report", tmp_path, status=2).stderr
    assert "No such file" in deckhand("report", tmp_path / "absent", status=2).stderr
    assert not list(tmp_path.iterdir())


@pytest.fixture
def pair(tmp_path):
    folders = [run_batch(tmp_path, {"job": TINY}, out=name) for name in ("new", "old")]
    for out in folders:
        pretend_gpu(out / "job", 10)
    return folders


@pytest.mark.parametrize(
    ("speedup", "noise", "status", "verdict"),
    [
        (10, 0.02, 0, "Slower: 0. Faster: 0."),
        (8, 0.02, 1, "job: gpu slower, at 0.8 times the old rate"),
        (8, 0.3, 0, "Slower: 0. Faster: 0."),
        (9.6, 0.001, 0, "Slower: 0. Faster: 0."),
        (12, 0.02, 0, "job: gpu faster, at 1.2 times the old rate"),
    ],
)
def test_a_change_of_speed_counts_only_beyond_the_noise(pair, speedup, noise, status, verdict):
    new, old = pair
    pretend_gpu(new / "job", speedup, noise=noise)
    untouched = stamps(old)
    said = deckhand("report", new, "--against", old, status=status).stdout
    assert verdict in said
    assert "differ" not in said
    assert "identical" in section(page_of(new), "changes")
    assert float(chart_rows(new, "changes")[1][2]) == pytest.approx(speedup / 10)
    assert stamps(old) == untouched


def test_a_comparison_tells_of_changed_results_decks_and_hardware(tmp_path, pair):
    new, old = pair
    run_batch(tmp_path, {"job": TINY.replace("1.44", "1.5"), "added": TINY}, out="new")
    said = deckhand("report", new, "--against", old, status=1).stdout
    for part in [
        "datasets, such as /",
        "`temperature = 1.44;` became `temperature = 1.5;`",
        "The hardware differs: it was Some GPU",
        "Without timings to judge: 1",
    ]:
        assert part in said
        assert part in words(section(page_of(new), "changes"))
    assert "Only in the new folder: added" in page_of(new)


def test_a_job_that_no_longer_succeeds_or_cannot_be_read_is_a_change(pair):
    new, old = pair
    result = new / "job/result.h5"
    result.write_bytes(bytes(result.stat().st_size))
    assert "result unreadable" in deckhand("report", new, "--against", old, status=1).stdout
    edit_summary(new / "job", status="error")
    assert "status error, was passed" in deckhand("report", new, "--against", old, status=1).stdout


def test_folders_with_nothing_in_common_are_refused(tmp_path):
    new, old = run_batch(tmp_path, {"a": TINY}, out="new"), run_batch(tmp_path, {"b": TINY}, out="old")
    assert "in common" in deckhand("report", new, "--against", old, status=2).stderr
    assert "No such file" in deckhand("report", new, "--against", tmp_path / "absent", status=2).stderr
    assert "does not apply" in deckhand("status", new, "--against", old, status=2).stderr
