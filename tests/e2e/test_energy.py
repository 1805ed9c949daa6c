"""Measured energy through the binary, on a made-up sysfs tree whose counters advance during the run."""

import json

import pytest

from metered_machine import MeteredMachine, device, nap, steady

POWER = {"cpu": {"idle": "10 W", "active": "50 W"}}
MEASURED = {"energy": "1 kJ", "energy_basis": "measured"}


@pytest.fixture
def machine(triroute):
    with MeteredMachine(triroute).running() as machine:
        yield machine


def shell(name, script, **more):
    return {"id": name, "kind": "command", "argv": ["sh", "-c", script], "output": name} | more


def blur(count):
    source = {"random": {"shape": [256, 256, 3], "dtype": "u8"}, "count": count}
    return {"id": "blur", "kind": "pixel", "inputs": source, "ops": [{"op": "blur", "sigma": 3}]}


def test_zones_are_counted_once_through_their_wraps_and_the_scope_is_stated(triroute, machine):
    machine.zone("intel-rapl:0", "package-0", 100, wraps_at=30)
    machine.zone("intel-rapl:0:0", "core", 60)
    machine.zone("intel-rapl:0:1", "dram", 20)
    machine.zone("intel-rapl:1", "psys", 180)
    machine.zone("intel-rapl-mmio:0", "package-0", 100)
    run = triroute.run({"targets": MEASURED, "power": POWER, "jobs": [nap(1)]}).expect(0)
    assert (run.report["energy"]["basis"], run.report["energy"]["value"]) == ("measured", steady(120, run))
    assert device(run, "cpu")["meter"]["scope"] == "package-0 + dram"
    assert "measured" in run.check("energy")["detail"]


def test_a_measured_miss_fails(triroute, machine):
    machine.rapl(200)
    run = triroute.run({"power": POWER, "jobs": [nap(0.5)]}, "--energy", "60 J").expect(1)
    assert run.check("energy")["value"] > 90


def test_routes_are_apportioned_what_was_drawn_while_they_ran_and_the_next_plan_uses_it(triroute, machine):
    machine.rapl(lambda: 100 if machine.flagged("hot") else 10)
    jobs = [shell("cool", "sleep 0.6"), shell("hot", "touch hot; sleep 0.6; rm hot", after="cool")]
    manifest = {"targets": {"energy": "1 kJ"}, "jobs": jobs}
    first = triroute.run(manifest).expect(0)
    assert first.report["energy"]["predicted"] is None
    for route, watts in zip(first.report["routes"], [10, 100], strict=True):
        assert route["energy_basis"] == "apportioned"
        assert route["energy"] == pytest.approx(watts * (route["finish"] - route["start"]), rel=0.15, abs=4)
        assert route["energy_per_item"] == pytest.approx(route["energy"], rel=0.05)
    assert "apportioned" in first.text

    watts = [event["args"]["measured"] for event in first.trace if event["ph"] == "C"]
    assert len(watts) <= 400
    assert min(watts) < 20 < 80 < max(watts)

    plan = triroute.plan(manifest, "--json").expect(0).json
    assert plan["energy"]["basis"] == "measured"
    assert plan["energy"]["value"] == pytest.approx(first.report["energy"]["value"], rel=0.15)
    triroute.plan(manifest, "--energy", "30 J").expect(3)


def test_a_plan_with_no_power_meters_its_trials_or_says_that_it_cannot_know(triroute, machine):
    machine.rapl(40)
    unknown = triroute.plan([nap(1, estimate="1 s")], "--json", "--energy", "1 kJ").expect(3).json
    assert (unknown["verdict"], unknown["energy"]["value"]) == ("unknown", None)
    plan = triroute.plan([blur(100_000)], "--json", "--energy", "1000 kJ").expect(0).json
    assert plan["energy"]["basis"] == "measured"
    assert plan["energy"]["value"] == pytest.approx(40 * plan["time"]["value"], rel=0.3)


def test_a_run_is_refused_on_what_the_meter_sees_and_never_on_stated_power(triroute, machine):
    machine.rapl(40)
    for _ in ("cold", "warm"):
        refused = triroute.run([blur(100_000)], "--energy", "40 J").expect(3)
        assert refused.report["refusal"]["binding"] == "energy"
    wild = {"cpu": {"idle": "100000 W", "active": "900000 W"}}
    run = triroute.run({"power": wild, "jobs": [blur(1500), nap(0.5)]}, "--energy", "1 kJ").expect(0)
    route = next(route for route in run.report["routes"] if route["job"] == "blur")
    operations = run.report["decisions"][0]["shape"]["operations"]
    assert route["operations_per_joule"] == pytest.approx(operations / route["energy_per_item"])


