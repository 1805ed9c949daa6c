"""--resume: what is kept, what is not, and that the results are those of an undisturbed run."""

import hashlib
import os
import random
import shutil
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

# Logs each call, and fails for an input that holds "bad".
LOGGED = ["sh", "-c", 'basename "$0" >> calls; ! grep -q bad "$0" && tr a-z A-Z < "$0"', "{input}"]
UPPER = {"id": "upper", "kind": "command", "inputs": "in", "argv": LOGGED, "output": "all.txt"}


def tree(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def calls(triroute):
    """Those since it was last asked."""
    log = triroute.folder / "calls"
    lines = sorted(log.read_text().split()) if log.exists() else []
    log.unlink(missing_ok=True)
    return lines


def afresh(triroute, jobs):
    triroute("run", triroute.manifest(jobs), "--out", "fresh").expect(0)
    calls(triroute)
    return tree(triroute.folder / "fresh/results")


@pytest.fixture
def texts(triroute):
    for name in "bdfh":
        triroute.write(f"in/{name}", f"{name}\n")


@pytest.fixture
def photos(triroute):
    (triroute.folder / "photos").mkdir()
    pixels = np.random.default_rng(1).integers(0, 256, (12, 300, 400, 3), dtype=np.uint8)
    for number, photo in enumerate(pixels):
        Image.fromarray(photo).save(triroute.folder / f"photos/{number:02}.jpg")


pytestmark = pytest.mark.usefixtures("texts")


def test_with_no_journal_it_starts_afresh(triroute):
    assert triroute.run([UPPER], "--resume").expect(0).report["items"]["reused"] == 0
    assert calls(triroute) == list("bdfh")


def test_only_new_changed_and_failed_items_run_again(triroute):
    triroute.write("in/f", "bad\n")
    triroute.run([UPPER]).expect(4)
    calls(triroute)
    for name, content in {"a": "a\n", "e": "e\n", "f": "mended\n", "h": "H2\n"}.items():
        triroute.write(f"in/{name}", content)
    run = triroute.run([UPPER], "--resume").expect(0)
    assert calls(triroute) == list("aefh")
    assert (run.results / "all.txt").read_text() == "A\nB\nD\nE\nMENDED\nH2\n"
    assert (run.report["items"]["reused"], run.report["items"]["completed"]) == (2, 6)


def test_a_reordered_list_keeps_every_item(triroute):
    job = UPPER | {"inputs": {"list": "list.txt"}, "output": "{index}.txt"}
    triroute.write("list.txt", "in/b\nin/d\nin/f\n")
    triroute.run([job]).expect(0)
    calls(triroute)
    triroute.write("list.txt", "in/f\nin/b\n")
    run = triroute.run([job], "--resume").expect(0)
    assert calls(triroute) == []
    assert {path.name: path.read_text() for path in run.results.iterdir()} == {"0.txt": "F\n", "1.txt": "B\n"}


def test_a_command_that_is_told_its_index_runs_again_where_that_moved(triroute):
    job = UPPER | {"argv": ["sh", "-c", 'basename "$0" >> calls; echo {index}', "{input}"]}
    triroute.run([job]).expect(0)
    calls(triroute)
    triroute.write("in/e", "e\n")
    assert (triroute.run([job], "--resume").expect(0).results / "all.txt").read_text() == "0\n1\n2\n3\n4\n"
    assert calls(triroute) == list("efh")


def test_rows_are_known_by_their_content(triroute):
    job = UPPER | {"inputs": {"rows": "x.npy"}, "output": "y.npy"}
    job["argv"] = ["sh", "-c", 'echo x >> calls; cp "$0" "$1"', "{input}", "{output}"]
    np.save(triroute.folder / "x.npy", np.array([[1, 2], [3, 4]]))
    triroute.run([job]).expect(0)
    calls(triroute)
    np.save(triroute.folder / "x.npy", rows := np.array([[3, 4], [5, 6], [1, 2]]))
    assert np.array_equal(np.load(triroute.run([job], "--resume").expect(0).results / "y.npy"), rows)
    assert calls(triroute) == ["x"]


@pytest.mark.parametrize("change", ["argv", "env", "script"])
def test_a_changed_job_keeps_nothing(triroute, change):
    triroute.write("job.sh", 'echo "$1$WORD"')
    job = UPPER | {"argv": ["sh", "job.sh", "old"]}
    triroute.run([job]).expect(0)
    if change == "script":
        triroute.write("job.sh", "echo new")
    job |= {"argv": {"argv": ["sh", "job.sh", "new"]}, "env": {"env": {"WORD": "new"}}, "script": {}}[change]
    run = triroute.run([job], "--resume").expect(0)
    assert (run.results / "all.txt").read_text().count("new") == 4


def test_a_log_among_the_arguments_is_no_change(triroute):
    job = UPPER | {"argv": ["sh", "-c", 'echo x >> "$0"', "calls"]}
    triroute.run([job]).expect(0)
    assert triroute.run([job], "--resume").expect(0).report["items"]["reused"] == 4


@pytest.mark.parametrize("external", [False, True])
def test_changed_weights_keep_nothing(triroute, external):
    def run_with(weight):
        ends = [[onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 512])] for name in "xy"]
        weights = [onnx.numpy_helper.from_array(np.full(512, weight, np.float32), "w")]
        graph = onnx.helper.make_graph([onnx.helper.make_node("Mul", ["x", "w"], ["y"])], "g", *ends, weights)
        model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 13)])
        (triroute.folder / "w.bin").unlink(missing_ok=True)
        onnx.save(model, triroute.folder / "m.onnx", save_as_external_data=external, location="w.bin")
        job = {"id": "m", "kind": "infer", "model": "m.onnx", "inputs": {"rows": "x.npy"}, "output": "y.npy"}
        run = triroute.run([job], "--resume").expect(0)
        assert np.array_equal(np.load(run.results / "y.npy"), np.full((3, 512), weight))
        return run.report["items"]["reused"]

    np.save(triroute.folder / "x.npy", np.ones((3, 512), np.float32))
    assert [run_with(2), run_with(2), run_with(3)] == [0, 3, 0]


