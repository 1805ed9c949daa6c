"""Simulated machines, fixtures and the trace."""

import copy
import json
from collections import defaultdict
from itertools import pairwise

import numpy as np
import pytest

WORK = {"id": "work", "kind": "abstract", "count": 100}
TILES = {"random": {"shape": [16, 16, 3], "dtype": "u8"}, "count": 100}
GRAY = {"id": "work", "kind": "pixel", "inputs": TILES, "ops": [{"op": "gray"}], "output": "o.npy"}


def device(name, time, **keys):
    return {"id": name, "class": name[:3], "costs": {"work": {"time": time}}, **keys}


def on(triroute, *devices, **keys):
    return "--machine", triroute.write("machine.json", {"devices": list(devices), **keys})


@pytest.fixture
def reference(triroute, root):
    """Runs the reference manifest on a machine that the test may edit first."""
    machine = json.loads((root / "fixtures/reference/machine.json").read_text())

    def run(*arguments):
        path = triroute.write("machine.json", machine)
        return triroute("run", root / "fixtures/reference/manifest.json", "--machine", path, "--out", "out", *arguments)

    run.machine = machine
    return run


def test_the_reference_figures_follow_the_costs(reference):
    reference.machine["devices"][1]["costs"]["tiles"]["setup"] = 3
    reference.machine["devices"][2]["costs"]["classify"]["setup_energy"] = 2.125
    report = reference("--objective", "energy").expect(0).report
    assert (report["time"]["value"], report["energy"]["value"]) == (12, 16)


def test_simulated_work_is_really_computed_and_the_same_each_time(triroute, root, reference):
    run = reference().expect(0)
    first = (run.report, run.trace, np.load(run.results / "tiles.npy"))
    run = reference().expect(0)
    assert (run.report, run.trace) == first[:2]
    real = triroute(
        "run", root / "fixtures/reference/manifest.json", "--out", "out", "--deadline=none", "--energy=none"
    )
    assert np.array_equal(np.load(real.expect(0).results / "tiles.npy"), first[2])


def test_the_suggested_targets_fit(reference):
    for arguments in (["--pin", "*=cpu"], ["--deadline", "9 ticks"], ["--energy", "10 units"]):
        nearest = reference(*arguments).expect(3).report["refusal"]["nearest"][0]
        reference(
            *arguments, "--deadline", f"{nearest['deadline']} ticks", "--energy", f"{nearest['energy']} units"
        ).expect(0)


def test_a_forced_run_misses_by_what_was_predicted(reference):
    run = reference("--pin", "*=cpu", "--force").expect(1)
    assert (run.check("deadline")["over"], run.report["items"]["published"]) == (74, 1000)


def test_a_split_job_is_joined_in_order(triroute):
    whole = np.load(triroute.run([GRAY]).expect(0).results / "o.npy")
    run = triroute.run([GRAY], *on(triroute, device("cpu", 3), device("gpu0", 1))).expect(0)
    assert [(route["device"], route["items"]) for route in run.report["routes"]] == [("cpu", 25), ("gpu0", 75)]
    assert np.array_equal(np.load(run.results / "o.npy"), whole)


def test_a_stream_overlaps_and_pays_its_transfer(triroute):
    devices = device("gpu0", 1), {"id": "npu0", "class": "npu", "costs": {"next": {"time": 2}}}
    machine = on(triroute, *devices, transfers=[{"from": "work", "to": "next", "time": 5}])
    streamed = triroute.run([WORK, {"id": "next", "kind": "abstract", "inputs": {"from": "work"}}], *machine)
    assert streamed.expect(0).report["time"]["value"] == streamed.report["time"]["predicted"] == 1 + 5 + 200
    whole = triroute.run([WORK, WORK | {"id": "next", "after": "work"}], *machine)
    assert whole.expect(0).report["time"]["value"] == whole.report["time"]["predicted"] == 100 + 5 + 200


def test_idle_power_counts_for_the_cpu_and_for_devices_that_get_work(triroute):
    devices = device("cpu", 1e3, idle_power=1), device("gpu0", 1, idle_power=2), device("npu0", 1e3, idle_power=4)
    assert triroute.run([WORK], *on(triroute, *devices)).expect(0).report["energy"]["value"] == 300
    narrowed = triroute.run({"targets": {"energy_devices": "gpu"}, "jobs": [WORK]}, *on(triroute, *devices))
    assert narrowed.expect(0).report["energy"]["value"] == narrowed.report["energy"]["predicted"] == 200


