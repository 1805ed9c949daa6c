"""--shard and merge: parts of a run, joined, are that run."""

import json
import random
import shutil
import subprocess
import sys

import jsonschema
import numpy as np
import onnx
import pytest

from conftest import Outcome
from sharding import command, mixed_jobs, shell, tree

COUNTING = [command("n", ["echo", "{index}"], inputs={"count": 9}, output="n.txt")]


def run_shard(triroute, shard, count, *args, out=None, **options):
    out = triroute.folder / (out or f"parts/{shard}")
    done = triroute("run", "m.json", "--shard", f"{shard}/{count}", "--out", out, *args, **options)
    return Outcome(done.exit, done.stdout, done.stderr, out)


def run_shards(triroute, manifest, count, *args, **options):
    triroute.manifest(manifest)
    return [run_shard(triroute, shard, count, *args, **options).expect(0) for shard in range(count)]


def merge(triroute, shards, *args, **options):
    out = triroute.folder / "merged"
    done = triroute("merge", *(getattr(shard, "out", shard) for shard in shards), "--out", out, *args, **options)
    return Outcome(done.exit, done.stdout, done.stderr, out)


def assert_merges_to_one_run(triroute, manifest, count, *args, **options):
    whole = triroute.run(manifest, *args, **options).expect(0)
    merged = merge(triroute, reversed(run_shards(triroute, manifest, count, *args, **options)), **options).expect(0)
    assert tree(merged.results) == tree(whole.results)
    for key in ("total", "completed", "failed", "failed_upstream", "published"):
        assert merged.report["items"][key] == whole.report["items"][key], key
    return whole, merged


@pytest.mark.parametrize("count", [1, 3, 16])
def test_shards_merge_to_the_bytes_of_one_run(triroute, count):
    whole, merged = assert_merges_to_one_run(triroute, mixed_jobs(triroute.folder), count)
    assert (merged.results / "batches.txt").read_text().split() == ["4", "4", "4", "2"]
    assert (merged.results / "last.txt").read_text().strip() == "8"
    assert [each["job"] for each in merged.report["decisions"]] == [each["job"] for each in whole.report["decisions"]]
    assert [row["index"] for row in merged.report["shards"]] == [*range(count), None]


def test_one_report_and_one_trace_cover_every_shard(triroute):
    shards = run_shards(triroute, mixed_jobs(triroute.folder), 3)
    before = tree(triroute.folder / "parts")
    merged = merge(triroute, shards, "--json").expect(0)
    assert tree(triroute.folder / "parts") == before
    assert merged.json == merged.report
    schema = triroute("schema", "report").json
    for outcome in (merged, *shards):
        jsonschema.validate(outcome.report, schema)
    assert shards[1].report["shard"] == {"index": 1, "count": 3}
    assert merged.report["time"]["value"] == max(shard.report["time"]["value"] for shard in shards)
    assert sum(route["items"] for route in merged.report["routes"] if route["job"] == "gray") == 11
    processes = [event for event in merged.trace if event["name"] == "process_name"]
    assert len({event["pid"] for event in processes}) == len(processes)
    assert {event["args"]["name"].split(":")[0] for event in processes} == {
        "shard 0/3",
        "shard 1/3",
        "shard 2/3",
        "merge",
    }
    assert all(event in merged.trace for shard in shards for event in shard.trace)
    assert 'name="shards"' in (merged.out / "junit.xml").read_text()


@pytest.mark.parametrize("seed", range(6))
def test_any_graph_of_jobs_merges_to_one_run(triroute, seed):
    chance = random.Random(seed)
    jobs = []
    for number in range(9):
        job = command(f"j{number}", ["echo", "{index}"], inputs={"count": chance.choice([1, 1, 2, 5])})
        if jobs and chance.random() < 0.4:
            job |= {"inputs": {"from": chance.choice(jobs)["id"]}, "argv": ["sed", "s/$/ {index}/", "{input}"]}
        if jobs and chance.random() < 0.4:
            job["after"] = [chance.choice(jobs)["id"]]
        jobs.append(job | {"output": chance.choice([f"j{number}.txt", f"j{number}/{{index}}"])})
    assert_merges_to_one_run(triroute, jobs, chance.randint(2, 4))


