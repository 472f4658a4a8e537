"""Batches to report on, and reading their reports. There may be no GPU, so its timings are made up."""

import csv
import html
import json
import re
import xml.etree.ElementTree as ET

from harness import deckhand, summary_of

TINY = """
solver = "md";
speedup = { enabled = false; };
md = { atoms = { lattice = "fcc"; cells = [3, 3, 3]; density = 0.8442; temperature = 1.44; }; steps = 4; };
"""
HOSTILE = "=<img src=x onerror=alert(1)>&amp;'\"<!--%s%n"
CLOSING_TAGS = "</noscript></script></title></svg></pre><script>alert(2)</script>]]>"


def swept(*entries, deck=TINY):
    """Each entry is a key and its values, as a deck writes them."""
    listed = ", ".join(f'{{ key = "{key}"; values = ({", ".join(map(str, values))}); }}' for key, values in entries)
    return f"{deck}sweep = ({listed});"


def run_batch(folder, decks, *extra, out="out", status=0):
    (folder / "decks").mkdir(exist_ok=True)
    for name, deck in decks.items():
        (folder / "decks" / f"{name}.cfg").write_text(deck)
    paths = [folder / "decks" / f"{name}.cfg" for name in decks]
    deckhand("run", *paths, "-o", folder / out, "--backend=cpu", *extra, status=status, errors="replace")
    return folder / out


def edit_summary(job, **members):
    (job / "summary.json").write_text(json.dumps({**summary_of(job), **members}))


def timing(rate, noise=0.02, threads=1):
    return {"rate": rate, "interval": [rate * (1 - noise), rate * (1 + noise)], "samples": 9, "threads": threads}


def ceiling(bandwidth, flops):
    return {
        "bytes_per_second": bandwidth,
        "single_flops": 2 * flops,
        "double_flops": flops,
        "bandwidth_share": 0.5,
        "arithmetic_share": 0.1,
    }


def pretend_gpu(job, compute, end_to_end=None, *, cpu_rate=1e7, noise=0.02, **members):
    """Edits the summary of a CPU run into one that a GPU run might have."""
    gpu, cpu, whole = timing(compute * cpu_rate, noise), timing(cpu_rate, noise, 16), end_to_end or compute / 2
    made_up = {
        "backend": "gpu",
        "rate": gpu["rate"],
        "hardware": {"cpu": "Some CPU", "threads": 16, "isa": "avx2", "gpu": "Some GPU"},
        "no_speedup_because": None,
        "timing_flags": [],
        "rates": {
            "reference_one_core": timing(cpu_rate / 100),
            "cpu_one_core": timing(cpu_rate / 10),
            "cpu_all_cores": cpu,
            "gpu": gpu,
        },
        "ceilings": {"cpu": ceiling(1e11, 5e11), "gpu": ceiling(4e12, 3e13)},
        "speedup": {
            "compute": compute,
            "compute_interval": [gpu["interval"][0] / cpu["interval"][1], gpu["interval"][1] / cpu["interval"][0]],
            "end_to_end": whole,
            "end_to_end_interval": [whole * (1 - noise), whole * (1 + noise)],
            "gpu_seconds": 1.0,
            "cpu_seconds": whole,
            "cpu_seconds_extrapolated": True,
            "amdahl_limit": 50.0,
        },
    }
    edit_summary(job, **{**made_up, **members})


def variant(rate, error, spread):
    measures = {"error": {"arrays": error, "totals": error / 10}, "spread": {"arrays": spread, "totals": spread}}
    return {**timing(rate), **measures, "deterministic": spread == 0}


def page_of(out):
    return (out / "report.html").read_text()


def report(out, *extra, status=0):
    deckhand("report", out, *extra, status=status, errors="replace")
    return page_of(out)


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def section(page, name):
    return re.search(f"<section id='{name}'>(.*?)</section>", page, re.DOTALL)[1]


def chart_rows(out, name):
    with (out / "charts" / f"{name}.csv").open(newline="", errors="replace") as file:
        return list(csv.reader(file))


def chart_words(out, name):
    return " ".join(" ".join(ET.parse(out / "charts" / f"{name}.svg").getroot().itertext()).split())


def chart_names(out):
    return {path.stem for path in (out / "charts").glob("*.svg")}


def cards_of(page):
    """The markup of each job's card, by its name."""
    cards = re.findall("<article>(.*?)</article>", page, re.DOTALL)
    return {words(re.search("<a .*?</a>", card)[0]): card for card in cards}


def key_numbers(card):
    """The numbers in each entry, by its name."""
    entries = re.findall("<dt>(.*?)<dd>(.*?)<small>", card.replace("\N{MINUS SIGN}", "-"))
    return {name: [float(x) for x in re.findall(r"[-+]?\d[\d.e-]*", words(text))] for name, text in entries}


def caption_of(card):
    return words(re.search("class='cover'.*?<span>(.*?)</span>", card)[1])
