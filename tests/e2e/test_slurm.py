"""--slurm, on the real Slurm."""

import signal
import subprocess
import time

import pytest

from conftest import Triroute
from sharding import command, mixed_jobs, shell, tree
from slurm_cluster import ARRAY_SIZE, MISSING, is_slurm_variable, running_cluster, wait_until

pytestmark = [pytest.mark.full, pytest.mark.skipif(bool(MISSING), reason=f"Slurm is not installed: no {MISSING}")]

# Item 5, which is in shard 2 of 4, waits for as long as the file "hold" is there.
HOLD = 'echo "$1" >> ran; if [ "$1" = 5 ]; then touch held; while [ -e hold ]; do sleep 0.1; done; fi; echo "$1"'
HELD = [command("n", shell(HOLD, "{index}"), inputs={"count": 8}, parallel=1, output="n.txt")]
ALL_EIGHT = {"n.txt": "".join(f"{n}\n" for n in range(8)).encode()}


@pytest.fixture(scope="module")
def cluster():
    with running_cluster() as running:
        yield running


@pytest.fixture
def triroute(cluster, tmp_path):
    folder = tmp_path / 'it\'s a "$HOME" `x` %j \\ folder'
    folder.mkdir()
    tool = Triroute(folder, tmp_path / "pocl")
    tool.env = {key: value for key, value in tool.env.items() if not is_slurm_variable(key)}
    tool.env["SLURM_CONF"] = cluster.env["SLURM_CONF"]
    yield tool
    cluster.drain()


def start_held(triroute, cluster):
    """Returns the submitter and the id of shard 2's task, once that is the only one left."""
    triroute.write("hold", "")
    argv = [triroute.binary, "run", triroute.manifest(HELD), "--slurm", "4", "--out", triroute.out]
    submitter = subprocess.Popen(argv, cwd=triroute.folder, env=triroute.env, stderr=subprocess.PIPE, text=True)
    wait_until(lambda: (triroute.folder / "held").exists() and len(cluster.queue()) == 1, "the other shards")
    (task,) = cluster.queue()
    return submitter, task


def resume(triroute):
    """Returns the outcome, and the items that ran."""
    (triroute.folder / "hold").unlink(missing_ok=True)
    ran = triroute.write("ran", "")
    return triroute.run(HELD, "--slurm", "4", "--resume").expect(0), ran.read_text().split()


def test_four_shards_give_the_bytes_of_one_run(triroute, cluster):
    jobs = [*mixed_jobs(triroute.folder), command("word", ["echo", "{word}"], inputs={"count": 4}, output="word.txt")]
    manifest = {"vars": {"word": ""}, "jobs": jobs}
    args = ["--set", "word=a 'b' \"c\" $d\r\n#SBATCH"]
    whole = tree(triroute.run(manifest, *args).expect(0).results)
    triroute.out = triroute.folder / "on 'Slurm' %a"
    done = triroute.run(manifest, *args, "--slurm", "4", "--sbatch", "--comment=a b", "--sbatch=--time=5").expect(0)
    assert tree(done.results) == whole
    assert [row["index"] for row in done.report["shards"]] == [0, 1, 2, 3, None]
    names = {event["args"]["name"] for event in done.trace if event["name"] == "process_name"}
    assert {f"shard {shard}/4: run" for shard in range(4)} <= names
    assert "a b 5:00" in cluster("squeue", "--states=all", "--format=%k %l")


def test_a_cancelled_task_is_named_and_resumed_alone(triroute, cluster):
    submitter, task = start_held(triroute, cluster)
    cluster("scancel", task)
    _, said = submitter.communicate(timeout=60)
    assert submitter.returncode == 4
    assert "shard 2/4" in said
    assert "CANCELLED" in said
    assert not (triroute.out / "results").exists()
    resumed, ran = resume(triroute)
    assert "submitted 1 shard as" in resumed.stderr
    assert (ran, tree(resumed.results)) == (["5"], ALL_EIGHT)
    assert [row["attempts"] for row in resumed.report["shards"]] == [1, 1, 2, 1]


def test_a_task_that_is_queued_again_goes_on_by_itself(triroute, cluster):
    submitter, task = start_held(triroute, cluster)
    cluster("scontrol", "requeue", task)
    wait_until(lambda: cluster.queue() == {task: "PENDING"}, "the task to stop")
    (triroute.folder / "hold").unlink()
    ran = triroute.write("ran", "")
    # Slurm would keep it waiting for two minutes, and its node rejects a start within the second of the last end.
    time.sleep(2)
    cluster("scontrol", "update", f"JobId={task}", "StartTime=now")
    _, said = submitter.communicate(timeout=60)
    assert submitter.returncode == 0, said
    assert (ran.read_text(), tree(triroute.out / "results")) == ("5\n", ALL_EIGHT)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_array_ends_with_the_submitter(triroute, cluster, ending):
    submitter, _ = start_held(triroute, cluster)
    submitter.send_signal(ending)
    submitter.communicate(timeout=60)
    assert submitter.returncode == (130 if ending == signal.SIGINT else -ending)
    wait_until(lambda: not cluster.queue(), "the array to be cancelled", 20)
    assert tree(resume(triroute)[0].results) == ALL_EIGHT


def test_more_shards_than_an_array_holds_and_a_changed_source(triroute):
    paths = [triroute.write(f"in/{n}", f"{n}\n") for n in range(ARRAY_SIZE + 2)]
    jobs = [command("cat", ["cat", "{input}"], inputs={"list": "-"}, output="all.txt")]
    listed = "\n".join(map(str, paths))
    done = triroute.run(jobs, "--slurm", len(paths), stdin=listed).expect(0)
    assert done.stderr.count("submitted") == 2
    assert (done.results / "all.txt").read_text() == "0\n1\n2\n3\n4\n5\n"
    assert "submitted" not in triroute.run(jobs, "--slurm", len(paths), "--resume", stdin=listed).expect(0).stderr
    paths[4].write_text("x\n")
    done = triroute.run(jobs, "--slurm", len(paths), "--resume", stdin=listed).expect(0)
    assert (done.results / "all.txt").read_text() == "0\n1\n2\n3\nx\n5\n"
    assert done.report["items"]["reused"] == 5


def test_a_failed_item_is_named_with_its_shard(triroute):
    failed = triroute.run([command("n", ["test", "{index}", "=", "0"], inputs={"count": 2})], "--slurm", "2").expect(4)
    assert "shard 1/2" in failed.stderr
    assert 'job "n", item 1' in failed.stderr


def test_mistakes_are_found_before_anything_is_queued(triroute):
    assert "submitted" not in triroute.run([HELD[0] | {"inputs": "absent/*"}], "--slurm", "2").expect(2).stderr
    refused = triroute.run(HELD, "--slurm", "2", "--sbatch=--partition=absent").expect(4)
    assert "invalid partition" in refused.stderr.lower()
