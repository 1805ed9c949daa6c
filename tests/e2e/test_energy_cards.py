"""Accelerators' meters through the binary. The cards are PoCL's devices in disguise, and NVML is a stand-in."""

import pytest

from metered_machine import MeteredMachine, device, nap, steady

CPU = {"cpu": {"idle": "10 W", "active": "10 W"}}
FIRST, SECOND = "0000:01:00.0", "0000:02:00.0"


@pytest.fixture
def machine(triroute):
    with MeteredMachine(triroute).running() as machine:
        yield machine


def on_cards(seconds, count=1, **more):
    return nap(seconds, uses="gpu", inputs={"count": count}, **more)


def maps(count):
    source = {"random": {"shape": [512, 512, 3], "dtype": "u8"}, "count": count}
    return {"id": "maps", "kind": "pixel", "inputs": source, "ops": [{"op": "gamma", "value": 2.2}, {"op": "gray"}]}


def devices_used(outcome):
    return {route.get("holds") or route["device"] for route in outcome.report["routes"]}


def test_two_cards_listed_in_opposite_orders_each_get_their_own_energy(triroute, machine):
    machine.rapl(20)
    machine.cards(("NVIDIA-A", FIRST, 1), ("NVIDIA-B", SECOND, 2), nvml=[(SECOND, 300, "works"), (FIRST, 100, "works")])
    run = triroute.run([on_cards(1.5, count=2)], "--energy", "10 kJ", "--cores", 2).expect(0)
    assert {entry["device"]: entry["value"] for entry in run.report["energy"]["devices"]} == {
        "cpu": steady(20, run),
        "gpu0": steady(100, run),
        "gpu1": steady(300, run),
    }
    assert run.report["energy"]["value"] == steady(420, run)


def test_a_metered_card_does_not_do_for_the_cpu_unless_energy_devices_says_so(triroute, machine):
    machine.nvidia()
    refused = triroute.run([on_cards(0.8)], "--energy", "1 kJ").expect(3)
    assert '"power": {"cpu"' in refused.stderr
    assert not machine.flagged("nvml-started")
    run = triroute.run({"targets": {"energy": "1 kJ", "energy_devices": ["gpu"]}, "jobs": [on_cards(0.8)]}).expect(0)
    assert [entry["device"] for entry in run.report["energy"]["devices"]] == ["gpu0"]
    assert run.report["energy"]["value"] == steady(100, run)


def test_bases_that_differ_are_mixed(triroute, machine):
    machine.nvidia()
    run = triroute.run({"power": CPU, "jobs": [on_cards(0.8)]}, "--energy", "1 kJ").expect(0)
    assert (run.report["energy"]["basis"], run.report["energy"]["value"]) == ("mixed", steady(110, run))
    assert (device(run, "cpu")["basis"], device(run, "gpu0")["meter"]["name"]) == ("modelled", "NVML")
    assert run.report["routes"][0]["energy_basis"] == "mixed"


def test_a_run_that_uses_no_card_does_not_start_nvml(triroute, machine):
    machine.rapl(20)
    machine.nvidia("never-starts")
    run = triroute.run([maps(2), nap(0.3)], "--energy", "1 kJ").expect(0)
    assert [entry["device"] for entry in run.report["energy"]["devices"]] == ["cpu"]
    assert not machine.flagged("nvml-started")


@pytest.mark.parametrize("manner", ["frozen", "mig", "absent"])
def test_a_card_whose_meter_is_useless_wins_no_work(triroute, machine, manner):
    useless = [] if manner == "absent" else [(FIRST, 1, manner)]
    machine.cards(("NVIDIA-A", FIRST, 1), ("NVIDIA-B", SECOND, 2), nvml=[*useless, (SECOND, 300, "works")])
    manifest = {"targets": {"energy": "10 kJ", "objective": "energy"}, "power": CPU, "jobs": [on_cards(0.35, count=2)]}
    assert devices_used(triroute.run(manifest).expect(0)) == {"gpu1"}
    machine.cards(("NVIDIA-A", FIRST, 1), nvml=useless)
    assert '"gpu0": {"idle"' in triroute.run(manifest).expect(3).stderr


def test_a_card_whose_meter_is_too_coarse_for_the_run_wins_no_work(triroute, machine):
    machine.cards(("NVIDIA-A", FIRST, 1), ("NVIDIA-B", SECOND, 2), nvml=[(FIRST, 1, "coarse"), (SECOND, 300, "works")])
    run = triroute.run({"power": CPU, "jobs": [on_cards(0.8, estimate="1.5 s")]}, "--energy", "10 kJ").expect(0)
    assert devices_used(run) == {"gpu1"}