def test_mending_a_later_job_keeps_the_files_of_the_command_before_it(triroute):
    first = {"id": "first", "kind": "command", "inputs": "in"}
    first["argv"] = ["sh", "-c", 'echo x >> calls; cp "$0" "$1"', "{input}", "{output}"]
    second = {"id": "second", "kind": "command", "inputs": {"from": "first"}, "output": "all.txt"}
    triroute.run([first, second | {"argv": ["false"]}]).expect(4)
    run = triroute.run([first, second | {"argv": ["cat", "{input}"]}], "--resume").expect(0)
    assert calls(triroute) == ["x"] * 4
    assert (run.results / "all.txt").read_text() == "b\nd\nf\nh\n"


def test_a_job_runs_again_where_what_it_follows_changed(triroute):
    jobs = [UPPER, {"id": "then", "kind": "command", "after": "upper", "argv": ["sh", "-c", "echo then >> calls"]}]
    triroute.run(jobs).expect(0)
    calls(triroute)
    triroute.run(jobs, "--resume").expect(0)
    assert calls(triroute) == []
    (triroute.folder / "in/d").unlink()
    triroute.run(jobs, "--resume").expect(0)
    assert calls(triroute) == ["then"]


def test_a_job_that_followed_a_failure_runs_again(triroute):
    flaky = UPPER | {"argv": ["sh", "-c", "test {name} != d -o -e mended && touch made-{name}"]}
    count = {"id": "count", "kind": "command", "after": "upper", "argv": ["sh", "-c", "ls made-*"], "output": "n"}
    manifest = {"targets": {"max_failed": 1}, "jobs": [flaky, count]}
    triroute.run(manifest).expect(0)
    triroute.write("mended", "")
    assert len((triroute.run(manifest, "--resume").expect(0).results / "n").read_text().split()) == 4


