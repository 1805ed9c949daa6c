"""A manifest means what it says: no setting is quietly changed, widened or dropped."""

import numpy as np
import pytest

from endings import WORK, device, simulate

WATTS = {"idle": "1 W", "active": "2 W"}
TRUE = {"id": "a", "kind": "command", "argv": ["true"]}


def test_numbers_reach_a_command_as_they_were_typed(triroute):
    run = triroute.run("""{"vars": {"version": 3.10, "count": 2e0}, "jobs": [
        {"id": "a", "kind": "command", "inputs": {"count": "{count}"}, "env": {"RATE": 1.50}, "output": "o.txt",
         "argv": ["sh", "-c", "echo $RATE $@", "sh", "{version}", 1e3, 12345678901234567890123, 0.5, 7]}]}""")
    assert (run.expect(0).results / "o.txt").read_text() == "1.50 3.10 1e3 12345678901234567890123 0.5 7\n" * 2


@pytest.mark.parametrize("selector", ["gpu", "gpu0", "gpu0/sim", "gpu/opencl"])
def test_a_device_that_energy_devices_names_is_counted(triroute, selector):
    manifest = {"targets": {"energy": "10 J", "energy_devices": ["cpu", selector]}, "jobs": [WORK | {"devices": "gpu"}]}
    run = simulate(triroute, manifest, [device("cpu", 1), device("gpu0", 1)], "--force").expect(1)
    assert (run.check("energy")["status"], run.check("energy")["value"]) == ("fail", 50)


@pytest.mark.parametrize(
    ("keys", "phrase"),
    [
        ({"targets": {"energy_devices": ["cpu", "opencl"]}}, 'energy_devices[1]: "opencl" is a runtime'),
        ({"power": {"cpu": WATTS, "opencl": WATTS}}, 'power.opencl: "opencl" is a runtime'),
        ({"power": {"gpu": WATTS, "gpu0/opencl": WATTS}}, 'write "gpu0"'),
    ],
)
def test_a_runtime_has_no_energy_of_its_own(triroute, keys, phrase):
    assert phrase in triroute.run(keys | {"jobs": [TRUE]}).expect(2).stderr


def test_items_that_stay_on_their_route_have_not_moved(triroute):
    slow = device("gpu0", 1, slots=4, faults=[{"effect": "slow", "factor": 30, "after_items": 3}])
    run = simulate(triroute, [WORK | {"count": 1000}], [device("cpu", 2, slots=3), slow]).expect(0)
    assert run.report["moves"]
    assert all(move["from"] != move["to"] for move in run.report["moves"])


def test_a_command_holds_no_accelerator_but_those_that_it_names(triroute):
    job = TRUE | {"uses": "gpu", "argv": ["sh", "-c", "echo $TRIROUTE_DEVICE"], "output": "o.txt"}
    devices = [device(name, 1, ["a"]) for name in ("cpu", "gpu0", "gpu1")]
    run = simulate(triroute, [job | {"devices": ["cpu", "gpu1"]}], devices).expect(0)
    assert (run.results / "o.txt").read_text() == "gpu1\n"
    assert "gpu2" in simulate(triroute, [job | {"devices": ["cpu", "gpu2"]}], devices).expect(3).stderr


def test_rows_of_different_lengths_share_no_heading(triroute):
    for width in (1, 2):
        np.save(triroute.folder / f"{width}.npy", np.zeros((1, width, 3), np.uint8))
    run = triroute.run([{"id": "a", "kind": "pixel", "inputs": "*.npy", "output": "o.csv"}]).expect(4)
    assert all(phrase in run.stderr for phrase in ("1.npy", "2.npy", ".jsonl"))
    assert not run.results.exists()


@pytest.mark.parametrize("output", ["tree", "./tree", "a//tree", "a/./{index}"])
def test_running_one_job_keeps_all_of_anothers_results(triroute, output):
    script = "mkdir -p $0/empty && cd $0 && echo 1 >file && ln -s empty to-folder && ln -s absent dangling"
    jobs = [TRUE, {"id": "b", "kind": "command", "argv": ["sh", "-c", script, "{output}"], "output": output}]
    results = triroute.run(jobs).expect(0).results
    before = {path: path.is_symlink() for path in results.rglob("*")}
    assert sum(before.values()) == 2
    triroute.run(jobs, "--job", "a").expect(0)
    assert {path: path.is_symlink() for path in results.rglob("*")} == before