@pytest.mark.parametrize("manner", ["lost", "crashes", "hangs", "freezes"])
def test_a_driver_that_fails_takes_the_figure_but_not_the_run(triroute, machine, manner):
    machine.nvidia(manner)
    run = triroute.run({"power": CPU, "jobs": [on_cards(0.8)]}, "--energy", "1 kJ").expect(1)
    assert (run.report["energy"]["value"], device(run, "gpu0")["basis"]) == (None, "unavailable")
    assert "NVML" in run.check("energy")["detail"]
    assert (run.results / "o").exists()


def test_with_no_target_a_driver_that_never_starts_is_not_waited_for(triroute, machine):
    machine.nvidia("never-starts")
    run = triroute.run({"power": CPU, "jobs": [on_cards(0.1)]}, "--deadline", "10 s").expect(0)
    assert "no reading" in device(run, "gpu0")["note"]


def test_a_stretch_before_the_first_reading_is_estimated_and_not_called_measured(triroute, machine):
    machine.nvidia("slow-to-start")
    targets = {"energy": "1 kJ", "energy_devices": ["gpu"], "energy_basis": "measured"}
    run = triroute.run({"targets": targets, "jobs": [on_cards(0.7)]}).expect(1)
    assert (run.report["energy"]["basis"], run.report["energy"]["value"]) == ("mixed", steady(100, run, within=0.2))
    assert "estimated" in run.check("energy")["detail"]


def test_graphics_under_the_package_counter_is_counted_once(triroute, machine):
    machine.rapl(30)
    machine.zone("intel-rapl:0:1", "uncore", 12)
    machine.cards(("Intel-Graphics", "0000:00:02.0", 1))
    power = {"gpu": {"idle": "5 W", "active": "15 W"}}
    run = triroute.run({"power": power, "jobs": [on_cards(0.6)]}, "--energy", "1 kJ").expect(0)
    assert run.report["energy"]["value"] == steady(30, run)
    assert (device(run, "gpu0")["within"], device(run, "gpu0")["value"]) == ("cpu", None)
    assert run.report["routes"][0]["energy"] < run.report["energy"]["value"]
    alone = triroute.run({"targets": {"energy": "1 kJ", "energy_devices": ["gpu"]}, "jobs": [on_cards(0.6)]}).expect(0)
    assert alone.report["energy"]["value"] == steady(12, alone, within=0.25)


def test_amd_and_intel_cards_are_read_from_hwmon(triroute, machine):
    machine.cards(("Radeon", FIRST, 1), ("Arc", SECOND, 2))
    machine.put(f"bus/pci/devices/{FIRST}/hwmon/hwmon4/name", "amdgpu")
    machine.put(f"bus/pci/devices/{FIRST}/hwmon/hwmon4/power1_average", 150_000_000)
    machine.put(f"bus/pci/devices/{SECOND}/hwmon/hwmon2/name", "xe")
    machine.counter(f"bus/pci/devices/{SECOND}/hwmon/hwmon2/energy1_input", 70)
    run = triroute.run({"power": CPU, "jobs": [on_cards(0.7, count=2)]}, "--cores", 2).expect(0)
    assert (device(run, "gpu0")["value"], device(run, "gpu1")["value"]) == (steady(150, run), steady(70, run, 0.2))


def test_probe_shows_ecc_and_mig(triroute, machine):
    machine.cards(("NVIDIA-A", FIRST, 1), ("NVIDIA-B", SECOND, 2), nvml=[(FIRST, 60, "works"), (SECOND, 60, "mig")])
    whole, sliced = triroute("probe", "--json").expect(0).json["devices"][1:]
    assert (whole["energy_basis"], whole["ecc"], whole["mig"]) == ("measured", "enabled", "disabled")
    assert (sliced["energy_basis"], sliced["mig"]) == ("unavailable", "enabled")
    assert "whole card" in sliced["meter_problem"]["problem"]


@pytest.mark.full
@pytest.mark.parametrize("manner", ["works", "frozen"])
def test_a_card_is_tried_until_its_meter_knows_it_and_only_then_may_win(triroute, machine, manner):
    machine.rapl(20)
    machine.nvidia(manner)
    manifest = {"targets": {"objective": "energy"}, "jobs": [maps(100_000)]}
    decision = triroute.plan(manifest, "--json").expect(0).json["decisions"][0]
    if manner == "works":
        assert decision["measured"]["gpu0/opencl"]["energy_basis"] == "measured"
    else:
        assert "did not advance" in decision["reason"]
        assert decision["measured"]["gpu0/opencl"]["basis"] == "unknown"
