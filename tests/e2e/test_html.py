"""report.html in headless Chromium.

With TRIROUTE_SCREENSHOTS set to a folder, each page is saved there, and the README's picture is made again.
"""

import os
import re
import shutil
from pathlib import Path

import pytest
from PIL import Image

from awkward import NAME, WORDS, as_shown, failing_run, job_ids
from endings import ENDINGS, PLAIN, WORK, device, end_in, many_jobs, simulate
from metered_machine import MeteredMachine, nap

pytestmark = pytest.mark.full
SCREENSHOTS = os.environ.get("TRIROUTE_SCREENSHOTS")
VIEWS = {"light": ("light", 1100), "dark": ("dark", 1100), "narrow": ("light", 360)}

# The least contrast of any text with what is behind it, by the WCAG's formula.
LEAST_CONTRAST = """() => {
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((level) => level / 255)
    .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4))
    .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(node.parentElement) : colour;
  };
  const ratios = [...document.querySelectorAll("main *:not(svg *)")]
    .filter((node) => [...node.childNodes].some((child) => child.nodeType === Node.TEXT_NODE))
    .map((node) => light(getComputedStyle(node).color) / light(behind(node)));
  return Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)));
}"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, request):
    """Opens a run's page and checks what must hold of any page, in each view. Faults in the console fail the test."""
    faults, context = [], browser.new_context(offline=True)

    def show(run):
        address = (run.out / "report.html").as_uri()
        page = context.new_page()
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("request", lambda fetch: fetch.url == address or faults.append(fetch.url))
        page.goto(address)
        assert faults == []
        assert not re.search(r"\b(undefined|NaN|null|Infinity|false)\b|\[object", page.inner_text("main"))
        for view, (scheme, width) in reversed(VIEWS.items()):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 800})
            if SCREENSHOTS:
                page.screenshot(path=Path(SCREENSHOTS, f"{request.node.name} {view}.png"), full_page=True)
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.evaluate(LEAST_CONTRAST) >= 4.5
        return page

    yield show
    context.close()
    assert faults == []


def extent(page, selector):
    box = page.locator(selector).first.bounding_box()
    return box["x"], box["x"] + box["width"]


@pytest.mark.parametrize("ending", ENDINGS)
def test_each_ending_shows_its_verdict_checks_errors_and_reasons(triroute, root, show, ending):
    run = end_in(ending, triroute, root)
    page, report = show(run), run.report
    assert page.inner_text(".badge") == report["verdict"].upper()
    for status in ("pass", "fail", "skipped"):
        assert page.locator(f"#checks .row.{status}").count() == [c["status"] for c in report["checks"]].count(status)
    assert page.locator("#errors pre").all_text_contents() == [error["message"] for error in report["errors"]]
    assert page.locator("#timeline .lane .actual").count() == len({(r["job"], r["label"]) for r in report["routes"]})
    for way in (way for decision in report["decisions"] for way in decision["support"] if way["items"]):
        assert way["reason"] in page.inner_text("#decisions")
    for entry in report["energy"]["devices"]:
        assert f"{entry['basis']}: " in page.inner_text("#energy")


def test_a_miss_is_drawn_to_scale_against_its_limit(triroute, root, show):
    page = show(end_in("miss", triroute, root))
    assert "74 ticks over" in page.inner_text("#checks .row.fail >> nth=0")
    for section in ("#checks .fail", "#timeline"):
        start, end = extent(page, f"{section} .bar")
        assert (extent(page, f"{section} .limit")[0] + 1 - start) / (end - start) == pytest.approx(30 / 104, abs=0.005)


def test_a_slow_device_shows_as_actual_against_planned(triroute, show):
    page = show(simulate(triroute, [WORK], [device("gpu0", 1, faults=[{"effect": "slow", "factor": 4}])]).expect(0))
    (start, planned), (_, actual) = (extent(page, f"#timeline .lane .{side}") for side in ("planned", "actual"))
    assert (actual - start) / (planned - start) == pytest.approx(4, abs=0.05)
    assert "100% busy" in page.inner_text("#timeline .gpu")


def test_the_roofline_has_a_dot_for_each_route_that_counts_operations(triroute, root, show):
    run = end_in("datasheet", triroute, root)
    page = show(run)
    routes = {(route["job"], route["label"]) for route in run.report["routes"] if route["roofline"]}
    assert page.locator("#roofline circle").count() == len(routes) > 0
    assert page.locator("#roofline .roof").count() > 0


def test_a_real_device_has_a_roof_once_it_is_measured(triroute, root, show):
    assert "triroute probe --measure" in show(end_in("real", triroute, root)).inner_text("#roofline")
    triroute("probe", "--measure").expect(0)
    assert show(end_in("real", triroute, root)).locator("#roofline .roof").count() > 0


def test_repeats_and_a_baseline(triroute, show):
    def naps(seconds, *arguments):
        job = PLAIN | {"argv": ["sleep", seconds], "parallel": 1}
        return triroute.run([job], "--repeat", 4, "--deadline", "30s", *arguments)

    naps("0.02").expect(0)
    page = show(naps("0.2", "--baseline", triroute.out / "report.json", "--max-regression", "10%").expect(1))
    assert page.locator("#repeats .dot").count() == 4
    assert "regressed" in page.inner_text("#baseline")


