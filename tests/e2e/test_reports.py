"""junit.xml and summary.md, read by public parsers, and the promises that all the reports share."""

import json
import os
import re
import signal
import subprocess
import time

import cmarkgfm
import junitparser
import pytest

from endings import BROKEN, ENDINGS, PLAIN, WORK, device, end_in, many_jobs, reference, simulate

REPORTS = {"report.json", "trace.json", "junit.xml", "summary.md", "report.html"}
MIB = 1 << 20


def reports_in(folder):
    return {path.name for path in folder.iterdir()} - {".triroute", ".work", "results"}


def suite_of(run):
    (suite,) = junitparser.JUnitXml.fromfile(str(run.out / "junit.xml"))
    return suite


def result_of(case):
    return type(case.result[0]).__name__ if case.result else "Passed"


@pytest.mark.parametrize("ending", ENDINGS)
def test_every_format_tells_the_same_story(triroute, root, ending):
    run = end_in(ending, triroute, root)
    report = run.report
    assert reports_in(run.out) == REPORTS
    assert max(REPORTS, key=lambda name: ((run.out / name).stat().st_mtime_ns, name == "report.json")) == "report.json"

    assert (run.out / "report.json").read_text().count("\n") == json.dumps(report, indent=2).count("\n") + 1

    suite = suite_of(run)
    results = {case.name: result_of(case) for case in suite}
    assert len(results) == len(list(suite)) == suite.tests
    words = {"pass": "Passed", "fail": "Failure", "skipped": "Skipped"}
    checks = {check["name"]: words[check["status"]] for check in report["checks"]}
    assert results == checks | ({"run": "Error"} if report["verdict"] == "error" else {})
    counts = [list(results.values()).count(word) for word in ("Failure", "Error", "Skipped")]
    assert [suite.failures, suite.errors, suite.skipped] == counts
    assert (suite.failures + suite.errors == 0) == (run.exit == 0)

    summary = cmarkgfm.github_flavored_markdown_to_html((run.out / "summary.md").read_text())
    assert re.match(rf"<h3>\S+ {report['verdict'].upper()}: {report['name']}", summary)
    rows = re.findall(r"<tr>\n<td>(?:\S+ )?(pass|fail|skipped)</td>\n<td>(\w+)</td>", summary)
    assert rows == [(check["status"], check["name"]) for check in report["checks"]]


def test_a_failed_case_says_why_in_its_body(triroute, root):
    """GitLab shows nothing else."""
    bodies = lambda run: {case.name: case.result[0].text for case in suite_of(run) if case.result}  # noqa: E731
    assert "74 ticks over" in bodies(end_in("miss", triroute, root))["deadline"]
    assert "nearest targets that fit" in bodies(end_in("refusal", triroute, root))["deadline"]
    assert "npu0" in bodies(end_in("unsupported", triroute, root))["unsupported"]
    assert re.search('job "broken", item 1: .*no luck', bodies(end_in("error", triroute, root))["run"])
    assert "no luck" in bodies(end_in("wrong result", triroute, root))["correct"]


def test_a_case_that_passed_gives_its_figure_and_basis(triroute):
    job = WORK | {"id": "[[ATTACHMENT|a]]", "targets": {"throughput": "1 /min"}}
    run = simulate(triroute, [job], [device("cpu", 1, [job["id"]])], "--energy", "60 J").expect(0)
    said = {case.name: case.system_out for case in suite_of(run)}
    assert said["energy"] == "50 J simulated, limit 60 J"
    assert said["throughput of [[ATTACHMENT|a]]"].startswith(r"\x5b[ATTACHMENT|a]]: 1 /s")


def test_jenkins_finds_the_whole_name_and_the_time(triroute):
    run = triroute.run({"name": "v1.2", "jobs": [PLAIN]}).expect(0)
    assert {case.classname.rpartition(".") for case in suite_of(run)} == {("triroute", ".", "v1_2")}
    assert sum(case.time for case in suite_of(run)) == pytest.approx(run.report["time"]["value"], abs=1e-5)


