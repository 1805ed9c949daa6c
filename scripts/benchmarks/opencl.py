"""An installed OpenCL driver that no job selects has to cost nothing."""

import tempfile
from pathlib import Path

from .dispatch import tiles
from .harness import Bench, Row

# No slower, within what two runs of one command differ by.
TARGET = 0.97
POCL = Path("/etc/OpenCL/vendors/pocl.icd")


def unpinned(bench: Bench, work: str, count: int) -> None:
    job = tiles(count, 256, output="o.npy") | {"ops": [{"op": "blur", "sigma": 1}, {"op": "resize", "width": 32}]}
    with_pocl, without = (bench.command({"jobs": [job]}) for _ in range(2))
    for command, name in ((with_pocl, "pocl"), (without, "none")):
        command.env |= {"OCL_ICD_VENDORS": str(bench.scratch / name), "XDG_CACHE_HOME": str(command.folder / "cache")}

    def run_without() -> str:
        # Our own side's results are deleted outside its time, so these are only moved aside.
        (without.folder / "out").mkdir(exist_ok=True)
        (without.folder / "out").rename(tempfile.mkdtemp(dir=without.folder))
        return without()

    def agree(_peer: str, _printed: str) -> bool:
        return (without.results / "o.npy").read_bytes() == (with_pocl.results / "o.npy").read_bytes()

    bench.compare(
        f"{work}, unpinned, with PoCL", count, with_pocl, {"no OpenCL": run_without}, target=TARGET, agree=agree
    )


def run(bench: Bench) -> None:
    if not POCL.exists():
        bench.add(Row("Unpinned work with PoCL", verdict="skipped: PoCL is not installed"))
        return
    for name in ("pocl", "none"):
        (bench.scratch / name).mkdir()
    (bench.scratch / "pocl" / POCL.name).write_text(POCL.read_text())
    unpinned(bench, "1 image", 1)
    unpinned(bench, "4,000 images", 4000)