def test_what_runs_where(triroute):
    def logged(name, **keys):
        return command(name, shell(f"echo {name} >> log"), **keys)

    jobs = [logged("before"), logged("work", inputs={"count": 6}, after=["before"]), logged("sum", after=["work"])]
    shards = run_shards(triroute, jobs + [logged(f"alone{number}") for number in range(6)], 3)
    log = triroute.folder / "log"
    assert sorted(log.read_text().split()) == [f"alone{number}" for number in range(6)] + ["before"] * 3 + ["work"] * 6
    assert all(5 <= shard.report["items"]["total"] <= 6 for shard in shards)
    log.unlink()
    assert merge(triroute, shards).expect(0).report["items"]["completed"] == 14
    assert log.read_text() == "sum\n"


def test_more_shards_than_items(triroute):
    _, merged = assert_merges_to_one_run(triroute, [COUNTING[0] | {"inputs": {"count": 2}}], 4)
    assert [row["items"] for row in merged.report["shards"]] == [1, 1, 0, 0]


def test_a_list_on_stdin(triroute):
    names = [triroute.write(f"in/{name}", name).as_posix() for name in "edcba"]
    jobs = [command("cat", ["cat", "{input}"], inputs={"list": "-"}, output="all.txt")]
    assert_merges_to_one_run(triroute, jobs, 2, stdin="\n".join(names))


def classifier(triroute, wrong):
    weights = np.random.default_rng(1).normal(size=(16, 5)).astype(np.float32)
    rows = np.random.default_rng(2).normal(size=(12, 16)).astype(np.float32)
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("MatMul", ["x", "w"], ["y"])],
        "classifier",
        [onnx.helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["n", 16])],
        [onnx.helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, ["n", 5])],
        [onnx.numpy_helper.from_array(weights, "w")],
    )
    onnx.save(
        onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)]), triroute.folder / "m.onnx"
    )
    np.save(triroute.folder / "x.npy", rows)
    np.save(triroute.folder / "y.npy", rows @ weights)
    classes = (np.argmax(rows @ weights, axis=1) + (np.arange(12) < wrong)) % 5
    triroute.write("truth.csv", "".join(f"{index},{label}\n" for index, label in enumerate(classes)))
    return {"id": "classify", "kind": "infer", "inputs": {"rows": "x.npy"}, "model": "m.onnx", "devices": ["cpu"]}


@pytest.mark.parametrize(("wrong", "exit"), [(3, 0), (4, 1)])
def test_accuracy_is_judged_on_all_items(triroute, wrong, exit):
    job = classifier(triroute, wrong) | {
        "truth": "truth.csv",
        "min_accuracy": 0.75,
        "expect": "y.npy",
        "output": "y.npy",
    }
    merged = merge(triroute, run_shards(triroute, [job], 3)).expect(exit)
    assert merged.check("accuracy")["value"] == pytest.approx(1 - wrong / 12)
    assert merged.report["items"]["verified"] == 12
    assert tree(merged.results) == tree(triroute.run([job]).expect(exit).results)


@pytest.mark.parametrize(("last", "exit"), [(8, 0), (9, 1)])
def test_a_joined_expect_is_compared_at_the_merge(triroute, last, exit):
    expected = triroute.write("good.txt", "n\n" + "".join(f"{n}\n" for n in [*range(8), last]))
    jobs = [COUNTING[0] | {"expect": "good.txt", "header": "n"}, command("then", ["touch", "ran"], after=["n"])]
    shards = run_shards(triroute, jobs, 3)
    assert shards[0].check("correct")["status"] == "skipped"
    expected.unlink()
    merged = merge(triroute, shards).expect(exit)
    assert merged.check("correct")["status"] == ("fail" if exit else "pass")
    assert merged.results.exists() == (triroute.folder / "ran").exists() == (exit == 0)
    assert ("from line 10 on" in merged.stderr) == (exit == 1)


