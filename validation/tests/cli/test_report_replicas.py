"""The report's means over the replicas of a sweep, against NumPy's."""

import re

import h5py
import numpy as np
import pytest
from harness import csv_rows, summary_of
from reports import TINY, chart_rows, edit_summary, report, run_batch, section, swept, words

LIQUID = TINY.replace("steps = 4", "steps = 200; thermostat = { temperature = 1.44; }")
LIQUID += 'output = { thermo_every = 2; }; validate = { mode = "off"; };'
DENSITIES = [0.7, 0.8]


def tables_in(out):
    """By caption, and then by series: the mean, its error, the deviation and the count."""
    found = {}
    for table in re.findall(r"<table class='replicas'>(.*?)</table>", section(report(out), "sweeps"), re.DOTALL):
        rows = [re.findall(r"<td[^>]*>([^<]*)", row) for row in table.split("<tr>")[2:]]
        caption = words(re.search("<caption>(.*)</caption>", table)[1]).strip()
        found[caption] = {row[0]: [float(row[k].lstrip("± ") or "nan") for k in (1, 2, 4, 5)] for row in rows}
    return found


def expected(values):
    deviation = np.std(values, ddof=1)
    error = deviation / np.sqrt(len(values))
    return [
        pytest.approx(np.mean(values), abs=0.06 * error),
        pytest.approx(error, rel=0.06),
        pytest.approx(deviation, rel=0.006),
        len(values),
    ]


def pressure_of(job, has_averages):
    if has_averages:
        return summary_of(job)["stages"][-1]["averages"]["values"]["pressure"]["mean"]
    with h5py.File(job / "result.h5") as result:
        return result["thermo/pressure"][-1]


@pytest.mark.parametrize(
    ("analysis", "subject"), [("analysis = {};", "last stage's averages"), ("", "values at the last step")]
)
def test_each_setting_has_the_mean_and_error_of_its_replicas_that_succeeded(tmp_path, analysis, subject):
    deck = swept(
        ("md.atoms.density", DENSITIES),
        ("md.atoms.seed", [1, 2, 3]),
        deck=LIQUID.replace("md = {", "md = {" + analysis),
    )
    out = run_batch(tmp_path, {"liquid": deck})
    jobs = [out / row["job"] for row in csv_rows(out)]
    means = [pressure_of(job, bool(analysis)) for job in jobs]
    edit_summary(jobs[5], status="failed")
    low, high = tables_in(out).items()
    assert low[0] == f"Mean over seeds of the {subject}: liquid, md.atoms.density = 0.7"
    assert "without 1 of 3 jobs" in high[0]
    assert (low[1]["pressure"], high[1]["pressure"]) == (expected(means[:3]), expected(means[3:5]))
    rows = chart_rows(out, "sweep.liquid.md.atoms.density.mean.pressure")[1:]
    for row, density, values in zip(rows, DENSITIES, (means[:3], means[3:5]), strict=True):
        error = np.std(values, ddof=1) / np.sqrt(len(values))
        assert list(map(float, row[1:5])) == pytest.approx([density, *np.mean(values) + np.array([0, -error, error])])


def test_a_result_of_one_number_is_pooled_but_jobs_that_differ_in_more_than_seeds_are_not(tmp_path):
    total = 'solver = "reduction"; speedup = { enabled = false; }; reduction = { input = { shape = [99]; }; };'
    paired = 'sweep = ( { keys = ["md.atoms.seed", "md.atoms.density"]; values = ( (1, 0.8), (2, 0.7) ); } );'
    out = run_batch(tmp_path, {"sum": swept(("reduction.input.seed", [1, 2, 3]), deck=total), "pair": LIQUID + paired})
    values = [float(summary_of(job)["value"]) for job in out.glob("sum_*")]
    assert tables_in(out) == {"Mean over seeds of the result: sum": {"result": expected(values)}}


def test_an_error_in_the_hundreds_has_no_exponent(tmp_path):
    total = 'solver = "reduction"; speedup = { enabled = false; }; reduction = { input = { shape = [9]; }; };'
    out = run_batch(tmp_path, {"sum": swept(("reduction.input.seed", [1, 2]), deck=total)})
    for job, value in zip(out.glob("sum_*"), ("5000", "5280"), strict=True):
        edit_summary(job, value=value)
    assert "± 140<" in report(out)