def test_measured_energy_names_its_meter(triroute, show):
    with MeteredMachine(triroute).running() as machine:
        machine.rapl(50)
        run = triroute.run([nap(0.3)], "--energy", "1 kJ").expect(0)
    text = show(run).inner_text("#energy")
    assert all(phrase in text for phrase in ("RAPL", "package-0", "measured: ", "apportioned: "))


def test_a_resumed_run_says_what_was_kept(triroute, show):
    job = PLAIN | {"argv": ["sh", "-c", "test $0 != 2 || test -e mended", "{index}"]}
    triroute.run([job], "--resume").expect(4)
    triroute.write("mended", "")
    page = show(triroute.run([job], "--resume").expect(0))
    assert "2 kept from an earlier attempt" in page.inner_text("header")
    assert "This is the last attempt" in page.inner_text("#timeline")


def test_users_text_stays_text(triroute, show):
    page = show(failing_run(triroute))
    page.click("#errors button")
    assert page.text_content("h1") == as_shown(NAME)
    drawn = lambda word, **keys: as_shown(word, **keys).replace(r"\xef\xbf\xbf", "\uffff")  # noqa: E731
    for word in WORDS:
        assert f"item {drawn(word)}" in page.text_content("#errors")
        assert "said </script></pre> " + drawn(word, keep="\n\t") in page.text_content("#errors")
    assert {drawn(job.encode()) for job in job_ids()} <= set(page.locator("summary > b").all_text_contents())
    assert page.locator("main img, main script, main i").count() == 0


def test_a_million_items_make_a_small_page(triroute, show):
    tiles = {"random": {"shape": [2, 2, 3], "dtype": "u8"}, "count": 1_000_000}
    run = triroute.run([{"id": "tiny", "kind": "pixel", "inputs": tiles, "ops": [{"op": "gray"}]}]).expect(0)
    page = show(run)
    assert "1,000,000 of 1,000,000" in page.inner_text("header")
    assert (run.out / "report.html").stat().st_size < 60_000
    assert page.locator("main *").count() < 500


def test_very_many_jobs_are_listed_a_few_at_a_time_and_can_be_searched(triroute, show):
    run = many_jobs(triroute, 20_000).expect(1)
    page = show(run)
    assert (run.out / "report.html").stat().st_size < 1_500_000
    assert page.locator("main *").count() < 2000
    assert "job10000" in page.inner_text("#checks .row >> nth=0")
    assert "20,000 jobs" in page.inner_text("main")
    page.click("#decisions button")
    assert page.locator("#decisions details").count() == 120
    page.fill("#decisions input", "JOB10000")
    assert page.locator("#decisions summary > b").all_text_contents() == ["job10000"]


def test_with_scripts_turned_off_the_terminals_text_is_shown(triroute, root, browser):
    run = end_in("miss", triroute, root)
    page = browser.new_page(java_script_enabled=False)
    page.goto((run.out / "report.html").as_uri())
    assert run.stdout in page.text_content("main")


def test_the_readmes_picture(triroute, root, show):
    def cost(time, energy):
        return {"setup": 0.2, "time": time, "energy": energy}

    cpu = {"id": "cpu", "class": "cpu", "slots": 8, "costs": {"checksums": cost(0.02, 0.05), "resize": cost(0.09, 0.3)}}
    gpu = {"id": "gpu0", "class": "gpu", "costs": {"resize": cost(0.002, 0.1)}}
    gpu["faults"] = [{"effect": "slow", "factor": 1.15}]
    npu = {"id": "npu0", "class": "npu", "costs": {"classify": cost(0.003, 0.01)}}
    jobs = [WORK | {"id": name, "count": 2000} for name in ("checksums", "resize", "classify")]
    manifest = {"name": "photos", "targets": {"deadline": "8 s", "energy": "500 J"}, "jobs": jobs}
    page = show(simulate(triroute, manifest, [cpu, gpu, npu]).expect(0))
    page.set_viewport_size({"width": 940, "height": 800})
    timeline = page.locator("#timeline").bounding_box()
    picture = triroute.folder / "report.png"
    clip = {"x": 0, "y": 0, "width": 940, "height": timeline["y"] + timeline["height"] + 12}
    page.screenshot(path=picture, full_page=True, clip=clip)
    Image.open(picture).convert("RGB").quantize(256, dither=Image.Dither.NONE).save(picture, optimize=True)
    assert picture.stat().st_size < 100_000
    if SCREENSHOTS:
        shutil.copy(picture, root / "docs/images")


@pytest.mark.parametrize(("shards", "exit"), [("012", 0), ("02", 3)])
def test_a_merge_shows_its_shards(triroute, show, shards, exit):
    manifest = triroute.manifest([{"id": "n", "kind": "command", "inputs": {"count": 6}, "argv": ["true"]}])
    for shard in shards:
        triroute("run", manifest, "--shard", f"{shard}/3", "--out", shard).expect(0)
    page = show(triroute("merge", *shards, "--out", triroute.out).expect(exit))
    assert sorted(re.findall(r"shard (\d)", page.inner_text("#shards"))) == list(shards)