def test_failures_count_over_all_shards(triroute):
    np.save(triroute.folder / "row.npy", np.arange(3))
    argv = shell('test "$1" -gt 2 -a "$1" != 7 && cat row.npy', "{index}")
    jobs = [command("n", argv, inputs={"count": 9}, output="n.npy")]
    _, merged = assert_merges_to_one_run(triroute, {"targets": {"max_failed": 4}, "jobs": jobs}, 3)
    assert [(error["item"], error["index"]) for error in merged.report["errors"]] == [(str(n), n) for n in (0, 1, 2, 7)]
    shutil.rmtree(merged.out)
    merged = merge(triroute, run_shards(triroute, {"targets": {"max_failed": 3}, "jobs": jobs}, 3)).expect(4)
    assert "4 items failed over all shards" in merged.stderr
    assert not merged.results.exists()


def simulate(triroute, targets, devices):
    triroute.write("machine.json", {"devices": devices})
    manifest = {"targets": targets, "jobs": [{"id": "work", "kind": "abstract", "count": 10}]}
    return run_shards(triroute, manifest, 3, "--machine", "machine.json")


CPU = {"id": "cpu", "class": "cpu", "slots": 1, "costs": {"work": {"time": 1, "energy": 2}}}


@pytest.mark.parametrize(("budget", "exit"), [("20 J", 0), ("19 J", 1)])
def test_energy_is_summed_and_the_slowest_shard_is_timed(triroute, budget, exit):
    merged = merge(triroute, simulate(triroute, {"deadline": "4 s", "energy": budget}, [CPU])).expect(exit)
    assert (merged.check("deadline")["value"], merged.check("deadline")["status"]) == (4, "pass")
    assert (merged.check("energy")["value"], merged.report["energy"]["basis"]) == (20, "simulated")
    assert merged.results.exists()


def test_a_shard_plans_within_its_share_of_the_energy(triroute):
    greedy = {"id": "gpu0", "class": "gpu", "slots": 1, "costs": {"work": {"time": 0.1, "energy": 5}}}
    merged = merge(triroute, simulate(triroute, {"energy": "30 J", "objective": "time"}, [CPU, greedy])).expect(0)
    assert 20 < merged.report["energy"]["value"] <= 30


def test_a_missed_target_of_one_shard_fails_the_merge(triroute):
    jobs = [
        command(
            "n", shell('test "$1" = 0 || sleep 0.3', "{index}"), inputs={"count": 2}, targets={"throughput": "4 /s"}
        )
    ]
    triroute.manifest(jobs)
    merged = merge(triroute, [run_shard(triroute, 0, 2), run_shard(triroute, 1, 2).expect(1)]).expect(1)
    assert merged.check("throughput")["status"] == "fail"
    assert merged.check("throughput")["value"] < 4


def test_the_jobs_of_the_merge_keep_the_deadline_too(triroute):
    jobs = [*COUNTING, command("slow", ["sleep", "0.5"], after=["n"])]
    triroute.manifest({"targets": {"deadline": "0.5 s"}, "jobs": jobs})
    merged = merge(triroute, [run_shard(triroute, 0, 1)]).expect(1)
    assert merged.check("deadline")["value"] > 0.5


