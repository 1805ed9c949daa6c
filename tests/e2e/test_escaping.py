"""File names, ids, labels and what commands say stay text in every format."""

import csv
import json
import os
import re
from html.parser import HTMLParser

import cmarkgfm
import junitparser
import numpy as np
import pytest

from awkward import NAME, WORDS, as_json, as_shown, failing_run, job_ids
from endings import PLAIN, WORK, device, simulate
from networks import Network

CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Parsed(HTMLParser):
    """The tags of some HTML, and the text within each."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.open = [], {}, []
        self.feed(html)

    def handle_starttag(self, tag, _attributes):
        self.tags.append(tag)
        self.texts.setdefault(tag, []).append("")
        self.open.append(tag)

    def handle_endtag(self, tag):
        del self.open[self.open.index(tag) :]

    def handle_data(self, data):
        for tag in self.open:
            self.texts[tag][-1] += data


@pytest.fixture
def run(triroute):
    return failing_run(triroute)


def test_json_gives_back_the_text_and_holds_no_control_character(triroute):
    run = failing_run(triroute, "--json")
    assert run.json == run.report
    assert not CONTROLS.search(run.stdout)
    assert [error["item"] for error in run.json["errors"]] == [as_json(word) for word in sorted(WORDS)]
    assert all(error["message"].endswith(error["item"]) for error in run.json["errors"])
    assert {route["job"] for route in run.json["routes"]} == {"fails", *job_ids()}


def test_the_trace(run):
    assert {event["name"] for event in run.trace if event.get("cat") == "compute"} == {"fails", *job_ids()}
    said = [event["args"]["message"] for event in run.trace if event.get("cat") == "error"]
    assert said == [error["message"] for error in run.report["errors"]]


def test_the_terminal(run):
    assert not CONTROLS.search(run.text)
    assert all(line.startswith(("triroute: ", "  ")) for line in run.stderr.splitlines())
    assert [line for line in run.stdout.splitlines() if line[:1].strip()] == run.stdout.splitlines()[-1:]
    assert all(f"item {as_shown(word)}: " in run.stderr for word in WORDS)
    assert all(as_shown(job.encode()) in run.stdout for job in job_ids())


def test_junit(run):
    (suite,) = junitparser.JUnitXml.fromfile(str(run.out / "junit.xml"))
    assert suite.name == as_shown(NAME)
    (body,) = [case.result[0].text for case in suite if case.name == "run"]
    for word in WORDS:
        assert f"item {as_shown(word)}: " in body
        assert "said </script></pre> " + as_shown(word, keep="\n\t") in body


def test_markdown(run):
    text = (run.out / "summary.md").read_text()
    assert not CONTROLS.search(text)
    page = Parsed(cmarkgfm.github_flavored_markdown_to_html(text, options=cmarkgfm.Options.CMARK_OPT_UNSAFE))
    assert set(page.tags) == {
        "h3",
        "p",
        "pre",
        "code",
        "details",
        "summary",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert page.texts["h3"] == [f"❌ ERROR: {as_shown(NAME)}"]
    assert {as_shown(job.encode()).strip() for job in job_ids()} <= set(page.texts["td"])
    (block,) = page.texts["pre"]
    assert all("said </script></pre> " + as_shown(word, keep="\n\t") in block for word in WORDS)
    # GitHub goes on to make mentions, references, emoji and formulas of what is not code.
    prose = re.sub(r"(`+).*?\1", "", text, flags=re.DOTALL)
    assert not re.search(r"[@$]|#\d|:\w+:", prose)


def test_html(triroute, run):
    page, errors = Parsed((run.out / "report.html").read_text()), run.report["errors"]
    assert page.tags == Parsed((triroute.run([PLAIN]).expect(0).out / "report.html").read_text()).tags
    assert page.texts["title"] == [f"ERROR: {as_shown(NAME)}"]
    assert json.loads(page.texts["script"][0])["errors"] == errors
    assert all(f"item {as_shown(word)}: " in page.texts["pre"][0] for word in WORDS)


def test_names_and_labels_in_jsonl_and_csv(triroute):
    labels = [word.replace(b"\n", b"").replace(b"\r", b"") for word in WORDS] + [b"+1", b"-1", b"@a"]
    (triroute.folder / "labels.txt").write_bytes(b"\n".join(labels))
    net = Network()
    net.save(triroute.folder / "net.onnx", net.Relu(net.input("x", [1, len(labels)])))
    names = sorted(word + b".npy" for word in WORDS)
    (triroute.folder / "in").mkdir()
    for name in names:
        np.save(triroute.folder / "in" / os.fsdecode(name), np.arange(len(labels), 0, -1, dtype=np.float32))
    job = {"kind": "infer", "inputs": "in", "model": "net.onnx", "top_k": len(labels), "labels": "labels.txt"}
    results = triroute.run([job | {"id": kind, "output": f"o.{kind}"} for kind in ("jsonl", "csv")]).expect(0).results

    wanted = [(as_json(name), as_json(label)) for name in names for label in labels]
    text = (results / "o.jsonl").read_bytes().decode()
    assert not CONTROLS.search(text)
    assert [
        (line["item"], top["label"]) for line in map(json.loads, text.splitlines()) for top in line["top"]
    ] == wanted
    defused = [tuple("'" * (cell[0] in "=+-@") + cell for cell in pair) for pair in wanted]
    with open(results / "o.csv", newline="", encoding="utf-8") as file:
        assert [(row["item"], row["label"]) for row in csv.DictReader(file)] == defused


def test_what_a_command_says_as_it_succeeds(triroute):
    (triroute.folder / "said").write_bytes(b"\n".join(WORDS))
    run = triroute.run([{"id": "says", "kind": "command", "argv": ["sh", "-c", "cat said >&2"]}]).expect(0)
    assert run.stderr == as_shown(b"\n".join(WORDS), keep="\n\t") + "\n"


@pytest.mark.parametrize("word", WORDS[3:7], ids=["newline", "escapes", "formula", "not UTF-8"])
def test_no_name_forges_a_line_in_any_commands_text(triroute, word):
    name, job = os.fsdecode(word), word.decode(errors="ignore").replace("=", "")
    devices = [device("cpu", 1, [job]), device("gpu0" + job, 1, [job]) | {"name": job}]
    simulate(triroute, [WORK | {"id": job}], devices).expect(0)
    on_machine = ("m.json", "--machine", "machine.json")
    triroute.write(f"{name}.fixture.json", {"manifest": "m.json", "machine": "machine.json", "expect": {"exit": 1}})
    for outcome in [
        triroute("run", *on_machine, "--out", name).expect(0),
        triroute("plan", *on_machine, "--frontier").expect(0),
        triroute("probe", *on_machine).expect(0),
        triroute("replay", f"{name}.fixture.json").expect(1),
        triroute("run", f"{name}.json").expect(2),
        triroute("run", *on_machine, "--deadline", name).expect(2),
        triroute("init", f"{name}.json").expect(0),
    ]:
        assert not CONTROLS.search(outcome.text)
        assert not re.search("^PASS: lines", outcome.text, re.MULTILINE | re.IGNORECASE), outcome.text
