"""Repeats, baselines and the jobs' own targets. Figures come from simulated machines, where they can."""

import json
import signal
import statistics
import subprocess
import time

import pytest

from metered_machine import MeteredMachine, nap

WORK = {"id": "work", "kind": "abstract", "count": 100}


def machine(triroute, time=1, energy=1, setup=0, more=(), cpu=None, **keys):
    costs = {"work": {"time": time, "energy": energy, "setup": setup}}
    devices = [{"id": "cpu", "class": "cpu", "costs": costs, **(cpu or {})}, *more]
    return "--machine", triroute.write("machine.json", {"devices": devices, **keys})


def shell(script, **keys):
    return {"id": "work", "kind": "command", "argv": ["sh", "-c", script], **keys}


def paced(triroute, *times):
    """A job that rewrites the machine file, so that each run in turn takes the next of `times`."""
    for run, seconds in reversed(list(enumerate(times))):
        triroute.write(f"machine{run}.json", machine(triroute, seconds)[1].read_text())
    triroute.write("runs", "")
    job = shell("echo >>runs; cp machine$(wc -l <runs).json machine.json || true")
    return [job], "--machine", "machine.json"


def keep(outcome):
    path = outcome.out.parent / "baseline.json"
    path.write_text(json.dumps(outcome.report))
    return "--baseline", path


def test_each_repeat_is_a_fresh_process_and_only_the_last_speaks(triroute):
    run = triroute.run([shell("echo $PPID >>parents; ls out >>seen")], "--repeat=3", "--warmup=2", "--json").expect(0)
    assert len(set((triroute.folder / "parents").read_text().split())) == 5
    assert "report.json" not in (triroute.folder / "seen").read_text()
    assert run.json == run.report
    times = [sample["time"] for sample in run.report["samples"]]
    assert (len(times), run.report["time"]["value"]) == (3, statistics.median(times))


@pytest.mark.parametrize(
    ("times", "exit", "noisy"),
    [((9, 1, 2, 3), 0, False), ((1, 2, 9, 3), 0, True), ((1, 6, 2, 7), 1, True), ((1, 6, 8, 7), 1, False)],
)
def test_a_deadline_is_judged_on_the_median(triroute, times, exit, noisy):
    run = triroute.run(*paced(triroute, *times), "--warmup=1", "--repeat=3", "--deadline=5s").expect(exit)
    assert [sample["time"] for sample in run.report["samples"]] == list(times[1:])
    assert run.check("deadline")["value"] == statistics.median(times[1:])
    assert ("within the noise" in run.check("deadline")["detail"]) == noisy


def test_set_up_counts_against_the_deadline_in_every_repeat(triroute):
    run = triroute.run([WORK], *machine(triroute, 0.001, setup=10), "--repeat=5", "--deadline=5s").expect(1)
    assert (len(run.report["samples"]), run.check("deadline")["status"]) == (5, "fail")
    # No real process gets as far as its first item in 100 us.
    real = triroute.run([shell("true")], "--repeat=5", "--deadline=100us").expect(1)
    assert all(sample["setup"] > 100e-6 for sample in real.report["samples"])


@pytest.mark.parametrize(("keys", "exit"), [({}, 4), ({"check": True}, 1)])
def test_one_failed_run_fails_and_is_never_tried_again(triroute, keys, exit):
    run = triroute.run([shell("echo >>runs; test $(wc -l <runs) != 2", **keys)], "--repeat=5").expect(exit)
    assert (triroute.folder / "runs").read_text() == "\n\n"
    assert "run 2 of 5" in run.stderr


def test_fail_fast_stops_at_the_first_run_that_misses(triroute):
    run = triroute.run(*paced(triroute, 9, 1, 1, 9, 1, 1), "--warmup=1", "--repeat=5", "--deadline=5s", "--fail-fast")
    assert [sample["time"] for sample in run.expect(1).report["samples"]] == [1, 1, 9]
    assert run.check("deadline")["status"] == "fail"


def test_a_list_on_stdin_reaches_every_run(triroute):
    triroute.write("a.txt", "a")
    job = shell("cat {input} >>seen", inputs={"list": "-"})
    triroute.run([job], "--repeat=3", stdin="a.txt\n").expect(0)
    assert (triroute.folder / "seen").read_text() == "aaa"


def test_a_signal_reaches_the_run_in_progress(triroute):
    argv = [triroute.binary, "run", triroute.manifest([shell("touch started; sleep 100")]), "--out=out", "--repeat=3"]
    with subprocess.Popen(argv, cwd=triroute.folder, env=triroute.env, stdout=subprocess.DEVNULL) as process:
        while not (triroute.folder / "started").exists() and process.poll() is None:
            time.sleep(0.01)
        process.terminate()
        assert process.wait(timeout=50) == 128 + signal.SIGTERM
    assert json.loads((triroute.out / "report.json").read_text())["verdict"] == "error"


