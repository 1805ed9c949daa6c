"""Recording a run, and replaying fixtures."""

import json
import shutil
import xml.etree.ElementTree as ET

import numpy as np
import pytest

from networks import Network

RECORD = ("--record", "kept/run.fixture.json")
POWER = {"cpu": {"idle": "10 W", "active": "45 W"}}
WORK = {"id": "work", "kind": "abstract", "count": 100}


@pytest.fixture
def jobs(triroute):
    for number in range(6):
        np.save(triroute.write(f"in/{number}.npy", ""), np.full((8, 8, 3), number, np.uint8))
    network = Network()
    network.save(triroute.write("in/.model.onnx", ""), network.Relu(network.input("x", ["n", 3, 8, 8])))
    return [
        {"id": "sums", "kind": "command", "inputs": "in", "argv": ["cksum", "{input}"], "output": "sums.txt"},
        {"id": "prep", "kind": "pixel", "inputs": "in", "ops": [{"op": "tensor"}], "devices": "cpu"},
        {"id": "infer", "kind": "infer", "inputs": {"from": "prep"}, "model": "in/.model.onnx", "devices": "onednn"},
    ]


def routes(report):
    return {(route["job"], route["device"], route["runtime"]) for route in report["routes"] if route["items"]}


def replayed(triroute):
    """The report of the recording's replay, from another folder and with the inputs gone."""
    shutil.rmtree(triroute.folder / "in", ignore_errors=True)
    (triroute.folder / "m.json").unlink()
    (triroute.folder / "kept").rename(triroute.folder / "moved")
    triroute("replay", "moved", "--out=replayed").expect(0)
    return json.loads((triroute.folder / "replayed/results/run/report.json").read_text())


def last(**keys):
    return {"id": "last", "kind": "command", "after": ["sums", "infer"], "argv": ["true"], **keys}


NEVER = {"id": "never", "kind": "command", "after": "last", "argv": ["true"]}
FAILS_ONE = last(inputs={"count": 4}, argv=["test", "{index}", "!=", "2"])


@pytest.mark.parametrize(
    ("more", "targets", "exit"),
    [
        ([], {"deadline": "1 h", "energy": "1 kWh"}, 0),
        ([], {"deadline": "1 ms"}, 1),
        ([], {"energy": "1 mJ"}, 1),
        ([last(targets={"throughput": "1000000 /s"})], {}, 1),
        ([last(argv=["false"], check=True), NEVER], {}, 1),
        ([FAILS_ONE, NEVER], {}, 4),
        ([FAILS_ONE], {"max_failed": 1}, 0),
        ([last(devices="npu7")], {}, 3),
    ],
)
def test_a_recording_replays_to_the_same_routes_and_exit(triroute, jobs, more, targets, exit):
    manifest = {"jobs": jobs + more, "targets": targets, "power": POWER}
    run = triroute.run(manifest, "--force", *RECORD).expect(exit)
    assert "in the recording" not in run.stderr
    real, replay = run.report, replayed(triroute)
    assert (replay["exit"], routes(replay), replay["simulated"]) == (exit, routes(real), True)
    assert replay["items"]["failed"] == real["items"]["failed"]
    if real["items"]["published"]:
        for figure in ("time", "energy"):
            assert replay[figure]["value"] == pytest.approx(real[figure]["value"], rel=1e-6)


def test_an_error_replays_with_the_jobs_that_had_started(triroute):
    others = [{"id": f"job{number}", "kind": "command", "argv": ["true"], "estimate": "1 s"} for number in range(6)]
    others[3]["argv"] = ["false"]
    real = triroute.run(others, "--cores=1", *RECORD).expect(4).report
    assert routes(replayed(triroute)) == routes(real)


def test_a_cause_that_cannot_be_replayed_has_a_stand_in(triroute):
    source = triroute.write("in/a.txt", "a")
    job = {"id": "a", "kind": "command", "inputs": "in", "argv": ["sh", "-c", f"echo >>{source}"]}
    run = triroute.run([job], *RECORD)
    assert "stands in for the failed sources_unchanged check" in run.stderr
    assert replayed(triroute)["exit"] == run.exit != 0


@pytest.mark.parametrize(
    ("faults", "exit"), [([], 0), ([{"effect": "lost", "after_items": 20}], 0), ([{"effect": "corrupt"}], 1)]
)
def test_the_routes_of_a_machine_with_accelerators_are_kept(triroute, faults, exit):
    devices = [
        {"id": "cpu", "class": "cpu", "slots": 2, "costs": {"work": {"time": 3}}},
        {"id": "gpu0", "class": "gpu", "costs": {"work": {"time": 1, "runtime": "opencl"}}, "faults": faults},
        {"id": "npu0", "class": "npu", "costs": {"work": {"time": 2, "precision": "f16"}}},
    ]
    machine = triroute.write("in/machine.json", {"devices": devices})
    job = WORK | {"precision": ["f32", "f16"], "fallback": "cpu"}
    real = triroute.run([job], "--machine", machine, *RECORD).expect(exit).report
    replay = replayed(triroute)
    assert (replay["exit"], routes(replay), len(routes(real))) == (exit, routes(real), 3)


def test_a_recording_holds_no_secret_and_no_path(triroute):
    script = "echo $FROM_CI $STATED {token} hunter4; echo $FROM_CI {token} >&2; exit 1"
    job = {"id": "a", "kind": "command", "argv": ["sh", "-c", script], "env": {"STATED": "hunter3"}}
    manifest = {"name": "{token}", "vars": {"token": ""}, "jobs": [job]}
    run = triroute.run(manifest, "--set=token=hunter2", *RECORD, env={"FROM_CI": "hunter1"}).expect(4)
    assert "hunter1" in run.stderr
    kept = "".join(path.read_text() for path in (triroute.folder / "kept").iterdir())
    for secret in ("hunter", str(triroute.folder), run.report["decisions"][0]["shape"]["work"]):
        assert secret not in kept