@pytest.mark.parametrize("fault", ["absent", "frozen", "garbled", "coarse"])
def test_a_useless_counter_is_found_out_before_anything_runs(triroute, machine, fault):
    if fault != "absent":
        machine.rapl(20 if fault == "coarse" else 0, period=1000)
    if fault == "garbled":
        machine.put("class/powercap/intel-rapl:0/energy_uj", "n/a")
    jobs = [shell("touch", "touch ran")]
    assert '"power": {"cpu"' in triroute.run(jobs, "--energy", "1 kJ").expect(3).stderr
    triroute.run({"targets": MEASURED, "power": POWER, "jobs": jobs}).expect(3)
    assert not machine.flagged("ran")
    run = triroute.run({"power": POWER, "jobs": jobs}, "--energy", "1 kJ").expect(0)
    assert run.report["energy"]["basis"] == "modelled"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("freezes", "did not advance"), ("vanishes", "No such file"), ("wraps", "no range"), ("coarse", "too coarse")],
)
def test_a_counter_that_fails_during_the_run_passes_nothing_and_teaches_nothing(triroute, machine, fault, cause):
    if fault == "coarse":
        machine.rapl(20, period=0.15)
    elif fault == "wraps":
        machine.rapl(lambda: 100 if machine.flagged("fail") else 0.1, wraps_at=10)
        machine.put("class/powercap/intel-rapl:0/max_energy_range_uj", 0)
    else:
        machine.rapl(lambda: 20 if not machine.flagged("fail") else 0 if fault == "freezes" else None)
    jobs = [shell("work", "true" if fault == "coarse" else "sleep 0.1; touch fail; sleep 0.2")]
    run = triroute.run(jobs, "--energy", "1 kJ").expect(1)
    assert (run.report["energy"]["value"], run.report["energy"]["basis"]) == (None, "unavailable")
    assert cause in run.check("energy")["detail"]
    assert (run.results / "work").exists()
    machine.rapl(20)
    assert triroute.plan(jobs, "--json").expect(0).json["energy"]["value"] is None


@pytest.mark.parametrize(("targets", "exit"), [({"energy": "1 kJ"}, 0), (MEASURED, 1)])
def test_stated_power_stands_in_for_a_meter_that_dies_unless_measurement_is_demanded(triroute, machine, targets, exit):
    machine.rapl(lambda: 0 if machine.flagged("fail") else 1)
    run = triroute.run({"targets": targets, "power": POWER, "jobs": [shell("work", "touch fail; sleep 0.2")]})
    assert run.expect(exit).report["energy"]["basis"] == "modelled"
    assert run.report["energy"]["value"] > 2
    assert "did not advance" in device(run, "cpu")["note"]


def test_a_demand_for_the_model_reads_no_meter_and_every_output_says_modelled(triroute, machine):
    machine.rapl(900)
    manifest = {"targets": {"energy": "100 J", "energy_basis": "modelled"}, "power": POWER, "jobs": [nap(0.2)]}
    run = triroute.run(manifest).expect(0)
    assert run.report["energy"]["basis"] == run.report["routes"][0]["energy_basis"] == "modelled"
    assert {key for event in run.trace if event["ph"] == "C" for key in event["args"]} == {"modelled"}
    for text in [run.text, *((run.out / name).read_text() for name in ("junit.xml", "summary.md", "report.html"))]:
        assert "modelled" in text
    assert triroute.plan(manifest, "--json").expect(0).json["energy"]["basis"] == "modelled"


def test_a_jobs_energy_per_item_is_held_against_its_share(triroute, machine):
    machine.rapl(20)
    job = nap(0.2, inputs={"count": 3}, parallel=1)
    passed = triroute.run([job | {"targets": {"energy_per_item": "50 J"}}]).expect(0)
    assert 3 < passed.check("energy_per_item")["value"] < 50
    triroute.run([job | {"targets": {"energy_per_item": "2 J"}}]).expect(1)


def test_a_job_too_brief_for_the_meter_is_not_read_as_free(triroute, machine):
    machine.rapl(20, period=0.1)
    brief = shell("brief", "true", after="nap", targets={"energy_per_item": "1 kJ"})
    run = triroute.run([nap(1), brief]).expect(1)
    assert "too briefly" in run.check("energy_per_item")["detail"]
    assert run.report["routes"][1]["energy"] > 0
    assert run.report["routes"][1]["energy_per_item"] is None


def test_probe_tells_the_meter_or_the_cause_and_the_fix(triroute, machine):
    cpu = triroute("probe", "--json").expect(0).json["devices"][0]
    assert (cpu["energy_basis"], cpu["meter"]) == ("unavailable", None)
    assert "modprobe" in cpu["meter_problem"]["fix"]
    machine.rapl(12)
    meter = triroute("probe", "--json").expect(0).json["devices"][0]["meter"]
    assert (meter["name"], meter["scope"], meter["resolution"]) == ("RAPL (powercap)", "package-0", 1e-6)
    assert "measured by RAPL (powercap), covering package-0" in triroute("probe").expect(0).stdout
    machine.rapl(0)
    assert "did not advance" in json.dumps(triroute("probe", "--json").expect(0).json["devices"][0]["meter_problem"])
