"""Seeded random machines, jobs and faults, with the promises checked from outside."""

import json
import random
import shutil
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

EFFECTS = ["lost", "hang", "corrupt", "slow", "error"]
OPS = [
    ({"op": "rotate", "degrees": 180}, lambda rows: rows[:, ::-1, ::-1]),
    ({"op": "linear", "gain": -1, "offset": 255}, lambda rows: 255 - rows),
]


class Scenario:
    def __init__(self, seed):
        chance = random.Random(seed)
        self.rows = np.random.default_rng(seed).integers(0, 256, (chance.randint(2, 40), 4, 4, 3), dtype=np.uint8)
        names = ["cpu", "gpu0", "gpu1", "npu0"][: chance.randint(2, 4)]
        self.devices = [
            {"id": name, "class": name[:3], "slots": chance.randint(1, 3), "costs": {}, "faults": []} for name in names
        ]
        self.jobs, self.wanted = [], {}
        for number in range(chance.randint(1, 4)):
            self.add_job(f"j{number}", chance)
        self.max_failed = chance.choice([0, 0, 5, 200])
        self.arguments = ["--fail-fast"] * (chance.random() < 0.1)

    def add_job(self, name, chance):
        op, reference = chance.choice(OPS)
        producer = chance.choice([None, *self.wanted])
        names = [device["id"] for device in self.devices]
        job = {
            "id": name,
            "kind": "pixel",
            "ops": [op],
            "inputs": {"from": producer} if producer else {"rows": "x.npy"},
            "after": [earlier for earlier in self.wanted if chance.random() < 0.2],
            "devices": chance.sample(names, chance.randint(1, len(names))),
            "verify": chance.choice(["all", "all", "sample"]),
            "retries": chance.choice([0, 0, 2]),
            "output": f"{name}.npy",
        }
        if chance.random() < 0.6:
            job["fallback"] = chance.sample(names, chance.randint(1, 2))
        if chance.random() < 0.7:
            job["timeout"] = "100 s"
        self.jobs.append(job)
        self.wanted[name] = reference(self.wanted.get(producer, self.rows))
        for device in self.devices:
            device["costs"][name] = {"setup": chance.randint(0, 4), "time": chance.randint(1, 8) / 4}
            if chance.random() < 0.25:
                effect = chance.choice(EFFECTS if job["verify"] == "all" else [e for e in EFFECTS if e != "corrupt"])
                fault = {"job": name, "after_items": chance.randrange(len(self.rows) // 2 + 1), "effect": effect}
                device["faults"].append(fault | ({"factor": chance.choice([3, 30, 300])} if effect == "slow" else {}))

    def run(self, triroute, folder):
        folder.mkdir()
        np.save(folder / "x.npy", self.rows)
        (folder / "m.json").write_text(json.dumps({"targets": {"max_failed": self.max_failed}, "jobs": self.jobs}))
        (folder / "machine.json").write_text(json.dumps({"devices": self.devices}))
        argv = [
            triroute.binary,
            "run",
            "m.json",
            "--machine",
            "machine.json",
            "--out",
            "out",
            "--json",
            *self.arguments,
        ]
        done = subprocess.run(argv, cwd=folder, env=triroute.env, capture_output=True, timeout=60, check=False)
        assert done.returncode in (0, 1, 4), done.stderr
        assert b"a fault in triroute" not in done.stdout
        return done.returncode, json.loads(done.stdout)

    def check(self, status, report, results):
        jobs = {job["id"]: job for job in self.jobs}
        for route in report["routes"]:
            job = jobs[route["job"]]
            assert route["device"] in job["devices"] + job.get("fallback", [])
        assert results.exists() == (status == 0)
        assert status == 0 or any(device["faults"] for device in self.devices)
        if status != 0:
            assert report["errors"]
            return
        assert len(report["errors"]) <= self.max_failed
        missing = {}
        for name, job in jobs.items():
            failed = [error["index"] for error in report["errors"] if error["job"] == name]
            missing[name] = sorted(failed + missing.get(job["inputs"].get("from"), []))
            wanted, found = np.delete(self.wanted[name], missing[name], axis=0), np.load(results / f"{name}.npy")
            assert np.array_equal(found, wanted) or found.size == wanted.size == 0
            assert sum(route["items"] for route in report["routes"] if route["job"] == name) == len(self.rows)
        assert report["items"]["failed"] == sum(map(len, missing.values()))


@pytest.mark.parametrize("count", [200, pytest.param(10_000, marks=pytest.mark.full)])
def test_every_item_is_joined_once_or_reported_failed(triroute, count):
    def attempt(seed):
        scenario, folder = Scenario(seed), triroute.folder / f"seed-{seed}"
        try:
            status, report = scenario.run(triroute, folder)
            scenario.check(status, report, folder / "out/results")
        except AssertionError as failure:
            raise AssertionError(f"see {folder}") from failure
        shutil.rmtree(folder)
        return status, bool(report["moves"])

    with ThreadPoolExecutor(2) as pool:
        endings = Counter(pool.map(attempt, range(count)))
    assert all(endings[ending] > 0 for ending in [(0, False), (0, True), (1, False), (4, False)]), endings