def test_the_recorded_machine_plans_the_real_manifest(triroute, jobs):
    real = triroute.run(jobs, *RECORD, env={"TRIROUTE_SYSFS": "no-meters"}).expect(0).report

    def plan(*flags):
        return triroute.plan(jobs, "--machine=kept/run.machine.json", "--json", *flags)

    assert routes(plan("--deadline=1h").expect(0).json) == routes(real)
    assert plan("--energy=1kWh").expect(3).json["verdict"] == "unknown"
    network = Network()
    network.save(triroute.folder / "in/.model.onnx", network.Tanh(network.input("x", ["n", 3, 8, 8])))
    swapped = plan("--deadline=1h").expect(3).json
    assert (swapped["verdict"], swapped["time"]["value"]) == ("unknown", None)


def test_a_swapped_model_meets_the_recorded_support_list(triroute, jobs):
    npu = {"id": "npu0", "class": "npu", "operators": ["Relu", "Tanh"], "costs": {"infer": {"time": 1}}}
    cpu = {"id": "cpu", "class": "cpu", "costs": {"sums": {"time": 1}, "prep": {"time": 1}}}
    jobs[2]["devices"] = "npu"
    triroute.run(jobs, "--machine", triroute.write("machine.json", {"devices": [cpu, npu]}), *RECORD).expect(0)
    for operator, verdict in [("Tanh", "unknown"), ("Erf", "unsupported")]:
        network = Network()
        network.save(triroute.folder / "in/.model.onnx", getattr(network, operator)(network.input("x", ["n", 3, 8, 8])))
        plan = triroute.plan(jobs, "--machine=kept/run.machine.json", "--json", "--deadline=1h").expect(3)
        assert plan.json["verdict"] == verdict
    assert "Erf is not among its operators" in plan.stderr


def test_recording_replaces_only_recordings(triroute):
    job = [{"id": "a", "kind": "command", "argv": ["sh", "-c", "echo >>runs"]}]
    triroute.run(job, *RECORD).expect(0)
    triroute.run(job, *RECORD, "--repeat=2").expect(0)
    mine = triroute.write("kept/run.machine.json", "mine")
    for path in (RECORD[1], "m.json", "runs/a.fixture.json"):
        assert "--record" in triroute.run(job, "--record", path).expect(2).stderr
    assert (mine.read_text(), (triroute.folder / "runs").read_text()) == ("mine", "\n\n\n")


@pytest.fixture
def fixture_file(triroute):
    triroute.manifest([WORK])
    devices = [{"id": name, "class": name[:3], "costs": {"work": {"time": 1}}} for name in ("cpu", "gpu0")]
    triroute.write("machine.json", {"devices": devices})
    return lambda name, **keys: triroute.write(name, {"manifest": "m.json", "machine": "machine.json", **keys})


def test_replaying_twice_gives_identical_reports(triroute, root):
    def reports():
        triroute("replay", root / "fixtures/faults", root / "fixtures/planning", "--out=out").expect(0)
        return {path: path.read_bytes() for path in (triroute.out / "results").glob("*/[a-z]*.*")}

    first = reports()
    assert len(first) > 30
    assert reports() == first


def test_replay_writes_junit_and_explains_other_routes(triroute, fixture_file):
    fixture_file("good.fixture.json", expect={"report": {"routes": [{"job": "work"}, {"device": "cpu"}]}})
    fixture_file("<bad>.fixture.json", expect={"report": {"routes": [{"job": "work", "device": "cpu", "items": 100}]}})
    run = triroute("replay", ".", "good.fixture.json", "--out=out").expect(1)
    assert "report.routes[0].items: expected 100, found 50 (work, cpu)" in run.stdout
    assert "gpu0/sim takes 50" in run.stdout
    bad, good = ET.parse(triroute.out / "junit.xml").iter("testcase")
    assert (bad.get("name"), good.find("failure")) == ("./<bad>.fixture.json", None)
    assert "expected 100, found 50" in bad.find("failure").text


def test_update_rewrites_only_what_is_expected(triroute, fixture_file):
    before = '\ufeff// {"expect": 1}\r\n{"manifest":"m.json", "machine":"machine.json", "expect": '
    after = " /* mine */ }\r\n"
    stale = {"exit": 1, "mentions": "gone", "report": {"time": {"value": 9}, "routes": [{"device": "cpu", "items": 9}]}}
    path = triroute.folder / "a.fixture.json"
    path.write_bytes((before + json.dumps(stale) + after).encode())
    fresh = fixture_file("fresh.fixture.json")
    matching = fixture_file("matching.fixture.json", expect={"exit": 0})
    untouched = matching.read_text()

    assert "2 updated" in triroute("replay", ".", "--update").expect(0).stdout
    triroute("replay", ".").expect(0)
    updated = json.loads(path.read_bytes().decode().removeprefix(before).removesuffix(after))
    both = [{"device": "cpu", "items": 50}, {"device": "gpu0", "items": 50}]
    assert updated == {"exit": 0, "report": {"time": {"value": 50}, "routes": both}}
    assert json.loads(fresh.read_text())["expect"]["report"]["time"] == {"value": 50}
    assert matching.read_text() == untouched

    kept = path.read_bytes()
    triroute.manifest("{broken")
    triroute("replay", ".", "--update").expect(1)
    assert path.read_bytes() == kept
