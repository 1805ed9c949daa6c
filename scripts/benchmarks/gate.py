"""How often `--repeat 5 --max-regression 10%` is wrong, on a real second of work.

Each round is 8 trials of about 12 s, so the default is 40. TRIROUTE_GATE_TRIALS sets their number directly.
"""

import os
import statistics
import sys
from typing import Any

from benchmarks.harness import Bench, Command, Row

HEIGHT = 480
SECONDS = 1.0
GATE = ("--repeat", "5")


def manifest(height: int, items: int) -> dict[str, Any]:
    images = {"random": {"shape": [height, 640, 3], "dtype": "u8"}, "count": items}
    ops = [{"op": "blur", "sigma": 2}, {"op": "resize", "width": 320, "height": height // 2}, {"op": "sobel"}]
    return {"jobs": [{"id": "edges", "kind": "pixel", "inputs": images, "ops": ops}]}


def items_for_a_second(bench: Bench) -> int:
    items = 500
    sizing = bench.command(manifest(HEIGHT, items), *GATE)
    sizing()
    fastest: float = min(sample["time"] - sample["setup"] for sample in sizing.report["samples"])
    return max(1, round(items * SECONDS / fastest))


def regression(gated: Command) -> Any:
    gated(exits=(0, 1))
    return next(check for check in gated.report["checks"] if check["name"] == "regression")


def row(work: str, checks: list[Any], target: str, met: bool) -> Row:
    failed = sum(check["status"] == "fail" for check in checks)
    changes = [check["value"] for check in checks]
    seen = f"{statistics.median(changes):+.1%} ({min(changes):+.1%} to {max(changes):+.1%})"
    return Row(
        work, f"{failed} of {len(checks)} fail; change {seen}", target=target, verdict="met" if met else "missed"
    )


def run(bench: Bench) -> None:
    trials = int(os.environ.get("TRIROUTE_GATE_TRIALS", 8 * bench.rounds))
    items = items_for_a_second(bench)
    baseline = bench.scratch / "baseline.json"
    against = (*GATE, "--baseline", str(baseline), "--max-regression", "10%")
    base = bench.command(manifest(HEIGHT, items), *GATE)
    same = bench.command(manifest(HEIGHT, items), *against)
    larger = bench.command(manifest(HEIGHT * 5 // 4, items), *against)

    unchanged: list[Any] = []
    grown: list[Any] = []
    for trial in range(trials):
        # As on a main branch, a change that passed is the next one's base. No trial is run again.
        latest = same if unchanged and unchanged[-1]["status"] == "pass" else base
        if latest is base:
            base()
        baseline.write_bytes((latest.folder / "out" / "report.json").read_bytes())
        grown.append(regression(larger))
        unchanged.append(regression(same))
        print(
            f"trial {trial + 1}: unchanged: {unchanged[-1]['detail']}; larger: {grown[-1]['detail']}", file=sys.stderr
        )

    false_alarms = sum(check["status"] == "fail" for check in unchanged)
    caught = sum(check["status"] == "fail" for check in grown)
    bench.add(row("gate, unchanged work", unchanged, "at most 1 in 40", false_alarms * 40 <= trials))
    bench.add(row("gate, 25% more work per item", grown, "at least 38 in 40", caught * 40 >= trials * 38))