@pytest.mark.parametrize(
    ("costs", "limit", "exit", "change"),
    [
        ({"time": 1.1}, "10%", 0, 0.1),
        ({"time": 1.25}, "10%", 1, 0.25),
        ({"time": 1.25}, "30 %", 0, 0.25),
        ({"setup": 500}, "0%", 0, 0),
        ({"energy": 1.5, "time": 0.5}, "10%", 1, 0.5),
    ],
)
def test_a_regression_is_in_time_without_set_up_or_in_energy(triroute, costs, limit, exit, change):
    baseline = keep(triroute.run([WORK], *machine(triroute)).expect(0))
    run = triroute.run([WORK], *machine(triroute, **costs), *baseline, "--max-regression", limit).expect(exit)
    assert run.check("regression")["value"] == pytest.approx(change)
    assert run.report["items"]["published"] == 100


def test_a_change_within_the_noise_passes_and_says_so(triroute):
    baseline = keep(triroute.run(*paced(triroute, 10, 11, 9, 10, 50), "--repeat=5").expect(0))
    noisy = triroute.run(*paced(triroute, 13, 10, 14, 13, 15), "--repeat=5", *baseline).expect(0)
    assert "within the noise" in noisy.stdout
    assert noisy.report["baseline"]["figures"][0]["outcome"] == "within_noise"
    triroute.run(*paced(triroute, 13, 12, 14, 13, 15), "--repeat=5", *baseline).expect(1)


@pytest.mark.full
def test_real_energy_is_compared_only_between_the_same_meters(triroute):
    def compared(exit, *flags):
        run = triroute.run([nap(0.3)], "--repeat=2", "--max-regression=300%", *baseline, *flags).expect(exit)
        return {figure["name"]: figure["outcome"] for figure in run.report["baseline"]["figures"]}

    with MeteredMachine(triroute).running() as metered:
        watts = 10
        metered.rapl(lambda: watts)
        baseline = keep(triroute.run([nap(0.3)], "--repeat=2").expect(0))
        watts = 200
        assert compared(1, "--record=a.fixture.json")["energy"] == "regressed"
        metered.zone("intel-rapl:0:1", "dram", 20)
        assert list(compared(0)) == ["time"]
    triroute("replay", "a.fixture.json").expect(0)


def test_losing_a_device_is_a_regression_even_at_the_same_speed(triroute):
    gpu = {"id": "gpu0", "class": "gpu", "costs": {"work": {"time": 1e-3}}}
    baseline = keep(triroute.run([WORK], *machine(triroute, more=[gpu])).expect(0))
    triroute.run([WORK], *machine(triroute, 1e-7, 0, more=[gpu]), *baseline).expect(0)
    run = triroute.run([WORK], *machine(triroute, 1e-7, 0, more=[gpu | {"precisions": "f16"}]), *baseline).expect(1)
    assert 'job "work" can no longer run on gpu0' in run.check("regression")["detail"]


@pytest.mark.parametrize(
    ("job", "keys", "flags", "named"),
    [
        (WORK | {"count": 99}, {}, (), '"work" had 99 items there, and has 100 items here'),
        (WORK, {"cpu": {"name": "Xeon"}}, (), "Xeon there"),
        (WORK, {"cpu": {"slots": 4}}, (), "4 slots"),
        (WORK, {"more": [{"id": "gpu0", "class": "gpu"}]}, (), '"gpu0"'),
        (WORK, {"units": {"time": "ticks"}}, (), "ticks"),
        (WORK, {}, ("--deadline=1s", "--force"), 'verdict is "fail"'),
    ],
)
def test_a_baseline_that_cannot_be_compared_is_refused_or_skipped(triroute, job, keys, flags, named):
    baseline = keep(triroute.run([job], *machine(triroute, **keys), *flags))
    marker = [shell("touch ran", inputs={"count": 100})]
    refused = triroute.run(marker, *machine(triroute), *baseline, "--repeat=2").expect(3)
    assert named in refused.stderr
    assert [check["name"] for check in refused.report["checks"] if check["status"] == "fail"] == ["regression"]
    assert not (triroute.folder / "ran").exists()
    check = (
        triroute.run([WORK], *machine(triroute), *baseline, "--baseline-mismatch=skip").expect(0).check("regression")
    )
    assert check["status"] == "skipped"
    assert named in check["detail"]


def test_a_report_without_samples_is_its_own_sample(triroute):
    report = triroute.run([WORK], *machine(triroute, setup=7)).expect(0).report
    del report["samples"]
    run = triroute.run([WORK], *machine(triroute, 1.5), "--baseline", triroute.write("base.json", report)).expect(1)
    assert run.check("regression")["value"] == 0.5


