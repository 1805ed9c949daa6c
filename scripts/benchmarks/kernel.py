"""The example kernels on the CPU's OpenCL, beside a C++ program that only calls OpenCL. Both are timed whole."""

import json
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .harness import BINARY, ROOT, Bench

EXAMPLES = ROOT / "manifests" / "kernels"
TARGET = 0.95


def example(name: str, settings: Mapping[str, int], **keys: object) -> Any:
    manifest = json.loads(re.sub(r"^//.*", "", (EXAMPLES / f"{name}.json").read_text(), flags=re.MULTILINE))
    manifest["vars"] |= settings
    manifest["jobs"][0] |= {"source": EXAMPLES / f"{name}.cl", "devices": "cpu/opencl"} | keys
    return manifest


def array(bench: Bench, name: str, *shape: int) -> Path:
    """Writes random values as NAME.npy, and bare as NAME.bin."""
    values = np.random.default_rng(len(name)).random(shape, np.float32)
    values.tofile(bench.scratch / f"{name}.bin")
    np.save(bench.scratch / f"{name}.npy", values)
    return bench.scratch / f"{name}.npy"


def race(bench: Bench, work: str, name: str, manifest: Any, size: int, times: int, *inputs: Path) -> None:
    ours = bench.command(manifest)
    out = bench.scratch / "peer.bin"
    argv = [BINARY.with_name("bare_opencl"), name, EXAMPLES / f"{name}.cl", out, size, times]
    argv += [path.with_suffix(".bin") for path in inputs]

    def peer() -> None:
        subprocess.run(list(map(str, argv)), env=ours.env, check=True)

    def agree(_peer: str, _result: None) -> bool:
        checked = ours
        if "output" not in manifest["jobs"][0]:
            checked = bench.command(manifest | {"jobs": [manifest["jobs"][0] | {"output": "o.npy"}]})
            checked()
        last = np.load(checked.results / "o.npy", mmap_mode="r")[-1]
        return np.array_equal(last.ravel(), np.fromfile(out, np.float32))

    ours()  # so that the peak memory is not the compiler's
    bench.compare(work, times, ours, {"bare OpenCL": peer}, target=TARGET, agree=agree)


def heat(bench: Bench, side: int, steps: int) -> None:
    grid = array(bench, "grid", side, side)
    manifest = example("heat", {"n": side, "steps": steps}, operands={"now": grid}, output="o.npy")
    race(bench, f"Heat, {side} square, {steps:,} steps", "heat", manifest, side, steps, grid)


def nbody(bench: Bench, bodies: int, steps: int) -> None:
    start = array(bench, "bodies", bodies, 4)
    settings = {"bodies": bodies, "steps": steps}
    manifest = example("nbody", settings, operands={"position": start}, result="position", output="o.npy")
    race(bench, f"N-body, {bodies:,} bodies, {steps} steps", "nbody", manifest, bodies, steps, start)


def add(bench: Bench, side: int, count: int) -> None:
    a, b = array(bench, "many", count, side, side), array(bench, "one", side, side)
    manifest = example("add", {"rows": side, "columns": side}, operands={"a": {"rows": a}, "b": b})
    del manifest["jobs"][0]["output"]
    race(bench, f"{count} additions, {side} square, all copying", "add", manifest, side, count, a, b)


def run(bench: Bench) -> None:
    heat(bench, 1024, 2000)
    heat(bench, 16, 200_000)
    nbody(bench, 4096, 40)
    add(bench, 512, 500)
    add(bench, 150, 4000)
    add(bench, 2500, 12)
    heat(bench, 301, 20)
    nbody(bench, 250, 3)
