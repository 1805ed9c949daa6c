"""Input past the stated limits, full disks, and budgets."""

import io
import json
import resource
import shlex
import struct
import subprocess
import zlib

import numpy as np
import pytest
from PIL import Image

pytestmark = pytest.mark.unsanitized

GRAY = {"id": "a", "kind": "pixel", "ops": [{"op": "gray"}]}


def run_capped(triroute, manifest, limit, value):
    """Processor time stands for speed, which a busy machine cannot spoil."""

    def cap():
        resource.setrlimit(limit, (value, value))
        resource.setrlimit(resource.RLIMIT_CPU, (1, 1))

    argv = [triroute.binary, "run", manifest, "--out", "out", "--cores", "2"]
    return subprocess.run(
        argv, cwd=triroute.folder, env=triroute.env, preexec_fn=cap, capture_output=True, text=True, check=False
    )


def huge_manifest(triroute):
    with triroute.write("m.json", '{"jobs": [').open("r+") as file:
        file.truncate(1 << 30)
    return "m.json"


def image_that_lies(triroute, kind):
    buffer = io.BytesIO()
    Image.new("RGB", (8, 8)).save(buffer, kind)
    data = bytearray(buffer.getvalue())
    if kind == "PNG":
        data[16:24] = struct.pack(">II", 100_000, 100_000)
        data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    else:
        frame = data.index(b"\xff\xc0")
        data[frame + 5 : frame + 9] = struct.pack(">HH", 65_000, 65_000)
    (triroute.folder / "liar").write_bytes(data)
    return triroute.manifest([GRAY | {"inputs": "liar"}])


def counted(count):
    return {"id": f"n{count}", "kind": "command", "argv": ["true"], "inputs": {"count": count}}


@pytest.mark.parametrize(
    ("make", "status", "phrase"),
    [
        (huge_manifest, 2, "256 MiB"),
        (lambda triroute: "/dev/zero", 2, "256 MiB"),
        (lambda triroute: triroute.manifest('{"vars": ' + "[" * 10_000 + "]" * 10_000 + "}"), 2, "64"),
        (lambda triroute: triroute.manifest([counted(10**12)]), 2, "100,000,000"),
        (lambda triroute: triroute.manifest([counted(60_000_000), counted(60_000_001)]), 2, "100,000,000"),
        (lambda triroute: triroute.manifest('{"jobs": [' + "{}," * 1_000_000 + "{}]}"), 2, "1,000,000"),
        (lambda triroute: image_that_lies(triroute, "PNG"), 4, "500 megapixels"),
        (lambda triroute: image_that_lies(triroute, "JPEG"), 4, "500 megapixels"),
    ],
    ids=["size", "endless", "nesting", "count", "total", "jobs", "png", "jpeg"],
)
def test_input_past_a_limit_is_refused_at_once_in_little_memory(triroute, make, status, phrase):
    done = run_capped(triroute, make(triroute), resource.RLIMIT_AS, 1 << 30)
    assert (done.returncode, phrase in done.stderr) == (status, True), done.stderr


def big_output(output):
    return [GRAY | {"inputs": {"random": {"shape": [256, 256, 3], "dtype": "u8"}, "count": 200}, "output": output}]


def test_a_limit_on_file_size_is_an_error_with_a_report(triroute):
    done = run_capped(triroute, triroute.manifest(big_output("all.npy")), resource.RLIMIT_FSIZE, 1 << 20)
    assert (done.returncode, "File too large" in done.stderr) == (4, True), done.stderr
    assert json.loads((triroute.out / "report.json").read_text())["verdict"] == "error"