def test_device_memory_limits_what_runs_at_once(triroute):
    def time_with(memory, exit=0):
        gpu = device("gpu0", 1, slots=4, memory="4 GiB") | {"costs": {"work": {"time": 1, "memory": memory}}}
        return triroute.plan([WORK], *on(triroute, gpu), "--json").expect(exit).json["time"]["value"]

    assert (time_with("1 GiB"), time_with("2 GiB"), time_with("5 GiB", exit=3)) == (25, 50, None)


def test_a_narrow_device_is_used_only_where_the_precision_allows(triroute):
    machine = on(triroute, device("cpu", 1e3), device("npu0", 1, precisions=["f16"]))
    assert '"precision": "f16"' in triroute.run([WORK], *machine).expect(0).stdout
    route = triroute.run([WORK | {"precision": "auto"}], *machine).expect(0).report["routes"][0]
    assert (route["device"], route["precision"]) == ("npu0", "f16")


def test_a_cost_measured_on_other_work_is_unknown(triroute):
    work = (
        triroute.plan([GRAY], *on(triroute, device("cpu", 1)), "--json").expect(0).json["decisions"][0]["shape"]["work"]
    )
    machine = on(triroute, {"id": "cpu", "class": "cpu", "costs": {"work": {"time": 1, "work": work}}})
    triroute.plan([GRAY], *machine, "--deadline", "1h").expect(0)
    other = GRAY | {"ops": [{"op": "sobel"}]}
    assert triroute.plan([other], *machine, "--deadline", "1h", "--json").expect(3).json["verdict"] == "unknown"
    triroute.run([other], *machine).expect(3)


@pytest.mark.parametrize(("effect", "exit"), [("corrupt", 1), ("error", 4), ("lost", 4), ("hang", 4)])
def test_a_faulty_device_publishes_nothing(triroute, effect, exit):
    gpu = device("gpu0", 1, faults=[{"job": "work", "after_items": 60, "effect": effect}])
    run = triroute.run([GRAY | {"devices": "gpu"}], *on(triroute, device("cpu", 2), gpu)).expect(exit)
    assert run.report["errors"]
    assert not run.results.exists()


@pytest.mark.parametrize("effect", ["lost", "hang"])
def test_a_declared_fallback_takes_over_and_is_counted(triroute, effect):
    whole = np.load(triroute.run([GRAY]).expect(0).results / "o.npy")
    gpu = device("gpu0", 1, faults=[{"after_items": 60, "effect": effect}])
    run = triroute.run(
        [GRAY | {"devices": "gpu", "fallback": "cpu", "timeout": "5 s"}], *on(triroute, device("cpu", 2), gpu)
    ).expect(0)
    assert [(route["items"], route["fallbacks"]) for route in run.report["routes"]] == [(40, 40), (60, 0)]
    assert np.array_equal(np.load(run.results / "o.npy"), whole)


def test_each_move_is_traced(triroute):
    slow = device("gpu0", 1, faults=[{"effect": "slow", "factor": 1000}])
    run = triroute.run([WORK], *on(triroute, device("cpu", 2), slow)).expect(0)
    traced = [event["args"]["items"] for event in run.trace if event.get("cat") == "move"]
    assert traced == [move["items"] for move in run.report["moves"]]
    assert run.report["time"]["value"] == 1000


