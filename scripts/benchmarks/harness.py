"""Side-by-side timing: triroute's whole command against peers that run inside this process.

    def run(bench: Bench) -> None:
        ours = bench.command({"jobs": [...]})
        bench.compare("tiles", 768, ours, {"OpenCV": with_opencv}, target=2.5, agree=lambda peer, result: ...)

With a binary already built: `TRIROUTE_BINARY=build/triroute PYTHONPATH=scripts python -m benchmarks NAME`.
"""

import json
import os
import platform
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("TRIROUTE_BINARY", ROOT / "build" / "triroute")).resolve()
DATA = Path(os.environ.get("TRIROUTE_DATA", ROOT.parent / "shared" / "data")).resolve()
CORES = len(os.sched_getaffinity(0))
# Long enough for a peer's thread pool to stop spinning before the next contender is timed.
SETTLING_SECONDS = 0.1

Result = TypeVar("Result")


@dataclass
class Row:
    work: str
    triroute: str = ""
    peer: str = ""
    ratio: str = ""
    target: str = ""
    verdict: str = ""
    memory: str = ""


@dataclass
class Command:
    """One triroute command line, in a folder of its own."""

    argv: list[str]
    folder: Path
    env: dict[str, str]

    @property
    def results(self) -> Path:
        return self.folder / "out" / "results"

    @property
    def report(self) -> Any:
        return json.loads((self.folder / "out" / "report.json").read_text())

    def __call__(self, wrapper: Sequence[str] = (), exits: Sequence[int] = (0,)) -> str:
        """Runs it and returns its stdout."""
        done = subprocess.run(
            [*wrapper, *self.argv], cwd=self.folder, env=self.env, capture_output=True, text=True, check=False
        )
        if done.returncode not in exits:
            raise RuntimeError(f"{' '.join(self.argv)} exited {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout

    def clear(self) -> None:
        shutil.rmtree(self.folder / "out", ignore_errors=True)

    def peak_memory(self) -> int:
        """Runs it and returns the most bytes that any one of its processes held."""
        # A direct child would count this interpreter's memory as its own.
        record = self.folder / "peak"
        self(wrapper=["/usr/bin/time", "--format=%M", f"--output={record}"])
        return int(record.read_text()) * 1024


class Bench:
    """What a benchmark works with: a scratch folder, a private cache, and the table that it adds rows to."""

    def __init__(self, scratch: Path, rounds: int) -> None:
        self.scratch = scratch
        self.rounds = rounds
        self.rows: list[Row] = []

    def command(self, manifest: Mapping[str, Any], *arguments: str, verb: str = "run") -> Command:
        """Paths in the manifest are absolute, or relative to `scratch`."""
        folder = Path(tempfile.mkdtemp(dir=self.scratch, prefix="command-"))
        path = folder.with_suffix(".json")
        path.write_text(json.dumps(manifest, default=str))
        out = ["--out", "out"] if verb == "run" else []
        env = {**os.environ, "XDG_CACHE_HOME": str(self.scratch / "cache")}
        env.pop("GITHUB_STEP_SUMMARY", None)
        return Command([str(BINARY), verb, str(path), *out, *arguments], folder, env)

    def public_data(self, work: str, name: str) -> Path | None:
        """A file or folder of the public data. Where it is absent, `work` is shown as skipped."""
        if (DATA / name).exists():
            return DATA / name
        self.add(Row(work, verdict=f"skipped: TRIROUTE_DATA holds no {name}"))
        return None

    def compare(
        self,
        work: str,
        items: int,
        ours: Command,
        peers: Mapping[str, Callable[[], Result]],
        *,
        target: float | None,
        agree: Callable[[str, Result], bool],
    ) -> None:
        """Adds a row for `ours` against the fastest peer, after one untimed run of each.

        `agree` is given each peer's name and what it returned, while `ours.results` holds triroute's.
        """
        memory = ours.peak_memory()
        differing = [name for name, peer in peers.items() if not agree(name, peer())]
        our_times: list[float] = []
        peer_times: dict[str, list[float]] = {name: [] for name in peers}
        for _ in range(self.rounds):
            ours.clear()
            our_times.append(seconds_of(ours))
            for name, peer in peers.items():
                peer_times[name].append(seconds_of(peer))

        ranked = sorted(peers, key=lambda name: statistics.median(peer_times[name]))
        ratios = [theirs / mine for theirs, mine in zip(peer_times[ranked[0]], our_times, strict=True)]
        ratio = statistics.median(peer_times[ranked[0]]) / statistics.median(our_times)
        verdict = "" if target is None else "met" if ratio >= target else "missed"
        self.add(
            Row(
                work,
                triroute=rate(items, our_times),
                peer=", ".join(f"{name} {rate(items, peer_times[name])}" for name in ranked),
                ratio=f"{ratio:.2f}x {spread(ratios)}",
                target="" if target is None else f"{target:g}x",
                verdict="WRONG" if differing else verdict,
                memory=f"{memory / 2**20:.0f} MiB",
            )
        )
        if differing:
            print(f"{work}: the results differ from those of {', '.join(differing)}", file=sys.stderr)

    def add(self, row: Row) -> None:
        """For a figure that is not a race, such as a plan's distance from the optimum."""
        self.rows.append(row)
        print("  ".join(filter(None, astuple(row))), file=sys.stderr)


def seconds_of(contender: Callable[[], object]) -> float:
    time.sleep(SETTLING_SECONDS)
    start = time.perf_counter()
    contender()
    return time.perf_counter() - start


def spread(samples: Sequence[float]) -> str:
    return f"±{(max(samples) - min(samples)) / 2 / statistics.median(samples):.0%}"


def rate(items: int, times: Sequence[float]) -> str:
    per_second = items / statistics.median(times)
    return f"{per_second:,.{0 if per_second >= 100 else 1}f}/s {spread(times)}"


def hardware() -> str:
    model = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{model[1] if model else platform.machine()}, {CORES} cores"


def table(rows: Sequence[Row]) -> str:
    lines = [("Work", "triroute", "Peer", "Ratio", "Target", "Verdict", "Peak memory"), *map(astuple, rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, tuple("-" * width for width in widths))
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
