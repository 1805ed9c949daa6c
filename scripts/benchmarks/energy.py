"""What metering adds to a run, on a made-up sysfs tree with two sockets' RAPL counters."""

import resource
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .harness import CORES, Bench, Command, Row, seconds_of, spread

ZONES = {"0": "package-0", "0:0": "dram", "1": "package-1", "1:0": "dram"}
TARGET = 0.01


@contextmanager
def advancing_counters(sysfs: Path) -> Iterator[None]:
    """They advance beside both contenders, so that the cost of faking them falls on neither."""
    folders = [sysfs / f"class/powercap/intel-rapl:{number}" for number in ZONES]
    for folder, name in zip(folders, ZONES.values(), strict=True):
        folder.mkdir(parents=True)
        (folder / "name").write_text(name)
        (folder / "max_energy_range_uj").write_text("262143328850")
        (folder / "energy_uj").write_text("0")
    stopping = threading.Event()

    def advance() -> None:
        files = [(folder / "energy_uj").open("r+b", buffering=0) for folder in folders]
        began = time.monotonic()
        while not stopping.wait(0.001):
            for file in files:
                file.seek(0)
                file.write(b"%d" % (20e6 * (time.monotonic() - began)))
        for file in files:
            file.close()

    thread = threading.Thread(target=advance)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def processor_seconds(command: Command) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def contenders(bench: Bench, job: dict[str, object], *arguments: str) -> tuple[Command, Command]:
    manifest = {"power": {"cpu": {"idle": "10 W", "active": "45 W"}}, "jobs": [job]}
    metered, modelled = bench.command(manifest, *arguments), bench.command(manifest, *arguments)
    metered.env["TRIROUTE_SYSFS"] = str(bench.scratch / "metered")
    modelled.env["TRIROUTE_SYSFS"] = str(bench.scratch / "bare")
    return metered, modelled


def add_row(bench: Bench, work: str, pair: tuple[Command, Command], figures: tuple[str, str], added: float) -> None:
    right = [command.report["energy"]["basis"] for command in pair] == ["measured", "modelled"]
    verdict = "WRONG" if not right else "met" if added < TARGET else "missed"
    bench.add(Row(work, figures[0], f"with no meter {figures[1]}", f"{added:+.2%}", f"under {TARGET:.0%}", verdict))


def run(bench: Bench) -> None:
    with advancing_counters(bench.scratch / "metered"):
        # A busy run's own noise is of the size of the target, so the cost is also taken where nothing else runs.
        seconds = 2
        pair = contenders(bench, {"id": "nap", "kind": "command", "argv": ["sleep", str(seconds)]}, "--energy", "1 kJ")
        used = [[processor_seconds(command) for command in pair] for _ in range(bench.rounds)]
        ours, theirs = (statistics.median(column) for column in zip(*used, strict=True))
        figures = f"{ours * 1e3:.1f} ms", f"{theirs * 1e3:.1f} ms"
        add_row(bench, "Metering: processor time in 2 s", pair, figures, (ours - theirs) / (seconds * CORES))

        source = {"random": {"shape": [256, 256, 3], "dtype": "u8"}, "count": 6000 * CORES}
        blur: dict[str, object] = {"id": "blur", "kind": "pixel", "inputs": source, "ops": [{"op": "blur", "sigma": 3}]}
        pair = contenders(bench, blur, "--energy", "1000 kJ")
        times = [[seconds_of(command) for command in pair] for _ in range(bench.rounds + 1)][1:]
        metered, modelled = (f"{statistics.median(each):.3f} s {spread(each)}" for each in zip(*times, strict=True))
        added = statistics.median(with_meter / without - 1 for with_meter, without in times)
        add_row(bench, "Metering: a run on every core", pair, (metered, modelled), added)
