"""report.html in Chromium, away from its folder. The GPU's timings are made up."""

import json
import shutil

import pytest
from harness import csv_rows, long
from reports import CLOSING_TAGS, HOSTILE, TINY, edit_summary, pretend_gpu, report, run_batch, swept, variant

webdriver = pytest.importorskip("selenium.webdriver")
if not (shutil.which("chromium") and shutil.which("chromedriver")):
    pytest.skip("needs chromium and chromedriver", allow_module_level=True)

FIELD = """
solver = "atmosphere"; speedup = { enabled = false; };
atmosphere = { case = "thermal"; cells = [40, 20]; steps = 3; };
"""

# Text that leaves its sheet, or that lies over other text.
MISPLACED_TEXT = """
const found = [];
for (const svg of document.querySelectorAll('svg')) {
  const sheet = svg.getBoundingClientRect(), texts = [...svg.querySelectorAll('text')];
  const boxes = texts.map(text => text.getBoundingClientRect());
  boxes.forEach((a, k) => {
    const overlaps = b => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 &&
                          Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
    const leaves = a.left < sheet.left || a.right > sheet.right || a.top < sheet.top || a.bottom > sheet.bottom;
    if (leaves || boxes.slice(0, k).some(overlaps)) found.push(texts[k].textContent);
  });
}
return found;
"""
IMAGE_WIDTHS = """
const images = [...document.querySelectorAll('image')].map(i => Object.assign(new Image(), {src: i.href.baseVal}));
return Promise.all(images.map(image => image.decode().then(() => image.naturalWidth)));
"""


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    # The sandbox cannot start as root. No name resolves, so nothing is fetched.
    for argument in ["headless", "no-sandbox", "disable-dev-shm-usage", "host-resolver-rules=MAP * ~NOTFOUND"]:
        options.add_argument(f"--{argument}")
    options.add_argument("--window-size=1300,900")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(options=options, service=service) as driver:
        driver.implicitly_wait(5)  # what is folded opens a moment after its click
        yield driver


def show(browser, out, anchor=""):
    report(out)
    browser.get("about:blank")
    browser.get(shutil.copy(out / "report.html", out.parent / "alone.html").as_uri() + anchor)


def find(browser, selector):
    return browser.find_element("css selector", selector)


def listed(browser):
    return browser.execute_script(
        "return [...document.querySelectorAll('#job-table tbody tr:not([hidden]) a')].map(link => link.textContent)"
    )


def test_the_page_stands_alone_and_hostile_text_stays_text(tmp_path, browser):
    sizes = swept(("md.atoms.cells", [[3, 3, 3], [4, 4, 4], [8, 8, 8]]))
    out = run_batch(tmp_path, {HOSTILE: sizes, "W" * 150: FIELD, "bad": "solver = 1;"}, status=2)
    for k, row in enumerate(csv_rows(out)[:4]):
        job = out / row["job"].lstrip("'")
        pretend_gpu(job, 0.3 * 4**k, timing_flags=[CLOSING_TAGS], variants={CLOSING_TAGS: variant(1e6, 1e-7, 1e-9)})
    show(browser, out)
    assert [heading.text for heading in browser.find_elements("css selector", "h2")] == [
        *("Failures", "Results", "Sweeps", "Speedup", "Rates", "Variants", "Roofline", "Phases", "Jobs", "Details")
    ]
    assert HOSTILE in find(browser, "#jobs").text
    assert CLOSING_TAGS in find(browser, "#details").text
    assert browser.execute_script("return [document.scripts.length, document.images.length]") == [1, 0]
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert browser.execute_script(IMAGE_WIDTHS) == [40, 127] + 3 * [40, 1]
    assert browser.execute_script(MISPLACED_TEXT) == []
    assert find(browser, "nav").rect["y"] == 0
    for width, columns in ((400, 1), (1600, 3)):
        metrics = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
        assert len({card.rect["x"] for card in browser.find_elements("css selector", "article")}) == columns
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    find(browser, "article .cover").click()
    assert "W" * 50 in find(browser, ":target").text
    assert browser.get_log("browser") == []


@long
def test_two_thousand_jobs_can_be_sorted_filtered_and_opened(tmp_path, browser):
    out = run_batch(tmp_path, {"j0": TINY})
    edit_summary(out / "j0", plan=CLOSING_TAGS)
    for k in range(1, 2000):
        (out / f"j{k}").mkdir()
        for name in ("result.h5", "deck.cfg"):
            (out / f"j{k}" / name).hardlink_to(out / "j0" / name)
        shutil.copy(out / "j0/summary.json", out / f"j{k}")
        pretend_gpu(out / f"j{k}", 1 + k % 1500)
    manifest = [{"name": f"j{k}", "deck": "j.cfg", "values": {"md.steps": str(k)}} for k in range(2000)]
    (out / ".deckhand/jobs.json").write_text(json.dumps(manifest))
    show(browser, out, "#job-2000")
    assert browser.execute_script("return performance.getEntriesByType('navigation')[0].duration") < 20_000
    assert browser.execute_script("return document.querySelectorAll('*').length") < 80_000
    assert "Energy against time" in find(browser, "#job-2000").text

    assert len(browser.find_elements("css selector", "article")) == 12
    browser.execute_script("scrollTo(0, 0)")
    find(browser, "#results .more summary").click()
    browser.execute_script("arguments[0].click(); arguments[0].click()", find(browser, "#results th:nth-child(2)"))
    assert find(browser, "#results tbody a").text == "j1999"
    find(browser, "#results .more:last-of-type summary").click()
    assert "final temperature" in find(browser, "#results .more:last-of-type article:last-child").text

    heading = find(browser, "#job-table th:nth-child(8)")
    browser.execute_script("arguments[0].click(); arguments[0].click()", heading)
    assert (listed(browser)[0], listed(browser)[-1]) == ("j1499", "j0")
    find(browser, "#filter").send_keys("J1234 gpu")
    assert listed(browser) == ["j1234"]
    find(browser, "#job-table tbody tr:not([hidden]) a").click()
    assert CLOSING_TAGS in find(browser, "#job-1235").text
    assert browser.get_log("browser") == []

    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
    browser.get("about:blank")
    browser.get((tmp_path / "alone.html").as_uri() + "#job-6")
    find(browser, "#job-7 summary").click()
    assert "Energy against time" in find(browser, "#job-7").text
    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})
