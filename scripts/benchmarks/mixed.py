"""The mixed batch against the Python script that one would write instead, and what a run costs besides its work."""

import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import zoo
from benchmarks.harness import CORES, ROOT, Bench, Command, Row, seconds_of
from benchmarks.models import are_close, noise, session_for
from benchmarks.pixel import EDGES, an_image_for_each_core, edges_with_opencv, write_inputs

COMMANDS, FRAMES, SAMPLES = 48, 768, 184
ONE_COMMAND_TARGET = 0.030
SERIAL_TARGET = 0.02


def listed(bench: Bench, files: Sequence[Path], count: int) -> dict[str, Path]:
    path = bench.scratch / f"{count}.txt"
    path.write_text("".join(f"{files[number % len(files)]}\n" for number in range(count)))
    return {"list": path}


def batch(bench: Bench, files: Sequence[Path], model: Path, shape: tuple[int, ...], scale: int = 1) -> Command:
    np.save(bench.scratch / "samples.npy", noise(SAMPLES * scale, *shape)[0])
    sums = {"kind": "command", "inputs": listed(bench, files, COMMANDS * scale), "argv": ["cksum", "{input}"]}
    edges = {"kind": "pixel", "inputs": listed(bench, files, FRAMES * scale), "ops": EDGES}
    classify = {"kind": "infer", "inputs": {"rows": "samples.npy"}, "model": model}
    jobs = [
        {"id": "sums", **sums, "output": "sums.txt"},
        {"id": "edges", **edges, "output": "{index}.npy"},
        {"id": "classify", **classify, "output": "scores.npy"},
    ]
    return bench.command({"jobs": jobs})


def script(files: Sequence[Path], model: Path, samples: Path, parent: Path) -> Path:
    """One pool takes all three kinds of work, so that no core waits."""
    out = Path(tempfile.mkdtemp(dir=parent))
    with ThreadPoolExecutor(CORES) as pool:
        loading = pool.submit(session_for, model, 1)
        sums = pool.map(lambda path: subprocess.check_output(["cksum", path]), files[:COMMANDS])
        edges = pool.map(lambda index: np.save(out / str(index), edges_with_opencv(files[index])), range(FRAMES))
        session, rows = loading.result(), np.load(samples, mmap_mode="r").view(np.ndarray)
        (port,) = session.get_inputs()
        step = 1 if port.shape[0] == 1 else 8
        scores = pool.map(lambda at: session.run(None, {port.name: rows[at : at + step]})[0], range(0, SAMPLES, step))
        (out / "sums.txt").write_bytes(b"".join(sums))
        np.save(out / "scores.npy", np.concatenate(list(scores)))
        list(edges)
    return out


def race(bench: Bench, work: str, files: Sequence[Path], model: Path, shape: tuple[int, ...]) -> None:
    ours = batch(bench, files, model, shape)

    def agree(_: str, out: Path) -> bool:
        def both(read: Callable[[Path], Any], name: str) -> tuple[Any, Any]:
            return read(ours.results / name), read(out / name)

        return (
            len(set(both(Path.read_bytes, "sums.txt"))) == 1
            and are_close(*both(np.load, "scores.npy"), 1e-4)
            and all(np.array_equal(*both(np.load, f"{index}.npy")) for index in range(FRAMES))
        )

    peers = {"Python": lambda: script(files, model, bench.scratch / "samples.npy", ours.results.parent)}
    bench.compare(f"Mixed batch: {work}", COMMANDS + FRAMES + SAMPLES, ours, peers, target=2, agree=agree)
    ours.clear()


def serial_share(bench: Bench, files: Sequence[Path], model: Path, shape: tuple[int, ...]) -> None:
    """On one core, the part of the whole command's time that more cores could not share."""
    ours = batch(bench, files, model, shape, scale=10)
    ours.argv += ["--cores", "1"]
    shares = []
    for _ in range(min(bench.rounds, 3)):
        ours.clear()
        whole = seconds_of(ours)
        time = ours.report["time"]
        # The run's own clock stops at publishing, before the reports are written.
        shares.append((time["serial"] + whole - time["value"]) / whole)
    ours.clear()
    share = statistics.median(shares)
    verdict = "met" if share < SERIAL_TARGET else "missed"
    bench.add(Row("Serial share of the last, ten times over", f"{share:.2%}", target="under 2%", verdict=verdict))


def one_command(bench: Bench) -> None:
    ours = bench.command({"jobs": [{"id": "one", "kind": "command", "argv": ["true"]}]})
    ours()
    pairs = [(seconds_of(ours), seconds_of(lambda: subprocess.check_output(["true"]))) for _ in range(3 * bench.rounds)]
    mine, bare = map(statistics.median, zip(*pairs, strict=True))
    verdict = "met" if mine - bare <= ONE_COMMAND_TARGET else "missed"
    bench.add(Row("One command", f"{mine * 1e3:.1f} ms", f"bare {bare * 1e3:.1f} ms", "", "30 ms more", verdict))


def run(bench: Bench) -> None:
    small = ROOT / "fixtures/data/tiles.onnx", (3, 32, 32)
    large = zoo.seeded("squeezenet", bench.scratch), (3, 224, 224)
    with an_image_for_each_core():
        for work, size, (model, shape) in [
            ("1080p frames, SqueezeNet", (1920, 1080), large),
            ("64 x 64 tiles, a tiny model", (64, 64), small),
            ("640 x 480 frames, a tiny model", (640, 480), small),
        ]:
            shutil.rmtree(bench.scratch / "frames", ignore_errors=True)
            files = write_inputs(bench.scratch / "frames", ".npy", FRAMES, np.save, size)
            race(bench, work, files, model, shape)
    serial_share(bench, files, *small)
    one_command(bench)