def test_a_resumed_run_is_compared_on_neither_side(triroute):
    job = [shell("test {index} = 0 || test -e mended", inputs={"count": 2}, parallel=1)]
    mended = triroute.write("mended", "")
    baseline = keep(triroute.run(job).expect(0))
    mended.unlink()
    triroute.run(job).expect(4)
    mended.touch()
    resumed = triroute.run(job, "--resume", *baseline).expect(1)
    assert "this run resumed" in resumed.check("regression")["detail"]
    passed = triroute.run(job, "--resume").expect(0)
    assert "it resumed" in triroute.run(job, *keep(passed)).expect(3).stderr


def test_a_simulated_baseline_does_not_judge_a_real_run(triroute):
    baseline = keep(triroute.run([shell("true")], *machine(triroute)).expect(0))
    assert "it was simulated" in triroute.run([shell("true")], *baseline).expect(3).stderr


@pytest.mark.parametrize("repeat", [(), ("--repeat=3",)])
def test_the_baseline_may_be_the_folders_own_last_report(triroute, repeat):
    own = ("--baseline", "out/report.json", *repeat)
    assert "no report" in triroute.run([WORK], *machine(triroute), *own).expect(2).stderr
    first = triroute.run([WORK], *machine(triroute), *own, "--baseline-mismatch=skip").expect(0)
    assert first.check("regression")["status"] == "skipped"
    assert triroute.run([WORK], *machine(triroute), *own).expect(0).check("regression")["status"] == "pass"
    assert triroute.run([WORK], *machine(triroute, 2), *own).expect(1).check("regression")["value"] == 1


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (("--baseline=base.json", "--max-regression=10"), "such as 10%"),
        (("--baseline=base.json", "--max-regression=-1%"), "such as 10%"),
        (("--baseline=base.json", "--baseline-mismatch=skp"), '"skip"'),
        (("--max-regression=10%",), "needs --baseline"),
        (("--baseline=m.json", "--baseline-mismatch=skip"), "not the report of a run"),
        (("--baseline=plan.json", "--repeat=2"), "not the report of a run"),
        (("--baseline=cut.json",), "not valid JSON"),
        (("--baseline=later.json",), "later release"),
        (("--repeat=0",), "--repeat"),
        (("--repeat=2", "--resume"), "--resume"),
    ],
)
def test_bad_usage_is_named_and_leaves_no_stale_pass(triroute, flags, named):
    report = triroute.run([WORK], *machine(triroute)).expect(0).report
    triroute.write("base.json", report)
    triroute.write("cut.json", json.dumps(report)[:200])
    triroute.write("later.json", report | {"format": 2})
    triroute.write("plan.json", triroute.plan([WORK], *machine(triroute), "--json").stdout)
    assert named in triroute.run([WORK], *machine(triroute), *flags).expect(2).stderr
    assert not (triroute.out / "report.json").exists()


def test_a_jobs_targets_leave_out_set_up(triroute):
    def checks(exit, **targets):
        run = triroute.run([WORK | {"targets": targets}], *machine(triroute, 0.01, 2, setup=50, cpu={"slots": 2}))
        return [run.expect(exit).check(name) for name in targets]

    kept = checks(0, throughput="200 items/s", latency_p95="11 ms", energy_per_item="2 J")
    assert [check["value"] for check in kept] == pytest.approx([200, 0.01, 2])
    missed = checks(1, throughput="15000 per min", latency_p95="9 ms", energy_per_item="1500 mJ")
    assert [check["over"] for check in missed] == pytest.approx([50, 0.001, 0.5])
    assert {check["job"] for check in missed} == {"work"}


def test_latency_is_that_of_the_slow_tail(triroute):
    def p95(slow_items):
        fault = {"faults": [{"effect": "slow", "factor": 10, "after_items": 100 - slow_items}]}
        run = triroute.run([WORK | {"targets": {"latency_p95": "1 h"}}], *machine(triroute, cpu=fault))
        return run.expect(0).check("latency_p95")["value"]

    assert (p95(5), p95(6)) == (1, 10)


def test_a_real_jobs_targets_are_judged_on_the_median(triroute):
    job = shell("sleep 0.02", inputs={"count": 2}, targets={"throughput": "1 /h", "latency_p95": "10 ms"})
    run = triroute.run([job], "--repeat=3").expect(1)
    latencies = [sample["jobs"][1]["value"] for sample in run.report["samples"]]
    assert run.check("latency_p95")["value"] == statistics.median(latencies) >= 0.02
    assert run.check("throughput")["status"] == "pass"


@pytest.mark.parametrize("rate", ["200", "fast /s", "200 /day", "0 /s", "5 /tick"])
def test_a_rate_needs_a_number_and_a_unit_of_time(triroute, rate):
    assert "targets.throughput" in triroute.run([shell("true", targets={"throughput": rate})]).expect(2).stderr