def test_the_summary_is_appended_to_the_steps(triroute, root):
    steps = triroute.write("steps.md", "| someone else's table |")
    env = {"GITHUB_STEP_SUMMARY": str(steps)}
    first = (reference(triroute, root, env=env).expect(0).out / "summary.md").read_text()
    second = (triroute.run([BROKEN], "--json", env=env).expect(4).out / "summary.md").read_text()
    assert steps.read_text() == f"| someone else's table |\n\n{first}\n\n{second}"
    triroute("replay", root / "fixtures/reference/routed.fixture.json", env=env).expect(0)
    triroute.plan([PLAIN], env=env).expect(0)
    assert steps.read_text().endswith(second)


@pytest.mark.parametrize(("room", "phrase"), [(300, "PASS: m"), (10, "")])
def test_the_steps_summary_stays_within_githubs_limit(triroute, room, phrase):
    steps = triroute.write("steps.md", "x" * (MIB - room))
    run = triroute.run([PLAIN], env={"GITHUB_STEP_SUMMARY": str(steps)}).expect(0)
    assert steps.stat().st_size <= MIB
    assert phrase in steps.read_text()[MIB - room :]
    assert ("limit of 1 MiB" in run.stderr) == (not phrase)


def test_a_steps_summary_that_cannot_be_written_is_a_warning(triroute):
    assert "No such file" in triroute.run([PLAIN], env={"GITHUB_STEP_SUMMARY": "absent/steps.md"}).expect(0).stderr


@pytest.mark.parametrize(
    ("manifest", "arguments"),
    [('{"jobs": [', []), ([PLAIN | {"inputs": "absent/*"}], []), ([PLAIN], ["--no-such-option"])],
    ids=["bad manifest", "missing input", "bad usage"],
)
def test_invalid_input_leaves_no_report_of_any_kind(triroute, manifest, arguments):
    triroute.run([PLAIN]).expect(0)
    assert reports_in(triroute.run(manifest, *arguments).expect(2).out) == set()


def test_a_kill_leaves_no_report_of_any_kind(triroute):
    triroute.run([PLAIN]).expect(0)
    waits = triroute.manifest([{"id": "waits", "kind": "command", "argv": ["sh", "-c", "touch begun; sleep 60"]}])
    with subprocess.Popen(
        [triroute.binary, "run", waits, "--out", "out"], cwd=triroute.folder, env=triroute.env
    ) as run:
        while run.poll() is None and not (triroute.folder / "begun").exists():
            time.sleep(0.01)
        run.kill()
    assert run.returncode == -signal.SIGKILL
    assert [path for path in triroute.out.rglob("*") if path.name in REPORTS] == []


def test_a_report_that_cannot_be_written_takes_the_others_with_it(triroute):
    blocks = {"id": "blocks", "kind": "command", "argv": ["mkdir", "-p", "out/report.json/in the way"]}
    assert "report.json" in triroute.run([blocks]).expect(4).stderr
    assert reports_in(triroute.out) == {"report.json"}
    assert (triroute.out / "report.json").is_dir()


def test_reports_do_not_grow_with_the_items(triroute):
    def sizes(count):
        run = simulate(triroute, [WORK | {"count": count}], [device("cpu", 1)]).expect(0)
        return [os.path.getsize(run.out / name) for name in ("junit.xml", "summary.md", "report.html")]

    assert all(large < 1.2 * small for small, large in zip(sizes(1000), sizes(1_000_000), strict=True))


def test_among_very_many_jobs_the_one_that_failed_is_still_shown(triroute):
    run = many_jobs(triroute, 1500).expect(1)
    assert [case.name for case in suite_of(run) if result_of(case) == "Failure"] == ["throughput of job750"]
    for text, most in [(run.stdout, 20_000), ((run.out / "summary.md").read_text(), 20_000)]:
        assert "job750" in text
        assert len(text) < most
    page = json.loads(re.search(r'id="data">(.*)</script>', (run.out / "report.html").read_text())[1])
    assert "job750" in [decision["job"] for decision in page["decisions"]]
    assert (len(page["decisions"]), page["page"]["jobs"]) == (500, 1500)
