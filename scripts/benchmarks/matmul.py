"""Square matrix products with a shared b, beside a C++ program that only calls oneDNN."""

import os
import statistics
import subprocess

import numpy as np

from .harness import BINARY, CORES, Bench, Row, seconds_of, spread

SIDE = 2048
TARGET = 0.95
COUNTS = {"f32": 96, "bf16": 384, "i8": 384}


def compare(bench: Bench, precision: str, count: int) -> None:
    generator = np.random.default_rng(1)
    a, b = bench.scratch / "a.npy", bench.scratch / "b.npy"
    for path in (a, b):
        values = generator.integers(-100, 128, (SIDE, SIDE), np.int8)
        np.save(path, values if precision == "i8" else (values * generator.random(values.shape)).astype(np.float32))
    listing = bench.scratch / "list.txt"
    listing.write_text(f"{a}\n" * count)
    job = {"id": "m", "kind": "matmul", "operands": {"a": {"list": listing}, "b": b}}
    job |= {"precision": precision} if precision == "bf16" else {}
    ours = bench.command({"jobs": [job]})
    one = bench.command({"jobs": [job | {"operands": {"a": a, "b": b}, "output": "o.npy"}]})

    def peer(products: int, threads: int) -> list[float]:
        """The slowest time, and a sum, of as many copies of the program as the cores hold."""
        copies = CORES // threads
        argv = [str(BINARY.with_name("bare_matmul")), str(a), str(b), precision, str(-(-products // copies))]
        env = {**os.environ, "OMP_NUM_THREADS": str(threads)}
        running = [subprocess.Popen(argv, env=env, stdout=subprocess.PIPE, text=True) for _ in range(copies)]
        return max([float(word) for word in process.communicate()[0].split()] for process in running)

    one()
    agree = np.isclose(np.load(one.results / "o.npy").sum(dtype=np.float64), peer(1, CORES)[1], rtol=1e-4)
    threads = min((1, CORES), key=lambda threads: peer(count // 4, threads)[0])
    times = [(seconds_of(ours), peer(count, threads)[0]) for _ in range(bench.rounds)]
    mine, theirs = (statistics.median(side) for side in zip(*times, strict=True))
    operations = 2 * SIDE**3 * count / 1e9
    bench.add(
        Row(
            f"{count} products, {SIDE} square, {precision}",
            triroute=f"{operations / mine:,.0f} GOP/s",
            peer=f"bare oneDNN {operations / theirs:,.0f} GOP/s",
            ratio=f"{theirs / mine:.2f}x {spread([bare / whole for whole, bare in times])}",
            target=f"{TARGET}x",
            verdict="WRONG" if not agree else "met" if theirs / mine >= TARGET else "missed",
        )
    )


def run(bench: Bench) -> None:
    for precision, count in COUNTS.items():
        compare(bench, precision, count)