class TestRefusals:
    @pytest.fixture
    def shards(self, triroute):
        np.save(triroute.folder / "x.npy", np.arange(6.0))
        rows = command("rows", ["cat", "{input}"], inputs={"rows": "x.npy"}, output="rows/{index}.npy")
        fickle = command("fickle", shell("test ! -e {flag}"), inputs={"count": 3})
        self.manifest = {"vars": {"flag": "broken"}, "jobs": [*COUNTING, rows, fickle]}
        shards = run_shards(triroute, self.manifest, 3)
        self.published = tree(merge(triroute, shards).expect(0).results)
        return shards

    def refused(self, triroute, shards, *words, exit=3):
        merged = merge(triroute, shards).expect(exit)
        assert all(word in merged.stderr for word in words), merged.stderr
        assert tree(merged.results) == self.published
        assert (merged.report["items"]["published"], merged.check("shards")["status"]) == (0, "fail")
        jsonschema.validate(merged.report, triroute("schema", "report").json)

    def test_missing(self, triroute, shards):
        self.refused(triroute, [shards[0], shards[2]], "shard 1/3 is missing")

    def test_repeated(self, triroute, shards):
        copy = shutil.copytree(shards[2].out, triroute.folder / "copy")
        self.refused(triroute, [*shards, copy], "shard 2/3 is repeated", str(copy))

    def test_not_a_shard(self, triroute, shards):
        self.refused(triroute, [*shards, triroute.run(self.manifest).out], "out holds no shard")

    @pytest.mark.parametrize("change", ["the manifest", "--set", "the jobs", "the inputs", "the number of shards"])
    def test_foreign(self, triroute, shards, change):
        if change == "the manifest":
            triroute.manifest(self.manifest | {"targets": {"max_failed": 1}})
        if change == "the inputs":
            np.save(triroute.folder / "x.npy", -np.arange(6.0))
        args = {"--set": ["--set", "flag=absent"], "the jobs": ["--job", "n"]}.get(change, [])
        count = 4 if change == "the number of shards" else 3
        other = run_shard(triroute, 0, count, *args, out="other").expect(0)
        self.refused(triroute, [other, *shards[1:]], f"shard 0/{count} in {other.out} is foreign", change)

    @pytest.mark.parametrize("victim", ["results/n.txt", "results/rows/2.npy", "shard.bin"])
    def test_damaged(self, triroute, shards, victim):
        path = shards[1].out / victim
        content = path.read_bytes()
        path.unlink()
        if victim != "results/rows/2.npy":
            path.write_bytes(content[:-2] + b"?" + content[-1:])
        self.refused(triroute, shards, "shard 1/3", str(shards[1].out))

    def test_failed_and_then_resumed(self, triroute, shards):
        flag = triroute.write("broken", "")
        run_shard(triroute, 1, 3).expect(4)
        self.refused(triroute, shards, "shard 1/3", "published nothing", "fickle", exit=4)
        flag.unlink()
        assert run_shard(triroute, 1, 3, "--resume").expect(0).report["time"]["attempts"] == 2
        assert tree(merge(triroute, shards).expect(0).results) == self.published

    def test_the_output_is_never_a_shard(self, triroute, shards):
        before = tree(shards[0].out)
        triroute("merge", *(shard.out for shard in shards), "--out", shards[0].out).expect(2)
        assert tree(shards[0].out) == before


def test_resuming_in_another_shards_folder_reuses_nothing(triroute):
    noise = {"random": {"shape": [2, 2], "dtype": "f32", "seed": 1}, "count": 6}
    triroute.manifest([command("n", shell('cksum < "$1"', "{input}"), inputs=noise, output="n.txt")])
    run_shard(triroute, 0, 2, out="same").expect(0)
    resumed = run_shard(triroute, 1, 2, "--resume", out="same").expect(0)
    assert tree(resumed.results) == tree(run_shard(triroute, 1, 2).results)


def test_copies_merge_without_the_sources_and_find_a_manifest_that_moved(triroute):
    triroute.write("in/a", "a\n")
    triroute.write("in/b", "b\n")
    edit = command("edit", shell('echo edited >> "$1"/a', "{results}"), after=["cat"])
    shards = run_shards(triroute, [command("cat", ["cat", "{input}"], inputs="in", output="{name}"), edit], 2)
    copies = [
        shutil.copytree(shard.out, triroute.folder / f"copy{n}", ignore=shutil.ignore_patterns(".*"))
        for n, shard in enumerate(shards)
    ]
    shutil.rmtree(triroute.folder / "in")
    moved = (triroute.folder / "m.json").rename(triroute.folder / "moved.json")
    assert "--manifest" in merge(triroute, copies).expect(2).stderr
    assert tree(merge(triroute, copies, "--manifest", moved).expect(0).results) == {"a": b"a\nedited\n", "b": b"b\n"}
    assert (copies[0] / "results/a").read_text() == "a\n"
    moved.write_text(moved.read_text().replace("edited", "other"))
    assert "not the manifest that the shards ran" in merge(triroute, copies, "--manifest", moved).expect(3).stderr


