"""The output folder, sources that change, signals and memory."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

ECHO = {"id": "a", "kind": "command", "argv": ["echo", "hello"], "output": "a.txt"}
WAIT = ECHO | {"argv": ["sh", "-c", "sleep 600 & echo $! > pid.tmp; mv pid.tmp pid; wait"]}


def snapshot(folder):
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*")}


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("it never happened")


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.fixture
def waiting_run(triroute):
    """A run whose command never ends, in a folder that holds a passing run's results."""
    triroute.run([ECHO]).expect(0)
    argv = [triroute.binary, "run", triroute.write("wait.json", {"jobs": [WAIT]}), "--out", triroute.out]
    with subprocess.Popen(argv, env=triroute.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        wait_until((triroute.folder / "pid").exists)
        yield process
        process.kill()


def test_new_results_replace_the_old_ones_whole(triroute):
    triroute.run([ECHO]).expect(0)
    run = triroute.run([ECHO | {"output": "deep/b.txt"}]).expect(0)
    assert [path.relative_to(run.out) for path in run.out.rglob("*.txt")] == [Path("results/deep/b.txt")]


def test_a_failing_command_keeps_the_previous_results(triroute):
    before = snapshot(triroute.run([ECHO]).expect(0).results)
    run = triroute.run([ECHO | {"argv": ["false"]}]).expect(4)
    assert snapshot(run.results) == before
    assert run.report["verdict"] == "error"


def test_someone_elses_folder_is_left_alone(triroute):
    triroute.write("out/report.json", "mine")
    before = snapshot(triroute.out)
    assert "not a triroute output folder" in triroute.run([ECHO]).expect(2).stderr
    triroute.run("{broken").expect(2)
    assert snapshot(triroute.out) == before


@pytest.mark.parametrize("inputs", ["out/results/*", "out/report.json", "link", {"list": "list.txt"}])
def test_a_folder_that_holds_a_source_is_left_alone(triroute, inputs):
    triroute.run([ECHO]).expect(0)
    (triroute.folder / "link").symlink_to(triroute.out / "results/a.txt")
    triroute.write("list.txt", "out/results/a.txt")
    before = snapshot(triroute.out)
    assert "holds the source" in triroute.run([ECHO | {"inputs": inputs}]).expect(2).stderr
    assert snapshot(triroute.out) == before


def test_globs_skip_output_folders(triroute):
    triroute.write("x.txt", "")
    for _ in range(2):
        assert triroute.run([ECHO | {"inputs": "**/*.txt"}]).expect(0).report["items"]["total"] == 1


def test_a_broken_manifest_leaves_no_stale_pass_in_its_default_folder(triroute):
    triroute("run", triroute.manifest({"name": "nightly", "jobs": [ECHO]})).expect(0)
    triroute("run", triroute.write("other.json", {"jobs": [ECHO]})).expect(0)
    triroute("run", triroute.manifest("{broken")).expect(2)
    assert not (triroute.folder / "triroute-out/nightly/report.json").exists()
    assert (triroute.folder / "triroute-out/nightly/results/a.txt").exists()
    assert (triroute.folder / "triroute-out/other/report.json").exists()


@pytest.mark.usefixtures("waiting_run")
def test_a_second_run_is_locked_out(triroute):
    assert "locked" in triroute.run([ECHO]).expect(2).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_even_grandchildren_and_keeps_the_previous_results(triroute, waiting_run, number):
    waiting_run.send_signal(number)
    assert waiting_run.wait(30) == (-number if number == signal.SIGKILL else 128 + number)
    wait_until(lambda: not is_running(int((triroute.folder / "pid").read_text())))
    assert (triroute.out / "results/a.txt").read_text() == "hello\n"
    report = triroute.out / "report.json"
    assert not report.exists() if number == signal.SIGKILL else number.name in report.read_text()
    triroute.run([ECHO]).expect(0)


def test_a_signal_while_the_inputs_are_listed_leaves_a_report(triroute):
    triroute.run([ECHO]).expect(0)
    argv = [triroute.binary, "run", triroute.manifest([ECHO | {"inputs": {"list": "-"}}]), "--out", "out"]
    with subprocess.Popen(argv, cwd=triroute.folder, env=triroute.env, stdin=subprocess.PIPE) as process:
        wait_until(lambda: not (triroute.out / "report.json").exists())
        process.terminate()
        assert process.wait(30) == 128 + signal.SIGTERM
    report = json.loads((triroute.out / "report.json").read_text())
    assert (report["verdict"], "SIGTERM" in report["errors"][0]["message"]) == ("error", True)
    assert (triroute.out / "results/a.txt").read_text() == "hello\n"


@pytest.mark.parametrize(
    "change", ['echo b >> "$0"', 'rm "$0"', 'cp -p "$0" t; echo b > "$0"; touch -r t "$0"; chmod g+w "$0"']
)
def test_a_source_that_changes_fails_the_run(triroute, change):
    os.utime(triroute.write("in.txt", "a\n"), (1, 1))
    run = triroute.run([ECHO | {"inputs": "in.txt", "argv": ["sh", "-c", f"sleep 0.02; {change}", "{input}"]}]).expect(
        1
    )
    assert run.check("sources_unchanged")["status"] == "fail"
    assert "in.txt" in run.stderr
    assert not run.results.exists()


def test_linking_to_a_source_does_not_change_it(triroute):
    triroute.write("in.txt", "a\n")
    triroute.run([ECHO | {"inputs": "in.txt", "argv": ["ln", "{input}", "twin"]}]).expect(0)


def test_a_closed_stdout_does_not_stop_the_run(triroute):
    reader, writer = os.pipe()
    os.close(reader)
    argv = [triroute.binary, "run", triroute.manifest([ECHO]), "--out", "out"]
    assert subprocess.run(argv, cwd=triroute.folder, env=triroute.env, stdout=writer, check=False).returncode == 0
    os.close(writer)
    assert json.loads((triroute.out / "report.json").read_text())["verdict"] == "pass"


def chain(count, **waiting):
    source = {"random": {"shape": [96, 96, 3], "dtype": "u8"}, "count": count}
    turn = {"kind": "pixel", "ops": [{"op": "rotate", "degrees": 180}]}
    return [
        {"id": "a", "inputs": source, "output": "a.npy", **turn},
        {"id": "gate", "kind": "command", "argv": ["true"], "after": "a"},
        {"id": "b", "inputs": {"from": "a"}, "output": "b.npy", **turn, **waiting},
    ]


def test_from_and_after_together_cannot_deadlock(triroute):
    run = triroute.run(chain(600, after="gate"), "--memory", "1MiB").expect(0)
    assert np.array_equal(np.load(run.results / "b.npy"), np.load(run.results / "a.npy")[:, ::-1, ::-1])


@pytest.mark.unsanitized
@pytest.mark.parametrize("waiting", [{}, {"after": "gate"}], ids=["streaming", "blocked"])
def test_memory_does_not_follow_the_number_of_items(triroute, waiting):
    def peak(count):
        manifest = triroute.manifest(chain(count, **waiting))
        argv = [
            "/usr/bin/time",
            "-f",
            "%M",
            "-o",
            "peak",
            triroute.binary,
            "run",
            manifest,
            "--out",
            "out",
            "--cores",
            "2",
        ]
        subprocess.run(argv, cwd=triroute.folder, env=triroute.env, capture_output=True, check=True)
        return int((triroute.folder / "peak").read_text())

    peak(1)  # Listing the drivers, which only a first run does, would count too.
    assert peak(8000) < 1.5 * max(peak(800) for _ in range(3))


def test_an_item_that_cannot_fit_the_memory_fails(triroute):
    assert "--memory" in triroute.run(chain(1), "--memory", "10KiB").expect(4).stderr
