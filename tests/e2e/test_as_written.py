"""A manifest means what it says: no setting is quietly changed, widened or dropped."""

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