@pytest.mark.usefixtures("photos")
def test_a_command_that_edits_the_staged_results_does_so_once(triroute):
    small = {"id": "small", "kind": "pixel", "inputs": "photos", "ops": [{"op": "gray"}], "output": "{stem}.png"}
    edit = {"id": "edit", "kind": "command", "after": "small", "argv": ["sh", "-c", "echo >> {results}/03.png"]}
    before = tree(triroute.run([small, edit]).expect(0).results)
    assert tree(triroute.run([small, edit], "--resume").expect(0).results) == before


def in_results(name, script, after):
    argv = ["sh", "-ec", f'echo {name} >> calls; cd "$0"; {script}', "{results}"]
    return {"id": name, "kind": "command", "after": after, "argv": argv, "output": f"{name}.log"}


@pytest.mark.parametrize(
    ("script", "again"),
    [
        ("cat all.txt", []),
        ("mkdir -p sums empty; wc all.txt > sums/count", []),
        ("printf X | dd of=all.txt conv=notrunc status=none", ["post"]),
        ("rm all.txt", ["post"]),
        ("ln -s all.txt alias", ["post"]),
    ],
)
def test_a_command_that_only_reads_or_adds_results_is_not_run_again(triroute, script, again):
    last = {"id": "last", "kind": "command", "after": "post", "argv": ["test", "-e", "go"]}
    jobs = [UPPER, in_results("post", script, "upper"), last]
    triroute.run(jobs).expect(4)
    triroute.write("go", "")
    wanted = afresh(triroute, jobs)
    for _ in range(2):
        run = triroute.run(jobs, "--resume").expect(0)
        assert (calls(triroute), tree(run.results)) == (again, wanted)
        assert (run.results / "empty").is_dir() == ("empty" in script)


def test_a_command_that_read_results_runs_again_where_they_would_differ(triroute):
    post = in_results("post", "cp all.txt copy", "upper")
    edit = in_results("edit", "echo more >> copy", "post")
    triroute.run([UPPER, post]).expect(0)
    for jobs in ([UPPER | {"header": "title"}, post], [UPPER, post, edit], [UPPER, post, edit]):
        wanted = afresh(triroute, jobs)
        assert tree(triroute.run(jobs, "--resume").expect(0).results) == wanted
        assert "post" in calls(triroute)


@pytest.mark.usefixtures("photos")
def test_another_quality_is_another_result(triroute):
    job = {"id": "small", "kind": "pixel", "inputs": "photos", "ops": [{"op": "gray"}], "output": "{stem}.jpg"}
    triroute.run([job]).expect(0)
    jobs = [job | {"quality": 20}]
    assert tree(triroute.run(jobs, "--resume").expect(0).results) == afresh(triroute, jobs)


def test_a_killed_attempt_is_charged_for_the_command_that_it_was_running(triroute):
    script = "[ -e began ] || { touch began; sleep 0.6; kill -9 $PPID; sleep 60; }"
    manifest = {
        "power": {"cpu": {"idle": "0 W", "active": f"{1000 * len(os.sched_getaffinity(0))} W"}},
        "targets": {"energy": "200 J"},
        "jobs": [{"id": "slow", "kind": "command", "argv": ["sh", "-c", script]}],
    }
    triroute.run(manifest).expect(-signal.SIGKILL)
    assert triroute.run(manifest, "--resume").expect(1).check("energy")["status"] == "fail"


@pytest.mark.parametrize("each", [False, True], ids=["one result", "a result each"])
def test_batches(triroute, each):
    copy = 'paste "$0" "$1" | while read -r from to; do basename $from >> calls; cp $from $to; done'
    argv = [copy, "{inputs}", "{outputs}"] if each else ['xargs cat < "$0" | tee -a calls', "{inputs}"]
    jobs = [UPPER | {"batch": 2, "argv": ["sh", "-c", *argv]}]
    triroute.run(jobs).expect(0)
    calls(triroute)
    triroute.write("in/e", "e\n")
    assert (triroute.run(jobs, "--resume").expect(0).results / "all.txt").read_text() == "b\nd\ne\nf\nh\n"
    assert calls(triroute) == (["e"] if each else list("efh"))