@pytest.mark.parametrize(
    ("edit", "phrases"),
    [
        (lambda m: m["devices"][1]["costs"]["work"].update(time=-1), ["devices[1].costs.work.time", "-1"]),
        (lambda m: m["devices"][0]["costs"]["work"].update(energy="nan"), ["devices[0].costs.work.energy", "finite"]),
        (lambda m: m["devices"][0]["costs"]["work"].update(setup=float("inf")), ["machine.json: line 1"]),
        (lambda m: m["devices"][0]["costs"].update(wrok={"time": 1}), ["devices[0].costs.wrok", '"work"']),
        (lambda m: m.update(transfers=[{"from": "work", "to": "x", "time": 1}]), ["transfers[0].to", "unknown job"]),
        (lambda m: m["devices"][0].update(faults=[{"job": "x", "effect": "lost"}]), ["devices[0].faults[0].job"]),
        (lambda m: m["devices"][1].update(id="CPU"), ["devices[1].id", "duplicate device"]),
        (lambda m: m.update(join=-3), ["machine.json: join"]),
    ],
)
def test_a_bad_machine_file_names_the_place(triroute, edit, phrases):
    machine = copy.deepcopy({"devices": [device("cpu", 1), device("gpu0", 1)]})
    edit(machine)
    stderr = triroute.plan([WORK], "--machine", triroute.write("machine.json", machine)).expect(2).stderr
    assert all(phrase in stderr for phrase in phrases), stderr


@pytest.mark.parametrize(("card", "balance"), [("tesla-m40", 94.4), ("tesla-p100", 58.9)])
def test_a_datasheet_gives_the_cards_balance(triroute, root, card, balance):
    arguments = "probe", "--machine", root / f"fixtures/machines/{card}.json"
    roofline = triroute(*arguments, "--json").expect(0).json["devices"][1]["runtimes"][0]["roofline"]
    assert round(roofline["balance"]["f32"], 1) == balance
    assert f"balance {balance} " in triroute(*arguments).stdout


def test_the_frontier_trades_time_for_energy(triroute, root):
    fixtures = root / "fixtures/planning"
    arguments = (
        "plan",
        fixtures / "batch.manifest.json",
        "--machine",
        fixtures / "gpu-and-npu.machine.json",
        "--frontier",
    )
    points = triroute(*arguments, "--json").expect(0).json["frontier"]
    times, energies = (np.array([point[key] for point in points]) for key in ("time", "energy"))
    assert (times[0], energies[-1]) == (1, 10)
    assert (np.diff(times) > 0).all()
    assert (np.diff(energies) < 0).all()
    assert "200 J  |a" in triroute(*arguments).stdout


def test_replay_shows_what_differs(triroute):
    triroute.manifest([WORK])
    on(triroute, device("cpu", 1))
    fixture = {"manifest": "../m.json", "machine": "../machine.json", "expect": {"exit": 0, "report": {}}}
    fixture["expect"]["report"] = {"time": {"value": 99}, "routes": [{"device": "gpu0"}], "errors": []}
    triroute.write("f/a.fixture.json", fixture)
    stdout = triroute("replay", "f").expect(1).stdout
    assert "report.time.value: expected 99, found 100" in stdout
    assert 'report.routes[0].device: expected "gpu0", found "cpu"' in stdout
    (triroute.folder / "none").mkdir()
    triroute("replay", "none").expect(2)
    assert not (triroute.folder / "triroute-out").exists()


def check_tracks(trace):
    named = {(event["pid"], event["tid"]) for event in trace if event["name"] == "thread_name"}
    tracks = defaultdict(list)
    for event in trace:
        if event["ph"] == "X":
            tracks[event["pid"], event["tid"]].append((event["ts"], event["ts"] + event["dur"]))
    assert set(tracks) <= named
    for spans in map(sorted, tracks.values()):
        assert all(end <= start for (_, end), (start, _) in pairwise(spans))


def test_the_trace_has_every_phase_on_tracks_that_never_overlap(triroute, root, reference):
    trace = reference().expect(0).trace
    check_tracks(trace)
    assert {event["cat"] for event in trace if event["ph"] == "X"} == {"setup", "transfer", "compute", "verify", "join"}
    assert sum(event["args"]["items"] for event in trace if event.get("cat") == "compute") == 1000
    assert sorted(event["args"]["energy"] for event in trace if event["ph"] == "b") == [4, 4, 7]
    assert any(event["ph"] == "C" for event in trace)
    check_tracks(triroute("run", root / "manifests/demo.json", "--out", "out", "--deadline=none").expect(0).trace)


def test_the_trace_follows_chunks_not_items(triroute):
    machine = on(triroute, device("cpu", 1))
    small, large = (len(triroute.run([WORK | {"count": n}], *machine).expect(0).trace) for n in (1000, 1_000_000))
    assert large < 1.2 * small
