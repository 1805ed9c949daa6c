"""The JSON Schemas against the code, in both directions.

A reader that meets an unknown key or word lists those that it knows, so each object of a document is given one, and the
list is held against the schema's. Reports are validated, and between them have to use every key of theirs.
"""

import copy
import json
import re
from collections import defaultdict
from functools import reduce
from operator import getitem

import pytest
from jsonschema import Draft202012Validator

from endings import ENDINGS, PLAIN, WORK, device, end_in, reference, simulate
from metered_machine import MeteredMachine, nap

KINDS = ["manifest", "machine", "fixture", "report"]
NONSENSE = "qqqqqqqq"

OPS = [
    {"op": "resize", "width": 8, "height": 8, "fit": "pad"},
    {"op": "crop", "width": 4, "height": 4},
    {"op": "flip"},
    {"op": "rotate", "degrees": 90},
    {"op": "gray"},
    {"op": "gamma", "value": 2},
    {"op": "linear"},
    {"op": "threshold", "level": 9},
    {"op": "blur", "sigma": 1},
    {"op": "sobel"},
    {"op": "convolve", "kernel": [[1]]},
    {"op": "tensor"},
]
STEPS = [
    {
        "repeat": 2,
        "steps": [
            {"kernel": "k", "global": 1, "args": [{"struct": [{"f32": 1}]}]},
            {"swap": ["a", "b"]},
            {"fill": "a"},
        ],
    }
]
RANDOM = {"random": {"shape": [8, 8, 3]}}
# Between them, these have an object of every sort.
DOCUMENTS = {
    "manifest": {
        "targets": {},
        "power": {"cpu": {"idle": "1 W", "active": "2 W"}},
        "jobs": [
            {"id": "a", "kind": "command", "argv": ["true"], "targets": {}},
            {"id": "b", "kind": "pixel", "inputs": RANDOM, "ops": OPS},
            {"id": "c", "kind": "infer", "model": "absent.onnx"},
            {"id": "d", "kind": "matmul", "operands": {"a": "a.npy", "b": "b.npy"}},
            {
                "id": "e",
                "kind": "kernel",
                "source": "k.cl",
                "buffers": {"a": {"shape": 1}, "b": {"shape": 1}},
                "steps": STEPS,
            },
            {"id": "f", "kind": "abstract"},
        ],
    },
    "machine": {
        "units": {},
        "devices": [
            device("big", 1) | {"class": "cpu", "operators": {}, "faults": [{"effect": "lost"}]},
            {"id": "other", "class": "gpu", "peak": {"f32": 1e9}, "bandwidth": 1e9, "active_power": 1},
        ],
        "transfers": [{"from": "a", "to": "b", "time": 1}],
    },
    "fixture": {"manifest": "m.json", "expect": {}},
}
READERS = {"manifest": ["plan"], "machine": ["probe", "--machine"], "fixture": ["replay"]}


class Schema:
    def __init__(self, triroute, kind):
        self.root = triroute("schema", kind).expect(0).json
        self.validator = Draft202012Validator(self.root)

    def resolve(self, part):
        return reduce(getitem, part["$ref"].split("/")[1:], self.root)

    def fits(self, part, value):
        return self.validator.evolve(schema=part).is_valid(value)

    def applying(self, part, value, path=()):
        """Each part of the schema that applies to something in `value`, with that thing's path."""
        if part is True:
            return
        yield path, part
        alike = [self.resolve(part)] if "$ref" in part else []
        alike += [choice for choice in part.get("anyOf", []) if self.fits(choice, value)]
        alike += [case["then"] for case in part.get("allOf", []) if self.fits(case["if"], value)]
        for other in alike:
            yield from self.applying(other, value, path)
        members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else []
        for key, member in members:
            below = part.get("properties", {}).get(key, part.get("additionalProperties") or part.get("items", True))
            yield from self.applying(below, member, (*path, key))

    def closed_objects(self, but=()):
        """Each part that lists all the keys which an object may have, as far as `$ref`s lead and except below `but`."""
        found, seen, waiting = [], set(), [self.root]
        while waiting:
            part = waiting.pop()
            if id(part) in seen or not isinstance(part, dict | list):
                continue
            seen.add(id(part))
            if isinstance(part, dict):
                found += [part] * is_closed(part)
                below = [member for key, member in part.items() if key not in ("$defs", *but)]
                waiting += below + ([self.resolve(part)] if "$ref" in part else [])
            else:
                waiting += part
        return found

    def words(self, part):
        """The keywords that an editor offers for a value."""
        if part is True:
            return []
        alike = [self.resolve(part)] if "$ref" in part else part.get("anyOf", [])
        return [str(word) for word in part.get("enum", [])] + [word for other in alike for word in self.words(other)]


def is_closed(part):
    return part.get("additionalProperties") is False


def known_to_the_reader(triroute, kind, path, key, alone=False):
    """What the reader offers in place of nonsense, as the value of `key` or as a key itself."""
    document = copy.deepcopy(DOCUMENTS[kind])
    owner = reduce(getitem, path, document)
    if alone:
        owner.clear()
    owner[key] = NONSENSE
    said = triroute(*READERS[kind], triroute.write(f"probe.{kind}.json", document)).expect(2).stderr
    offer = re.search(rf'"{NONSENSE}"; use one of: (.*)', said)
    assert offer, (path, key, said)
    return set(offer[1].split(", "))