@pytest.mark.usefixtures("photos")
@pytest.mark.parametrize("output", ["{stem}.png", "{index}.npy", "all.npy"])
def test_pixel_results_are_kept_around_a_failure_unless_they_were_damaged(triroute, output):
    ops = [{"op": "resize", "width": 64, "height": 48, "filter": "lanczos"}]
    jobs = [{"id": "small", "kind": "pixel", "inputs": "photos", "ops": ops, "output": output}]
    triroute.write("photos/04a.jpg", "not a photograph")
    triroute.run(jobs).expect(4)
    (triroute.folder / "photos/04a.jpg").unlink()
    run = triroute.run(jobs, "--resume").expect(0)
    assert run.report["items"]["reused"] == 12
    assert tree(run.results) == afresh(triroute, jobs)

    with max(run.results.iterdir()).open("r+b") as file:
        file.seek(-100, os.SEEK_END)
        file.write(bytes(50))
    run = triroute.run(jobs, "--resume").expect(0)
    assert run.report["items"]["reused"] == 11
    assert tree(run.results) == afresh(triroute, jobs)


def test_kept_items_meet_what_is_expected_now(triroute):
    triroute.write("good.txt", "B\nD\nF\nH\n")
    triroute.run([UPPER | {"expect": "good.txt"}]).expect(0)
    triroute.write("good.txt", "B\nD\nF\nX\n")
    assert triroute.run([UPPER | {"expect": "good.txt"}], "--resume").expect(1).report["items"]["reused"] == 4


def test_nothing_is_kept_from_a_route_that_was_caught_corrupting(triroute):
    def machine(faults):
        gpu = {"id": "gpu0", "class": "gpu", "costs": {"p": {"time": 1}}, "faults": faults}
        return triroute.write("machine.json", {"devices": [{"id": "cpu", "class": "cpu", "costs": {}}, gpu]})

    source = {"random": {"shape": [8, 8, 3], "dtype": "u8"}, "count": 50}
    jobs = [{"id": "p", "kind": "pixel", "inputs": source, "ops": [{"op": "gray"}], "output": "p.npy"}]
    triroute.run(jobs, "--machine", machine([{"job": "p", "after_items": 20, "effect": "corrupt"}])).expect(1)
    run = triroute.run(jobs, "--machine", machine([]), "--resume").expect(0)
    assert tree(run.results) == afresh(triroute, jobs)
    assert run.report["time"]["value"] == 100


def test_time_and_energy_sum_all_attempts_even_a_killed_one(triroute):
    job = UPPER | {"inputs": "in/b", "argv": ["sh", "-c", "test -e second || (sleep 1; kill -9 $PPID)"]}
    manifest = {"targets": {"deadline": "0.7 s"}, "power": {"cpu": {"idle": "100 W", "active": "100 W"}}, "jobs": [job]}
    triroute.run(manifest).expect(-signal.SIGKILL)
    triroute.write("second", "")
    report = triroute.run(manifest, "--resume").expect(1).report
    assert report["time"]["attempts"] == 2
    assert report["energy"]["value"] == pytest.approx(100 * report["time"]["value"], rel=0.05)


@pytest.mark.parametrize("manifest", ["{broken", [UPPER | {"devices": ["npu"]}]], ids=["invalid", "refused"])
def test_a_run_that_never_starts_leaves_the_journal(triroute, manifest):
    triroute.run([UPPER]).expect(0)
    assert triroute.run(manifest, "--resume").exit in (2, 3)
    assert triroute.run([UPPER], "--resume").expect(0).report["items"]["reused"] == 4