@pytest.mark.parametrize(
    "jobs",
    [
        big_output("all.npy"),
        big_output("{index}.png"),
        [{"id": "a", "kind": "command", "argv": ["head", "-c", "99000000", "/dev/zero"], "output": "a"}],
        [{"id": "a", "kind": "command", "argv": ["cp", "/dev/zero", "{output}"], "output": "a"}],
    ],
    ids=["joined", "files", "stdout", "command"],
)
def test_a_full_disk_is_named_in_a_report_and_loses_nothing(triroute, jobs):
    private = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    mount = "mkdir -p disk; mount -t tmpfs -o size=4m none disk"
    if subprocess.run([*private, mount], cwd=triroute.folder, capture_output=True, check=False).returncode != 0:
        pytest.skip("a small file system cannot be mounted here")
    triroute.write("first.json", {"jobs": [{"id": "a", "kind": "command", "argv": ["echo", "old"], "output": "a"}]})
    run = f"{shlex.quote(str(triroute.binary))} run --out disk/out"
    script = f"""{mount}; {run} first.json; {run} {triroute.manifest(jobs)} || echo $? > status
                 cp -r disk/out out; {run} first.json"""
    subprocess.run([*private, script], cwd=triroute.folder, env=triroute.env, capture_output=True, check=True)
    assert (triroute.folder / "status").read_text() == "4\n"
    assert "No space left on device" in (triroute.out / "report.json").read_text()
    assert [path.read_text() for path in (triroute.out / "results").iterdir()] == ["old\n"]


def peak_memory(triroute, jobs):
    argv = ["/usr/bin/time", "-f", "%M", "-o", "peak", triroute.binary, "run", triroute.manifest(jobs), "--cores", "2"]
    subprocess.run([*argv, "--out", "out"], cwd=triroute.folder, env=triroute.env, capture_output=True, check=True)
    return int((triroute.folder / "peak").read_text())


def test_a_slow_item_at_the_head_of_a_join_does_not_grow_memory(triroute):
    def peak(count):
        script = "if [ {index} = 0 ]; then until rm last; do sleep 0.05; done; fi; head -c 300000 /dev/zero; "
        script += f"[ {{index}} != {count - 1} ] || touch last"
        job = {"id": "a", "kind": "command", "inputs": {"count": count}, "argv": ["sh", "-c", script], "output": "all"}
        return peak_memory(triroute, [job])

    assert peak(300) < 1.5 * peak(30)


def test_a_slow_consumer_does_not_grow_memory(triroute):
    def peak(count):
        source = {"random": {"shape": [512, 512, 3], "dtype": "u8"}, "count": count}
        slow = {"id": "b", "kind": "command", "inputs": {"from": "a"}, "argv": ["sleep", "0.002"], "parallel": 1}
        return peak_memory(triroute, [GRAY | {"inputs": source}, slow])

    peak(1)  # Listing the drivers, which only a first run does, would count too.
    assert peak(400) < 1.5 * max(peak(40) for _ in range(3))


def test_a_million_items_take_little_more_memory_than_a_tenth_of_them(triroute):
    def peak(count):
        source = {"random": {"shape": [2, 2, 3], "dtype": "u8"}, "count": count}
        return peak_memory(triroute, [GRAY | {"inputs": source, "output": "all.npy"}])

    peak(1)
    assert peak(1_000_000) < 1.5 * peak(100_000)
    assert len(np.load(triroute.out / "results/all.npy")) == 100_000


@pytest.mark.parametrize("count", [200_000, pytest.param(1_000_000, marks=pytest.mark.full)])
def test_many_files_take_little_more_memory_than_a_tenth_of_them(triroute, count):
    """Each folder is a link to one, which spares the disk."""
    (triroute.folder / "real").mkdir()
    for number in range(1000):
        np.save(triroute.folder / f"real/{number:03}.npy", np.full((1, 1, 3), number % 251, np.uint8))

    def peak(files, listed):
        folders = [triroute.folder / f"{files}{listed}/{number:04}" for number in range(files // 1000)]
        folders[0].parent.mkdir()
        for folder in folders:
            folder.symlink_to(triroute.folder / "real")
        triroute.write("list", "".join(f"{folder}/{n:03}.npy\r\n" for folder in folders for n in range(1000)))
        job = GRAY | {"inputs": {"list": "list"} if listed else folders[0].parent.name, "output": "all.npy"}
        memory = peak_memory(triroute, [job])
        assert np.array_equal(np.load(triroute.out / "results/all.npy").ravel(), np.arange(files) % 1000 % 251)
        return memory

    peak(1000, False)
    for listed in (False, True):
        assert peak(count, listed) < 1.5 * peak(count // 10, listed)
