"""A made-up machine for the energy tests: sysfs counters that really advance, and PoCL devices passed off as cards."""

import os
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest


def nap(seconds, **more):
    return {"id": "nap", "kind": "command", "argv": ["sleep", str(seconds)], "output": "o"} | more


def device(outcome, name):
    return next(entry for entry in outcome.report["energy"]["devices"] if entry["device"] == name)


def steady(watts, outcome, within=0.1):
    return pytest.approx(watts * outcome.report["time"]["value"], rel=within)


class MeteredMachine:
    def __init__(self, triroute):
        self.triroute = triroute
        # A busy disk would hold the counters up for long enough to look frozen.
        self.memory = tempfile.TemporaryDirectory(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None)
        self.root = Path(self.memory.name)
        self.counters = {}
        self.stopping = threading.Event()
        self.ticker = threading.Thread(target=self.tick)
        triroute.env["TRIROUTE_SYSFS"] = str(self.root)
        triroute.env["OCL_ICD_VENDORS"] = str(triroute.write("vendors/none", "").parent)

    @contextmanager
    def running(self):
        self.ticker.start()
        try:
            yield self
        finally:
            self.stopping.set()
            self.ticker.join()
            self.memory.cleanup()

    def put(self, name, value):
        """Whole or not at all, as the kernel does."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f"draft-{threading.get_ident()}")
        draft.write_text(f"{value}\n")
        draft.replace(path)

    def zone(self, name, label, watts, wraps_at=262_144, period=0):
        """`watts` is a number, or a function that is asked at each tick. Where it gives None, the counter vanishes."""
        folder = f"class/powercap/{name}"
        self.put(f"{folder}/name", label)
        self.put(f"{folder}/max_energy_range_uj", int(wraps_at * 1e6))
        self.counter(f"{folder}/energy_uj", watts, wraps_at, period)

    def rapl(self, watts, **options):
        self.zone("intel-rapl:0", "package-0", watts, **options)

    def counter(self, name, watts, wraps_at=0, period=0):
        self.put(name, 0)
        power = watts if callable(watts) else lambda: watts
        self.counters = self.counters | {name: Counter(power, wraps_at, period)}

    def tick(self):
        while not self.stopping.wait(0.002):
            for name, counter in self.counters.items():
                if counter.power() is None:
                    (self.root / name).unlink(missing_ok=True)
                elif counter.advance():
                    self.put(name, counter.count())

    def flagged(self, name):
        return (self.triroute.folder / name).exists()

    def cards(self, *cards, nvml=()):
        """`cards` are (name, address, a byte that fills the UUID); `nvml` are (address, watts, manner)."""
        stubs = self.triroute.binary.parent / "tests/stubs/energy"
        assert (stubs / "libstub_cards.so").exists(), "build the target test_energy first"
        self.triroute.write("vendors/pocl.icd", Path("/etc/OpenCL/vendors/pocl.icd").read_text())
        self.triroute.env |= {
            "LD_PRELOAD": str(stubs / "libstub_cards.so"),
            "LD_LIBRARY_PATH": os.pathsep.join(filter(None, [str(stubs), os.environ.get("LD_LIBRARY_PATH")])),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
            "POCL_DEVICES": " ".join(["basic"] * len(cards)),
            "STUB_CARDS": " ".join(f"{name} {address} {uuid}" for name, address, uuid in cards),
            "STUB_NVML": " ".join(f"GPU-none {address} {watts} {manner}" for address, watts, manner in nvml),
            "STUB_NVML_STARTED": str(self.triroute.folder / "nvml-started"),
        }

    def nvidia(self, manner="works", watts=100):
        self.cards(("NVIDIA", "0000:01:00.0", 1), nvml=[("0000:01:00.0", watts, manner)])


class Counter:
    def __init__(self, power, wraps_at, period):
        self.power, self.wraps_at, self.period = power, wraps_at, period
        self.joules = 0.0
        self.updated = time.monotonic()

    def advance(self):
        now = time.monotonic()
        if now - self.updated < self.period:
            return False
        self.joules += (self.power() or 0) * (now - self.updated)
        self.updated = now
        return True

    def count(self):
        return int(1e6 * (self.joules % self.wraps_at if self.wraps_at else self.joules))
