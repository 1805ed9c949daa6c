"""Deadlines, energy, refusals and learnt costs on the real machine."""

import json

import pytest

POWER = {"cpu": {"idle": "10 W", "active": "50 W"}}
TOUCH = {"id": "touch", "kind": "command", "argv": ["touch", "ran"], "output": "o"}
NAP = {"id": "nap", "kind": "command", "argv": ["sleep", "0.2"], "output": "o"}


def blur(count, sigma=3):
    source = {"random": {"shape": [256, 256, 3], "dtype": "u8"}, "count": count}
    return {"id": "blur", "kind": "pixel", "inputs": source, "ops": [{"op": "blur", "sigma": sigma}]}


def cost(plan):
    return plan.json["decisions"][0]["measured"]["cpu/host"]


def test_a_missed_deadline_fails_but_publishes(triroute):
    run = triroute.run([NAP], "--deadline", "50ms").expect(1)
    check = run.check("deadline")
    assert check["value"] >= 0.2
    assert check["over"] == pytest.approx(check["value"] - 0.05)
    assert (run.results / "o").exists()


def test_none_drops_a_target(triroute):
    run = triroute.run({"targets": {"deadline": "1 ms"}, "jobs": [NAP]}, "--deadline", "none").expect(0)
    assert run.check("deadline")["status"] == "skipped"


def test_an_estimate_or_a_history_never_refuses_a_real_run(triroute):
    for _ in range(2):
        triroute.run([NAP | {"estimate": "1 h"}], "--deadline", "10ms").expect(1)


def test_a_hopeless_run_is_refused_before_any_command_cold_or_warm(triroute):
    for _ in range(2):
        run = triroute.run([TOUCH, blur(10_000_000)], "--deadline", "2s").expect(3)
        assert run.check("deadline")["over"] > 0
        assert run.report["refusal"]["binding"] == "deadline"
        assert "--deadline" in run.stderr
        assert not (triroute.folder / "ran").exists()
        assert not run.results.exists()


def test_force_runs_it_anyway(triroute):
    run = triroute.run([TOUCH, blur(2000)], "--deadline", "1ms", "--force").expect(1)
    assert run.report["items"]["published"] == 2001


def test_energy_is_unavailable_not_zero_without_power(triroute):
    energy = triroute.run([TOUCH]).expect(0).report["energy"]
    assert (energy["value"], energy["basis"]) == (None, "unavailable")


def test_an_energy_target_without_power_is_refused_with_a_block_to_paste(triroute):
    run = triroute.run([TOUCH], "--energy", "1 kJ").expect(3)
    assert not (triroute.folder / "ran").exists()
    block = "{" + run.stderr[run.stderr.index('"power": {') :] + "}"
    run = triroute.run([TOUCH], "--energy", "1 kJ", "--power", triroute.write("power.json", block)).expect(0)
    assert run.report["energy"]["basis"] == "modelled"


def test_a_demand_for_measured_energy_is_refused(triroute):
    triroute.run({"power": POWER, "targets": {"energy": "1 kJ", "energy_basis": "measured"}, "jobs": [TOUCH]}).expect(3)


@pytest.mark.parametrize("claimed", [1, 1000])
def test_modelled_energy_is_idle_power_plus_the_busy_share_of_the_real_cores(triroute, claimed):
    cores = triroute("probe", "--json").expect(0).json["devices"][0]["slots"]
    run = triroute.run({"power": POWER, "jobs": [NAP]}, "--cores", claimed, "--energy", "1 J").expect(1)
    time, energy = run.report["time"]["value"], run.report["energy"]["value"]
    # One core is busy for at least the nap, and at most throughout.
    assert 10 * time + 0.2 * 40 / cores <= energy <= time * (10 + 40 / cores) * 1.001
    assert run.check("energy")["status"] == "fail"


def test_a_missing_device_is_refused_and_named(triroute):
    run = triroute.run([TOUCH, blur(1) | {"fallback": "cpu"}], "--pin", "blur=npu").expect(3)
    assert 'job "blur" is confined to npu' in run.stderr
    assert run.check("unsupported")["status"] == "fail"
    assert run.trace
    assert not (triroute.folder / "ran").exists()


def test_plan_times_a_few_items_then_remembers(triroute):
    first = cost(triroute.plan([blur(10_000_000)], "--json").expect(0))
    assert (first["basis"], first["source"]) == ("measured", "this run")
    assert first["samples"] > 0
    again = triroute.plan([blur(1000)], "--json").expect(0)
    assert (cost(again)["basis"], cost(again)["source"]) == ("measured", "profile")
    assert again.json["decisions"][0]["support"][0]["bound"] in ("compute", "memory")
    assert not (triroute.folder / "triroute-out").exists()


def test_other_work_or_other_cores_are_measured_afresh(triroute):
    triroute.run([blur(50)], "--cores", 2).expect(0)
    for job, cores, source in [(blur(50), 2, "profile"), (blur(50, 4), 2, "this run"), (blur(50), 1, "this run")]:
        assert cost(triroute.plan([job], "--json", "--cores", cores).expect(0))["source"] == source


def test_a_commands_history_replaces_its_estimate(triroute):
    job = NAP | {"estimate": "1 h"}
    assert cost(triroute.plan([job], "--json").expect(0))["basis"] == "modelled"
    triroute.run([job]).expect(0)
    learnt = cost(triroute.plan([job], "--json").expect(0))
    assert learnt["basis"] == "measured"
    assert 0.2 <= learnt["time"] < 60


def test_a_damaged_or_unwritable_cache_only_costs_time(triroute):
    triroute.run([blur(4)]).expect(0)
    for path in (triroute.folder / ".cache/triroute").iterdir():
        if path.is_file():
            path.write_text(json.dumps({"not": "ours"}))
    triroute.run([blur(4)]).expect(0)
    triroute.run([blur(4)], env={"XDG_CACHE_HOME": str(triroute.write("a-file", ""))}).expect(0)


def test_the_demo_passes(triroute, root):
    report = triroute("run", root / "manifests/demo.json", "--json", "--deadline", "none").expect(0).json
    assert report["items"]["published"] == 1000
    assert not report["simulated"]