def test_a_file_that_several_shards_append_to_is_an_error(triroute):
    jobs = [command("log", shell('echo x >> "$1"/log', "{results}"), inputs={"count": 4})]
    merged = merge(triroute, run_shards(triroute, jobs, 2)).expect(4)
    assert "outputs collide: shard 1/2" in merged.stderr
    assert not merged.results.exists()


def test_arrays_of_different_shapes_are_an_error(triroute):
    for size in (2, 3):
        np.save(triroute.folder / f"{size}.npy", np.zeros(size))
    jobs = [command("cat", ["cat", "{input}"], inputs="*.npy", output="all.npy")]
    assert "cannot stack all.npy" in merge(triroute, run_shards(triroute, jobs, 2)).expect(4).stderr


def test_job_leaves_the_other_jobs_results_in_the_merged_folder(triroute):
    jobs = [*COUNTING, command("other", ["echo", "{index}"], inputs={"count": 2}, output="other.txt")]
    published = tree(merge(triroute, run_shards(triroute, jobs, 2)).expect(0).results)
    assert tree(merge(triroute, run_shards(triroute, jobs, 2, "--job", "n")).expect(0).results) == published


def test_each_shard_has_a_default_folder_and_a_plan(triroute):
    triroute.manifest([COUNTING[0] | {"estimate": "1 ms"}])
    for shard in ("0/2", "1/2"):
        triroute("run", "m.json", "--shard", shard).expect(0)
    triroute("run", "m.json", "--shard", "1/2", "--set", "unknown=1").expect(2)
    assert [path.parent.name for path in triroute.folder.glob("triroute-out/*/report.json")] == ["m.shard-0"]
    plan = triroute("plan", "m.json", "--shard", "1/2", "--json").expect(0).json
    assert sum(route["items"] for route in plan["routes"]) == 5


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--shard", "3/3"], "count from 0"),
        (["--shard", "1"], "expected I/N"),
        (["--shard", "0/0"], "from 1 to"),
        (["--shard", "0/2", "--slurm", "2"], "drop one"),
        (["--shard", "0/2", "--record", "a.fixture.json"], "--record"),
        (["--slurm", "2", "--repeat", "2"], "--repeat"),
        (["--sbatch", "--exclusive"], "needs --slurm"),
    ],
)
def test_bad_usage(triroute, args, words):
    assert words in triroute.run(COUNTING, *args).expect(2).stderr


def test_without_slurm_the_message_says_what_is_missing(triroute):
    refused = triroute.run(COUNTING, "--slurm", "2", env={"PATH": str(triroute.folder)}).expect(3)
    assert "sbatch, squeue, scancel" in refused.stderr
    assert refused.report["verdict"] == "refused"


@pytest.mark.unsanitized
def test_the_memory_of_a_merge_does_not_grow_with_the_results(triroute):
    def peak(megabytes):
        jobs = [command("zeros", ["head", "-c", f"{megabytes}M", "/dev/zero"], inputs={"count": 2}, output="zeros.bin")]
        folders = [str(shard.out) for shard in run_shards(triroute, jobs, 2)]
        # From a small process, since a child's peak starts at its parent's size.
        measure = (
            "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        argv = [sys.executable, "-c", measure, triroute.binary, "merge", *folders, "--out", triroute.out]
        return json.loads(subprocess.run(argv, capture_output=True, check=True).stdout)

    assert peak(40) < peak(1) + 4096
