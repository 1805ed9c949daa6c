"""What a shard costs beyond its items, and what a merge costs: the figures behind docs/clusters.md."""

import statistics
from collections.abc import Mapping
from typing import Any

import numpy as np

from benchmarks.harness import Bench, Command, Row, seconds_of

ITEMS = 100_000_000
SHARDS = 1000
FILES = 100_000


def products(items: int, output: str) -> dict[str, Any]:
    """Next to no work, and 16 bytes of result, for each item."""

    def noise(count: int) -> dict[str, Any]:
        return {"random": {"shape": [2, 2], "dtype": "f32", "seed": count}, "count": count}

    return {"jobs": [{"id": "p", "kind": "matmul", "operands": {"a": noise(items), "b": noise(1)}, "output": output}]}


def measure(bench: Bench, work: str, command: Command) -> None:
    memory = command.peak_memory()
    times = []
    for _ in range(bench.rounds):
        command.clear()
        times.append(seconds_of(command))
    bench.add(Row(work, f"{statistics.median(times) * 1000:,.0f} ms", memory=f"{memory / 2**20:.0f} MiB"))


def merge_of(bench: Bench, manifest: Mapping[str, Any], count: int) -> Command:
    """Runs the shards, one after another."""
    run = bench.command(manifest)
    folders = [str(shard) for shard in range(count)]
    for folder in folders:
        Command([*run.argv, "--shard", f"{folder}/{count}", "--out", folder], run.folder, run.env)()
    return Command([run.argv[0], "merge", *folders, "--out", "out"], run.folder, run.env)


def one_shard(bench: Bench) -> None:
    measure(bench, f"A run of {ITEMS // SHARDS:,} items", bench.command(products(ITEMS // SHARDS, "p.npy")))
    shard = bench.command(products(ITEMS, "p.npy"), "--shard", f"{SHARDS // 2}/{SHARDS}")
    measure(bench, f"As many, as one of {SHARDS:,} shards", shard)


def listing(bench: Bench) -> None:
    for index in range(FILES):
        path = bench.scratch / "files" / str(index // 1000) / f"{index}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    manifest = {"jobs": [{"id": "each", "kind": "command", "inputs": "files", "argv": ["true"]}]}
    measure(bench, f"A shard of one among {FILES:,} files", bench.command(manifest, "--shard", f"0/{FILES}"))


def merging(bench: Bench) -> None:
    for items, count in ((ITEMS // 100, SHARDS // 100), (ITEMS, SHARDS)):
        merge = merge_of(bench, products(items, "p.npy"), count)
        measure(bench, f"Merging {count:,} shards: one file of {items:,} items", merge)
        if len(np.load(merge.results / "p.npy", mmap_mode="r")) != items:
            bench.rows[-1].verdict = "WRONG"
    measure(bench, f"Merging 10 shards: {FILES:,} files", merge_of(bench, products(FILES, "p/{index}.npy"), 10))


def run(bench: Bench) -> None:
    one_shard(bench)
    listing(bench)
    merging(bench)