@pytest.mark.parametrize("kind", READERS)
def test_a_reader_and_its_schema_know_the_same_keys_and_words(triroute, kind):
    schema = Schema(triroute, kind)
    schema.validator.validate(DOCUMENTS[kind])
    parts_at = defaultdict(list)
    for path, part in schema.applying(schema.root, DOCUMENTS[kind]):
        parts_at[path].append(part)

    confirmed, tried = defaultdict(set), set()
    for path, parts in parts_at.items():
        for part in filter(is_closed, parts):
            limits = [other["propertyNames"]["enum"] for other in parts if "propertyNames" in other]
            keys = set(part["properties"]).intersection(*limits)
            assert known_to_the_reader(triroute, kind, path, NONSENSE, part.get("maxProperties") == 1) == keys, path
            confirmed[id(part)] |= keys
            for key in keys:
                words = set(schema.words(part["properties"][key]))
                if words and (id(part), key) not in tried:
                    tried.add((id(part), key))
                    assert known_to_the_reader(triroute, kind, path, key) == words, (path, key)
    # What a fixture expects of a report is the report's own schema, which is tested below.
    for part in schema.closed_objects(but=["report"]):
        assert confirmed[id(part)] == set(part["properties"])


def test_the_schema_knows_every_pixel_op(triroute):
    op = Schema(triroute, "manifest").root["$defs"]["pixel_op"]
    known = known_to_the_reader(triroute, "manifest", ("jobs", 1, "ops", 0), "op")
    assert set(op["properties"]["op"]["anyOf"][0]["enum"]) == {each["op"] for each in OPS} == known


def rarer_reports(triroute, root):
    """Those with the keys that the usual endings lack."""
    targeted = WORK | {"targets": {"throughput": "0.1 /s"}}
    simulate(triroute, [targeted], [device("cpu", 1)]).expect(0)
    yield simulate(
        triroute, [targeted], [device("cpu", 2)], "--baseline", "out/report.json", "--max-regression", "10%"
    ).report
    yield triroute.run([PLAIN], "--baseline", "out/report.json").expect(3).report
    with MeteredMachine(triroute).running() as machine:
        machine.rapl(50)
        yield triroute.run([nap(0.1)]).expect(0).report
    yield reference(triroute, root, "--json", "--deadline", "soon").expect(2).json
    yield triroute.run([PLAIN], "--shard", "0/1").expect(0).report
    yield triroute("merge", "out", "--out", "whole", "--json").expect(0).json


def test_reports_have_every_key_of_their_schema_and_no_other(triroute, root):
    schema, partial = Schema(triroute, "report"), Schema(triroute, "fixture")
    written = defaultdict(set)
    for report in [*(end_in(ending, triroute, root).report for ending in ENDINGS), *rarer_reports(triroute, root)]:
        schema.validator.validate(report)
        partial.validator.validate({"manifest": "m.json", "expect": {"report": report}})
        for path, part in schema.applying(schema.root, report):
            written[id(part)] |= set(reduce(getitem, path, report) or ()) if is_closed(part) else set()
    assert [
        sorted(lack) for part in schema.closed_objects() if (lack := set(part["properties"]) - written[id(part)])
    ] == []


@pytest.mark.parametrize("kind", KINDS)
def test_a_schema_is_valid_and_describes_every_key(triroute, kind):
    schema = Schema(triroute, kind)
    Draft202012Validator.check_schema(schema.root)
    for part in schema.closed_objects():
        for key, member in part["properties"].items():
            assert member is True or "description" in member or "description" in schema.resolve(member), key


def test_the_projects_own_files_fit(triroute, root):
    validators = {kind: Schema(triroute, kind).validator for kind in READERS}
    counts = dict.fromkeys(READERS, 0)
    for path in [*root.glob("manifests/**/*.json"), *root.glob("fixtures/**/*.json")]:
        document = json.loads(re.sub(r"^\s*//.*", "", path.read_text(), flags=re.MULTILINE))
        for kind, key in [("manifest", "jobs"), ("machine", "devices"), ("fixture", "expect")]:
            if key in document and "verdict" not in document:
                validators[kind].validate(document)
                counts[kind] += 1
    assert min(counts.values()) >= 5


@pytest.mark.parametrize(
    ("kind", "fits", "document"),
    [
        (
            "manifest",
            True,
            {"jobs": [{"id": "a", "kind": "Command", "argv": ["a"], "verify": "{how}", "check": "TRUE"}]},
        ),
        ("manifest", False, {"jobs": [{"id": "a", "kind": "Command", "argv": ["a"], "model": "m.onnx"}]}),
        ("manifest", False, {"jobs": [{"id": "a", "kind": "abstract", "inputs": {"from": "b", "count": 2}}]}),
        ("manifest", False, {"targets": {"objective": "speed"}, "jobs": [WORK]}),
        ("machine", False, {"devices": [device("cpu", -1)]}),
        ("machine", False, {"devices": [device("cpu", 1, faults=[{"effect": "slow"}])]}),
        ("fixture", False, {"manifest": "m.json", "expect": {"report": {"routes": [{"devise": "cpu"}]}}}),
        ("report", False, {"format": 1, "verdict": "pass", "errors": [], "name": "the rest is missing"}),
    ],
)
def test_what_an_editor_would_underline(triroute, kind, fits, document):
    assert Schema(triroute, kind).validator.is_valid(document) == fits


def test_the_kind_is_the_manifest_unless_another_is_named(triroute):
    assert triroute("schema").stdout == triroute("schema", "Manifest").expect(0).stdout
    assert 'did you mean "machine"' in triroute("schema", "machines").expect(2).stderr
