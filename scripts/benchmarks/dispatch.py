"""What dispatching itself costs: time for each command and item, and memory as the batch grows."""

import os
import statistics
import subprocess
from typing import Any

from .harness import CORES, ROOT, Bench, Row, seconds_of

MEMORY_TARGET = 1.5
ITEM_TARGET_SECONDS = 0.76e-6


def commands(bench: Bench) -> None:
    count = 4000
    job = {"id": "c", "kind": "command", "inputs": {"count": count}, "argv": ["echo", "{index}"], "output": "o"}
    ours = bench.command({"jobs": [job]})
    numbers = "".join(f"{index}\n" for index in range(count))

    def xargs() -> str:
        argv = ["xargs", "-n1", f"-P{CORES}", "echo"]
        return subprocess.run(argv, input=numbers, capture_output=True, text=True, env=os.environ, check=True).stdout

    def agree(_peer: str, printed: str) -> bool:
        return sorted(printed.split(), key=int) == (ours.results / "o").read_text().split()

    bench.compare("4,000 trivial commands", count, ours, {"xargs -P": xargs}, target=1.25, agree=agree)


def tiles(count: int, side: int, **keys: Any) -> dict[str, Any]:
    source = {"random": {"shape": [side, side, 3], "dtype": "u8"}, "count": count}
    return {"id": "tiles", "kind": "pixel", "inputs": source, "ops": [{"op": "gamma", "value": 2.2}], **keys}


def tiny_items(bench: Bench) -> None:
    count = 1_000_000
    ours = bench.command({"jobs": [tiles(count, 2, output="o.npy")]})
    memory = ours.peak_memory()
    each = statistics.median(seconds_of(ours) for _ in range(bench.rounds)) / count
    bench.add(
        Row(
            "1,000,000 tiny items",
            triroute=f"{each * 1e6:.2f} us an item",
            target=f"{ITEM_TARGET_SECONDS * 1e6:.2f} us",
            verdict="met" if each <= ITEM_TARGET_SECONDS else "missed",
            memory=f"{memory / 2**20:.0f} MiB",
        )
    )


def memory(bench: Bench) -> None:
    def mixed(scale: int) -> list[dict[str, Any]]:
        prep = tiles(768 * scale, 64) | {"ops": [{"op": "resize", "short_side": 32}, {"op": "tensor"}]}
        model = ROOT / "fixtures/data/tiles.onnx"
        return [
            {"id": "c", "kind": "command", "inputs": {"count": 48 * scale}, "argv": ["echo", "{index}"], "output": "o"},
            prep,
            {"id": "net", "kind": "infer", "inputs": {"from": "tiles"}, "model": model, "output": "o.npy"},
        ]

    def blocked(scale: int) -> list[dict[str, Any]]:
        return [tiles(100 * scale, 256), tiles(0, 0, id="late", inputs={"from": "tiles"}, after="tiles")]

    def tiny(scale: int) -> list[dict[str, Any]]:
        return [tiles(100_000 * scale, 2, output="o.npy")]

    for work, jobs in (("a mixed batch", mixed), ("a blocked stream", blocked), ("100,000 tiny items", tiny)):
        small, large = (bench.command({"jobs": jobs(scale)}) for scale in (1, 10))
        small()
        before, after = small.peak_memory(), large.peak_memory()
        bench.add(
            Row(
                f"Memory at ten times {work}",
                triroute=f"{after / 2**20:.0f} MiB",
                peer=f"itself: {before / 2**20:.0f} MiB",
                ratio=f"{after / before:.2f}x",
                target=f"under {MEMORY_TARGET}x",
                verdict="met" if after / before < MEMORY_TARGET else "missed",
            )
        )


def run(bench: Bench) -> None:
    for benchmark in (commands, tiny_items, memory):
        benchmark(bench)