@pytest.mark.parametrize(("share", "kept"), [(0.999, 3), (0.6, 2), (0.01, 0)])
def test_a_torn_journal_loses_only_its_end(triroute, share, kept):
    records = triroute.run([UPPER]).expect(0).out / ".work/journal/records"
    os.truncate(records, int(records.stat().st_size * share))
    run = triroute.run([UPPER], "--resume").expect(0)
    assert run.report["items"]["reused"] == kept
    assert (run.results / "all.txt").read_text() == "B\nD\nF\nH\n"


def survivors(folder):
    def works_here(process):
        try:
            return Path(os.readlink(process / "cwd")) == folder
        except OSError:
            return False

    return [process for process in Path("/proc").glob("[0-9]*") if works_here(process)]


@pytest.mark.usefixtures("photos")
@pytest.mark.parametrize("runs", [6, pytest.param(200, marks=pytest.mark.full)])
def test_runs_killed_at_random_end_with_the_bytes_of_an_undisturbed_one(triroute, runs):
    noted = ["sh", "-c", 'sleep 0.004; cksum < "$0"; echo {name} >> calls', "{input}"]
    pixel = {"kind": "pixel", "inputs": "photos"}
    jobs = [
        {"id": "sums", "kind": "command", "inputs": "photos", "argv": noted, "output": "sums.txt"},
        {"id": "blur", **pixel, "ops": [{"op": "blur", "sigma": 2}], "output": "blur/{stem}.png"},
        {"id": "prep", **pixel, "ops": [{"op": "resize", "width": 90, "height": 70}]},
        {"id": "tensors", **pixel, "inputs": {"from": "prep"}, "ops": [{"op": "tensor"}], "output": "tensors.npy"},
        {"id": "last", "kind": "command", "after": ["sums", "blur"], "argv": ["ls", "{results}/blur"], "output": "ls"},
    ]
    wanted = afresh(triroute, jobs)
    began = time.monotonic()
    afresh(triroute, jobs)
    length = time.monotonic() - began
    triroute.run([UPPER]).expect(0)
    previous, stale_report = tree(triroute.out / "results"), (triroute.out / "report.json").read_bytes()
    shutil.copytree(triroute.out, triroute.folder / "before")

    argv = [triroute.binary, "run", triroute.manifest(jobs), "--out", "out", "--cores", "2"]
    quietly = {"cwd": triroute.folder, "env": triroute.env, "stdout": subprocess.DEVNULL}
    chance = random.Random(runs)
    for _ in range(runs):
        shutil.rmtree(triroute.out)
        shutil.copytree(triroute.folder / "before", triroute.out)
        calls(triroute)
        kills = chance.choice([1, 1, 2, 3])
        for attempt in range(kills):
            with subprocess.Popen(argv + ["--resume"] * (attempt > 0), **quietly) as process:
                time.sleep(chance.uniform(0, length))
                process.kill()
            for _ in range(3000):
                if not survivors(triroute.folder):
                    break
                time.sleep(0.01)
            assert not survivors(triroute.folder)
            results, report = tree(triroute.out / "results"), triroute.out / "report.json"
            assert results in (previous, wanted)
            if report.exists():
                assert results == (previous if report.read_bytes() == stale_report else wanted)
                assert report.read_bytes() != stale_report or not (triroute.folder / "calls").exists()
        subprocess.run([*argv, "--resume"], check=True, **quietly)
        assert tree(triroute.out / "results") == wanted
        # Only a command that was at work when the run died can have been run twice.
        counts = Counter(calls(triroute))
        assert len(counts) == 12
        assert counts.total() <= 12 + 2 * kills


def test_a_resumed_run_is_no_baseline_even_where_it_kept_nothing(triroute):
    job = UPPER | {"argv": ["test", "-e", "mended"]}
    triroute.run([job]).expect(4)
    triroute.write("mended", "")
    assert triroute.run([job], "--resume").expect(0).report["items"]["reused"] == 0
    assert "resumed" in triroute.run([job], "--baseline", "out").expect(3).stderr
